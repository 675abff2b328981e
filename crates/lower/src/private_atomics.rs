//! NVIDIA has no atomics on private memory, and LLVM mends only the simplest uses. No other thread
//! sees that memory, so a plain update does the same.

use crate::lanes::intrinsic;
use warpbound_indices::descriptor_type;
use warpbound_ir::{Block, Builder, Op, Value};
use warpbound_ops::{Space, prelude::*};

/// The op of each `arith::AtomicRMWKind`. `assign` has none.
const UPDATES: [&str; 16] = [
    "addf", "addi", "andi", "", "maximumf", "maxnumf", "maxsi", "maxui", "minimumf", "minnumf", "minsi",
    "minui", "mulf", "muli", "ori", "xori",
];

/// Makes the updates of private buffers plain, and asks at run time where a buffer may be private.
pub fn avoid(device: Op<'_>) {
    let updates = device.find(|op| buffer_position(op).is_some());
    if updates.is_empty() {
        return;
    }
    let any_escapes = device.any(|op| {
        matches!(op.name(), "memref.alloca" | "memref.memory_space_cast")
            && is_private(op.result(0))
            && escapes(op.result(0))
    });
    for op in updates {
        let buffer = op.operand(buffer_position(op).unwrap_or(0));
        if is_private(buffer) {
            op.replace_with(&[update_plainly(Builder::before(op), op)]);
        } else if any_escapes && may_be_private(buffer) {
            choose_at_run_time(op, buffer);
        }
    }
}

fn space_of(buffer: Value<'_>) -> Option<Space> {
    Some(buffer.ty().memref()?.space())
}

fn is_private(buffer: Value<'_>) -> bool {
    let source = buffer.viewed();
    source.producer().is_some_and(|op| op.name() == "memref.alloca")
        || [buffer, source].map(space_of).contains(&Some(Space::Private))
}

fn may_be_private(buffer: Value<'_>) -> bool {
    let source = buffer.viewed();
    let is_from_outside = match (source.producer(), source.block()) {
        (Some(op), _) => op.name() == "memref.get_global",
        (None, block) => {
            block.and_then(Block::parent).is_some_and(|op| op.is_kernel() && Some(op.body()) == block)
        }
    };
    !is_from_outside && space_of(buffer) == Some(Space::Generic)
}

fn buffer_position(op: Op<'_>) -> Option<usize> {
    ["memref.generic_atomic_rmw", "memref.atomic_rmw"].iter().position(|&name| name == op.name())
}

/// Whether a buffer can be reached other than through its own views.
fn escapes(buffer: Value<'_>) -> bool {
    let mut work = vec![buffer];
    while let Some(buffer) = work.pop() {
        for (user, position) in buffer.old_uses() {
            let only_accesses = match user.name() {
                "memref.load" | "memref.dim" | "vector.load" | "vector.store" => true,
                "memref.store" => position == 1,
                _ => buffer_position(user).is_some(),
            };
            if user.view_source() == Some(buffer) {
                work.push(user.result(0));
            } else if !only_accesses {
                return true;
            }
        }
    }
    false
}

/// Does what an atomic op does with a load and a store, and gives the old value.
fn update_plainly<'a>(at: Builder<'a>, op: Op<'a>) -> Value<'a> {
    let place = &op.operands()[buffer_position(op).unwrap_or(0)..];
    let old = at.op("memref.load", place).value(op.result(0).ty());
    let new = if op.region_count() > 0 {
        let copy = at.copy(op);
        let new = at.inline(copy.body(), &[old]);
        copy.erase();
        new
    } else {
        match op.int("kind").and_then(|kind| UPDATES.get(kind as usize)).filter(|name| !name.is_empty()) {
            Some(name) => at.old_binary(&format!("arith.{name}"), old, op.operand(0)),
            None => op.operand(0),
        }
    };
    at.op("memref.store", &[&[new], place].concat()).build();
    old
}

/// LLVM folds the question wherever inlining shows the answer.
fn choose_at_run_time<'a>(op: Op<'a>, buffer: Value<'a>) {
    let (at, context) = (Builder::before(op), op.context());
    let (pointer, rank) = (context.pointer(0), buffer.ty().memref().map_or(0, |ty| ty.shape.len()));
    let start = at
        .op("llvm.extractvalue", &[at.bridge(buffer, descriptor_type(pointer, rank))])
        .attr("position", context.i64s(&[1]))
        .value(pointer);
    let is_private = intrinsic(at, "llvm.nvvm.isspacep.local", &[start]).value(context.int(1));
    let old =
        at.choose(is_private, op.result(0).ty(), |at| update_plainly(at, op), |at| at.copy(op).result(0));
    op.replace_with(&[old]);
}
