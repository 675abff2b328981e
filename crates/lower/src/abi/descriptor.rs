//! The struct that a memref becomes, and its fields.

use warpbound_indices::descriptor_type;
use warpbound_ir::{Builder, DYNAMIC, MemRef, Op, Type, Value};
use warpbound_ops::{Typed, builtin, llvm, prelude::*};

/// One pointer or number of a descriptor.
#[derive(Clone, Copy, PartialEq, Eq)]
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

    fn position(self) -> Vec<i64> {
        match self {
            Self::Allocated => vec![ALLOCATED],
            Self::Aligned => vec![ALIGNED],
            Self::Offset => vec![OFFSET],
            Self::Size(dim) => vec![SIZES, dim as i64],
            Self::Stride(dim) => vec![STRIDES, dim as i64],
        }
    }

    fn at(position: &[i64]) -> Option<Self> {
        Some(match *position {
            [ALLOCATED] => Self::Allocated,
            [ALIGNED] => Self::Aligned,
            [OFFSET] => Self::Offset,
            [SIZES, dim] => Self::Size(dim.try_into().ok()?),
            [STRIDES, dim] => Self::Stride(dim.try_into().ok()?),
            _ => return None,
        })
    }

    /// The field that an op reads from a memref or its descriptor, if it reads just one.
    fn read_by(op: Op<'_>) -> Option<Self> {
        match op.typed() {
            Typed::LlvmExtractvalue(extract) => Self::at(&extract.position()),
            Typed::MemrefDim(dim) => Some(Self::Size(dim.index().constant()?.try_into().ok()?)),
            _ => None,
        }
    }
}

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
        if let Some(value) = Field::read_by(reader).and_then(|field| self.value_of(field, at)) {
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
