//! What can stand for a value, and how a Rust number gets its type.

use super::{
    Scalar, Value,
    scalar::Class,
    site::{Outcome, Site, Stop, mistake},
    value::{Kind, Made},
};
use melior::{
    dialect::arith,
    ir::attribute::{FloatAttribute, IntegerAttribute},
};
use std::{fmt, ptr};

/// A [`Value`], or a Rust number or `bool`. Only this crate implements it.
pub trait Operand<'b> {
    #[doc(hidden)]
    fn into_input(self) -> Input<'b>;
}

/// An operand as it was given. No other crate can name it, which seals the traits that do.
#[derive(Clone, Copy, Debug)]
pub enum Input<'b> {
    Literal(Literal),
    Value(Value<'b>),
}

/// A Rust number.
#[derive(Clone, Copy, Debug)]
pub struct Literal {
    pub(super) number: Number,
    /// Its type where no other is asked for.
    own: Scalar,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Number {
    Boolean(bool),
    Integer(i128),
    Float(f64),
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Boolean(boolean) => write!(f, "{boolean}"),
            Self::Integer(integer) => write!(f, "{integer}"),
            Self::Float(float) => write!(f, "{float:?}"),
        }
    }
}

impl<'b> Operand<'b> for Value<'b> {
    fn into_input(self) -> Input<'b> {
        Input::Value(self)
    }
}

macro_rules! literals {
    ($variant:ident as $wide:ty: $($rust:ty => $own:ident),*) => {$(
        impl<'b> Operand<'b> for $rust {
            fn into_input(self) -> Input<'b> {
                Input::Literal(Literal { number: Number::$variant(self as $wide), own: Scalar::$own })
            }
        }
    )*};
}

literals!(Boolean as bool: bool => Bool);
literals!(Integer as i128: i8 => I8, i16 => I16, i32 => I32, i64 => I64, isize => Index);
literals!(Integer as i128: u8 => U8, u16 => U16, u32 => U32, u64 => U64, usize => Index);
literals!(Float as f64: f32 => F32, f64 => F64);

/// An operand that may be used where it was checked.
#[derive(Clone, Copy)]
pub(super) enum Checked<'b> {
    Literal(Literal),
    Made(Made<'b>),
}

/// In these, `role` says what an operand is for, as the subject of a sentence.
impl<'b> Site<'b> {
    /// Checks that an operand can be used in the innermost body.
    pub fn check(self, input: Input<'b>) -> Outcome<Checked<'b>> {
        let value = match input {
            Input::Literal(literal) => return Ok(Checked::Literal(literal)),
            Input::Value(value) => value,
        };
        if !ptr::eq(value.builder, self.builder) {
            return mistake!("a value belongs to another builder");
        }
        let made = value.made.ok_or(Stop::Earlier)?;
        match self.builder.scopes.borrow().ended(value.scope) {
            Some(origin) => mistake!("a value is used outside {origin}, which made it"),
            None => Ok(Checked::Made(made)),
        }
    }

    pub fn check_all(self, inputs: &[Input<'b>]) -> Outcome<Vec<Checked<'b>>> {
        inputs.iter().map(|&input| self.check(input)).collect()
    }

    /// An operand of any type.
    pub fn any(self, operand: impl Operand<'b>) -> Outcome<Made<'b>> {
        self.as_it_is(self.check(operand.into_input())?)
    }

    /// An operand that must be this type of number.
    pub fn number(self, input: Input<'b>, scalar: Scalar, role: &str) -> Outcome<Made<'b>> {
        self.as_kind(self.check(input)?, self.kind(scalar), role)
    }

    pub fn as_it_is(self, operand: Checked<'b>) -> Outcome<Made<'b>> {
        self.as_kind(operand, self.own_kind(operand), "a number")
    }

    pub fn as_kind(self, operand: Checked<'b>, kind: Kind<'b>, role: &str) -> Outcome<Made<'b>> {
        match operand {
            Checked::Literal(literal) => self.constant(literal.number, kind, role),
            Checked::Made(made) if made.kind == kind => Ok(made),
            Checked::Made(made) => mistake!("{role} has type {}, but must be {kind}", made.kind),
        }
    }

    /// Operands that must have one type: that of the first value among them, or else of the first number.
    pub fn alike<const N: usize>(self, operands: [Checked<'b>; N], role: &str) -> Outcome<[Made<'b>; N]> {
        let first_value = operands.iter().find(|operand| matches!(operand, Checked::Made(_)));
        let kind = self.own_kind(*first_value.unwrap_or(&operands[0]));
        let mut made = Vec::new();
        for operand in operands {
            made.push(self.as_kind(operand, kind, role)?);
        }
        Ok(std::array::from_fn(|position| made[position]))
    }

    /// As many operands as there are kinds. `what` names one of them.
    pub fn as_kinds(
        self,
        operands: &[Checked<'b>],
        kinds: &[Kind<'b>],
        what: &str,
    ) -> Outcome<Vec<Made<'b>>> {
        if operands.len() != kinds.len() {
            return mistake!("the number of {what}s is {}, but must be {}", operands.len(), kinds.len());
        }
        let mut made = Vec::new();
        for (position, (&operand, &kind)) in operands.iter().zip(kinds).enumerate() {
            made.push(self.as_kind(operand, kind, &format!("{what} {position}"))?);
        }
        Ok(made)
    }

    fn own_kind(self, operand: Checked<'b>) -> Kind<'b> {
        match operand {
            Checked::Literal(literal) => self.kind(literal.own),
            Checked::Made(made) => made.kind,
        }
    }

    /// Any number can be a float, to which it is rounded. An integer type takes only its own values.
    pub fn constant(self, number: Number, kind: Kind<'b>, role: &str) -> Outcome<Made<'b>> {
        let context = self.builder.context;
        let class = kind.number().map(Scalar::class);
        let integers = kind.number().and_then(Scalar::integers);
        let value = match (number, class) {
            (Number::Float(float), Some(Class::Float)) => FloatAttribute::new(context, kind.ty, float).into(),
            (Number::Integer(integer), Some(Class::Float)) => {
                FloatAttribute::new(context, kind.ty, integer as f64).into()
            }
            (Number::Boolean(boolean), Some(Class::Boolean)) => {
                IntegerAttribute::new(kind.ty, boolean.into()).into()
            }
            (Number::Integer(integer), _) if integers.is_some_and(|all| all.contains(&integer)) => {
                let spare = i64::BITS - kind.number().map_or(i64::BITS, Scalar::bits);
                // MLIR wants the bits of an integer that has no sign as a signed number.
                IntegerAttribute::new(kind.ty, (integer as i64) << spare >> spare).into()
            }
            _ => return mistake!("{role} is {number}, but must be of type {kind}"),
        };
        self.result_of(arith::constant(context, value, self.location()), kind)
    }
}
