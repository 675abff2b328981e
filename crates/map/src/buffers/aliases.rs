//! Following a buffer through its uses.
//!
//! The answer errs on the side of more aliases: any memref that comes out of an op that takes the
//! buffer, as a result or as an argument of a region, may be the buffer.

use rustc_hash::FxHashSet;
use warpbound_analysis::{
    branches::argument_of,
    effects::Summaries,
    escapes::{find_escape, memrefs_out_of, op_ended_by},
};
use warpbound_ir::{Attr, Diagnostic, Op, Value};
use warpbound_ops::{Dialect, OpKind, memref, prelude::*};

/// The dialects whose ops read and write a memref in whatever space it is.
const ACCESS_DIALECTS: [Dialect; 4] = [Dialect::Memref, Dialect::Vector, Dialect::Linalg, Dialect::Affine];

/// An allocated buffer, and every memref that may be it or a view of it.
pub struct Aliases<'a> {
    values: Vec<Value<'a>>,
    /// Whether no user minds their memory space.
    pub can_change_space: bool,
}

impl<'a> Aliases<'a> {
    /// Changes the memory space in the type of each.
    pub fn change_space(&self, space: Option<Attr<'a>>) {
        for value in &self.values {
            if let Some(ty) = value.ty().memref() {
                value.set_type(ty.in_space(space));
            }
        }
    }
}

/// Finds the aliases of an allocation. Refuses one that outlives its iteration or function, since
/// its storage is used again.
pub fn follow_allocation<'a>(
    allocation: Op<'a>,
    summaries: &mut Summaries<'a>,
) -> Result<Aliases<'a>, Diagnostic<'a>> {
    if let Some(escape) = find_escape(allocation, summaries) {
        let message =
            "this buffer outlives the iteration or function that makes it, and device code has no heap";
        return Err(allocation.error(message).note(escape.location(), "it leaves here"));
    }
    let mut aliases = Aliases { values: vec![allocation.result(0)], can_change_space: true };
    let mut seen = FxHashSet::default();
    let mut visited = 0;
    while let Some(&alias) = aliases.values.get(visited) {
        visited += 1;
        for operand in alias.uses() {
            aliases.can_change_space &= is_plain_access(operand.user) || is_plain_view(operand.user);
            let derived = if operand.user.successors().is_empty() {
                memrefs_out_of(operand.user)
            } else {
                argument_of(operand).into_iter().collect()
            };
            aliases.values.extend(derived.into_iter().filter(|&value| seen.insert(value)));
        }
    }
    Ok(aliases)
}

/// These buffers, and every memref that may be one of them or a view of one.
pub fn with_aliases(buffers: Vec<Value<'_>>) -> FxHashSet<Value<'_>> {
    let mut found = FxHashSet::default();
    let mut work = buffers;
    while let Some(buffer) = work.pop() {
        if found.insert(buffer) {
            work.extend(buffer.users().into_iter().flat_map(memrefs_out_of));
        }
    }
    found
}

/// Whether `user` only reads or writes the buffer, or asks its size.
fn is_plain_access(user: Op<'_>) -> bool {
    let dialect = user.dialect_name();
    ACCESS_DIALECTS.iter().any(|known| known.name() == dialect)
        // An address as a number means something else in another space.
        && !user.is::<memref::ExtractAlignedPointerAsIndex>()
        && !user.results().iter().any(|result| result.ty().is_memref())
        && op_ended_by(user).is_none()
}

/// Whether `user` gives a ranked view that can change its space together with the buffer.
fn is_plain_view(user: Op<'_>) -> bool {
    let is_view = match user.kind() {
        // It is a view, but lacks the interface.
        OpKind::MemrefTranspose => true,
        // The one fixes the space of its result, and the other takes a second buffer, for the shape.
        OpKind::MemrefMemorySpaceCast | OpKind::MemrefReshape => false,
        kind => kind.dialect() == Dialect::Memref && user.view_source().is_some(),
    };
    is_view && user.result(0).ty().memref().is_some()
}
