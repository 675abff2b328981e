//! The sizes of tensors, found without computing the tensors.

use crate::read::{Elementwise, init_of};
use warpbound_ir::{Builder, DYNAMIC, Value};
use warpbound_ops::{prelude::*, tensor};

/// One size of a ranked tensor.
pub(crate) fn size_of<'a>(at: Builder<'a>, mut tensor: Value<'a>, dimension: usize) -> Value<'a> {
    // A structured op's result has the type and the sizes of its first value.
    while let Some(op) = tensor.producer().filter(|op| op.indexing_maps().is_some()) {
        tensor = init_of(op, tensor.position());
    }
    let shape = tensor.ty().tensor().expect("a ranked tensor").shape;
    if shape[dimension] != DYNAMIC {
        return at.index(shape[dimension]);
    }
    match tensor.produced_by::<tensor::Empty>() {
        Some(empty) => {
            let earlier = shape[..dimension].iter().filter(|&&size| size == DYNAMIC).count();
            empty.dynamic_sizes()[earlier]
        }
        None => tensor::Dim::new(at, tensor, at.index(dimension as i64)).value(),
    }
}

/// Replaces each `tensor.dim` of these ops' results, which would otherwise make them be stored.
pub(crate) fn answer_size_queries(ops: &[Elementwise<'_>]) {
    for result in ops.iter().flat_map(|member| member.op.results()) {
        let rank = result.ty().tensor().map_or(0, |ty| ty.shape.len());
        for query in result.users().into_iter().filter_map(|user| user.cast::<tensor::Dim>()) {
            let dimension = query.index().constant().and_then(|index| usize::try_from(index).ok());
            if let Some(dimension) = dimension.filter(|&dimension| dimension < rank) {
                query.replace_with(&[size_of(Builder::before(*query), result, dimension)]);
            }
        }
    }
}
