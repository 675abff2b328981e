//! Sizes that may be known only at run time.

use std::{fmt, iter::Product, ops::Mul};

/// The number of a value that is known at run time.
pub type Symbol = usize;

/// What a run-time size is taken to be where a choice depends on it.
pub const TYPICAL_SYMBOL: i64 = 1024;

/// A constant times some symbols, none of which is negative: `4`, `n` or `4 * n * m`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Size {
    /// In order. There are none if the factor is zero.
    symbols: Vec<Symbol>,
    factor: i64,
}

impl Size {
    /// The size of no dimensions at all.
    pub const ONE: Self = Self::constant(1);

    /// A size that is known now.
    pub const fn constant(factor: i64) -> Self {
        Self { symbols: Vec::new(), factor }
    }

    /// A size that is known at run time.
    pub fn symbol(symbol: Symbol) -> Self {
        Self { symbols: vec![symbol], factor: 1 }
    }

    /// Its constant part.
    pub fn factor(&self) -> i64 {
        self.factor
    }

    /// Its run-time parts.
    pub fn symbols(&self) -> &[Symbol] {
        &self.symbols
    }

    /// The same symbols with another constant part.
    pub fn with_factor(&self, factor: i64) -> Self {
        if factor == 0 { Self::constant(0) } else { Self { symbols: self.symbols.clone(), factor } }
    }

    /// Its value, if that is known now.
    pub fn known(&self) -> Option<i64> {
        self.symbols.is_empty().then_some(self.factor)
    }

    /// Whether it is known to be this number.
    pub fn is(&self, number: i64) -> bool {
        self.known() == Some(number)
    }

    /// Its value, or else a guess. No result may depend on it.
    pub fn estimate(&self) -> i64 {
        self.given(TYPICAL_SYMBOL).factor
    }

    /// What it would be if every symbol had this value.
    pub fn given(&self, symbol: i64) -> Self {
        Self::constant(self.symbols.iter().fold(self.factor, |size, _| size.saturating_mul(symbol)))
    }

    /// The quotient, if `divisor` goes into it whatever the symbols are.
    pub fn divided_by(&self, divisor: &Self) -> Option<Self> {
        if self.factor.checked_rem(divisor.factor)? != 0 {
            return None;
        }
        let mut symbols = self.symbols.clone();
        for symbol in &divisor.symbols {
            let position = symbols.iter().position(|own| own == symbol)?;
            symbols.remove(position);
        }
        Some(Self { symbols, factor: self.factor / divisor.factor })
    }

    /// Whether it is sure to be no greater than `other`.
    pub fn is_at_most(&self, other: &Self) -> bool {
        self.symbols == other.symbols && self.factor <= other.factor
    }
}

impl Mul for &Size {
    type Output = Size;

    fn mul(self, other: Self) -> Size {
        let mut symbols = [self.symbols(), other.symbols()].concat();
        symbols.sort_unstable();
        match self.factor.saturating_mul(other.factor) {
            0 => Size::constant(0),
            factor => Size { symbols, factor },
        }
    }
}

impl<'s> Product<&'s Size> for Size {
    fn product<I: Iterator<Item = &'s Size>>(sizes: I) -> Self {
        sizes.fold(Self::ONE, |product, size| &product * size)
    }
}

/// As in a type: a run-time size is `?`.
impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.known() {
            Some(size) => size.fmt(f),
            None => f.write_str("?"),
        }
    }
}
