//! Operations among the lanes of a warp.

use super::{Machine, State, Step};
use crate::{
    FaultKind,
    tables::{LaneOp, Meeting, Reduction, Shuffle, Vote},
};

/// What NVIDIA's shuffle of a lane that takes no part gives here; on hardware it is undefined.
const UNDEFINED: u64 = 0xCDCD_CDCD;

fn lanes_of(mask: u64) -> impl Iterator<Item = usize> + Clone {
    std::iter::successors(Some(mask), |rest| Some(rest & rest.wrapping_sub(1)))
        .take_while(|&rest| rest != 0)
        .map(|rest| rest.trailing_zeros() as usize)
}

impl Vote {
    /// The outcome when `yes` of `voters` agree.
    pub(super) fn decide(self, yes: usize, voters: usize) -> u64 {
        match self {
            Self::Ballot | Self::Count => yes as u64,
            Self::All => (yes == voters).into(),
            Self::Any => (yes != 0).into(),
            Self::Same => (yes == voters || yes == 0).into(),
        }
    }
}

impl Shuffle {
    /// The lane to read, as the PTX manual defines it, unless it is out of range.
    fn source(self, lane: usize, operand: u64, control: u64) -> Option<usize> {
        let (lane, operand, segment) = (lane as i64, operand as i64 & 31, control as i64 >> 8 & 31);
        let limit = lane & segment | control as i64 & 31 & !segment;
        let source = match self {
            Self::Up => return (lane - operand >= limit).then_some((lane - operand) as usize),
            Self::Down => lane + operand,
            Self::Butterfly => lane ^ operand,
            Self::Index => lane & segment | operand & !segment,
        };
        (source <= limit).then_some(source as usize)
    }
}

impl Reduction {
    fn apply(self, a: u32, b: u32) -> u32 {
        match self {
            Self::Add => a.wrapping_add(b),
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::Min => (a as i32).min(b as i32) as u32,
            Self::Max => (a as i32).max(b as i32) as u32,
            Self::UnsignedMin => a.min(b),
            Self::UnsignedMax => a.max(b),
        }
    }
}

impl Machine {
    fn lanes_where(&self, first: usize, test: impl Fn(&super::Thread) -> bool) -> u64 {
        let lanes = self.threads[first..].iter().take(self.warp_size());
        lanes.enumerate().fold(0, |mask, (lane, thread)| mask | u64::from(test(thread)) << lane)
    }

    /// Lets lanes of the warp that starts at thread `first` go on, if any can.
    pub(super) fn release_lanes(&mut self, first: usize) -> Step<()> {
        let mut masked =
            self.lanes_where(first, |thread| matches!(thread.state, State::Waiting(Meeting::Masked(_))));
        while let Some(lane) = lanes_of(masked).next() {
            let leader = &self.threads[first + lane];
            let (state, mask) = (leader.state, leader.operands[0]);
            let present =
                self.lanes_where(first, |thread| thread.state == state && thread.operands[0] == mask);
            if let Some(lane) = lanes_of(present & !mask).next() {
                let message =
                    format!("lane {lane} executes this operation, but its mask {mask:#x} leaves it out");
                let sites = (self.threads[first + lane].site, None);
                return Err(self.fault_of(Some(first + lane), FaultKind::Deadlock, sites, message));
            }
            masked &= !present;
            if let State::Waiting(Meeting::Masked(op)) = state
                && present == mask & self.lanes_where(first, super::Thread::is_live)
            {
                self.execute(op, first, present, 1);
            }
        }
        if self.lanes_where(first, |thread| thread.state == State::Ready) != 0 {
            return Ok(());
        }
        // The lanes that are furthest behind go first, so that they catch up with the others.
        let lanes = self.threads[first..].iter().take(self.warp_size());
        let waiting = lanes.filter(|thread| matches!(thread.state, State::Waiting(Meeting::Convergent(_))));
        if let Some(leader) = waiting.min_by(|a, b| a.place().cmp(b.place()))
            && let State::Waiting(Meeting::Convergent(op)) = leader.state
        {
            let present = self.lanes_where(first, |thread| {
                thread.state == leader.state && thread.place().eq(leader.place())
            });
            self.execute(op, first, present, 0);
        }
        Ok(())
    }

    /// The lanes' operands for `op` start at `skipped`.
    fn execute(&mut self, op: LaneOp, first: usize, present: u64, skipped: usize) {
        let (width, lanes) = (self.warp_size(), lanes_of(present));
        let permutes_in_halves =
            self.target().is_some_and(|target| (100..120).contains(&target.generation()));
        let operand = |lane: usize, index: usize| self.threads[first + lane].operands[skipped + index];
        let value = |lane: usize| (present >> lane & 1 != 0).then(|| operand(lane, 0));
        let common = match op {
            LaneOp::ActiveMask => present,
            LaneOp::Vote(vote) => {
                let yes = lanes.clone().fold(0, |mask, lane| mask | (operand(lane, 0) & 1) << lane);
                let count = |mask: u64| mask.count_ones() as usize;
                if vote == Vote::Ballot { yes } else { vote.decide(count(yes), count(present)) }
            }
            LaneOp::Reduce(reduction) => {
                let values = lanes.clone().map(|lane| operand(lane, 0) as u32);
                values.reduce(|a, b| reduction.apply(a, b)).unwrap_or(0).into()
            }
            LaneOp::ReadFirst => operand(present.trailing_zeros() as usize, 0),
            _ => 0,
        };
        let mut answers = [0; 64];
        for lane in lanes.clone() {
            answers[lane] = match op {
                // Bit 32 tells whether the source was in range.
                LaneOp::Shuffle(kind) => match kind.source(lane, operand(lane, 1), operand(lane, 2)) {
                    Some(source) => value(source).unwrap_or(UNDEFINED) | 1 << 32,
                    None => operand(lane, 0),
                },
                LaneOp::ReadLane => value(operand(lane, 1) as usize % width).unwrap_or(UNDEFINED),
                LaneOp::Permute => {
                    let source = operand(lane, 0) as usize / 4 % width;
                    let source = if permutes_in_halves { lane & 32 | source & 31 } else { source };
                    value(source).map_or(0, |_| operand(source, 1))
                }
                LaneOp::OtherHalf => value((lane ^ 32) % width).unwrap_or(UNDEFINED),
                _ => common,
            };
        }
        for lane in lanes.clone() {
            let thread = &mut self.threads[first + lane];
            (thread.state, thread.answer) = (State::Ready, answers[lane]);
        }
        match op {
            LaneOp::Sync => self.races.order(&lanes.map(|lane| first + lane).collect::<Vec<_>>()),
            LaneOp::EndWave => {
                let live = self.threads[first..].iter_mut().take(width).filter(|thread| thread.is_live());
                live.for_each(|thread| thread.state = State::Exited);
            }
            _ => {}
        }
    }
}
