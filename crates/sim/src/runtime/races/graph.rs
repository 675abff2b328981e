//! Sets of released accesses, as the nodes of a graph.
//!
//! A node stands for some accesses of its own and for all those of its parents, so a union costs
//! one node however many threads it speaks of. That matters since every thread of a launch may
//! release to one counter. The graph is searched only when two accesses conflict.

use super::{Clock, record::Record};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BinaryHeap};

/// About how many bytes a graph may take.
const MOST_BYTES: usize = 256 << 20;
/// How much work its searches may do together.
const MOST_VISITS: usize = 1 << 26;

/// A set of accesses: the index of a node, or `None` for the empty set.
pub type Released = Option<u32>;

/// A point in a thread's run, and what barriers have ordered before it. The fields after the first
/// two are those of [`super::Races`].
#[derive(Clone)]
pub struct Moment {
    pub thread: usize,
    /// The thread's earlier accesses are older than this.
    pub time: u32,
    pub block_start: u32,
    pub last_block_barrier: u32,
    /// The thread's own clock.
    pub learned: Option<Clock>,
}

/// The accesses that a node adds to those of its parents.
pub enum Own {
    Nothing,
    /// All that are ordered before a moment.
    Before(Moment),
    /// Only the atomic ones that the moment's thread made before it.
    AtomicsBefore(Moment),
}

struct Node {
    own: Own,
    /// They are older than the node, and so have lower indices.
    parents: [Released; 2],
}

/// The times before which the accesses of one block are in a set.
#[derive(Default)]
struct Horizons {
    /// For those of every thread.
    block: u32,
    /// For those of single threads.
    threads: FxHashMap<usize, u32>,
    /// For their atomic ones.
    atomics: FxHashMap<usize, u32>,
}

/// A walk from a node to its ancestors, the newest first. It is kept, since the next question is
/// mostly about the same set.
#[derive(Default)]
struct Search {
    root: Released,
    /// The nodes to visit next, some of them more than once.
    frontier: BinaryHeap<u32>,
    /// What the visited nodes hold, by the time at which each block began.
    found: BTreeMap<u32, Horizons>,
}

/// All the sets of a launch.
#[derive(Default)]
pub struct Graph {
    nodes: Vec<Node>,
    search: Search,
    bytes: usize,
    visits: usize,
}

impl Graph {
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// Whether it has used up its share of memory or of time.
    pub fn is_full(&self) -> bool {
        self.bytes > MOST_BYTES || self.visits > MOST_VISITS
    }

    /// The set of these accesses and those of two other sets.
    pub fn add(&mut self, own: Own, parents: [Released; 2]) -> Released {
        self.bytes += size_of::<Node>() + size_of_val(own.clock());
        self.nodes.push(Node { own, parents });
        Some(self.nodes.len() as u32 - 1)
    }

    pub fn union(&mut self, one: Released, other: Released) -> Released {
        let older = one.min(other);
        let newer = one.max(other);
        let is_parent = newer.is_some_and(|newer| self.nodes[newer as usize].parents.contains(&older));
        if older.is_none() || older == newer || is_parent {
            return newer;
        }
        self.add(Own::Nothing, [older, newer])
    }

    /// Whether an access is in a set. Once searches have done too much work, every access is.
    pub fn contains(&mut self, set: Released, record: Record) -> bool {
        if set.is_none() {
            return false;
        }
        if self.search.root != set {
            self.search = Search { root: set, frontier: set.into_iter().collect(), found: BTreeMap::new() };
        }
        while !self.search.has_found(record) && self.visits <= MOST_VISITS {
            let Some(index) = self.search.take_newest() else { return false };
            let node = &self.nodes[index as usize];
            self.visits += 1 + node.own.clock().len();
            self.search.visit(node);
        }
        true
    }
}

impl Own {
    /// The clock that it holds, if any.
    fn clock(&self) -> &[u32] {
        match self {
            Self::Before(moment) => moment.learned.as_deref().unwrap_or_default(),
            Self::Nothing | Self::AtomicsBefore(_) => &[],
        }
    }
}

impl Search {
    fn take_newest(&mut self) -> Option<u32> {
        let newest = self.frontier.pop()?;
        while self.frontier.peek() == Some(&newest) {
            self.frontier.pop();
        }
        Some(newest)
    }

    fn visit(&mut self, node: &Node) {
        self.frontier.extend(node.parents.into_iter().flatten());
        match &node.own {
            Own::Nothing => {}
            Own::AtomicsBefore(moment) => {
                let horizons = self.found.entry(moment.block_start).or_default();
                raise(&mut horizons.atomics, moment.thread, moment.time);
            }
            Own::Before(moment) => {
                let horizons = self.found.entry(moment.block_start).or_default();
                horizons.block = horizons.block.max(moment.last_block_barrier);
                raise(&mut horizons.threads, moment.thread, moment.time);
                for (thread, &time) in node.own.clock().iter().enumerate().filter(|&(_, &time)| time > 0) {
                    raise(&mut horizons.threads, thread, time);
                }
            }
        }
    }

    fn has_found(&self, record: Record) -> bool {
        // If this is an earlier block than the record's, all its horizons are before the record.
        let Some((_, horizons)) = self.found.range(..=record.time()).next_back() else { return false };
        let is_before = |times: &FxHashMap<usize, u32>| {
            times.get(&record.thread()).is_some_and(|&time| record.time() < time)
        };
        record.time() < horizons.block
            || is_before(&horizons.threads)
            || (record.access().atomic && is_before(&horizons.atomics))
    }
}

/// Moves a thread's horizon up to at least `time`.
fn raise(horizons: &mut FxHashMap<usize, u32>, thread: usize, time: u32) {
    let horizon = horizons.entry(thread).or_default();
    *horizon = time.max(*horizon);
}
