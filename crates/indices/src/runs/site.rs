//! Where an access lies, and what its alignment depends on.

use crate::{
    access::{Access, Action, Types},
    emitter::Emitter,
};
use std::collections::BTreeMap;
use warpbound_analysis::{
    aliases::Origin,
    alignment::greatest_power_in,
    ranges::{Atom, AtomId, Expr, Facts},
};
use warpbound_ir::{Op, Type, Value};
use warpbound_ops::{Space, prelude::*};
use warpbound_target::WIDEST_ACCESS;

/// Addresses that differ only by constants. Like addresses, its numbers wrap at 64 bits.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Line<'a> {
    /// The memref whose descriptor gives the pointer.
    pub root: Value<'a>,
    /// The bytes that each atom adds for each of its units.
    pub terms: BTreeMap<AtomId, i64>,
}

/// A plain load or store.
#[derive(Clone)]
pub struct Site<'a> {
    pub op: Op<'a>,
    /// The op's place in its block.
    pub position: usize,
    pub access: Access<'a>,
    pub line: Line<'a>,
    /// Where its memref comes from.
    pub origin: Origin<'a>,
    /// The atoms that its address is computed from, with those that cancel in the line.
    pub sources: Vec<AtomId>,
    /// Its first byte, along the line.
    pub start: i64,
    /// What it loads or stores, as the LLVM dialect has it.
    pub moved: Type<'a>,
    /// The size of that.
    pub bytes: u64,
    /// What the op itself promises.
    pub alignment: u64,
    /// What the pointer of the line's root is known to be a multiple of.
    pub base_alignment: u64,
}

/// A part of an address that is the same in all threads, and whose low bits only a test can tell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Doubt {
    /// The pointer of the line's root.
    Pointer,
    /// A number, shifted left.
    Number { expr: Expr, shift: u32 },
}

impl<'a> Emitter<'a> {
    /// Reads an op, if it is a load or a store that we compute the address of.
    pub(super) fn site_of(&mut self, op: Op<'a>, position: usize) -> Option<Site<'a>> {
        let access = Access::of(op).filter(|access| !matches!(access.action, Action::Update { .. }))?;
        let Types { element, moved } = access.types()?;
        let layout = self.layouts.of(access.memref, &mut self.facts)?;
        self.space_of(&layout)?;
        let offset = self.element_offset(&layout, &access.indices);

        let mut line = Line { root: layout.root, terms: BTreeMap::new() };
        let of_view = line.add(&self.facts, layout.shift, 1);
        let start = of_view.wrapping_add(line.add(&self.facts, offset, element.bytes as i64));
        line.terms.retain(|_, bytes| *bytes != 0);
        // A promise about a view of bytes says nothing of the root.
        let is_shifted = self.range(layout.shift).constant() != Some(0);
        let base_alignment = self.alignments.of(if is_shifted { layout.root } else { access.memref });
        let alignment = access.alignment_for(element);
        let bytes =
            moved.scalar().layout()?.bytes * moved.vector().map_or(1, |vector| vector.shape[0] as u64);
        let sources = [layout.shift, offset].map(|expr| self.facts.algebra.sum(expr).atoms());
        let sources = sources.into_iter().flatten().collect();
        let origin = Origin::of(access.memref);
        Some(Site {
            op,
            position,
            access,
            line,
            origin,
            sources,
            start,
            moved,
            bytes,
            alignment,
            base_alignment,
        })
    }
}

impl<'a> Line<'a> {
    /// Adds the terms of `scale * expr`, and gives its constant.
    fn add(&mut self, facts: &Facts<'a>, expr: Expr, scale: i64) -> i64 {
        let sum = facts.algebra.sum(expr);
        let mut constant = scale.wrapping_mul(sum.constant as i64);
        for term in &sum.terms {
            let bytes = scale.wrapping_mul(term.coefficient as i64);
            if let Atom::Wrapped(inner) = facts.algebra.atom(term.atom) {
                constant = constant.wrapping_add(self.add(facts, inner, bytes));
            } else {
                let total = self.terms.entry(term.atom).or_default();
                *total = total.wrapping_add(bytes);
            }
        }
        constant
    }
}

impl<'a> Site<'a> {
    pub fn is_store(&self) -> bool {
        matches!(self.access.action, Action::Store(_))
    }

    /// Its type as an element of a wide access. A vector would pack the booleans that memory gives a byte each.
    pub fn lane_type(&self) -> Type<'a> {
        if self.moved.int_bits() == Some(1) { self.moved.context().int(u8::BITS) } else { self.moved }
    }

    /// Whether it is to memory that a caller may have passed.
    pub fn is_global(&self) -> bool {
        let space = self.line.root.ty().memref().map(|ty| ty.space());
        matches!(space, Some(Space::Generic | Space::Global))
    }

    /// What the point zero of its line is known to be a multiple of.
    pub fn line_alignment(&self, facts: &Facts<'a>) -> u64 {
        let terms = self.line.terms.iter();
        let of_terms = terms.map(|(&atom, bytes)| bytes.trailing_zeros() + facts.zero_bits_of_atom(atom));
        self.base_alignment.min(1 << of_terms.fold(WIDEST_ACCESS.ilog2(), u32::min))
    }

    /// What its own address is known to be a multiple of.
    pub fn known_alignment(&self, facts: &Facts<'a>) -> u64 {
        self.alignment.max(self.line_alignment(facts).min(greatest_power_in(self.start)))
    }

    /// What has to be a multiple of `alignment` for the point zero of its line to be one. `None` if that
    /// depends on the thread, or on the turn of a loop.
    pub fn doubts(&self, facts: &mut Facts<'a>, alignment: u64) -> Option<Vec<Doubt>> {
        let mut doubts = Vec::new();
        if self.base_alignment < alignment {
            doubts.push(Doubt::Pointer);
        }
        for (&atom, bytes) in &self.line.terms {
            if bytes.trailing_zeros() + facts.zero_bits_of_atom(atom) < alignment.ilog2() {
                let expr = facts.algebra.single(atom);
                doubts.push(doubt_about(facts, expr, bytes.trailing_zeros())?);
            }
        }
        Some(doubts)
    }
}

/// A product is aligned if one of its factors is, such as the stride in `row * stride`.
fn doubt_about(facts: &Facts<'_>, expr: Expr, shift: u32) -> Option<Doubt> {
    if is_passed(facts, expr) {
        return Some(Doubt::Number { expr, shift });
    }
    match facts.algebra.as_atom(expr)? {
        Atom::Wrapped(inner) => doubt_about(facts, inner, shift),
        Atom::Product(left, right) => doubt_about(facts, left, shift + facts.zero_bits(right))
            .or_else(|| doubt_about(facts, right, shift + facts.zero_bits(left))),
        _ => None,
    }
}

/// Whether an expression is made only of a function's arguments and of memrefs' layouts.
fn is_passed(facts: &Facts<'_>, expr: Expr) -> bool {
    let is_argument = |value: Value<'_>| {
        let owner = value.block().and_then(|block| block.parent()).filter(|_| value.producer().is_none());
        owner.is_some_and(|owner| owner.is_function() && Some(owner.body()) == value.block())
    };
    facts.algebra.sum(expr).atoms().all(|atom| {
        all_leaves(facts, atom, &|leaf| if let Atom::Value(value) = leaf { is_argument(value) } else { true })
    })
}

/// Whether every leaf that an atom is made of passes a test.
pub fn all_leaves<'a>(facts: &Facts<'a>, atom: AtomId, test: &impl Fn(Atom<'a>) -> bool) -> bool {
    let holds_in = |expr| facts.algebra.sum(expr).atoms().all(|inner| all_leaves(facts, inner, test));
    match facts.algebra.atom(atom) {
        Atom::Quotient(inner, _) | Atom::Remainder(inner, _) | Atom::Wrapped(inner) => holds_in(inner),
        Atom::Product(left, right) | Atom::Min(left, right) | Atom::Max(left, right) => {
            holds_in(left) && holds_in(right)
        }
        leaf => test(leaf),
    }
}
