//! Code for expressions.
//!
//! A register of `bits` holds an expression's low bits. Sums and products are right in any width,
//! so they use the one that their user needs; division and comparison need the whole value.

use crate::{
    Wide,
    place::{Key, Places},
};
use rustc_hash::FxHashMap;
use warpbound_analysis::ranges::{Atom, Expr, Facts, Range};
use warpbound_ir::{Context, Type, Value};
use warpbound_ops::prelude::*;
use warpbound_target::Target;

/// A register, and the range of the number whose low bits it holds.
#[derive(Clone, Copy)]
pub struct Known<'a> {
    pub value: Value<'a>,
    pub range: Range,
}

pub struct Emitter<'a> {
    pub facts: Facts<'a>,
    pub places: Places<'a>,
    /// What holds the value of an atom whose op was replaced.
    pub leaves: FxHashMap<Value<'a>, Value<'a>>,
    /// Sums that are computed anyway, by their first atom.
    pub offered: FxHashMap<Expr, Vec<Expr>>,
    /// The counters of the enclosing `scf.for` loops, outermost first.
    pub counters: Vec<Value<'a>>,
    pub target: Option<Target>,
    pub wide: Option<Vec<Wide>>,
}

pub fn bits_of(value: Value<'_>) -> u32 {
    value.ty().int_bits().unwrap_or(64)
}

/// The `overflowFlags` that hold for an op with these ranges of operands and result.
pub fn no_wrap_flags(ranges: [Range; 3], bits: u32) -> Option<&'static str> {
    let all = |limits: Range| ranges.iter().all(|range| range.within(limits));
    match (all(Range::signed(bits)), all(Range::unsigned(bits))) {
        (true, true) => Some("#arith.overflow<nsw, nuw>"),
        (true, false) => Some("#arith.overflow<nsw>"),
        (false, true) => Some("#arith.overflow<nuw>"),
        (false, false) => None,
    }
}

impl<'a> Emitter<'a> {
    pub fn new(facts: Facts<'a>, target: Option<Target>, reports: bool) -> Self {
        Self {
            facts,
            places: Places::default(),
            leaves: FxHashMap::default(),
            offered: FxHashMap::default(),
            counters: Vec::new(),
            target,
            wide: reports.then(Vec::new),
        }
    }

    pub fn context(&self) -> Context<'a> {
        self.places.current().context()
    }

    pub fn range(&self, expr: Expr) -> Range {
        self.facts.algebra.range(expr)
    }

    pub fn register(&self, bits: u32) -> Type<'a> {
        if bits == 64 { self.context().index() } else { self.context().int(bits) }
    }

    pub fn constant(&mut self, ty: Type<'a>, value: i128) -> Value<'a> {
        self.places.make(Key::Constant(ty, value as i64), &[], |at| at.int(ty, value as i64))
    }

    pub fn unary(&mut self, name: &'static str, operand: Value<'a>, ty: Type<'a>) -> Value<'a> {
        self.places.make(Key::Op(name, [Some(operand), None], ty, 0), &[operand], |at| {
            at.op(name, &[operand]).value(ty)
        })
    }

    pub fn binary(
        &mut self,
        name: &'static str,
        a: Value<'a>,
        b: Value<'a>,
        flags: Option<&'static str>,
    ) -> Value<'a> {
        let flags = flags.map(|text| self.context().parse_attr(text));
        let key = Key::Op(name, [Some(a), Some(b)], a.ty(), flags.map_or(0, |attr| attr.to_raw().ptr as i64));
        self.places
            .make(key, &[a, b], |at| at.op(name, &[a, b]).optional("overflowFlags", flags).value(a.ty()))
    }

    pub fn with_constant(&mut self, name: &'static str, a: Value<'a>, b: i128) -> Value<'a> {
        let b = self.constant(a.ty(), b);
        self.binary(name, a, b, None)
    }

    /// An add, subtract or multiply with the flags that its ranges prove.
    pub fn arithmetic(&mut self, name: &'static str, a: Known<'a>, b: Known<'a>, range: Range) -> Known<'a> {
        Known {
            value: self.binary(
                name,
                a.value,
                b.value,
                no_wrap_flags([a.range, b.range, range], bits_of(a.value)),
            ),
            range,
        }
    }

    pub fn scaled(&mut self, a: Known<'a>, factor: i128) -> Known<'a> {
        if factor == 1 {
            return a;
        }
        let factor = Known { value: self.constant(a.value.ty(), factor), range: Range::exactly(factor) };
        self.arithmetic("arith.muli", a, factor, a.range.times(factor.range))
    }

    /// Changes the type of a register that holds the whole of its number, or truncates any.
    pub fn convert(&mut self, Known { value, range }: Known<'a>, ty: Type<'a>) -> Value<'a> {
        let (from, grows) = (value.ty(), Some(bits_of(value)) < ty.int_bits());
        let name = match (from.is_index() || ty.is_index(), grows, range.lo >= 0) {
            _ if from == ty => return value,
            (true, true, true) => "arith.index_castui",
            (true, ..) => "arith.index_cast",
            (false, true, true) => "arith.extui",
            (false, true, false) => "arith.extsi",
            (false, false, _) => "arith.trunci",
        };
        self.unary(name, value, ty)
    }

    /// The value of `expr` as an integer type that can hold it.
    pub fn materialize(&mut self, expr: Expr, ty: Type<'a>) -> Value<'a> {
        let range = self.range(expr);
        if let Some(constant) = range.constant() {
            return self.constant(ty, constant);
        }
        let value = match self.facts.algebra.as_atom(expr) {
            Some(Atom::Value(leaf)) => self.leaves.get(&leaf).copied().unwrap_or(leaf),
            _ => self.emit(expr, if range.fits(32) { 32 } else { 64 }).value,
        };
        self.convert(Known { value, range }, ty)
    }

    /// The low `bits` of `expr`: 32 or 64.
    pub fn emit(&mut self, expr: Expr, bits: u32) -> Known<'a> {
        let (range, ty, key) = (self.range(expr), self.register(bits), Key::Expr(expr, bits));
        if let Some(value) = self.places.get(key) {
            return Known { value, range };
        }
        let atom = self.facts.algebra.as_atom(expr);
        let value = match atom {
            Some(Atom::Value(_)) => self.materialize(expr, ty),
            _ if range.constant().is_some() || (bits == 64 && range.fits(32)) => self.materialize(expr, ty),
            Some(atom) if !matches!(atom, Atom::Remainder(_, divisor) if divisor.count_ones() > 1) => {
                let value = self.atom(atom, range, bits);
                self.convert(Known { value, range }, ty)
            }
            _ => self.sum(expr, bits),
        };
        if bits == 64
            && !range.fits(32)
            && !matches!(atom, Some(Atom::Value(_) | Atom::Size(..) | Atom::Stride(..) | Atom::Offset(_)))
            && range.constant().is_none()
        {
            self.note_wide(expr);
        }
        Known { value: self.places.remember(key, value), range }
    }

    /// The narrowest width that holds all of these whole, read in one way.
    pub fn width_for(ranges: &[Range]) -> u32 {
        if ranges.iter().copied().reduce(Range::hull).is_some_and(|all| all.fits(32)) { 32 } else { 64 }
    }

    fn atom(&mut self, atom: Atom<'a>, range: Range, bits: u32) -> Value<'a> {
        match atom {
            Atom::Value(value) => value,
            Atom::Size(memref, dim) => {
                let (index, position) =
                    (self.context().index(), self.constant(self.context().index(), dim as i128));
                self.places.make(
                    Key::Op("memref.dim", [Some(memref), Some(position)], index, 0),
                    &[memref],
                    |at| at.op("memref.dim", &[memref, position]).value(index),
                )
            }
            Atom::Stride(memref, dim) => self.field(memref, &[4, dim as i64], self.context().int(64)),
            Atom::Offset(memref) => self.field(memref, &[2], self.context().int(64)),
            Atom::Wrapped(inner) => self.emit(inner, bits).value,
            Atom::Product(a, b) => {
                let (a, b) = (self.emit(a, bits), self.emit(b, bits));
                self.arithmetic("arith.muli", a, b, range).value
            }
            Atom::Quotient(dividend, divisor) => self.quotient(dividend, divisor),
            Atom::Remainder(dividend, divisor) => {
                let low = self.emit(dividend, if divisor <= 1 << 32 { 32 } else { bits });
                self.with_constant("arith.andi", low.value, divisor - 1)
            }
            Atom::Min(a, b) | Atom::Max(a, b) => {
                let width = Self::width_for(&[self.range(a), self.range(b)]);
                let (a, b) = (self.emit(a, width), self.emit(b, width));
                let names = if matches!(atom, Atom::Min(..)) {
                    ["arith.minsi", "arith.minui"]
                } else {
                    ["arith.maxsi", "arith.maxui"]
                };
                self.binary(names[usize::from(a.range.lo >= 0 && b.range.lo >= 0)], a.value, b.value, None)
            }
        }
    }

    pub fn note_wide(&mut self, expr: Expr) {
        if self.wide.is_none() {
            return;
        }
        let (op, range) = (self.places.current(), self.range(expr));
        let reason = match self.widest_leaf(expr) {
            Some(Atom::Value(value)) => {
                let kind = value
                    .producer()
                    .map_or("an argument, value from the host or loop counter", |op| op.name());
                let place =
                    value.location().position().map(|position| format!(" at {position}")).unwrap_or_default();
                format!("it depends on {kind}{place}, which has no 32-bit bound")
            }
            Some(_) => {
                "it depends on a run-time size, stride or offset of a memref, which has no 32-bit bound"
                    .into()
            }
            None => format!("its values, {range}, do not fit 32 bits"),
        };
        let found = Wide { position: op.location().position(), op: op.name().into(), reason };
        if let Some(all) = self.wide.as_mut().filter(|all| {
            all.last().is_none_or(|last| (&last.position, &last.op) != (&found.position, &found.op))
        }) {
            all.push(found);
        }
    }

    /// An input of `expr` that is itself too wide.
    fn widest_leaf(&mut self, expr: Expr) -> Option<Atom<'a>> {
        self.facts.algebra.sum(expr).terms.clone().into_iter().find_map(|(id, _)| {
            let single = self.facts.algebra.single(id);
            match self.facts.algebra.atom(id) {
                _ if self.range(single).fits(32) => None,
                Atom::Quotient(a, _) | Atom::Remainder(a, _) | Atom::Wrapped(a) => self.widest_leaf(a),
                Atom::Product(a, b) | Atom::Min(a, b) | Atom::Max(a, b) => {
                    self.widest_leaf(a).or_else(|| self.widest_leaf(b))
                }
                leaf => Some(leaf),
            }
        })
    }
}
