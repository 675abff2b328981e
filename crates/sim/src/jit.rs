//! Compiles LLVM IR for this CPU, without optimizing, and loads it.

use crate::Error;
use half::{bf16, f16};
use llvm_sys::{
    analysis::{LLVMVerifierFailureAction, LLVMVerifyModule},
    core::*,
    error::{LLVMConsumeError, LLVMDisposeErrorMessage, LLVMErrorRef, LLVMGetErrorMessage},
    orc2::{lljit::*, *},
    target::*,
    target_machine::*,
    transforms::pass_builder::*,
};
use std::{
    ffi::{CStr, CString, c_char, c_void},
    ptr::null_mut,
    sync::Once,
};
use warpbound_llvm::Module;

fn backend(message: String) -> Error {
    Error::Backend(warpbound_llvm::Error::Backend(message))
}

/// # Safety
/// `message` must be a string that LLVM has handed over.
pub unsafe fn take_message(message: *mut c_char) -> String {
    // SAFETY: the caller's promise.
    unsafe {
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        LLVMDisposeMessage(message);
        text
    }
}

/// # Safety
/// `error` must be null or an error that LLVM has handed over.
unsafe fn check(error: LLVMErrorRef) -> Result<(), Error> {
    if error.is_null() {
        return Ok(());
    }
    // SAFETY: the caller's promise; the message is freed once.
    unsafe {
        let message = LLVMGetErrorMessage(error);
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        LLVMDisposeErrorMessage(message);
        Err(backend(format!("cannot load the program on this CPU: {text}")))
    }
}

/// The back end for this CPU. Making one is slow, and threads cannot share one.
struct Cpu(LLVMTargetMachineRef);

thread_local! {
    static CPU: Result<Cpu, String> = Cpu::new();
}

impl Cpu {
    fn new() -> Result<Self, String> {
        static BACK_END: Once = Once::new();
        // SAFETY: these only fill LLVM's registry, once.
        BACK_END.call_once(|| unsafe {
            #[cfg(target_arch = "x86_64")]
            {
                LLVMInitializeX86TargetInfo();
                LLVMInitializeX86Target();
                LLVMInitializeX86TargetMC();
                LLVMInitializeX86AsmPrinter();
            }
            #[cfg(target_arch = "aarch64")]
            {
                LLVMInitializeAArch64TargetInfo();
                LLVMInitializeAArch64Target();
                LLVMInitializeAArch64TargetMC();
                LLVMInitializeAArch64AsmPrinter();
            }
        });
        // SAFETY: the back end is used only if it was found, and each string is freed once, after use.
        unsafe {
            let (mut back_end, mut error) = (null_mut(), null_mut());
            let strings = [LLVMGetDefaultTargetTriple(), LLVMGetHostCPUName(), LLVMGetHostCPUFeatures()];
            let cpu = match LLVMGetTargetFromTriple(strings[0], &mut back_end, &mut error) {
                0 => Ok(Self(LLVMCreateTargetMachine(
                    back_end,
                    strings[0],
                    strings[1],
                    strings[2],
                    LLVMCodeGenOptLevel::LLVMCodeGenLevelNone,
                    LLVMRelocMode::LLVMRelocPIC,
                    LLVMCodeModel::LLVMCodeModelSmall,
                ))),
                _ => Err(take_message(error)),
            };
            strings.into_iter().for_each(|string| LLVMDisposeMessage(string));
            cpu
        }
    }

    fn get() -> Result<LLVMTargetMachineRef, Error> {
        CPU.with(|cpu| cpu.as_ref().map(|cpu| cpu.0).map_err(|error| backend(error.clone())))
    }
}

impl Drop for Cpu {
    fn drop(&mut self) {
        // SAFETY: the machine is ours.
        unsafe { LLVMDisposeTargetMachine(self.0) }
    }
}

/// Gives a module this CPU's triple and data layout.
pub fn configure(module: &mut Module) -> Result<(), Error> {
    let cpu = Cpu::get()?;
    // SAFETY: both are alive, and LLVM copies the triple and layout before they are freed.
    unsafe {
        let (triple, layout) = (LLVMGetTargetMachineTriple(cpu), LLVMCreateTargetDataLayout(cpu));
        LLVMSetTarget(module.to_raw(), triple);
        LLVMSetModuleDataLayout(module.to_raw(), layout);
        LLVMDisposeMessage(triple);
        LLVMDisposeTargetData(layout);
    }
    Ok(())
}

pub fn verify(module: &Module) -> Result<(), Error> {
    let (mut message, action) = (null_mut(), LLVMVerifierFailureAction::LLVMReturnStatusAction);
    // SAFETY: the module is alive, and the message is always set and ours.
    let (broken, message) =
        unsafe { (LLVMVerifyModule(module.to_raw(), action, &mut message), take_message(message)) };
    if broken != 0 { Err(backend(format!("invalid LLVM IR: {}", message.trim()))) } else { Ok(()) }
}

/// Runs passes as for a target that has no special instructions.
pub fn run_passes(module: &mut Module, passes: &CStr) -> Result<(), Error> {
    // SAFETY: the module is alive, and the options are freed after their use.
    unsafe {
        let options = LLVMCreatePassBuilderOptions();
        let error = LLVMRunPasses(module.to_raw(), passes.as_ptr(), null_mut(), options);
        LLVMDisposePassBuilderOptions(options);
        check(error)
    }
}

/// Conversions that the back end may call and older C libraries lack. A 16-bit float travels in
/// the low bits of a float register.
fn conversions() -> [(&'static CStr, *const ()); 5] {
    fn carried(bits: u16) -> f32 {
        f32::from_bits(bits.into())
    }
    extern "C" fn single_to_brain(value: f32) -> f32 {
        carried(bf16::from_f32(value).to_bits())
    }
    extern "C" fn double_to_brain(value: f64) -> f32 {
        carried(bf16::from_f64(value).to_bits())
    }
    extern "C" fn single_to_half(value: f32) -> f32 {
        carried(f16::from_f32(value).to_bits())
    }
    extern "C" fn double_to_half(value: f64) -> f32 {
        carried(f16::from_f64(value).to_bits())
    }
    extern "C" fn half_to_single(value: f32) -> f32 {
        f16::from_bits(value.to_bits() as u16).to_f32()
    }
    [
        (c"__truncsfbf2", single_to_brain as _),
        (c"__truncdfbf2", double_to_brain as _),
        (c"__truncsfhf2", single_to_half as _),
        (c"__truncdfhf2", double_to_half as _),
        (c"__extendhfsf2", half_to_single as _),
    ]
}

/// Loaded code, which is unloaded with this.
pub struct Code(LLVMOrcLLJITRef);

impl Code {
    pub fn load(module: &mut Module) -> Result<Self, Error> {
        // A failed lookup reports the same again.
        extern "C" fn ignore(_: *mut c_void, error: LLVMErrorRef) {
            // SAFETY: the reporter owns the error.
            unsafe { LLVMConsumeError(error) }
        }
        verify(module)?;
        let (cpu, kind) = (Cpu::get()?, LLVMCodeGenFileType::LLVMObjectFile);
        // SAFETY: each result is checked before it is used, and the JIT takes over the symbols and
        // the object.
        unsafe {
            let (mut jit, mut error, mut object) = (null_mut(), null_mut(), null_mut());
            check(LLVMOrcCreateLLJIT(&mut jit, null_mut()))?;
            let (code, library) = (Self(jit), LLVMOrcLLJITGetMainJITDylib(jit));
            LLVMOrcExecutionSessionSetErrorReporter(LLVMOrcLLJITGetExecutionSession(jit), ignore, null_mut());
            let mut symbols = conversions().map(|(name, address)| LLVMOrcCSymbolMapPair {
                Name: LLVMOrcLLJITMangleAndIntern(jit, name.as_ptr()),
                Sym: LLVMJITEvaluatedSymbol {
                    Address: address as u64,
                    Flags: LLVMJITSymbolFlags { GenericFlags: 1, TargetFlags: 0 },
                },
            });
            check(LLVMOrcJITDylibDefine(
                library,
                LLVMOrcAbsoluteSymbols(symbols.as_mut_ptr(), symbols.len()),
            ))?;
            if LLVMTargetMachineEmitToMemoryBuffer(cpu, module.to_raw(), kind, &mut error, &mut object) != 0 {
                return Err(backend(take_message(error)));
            }
            check(LLVMOrcLLJITAddObjectFile(jit, library, object))?;
            module.outcome(false)?;
            Ok(code)
        }
    }

    pub fn address(&self, symbol: &str) -> Result<*const u8, Error> {
        let (symbol, mut address) = (CString::new(symbol).unwrap_or_default(), 0);
        // SAFETY: the JIT is alive, and the error is ours.
        unsafe { check(LLVMOrcLLJITLookup(self.0, &mut address, symbol.as_ptr())) }?;
        Ok(address as *const u8)
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        // SAFETY: the JIT is ours, and none of its code is running.
        drop(unsafe { check(LLVMOrcDisposeLLJIT(self.0)) });
    }
}
