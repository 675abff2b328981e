//! Masked transfers that skip a dimension of their memref, whose mask stock applies in the wrong
//! order, and those with a pass-through value, which it leaves. They go an element at a time.

use super::{
    broadcast, masking,
    positions::{extract, insert},
};
use warpbound_ir::{AffineExpr, AffineNode, Builder, Op};
use warpbound_ops::{Predicate, prelude::*};

pub fn split(op: Op<'_>) -> Option<()> {
    let (groups, wrapper, reads) =
        (op.old_operand_groups(), masking(op), op.name() == "vector.transfer_read");
    let (memref, starts) = if reads { (groups[0][0], &groups[1]) } else { (groups[1][0], &groups[2]) };
    let mask = wrapper.map(|wrapper| wrapper.operand(0)).or(groups[3].first().copied())?;
    let pass_through = wrapper.and_then(|wrapper| wrapper.operands().get(1).copied());
    let ty = if reads { op.result(0).ty() } else { op.operand(0).ty() };
    let (shape, element) =
        ty.old_vector().filter(|vector| Some(vector.1) == memref.ty().memref().map(|ty| ty.element))?;
    // The memref's dimension for each of the vector's. One that is broadcast has none.
    let along = |expr: AffineExpr<'_>| if let AffineNode::Dim(d) = expr.node() { Some(d) } else { None };
    let dims: Vec<_> = op.attr("permutation_map")?.old_affine_map()?.1.into_iter().map(along).collect();
    // The mask is in the memref's order.
    let mut moved: Vec<_> = dims.iter().enumerate().filter_map(|(i, &d)| Some((d?, i))).collect();
    moved.sort_unstable();
    let skips = moved.first()?.0 + moved.len() < starts.len();
    if !(pass_through.is_some() || (skips && shape.len() > 1)) {
        return None;
    }

    let (whole, in_bounds) = (wrapper.unwrap_or(op), op.attr("in_bounds")?.items());
    let at = Builder::before(whole);
    let mut vector = if reads { broadcast(at, groups[2][0], ty) } else { op.operand(0) };
    for position in positions(&shape) {
        let in_mask: Vec<_> = moved.iter().map(|&(_, i)| Ok(position[i])).collect();
        let (is_enabled, mut indices) = (extract(at, mask, &in_mask), starts.clone());
        let mut is_moved = is_enabled;
        for &(d, i) in &moved {
            indices[d] = at.old_with_constant("arith.addi", starts[d], position[i]);
            if in_bounds[i].int() == Some(0) {
                let size = at.op("memref.dim", &[memref, at.index(d as i64)]).value(at.context.index());
                is_moved =
                    at.old_binary("arith.andi", is_moved, at.compare(Predicate::Ult, indices[d], size));
            }
        }
        let position: Vec<_> = position.into_iter().map(Ok).collect();
        let place = [&[memref], &indices[..]].concat();
        if reads {
            let padding = groups[2][0];
            let other = pass_through
                .map_or(padding, |other| at.select(is_enabled, padding, extract(at, other, &position)));
            let value =
                at.choose(is_moved, element, |at| at.op("memref.load", &place).value(element), |_| other);
            vector = insert(at, value, vector, &position);
        } else {
            let value = extract(at, vector, &position);
            at.when(is_moved).op("memref.store", &[&[value], &place[..]].concat()).build();
        }
    }
    whole.replace_with(reads.then_some(vector).as_slice());
    Some(())
}

/// Every position in a vector of this shape.
fn positions(shape: &[i64]) -> Vec<Vec<i64>> {
    shape.iter().fold(vec![Vec::new()], |outer, &size| {
        outer.iter().flat_map(|start| (0..size).map(move |i| [start, &[i][..]].concat())).collect()
    })
}
