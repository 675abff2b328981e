//! Memory spaces.

use crate::gpu::AddressSpace;
use warpbound_ir::{Attr, MemRef};

/// Where a buffer lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// No memory space is given: a generic pointer.
    Generic,
    /// Device memory.
    Global,
    /// Shared by a block.
    Workgroup,
    /// Private to a thread.
    Private,
    /// Any other.
    Other,
}

impl Space {
    /// The space that a memref's attribute names, by a number or in the `gpu` dialect's words.
    pub fn of(memory_space: Option<Attr<'_>>) -> Self {
        let Some(attr) = memory_space else { return Self::Generic };
        if let Some(number) = attr.int() {
            return u32::try_from(number).map_or(Self::Other, Self::numbered);
        }
        match AddressSpace::from_attr(attr) {
            Some(AddressSpace::Global) => Self::Global,
            Some(AddressSpace::Workgroup) => Self::Workgroup,
            Some(AddressSpace::Private) => Self::Private,
            None => Self::Other,
        }
    }

    /// The space of an LLVM pointer.
    pub fn numbered(number: u32) -> Self {
        let known = [Self::Generic, Self::Global, Self::Workgroup, Self::Private];
        known.into_iter().find(|space| space.number() == Some(number)).unwrap_or(Self::Other)
    }

    /// Its number in LLVM, which both vendors share.
    pub const fn number(self) -> Option<u32> {
        match self {
            Self::Generic => Some(0),
            Self::Global => Some(1),
            Self::Workgroup => Some(3),
            Self::Private => Some(5),
            Self::Other => None,
        }
    }
}

/// What a memref type says to a GPU.
pub trait MemRefExt {
    /// Where it lives.
    fn space(&self) -> Space;
}

impl MemRefExt for MemRef<'_> {
    fn space(&self) -> Space {
        Space::of(self.memory_space)
    }
}
