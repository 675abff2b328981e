//! The ranges of ids and sizes.

use super::Range;
use warpbound_ir::{Attr, Builder, Context, Op, Value};
use warpbound_ops::{Id, IdKind, prelude::*};

/// The attribute that holds the range of an NVVM or ROCDL id op.
pub const RANGE_ATTR: &str = warpbound_ops::ids::RANGE;

/// On a launch, its thread ids, or a lowered module: the warp size that the code relies on.
pub const WARP_SIZE: &str = "wb.warp_size";

/// The values that a kind of id can have.
pub trait IdKindExt {
    /// Its values if the size that it counts up to, or is, lies in `size`.
    fn given_size(self, size: Range) -> Range;

    /// Its values on any chip.
    fn widest(self) -> Range;
}

impl IdKindExt for IdKind {
    fn given_size(self, size: Range) -> Range {
        if self.is_size() { size } else { Range::new(0, size.hi - 1) }
    }

    fn widest(self) -> Range {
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

/// Writing a range onto an id op.
pub trait IdExt {
    /// Creates the `gpu` op, with the `upper_bound` that keeps it in `range`.
    fn build_within(self, at: Builder<'_>, range: Option<Range>) -> Value<'_>;

    /// The `upper_bound` that says as much of `range` as one can.
    fn upper_bound(self, context: Context<'_>, range: Range) -> Attr<'_>;
}

impl IdExt for Id {
    fn build_within(self, at: Builder<'_>, range: Option<Range>) -> Value<'_> {
        self.build(at, range.map(|range| upper_bound(self.kind, range)))
    }

    fn upper_bound(self, context: Context<'_>, range: Range) -> Attr<'_> {
        context.index().attr(upper_bound(self.kind, range))
    }
}

/// The bound of a size includes itself, and that of an id does not.
fn upper_bound(kind: IdKind, range: Range) -> i64 {
    (if kind.is_size() { range.hi } else { range.hi + 1 }) as i64
}

/// What an id op says of its own result, read as unsigned. Possibly empty.
pub fn written_range(op: Op<'_>, id: Id) -> Option<Range> {
    if op.old_dialect() == "gpu" {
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
    let groups = launch.old_operand_groups();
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
pub(super) fn awaits_grid(launch: Op<'_>) -> bool {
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
