//! Reads and makes the descriptors of memrefs, as stock lays them out, and computes with their fields.

use crate::buffers::dense_dimensions;
use warpbound_ir::{Builder, DYNAMIC, Diagnostic, MemRef, Op, StridedLayout, Type, Value};
use warpbound_ops::{OpKind, Predicate, arith, llvm, prelude::*};
use warpbound_runtime::descriptor_fields;

/// The positions of a descriptor's members.
const ALLOCATED: i64 = 0;
const ALIGNED: i64 = 1;
const OFFSET: i64 = 2;
const SIZES: i64 = 3;
const STRIDES: i64 = 4;
/// That of an unranked memref has its rank, and then the address of a ranked one.
const RANKED: i64 = 1;

const WORD_BYTES: i64 = 8;
/// An integer of more bits than this takes whole pieces of this many.
const WIDEST_SCALAR_BITS: u32 = 128;

/// An `i64`, which needs no op while it is a constant.
#[derive(Clone, Copy)]
pub enum Word<'a> {
    Constant(i64),
    Computed(Value<'a>),
}

pub fn word_type(at: Builder<'_>) -> Type<'_> {
    at.context.int(i64::BITS)
}

/// The bits of a pointer, or of a number of at most 64.
pub fn word_of<'a>(at: Builder<'a>, value: Value<'a>) -> Word<'a> {
    let ty = value.ty();
    if ty.pointer_space().is_some() {
        return Word::Computed(llvm::Ptrtoint::new(at, word_type(at), value).value());
    }
    let bits = at.context.int(ty.scalar_bits().expect("a number"));
    let integer = match ty.float_bits() {
        Some(_) => at.convert(OpKind::ArithBitcast, value, bits),
        None => at.bridge(value, bits),
    };
    Word::Computed(at.resize_unsigned(integer, word_type(at)))
}

impl<'a> Word<'a> {
    pub fn value(self, at: Builder<'a>) -> Value<'a> {
        match self {
            Self::Constant(number) => {
                llvm::MlirConstant::new(at, word_type(at), word_type(at).attr(number)).value()
            }
            Self::Computed(value) => value,
        }
    }

    pub fn pointer(self, at: Builder<'a>, ty: Type<'a>) -> Value<'a> {
        llvm::Inttoptr::new(at, ty, self.value(at)).value()
    }

    fn combine(self, at: Builder<'a>, other: Self, kind: OpKind, fold: fn(i64, i64) -> i64) -> Self {
        match (self, other) {
            (Self::Constant(left), Self::Constant(right)) => Self::Constant(fold(left, right)),
            _ => Self::Computed(at.binary(kind, self.value(at), other.value(at))),
        }
    }

    pub fn plus(self, at: Builder<'a>, other: Self) -> Self {
        match (self, other) {
            (Self::Constant(0), only) | (only, Self::Constant(0)) => only,
            _ => self.combine(at, other, OpKind::ArithAddi, i64::wrapping_add),
        }
    }

    pub fn times(self, at: Builder<'a>, other: Self) -> Self {
        match (self, other) {
            (Self::Constant(1), only) | (only, Self::Constant(1)) => only,
            _ => self.combine(at, other, OpKind::ArithMuli, i64::wrapping_mul),
        }
    }

    /// A product of sizes that does not fit is -1, which no allocation can have.
    fn saturating_times(self, at: Builder<'a>, other: Self) -> Self {
        match (self, other) {
            (Self::Constant(1), only) | (only, Self::Constant(1)) => only,
            (Self::Constant(left), Self::Constant(right)) => {
                Self::Constant((left as u64).saturating_mul(right as u64) as i64)
            }
            _ => {
                let word = word_type(at);
                let product =
                    arith::MuluiExtended::new(at, word, word, self.value(at), other.value(at)).build();
                let fits = at.compare(Predicate::Eq, product.high(), Self::Constant(0).value(at));
                Self::Computed(at.select(fits, product.low(), Self::Constant(-1).value(at)))
            }
        }
    }

    fn minus(self, at: Builder<'a>, other: Self) -> Self {
        self.combine(at, other, OpKind::ArithSubi, i64::wrapping_sub)
    }

    fn min(self, at: Builder<'a>, other: Self) -> Self {
        self.combine(at, other, OpKind::ArithMinsi, i64::min)
    }

    fn max(self, at: Builder<'a>, other: Self) -> Self {
        self.combine(at, other, OpKind::ArithMaxsi, i64::max)
    }
}

/// Bytes, from a memref's aligned pointer.
#[derive(Clone, Copy)]
pub struct Stretch<'a> {
    pub first: Word<'a>,
    pub bytes: Word<'a>,
}

/// The bytes from one element of this type to the next.
pub fn element_bytes<'a>(element: Type<'a>, user: Op<'a>) -> Result<i64, Diagnostic<'a>> {
    let bytes = if let Some(inner) = element.memref() {
        Some(WORD_BYTES * descriptor_fields(inner.shape.len()) as i64)
    } else if element.is_memref() {
        Some(WORD_BYTES * (RANKED + 1))
    } else if let Some(bits) = element.int_bits().filter(|&bits| bits > WIDEST_SCALAR_BITS) {
        Some((bits.next_multiple_of(WIDEST_SCALAR_BITS) / u8::BITS).into())
    } else {
        element.layout().map(|layout| layout.bytes as i64)
    };
    bytes.ok_or_else(|| user.error(format!("host code cannot keep {element} in a buffer")))
}

fn struct_type<'a>(at: Builder<'a>, rank: usize) -> Type<'a> {
    let layout = if rank == 0 { String::new() } else { format!(", array<{rank} x i64>").repeat(2) };
    at.context.parse_type(&format!("!llvm.struct<(ptr, ptr, i64{layout})>"))
}

/// A ranked memref, for code that is put just before one of its users.
#[derive(Clone)]
pub struct Descriptor<'a> {
    at: Builder<'a>,
    pub ty: MemRef<'a>,
    layout: StridedLayout,
    /// As a struct.
    fields: Value<'a>,
    pub element_bytes: i64,
}

impl<'a> Descriptor<'a> {
    pub fn of(buffer: Value<'a>, user: Op<'a>) -> Result<Self, Diagnostic<'a>> {
        let at = Builder::before(user);
        let refusal = || user.error(format!("{} must have a rank and a strided layout here", buffer.ty()));
        let ty = buffer.ty().memref().ok_or_else(refusal)?;
        let layout = ty.strided_layout().ok_or_else(refusal)?;
        let fields = at.bridge(buffer, struct_type(at, ty.shape.len()));
        Ok(Self { at, element_bytes: element_bytes(ty.element, user)?, ty, layout, fields })
    }

    /// A row-major memref of these sizes, at the address that `allocate` gives for its bytes.
    pub fn allocated(
        user: Op<'a>,
        dynamic_sizes: &[Value<'a>],
        allocate: impl FnOnce(Word<'a>) -> Value<'a>,
    ) -> Result<Value<'a>, Diagnostic<'a>> {
        let at = Builder::before(user);
        let result = user.result(0).ty();
        let Some(ty) = result.memref().filter(MemRef::is_row_major) else {
            return Err(
                user.error(format!("host code can allocate only row-major buffers, which {result} is not"))
            );
        };
        let fields_type = struct_type(at, ty.shape.len());
        let mut fields = llvm::MlirPoison::new(at, fields_type).value();
        let mut set = |position: &[i64], value| {
            fields = llvm::Insertvalue::new(at, fields_type, fields, value, position).value();
        };
        let mut dynamic_sizes = dynamic_sizes.iter().rev();
        let mut elements = Word::Constant(1);
        for (dimension, &size) in ty.shape.iter().enumerate().rev() {
            let operand = if size == DYNAMIC { dynamic_sizes.next() } else { None };
            let size = operand.map_or(Word::Constant(size), |&operand| word_of(at, operand));
            set(&[SIZES, dimension as i64], size.value(at));
            set(&[STRIDES, dimension as i64], elements.value(at));
            elements = elements.saturating_times(at, size);
        }
        let address =
            allocate(elements.saturating_times(at, Word::Constant(element_bytes(ty.element, user)?)));
        let pointer = Word::Computed(address).pointer(at, at.context.pointer(0));
        set(&[ALLOCATED], pointer);
        set(&[ALIGNED], pointer);
        set(&[OFFSET], Word::Constant(0).value(at));
        Ok(at.bridge(fields, result))
    }

    /// The same, for code that is put at a later place.
    pub fn read_at(&self, at: Builder<'a>) -> Self {
        Self { at, ..self.clone() }
    }

    /// The same view of another copy.
    pub fn moved_to(&self, address: Value<'a>) -> Value<'a> {
        let pointer = Word::Computed(address).pointer(self.at, self.at.context.pointer(0));
        let set = |fields: Value<'a>, position| {
            llvm::Insertvalue::new(self.at, fields.ty(), fields, pointer, &[position]).value()
        };
        self.at.bridge(set(set(self.fields, ALLOCATED), ALIGNED), self.ty.ty)
    }

    pub fn allocation(&self) -> Word<'a> {
        self.address(ALLOCATED)
    }

    /// Its aligned pointer.
    pub fn base(&self) -> Word<'a> {
        self.address(ALIGNED)
    }

    fn address(&self, position: i64) -> Word<'a> {
        let pointer = llvm::Extractvalue::new(self.at, self.at.context.pointer(0), self.fields, &[position]);
        word_of(self.at, pointer.value())
    }

    fn number(&self, in_type: i64, position: &[i64]) -> Word<'a> {
        if in_type != DYNAMIC {
            return Word::Constant(in_type);
        }
        Word::Computed(llvm::Extractvalue::new(self.at, word_type(self.at), self.fields, position).value())
    }

    pub fn size(&self, dimension: usize) -> Word<'a> {
        self.number(self.ty.shape[dimension], &[SIZES, dimension as i64])
    }

    fn stride(&self, dimension: usize) -> Word<'a> {
        self.number(self.layout.strides[dimension], &[STRIDES, dimension as i64])
    }

    /// How many elements its last `dimensions` hold.
    pub fn elements_in_last(&self, dimensions: usize) -> Word<'a> {
        let rank = self.ty.shape.len();
        (rank - dimensions..rank)
            .fold(Word::Constant(1), |count, dimension| count.times(self.at, self.size(dimension)))
    }

    /// Where an element is, in bytes from the base. Any indices that are left out at the end are zero.
    pub fn position(&self, indices: &[Word<'a>]) -> Word<'a> {
        let at = self.at;
        let mut position = self.number(self.layout.offset, &[OFFSET]);
        for (dimension, index) in indices.iter().enumerate() {
            position = position.plus(at, index.times(at, self.stride(dimension)));
        }
        position.times(at, Word::Constant(self.element_bytes))
    }

    /// From its lowest byte to its highest.
    pub fn hull(&self) -> Stretch<'a> {
        let at = self.at;
        let rank = self.ty.shape.len();
        let [zero, one, element_bytes] = [0, 1, self.element_bytes].map(Word::Constant);
        let origin = self.position(&[]);
        if dense_dimensions(&self.ty) == rank {
            return Stretch { first: origin, bytes: self.elements_in_last(rank).times(at, element_bytes) };
        }
        let mut lowest = zero;
        let mut highest = zero;
        let mut has_elements = one;
        for dimension in 0..rank {
            let size = self.size(dimension);
            let reach = size.minus(at, one).times(at, self.stride(dimension));
            lowest = lowest.plus(at, reach.min(at, zero));
            highest = highest.plus(at, reach.max(at, zero));
            has_elements = has_elements.min(at, size.max(at, zero));
        }
        let elements = highest.minus(at, lowest).plus(at, one).times(at, has_elements);
        Stretch {
            first: origin.plus(at, lowest.times(at, element_bytes)),
            bytes: elements.times(at, element_bytes),
        }
    }
}

/// An unranked memref, whose descriptor is in memory.
pub struct Unranked<'a> {
    at: Builder<'a>,
    /// Of its descriptor.
    pub address: Word<'a>,
}

impl<'a> Unranked<'a> {
    pub fn of(buffer: Value<'a>, user: Op<'a>) -> Self {
        let at = Builder::before(user);
        let fields = at.bridge(buffer, at.context.parse_type("!llvm.struct<(i64, ptr)>"));
        let pointer = llvm::Extractvalue::new(at, at.context.pointer(0), fields, &[RANKED]).value();
        Self { at, address: word_of(at, pointer) }
    }

    fn field(&self, position: i64) -> Word<'a> {
        let address = self.address.plus(self.at, Word::Constant(WORD_BYTES * position));
        let pointer = address.pointer(self.at, self.at.context.pointer(0));
        Word::Computed(llvm::Load::new(self.at, word_type(self.at), pointer).value())
    }

    pub fn allocation(&self) -> Word<'a> {
        self.field(ALLOCATED)
    }

    /// Its aligned pointer.
    pub fn base(&self) -> Word<'a> {
        self.field(ALIGNED)
    }

    /// In elements.
    pub fn offset(&self) -> Word<'a> {
        self.field(OFFSET)
    }
}
