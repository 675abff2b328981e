//! Reads a draft into the plain data of `warpbound-nests`.
//!
//! An op *floats* if it only computes, from counters and from values of outside the part. It belongs to no
//! statement, and is computed again wherever it is needed.

mod integers;
mod memory;

use super::{
    accumulation::Accumulation,
    counted::dimensions_of,
    device::{Inspector, Needs, Obstacle, is_plain_data},
    draft::Draft,
    is_sealed,
};
use memory::Identity;
use rustc_hash::{FxHashMap, FxHashSet};
use warpbound_analysis::{combiners::Combiner, parts::part_types};
use warpbound_ir::{Block, Op, Value};
use warpbound_nests::{
    BufferId, Carrying, Constraint, Depths, LoopId, Nest, Order, Part, PartId, Shape, Statement, StatementId,
    Sum,
};
use warpbound_ops::{prelude::*, scf};

/// What the items of a [`Nest`] are in the IR. Each list is indexed as the nest's is.
#[derive(Default)]
pub(super) struct Source<'a> {
    /// `None` stands for the turns of any other op with regions.
    pub loops: Vec<Option<Axis<'a>>>,
    pub buffers: Vec<Value<'a>>,
    pub accesses: Vec<Op<'a>>,
    pub statements: Vec<Code<'a>>,
    pub parts: Vec<Op<'a>>,
}

/// One dimension of a loop.
#[derive(Clone, Copy)]
pub(super) struct Axis<'a> {
    pub op: Op<'a>,
    pub position: usize,
}

/// A statement.
pub(super) struct Code<'a> {
    pub ops: Vec<Op<'a>>,
    /// The first in them that no kernel can hold.
    pub obstacle: Option<Obstacle<'a>>,
}

/// Loops lie too deep in one another.
pub(super) struct TooDeep;

/// Reads the outermost loop of a draft.
pub(super) fn read<'a>(
    draft: &Draft<'a>,
    inspector: &mut Inspector<'a>,
) -> Result<(Nest, Source<'a>), TooDeep> {
    inspector.forget_ranges();
    let mut reader = Reader {
        draft,
        root: draft.root(),
        inspector,
        nest: Nest::default(),
        source: Source::default(),
        loops: Vec::new(),
        guards: Vec::new(),
        sums: FxHashMap::default(),
        dependencies: FxHashMap::default(),
        buffers: FxHashMap::default(),
        depth_of_allocations: FxHashMap::default(),
    };
    reader.part(reader.root, Way::Common, &mut Needs::default())?;
    Ok((reader.nest, reader.source))
}

struct Reader<'a, 'r> {
    draft: &'r Draft<'a>,
    root: Op<'a>,
    inspector: &'r mut Inspector<'a>,
    nest: Nest,
    source: Source<'a>,
    /// Those around the op being read.
    loops: Vec<LoopId>,
    /// What the branches around it say.
    guards: Vec<Constraint>,
    sums: FxHashMap<Value<'a>, Sum>,
    /// For each value of the nest, the loops outside which it cannot be computed.
    dependencies: FxHashMap<Value<'a>, Depths>,
    buffers: FxHashMap<Identity<'a>, BufferId>,
    /// How many loops are around each.
    depth_of_allocations: FxHashMap<Value<'a>, usize>,
}

/// What lies between the start of a statement and an op in it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Way {
    /// Only regions that all threads of a block can follow.
    Common,
    /// A region with branches between blocks.
    Unstructured,
    /// An op whose regions must stay as they are.
    Sealed,
}

/// What has been found in a statement so far.
#[derive(Default)]
struct Found<'a> {
    inner: Vec<PartId>,
    needs: Needs<'a>,
}

/// Whether `op` is a loop that can be taken apart into statements.
fn is_open_loop(op: Op<'_>) -> bool {
    op.result_count() == 0 && !is_sealed(op) && dimensions_of(op).is_some()
}

impl<'a> Reader<'a, '_> {
    /// Reads a loop that counts, and adds what its code needs to `needs`.
    fn part(&mut self, op: Op<'a>, way: Way, needs: &mut Needs<'a>) -> Result<PartId, TooDeep> {
        let depth = self.loops.len();
        let shape = if op.result_count() == 0 {
            let mut statements = Vec::new();
            self.open_loop(op, &mut statements, needs)?;
            Shape::Open(statements)
        } else {
            self.enter_counted(op)?;
            // The terminator of each iteration speaks for the types of the results, but not for their fate.
            let own = self.inspector.needs_of(op, self.root);
            let body = self.statement(op.body().ops(), own, needs)?;
            self.loops.truncate(depth);
            Shape::Carrying(Carrying { body, reduces: self.reduces(op) })
        };
        self.note_results(op);
        self.nest.parts.push(Part { depth, is_reached_together: way == Way::Common, shape });
        self.source.parts.push(op);
        Ok(self.nest.parts.len() - 1)
    }

    fn open_loop(
        &mut self,
        op: Op<'a>,
        statements: &mut Vec<StatementId>,
        needs: &mut Needs<'a>,
    ) -> Result<(), TooDeep> {
        let depth = self.loops.len();
        self.enter_counted(op)?;
        for group in self.group(op.body()) {
            match group[..] {
                [only] if is_open_loop(only) => self.open_loop(only, statements, needs)?,
                _ => statements.push(self.statement(group, Needs::default(), needs)?),
            }
        }
        self.loops.truncate(depth);
        Ok(())
    }

    /// Sorts the ops of a loop's body that do not float into the shortest runs that keep their values to
    /// themselves.
    fn group(&mut self, body: Block<'a>) -> Vec<Vec<Op<'a>>> {
        let mut ops = body.ops();
        ops.pop();
        let positions: FxHashMap<_, _> =
            ops.iter().enumerate().map(|(position, &op)| (op, position)).collect();
        let position_of =
            |user: Op<'a>| std::iter::once(user).chain(user.ancestors()).find_map(|op| positions.get(&op));

        let mut groups = Vec::<Vec<_>>::new();
        let mut tied = FxHashSet::default();
        let mut last_user = None;
        for (position, &op) in ops.iter().enumerate() {
            let floats = op.only_computes()
                && op.operands().iter().all(|operand| !tied.contains(operand))
                && self.inspector.needs_of(op, self.root).obstacle.is_none();
            if floats {
                self.note_results(op);
                continue;
            }
            tied.extend(op.results());
            match groups.last_mut() {
                Some(group) if last_user >= Some(position) => group.push(op),
                _ => groups.push(vec![op]),
            }
            let users = op.results().into_iter().flat_map(Value::users);
            last_user = last_user.max(users.filter_map(position_of).copied().max());
        }
        groups
    }

    /// Reads a statement that needs at least `own`, and adds all that it needs to `outer`.
    fn statement(
        &mut self,
        ops: Vec<Op<'a>>,
        own: Needs<'a>,
        outer: &mut Needs<'a>,
    ) -> Result<StatementId, TooDeep> {
        let first_access = self.nest.accesses.len();
        let mut found = Found { inner: Vec::new(), needs: own };
        for &op in &ops {
            self.visit(op, Way::Common, &mut found)?;
        }
        let Found { inner, needs } = found;
        outer.add(needs);
        self.nest.statements.push(Statement {
            loops: self.loops.clone(),
            accesses: first_access..self.nest.accesses.len(),
            inner,
            suits_device: needs.obstacle.is_none(),
            launches: needs.launches,
            scratch_bytes: needs.scratch_bytes,
        });
        self.source.statements.push(Code { ops, obstacle: needs.obstacle });
        Ok(self.nest.statements.len() - 1)
    }

    /// Reads an op of a statement, with all in it.
    fn visit(&mut self, op: Op<'a>, way: Way, found: &mut Found<'a>) -> Result<(), TooDeep> {
        let way = if is_sealed(op) { Way::Sealed } else { way };
        if way != Way::Sealed && dimensions_of(op).is_some() {
            found.inner.push(self.part(op, way, &mut found.needs)?);
            return Ok(());
        }
        found.needs.add(self.inspector.needs_of(op, self.root));
        self.note_accesses(op);

        let depth = self.loops.len();
        let guards = self.guards.len();
        for (position, region) in op.regions().enumerate() {
            match op.cast::<scf::If>() {
                Some(branch) if self.draft.affine_branches.contains(&op) => {
                    self.assume(branch.condition(), position == 0)
                }
                Some(_) => {}
                None => self.enter_unknown()?,
            }
            let blocks = region.blocks_in_flow_order();
            let way = way.max(if region.blocks().len() > 1 { Way::Unstructured } else { Way::Common });
            for block in blocks {
                self.note_varying(block.arguments());
                block.ops().into_iter().try_for_each(|inner| self.visit(inner, way, found))?;
            }
            self.loops.truncate(depth);
            self.guards.truncate(guards);
        }
        self.note_results(op);
        Ok(())
    }

    fn order_of(&self, op: Op<'a>) -> Order {
        if !op.is::<scf::For>() {
            Order::Free
        } else if self.draft.affine_loops.contains(&op) {
            Order::Provable
        } else {
            Order::Fixed
        }
    }

    /// Whether the results of a loop can be made in parts, and joined through memory.
    fn reduces(&mut self, op: Op<'a>) -> bool {
        let can_be_stored = |result: Value<'a>| {
            let parts = part_types(result.ty()).unwrap_or_default();
            is_plain_data(result.ty()) && parts.iter().all(|part| part.layout().is_some())
        };
        let can_be_regrouped = match op.cast::<scf::Parallel>() {
            Some(parallel) => Combiner::all_of(parallel)
                .into_iter()
                .all(|combiner| combiner.stands_alone(&mut self.inspector.summaries)),
            None => Accumulation::all_of(op.body())
                .is_some_and(|all| all.into_iter().all(Accumulation::can_be_regrouped)),
        };
        can_be_regrouped && op.results().into_iter().all(can_be_stored)
    }
}
