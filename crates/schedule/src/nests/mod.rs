//! Offloads the loops that a program spells out: `scf.forall` with no mapping, `scf.parallel`,
//! `affine.parallel` and `affine.for`. They are on memrefs by now, but for a step before (`tensors`).
//!
//! Each outermost such loop is a *nest*. It is copied into a `draft` without affine ops, and that is `read`
//! into plain data. `warpbound-nests` chooses a schedule, and `emit` writes it as mapped loops.

mod accumulation;
mod counted;
mod device;
mod draft;
mod emit;
mod read;
mod report;

pub use report::Decision;

use crate::{
    Options, SEQUENTIAL,
    host::{find_on_host, has_gpu_code, parallel_work, starts_device_code},
};
use counted::{Bounds, dimensions_of, known};
use device::Inspector;
use draft::{Calls, Draft, can_lower};
use read::{Source, TooDeep};
use report::{Reporter, Unread};
use rustc_hash::FxHashSet;
use warpbound_analysis::calls::CallGraph;
use warpbound_ir::{DYNAMIC, Op, Value};
use warpbound_nests::{Nest, Place, Schedule};
use warpbound_ops::{Dialect, OpKind, affine, builtin, func, prelude::*};

/// The dialects that offloading a nest creates ops of.
pub(crate) const DIALECTS: &[Dialect] =
    &[Dialect::Arith, Dialect::Gpu, Dialect::Memref, Dialect::Scf, Dialect::Vector];

/// A loop with fewer iterations does not fill a GPU, and an op on a larger operand does so by itself.
const FEW_ITERATIONS: u64 = 32;
const MANY_ELEMENTS: i64 = 1 << 16;

/// Whether a linalg or tensor op goes into the kernel of a parallel loop around it.
pub(crate) fn claims(op: Op<'_>) -> bool {
    op.ancestors()
        .filter(|&outer| is_parallel(outer))
        .any(|outer| !has_gpu_code(outer) && !has_few_large_iterations(outer))
}

/// The ops in such a loop are better scheduled one by one.
fn has_few_large_iterations(parallel: Op<'_>) -> bool {
    let count = |bounds: Bounds<_>| {
        let [lower, upper, step] = bounds.all().map(known);
        Some(upper?.max(lower?).abs_diff(lower?).div_ceil(step? as u64))
    };
    let counts: Option<Vec<_>> = dimensions_of(parallel).and_then(|all| all.into_iter().map(count).collect());
    let is_large = |operand: &Value<'_>| {
        let shape = operand.ty().tensor().map(|ty| ty.shape).or_else(|| Some(operand.ty().memref()?.shape));
        shape.into_iter().flatten().filter(|&size| size != DYNAMIC).fold(1, i64::saturating_mul)
            > MANY_ELEMENTS
    };
    counts.is_some_and(|counts| counts.into_iter().fold(1, u64::saturating_mul) < FEW_ITERATIONS)
        && parallel.any(|op| op.dialect() == Dialect::Linalg && op.operands().iter().any(is_large))
}

/// Offloads the nests of a module and of those in it, and says what became of their loops.
pub(crate) fn offload(module: Op<'_>, options: &Options) -> Vec<Decision> {
    let mut decisions = Vec::new();
    if module.any(is_candidate) {
        module.context().load(DIALECTS);
        if options.fast_math {
            let nests = functions_to_offload(module).into_iter().flat_map(nests_in);
            nests.for_each(accumulation::allow_regrouping);
        }
        decisions = offload_functions(module);
    }
    mark_the_rest(module);
    decisions.extend(module.inner_modules().into_iter().flat_map(|inner| offload(inner, options)));
    decisions
}

fn offload_functions(module: Op<'_>) -> Vec<Decision> {
    let mut reporter = Reporter::default();
    let mut inspector = Inspector::new(module);
    let mut inlined = FxHashSet::default();
    let mut named = FxHashSet::default();
    for function in functions_to_offload(module) {
        // If all its callers have its code in their kernels, only their ways out still call it.
        let is_private = function.string(func::Func::SYM_VISIBILITY) == Some("private");
        if is_private && inlined.contains(&function) && !named.contains(&function.symbol_name()) {
            continue;
        }
        let mut scopes = vec![function];
        while let Some(scope) = scopes.pop() {
            for root in nests_in(scope) {
                match Planned::of(root, &mut inspector) {
                    Ok(planned) => inlined.extend(planned.carry_out(&mut reporter)),
                    Err(unread) => {
                        reporter.unread(root, unread);
                        scopes.push(root);
                    }
                }
            }
        }
        function.walk_while(&mut |op| {
            named.extend(op.symbol_refs().into_iter().map(Some));
            !op.has(SEQUENTIAL)
        });
    }
    reporter.decisions
}

/// Gives the one warning that a module with parallel work on the host gets if offloading is off.
pub fn warn_of_parallel_work(root: Op<'_>) {
    if let Some(op) = root.cast::<builtin::Module>().and_then(|module| first_parallel_op(*module)) {
        let message = format!(
            "this {} runs on the host, in sequence, since offloading is off: \
            turn it on with --offload, or with the option 'offload'",
            op.name()
        );
        op.error(message).warn();
    }
}

/// The first op of a module's host code that offloading would put in a kernel.
fn first_parallel_op(module: Op<'_>) -> Option<Op<'_>> {
    if let Some(&first) = parallel_work(module).first() {
        return Some(first);
    }
    if module.any(Op::is::<affine::For>) {
        module.context().load(DIALECTS);
        let mut inspector = Inspector::new(module);
        for root in functions_to_offload(module).into_iter().flat_map(nests_in) {
            let Ok(Planned { draft, schedule, .. }) = Planned::of(root, &mut inspector) else { continue };
            draft.discard();
            if schedule.has_kernel {
                return Some(root);
            }
        }
    }
    module.inner_modules().into_iter().filter(|inner| !inner.has(SEQUENTIAL)).find_map(first_parallel_op)
}

/// A nest with its schedule.
struct Planned<'a> {
    draft: Draft<'a>,
    nest: Nest,
    source: Source<'a>,
    schedule: Schedule,
}

impl<'a> Planned<'a> {
    fn of(root: Op<'a>, inspector: &mut Inspector<'a>) -> Result<Self, Unread> {
        let has_bad_step = root.dialect() == Dialect::Scf && dimensions_of(root).is_none();
        if has_bad_step || !can_lower(root) {
            return Err(Unread::Form);
        }
        if let Ok(planned) = Self::with(root, Calls::Inlined, inspector) {
            if planned.draft.inlined.is_empty() || planned.has_call_in_kernel() {
                return Ok(planned);
            }
            planned.draft.discard();
        }
        Self::with(root, Calls::Kept, inspector).map_err(|TooDeep| Unread::TooDeep)
    }

    fn with(root: Op<'a>, calls: Calls, inspector: &mut Inspector<'a>) -> Result<Self, TooDeep> {
        let draft = Draft::of(root, calls, &mut inspector.summaries);
        match read::read(&draft, inspector) {
            Ok((nest, source)) => {
                Ok(Self { schedule: warpbound_nests::schedule(&nest), draft, nest, source })
            }
            Err(error) => {
                draft.discard();
                Err(error)
            }
        }
    }

    /// Whether inlining has paid. If not, each callee is better offloaded once, on its own.
    fn has_call_in_kernel(&self) -> bool {
        let mut loops = self.source.loops.iter().zip(&self.schedule.places);
        loops.any(|(axis, places)| {
            let is_in_kernel =
                places.iter().any(|place| !matches!(place, Place::OnHost | Place::AroundKernels));
            is_in_kernel && axis.is_some_and(|axis| self.draft.around_calls.contains(&axis.op))
        })
    }

    /// Gives the functions whose code is now in the nest.
    fn carry_out(self, reporter: &mut Reporter<'a>) -> FxHashSet<Op<'a>> {
        let Self { mut draft, nest, source, schedule } = self;
        reporter.nest(&draft, &nest, &source, &schedule);
        if !schedule.has_kernel {
            draft.discard();
            return FxHashSet::default();
        }
        let inlined = std::mem::take(&mut draft.inlined);
        emit::replace(draft, &nest, &source, &schedule);
        inlined
    }
}

/// Whether `op` is a loop that may be parallel, and has no mapping.
fn is_candidate(op: Op<'_>) -> bool {
    use OpKind::*;
    matches!(op.kind(), ScfForall | ScfParallel | AffineParallel | AffineFor) && !starts_device_code(op)
}

/// Whether `op` is a loop that says it is parallel, and has no mapping.
pub(crate) fn is_parallel(op: Op<'_>) -> bool {
    is_candidate(op) && !op.is::<affine::For>()
}

/// Whether the code in an op's regions stays as it is.
fn is_sealed(op: Op<'_>) -> bool {
    use OpKind::*;
    matches!(op.kind(), ScfReduce | MemrefGenericAtomicRmw | VectorMask)
        || op.dialect() == Dialect::Linalg
        || (op.region_count() > 0 && op.has(SEQUENTIAL))
        || starts_device_code(op)
}

/// The functions that only the host runs. Callers come first, so that they see their callees as written.
fn functions_to_offload(module: Op<'_>) -> Vec<Op<'_>> {
    let on_host: FxHashSet<_> =
        find_on_host(module, |op| op.is_function() && !op.is_kernel()).into_iter().collect();
    let graph = CallGraph::of(module);
    let mut functions = Vec::new();
    let collect = |function: usize, _| {
        functions.push(graph.functions[function]);
        None::<()>
    };
    graph.flow_down(|_| None, |_, _| {}, collect);
    functions.retain(|function| on_host.contains(function) && !module.has(SEQUENTIAL));
    functions
}

/// The outermost loops in `scope` that may be parallel. A loop around device code is there to launch it.
fn nests_in(scope: Op<'_>) -> Vec<Op<'_>> {
    let mut found = Vec::new();
    scope.walk_while(&mut |op| {
        let is_nest = op != scope && is_candidate(op) && !is_sealed(op) && !has_gpu_code(op);
        found.extend(is_nest.then_some(op));
        !is_nest && !is_sealed(op)
    });
    found
}

/// What is left on the host has had its warning, and gets no other if the module is lowered or fed back.
fn mark_the_rest(module: Op<'_>) {
    let mark = module.context().unit();
    let functions = find_on_host(module, Op::is_function);
    functions.into_iter().flat_map(nests_in).for_each(|op| op.set_attr(SEQUENTIAL, mark));
    parallel_work(module).into_iter().for_each(|op| op.set_attr(SEQUENTIAL, mark));
}
