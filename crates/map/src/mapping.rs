//! Checks a forall's `mapping` attribute, and turns it into what the planner takes.

use warpbound_ir::Op;
use warpbound_ops::{
    mapping::{self, Item, MappedDim, Processor},
    prelude::*,
    scf,
};
use warpbound_plan::{Count, Dim, Mapping, Unit};

/// Whether `op` is a forall with a `#gpu` mapping, well formed or not.
pub fn is_mapped(op: Op<'_>) -> bool {
    op.cast::<scf::Forall>().is_some_and(|forall| mapping::read(forall).iter().any(Item::is_of_gpu_dialect))
}

/// The checked mapping of a forall of this rank, if it has a `#gpu` one.
pub fn mapping_of(forall: scf::Forall<'_>, rank: usize) -> Result<Option<Mapping>, String> {
    let items = mapping::read(forall);
    if !items.iter().any(Item::is_of_gpu_dialect) {
        return Ok(None);
    }
    check_mapping(&items, rank).map(Some)
}

/// Checks the items of a `mapping` attribute for a loop of this rank. The counts of the result are
/// unknown.
pub fn check_mapping(items: &[Item], rank: usize) -> Result<Mapping, String> {
    let mut dims = Vec::new();
    let mut mask = None;
    for item in items {
        match *item {
            Item::Dim(dim) => {
                check_dim(dim, &dims)?;
                dims.push(dim);
            }
            Item::Mask(bits) => mask = Some(bits),
            Item::Other(_) => {
                return Err(format!("{item} is not a block, warpgroup, warp, thread or lane mapping"));
            }
        }
    }
    match dims.first() {
        Some(first) if mask.is_some() && !first.is_linear() => Err("a mask needs a linear mapping".into()),
        Some(first) if dims.len() == rank => Ok(Mapping {
            unit: unit_of(first.processor),
            is_linear: first.is_linear(),
            dims: dims.iter().map(|dim| Dim { place: dim.place(), count: Count::UNKNOWN }).collect(),
            mask,
        }),
        _ => Err(format!("the mapping has {} dimensions, but the loop has {rank}", dims.len())),
    }
}

/// Checks that a dimension can follow the `earlier` ones.
fn check_dim(dim: MappedDim, earlier: &[MappedDim]) -> Result<(), String> {
    let first = earlier.first().unwrap_or(&dim);
    if dim.processor == Processor::Lane && !dim.is_linear() {
        Err(format!("{dim} is 3-D, but lanes can only be mapped by linear_dim_0 to linear_dim_9"))
    } else if first.processor != dim.processor {
        Err(format!(
            "the mapping mixes {} and {}; one loop takes one kind of unit",
            first.processor, dim.processor
        ))
    } else if first.is_linear() != dim.is_linear() {
        Err("the mapping mixes linear and 3-D dimensions".into())
    } else if earlier.iter().any(|other| other.id == dim.id) {
        Err(format!("the mapping has a duplicate: {dim}"))
    } else {
        Ok(())
    }
}

fn unit_of(processor: Processor) -> Unit {
    match processor {
        Processor::Block => Unit::Block,
        Processor::Warpgroup => Unit::Warpgroup,
        Processor::Warp => Unit::Warp,
        Processor::Thread | Processor::Lane => Unit::Thread,
    }
}
