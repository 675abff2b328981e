//! How values pass through the LLVM dialect's branches and `select`.

use warpbound_ir::{Block, Op, Value};
use warpbound_ops::{Typed, llvm, prelude::*};

/// One way out of a branch.
pub struct Edge<'a> {
    /// Where it leads.
    pub block: Block<'a>,
    /// What becomes that block's arguments.
    pub values: Vec<Value<'a>>,
}

/// The edges of an `llvm.br` or `llvm.cond_br`; `None` for any other op.
pub fn edges(branch: Op<'_>) -> Option<Vec<Edge<'_>>> {
    match branch.typed() {
        Typed::LlvmBr(jump) => Some(vec![Edge { block: jump.dest(), values: jump.dest_operands() }]),
        Typed::LlvmCondBr(fork) => Some(vec![
            Edge { block: fork.true_dest(), values: fork.true_dest_operands() },
            Edge { block: fork.false_dest(), values: fork.false_dest_operands() },
        ]),
        _ => None,
    }
}

/// The values that flow into a block's argument or out of a `select`, if all are known.
pub fn choices(value: Value<'_>) -> Option<Vec<Value<'_>>> {
    if let Some(producer) = value.producer() {
        let select = producer.cast::<llvm::Select>()?;
        return Some(vec![select.true_value(), select.false_value()]);
    }
    let block = value.block()?;
    // The arguments of an entry block come from outside.
    if block.region().entry() == Some(block) {
        return None;
    }
    let terminators = block.region().blocks().into_iter().filter_map(Block::terminator);
    let mut found = Vec::new();
    for branch in terminators.filter(|branch| branch.successors().contains(&block)) {
        for edge in edges(branch)? {
            if edge.block == block {
                found.push(*edge.values.get(value.position())?);
            }
        }
    }
    Some(found)
}
