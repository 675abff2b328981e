//! The binary integer ops of `arith` and `index`, and their ranges.

use super::range::Range;
use IntOp::*;
use warpbound_ir::{Op, Value};
use warpbound_ops::{OpKind, prelude::*};

/// A binary integer op. A last `S` or `U` says whether it reads its operands as signed or unsigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum IntOp {
    Add,
    Sub,
    Mul,
    DivS,
    DivU,
    CeilDivS,
    CeilDivU,
    FloorDivS,
    RemS,
    RemU,
    MinS,
    MinU,
    MaxS,
    MaxU,
    And,
    Or,
    Xor,
    Shl,
    ShrS,
    ShrU,
}

/// A binary integer op of either dialect, with its operands.
#[derive(Clone, Copy)]
pub struct Binary<'a> {
    /// What it computes.
    pub operator: IntOp,
    /// Its first operand.
    pub left: Value<'a>,
    /// Its second operand.
    pub right: Value<'a>,
}

impl<'a> Binary<'a> {
    /// What `op` computes, if it is such an op.
    pub fn of(op: Op<'a>) -> Option<Self> {
        let operator = IntOp::of(op.kind())?;
        Some(Self { operator, left: op.operand(0), right: op.operand(1) })
    }
}

/// Makes both directions of the table of spellings.
macro_rules! spellings {
    ($($operator:ident: $arith:ident, $index:ident;)*) => {
        impl IntOp {
            /// What an op of this kind computes, in either dialect.
            pub fn of(kind: OpKind) -> Option<Self> {
                match kind {
                    $(OpKind::$arith | OpKind::$index => Some($operator),)*
                    _ => None,
                }
            }

            /// The `arith` op that computes it.
            pub fn in_arith(self) -> OpKind {
                match self {
                    $($operator => OpKind::$arith,)*
                }
            }
        }
    };
}

spellings! {
    Add: ArithAddi, IndexAdd;
    Sub: ArithSubi, IndexSub;
    Mul: ArithMuli, IndexMul;
    DivS: ArithDivsi, IndexDivs;
    DivU: ArithDivui, IndexDivu;
    CeilDivS: ArithCeildivsi, IndexCeildivs;
    CeilDivU: ArithCeildivui, IndexCeildivu;
    FloorDivS: ArithFloordivsi, IndexFloordivs;
    RemS: ArithRemsi, IndexRems;
    RemU: ArithRemui, IndexRemu;
    MinS: ArithMinsi, IndexMins;
    MinU: ArithMinui, IndexMinu;
    MaxS: ArithMaxsi, IndexMaxs;
    MaxU: ArithMaxui, IndexMaxu;
    And: ArithAndi, IndexAnd;
    Or: ArithOri, IndexOr;
    Xor: ArithXori, IndexXor;
    Shl: ArithShli, IndexShl;
    ShrS: ArithShrsi, IndexShrs;
    ShrU: ArithShrui, IndexShru;
}

impl IntOp {
    /// The op that gives the same on operands that are not negative, and is no dearer.
    pub fn on_naturals(self) -> Self {
        match self {
            DivS | FloorDivS => DivU,
            CeilDivS => CeilDivU,
            RemS => RemU,
            MinS => MinU,
            MaxS => MaxU,
            ShrS => ShrU,
            other => other,
        }
    }

    /// Whether it reads its operands as unsigned.
    pub fn is_unsigned(self) -> bool {
        matches!(self, DivU | CeilDivU | RemU | MinU | MaxU | ShrU)
    }

    /// Whether its second operand is a number of bits.
    pub fn is_shift(self) -> bool {
        matches!(self, Shl | ShrS | ShrU)
    }

    /// Whether its result wraps when it overflows, so that it can have no-wrap flags.
    pub fn can_wrap(self) -> bool {
        matches!(self, Add | Sub | Mul | Shl)
    }

    /// The range of its result before that is cut to `bits`, given its operands' signed ranges.
    pub fn range(self, left: Range, right: Range, bits: u32) -> Range {
        let as_read = |range: Range| if self.is_unsigned() { range.as_unsigned(bits) } else { range };
        let left = as_read(left);
        let right = as_read(right);
        match self {
            Add => left.plus(right),
            Sub => left.minus(right),
            Mul => left.times(right),
            DivS | DivU | CeilDivS | CeilDivU | FloorDivS => self.quotients(left, right),
            RemS | RemU => remainders(left, right),
            MinS | MinU => left.lesser(right),
            MaxS | MaxU => left.greater(right),
            // A mask that is not negative can only clear bits.
            And if left.is_natural() && right.is_natural() => Range::new(0, left.hi.min(right.hi)),
            And if left.is_natural() => Range::new(0, left.hi),
            And if right.is_natural() => Range::new(0, right.hi),
            And | Or | Xor => whole_bits(left.hull(right)),
            Shl => powers_of_two(right, bits).map_or(Range::ANY, |power| left.times(power)),
            ShrS | ShrU => match powers_of_two(right, bits) {
                Some(power) => left.floor_div(power),
                None => left.hull(Range::exactly(0)),
            },
        }
    }

    fn quotients(self, dividend: Range, divisor: Range) -> Range {
        if !divisor.is_natural() {
            return Range::new(-magnitude(dividend), magnitude(dividend));
        }
        // Dividing by zero is undefined, so a divisor from zero is one from one.
        let divisor = divisor.greater(Range::exactly(1));
        let rounded_down = dividend.floor_div(divisor);
        if matches!(self, FloorDivS | DivU) || (self == DivS && dividend.is_natural()) {
            return rounded_down;
        }
        let rounded_up = dividend.plus(Range::exactly(-1)).floor_div(divisor).plus(Range::exactly(1));
        rounded_down.hull(rounded_up)
    }
}

/// A remainder has its dividend's sign, is no larger than that, and is smaller than its divisor.
fn remainders(dividend: Range, divisor: Range) -> Range {
    let most = (magnitude(divisor) - 1).max(0);
    Range::new(dividend.lo.clamp(-most, 0), dividend.hi.clamp(0, most))
}

/// The greatest absolute value.
fn magnitude(range: Range) -> i128 {
    range.hi.max(-range.lo)
}

/// What a shift multiplies or divides by, unless it may shift by `bits` or more.
fn powers_of_two(shift: Range, bits: u32) -> Option<Range> {
    let is_defined = shift.within(Range::new(0, i128::from(bits) - 1));
    is_defined.then(|| Range::new(1 << shift.lo, 1 << shift.hi))
}

/// The smallest range of the form [-2^n, 2^n) or [0, 2^n) that holds `range`.
fn whole_bits(range: Range) -> Range {
    let largest = range.hi.max(-range.lo - 1);
    let limit = (largest as u128 + 1).next_power_of_two() as i128;
    Range::new(if range.is_natural() { 0 } else { -limit }, limit - 1)
}
