//! Values, and what the builder knows of their types.

use super::{Builder, Scalar, scalar::Class, scopes::ScopeId};
use melior::{
    Context,
    ir::{self, ShapedTypeLike, Type, r#type::MemRefType},
};
use std::fmt;

/// A number or a buffer of the program. It can be used until the end of the body that made it.
///
/// Numbers have Rust's operators, with the meaning that they have there, except that integers wrap, and that
/// a division by zero or a shift by the type's width or more is undefined. A value of any other type, which
/// only melior can make, can be loaded, stored, selected and passed on.
#[derive(Clone, Copy)]
pub struct Value<'b> {
    pub(super) builder: &'b Builder<'b>,
    /// `None` if it could not be made, which has been reported.
    pub(super) made: Option<Made<'b>>,
    pub(super) scope: ScopeId,
}

impl Value<'_> {
    /// The type of a number, or of a buffer's elements. A value that has failed has none.
    pub fn scalar(self) -> Option<Scalar> {
        self.made?.kind.scalar
    }

    /// How many dimensions it has, if it is a buffer.
    pub fn rank(self) -> Option<usize> {
        Some(self.made?.kind.buffer()?.rank())
    }
}

impl fmt::Debug for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.made {
            Some(made) => write!(f, "Value({})", made.kind),
            None => f.write_str("Value(failed)"),
        }
    }
}

/// A value that is in the IR.
#[derive(Clone, Copy)]
pub(super) struct Made<'b> {
    pub raw: ir::Value<'b, 'b>,
    pub kind: Kind<'b>,
}

/// A type, with the sign that MLIR does not keep.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Kind<'b> {
    pub ty: Type<'b>,
    /// That of the type itself, or of a buffer's elements.
    pub scalar: Option<Scalar>,
}

impl<'b> Kind<'b> {
    pub fn of_number(context: &'b Context, scalar: Scalar) -> Self {
        Self { ty: scalar.to_melior(context), scalar: Some(scalar) }
    }

    pub fn of_buffer(context: &'b Context, scalar: Scalar, shape: &[i64]) -> Self {
        let ty = MemRefType::new(scalar.to_melior(context), shape, None, None);
        Self { ty: ty.into(), scalar: Some(scalar) }
    }

    pub fn from_melior(context: &'b Context, ty: Type<'b>) -> Self {
        let element = MemRefType::try_from(ty).map_or(ty, |buffer| buffer.element());
        Self { ty, scalar: Scalar::from_melior(context, element) }
    }

    pub fn buffer(self) -> Option<MemRefType<'b>> {
        self.ty.try_into().ok()
    }

    pub fn number(self) -> Option<Scalar> {
        self.scalar.filter(|_| self.buffer().is_none())
    }
}

impl fmt::Display for Kind<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.number(), self.scalar) {
            (Some(number), _) => write!(f, "{number}"),
            (None, Some(element)) if element.class() == Class::Unsigned => {
                write!(f, "{} of {element}", self.ty)
            }
            (None, _) => write!(f, "{}", self.ty),
        }
    }
}
