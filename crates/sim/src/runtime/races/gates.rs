//! Barriers at which arriving and waiting are two steps, such as mbarriers.

use super::{Clock, Event, Races, handovers::Progress};
use std::rc::Rc;

/// What the threads that have arrived at a barrier did before.
#[derive(Default)]
pub struct Gate {
    /// That of [`Races`], in which the times count.
    epoch: u32,
    /// As in a [`Clock`]; empty before the first arrival.
    times: Vec<u32>,
    /// The latest barrier of the whole block before any arrival.
    block_barrier: u32,
    progress: Progress,
    /// The clock that was added last. Neighbours mostly share one.
    last_added: Option<Clock>,
}

/// What a thread learns by passing a barrier that has opened.
#[derive(Default)]
pub struct Passage {
    epoch: u32,
    /// `None` if nothing has arrived.
    clock: Option<Clock>,
    progress: Progress,
    /// The clock of the thread that passed last, before and after.
    last_joined: Option<(Clock, Clock)>,
}

impl Gate {
    /// Opens it for those that wait now. Later arrivals add to what it holds.
    pub fn open(&self) -> Passage {
        let clock = (!self.times.is_empty()).then(|| Clock::from(&self.times[..]));
        Passage { epoch: self.epoch, clock, progress: self.progress, last_joined: None }
    }
}

impl Races {
    /// A thread arrives. If it `releases` nothing, it still brings what its last release fence has.
    pub fn arrive(&mut self, gate: &mut Gate, thread: usize, releases: bool) {
        self.advance();
        if gate.epoch != self.epoch {
            *gate = Gate { epoch: self.epoch, ..Gate::default() };
        }
        let moment = if releases { Some(self.moment(thread)) } else { self.last_fences[thread].clone() };
        let Some(moment) = moment else { return };
        gate.times.resize(self.learned.len(), 0);
        if let Some(clock) = moment.learned
            && !gate.last_added.as_ref().is_some_and(|last| Rc::ptr_eq(last, &clock))
        {
            raise(&mut gate.times, &clock);
            gate.last_added = Some(clock);
        }
        gate.times[thread] = gate.times[thread].max(moment.time);
        gate.block_barrier = gate.block_barrier.max(moment.last_block_barrier);
        gate.progress = self.handovers.pooled_with(gate.progress, thread);
    }

    /// Orders a thread's present after the arrivals.
    pub fn pass(&mut self, passage: &mut Passage, thread: usize) {
        let Some(clock) = passage.clock.as_ref().filter(|_| passage.epoch == self.epoch) else { return };
        let joined = match (self.learned[thread].take(), &passage.last_joined) {
            (None, _) => clock.clone(),
            (Some(own), Some((before, after))) if Rc::ptr_eq(&own, before) => after.clone(),
            (Some(own), _) => {
                let mut times = own.to_vec();
                raise(&mut times, clock);
                let joined = Clock::from(times);
                passage.last_joined = Some((own, joined.clone()));
                joined
            }
        };
        self.learned[thread] = Some(joined);
        self.handovers.take_over(passage.progress, thread);
    }

    /// Whether an event of the running block is ordered before some arrival.
    pub fn precedes_arrival(&self, event: Event, gate: &Gate) -> bool {
        let record = event.record;
        let horizon = gate.times.get(record.thread()).map_or(0, |&time| time.max(gate.block_barrier));
        record.time() < horizon || (gate.epoch != self.epoch && !gate.times.is_empty())
    }
}

fn raise(times: &mut [u32], clock: &[u32]) {
    for (time, &known) in times.iter_mut().zip(clock) {
        *time = known.max(*time);
    }
}
