//! Which earlier requests still hold at a point of host code.
//!
//! A request to read holds until the other side writes a buffer of the same class. A request to write
//! also tells the runtime that the other side is stale, so as such it holds only until the other side
//! reads. Either holds only inside the block that makes it.

use super::families::Class;
use rustc_hash::{FxHashMap, FxHashSet};
use warpbound_ir::{Block, Value};
use warpbound_runtime::Side;

/// One side's use of a class of buffers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Touch {
    pub class: Class,
    pub side: Side,
    pub writes: bool,
}

impl Touch {
    /// The touches that end what a request for this one gives.
    pub fn rivals(self) -> impl Iterator<Item = Self> {
        let side = if self.side == Side::Host { Side::Device } else { Side::Host };
        let read = Self { side, writes: false, ..self };
        [Self { writes: true, ..read }].into_iter().chain(self.writes.then_some(read))
    }
}

/// A request that has been made.
#[derive(Clone, Copy)]
pub struct Holding<'a> {
    pub touch: Touch,
    /// Whether it is for the whole allocation, and not only for its buffer's elements.
    pub is_whole: bool,
    pub block: Block<'a>,
    /// The name of the buffer on that side.
    pub name: Value<'a>,
}

/// The state of a walk through a function, in the order written.
#[derive(Default)]
pub struct Holdings<'a> {
    /// Counts the touches so far.
    clock: u64,
    /// When each last happened.
    latest: FxHashMap<Touch, u64>,
    /// For each buffer and side, its latest request and when that was made.
    requests: FxHashMap<(Value<'a>, Side), (Holding<'a>, u64)>,
    /// The blocks that dominate this point.
    pub open: FxHashSet<Block<'a>>,
}

impl<'a> Holdings<'a> {
    pub fn note(&mut self, touch: Touch) {
        self.clock += 1;
        self.latest.insert(touch, self.clock);
    }

    pub fn hold(&mut self, buffer: Value<'a>, holding: Holding<'a>) {
        self.note(holding.touch);
        self.requests.insert((buffer, holding.touch.side), (holding, self.clock));
    }

    /// The name of a buffer on the side of `touch`, if a request allows that touch.
    pub fn find(&self, buffer: Value<'a>, touch: Touch, is_whole: bool) -> Option<Value<'a>> {
        let &(holding, since) = self.requests.get(&(buffer, touch.side))?;
        let is_enough = (holding.touch.writes || !touch.writes) && (holding.is_whole || !is_whole);
        let is_ended = touch.rivals().any(|rival| self.latest.get(&rival).is_some_and(|&time| time > since));
        (is_enough && !is_ended && self.open.contains(&holding.block)).then_some(holding.name)
    }
}
