//! Reading MLIR as users save it.

mod text;

use crate::{Error, ErrorKind, Position, contexts, error::reported};
use melior::{Context, ir::Module};
use text::{Flaw, Problem};
use warpbound_ir::{Op, Root, capture, context_ref, inspect_op, parse_module};
use warpbound_ops::{linalg, prelude::*};

/// The most bytes of input.
pub const MOST_BYTES: u64 = 1 << 30;
/// The deepest nesting of regions, or of brackets of one kind. MLIR recurses once for each level.
pub const MOST_DEPTH: usize = 1000;

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Whether input is bytecode, not text.
pub fn is_bytecode(source: &[u8]) -> bool {
    source.starts_with(b"ML\xefR")
}

/// Parses and verifies text or bytecode. `name` is the file name that errors and locations carry.
pub fn parse<'c>(context: &'c Context, source: impl AsRef<[u8]>, name: &str) -> Result<Module<'c>, Error> {
    let reference = context_ref(context);
    contexts::prepare(reference);
    let source = check_bytes(source.as_ref(), name)?;
    let parsed = reported(reference, ErrorKind::InvalidInput, || parse_module(context, source, name))?;
    let mut module = parsed.value;
    check_depth(&module)?;
    check_verifiable(&module)?;
    reported(reference, ErrorKind::InvalidInput, || Root::of(&mut module).verify())?;
    Ok(module)
}

/// Refuses input that is not safe to hand to MLIR's parser: too large, too deep, UTF-16 or not
/// MLIR at all. Returns the input without its byte-order mark. [`parse`] does this itself.
pub fn check<'s>(source: &'s [u8], name: &str) -> Result<&'s [u8], Error> {
    let source = check_bytes(source, name)?;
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
fn check_bytes<'s>(source: &'s [u8], name: &str) -> Result<&'s [u8], Error> {
    let source = source.strip_prefix(BYTE_ORDER_MARK.as_bytes()).unwrap_or(source);
    if source.len() as u64 > MOST_BYTES {
        let message =
            format!("the input has {} bytes, above the limit of {MOST_BYTES} (1 GiB)", source.len());
        return Err(Error::at(ErrorKind::InvalidInput, Some(position_of(source, 0, name)), message));
    }
    if !is_bytecode(source)
        && let Some(Flaw { offset, problem }) = text::first_flaw(source)
    {
        let position = position_of(source, offset, name);
        return Err(Error::at(ErrorKind::InvalidInput, Some(position), problem.to_string()));
    }
    Ok(source)
}

fn position_of(source: &[u8], offset: usize, name: &str) -> Position {
    let before = &source[..offset];
    let line = before.split(|&byte| byte == b'\n').count();
    let column = before.iter().rev().take_while(|&&byte| byte != b'\n').count() + 1;
    Position::new(name, line as u32, column as u32)
}

/// MLIR 22's verifier reads out of bounds on a transposition of rank 0, and may then take all memory.
fn check_verifiable(module: &Module<'_>) -> Result<(), Error> {
    let is_empty = |op: Op<'_>| {
        op.is::<linalg::Transpose>()
            && op.ints(linalg::Transpose::PERMUTATION).is_some_and(|order| order.is_empty())
    };
    inspect_op(&module.as_operation(), |root| {
        let Some(op) = root.find(is_empty).into_iter().next() else { return Ok(()) };
        let message = "MLIR cannot handle a linalg.transpose of rank 0: use linalg.copy";
        Err(Error::at(ErrorKind::InvalidInput, op.location().position(), message.to_owned()))
    })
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
