//! Finds each `wmma.mma` that names another order, by rows or by columns, than the load of one of its factors.
//!
//! PTX leaves its result undefined. A factor is followed through structs and phis, but not through memory or calls.

use super::ir::{Block, Value};
use llvm_sys::LLVMOpcode::*;
use rustc_hash::{FxHashMap, FxHashSet};

const PREFIX: &str = "llvm.nvvm.wmma.";

/// A factor in an order, in the words of an intrinsic's name.
#[derive(PartialEq, Eq)]
struct Ordered {
    /// `a` or `b`.
    factor: String,
    /// `row` or `col`.
    order: String,
}

/// The message for each such call in the blocks of a function that is not instrumented yet.
pub fn misordered_products(blocks: &[Block]) -> FxHashMap<Value, String> {
    let instructions = blocks.iter().flat_map(|block| block.instructions());
    instructions.filter_map(|call| Some((call, mismatch(call)?))).collect()
}

fn mismatch(call: Value) -> Option<String> {
    let taken = taken_by(call)?;
    let mut loads = call.arguments().into_iter().filter_map(origin_of);
    let Ordered { factor, order } = loads.find(|loaded| !taken.contains(loaded))?;
    Some(format!(
        "this wmma.mma takes {} in another layout than that of its wmma.load, which is '{order}'",
        factor.to_uppercase()
    ))
}

/// What a `wmma.mma` says of its factors.
fn taken_by(call: Value) -> Option<Vec<Ordered>> {
    let words = words_of(call).filter(|words| words.first().is_some_and(|word| word == "mma"))?;
    let orders = words.into_iter().filter(|word| word == "row" || word == "col");
    Some(
        ["a", "b"]
            .into_iter()
            .zip(orders)
            .map(|(factor, order)| Ordered { factor: factor.into(), order })
            .collect(),
    )
}

/// What a `wmma.load` of a factor says of it.
fn loaded_by(call: Value) -> Option<Ordered> {
    match &words_of(call)?[..] {
        [verb, factor, order, ..] if verb == "load" && factor != "c" => {
            Some(Ordered { factor: factor.clone(), order: order.clone() })
        }
        _ => None,
    }
}

/// The parts of the name of a call of `wmma` that follow its shape.
fn words_of(call: Value) -> Option<Vec<String>> {
    let name = call.is(LLVMCall).then(|| call.callee().name())?;
    Some(name.strip_prefix(PREFIX)?.split('.').skip(1).map(String::from).collect())
}

/// How a register was loaded, if it comes from loads that are alike on every path.
fn origin_of(register: Value) -> Option<Ordered> {
    let mut origin = None;
    let mut seen = FxHashSet::default();
    let mut unvisited = vec![register];
    while let Some(value) = unvisited.pop() {
        if !seen.insert(value) {
            continue;
        }
        if matches!(value.opcode(), Some(LLVMExtractValue | LLVMBitCast | LLVMPHI)) {
            unvisited.extend(value.operands());
            continue;
        }
        let loaded = loaded_by(value)?;
        if origin.is_some_and(|other| other != loaded) {
            return None;
        }
        origin = Some(loaded);
    }
    origin
}
