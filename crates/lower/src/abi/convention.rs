//! The LLVM types that arguments and results are passed as.

use crate::types::{llvm_type, struct_of};
use warpbound_indices::{Field, address_space, descriptor_type};
use warpbound_ir::{DYNAMIC, Diagnostic, Location, MemRef, Type};
use warpbound_target::Target;

/// How a memref is passed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Memrefs {
    /// As each field of its descriptor.
    Unpacked,
    /// As one pointer.
    Bare,
}

/// How the functions of one module take their values and keep their buffers.
#[derive(Clone, Copy)]
pub struct Convention {
    /// The chip.
    pub target: Target,
    /// How a memref is passed.
    pub memrefs: Memrefs,
    /// The address space of the stack, whatever a memref on it says.
    pub stack_space: u32,
}

impl Convention {
    /// The type of a memref's pointers, if its memory space and layout can be lowered.
    pub fn pointer_to<'a>(self, memref: &MemRef<'a>) -> Option<Type<'a>> {
        let space = address_space(memref, self.target)?;
        memref.strided_layout()?;
        Some(memref.ty.context().pointer(space))
    }

    /// [`Self::pointer_to`], or an error.
    pub fn require_pointer_to<'a>(
        self,
        memref: &MemRef<'a>,
        location: Location<'a>,
    ) -> Result<Type<'a>, Diagnostic<'a>> {
        self.pointer_to(memref).ok_or_else(|| {
            location.error(format!("{} has a memory space or layout that cannot be lowered", memref.ty))
        })
    }

    /// The parameters that stand for one argument.
    pub fn parameter_types<'a>(
        self,
        argument: Type<'a>,
        location: Location<'a>,
    ) -> Result<Vec<Type<'a>>, Diagnostic<'a>> {
        let Some(memref) = argument.memref() else {
            let ty = llvm_type(argument)
                .ok_or_else(|| location.error(format!("a kernel cannot take {argument}")))?;
            return Ok(vec![ty]);
        };
        let pointer = self.require_pointer_to(&memref, location)?;
        match self.memrefs {
            Memrefs::Unpacked => Ok(Field::all(memref.shape.len()).map(|field| field.ty(pointer)).collect()),
            Memrefs::Bare if is_static(&memref) => Ok(vec![pointer]),
            Memrefs::Bare => Err(location.error(format!(
                "a kernel cannot take {argument} as a bare pointer: its shape and layout must be static"
            ))),
        }
    }

    /// The type of the one LLVM value that holds all of a value.
    pub fn whole_type<'a>(self, ty: Type<'a>) -> Option<Type<'a>> {
        match ty.memref() {
            Some(memref) => Some(descriptor_type(self.pointer_to(&memref)?, memref.shape.len())),
            None => llvm_type(ty),
        }
    }

    /// What a function with these results returns: nothing, the one, or a struct of them.
    pub fn returned_type<'a>(self, results: impl IntoIterator<Item = Type<'a>>) -> Option<Type<'a>> {
        let parts: Vec<_> = results.into_iter().filter_map(|ty| self.whole_type(ty)).collect();
        match parts[..] {
            [] => None,
            [only] => Some(only),
            [first, ..] => Some(struct_of(first.context(), &parts)),
        }
    }
}

fn is_static(memref: &MemRef<'_>) -> bool {
    let Some(layout) = memref.strided_layout() else { return false };
    !memref.shape.contains(&DYNAMIC) && !layout.strides.contains(&DYNAMIC) && layout.offset != DYNAMIC
}
