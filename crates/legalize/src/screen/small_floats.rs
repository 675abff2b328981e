//! Ops that combine floats of at most 8 bits in one step, which stock would do to their integers.

use crate::numbers::is_small_float;
use warpbound_ir::{Diagnostic, Op};
use warpbound_ops::{OpKind, arith::AtomicRMWKind, memref, prelude::*};

/// Refuses a reduction, product of vectors or atomic update whose result is such a float.
pub fn check_combines_none(op: Op<'_>) -> Result<(), Diagnostic<'_>> {
    use OpKind::{VectorContract, VectorMultiReduction, VectorOuterproduct, VectorReduction};
    let combines = match op.cast::<memref::AtomicRmw>() {
        Some(update) => update.kind() != AtomicRMWKind::Assign,
        None => {
            matches!(op.kind(), VectorContract | VectorMultiReduction | VectorOuterproduct | VectorReduction)
        }
    };
    if combines && is_small_float(op.result(0)) {
        let element = op.result(0).ty().scalar();
        return Err(op.error(format!("{} cannot compute in {element}: use a wider float", op.name())));
    }
    Ok(())
}
