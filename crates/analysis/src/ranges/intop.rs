//! The binary integer ops of `arith` and `index`, and their ranges.

use super::Range;
use warpbound_ir::Op;
use warpbound_ops::{Predicate, prelude::*};

/// A binary integer op.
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

use IntOp::*;

macro_rules! names {
    ($($op:ident $arith:literal $index:literal,)*) => {
        impl IntOp {
            /// The op of this name in either dialect.
            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($arith | $index => Some($op),)*
                    _ => None,
                }
            }

            /// Its name in `arith`.
            pub fn name(self) -> &'static str {
                match self {
                    $($op => $arith,)*
                }
            }
        }
    };
}

names! {
    Add "arith.addi" "index.add",
    Sub "arith.subi" "index.sub",
    Mul "arith.muli" "index.mul",
    DivS "arith.divsi" "index.divs",
    DivU "arith.divui" "index.divu",
    CeilDivS "arith.ceildivsi" "index.ceildivs",
    CeilDivU "arith.ceildivui" "index.ceildivu",
    FloorDivS "arith.floordivsi" "index.floordivs",
    RemS "arith.remsi" "index.rems",
    RemU "arith.remui" "index.remu",
    MinS "arith.minsi" "index.mins",
    MinU "arith.minui" "index.minu",
    MaxS "arith.maxsi" "index.maxs",
    MaxU "arith.maxui" "index.maxu",
    And "arith.andi" "index.and",
    Or "arith.ori" "index.or",
    Xor "arith.xori" "index.xor",
    Shl "arith.shli" "index.shl",
    ShrS "arith.shrsi" "index.shrs",
    ShrU "arith.shrui" "index.shru",
}

/// The predicate of an integer comparison in `arith`, `index` or `llvm`.
pub fn predicate_of(op: Op<'_>) -> Option<Predicate> {
    use Predicate::*;
    let number = match op.name() {
        "arith.cmpi" | "llvm.icmp" => op.int("predicate")? as usize,
        "index.cmp" => {
            let word = op.attr("pred")?.old_keyword();
            ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]
                .iter()
                .position(|&name| name == word)?
        }
        _ => return None,
    };
    [Eq, Ne, Slt, Sle, Sgt, Sge, Ult, Ule, Ugt, Uge].get(number).copied()
}

/// The smallest range of the form [-2^n, 2^n) or [0, 2^n) that holds `range`.
fn whole_bits(range: Range) -> Range {
    let limit = (range.hi.max(-range.lo - 1) as u128 + 1).next_power_of_two() as i128;
    Range::new(if range.lo < 0 { -limit } else { 0 }, limit - 1)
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

    /// The range of its result before that is cut to `bits`, given its operands' signed ranges.
    pub fn range(self, a: Range, b: Range, bits: u32) -> Range {
        let (a, b) = if self.is_unsigned() { (a.as_unsigned(bits), b.as_unsigned(bits)) } else { (a, b) };
        let power = b.within(Range::new(0, i128::from(bits) - 1)).then(|| Range::new(1 << b.lo, 1 << b.hi));
        // Dividing by zero is undefined, so a divisor from zero is one from one.
        let divisor = Range::new(b.lo.max(1), b.hi.max(1));
        let magnitude = |range: Range| range.hi.max(-range.lo);
        match self {
            Add => a.plus(b),
            Sub => a.minus(b),
            Mul => a.times(b),
            DivU | FloorDivS | DivS if b.lo >= 0 && (a.lo >= 0 || self == FloorDivS) => a.floor_div(divisor),
            DivS | CeilDivS | CeilDivU if b.lo >= 0 => a
                .floor_div(divisor)
                .hull(a.plus(Range::exactly(-1)).floor_div(divisor).plus(Range::exactly(1))),
            DivS | DivU | CeilDivS | CeilDivU | FloorDivS => Range::new(-magnitude(a), magnitude(a)),
            RemS | RemU => {
                let below = (magnitude(b) - 1).max(0);
                Range::new(a.lo.clamp(-below, 0), a.hi.clamp(0, below))
            }
            MinS | MinU => Range::new(a.lo.min(b.lo), a.hi.min(b.hi)),
            MaxS | MaxU => Range::new(a.lo.max(b.lo), a.hi.max(b.hi)),
            And if a.lo >= 0 || b.lo >= 0 => Range::new(
                0,
                [a, b].iter().filter(|side| side.lo >= 0).map(|side| side.hi).min().unwrap_or(0),
            ),
            And | Or | Xor => whole_bits(a.hull(b)),
            Shl => power.map_or(Range::ANY, |power| a.times(power)),
            ShrS | ShrU => power.map_or(a.hull(Range::exactly(0)), |power| a.floor_div(power)),
        }
    }
}
