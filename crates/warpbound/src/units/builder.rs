//! What an id builder is, and what it gives.

use crate::Error;
use melior::{
    Context,
    ir::{Block, Location, Value},
};

/// Which iteration a thread runs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ids<'c, 'b> {
    /// An `index` for each dimension of the loop, counted from zero.
    pub ids: Vec<Value<'c, 'b>>,
    /// The units that the loop needs: along x, y and z, or one number for a flat id.
    pub active: Vec<u64>,
    /// The units that there are, counted in the same way.
    pub available: Vec<u64>,
    /// An `i1` that says whether this thread has an iteration; `None` if all have.
    pub predicate: Option<Value<'c, 'b>>,
}

impl<'c, 'b> Ids<'c, 'b> {
    /// Ids that every thread has.
    pub fn new(ids: Vec<Value<'c, 'b>>, active: Vec<u64>, available: Vec<u64>) -> Self {
        Self { ids, active, available, predicate: None }
    }

    /// Leaves the threads idle on which `predicate` is false.
    #[must_use]
    pub fn with_predicate(self, predicate: Value<'c, 'b>) -> Self {
        Self { predicate: Some(predicate), ..self }
    }
}

/// Computes the ids of one kind of unit.
pub trait IdBuilder {
    /// Appends to `block` the ids for a loop with these counts. The ops must be made in
    /// `context`, use no value from outside the block, and have no users outside it.
    ///
    /// A value from a context of the builder's own does not compile:
    ///
    /// ```compile_fail,E0515
    /// # use warpbound::melior::{Context, ir::*};
    /// # use warpbound::{Error, ids::{Axis, IdOp}, units::{IdBuilder, Ids}};
    /// # struct Mine;
    /// # impl IdBuilder for Mine {
    /// fn build<'c, 'b>(&self, _: &'c Context, block: &'b Block<'c>, _: Location<'c>, _: &[u64]) -> Result<Ids<'c, 'b>, Error> {
    ///     let own = warpbound::context();
    ///     let op = IdOp::thread_id(Axis::X).build(&own, Location::unknown(&own))?;
    ///     Ok(Ids::new(vec![block.append_operation(op).result(0)?.into()], vec![1], vec![1]))
    /// }
    /// # }
    /// ```
    fn build<'c, 'b>(
        &self,
        context: &'c Context,
        block: &'b Block<'c>,
        location: Location<'c>,
        counts: &[u64],
    ) -> Result<Ids<'c, 'b>, Error>;
}

/// The message for a loop that has more iterations than there are units.
pub(super) fn too_few_units(active: &[u64], available: &[u64]) -> String {
    format!("the loop needs {active:?} units, but there are {available:?}")
}
