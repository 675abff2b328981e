//! Which accesses need a barrier between them.
//!
//! Two do if they may touch the same memory, one of them writes, and their threads may differ.

use crate::nest::{Access, AccessKind, Actor, Memory, NodeId};
use rustc_hash::FxHashMap;
use std::{cmp::Reverse, fmt};

/// Why a barrier is there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dependence {
    /// The node that comes first.
    pub from: NodeId,
    /// What it does.
    pub from_kind: AccessKind,
    /// The node that must wait.
    pub to: NodeId,
    /// What it does.
    pub to_kind: AccessKind,
    /// Whether they lie in different turns of a loop.
    pub crosses_turns: bool,
}

impl Dependence {
    /// The greater is the easier to explain: a read after a write, between the nearest nodes.
    fn plainness(&self) -> impl Ord + use<> {
        let is_read_after_write = self.from_kind == AccessKind::Write && self.to_kind == AccessKind::Read;
        (is_read_after_write, self.from, Reverse(self.to), self.from_kind, self.to_kind)
    }
}

impl fmt::Display for Dependence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} after {}", self.to_kind, self.from_kind)?;
        if self.crosses_turns {
            f.write_str(", across loop turns")?;
        }
        Ok(())
    }
}

/// A set of accesses. All reads of one memory are merged into one entry, and so are all writes.
#[derive(Clone, Default)]
pub(crate) struct Accesses {
    entries: FxHashMap<Touch, Origin>,
}

/// What is done to which memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Touch {
    memory: Memory,
    kind: AccessKind,
}

/// Who does it.
#[derive(Clone, Copy)]
struct Origin {
    /// The actor of all the merged accesses, or [`Actor::Any`] if they differ.
    actor: Actor,
    /// The latest node that makes one.
    node: NodeId,
}

impl Accesses {
    /// The accesses of one node.
    pub fn of(node: NodeId, accesses: &[Access]) -> Self {
        let mut all = Self::default();
        for &Access { memory, kind, actor } in accesses {
            all.insert(Touch { memory, kind }, Origin { actor, node });
        }
        all
    }

    /// Adds accesses that come later.
    pub fn extend(&mut self, later: &Self) {
        for (&touch, &origin) in &later.entries {
            self.insert(touch, origin);
        }
    }

    fn insert(&mut self, touch: Touch, later: Origin) {
        let merged = self.entries.entry(touch).or_insert(later);
        merged.node = later.node;
        if merged.actor != later.actor {
            merged.actor = Actor::Any;
        }
    }

    /// Drops the accesses to memory that fails the test.
    pub fn retain(&mut self, keep: impl Fn(Memory) -> bool) {
        self.entries.retain(|touch, _| keep(touch.memory));
    }

    /// Makes these the accesses that a wider unit sees, to which a leader is just some thread.
    pub fn forget_actors(&mut self) {
        for origin in self.entries.values_mut() {
            origin.actor = Actor::Any;
        }
    }

    /// Stops trusting cooperative code to order its accesses to memory that passes the test.
    pub fn distrust_user(&mut self, applies: impl Fn(Memory) -> bool) {
        for (touch, origin) in &mut self.entries {
            if origin.actor == Actor::User && applies(touch.memory) {
                origin.actor = Actor::Any;
            }
        }
    }

    /// The plainest dependence of one of `later` on one of these, between threads that may differ.
    pub fn conflict(&self, later: &Self) -> Option<Dependence> {
        let mut found = Vec::new();
        for (second, waiting) in &later.entries {
            for first in self.overlapping(second.memory) {
                let Some(earlier) = self.entries.get(&first) else { continue };
                let one_writes = first.kind == AccessKind::Write || second.kind == AccessKind::Write;
                let is_same_thread = earlier.actor == waiting.actor && earlier.actor != Actor::Any;
                if one_writes && !is_same_thread {
                    found.push(Dependence {
                        from: earlier.node,
                        from_kind: first.kind,
                        to: waiting.node,
                        to_kind: second.kind,
                        crosses_turns: false,
                    });
                }
            }
        }
        found.into_iter().max_by_key(Dependence::plainness)
    }

    /// The keys under which accesses that may overlap `memory` would be.
    fn overlapping(&self, memory: Memory) -> Vec<Touch> {
        if memory == Memory::Unknown {
            return self.entries.keys().copied().collect();
        }
        vec![
            Touch { memory, kind: AccessKind::Read },
            Touch { memory, kind: AccessKind::Write },
            Touch { memory: Memory::Unknown, kind: AccessKind::Read },
            Touch { memory: Memory::Unknown, kind: AccessKind::Write },
        ]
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
    /// Code with no barrier.
    pub fn of(accesses: Accesses) -> Self {
        Self { head: accesses.clone(), tail: accesses.clone(), all: accesses, synchronizes: false }
    }

    /// A barrier alone.
    pub fn barrier() -> Self {
        Self { synchronizes: true, ..Self::default() }
    }

    /// Appends the code that runs next.
    pub fn append(&mut self, next: &Self) {
        if !self.synchronizes {
            self.head.extend(&next.head);
        }
        if next.synchronizes {
            self.tail = Accesses::default();
            self.synchronizes = true;
        }
        self.tail.extend(&next.tail);
        self.all.extend(&next.all);
    }

    /// Adds code that may run instead.
    pub fn add_alternative(&mut self, other: &Self) {
        self.head.extend(&other.head);
        self.tail.extend(&other.tail);
        self.all.extend(&other.all);
        self.synchronizes &= other.synchronizes;
    }
}
