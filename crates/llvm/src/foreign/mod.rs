//! LLVM IR that another compiler wrote, such as clang or rustc.
//!
//! Such a module never goes through MLIR, which would lose parts of it. Instead the pipeline gets an *outline*: a
//! `gpu.module` with a stand-in for each function, which holds only what bounds, checks and inference look at.
//!
//! ```text
//! text or bitcode --read--> Foreign --adapt--> Foreign --outline--> gpu.module --the pipeline--> gpu.module
//!                                                 |                                                  |
//!                                                 '------- as bitcode, in an attribute -------> restore
//! ```
//!
//! | File | Job |
//! |---|---|
//! | `read` | Parses and verifies |
//! | `targets`, `layouts` | Hold what the module says of its target against the chip |
//! | `symbols` | Leaves nothing for a later link |
//! | `math` | Sends math to the vendor's library |
//! | `portable`, `operations` | Give a module with no target one; turn `llvm.gpu.*` into `gpu` and `simt` ops |
//! | `atomics`, `effects`, `parameters` | Mend what LLVM would get wrong; take apart what a launcher cannot pass |
//! | `outline`, `stand_in` | Build the outline |
//! | `restore` | Applies what the pipeline wrote on the outline to the module itself |
//! | `places` | Knows where each instruction is in the source |

mod atomics;
mod carried;
mod effects;
mod ir;
mod layouts;
mod math;
mod operations;
mod outline;
mod parameters;
mod places;
mod portable;
mod read;
mod restore;
mod stand_in;
mod symbols;
mod targets;

pub use carried::{carried_by, carries_llvm_ir, carry, unload};
pub use read::{is_bitcode, try_bitcode};
pub(crate) use restore::{Lines, keep_source_name, restore};
pub use restore::{import_into_mlir, translate_numbered};
pub use targets::StatedTarget;

use crate::{Module, context::take_message, machine::Machine};
use ir::Value;
use std::ffi::{CString, c_char};
use warpbound_ir::{
    Builder, Op, Position,
    captured::{self, Diagnostic},
};
use warpbound_target::Target;

unsafe extern "C" {
    fn wbDemangledName(symbol: *const c_char) -> *mut c_char;
}

/// In bytes: enough for the widest access.
const DYNAMIC_SHARED_ALIGNMENT: u32 = 16;

/// What a step gives, or why the module is refused.
type Checked<T = ()> = Result<T, Box<Diagnostic>>;

/// A valid module of LLVM IR from outside.
pub struct Foreign {
    module: Module,
    /// The name of its file.
    name: String,
    /// Whether it had debug info that LLVM does not accept, which is then left out.
    pub has_lost_debug_info: bool,
}

/// How a user may name a kernel.
pub struct KernelName {
    /// Its symbol.
    pub symbol: String,
    /// Its name in C++, such as `ns::fill<float>`, if the symbol is mangled.
    pub demangled: Option<String>,
}

impl Foreign {
    /// Its kernels, in order.
    pub fn kernels(&self) -> Vec<KernelName> {
        let name = |symbol: String| KernelName { demangled: demangled(&symbol), symbol };
        self.kernel_functions().into_iter().map(Value::name).map(name).collect()
    }

    /// Makes it a module for `target`, or refuses it.
    pub fn adapt(&mut self, target: Target) -> Checked {
        self.check_target(target)?;
        let is_portable = self.is_portable();
        if is_portable {
            self.check_portable()?;
            self.protect_symbols(target);
        }
        self.use_conventions(target);
        let machine = Machine::new(target).map_err(|error| self.refusal(None, error.to_string()))?;
        let stated = self.module.empty_sibling();
        stated.take_target_of(&self.module);
        machine.configure(&mut self.module);
        self.check_layout(&stated, target)?;
        self.pin_target(target);
        self.move_buffers_to_stack(target);
        self.tidy_symbols();
        self.align_shared_buffers();
        self.trap_at_panics();
        self.define_math(target, is_portable);
        self.inline_early()?;
        self.isolate_operations(target)?;
        self.declare_convergence();
        self.keep_stores_before_exits();
        self.mend_atomics(target)?;
        self.allow_aliases();
        self.mend_parameters(target)?;
        self.verify()
    }

    /// Builds the outline of an adapted module, which is a `gpu.module`.
    pub fn outline<'a>(&self, at: Builder<'a>) -> Checked<Op<'a>> {
        outline::build(self, at)
    }

    fn kernel_functions(&self) -> Vec<Value> {
        let is_kernel = |function: &Value| function.symbol().is_kernel() || portable::is_kernel(*function);
        self.module.definitions().into_iter().filter(is_kernel).collect()
    }

    /// Inlines what must be inlined anyway. An id that such a function reads then gets the bounds of each caller.
    fn inline_early(&mut self) -> Checked {
        self.mark_exits_for_inlining();
        restore::inline_marked(&mut self.module).map_err(|error| self.refusal(None, error.to_string()))
    }

    /// Where an instruction or a function is, as nearly as is known.
    fn position(&self, value: Option<Value>) -> Position {
        let in_function =
            |value: Value| value.is_instruction().then(|| places::position(value.function()))?;
        let known = value.and_then(|value| places::position(value).or_else(|| in_function(value)));
        known.unwrap_or_else(|| Position::new(&self.name, 0, 0))
    }

    /// An error at an instruction or a function, or else at the file as a whole.
    fn refusal(&self, value: Option<Value>, message: impl Into<String>) -> Box<Diagnostic> {
        Box::new(captured::error(Some(self.position(value)), message.into()))
    }
}

fn demangled(symbol: &str) -> Option<String> {
    let symbol = CString::new(symbol).ok()?;
    // SAFETY: the symbol outlives the call, and a name that comes back is ours.
    unsafe { ir::present(wbDemangledName(symbol.as_ptr())).map(|name| take_message(name)) }
}
