//! Registers of 32 and 64 bits, and what is known of their contents.
//!
//! A register holds an expression's low bits. Sums and products are right in any width, so they use
//! the one that their user needs; division and comparison need the whole value.

use warpbound_analysis::ranges::Range;
use warpbound_ir::{Context, Type, Value};
use warpbound_ops::arith::IntegerOverflowFlags;

/// The size of a register.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Width {
    Bits32,
    Bits64,
}

impl Width {
    /// The narrowest that holds all of `range` whole, read in one way.
    pub fn holding(range: Range) -> Self {
        if range.fits(32) { Self::Bits32 } else { Self::Bits64 }
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Bits32 => 32,
            Self::Bits64 => 64,
        }
    }

    /// The type of such a register.
    pub fn ty(self, context: Context<'_>) -> Type<'_> {
        match self {
            Self::Bits32 => context.int(32),
            Self::Bits64 => context.index(),
        }
    }
}

/// A value that holds the low bits of a number.
#[derive(Clone, Copy)]
pub struct Register<'a> {
    pub value: Value<'a>,
    /// That of the whole number.
    pub range: Range,
}

/// The width of an integer or index.
pub fn bits_of(value: Value<'_>) -> u32 {
    value.ty().int_bits().unwrap_or(64)
}

/// The flags that hold for an op of `bits` whose operands and result lie in these ranges, if any do.
pub fn no_wrap_flags(left: Range, right: Range, result: Range, bits: u32) -> Option<IntegerOverflowFlags> {
    let all = left.hull(right).hull(result);
    match (all.within(Range::signed(bits)), all.within(Range::unsigned(bits))) {
        (true, true) => Some(IntegerOverflowFlags::NSW | IntegerOverflowFlags::NUW),
        (true, false) => Some(IntegerOverflowFlags::NSW),
        (false, true) => Some(IntegerOverflowFlags::NUW),
        (false, false) => None,
    }
}
