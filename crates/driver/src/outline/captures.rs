//! Decides which values a kernel takes from its host.

use super::{
    Constants,
    kernel::Host,
    symbols::{HostSymbols, is_host_variable, is_shared_global},
};
use rustc_hash::{FxHashMap, FxHashSet};
use warpbound_ir::{Builder, Op, Value};
use warpbound_ops::{OpKind, gpu, memref, prelude::*};

/// The values from outside that a launch uses, in the order of first use. Those that cost nothing to
/// make, and integers that can have only one value, are made again inside it instead.
pub fn gather<'a>(
    launch: gpu::Launch<'a>,
    host: &mut Host<'a>,
    symbols: &HostSymbols<'a>,
    constants: Constants,
) -> Vec<Value<'a>> {
    hoist_host_variables(launch, symbols);
    let start = Builder::at_start(launch.untyped().body(), launch.location());
    let mut captured = Vec::new();
    let mut stand_ins = FxHashMap::default();
    // Ops come outermost first, so a block is known here before any use of its values.
    let mut own_blocks: FxHashSet<_> = launch.blocks().collect();
    for user in launch.find(|op| op != *launch) {
        own_blocks.extend(user.blocks());
        for (position, value) in user.operands().into_iter().enumerate() {
            if value.block().is_some_and(|block| own_blocks.contains(&block)) {
                continue;
            }
            let stand_in = *stand_ins.entry(value).or_insert_with(|| match value.producer() {
                Some(op) if is_free(op, symbols, constants) => start.copy(op).result(0),
                _ => match host.constant(value) {
                    Some(constant) => start.int(value.ty(), constant),
                    None => {
                        captured.push(value);
                        value
                    }
                },
            });
            user.set_operand(position, stand_in);
        }
    }
    captured
}

/// A kernel cannot name a variable of the host, so the host passes it.
fn hoist_host_variables<'a>(launch: gpu::Launch<'a>, symbols: &HostSymbols<'a>) {
    for get in launch.find_all::<memref::GetGlobal>() {
        if symbols.get(get.name()).is_some_and(is_host_variable) {
            get.move_before(*launch);
        }
    }
}

/// Whether a copy of an op in the kernel gives the same value at no cost.
fn is_free<'a>(op: Op<'a>, symbols: &HostSymbols<'a>, constants: Constants) -> bool {
    use OpKind::*;
    if let Some(get) = op.cast::<memref::GetGlobal>() {
        return symbols.get(get.name()).is_some_and(|global| match constants {
            Constants::InCode => !is_host_variable(global),
            Constants::Passed => is_shared_global(global),
        });
    }
    matches!(
        op.kind(),
        ArithConstant | ComplexConstant | FuncConstant | IndexConstant | IndexBoolConstant | LlvmMlirConstant
    )
}
