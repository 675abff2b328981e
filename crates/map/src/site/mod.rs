//! Plans one kernel: a mapped loop on the host, or a launch or kernel that holds loops.

mod sizes;

use crate::{
    Forall, Kernel, Options, forall,
    read::{Item, Level, Nest, Reader, Seeds},
    summary::{Callees, is_allocation},
};
use warpbound_analysis::ranges::{Facts, launch_arguments};
use warpbound_ir::{Diagnostic, Op, Value};
use warpbound_ops::{IdKind, Space, prelude::*};
use warpbound_plan::{BlockPlan, GridPlan, Node, NodeId, NodeKind, Unit, plan_block};

/// Which loops to spread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phases {
    /// Block loops only; a later call spreads the rest.
    Blocks,
    Both,
}

/// A kernel that is ready to be rewritten.
pub struct Planned<'a> {
    pub site: Op<'a>,
    pub nest: Nest<'a>,
    pub grids: Vec<(NodeId, GridPlan)>,
    /// The grid where no block loop gives one.
    pub grid: Option<[u64; 3]>,
    pub block: Option<BlockPlan>,
    /// The block that the launch had, if it is to have one thread until its threads are mapped.
    pub postponed_block: Option<[u64; 3]>,
    /// Why the grid and the block are what they are.
    pub reasons: [&'static str; 2],
    pub warning: Option<Diagnostic<'a>>,
}

const BLOCK_IDS: [IdKind; 4] = [IdKind::Block, IdKind::Global, IdKind::Cluster, IdKind::ClusterBlock];

pub struct Site<'a, 'o> {
    op: Op<'a>,
    /// `None` for a loop on the host.
    kernel: Option<Kernel<'a>>,
    options: &'o Options,
}

fn given(sizes: &Option<Vec<i64>>) -> Option<[u64; 3]> {
    sizes.as_ref().map(|sizes| [0, 1, 2].map(|d| sizes[d] as u64))
}

impl<'a, 'o> Site<'a, 'o> {
    /// Whether device code starts at `op`.
    pub fn starts_at(op: Op<'a>) -> bool {
        forall::is_mapped(op)
            || op.name() == "gpu.launch"
            || (op.name() == "gpu.func" && op.has("gpu.kernel") && op.region(0).entry().is_some())
    }

    pub fn plan(
        op: Op<'a>,
        options: &'o Options,
        phases: Phases,
        facts: &mut Facts<'a>,
        callees: &mut Callees<'a>,
    ) -> Result<Planned<'a>, Diagnostic<'a>> {
        options.check().map_err(|message| op.error(message))?;
        let site = Self { op, kernel: (!forall::is_forall(op)).then_some(Kernel(op)), options };
        site.check_contents(callees)?;
        let is_large = site.kernel.is_some_and(|kernel| kernel.block() != Some([1; 3]));
        let mut reader =
            Reader::new(op, site.varying_values(is_large, callees), options.every_thread, facts, callees);
        let level = Level { unit: Unit::Block, is_grid: true, is_outside: is_large, is_cooperative: false };
        let body = match site.kernel {
            Some(_) if op.region(0).blocks().len() > 1 => return Err(op.error("loops can only be mapped in a kernel with structured control flow, not branches between blocks")),
            Some(_) => reader.block(op.body(), level),
            None => reader.sequence(&[op], level),
        };
        let nest = reader.nest;
        let mut planned = Planned {
            site: op,
            nest,
            grids: Vec::new(),
            grid: None,
            block: None,
            postponed_block: None,
            reasons: [""; 2],
            warning: None,
        };
        let mut body = match body {
            // What the next step refuses may suit the options that it is given.
            Err(_) if phases == Phases::Blocks && !is_large && site.kernel.is_none() => {
                site.block_loop_alone(&mut planned.nest, facts)?
            }
            body => body?,
        };

        // In a large launch a later step could not tell a block's code from the code around it.
        let is_for_the_block =
            |item: &(Op<'a>, Item<'a>)| matches!(item.1, Item::Once(_) | Item::Buffer(_) | Item::Cooperative);
        let mut maps_threads =
            phases == Phases::Both || (is_large && planned.nest.items.iter().any(is_for_the_block));
        // With no such code around it, the launch can wait for that step as one of a single thread.
        if phases == Phases::Blocks
            && maps_threads
            && site.kernel.is_some_and(Kernel::is_launch)
            && site.outside_ops(|unit| unit == Unit::Block).iter().all(|op| op.is_pure())
        {
            planned.postponed_block = site.kernel.and_then(Kernel::block);
            maps_threads = planned.postponed_block.is_none();
        }
        let reads_ids = |kinds: &[IdKind], callees: &mut Callees<'a>| {
            let is_read =
                |&(value, id): &(Value<'a>, warpbound_ops::Id)| kinds.contains(&id.kind) && value.is_used();
            callees.within(op).reads_any(kinds)
                || (op.name() == "gpu.launch" && launch_arguments(op).iter().any(is_read))
        };
        let may_fold_block = !reads_ids(&[IdKind::Thread, IdKind::BlockDim, IdKind::Global], callees);
        let may_fold_grid = !reads_ids(&[IdKind::Block, IdKind::GridDim, IdKind::Global], callees);
        let request =
            maps_threads.then(|| site.block_request(&mut planned, may_fold_block, callees)).transpose()?;
        let plan = |body: &[Node], nest: &Nest<'a>| {
            let located = |refusal: warpbound_plan::Refusal| {
                refusal.at.map_or(op, |id| nest.items[id.0 as usize].0).error(refusal.message)
            };
            request.map(|request| plan_block(body, &request).map_err(located)).transpose()
        };

        planned.block = plan(&body, &planned.nest)?;
        let limits = options.limits();
        let widest_block = planned
            .block
            .as_ref()
            .map(|block| block.shape)
            .or(site.kernel.filter(|_| is_large).and_then(Kernel::block));
        site.plan_grids(
            &mut planned,
            &body,
            limits.grid_for(widest_block.unwrap_or(limits.block)),
            may_fold_grid,
            callees,
        )?;
        if planned.grids.iter().any(|grid| grid.1.layout.strides()) {
            mark_striding(&mut body, &planned.grids);
            planned.block = plan(&body, &planned.nest)?;
        }
        if let (Some(grid), Some(block)) = (planned.grid.or(given(&options.grid)), &planned.block) {
            let broken = limits.check(grid, block.shape);
            broken.first().map_or(Ok(()), |violation| Err(op.error(violation.to_string())))?;
        }
        Ok(planned)
    }

    /// Reads just the outermost loop of a site on the host.
    fn block_loop_alone(
        &self,
        nest: &mut Nest<'a>,
        facts: &mut Facts<'a>,
    ) -> Result<Vec<Node>, Diagnostic<'a>> {
        let found = Forall::read(self.op)?.measure(facts)?;
        *nest = Nest::default();
        if forall::unit_of(self.op) == Some(Unit::Block) {
            nest.block_loops.push(NodeId(0));
            nest.items.push((self.op, Item::Loop(found)));
        }
        Ok(Vec::new())
    }

    fn check_contents(&self, callees: &mut Callees<'a>) -> Result<(), Diagnostic<'a>> {
        for op in self.op.find(|_| true) {
            if forall::is_forall(op) {
                let (found, is_nested) = (Forall::read(op)?, op.ancestors().any(forall::is_mapped));
                if is_nested && forall::unit_of(op) == Some(Unit::Block) {
                    found.check_sequential()?;
                }
            } else if op != self.op && matches!(op.name(), "gpu.launch" | "gpu.launch_func") {
                return Err(op.error("device code cannot launch a kernel"));
            } else if callees.of(op).ends_thread {
                return Err(op.error("a thread cannot exit from a kernel with mapped loops: it may have more iterations to run"));
            }
            for value in op.operands() {
                if value.ty().is_tensor() {
                    return Err(op.error("this op of a mapped loop is still on tensors: bufferize first, for example with --one-shot-bufferize"));
                }
                let is_on_chip = || {
                    value
                        .ty()
                        .memref()
                        .is_some_and(|ty| matches!(ty.space(), Space::Workgroup | Space::Private))
                };
                if is_on_chip()
                    && !value.is_defined_in(self.op)
                    && value.old_produced_by("memref.get_global").is_none()
                {
                    let message = "shared and private memory last only as long as one block: make this buffer inside the block loop";
                    return Err(value
                        .location()
                        .error(message)
                        .note(op.location(), "device code uses it here"));
                }
            }
        }
        Ok(())
    }

    fn varying_values(&self, is_large: bool, callees: &mut Callees<'a>) -> Seeds<'a> {
        let mut own_buffers: Vec<_> =
            self.kernel.into_iter().flat_map(|kernel| kernel.arguments()[2].clone()).collect();
        let arguments = if self.op.name() == "gpu.launch" { launch_arguments(self.op) } else { Vec::new() };
        let ids = |test: fn(IdKind) -> bool| {
            arguments.iter().filter(|entry| test(entry.1.kind)).map(|entry| entry.0).collect::<Vec<_>>()
        };
        let (mut threads, mut blocks) = (ids(IdKind::varies), ids(|kind| BLOCK_IDS.contains(&kind)));
        let space =
            |op: Op<'a>| is_allocation(op).then(|| Some(op.result(0).ty().memref()?.space())).flatten();
        for op in self.kernel.map(|_| self.outside_ops(|_| true)).unwrap_or_default() {
            let traits = callees.of(op);
            if traits.writes || traits.reads_any(&BLOCK_IDS) {
                blocks.extend(op.results());
            }
            if is_large
                && (op.name() == "llvm.alloca" || space(op).is_some_and(|space| space != Space::Workgroup))
            {
                own_buffers.push(op.result(0));
            } else if is_large && traits.writes {
                threads.extend(op.results());
            }
        }
        if self.options.every_thread {
            threads.append(&mut own_buffers);
            threads.extend(
                self.op
                    .find(|op| space(op) == Some(Space::Private) || callees.of(op).writes)
                    .into_iter()
                    .flat_map(Op::results),
            );
        }
        Seeds { threads, blocks, own_buffers }
    }

    /// The ops of a launch that are not in a mapped loop whose unit passes `is_inside`.
    fn outside_ops(&self, is_inside: impl Fn(Unit) -> bool) -> Vec<Op<'a>> {
        let mut ops = Vec::new();
        self.op.walk_while(&mut |op| {
            let enters = !forall::unit_of(op).is_some_and(&is_inside);
            ops.extend((enters && op != self.op).then_some(op));
            enters
        });
        ops
    }
}

/// Makes each block loop that strides a loop in the tree.
fn mark_striding(nodes: &mut [Node], grids: &[(NodeId, GridPlan)]) {
    for node in nodes {
        if let NodeKind::Control { arms, repeats, .. } = &mut node.kind {
            match grids.iter().find(|grid| grid.0 == node.id) {
                Some(grid) => *repeats = grid.1.layout.strides(),
                None => arms.iter_mut().for_each(|arm| mark_striding(arm, grids)),
            }
        }
    }
}
