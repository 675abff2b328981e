//! Scans text for what a parser would crash on, or would report in words that do not help.

use super::{Language, MOST_DEPTH};
use std::fmt;

/// A problem, and the byte where it shows.
pub struct Flaw {
    pub offset: usize,
    pub problem: Problem,
}

/// What is wrong with a text.
pub enum Problem {
    Utf16,
    /// It has this control character outside a string or comment.
    Binary(u8),
    TooDeep,
    /// `array<index>`, which MLIR's parser crashes on.
    IndexArray,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Utf16 => f.write_str("the input is UTF-16, but MLIR text is UTF-8: save it as UTF-8"),
            Self::Binary(byte) => {
                write!(f, "the input is binary data (byte {byte:#04x}), not MLIR text or bytecode")
            }
            Self::TooDeep => {
                write!(f, "nesting reaches {} levels, above the limit of {MOST_DEPTH}", MOST_DEPTH + 1)
            }
            Self::IndexArray => f.write_str("a dense array cannot hold index: use i32 or i64"),
        }
    }
}

/// The first flaw of a text, if it has one.
pub fn first_flaw(source: &[u8], language: Language) -> Option<Flaw> {
    if is_utf16(source) {
        return Some(Flaw { offset: 0, problem: Problem::Utf16 });
    }
    let mut depths = Depths::default();
    let mut offset = 0;
    while let Some(&byte) = source.get(offset) {
        let rest = &source[offset + 1..];
        let flaw = move |problem| Some(Flaw { offset, problem });
        match byte {
            b'/' if rest.starts_with(b"/") => offset += comment_length(rest),
            b';' if language == Language::LlvmIr => offset += comment_length(rest),
            // In LLVM IR a backslash does not hide a quote.
            b'"' if language == Language::LlvmIr => {
                offset += rest.iter().take_while(|&&byte| byte != b'"').count() + 1
            }
            b'"' => offset += string_length(rest),
            b'<' if opens_index_array(&source[..offset], rest) => return flaw(Problem::IndexArray),
            // Neither `->` nor a comparison is a bracket.
            b'-' if rest.starts_with(b">") => offset += 1,
            b'<' | b'>' if rest.starts_with(b"=") => offset += 1,
            b'{' | b'(' | b'[' | b'<' => {
                let depth = depths.of(byte);
                *depth += 1;
                if *depth > MOST_DEPTH {
                    return flaw(Problem::TooDeep);
                }
            }
            b'}' | b')' | b']' | b'>' => {
                let depth = depths.of(byte);
                *depth = depth.saturating_sub(1);
            }
            // The control characters from tab to carriage return are white space.
            b'\t'..=b'\r' => {}
            ..b' ' => return flaw(Problem::Binary(byte)),
            _ => {}
        }
        offset += 1;
    }
    None
}

/// How many brackets of each kind are open.
#[derive(Default)]
struct Depths {
    curly: usize,
    round: usize,
    square: usize,
    angle: usize,
}

impl Depths {
    fn of(&mut self, bracket: u8) -> &mut usize {
        match bracket {
            b'{' | b'}' => &mut self.curly,
            b'(' | b')' => &mut self.round,
            b'[' | b']' => &mut self.square,
            _ => &mut self.angle,
        }
    }
}

/// UTF-16 starts with a byte-order mark, or with ASCII in which every other byte is zero.
fn is_utf16(source: &[u8]) -> bool {
    let has_mark = matches!(source, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
    has_mark || matches!(source, [1..0x80, 0, 1..0x80, 0, ..] | [0, 1..0x80, 0, 1..0x80, ..])
}

fn opens_index_array(before: &[u8], after: &[u8]) -> bool {
    before.trim_ascii_end().ends_with(b"array") && after.trim_ascii_start().starts_with(b"index")
}

/// The bytes up to the end of the line.
fn comment_length(rest: &[u8]) -> usize {
    rest.iter().position(|byte| matches!(byte, b'\n' | b'\r' | 0)).unwrap_or(rest.len())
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
