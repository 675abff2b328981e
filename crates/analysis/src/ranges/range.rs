//! Intervals of integers.

use std::fmt;

/// The integers from `lo` to `hi`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    /// The least.
    pub lo: i128,
    /// The greatest.
    pub hi: i128,
}

impl Range {
    /// Stands for all integers. Arithmetic that leaves it gives it back.
    pub const ANY: Self = Self::new(-(1 << 126), 1 << 126);

    /// The values of an `index`.
    pub const INDEX: Self = Self::signed(64);

    /// The values of an `index` that is not negative, such as a memref's size.
    pub const SIZE: Self = Self::unsigned(63);

    /// From `lo` to `hi`.
    pub const fn new(lo: i128, hi: i128) -> Self {
        Self { lo, hi }
    }

    /// One value.
    pub fn exactly(value: impl Into<i128>) -> Self {
        let value = value.into();
        Self::new(value, value)
    }

    /// The values of a signed integer of up to 64 bits.
    pub const fn signed(bits: u32) -> Self {
        Self::new(-(1 << (bits - 1)), (1 << (bits - 1)) - 1)
    }

    /// The values of an unsigned integer of up to 64 bits.
    pub const fn unsigned(bits: u32) -> Self {
        Self::new(0, (1 << bits) - 1)
    }

    /// The value, if there is only one.
    pub fn constant(self) -> Option<i128> {
        (self.lo == self.hi).then_some(self.lo)
    }

    /// Whether no value is left.
    pub fn is_empty(self) -> bool {
        self.lo > self.hi
    }

    /// Whether none of its values is negative.
    pub fn is_natural(self) -> bool {
        self.lo >= 0
    }

    /// Whether all its values are in `other`.
    pub fn within(self, other: Self) -> bool {
        other.lo <= self.lo && self.hi <= other.hi
    }

    /// Whether this many bits tell its values apart, read as signed or as unsigned.
    pub fn fits(self, bits: u32) -> bool {
        self.within(Self::signed(bits)) || self.within(Self::unsigned(bits))
    }

    /// The smallest range that holds both.
    pub fn hull(self, other: Self) -> Self {
        Self::new(self.lo.min(other.lo), self.hi.max(other.hi))
    }

    /// The values in both; possibly empty.
    pub fn meet(self, other: Self) -> Self {
        Self::new(self.lo.max(other.lo), self.hi.min(other.hi))
    }

    /// [`Self::meet`], but `self` if that is empty, as it can be in code that never runs.
    pub fn refined(self, other: Self) -> Self {
        let both = self.meet(other);
        if both.is_empty() { self } else { both }
    }

    /// The range of an operation that is least and greatest where its operands are.
    fn corners(self, other: Self, combine: fn(i128, i128) -> Option<i128>) -> Self {
        if self == Self::ANY || other == Self::ANY {
            return Self::ANY;
        }
        let mut all = Self::new(i128::MAX, i128::MIN);
        for left in [self.lo, self.hi] {
            for right in [other.lo, other.hi] {
                match combine(left, right) {
                    Some(corner) if Self::ANY.lo < corner && corner < Self::ANY.hi => {
                        all = all.hull(Self::exactly(corner));
                    }
                    _ => return Self::ANY,
                }
            }
        }
        all
    }

    /// All sums.
    pub fn plus(self, other: Self) -> Self {
        self.corners(other, i128::checked_add)
    }

    /// All products.
    pub fn times(self, other: Self) -> Self {
        self.corners(other, i128::checked_mul)
    }

    /// All differences.
    pub fn minus(self, other: Self) -> Self {
        self.corners(other, i128::checked_sub)
    }

    /// All quotients by a positive divisor, rounded down.
    pub fn floor_div(self, divisor: Self) -> Self {
        self.corners(divisor, i128::checked_div_euclid)
    }

    /// All values of the lesser of two.
    pub fn lesser(self, other: Self) -> Self {
        Self::new(self.lo.min(other.lo), self.hi.min(other.hi))
    }

    /// All values of the greater of two.
    pub fn greater(self, other: Self) -> Self {
        Self::new(self.lo.max(other.lo), self.hi.max(other.hi))
    }

    /// The same bits of an integer this wide, read as unsigned. In 8 bits, -2 to -1 is 254 to 255.
    pub fn as_unsigned(self, bits: u32) -> Self {
        if self.is_natural() {
            self
        } else if self.hi < 0 {
            self.plus(Self::exactly(1i128 << bits))
        } else {
            Self::unsigned(bits)
        }
    }

    /// What is left in an integer this wide, read as signed. In 8 bits, 250 to 260 is -6 to 4, but
    /// 120 to 130 straddles the greatest value and so may be anything.
    pub fn wrapped(self, bits: u32) -> Self {
        let full = Self::signed(bits);
        let turns = (self.lo - full.lo) >> bits;
        let moved = self.minus(Self::exactly(turns << bits));
        if moved.within(full) { moved } else { full }
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.constant() {
            Some(value) => write!(f, "{value}"),
            None => write!(f, "{} to {}", self.lo, self.hi),
        }
    }
}
