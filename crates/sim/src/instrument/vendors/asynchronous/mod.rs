//! Recognizes NVIDIA's asynchronous operations.
//!
//! LLVM has `intrinsics` for most. Stock lowers the others, and all that have a predicate, to inline PTX.
//! `assembly` reads that text, so the simulator runs what is emitted. `names` has what both spell alike.

mod assembly;
mod intrinsics;
mod names;
mod products;
mod ptx;

use crate::{
    instrument::ir::Value,
    tables::{AsyncOp, WarpgroupProduct},
};

/// What a call does.
pub struct AsyncCall {
    pub action: Action,
    /// In the order that [`AsyncOp`] gives.
    pub operands: Vec<Operand>,
    /// It does nothing if this is zero.
    pub guard: Operand,
}

/// The kinds of [`AsyncCall`].
pub enum Action {
    /// It takes and gives only words.
    Plain(AsyncOp),
    /// Its matrices pass through the thread's registers.
    Product(Box<WarpgroupProduct>),
}

/// An operand of an [`AsyncCall`].
#[derive(Clone, Copy)]
pub enum Operand {
    /// An argument of the call.
    Given(Value),
    /// What its name or its text says.
    Number(u64),
}

/// Stands where an operation has no such operand.
const UNUSED: Operand = Operand::Number(0);
const ALWAYS: Operand = Operand::Number(1);

impl AsyncCall {
    /// `offsets` gives where each argument would be in the thread's registers, and then the result.
    pub fn read(call: Value, offsets: &dyn Fn() -> Vec<usize>) -> Option<Self> {
        match call.callee().assembly() {
            Some(text) => assembly::read(call, &text, offsets),
            None => intrinsics::read(&call.callee().name(), &call.arguments()),
        }
    }

    fn plain(op: AsyncOp, operands: Vec<Operand>) -> Self {
        Self { action: Action::Plain(op), operands, guard: ALWAYS }
    }
}

/// Whether a call is of inline assembly that starts a `wgmma`.
pub fn starts_product(call: Value) -> bool {
    call.callee().assembly().is_some_and(|text| text.contains("wgmma.mma_async"))
}

impl Operand {
    fn constant(self) -> Option<i64> {
        match self {
            Self::Given(value) => value.constant(),
            Self::Number(number) => Some(number as i64),
        }
    }
}
