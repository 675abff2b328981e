//! What an entry function returns.

use super::parameter::{MemRefType, Parameter};
use crate::{abi::descriptor_fields, data::Element};
use warpbound_ir::Type;

/// One result.
pub enum Returned {
    Number(Element),
    Buffer(MemRefType),
}

impl Returned {
    /// `None` if no array has this type.
    pub(super) fn of(ty: Type<'_>) -> Option<Self> {
        match Parameter::of(ty)? {
            Parameter::Scalar(element) => Some(Self::Number(element)),
            other => other.memref().map(Self::Buffer),
        }
    }

    /// How many slots it comes back in.
    pub fn words(&self) -> usize {
        match self {
            Self::Number(element) => element.parts(),
            Self::Buffer(ty) => descriptor_fields(ty.rank),
        }
    }
}
