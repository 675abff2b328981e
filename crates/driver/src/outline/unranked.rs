//! Keeps unranked memrefs out of kernels, since their descriptors are in the host's memory.
//!
//! The host reads what the launch would have read of one, and passes that. The launch may have tested the
//! rank first, so the host reads only as much of the descriptor as there is.

use warpbound_ir::{Builder, DYNAMIC, MemRef, Op, Value};
use warpbound_ops::{Predicate, Typed, gpu, memref, prelude::*};

/// Moves the casts of the host's unranked memrefs, and the reads of their ranks and sizes, before a launch.
pub fn hoist_reads(launch: gpu::Launch<'_>) {
    let at = Builder::before(*launch);
    let is_unranked = |value: Value<'_>| value.ty().is_memref() && value.ty().memref().is_none();
    for op in launch.find(|op| op.operand_count() > 0 && is_unranked(op.operand(0))) {
        let source = op.operand(0);
        if source.is_defined_in(*launch) {
            continue;
        }
        match op.typed() {
            Typed::MemrefRank(_) | Typed::MemrefMemorySpaceCast(_) => op.move_before(*launch),
            Typed::MemrefCast(_) => replace(op, cast(at, source, op.result(0).ty().memref())),
            Typed::MemrefDim(dim) => replace(op, dim.index().constant().map(|index| size(at, source, index))),
            _ => {}
        }
    }
}

fn replace<'a>(op: Op<'a>, value: Option<Value<'a>>) {
    if let Some(value) = value {
        op.replace_with(&[value]);
    }
}

/// The memref as a ranked type. If it has another rank, its dynamic sizes and strides are zero.
fn cast<'a>(at: Builder<'a>, unranked: Value<'a>, ranked: Option<MemRef<'a>>) -> Option<Value<'a>> {
    let ranked = ranked?;
    let layout = ranked.strided_layout()?;
    let rank = at.index(ranked.shape.len() as i64);
    let has_rank = at.compare(Predicate::Eq, memref::Rank::new(at, unranked).value(), rank);
    let placeholder = |at: Builder<'a>| {
        let zero = at.index(0);
        let zeros = |numbers: &[i64]| vec![zero; numbers.iter().filter(|&&number| number == DYNAMIC).count()];
        let (offsets, sizes, strides) = (&[layout.offset][..], &ranked.shape[..], &layout.strides[..]);
        memref::ReinterpretCast::new(at, ranked.ty, unranked, offsets, sizes, strides)
            .offsets(&zeros(offsets))
            .sizes(&zeros(sizes))
            .strides(&zeros(strides))
            .value()
    };
    Some(at.choose(has_rank, ranked.ty, |at| memref::Cast::new(at, ranked.ty, unranked).value(), placeholder))
}

/// One of its sizes, or zero if it has no such dimension.
fn size<'a>(at: Builder<'a>, unranked: Value<'a>, dimension: i64) -> Value<'a> {
    let dimension = at.index(dimension);
    let exists = at.compare(Predicate::Ult, dimension, memref::Rank::new(at, unranked).value());
    at.choose(
        exists,
        at.context.index(),
        |at| memref::Dim::new(at, unranked, dimension).value(),
        |at| at.index(0),
    )
}
