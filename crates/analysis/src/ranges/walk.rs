//! One forward pass that gives each integer value an expression.
//!
//! Blocks are visited after those that dominate them, so an op's operands are known before the op.
//! Nothing is iterated: a block argument other than a loop counter or an id gets its type's range.

use super::{
    assume::assumptions,
    expr::{Atom, Expr},
    facts::{Facts, Leaf},
    ids::{IdKindExt, written_range},
    launch::{LaunchSizes, awaits_grid, awaits_mapping},
    range::Range,
    transfer::Known,
};
use crate::views::Mixed;
use warpbound_ir::{Block, Op, Value};
use warpbound_ops::{
    Dialect, Id, IdKind, Typed, declared, gpu,
    kernels::{LaunchArgument, launch_arguments},
    prelude::*,
    scf,
};

impl<'a> Facts<'a> {
    /// Analyses all that is inside `scope`.
    pub fn of(scope: Op<'a>) -> Self {
        Walk::run(scope, MayChange::Nothing)
    }

    /// [`Self::of`], for code whose launches may yet be given other blocks.
    pub fn before_resizing(scope: Op<'a>) -> Self {
        Walk::run(scope, MayChange::LaunchBlocks)
    }

    /// [`Self::of`], for code whose launches will be run with other grids too.
    pub fn for_any_grid(scope: Op<'a>) -> Self {
        Walk::run(scope, MayChange::Grids)
    }
}

/// Which sizes in the IR must not be relied on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum MayChange {
    Nothing,
    /// The block of each `gpu.launch`.
    LaunchBlocks,
    /// The grid of each launch and kernel.
    Grids,
}

/// The sizes that code runs with along x, y and z, where they are known.
#[derive(Clone, Copy, Default)]
struct Shape {
    grid: [Option<Range>; 3],
    block: [Option<Range>; 3],
}

/// The bounds of one counter of a loop.
struct Bounds {
    lower: Expr,
    /// Not included.
    upper: Expr,
    step: Expr,
}

struct Walk<'a> {
    facts: Facts<'a>,
    may_change: MayChange,
    /// That of the enclosing launch or kernel.
    shape: Shape,
}

/// Regions, blocks and ops.
impl<'a> Walk<'a> {
    fn run(scope: Op<'a>, may_change: MayChange) -> Facts<'a> {
        let mut walk = Self { facts: Facts::default(), may_change, shape: Shape::default() };
        walk.visit_regions(scope);
        walk.facts
    }

    fn visit_regions(&mut self, op: Op<'a>) {
        let outer = self.shape;
        if op.is::<gpu::Launch>() {
            self.shape = self.shape_of_launch(op);
        } else if op.is_function() {
            self.shape = self.shape_of_function(op);
        }
        for region in op.regions() {
            for block in region.blocks_in_flow_order() {
                self.visit_block(op, block);
            }
        }
        self.shape = outer;
    }

    fn visit_block(&mut self, parent: Op<'a>, block: Block<'a>) {
        let ops = block.ops();
        // A leaf's range is fixed when it is made, so facts come first.
        for assumption in assumptions(block, &ops) {
            if let Some(size) = assumption.size {
                self.facts.assume(Atom::Size(size.memref, size.dim), assumption.range);
            }
            if assumption.is_fact {
                self.facts.assume(Atom::Value(assumption.value), assumption.range);
            }
        }
        match parent.typed() {
            Typed::ScfFor(counted) => self.visit_for(counted, block),
            Typed::ScfForall(forall) => self.visit_forall(forall, block),
            Typed::GpuLaunch(launch) if block == parent.body() => self.visit_launch_arguments(launch),
            _ => {}
        }
        for op in ops {
            self.visit(op);
        }
    }

    fn visit(&mut self, op: Op<'a>) {
        if op.region_count() > 0 {
            self.visit_regions(op);
        }
        match op.result_count() {
            0 => {}
            1 if op.result(0).ty().is_memref() => self.facts.bound_sizes(op),
            1 if !Facts::covers(op.result(0)) => {}
            _ => self.visit_results(op),
        }
    }

    fn visit_results(&mut self, op: Op<'a>) {
        if op.dialect() == Dialect::Affine
            && let Some(exprs) = self.facts.affine(op)
        {
            for (result, expr) in op.results().into_iter().zip(exprs) {
                self.facts.define(result, expr);
            }
            return;
        }
        for result in op.results() {
            if Facts::covers(result) {
                self.visit_result(op, result);
            }
        }
    }

    fn visit_result(&mut self, op: Op<'a>, result: Value<'a>) {
        let leaf = match self.facts.transfer(op, result) {
            Some(Known::Equals(expr)) => return self.facts.define(result, expr),
            Some(Known::Within(range)) => self.computed_leaf(op, range),
            None => match Id::of(op) {
                Some(id) => {
                    let written = written_range(op, id).unwrap_or(Range::ANY);
                    Leaf { range: self.id_range(id).refined(written), varies: id.kind.varies() }
                }
                None => self.computed_leaf(op, Range::ANY),
            },
        };
        self.facts.define_leaf(result, leaf);
    }

    /// A result is taken to vary if an operand does.
    fn computed_leaf(&self, op: Op<'a>, range: Range) -> Leaf {
        let varies = op.operands().into_iter().any(|operand| self.facts.is_known_to_vary(operand));
        Leaf { range, varies }
    }
}

/// Loop counters.
impl<'a> Walk<'a> {
    fn visit_for(&mut self, counted: scf::For<'a>, body: Block<'a>) {
        if !Facts::covers(counted.lower_bound()) {
            return;
        }
        let lower = self.facts.expr(counted.lower_bound());
        let upper = self.facts.expr(counted.upper_bound());
        let step = self.facts.expr(counted.step());
        // Ranges are signed, so they only describe an unsigned loop whose bounds are not negative.
        let is_natural = |bound| self.facts.algebra.range(bound).is_natural();
        if !counted.unsigned_cmp() || [lower, upper, step].into_iter().all(is_natural) {
            self.define_counter(body.argument(0), Bounds { lower, upper, step });
        }
    }

    fn visit_forall(&mut self, forall: scf::Forall<'a>, body: Block<'a>) {
        let lowers = Mixed::list(&forall.static_lower_bound(), &forall.dynamic_lower_bound());
        let uppers = Mixed::list(&forall.static_upper_bound(), &forall.dynamic_upper_bound());
        let steps = Mixed::list(&forall.static_step(), &forall.dynamic_step());
        for dim in 0..lowers.len() {
            let bounds = Bounds {
                lower: self.facts.mixed(lowers[dim]),
                upper: self.facts.mixed(uppers[dim]),
                step: self.facts.mixed(steps[dim]),
            };
            self.define_counter(body.argument(dim), bounds);
        }
    }

    /// A step is positive, or the loop is undefined. So a counter stays between its bounds.
    fn define_counter(&mut self, counter: Value<'a>, bounds: Bounds) {
        let algebra = &self.facts.algebra;
        let lower = algebra.range(bounds.lower);
        let mut last = (algebra.range(bounds.upper).hi - 1).max(lower.lo);
        // From 0 to 100 in steps of 32, the last value is 96.
        if let (Some(first), Some(step @ 1..)) = (lower.constant(), algebra.range(bounds.step).constant()) {
            last -= (last - first) % step;
        }
        let leaf = Leaf { range: Range::new(lower.lo, last), varies: algebra.varies(bounds.lower) };
        self.facts.define_leaf(counter, leaf);
        let zero_bits = self.facts.zero_bits(bounds.lower).min(self.facts.zero_bits(bounds.step));
        self.facts.set_zero_bits(counter, zero_bits);
    }
}

/// Ids, and the sizes that bound them.
impl<'a> Walk<'a> {
    fn shape_of_launch(&mut self, launch: Op<'a>) -> Shape {
        let mut shape = Shape::default();
        let Some(sizes) = LaunchSizes::of(launch) else { return shape };
        if self.may_change != MayChange::Grids && !awaits_grid(launch) {
            shape.grid = sizes.grid.map(|size| Some(self.facts.range(size)));
        }
        if self.may_change != MayChange::LaunchBlocks && !awaits_mapping(launch) {
            shape.block = sizes.block.map(|size| Some(self.facts.range(size)));
        }
        shape
    }

    fn shape_of_function(&self, function: Op<'a>) -> Shape {
        let mut shape = Shape::default();
        if self.may_change != MayChange::Grids {
            shape.grid = exact_sizes(declared::grid_size(function));
        }
        shape.block = exact_sizes(declared::block_size(function));
        if declared::may_have_partial_blocks(function) {
            for size in shape.block.iter_mut().flatten() {
                size.lo = 1;
            }
        }
        shape
    }

    fn visit_launch_arguments(&mut self, launch: gpu::Launch<'a>) {
        for LaunchArgument { value: argument, id } in launch_arguments(launch) {
            let leaf = Leaf { range: self.id_range(id), varies: id.kind.varies() };
            self.facts.define_leaf(argument, leaf);
        }
    }

    fn id_range(&self, id: Id) -> Range {
        let grid = self.shape.grid[id.axis];
        let block = self.shape.block[id.axis];
        let size = match id.kind {
            IdKind::Thread | IdKind::BlockDim => block,
            IdKind::Block | IdKind::GridDim => grid,
            IdKind::Global => grid.zip(block).map(|(grid, block)| grid.times(block)),
            _ => None,
        };
        let widest = id.kind.widest();
        size.map_or(widest, |size| widest.refined(id.kind.given_size(size)))
    }
}

fn exact_sizes(declared: Option<Vec<i64>>) -> [Option<Range>; 3] {
    let sizes = declared.unwrap_or_default();
    std::array::from_fn(|axis| sizes.get(axis).map(|&size| Range::exactly(size)))
}
