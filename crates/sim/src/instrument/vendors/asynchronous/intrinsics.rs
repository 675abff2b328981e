//! The asynchronous operations that LLVM has intrinsics for.

use super::{AsyncCall, Operand, UNUSED, names};
use crate::{
    instrument::ir::Value,
    tables::{AsyncOp, BulkCopy},
};

/// A call of the intrinsic of this full name. LLVM's verifier has checked its arguments.
pub fn read(name: &str, arguments: &[Value]) -> Option<AsyncCall> {
    let words = names::words(name.strip_prefix("llvm.nvvm.")?);
    let mut operands: Vec<_> = arguments.iter().copied().map(Operand::Given).collect();
    match words[..] {
        ["cp", "async", "ca" | "cg", "shared", "global", bytes, ..] => {
            let bytes = bytes.parse().ok()?;
            // Without a third argument, all bytes are read.
            operands.resize(3, Operand::Number(bytes));
            Some(AsyncCall::plain(AsyncOp::Copy { bytes }, operands))
        }
        ["cp", "async", "bulk", "tensor", ref form @ ..] if !form.contains(&"prefetch") => {
            tensor_copy(form, &operands)
        }
        ["cp", "async", "bulk", ref form @ ..] if form.contains(&"to") => copy_of_bytes(form, &operands),
        _ => names::read(&words, operands),
    }
}

fn tensor_copy(form: &[&str], operands: &[Operand]) -> Option<AsyncCall> {
    let rank = names::rank(form.last()?)?;
    let mut copy = BulkCopy { is_store: false, rank: Some(rank), is_multicast: false };
    let (head, coordinates) = match (form, operands) {
        (
            ["g2s", "tile", _],
            &[tile, barrier, map, ref coordinates @ .., mask, _hint, has_mask, _has_hint, pairs],
        ) => {
            // A copy for a pair of blocks may signal the mbarrier of either.
            if pairs.constant()? > 1 {
                return None;
            }
            copy.is_multicast = has_mask.constant()? != 0;
            ([tile, barrier, map, mask], coordinates)
        }
        (["g2s", "cta", "tile", _], &[tile, barrier, map, ref coordinates @ .., _hint, _has_hint]) => {
            ([tile, barrier, map, UNUSED], coordinates)
        }
        (["s2g", "tile", _], &[tile, map, ref coordinates @ .., _hint, _has_hint]) => {
            copy.is_store = true;
            ([tile, UNUSED, map, UNUSED], coordinates)
        }
        _ => return None,
    };
    Some(AsyncCall::plain(AsyncOp::Bulk(copy), [&head, coordinates].concat()))
}

fn copy_of_bytes(form: &[&str], operands: &[Operand]) -> Option<AsyncCall> {
    let mut copy = BulkCopy { is_store: false, rank: None, is_multicast: false };
    let operands = match (form, operands) {
        (
            ["global", "to", "shared", "cluster"],
            &[to, barrier, from, bytes, mask, _hint, has_mask, _has_hint],
        ) => {
            copy.is_multicast = has_mask.constant()? != 0;
            [to, barrier, from, mask, bytes]
        }
        (
            ["global", "to", "shared", "cta"] | ["shared", "cta", "to", "cluster"],
            &[to, barrier, from, bytes, ..],
        ) => [to, barrier, from, UNUSED, bytes],
        (["shared", "cta", "to", "global"], &[to, from, bytes, ..]) => {
            copy.is_store = true;
            [from, UNUSED, to, UNUSED, bytes]
        }
        _ => return None,
    };
    Some(AsyncCall::plain(AsyncOp::Bulk(copy), operands.into()))
}
