//! The ops that would crash stock's conversion or translation on a chip that lacks them.

use warpbound_ir::{Diagnostic, Failed, Op, report};
use warpbound_ops::{OpKind, prelude::*};
use warpbound_target::Target;

/// The one generation whose 8-bit floats are not the standard ones.
const WITH_OWN_SMALL_FLOATS: u32 = 94;

/// Refuses each such op of a module.
pub fn refuse_missing(device: Op<'_>, target: Target) -> Result<(), Failed> {
    report(device.all().into_iter().filter_map(|op| check(op, target).err()))
}

fn check(op: Op<'_>, target: Target) -> Result<(), Diagnostic<'_>> {
    match op.kind() {
        OpKind::AmdgpuPackedStochRoundFp8 | OpKind::AmdgpuPackedTrunc2xfp8 => check_small_floats(op, target),
        // Stock translates it to the intrinsic of that name, which exports a pixel.
        OpKind::RocdlExp => {
            Err(op.error("no chip has an instruction for rocdl.exp: use rocdl.exp2 or math.exp"))
        }
        _ => Ok(()),
    }
}

fn check_small_floats(packing: Op<'_>, target: Target) -> Result<(), Diagnostic<'_>> {
    let native = match target.generation() {
        WITH_OWN_SMALL_FLOATS => ["f8E4M3FNUZ", "f8E5M2FNUZ"],
        _ => ["f8E4M3FN", "f8E5M2"],
    };
    let element = packing.result(0).ty().scalar();
    if native.iter().any(|name| packing.context().parse_type(name) == element) {
        return Ok(());
    }
    Err(packing.error(format!("{} cannot be compiled for {target}, which has no {element}", packing.name())))
}
