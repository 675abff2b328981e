//! Writes ranges onto NVVM and ROCDL ops, and onto calls of intrinsics.

use warpbound_analysis::ranges::{Range, written_range};
use warpbound_ir::{Attr, Context, NamedAttr, Op};
use warpbound_ops::{Dialect, Id, OpKind, attrs, ids, llvm, prelude::*};

/// `#llvm.constant_range` for an integer of `bits` that an op of `dialect` gives, unless the range
/// says nothing or cannot be written safely.
pub fn constant_range(context: Context<'_>, range: Range, bits: u32, dialect: Dialect) -> Option<Attr<'_>> {
    let says_nothing = Range::unsigned(bits).within(range);
    // Stock's range passes misread a range on an NVVM op that ends past the signed maximum.
    let is_misread = dialect == Dialect::Nvvm && range.hi >= Range::signed(bits).hi;
    if says_nothing || is_misread {
        return None;
    }
    // The attribute's ends are signed, and the upper one is excluded.
    let as_signed = |end: i128| Range::exactly(end).wrapped(bits).lo;
    let lower = as_signed(range.lo);
    let upper = as_signed(range.hi + 1);
    Some(context.parse_attr(&format!("#llvm.constant_range<i{bits}, {lower}, {upper}>")))
}

/// Narrows the range that `op`, which computes all or part of `id`, states of its result.
pub fn narrow_range(op: Op<'_>, id: Id, range: Range) {
    let range = match written_range(op, id) {
        Some(written) => written.refined(range),
        // A range that wraps may rule out values that an interval cannot, so it stays.
        None if stated_range(op).is_some_and(|stated| !is_full(stated)) => return,
        None => range,
    };
    let bits = op.result(0).ty().int_bits().unwrap_or(32);
    let Some(attr) = constant_range(op.context(), range, bits, op.dialect()) else { return };
    match op.kind() {
        OpKind::LlvmCallIntrinsic | OpKind::RocdlMbcntLo | OpKind::RocdlMbcntHi => set_on_result(op, attr),
        _ => op.set_attr(ids::RANGE, attr),
    }
}

/// An id op has an attribute for its range. A call keeps it among those of its result.
fn stated_range(op: Op<'_>) -> Option<Attr<'_>> {
    op.attr(ids::RANGE).or_else(|| result_attrs(op)?.get(attrs::llvm::RANGE))
}

/// Whether a `#llvm.constant_range` holds every value. The C API cannot read one.
fn is_full(range: Attr<'_>) -> bool {
    range.text().ends_with("-1, -1>")
}

/// The dictionary of attributes of a call's only result.
fn result_attrs(call: Op<'_>) -> Option<Attr<'_>> {
    call.attr(llvm::CallIntrinsic::RES_ATTRS)?.items().first().copied()
}

fn set_on_result<'a>(call: Op<'a>, range: Attr<'a>) {
    let context = call.context();
    let mut entries = result_attrs(call).map(Attr::entries).unwrap_or_default();
    entries.retain(|entry| entry.name != attrs::llvm::RANGE);
    entries.push(NamedAttr { name: attrs::llvm::RANGE, value: range });
    call.set_attr(llvm::CallIntrinsic::RES_ATTRS, context.array(&[context.dictionary(&entries)]));
}
