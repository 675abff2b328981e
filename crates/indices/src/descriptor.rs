//! The struct that a memref becomes in the LLVM dialect, and reading its fields.

use crate::{emitter::Emitter, field::Field, places::Key, tuning::Tuning};
use warpbound_ir::{MemRef, Type, Value};
use warpbound_ops::{OpKind, Space, prelude::*};
use warpbound_target::Target;

/// The struct that a memref of this rank becomes.
pub fn descriptor_type(pointer: Type<'_>, rank: usize) -> Type<'_> {
    let space = pointer.pointer_space().unwrap_or(0);
    let arrays =
        if rank == 0 { String::new() } else { format!(", array<{rank} x i64>, array<{rank} x i64>") };
    pointer.context().parse_type(&format!("!llvm.struct<(ptr<{space}>, ptr<{space}>, i64{arrays})>"))
}

/// LLVM's address space for a memref, as stock's conversions choose it.
pub fn address_space(ty: &MemRef<'_>, target: Target) -> Option<u32> {
    tuned_address_space(ty, Tuning::of(target))
}

/// [`address_space`] on the target that has this tuning.
pub fn tuned_address_space(ty: &MemRef<'_>, tuning: Tuning) -> Option<u32> {
    // A number stands for itself.
    if let Some(number) = ty.memory_space.and_then(|space| space.int()) {
        return u32::try_from(number).ok();
    }
    match ty.space() {
        Space::Private => Some(tuning.private_space),
        space => space.number(),
    }
}

impl<'a> Emitter<'a> {
    /// One field of a ranked memref's descriptor.
    pub fn field(&mut self, memref: Value<'a>, field: Field) -> Value<'a> {
        let context = self.context();
        let ty = memref.ty().memref().expect("a ranked memref");
        let space = self.tuning.and_then(|tuning| tuned_address_space(&ty, tuning));
        let pointer = context.pointer(space.unwrap_or(0));
        let whole = descriptor_type(pointer, ty.shape.len());
        let descriptor = self.cast(OpKind::BuiltinUnrealizedConversionCast, memref, whole);
        self.places.make(Key::Field { descriptor, field }, &[descriptor], |at| {
            field.extract(at, descriptor, pointer)
        })
    }
}
