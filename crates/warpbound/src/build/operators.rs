//! The operators and methods of numbers.

use super::{Builder, Operand, Scalar, Value, arithmetic::*};
use std::ops;

impl<'b> Builder<'b> {
    /// A number as a value of this type. Of a [`Value`], it only checks the type.
    #[track_caller]
    #[must_use]
    pub fn constant(&'b self, scalar: Scalar, number: impl Operand<'b>) -> Value<'b> {
        self.site().value(|site| site.number(number.into_input(), scalar, "a constant"))
    }
}

/// On the left, only `i64` and `f64` are allowed. With more, Rust could not tell the type of `2.0 * x`.
macro_rules! operators {
    ($($trait:ident $method:ident $assigning:ident $assign:ident: $how:ident $rule:ident, $($left:ty)*;)*) => {$(
        impl<'b, T: Operand<'b>> ops::$trait<T> for Value<'b> {
            type Output = Self;

            #[track_caller]
            fn $method(self, right: T) -> Self {
                self.builder.site().$how($rule, [self.into_input(), right.into_input()])
            }
        }

        impl<'b, T: Operand<'b>> ops::$assigning<T> for Value<'b> {
            #[track_caller]
            fn $assign(&mut self, right: T) {
                *self = ops::$trait::$method(*self, right);
            }
        }

        $(impl<'b> ops::$trait<Value<'b>> for $left {
            type Output = Value<'b>;

            #[track_caller]
            fn $method(self, right: Value<'b>) -> Value<'b> {
                right.builder.site().$how($rule, [self.into_input(), right.into_input()])
            }
        })*
    )*};
}

operators! {
    Add add AddAssign add_assign: apply ADD, i64 f64;
    Sub sub SubAssign sub_assign: apply SUB, i64 f64;
    Mul mul MulAssign mul_assign: apply MUL, i64 f64;
    Div div DivAssign div_assign: apply DIV, i64 f64;
    Rem rem RemAssign rem_assign: apply REM, i64 f64;
    BitAnd bitand BitAndAssign bitand_assign: apply AND, i64;
    BitOr bitor BitOrAssign bitor_assign: apply OR, i64;
    BitXor bitxor BitXorAssign bitxor_assign: apply XOR, i64;
    Shl shl ShlAssign shl_assign: shift SHL, i64;
    Shr shr ShrAssign shr_assign: shift SHR, i64;
}

impl ops::Neg for Value<'_> {
    type Output = Self;

    #[track_caller]
    fn neg(self) -> Self {
        self.builder.site().value(|site| site.negate(self))
    }
}

impl ops::Not for Value<'_> {
    type Output = Self;

    #[track_caller]
    fn not(self) -> Self {
        self.builder.site().value(|site| site.invert(self))
    }
}

macro_rules! methods {
    ($($(#[$doc:meta])* $method:ident($($operand:ident),*): $how:ident $rule:ident;)*) => {
        /// Numbers.
        impl<'b> Value<'b> {$(
            $(#[$doc])*
            #[track_caller]
            #[must_use]
            pub fn $method(self, $($operand: impl Operand<'b>),*) -> Self {
                self.builder.site().$how($rule, [self.into_input(), $($operand.into_input()),*])
            }
        )*}
    };
}

methods! {
    /// `==`, as a `Bool`.
    eq(other): compare EQ;
    /// `!=`, which alone of the comparisons holds for a NaN.
    ne(other): compare NE;
    /// `<`.
    lt(other): compare LT;
    /// `<=`.
    le(other): compare LE;
    /// `>`.
    gt(other): compare GT;
    /// `>=`.
    ge(other): compare GE;
    /// The lesser. Beside a NaN, that is the other number.
    min(other): apply MIN;
    /// The greater. Beside a NaN, that is the other number.
    max(other): apply MAX;
    /// The quotient of integers, rounded up.
    div_ceil(divisor): apply DIV_CEIL;
    /// A float to a power.
    powf(exponent): apply POWF;
    /// `self * factor + addend` of floats, rounded once.
    mul_add(factor, addend): apply MUL_ADD;
    /// The magnitude of a float or a signed integer.
    abs(): apply ABS;
    /// How many bits of an integer are set, in its own type.
    count_ones(): apply COUNT_ONES;
    /// The square root of a float.
    sqrt(): apply SQRT;
    /// e to the power of a float.
    exp(): apply EXP;
    /// The natural logarithm of a float.
    ln(): apply LN;
    /// The sine of a float.
    sin(): apply SIN;
    /// The cosine of a float.
    cos(): apply COS;
    /// The hyperbolic tangent of a float.
    tanh(): apply TANH;
    /// A float, rounded down.
    floor(): apply FLOOR;
    /// A float, rounded up.
    ceil(): apply CEIL;
}
