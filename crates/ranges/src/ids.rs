//! The ops that read ids and sizes, in every spelling.

use crate::Range;
use warpbound_ir::{Attr, Op, Value};
use warpbound_target::AXES;

/// What an id op reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum IdKind {
    Thread,
    BlockDim,
    Block,
    GridDim,
    Global,
    Lane,
    Subgroup,
    SubgroupSize,
    SubgroupCount,
    Cluster,
    /// Clusters in the grid.
    ClusterCount,
    /// A block's position in its cluster.
    ClusterBlock,
    /// Blocks in a cluster.
    ClusterSize,
}

/// The names of a kind: the `gpu` op, the register after `nvvm.read.ptx.sreg.`, and what follows
/// `rocdl.` or `llvm.amdgcn.`.
const NAMES: [(IdKind, &str, &str, &str); 13] = [
    (IdKind::Thread, "gpu.thread_id", "tid", "workitem.id"),
    (IdKind::BlockDim, "gpu.block_dim", "ntid", "workgroup.dim"),
    (IdKind::Block, "gpu.block_id", "ctaid", "workgroup.id"),
    (IdKind::GridDim, "gpu.grid_dim", "nctaid", "grid.dim"),
    (IdKind::Global, "gpu.global_id", "", ""),
    (IdKind::Lane, "gpu.lane_id", "laneid", ""),
    (IdKind::Subgroup, "gpu.subgroup_id", "", ""),
    (IdKind::SubgroupSize, "gpu.subgroup_size", "warpsize", "wavefrontsize"),
    (IdKind::SubgroupCount, "gpu.num_subgroups", "", ""),
    (IdKind::Cluster, "gpu.cluster_id", "clusterid", "cluster.id"),
    (IdKind::ClusterCount, "gpu.cluster_dim", "nclusterid", ""),
    (IdKind::ClusterBlock, "gpu.cluster_block_id", "cluster.ctaid", "cluster.workgroup.id"),
    (IdKind::ClusterSize, "gpu.cluster_dim_blocks", "cluster.nctaid", ""),
];

/// The attribute that holds the range of an NVVM or ROCDL id op.
pub const RANGE_ATTR: &str = "range";

/// On a launch, its thread ids, or a lowered module: the warp size that the code relies on.
pub const WARP_SIZE: &str = "wb.warp_size";

impl IdKind {
    /// The `gpu` op.
    pub fn op_name(self) -> &'static str {
        NAMES[self as usize].1
    }

    /// NVVM's register; empty if there is none.
    pub fn nvvm_name(self) -> &'static str {
        NAMES[self as usize].2
    }

    /// AMD's name; empty if there is none.
    pub fn amd_name(self) -> &'static str {
        NAMES[self as usize].3
    }

    /// Whether there is one for each of x, y and z.
    pub fn has_axis(self) -> bool {
        !matches!(self, Self::Lane | Self::Subgroup | Self::SubgroupSize | Self::SubgroupCount)
    }

    /// Whether it counts from one, so that an `upper_bound` includes itself.
    pub fn is_size(self) -> bool {
        matches!(
            self,
            Self::BlockDim
                | Self::GridDim
                | Self::SubgroupSize
                | Self::SubgroupCount
                | Self::ClusterCount
                | Self::ClusterSize
        )
    }

    /// Whether it needs a chip with clusters.
    pub fn needs_clusters(self) -> bool {
        self >= Self::Cluster
    }

    /// Whether the threads of a block can read different values.
    pub fn varies(self) -> bool {
        matches!(self, Self::Thread | Self::Global | Self::Lane | Self::Subgroup)
    }

    /// Its values if the size that it counts up to, or is, lies in `size`.
    pub fn given_size(self, size: Range) -> Range {
        if self.is_size() { size } else { Range::new(0, size.hi - 1) }
    }

    /// Its values on any chip.
    pub fn widest(self) -> Range {
        let size = match self {
            Self::Thread | Self::BlockDim => 1024,
            Self::Lane | Self::SubgroupSize => 64,
            Self::Subgroup | Self::SubgroupCount => 32,
            Self::Global => 1024 * i128::from(i32::MAX),
            _ => u32::MAX.into(),
        };
        self.given_size(Range::new(1, size))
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

impl Id {
    /// What an op reads, if it is a `gpu`, NVVM or ROCDL id op or a call of such an intrinsic.
    pub fn of(op: Op<'_>) -> Option<Self> {
        let name = op.name();
        if name.starts_with("gpu.") {
            let kind = NAMES.iter().find(|row| row.1 == name)?.0;
            let is_axis = |axis| op.attr("dimension") == Some(Self::axis_attr(op.context(), axis));
            return Some(Self {
                kind,
                axis: if kind.has_axis() { (0..3).find(|&axis| is_axis(axis))? } else { 0 },
            });
        }
        let name =
            if name == "llvm.call_intrinsic" { op.string("intrin")?.strip_prefix("llvm.")? } else { name };
        let nvvm = name.strip_prefix("nvvm.read.ptx.sreg.");
        let register =
            nvvm.or_else(|| name.strip_prefix("rocdl.")).or_else(|| name.strip_prefix("amdgcn."))?;
        let axis = register
            .rsplit_once('.')
            .and_then(|(base, last)| Some((base, AXES.iter().position(|&axis| axis == last)?)));
        let (base, axis) = axis.unwrap_or((register, 0));
        let kind = NAMES.iter().find(|row| base == if nvvm.is_some() { row.2 } else { row.3 })?.0;
        (op.result_count() == 1 && op.result(0).ty().int_bits()? >= 32).then_some(Self { kind, axis })
    }

    fn axis_attr(context: warpbound_ir::Context<'_>, axis: usize) -> Attr<'_> {
        context.parse_attr(["#gpu<dim x>", "#gpu<dim y>", "#gpu<dim z>"][axis])
    }

    /// Creates the `gpu` op, with the `upper_bound` that keeps it in `range`.
    pub fn build<'a>(self, at: warpbound_ir::Builder<'a>, range: Option<Range>) -> Value<'a> {
        let axis = self.kind.has_axis().then(|| Self::axis_attr(at.context, self.axis));
        let bound = range.map(|range| self.upper_bound(at.context, range));
        at.op(self.kind.op_name(), &[])
            .optional("dimension", axis)
            .optional("upper_bound", bound)
            .value(at.context.index())
    }

    /// The `upper_bound` that says as much of `range` as one can.
    pub fn upper_bound(self, context: warpbound_ir::Context<'_>, range: Range) -> Attr<'_> {
        context.index().attr((range.hi + i128::from(!self.kind.is_size())) as i64)
    }
}

impl std::fmt::Display for Id {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.kind.op_name())?;
        if self.kind.has_axis() { write!(f, " {}", AXES[self.axis]) } else { Ok(()) }
    }
}

/// What an id op says of its own result, read as unsigned. Possibly empty.
pub fn written_range(op: Op<'_>, id: Id) -> Option<Range> {
    if op.dialect() == "gpu" {
        return Some(id.kind.given_size(Range::new(1, op.int("upper_bound")?.into())));
    }
    let attr = op.attr(RANGE_ATTR).or_else(|| op.attr("res_attrs")?.items().first()?.get("llvm.range"))?;
    // The C API cannot read `#llvm.constant_range<i32, lower, upper>`.
    let text = attr.to_string();
    let mut numbers =
        text.split_once("<i")?.1.trim_end_matches('>').split(", ").map(|number| number.parse::<i128>().ok());
    let modulus = 1i128 << numbers.next()??.min(64);
    let (lower, upper) = (numbers.next()??.rem_euclid(modulus), numbers.next()??.rem_euclid(modulus));
    match upper {
        0 if lower > 0 => Some(Range::new(lower, modulus - 1)),
        // A range that wraps, or the full one, says nothing that an interval can hold.
        _ if lower > upper || lower == modulus - 1 => None,
        _ => Some(Range::new(lower, upper - 1)),
    }
}

/// The operands of a `gpu.launch` or `gpu.launch_func`: grid, block, and cluster if given.
pub fn launch_sizes(launch: Op<'_>) -> [Option<[Value<'_>; 3]>; 3] {
    let groups = launch.operand_groups();
    let three = |first: usize| {
        Some([*groups[first].first()?, *groups[first + 1].first()?, *groups[first + 2].first()?])
    };
    [three(1), three(4), three(7)]
}

/// Whether a launch holds mapped loops, so that its sizes are not final.
pub fn awaits_mapping(launch: Op<'_>) -> bool {
    launch.any(|op| op.name() == "scf.forall" && op.has("mapping"))
}

/// Whether a launch holds loops that may yet give it another grid.
pub(crate) fn awaits_grid(launch: Op<'_>) -> bool {
    launch.any(|op| {
        op.name() == "scf.forall"
            && op.attr("mapping").is_some_and(|mapping| mapping.to_string().contains("#gpu.block"))
    })
}

/// The region arguments of a `gpu.launch` that are ids and sizes.
pub fn launch_arguments(launch: Op<'_>) -> Vec<(Value<'_>, Id)> {
    use IdKind::*;
    let kinds = [Block, Thread, GridDim, BlockDim, Cluster, ClusterSize];
    let kinds = &kinds[..if launch_sizes(launch)[2].is_some() { 6 } else { 4 }];
    let ids = kinds.iter().flat_map(|&kind| (0..3).map(move |axis| Id { kind, axis }));
    launch.body().arguments().into_iter().zip(ids).collect()
}
