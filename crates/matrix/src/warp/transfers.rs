//! One element of a `vector.transfer_read` or `vector.transfer_write`.

use crate::cells::{load_if_all, when_all};
use warpbound_ir::{AffineNode, Attr, Builder, Op, Value};
use warpbound_ops::{OpKind, Predicate, Typed, memref, prelude::*, vector};

/// A transfer with no mask, on a memref of the vector's own elements.
pub struct Transfer<'a> {
    memref: Value<'a>,
    /// The indices of the vector's first element.
    starts: Vec<Value<'a>>,
    permutation_map: Attr<'a>,
    in_bounds: Attr<'a>,
}

/// Where an element is in the memref.
struct Element<'a> {
    indices: Vec<Value<'a>>,
    /// What must all hold for those to be in bounds.
    conditions: Vec<Value<'a>>,
}

impl<'a> Transfer<'a> {
    /// `None` for any other op.
    pub fn of(op: Op<'a>) -> Option<Self> {
        let (vector, transfer) = match op.typed() {
            Typed::VectorTransferRead(read) if read.mask().is_none() => (
                read.vector(),
                Self {
                    memref: read.base(),
                    starts: read.indices(),
                    permutation_map: read.permutation_map(),
                    in_bounds: read.in_bounds(),
                },
            ),
            Typed::VectorTransferWrite(write) if write.mask().is_none() => (
                write.value_to_store(),
                Self {
                    memref: write.base(),
                    starts: write.indices(),
                    permutation_map: write.permutation_map(),
                    in_bounds: write.in_bounds(),
                },
            ),
            _ => return None,
        };
        let has_own_elements = transfer.memref.ty().memref()?.element == vector.ty().vector()?.element;
        (has_own_elements && !op.parent()?.is::<vector::Mask>()).then_some(transfer)
    }

    /// The element at a position of the vector, or `padding` if that is out of bounds.
    pub fn load(&self, at: Builder<'a>, position: &[Value<'a>], padding: Value<'a>) -> Value<'a> {
        let Element { indices, conditions } = self.locate(at, position);
        load_if_all(at, conditions, padding, |at| {
            memref::Load::new(at, padding.ty(), self.memref, &indices).value()
        })
    }

    /// Stores the element at a position of the vector, unless that is out of bounds.
    pub fn store(&self, at: Builder<'a>, position: &[Value<'a>], value: Value<'a>) {
        let Element { indices, conditions } = self.locate(at, position);
        memref::Store::new(when_all(at, conditions), value, self.memref, &indices).build();
    }

    fn locate(&self, at: Builder<'a>, position: &[Value<'a>]) -> Element<'a> {
        let mut element = Element { indices: self.starts.clone(), conditions: Vec::new() };
        let subscripts = self.permutation_map.affine_map().map(|map| map.results).unwrap_or_default();
        for ((subscript, is_in_bounds), &offset) in
            subscripts.into_iter().zip(self.in_bounds.items()).zip(position)
        {
            // Along any other subscript, the vector is broadcast.
            let AffineNode::Dim(dimension) = subscript.node() else { continue };
            let index = at.binary(OpKind::ArithAddi, self.starts[dimension], offset);
            element.indices[dimension] = index;
            if is_in_bounds.bool() == Some(false) {
                let size = memref::Dim::new(at, self.memref, at.index(dimension as i64)).value();
                element.conditions.push(at.compare(Predicate::Ult, index, size));
            }
        }
        element
    }
}
