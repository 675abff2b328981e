//! How LLVM lays types out in memory.

use crate::{Type, ffi::call};

/// The room that a value takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// From one element of an array to the next.
    pub bytes: u64,
    /// In bytes.
    pub alignment: u64,
}

/// The parts of an LLVM array type.
#[derive(Clone, Copy)]
pub struct LlvmArray<'a> {
    /// What it holds.
    pub element: Type<'a>,
    /// How many.
    pub length: u64,
}

/// One member of an LLVM struct or array.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    /// Its type.
    pub ty: Type<'a>,
    /// In bytes.
    pub offset: u64,
}

struct StructLayout<'a> {
    members: Vec<Member<'a>>,
    whole: Layout,
}

/// LLVM's targets lay out wider integers differently.
const WIDEST_SCALAR_BITS: u32 = 128;
const POINTER_BITS: u64 = 64;
/// Keeps sums of sizes from overflowing.
const LARGEST_STRUCT_BYTES: u64 = 1 << 62;

impl Layout {
    /// A scalar, or one row of a vector, is padded and aligned to a power of two.
    fn of_bits(bits: u64) -> Option<Self> {
        let bytes = bits.div_ceil(8).checked_next_power_of_two()?;
        Some(Self { bytes, alignment: bytes })
    }

    fn repeated(self, count: u64) -> Option<Self> {
        Some(Self { bytes: self.bytes.checked_mul(count)?, ..self })
    }
}

impl<'a> Type<'a> {
    /// The room that it takes, if it is a type that LLVM can store.
    pub fn layout(self) -> Option<Layout> {
        if let Some(bits) = self.scalar_bits() {
            Layout::of_bits(bits.into()).filter(|_| bits <= WIDEST_SCALAR_BITS)
        } else if self.pointer_space().is_some() {
            Layout::of_bits(POINTER_BITS)
        } else if let Some(vector) = self.vector() {
            let (&row_length, outer) = vector.shape.split_last().unwrap_or((&1, &[]));
            let row_bits = u64::from(vector.element.scalar_bits()?).checked_mul(row_length as u64)?;
            outer.iter().try_fold(Layout::of_bits(row_bits)?, |layout, &count| layout.repeated(count as u64))
        } else if let Some(part) = self.complex_part() {
            part.layout()?.repeated(2)
        } else if let Some(array) = self.llvm_array() {
            array.element.layout()?.repeated(array.length)
        } else {
            Some(self.struct_layout()?.whole)
        }
    }

    /// The parts of an LLVM array.
    pub fn llvm_array(self) -> Option<LlvmArray<'a>> {
        let mut length = 0;
        let is_array = call!(wbTypeLLVMArrayLength(self.raw, &mut length));
        is_array.then(|| LlvmArray {
            element: Self::expect(call!(mlirLLVMArrayTypeGetElementType(self.raw))),
            length,
        })
    }

    /// The fields of an LLVM struct.
    pub fn llvm_fields(self) -> Option<Vec<Self>> {
        let field = |i| Self::expect(call!(mlirLLVMStructTypeGetElementType(self.raw, i)));
        call!(mlirTypeIsALLVMStructType(self.raw))
            .then(|| (0..call!(mlirLLVMStructTypeGetNumElementTypes(self.raw))).map(field).collect())
    }

    /// One member of an LLVM struct or array.
    pub fn member(self, index: u64) -> Option<Member<'a>> {
        match self.llvm_array() {
            Some(LlvmArray { element, .. }) => {
                Some(Member { ty: element, offset: element.layout()?.bytes.checked_mul(index)? })
            }
            None => self.struct_layout()?.members.get(index as usize).copied(),
        }
    }

    fn struct_layout(self) -> Option<StructLayout<'a>> {
        let fields = self.llvm_fields()?;
        let is_packed = call!(mlirLLVMStructTypeIsPacked(self.raw));
        let mut members = Vec::new();
        let mut end = 0u64;
        let mut alignment = 1;
        for ty in fields {
            let layout = ty.layout()?;
            let field_alignment = if is_packed { 1 } else { layout.alignment };
            let offset = end.checked_next_multiple_of(field_alignment)?;
            end = offset.checked_add(layout.bytes).filter(|&end| end < LARGEST_STRUCT_BYTES)?;
            alignment = alignment.max(field_alignment);
            members.push(Member { ty, offset });
        }
        Some(StructLayout { members, whole: Layout { bytes: end.next_multiple_of(alignment), alignment } })
    }
}
