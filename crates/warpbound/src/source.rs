//! Reading MLIR as users save it.

use crate::{Error, ErrorKind, Position, error::reported};
use melior::{Context, ir::Module};
use warpbound_ir::{Root, inspect_op, parse_module};

/// The most bytes of input.
pub const MOST_BYTES: u64 = 1 << 30;
/// The deepest nesting of regions, or of brackets of one kind. MLIR recurses once for each level.
pub const MOST_DEPTH: usize = 1000;

/// Whether input is bytecode, not text.
pub fn is_bytecode(source: &[u8]) -> bool {
    source.starts_with(b"ML\xefR")
}

/// Parses and verifies text or bytecode. `name` is the file name that errors and locations carry.
pub fn parse<'c>(context: &'c Context, source: impl AsRef<[u8]>, name: &str) -> Result<Module<'c>, Error> {
    crate::prepare(warpbound_ir::context_ref(context));
    let source = check_text(source.as_ref(), name)?;
    let (mut module, _) = reported(warpbound_ir::context_ref(context), ErrorKind::InvalidInput, || {
        parse_module(context, source, name)
    })?;
    check_depth(&module)?;
    reported(warpbound_ir::context_ref(context), ErrorKind::InvalidInput, || Root::of(&mut module).verify())?;
    Ok(module)
}

/// Refuses input that is not safe to hand to MLIR's parser: too large, too deep, UTF-16 or not
/// MLIR at all. Returns the input without its byte-order mark. [`parse`] does this itself.
pub fn check<'s>(source: &'s [u8], name: &str) -> Result<&'s [u8], Error> {
    let source = check_text(source, name)?;
    if is_bytecode(source) {
        // Only reading bytecode shows its depth. Its other faults are the real parser's to report.
        let context = crate::context();
        context.set_allow_unregistered_dialects(true);
        if let (Ok(module), _) = warpbound_ir::old_capture(warpbound_ir::context_ref(&context), || {
            parse_module(&context, source, name)
        }) {
            check_depth(&module)?;
        }
    }
    Ok(source)
}

fn too_deep() -> String {
    format!("nesting reaches {} levels, above the limit of {MOST_DEPTH}", MOST_DEPTH + 1)
}

fn check_text<'s>(source: &'s [u8], name: &str) -> Result<&'s [u8], Error> {
    let source = source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source);
    let refuse = |offset: usize, message: String| {
        let before = &source[..offset];
        let (line, column) = (
            before.split(|&byte| byte == b'\n').count(),
            before.iter().rev().take_while(|&&byte| byte != b'\n').count() + 1,
        );
        Err(Error::at(
            ErrorKind::InvalidInput,
            Some(Position::new(name, line as u32, column as u32)),
            message,
        ))
    };
    match source {
        _ if source.len() as u64 > MOST_BYTES => {
            return refuse(
                0,
                format!("the input has {} bytes, above the limit of {MOST_BYTES} (1 GiB)", source.len()),
            );
        }
        _ if is_bytecode(source) => return Ok(source),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [1..0x80, 0, 1..0x80, 0, ..] | [0, 1..0x80, 0, 1..0x80, ..] => {
            return refuse(0, "the input is UTF-16, but MLIR text is UTF-8: save it as UTF-8".into());
        }
        _ => {}
    }
    let (mut depths, mut offset) = ([0usize; 4], 0);
    while let Some(&byte) = source.get(offset) {
        let rest = &source[offset + 1..];
        let until = |ends: fn(u8) -> bool| {
            rest.iter().position(|&byte| ends(byte) || byte == 0).unwrap_or(rest.len())
        };
        match byte {
            b'/' if rest.first() == Some(&b'/') => offset += until(|byte| matches!(byte, b'\n' | b'\r')),
            b'"' => offset += string_length(rest),
            // MLIR's parser crashes on this.
            b'<' if source[..offset].trim_ascii_end().ends_with(b"array")
                && rest.trim_ascii_start().starts_with(b"index") =>
            {
                return refuse(offset, "a dense array cannot hold index: use i32 or i64".into());
            }
            // Neither `->` nor a comparison is a bracket.
            b'-' | b'<' | b'>' if rest.first() == Some(if byte == b'-' { &b'>' } else { &b'=' }) => {
                offset += 1
            }
            b'{' | b'(' | b'[' | b'<' | b'}' | b')' | b']' | b'>' => {
                let kind = b"{}()[]<>".iter().position(|&bracket| bracket == byte).unwrap_or(0);
                depths[kind / 2] =
                    if kind % 2 == 0 { depths[kind / 2] + 1 } else { depths[kind / 2].saturating_sub(1) };
                if depths[kind / 2] > MOST_DEPTH {
                    return refuse(offset, too_deep());
                }
            }
            0..9 | 14..32 => {
                return refuse(
                    offset,
                    format!("the input is binary data (byte {byte:#04x}), not MLIR text or bytecode"),
                );
            }
            _ => {}
        }
        offset += 1;
    }
    Ok(source)
}

/// The bytes up to and with a string's closing quote, or up to the end of its line.
fn string_length(rest: &[u8]) -> usize {
    let mut length = 0;
    loop {
        match rest.get(length) {
            Some(b'"') => return length + 1,
            None | Some(b'\n' | 0) => return length,
            Some(b'\\') => length += 2,
            Some(_) => length += 1,
        }
    }
}

pub(crate) fn check_depth(module: &Module<'_>) -> Result<(), Error> {
    inspect_op(&module.as_operation(), |root| {
        let mut work = vec![(root, 0)];
        while let Some((op, depth)) = work.pop() {
            if depth > MOST_DEPTH {
                return Err(Error::at(ErrorKind::InvalidInput, op.location().position(), too_deep()));
            }
            work.extend(
                op.blocks()
                    .flat_map(|block| block.ops())
                    .filter(|op| op.region_count() > 0)
                    .map(|op| (op, depth + 1)),
            );
        }
        Ok(())
    })
}
