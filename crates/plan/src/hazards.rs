//! Which accesses need a barrier between them.

use crate::{Access, Actor, Memory, NodeId};
use rustc_hash::FxHashMap;

/// Why a barrier is there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dependence {
    /// The node that comes first.
    pub from: NodeId,
    /// The node that must wait.
    pub to: NodeId,
    /// Whether each of the two writes.
    pub writes: (bool, bool),
    /// Whether they lie in different turns of a loop.
    pub crosses_turns: bool,
}

impl std::fmt::Display for Dependence {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let name = |writes| if writes { "write" } else { "read" };
        write!(f, "{} after {}", name(self.writes.1), name(self.writes.0))?;
        if self.crosses_turns { f.write_str(", across loop turns") } else { Ok(()) }
    }
}

/// The accesses of one kind to one memory: who makes them, and the latest node that does.
#[derive(Clone, Copy)]
struct Entry {
    actor: Actor,
    node: NodeId,
}

/// A set of accesses.
#[derive(Clone, Default)]
pub(crate) struct Accesses(FxHashMap<(Memory, bool), Entry>);

impl Accesses {
    pub fn of(node: NodeId, accesses: &[Access]) -> Self {
        let mut all = Self::default();
        accesses.iter().for_each(|access| {
            all.insert((access.memory, access.writes), Entry { actor: access.actor, node })
        });
        all
    }

    fn insert(&mut self, key: (Memory, bool), new: Entry) {
        let entry = self.0.entry(key).or_insert(new);
        *entry =
            Entry { actor: if entry.actor == new.actor { new.actor } else { Actor::Any }, node: new.node };
    }

    pub fn extend(&mut self, other: &Self) {
        other.0.iter().for_each(|(&key, &entry)| self.insert(key, entry));
    }

    /// The same accesses as a wider unit sees them, where a leader is just some thread.
    pub fn seen_from_outside(mut self) -> Self {
        self.0.values_mut().for_each(|entry| entry.actor = Actor::Any);
        self
    }

    /// The same accesses, where cooperative code no longer answers for the order of some.
    pub fn unordered(mut self, applies: impl Fn(Memory) -> bool) -> Self {
        let cooperative =
            self.0.iter_mut().filter(|(key, entry)| entry.actor == Actor::User && applies(key.0));
        cooperative.for_each(|(_, entry)| entry.actor = Actor::Any);
        self
    }

    pub fn retain(mut self, keep: impl Fn(Memory) -> bool) -> Self {
        self.0.retain(|key, _| keep(key.0));
        self
    }

    /// A dependence of one of `later` on one of these, between threads that may differ.
    pub fn conflict(&self, later: &Self) -> Option<Dependence> {
        let pairs = later.0.iter().flat_map(|(&(memory, writes), second)| {
            let overlapping: Vec<_> = match memory {
                Memory::Unknown => self.0.keys().copied().collect(),
                _ => vec![(memory, true), (memory, false), (Memory::Unknown, true), (Memory::Unknown, false)],
            };
            overlapping.into_iter().filter_map(move |key| {
                let first = self.0.get(&key)?;
                let same_thread = first.actor == second.actor && first.actor != Actor::Any;
                ((key.1 || writes) && !same_thread).then_some(Dependence {
                    from: first.node,
                    to: second.node,
                    writes: (key.1, writes),
                    crosses_turns: false,
                })
            })
        });
        // The plainest to explain: a read after a write, between the nearest nodes.
        pairs.max_by_key(|found| {
            (found.writes == (true, false), found.from, std::cmp::Reverse(found.to), found.writes)
        })
    }
}

/// What a stretch of code shows to the code around it.
#[derive(Clone, Default)]
pub(crate) struct Exposure {
    /// The accesses that can run before its first barrier.
    pub head: Accesses,
    /// Those that can run after its last.
    pub tail: Accesses,
    /// All of them.
    pub all: Accesses,
    /// Whether every path through it has a barrier.
    pub synchronizes: bool,
}

impl Exposure {
    pub fn of(accesses: Accesses) -> Self {
        Self { head: accesses.clone(), tail: accesses.clone(), all: accesses, synchronizes: false }
    }

    pub fn barrier() -> Self {
        Self { synchronizes: true, ..Self::default() }
    }

    /// Appends the code that runs next.
    pub fn then(&mut self, next: &Self) {
        if !self.synchronizes {
            self.head.extend(&next.head);
        }
        if next.synchronizes {
            (self.tail, self.synchronizes) = (Accesses::default(), true);
        }
        self.tail.extend(&next.tail);
        self.all.extend(&next.all);
    }

    /// Adds code that may run instead.
    pub fn or(&mut self, other: &Self) {
        self.head.extend(&other.head);
        self.tail.extend(&other.tail);
        self.all.extend(&other.all);
        self.synchronizes &= other.synchronizes;
    }
}
