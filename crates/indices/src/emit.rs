//! Code for expressions and their atoms.

use crate::{
    emitter::Emitter,
    field::Field,
    places::Key,
    registers::{Register, Width},
    terms::is_power_of_two,
};
use warpbound_analysis::ranges::{Atom, Expr, Facts, IntOp, Range};
use warpbound_ir::{Type, Value};
use warpbound_ops::{OpKind, memref};

impl<'a> Emitter<'a> {
    /// An operand's value as `ty`, which for an integer must be able to hold it.
    pub fn operand_as(&mut self, value: Value<'a>, ty: Type<'a>) -> Value<'a> {
        if !Facts::covers(value) {
            return value;
        }
        let expr = self.facts.expr(value);
        self.materialize(expr, ty)
    }

    /// The value of `expr` as an integer type that can hold it.
    pub fn materialize(&mut self, expr: Expr, ty: Type<'a>) -> Value<'a> {
        let range = self.range(expr);
        if let Some(constant) = range.constant() {
            return self.constant(ty, constant);
        }
        let value = match self.facts.algebra.as_atom(expr) {
            Some(Atom::Value(leaf)) => self.leaves.get(&leaf).copied().unwrap_or(leaf),
            _ => self.emit(expr, Width::holding(range)).value,
        };
        self.convert(Register { value, range }, ty)
    }

    /// The low bits of `expr`.
    pub fn emit(&mut self, expr: Expr, width: Width) -> Register<'a> {
        let range = self.range(expr);
        let key = Key::Expr { expr, width };
        if let Some(value) = self.places.get(key) {
            return Register { value, range };
        }
        let value = self.compute(expr, width);
        if width == Width::Bits64 && self.needs_wide_math(expr) {
            self.note_wide(expr);
        }
        self.places.remember(key, value);
        Register { value, range }
    }

    fn compute(&mut self, expr: Expr, width: Width) -> Value<'a> {
        let range = self.range(expr);
        let ty = width.ty(self.context());
        // What fits 32 bits is computed in 32, and then extended.
        if range.constant().is_some() || (width == Width::Bits64 && range.fits(32)) {
            return self.materialize(expr, ty);
        }
        match self.facts.algebra.as_atom(expr) {
            Some(Atom::Value(_)) => self.materialize(expr, ty),
            // Unless a mask gives it, `x % c` is the sum `x - c * (x / c)`.
            Some(Atom::Remainder(_, divisor)) if !is_power_of_two(divisor) => self.sum(expr, width),
            Some(atom) => {
                let value = self.atom(atom, range, width);
                self.convert(Register { value, range }, ty)
            }
            None => self.sum(expr, width),
        }
    }

    /// A constant or a leaf needs no math, however wide it is.
    fn needs_wide_math(&self, expr: Expr) -> bool {
        let range = self.range(expr);
        !range.fits(32)
            && range.constant().is_none()
            && !self.facts.algebra.as_atom(expr).is_some_and(Atom::is_leaf)
    }

    /// A register that holds an atom, whose values lie in `range`: whole, or at least its low bits.
    fn atom(&mut self, atom: Atom<'a>, range: Range, width: Width) -> Value<'a> {
        match atom {
            Atom::Value(value) => value,
            Atom::Size(memref, dim) => self.size(memref, dim),
            Atom::Stride(memref, dim) => self.field(memref, Field::Stride(dim)),
            Atom::Offset(memref) => self.field(memref, Field::Offset),
            Atom::Wrapped(inner) => self.emit(inner, width).value,
            Atom::Product(left, right) => {
                let left = self.emit(left, width);
                let right = self.emit(right, width);
                self.arithmetic(OpKind::ArithMuli, left, right, range).value
            }
            Atom::Quotient(dividend, divisor) => self.quotient(dividend, divisor),
            Atom::Remainder(dividend, power_of_two) => self.low_bits(dividend, power_of_two - 1, width),
            Atom::Min(left, right) => self.extreme(IntOp::MinS, left, right),
            Atom::Max(left, right) => self.extreme(IntOp::MaxS, left, right),
        }
    }

    fn size(&mut self, memref: Value<'a>, dim: usize) -> Value<'a> {
        let dim = self.constant(self.context().index(), dim as i128);
        self.places.make(Key::Size { memref, dim }, &[memref], |at| memref::Dim::new(at, memref, dim).value())
    }

    /// `expr & mask`. A mask of 32 bits needs no more of `expr` than that.
    fn low_bits(&mut self, expr: Expr, mask: i128, width: Width) -> Value<'a> {
        let width = if mask <= u32::MAX.into() { Width::Bits32 } else { width };
        let register = self.emit(expr, width);
        self.with_constant(OpKind::ArithAndi, register.value, mask)
    }

    /// A `min` or `max`, which must see the whole of both operands.
    fn extreme(&mut self, signed: IntOp, left: Expr, right: Expr) -> Value<'a> {
        let both = self.range(left).hull(self.range(right));
        let left = self.emit(left, Width::holding(both));
        let right = self.emit(right, Width::holding(both));
        let operator = if both.is_natural() { signed.on_naturals() } else { signed };
        self.binary(operator.in_arith(), left.value, right.value)
    }
}
