//! What the threads of a warp or a block do together.

use super::{
    Builder, Operand,
    Scalar::{Bool, I32, Index, U64},
    Value,
    site::{Outcome, Site, mistake},
    value::Made,
};
use warpbound_ops::OpKind;

/// Lane ops, with the meaning that they have in [`simt`](crate::simt). A mask is a `U64` with a bit for each lane.
/// It must hold the calling lane, and every lane in it must run the same op with the same mask.
impl<'b> Builder<'b> {
    /// This thread's place in its warp, as an `Index`.
    #[track_caller]
    #[must_use]
    pub fn lane_id(&'b self) -> Value<'b> {
        self.site().value(|site| site.compute(OpKind::GpuLaneId, &[], site.kind(Index)))
    }

    /// How many lanes a warp has, as an `Index`.
    #[track_caller]
    #[must_use]
    pub fn warp_size(&'b self) -> Value<'b> {
        self.site().value(|site| site.compute(OpKind::GpuSubgroupSize, &[], site.kind(Index)))
    }

    /// The lanes that run this op together.
    #[track_caller]
    #[must_use]
    pub fn lane_mask(&'b self) -> Value<'b> {
        self.site().value(|site| site.compute(OpKind::SimtLaneMask, &[], site.kind(U64)))
    }

    /// The lanes of `mask` where `predicate` holds.
    #[track_caller]
    #[must_use]
    pub fn ballot(&'b self, mask: impl Operand<'b>, predicate: impl Operand<'b>) -> Value<'b> {
        self.site().value(|site| {
            let operands = [site.mask(mask)?, site.number(predicate.into_input(), Bool, "a predicate")?];
            site.compute(OpKind::SimtBallot, &operands, site.kind(U64))
        })
    }

    /// The `value` of the lowest lane of `mask`.
    #[track_caller]
    #[must_use]
    pub fn read_first_lane(&'b self, mask: impl Operand<'b>, value: Value<'b>) -> Value<'b> {
        self.site().value(|site| {
            let operands = [site.mask(mask)?, site.movable(value)?];
            site.compute(OpKind::SimtReadFirstLane, &operands, operands[1].kind)
        })
    }

    /// The `value` of another lane, or zero if that is not in `mask`. The warp is cut into segments of `width`
    /// lanes, a power of two, and `lane` counts round this lane's segment. Both may be of any integer type.
    #[track_caller]
    #[must_use]
    pub fn shuffle(
        &'b self,
        mask: impl Operand<'b>,
        value: Value<'b>,
        lane: impl Operand<'b>,
        width: impl Operand<'b>,
    ) -> Value<'b> {
        self.site().value(|site| {
            let mask = site.mask(mask)?;
            let value = site.movable(value)?;
            let lane = site.integer(lane.into_input(), I32, "a lane")?;
            let width = site.integer(width.into_input(), I32, "a width")?;
            site.compute(OpKind::SimtShuffleIdx, &[mask, value, lane, width], value.kind)
        })
    }

    /// A barrier among the lanes of `mask`.
    #[track_caller]
    pub fn sync_lanes(&'b self, mask: impl Operand<'b>) {
        self.site().attempt(|site| site.perform(OpKind::SimtSyncLanes, &[site.mask(mask)?]));
    }

    /// A barrier among all threads of a block. Mapping adds those that are needed between loops.
    #[track_caller]
    pub fn barrier(&'b self) {
        self.site().attempt(|site| site.perform(OpKind::GpuBarrier, &[]));
    }
}

impl<'b> Site<'b> {
    fn mask(self, mask: impl Operand<'b>) -> Outcome<Made<'b>> {
        self.number(mask.into_input(), U64, "a mask")
    }

    /// A value that one lane can read from another. The verifier judges the types that only melior makes.
    fn movable(self, value: Value<'b>) -> Outcome<Made<'b>> {
        let made = self.any(value)?;
        if made.kind.buffer().is_some() || made.kind.number() == Some(Bool) {
            return mistake!("a value of type {} cannot move between lanes", made.kind);
        }
        Ok(made)
    }
}
