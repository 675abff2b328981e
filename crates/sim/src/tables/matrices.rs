//! The operations in which all lanes of a warp work on matrices.
//!
//! A lane brings the bytes of the call's arguments, one after another, and finds those of its result
//! behind them. These are its *registers*, and each offset here counts from their start.

use warpbound_ops::Space;
use warpbound_target::matrix::{Element, Layout, Shape};

/// An operation that every lane of a warp must reach.
pub enum MatrixOp {
    Product(Box<Product>),
    Transfer(Transfer),
}

/// D = A × B + C, for each of some blocks.
pub struct Product {
    pub shape: Shape,
    pub a: Factor,
    /// It is held transposed, so that each of its rows runs along k, like those of A.
    pub b: Factor,
    pub c: Fragment,
    pub d: Fragment,
    pub arithmetic: MatrixArithmetic,
    /// Whether the bits of D's registers that hold no element are those of C. Otherwise they are undefined.
    pub keeps_padding: bool,
}

/// One side of a product.
pub struct Factor {
    pub values: Fragment,
    /// One for each of some equal parts of each row, which it multiplies.
    pub scales: Option<Fragment>,
}

/// How an element of the result comes about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MatrixArithmetic {
    /// Products are summed in `f64`, and rounded or wrapped once.
    Wide,
    /// Likewise, but an integer that does not fit becomes the nearest that does.
    Saturating,
    /// Each product is added by a fused multiply-add of the result's type.
    Fused,
    /// It counts the bits that differ.
    Differences,
}

/// A tile goes between memory and the lanes. Each row of its fragment is contiguous in memory.
pub struct Transfer {
    /// Whether it goes to memory.
    pub writes: bool,
    pub tile: Fragment,
    /// Where a lane's pointer is.
    pub pointer_at: usize,
    /// What that must point into.
    pub space: Space,
    pub rows: Rows,
}

/// Where the rows of a tile are in memory.
#[derive(Clone, Copy)]
pub enum Rows {
    /// Each is at the pointer of the lane with its number.
    OneForEachLane,
    /// They start at a pointer that all lanes share, and follow each other directly.
    Dense,
    /// Likewise, but they are as many elements apart as the `i32` at this offset says.
    Strided(usize),
}

/// What an element's bits mean.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Numbers {
    /// A float, or an integer with a sign.
    Plain(Element),
    Unsigned(Element),
    /// A byte that is the exponent of a power of two.
    Scale,
}

impl Numbers {
    pub fn bits(self) -> u32 {
        match self {
            Self::Plain(element) | Self::Unsigned(element) => element.bits(),
            Self::Scale => u8::BITS,
        }
    }

    /// How much of a lane's registers a layout of these takes.
    pub fn bytes_in(self, layout: &Layout) -> usize {
        (layout.elements() * self.bits()).div_ceil(u8::BITS) as usize
    }
}

/// A matrix in the registers of a warp. Blocks count as further rows.
pub struct Fragment {
    pub numbers: Numbers,
    pub is_negated: bool,
    pub columns: usize,
    /// The size of the warp.
    pub lanes: usize,
    /// Where it starts in each lane.
    pub offset: usize,
    /// How much it takes of each lane, with any padding.
    pub bytes: usize,
    /// The first holder of each element, row after row.
    pub holders: Vec<Holder>,
    /// The other holders of the elements that have several.
    pub copies: Vec<Duplicate>,
}

/// Where an element is in the registers.
#[derive(Clone, Copy)]
pub struct Holder {
    pub lane: u32,
    pub first_bit: u32,
}

/// A further holder of an element.
#[derive(Clone, Copy)]
pub struct Duplicate {
    /// The element's index in [`Fragment::holders`].
    pub of: usize,
    pub holder: Holder,
}

impl Fragment {
    /// Matrices of these `rows` and `columns` each, which start at an offset of each lane's registers.
    pub fn new(layout: &Layout, [rows, columns]: [u32; 2], numbers: Numbers, offset: usize) -> Self {
        let mut holders = Vec::new();
        let mut copies = Vec::new();
        for lane in 0..layout.lanes() {
            for element in 0..layout.elements() {
                let Some(place) = layout.place(lane, element) else { continue };
                let index = ((place.block * rows + place.row) * columns + place.column) as usize;
                let holder = Holder { lane, first_bit: offset as u32 * u8::BITS + element * numbers.bits() };
                holders.resize(holders.len().max(index + 1), None);
                match holders[index] {
                    Some(_) => copies.push(Duplicate { of: index, holder }),
                    None => holders[index] = Some(holder),
                }
            }
        }
        Self {
            numbers,
            is_negated: false,
            columns: columns as usize,
            lanes: layout.lanes() as usize,
            offset,
            bytes: numbers.bytes_in(layout),
            holders: holders.into_iter().flatten().collect(),
            copies,
        }
    }

    /// Of all blocks together.
    pub fn rows(&self) -> usize {
        self.holders.len() / self.columns
    }

    /// Takes each element from somewhere else than its layout says.
    pub fn move_holders(&mut self, moved: impl Fn(Holder) -> Holder) {
        let copies = self.copies.iter_mut().map(|copy| &mut copy.holder);
        for holder in self.holders.iter_mut().chain(copies) {
            *holder = moved(*holder);
        }
    }
}
