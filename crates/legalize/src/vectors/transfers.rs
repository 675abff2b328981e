//! Transfers that go an element at a time, because of three faults of stock's:
//!
//! - It takes elements such as `i1` to be packed, which in a memref they are not.
//! - It applies a mask in the wrong order if the transfer skips a dimension of its memref.
//! - It does not lower a read that has a pass-through value.

use super::{
    layouts::is_padded,
    masks::{mask_around, with_its_mask},
    parts::{Coordinate, all_positions, constant_position, extract, insert},
};
use crate::building::broadcast;
use warpbound_ir::{AffineNode, Attr, Builder, Op, Type, Use, Value};
use warpbound_ops::{OpKind, Predicate, memref, prelude::*, vector};

/// Rewrites a read that stock gets wrong or leaves.
pub fn read_by_elements(read: vector::TransferRead<'_>) {
    let ty = read.vector().ty();
    let transfer = Transfer {
        mask: mask_of(*read, read.mask()),
        vector_type: ty,
        memref: read.base(),
        starts: read.indices(),
        axes: axes(read.permutation_map(), read.in_bounds()),
    };
    keep_rows_from_wrapping(*read, &transfer, read.indices_uses());
    let pass_through = mask_around(*read).and_then(vector::Mask::passthru);
    if !transfer.can_split() || !(transfer.misleads_stock() || pass_through.is_some()) {
        return;
    }

    let whole = with_its_mask(*read);
    let at = Builder::before(whole);
    let element_type = ty.scalar();
    let mut result = broadcast(at, read.padding(), ty);
    for position in all_positions(&transfer.shape()) {
        let element = transfer.locate(at, &position);
        // An element that is out of bounds is padding. One that is masked off is too, unless it
        // is passed through.
        let mut fallback = read.padding();
        if let Some(pass_through) = pass_through {
            let passed = extract(at, pass_through, &element.in_vector);
            fallback = at.select(element.is_enabled, fallback, passed);
        }
        let load = |at| memref::Load::new(at, element_type, transfer.memref, &element.in_memref).value();
        let value = at.choose(element.is_moved, element_type, load, |_| fallback);
        result = insert(at, value, result, &element.in_vector);
    }
    whole.replace_with(&[result]);
}

/// Rewrites a write that stock gets wrong.
pub fn write_by_elements(write: vector::TransferWrite<'_>) {
    let stored = write.value_to_store();
    let transfer = Transfer {
        mask: mask_of(*write, write.mask()),
        vector_type: stored.ty(),
        memref: write.base(),
        starts: write.indices(),
        axes: axes(write.permutation_map(), write.in_bounds()),
    };
    keep_rows_from_wrapping(*write, &transfer, write.indices_uses());
    if !transfer.can_split() || !transfer.misleads_stock() {
        return;
    }

    let whole = with_its_mask(*write);
    let at = Builder::before(whole);
    for position in all_positions(&transfer.shape()) {
        let element = transfer.locate(at, &position);
        let value = extract(at, stored, &element.in_vector);
        memref::Store::new(at.when(element.is_moved), value, transfer.memref, &element.in_memref).build();
    }
    whole.erase();
}

/// Stock adds a row's number to its start, and tests the sum as signed. A start this far out is past
/// the end of any buffer, so it can be held where that sum does not wrap.
fn keep_rows_from_wrapping<'a>(op: Op<'a>, transfer: &Transfer<'a>, starts: Vec<Use<'a>>) {
    const FARTHEST_START: i64 = 1 << 62;
    let at = Builder::before(with_its_mask(op));
    let is_one_row = transfer.shape().len() == 1;
    for axis in transfer.axes.iter().filter(|axis| axis.may_overrun) {
        // Along a row, stock subtracts the start from the size instead.
        let is_along_row = axis.of_memref + 1 == starts.len();
        if !(is_one_row && is_along_row) {
            let start = starts[axis.of_memref];
            start.set(at.with_constant(OpKind::ArithMinsi, start.value(), FARTHEST_START));
        }
    }
}

/// The mask of the `vector.mask` around a transfer, or else its own.
fn mask_of<'a>(transfer: Op<'a>, own: Option<Value<'a>>) -> Option<Value<'a>> {
    mask_around(transfer).map(vector::Mask::mask).or(own)
}

/// A dimension of the vector that runs along one of the memref. One that is broadcast does not.
struct Axis {
    /// Which of the vector's dimensions it is.
    of_vector: usize,
    /// Which of the memref's.
    of_memref: usize,
    /// Whether the vector may reach past the memref's end.
    may_overrun: bool,
}

/// The axes of a transfer in the memref's order, which is also that of the mask's dimensions.
fn axes(permutation_map: Attr<'_>, in_bounds: Attr<'_>) -> Vec<Axis> {
    let results = permutation_map.affine_map().map(|map| map.results).unwrap_or_default();
    let in_bounds = in_bounds.items();
    let mut axes = Vec::new();
    for (of_vector, result) in results.into_iter().enumerate() {
        if let AffineNode::Dim(of_memref) = result.node() {
            axes.push(Axis { of_vector, of_memref, may_overrun: in_bounds[of_vector].bool() == Some(false) });
        }
    }
    axes.sort_by_key(|axis| axis.of_memref);
    axes
}

/// What a read and a write have in common.
struct Transfer<'a> {
    /// Has a dimension for each of `axes`.
    mask: Option<Value<'a>>,
    /// The type of what is read or written.
    vector_type: Type<'a>,
    /// What is read from or written to. It may also be a tensor.
    memref: Value<'a>,
    /// The indices of the vector's first element.
    starts: Vec<Value<'a>>,
    /// In the memref's order.
    axes: Vec<Axis>,
}

/// One element of a transfer.
struct Element<'a> {
    /// Its position in the vector.
    in_vector: Vec<Coordinate<'a>>,
    /// Its indices in the memref.
    in_memref: Vec<Value<'a>>,
    /// Whether its bit of the mask is set, or there is no mask.
    is_enabled: Value<'a>,
    /// Whether it is enabled and in bounds.
    is_moved: Value<'a>,
}

impl<'a> Transfer<'a> {
    /// Whether it runs along a memref whose elements are the vector's own.
    fn can_split(&self) -> bool {
        let (Some(vector), Some(memref)) = (self.vector_type.vector(), self.memref.ty().memref()) else {
            return false;
        };
        // A mask with no dimension to run along is left to stock.
        vector.element == memref.element && (self.mask.is_none() || !self.axes.is_empty())
    }

    /// Whether the elements are padded, or a masked vector of several dimensions skips one of the
    /// memref's after its first.
    fn misleads_stock(&self) -> bool {
        let skips =
            self.axes.first().is_some_and(|first| first.of_memref + self.axes.len() < self.starts.len());
        is_padded(self.vector_type.scalar()) || (self.mask.is_some() && skips && self.shape().len() > 1)
    }

    fn shape(&self) -> Vec<i64> {
        self.vector_type.vector().map(|vector| vector.shape).unwrap_or_default()
    }

    /// Creates the ops that say where the element at `position` is, and whether it moves.
    fn locate(&self, at: Builder<'a>, position: &[i64]) -> Element<'a> {
        let in_mask: Vec<_> =
            self.axes.iter().map(|axis| Coordinate::Constant(position[axis.of_vector])).collect();
        let is_enabled = match self.mask {
            Some(mask) => extract(at, mask, &in_mask),
            None => at.int(at.context.int(1), 1),
        };
        let mut is_moved = is_enabled;
        let mut in_memref = self.starts.clone();
        for axis in &self.axes {
            let index =
                at.with_constant(OpKind::ArithAddi, self.starts[axis.of_memref], position[axis.of_vector]);
            in_memref[axis.of_memref] = index;
            if axis.may_overrun {
                let size = at.size_of(self.memref, axis.of_memref);
                let is_in_bounds = at.compare(Predicate::Ult, index, size);
                is_moved = at.binary(OpKind::ArithAndi, is_moved, is_in_bounds);
            }
        }
        let in_vector = constant_position(position);
        Element { in_vector, in_memref, is_enabled, is_moved }
    }
}
