//! Reading attributes.

use crate::{
    Type,
    ffi::{call, handle, owned_by_context, printable, string_ref},
};
use mlir_sys::{MlirAffineExpr, MlirAttribute};

handle! {
    /// An attribute. Each reader gives `None`, or nothing, for an attribute of another kind.
    Attr(MlirAttribute)
}
printable!(Attr, mlirAttributePrint);

handle! {
    /// An expression of an affine map.
    AffineExpr(MlirAffineExpr)
}

/// The top of an affine expression.
#[allow(missing_docs)]
pub enum AffineNode<'a> {
    Constant(i64),
    Dim(usize),
    Symbol(usize),
    Add(AffineExpr<'a>, AffineExpr<'a>),
    Mul(AffineExpr<'a>, AffineExpr<'a>),
    Mod(AffineExpr<'a>, AffineExpr<'a>),
    FloorDiv(AffineExpr<'a>, AffineExpr<'a>),
    CeilDiv(AffineExpr<'a>, AffineExpr<'a>),
}

impl<'a> Attr<'a> {
    /// An integer of up to 64 bits, sign-extended. `true` is -1.
    pub fn int(self) -> Option<i64> {
        if !call!(mlirAttributeIsAInteger(self.raw)) {
            return None;
        }
        let ty = Type::expect(call!(mlirAttributeGetType(self.raw)));
        (ty.int_bits()? <= 64).then(|| call!(mlirIntegerAttrGetValueInt(self.raw)))
    }

    /// A string.
    pub fn string(self) -> Option<&'a str> {
        call!(mlirAttributeIsAString(self.raw))
            .then(|| owned_by_context(call!(mlirStringAttrGetValue(self.raw))))
    }

    /// The type in a type attribute.
    pub fn as_type(self) -> Option<Type<'a>> {
        call!(mlirAttributeIsAType(self.raw)).then(|| Type::expect(call!(mlirTypeAttrGetValue(self.raw))))
    }

    /// The outermost and innermost names of a symbol reference.
    pub fn symbol_path(self) -> Option<(&'a str, &'a str)> {
        call!(mlirAttributeIsASymbolRef(self.raw)).then(|| {
            let root = owned_by_context(call!(mlirSymbolRefAttrGetRootReference(self.raw)));
            (root, owned_by_context(call!(mlirSymbolRefAttrGetLeafReference(self.raw))))
        })
    }

    /// The outermost name of a symbol reference.
    pub fn symbol(self) -> Option<&'a str> {
        Some(self.symbol_path()?.0)
    }

    /// The numbers of `array<i32>` or `array<i64>`.
    pub fn ints(self) -> Option<Vec<i64>> {
        let positions = || 0..call!(mlirDenseArrayGetNumElements(self.raw));
        if call!(mlirAttributeIsADenseI32Array(self.raw)) {
            return Some(
                positions().map(|i| call!(mlirDenseI32ArrayGetElement(self.raw, i)).into()).collect(),
            );
        }
        call!(mlirAttributeIsADenseI64Array(self.raw))
            .then(|| positions().map(|i| call!(mlirDenseI64ArrayGetElement(self.raw, i))).collect())
    }

    /// The items of an array.
    pub fn items(self) -> Vec<Self> {
        if !call!(mlirAttributeIsAArray(self.raw)) {
            return Vec::new();
        }
        let count = call!(mlirArrayAttrGetNumElements(self.raw));
        (0..count).map(|i| Self::expect(call!(mlirArrayAttrGetElement(self.raw, i)))).collect()
    }

    /// One entry of a dictionary.
    pub fn get(self, name: &str) -> Option<Self> {
        call!(mlirAttributeIsADictionary(self.raw))
            .then(|| Self::wrap(call!(mlirDictionaryAttrGetElementByName(self.raw, string_ref(name)))))?
    }

    /// The entries of a dictionary.
    pub fn entries(self) -> Vec<(&'a str, Self)> {
        if !call!(mlirAttributeIsADictionary(self.raw)) {
            return Vec::new();
        }
        let count = call!(mlirDictionaryAttrGetNumElements(self.raw));
        (0..count).map(|i| Self::entry(call!(mlirDictionaryAttrGetElement(self.raw, i)))).collect()
    }

    pub(crate) fn entry(named: mlir_sys::MlirNamedAttribute) -> (&'a str, Self) {
        (owned_by_context(call!(mlirIdentifierStr(named.name))), Self::expect(named.attribute))
    }

    /// An affine map's count of dimensions, and its results.
    pub fn affine_map(self) -> Option<(usize, Vec<AffineExpr<'a>>)> {
        let map =
            call!(mlirAttributeIsAAffineMap(self.raw)).then(|| call!(mlirAffineMapAttrGetValue(self.raw)))?;
        let results = (0..call!(mlirAffineMapGetNumResults(map)))
            .map(|i| AffineExpr::expect(call!(mlirAffineMapGetResult(map, i))));
        Some((call!(mlirAffineMapGetNumDims(map)) as usize, results.collect()))
    }

    /// The last word of an enum, such as `x` in `#gpu<dim x>` or `#gpu.thread<x>`.
    pub fn keyword(self) -> String {
        self.to_string().trim_end_matches('>').rsplit(['<', ' ']).next().unwrap_or_default().to_owned()
    }
}

impl<'a> AffineExpr<'a> {
    /// What the expression is.
    pub fn node(self) -> AffineNode<'a> {
        let raw = self.raw;
        if call!(mlirAffineExprIsAConstant(raw)) {
            return AffineNode::Constant(call!(mlirAffineConstantExprGetValue(raw)));
        } else if call!(mlirAffineExprIsADim(raw)) {
            return AffineNode::Dim(call!(mlirAffineDimExprGetPosition(raw)) as usize);
        } else if call!(mlirAffineExprIsASymbol(raw)) {
            return AffineNode::Symbol(call!(mlirAffineSymbolExprGetPosition(raw)) as usize);
        }
        let node = if call!(mlirAffineExprIsAAdd(raw)) {
            AffineNode::Add
        } else if call!(mlirAffineExprIsAMul(raw)) {
            AffineNode::Mul
        } else if call!(mlirAffineExprIsAMod(raw)) {
            AffineNode::Mod
        } else if call!(mlirAffineExprIsAFloorDiv(raw)) {
            AffineNode::FloorDiv
        } else {
            AffineNode::CeilDiv
        };
        node(
            Self::expect(call!(mlirAffineBinaryOpExprGetLHS(raw))),
            Self::expect(call!(mlirAffineBinaryOpExprGetRHS(raw))),
        )
    }
}
