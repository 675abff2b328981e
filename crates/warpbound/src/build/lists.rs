//! Several operands or values, in the shape that the caller chose.

use super::{Operand, Value, operand::Input};

/// One [`Operand`], or several: `()`, a tuple of up to four, an array or a `Vec`. Only this crate implements it.
pub trait Operands<'b> {
    /// The same shape, with a [`Value`] for each.
    type Values: Values<'b>;

    #[doc(hidden)]
    fn into_inputs(self) -> Vec<Input<'b>>;
}

/// One [`Value`], or several in any shape that [`Operands`] can have. Only this crate implements it.
pub trait Values<'b>: Operands<'b, Values = Self> {
    /// There must be one for each place of the shape.
    #[doc(hidden)]
    fn from_values(values: Vec<Value<'b>>) -> Self;
}

impl<'b, T: Operand<'b>> Operands<'b> for T {
    type Values = Value<'b>;

    fn into_inputs(self) -> Vec<Input<'b>> {
        vec![self.into_input()]
    }
}

impl<'b> Values<'b> for Value<'b> {
    fn from_values(values: Vec<Value<'b>>) -> Self {
        values[0]
    }
}

impl<'b, T: Operand<'b>, const N: usize> Operands<'b> for [T; N] {
    type Values = [Value<'b>; N];

    fn into_inputs(self) -> Vec<Input<'b>> {
        self.map(T::into_input).into()
    }
}

impl<'b, const N: usize> Values<'b> for [Value<'b>; N] {
    fn from_values(values: Vec<Value<'b>>) -> Self {
        std::array::from_fn(|position| values[position])
    }
}

impl<'b, T: Operand<'b>> Operands<'b> for Vec<T> {
    type Values = Vec<Value<'b>>;

    fn into_inputs(self) -> Vec<Input<'b>> {
        self.into_iter().map(T::into_input).collect()
    }
}

impl<'b> Values<'b> for Vec<Value<'b>> {
    fn from_values(values: Vec<Value<'b>>) -> Self {
        values
    }
}

impl<'b> Operands<'b> for () {
    type Values = ();

    fn into_inputs(self) -> Vec<Input<'b>> {
        Vec::new()
    }
}

impl<'b> Values<'b> for () {
    fn from_values(_: Vec<Value<'b>>) {}
}

/// `Value<'b>`, once for each type of a tuple.
macro_rules! value_for {
    ($item:ident, $b:lifetime) => { Value<$b> };
}
pub(super) use value_for;

macro_rules! tuple {
    ($($position:tt $item:ident),*) => {
        impl<'b, $($item: Operand<'b>),*> Operands<'b> for ($($item),*) {
            type Values = ($(value_for!($item, 'b)),*);

            fn into_inputs(self) -> Vec<Input<'b>> {
                vec![$(self.$position.into_input()),*]
            }
        }

        impl<'b> Values<'b> for ($(value_for!($item, 'b)),*) {
            fn from_values(values: Vec<Value<'b>>) -> Self {
                ($(values[$position]),*)
            }
        }
    };
}

tuple!(0 A, 1 B);
tuple!(0 A, 1 B, 2 C);
tuple!(0 A, 1 B, 2 C, 3 D);
