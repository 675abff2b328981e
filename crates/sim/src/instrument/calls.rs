//! Routes each call: to code of the module, to the runtime, or to a fault.

use super::{
    Instrumenter, Side,
    ir::{FUNCTION, RESULT, UNNAMED, Value, attribute_kind, llvm},
    kernels,
};
use crate::{
    FaultKind,
    runtime::hooks::{self, Hook},
    tables::{LAUNCH_SLOTS, Role, SLOT_BYTES},
};
use llvm_sys::{LLVMIntPredicate::LLVMIntNE, LLVMOpcode};

/// Functions that the runtime serves, with the arguments that it takes.
const SERVED: [(&str, Hook, &[usize]); 11] = [
    ("llvm.memcpy.", hooks::COPY, &[0, 1, 2]),
    ("llvm.memmove.", hooks::COPY, &[0, 1, 2]),
    ("llvm.memset.", hooks::FILL, &[0, 1, 2]),
    ("llvm.stacksave.", hooks::STACK_SAVE, &[]),
    ("llvm.stackrestore.", hooks::STACK_RESTORE, &[0]),
    ("memrefCopy", hooks::COPY_MEMREF, &[0, 1, 2]),
    ("malloc", hooks::MALLOC, &[0]),
    ("aligned_alloc", hooks::MALLOC, &[1]),
    ("free", hooks::FREE, &[0]),
    ("vprintf", hooks::PRINTF, &[0, 1]),
    ("__assertfail", hooks::ASSERTION_FAILED, &[0]),
];

const IGNORED: [&str; 5] =
    ["llvm.lifetime.", "llvm.prefetch", "llvm.invariant.", "llvm.experimental.noalias.", "llvm.dbg."];

impl Instrumenter<'_> {
    pub fn visit_call(&mut self, call: Value) {
        let callee = Value(llvm!(LLVMGetCalledValue(call.0)));
        if let Some(text) = callee.assembly() {
            return self.visit_assembly(call, &text);
        } else if !callee.is_function() || callee.is_defined() {
            return self.guard_call(call, callee);
        }
        let (name, arguments) = (callee.name(), call.arguments());
        let served = SERVED.iter().find(|(known, _, taken)| {
            (name == *known || known.ends_with('.') && name.starts_with(known))
                && taken
                    .iter()
                    .all(|&index| arguments.get(index).is_some_and(|&argument| self.fits_word(argument)))
        });
        if let Some((_, hook, taken)) = served {
            let operands: Vec<_> = taken.iter().map(|&index| arguments[index]).collect();
            self.replace_by_hook(call, *hook, Role::Plain, &operands);
        } else if crate::abi::is_launch_symbol(&name) && matches!(self.side, Side::Host) {
            self.visit_launch(call, crate::abi::launched_kernel(&name));
        } else if name == "llvm.assume" {
            let is_false = Value(llvm!(LLVMBuildNot(self.builder, arguments[0].0, UNNAMED)));
            self.fault_if(is_false, FaultKind::BrokenPromise, "an assumption is false");
            call.replace_with(None);
        } else if name == "puts" && arguments.len() == 1 && arguments[0].ty().is_pointer() {
            // This is how a failed `cf.assert` gives its message on the host.
            let next = Value(llvm!(LLVMGetNextInstruction(call.0)));
            let aborts = next.opcode() == Some(LLVMOpcode::LLVMCall)
                && Value(llvm!(LLVMGetCalledValue(next.0))).name() == "abort";
            self.replace_by_hook(
                call,
                if aborts { hooks::ASSERTION_FAILED } else { hooks::PUTS },
                Role::Plain,
                &arguments,
            );
        } else if matches!(&*name, "abort" | "llvm.trap" | "llvm.debugtrap" | "llvm.ubsantrap") {
            self.fault(FaultKind::Trap, "the program traps");
            call.replace_with(None);
        } else if IGNORED.iter().any(|prefix| name.starts_with(prefix)) {
            call.replace_with(None);
        } else if !(self.visit_gpu_call(call, &name)
            || self.visit_math(call, &name)
            || is_portable(callee, &name))
        {
            let chip = match self.side {
                Side::Device { target, .. } => format!("on {target}"),
                Side::Host => "in host code".into(),
            };
            self.refuse(call, &format!("'{name}' {chip}"));
        }
    }

    pub fn fits_word(&self, value: Value) -> bool {
        let is_aggregate = matches!(
            value.ty().kind(),
            llvm_sys::LLVMTypeKind::LLVMStructTypeKind | llvm_sys::LLVMTypeKind::LLVMArrayTypeKind
        );
        !is_aggregate && (1..=8).contains(&self.size_of(value.ty()))
    }

    fn guard_call(&mut self, call: Value, callee: Value) {
        let signature = llvm!(LLVMGetCalledFunctionType(call.0));
        let mut disclaimed = 0;
        if callee.is_function() && callee.value_type().0 == signature {
            disclaimed = kernels::disclaimed_inputs(callee, false);
        } else {
            let mut is_stray = llvm!(LLVMConstAllOnes(self.int_type(1).0));
            for &function in self.address_taken.iter().filter(|function| function.value_type().0 == signature)
            {
                let differs = llvm!(LLVMBuildICmp(
                    self.builder,
                    LLVMIntNE,
                    self.as_word(callee).0,
                    self.as_word(function).0,
                    UNNAMED
                ));
                is_stray = llvm!(LLVMBuildAnd(self.builder, is_stray, differs, UNNAMED));
            }
            self.fault_if(Value(is_stray), FaultKind::Trap, "the callee is no function of this type");
        }
        self.convergent_ops += usize::from(self.is_convergent);
        llvm!(LLVMSetInstructionCallConv(call.0, 0));
        llvm!(LLVMSetTailCall(call.0, 0));
        self.hook(hooks::CALL, Role::Plain, &[self.word(disclaimed)]);
        self.insert_before(Value(llvm!(LLVMGetNextInstruction(call.0))));
        self.hook(hooks::RETURNED, Role::Plain, &[]);
    }

    fn visit_launch(&mut self, call: Value, kernel: Option<usize>) {
        let arguments = call.arguments();
        let fits = |kernel: &usize| {
            self.tables
                .kernels
                .get(*kernel)
                .is_some_and(|kernel| kernel.parameters.len() + LAUNCH_SLOTS == arguments.len())
                && arguments.iter().all(|argument| self.size_of(argument.ty()) <= SLOT_BYTES as u64)
        };
        let Some(kernel) = kernel.filter(fits) else {
            return self.refuse(call, "a launch with these arguments");
        };
        let function = llvm!(LLVMGetBasicBlockParent(LLVMGetInstructionParent(call.0)));
        self.insert_before(Value(llvm!(LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function)))));
        let bytes = llvm!(LLVMArrayType2(self.int_type(8).0, (arguments.len() * SLOT_BYTES) as u64));
        let slots = Value(llvm!(LLVMBuildAlloca(self.builder, bytes, UNNAMED)));
        llvm!(LLVMSetAlignment(slots.0, SLOT_BYTES as u32));
        self.insert_before(call);
        for (index, argument) in arguments.into_iter().enumerate() {
            let argument = if self.fits_word(argument) { self.as_word(argument) } else { argument };
            llvm!(LLVMBuildStore(self.builder, argument.0, self.slot(slots, index).0));
        }
        self.replace_by_hook(call, hooks::LAUNCH, Role::Plain, &[self.word(kernel as u64), slots]);
    }

    /// The check to make of a call's result, if it is annotated with a range.
    pub fn annotated_range(&mut self, call: Value, name: &str) -> Option<Role> {
        let attribute = llvm!(LLVMGetCallSiteEnumAttribute(call.0, RESULT, attribute_kind("range")));
        let bits = call.ty().int_bits().filter(|&bits| bits <= 64 && !attribute.is_null())?;
        let context = self.context;
        // The C API reads no range, so print a declaration that has it.
        let (first, end) = (*self.ranges.entry(attribute).or_insert_with(|| {
            let scratch = llvm!(LLVMModuleCreateWithNameInContext(UNNAMED, context));
            let function = llvm!(LLVMAddFunction(scratch, c"f".as_ptr(), call.ty().function(&[]).0));
            llvm!(LLVMAddAttributeAtIndex(function, RESULT, attribute));
            let text = Value(function).print();
            llvm!(LLVMDisposeModule(scratch));
            let (first, end) =
                text.split_once("range(")?.1.split_once(' ')?.1.split_once(')')?.0.split_once(", ")?;
            Some((first.parse().ok()?, end.parse().ok()?))
        }))?;
        let count = end.wrapping_sub(first) as u64 & u64::MAX >> (64 - bits);
        Some(Role::Range { name: name.trim_start_matches("llvm.").to_owned(), first, count, bits })
    }
}

/// Whether this is an intrinsic of no particular target that only computes.
fn is_portable(callee: Value, name: &str) -> bool {
    const TARGETS: [&str; 6] =
        ["llvm.nvvm.", "llvm.amdgcn.", "llvm.r600.", "llvm.x86.", "llvm.aarch64.", "llvm.arm."];
    let effects = llvm!(LLVMGetEnumAttributeAtIndex(callee.0, FUNCTION, attribute_kind("memory")));
    llvm!(LLVMGetIntrinsicID(callee.0)) != 0
        && !TARGETS.iter().any(|prefix| name.starts_with(prefix))
        && !effects.is_null()
        && llvm!(LLVMGetEnumAttributeValue(effects)) == 0
}
