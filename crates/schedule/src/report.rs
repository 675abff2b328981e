//! What scheduling decided, as plain data for `explain`.

use crate::{
    emit::{Version, Written},
    fusion::{Cause, Parting},
    graph::NodeId,
    numbers::bytes_of,
    read::{Program, shaped},
    rewrites::shape_text,
    schedules::Pattern,
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::{
    collections::BTreeSet,
    sync::{Mutex, MutexGuard},
};
use warpbound_ir::{Op, Position, Value};

/// What became of the linalg and tensor ops. It is empty unless the options have a label.
#[derive(Clone, Debug, Default)]
pub struct Arrays {
    /// Each has its position here as its label.
    pub launches: Vec<Launch>,
    /// What those read and write.
    pub buffers: Vec<Buffer>,
    /// The ops that got no kernel.
    pub on_host: Vec<HostOp>,
}

/// One launch.
#[derive(Clone, Debug)]
pub struct Launch {
    /// What it computes, in order.
    pub ops: Vec<FusedOp>,
    /// Which threads do what.
    pub schedule: String,
    /// Why it is not part of the last kernel whose results it reads.
    pub parting: Option<Parting>,
    /// Whether it only runs if its memrefs are apart.
    pub is_guarded: bool,
    /// Positions in [`Arrays::buffers`].
    pub reads: Vec<usize>,
    /// Likewise.
    pub writes: Vec<usize>,
}

/// An op of the source that a kernel computes.
#[derive(Clone, Debug)]
pub struct FusedOp {
    /// Its name.
    pub name: String,
    /// Where it is.
    pub position: Option<Position>,
    /// Why it is not computed where it is read, if it is not.
    pub cause: Option<Cause>,
}

/// A tensor in memory, or a memref.
#[derive(Clone, Debug)]
pub struct Buffer {
    /// Such as `4x?xf32`.
    pub shape: String,
    /// Where it is defined.
    pub position: Option<Position>,
    /// `None` if a size is only known at run time.
    pub bytes: Option<u64>,
}

/// An op that stays on the host.
#[derive(Clone, Debug)]
pub struct HostOp {
    /// Its name.
    pub name: String,
    /// Where it is.
    pub position: Option<Position>,
    /// Why.
    pub reason: String,
}

/// Adds to a report during one edit. Modules may be scheduled at the same time.
pub(crate) struct Reporter<'r, 'a> {
    report: &'r Mutex<Arrays>,
    label: Option<&'static str>,
    buffers: FxHashMap<Value<'a>, usize>,
}

impl<'r, 'a> Reporter<'r, 'a> {
    pub fn new(report: &'r Mutex<Arrays>, label: Option<&'static str>) -> Self {
        Self { report, label, buffers: FxHashMap::default() }
    }

    fn open(&self) -> MutexGuard<'r, Arrays> {
        self.report.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    pub fn on_host(&mut self, op: Op<'a>, reason: String) {
        if self.label.is_some() {
            self.open().on_host.push(HostOp {
                name: op.name().into(),
                position: op.location().position(),
                reason,
            });
        }
    }

    pub fn launch(&mut self, program: &Program<'a>, written: &Written<'_, 'a>, is_guarded: bool) {
        let Some(label) = self.label else { return };
        let launch = Launch {
            ops: fused_ops(program, written),
            schedule: schedule_of(written) + hint_for(program, written),
            parting: if written.is_second { Some(Parting::SplitRows) } else { written.kernel.parting },
            is_guarded,
            reads: written.reads.iter().map(|&value| self.buffer(value)).collect(),
            writes: written.writes.iter().map(|&value| self.buffer(value)).collect(),
        };
        let mut report = self.open();
        written.op.set_attr(label, written.op.context().i64(report.launches.len() as i64));
        report.launches.push(launch);
    }

    fn buffer(&mut self, value: Value<'a>) -> usize {
        let mut report = self.open();
        *self.buffers.entry(value).or_insert_with(|| {
            let ty = shaped(value).expect("a ranked type");
            let times = |bytes: u64, &size: &i64| Some(bytes.saturating_mul(u64::try_from(size).ok()?));
            report.buffers.push(Buffer {
                shape: shape_text(&ty.shape, ty.element),
                position: value.location().position(),
                bytes: ty.shape.iter().try_fold(bytes_of(ty.element), times),
            });
            report.buffers.len() - 1
        })
    }
}

/// The members, and all that is inlined in them. A second launch only finishes the reductions and what follows.
fn fused_ops<'a>(program: &Program<'a>, written: &Written<'_, 'a>) -> Vec<FusedOp> {
    let (graph, kernel) = (&program.graph, written.kernel);
    let mut nodes = BTreeSet::<NodeId>::new();
    let is_in_launch = |stage: usize, reduces: bool| {
        !written.schedule.is_split() || reduces || (stage > 0) == written.is_second
    };
    let members =
        kernel.members.iter().filter(|member| is_in_launch(member.stage, graph.nodes[member.node].reduces()));
    let mut work: Vec<_> = members.map(|member| member.node).collect();
    while let Some(node) = work.pop() {
        if nodes.insert(node) && !(written.is_second && graph.nodes[node].reduces()) {
            let tensors = graph.nodes[node].reads.iter().map(|read| read.tensor);
            let inlined = tensors.filter(|tensor| kernel.inputs.binary_search(tensor).is_err());
            work.extend(inlined.filter_map(|tensor| graph.tensors[tensor].source));
        }
    }
    nodes.extend(
        graph.nodes[kernel.members[0].node].attention.iter().flat_map(|attention| &attention.absorbed),
    );
    let mut seen = FxHashSet::default();
    let describe = |node: NodeId| {
        let op = program.origins[node].op;
        let cause = kernel.members.iter().find(|member| member.node == node).map(|member| member.cause);
        seen.insert(op).then(|| FusedOp { name: op.name().into(), position: op.location().position(), cause })
    };
    nodes.into_iter().filter_map(describe).collect()
}

fn schedule_of(written: &Written<'_, '_>) -> String {
    let version = match written.version {
        Some(Version::Fast) => "; the fast version, if a test of the sizes and strides allows it",
        Some(Version::General) => "; the general version",
        None => "",
    };
    work_of(written) + version
}

fn work_of(written: &Written<'_, '_>) -> String {
    let (rows, columns, schedule) = (&written.kernel.rows, &written.kernel.columns, &written.schedule);
    match written.kernel.pattern {
        _ if written.is_second => format!("joins the partial results of {rows} rows"),
        Pattern::Elementwise => format!("{rows} elements: {schedule}"),
        Pattern::Contraction(_) => format!("{rows} sums of {columns} terms: {schedule}"),
        Pattern::Attention(_) => format!("an attention with {rows} results: {schedule}"),
        Pattern::Ordered => format!("{rows} rows of {columns}, which must be taken in order: {schedule}"),
        Pattern::AlongColumns | Pattern::AlongRows => format!("{rows} rows of {columns}: {schedule}"),
    }
}

fn hint_for(program: &Program<'_>, written: &Written<'_, '_>) -> &'static str {
    let mut nodes = written.kernel.members.iter().map(|member| &program.graph.nodes[member.node]);
    match nodes.any(|node| node.ends_attention && node.attention.is_none()) {
        true => "; it ends an attention, which --fast-math would make one kernel",
        false => "",
    }
}
