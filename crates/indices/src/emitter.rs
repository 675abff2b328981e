//! The state of a rewrite, and the single ops that it creates: each once, and as far out as it can be.

use crate::{
    layout::Layouts,
    places::{Key, Places},
    registers::{Register, bits_of, no_wrap_flags},
    report::Wide,
    runs::Runs,
    tuning::Tuning,
};
use rustc_hash::FxHashMap;
use warpbound_analysis::{
    alignment::Alignments,
    ranges::{Expr, Facts, Range},
};
use warpbound_ir::{Context, Type, Value};
use warpbound_ops::{
    OpKind,
    arith::{self, IntegerOverflowFlags},
    prelude::*,
};

/// Rewrites one function.
pub struct Emitter<'a> {
    /// What was known of the function before the rewrite.
    pub facts: Facts<'a>,
    /// Where ops go, and which exist already.
    pub places: Places<'a>,
    /// What holds the value of a leaf whose op was replaced. It may be narrower than that was.
    pub leaves: FxHashMap<Value<'a>, Value<'a>>,
    /// Where the elements of each memref lie.
    pub layouts: Layouts<'a>,
    /// What their pointers are multiples of.
    pub alignments: Alignments<'a>,
    /// The accesses that are joined into wider ones.
    pub runs: Runs<'a>,
    /// Sums that are computed anyway, by their first atom.
    pub offered: FxHashMap<Expr, Vec<Expr>>,
    /// The counters of the enclosing `scf.for` loops, outermost first.
    pub counters: Vec<Value<'a>>,
    /// The target's, if there is one.
    pub tuning: Option<Tuning>,
    /// What stayed 64-bit, if that is wanted.
    pub wide: Option<Vec<Wide>>,
}

impl<'a> Emitter<'a> {
    pub fn new(facts: Facts<'a>, tuning: Option<Tuning>, wide: Option<Vec<Wide>>) -> Self {
        Self {
            facts,
            places: Places::default(),
            leaves: FxHashMap::default(),
            layouts: Layouts::default(),
            alignments: Alignments::default(),
            runs: Runs::default(),
            offered: FxHashMap::default(),
            counters: Vec::new(),
            tuning,
            wide,
        }
    }

    pub fn context(&self) -> Context<'a> {
        self.places.current().context()
    }

    pub fn range(&self, expr: Expr) -> Range {
        self.facts.algebra.range(expr)
    }

    /// The low bits of `number`.
    pub fn constant(&mut self, ty: Type<'a>, number: i128) -> Value<'a> {
        let value = number as i64;
        self.places.make(Key::Constant { ty, value }, &[], |at| at.int(ty, value))
    }

    /// A cast of this kind.
    pub fn cast(&mut self, kind: OpKind, operand: Value<'a>, ty: Type<'a>) -> Value<'a> {
        self.places
            .make(Key::Cast { kind, operand, ty }, &[operand], |at| at.of_kind(kind, &[operand]).value(ty))
    }

    /// An `arith` op without flags.
    pub fn binary(&mut self, kind: OpKind, left: Value<'a>, right: Value<'a>) -> Value<'a> {
        self.flagged_binary(kind, left, right, None)
    }

    /// [`Self::binary`] with a constant on the right.
    pub fn with_constant(&mut self, kind: OpKind, left: Value<'a>, right: i128) -> Value<'a> {
        let right = self.constant(left.ty(), right);
        self.binary(kind, left, right)
    }

    /// An add, subtract or multiply whose result lies in `range`, with the flags that this proves.
    pub fn arithmetic(
        &mut self,
        kind: OpKind,
        left: Register<'a>,
        right: Register<'a>,
        range: Range,
    ) -> Register<'a> {
        let flags = no_wrap_flags(left.range, right.range, range, bits_of(left.value));
        Register { value: self.flagged_binary(kind, left.value, right.value, flags), range }
    }

    /// `register * factor`.
    pub fn scaled(&mut self, register: Register<'a>, factor: i128) -> Register<'a> {
        if factor == 1 {
            return register;
        }
        let factor =
            Register { value: self.constant(register.value.ty(), factor), range: Range::exactly(factor) };
        self.arithmetic(OpKind::ArithMuli, register, factor, register.range.times(factor.range))
    }

    /// Changes the type of a register that holds the whole of its number, or truncates any.
    pub fn convert(&mut self, register: Register<'a>, ty: Type<'a>) -> Value<'a> {
        let from = register.value.ty();
        if from == ty {
            return register.value;
        }
        let grows = ty.int_bits().is_some_and(|bits| bits > bits_of(register.value));
        // A number that is not negative may fill the sign bit of its register.
        let fills_with_zeros = grows && register.range.is_natural();
        let kind = if from.is_index() || ty.is_index() {
            if fills_with_zeros { OpKind::ArithIndexCastui } else { OpKind::ArithIndexCast }
        } else if fills_with_zeros {
            OpKind::ArithExtui
        } else if grows {
            OpKind::ArithExtsi
        } else {
            OpKind::ArithTrunci
        };
        self.cast(kind, register.value, ty)
    }

    fn flagged_binary(
        &mut self,
        kind: OpKind,
        left: Value<'a>,
        right: Value<'a>,
        flags: Option<IntegerOverflowFlags>,
    ) -> Value<'a> {
        self.places.make(Key::Binary { kind, left, right, flags }, &[left, right], |at| {
            let flags = flags.map(|flags| flags.to_attr(at.context));
            at.of_kind(kind, &[left, right]).optional(arith::Addi::OVERFLOW_FLAGS, flags).value(left.ty())
        })
    }
}
