//! Atoms and sums, as plain data.

use smallvec::SmallVec;
use warpbound_ir::Value;

/// The greatest magnitude of a number that may still be multiplied by one of 64 bits.
pub(super) const MOST_SCALABLE: i128 = 1 << 62;

/// An interned [`Sum`]. Expressions are ordered by when they were first made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Expr {
    pub(super) position: u32,
}

/// An interned [`Atom`]. Atoms are ordered by when they were first made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AtomId {
    pub(super) position: u32,
}

/// What a sum cannot take apart. Every atom but a product fits a signed 64-bit integer.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Atom<'a> {
    /// A value of the IR, read as signed.
    Value(Value<'a>),
    /// The run-time size of a memref along a dimension.
    Size(Value<'a>, usize),
    /// The run-time stride of a memref along a dimension.
    Stride(Value<'a>, usize),
    /// The run-time offset of a memref.
    Offset(Value<'a>),
    /// Divided by a constant above one, rounding down.
    Quotient(Expr, i128),
    /// What that division leaves, never negative.
    Remainder(Expr, i128),
    /// A product of two non-constants.
    Product(Expr, Expr),
    /// The low 64 bits, read as signed.
    Wrapped(Expr),
    /// The lesser.
    Min(Expr, Expr),
    /// The greater.
    Max(Expr, Expr),
}

impl Atom<'_> {
    /// Whether it stands for something in the IR, and is not derived from expressions.
    pub fn is_leaf(self) -> bool {
        matches!(self, Self::Value(_) | Self::Size(..) | Self::Stride(..) | Self::Offset(_))
    }
}

/// A constant plus multiples of atoms.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Sum {
    /// The constant.
    pub constant: i128,
    /// Sorted by atom.
    pub terms: SmallVec<[Term; 3]>,
}

/// A multiple of an atom.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Term {
    /// What is multiplied.
    pub atom: AtomId,
    /// Never zero in a [`Sum`].
    pub coefficient: i128,
}

impl Sum {
    /// Adds a multiple of another sum.
    pub fn add_scaled(&mut self, other: &Self, factor: i128) {
        self.constant += other.constant * factor;
        for &Term { atom, coefficient } in &other.terms {
            let scaled = coefficient * factor;
            match self.terms.binary_search_by_key(&atom, |term| term.atom) {
                Ok(position) => self.terms[position].coefficient += scaled,
                Err(position) => self.terms.insert(position, Term { atom, coefficient: scaled }),
            }
        }
        self.terms.retain(|term| term.coefficient != 0);
    }

    /// The atoms of its terms.
    pub fn atoms(&self) -> impl Iterator<Item = AtomId> {
        self.terms.iter().map(|term| term.atom)
    }

    /// The coefficients of its terms.
    pub fn coefficients(&self) -> impl Iterator<Item = i128> {
        self.terms.iter().map(|term| term.coefficient)
    }

    /// Whether multiplying by any 64-bit number leaves room in 128 bits.
    pub fn is_scalable(&self) -> bool {
        let is_small = |number: i128| number.abs() <= MOST_SCALABLE;
        is_small(self.constant) && self.coefficients().all(is_small)
    }
}
