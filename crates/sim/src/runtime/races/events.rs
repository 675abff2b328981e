//! Points in a thread's run, and who is ordered after them.

use super::{Races, record::Record, shadows::within_first_page};
use crate::{
    memory::{Memory, Span},
    tables::{Access, NOWHERE, SiteId},
};

/// Something that a thread has done.
#[derive(Clone, Copy)]
pub struct Event {
    pub record: Record,
    /// That of [`Races`], at the time.
    epoch: u32,
}

impl Event {
    pub fn thread(self) -> usize {
        self.record.thread()
    }

    /// Only an access has one.
    pub fn site(self) -> Option<SiteId> {
        self.record.site()
    }
}

impl Races {
    /// What a thread does now.
    pub fn event(&self, thread: usize) -> Event {
        Event { record: Record::new(self.now, NOWHERE, thread, Access::READ), epoch: self.epoch }
    }

    /// The last write that the running block has made to each part of a span. Neighbours that are alike
    /// count once.
    pub fn last_writes(&mut self, memory: &mut Memory, span: Span) -> Vec<Event> {
        let mut writes: Vec<Event> = Vec::new();
        let mut rest = span;
        while rest.start < rest.end {
            let part = within_first_page(rest);
            let shadow = self.shadows.of_page(memory, part);
            for cell in shadow.cells(part) {
                let record = shadow.histories[cell].write;
                if record.time() >= self.block_start && writes.last().is_none_or(|last| last.record != record)
                {
                    writes.push(Event { record, epoch: self.epoch });
                }
            }
            rest.start = part.end;
        }
        writes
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
