//! The checks that ODS cannot state.

use melior::ir::{
    attribute::IntegerAttribute,
    operation::{OperationLike, OperationRef, OperationResult},
};
use mlir_sys::{MlirOperation, mlirEmitError};
use std::{ffi::CString, panic::catch_unwind};

const WIDEST_WARP: i64 = 64;

// The typed views depend on this crate, so it names what it reads by itself.
const WIDTH_OPERAND: usize = 3;
const CONSTANT_OPS: [&str; 2] = ["arith.constant", "llvm.mlir.constant"];
const CONSTANT_VALUE: &str = "value";

#[unsafe(no_mangle)]
unsafe extern "C" fn wbVerifyShuffle(raw: MlirOperation) -> bool {
    // SAFETY: MLIR's verifier passes a live op.
    let shuffle = unsafe { OperationRef::from_raw(raw) };
    catch_unwind(|| verify_shuffle(shuffle)).unwrap_or(false)
}

/// A constant width must be a power of two that some warp can hold.
fn verify_shuffle(shuffle: OperationRef<'_, '_>) -> bool {
    let Some(width) = constant_width(shuffle) else { return true };
    if (1..=WIDEST_WARP).contains(&width) && width.count_ones() == 1 {
        return true;
    }
    let message = format!("shuffle width {width} is not a power of two from 1 to {WIDEST_WARP}");
    let message = CString::new(message).unwrap_or_default();
    // SAFETY: the location belongs to the live op, and MLIR copies the message.
    unsafe { mlirEmitError(shuffle.location().to_raw(), message.as_ptr()) };
    false
}

fn constant_width(shuffle: OperationRef<'_, '_>) -> Option<i64> {
    let width = shuffle.operand(WIDTH_OPERAND).ok()?;
    let result = OperationResult::try_from(width).ok()?;
    let producer = result.owner();
    let name = producer.name();
    if !CONSTANT_OPS.contains(&name.as_string_ref().as_str().ok()?) {
        return None;
    }
    let value = producer.attribute(CONSTANT_VALUE).ok()?;
    Some(IntegerAttribute::try_from(value).ok()?.value())
}
