//! Finding the `vector.mask` that holds an op.

use warpbound_ir::Op;
use warpbound_ops::{prelude::*, vector};

/// The `vector.mask` around an op.
pub fn mask_around(op: Op<'_>) -> Option<vector::Mask<'_>> {
    op.parent()?.cast()
}

/// The `vector.mask` around an op, or else the op. A mask's region holds one op only, so any others
/// go before this.
pub fn with_its_mask(op: Op<'_>) -> Op<'_> {
    mask_around(op).map_or(op, OpView::untyped)
}
