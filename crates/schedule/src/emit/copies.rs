//! Copying the ops of a body into a kernel.

use rustc_hash::FxHashMap;
use warpbound_ir::{Builder, Op, Value};
use warpbound_ops::arith::{self, FastMathFlags, IntegerOverflowFlags};

/// The values in a kernel that stand for those of a body.
#[derive(Default)]
pub struct Copies<'a> {
    values: FxHashMap<Value<'a>, Value<'a>>,
}

impl<'a> Copies<'a> {
    /// A value of the host stands for itself.
    pub fn of(&self, original: Value<'a>) -> Value<'a> {
        self.values.get(&original).copied().unwrap_or(original)
    }

    pub fn all(&self, originals: &[Value<'a>]) -> Vec<Value<'a>> {
        originals.iter().map(|&original| self.of(original)).collect()
    }

    pub fn set(&mut self, original: Value<'a>, copy: Value<'a>) {
        self.values.insert(original, copy);
    }

    /// Copies an op with all that is in it.
    pub fn copy(&mut self, at: Builder<'a>, original: Op<'a>) -> Op<'a> {
        let copy = at.copy(original);
        for inner in copy.all() {
            for (position, operand) in inner.operands().iter().enumerate() {
                if let Some(&replacement) = self.values.get(operand) {
                    inner.set_operand(position, replacement);
                }
            }
        }
        self.values.extend(original.results().into_iter().zip(copy.results()));
        copy
    }
}

/// Takes away the flags that make poison of some values.
pub fn drop_promises(op: Op<'_>) {
    let context = op.context();
    if op.has(arith::Addf::FASTMATH) {
        op.set_attr(arith::Addf::FASTMATH, FastMathFlags::NONE.to_attr(context));
    }
    if op.has(arith::Addi::OVERFLOW_FLAGS) {
        op.set_attr(arith::Addi::OVERFLOW_FLAGS, IntegerOverflowFlags::NONE.to_attr(context));
    }
}

/// Lets a back end fuse a product or a sum with the other.
pub fn allow_contraction(op: Op<'_>) {
    let flags = op.attr(arith::Addf::FASTMATH).and_then(FastMathFlags::from_attr).unwrap_or_default();
    op.set_attr(arith::Addf::FASTMATH, (flags | FastMathFlags::CONTRACT).to_attr(op.context()));
}
