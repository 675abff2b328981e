//! Plans one site: checks it, reads it, and decides its block and its grid. No IR changes.

mod block;
mod checks;
mod grid;
mod growth;
mod sizes;

pub use grid::{GridChoice, GridLoop};
pub use sizes::SizeReason;

use crate::{
    forall::{Forall, is_block_loop},
    launch::Kernel,
    options::Options,
    read::{Code, Nest, Subject, read_site},
    site::Site,
};
use block::choose_block;
use checks::check_site;
use grid::choose_grid;
use growth::effect_that_growth_changes;
use sizes::check_limits;
use warpbound_analysis::{effects::Summaries, ranges::Facts};
use warpbound_ir::{Diagnostic, Op};
use warpbound_plan::{BlockPlan, BlockRequest, Node, NodeKind, plan_block};

/// Which loops to spread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phases {
    /// Block loops only; a later step spreads the rest.
    Blocks,
    /// All of them.
    Both,
}

/// A site that is ready to be rewritten.
pub struct Planned<'a> {
    /// Where it is.
    pub site: Site<'a>,
    /// Its code.
    pub nest: Nest<'a>,
    /// What becomes of its block loops.
    pub grid: GridChoice<'a>,
    /// What becomes of the code in a block.
    pub threads: Threads,
    /// Code outside the loops that keeps the block at one thread.
    keeps_one_thread: Option<Op<'a>>,
}

impl<'a> Planned<'a> {
    /// What is to be reported if the plan is carried out.
    pub fn take_warnings(&mut self) -> Vec<Diagnostic<'a>> {
        let message = "this launch keeps its one thread, because more would change what its other code does";
        let of_block = self.keeps_one_thread.take();
        let of_block =
            of_block.map(|cause| self.site.op.error(message).note(cause.location(), "such as this"));
        self.grid.warning.take().into_iter().chain(of_block).collect()
    }
}

/// What becomes of the code in a block.
pub enum Threads {
    /// It is mapped in this step.
    Mapped(Box<MappedThreads>),
    /// It is left to a later step.
    Unmapped,
    /// It is left to a later step, and until then the launch has one thread instead of this block.
    Postponed { block: [u64; 3] },
}

/// The plan of a block.
pub struct MappedThreads {
    /// The plan.
    pub plan: BlockPlan,
    /// What it was made from.
    request: BlockRequest,
    /// Why the block has its size.
    pub reason: SizeReason,
}

impl Threads {
    /// The plan, if there is one.
    pub fn mapped(&self) -> Option<&MappedThreads> {
        match self {
            Self::Mapped(mapped) => Some(mapped),
            Self::Unmapped | Self::Postponed { .. } => None,
        }
    }

    /// The shape that the plan gives the block.
    pub fn shape(&self) -> Option<[u64; 3]> {
        self.mapped().map(|mapped| mapped.plan.shape)
    }
}

/// Plans a site, or gives the first reason why it cannot be mapped.
pub fn plan_site<'a>(
    site: Site<'a>,
    options: &Options,
    phases: Phases,
    facts: &mut Facts<'a>,
    summaries: &mut Summaries<'a>,
) -> Result<Planned<'a>, Diagnostic<'a>> {
    options.check().map_err(|message| site.op.error(message))?;
    check_site(site, summaries)?;
    let mut code = match read_site(site, options, facts, summaries) {
        // What this step would refuse inside the loop may suit the options of the next.
        Err(_) if phases == Phases::Blocks && site.kernel.is_none() => read_loop_alone(site, facts)?,
        code => code?,
    };

    // The block comes first, since its size may limit the grid's.
    let keeps_one_thread =
        if options.every_thread { None } else { effect_that_growth_changes(site, summaries) };
    let mut threads = plan_threads(site, &code, options, phases, keeps_one_thread, summaries)?;
    let limits = options.limits();
    let existing_block = site.kernel.filter(|_| site.has_many_threads).and_then(Kernel::block);
    let widest_block = threads.shape().or(existing_block).unwrap_or(limits.block);
    let grid = choose_grid(site, &code, options.grid_shape(), limits.grid_for(widest_block), summaries)?;

    if let Threads::Mapped(mapped) = &mut threads {
        // A block that strides runs several iterations, which may need barriers between them.
        if grid.loops.iter().any(|spread| spread.plan.layout.strides()) {
            mark_striding(&mut code.body, &grid);
            mapped.plan = plan_code(site, &code, &mapped.request)?;
        }
        if let Some(shape) = grid.shape.or(options.grid_shape()) {
            check_limits(site, &limits, shape, mapped.plan.shape)?;
        }
    }
    Ok(Planned { site, nest: code.nest, grid, threads, keeps_one_thread })
}

/// Reads a loop on the host, but not its body.
fn read_loop_alone<'a>(site: Site<'a>, facts: &mut Facts<'a>) -> Result<Code<'a>, Diagnostic<'a>> {
    let forall = Forall::read(site.op)?.measure(facts)?;
    let mut nest = Nest::default();
    if is_block_loop(site.op) {
        let id = nest.add(site.op, Subject::Loop(forall));
        nest.block_loops.push(id);
    }
    Ok(Code { body: Vec::new(), nest })
}

fn plan_threads<'a>(
    site: Site<'a>,
    code: &Code<'a>,
    options: &Options,
    phases: Phases,
    keeps_one_thread: Option<Op<'a>>,
    summaries: &mut Summaries<'a>,
) -> Result<Threads, Diagnostic<'a>> {
    if phases == Phases::Blocks
        && keeps_one_thread.is_none()
        && let Some(threads) = leave_to_later_step(site, &code.nest)
    {
        return Ok(threads);
    }
    let choice = choose_block(site, options, keeps_one_thread, summaries)?;
    let plan = plan_code(site, code, &choice.request)?;
    let mapped = MappedThreads { plan, request: choice.request, reason: choice.reason };
    Ok(Threads::Mapped(Box::new(mapped)))
}

/// How a step that maps only blocks leaves the threads to the next; `None` if it cannot.
///
/// Once a block loop is gone, its body looks like the code around it. In a kernel with many threads
/// the next step would leave that on every thread, which is wrong for code that is meant for the
/// block as a whole.
fn leave_to_later_step(site: Site<'_>, nest: &Nest<'_>) -> Option<Threads> {
    let has_code_for_whole_block =
        nest.items().iter().any(|item| !matches!(item.subject, Subject::Code | Subject::Loop(_)));
    if !site.has_many_threads || !has_code_for_whole_block {
        return Some(Threads::Unmapped);
    }
    // If nothing outside the block loops counts its threads, a launch can wait as one of a single thread.
    let block = site.launch()?.block()?;
    let can_shrink = site.ops_outside_block_loops().iter().all(|op| op.only_computes());
    can_shrink.then_some(Threads::Postponed { block })
}

fn plan_code<'a>(
    site: Site<'a>,
    code: &Code<'a>,
    request: &BlockRequest,
) -> Result<BlockPlan, Diagnostic<'a>> {
    plan_block(&code.body, request).map_err(|refusal| {
        let at_fault = refusal.at.map_or(site.op, |id| code.nest.op(id));
        at_fault.error(refusal.message)
    })
}

/// Makes each block loop that strides a loop in the tree.
fn mark_striding(nodes: &mut [Node], grid: &GridChoice<'_>) {
    for node in nodes {
        let NodeKind::Control(control) = &mut node.kind else { continue };
        if let Some(plan) = grid.plan_of(node.id) {
            control.repeats = plan.layout.strides();
            continue;
        }
        for arm in &mut control.arms {
            mark_striding(arm, grid);
        }
    }
}
