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
//! | `targets` | Holds what the module says of its target against the chip |
//! | `portable`, `operations` | Give a module with no target one; turn `llvm.gpu.*` into `gpu` and `simt` ops |
//! | `atomics`, `effects`, `parameters` | Mend what LLVM would get wrong; take apart what a launcher cannot pass |
//! | `outline`, `stand_in` | Build the outline |
//! | `restore` | Applies what the pipeline wrote on the outline to the module itself |
//! | `places` | Knows where each instruction is in the source |

mod atomics;
mod carried;
mod effects;
mod ir;
mod operations;
mod outline;
mod parameters;
mod places;
mod portable;
mod read;
mod restore;
mod stand_in;
mod targets;

pub use carried::{carried_by, carries_llvm_ir, carry, unload};
pub use read::{is_bitcode, try_bitcode};
pub(crate) use restore::{Lines, keep_source_name, restore};
pub use restore::{import_into_mlir, translate_numbered};
pub use targets::StatedTarget;

use crate::{Module, context::take_message, machine::Machine};
use ir::{Slot, Value};
use llvm_sys::{
    LLVMLinkage::*,
    LLVMOpcode::{LLVMCall, LLVMGetElementPtr},
    LLVMTypeKind::LLVMVoidTypeKind,
};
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

const TRAP: &str = "llvm.trap";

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
        if self.is_portable() {
            self.check_portable()?;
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
        self.trap_at_panics();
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

    /// Gives each symbol a name, exports each kernel, and leaves dynamic shared memory to the driver.
    fn tidy_symbols(&self) {
        for symbol in [self.module.functions(), self.module.variables()].concat() {
            if symbol.name().is_empty() {
                symbol.rename("unnamed");
            }
        }
        for kernel in self.kernel_functions() {
            if !matches!(kernel.linkage(), LLVMExternalLinkage | LLVMWeakODRLinkage | LLVMWeakAnyLinkage) {
                kernel.set_linkage(LLVMExternalLinkage);
            }
        }
        for variable in self.module.variables() {
            if variable.symbol().is_shared() && self.module.layout().bytes(variable.value_type()) == 0 {
                variable.make_declaration();
                variable.set_alignment(variable.alignment().max(DYNAMIC_SHARED_ALIGNMENT));
            }
        }
    }

    /// One Rust crate's IR only declares the functions of `core` that panic. On a GPU a panic ends in a trap.
    fn trap_at_panics(&self) {
        let is_of_core =
            |name: &str| name.starts_with("_ZN4core") || (name.starts_with("_R") && name.contains("_4core"));
        let panics = |function: &Value| {
            !function.is_defined() && function.has(Slot::Function, "noreturn") && is_of_core(&function.name())
        };
        for call in self.module.functions().into_iter().filter(panics).flat_map(Value::calls) {
            if call.is(LLVMCall) && call.ty().kind() == LLVMVoidTypeKind {
                let declared = self.module.function_named(TRAP);
                let trap =
                    declared.unwrap_or_else(|| self.module.add_function(TRAP, call.ty().function(&[])));
                places::inherit(ir::Builder::before(call).call(trap, &[]), call);
                call.erase();
            }
        }
    }

    /// Inlines what must be inlined anyway. An id that such a function reads then gets the bounds of each caller.
    fn inline_early(&mut self) -> Checked {
        self.mark_exits_for_inlining();
        restore::inline_marked(&mut self.module).map_err(|error| self.refusal(None, error.to_string()))
    }

    /// Refuses a module in which some offset or size would change under the layout that it now has.
    fn check_layout(&self, stated: &Module, target: Target) -> Checked {
        if stated.layout_text().is_empty() || stated.layout_text() == self.module.layout_text() {
            return Ok(());
        }
        let (old, new) = (stated.layout(), self.module.layout());
        let moves = |ty: ir::Type| old.bytes(ty) != new.bytes(ty) || old.offsets(ty) != new.offsets(ty);
        let refuse = |user: Option<Value>, ty: ir::Type| {
            let message = format!(
                "the module's data layout gives {ty} another size or other offsets than {target} does"
            );
            Err(self.refusal(user, message))
        };
        for ty in self.module.variables().into_iter().map(Value::value_type) {
            // The size of a lone pointer is nobody's concern.
            if ty.pointer_space().is_none() && ty.any(&moves) {
                return refuse(None, ty);
            }
        }
        for instruction in self.module.instructions() {
            let Some(ty) = instruction.element_type() else { continue };
            if (instruction.is(LLVMGetElementPtr) || ty.pointer_space().is_none()) && ty.any(&moves) {
                return refuse(Some(instruction), ty);
            }
        }
        for kernel in self.kernel_functions() {
            let mut passed =
                (0..kernel.parameters().len()).filter_map(|index| parameters::in_place(kernel, index));
            if let Some(ty) = passed.find(|ty| ty.any(&moves)) {
                return refuse(Some(kernel), ty);
            }
        }
        Ok(())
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
