//! Recognizes NVIDIA's asynchronous operations.

mod intrinsics;

pub use intrinsics::read_intrinsic;

use crate::{instrument::ir::Value, tables::AsyncOp};

/// What a call does, with the operands in the order that [`AsyncOp`] gives.
pub struct AsyncCall {
    pub op: AsyncOp,
    pub operands: Vec<Operand>,
}

/// An operand of an [`AsyncCall`].
#[derive(Clone, Copy)]
pub enum Operand {
    /// An argument of the call.
    Given(Value),
    /// What its name implies.
    Number(u64),
}
