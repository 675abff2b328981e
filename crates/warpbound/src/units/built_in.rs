//! The ids of blocks, warpgroups, warps, threads and lanes.

use super::builder::{IdBuilder, Ids, too_few_units};
use crate::{Error, ErrorKind, Target, contexts, forall::Mapping, launch};
use melior::{
    Context,
    ir::{Block, Location},
};
use warpbound_ir::extend_block;
use warpbound_map::Hardware;
use warpbound_ops::IdKind;
use warpbound_plan::{Count, Layout, Unit};

/// The id builder of the built-in units, for a loop directly under the grid or block.
#[derive(Clone, Debug)]
pub struct UnitIds {
    mapping: Mapping,
    shape: [u64; 3],
    target: Target,
}

impl UnitIds {
    /// `shape` is the grid for a block mapping, and the block for any other. The ids are right only
    /// in a launch of that shape, which is yours to ensure.
    pub fn new(mapping: Mapping, shape: [u64; 3], target: Target) -> Result<Self, Error> {
        match mapping.checked.unit {
            Unit::Block => launch::check(target, shape, [1; 3])?,
            _ => launch::check(target, [1; 3], shape)?,
        }
        Ok(Self { mapping, shape, target })
    }

    fn warp_size(&self) -> u64 {
        self.target.warp_size().into()
    }

    /// How a loop with these counts is spread.
    fn layout(&self, counts: &[u64]) -> Result<Layout, Error> {
        let rank = self.mapping.rank();
        if counts.len() != rank || counts.contains(&0) {
            let message =
                format!("the counts are {counts:?}, but the mapping needs {rank} that are at least 1");
            return Err(Error::argument(message));
        }
        let mut mapping = self.mapping.checked.clone();
        for (dim, &exact) in mapping.dims.iter_mut().zip(counts) {
            dim.count = Count::exactly(exact);
        }
        let layout = Layout::over_shape(&mapping, self.shape, self.warp_size()).map_err(refusal)?;
        layout.ok_or_else(|| refusal(format!("a block of {:?} holds no whole {}", self.shape, mapping.unit)))
    }

    fn hardware(&self) -> Hardware {
        let unit = self.mapping.checked.unit;
        let is_made_of_warps = unit.width(self.warp_size()) > 1;
        Hardware {
            shape: self.shape,
            is_dynamic: [false; 3],
            kind: if unit == Unit::Block { IdKind::Block } else { IdKind::Thread },
            relied_warp_size: is_made_of_warps.then_some(self.warp_size()),
        }
    }
}

impl IdBuilder for UnitIds {
    fn build<'c, 'b>(
        &self,
        context: &'c Context,
        block: &'b Block<'c>,
        location: Location<'c>,
        counts: &[u64],
    ) -> Result<Ids<'c, 'b>, Error> {
        contexts::enter(context, location, &[])?;
        contexts::check_block(context, block)?;
        let layout = self.layout(counts)?;
        let active: Vec<_> = layout.axes.iter().map(|axis| axis.count.max).collect();
        let available: Vec<_> = layout.axes.iter().map(|axis| axis.available).collect();
        if layout.strides() {
            return Err(refusal(too_few_units(&active, &available)));
        }

        let counts: Vec<_> = counts.iter().map(|&count| count as i64).collect();
        // The ids come back first, and then any predicate.
        let mut ids = extend_block(block, location, &[], |at, _| {
            let built = self.hardware().unit_ids(at, &layout, None, &counts);
            built.positions.into_iter().chain(built.predicate).collect()
        });
        let predicate = ids.split_off(counts.len()).pop();
        Ok(Ids { ids, active, available, predicate })
    }
}

fn refusal(message: String) -> Error {
    Error::new(ErrorKind::Refused, message)
}
