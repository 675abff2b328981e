//! Rewrites a product of memrefs:
//!
//! ```text
//! for each chunk of C:
//!     sums = this lane's part of the chunk
//!     for each tile's depth along k:
//!         sums += this lane's parts of A and B there
//!     store the sums
//! ```
//!
//! A lane whose element of A or B is beyond an edge reads that at the edge. Along m or n its sum is then
//! never stored, and along k it takes zero instead.

use super::{
    around::{Carrier, hoist},
    stored::Stored,
};
use crate::{
    cells::{Cell, Span, load_if_all, when_all},
    fragment::{Fragment, sync_lanes, zero},
    multiply::zero_outside,
    spread::{COLUMN, Pair, ROW, Spread},
};
use warpbound_ir::{Builder, Op, Value};
use warpbound_ops::{OpKind, Predicate, memref, prelude::*, scf};
use warpbound_target::matrix::{Operand, Shape};

pub fn rewrite(product: &Stored<'_>) {
    match product.carrier {
        Some(carrier) => Chunk::first_of(product).compute_through(carrier),
        None => {
            let (at, chunk) = Chunk::each_of(product);
            let sums = chunk.add_products(at, chunk.first_sums(at, None));
            chunk.store(at, &sums, None);
            product.op.erase();
        }
    }
    if let Some(fill) = product.fill {
        fill.erase();
    }
}

/// One chunk of a product.
#[derive(Clone)]
struct Chunk<'a, 'p> {
    product: &'p Stored<'a>,
    /// The value of each iterator that a loop has been made for. For m, n and k, it is the first of several.
    counters: Vec<Option<Value<'a>>>,
}

impl<'a, 'p> Chunk<'a, 'p> {
    fn first_of(product: &'p Stored<'a>) -> Self {
        Self { product, counters: vec![None; product.iterators.count] }
    }

    /// Makes the loops over all chunks before the product, and gives a builder inside them.
    fn each_of(product: &'p Stored<'a>) -> (Builder<'a>, Self) {
        let mut at = Builder::before(product.op);
        let mut chunk = Self::first_of(product);
        let mut repeat = |iterator: usize, step: u32| {
            let each = at.repeat(at.index(0), chunk.count(at, iterator), at.index(step.into()));
            chunk.counters[iterator] = Some(each.counter);
            at = each.inside;
        };
        for &iterator in &product.iterators.outer {
            repeat(iterator, 1);
        }
        for axis in [ROW, COLUMN].into_iter().filter(|&axis| !product.is_covered[axis]) {
            repeat(product.iterators.of_matrix(Operand::C)[axis], product.chunk[axis]);
        }
        (at, chunk)
    }

    /// Loads the sums of the only chunk before a loop, carries them through it, and stores them after it.
    fn compute_through(&self, carrier: Carrier<'a>) {
        let product = self.product;
        // Another product may have replaced the loop that was read.
        let old =
            product.op.parent().and_then(Op::cast::<scf::For>).expect("the product is still in its loop");
        hoist(product.operand(Operand::C), old);
        let at = Builder::before(*old).located(product.op.location());
        // The planner has ordered the lanes' accesses of C only where it saw them: in the loop, if that has more.
        let order_lanes = || {
            if !carrier.does_nothing_else {
                sync_lanes(at, self.spread(Operand::C).lanes());
            }
        };
        // A loop with no turn leaves C alone.
        let has_turns = at.compare(Predicate::Slt, old.lower_bound(), old.upper_bound());
        let is_surely_touched = product.fill.is_some()
            || matches!([old.lower_bound(), old.upper_bound()].map(Value::constant), [Some(lower), Some(upper)] if lower < upper);
        let is_touched = (!is_surely_touched).then_some(has_turns);

        order_lanes();
        let mut sums = self.first_sums(at, is_touched);
        let own = old.result_count();
        let initial = [old.init_args(), sums.values.clone()].concat();
        let bounds = [old.lower_bound(), old.upper_bound(), old.step()];
        let results =
            at.located(old.location()).repeat_carrying(bounds, &initial, |inside, counter, carried| {
                let given = [counter].into_iter().chain(carried.iter().copied());
                old.body()
                    .arguments()
                    .into_iter()
                    .zip(given)
                    .for_each(|(argument, value)| argument.replace_with(value));
                let yielded = inside.take_code(old.body());
                let so_far = Fragment { spread: sums.spread.clone(), values: carried[own..].to_vec() };
                [yielded, self.add_products(Builder::before(product.op), so_far).values].concat()
            });
        sums.values = results[own..].to_vec();
        self.store(at, &sums, is_touched);
        order_lanes();
        product.op.erase();
        old.replace_with(&results[..own]);
    }

    fn first_sums(&self, at: Builder<'a>, is_touched: Option<Value<'a>>) -> Fragment<'a> {
        let method = &self.product.method;
        let spread = self.spread(Operand::C);
        if let Some(fill) = self.product.fill {
            return method.widen(at, &Fragment::splat(&spread, fill.inputs()[0]));
        }
        // Another lane is about to write the element at the edge, so none may read that in place of its own.
        let unused = zero(at, method.types.sum);
        let load = |cell: Cell<'a>| {
            load_if_all(at, cell.conditions().chain(is_touched), unused, |at| self.load(at, Operand::C, cell))
        };
        let values = Cell::within(at, &spread, self.spans(at)).into_iter().map(load).collect();
        method.widen(at, &Fragment { spread, values })
    }

    fn store(&self, at: Builder<'a>, sums: &Fragment<'a>, is_touched: Option<Value<'a>>) {
        let at = when_all(at, is_touched);
        let sums = self.product.method.narrow(at, sums);
        for (cell, sum) in Cell::within(at, &sums.spread, self.spans(at)).into_iter().zip(sums.values) {
            let indices = self.indices(Operand::C, cell);
            memref::Store::new(
                when_all(at, cell.conditions()),
                sum,
                self.product.operand(Operand::C),
                &indices,
            )
            .build();
        }
    }

    fn add_products(&self, at: Builder<'a>, sums: Fragment<'a>) -> Fragment<'a> {
        self.add_along(at, &self.product.iterators.inner, sums)
    }

    /// Loops over the `inner` iterators, and inside them over k: first its whole tiles, then any rest.
    fn add_along(&self, at: Builder<'a>, inner: &[usize], sums: Fragment<'a>) -> Fragment<'a> {
        if let [iterator, rest @ ..] = inner {
            let bounds = [at.index(0), self.count(at, *iterator), at.index(1)];
            return self
                .repeat(at, *iterator, bounds, sums, |at, chunk, sums| chunk.add_along(at, rest, sums));
        }
        let k = self.product.iterators.k;
        let depth = self.product.method.tile().k;
        let end = self.end_of_k(at);
        let step = at.index(depth.into());
        let whole_tiles = |sums, end| {
            self.repeat(at, k, [at.index(0), end, step], sums, |at, chunk, sums| {
                chunk.add_tiles(at, None, sums)
            })
        };
        if depth == 1 || self.product.sizes.k.is_some() {
            return whole_tiles(sums, end);
        }
        let rest = at.binary(OpKind::ArithRemui, end, step);
        let whole_end = at.binary(OpKind::ArithSubi, end, rest);
        let sums = whole_tiles(sums, whole_end);
        self.repeat(at, k, [whole_end, end, step], sums, |at, chunk, sums| {
            chunk.add_tiles(at, Some(end), sums)
        })
    }

    /// A factor that turns out to have no rows or columns has no edge to read, so then k has no turn.
    fn end_of_k(&self, at: Builder<'a>) -> Value<'a> {
        let iterators = &self.product.iterators;
        let mut end = self.count(at, iterators.k);
        for iterator in iterators.of_matrix(Operand::C) {
            if self.product.known_count(iterator).is_none() {
                let has_any = at.compare(Predicate::Sgt, self.count(at, iterator), at.index(0));
                end = at.select(has_any, end, at.index(0));
            }
        }
        end
    }

    /// Adds the product of one tile's depth. `k_end` is given if that may reach beyond it.
    fn add_tiles(&self, at: Builder<'a>, k_end: Option<Value<'a>>, sums: Fragment<'a>) -> Fragment<'a> {
        let [rows, columns] = self.spans(at);
        let depth = Span { start: self.counters[self.product.iterators.k], end: k_end };
        let factor = |operand, spans, k_axis| {
            let spread = self.spread(operand);
            let cells = Cell::within(at, &spread, spans);
            let values = cells.iter().map(|&cell| self.load(at, operand, cell)).collect();
            let mut factor = Fragment { spread, values };
            zero_outside(at, &mut factor, &cells, k_axis);
            factor
        };
        let a = factor(Operand::A, [rows, depth], COLUMN);
        let b = factor(Operand::B, [depth, columns], ROW);
        self.product.method.accumulate(at, &a, &b, sums)
    }

    /// A loop over an iterator, which carries the sums.
    fn repeat(
        &self,
        at: Builder<'a>,
        iterator: usize,
        bounds: [Value<'a>; 3],
        Fragment { spread, values }: Fragment<'a>,
        turn: impl FnOnce(Builder<'a>, &Self, Fragment<'a>) -> Fragment<'a>,
    ) -> Fragment<'a> {
        let values = at.repeat_carrying(bounds, &values, |at, counter, carried| {
            let mut chunk = self.clone();
            chunk.counters[iterator] = Some(counter);
            turn(at, &chunk, Fragment { spread: spread.clone(), values: carried.to_vec() }).values
        });
        Fragment { spread, values }
    }

    fn spread(&self, operand: Operand) -> Spread {
        let Stored { method, chunk: [rows, columns], .. } = self.product;
        method.spread(operand, Shape::new(*rows, *columns, method.tile().k))
    }

    /// The rows and the columns of C that it has.
    fn spans(&self, at: Builder<'a>) -> Pair<Span<'a>> {
        [ROW, COLUMN].map(|axis| {
            let iterator = self.product.iterators.of_matrix(Operand::C)[axis];
            let side = i64::from(self.product.chunk[axis]);
            let is_whole = self.product.known_count(iterator).is_some_and(|count| count % side == 0);
            Span { start: self.counters[iterator], end: (!is_whole).then(|| self.count(at, iterator)) }
        })
    }

    /// How many values an iterator takes. C is asked first, which is the only operand outside a carrier.
    fn count(&self, at: Builder<'a>, iterator: usize) -> Value<'a> {
        if let Some(count) = self.product.known_count(iterator) {
            return at.index(count);
        }
        let dimension =
            self.product.iterators.dimensions_of(iterator).next().expect("a verified op uses each iterator");
        memref::Dim::new(at, self.product.operand(dimension.operand), at.index(dimension.index as i64))
            .value()
    }

    fn indices(&self, operand: Operand, cell: Cell<'a>) -> Vec<Value<'a>> {
        let of_matrix = self.product.iterators.of_matrix(operand);
        let index = |&iterator: &usize| match of_matrix.iter().position(|&other| other == iterator) {
            Some(axis) => cell.lines[axis].index,
            None => self.counters[iterator].expect("a loop for each other iterator"),
        };
        self.product.iterators.along(operand).iter().map(index).collect()
    }

    fn load(&self, at: Builder<'a>, operand: Operand, cell: Cell<'a>) -> Value<'a> {
        let types = self.product.method.types;
        let ty = [types.a.ty, types.b.ty, types.sum][operand as usize];
        memref::Load::new(at, ty, self.product.operand(operand), &self.indices(operand, cell)).value()
    }
}
