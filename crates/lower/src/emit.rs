//! Small things that several steps put into LLVM code.

use warpbound_ir::{Attr, Builder, Op, Value};
use warpbound_ops::{New, arith, llvm, prelude::*};

/// On the call that stands for `simt.exit` until control flow is flat.
pub const EXIT: &str = "wb.exit";

/// The attribute that holds the fast-math flags of any LLVM op.
pub const FAST_MATH: &str = llvm::Fadd::FASTMATH_FLAGS;

/// Starts to describe a call of an LLVM intrinsic.
pub fn intrinsic<'a>(
    at: Builder<'a>,
    name: &str,
    operands: &[Value<'a>],
) -> New<'a, llvm::CallIntrinsic<'a>> {
    llvm::CallIntrinsic::new(at, name).args(operands)
}

/// The fast-math flags of an `arith` or `math` op as the value of [`FAST_MATH`], if it has any.
pub fn fast_math(op: Op<'_>) -> Option<Attr<'_>> {
    let flags = arith::FastMathFlags::from_attr(op.attr(arith::Addf::FASTMATH)?)?;
    if flags == arith::FastMathFlags::NONE {
        return None;
    }
    Some(flags.translate::<llvm::FastmathFlags>()?.to_attr(op.context()))
}
