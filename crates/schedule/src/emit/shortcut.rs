//! The host's test for the fast version of a kernel, and what that version is given.

use super::{guard::Guard, launch::flat_view};
use crate::{
    fusion::Kernel,
    graph::{Layout, Size, TensorId},
    numbers::Arithmetic,
    read::{Program, Sizes, shaped},
    rewrites::shape_text,
    schedules::Shortcut,
};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use warpbound_ir::{Builder, DYNAMIC, Value};
use warpbound_ops::{OpKind, Predicate, memref, prelude::*};

/// What the fast version of a kernel is written from.
pub struct Fast<'a> {
    /// By tensor, as it reads and writes them.
    pub buffers: Vec<Option<Value<'a>>>,
    /// The shapes of those whose buffer is a view with one dimension.
    pub flattened: FxHashMap<TensorId, Vec<Size>>,
    /// Inserts before the test.
    pub host: Builder<'a>,
    /// By divisor.
    reciprocals: RefCell<FxHashMap<Value<'a>, Value<'a>>>,
    /// The run-time sizes that have been computed, by the unit that they are counted in.
    sizes: RefCell<FxHashMap<(Size, i64), Value<'a>>>,
}

/// The two arms of the test.
pub struct Versions<'a> {
    pub fast: Fast<'a>,
    pub test: Guard<'a>,
}

/// All that a test is written from.
#[derive(Clone, Copy)]
pub struct Tester<'t, 'a> {
    pub program: &'t Program<'a>,
    pub sizes: &'t Sizes<'a>,
    pub kernel: &'t Kernel,
    pub buffers: &'t [Option<Value<'a>>],
    pub shortcut: &'t Shortcut,
}

impl<'a> Tester<'_, 'a> {
    pub fn write(self, at: Builder<'a>) -> Versions<'a> {
        let test = Guard::on(at, self.condition(at));
        let host = Builder::before(test.holds.parent().expect("the arm of a branch"));
        let (flattened, reciprocals, sizes) = Default::default();
        let mut fast = Fast { buffers: self.buffers.to_vec(), flattened, host, reciprocals, sizes };
        for &tensor in self.kernel.inputs.iter().chain(&self.kernel.outputs) {
            let Some(buffer) = self.buffers[tensor] else { continue };
            if self.shortcut.unit_strides.contains(&tensor) {
                fast.buffers[tensor] = Some(with_unit_stride(test.holds, buffer));
            } else if self.can_flatten(tensor, buffer) {
                fast.buffers[tensor] = Some(flat_view(test.holds, buffer));
                fast.flattened.insert(tensor, self.shortcut.shape_of(&self.program.graph, tensor));
            }
        }
        Versions { fast, test }
    }

    fn condition(self, at: Builder<'a>) -> Value<'a> {
        let size = |size: &Size| self.sizes.write(at, size);
        let is_small =
            |count: &Size| at.compare(Predicate::Ule, size(count), at.index(Shortcut::MOST_ELEMENTS));
        let mut conditions = vec![is_small(&self.kernel.rows)];
        if !self.kernel.columns.is(1) {
            conditions.push(is_small(&self.kernel.columns));
        }
        if let Some(divided) = &self.shortcut.run.divides {
            let left_over = at.remainder(size(divided), at.index(self.shortcut.run.length));
            conditions.push(at.compare(Predicate::Eq, left_over, at.index(0)));
        }
        for equal in &self.shortcut.equal {
            conditions.push(at.compare(Predicate::Eq, self.sizes.value(equal.symbol), size(&equal.count)));
        }
        for buffer in self.shortcut.unit_strides.iter().filter_map(|&tensor| self.buffers[tensor]) {
            conditions.push(at.compare(Predicate::Eq, last_stride(at, buffer), at.index(1)));
        }
        conditions
            .into_iter()
            .reduce(|all, one| at.binary(OpKind::ArithAndi, all, one))
            .expect("one condition")
    }

    /// In a flat view, an element that is read in order needs no subscripts, and so no division.
    fn can_flatten(self, tensor: TensorId, buffer: Value<'a>) -> bool {
        let has_run_time_strides =
            shaped(buffer).is_some_and(|ty| ty.shape.iter().skip(1).any(|&size| size == DYNAMIC));
        let is_whole = self.program.arrays[tensor].corner.is_none();
        has_run_time_strides && is_whole && self.program.graph.tensors[tensor].layout == Layout::Dense
    }
}

impl<'a> Fast<'a> {
    /// How many units a run-time size has. The host computes it.
    pub fn size(&self, sizes: &Sizes<'a>, size: &Size, unit: i64) -> Value<'a> {
        let compute = || self.host.quotient(sizes.write(self.host, size), self.host.index(unit));
        *self.sizes.borrow_mut().entry((size.clone(), unit)).or_insert_with(compute)
    }

    /// Divides a number below 2^31 by a size of the host, with one multiplication.
    ///
    /// The host rounds `2^63 / divisor` up. That is less than 1 too much, so the product with the dividend is less
    /// than `2^31` too much, which cannot reach the next multiple of `2^63` from a true remainder.
    pub fn quotient(&self, at: Builder<'a>, dividend: Value<'a>, divisor: Value<'a>) -> Value<'a> {
        let host = self.host;
        let reciprocal = *self.reciprocals.borrow_mut().entry(divisor).or_insert_with(|| {
            // Nothing is launched for a size of zero.
            let divisor = host.with_constant(OpKind::ArithMaxsi, divisor, 1);
            host.plus(host.quotient(host.index(i64::MAX), divisor), host.index(1))
        });
        let [word, long, wide] = [32, 64, 128].map(|bits| at.context.int(bits));
        let doubled = at.with_constant(OpKind::ArithShli, at.resize_unsigned(dividend, word), 1);
        let factors =
            [doubled, at.resize_unsigned(reciprocal, long)].map(|factor| at.resize_unsigned(factor, wide));
        let product = at.binary(OpKind::ArithMuli, factors[0], factors[1]);
        let quotient = at.resize_unsigned(at.with_constant(OpKind::ArithShrui, product, 64), word);
        at.resize_unsigned(quotient, dividend.ty())
    }
}

/// What a quotient of [`Fast::quotient`] leaves.
pub fn small_remainder<'a>(
    at: Builder<'a>,
    dividend: Value<'a>,
    divisor: Value<'a>,
    quotient: Value<'a>,
) -> Value<'a> {
    let [dividend_bits, divisor, quotient] =
        [dividend, divisor, quotient].map(|number| at.resize_unsigned(number, at.context.int(32)));
    let wholes = at.binary(OpKind::ArithMuli, quotient, divisor);
    at.resize_unsigned(at.binary(OpKind::ArithSubi, dividend_bits, wholes), dividend.ty())
}

fn last_stride<'a>(at: Builder<'a>, buffer: Value<'a>) -> Value<'a> {
    let ty = buffer.ty().memref().expect("a memref with strides");
    let numbers = vec![at.context.index(); ty.shape.len()];
    let fields = memref::ExtractStridedMetadata::new(at, ty.element.buffer(&[], ty.memory_space), buffer);
    fields.sizes_types(&numbers).strides_types(&numbers).build().strides()[ty.shape.len() - 1]
}

fn with_unit_stride<'a>(at: Builder<'a>, buffer: Value<'a>) -> Value<'a> {
    let ty = buffer.ty().memref().expect("a memref with strides");
    let layout = ty.strided_layout().expect("a memref with strides");
    let text = |number: i64| if number == DYNAMIC { "?".to_owned() } else { number.to_string() };
    let outer: String =
        layout.strides[..ty.shape.len() - 1].iter().map(|&stride| text(stride) + ", ").collect();
    let space = ty.memory_space.map_or(String::new(), |space| format!(", {}", space.text()));
    let (shape, offset) = (shape_text(&ty.shape, ty.element), text(layout.offset));
    let cast =
        at.context.parse_type(&format!("memref<{shape}, strided<[{outer}1], offset: {offset}>{space}>"));
    memref::Cast::new(at, cast, buffer).value()
}
