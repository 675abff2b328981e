//! Which ops on memrefs may share a segment.
//!
//! Within a segment each write gives its memref a new tensor, and only the last is stored there, by a
//! kernel that may run earlier or later than the op did. So no memref may be written that the segment also
//! takes from memory, unless one op is all of the segment. Different memrefs are taken to be apart, which
//! is tested at run time where it is not known.

use super::piece::{Part, Piece};
use std::rc::Rc;
use warpbound_analysis::aliases::{may_overlap, viewed};
use warpbound_ir::Value;

/// The tests grow with the square of this.
const MOST_MEMREFS: usize = 24;

/// The memrefs of a segment.
#[derive(Default)]
pub struct Touched<'a> {
    /// Those that it reads before it has written them.
    loaded: Vec<Value<'a>>,
    written: Vec<Value<'a>>,
}

/// Two memrefs that may overlap, and must not.
pub struct Overlap<'a> {
    pub written: Value<'a>,
    /// If it is `written` itself, it is its own elements that must not.
    pub other: Value<'a>,
    /// Whether they may also be the very same elements.
    pub may_coincide: bool,
}

impl<'a> Touched<'a> {
    pub fn admits(&self, piece: &Piece<'a>) -> bool {
        let are_views =
            |first: Value<'a>, second: Value<'a>| first != second && viewed(first) == viewed(second);
        let is_used = |buffer: Value<'a>| self.loaded.iter().any(|&loaded| viewed(loaded) == viewed(buffer));
        let has_other_view =
            |buffer: Value<'a>| self.written.iter().any(|&written| are_views(written, buffer));
        self.loaded.len() + self.written.len() < MOST_MEMREFS
            && !self.is_in_place(piece)
            && !piece.written().any(is_used)
            && !piece.written().chain(piece.operands()).any(has_other_view)
    }

    /// Whether an op would load from a buffer that it writes, write two views of one, or leave elements out.
    pub fn is_in_place(&self, piece: &Piece<'a>) -> bool {
        let is_partial = |part: &Part<'a>| {
            part.outputs.is_empty() || part.outputs.iter().any(|output| output.corner.is_some())
        };
        let meets = |written: Value<'a>| {
            let loaded = piece.operands().filter(|operand| !self.written.contains(operand));
            let mut others = loaded.chain(piece.written().filter(|&other| other != written));
            others.any(|other| viewed(other) == viewed(written))
        };
        piece.parts.iter().any(is_partial) || piece.written().any(meets)
    }

    pub fn add(&mut self, piece: &Piece<'a>) {
        for operand in piece.operands() {
            if !self.written.contains(&operand) && !self.loaded.contains(&operand) {
                self.loaded.push(operand);
            }
        }
        for buffer in piece.written() {
            if !self.written.contains(&buffer) {
                self.written.push(buffer);
            }
        }
    }

    pub fn overlaps(&self, pieces: &[Rc<Piece<'a>>]) -> Vec<Overlap<'a>> {
        let mut overlaps = Vec::new();
        for (position, &written) in self.written.iter().enumerate() {
            let loaded = self.loaded.iter().filter(|loaded| !self.written.contains(loaded));
            for &other in
                loaded.chain(&self.written[..position]).filter(|&&other| may_overlap(written, other))
            {
                let may_coincide = matches!(pieces, [only] if is_read_in_step(only, other));
                overlaps.push(Overlap { written, other, may_coincide });
            }
            if !written.ty().memref().is_some_and(|ty| ty.is_row_major()) {
                overlaps.push(Overlap { written, other: written, may_coincide: false });
            }
        }
        overlaps
    }
}

/// Whether each iteration of an op reads only that element of an input which it writes of its one output.
fn is_read_in_step<'a>(piece: &Piece<'a>, input: Value<'a>) -> bool {
    let [part] = &piece.parts[..] else { return false };
    let mut reads = part.node.reads.iter().filter(|read| part.operands[read.tensor] == input);
    matches!(&part.outputs[..], [only] if only.corner.is_none())
        && !part.node.reduces()
        && reads.all(|read| read.subscripts == part.counters())
}
