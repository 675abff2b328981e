//! Parsing and verifying.

use super::{
    Checked, Foreign,
    ir::{Value, llvm, present},
    places,
};
use crate::{
    Error, Module,
    context::take_message,
    fatal::{GAVE_UP, contained},
    machine::Machine,
};
use llvm_sys::{analysis::LLVMVerifierFailureAction::LLVMReturnStatusAction, prelude::*};
use std::{
    ffi::{CStr, c_char, c_void},
    hint::black_box,
};
use warpbound_ir::{Position, captured};
use warpbound_target::Target;

/// How bitcode starts: bare, and in its wrapper.
const MAGIC_NUMBERS: [&[u8]; 2] = [b"BC\xc0\xde", b"\xde\xc0\x17\x0b"];

/// Finding an instruction by its text takes a time that grows with the square of its function's size.
const MOST_INSTRUCTIONS_TO_SEARCH: usize = 5000;

type Tell = extern "C" fn(data: *mut c_void, value: LLVMValueRef, line: u32, column: u32);

unsafe extern "C" {
    fn wbParseAssembly(
        module: LLVMModuleRef,
        text: *const u8,
        length: usize,
        layout: *const c_char,
        tell: Tell,
        data: *mut c_void,
    ) -> *mut c_char;
    fn wbVerifyModule(module: LLVMModuleRef, has_broken_debug_info: *mut bool) -> *mut c_char;
}

/// Whether input is LLVM's bitcode.
pub fn is_bitcode(source: &[u8]) -> bool {
    MAGIC_NUMBERS.iter().any(|magic| source.starts_with(magic))
}

/// Does with bitcode what damage is likely to make crash: reading, verifying, printing, writing and freeing it.
pub fn try_bitcode(bitcode: &[u8]) {
    if let Ok(read) = Foreign::read(bitcode, "trial", None) {
        black_box(read.module.to_string());
        black_box(read.module.instructions().into_iter().filter_map(places::position).count());
        black_box(read.module.parse_sibling(&read.module.to_bitcode()).is_ok());
    }
}

impl Foreign {
    /// Parses and verifies text or bitcode. Text that states no data layout is read in that of `target`.
    pub fn read(source: &[u8], name: &str, target: Option<Target>) -> Checked<Self> {
        let at_file = |message| Box::new(captured::error(Some(Position::new(name, 0, 0)), message));
        let (source, own_name) = (source.to_vec(), name.to_owned());
        let outcome = contained(move || {
            if !is_bitcode(&source) {
                return Self::parse_text(source, own_name, target);
            }
            let module = Module::empty().parse_sibling(&source)?;
            Ok(Ok(Self { module, name: own_name, has_lost_debug_info: false }))
        });
        let unreadable = |error: Error| {
            format!("LLVM cannot read this: {}", error.to_string().trim_start_matches(GAVE_UP))
        };
        let mut read = outcome.map_err(|error| at_file(unreadable(error)))??;
        read.verify()?;
        Ok(read)
    }

    fn parse_text(mut text: Vec<u8>, name: String, target: Option<Target>) -> Result<Checked<Self>, Error> {
        let module = Module::empty();
        let mut of_target = module.empty_sibling();
        if let Some(target) = target {
            Machine::new(target)?.configure(&mut of_target);
        }
        text.push(0);
        let parsed = parse_into(&module, &text, of_target.layout_text());
        if let Some(message) = parsed.error {
            let place = parsed.places.last().map(|place| Position::new(name, place.line, place.column));
            return Ok(Err(Box::new(captured::error(place, message))));
        }
        for Place { value, line, column } in parsed.places {
            places::note(&module, Value::new(value), &Position::new(&name, line, column));
        }
        Ok(Ok(Self { module, name, has_lost_debug_info: false }))
    }

    /// Runs LLVM's verifier. Like LLVM's own tools, it leaves out debug info that is invalid or of another version.
    pub(super) fn verify(&mut self) -> Checked {
        let mut is_broken = false;
        // SAFETY: the module is alive, and a message is ours.
        let message = unsafe {
            present(wbVerifyModule(self.module.to_raw(), &mut is_broken)).map(|text| take_message(text))
        };
        if let Some(message) = message {
            let reason = message.lines().next().unwrap_or_default();
            return Err(self.refusal(self.blamed_by(&message), format!("invalid LLVM IR: {reason}")));
        }
        let is_known = llvm!(LLVMGetModuleDebugMetadataVersion(self.module.to_raw()))
            == llvm!(LLVMDebugMetadataVersion());
        if is_broken || (!is_known && self.module.has_debug_info()) {
            self.module.strip_debug_info();
            self.has_lost_debug_info = true;
        }
        Ok(())
    }

    /// The first invalid function, or the instruction in it that the verifier prints below its first reason.
    fn blamed_by(&self, message: &str) -> Option<Value> {
        let is_invalid =
            |function: &Value| llvm!(LLVMVerifyFunction(function.raw, LLVMReturnStatusAction)) != 0;
        let function = self.module.definitions().into_iter().find(is_invalid)?;
        let shown: Vec<_> = message.lines().skip(1).take(2).map(str::trim).collect();
        let mut instructions = function.instructions();
        instructions.truncate(MOST_INSTRUCTIONS_TO_SEARCH);
        let is_shown = |instruction: &Value| shown.contains(&instruction.to_string().trim());
        Some(instructions.into_iter().find(is_shown).unwrap_or(function))
    }
}

/// Where the parser found a function or an instruction, or with a null value, its error.
struct Place {
    value: LLVMValueRef,
    line: u32,
    column: u32,
}

/// What the parser tells.
struct Parsed {
    places: Vec<Place>,
    error: Option<String>,
}

/// `text` ends in a zero.
fn parse_into(module: &Module, text: &[u8], default_layout: &CStr) -> Parsed {
    extern "C" fn keep(data: *mut c_void, value: LLVMValueRef, line: u32, column: u32) {
        // SAFETY: `data` is the list below, which nothing else uses meanwhile.
        unsafe { &mut *data.cast::<Vec<Place>>() }.push(Place { value, line, column });
    }
    let mut places = Vec::new();
    let data = (&raw mut places).cast();
    // SAFETY: all that is passed outlives the call, and a message is ours.
    let error = unsafe {
        let message = wbParseAssembly(
            module.to_raw(),
            text.as_ptr(),
            text.len() - 1,
            default_layout.as_ptr(),
            keep,
            data,
        );
        present(message).map(|message| take_message(message))
    };
    Parsed { places, error }
}
