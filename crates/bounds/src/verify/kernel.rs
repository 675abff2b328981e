//! Checks kernels, and launches against what their kernels say.

use super::{limits::check_static_shared, stack::check_stacks};
use crate::{
    analysis::Analysis,
    bounds::Bounds,
    declarations::{Declaration, Declared, FLAT_SIZES, Subject, declarations},
    functions::DEFAULT_FLAT_SIZE,
    launches::LaunchSite,
    options::{GridBounds, Options},
    scope::{IdRead, Scope},
    shared::static_shared_bytes,
    sizes::{Extent, product, uneven_clusters, up_to},
    vendor,
};
use rustc_hash::FxHashMap;
use warpbound_analysis::{calls::CallGraph, ranges::Range};
use warpbound_ir::{Diagnostic, Op};
use warpbound_ops::{attrs, llvm, prelude::*};
use warpbound_target::Target;

/// What the launches of a kernel are checked against.
pub struct Kernel<'a> {
    /// The chip.
    pub target: Target,
    /// Its static shared memory, with that of all it calls.
    pub static_bytes: u64,
    /// The function.
    op: Op<'a>,
    /// The id ops, in it or in a callee, that state a bound. Each holds for the whole launch.
    bounded_reads: Vec<IdRead<'a>>,
}

/// Whether a launch has the sizes that its kernel declares.
#[derive(PartialEq, Eq)]
pub enum Agreement {
    Agrees,
    Differs,
}

/// Adds the faults that a module has whatever its launches are, and gives its kernels by name.
pub fn check_all<'a>(
    module: Op<'a>,
    target: Target,
    options: Options,
    errors: &mut Vec<Diagnostic<'a>>,
) -> FxHashMap<&'a str, Kernel<'a>> {
    let analysis = Analysis::despite_errors(module, target, options, &[], errors);
    let scopes: Vec<_> = analysis.scopes.iter().filter(|scope| scope.is_kernel).collect();
    let all_bytes = static_shared_bytes(module, scopes.iter().map(|scope| scope.op), target);
    errors.extend(check_stacks(module, scopes.iter().map(|scope| scope.op), target));
    let callees = CalleeBounds::of(module, &analysis.scopes);

    let mut kernels = FxHashMap::default();
    for (scope, static_bytes) in scopes.into_iter().zip(all_bytes) {
        let op = scope.op;
        errors.extend(check_static_shared(op, static_bytes, target));
        let mut bounded_reads = bounded_reads_in(scope);
        // The analysis has reported those that contradict the kernel itself.
        bounded_reads.retain(|read| read.contradiction(&scope.bounds).is_none());
        if let Some(callees) = &callees {
            bounded_reads.extend(callees.reached_from(op));
        }
        kernels
            .insert(op.symbol_name().unwrap_or_default(), Kernel { target, static_bytes, op, bounded_reads });
    }
    kernels
}

impl<'a> Kernel<'a> {
    /// Adds an error for each attribute of the kernel that the launch breaks.
    pub fn check_declarations(&self, site: &LaunchSite<'a>, errors: &mut Vec<Diagnostic<'a>>) -> Agreement {
        let launch = &site.launch;
        let mut agreement = Agreement::Agrees;
        for declaration in declarations(self.op) {
            let launched = match declaration.subject {
                Subject::Block => Some(launch.block),
                Subject::Grid => Some(launch.grid),
                Subject::Cluster => launch.cluster,
            };
            if let Some(sizes) = launched {
                if let Some(message) = disagreement(&declaration, sizes) {
                    errors.push(error_against(site, self.op, message));
                    agreement = Agreement::Differs;
                }
            } else if let Some(Declared::Each(cluster)) = declaration.sizes {
                // A launch that gives no cluster gets the kernel's, which must divide its grid.
                for message in uneven_clusters(launch.grid, cluster) {
                    errors.push(error_against(site, self.op, message));
                }
            }
        }
        agreement
    }

    /// Adds an error for each id op whose own bound the launch breaks.
    pub fn check_id_bounds(&self, site: &LaunchSite<'a>, errors: &mut Vec<Diagnostic<'a>>) {
        if self.bounded_reads.is_empty() {
            return;
        }
        let mut bounds = Bounds::of_chip(self.target);
        bounds.is_uniform = vendor::of(self.target).has_whole_blocks(self.op);
        let _reported_already = bounds.narrow_to_declarations(self.op, self.target, GridBounds::Declared);
        bounds.narrow_to_launch(&site.launch);
        for read in &self.bounded_reads {
            if let Some(message) = read.contradiction(&bounds) {
                errors.push(error_against(site, read.op, message));
            }
        }
    }

    /// An error, if the kernel will get AMD's default flat size and the launch exceeds that.
    pub fn check_default_flat_size(&self, site: &LaunchSite<'a>) -> Option<Diagnostic<'a>> {
        if !self.op.is::<llvm::Func>() || !self.op.has(attrs::rocdl::KERNEL) {
            return None;
        }
        let is_flat_size = |found: &Declaration| found.sizes.is_some() && FLAT_SIZES.contains(&found.name);
        let threads = site.launch.block.iter().map(|size| size.lo.max(1)).fold(1, i128::saturating_mul);
        if threads <= DEFAULT_FLAT_SIZE.into() || declarations(self.op).iter().any(is_flat_size) {
            return None;
        }
        let error = site.op.error(format!(
            "block size in all is {threads}, but a rocdl.kernel with no flat size allows {DEFAULT_FLAT_SIZE}"
        ));
        Some(error.note(self.op.location(), "--wb-infer-bounds would give it one"))
    }
}

/// A message about the first of a launch's `sizes` that the declaration rules out.
fn disagreement(declaration: &Declaration, sizes: [Range; 3]) -> Option<String> {
    let Declaration { name, subject, sizes: declared } = *declaration;
    let positive = up_to(Range::ANY.hi);
    for extent in Extent::ALL {
        let Some(allowed) = declared?.get(extent) else { continue };
        let actual = match extent {
            Extent::Along(axis) => sizes[axis],
            Extent::Total => product(sizes.map(|size| size.refined(positive))),
        };
        if allowed.meet(actual).is_empty() {
            return Some(format!(
                "{subject} size {extent} is {actual}, but the kernel's {name} allows {allowed}"
            ));
        }
    }
    None
}

/// An error at a launch, with a note at the op that it contradicts.
fn error_against<'a>(site: &LaunchSite<'a>, declarer: Op<'a>, message: String) -> Diagnostic<'a> {
    site.op.error(message).note(declarer.location(), "that is declared here")
}

fn bounded_reads_in<'a>(scope: &Scope<'a>) -> Vec<IdRead<'a>> {
    scope.reads.iter().copied().filter(IdRead::states_bound).collect()
}

/// The bounds that id ops state outside the kernels of a module.
struct CalleeBounds<'a> {
    /// Who calls whom.
    graph: CallGraph<'a>,
    /// The ops, for each function that has any.
    reads: FxHashMap<Op<'a>, Vec<IdRead<'a>>>,
}

impl<'a> CalleeBounds<'a> {
    /// `None` if there are none, which saves building the graph.
    fn of(module: Op<'a>, scopes: &[Scope<'a>]) -> Option<Self> {
        let mut reads = FxHashMap::default();
        for scope in scopes.iter().filter(|scope| !scope.is_kernel) {
            let bounded = bounded_reads_in(scope);
            if !bounded.is_empty() {
                reads.insert(scope.op, bounded);
            }
        }
        (!reads.is_empty()).then(|| Self { graph: CallGraph::of(module), reads })
    }

    /// Those in all that `kernel` calls, directly or not.
    fn reached_from(&self, kernel: Op<'a>) -> Vec<IdRead<'a>> {
        let mut found = Vec::new();
        for position in self.graph.reached_from(kernel) {
            if let Some(reads) = self.reads.get(&self.graph.functions[position]) {
                found.extend(reads);
            }
        }
        found
    }
}
