//! What a loop is given: the span of each counter, and a mapping.

use super::{Operand, Value, Values, lists::value_for, operand::Input};
use crate::{
    Error,
    forall::{Mapping, Place, Unit},
};
use std::ops::Range;

/// The values of a loop's counter: from a lower bound, in steps, while below an upper bound.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Span<'b> {
    pub(super) lower: Input<'b>,
    pub(super) upper: Input<'b>,
    pub(super) step: Input<'b>,
}

/// `lower..upper`, where one may be a Rust number and the other a value.
pub fn span<'b>(lower: impl Operand<'b>, upper: impl Operand<'b>) -> Span<'b> {
    Span { lower: lower.into_input(), upper: upper.into_input(), step: 1.into_input() }
}

impl<'b> Span<'b> {
    /// The same with this step, which must be positive.
    pub fn step(self, step: impl Operand<'b>) -> Self {
        Self { step: step.into_input(), ..self }
    }
}

/// A [`Span`], a range such as `1..8`, or a count from zero. Its values must be of type `Index`.
pub trait IntoSpan<'b> {
    /// The span.
    fn into_span(self) -> Span<'b>;
}

impl<'b> IntoSpan<'b> for Span<'b> {
    fn into_span(self) -> Self {
        self
    }
}

impl<'b, T: Operand<'b>> IntoSpan<'b> for T {
    fn into_span(self) -> Span<'b> {
        span(0, self)
    }
}

impl<'b, T: Operand<'b>> IntoSpan<'b> for Range<T> {
    fn into_span(self) -> Span<'b> {
        span(self.start, self.end)
    }
}

/// One [`IntoSpan`], or one for each dimension: a tuple of up to four, an array or a `Vec`. Only this crate
/// implements it.
pub trait IntoSpans<'b> {
    /// The same shape, with a counter for each.
    type Counters: Values<'b>;

    #[doc(hidden)]
    fn into_spans(self) -> Spans<'b>;
}

/// No other crate can name it, which seals [`IntoSpans`].
pub struct Spans<'b> {
    pub(super) each: Vec<Span<'b>>,
}

impl<'b, T: IntoSpan<'b>> IntoSpans<'b> for T {
    type Counters = Value<'b>;

    fn into_spans(self) -> Spans<'b> {
        Spans { each: vec![self.into_span()] }
    }
}

impl<'b, T: IntoSpan<'b>, const N: usize> IntoSpans<'b> for [T; N] {
    type Counters = [Value<'b>; N];

    fn into_spans(self) -> Spans<'b> {
        Spans { each: self.map(T::into_span).into() }
    }
}

impl<'b, T: IntoSpan<'b>> IntoSpans<'b> for Vec<T> {
    type Counters = Vec<Value<'b>>;

    fn into_spans(self) -> Spans<'b> {
        Spans { each: self.into_iter().map(T::into_span).collect() }
    }
}

macro_rules! tuple {
    ($($position:tt $item:ident),*) => {
        impl<'b, $($item: IntoSpan<'b>),*> IntoSpans<'b> for ($($item),*) {
            type Counters = ($(value_for!($item, 'b)),*);

            fn into_spans(self) -> Spans<'b> {
                Spans { each: vec![$(self.$position.into_span()),*] }
            }
        }
    };
}

tuple!(0 A, 1 B);
tuple!(0 A, 1 B, 2 C);
tuple!(0 A, 1 B, 2 C, 3 D);

/// A [`Mapping`], or just a [`Unit`].
pub trait IntoMapping {
    /// The mapping for a loop with this many dimensions.
    fn into_mapping(self, rank: usize) -> Result<Mapping, Error>;
}

impl IntoMapping for Mapping {
    fn into_mapping(self, _: usize) -> Result<Mapping, Error> {
        Ok(self)
    }
}

/// The last dimension is the fastest. Up to three go to x, y and z; more, and those of lanes, are linear.
impl IntoMapping for Unit {
    fn into_mapping(self, rank: usize) -> Result<Mapping, Error> {
        let axes = [Place::X, Place::Y, Place::Z];
        let is_linear = self == Self::Lane || rank > axes.len();
        let place = |digit: usize| {
            if is_linear { Place::Linear(digit.try_into().unwrap_or(u8::MAX)) } else { axes[digit] }
        };
        Mapping::new(self, (0..rank).rev().map(place))
    }
}
