//! Reading attributes.

use crate::{
    Type, edit,
    ffi::{call, handle, owned_by_context, printable, string_ref},
};
use mlir_sys::{MlirAffineExpr, MlirAttribute, MlirNamedAttribute};
use std::rc::Rc;

handle! {
    /// An attribute. Each reader gives `None`, or nothing, for an attribute of another kind.
    Attr(MlirAttribute)
}
printable!(Attr, mlirAttributePrint);

/// An entry of a dictionary, or an attribute of an op.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct NamedAttr<'a> {
    /// Its name.
    pub name: &'a str,
    /// The attribute.
    pub value: Attr<'a>,
}

/// The two ends of a symbol reference, such as `@kernels::@add`. In `@add` they are the same.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SymbolPath<'a> {
    /// The outermost name.
    pub root: &'a str,
    /// The innermost name.
    pub leaf: &'a str,
}

/// The parts of an affine map.
pub struct AffineMap<'a> {
    /// How many of its inputs are dimensions. The symbols follow them.
    pub dimensions: usize,
    /// How many are symbols.
    pub symbols: usize,
    /// What it computes.
    pub results: Vec<AffineExpr<'a>>,
}

/// The parts of an integer set: the points at which all its constraints hold.
pub struct IntegerSet<'a> {
    /// How many of its inputs are dimensions. The symbols follow them.
    pub dimensions: usize,
    /// The expressions that must be zero.
    pub zeros: Vec<AffineExpr<'a>>,
    /// Those that must not be negative.
    pub naturals: Vec<AffineExpr<'a>>,
}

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

    /// A float, rounded to `f64`.
    pub fn float(self) -> Option<f64> {
        call!(mlirAttributeIsAFloat(self.raw)).then(|| call!(mlirFloatAttrGetValueDouble(self.raw)))
    }

    /// What each element of a `dense<...>` is, if it has some and all are the same.
    pub fn splat(self) -> Option<Self> {
        let is_splat = call!(mlirAttributeIsADenseElements(self.raw))
            && call!(mlirElementsAttrGetNumElements(self.raw)) > 0
            && call!(mlirDenseElementsAttrIsSplat(self.raw));
        is_splat.then(|| Self::expect(call!(mlirDenseElementsAttrGetSplatValue(self.raw))))
    }

    /// `true` or `false`.
    pub fn bool(self) -> Option<bool> {
        call!(mlirAttributeIsABool(self.raw)).then(|| call!(mlirBoolAttrGetValue(self.raw)))
    }

    /// How it is printed, which is all that the C API tells of most dialects' own attributes.
    pub fn text(self) -> Rc<str> {
        edit::remembered_text(self, || self.to_string())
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

    /// A symbol reference.
    pub fn symbol_path(self) -> Option<SymbolPath<'a>> {
        call!(mlirAttributeIsASymbolRef(self.raw)).then(|| SymbolPath {
            root: owned_by_context(call!(mlirSymbolRefAttrGetRootReference(self.raw))),
            leaf: owned_by_context(call!(mlirSymbolRefAttrGetLeafReference(self.raw))),
        })
    }

    /// The outermost name of a symbol reference.
    pub fn symbol(self) -> Option<&'a str> {
        Some(self.symbol_path()?.root)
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
    pub fn entries(self) -> Vec<NamedAttr<'a>> {
        if !call!(mlirAttributeIsADictionary(self.raw)) {
            return Vec::new();
        }
        let count = call!(mlirDictionaryAttrGetNumElements(self.raw));
        (0..count).map(|i| NamedAttr::read(call!(mlirDictionaryAttrGetElement(self.raw, i)))).collect()
    }

    /// The numbers of a `dense<...>` of `i32`.
    pub fn dense_i32s(self) -> Option<Vec<i32>> {
        if !call!(mlirAttributeIsADenseIntElements(self.raw)) {
            return None;
        }
        let shaped = call!(mlirAttributeGetType(self.raw));
        let element = Type::expect(call!(mlirShapedTypeGetElementType(shaped)));
        let count = call!(mlirElementsAttrGetNumElements(self.raw)) as isize;
        (element.is_signless() && element.int_bits() == Some(i32::BITS))
            .then(|| (0..count).map(|i| call!(mlirDenseElementsAttrGetInt32Value(self.raw, i))).collect())
    }

    /// An integer set.
    pub fn integer_set(self) -> Option<IntegerSet<'a>> {
        if !call!(mlirAttributeIsAIntegerSet(self.raw)) {
            return None;
        }
        let raw = call!(mlirIntegerSetAttrGetValue(self.raw));
        let dimensions = call!(mlirIntegerSetGetNumDims(raw)) as usize;
        let mut set = IntegerSet { dimensions, zeros: Vec::new(), naturals: Vec::new() };
        for i in 0..call!(mlirIntegerSetGetNumConstraints(raw)) {
            let list =
                if call!(mlirIntegerSetIsConstraintEq(raw, i)) { &mut set.zeros } else { &mut set.naturals };
            list.push(AffineExpr::expect(call!(mlirIntegerSetGetConstraint(raw, i))));
        }
        Some(set)
    }

    /// An affine map.
    pub fn affine_map(self) -> Option<AffineMap<'a>> {
        if !call!(mlirAttributeIsAAffineMap(self.raw)) {
            return None;
        }
        let map = call!(mlirAffineMapAttrGetValue(self.raw));
        let result = |i| AffineExpr::expect(call!(mlirAffineMapGetResult(map, i)));
        Some(AffineMap {
            dimensions: call!(mlirAffineMapGetNumDims(map)) as usize,
            symbols: call!(mlirAffineMapGetNumSymbols(map)) as usize,
            results: (0..call!(mlirAffineMapGetNumResults(map))).map(result).collect(),
        })
    }
}

impl NamedAttr<'_> {
    pub(crate) fn read(raw: MlirNamedAttribute) -> Self {
        Self {
            name: owned_by_context(call!(mlirIdentifierStr(raw.name))),
            value: Attr::expect(raw.attribute),
        }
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
