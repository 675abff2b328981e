//! Reading a forall's `mapping` attribute.
//!
//! MLIR's C API tells nothing of these attributes but their text, so this file parses it. No other
//! file of the crate sees that text.

use std::fmt;
use warpbound_ir::{Attr, Op};
use warpbound_ops::{gpu::MappingId, prelude::*, scf};
use warpbound_plan::{Count, Mapping, Unit};

const GPU_ATTRIBUTE_PREFIX: &str = "#gpu.";

/// Whether `op` is a forall with a `#gpu` mapping, well formed or not.
pub fn is_mapped(op: Op<'_>) -> bool {
    op.cast::<scf::Forall>().is_some_and(|forall| items(forall).into_iter().any(is_of_gpu_dialect))
}

/// The checked mapping of a forall of this rank, if it has a `#gpu` one.
pub fn mapping_of(forall: scf::Forall<'_>, rank: usize) -> Result<Option<Mapping>, String> {
    let items = items(forall);
    if !items.iter().copied().any(is_of_gpu_dialect) {
        return Ok(None);
    }
    let texts: Vec<_> = items.into_iter().map(Attr::text).collect();
    read_mapping(&texts, rank).map(Some)
}

fn items(forall: scf::Forall<'_>) -> Vec<Attr<'_>> {
    forall.mapping().map(Attr::items).unwrap_or_default()
}

fn is_of_gpu_dialect(item: Attr<'_>) -> bool {
    item.text().starts_with(GPU_ATTRIBUTE_PREFIX)
}

/// Checks the items of a `mapping` attribute, given as text, for a loop of this rank. The counts
/// of the result are unknown.
pub fn read_mapping(texts: &[impl AsRef<str>], rank: usize) -> Result<Mapping, String> {
    let mut dims = Vec::new();
    let mut mask = None;
    for text in texts {
        let text = text.as_ref();
        match Item::parse(text) {
            Some(Item::Dim(dim)) => {
                dim.check_after(&dims, text)?;
                dims.push(dim);
            }
            Some(Item::Mask(bits)) => mask = Some(bits),
            None => return Err(format!("{text} is not a block, warpgroup, warp, thread or lane mapping")),
        }
    }
    match dims.first() {
        Some(first) if mask.is_some() && !first.is_linear() => Err("a mask needs a linear mapping".into()),
        Some(first) if dims.len() == rank => Ok(Mapping {
            unit: first.processor.unit(),
            is_linear: first.is_linear(),
            dims: dims.iter().map(|dim| (dim.place(), Count::UNKNOWN)).collect(),
            mask,
        }),
        _ => Err(format!("the mapping has {} dimensions, but the loop has {rank}", dims.len())),
    }
}

/// One item of the attribute.
enum Item {
    /// Such as `#gpu.warp<linear_dim_0>`.
    Dim(MappedDim),
    /// Such as `#gpu.mask<5>`.
    Mask(u64),
}

impl Item {
    fn parse(text: &str) -> Option<Self> {
        let body = text.strip_prefix(GPU_ATTRIBUTE_PREFIX)?.strip_suffix('>')?;
        let (mnemonic, parameter) = body.split_once('<')?;
        if mnemonic == "mask" {
            // The 64 bits may be written as a signed or an unsigned number.
            return Some(Self::Mask(parameter.parse::<i128>().ok()? as u64));
        }
        let processor = Processor::ALL.into_iter().find(|processor| processor.mnemonic() == mnemonic)?;
        Some(Self::Dim(MappedDim { processor, id: MappingId::from_word(parameter)? }))
    }
}

/// Where one dimension of a loop goes.
#[derive(Clone, Copy)]
struct MappedDim {
    processor: Processor,
    id: MappingId,
}

impl MappedDim {
    fn is_linear(self) -> bool {
        !matches!(self.id, MappingId::DimX | MappingId::DimY | MappingId::DimZ)
    }

    /// 0 to 2 for x to z, and N for `linear_dim_N`.
    fn place(self) -> usize {
        let first = if self.is_linear() { MappingId::LinearDim0 } else { MappingId::DimX };
        (self.id.number() - first.number()) as usize
    }

    /// Checks that this dimension, which is spelled `text`, can follow the `earlier` ones.
    fn check_after(self, earlier: &[Self], text: &str) -> Result<(), String> {
        let first = earlier.first().unwrap_or(&self);
        if self.processor == Processor::Lane && !self.is_linear() {
            Err(format!("{text} is 3-D, but lanes can only be mapped by linear_dim_0 to linear_dim_9"))
        } else if first.processor != self.processor {
            Err(format!(
                "the mapping mixes {} and {}; one loop takes one kind of unit",
                first.processor, self.processor
            ))
        } else if first.is_linear() != self.is_linear() {
            Err("the mapping mixes linear and 3-D dimensions".into())
        } else if earlier.iter().any(|other| other.id == self.id) {
            Err(format!("the mapping has a duplicate: {text}"))
        } else {
            Ok(())
        }
    }
}

/// What an item names to run the iterations.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Processor {
    Block,
    Warpgroup,
    Warp,
    Thread,
    Lane,
}

impl Processor {
    const ALL: [Self; 5] = [Self::Block, Self::Warpgroup, Self::Warp, Self::Thread, Self::Lane];

    fn mnemonic(self) -> &'static str {
        match self {
            Self::Block => "block",
            Self::Warpgroup => "warpgroup",
            Self::Warp => "warp",
            Self::Thread => "thread",
            Self::Lane => "lane",
        }
    }

    fn unit(self) -> Unit {
        match self {
            Self::Block => Unit::Block,
            Self::Warpgroup => Unit::Warpgroup,
            Self::Warp => Unit::Warp,
            Self::Thread | Self::Lane => Unit::Thread,
        }
    }
}

impl fmt::Display for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.mnemonic())
    }
}
