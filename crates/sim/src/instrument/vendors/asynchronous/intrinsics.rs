//! The asynchronous operations that LLVM has intrinsics for.

use super::{AsyncCall, Operand};
use crate::{
    instrument::ir::Value,
    tables::{AsyncOp, Queue},
};

/// A call of the intrinsic of this full name. LLVM's verifier has checked its arguments.
pub fn read_intrinsic(name: &str, arguments: &[Value]) -> Option<AsyncCall> {
    let parts: Vec<_> = name.strip_prefix("llvm.nvvm.")?.split('.').collect();
    let mut operands: Vec<_> = arguments.iter().copied().map(Operand::Given).collect();
    let op = match parts[..] {
        ["cp", "async", "ca" | "cg", "shared", "global", bytes, ..] => {
            let bytes = bytes.parse().ok()?;
            // Without a third argument, all bytes are read.
            operands.resize(3, Operand::Number(bytes));
            AsyncOp::Copy { bytes }
        }
        ["cp", "async", "commit", "group"] => AsyncOp::Commit(Queue::Copies),
        ["cp", "async", "wait", "group"] => AsyncOp::Wait(Queue::Copies),
        ["cp", "async", "wait", "all"] => AsyncOp::WaitForAllCopies,
        _ => return None,
    };
    Some(AsyncCall { op, operands })
}
