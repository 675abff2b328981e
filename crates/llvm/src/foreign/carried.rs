//! LLVM IR that travels with an op, as the bytes of an attribute.

use mlir_sys::*;
use warpbound_ir::Op;

/// On a `builtin.module` with no ops: the text or bitcode that it stands for. On an outline: the adapted module.
const CARRIED: &str = "wb.llvm_ir";

/// Whether a module, or a `gpu.module`, stands for LLVM IR.
pub fn carries_llvm_ir(op: Op<'_>) -> bool {
    op.has(CARRIED)
}

/// Makes it stand for this text or bitcode.
pub fn carry(op: Op<'_>, bytes: &[u8]) {
    let reference = |bytes: &[u8]| MlirStringRef { data: bytes.as_ptr().cast(), length: bytes.len() };
    // SAFETY: the op is ours to change, and its context copies the bytes.
    unsafe {
        let attr = mlirStringAttrGet(op.context().to_raw(), reference(bytes));
        mlirOperationSetAttributeByName(op.to_raw(), reference(CARRIED.as_bytes()), attr);
    }
}

/// Undoes [`carry`].
pub fn unload(op: Op<'_>) {
    op.remove_attr(CARRIED);
}

/// What [`carry`] was given.
pub fn carried_by(op: Op<'_>) -> Option<&[u8]> {
    let attr = op.attr(CARRIED)?.to_raw();
    // SAFETY: the kind of the attribute is checked, and its context keeps its bytes.
    unsafe {
        let bytes = mlirAttributeIsAString(attr).then(|| mlirStringAttrGetValue(attr))?;
        Some(if bytes.length == 0 {
            &[]
        } else {
            std::slice::from_raw_parts(bytes.data.cast(), bytes.length)
        })
    }
}
