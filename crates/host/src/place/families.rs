//! Sets of values that may name the same allocation.
//!
//! Two buffers are in one *family* if one may become the other: by a view, a loop, a branch or a call.
//! Every buffer that is lost from sight, or comes from nowhere that we can see, is in the one *unknown*
//! family.
//!
//! Families of our own allocations never overlap. The *foreign* ones all may, since a caller can pass
//! the same memory twice. So for coherence those count as one [`Class`].

use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;
use warpbound_ir::{Op, Value};

/// Something that names a buffer.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Member<'a> {
    Value(Value<'a>),
    /// What a function returns at a position.
    Result(Op<'a>, usize),
    Global(Op<'a>),
    Unknown,
}

impl<'a> From<Value<'a>> for Member<'a> {
    fn from(value: Value<'a>) -> Self {
        Self::Value(value)
    }
}

/// What is true of a family if it is true of any member.
#[derive(Clone, Copy)]
pub enum Trait {
    /// It may be a caller's memory, or a variable.
    Foreign,
    /// It may be reached by ways that we do not see.
    Escapes,
    /// It may be a `gpu.alloc`.
    OnlyOnDevice,
    /// It may be host memory that the user has made visible to kernels.
    Shared,
    /// It may be host memory of which kernels use a copy.
    Mirrored,
    /// Host code touches its elements.
    OnHost,
    /// Kernels touch its elements, or it is only copied to and from such buffers.
    OnDevice,
    Written,
    /// It is handed on by something other than a view or an argument of a call.
    Carried,
    /// Its owners cannot be counted.
    Uncountable,
    /// The program frees it by the name that its allocation gave it.
    Freed,
    /// The program frees it by another name.
    FreedIndirectly,
}

/// One family.
#[derive(Clone, Copy)]
pub struct Family {
    pub number: usize,
    /// A bit for each [`Trait`].
    traits: u16,
}

/// Buffers of different classes never overlap.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Class {
    Foreign,
    Own { family: usize },
}

impl Family {
    pub fn has(self, wanted: Trait) -> bool {
        self.traits & (1 << wanted as u16) != 0
    }

    pub fn has_any(self, wanted: &[Trait]) -> bool {
        wanted.iter().any(|&each| self.has(each))
    }

    pub fn class(self) -> Class {
        if self.has(Trait::Foreign) { Class::Foreign } else { Class::Own { family: self.number } }
    }

    /// Whether its allocations need no bytes on the host.
    pub fn is_temporary(self) -> bool {
        self.has(Trait::OnDevice) && !self.has_any(&[Trait::OnHost, Trait::Shared])
    }

    /// Whether the runtime must hear of its uses.
    pub fn is_announced(self) -> bool {
        self.has_any(&[Trait::Foreign, Trait::Shared, Trait::Mirrored])
    }
}

/// All families of a module.
pub struct Families<'a> {
    numbers: FxHashMap<Member<'a>, usize>,
    sets: UnionFind<usize>,
    /// At the number of each family's representative.
    traits: Vec<u16>,
}

impl<'a> Families<'a> {
    pub fn new() -> Self {
        let mut families =
            Self { numbers: FxHashMap::default(), sets: UnionFind::new(0), traits: Vec::new() };
        for each in [Trait::Foreign, Trait::Escapes, Trait::OnHost, Trait::Written] {
            families.add(Member::Unknown, each);
        }
        families
    }

    /// A value that was never mentioned has no traits.
    pub fn of(&self, buffer: Value<'a>) -> Family {
        match self.numbers.get(&buffer.into()).map(|&member| self.sets.find(member)) {
            Some(number) => Family { number, traits: self.traits[number] },
            None => Family { number: usize::MAX, traits: 0 },
        }
    }

    pub fn add(&mut self, member: impl Into<Member<'a>>, new: Trait) {
        let number = self.representative(member.into());
        self.traits[number] |= 1 << new as u16;
    }

    pub fn join(&mut self, first: impl Into<Member<'a>>, second: impl Into<Member<'a>>) {
        let first = self.representative(first.into());
        let second = self.representative(second.into());
        self.sets.union(first, second);
        self.traits[self.sets.find_mut(first)] = self.traits[first] | self.traits[second];
    }

    fn representative(&mut self, member: Member<'a>) -> usize {
        let number = *self.numbers.entry(member).or_insert_with(|| {
            self.traits.push(0);
            self.sets.new_set()
        });
        self.sets.find_mut(number)
    }
}
