//! Tables of pointers, which LLVM's optimizer turns into 32-bit distances. Simulated globals are further apart than that.

use super::ir::{Builder, Module, Value};
use llvm_sys::LLVMOpcode::LLVMCall;

const LOAD: &str = "llvm.load.relative.";
const ENTRY_BYTES: u64 = size_of::<i32>() as u64;

/// Makes each load from such a table a choice among the addresses themselves. One that misses the table gives null.
pub fn choose_addresses(module: Module) {
    let is_load = |call: &Value| call.is(LLVMCall) && call.callee().name().starts_with(LOAD);
    let loads: Vec<_> = module.instructions().filter(is_load).collect();
    let mut builder = Builder::new(module);
    let word = module.int(u64::BITS);
    let mut tables = Vec::new();
    for load in loads {
        let (table, offset) = (load.operand(0), load.operand(1));
        if !module.globals().contains(&table) {
            continue;
        }
        let Some(addresses) = addresses_in(table) else { continue };
        builder.move_before(load);
        let mut chosen = Value::zero(word);
        for (index, address) in (0..).zip(addresses) {
            let is_meant = builder.equal(offset, Value::integer(offset.ty(), index * ENTRY_BYTES));
            chosen = builder.add(chosen, builder.and(address, builder.sign_extend(is_meant, word)));
        }
        load.replace_with(builder.int_to_pointer(chosen, load.ty()));
        tables.push(table);
    }
    // A table's entries name the table, which would keep it.
    for table in tables {
        table.replace_uses(Value::zero(table.ty()));
    }
}

/// As integers. Each entry is `trunc (sub (ptrtoint @target, ptrtoint @table))`.
fn addresses_in(table: Value) -> Option<Vec<Value>> {
    let first_operand = |value: Value| value.operands().next();
    first_operand(table)?.operands().map(|entry| first_operand(first_operand(entry)?)).collect()
}
