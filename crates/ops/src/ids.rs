//! The ops that read ids and sizes, in every spelling.

use crate::{
    Dialect, Enum, OpKind,
    gpu::{self, Dimension},
    llvm,
    prelude::*,
};
use rustc_hash::FxHashMap;
use std::{fmt, sync::LazyLock};
use warpbound_ir::{Builder, Op, Value};

/// What an id op reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum IdKind {
    /// A thread's position in its block.
    Thread,
    /// Threads in a block.
    BlockDim,
    /// A block's position in the grid.
    Block,
    /// Blocks in the grid.
    GridDim,
    /// A thread's position in the grid.
    Global,
    /// A thread's position in its warp.
    Lane,
    /// A warp's position in its block.
    Subgroup,
    /// Threads in a warp.
    SubgroupSize,
    /// Warps in a block.
    SubgroupCount,
    /// A cluster's position in the grid.
    Cluster,
    /// Clusters in the grid.
    ClusterCount,
    /// A block's position in its cluster.
    ClusterBlock,
    /// Blocks in a cluster.
    ClusterSize,
}

/// How each dialect reads one kind.
struct Spellings {
    kind: IdKind,
    gpu: OpKind,
    /// The register after `nvvm.read.ptx.sreg.`.
    nvvm: Option<&'static str>,
    /// What follows `rocdl.` or `llvm.amdgcn.`.
    amd: Option<&'static str>,
}

const fn row(kind: IdKind, gpu: OpKind, nvvm: Option<&'static str>, amd: Option<&'static str>) -> Spellings {
    Spellings { kind, gpu, nvvm, amd }
}

/// In the order of [`IdKind`].
static SPELLINGS: [Spellings; 13] = [
    row(IdKind::Thread, OpKind::GpuThreadId, Some("tid"), Some("workitem.id")),
    row(IdKind::BlockDim, OpKind::GpuBlockDim, Some("ntid"), Some("workgroup.dim")),
    row(IdKind::Block, OpKind::GpuBlockId, Some("ctaid"), Some("workgroup.id")),
    row(IdKind::GridDim, OpKind::GpuGridDim, Some("nctaid"), Some("grid.dim")),
    row(IdKind::Global, OpKind::GpuGlobalId, None, None),
    row(IdKind::Lane, OpKind::GpuLaneId, Some("laneid"), None),
    row(IdKind::Subgroup, OpKind::GpuSubgroupId, None, None),
    row(IdKind::SubgroupSize, OpKind::GpuSubgroupSize, Some("warpsize"), Some("wavefrontsize")),
    row(IdKind::SubgroupCount, OpKind::GpuNumSubgroups, None, None),
    row(IdKind::Cluster, OpKind::GpuClusterId, Some("clusterid"), Some("cluster.id")),
    row(IdKind::ClusterCount, OpKind::GpuClusterDim, Some("nclusterid"), None),
    row(IdKind::ClusterBlock, OpKind::GpuClusterBlockId, Some("cluster.ctaid"), Some("cluster.workgroup.id")),
    row(IdKind::ClusterSize, OpKind::GpuClusterDimBlocks, Some("cluster.nctaid"), None),
];

const DIMENSIONS: [Dimension; 3] = [Dimension::X, Dimension::Y, Dimension::Z];

/// The attribute that holds the range of an NVVM or ROCDL id op.
pub const RANGE: &str = crate::nvvm::ReadPtxSregTidX::RANGE;

/// The attribute that bounds a `gpu` id op.
pub const UPPER_BOUND: &str = gpu::ThreadId::UPPER_BOUND;

impl IdKind {
    /// The `gpu` op.
    pub fn gpu_op(self) -> OpKind {
        SPELLINGS[self as usize].gpu
    }

    /// What ops of this kind read, if they are id ops.
    pub fn read_by(op: OpKind) -> Option<Self> {
        let portable = SPELLINGS.iter().find(|row| row.gpu == op).map(|row| row.kind);
        portable.or_else(|| BY_VENDOR_OP.get(&op).map(|id| id.kind))
    }

    /// Whether there is one for each of x, y and z.
    pub fn has_axis(self) -> bool {
        !matches!(self, Self::Lane | Self::Subgroup | Self::SubgroupSize | Self::SubgroupCount)
    }

    /// Whether it counts from one, so that an `upper_bound` includes itself.
    pub fn is_size(self) -> bool {
        use IdKind::*;
        matches!(self, BlockDim | GridDim | SubgroupSize | SubgroupCount | ClusterCount | ClusterSize)
    }

    /// Whether it needs a chip with clusters.
    pub fn needs_clusters(self) -> bool {
        matches!(self, Self::Cluster | Self::ClusterCount | Self::ClusterBlock | Self::ClusterSize)
    }

    /// Whether the threads of a block can read different values.
    pub fn varies(self) -> bool {
        matches!(self, Self::Thread | Self::Global | Self::Lane | Self::Subgroup)
    }
}

/// One id or size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id {
    /// What is read.
    pub kind: IdKind,
    /// 0, 1 or 2; 0 for a kind without axes.
    pub axis: usize,
}

static BY_VENDOR_OP: LazyLock<FxHashMap<OpKind, Id>> = LazyLock::new(|| {
    Id::all()
        .flat_map(|id| [id.nvvm_op(), id.rocdl_op()].into_iter().flatten().map(move |op| (op, id)))
        .collect()
});

static BY_INTRINSIC: LazyLock<FxHashMap<String, Id>> = LazyLock::new(|| {
    let names = |id: Id| [id.nvvm_intrinsic(), id.amd_intrinsic()].into_iter().flatten();
    Id::all().flat_map(|id| names(id).map(move |name| (name, id))).collect()
});

impl Id {
    /// Every kind, along each of its axes.
    pub fn all() -> impl Iterator<Item = Self> {
        let axes = |kind: IdKind| if kind.has_axis() { 0..3 } else { 0..1 };
        SPELLINGS.iter().flat_map(move |row| axes(row.kind).map(|axis| Self { kind: row.kind, axis }))
    }

    /// What an op reads, if it is a `gpu`, NVVM or ROCDL id op or a call of such an intrinsic.
    pub fn of(op: Op<'_>) -> Option<Self> {
        let kind = op.kind();
        let id = match kind.dialect() {
            Dialect::Gpu => return Self::of_gpu_op(op, kind),
            Dialect::Nvvm | Dialect::Rocdl => *BY_VENDOR_OP.get(&kind)?,
            Dialect::Llvm => Self::of_intrinsic(op.cast::<llvm::CallIntrinsic>()?.intrin())?,
            _ => return None,
        };
        // The verifier lets these have any result, but only one that is wide enough holds the id.
        (op.result_count() == 1 && op.result(0).ty().int_bits()? >= 32).then_some(id)
    }

    /// What the LLVM intrinsic of this full name reads.
    pub fn of_intrinsic(name: &str) -> Option<Self> {
        BY_INTRINSIC.get(name).copied()
    }

    fn of_gpu_op(op: Op<'_>, op_kind: OpKind) -> Option<Self> {
        let kind = SPELLINGS.iter().find(|row| row.gpu == op_kind)?.kind;
        if !kind.has_axis() {
            return Some(Self { kind, axis: 0 });
        }
        let dimension = Dimension::from_attr(op.attr(gpu::ThreadId::DIMENSION)?)?;
        Some(Self { kind, axis: dimension as usize })
    }

    /// Creates the `gpu` op.
    pub fn build(self, at: Builder<'_>, upper_bound: Option<i64>) -> Value<'_> {
        let index = at.context.index();
        let dimension = self.kind.has_axis().then(|| DIMENSIONS[self.axis].to_attr(at.context));
        at.of_kind(self.kind.gpu_op(), &[])
            .optional(gpu::ThreadId::DIMENSION, dimension)
            .optional(UPPER_BOUND, upper_bound.map(|bound| index.attr(bound)))
            .value(index)
    }

    /// The NVVM op that reads it.
    pub fn nvvm_op(self) -> Option<OpKind> {
        known(&self.spelled("nvvm.read.ptx.sreg.", SPELLINGS[self.kind as usize].nvvm?))
    }

    /// The ROCDL op that reads it.
    pub fn rocdl_op(self) -> Option<OpKind> {
        known(&self.spelled("rocdl.", SPELLINGS[self.kind as usize].amd?))
    }

    /// The full name of NVIDIA's intrinsic that reads it.
    pub fn nvvm_intrinsic(self) -> Option<String> {
        Some(self.spelled("llvm.nvvm.read.ptx.sreg.", SPELLINGS[self.kind as usize].nvvm?))
    }

    /// The full name of AMD's intrinsic that reads it.
    pub fn amd_intrinsic(self) -> Option<String> {
        Some(self.spelled("llvm.amdgcn.", SPELLINGS[self.kind as usize].amd?))
    }

    fn spelled(self, prefix: &str, register: &str) -> String {
        if self.kind.has_axis() {
            format!("{prefix}{register}.{}", DIMENSIONS[self.axis].word())
        } else {
            format!("{prefix}{register}")
        }
    }
}

fn known(name: &str) -> Option<OpKind> {
    Some(OpKind::named(name)).filter(|&kind| kind != OpKind::Other)
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.kind.gpu_op())?;
        if self.kind.has_axis() { write!(f, " {}", DIMENSIONS[self.axis].word()) } else { Ok(()) }
    }
}
