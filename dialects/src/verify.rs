//! The checks that ODS cannot state.

use melior::ir::{
    attribute::IntegerAttribute,
    operation::{OperationLike, OperationRef, OperationResult},
};
use mlir_sys::{MlirOperation, mlirEmitError};
use std::{ffi::CString, panic::catch_unwind};

const WIDEST_WARP: i64 = 64;

fn constant_width(shuffle: OperationRef<'_, '_>) -> Option<i64> {
    let width = OperationResult::try_from(shuffle.operand(3).ok()?).ok()?;
    let producer = width.owner();
    let name = producer.name();
    if !matches!(name.as_string_ref().as_str(), Ok("arith.constant" | "llvm.mlir.constant")) {
        return None;
    }
    Some(IntegerAttribute::try_from(producer.attribute("value").ok()?).ok()?.value())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn wbVerifyShuffle(raw: MlirOperation) -> bool {
    catch_unwind(|| {
        // SAFETY: MLIR's verifier passes a live op.
        let op = unsafe { OperationRef::from_raw(raw) };
        let Some(width) = constant_width(op) else { return true };
        if (1..=WIDEST_WARP).contains(&width) && width.count_ones() == 1 {
            return true;
        }
        let message = format!("shuffle width {width} is not a power of two from 1 to {WIDEST_WARP}");
        let message = CString::new(message).unwrap_or_default();
        // SAFETY: the location belongs to the live op, and MLIR copies the message.
        unsafe { mlirEmitError(op.location().to_raw(), message.as_ptr()) };
        false
    })
    .unwrap_or(false)
}
