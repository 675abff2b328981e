//! Tells LLVM IR from MLIR.

use warpbound_llvm::foreign::is_bitcode;

/// How a text of LLVM IR can start, and one of MLIR cannot.
const OPENINGS: [&str; 9] =
    [";", "/*", "@", "$", "source_filename", "target ", "define ", "declare ", "module asm"];

/// Both languages may start by defining a `%name` or a `!name`. This is how such a definition goes on in LLVM IR.
const DEFINITIONS: [&str; 4] = ["type ", "!{", "!DI", "distinct "];

/// What input is written in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Mlir,
    LlvmIr,
}

impl Language {
    /// By how the input starts, or else by the name of its file.
    pub fn of(source: &[u8], name: &str) -> Self {
        let start = source.trim_ascii_start();
        let starts_with_any =
            |text: &[u8], starts: &[&str]| starts.iter().any(|start| text.starts_with(start.as_bytes()));
        let defined =
            start.splitn(2, |&byte| byte == b'=').nth(1).filter(|_| starts_with_any(start, &["%", "!"]));
        let is_llvm_ir = is_bitcode(source)
            || starts_with_any(start, &OPENINGS)
            || defined.is_some_and(|rest| starts_with_any(rest.trim_ascii_start(), &DEFINITIONS))
            || (name.ends_with(".ll") && !super::is_bytecode(source));
        if is_llvm_ir { Self::LlvmIr } else { Self::Mlir }
    }
}
