//! The `mapping` attribute of a loop.

use crate::Error;
use warpbound_ir::{Attr, Context};
use warpbound_ops::{
    gpu::MappingId,
    mapping::{self, Item, MappedDim, Processor},
    prelude::*,
};

/// What runs one iteration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Unit {
    /// A block of the grid.
    Block,
    /// Four warps.
    Warpgroup,
    /// A warp or wave.
    Warp,
    /// A thread.
    Thread,
    /// A thread, by linear places only.
    Lane,
}

impl Unit {
    fn processor(self) -> Processor {
        match self {
            Self::Block => Processor::Block,
            Self::Warpgroup => Processor::Warpgroup,
            Self::Warp => Processor::Warp,
            Self::Thread => Processor::Thread,
            Self::Lane => Processor::Lane,
        }
    }
}

/// Where one dimension of a loop goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Place {
    /// Hardware x.
    X,
    /// Hardware y.
    Y,
    /// Hardware z.
    Z,
    /// A digit of the flat id, from 0, the fastest, to 9.
    Linear(u8),
}

impl Place {
    fn id(self) -> Result<MappingId, Error> {
        match self {
            Self::X => Ok(MappingId::DimX),
            Self::Y => Ok(MappingId::DimY),
            Self::Z => Ok(MappingId::DimZ),
            Self::Linear(digit) => MappingId::from_word(&format!("linear_dim_{digit}"))
                .ok_or_else(|| Error::argument(format!("linear place {digit} is above the limit of 9"))),
        }
    }
}

/// A well-formed `mapping` attribute.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mapping {
    /// One for each dimension, then any mask.
    items: Vec<Item>,
    /// What they mean.
    pub(crate) checked: warpbound_plan::Mapping,
}

impl Mapping {
    /// One place for each dimension. They must differ, and be all 3-D or all linear.
    pub fn new(unit: Unit, places: impl IntoIterator<Item = Place>) -> Result<Self, Error> {
        let mut items = Vec::new();
        for place in places {
            items.push(Item::Dim(MappedDim { processor: unit.processor(), id: place.id()? }));
        }
        if items.is_empty() {
            return Err(Error::argument("a mapping needs at least one place"));
        }
        Self::read(items.len(), items)
    }

    /// Runs iteration k on the unit of the k-th set bit. The mapping must be linear.
    pub fn masked(mut self, mask: u64) -> Result<Self, Error> {
        let rank = self.rank();
        self.items.truncate(rank);
        self.items.push(Item::Mask(mask));
        Self::read(rank, self.items)
    }

    /// Checks the items by the rules that hold for a mapping in the source.
    fn read(rank: usize, items: Vec<Item>) -> Result<Self, Error> {
        let checked = warpbound_map::check_mapping(&items, rank).map_err(Error::argument)?;
        Ok(Self { items, checked })
    }

    /// How many dimensions its loop has.
    pub(crate) fn rank(&self) -> usize {
        self.checked.dims.len()
    }

    pub(crate) fn to_attr<'a>(&self, context: Context<'a>) -> Attr<'a> {
        mapping::write(context, &self.items)
    }
}
