//! Loads and stores of vectors, other than transfers.
//!
//! Stock lowers each to one access of a flat vector. So it leaves those of several dimensions, and is
//! wrong if the memref's elements do not lie side by side. Those go by rows or by elements here.

use super::{
    layouts::{is_padded, is_strided},
    masks::mask_around,
    parts::{Coordinate, all_positions, constant_position, extract, insert, shape_of},
};
use crate::building::evaluate_affine_map;
use warpbound_ir::{Builder, Diagnostic, MemRef, Op, Type, Value};
use warpbound_ops::{OpKind, Typed, memref, prelude::*, vector};

/// Rewrites `op`, if it is an access that stock gets wrong or leaves.
pub fn split(op: Op<'_>) -> Result<(), Diagnostic<'_>> {
    let Some(access) = Access::of(op) else { return Ok(()) };
    let Some(unit) = access.unit() else { return Ok(()) };
    if unit != Unit::Whole && !access.has_plain_meaning() {
        let message = format!(
            "{} has no place in {} for each element of {}",
            op.name(),
            access.memref_type.ty,
            access.vector_type
        );
        return Err(op.error(message));
    }
    access.replace(op, unit);
    Ok(())
}

/// Stock forgets a gather's own mask if there is a `vector.mask` around it. This joins the two.
pub fn unmask(gather: vector::Gather<'_>) -> Op<'_> {
    let Some(masked) = mask_around(*gather) else { return *gather };
    let at = Builder::before(*masked);
    let both = at.binary(OpKind::ArithAndi, gather.mask(), masked.mask());
    let fallback = gather.pass_thru();
    let ty = fallback.ty();
    let joined =
        vector::Gather::new(at, ty, gather.base(), &gather.offsets(), gather.indices(), both, fallback)
            .alignment(gather.alignment())
            .build();
    masked.replace_with(&[joined.result()]);
    *joined
}

/// What all these ops have in common.
struct Access<'a> {
    /// What is read from or written to.
    memref: Value<'a>,
    /// The type of `memref`.
    memref_type: MemRef<'a>,
    /// The type of what is read or written.
    vector_type: Type<'a>,
    /// Which way the elements move.
    direction: Direction<'a>,
    /// Which elements move, and where they are.
    lanes: Lanes<'a>,
}

/// Which way the elements of an access move.
#[derive(Clone, Copy)]
enum Direction<'a> {
    /// From memory. A masked load has a vector that gives the other elements.
    Load { fallback: Option<Value<'a>> },
    /// To memory.
    Store { stored: Value<'a> },
}

/// Which elements of a vector move, and where they are, counted from the op's indices.
#[derive(Clone, Copy)]
enum Lanes<'a> {
    /// All, each at its position in the vector.
    All,
    /// Those that the mask enables, each at its position.
    Masked { mask: Value<'a> },
    /// Those that the mask enables, with no gaps between those of a row.
    Compressed { mask: Value<'a> },
    /// Those that the mask enables, each at its offset along the innermost dimension.
    Indexed { mask: Value<'a>, offsets: Value<'a> },
}

/// What one of the simpler accesses moves.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unit {
    /// The vector, which is one element of its memref.
    Whole,
    /// A flat vector.
    Row,
    /// A scalar.
    Element,
}

impl<'a> Access<'a> {
    fn of(op: Op<'a>) -> Option<Self> {
        let load = |base, result: Value<'a>, lanes| {
            Self::new(base, result.ty(), Direction::Load { fallback: None }, lanes)
        };
        let load_or = |base, fallback: Value<'a>, lanes| {
            Self::new(base, fallback.ty(), Direction::Load { fallback: Some(fallback) }, lanes)
        };
        let store =
            |base, stored: Value<'a>, lanes| Self::new(base, stored.ty(), Direction::Store { stored }, lanes);
        match op.typed() {
            Typed::VectorLoad(op) => load(op.base(), op.result(), Lanes::All),
            Typed::VectorStore(op) => store(op.base(), op.value_to_store(), Lanes::All),
            Typed::AffineVectorLoad(op) => load(op.memref(), op.result(), Lanes::All),
            Typed::AffineVectorStore(op) => store(op.memref(), op.value(), Lanes::All),
            Typed::VectorMaskedload(op) => {
                load_or(op.base(), op.pass_thru(), Lanes::Masked { mask: op.mask() })
            }
            Typed::VectorMaskedstore(op) => {
                store(op.base(), op.value_to_store(), Lanes::Masked { mask: op.mask() })
            }
            Typed::VectorExpandload(op) => {
                load_or(op.base(), op.pass_thru(), Lanes::Compressed { mask: op.mask() })
            }
            Typed::VectorCompressstore(op) => {
                store(op.base(), op.value_to_store(), Lanes::Compressed { mask: op.mask() })
            }
            Typed::VectorGather(op) => {
                load_or(op.base(), op.pass_thru(), Lanes::Indexed { mask: op.mask(), offsets: op.indices() })
            }
            Typed::VectorScatter(op) => store(
                op.base(),
                op.value_to_store(),
                Lanes::Indexed { mask: op.mask(), offsets: op.indices() },
            ),
            _ => None,
        }
    }

    fn new(
        memref: Value<'a>,
        vector_type: Type<'a>,
        direction: Direction<'a>,
        lanes: Lanes<'a>,
    ) -> Option<Self> {
        Some(Self { memref, memref_type: memref.ty().memref()?, vector_type, direction, lanes })
    }

    fn shape(&self) -> Vec<i64> {
        self.vector_type.vector().map(|vector| vector.shape).unwrap_or_default()
    }

    /// What to split the access into. Nothing if stock is right.
    fn unit(&self) -> Option<Unit> {
        let is_flat = self.shape().len() <= 1;
        let element = self.memref_type.element;
        if element == self.vector_type {
            return (!is_flat && matches!(self.lanes, Lanes::All)).then_some(Unit::Whole);
        }
        let is_strided = is_strided(&self.memref_type);
        let needs_elements = match self.lanes {
            Lanes::All => is_strided || is_padded(element),
            Lanes::Masked { .. } | Lanes::Compressed { .. } => is_strided || is_padded(element) || !is_flat,
            // Stock addresses each element on its own, so padding does not mislead it.
            Lanes::Indexed { .. } => is_strided || !is_flat,
        };
        if needs_elements { Some(Unit::Element) } else { (!is_flat).then_some(Unit::Row) }
    }

    /// Whether each element of the vector has a place in the memref, and a bit in any mask.
    fn has_plain_meaning(&self) -> bool {
        let shape = self.shape();
        let rank = self.memref_type.shape.len();
        let has_places = match self.lanes {
            Lanes::Indexed { offsets, .. } => {
                rank > 0 && shape_of(offsets) == shape && offsets.ty().scalar().is_signless()
            }
            _ => rank >= shape.len(),
        };
        let has_bits = self.lanes.mask().is_none_or(|mask| shape_of(mask) == shape);
        has_places && has_bits && self.vector_type.scalar() == self.memref_type.element
    }

    /// Replaces `op` by an access for each unit, in row-major order.
    fn replace(&self, op: Op<'a>, unit: Unit) {
        let at = Builder::before(op);
        let shape = self.shape();
        let split_dimensions = match unit {
            Unit::Whole => 0,
            Unit::Row => shape.len() - 1,
            Unit::Element => shape.len(),
        };
        let mut cursor =
            Cursor { at, lanes: self.lanes, starts: start_indices(op), moved_in_row: at.index(0) };
        let mut loaded = None;
        for position in all_positions(&shape[..split_dimensions]) {
            let in_vector = constant_position(&position);
            let is_enabled = self.lanes.mask().map(|mask| extract(at, mask, &in_vector));
            let indices = cursor.advance(&position, unit, is_enabled);
            let part = Part { unit, in_vector, indices, is_enabled };
            match self.direction {
                Direction::Load { fallback } => loaded = Some(self.load(at, &part, loaded.or(fallback))),
                Direction::Store { stored } => self.store(at, &part, stored),
            }
        }
        op.replace_with(loaded.as_slice());
    }

    /// Loads one part, and gives `so_far` with that in its place.
    fn load(&self, at: Builder<'a>, part: &Part<'a>, so_far: Option<Value<'a>>) -> Value<'a> {
        let element = self.memref_type.element;
        let read = |at| match part.unit {
            Unit::Row => {
                let row_type = element.vector_of(&self.shape()[part.in_vector.len()..]);
                vector::Load::new(at, row_type, self.memref, &part.indices).value()
            }
            Unit::Whole | Unit::Element => memref::Load::new(at, element, self.memref, &part.indices).value(),
        };
        // With nothing to insert it into, the first part fills the vector.
        let Some(so_far) = so_far else {
            return at.convert(OpKind::VectorBroadcast, read(at), self.vector_type);
        };
        let value = match part.is_enabled {
            Some(is_enabled) => {
                at.choose(is_enabled, element, read, |at| extract(at, so_far, &part.in_vector))
            }
            None => read(at),
        };
        insert(at, value, so_far, &part.in_vector)
    }

    /// Stores one part of `stored`.
    fn store(&self, at: Builder<'a>, part: &Part<'a>, stored: Value<'a>) {
        let value = if part.unit == Unit::Whole { stored } else { extract(at, stored, &part.in_vector) };
        let at = part.is_enabled.map_or(at, |is_enabled| at.when(is_enabled));
        if part.unit == Unit::Row {
            vector::Store::new(at, value, self.memref, &part.indices).build();
        } else {
            memref::Store::new(at, value, self.memref, &part.indices).build();
        }
    }
}

impl<'a> Lanes<'a> {
    fn mask(self) -> Option<Value<'a>> {
        match self {
            Self::All => None,
            Self::Masked { mask } | Self::Compressed { mask } | Self::Indexed { mask, .. } => Some(mask),
        }
    }
}

/// One of the simpler accesses.
struct Part<'a> {
    /// What it moves.
    unit: Unit,
    /// Its position in the vector.
    in_vector: Vec<Coordinate<'a>>,
    /// Its indices in the memref.
    indices: Vec<Value<'a>>,
    /// Its bit of the mask, if there is one.
    is_enabled: Option<Value<'a>>,
}

/// Finds the parts of an access in its memref, one after the other.
struct Cursor<'a> {
    at: Builder<'a>,
    lanes: Lanes<'a>,
    /// The op's own indices.
    starts: Vec<Value<'a>>,
    /// How many elements of the current row a compressed access has moved.
    moved_in_row: Value<'a>,
}

impl<'a> Cursor<'a> {
    /// The indices of the next part, which is at `position` in the vector.
    fn advance(&mut self, position: &[i64], unit: Unit, is_enabled: Option<Value<'a>>) -> Vec<Value<'a>> {
        let at = self.at;
        let index_type = at.context.index();
        let mut offsets: Vec<_> = position.iter().map(|&coordinate| at.index(coordinate)).collect();
        match (self.lanes, is_enabled) {
            (Lanes::Indexed { offsets: given, .. }, _) => {
                let offset = extract(at, given, &constant_position(position));
                offsets = vec![at.convert(OpKind::ArithIndexCast, offset, index_type)];
            }
            (Lanes::Compressed { .. }, Some(is_enabled)) => {
                let offset = if position.last() == Some(&0) { at.index(0) } else { self.moved_in_row };
                let count = at.resize_unsigned(is_enabled, index_type);
                self.moved_in_row = at.binary(OpKind::ArithAddi, offset, count);
                offsets.pop();
                offsets.push(offset);
            }
            _ if unit == Unit::Row => offsets.push(at.index(0)),
            _ => {}
        }

        // The vector runs along the innermost dimensions of the memref.
        let mut indices = self.starts.clone();
        for (index, &offset) in indices.iter_mut().rev().zip(offsets.iter().rev()) {
            *index = at.binary(OpKind::ArithAddi, *index, offset);
        }
        indices
    }
}

/// The indices that an access is counted from. Those of an affine op are computed before it.
fn start_indices(op: Op<'_>) -> Vec<Value<'_>> {
    let at = Builder::before(op);
    match op.typed() {
        Typed::AffineVectorLoad(op) => evaluate_affine_map(at, op.map(), &op.indices()),
        Typed::AffineVectorStore(op) => evaluate_affine_map(at, op.map(), &op.indices()),
        // No other operand of these ops is an `index`.
        _ => op.operands().into_iter().filter(|operand| operand.ty().is_index()).collect(),
    }
}
