//! What a site may not hold, whatever its sizes.

use crate::{
    forall::{Forall, is_block_loop},
    mapping::is_mapped,
    site::Site,
};
use warpbound_analysis::effects::Summaries;
use warpbound_ir::{Diagnostic, Op, Value};
use warpbound_ops::{OpKind, Space, memref, prelude::*};

/// Refuses the first op of a site that cannot be mapped.
pub fn check_site<'a>(site: Site<'a>, summaries: &mut Summaries<'a>) -> Result<(), Diagnostic<'a>> {
    for op in site.op.all() {
        match op.kind() {
            OpKind::ScfForall => check_forall(op)?,
            OpKind::GpuLaunch | OpKind::GpuLaunchFunc if op != site.op => {
                return Err(op.error("device code cannot launch a kernel"));
            }
            _ => check_meaning(op, summaries)?,
        }
        for operand in op.operands() {
            check_operand(site, op, operand)?;
        }
    }
    if site.op.blocks().count() > 1 {
        return Err(site.op.error(
            "loops can only be mapped in a kernel with structured control flow, not branches between blocks",
        ));
    }
    Ok(())
}

fn check_forall(op: Op<'_>) -> Result<(), Diagnostic<'_>> {
    let forall = Forall::read(op)?;
    // Inside another mapped loop, a block loop has no grid left.
    if is_block_loop(op) && op.ancestors().any(is_mapped) {
        forall.check_sequential()?;
    }
    Ok(())
}

/// Checks `op`, and all that it calls, against the table of meanings.
fn check_meaning<'a>(op: Op<'a>, summaries: &mut Summaries<'a>) -> Result<(), Diagnostic<'a>> {
    let summary = summaries.of(op);
    if summary.ends_thread {
        return Err(op.error(
            "a thread cannot exit from a kernel with mapped loops: it may have more iterations to run",
        ));
    }
    if let Some(refusal) = summary.refusal {
        let message = format!("a kernel with mapped loops cannot run this op: {}", refusal.reason);
        return Err(refusal.op.error(message));
    }
    Ok(())
}

fn check_operand<'a>(site: Site<'a>, user: Op<'a>, operand: Value<'a>) -> Result<(), Diagnostic<'a>> {
    if operand.ty().is_tensor() {
        return Err(user.error(
            "this op of a mapped loop is still on tensors: bufferize first, for example with --one-shot-bufferize",
        ));
    }
    // The host cannot make a buffer in a block's memory. It can only name a global there.
    let is_on_chip =
        operand.ty().memref().is_some_and(|ty| matches!(ty.space(), Space::Workgroup | Space::Private));
    if is_on_chip && !operand.is_defined_in(site.op) && operand.produced_by::<memref::GetGlobal>().is_none() {
        let message = "shared and private memory last only as long as one block: make this buffer inside the block loop";
        return Err(operand.location().error(message).note(user.location(), "device code uses it here"));
    }
    Ok(())
}
