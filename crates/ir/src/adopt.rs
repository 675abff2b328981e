//! Taking in ops that a frontend's code has made.
//!
//! `melior`'s lifetimes promise little about them. Safe code can append an op of a short-lived
//! context to any block, and can keep a value whose op it has freed. So nothing is believed before
//! it is checked, and the checks that only compare addresses come before those that follow them.

use crate::{Block, Builder, Context, Op, Type, Value, edit::aside, ffi::call};
use melior::ir::{self, ValueLike};
use mlir_sys::{MlirContext, MlirOperation};
use rustc_hash::FxHashSet;
use std::mem::ManuallyDrop;

unsafe extern "C" {
    fn wbContextRegistersOperation(context: MlirContext, op: MlirOperation) -> bool;
    fn wbContextOwnsOperation(context: MlirContext, op: MlirOperation) -> bool;
}

/// A value that a frontend hands over.
pub struct Offered<'a, 'c, 'b> {
    /// The value.
    pub value: ir::Value<'c, 'b>,
    /// The type that it must have.
    pub ty: Type<'a>,
}

/// Why a frontend's ops cannot be taken in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    /// The block was given arguments, which have no place among other ops.
    BlockArguments,
    /// The context has not registered an op's name, and allows no unregistered ones.
    UnknownOp,
    /// An op uses a value, or branches to a block, from outside.
    OutsideOperand,
    /// An op outside uses a value, or branches to a block, from inside.
    OutsideUser,
    /// An offered value is no result of the block's ops.
    OutsideValue,
    /// An offered value has another type than it must.
    WrongType,
    /// An op, type, attribute or location belongs to another context.
    OtherContext,
}

impl<'a> Builder<'a> {
    /// Inserts the ops that `make` appends to a block of its own, and gives the values that it offers.
    ///
    /// After an error or a panic the block is never freed: ops elsewhere may use it, and freeing an
    /// op reads its context and writes to its operands, which may be gone.
    pub fn adopt<'c, E: From<Flaw>>(
        self,
        make: impl for<'b> FnOnce(&'b ir::Block<'c>, ir::Location<'c>) -> Result<Vec<Offered<'a, 'c, 'b>>, E>,
    ) -> Result<Vec<Value<'a>>, E> {
        let scratch = ManuallyDrop::new(ir::Block::new(&[]));
        // SAFETY: a location lives as long as its context.
        let location = unsafe { ir::Location::from_raw(self.location.raw) };
        let offered = aside(|| make(&scratch, location))?;

        let block = Block::expect(scratch.to_raw());
        let values = checked_values(self.context, block, &offered)?;
        for op in block.ops() {
            self.take(op);
        }
        drop(ManuallyDrop::into_inner(scratch));
        Ok(values)
    }
}

/// The offered values, if they and all in `block` can be trusted.
fn checked_values<'a>(
    context: Context<'a>,
    block: Block<'a>,
    offered: &[Offered<'a, '_, '_>],
) -> Result<Vec<Value<'a>>, Flaw> {
    if !block.arguments().is_empty() {
        return Err(Flaw::BlockArguments);
    }
    let contents = Contents::of(block);
    let allows_unregistered = call!(mlirContextGetAllowUnregisteredDialects(context.raw));
    let is_registered = |op: &Op<'_>| call!(wbContextRegistersOperation(context.raw, op.raw));
    if !allows_unregistered && !contents.ops.iter().all(is_registered) {
        return Err(Flaw::UnknownOp);
    }
    if contents.refers_outside() {
        return Err(Flaw::OutsideOperand);
    }
    if contents.is_used_outside() {
        return Err(Flaw::OutsideUser);
    }

    let results: FxHashSet<_> = block.ops().into_iter().flat_map(Op::results).collect();
    let mut values = Vec::new();
    for offer in offered {
        let value = Value::expect(offer.value.to_raw());
        if !results.contains(&value) {
            return Err(Flaw::OutsideValue);
        }
        if value.ty() != offer.ty {
            return Err(Flaw::WrongType);
        }
        values.push(value);
    }

    // Only this reads types and attributes. MLIR has no way to tell by its address whose one is, so
    // one whose context is gone already cannot be caught.
    if !contents.ops.iter().all(|op| call!(wbContextOwnsOperation(context.raw, op.raw))) {
        return Err(Flaw::OtherContext);
    }
    Ok(values)
}

/// All that lies in a block, at any depth.
struct Contents<'a> {
    outermost: Block<'a>,
    ops: FxHashSet<Op<'a>>,
    /// Those in the ops' regions.
    blocks: FxHashSet<Block<'a>>,
    /// The ops' results and those blocks' arguments.
    values: FxHashSet<Value<'a>>,
}

impl<'a> Contents<'a> {
    fn of(outermost: Block<'a>) -> Self {
        let ops: FxHashSet<_> = outermost.ops().into_iter().flat_map(Op::all).collect();
        let blocks: FxHashSet<_> = ops.iter().flat_map(|op| op.blocks()).collect();
        let results = ops.iter().flat_map(|op| op.results());
        let arguments = blocks.iter().flat_map(|block| block.arguments());
        let values = results.chain(arguments).collect();
        Self { outermost, ops, blocks, values }
    }

    fn refers_outside(&self) -> bool {
        self.ops.iter().any(|op| {
            op.operands().iter().any(|operand| !self.values.contains(operand))
                || op.successors().iter().any(|successor| !self.blocks.contains(successor))
        })
    }

    /// It expects that nothing inside refers outside.
    fn is_used_outside(&self) -> bool {
        let mut users = self.values.iter().flat_map(|value| value.users());
        if users.any(|user| !self.ops.contains(&user)) {
            return true;
        }
        let targets = self.blocks.iter().chain([&self.outermost]);
        let all_branches: isize = targets.map(|block| call!(mlirBlockGetNumPredecessors(block.raw))).sum();
        let own_branches: usize = self.ops.iter().map(|op| op.successors().len()).sum();
        all_branches as usize > own_branches
    }
}
