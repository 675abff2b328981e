//! Reading and deriving types.

use crate::{
    Attr, Context,
    ffi::{call, handle, owned_by_context, printable},
};
use mlir_sys::MlirType;

handle! {
    /// A type. Each reader gives `None` for a type of another kind.
    Type(MlirType)
}
printable!(Type, mlirTypePrint);

/// How MLIR marks a size, stride or bound that is an operand.
pub const DYNAMIC: i64 = i64::MIN;

/// The parts of a vector or ranked tensor type.
#[derive(Clone, PartialEq, Eq)]
pub struct Shaped<'a> {
    /// Sizes, or in a tensor [`DYNAMIC`].
    pub shape: Vec<i64>,
    /// What it holds.
    pub element: Type<'a>,
}

/// The parts of a function type.
#[derive(Clone, PartialEq, Eq)]
pub struct Signature<'a> {
    /// What it takes.
    pub inputs: Vec<Type<'a>>,
    /// What it gives.
    pub results: Vec<Type<'a>>,
}

/// Where the elements of a memref are, counted in elements. Any number may be [`DYNAMIC`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StridedLayout {
    /// From one element to the next, along each dimension.
    pub strides: Vec<i64>,
    /// Of the first element.
    pub offset: i64,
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
    pub memory_space: Option<Attr<'a>>,
}

impl<'a> Type<'a> {
    /// The context that owns it.
    pub fn context(self) -> Context<'a> {
        Context::expect(call!(mlirTypeGetContext(self.raw)))
    }

    /// The name of the dialect that defines it.
    pub fn dialect_name(self) -> &'a str {
        let dialect = call!(mlirTypeGetDialect(self.raw));
        owned_by_context(call!(mlirDialectGetNamespace(dialect)))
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

    /// The type of each half of a complex number.
    pub fn complex_part(self) -> Option<Self> {
        call!(mlirTypeIsAComplex(self.raw))
            .then(|| Self::expect(call!(mlirComplexTypeGetElementType(self.raw))))
    }

    /// The parts of a ranked tensor that has no encoding.
    pub fn tensor(self) -> Option<Shaped<'a>> {
        let is_ranked = call!(mlirTypeIsARankedTensor(self.raw));
        (is_ranked && call!(mlirRankedTensorTypeGetEncoding(self.raw)).ptr.is_null()).then(|| self.shaped())
    }

    /// The parts of a vector of fixed size.
    pub fn vector(self) -> Option<Shaped<'a>> {
        (call!(mlirTypeIsAVector(self.raw)) && !call!(mlirVectorTypeIsScalable(self.raw)))
            .then(|| self.shaped())
    }

    /// Whether this is a vector whose size is only known at run time.
    pub fn is_scalable(self) -> bool {
        call!(mlirTypeIsAVector(self.raw)) && call!(mlirVectorTypeIsScalable(self.raw))
    }

    /// A vector's element, or the type itself.
    pub fn scalar(self) -> Self {
        self.vector().map_or(self, |vector| vector.element)
    }

    /// The parts of a ranked memref.
    pub fn memref(self) -> Option<MemRef<'a>> {
        let Shaped { shape, element } = call!(mlirTypeIsAMemRef(self.raw)).then(|| self.shaped())?;
        Some(MemRef {
            ty: self,
            shape,
            element,
            memory_space: Attr::wrap(call!(mlirMemRefTypeGetMemorySpace(self.raw))),
        })
    }

    /// What an unranked memref holds.
    pub fn unranked_element(self) -> Option<Self> {
        call!(mlirTypeIsAUnrankedMemRef(self.raw))
            .then(|| Self::expect(call!(mlirShapedTypeGetElementType(self.raw))))
    }

    fn shaped(self) -> Shaped<'a> {
        let rank = call!(mlirShapedTypeGetRank(self.raw)) as isize;
        let shape = (0..rank).map(|d| call!(mlirShapedTypeGetDimSize(self.raw, d))).collect();
        Shaped { shape, element: Self::expect(call!(mlirShapedTypeGetElementType(self.raw))) }
    }

    /// The inputs and results of a builtin function type.
    pub fn signature(self) -> Option<Signature<'a>> {
        call!(mlirTypeIsAFunction(self.raw)).then(|| {
            let inputs = (0..call!(mlirFunctionTypeGetNumInputs(self.raw)))
                .map(|i| Self::expect(call!(mlirFunctionTypeGetInput(self.raw, i))));
            let results = (0..call!(mlirFunctionTypeGetNumResults(self.raw)))
                .map(|i| Self::expect(call!(mlirFunctionTypeGetResult(self.raw, i))));
            Signature { inputs: inputs.collect(), results: results.collect() }
        })
    }

    /// An integer attribute of this integer or index type, cut to its width.
    #[track_caller]
    pub fn attr(self, value: i64) -> Attr<'a> {
        let spare = 64u32.saturating_sub(self.int_bits().expect("an integer type"));
        Attr::expect(call!(mlirIntegerAttrGet(self.raw, value << spare >> spare)))
    }

    /// An attribute of this float type, rounded to it.
    #[track_caller]
    pub fn float_attr(self, value: f64) -> Attr<'a> {
        assert!(self.float_bits().is_some(), "a float type");
        Attr::expect(call!(mlirFloatAttrDoubleGet(self.context().raw, self.raw, value)))
    }

    /// This type as an attribute.
    pub fn as_attr(self) -> Attr<'a> {
        Attr::expect(call!(mlirTypeAttrGet(self.raw)))
    }

    /// A vector of this element.
    pub fn vector_of(self, shape: &[i64]) -> Self {
        Self::expect(call!(mlirVectorTypeGet(shape.len() as isize, shape.as_ptr(), self.raw)))
    }

    /// An unranked memref of this element, in the default memory space.
    pub fn unranked_buffer(self) -> Self {
        let no_space = call!(mlirAttributeGetNull());
        Self::expect(call!(mlirUnrankedMemRefTypeGet(self.raw, no_space)))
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

    /// Its strides and offset, if its layout can be put so.
    pub fn strided_layout(&self) -> Option<StridedLayout> {
        let mut strides = vec![0; self.shape.len()];
        let mut offset = 0;
        let found = call!(mlirMemRefTypeGetStridesAndOffset(self.ty.raw, strides.as_mut_ptr(), &mut offset));
        (found.value != 0).then_some(StridedLayout { strides, offset })
    }

    /// The bytes of a row-major buffer of static shape, saturating.
    pub fn bytes(&self) -> Option<u64> {
        let times = |bytes: u64, &size: &i64| Some(bytes.saturating_mul(u64::try_from(size).ok()?));
        self.shape.iter().try_fold(self.element.layout()?.bytes, times)
    }
}
