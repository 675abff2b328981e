//! Following a buffer through its uses.
//!
//! The answer errs on the side of more aliases: any memref that comes out of an op that takes the
//! buffer, as a result or as an argument of a region, may be the buffer.

use rustc_hash::FxHashSet;
use warpbound_ir::{Attr, Block, Diagnostic, Op, Use, Value};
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
pub fn follow_allocation(allocation: Op<'_>) -> Result<Aliases<'_>, Diagnostic<'_>> {
    // A buffer from the entry block is made once, however often branches pass it on.
    let is_made_once = allocation.block().is_some_and(|block| block.region().entry() == Some(block));
    let mut aliases = Aliases { values: vec![allocation.result(0)], can_change_space: true };
    let mut seen = FxHashSet::default();
    let mut visited = 0;
    while let Some(&alias) = aliases.values.get(visited) {
        visited += 1;
        for operand in alias.uses() {
            let successors = operand.user.successors();
            let derived = if is_made_once && !successors.is_empty() {
                aliases.can_change_space = false;
                memrefs(successors.into_iter().flat_map(Block::arguments))
            } else if escapes(operand, allocation) {
                let message = "this buffer outlives the iteration or function that makes it, and device code has no heap";
                return Err(allocation.error(message).note(operand.user.location(), "it leaves here"));
            } else {
                aliases.can_change_space &= is_plain_access(operand.user) || is_plain_view(operand.user);
                memrefs_out_of(operand.user)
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

/// Whether this use stores the buffer itself, or hands it out of the loop or function that made it.
fn escapes<'a>(operand: Use<'a>, allocation: Op<'a>) -> bool {
    if let Some(store) = operand.user.cast::<memref::Store>() {
        return operand == store.value_use();
    }
    let Some(owner) = op_ended_by(operand.user) else { return false };
    // A buffer may leave a region that runs at most once, and is followed from there.
    let runs_once = matches!(
        owner.kind(),
        OpKind::ScfIf | OpKind::ScfIndexSwitch | OpKind::ScfExecuteRegion | OpKind::AffineIf
    );
    !runs_once && owner.contains(allocation)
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

/// The op that holds `user`, if `user` is a terminator.
fn op_ended_by(user: Op<'_>) -> Option<Op<'_>> {
    if user.block()?.terminator() == Some(user) { user.parent() } else { None }
}

/// The memrefs that an operand of `user` may become. A terminator hands it to the op around it.
fn memrefs_out_of(user: Op<'_>) -> Vec<Value<'_>> {
    let owner = op_ended_by(user).unwrap_or(user);
    let arguments = owner.blocks().flat_map(Block::arguments);
    memrefs(owner.results().into_iter().chain(arguments))
}

fn memrefs<'a>(values: impl Iterator<Item = Value<'a>>) -> Vec<Value<'a>> {
    values.filter(|value| value.ty().is_memref()).collect()
}
