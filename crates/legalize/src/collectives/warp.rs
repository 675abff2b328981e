//! Lane ids, lane masks and reading another lane's value.

use warpbound_ir::{Builder, Diagnostic, Op, Type, Value};
use warpbound_ops::{Id, IdKind, OpKind, prelude::*, simt};

/// The width of `simt`'s lane ids and counts.
const LANE_BITS: u32 = 32;

/// The width of `simt`'s masks, which have a bit for each lane of the widest warp.
const MASK_BITS: u32 = 64;

/// On a `simt.lane_mask` that stands for all lanes that come its way, even if they run apart.
pub const REACHING: &str = "wb.reaching";

/// On a `simt.shuffle_idx`: each lane reads the one whose id is its own, xor this number.
pub const BUTTERFLY: &str = "wb.butterfly";

/// The mask of the lanes that come this way.
pub fn reaching_mask(at: Builder<'_>) -> Value<'_> {
    simt::LaneMask::new(at).attr(REACHING, at.context.unit()).value()
}

/// Refuses an op that works on more lanes than a warp has, or on none.
pub fn check_span(op: Op<'_>, span: i64, warp_size: u32) -> Result<(), Diagnostic<'_>> {
    if !(1..=warp_size.into()).contains(&span) {
        return Err(op.error(format!("{} spans {span} lanes, but a warp has {warp_size}", op.name())));
    }
    Ok(())
}

/// Reads an id or a size that has no axis.
pub fn read_id(at: Builder<'_>, kind: IdKind) -> Value<'_> {
    Id { kind, axis: 0 }.build(at, None)
}

/// A place to create ops that work across the lanes of a warp.
#[derive(Clone, Copy)]
pub struct Warp<'a> {
    /// Where the ops go.
    pub at: Builder<'a>,
    /// How many lanes it has.
    pub size: i64,
    /// This thread's lane.
    pub lane: Value<'a>,
}

impl<'a> Warp<'a> {
    /// Inserts before `op`, and reads the lane id there.
    pub fn before(op: Op<'a>, warp_size: u32) -> Self {
        let at = Builder::before(op);
        let lane = at.resize_unsigned(read_id(at, IdKind::Lane), at.context.int(LANE_BITS));
        Self { at, size: warp_size.into(), lane }
    }

    /// The same warp, from another place that sees the lane id.
    pub fn inside(self, at: Builder<'a>) -> Self {
        Self { at, ..self }
    }

    /// A constant lane id, or count of lanes.
    pub fn lanes(self, number: i64) -> Value<'a> {
        self.at.int(self.lane.ty(), number)
    }

    /// The mask of every lane.
    pub fn full_mask(self) -> Value<'a> {
        self.at.int(self.mask_type(), -1)
    }

    /// The mask of the lanes that come this way.
    pub fn active_mask(self) -> Value<'a> {
        reaching_mask(self.at)
    }

    /// The mask of the first `count` lanes, of which there must be at least one.
    pub fn mask_of_first(self, count: Value<'a>) -> Value<'a> {
        let at = self.at;
        let full = self.full_mask();
        let others = at.binary(OpKind::ArithSubi, self.lanes(MASK_BITS.into()), count);
        at.binary(OpKind::ArithShrui, full, at.resize_unsigned(others, self.mask_type()))
    }

    /// Whether `mask` has the bit of `lane`.
    pub fn is_in_mask(self, mask: Value<'a>, lane: Value<'a>) -> Value<'a> {
        let at = self.at;
        let shifted = at.binary(OpKind::ArithShrui, mask, at.resize_unsigned(lane, self.mask_type()));
        at.resize_unsigned(shifted, at.context.int(1))
    }

    /// What `value` is in lane `source` of this lane's segment. The warp is cut into segments of
    /// `width` lanes, and the lanes of `mask` take part.
    pub fn read_lane(self, mask: Value<'a>, value: Value<'a>, source: Value<'a>, width: i64) -> Value<'a> {
        self.at.resize_unsigned(self.shuffle(mask, value, source, width).result(0), value.ty())
    }

    /// [`Self::read_lane`] of the lane whose id is this one's xor a `distance`, which is below `width`.
    pub fn read_partner(self, mask: Value<'a>, value: Value<'a>, distance: i64, width: i64) -> Value<'a> {
        let partner = self.at.with_constant(OpKind::ArithXori, self.lane, distance);
        let shuffle = self.shuffle(mask, value, partner, width);
        shuffle.set_attr(BUTTERFLY, self.at.context.i64(distance));
        self.at.resize_unsigned(shuffle.result(0), value.ty())
    }

    fn shuffle(self, mask: Value<'a>, value: Value<'a>, source: Value<'a>, width: i64) -> Op<'a> {
        let at = self.at;
        // `simt` does not shuffle a single bit.
        let is_bit = value.ty().int_bits() == Some(1);
        let sent = if is_bit { at.resize_unsigned(value, self.lane.ty()) } else { value };
        *simt::ShuffleIdx::new(at, sent.ty(), mask, sent, source, self.lanes(width)).build()
    }

    fn mask_type(self) -> Type<'a> {
        self.at.context.int(MASK_BITS)
    }
}
