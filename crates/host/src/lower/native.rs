//! What code for a real CPU must do, and the simulator does by itself.

use super::{descriptor::word_of, services::Services};
use crate::{place::is_utility, requests::Request};
use warpbound_analysis::calls::direct_callee;
use warpbound_ir::{Builder, Op, Symbols, Value};
use warpbound_ops::{OpKind, Typed, gpu, llvm, prelude::*};
use warpbound_runtime::Service;

const WRONG_SIDE: &str = "host code touches the memory of a gpu.alloc, which is on the device";

/// Reports through the runtime what would end the process, and waits before calling other code.
pub fn add_checks<'a>(module: Op<'a>, services: &mut Services<'a>) {
    let mut symbols = Symbols::of(module);
    for op in module.all() {
        match op.typed() {
            Typed::CfAssert(assertion) => {
                let at = Builder::before(op);
                let has_failed = at.with_constant(OpKind::ArithXori, assertion.arg(), 1);
                let message = format!("assertion failed: {}", assertion.msg());
                fail(at.when(has_failed), &message, module, &mut symbols, services);
                op.erase();
            }
            _ if accessed_by(op).is_some_and(is_on_device) => {
                fail(Builder::before(op), WRONG_SIDE, module, &mut symbols, services);
            }
            _ if calls_other_code(op, &symbols) => {
                services.call(Builder::before(op), Service::Wait, &[]);
            }
            _ => {}
        }
    }
}

/// The buffer of which an op is sure to touch an element.
fn accessed_by(op: Op<'_>) -> Option<Value<'_>> {
    match op.typed() {
        Typed::AffineLoad(load) => Some(load.memref()),
        Typed::AffineStore(store) => Some(store.memref()),
        Typed::MemrefLoad(load) => Some(load.memref()),
        Typed::MemrefStore(store) => Some(store.memref()),
        Typed::VectorLoad(load) => Some(load.base()),
        Typed::VectorStore(store) => Some(store.base()),
        _ => None,
    }
}

fn is_on_device(buffer: Value<'_>) -> bool {
    buffer.viewed().produced_by::<gpu::Alloc>().is_some_and(|alloc| !alloc.host_shared())
}

/// Such code may use the device's memory on a stream of its own.
fn calls_other_code<'a>(op: Op<'a>, symbols: &Symbols<'a>) -> bool {
    let is_declared = symbols.callee(op).is_some_and(|callee| !callee.is_defined_function());
    is_declared && Request::of(op).is_none() && !direct_callee(op).is_some_and(is_utility)
}

fn fail<'a>(
    at: Builder<'a>,
    message: &str,
    module: Op<'a>,
    symbols: &mut Symbols<'a>,
    services: &mut Services<'a>,
) {
    let text = match at.location.position() {
        Some(position) => format!("{position}: {message}\0"),
        None => format!("{message}\0"),
    };
    let ty = at.context.parse_type(&format!("!llvm.array<{} x i8>", text.len()));
    let global =
        llvm::MlirGlobal::new(Builder::at_end(module.body(), at.location), ty, "", llvm::Linkage::Private)
            .constant(true)
            .attr(llvm::MlirGlobal::VALUE, at.context.string(&text))
            .build();
    let name = symbols.define(*global, "wb.message");
    let address = llvm::MlirAddressof::new(at, at.context.pointer(0), name).value();
    services.call(at, Service::Fail, &[word_of(at, address)]);
}
