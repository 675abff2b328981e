//! What offloading made of the linalg and tensor ops.

use super::{
    Kernel,
    gather::place,
    text::{line, plain},
};
use serde::Serialize;
use std::{
    collections::HashMap,
    fmt::{self, Display, Formatter},
};
use warpbound_schedule::report::{Arrays, Launch};

/// How a kernel was made from linalg and tensor ops.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Fusion {
    /// The ops that it computes, in order.
    pub ops: Vec<FusedOp>,
    /// Which threads do what.
    pub schedule: String,
    /// Why it is not part of the last kernel whose results it reads, if that is one of the same run of ops.
    pub apart_because: Option<String>,
    /// Whether the host runs the ops instead when their memrefs overlap.
    pub tests_overlap: bool,
    /// What it reads, as positions in [`Explanation::buffers`](super::Explanation::buffers).
    pub reads: Vec<usize>,
    /// What it writes.
    pub writes: Vec<usize>,
    /// The bytes of all that it reads, of which a slice or a gather takes only a part. `None` if a size is
    /// only known at run time.
    pub bytes_read: Option<u64>,
    /// Likewise, of all that it writes.
    pub bytes_written: Option<u64>,
}

/// An op that a kernel computes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FusedOp {
    /// Its place.
    pub location: Option<String>,
    /// Its name.
    pub op: String,
    /// Why each of its elements is computed once. Without a reason, it is computed wherever it is read.
    pub once_because: Option<String>,
}

/// A tensor in memory, or a memref, that such kernels read or write.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Buffer {
    /// Where it is defined.
    pub location: Option<String>,
    /// Such as `4x?xf32`.
    pub shape: String,
    /// `None` if a size is only known at run time.
    pub bytes: Option<u64>,
}

/// A linalg op that got no kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct HostOp {
    /// Its place.
    pub location: Option<String>,
    /// Its name.
    pub op: String,
    /// Why.
    pub reason: String,
}

/// Numbers the buffers in the order in which kernels use them.
pub(super) struct Gatherer<'r> {
    report: &'r Arrays,
    pub buffers: Vec<Buffer>,
    numbers: HashMap<usize, usize>,
}

impl<'r> Gatherer<'r> {
    pub fn new(report: &'r Arrays) -> Self {
        Self { report, buffers: Vec::new(), numbers: HashMap::new() }
    }

    /// Of the launch that has this label.
    pub fn fusion(&mut self, label: usize) -> Option<Fusion> {
        let report = self.report;
        let Launch { ops, schedule, parting, is_guarded, reads, writes } = report.launches.get(label)?;
        let bytes = |buffers: &[usize]| {
            buffers
                .iter()
                .try_fold(0, |sum: u64, &buffer| Some(sum.saturating_add(report.buffers[buffer].bytes?)))
        };
        let ops = ops.iter().map(|op| FusedOp {
            location: place(&op.position),
            op: op.name.clone(),
            once_because: op.cause.map(|cause| cause.to_string()),
        });
        Some(Fusion {
            ops: ops.collect(),
            schedule: schedule.clone(),
            apart_because: parting.map(|parting| parting.to_string()),
            tests_overlap: *is_guarded,
            reads: reads.iter().map(|&buffer| self.number(buffer)).collect(),
            writes: writes.iter().map(|&buffer| self.number(buffer)).collect(),
            bytes_read: bytes(reads),
            bytes_written: bytes(writes),
        })
    }

    fn number(&mut self, buffer: usize) -> usize {
        *self.numbers.entry(buffer).or_insert_with(|| {
            let found = &self.report.buffers[buffer];
            self.buffers.push(Buffer {
                location: place(&found.position),
                shape: found.shape.clone(),
                bytes: found.bytes,
            });
            self.buffers.len() - 1
        })
    }

    pub fn on_host(&self) -> Vec<HostOp> {
        let ops = self.report.on_host.iter();
        ops.map(|op| HostOp { location: place(&op.position), op: op.name.clone(), reason: op.reason.clone() })
            .collect()
    }
}

/// The lines that it adds to its kernel's.
impl Display for Fusion {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "  computes")?;
        for FusedOp { location, op, once_because } in &self.ops {
            let reason = once_because.as_ref().map(|reason| format!(", once: {reason}")).unwrap_or_default();
            writeln!(f, "    {}: {}{reason}", line(location), plain(op))?;
        }
        if let Some(reason) = &self.apart_because {
            writeln!(f, "  not fused with the kernel that it reads from: {reason}")?;
        }
        if self.tests_overlap {
            writeln!(f, "  the host runs these ops instead if their memrefs overlap")?;
        }
        writeln!(f, "  schedule: {}", self.schedule)?;
        writeln!(f, "  reads {}", traffic(self.bytes_read, &self.reads))?;
        writeln!(f, "  writes {}", traffic(self.bytes_written, &self.writes))
    }
}

fn traffic(bytes: Option<u64>, buffers: &[usize]) -> String {
    let names: Vec<_> = buffers.iter().map(|buffer| format!("b{buffer}")).collect();
    if names.is_empty() { "nothing".into() } else { format!("{}: {}", amount(bytes), names.join(", ")) }
}

fn amount(bytes: Option<u64>) -> String {
    bytes.map_or("a run-time number of bytes".into(), |bytes| format!("{bytes} bytes"))
}

impl Buffer {
    /// Such as `b2: 4xf32 of line 7, 16 bytes`.
    pub(super) fn summary(&self, number: usize) -> String {
        plain(&format!("b{number}: {} of {}, {}", self.shape, line(&self.location), amount(self.bytes)))
    }
}

/// The sections that follow the kernels.
pub(super) fn write_sections(f: &mut Formatter<'_>, buffers: &[Buffer], on_host: &[HostOp]) -> fmt::Result {
    if !buffers.is_empty() {
        writeln!(f, "\nbuffers")?;
    }
    for (number, buffer) in buffers.iter().enumerate() {
        writeln!(f, "  {}", buffer.summary(number))?;
    }
    if !on_host.is_empty() {
        writeln!(f, "\nops that stay on the host")?;
    }
    for HostOp { location, op, reason } in on_host {
        writeln!(f, "  {}: {}: {reason}", line(location), plain(op))?;
    }
    Ok(())
}

/// A picture of the kernels and their buffers, as a column of boxes.
#[derive(Default)]
pub(super) struct Flow {
    pub boxes: Vec<FlowBox>,
    /// From a buffer to a kernel that reads it, or from a kernel to a buffer that it writes.
    pub arrows: Vec<Arrow>,
}

pub(super) struct FlowBox {
    pub is_kernel: bool,
    pub text: String,
}

/// Between two positions in [`Flow::boxes`].
pub(super) struct Arrow {
    pub from: usize,
    pub to: usize,
}

impl Flow {
    /// A buffer comes before its first reader, and again after each of its writers.
    pub fn of<'k>(kernels: impl Iterator<Item = &'k Kernel>, buffers: &[Buffer]) -> Self {
        let mut flow = Self::default();
        let mut latest = HashMap::new();
        for kernel in kernels {
            let Some(fusion) = &kernel.fusion else { continue };
            let mut sources = Vec::new();
            for &buffer in &fusion.reads {
                sources.push(
                    *latest.entry(buffer).or_insert_with(|| flow.add(false, buffers[buffer].summary(buffer))),
                );
            }
            // What follows the first comma is detail.
            let schedule = fusion.schedule.split(',').next().unwrap_or_default();
            let ops = if fusion.ops.len() == 1 { "op" } else { "ops" };
            let own = flow.add(true, format!("{}: {} {ops}; {schedule}", kernel.name, fusion.ops.len()));
            flow.arrows.extend(sources.into_iter().map(|from| Arrow { from, to: own }));
            for &buffer in &fusion.writes {
                let to = flow.add(false, buffers[buffer].summary(buffer));
                flow.arrows.push(Arrow { from: own, to });
                latest.insert(buffer, to);
            }
        }
        flow
    }

    fn add(&mut self, is_kernel: bool, text: String) -> usize {
        self.boxes.push(FlowBox { is_kernel, text });
        self.boxes.len() - 1
    }
}
