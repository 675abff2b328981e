//! The fields of the struct that a memref becomes in the LLVM dialect.

use warpbound_ir::{Builder, Type, Value};
use warpbound_ops::llvm;

/// One pointer or number of a descriptor.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Field {
    /// The pointer that would be freed.
    Allocated,
    /// The pointer that accesses use.
    Aligned,
    /// From there to the first element.
    Offset,
    /// The size of this dimension.
    Size(usize),
    /// The stride of this dimension.
    Stride(usize),
}

// The members of the struct. The last two are arrays.
const ALLOCATED: i64 = 0;
const ALIGNED: i64 = 1;
const OFFSET: i64 = 2;
const SIZES: i64 = 3;
const STRIDES: i64 = 4;

impl Field {
    /// Which of the parameters of an unpacked memref is [`Self::Aligned`].
    pub const ALIGNED_PARAMETER: usize = ALIGNED as usize;

    /// The fields for a rank, in the order that they are stored and passed.
    pub fn all(rank: usize) -> impl Iterator<Item = Self> {
        let sizes = (0..rank).map(Self::Size);
        let strides = (0..rank).map(Self::Stride);
        [Self::Allocated, Self::Aligned, Self::Offset].into_iter().chain(sizes).chain(strides)
    }

    /// Its type, in a descriptor with such pointers.
    pub fn ty(self, pointer: Type<'_>) -> Type<'_> {
        match self {
            Self::Allocated | Self::Aligned => pointer,
            Self::Offset | Self::Size(_) | Self::Stride(_) => pointer.context().int(64),
        }
    }

    /// Reads it from a descriptor with such pointers.
    pub fn extract<'a>(self, at: Builder<'a>, descriptor: Value<'a>, pointer: Type<'a>) -> Value<'a> {
        llvm::Extractvalue::new(at, self.ty(pointer), descriptor, &self.position()).value()
    }

    /// Where it is in the struct.
    pub fn position(self) -> Vec<i64> {
        match self {
            Self::Allocated => vec![ALLOCATED],
            Self::Aligned => vec![ALIGNED],
            Self::Offset => vec![OFFSET],
            Self::Size(dim) => vec![SIZES, dim as i64],
            Self::Stride(dim) => vec![STRIDES, dim as i64],
        }
    }

    /// The field at a position in the struct.
    pub fn at(position: &[i64]) -> Option<Self> {
        Some(match *position {
            [ALLOCATED] => Self::Allocated,
            [ALIGNED] => Self::Aligned,
            [OFFSET] => Self::Offset,
            [SIZES, dim] => Self::Size(dim.try_into().ok()?),
            [STRIDES, dim] => Self::Stride(dim.try_into().ok()?),
            _ => return None,
        })
    }
}
