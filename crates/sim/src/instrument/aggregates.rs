//! Takes memref descriptors apart, since the fast instruction selector gives up on aggregates.

use super::ir::{Block, Value};
use llvm_sys::LLVMOpcode::{LLVMExtractValue, LLVMInsertValue};

/// The operands of an `insertvalue`. An `extractvalue` has only the first.
const AGGREGATE: u32 = 0;
const FIELD: u32 = 1;

/// How far back to look for a field, since unreachable code may hold a cycle.
const MOST_INSERTS: usize = 256;

/// Passes each field straight from where it is inserted to where it is extracted.
pub fn dissolve(blocks: &[Block]) {
    let mut inserts = Vec::new();
    for instruction in blocks.iter().flat_map(|block| block.instructions()) {
        match instruction.opcode() {
            Some(LLVMInsertValue) => inserts.push(instruction),
            Some(LLVMExtractValue) => {
                if let Some(field) = inserted(instruction.operand(AGGREGATE), &instruction.indices()) {
                    instruction.replace_with(field);
                }
            }
            _ => {}
        }
    }
    // Erasing the last insert of a chain leaves the one before it unused.
    for insert in inserts.into_iter().rev() {
        if !insert.is_used() {
            insert.erase();
        }
    }
}

/// The value that was put into `aggregate` at `wanted`, if it is plain to see.
fn inserted(mut aggregate: Value, wanted: &[u32]) -> Option<Value> {
    for _ in 0..MOST_INSERTS {
        if !aggregate.is(LLVMInsertValue) {
            return None;
        }
        let indices = aggregate.indices();
        if indices == wanted {
            return Some(aggregate.operand(FIELD));
        }
        let overlaps = indices.starts_with(wanted) || wanted.starts_with(&indices);
        if overlaps {
            return None;
        }
        aggregate = aggregate.operand(AGGREGATE);
    }
    None
}
