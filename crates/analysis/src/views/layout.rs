//! How the offset, sizes and strides of a view follow from its source's.

use super::{ByteView, Collapse, Expand, Mixed, Reinterpret, Slice};

/// A kind of number that layouts can be computed in.
pub trait Arithmetic<'a> {
    /// A symbolic expression, say, or the result of an op.
    type Number: Copy;

    /// A constant or an operand.
    fn number(&mut self, entry: Mixed<'a>) -> Self::Number;

    /// `left + right`.
    fn add(&mut self, left: Self::Number, right: Self::Number) -> Self::Number;

    /// `left * right`.
    fn mul(&mut self, left: Self::Number, right: Self::Number) -> Self::Number;

    /// [`Self::number`] of each entry, in order.
    fn numbers(&mut self, entries: &[Mixed<'a>]) -> Vec<Self::Number> {
        entries.iter().map(|&entry| self.number(entry)).collect()
    }
}

/// An [`Arithmetic`] that can also choose between two numbers at run time.
pub trait Choice<'a>: Arithmetic<'a> {
    /// The outcome of a test.
    type Condition;

    /// `number == 1`.
    fn is_one(&mut self, number: Self::Number) -> Self::Condition;

    /// `if condition { yes } else { no }`.
    fn select(&mut self, condition: Self::Condition, yes: Self::Number, no: Self::Number) -> Self::Number;
}

/// Where the elements of a memref are, counted in elements from its base.
#[derive(Clone)]
pub struct Layout<N> {
    /// Of the first element.
    pub offset: N,
    /// Of each dimension.
    pub sizes: Vec<N>,
    /// From one element to the next, along each dimension.
    pub strides: Vec<N>,
}

/// The strides of a buffer of these sizes without gaps: `[2, 3, 4]` gives `[12, 4, 1]`.
pub fn row_major_strides<'a, A: Arithmetic<'a>>(arithmetic: &mut A, sizes: &[A::Number]) -> Vec<A::Number> {
    let one = arithmetic.number(Mixed::Constant(1));
    nested_strides(arithmetic, one, sizes)
}

/// The strides of dimensions that each step over the whole of the next.
fn nested_strides<'a, A: Arithmetic<'a>>(
    arithmetic: &mut A,
    innermost: A::Number,
    sizes: &[A::Number],
) -> Vec<A::Number> {
    let mut strides = Vec::with_capacity(sizes.len());
    let mut stride = innermost;
    for &size in sizes.iter().rev() {
        strides.push(stride);
        stride = arithmetic.mul(stride, size);
    }
    strides.reverse();
    strides
}

impl<'a> Reinterpret<'a> {
    /// The view's layout, which owes nothing to the source's.
    pub fn layout<A: Arithmetic<'a>>(&self, arithmetic: &mut A) -> Layout<A::Number> {
        Layout {
            offset: arithmetic.number(self.offset),
            sizes: arithmetic.numbers(&self.sizes),
            strides: arithmetic.numbers(&self.strides),
        }
    }
}

impl<'a> ByteView<'a> {
    /// The view's layout, counted from its own base.
    pub fn layout<A: Arithmetic<'a>>(&self, arithmetic: &mut A) -> Layout<A::Number> {
        let offset = arithmetic.number(Mixed::Constant(0));
        let sizes = arithmetic.numbers(&self.sizes);
        let strides = row_major_strides(arithmetic, &sizes);
        Layout { offset, sizes, strides }
    }
}

impl<'a> Slice<'a> {
    /// The view's layout. Each start moves the offset, and each step multiplies a stride.
    pub fn layout<A: Arithmetic<'a>>(
        &self,
        arithmetic: &mut A,
        source_offset: A::Number,
        source_strides: &[A::Number],
    ) -> Layout<A::Number> {
        let starts = arithmetic.numbers(&self.starts);
        let sizes = arithmetic.numbers(&self.sizes);
        let steps = arithmetic.numbers(&self.steps);
        let mut view = Layout { offset: source_offset, sizes: Vec::new(), strides: Vec::new() };
        for (dim, &start) in starts.iter().enumerate() {
            let skipped = arithmetic.mul(start, source_strides[dim]);
            view.offset = arithmetic.add(view.offset, skipped);
            if self.kept.contains(&dim) {
                view.sizes.push(sizes[dim]);
                view.strides.push(arithmetic.mul(steps[dim], source_strides[dim]));
            }
        }
        view
    }
}

impl<'a> Expand<'a> {
    /// The view's layout. The last dimension of a group has the stride of the one that was split.
    pub fn layout<A: Arithmetic<'a>>(
        &self,
        arithmetic: &mut A,
        source: &Layout<A::Number>,
    ) -> Layout<A::Number> {
        let sizes = arithmetic.numbers(&self.sizes);
        let mut strides = Vec::with_capacity(sizes.len());
        for (group, &stride) in self.groups.iter().zip(&source.strides).rev() {
            let group_sizes: Vec<_> = group.iter().map(|&dim| sizes[dim]).collect();
            strides.splice(0..0, nested_strides(arithmetic, stride, &group_sizes));
        }
        Layout { offset: source.offset, sizes, strides }
    }
}

impl Collapse {
    /// The view's layout. A group has the stride of its last dimension whose size is not one: the
    /// stride of a unit dimension may be anything.
    pub fn layout<'a, A: Choice<'a>>(
        &self,
        arithmetic: &mut A,
        source: &Layout<A::Number>,
    ) -> Layout<A::Number> {
        let mut view = Layout { offset: source.offset, sizes: Vec::new(), strides: Vec::new() };
        for group in &self.groups {
            let Some((&outermost, inner_dims)) = group.split_first() else { continue };
            let mut size = source.sizes[outermost];
            let mut stride = source.strides[outermost];
            for &inner in inner_dims {
                let is_unit = arithmetic.is_one(source.sizes[inner]);
                size = arithmetic.mul(size, source.sizes[inner]);
                stride = arithmetic.select(is_unit, stride, source.strides[inner]);
            }
            view.sizes.push(size);
            view.strides.push(stride);
        }
        view
    }
}
