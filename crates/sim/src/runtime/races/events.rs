//! Points in a thread's run that are no accesses, and who is ordered after them.

use super::{Races, record::Record};
use crate::tables::{Access, NOWHERE};

/// Something that a thread has done.
#[derive(Clone, Copy)]
pub struct Event {
    record: Record,
    /// That of [`Races`], at the time.
    epoch: u32,
}

impl Event {
    pub fn thread(self) -> usize {
        self.record.thread()
    }
}

impl Races {
    /// What a thread does now.
    pub fn event(&self, thread: usize) -> Event {
        Event { record: Record::new(self.now, NOWHERE, thread, Access::READ), epoch: self.epoch }
    }

    /// Whether an event of the running block is ordered before a thread's present.
    pub fn knows(&mut self, thread: usize, event: Event) -> bool {
        let Event { record, epoch } = event;
        record.thread() == thread
            || epoch != self.epoch
            || record.time() < self.last_block_barrier
            || self.learned[thread].as_ref().is_some_and(|clock| record.time() < clock[record.thread()])
            || self.handovers.orders(record, thread)
    }
}
