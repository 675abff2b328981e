//! How the threads of a block share one tile of a product, and what they multiply with.

use super::{WIDEST_ACCESS, parts_of};
use crate::{Options, graph::Product};
use std::fmt;
use warpbound_target::{
    Vendor,
    matrix::{self, Element, Family, Instruction},
};

/// The lines of either operand that a warp takes at once.
pub const FRAGMENT_LINES: i64 = 16;
/// What a chip that is not named is sure to have.
const LEAST_SHARED_BYTES: i64 = 48 << 10;
/// A whole sector of memory.
const LEAST_LINE_BYTES: i64 = 32;

/// What adds a term to a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// The node's own body, on operands of up to this many bytes.
    Body(i64),
    /// Multiply-adds of this type.
    MultiplyAdd(Element),
    /// A matrix instruction.
    Matrix(Instruction),
}

/// A block goes along the sum one *layer* of terms at a time. Its threads copy that part of each operand to
/// shared memory, and then add its products to the results in their registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tiling {
    /// What adds them.
    pub method: Method,
    /// Along `m`.
    pub left: TileSide,
    /// Along `n`.
    pub right: TileSide,
    /// The terms of a layer.
    pub depth: i64,
    /// The most layers that are in shared memory at once.
    pub stages: i64,
    /// How the chip gets a run of elements from global memory.
    pub loads: Loads,
}

/// What a chip's wide accesses to global memory can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loads {
    /// They must be aligned to their width.
    Aligned,
    /// The same, but they can go to shared memory while their thread goes on.
    Asynchronous,
    /// They can start at any element.
    Unaligned,
}

/// One side of a block's tile of results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TileSide {
    /// The threads along it, or for a matrix instruction the warps.
    pub units: i64,
    /// The lines of each.
    pub each: i64,
}

impl TileSide {
    /// Its lines.
    pub fn length(self) -> i64 {
        self.units * self.each
    }
}

/// Of one element.
pub fn bytes_of(element: Element) -> i64 {
    (element.bits() / u8::BITS).into()
}

impl Method {
    /// The fastest that keeps the product's meaning.
    ///
    /// A sum of 16 bits is rounded at each term, and no matrix instruction does that. It also keeps its order, which
    /// shows in so few bits. So only the body can start it from other values than zero.
    pub fn of(product: Product, options: &Options) -> Self {
        let is_narrow = product.sum.bits() < Element::F32.bits();
        let plain = match is_narrow && !product.starts_at_zero {
            true => Self::Body(bytes_of(product.sum)),
            false => Self::MultiplyAdd(product.sum),
        };
        if is_narrow && !options.fast_math {
            return plain;
        }
        let sum = if is_narrow { Element::F32 } else { product.sum };
        let found =
            [product.factor, sum].into_iter().find_map(|factor| instruction_for(factor, sum, options));
        found.map_or(plain, Self::Matrix)
    }

    /// The type of the operands in shared memory, unless they keep their own.
    pub fn held(self) -> Option<Element> {
        match self {
            Self::Body(_) => None,
            Self::MultiplyAdd(element) => Some(element),
            Self::Matrix(instruction) => Some(instruction.a),
        }
    }

    /// The type that it sums in, unless that is the body's affair.
    pub fn sum(self) -> Option<Element> {
        if let Self::Matrix(instruction) = self { Some(instruction.c) } else { self.held() }
    }

    /// Of an element in shared memory.
    pub fn held_bytes(self) -> i64 {
        match self {
            Self::Body(bytes) => bytes,
            Self::MultiplyAdd(element) | Self::Matrix(Instruction { a: element, .. }) => bytes_of(element),
        }
    }

    /// The most neighbours that one access to shared memory takes.
    pub fn longest_run(self) -> i64 {
        self.held().map_or(1, |element| WIDEST_ACCESS / bytes_of(element))
    }

    /// Whether its arithmetic is so fast that a block mostly waits for its operands.
    pub fn is_fast(self) -> bool {
        matches!(self, Self::Matrix(instruction) if instruction.a.bits() <= 16)
    }

    /// The threads of a unit.
    pub fn lanes(self) -> i64 {
        if let Self::Matrix(instruction) = self { instruction.lanes.into() } else { 1 }
    }

    /// The fewest lines that a unit can have along either side.
    pub fn least_lines(self) -> i64 {
        if let Self::Matrix(_) = self { FRAGMENT_LINES } else { 1 }
    }

    /// The fewest terms of a layer.
    pub fn least_depth(self) -> i64 {
        let of_sector = self.held().map_or(1, |element| LEAST_LINE_BYTES / bytes_of(element));
        if let Self::Matrix(instruction) = self {
            of_sector.max(instruction.shape.k.into())
        } else {
            of_sector
        }
    }
}

/// The deepest instruction on fragments of [`FRAGMENT_LINES`].
fn instruction_for(factor: Element, sum: Element, options: &Options) -> Option<Instruction> {
    let target = options.target?;
    if target.flushes_matrix_denormals() && factor.bits() == 16 && !options.fast_math {
        return None;
    }
    let fits = |instruction: &Instruction| {
        let &Instruction { family, shape, blocks, a, b, c, .. } = instruction;
        // The operands of `mma.sync` come from `ldmatrix`, which can only transpose elements of 16 bits.
        let can_be_fed = family != Family::MmaSync || (factor.bits() == 16 && shape.k == 16);
        can_be_fed
            && blocks == 1
            && i64::from(shape.m) == FRAGMENT_LINES
            && [a, b, c] == [factor, factor, sum]
    };
    matrix::instructions(target).into_iter().filter(fits).max_by_key(|instruction| instruction.shape.k)
}

/// The shared memory that lets two blocks share a processor.
pub(super) fn shared_budget(options: &Options) -> i64 {
    options.target.map_or(LEAST_SHARED_BYTES, |target| target.limits().shared_bytes as i64) / 2
}

impl Tiling {
    /// With one stage.
    pub(super) fn new(method: Method, [left, right]: [TileSide; 2], depth: i64, options: &Options) -> Self {
        let loads = match options.target {
            Some(target) if target.has_asynchronous_copies() => Loads::Asynchronous,
            Some(target) if target.vendor() == Vendor::Amd => Loads::Unaligned,
            _ => Loads::Aligned,
        };
        Self { method, left, right, depth, stages: 1, loads }
    }

    /// With as many stages as fit and help: one to multiply, and one or two whose copies are on their way.
    pub(super) fn with_stages(self, terms: Option<i64>, options: &Options) -> Self {
        let fitting = shared_budget(options) / self.layer_bytes();
        let stages =
            if self.loads == Loads::Asynchronous { fitting.clamp(2, 3) } else { fitting.clamp(1, 2) };
        Self { stages: terms.map_or(stages, |terms| stages.min(parts_of(terms, self.depth))), ..self }
    }

    /// Of a block.
    pub fn threads(&self) -> i64 {
        self.left.units * self.right.units * self.method.lanes()
    }

    /// About what one layer of both operands takes in shared memory, with its padding.
    pub fn layer_bytes(&self) -> i64 {
        let bytes = (self.left.length() + self.right.length()) * self.depth * self.method.held_bytes();
        let is_mfma = matches!(self.method, Method::Matrix(Instruction { family: Family::Mfma, .. }));
        bytes + bytes / if is_mfma { 4 } else { 8 }
    }
}

impl fmt::Display for Tiling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { left, right, depth, .. } = self;
        write!(f, "a block has a tile of {} x {}, ", left.length(), right.length())?;
        write!(f, "{depth} terms at a time through shared memory, ")?;
        match self.method {
            Method::Matrix(instruction) => {
                write!(f, "and a warp {} x {} by {instruction}", left.each, right.each)
            }
            _ => write!(f, "and a thread {} x {} in registers", left.each, right.each),
        }
    }
}
