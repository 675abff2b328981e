//! Reading and deriving types.

use crate::{
    Attr, Context,
    ffi::{call, handle, printable},
};
use mlir_sys::MlirType;

handle! {
    /// A type. Each reader gives `None` for a type of another kind.
    Type(MlirType)
}
printable!(Type, mlirTypePrint);

/// How MLIR marks a size, stride or bound that is an operand.
pub const DYNAMIC: i64 = i64::MIN;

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

/// The parts of a ranked memref type.
#[derive(Clone)]
pub struct MemRef<'a> {
    /// The whole type.
    pub ty: Type<'a>,
    /// Sizes, or [`DYNAMIC`].
    pub shape: Vec<i64>,
    /// What it holds.
    pub element: Type<'a>,
    /// The memory space as written.
    pub space: Option<Attr<'a>>,
}

impl<'a> Type<'a> {
    /// The context that owns it.
    pub fn context(self) -> Context<'a> {
        Context::expect(call!(mlirTypeGetContext(self.raw)))
    }

    /// Whether this is `index`.
    pub fn is_index(self) -> bool {
        call!(mlirTypeIsAIndex(self.raw))
    }

    /// Whether this is a ranked or unranked memref.
    pub fn is_memref(self) -> bool {
        call!(mlirTypeIsAMemRef(self.raw)) || call!(mlirTypeIsAUnrankedMemRef(self.raw))
    }

    /// Whether this is a tensor.
    pub fn is_tensor(self) -> bool {
        call!(mlirTypeIsATensor(self.raw))
    }

    /// The width of an integer; 64 for `index`.
    pub fn int_bits(self) -> Option<u32> {
        if call!(mlirTypeIsAInteger(self.raw)) {
            return Some(call!(mlirIntegerTypeGetWidth(self.raw)));
        }
        self.is_index().then_some(64)
    }

    /// Whether this is `index` or a signless integer, the types that `arith` computes with.
    pub fn is_signless(self) -> bool {
        self.is_index() || (call!(mlirTypeIsAInteger(self.raw)) && call!(mlirIntegerTypeIsSignless(self.raw)))
    }

    /// The width of a float.
    pub fn float_bits(self) -> Option<u32> {
        call!(mlirTypeIsAFloat(self.raw)).then(|| call!(mlirFloatTypeGetWidth(self.raw)))
    }

    /// The width of an integer, index or float.
    pub fn scalar_bits(self) -> Option<u32> {
        self.int_bits().or_else(|| self.float_bits())
    }

    /// The address space of an LLVM pointer.
    pub fn pointer_space(self) -> Option<u32> {
        call!(mlirTypeIsALLVMPointerType(self.raw))
            .then(|| call!(mlirLLVMPointerTypeGetAddressSpace(self.raw)))
    }

    /// The shape and element of a vector of fixed size.
    pub fn vector(self) -> Option<(Vec<i64>, Self)> {
        (call!(mlirTypeIsAVector(self.raw)) && !call!(mlirVectorTypeIsScalable(self.raw)))
            .then(|| self.shaped())
    }

    /// Whether this is a vector whose size is only known at run time.
    pub fn is_scalable(self) -> bool {
        call!(mlirTypeIsAVector(self.raw)) && call!(mlirVectorTypeIsScalable(self.raw))
    }

    /// A vector's element, or the type itself.
    pub fn scalar(self) -> Self {
        self.vector().map_or(self, |(_, element)| element)
    }

    /// The parts of a ranked memref.
    pub fn memref(self) -> Option<MemRef<'a>> {
        let (shape, element) = call!(mlirTypeIsAMemRef(self.raw)).then(|| self.shaped())?;
        Some(MemRef {
            ty: self,
            shape,
            element,
            space: Attr::wrap(call!(mlirMemRefTypeGetMemorySpace(self.raw))),
        })
    }

    fn shaped(self) -> (Vec<i64>, Self) {
        let rank = call!(mlirShapedTypeGetRank(self.raw)) as isize;
        let shape = (0..rank).map(|d| call!(mlirShapedTypeGetDimSize(self.raw, d))).collect();
        (shape, Self::expect(call!(mlirShapedTypeGetElementType(self.raw))))
    }

    /// The bytes from one array element to the next, and their alignment, as LLVM lays them out.
    pub fn layout(self) -> Option<(u64, u64)> {
        let packed = |bits: u64| bits.div_ceil(8).checked_next_power_of_two().map(|bytes| (bytes, bytes));
        let repeated = |(size, align): (u64, u64), count: u64| Some((size.checked_mul(count)?, align));
        if let Some(bits) = self.scalar_bits() {
            // The vendors lay out wider integers differently.
            packed(bits.into()).filter(|_| bits <= 128)
        } else if self.pointer_space().is_some() {
            packed(64)
        } else if let Some((shape, element)) = self.vector() {
            let (&last, outer) = shape.split_last().unwrap_or((&1, &[]));
            let row = packed(u64::from(element.scalar_bits()?).checked_mul(last as u64)?);
            outer.iter().try_fold(row?, |layout, &count| repeated(layout, count as u64))
        } else if call!(mlirTypeIsAComplex(self.raw)) {
            repeated(Self::expect(call!(mlirComplexTypeGetElementType(self.raw))).layout()?, 2)
        } else if call!(mlirTypeIsALLVMStructType(self.raw)) {
            let (size, align) =
                self.fields()?.into_iter().fold((0, 1), |(_, most), (field, start, align)| {
                    (start + field.layout().map_or(0, |layout| layout.0), align.max(most))
                });
            Some((size.next_multiple_of(align), align))
        } else {
            let (element, count) = self.array()?;
            repeated(element.layout()?, count)
        }
    }

    /// The type, offset and alignment of each field of an LLVM struct.
    fn fields(self) -> Option<Vec<(Self, u64, u64)>> {
        let (is_packed, mut end) = (call!(mlirLLVMStructTypeIsPacked(self.raw)), 0u64);
        let field = |i| {
            let field = Self::expect(call!(mlirLLVMStructTypeGetElementType(self.raw, i)));
            let (size, align) =
                field.layout().map(|(size, align)| (size, if is_packed { 1 } else { align }))?;
            let start = end.checked_next_multiple_of(align)?;
            end = start.checked_add(size).filter(|&end| end < 1 << 62)?;
            Some((field, start, align))
        };
        (0..call!(mlirLLVMStructTypeGetNumElementTypes(self.raw))).map(field).collect()
    }

    fn array(self) -> Option<(Self, u64)> {
        // The C API can neither recognize an LLVM array nor give its length.
        let count = self.to_string().strip_prefix("!llvm.array<")?.split(' ').next()?.parse().ok()?;
        Some((Self::expect(call!(mlirLLVMArrayTypeGetElementType(self.raw))), count))
    }

    /// The type and byte offset of one member of an LLVM struct or array.
    pub fn member(self, index: u64) -> Option<(Self, u64)> {
        if call!(mlirTypeIsALLVMStructType(self.raw)) {
            return self.fields()?.get(index as usize).map(|field| (field.0, field.1));
        }
        let element = self.array()?.0;
        Some((element, element.layout()?.0.checked_mul(index)?))
    }

    /// The inputs and results of a builtin function type.
    pub fn signature(self) -> Option<(Vec<Self>, Vec<Self>)> {
        call!(mlirTypeIsAFunction(self.raw)).then(|| {
            let inputs = (0..call!(mlirFunctionTypeGetNumInputs(self.raw)))
                .map(|i| Self::expect(call!(mlirFunctionTypeGetInput(self.raw, i))));
            let results = (0..call!(mlirFunctionTypeGetNumResults(self.raw)))
                .map(|i| Self::expect(call!(mlirFunctionTypeGetResult(self.raw, i))));
            (inputs.collect(), results.collect())
        })
    }

    /// An integer attribute of this integer or index type, cut to its width.
    #[track_caller]
    pub fn attr(self, value: i64) -> Attr<'a> {
        let spare = 64u32.saturating_sub(self.int_bits().expect("an integer type"));
        Attr::expect(call!(mlirIntegerAttrGet(self.raw, value << spare >> spare)))
    }

    /// This type as an attribute.
    pub fn as_attr(self) -> Attr<'a> {
        Attr::expect(call!(mlirTypeAttrGet(self.raw)))
    }

    /// A row-major memref of this element.
    pub fn buffer(self, shape: &[i64], space: Option<Attr<'a>>) -> Self {
        let space = space.map_or(call!(mlirAttributeGetNull()), |space| space.raw);
        Self::expect(call!(mlirMemRefTypeContiguousGet(
            self.raw,
            shape.len() as isize,
            shape.as_ptr(),
            space
        )))
    }
}

impl<'a> MemRef<'a> {
    /// Where it lives. The numbers are those that both vendors share.
    pub fn space(&self) -> Space {
        let Some(space) = self.space else { return Space::Generic };
        let named = |name| space == self.ty.context().parse_attr(name);
        match space.int() {
            Some(0) => Space::Generic,
            Some(1) => Space::Global,
            Some(3) => Space::Workgroup,
            Some(5) => Space::Private,
            Some(_) => Space::Other,
            None if named("#gpu.address_space<workgroup>") => Space::Workgroup,
            None if named("#gpu.address_space<global>") => Space::Global,
            None if named("#gpu.address_space<private>") => Space::Private,
            None => Space::Other,
        }
    }

    /// The same type in another memory space.
    pub fn in_space(&self, space: Option<Attr<'a>>) -> Type<'a> {
        let layout = call!(mlirMemRefTypeGetLayout(self.ty.raw));
        let space = space.map_or(call!(mlirAttributeGetNull()), |space| space.raw);
        Type::expect(call!(mlirMemRefTypeGet(
            self.element.raw,
            self.shape.len() as isize,
            self.shape.as_ptr(),
            layout,
            space
        )))
    }

    /// Whether the layout is the default, row-major one.
    pub fn is_row_major(&self) -> bool {
        let map = call!(mlirMemRefTypeGetAffineMap(self.ty.raw));
        call!(mlirAffineMapIsIdentity(map))
    }

    /// The strides and offset in elements, each possibly [`DYNAMIC`], if the layout has them.
    pub fn strides(&self) -> Option<(Vec<i64>, i64)> {
        let (mut strides, mut offset) = (vec![0; self.shape.len()], 0);
        let found = call!(mlirMemRefTypeGetStridesAndOffset(self.ty.raw, strides.as_mut_ptr(), &mut offset));
        (found.value != 0).then_some((strides, offset))
    }

    /// The bytes of a row-major buffer of static shape, saturating.
    pub fn bytes(&self) -> Option<u64> {
        let times = |bytes: u64, &size: &i64| Some(bytes.saturating_mul(u64::try_from(size).ok()?));
        self.shape.iter().try_fold(self.element.layout()?.0, times)
    }
}
