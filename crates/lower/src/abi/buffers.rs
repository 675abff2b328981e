//! Gives storage to the buffers that device code makes: the stack, or a global in shared memory.

use super::{convention::Convention, descriptor::Descriptor};
use crate::types::{SHARED_SPACE, array_of};
use warpbound_ir::{Builder, Diagnostic, Layout, MemRef, Op, Symbols, Type, Value};
use warpbound_ops::{OpKind, Space, llvm, memref, prelude::*};
use warpbound_target::WIDEST_ACCESS;

/// The name of a shared buffer's global, before any suffix.
const SHARED_NAME: &str = "__wb_shared";

/// On a `gpu.func` or `gpu.launch`: the least alignment in bytes of each of its first private buffers.
pub const PRIVATE_ALIGNMENT: &str = "wb.private_alignment";

/// The alignment of the widest vector access that divides a size.
pub fn vector_alignment(bytes: u64) -> u64 {
    1 << bytes.trailing_zeros().min(WIDEST_ACCESS.ilog2())
}

/// Lowers the `memref.alloca`s of a function that are private and of static size.
pub fn lower_allocas(function: Op<'_>, convention: Convention) -> Result<(), Diagnostic<'_>> {
    for alloca in function.find_all::<memref::Alloca>() {
        let Some(ty) = alloca.memref().ty().memref() else { continue };
        if ty.space() != Space::Workgroup && ty.bytes().is_some() {
            let buffer = Buffer::private(alloca.memref(), alloca.alignment())?;
            buffer.put_on_stack(Builder::before(*alloca), convention)?;
            alloca.erase();
        }
    }
    Ok(())
}

/// A buffer that needs storage.
pub struct Buffer<'a> {
    /// The value that stands for it.
    pub memref: Value<'a>,
    ty: MemRef<'a>,
    /// Its size.
    pub bytes: u64,
    /// In bytes.
    pub alignment: i64,
}

impl<'a> Buffer<'a> {
    /// A thread's own buffer, aligned as `asked` and at least as its elements need.
    pub fn private(memref: Value<'a>, asked: Option<i64>) -> Result<Self, Diagnostic<'a>> {
        if let Some(ty) = memref.ty().memref()
            && ty.is_row_major()
            && let Some(bytes) = ty.bytes()
        {
            let of_elements = ty.element.layout().map_or(1, |layout| layout.alignment as i64);
            return Ok(Self { memref, ty, bytes, alignment: asked.unwrap_or(1).max(of_elements) });
        }
        let message = format!("a buffer of type {} has no static size and default layout", memref.ty());
        Err(memref.location().error(message))
    }

    /// A block's buffer. It is also aligned for vector accesses, as far as that divides its size.
    pub fn shared(memref: Value<'a>, asked: Option<i64>) -> Result<Self, Diagnostic<'a>> {
        let buffer = Self::private(memref, asked)?;
        let for_vectors = vector_alignment(buffer.bytes) as i64;
        Ok(Self { alignment: buffer.alignment.max(for_vectors), ..buffer })
    }

    /// Allocates it at `at`.
    pub fn put_on_stack(self, at: Builder<'a>, convention: Convention) -> Result<(), Diagnostic<'a>> {
        let pointer_type = at.context.pointer(convention.stack_space);
        let count = at.int(at.context.int(32), 1);
        let alloca =
            llvm::Alloca::new(at, pointer_type, count, self.storage_type()).alignment(self.alignment);
        self.point_at(alloca.value(), at, convention)
    }

    fn storage_type(&self) -> Type<'a> {
        array_of(self.ty.ty.context().int(8), self.bytes)
    }

    fn point_at(
        self,
        storage: Value<'a>,
        at: Builder<'a>,
        convention: Convention,
    ) -> Result<(), Diagnostic<'a>> {
        let pointer_type = convention.require_pointer_to(&self.ty, self.memref.location())?;
        let pointer = at.convert(OpKind::LlvmAddrspacecast, storage, pointer_type);
        Descriptor::new(self.ty, &[pointer]).replace(self.memref, at);
        Ok(())
    }
}

/// Makes the globals of one module's shared buffers, each with a name of its own.
pub struct SharedBuffers<'a> {
    symbols: Symbols<'a>,
}

impl<'a> SharedBuffers<'a> {
    /// For a module.
    pub fn of(device: Op<'a>) -> Self {
        Self { symbols: Symbols::of(device) }
    }

    /// Defines the buffer's global before `kernel`, and takes its address at `at`.
    pub fn define(
        &mut self,
        buffer: Buffer<'a>,
        kernel: llvm::Func<'a>,
        at: Builder<'a>,
        convention: Convention,
    ) -> Result<(), Diagnostic<'a>> {
        let room = Layout { bytes: buffer.bytes, alignment: buffer.alignment as u64 };
        let address = self.add_global(room, Builder::before(*kernel).located(buffer.memref.location()), at);
        buffer.point_at(address, at, convention)
    }

    /// [`Self::define`] for buffers that lie in one global, each at its offset.
    pub fn define_overlaid(
        &mut self,
        buffers: Vec<Buffer<'a>>,
        offset_of: impl Fn(&Buffer<'a>) -> u32,
        kernel: llvm::Func<'a>,
        at: Builder<'a>,
        convention: Convention,
    ) -> Result<(), Diagnostic<'a>> {
        let mut room = Layout { bytes: 0, alignment: 1 };
        for buffer in &buffers {
            room.bytes = room.bytes.max(buffer.bytes.saturating_add(offset_of(buffer).into()));
            room.alignment = room.alignment.max(buffer.alignment as u64);
        }
        let start = self.add_global(room, Builder::before(*kernel), at);
        for buffer in buffers {
            let offset = [offset_of(&buffer) as i32];
            let address = llvm::Getelementptr::new(at, start.ty(), start, &[], &offset, at.context.int(8));
            buffer.point_at(address.value(), at, convention)?;
        }
        Ok(())
    }

    /// Defines a global at `outside`, and takes its address at `at`.
    fn add_global(&mut self, room: Layout, outside: Builder<'a>, at: Builder<'a>) -> Value<'a> {
        let ty = array_of(at.context.int(8), room.bytes);
        let global = llvm::MlirGlobal::new(outside, ty, SHARED_NAME, llvm::Linkage::Internal)
            .addr_space(i64::from(SHARED_SPACE))
            .alignment(room.alignment as i64)
            .build();
        let name = self.symbols.define(*global, SHARED_NAME);
        llvm::MlirAddressof::new(at, at.context.pointer(SHARED_SPACE), name).value()
    }
}
