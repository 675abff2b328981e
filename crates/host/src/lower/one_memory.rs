//! Gives the ops that manage the device's memory their meaning on a machine that has only one.

use super::{Lowered, not_for_host};
use crate::requests::Request;
use warpbound_ir::{Builder, Op};
use warpbound_ops::{Typed, memref, prelude::*};

/// Does, just before an op of the `gpu` dialect or a request, what it does to memory.
pub fn replace(op: Op<'_>) -> Lowered<'_> {
    let at = Builder::before(op);
    match op.typed() {
        Typed::GpuAlloc(alloc) => {
            let buffer = memref::Alloc::new(at, alloc.memref().ty())
                .dynamic_sizes(&alloc.dynamic_sizes())
                .symbol_operands(&alloc.symbol_operands())
                .value();
            alloc.memref().replace_with(buffer);
        }
        Typed::GpuDealloc(free) => _ = memref::Dealloc::new(at, free.memref()).build(),
        Typed::GpuMemcpy(copy) => _ = memref::Copy::new(at, copy.src(), copy.dst()).build(),
        Typed::GpuMemset(fill) if fill.dst().ty().memref().is_some() => {
            let each = at.over_elements(fill.dst());
            memref::Store::new(each.inside, fill.value(), fill.dst(), &each.counters).build();
        }
        Typed::GpuHostRegister(_) | Typed::GpuHostUnregister(_) => {}
        Typed::GpuSetDefaultDevice(_) | Typed::GpuWait(_) => {}
        // A buffer has the same name on both sides.
        _ if Request::of(op).is_some() => {
            op.results().into_iter().for_each(|name| name.replace_with(op.operand(0)));
        }
        _ => return Err(not_for_host(op)),
    }
    Ok(())
}
