//! One forward pass that gives each integer value an expression.

use super::IdKindExt;
use super::{
    Algebra, Atom, Expr, IntOp, Range, assume::assumptions, awaits_mapping, ids::awaits_grid,
    launch_arguments, launch_sizes, predicate_of, written_range,
};
use rustc_hash::FxHashMap;
use warpbound_ir::{Block, DYNAMIC, Op, Value};
use warpbound_ops::{Id, IdKind, Predicate, prelude::*};

/// Past these, a value becomes an atom, which keeps the work for each op bounded.
const MOST_TERMS: usize = 12;
const MOST_DEPTH: u32 = 8;

/// A list of constants in which [`DYNAMIC`] stands for the next of `values`.
pub fn mixed_list<'a>(op: Op<'a>, name: &str, values: &[Value<'a>]) -> Vec<Result<i64, Value<'a>>> {
    let mut values = values.iter().copied();
    let entry = |number| if number == DYNAMIC { values.next().map_or(Ok(number), Err) } else { Ok(number) };
    op.ints(name).unwrap_or_default().into_iter().map(entry).collect()
}

fn int_bits(value: Value<'_>) -> Option<u32> {
    Some(value.ty()).filter(|ty| ty.is_signless())?.int_bits().filter(|bits| (1..=64).contains(bits))
}

/// What is known of the integers inside one op.
#[derive(Default)]
pub struct Facts<'a> {
    /// Owns the expressions.
    pub algebra: Algebra<'a>,
    exprs: FxHashMap<Value<'a>, Expr>,
    /// For a value that was made an atom although its expression is known, that expression.
    definitions: FxHashMap<Value<'a>, Expr>,
    assumed: FxHashMap<Atom<'a>, Range>,
    /// The sizes of the enclosing launch or kernel: grid, then block.
    sizes: [[Option<Range>; 3]; 2],
    launches_may_change: bool,
    grids_may_change: bool,
}

impl<'a> Facts<'a> {
    /// Analyses all that is inside `scope`.
    pub fn of(scope: Op<'a>) -> Self {
        let mut facts = Self::default();
        facts.visit_regions(scope);
        facts
    }

    /// [`Self::of`], for code whose launches may yet be given other blocks.
    pub fn before_resizing(scope: Op<'a>) -> Self {
        let mut facts = Self { launches_may_change: true, ..Self::default() };
        facts.visit_regions(scope);
        facts
    }

    /// [`Self::of`], for code whose launches will be run with other grids too.
    pub fn for_any_grid(scope: Op<'a>) -> Self {
        let mut facts = Self { grids_may_change: true, ..Self::default() };
        facts.visit_regions(scope);
        facts
    }

    /// Whether `value` is an integer that has an expression.
    pub fn covers(value: Value<'a>) -> bool {
        int_bits(value).is_some()
    }

    /// The expression of a value that [`Self::covers`].
    pub fn expr(&mut self, value: Value<'a>) -> Expr {
        match (self.exprs.get(&value), value.constant()) {
            (Some(&expr), _) => expr,
            (None, Some(constant)) => self.algebra.constant(constant),
            (None, None) => self.define_atom(value, Range::ANY, false),
        }
    }

    /// The expression of an entry of a [`mixed_list`].
    pub fn mixed(&mut self, entry: Result<i64, Value<'a>>) -> Expr {
        match entry {
            Ok(constant) => self.algebra.constant(constant),
            Err(value) => self.expr(value),
        }
    }

    /// The range of a value that [`Self::covers`], read as signed.
    pub fn range(&mut self, value: Value<'a>) -> Range {
        let expr = self.expr(value);
        self.algebra.range(expr)
    }

    /// How to compute a value that is an atom of its own, if that is known.
    pub fn definition(&self, value: Value<'a>) -> Option<Expr> {
        self.definitions.get(&value).copied()
    }

    /// Records that a new value equals a known one.
    pub fn alias(&mut self, new: Value<'a>, known: Value<'a>) {
        let expr = self.expr(known);
        self.exprs.insert(new, expr);
    }

    /// The size of one dimension of a ranked memref.
    pub fn size(&mut self, memref: Value<'a>, dim: usize) -> Option<Expr> {
        let atom = Atom::Size(memref, dim);
        Some(match *memref.ty().memref()?.shape.get(dim)? {
            DYNAMIC => self.algebra.leaf(atom, self.with_assumed(atom, Range::unsigned(63)), false),
            size => self.algebra.constant(size),
        })
    }

    fn with_assumed(&self, atom: Atom<'a>, range: Range) -> Range {
        self.assumed.get(&atom).map_or(range, |&assumed| range.refined(assumed))
    }

    fn define_atom(&mut self, value: Value<'a>, range: Range, varies: bool) -> Expr {
        let (atom, range) = (Atom::Value(value), range.wrapped(int_bits(value).unwrap_or(64)));
        let expr = self.algebra.leaf(atom, self.with_assumed(atom, range), varies);
        self.exprs.insert(value, expr);
        expr
    }

    fn define(&mut self, value: Value<'a>, expr: Expr) {
        let range = self.algebra.range(expr);
        let is_refined = self.with_assumed(Atom::Value(value), range) != range;
        if is_refined
            || self.algebra.sum(expr).terms.len() > MOST_TERMS
            || self.algebra.depth(expr) > MOST_DEPTH
        {
            self.definitions.insert(value, expr);
            self.define_atom(value, range, self.algebra.varies(expr));
        } else {
            self.exprs.insert(value, expr);
        }
    }

    fn visit_regions(&mut self, op: Op<'a>) {
        let outer = self.sizes;
        if op.name() == "gpu.launch" {
            let [grid, block, _] = launch_sizes(op);
            let grid = grid.filter(|_| !self.grids_may_change && !awaits_grid(op));
            let block = block.filter(|_| !self.launches_may_change && !awaits_mapping(op));
            self.sizes = [grid, block]
                .map(|sizes| sizes.map_or([None; 3], |sizes| sizes.map(|size| Some(self.range(size)))));
        } else if op.is_function() {
            let known =
                |name: &str| op.ints(name).or_else(|| op.ints(&format!("gpu.{name}"))).unwrap_or_default();
            self.sizes = ["known_grid_size", "known_block_size"]
                .map(known)
                .map(|sizes| [0, 1, 2].map(|d| sizes.get(d).map(|&size| Range::exactly(size))));
            self.sizes[0] = self.sizes[0].map(|size| size.filter(|_| !self.grids_may_change));
        }
        // AMD may cut the last blocks short.
        let says_partial = |attr: warpbound_ir::Attr<'_>| {
            attr.to_string().contains("\"uniform-work-group-size\", \"false\"")
        };
        if op.is_function()
            && (op.int("rocdl.uniform_work_group_size") == Some(0)
                || op.attr("passthrough").is_some_and(says_partial))
        {
            self.sizes[1] = self.sizes[1].map(|size| size.map(|size| Range::new(1, size.hi)));
        }
        for block in op.regions().flat_map(|region| region.blocks_in_flow_order()) {
            let ops = block.ops();
            for found in assumptions(block, &ops) {
                let size = found.size.map(|(memref, dim)| Atom::Size(memref, dim));
                for atom in size.into_iter().chain(found.is_fact.then_some(Atom::Value(found.value))) {
                    self.assumed
                        .entry(atom)
                        .and_modify(|range| *range = range.meet(found.range))
                        .or_insert(found.range);
                }
            }
            self.visit_arguments(op, block);
            ops.into_iter().for_each(|op| self.visit(op));
        }
        self.sizes = outer;
    }

    fn visit_arguments(&mut self, op: Op<'a>, block: Block<'a>) {
        match op.name() {
            "scf.for" if Self::covers(op.operand(0)) => {
                let bounds = [0, 1, 2].map(|i| self.expr(op.operand(i)));
                if !op.has("unsignedCmp") || bounds.iter().all(|&bound| self.algebra.range(bound).lo >= 0) {
                    self.define_counter(block.argument(0), bounds);
                }
            }
            "scf.forall" => {
                let groups = op.old_operand_groups();
                let lists = [("staticLowerBound", 0), ("staticUpperBound", 1), ("staticStep", 2)]
                    .map(|(name, i)| mixed_list(op, name, &groups[i]));
                for (d, counter) in block.arguments().into_iter().take(lists[0].len()).enumerate() {
                    let bounds = [0, 1, 2].map(|i| self.mixed(lists[i][d]));
                    self.define_counter(counter, bounds);
                }
            }
            "gpu.launch" if block == op.body() => {
                for (value, id) in launch_arguments(op) {
                    self.define_atom(value, self.id_range(id), id.kind.varies());
                }
            }
            _ => {}
        }
    }

    fn define_counter(&mut self, counter: Value<'a>, bounds: [Expr; 3]) {
        let [lower, upper, step] = bounds.map(|bound| self.algebra.range(bound));
        let mut last = (upper.hi - 1).max(lower.lo);
        if let (Some(first), Some(step @ 1..)) = (lower.constant(), step.constant()) {
            last -= (last - first) % step;
        }
        // A step is positive, or the loop is undefined.
        self.define_atom(counter, Range::new(lower.lo, last), self.algebra.varies(bounds[0]));
    }

    fn id_range(&self, id: Id) -> Range {
        let [grid, block] = [0, 1].map(|level| self.sizes[level][id.axis]);
        let size = match id.kind {
            IdKind::Thread | IdKind::BlockDim => block,
            IdKind::Block | IdKind::GridDim => grid,
            IdKind::Global => grid.zip(block).map(|(grid, block)| grid.times(block)),
            _ => None,
        };
        size.map_or(id.kind.widest(), |size| id.kind.widest().refined(id.kind.given_size(size)))
    }

    fn visit(&mut self, op: Op<'a>) {
        if op.region_count() > 0 {
            self.visit_regions(op);
        }
        if op.old_dialect() == "memref" && op.result_count() == 1 {
            self.bound_sizes(op);
        }
        if op.result_count() == 0 || (op.result_count() == 1 && !Self::covers(op.result(0))) {
            return;
        }
        if let Some(results) = self.affine(op) {
            return op.results().into_iter().zip(results).for_each(|(value, expr)| self.define(value, expr));
        }
        for value in op.results().into_iter().filter(|&value| Self::covers(value)) {
            match self.transfer(op, value).unwrap_or(Err(Range::ANY)) {
                Ok(expr) => self.define(value, expr),
                Err(range) => {
                    let varies = match Id::of(op) {
                        Some(id) => id.kind.varies(),
                        None => op.operands().iter().any(|operand| {
                            self.exprs.get(operand).is_some_and(|&expr| self.algebra.varies(expr))
                        }),
                    };
                    self.define_atom(value, range, varies);
                }
            }
        }
    }

    /// Bounds the run-time sizes of a new buffer or view by what they were made from.
    fn bound_sizes(&mut self, op: Op<'a>) -> Option<()> {
        let shape = op.result(0).ty().memref()?.shape;
        let dynamic: Vec<_> = (0..shape.len()).filter(|&dim| shape[dim] == DYNAMIC).collect();
        for (nth, &dim) in dynamic.iter().enumerate() {
            let size = match op.name().strip_prefix("memref.")? {
                "alloc" | "alloca" => self.expr(op.operand(nth)),
                "view" => self.expr(op.operand(2 + nth)),
                // The dimensions that it drops are static.
                "subview" => self.expr(*op.old_operand_groups()[2].get(nth)?),
                "reinterpret_cast" => {
                    self.mixed(mixed_list(op, "static_sizes", &op.old_operand_groups()[2])[dim])
                }
                "expand_shape" => self.mixed(mixed_list(op, "static_output_shape", &op.operands()[1..])[dim]),
                "cast" | "memory_space_cast" | "assume_alignment" => self.size(op.operand(0), dim)?,
                "collapse_shape" => {
                    let group = op.attr("reassociation")?.items().get(dim)?.items();
                    group.into_iter().try_fold(self.algebra.constant(1), |product, member| {
                        let size = self.size(op.operand(0), member.int()? as usize)?;
                        Some(self.algebra.mul(product, size))
                    })?
                }
                _ => return None,
            };
            let atom = Atom::Size(op.result(0), dim);
            let range = self.with_assumed(atom, Range::unsigned(63).refined(self.algebra.range(size)));
            self.assumed.insert(atom, range);
        }
        Some(())
    }

    /// The expression of a result, or else its range.
    fn transfer(&mut self, op: Op<'a>, value: Value<'a>) -> Option<Result<Expr, Range>> {
        let bits = int_bits(value)?;
        if let Some(binary) = IntOp::named(op.name()) {
            let (a, b) = (self.expr(op.operand(0)), self.expr(op.operand(1)));
            let exact = if value.ty().is_index() {
                self.index_arithmetic(binary, a, b)
            } else {
                self.bit_identity(binary, a, b)
            };
            return Some(
                exact.ok_or_else(|| binary.range(self.algebra.range(a), self.algebra.range(b), bits)),
            );
        }
        Some(match op.name() {
            "arith.constant" | "index.constant" | "llvm.mlir.constant" => {
                Ok(self.algebra.constant(value.constant()?))
            }
            "arith.index_cast" | "arith.extsi" | "arith.trunci" | "index.casts" | "arith.index_castui"
            | "arith.extui" | "index.castu" => {
                let from = int_bits(op.operand(0))?;
                let source = self.expr(op.operand(0));
                let range = self.algebra.range(source);
                match op.name() {
                    "arith.index_castui" | "arith.extui" | "index.castu" if from < bits && range.lo < 0 => {
                        Err(range.as_unsigned(from))
                    }
                    _ if range.within(Range::signed(bits)) => Ok(source),
                    _ => Err(range),
                }
            }
            "arith.cmpi" | "index.cmp" => {
                let holds = self.decide(predicate_of(op)?, op.operand(0), op.operand(1))?;
                Ok(self.algebra.constant(-i128::from(holds)))
            }
            "arith.select" => match self.range(op.operand(0)).constant() {
                Some(condition) => Ok(self.expr(op.operand(if condition == 0 { 2 } else { 1 }))),
                None => {
                    self.extremum(op).ok_or_else(|| self.range(op.operand(1)).hull(self.range(op.operand(2))))
                }
            },
            "scf.if" | "scf.index_switch" => {
                let yields: Option<Vec<_>> = op.blocks().map(Block::terminator).collect();
                Err(yields?
                    .into_iter()
                    .map(|end| self.range(end.operand(value.position())))
                    .reduce(Range::hull)?)
            }
            "memref.dim" => {
                let dim = usize::try_from(self.range(op.operand(1)).constant().unwrap_or(-1)).ok();
                dim.and_then(|dim| self.size(op.operand(0), dim)).ok_or(Range::unsigned(63))
            }
            "memref.extract_strided_metadata" => {
                let memref = op.operand(0).ty().memref()?;
                let (strides, offset) = memref.old_strides()?;
                match value.position().checked_sub(2) {
                    Some(dim) if dim < strides.len() => Ok(self.size(op.operand(0), dim)?),
                    other => {
                        let known = other.map_or(offset, |dim| strides[dim - strides.len()]);
                        Ok(self.algebra.constant((known != DYNAMIC).then_some(known)?))
                    }
                }
            }
            "math.ctpop" | "math.ctlz" | "math.cttz" => Err(Range::new(0, bits.into())),
            _ => {
                let id = Id::of(op)?;
                Err(self.id_range(id).refined(written_range(op, id).unwrap_or(Range::ANY)))
            }
        })
    }

    /// A select of the lesser or greater of the two indices that its condition compares.
    fn extremum(&mut self, select: Op<'a>) -> Option<Expr> {
        use Predicate::*;
        let comparison =
            select.operand(0).old_produced_by("arith.cmpi").filter(|_| select.result(0).ty().is_index())?;
        let [left, right, yes, no] =
            [comparison.operand(0), comparison.operand(1), select.operand(1), select.operand(2)]
                .map(|value| value.ty().is_index().then(|| self.expr(value)));
        let takes_left = [yes, no] == [left, right];
        let kinds = match predicate_of(comparison)? {
            _ if !takes_left && [no, yes] != [left, right] => return None,
            Slt | Sle => [IntOp::MaxS, IntOp::MinS],
            Sgt | Sge => [IntOp::MinS, IntOp::MaxS],
            Ult | Ule => [IntOp::MaxU, IntOp::MinU],
            Ugt | Uge => [IntOp::MinU, IntOp::MaxU],
            Eq | Ne => return None,
        };
        self.index_arithmetic(kinds[usize::from(takes_left)], left?, right?)
    }

    /// `and` and `or` with all bits clear or set, which is how a decided condition goes away.
    fn bit_identity(&mut self, op: IntOp, a: Expr, b: Expr) -> Option<Expr> {
        [(a, b), (b, a)].into_iter().find_map(|(known, other)| {
            match (op, self.algebra.range(known).constant()?) {
                (IntOp::And, -1) | (IntOp::Or, 0) => Some(other),
                (IntOp::And, 0) | (IntOp::Or, -1) => Some(known),
                _ => None,
            }
        })
    }

    fn index_arithmetic(&mut self, op: IntOp, a: Expr, b: Expr) -> Option<Expr> {
        use IntOp::*;
        let algebra = &mut self.algebra;
        let (natural, constant) = (algebra.range(a).lo >= 0, algebra.range(b).constant());
        let naturals = natural && algebra.range(b).lo >= 0;
        let exact = match (op, constant) {
            (Add, _) => algebra.add(a, b),
            (Sub, _) => algebra.sub(a, b),
            (Mul, _) => algebra.mul(a, b),
            (Shl, Some(shift @ 0..63)) => algebra.scale(a, 1 << shift),
            (ShrS | ShrU, Some(shift @ 0..63)) if natural || op == ShrS => algebra.floor_div(a, 1 << shift),
            (FloorDivS | DivS | DivU, Some(divisor @ 1..)) if natural || op == FloorDivS => {
                algebra.floor_div(a, divisor)
            }
            (CeilDivS | CeilDivU, Some(divisor @ 1..)) if natural || op == CeilDivS => {
                algebra.ceil_div(a, divisor)
            }
            (RemS | RemU, Some(divisor @ 1..)) if natural => algebra.modulo(a, divisor),
            (And, Some(mask @ 0..0x4000_0000_0000_0000)) if (mask + 1).count_ones() == 1 => {
                algebra.modulo(a, mask + 1)
            }
            (MinS | MinU, _) if naturals || op == MinS => algebra.min(a, b),
            (MaxS | MaxU, _) if naturals || op == MaxS => algebra.max(a, b),
            _ => return None,
        };
        Some(algebra.wrap(exact))
    }

    /// Whether a comparison always holds or never does.
    fn decide(&mut self, predicate: Predicate, left: Value<'a>, right: Value<'a>) -> Option<bool> {
        use Predicate::*;
        let bits = int_bits(left)?;
        let (left, right) = (self.expr(left), self.expr(right));
        let (a, b) = (self.algebra.range(left), self.algebra.range(right));
        let difference = match predicate {
            Ult | Ule | Ugt | Uge if a.lo < 0 || b.lo < 0 => a.as_unsigned(bits).minus(b.as_unsigned(bits)),
            _ => self.algebra.difference(left, right),
        };
        let (wanted, negated) = match predicate {
            Eq | Ne => (Range::exactly(0), predicate == Ne),
            Slt | Ult | Sge | Uge => (Range::new(Range::ANY.lo, -1), matches!(predicate, Sge | Uge)),
            Sle | Ule | Sgt | Ugt => (Range::new(Range::ANY.lo, 0), matches!(predicate, Sgt | Ugt)),
        };
        let always = difference.within(wanted);
        (always || difference.meet(wanted).is_empty()).then_some(always != negated)
    }
}
