//! What the pipeline decided, as plain data for `explain` and the manifest.

use std::{collections::HashSet, fmt};
use warpbound_analysis::{alignment::greatest_promise, calls::CallGraph, ranges::Range};
use warpbound_bounds::{Analysis, Scope, Source};
use warpbound_indices::Wide;
use warpbound_ir::{Op, Position, Type, Value};
use warpbound_map::REPORT_INDEX;
use warpbound_ops::{Id, func};

/// What lowering decided, if the mapping options ask for reports.
#[derive(Default)]
pub struct Lowered {
    /// One for each kernel that had loops.
    pub mappings: Vec<warpbound_map::Report>,
    /// One for each kernel.
    pub kernels: Vec<KernelReport>,
}

/// What is known of a program whose buffers are placed.
pub struct Placed {
    /// Of its kernels.
    pub lowered: Lowered,
    /// Its public functions.
    pub exports: Vec<warpbound_host::Export>,
}

/// What became of one kernel.
pub struct KernelReport {
    /// Its name within its module.
    pub name: String,
    /// Where it is.
    pub position: Option<Position>,
    /// Its arguments.
    pub arguments: Vec<WrittenArgument>,
    /// For each argument, the alignment that it is promised to have, if it is a memref.
    pub alignments: Vec<Option<i64>>,
    /// Its block, if there is only one.
    pub block: Option<[i32; 3]>,
    /// Its position in [`Lowered::mappings`].
    pub mapping: Option<usize>,
    /// The ids that it reads.
    pub ids: Vec<IdReport>,
    /// Its index math that stayed 64-bit.
    pub wide: Vec<Wide>,
}

/// An argument of a kernel, as the source has it.
#[derive(Clone)]
pub struct WrittenArgument {
    /// Its type.
    pub mlir_type: String,
    /// `None` if it is no memref.
    pub rank: Option<usize>,
}

impl WrittenArgument {
    /// One of this type.
    pub fn of(ty: Type<'_>) -> Self {
        Self { mlir_type: ty.to_string(), rank: ty.memref().map(|memref| memref.shape.len()) }
    }
}

/// One id that a kernel or its callees read.
pub struct IdReport {
    /// Which.
    pub id: Id,
    /// Its values.
    pub range: Range,
    /// Where the bound comes from.
    pub source: IdSource,
}

/// Where the bound on an id comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IdSource {
    /// An attribute of the op that reads it.
    Read,
    /// The bounds of its kernel, which have this source.
    Kernel(Source),
}

impl fmt::Display for IdSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "its upper_bound or range",
            Self::Kernel(source) => source.as_str(),
        })
    }
}

/// Describes the kernels of a module, and takes mapping's numbers off them. This comes before the
/// bounds are written, which folds the ids that have one value.
pub(crate) fn describe_kernels(analysis: &Analysis<'_>) -> Vec<KernelReport> {
    let kernels = analysis.scopes.iter().filter(|scope| scope.is_kernel);
    let functions: Vec<_> =
        analysis.scopes.iter().filter(|scope| !scope.is_kernel && !scope.reads.is_empty()).collect();
    let graph = functions.first().and_then(|function| function.op.parent()).map(CallGraph::of);
    kernels.map(|kernel| describe_kernel(kernel, &callees(kernel, &functions, graph.as_ref()))).collect()
}

/// Those of `functions` that a kernel may call. Any may call one whose address is taken.
fn callees<'s, 'a>(
    kernel: &Scope<'a>,
    functions: &[&'s Scope<'a>],
    graph: Option<&CallGraph<'a>>,
) -> Vec<&'s Scope<'a>> {
    let Some(graph) = graph else { return Vec::new() };
    let address_taken = (0..graph.functions.len()).filter(|&position| graph.is_address_taken(position));
    let starts = address_taken.map(|position| graph.functions[position]).chain([kernel.op]);
    let reached: HashSet<_> = starts
        .flat_map(|start| graph.reached_from(start))
        .map(|position| graph.functions[position])
        .collect();
    functions.iter().copied().filter(|function| reached.contains(&function.op)).collect()
}

/// Adds the wide math of `scope` to its own report, or for a device function to every kernel's.
pub(crate) fn add_wide_math(kernels: &mut [KernelReport], scope: &Scope<'_>, wide: &[Wide]) {
    for kernel in kernels {
        if !scope.is_kernel || scope.op.symbol_name() == Some(&kernel.name) {
            kernel.wide.extend_from_slice(wide);
        }
    }
}

fn describe_kernel(kernel: &Scope<'_>, callees: &[&Scope<'_>]) -> KernelReport {
    let mapping = kernel.op.int(REPORT_INDEX).map(|index| index as usize);
    kernel.op.remove_attr(REPORT_INDEX);
    let alignment_of =
        |argument: Value<'_>| argument.ty().memref().and_then(|_| greatest_promise(argument, |_| None));
    KernelReport {
        name: kernel.op.symbol_name().unwrap_or_default().to_owned(),
        position: kernel.op.location().position(),
        arguments: argument_types(kernel.op).into_iter().map(WrittenArgument::of).collect(),
        alignments: kernel.op.body().arguments().into_iter().map(alignment_of).collect(),
        block: kernel.bounds.exact_block(),
        mapping,
        ids: describe_ids(kernel, callees),
        wide: Vec::new(),
    }
}

/// The body of a `gpu.func` also has its buffers as arguments, so a builtin signature comes first.
fn argument_types(kernel: Op<'_>) -> Vec<Type<'_>> {
    match kernel.attr(func::Func::FUNCTION_TYPE).and_then(|attr| attr.as_type()?.signature()) {
        Some(signature) => signature.inputs,
        None => kernel.body().arguments().iter().map(|argument| argument.ty()).collect(),
    }
}

/// One op that reads an id.
struct Read {
    id: Id,
    /// The op's own range, if it is in the kernel itself.
    range: Option<Range>,
}

fn describe_ids(kernel: &Scope<'_>, callees: &[&Scope<'_>]) -> Vec<IdReport> {
    let mut reads: Vec<_> =
        kernel.reads.iter().map(|read| Read { id: read.id, range: Some(read.range) }).collect();
    for function in callees {
        reads.extend(function.reads.iter().map(|read| Read { id: read.id, range: None }));
    }
    reads.sort_by_key(|read| (read.id, read.range.map(|range| (range.hi, range.lo))));

    let mut reports = Vec::new();
    for Read { id, range } in reads {
        let of_kernel = kernel.bounds.range(id);
        reports.push(match range {
            Some(range) if range != of_kernel => IdReport { id, range, source: IdSource::Read },
            _ => IdReport { id, range: of_kernel, source: IdSource::Kernel(kernel.bounds.source_of(id)) },
        });
    }
    reports.dedup_by_key(|report| (report.id, report.range));
    reports
}
