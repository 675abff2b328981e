//! Refusing a `gpu.all_reduce` that only some threads of its block may reach.
//!
//! The threads meet at barriers to reduce, so all must come. An op that is marked `uniform` promises
//! that they do. For any other it must follow from the code.

use crate::{
    buffers::allocated_space,
    forall::{count_turns, unit_of},
    mapping::is_mapped,
    site::Site,
    stages::scope_of,
};
use rustc_hash::FxHashSet;
use warpbound_analysis::{
    effects::{Summaries, is_unpromised_reduction},
    escapes::parameters_for,
    ranges::Facts,
    uniformity::Uniformity,
    views::Mixed,
};
use warpbound_ir::{Diagnostic, Op, Use, Value};
use warpbound_ops::{Group, IdKind, Space, Typed, gpu, neutral::is_raw_allocation, prelude::*};
use warpbound_plan::Unit;

/// Checks the reductions that the sites which begin at `starts` can reach.
pub fn check_reductions<'a>(
    root: Op<'a>,
    starts: &[Op<'a>],
    summaries: &mut Summaries<'a>,
) -> Vec<Diagnostic<'a>> {
    if !root.any(is_unpromised_reduction) {
        return Vec::new();
    }
    let mut checker = Checker { summaries, work: Vec::new(), seen: FxHashSet::default() };
    starts.iter().filter_map(|&start| checker.check_site(Site::new(start)).err()).collect()
}

/// Code that all threads of a block enter together.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Entered<'a> {
    /// A site, or a function that one calls.
    scope: Op<'a>,
    /// The arguments of its body that differ among them.
    varying: Vec<Value<'a>>,
    /// Whether its code outside the thread loops follows the once rule.
    is_sequential: bool,
}

struct Checker<'a, 's> {
    summaries: &'s mut Summaries<'a>,
    /// What is yet to be checked.
    work: Vec<Entered<'a>>,
    /// All that has been in `work`.
    seen: FxHashSet<Entered<'a>>,
}

impl<'a> Checker<'a, '_> {
    fn check_site(&mut self, site: Site<'a>) -> Result<(), Diagnostic<'a>> {
        let mut varying = site.id_arguments(IdKind::varies);
        varying.extend(site.kernel.into_iter().flat_map(|kernel| kernel.arguments().private));
        self.work = vec![Entered { scope: site.op, varying, is_sequential: !site.has_many_threads }];
        // A block of one thread that does not grow cannot split.
        if !site.has_many_threads && !site.op.any(is_mapped) {
            return Ok(());
        }
        while let Some(entered) = self.work.pop() {
            self.check(&entered)?;
        }
        Ok(())
    }

    fn check(&mut self, entered: &Entered<'a>) -> Result<(), Diagnostic<'a>> {
        let scope = entered.scope;
        if self.summaries.within(scope).unpromised_reduction.is_none() {
            return Ok(());
        }
        let mut paths = Paths { scope, uniformity: Uniformity::in_block(self.seeds(entered)), facts: None };
        let mut exits = scope.find(|op| self.summaries.of(op).ends_thread);
        exits.retain(|&exit| exit.callee().is_some() || paths.split_before(exit).is_some());

        let mut passed_exit = None;
        for op in scope.all() {
            if let Some(reduction) = self.summaries.of(op).unpromised_reduction {
                let exit_in_same_loop = || exits.iter().copied().find(|&exit| share_a_loop(exit, op, scope));
                if let Some(cause) = paths.split_before(op).or(passed_exit).or_else(exit_in_same_loop) {
                    let message = "every thread of the block must reach this reduction, but some may not: \
                        move it out and give the others a neutral value, or mark it `uniform` if all do reach it";
                    return Err(reduction.error(message).note(cause.location(), "the threads may part here"));
                }
                self.enter_callees(op, &paths.uniformity);
            }
            passed_exit = passed_exit.or(exits.contains(&op).then_some(op));
        }
        Ok(())
    }

    /// The values that differ among the threads, whatever their operands are.
    fn seeds(&mut self, entered: &Entered<'a>) -> Vec<Value<'a>> {
        let mut seeds = entered.varying.clone();
        for op in entered.scope.all() {
            if divides_block(op) {
                seeds.extend(op.body().arguments());
            }
            let summary = self.summaries.of(op);
            let tells_apart = summary.is_cooperative(Group::Block) && !op.is::<gpu::AllReduce>();
            // A thread that runs these for itself gets its own result or buffer.
            let is_own_buffer =
                is_raw_allocation(op) || allocated_space(op).is_some_and(|space| space != Space::Workgroup);
            let is_per_thread = || !entered.is_sequential || op.ancestors().any(divides_block);
            if tells_apart || ((summary.writes || is_own_buffer) && is_per_thread()) {
                seeds.extend(op.results());
            }
        }
        seeds
    }

    /// Adds the functions that `call` may reach to the work.
    fn enter_callees(&mut self, call: Op<'a>, uniformity: &Uniformity<'a>) {
        let mut parameters = Vec::new();
        for operand in (0..call.operand_count()).map(|position| Use { user: call, position }) {
            if uniformity.varies(operand.value()) {
                parameters.extend(parameters_for(operand, self.summaries));
            }
        }
        for scope in self.summaries.targets(call).defined {
            let varying =
                parameters.iter().copied().filter(|parameter| parameter.is_defined_in(scope)).collect();
            let entered = Entered { scope, varying, is_sequential: false };
            if self.seen.insert(entered.clone()) {
                self.work.push(entered);
            }
        }
    }
}

/// The ways that the threads of a block take through a site or function.
struct Paths<'a> {
    scope: Op<'a>,
    uniformity: Uniformity<'a>,
    /// The ranges of its integers, from when they are first needed.
    facts: Option<Facts<'a>>,
}

impl<'a> Paths<'a> {
    /// A loop or branch that may let only some threads through to `op`.
    fn split_before(&mut self, op: Op<'a>) -> Option<Op<'a>> {
        let scope = self.scope;
        for inner in std::iter::once(op).chain(op.ancestors()).take_while(|&inner| inner != scope) {
            if let Some(branch) = self.uniformity.branch_that_splits(inner.block()?) {
                return Some(branch);
            }
            let outer = inner.parent()?;
            if self.uniformity.diverges(outer) && !self.has_one_path(outer) {
                return Some(outer);
            }
        }
        None
    }

    /// Whether ranges show that all threads take a branch the same way, or make as many turns of a loop.
    fn has_one_path(&mut self, op: Op<'a>) -> bool {
        let scope = self.scope;
        let analyse = if scope.any(is_mapped) { Facts::before_resizing } else { Facts::of };
        let facts = self.facts.get_or_insert_with(|| analyse(scope_of(scope)));
        match op.typed() {
            Typed::ScfIf(branch) => {
                let condition = facts.range(branch.condition());
                condition.lo == condition.hi
            }
            Typed::ScfFor(repeated) if repeated.step().ty().is_index() && !repeated.unsigned_cmp() => {
                let bounds = [repeated.lower_bound(), repeated.upper_bound(), repeated.step()];
                let [lower, upper, step] = bounds.map(Mixed::Dynamic);
                count_turns(lower, upper, step, facts).constant().is_some()
            }
            _ => false,
        }
    }
}

/// Whether `op` is a loop whose iterations go to parts of a block.
fn divides_block(op: Op<'_>) -> bool {
    unit_of(op).is_some_and(|unit| unit != Unit::Block)
}

/// Whether a loop inside `scope` holds both ops.
fn share_a_loop<'a>(first: Op<'a>, second: Op<'a>, scope: Op<'a>) -> bool {
    let mut around = first.ancestors().take_while(|&outer| outer != scope);
    around.any(|outer| outer.is_loop() && outer.contains(second))
}
