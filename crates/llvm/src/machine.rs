//! LLVM's optimizer and back ends.

use crate::{Error, Module, context::take_message, features::Features, growth};
use llvm_sys::{
    analysis::{LLVMVerifierFailureAction, LLVMVerifyModule},
    core::*,
    error::{LLVMDisposeErrorMessage, LLVMGetErrorMessage},
    target::*,
    target_machine::*,
    transforms::pass_builder::*,
};
use std::{
    ffi::{CStr, CString},
    ptr::null_mut,
    sync::Once,
};
use warpbound_target::{Target, Vendor};

/// All lanes of a warp must run these together, but LLVM 22 does not declare them `convergent`. It would
/// copy one into both arms of a branch on which the lanes differ.
const UNMARKED_COLLECTIVES: [&str; 2] = ["llvm.nvvm.mma.", "llvm.nvvm.wmma."];
/// Likewise for inline PTX that has one of these, which stock makes of `wgmma` among others.
const IN_COLLECTIVE_ASSEMBLY: [&str; 3] = [".sync", ".aligned", "bar."];

/// What a back end can emit.
#[derive(Clone, Copy)]
pub enum Form {
    /// PTX or AMDGCN, as text.
    Assembly,
    /// An ELF file that is not linked yet.
    Object,
}

/// LLVM's back end for one target.
pub struct Machine {
    /// Owned.
    raw: LLVMTargetMachineRef,
    /// The target's triple.
    triple: CString,
    /// The target's vendor, if it is a GPU.
    vendor: Option<Vendor>,
}

impl Machine {
    /// With the chip's own features.
    pub fn new(target: Target) -> Result<Self, Error> {
        Self::with_features(target, &Features::of(target, &[])?)
    }

    /// With these in place of the chip's own.
    pub fn with_features(target: Target, features: &Features) -> Result<Self, Error> {
        register_back_ends();
        let triple = CString::new(target.triple()).unwrap_or_default();
        let chip = CString::new(target.chip()).unwrap_or_default();
        let features = CString::new(features.to_string()).unwrap_or_default();
        Self::create(triple, &chip, &features, Some(target.vendor()))
    }

    /// For any CPU of this machine's kind, and for a shared library.
    pub fn for_cpu() -> Result<Self, Error> {
        register_cpu_back_end();
        // SAFETY: the text is ours.
        let triple = unsafe { take_message(LLVMGetDefaultTargetTriple()) };
        Self::create(CString::new(triple).unwrap_or_default(), c"generic", c"", None)
    }

    fn create(triple: CString, chip: &CStr, features: &CStr, vendor: Option<Vendor>) -> Result<Self, Error> {
        let relocation =
            if vendor.is_some() { LLVMRelocMode::LLVMRelocDefault } else { LLVMRelocMode::LLVMRelocPIC };
        // NVIDIA's highest level only adds two more runs of GVN, which find nothing in optimized code.
        let level = match vendor {
            Some(Vendor::Nvidia) => LLVMCodeGenOptLevel::LLVMCodeGenLevelDefault,
            _ => LLVMCodeGenOptLevel::LLVMCodeGenLevelAggressive,
        };
        let mut back_end = null_mut();
        let mut error = null_mut();
        // SAFETY: the strings outlive the calls, and the back end is used only if it was found.
        unsafe {
            if LLVMGetTargetFromTriple(triple.as_ptr(), &mut back_end, &mut error) != 0 {
                return Err(Error::backend(take_message(error)));
            }
            let raw = LLVMCreateTargetMachine(
                back_end,
                triple.as_ptr(),
                chip.as_ptr(),
                features.as_ptr(),
                level,
                relocation,
                LLVMCodeModel::LLVMCodeModelDefault,
            );
            LLVMSetTargetMachineAsmVerbosity(raw, true.into());
            Ok(Self { raw, triple, vendor })
        }
    }

    /// Gives a module this machine's triple and data layout.
    pub fn configure(&self, module: &mut Module) {
        // SAFETY: both are alive, and LLVM copies the triple and layout.
        unsafe {
            LLVMSetTarget(module.to_raw(), self.triple.as_ptr());
            let layout = LLVMCreateTargetDataLayout(self.raw);
            LLVMSetModuleDataLayout(module.to_raw(), layout);
            LLVMDisposeTargetData(layout);
        }
    }

    /// Verifies a module, and runs LLVM's `-O3` on it.
    pub fn optimize(&self, module: &mut Module) -> Result<(), Error> {
        verify(module)?;
        mark_collectives(module);
        // `module-inline` takes the smallest callees first, and optimizes nothing in between.
        let passes =
            if growth::has_deep_chain(module) { c"module-inline,default<O3>" } else { c"default<O3>" };
        run_passes(module, passes, Some(self))
    }

    /// Merges the neighbouring accesses of an optimized module, by the passes that both GPUs' back ends
    /// begin with. All but the last bring addresses into the form of a common base and a constant.
    pub fn merge_accesses(&self, module: &mut Module) -> Result<(), Error> {
        growth::end_for_vectorizer(module);
        run_passes(
            module,
            c"function(infer-address-spaces,separate-const-offset-from-gep,slsr,gvn,nary-reassociate,early-cse,load-store-vectorizer,dce)",
 Some(self),
        )
    }

    /// Generates code for an optimized module.
    pub fn emit(&self, module: &mut Module, form: Form) -> Result<Vec<u8>, Error> {
        let kind = match form {
            Form::Assembly => LLVMCodeGenFileType::LLVMAssemblyFile,
            Form::Object => LLVMCodeGenFileType::LLVMObjectFile,
        };
        if let Some(vendor) = self.vendor {
            growth::prepare_for_back_end(module, vendor);
        }
        let mut error = null_mut();
        let mut buffer = null_mut();
        // SAFETY: both are alive, and the buffer is copied before it is freed.
        let code = unsafe {
            let status = growth::with_costly_passes_skipped(module, |module| {
                LLVMTargetMachineEmitToMemoryBuffer(self.raw, module, kind, &mut error, &mut buffer)
            });
            if status != 0 {
                return Err(Error::backend(take_message(error)));
            }
            let start = LLVMGetBufferStart(buffer).cast::<u8>();
            let code = std::slice::from_raw_parts(start, LLVMGetBufferSize(buffer)).to_vec();
            LLVMDisposeMemoryBuffer(buffer);
            code
        };
        module.check_errors()?;
        Ok(code)
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        // SAFETY: the machine is ours.
        unsafe { LLVMDisposeTargetMachine(self.raw) }
    }
}

/// Runs passes on a valid module. Without a machine, they know nothing of its target.
pub fn run_passes(module: &mut Module, passes: &CStr, machine: Option<&Machine>) -> Result<(), Error> {
    let machine = machine.map_or(null_mut(), |machine| machine.raw);
    // SAFETY: both are alive, the IR is verified, and the message is freed once.
    unsafe {
        let options = LLVMCreatePassBuilderOptions();
        let error = growth::with_costly_passes_skipped(module, |module| {
            LLVMRunPasses(module, passes.as_ptr(), machine, options)
        });
        LLVMDisposePassBuilderOptions(options);
        if !error.is_null() {
            let message = LLVMGetErrorMessage(error);
            let text = CStr::from_ptr(message).to_string_lossy().into_owned();
            LLVMDisposeErrorMessage(message);
            return Err(Error::backend(text));
        }
    }
    module.check_errors()
}

fn register_back_ends() {
    static BACK_ENDS: Once = Once::new();
    // SAFETY: these only fill LLVM's registry, once.
    BACK_ENDS.call_once(|| unsafe {
        LLVMInitializeNVPTXTargetInfo();
        LLVMInitializeNVPTXTarget();
        LLVMInitializeNVPTXTargetMC();
        LLVMInitializeNVPTXAsmPrinter();
        LLVMInitializeAMDGPUTargetInfo();
        LLVMInitializeAMDGPUTarget();
        LLVMInitializeAMDGPUTargetMC();
        LLVMInitializeAMDGPUAsmPrinter();
        LLVMInitializeAMDGPUAsmParser();
    });
}

/// Makes the back end for this machine known to LLVM.
pub fn register_cpu_back_end() {
    static BACK_END: Once = Once::new();
    // SAFETY: these only fill LLVM's registry, once.
    BACK_END.call_once(|| unsafe {
        #[cfg(target_arch = "x86_64")]
        {
            LLVMInitializeX86TargetInfo();
            LLVMInitializeX86Target();
            LLVMInitializeX86TargetMC();
            LLVMInitializeX86AsmPrinter();
            LLVMInitializeX86AsmParser();
        }
        #[cfg(target_arch = "aarch64")]
        {
            LLVMInitializeAArch64TargetInfo();
            LLVMInitializeAArch64Target();
            LLVMInitializeAArch64TargetMC();
            LLVMInitializeAArch64AsmPrinter();
            LLVMInitializeAArch64AsmParser();
        }
    });
}

/// Runs LLVM's verifier.
pub fn verify(module: &Module) -> Result<(), Error> {
    let on_failure = LLVMVerifierFailureAction::LLVMReturnStatusAction;
    let mut message = null_mut();
    // SAFETY: the module is alive.
    let status = unsafe { LLVMVerifyModule(module.to_raw(), on_failure, &mut message) };
    // SAFETY: the verifier hands over a message even if it finds nothing.
    let message = unsafe { take_message(message) };
    if status != 0 {
        return Err(Error::backend(format!("invalid LLVM IR: {message}")));
    }
    Ok(())
}

/// Declares what the lanes of a warp run together `convergent`, with any function that has such assembly.
fn mark_collectives(module: &Module) {
    let is_collective = |text: String| IN_COLLECTIVE_ASSEMBLY.iter().any(|part| text.contains(part));
    for symbol in module.symbols() {
        if UNMARKED_COLLECTIVES.iter().any(|start| symbol.name().starts_with(start)) {
            symbol.make_convergent();
        }
        for call in symbol.instructions().filter(|call| call.assembly().is_some_and(is_collective)) {
            call.make_convergent();
            symbol.make_convergent();
        }
    }
}
