//! The ops that give each lane the value of one other.
//!
//! `gpu.shuffle` and `gpu.rotate` define only the first `width` lanes of a warp. But code written for
//! 32 lanes counts on the rest of a wider warp to do the same among themselves. So where it can be,
//! the warp is cut into *segments* of `width` lanes, each of which acts like the first.

use super::warp::{Warp, check_span};
use warpbound_ir::{Diagnostic, Value};
use warpbound_ops::{
    OpKind, Predicate,
    gpu::{self, ShuffleMode},
    prelude::*,
    simt,
};

/// The fewest lanes that any chip's warp has.
const NARROWEST_WARP: i64 = 32;

/// Rewrites a `gpu.shuffle`. A lane whose source is out of range keeps its own value.
pub fn shuffle(shuffle: gpu::Shuffle<'_>, warp_size: u32) -> Result<(), Diagnostic<'_>> {
    let width = shuffle.width();
    let known_width = width.constant();
    if let Some(span) = known_width {
        check_span(*shuffle, span, warp_size)?;
    }
    let warp = Warp::before(*shuffle, warp_size);
    let at = warp.at;

    let Segment { size, place } = Segment::of(warp, known_width);
    let wanted = match shuffle.mode() {
        ShuffleMode::Xor => at.binary(OpKind::ArithXori, place, shuffle.offset()),
        ShuffleMode::Up => at.binary(OpKind::ArithSubi, place, shuffle.offset()),
        ShuffleMode::Down => at.binary(OpKind::ArithAddi, place, shuffle.offset()),
        ShuffleMode::Idx => shuffle.offset(),
    };
    let is_valid = at.compare(Predicate::Ult, wanted, width);
    let source = at.select(is_valid, wanted, place);
    let mask = participants(warp, width);
    // Within a whole segment, every partner of a butterfly is in range.
    let is_butterfly = shuffle.mode() == ShuffleMode::Xor && known_width == Some(size);
    let received = match shuffle.offset().constant() {
        Some(distance) if is_butterfly && (0..size).contains(&distance) => {
            warp.read_partner(mask, shuffle.value(), distance, size)
        }
        _ => warp.read_lane(mask, shuffle.value(), source, size),
    };
    shuffle.replace_with(&[received, is_valid]);
    Ok(())
}

/// Rewrites a `gpu.rotate`.
pub fn rotate(rotation: gpu::Rotate<'_>, warp_size: u32) -> Result<(), Diagnostic<'_>> {
    let width = rotation.width();
    check_span(*rotation, width, warp_size)?;
    let warp = Warp::before(*rotation, warp_size);
    let at = warp.at;

    let mask = participants(warp, warp.lanes(width));
    // A source past the end of the segment wraps around to its start.
    let source = at.with_constant(OpKind::ArithAddi, warp.lane, rotation.offset());
    let received = warp.read_lane(mask, rotation.value(), source, width);
    let is_valid = at.compare(Predicate::Ult, warp.lane, warp.lanes(width));
    rotation.replace_with(&[received, is_valid]);
    Ok(())
}

/// Rewrites a `gpu.subgroup_broadcast`, from a given lane or from the first active one.
pub fn broadcast(broadcast: gpu::SubgroupBroadcast<'_>, warp_size: u32) {
    let warp = Warp::before(*broadcast, warp_size);
    let value = broadcast.src();
    let mask = warp.active_mask();
    let received = match broadcast.lane() {
        Some(source) => warp.read_lane(mask, value, source, warp.size),
        None => simt::ReadFirstLane::new(warp.at, value.ty(), mask, value).value(),
    };
    broadcast.replace_with(&[received]);
}

/// The lanes that a `gpu.shuffle` lets this one read from.
struct Segment<'a> {
    /// A power of two that is at least the shuffle's width.
    size: i64,
    /// What the shuffle takes this lane's id to be.
    place: Value<'a>,
}

impl<'a> Segment<'a> {
    fn of(warp: Warp<'a>, known_width: Option<i64>) -> Self {
        match known_width {
            // Only such a width cuts the warp into equal parts.
            Some(width) if width < warp.size && width.count_ones() == 1 => {
                let start = warp.at.with_constant(OpKind::ArithAndi, warp.lane, -width);
                Self { size: width, place: warp.at.binary(OpKind::ArithSubi, warp.lane, start) }
            }
            Some(..=NARROWEST_WARP) => Self { size: NARROWEST_WARP, place: warp.lane },
            _ => Self { size: warp.size, place: warp.lane },
        }
    }
}

/// The mask of the lanes that this one shuffles with. The first `width` lanes must all come, and
/// shuffle with each other. So do whichever of the others are here.
fn participants<'a>(warp: Warp<'a>, width: Value<'a>) -> Value<'a> {
    if width.constant().is_some_and(|width| width >= warp.size) {
        return warp.full_mask();
    }
    let at = warp.at;
    let first = warp.mask_of_first(width);
    let active = warp.active_mask();
    let others = at.with_constant(OpKind::ArithXori, first, -1);
    let active_others = at.binary(OpKind::ArithAndi, active, others);
    let is_among_first = at.compare(Predicate::Ult, warp.lane, width);
    at.select(is_among_first, first, active_others)
}
