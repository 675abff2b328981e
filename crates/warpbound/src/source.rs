//! Reading MLIR and LLVM IR as users save them.

mod language;
mod text;

use crate::{Error, ErrorKind, Position, contexts, error::reported, llvm_ir};
use language::Language;
use melior::{Context, ir::Module};
use text::{Flaw, Problem};
use warpbound_ir::{Op, Root, Value, capture, context_ref, inspect_op, parse_module};
use warpbound_llvm::foreign;
use warpbound_ops::{OpKind, linalg, prelude::*};

/// The most bytes of input.
pub const MOST_BYTES: u64 = 1 << 30;
/// The deepest nesting of regions, or of brackets of one kind. MLIR recurses once for each level.
pub const MOST_DEPTH: usize = 1000;

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Whether input is bytecode, not text.
pub fn is_bytecode(source: &[u8]) -> bool {
    source.starts_with(b"ML\xefR")
}

/// Whether input is LLVM's bitcode.
pub fn is_bitcode(source: &[u8]) -> bool {
    foreign::is_bitcode(source)
}

/// Parses and verifies MLIR or LLVM IR, as text, bytecode or bitcode. `name` is the file name that errors and
/// locations carry.
///
/// LLVM IR gives a module that has no ops and only stands for it. That can be compiled, run, explained and lowered.
///
/// ```
/// let context = warpbound::context();
/// let module = warpbound::parse(&context, "
///     declare i32 @llvm.gpu.thread.id.x()
///     define spir_kernel void @last(ptr %out) {
///       %id = call i32 @llvm.gpu.thread.id.x()
///       store i32 %id, ptr %out
///       ret void
///     }", "last.ll")?;
/// let compiled = warpbound::compile(&module, warpbound::Target::new("sm_90")?)?;
/// assert!(String::from_utf8_lossy(&compiled.code).contains("%tid.x"));
/// # Ok::<(), warpbound::Error>(())
/// ```
pub fn parse<'c>(context: &'c Context, source: impl AsRef<[u8]>, name: &str) -> Result<Module<'c>, Error> {
    let reference = context_ref(context);
    contexts::prepare(reference);
    let language = Language::of(without_mark(source.as_ref()), name);
    let source = check_bytes(source.as_ref(), name, language)?;
    if language == Language::LlvmIr {
        return llvm_ir::parse(context, source, name);
    }
    let parsed = reported(reference, ErrorKind::InvalidInput, || parse_module(context, source, name))?;
    let mut module = parsed.value;
    check_depth(&module)?;
    check_verifiable(&module)?;
    check_carries_nothing(&module)?;
    reported(reference, ErrorKind::InvalidInput, || Root::of(&mut module).verify())?;
    Ok(module)
}

/// Refuses input that is not safe to hand to MLIR's parser: too large, too deep, UTF-16 or not
/// MLIR at all. Returns the input without its byte-order mark. [`parse`] does this itself.
pub fn check<'s>(source: &'s [u8], name: &str) -> Result<&'s [u8], Error> {
    let source = check_bytes(source, name, Language::Mlir)?;
    if is_bytecode(source) {
        // Only reading bytecode shows its depth. Its other faults are the real parser's to report.
        let context = contexts::context_for_parsing();
        context.set_allow_unregistered_dialects(true);
        let parsed = capture(context_ref(&context), || parse_module(&context, source, name));
        if let Ok(module) = &parsed.result {
            check_depth(module)?;
        }
    }
    Ok(source)
}

/// The checks that need no parser. Returns the input without its byte-order mark.
fn check_bytes<'s>(source: &'s [u8], name: &str, language: Language) -> Result<&'s [u8], Error> {
    let source = without_mark(source);
    if source.len() as u64 > MOST_BYTES {
        let message =
            format!("the input has {} bytes, above the limit of {MOST_BYTES} (1 GiB)", source.len());
        return Err(Error::at(ErrorKind::InvalidInput, Some(position_of(source, 0, name)), message));
    }
    let is_binary = if language == Language::Mlir { is_bytecode(source) } else { is_bitcode(source) };
    if !is_binary && let Some(Flaw { offset, problem }) = text::first_flaw(source, language) {
        let position = position_of(source, offset, name);
        return Err(Error::at(ErrorKind::InvalidInput, Some(position), problem.to_string()));
    }
    Ok(source)
}

fn without_mark(source: &[u8]) -> &[u8] {
    source.strip_prefix(BYTE_ORDER_MARK.as_bytes()).unwrap_or(source)
}

/// Only [`parse`] may make a module stand for LLVM IR, since that is taken to have been read once.
fn check_carries_nothing(module: &Module<'_>) -> Result<(), Error> {
    inspect_op(&module.as_operation(), |root| {
        let mut modules = root.device_modules().into_iter().chain([root]);
        let Some(op) = modules.find(|&op| foreign::carries_llvm_ir(op)) else { return Ok(()) };
        let message = "this module only stands for LLVM IR: give that file itself";
        Err(Error::at(ErrorKind::InvalidInput, op.location().position(), message))
    })
}

fn position_of(source: &[u8], offset: usize, name: &str) -> Position {
    let before = &source[..offset];
    let line = before.split(|&byte| byte == b'\n').count();
    let column = before.iter().rev().take_while(|&&byte| byte != b'\n').count() + 1;
    Position::new(name, line as u32, column as u32)
}

/// Refuses the first op that MLIR 22's verifier would not survive.
fn check_verifiable(module: &Module<'_>) -> Result<(), Error> {
    inspect_op(&module.as_operation(), |root| {
        let found = root.all().into_iter().find_map(|op| Some((op, why_unverifiable(op)?)));
        let Some((op, message)) = found else { return Ok(()) };
        Err(Error::at(ErrorKind::InvalidInput, op.location().position(), message.to_owned()))
    })
}

/// The verifier reads out of bounds on a transposition of rank 0, and may then take all memory. It takes
/// whatever DPP moves for an integer or a float.
fn why_unverifiable(op: Op<'_>) -> Option<&'static str> {
    let is_number = |value: &Value<'_>| !value.ty().is_index() && value.ty().scalar_bits().is_some();
    match op.kind() {
        OpKind::LinalgTranspose if op.ints(linalg::Transpose::PERMUTATION)?.is_empty() => {
            Some("MLIR cannot handle a linalg.transpose of rank 0: use linalg.copy")
        }
        OpKind::AmdgpuDpp if !op.operands().iter().all(is_number) => {
            Some("MLIR cannot handle an amdgpu.dpp of this type: give it an integer or a float")
        }
        _ => None,
    }
}

/// Refuses a module whose regions nest too deeply, and does so without recursing.
pub(crate) fn check_depth(module: &Module<'_>) -> Result<(), Error> {
    struct Nested<'a> {
        op: Op<'a>,
        depth: usize,
    }

    inspect_op(&module.as_operation(), |root| {
        let mut work = vec![Nested { op: root, depth: 0 }];
        while let Some(Nested { op, depth }) = work.pop() {
            if depth > MOST_DEPTH {
                let message = Problem::TooDeep.to_string();
                return Err(Error::at(ErrorKind::InvalidInput, op.location().position(), message));
            }
            for inner in op.blocks().flat_map(|block| block.ops()) {
                if inner.region_count() > 0 {
                    work.push(Nested { op: inner, depth: depth + 1 });
                }
            }
        }
        Ok(())
    })
}
