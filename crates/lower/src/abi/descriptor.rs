//! Takes apart and rebuilds the struct that a memref becomes.

use warpbound_indices::{Field, descriptor_type};
use warpbound_ir::{Builder, DYNAMIC, MemRef, Op, Value};
use warpbound_ops::{Typed, builtin, llvm, prelude::*};

/// A memref, taken apart.
pub struct Descriptor<'a> {
    ty: MemRef<'a>,
    /// The values of its first fields, in order. Its type gives those of the others.
    fields: Vec<Value<'a>>,
}

impl<'a> Descriptor<'a> {
    /// A memref that is given as all its fields, or as one pointer if its type says the rest.
    pub fn new(ty: MemRef<'a>, parts: &[Value<'a>]) -> Self {
        let fields = match *parts {
            [pointer] => vec![pointer, pointer],
            _ => parts.to_vec(),
        };
        Self { ty, fields }
    }

    /// Gives the users of `memref` the fields that they read. Others get a struct that is built at `at`.
    pub fn replace(&self, memref: Value<'a>, at: Builder<'a>) {
        for user in memref.users() {
            if user.is::<builtin::UnrealizedConversionCast>() {
                self.serve_readers_of_bridge(user, at);
            } else {
                self.serve(user, at);
            }
        }
        if memref.is_used() {
            memref.replace_with(at.bridge(self.build_whole(at), memref.ty()));
        }
    }

    /// Addresses that are lowered already read their fields from a cast of the memref to its struct.
    fn serve_readers_of_bridge(&self, bridge: Op<'a>, at: Builder<'a>) {
        for reader in bridge.result(0).users() {
            if reader.is::<llvm::Extractvalue>() {
                self.serve(reader, at);
            }
        }
        if !bridge.is_used() {
            bridge.erase();
        }
    }

    /// Replaces an op that reads one field with that field.
    fn serve(&self, reader: Op<'a>, at: Builder<'a>) {
        if let Some(value) = field_read_by(reader).and_then(|field| self.value_of(field, at)) {
            reader.replace_with(&[at.bridge(value, reader.result(0).ty())]);
        }
    }

    /// A number that the type knows is a constant, even if it is passed too.
    fn value_of(&self, field: Field, at: Builder<'a>) -> Option<Value<'a>> {
        let layout = self.ty.strided_layout()?;
        let known = match field {
            Field::Allocated | Field::Aligned => DYNAMIC,
            Field::Offset => layout.offset,
            Field::Size(dim) => *self.ty.shape.get(dim)?,
            Field::Stride(dim) => *layout.strides.get(dim)?,
        };
        if known != DYNAMIC {
            return Some(at.int(at.context.int(64), known));
        }
        let place = Field::all(self.ty.shape.len()).position(|other| other == field)?;
        self.fields.get(place).copied()
    }

    fn build_whole(&self, at: Builder<'a>) -> Value<'a> {
        let rank = self.ty.shape.len();
        let pointer = self.fields[0].ty();
        let ty = descriptor_type(pointer, rank);
        let mut whole = llvm::MlirPoison::new(at, ty).value();
        for field in Field::all(rank) {
            // Only a buffer with no elements has a stride that is neither known nor passed.
            let Some(value) = self.value_of(field, at) else { continue };
            whole = llvm::Insertvalue::new(at, ty, whole, value, &field.position()).value();
        }
        whole
    }
}

/// The field that an op reads from a memref or its descriptor, if it reads just one.
fn field_read_by(op: Op<'_>) -> Option<Field> {
    match op.typed() {
        Typed::LlvmExtractvalue(extract) => Field::at(&extract.position()),
        Typed::MemrefDim(dim) => Some(Field::Size(dim.index().constant()?.try_into().ok()?)),
        _ => None,
    }
}
