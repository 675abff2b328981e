//! Replaces calls of the C library, and of LLVM's portable intrinsics that have effects.

use super::{instrumenter::Instrumenter, ir::Value};
use crate::{
    error::FaultKind,
    runtime::hooks::{self, Hook},
    tables::Role,
};
use llvm_sys::LLVMOpcode::LLVMCall;
use std::ops::Range;

/// A function that the runtime serves.
struct Served {
    /// One that ends in a dot stands for an intrinsic of any types.
    name: &'static str,
    hook: Hook,
    /// Which of a call's arguments the hook takes.
    arguments: Range<usize>,
}

const SERVED: &[Served] = &[
    Served { name: "llvm.memcpy.", hook: hooks::COPY, arguments: 0..3 },
    Served { name: "llvm.memmove.", hook: hooks::COPY, arguments: 0..3 },
    Served { name: "llvm.memset.", hook: hooks::FILL, arguments: 0..3 },
    Served { name: "llvm.stacksave.", hook: hooks::STACK_SAVE, arguments: 0..0 },
    Served { name: "llvm.stackrestore.", hook: hooks::STACK_RESTORE, arguments: 0..1 },
    Served { name: "memrefCopy", hook: hooks::COPY_MEMREF, arguments: 0..3 },
    Served { name: "malloc", hook: hooks::MALLOC, arguments: 0..1 },
    // Every simulated buffer is aligned to any size.
    Served { name: "aligned_alloc", hook: hooks::MALLOC, arguments: 1..2 },
    Served { name: "free", hook: hooks::FREE, arguments: 0..1 },
    Served { name: "vprintf", hook: hooks::PRINTF, arguments: 0..2 },
    Served { name: "__ockl_printf_begin", hook: hooks::BEGIN_MESSAGE, arguments: 0..0 },
    Served { name: "__ockl_printf_append_string_n", hook: hooks::APPEND_TEXT, arguments: 0..2 },
    Served { name: "__ockl_printf_append_args", hook: hooks::APPEND_VALUES, arguments: 0..9 },
    Served { name: "__ockl_fprintf_stderr_begin", hook: hooks::BEGIN_MESSAGE, arguments: 0..0 },
    Served { name: "__ockl_fprintf_append_string_n", hook: hooks::APPEND_TEXT, arguments: 0..2 },
    Served { name: "__ockl_fprintf_append_args", hook: hooks::APPEND_VALUES, arguments: 0..9 },
    Served { name: "__ockl_dm_alloc", hook: hooks::MALLOC, arguments: 0..1 },
    Served { name: "__ockl_dm_dealloc", hook: hooks::FREE, arguments: 0..1 },
    Served { name: "__assertfail", hook: hooks::ASSERTION_FAILED, arguments: 0..1 },
];

/// How the intrinsics begin that only inform an optimizer or a debugger.
const HINT_PREFIXES: &[&str] =
    &["llvm.lifetime.", "llvm.prefetch", "llvm.invariant.", "llvm.experimental.noalias.", "llvm.dbg."];

impl Served {
    fn is_called(&self, name: &str) -> bool {
        if self.name.ends_with('.') { name.starts_with(self.name) } else { name == self.name }
    }
}

impl Instrumenter<'_> {
    /// Replaces a call if it is one of these, and says whether it was.
    pub fn try_library_call(&mut self, call: Value, name: &str) -> bool {
        let arguments = call.arguments();
        if let Some(served) = SERVED.iter().find(|served| served.is_called(name)) {
            return self.try_serving(call, served, &arguments);
        }
        match (name, &arguments[..]) {
            ("llvm.assume", &[condition, ..]) => {
                let is_false = self.builder.not(condition);
                self.fault_if(is_false, FaultKind::BrokenPromise, "an assumption is false");
                call.erase();
            }
            ("puts", &[text]) if text.ty().is_pointer() => {
                // On the host, a failed `cf.assert` prints its message and aborts.
                let hook = if calls_abort(call.next()) { hooks::ASSERTION_FAILED } else { hooks::PUTS };
                self.replace_by_hook(call, hook, Role::Plain, &[text]);
            }
            ("abort" | "llvm.trap" | "llvm.debugtrap" | "llvm.ubsantrap", _) => {
                self.fault(FaultKind::Trap, "the program traps");
                call.erase();
            }
            _ if HINT_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) => call.erase(),
            _ => return false,
        }
        true
    }

    /// A namesake that takes other arguments is left alone.
    fn try_serving(&mut self, call: Value, served: &Served, arguments: &[Value]) -> bool {
        let Some(operands) = arguments.get(served.arguments.clone()) else { return false };
        if !operands.iter().all(|&operand| self.fits_word(operand)) {
            return false;
        }
        self.replace_by_hook(call, served.hook, Role::Plain, operands);
        true
    }
}

fn calls_abort(instruction: Value) -> bool {
    instruction.is(LLVMCall) && instruction.callee().name() == "abort"
}
