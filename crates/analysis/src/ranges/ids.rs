//! The ranges of ids and sizes.

use super::range::Range;
use warpbound_ir::{Attr, Op};
use warpbound_ops::{Dialect, Id, IdKind, attrs, ids, llvm, prelude::*};

/// The attribute that holds the range of a vendor's own id op.
pub const RANGE_ATTR: &str = ids::RANGE;

/// On a launch, its thread ids, or a lowered module: the warp size that the code relies on.
pub const WARP_SIZE: &str = "wb.warp_size";

// What holds on every chip. A closer limit reaches the analysis as a bound on the id's op.
const MOST_THREADS_IN_BLOCK: i128 = 1024;
const MOST_LANES_IN_WARP: i128 = 64;
const FEWEST_LANES_IN_WARP: i128 = 32;
const MOST_WARPS_IN_BLOCK: i128 = MOST_THREADS_IN_BLOCK / FEWEST_LANES_IN_WARP;
const MOST_BLOCKS_ALONG_AXIS: i128 = u32::MAX as i128;
/// A chip that allows 2^31 blocks or more along an axis allows fewer threads than this.
const MOST_THREADS_ALONG_AXIS: i128 = MOST_THREADS_IN_BLOCK * i32::MAX as i128;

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
        let most = match self {
            Self::Thread | Self::BlockDim => MOST_THREADS_IN_BLOCK,
            Self::Lane | Self::SubgroupSize => MOST_LANES_IN_WARP,
            Self::Subgroup | Self::SubgroupCount => MOST_WARPS_IN_BLOCK,
            Self::Global => MOST_THREADS_ALONG_AXIS,
            Self::Block
            | Self::GridDim
            | Self::Cluster
            | Self::ClusterCount
            | Self::ClusterBlock
            | Self::ClusterSize => MOST_BLOCKS_ALONG_AXIS,
        };
        self.given_size(Range::new(1, most))
    }
}

/// What an id op says of its own result, read as unsigned. Possibly empty.
pub fn written_range(op: Op<'_>, id: Id) -> Option<Range> {
    if op.dialect() == Dialect::Gpu {
        let bound = op.int(ids::UPPER_BOUND)?;
        return Some(id.kind.given_size(Range::new(1, bound.into())));
    }
    read_constant_range(op.attr(RANGE_ATTR).or_else(|| range_of_call_result(op))?)
}

fn range_of_call_result(call: Op<'_>) -> Option<Attr<'_>> {
    let results = call.attr(llvm::CallIntrinsic::RES_ATTRS)?.items();
    results.first()?.get(attrs::llvm::RANGE)
}

/// Reads `#llvm.constant_range<i32, first, end>` from its text, since the C API cannot. The end is
/// not included, and both numbers are modulo the type's size.
fn read_constant_range(attr: Attr<'_>) -> Option<Range> {
    let text = attr.text();
    let (_, fields) = text.split_once("<i")?;
    let mut fields = fields.trim_end_matches('>').split(", ");
    let mut next_number = || fields.next()?.parse::<i128>().ok();
    let bits = next_number()?.min(64);
    let modulus = 1i128 << bits;
    let first = next_number()?.rem_euclid(modulus);
    let end = next_number()?.rem_euclid(modulus);

    let greatest = modulus - 1;
    if end == 0 && first > 0 {
        return Some(Range::new(first, greatest));
    }
    // A range that wraps, or the full one, says nothing that an interval can hold.
    if first > end || first == greatest {
        return None;
    }
    Some(Range::new(first, end - 1))
}
