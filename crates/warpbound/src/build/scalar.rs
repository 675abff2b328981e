//! The types of numbers.

use melior::{
    Context,
    ir::{Type, r#type::IntegerType},
};
use std::{fmt, ops::RangeInclusive};

/// The type of a number. MLIR's integers have no sign, so `I32` and `U32` are both `i32` there, and differ in
/// the ops that the builder chooses for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Scalar {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    /// The type of counters, subscripts and sizes: signed, and 64 bits wide.
    Index,
    F16,
    BF16,
    F32,
    F64,
}

use Scalar::*;

/// The types for which an operator is the same op.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Boolean,
    Signed,
    Unsigned,
    Float,
}

impl Scalar {
    /// The same type in MLIR.
    pub fn to_melior(self, context: &Context) -> Type<'_> {
        match self {
            Index => Type::index(context),
            F16 => Type::float16(context),
            BF16 => Type::bfloat16(context),
            F32 => Type::float32(context),
            F64 => Type::float64(context),
            _ => IntegerType::new(context, self.bits()).into(),
        }
    }

    /// An integer that comes from MLIR counts as signed.
    pub(super) fn from_melior<'c>(context: &'c Context, ty: Type<'c>) -> Option<Self> {
        let candidates = [Bool, I8, I16, I32, I64, Index, F16, BF16, F32, F64];
        candidates.into_iter().find(|scalar| scalar.to_melior(context) == ty)
    }

    pub(super) fn class(self) -> Class {
        match self {
            Bool => Class::Boolean,
            I8 | I16 | I32 | I64 | Index => Class::Signed,
            U8 | U16 | U32 | U64 => Class::Unsigned,
            F16 | BF16 | F32 | F64 => Class::Float,
        }
    }

    pub(super) fn bits(self) -> u32 {
        match self {
            Bool => 1,
            I8 | U8 => 8,
            I16 | U16 | F16 | BF16 => 16,
            I32 | U32 | F32 => 32,
            I64 | U64 | Index | F64 => 64,
        }
    }

    /// The values of an integer type.
    pub(super) fn integers(self) -> Option<RangeInclusive<i128>> {
        let count = 1i128 << self.bits();
        match self.class() {
            Class::Signed => Some(-count / 2..=count / 2 - 1),
            Class::Unsigned => Some(0..=count - 1),
            Class::Boolean | Class::Float => None,
        }
    }
}

/// As Rust spells it.
impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
