//! What each operation among the lanes of a warp computes.

use super::thread::Thread;
use crate::tables::{LaneOp, Reduction, Shuffle, Vote};

/// The widest warp.
const MOST_LANES: usize = 64;
/// The bit of a lane's number that says which half of such a warp it is in.
const UPPER_HALF: usize = 32;
/// What reading a lane that takes no part gives here; on hardware it is undefined.
pub const UNDEFINED: u64 = 0xCDCD_CDCD;
/// Set above the value that a shuffle gives, if its source was in range.
const IN_RANGE: u64 = 1 << 32;
/// A permute names a lane by the address of its 32-bit register.
const BYTES_PER_LANE: usize = 4;

/// The lanes of a mask, from the lowest.
#[inline]
pub fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        if mask == 0 {
            return None;
        }
        let lowest = mask.trailing_zeros() as usize;
        mask &= mask - 1;
        Some(lowest)
    })
}

/// The lanes that run one operation together.
pub struct Group<'w> {
    /// All threads of their warp.
    pub warp: &'w [Thread],
    pub warp_size: usize,
    /// A bit for each lane that takes part.
    pub present: u64,
    /// Where the operation's own operands start among a thread's, after any mask.
    pub first_operand: usize,
    /// Whether a permute cannot reach the other half of a warp of 64.
    pub permutes_in_halves: bool,
}

impl Group<'_> {
    /// What each lane that takes part gets.
    #[inline]
    pub fn answers(&self, op: LaneOp) -> [u64; MOST_LANES] {
        match op {
            LaneOp::Reconverge | LaneOp::Sync | LaneOp::Matrix | LaneOp::EndWave => [0; MOST_LANES],
            LaneOp::ActiveMask => [self.present; MOST_LANES],
            LaneOp::Elect => self.for_each_lane(|lane| self.elect(lane)),
            LaneOp::Ballot => [self.ballot(); MOST_LANES],
            LaneOp::Vote(vote) => [self.vote(vote); MOST_LANES],
            LaneOp::Reduce(reduction) => [self.reduce(reduction); MOST_LANES],
            LaneOp::ReadFirst => [self.value_of(self.present.trailing_zeros() as usize); MOST_LANES],
            LaneOp::Shuffle(kind) => self.for_each_lane(|lane| self.shuffle(kind, lane)),
            LaneOp::ReadLane => self.for_each_lane(|lane| self.read_lane(lane)),
            LaneOp::Permute => self.for_each_lane(|lane| self.permute(lane)),
            LaneOp::Exchange(exchange) => self.for_each_lane(|lane| self.exchange(exchange, lane)),
            LaneOp::OtherHalf => {
                self.for_each_lane(|lane| self.value_of((lane ^ UPPER_HALF) % self.warp_size))
            }
        }
    }

    fn for_each_lane(&self, answer: impl Fn(usize) -> u64) -> [u64; MOST_LANES] {
        let mut answers = [0; MOST_LANES];
        for lane in lanes_of(self.present) {
            answers[lane] = answer(lane);
        }
        answers
    }

    fn elect(&self, lane: usize) -> u64 {
        let leader = self.present.trailing_zeros();
        u64::from(leader) | (u64::from(lane == leader as usize) << u32::BITS)
    }

    fn ballot(&self) -> u64 {
        let mut in_favour = 0;
        for lane in lanes_of(self.present) {
            let [predicate] = self.operands(lane);
            in_favour |= (predicate & 1) << lane;
        }
        in_favour
    }

    fn vote(&self, vote: Vote) -> u64 {
        vote.decide(self.ballot().count_ones() as usize, self.present.count_ones() as usize)
    }

    fn reduce(&self, reduction: Reduction) -> u64 {
        let values = lanes_of(self.present).map(|lane| self.value_of(lane) as u32);
        values.reduce(|left, right| reduction.apply(left, right)).unwrap_or(0).into()
    }

    /// A lane whose source is out of range keeps its own value.
    fn shuffle(&self, kind: Shuffle, lane: usize) -> u64 {
        let [value, selector, control] = self.operands(lane);
        match kind.source(lane, selector, control) {
            Some(source) => self.value_of(source) | IN_RANGE,
            None => value,
        }
    }

    fn read_lane(&self, lane: usize) -> u64 {
        let [_value, source] = self.operands(lane);
        self.value_of(source as usize % self.warp_size)
    }

    /// Reading a lane that takes no part gives zero.
    fn permute(&self, lane: usize) -> u64 {
        let [address, _value] = self.operands(lane);
        let mut source = address as usize / BYTES_PER_LANE % self.warp_size;
        if self.permutes_in_halves {
            source = (lane & UPPER_HALF) | (source & !UPPER_HALF);
        }
        if !self.takes_part(source) {
            return 0;
        }
        let [_address, value] = self.operands(source);
        value
    }

    /// The first operand of any lane of the warp.
    fn value_of(&self, lane: usize) -> u64 {
        if !self.takes_part(lane) {
            return UNDEFINED;
        }
        let [value] = self.operands(lane);
        value
    }

    pub(super) fn takes_part(&self, lane: usize) -> bool {
        self.present & (1 << lane) != 0
    }

    pub(super) fn operands<const N: usize>(&self, lane: usize) -> [u64; N] {
        let operands = &self.warp[lane].operands;
        std::array::from_fn(|index| operands[self.first_operand + index])
    }
}

impl Vote {
    /// The outcome when `in_favour` of the `voters` have a true predicate.
    pub(super) fn decide(self, in_favour: usize, voters: usize) -> u64 {
        match self {
            Self::Count => in_favour as u64,
            Self::All => (in_favour == voters).into(),
            Self::Any => (in_favour != 0).into(),
            Self::Same => (in_favour == voters || in_favour == 0).into(),
        }
    }
}

impl Shuffle {
    /// The lane to read, as the PTX manual defines it, unless it is out of range.
    ///
    /// The control word has two masks of a lane's bits: the clamp, and above it the bits that say
    /// which segment of the warp a lane is in.
    fn source(self, lane: usize, selector: u64, control: u64) -> Option<usize> {
        const LANE_BITS: i64 = 0b1_1111;
        const SEGMENT_SHIFT: u32 = 8;
        let lane = lane as i64;
        let selector = selector as i64 & LANE_BITS;
        let clamp = control as i64 & LANE_BITS;
        let segment_bits = (control as i64 >> SEGMENT_SHIFT) & LANE_BITS;

        let segment_start = lane & segment_bits;
        let limit = segment_start | (clamp & !segment_bits);
        let source = match self {
            Self::Up => lane - selector,
            Self::Down => lane + selector,
            Self::Butterfly => lane ^ selector,
            Self::Index => segment_start | (selector & !segment_bits),
        };
        let is_in_range = if self == Self::Up { source >= limit } else { source <= limit };
        is_in_range.then_some(source as usize)
    }
}

impl Reduction {
    fn apply(self, left: u32, right: u32) -> u32 {
        match self {
            Self::Add => left.wrapping_add(right),
            Self::And => left & right,
            Self::Or => left | right,
            Self::Xor => left ^ right,
            Self::Min => (left as i32).min(right as i32) as u32,
            Self::Max => (left as i32).max(right as i32) as u32,
            Self::UnsignedMin => left.min(right),
            Self::UnsignedMax => left.max(right),
        }
    }
}
