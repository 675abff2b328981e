//! A checked builder for mapped `scf.forall` loops.
//!
//! ```
//! use warpbound::forall::{Forall, Mapping, Place, Unit};
//! use warpbound::melior::ir::{Location, operation::OperationLike};
//! let context = warpbound::context();
//! let mapping = Mapping::new(Unit::Thread, [Place::Y, Place::X])?;
//! let op = Forall::new([8.into(), 32.into()]).mapped(mapping).build(&context, Location::unknown(&context), |_body, counters| {
//!     assert_eq!(counters.len(), 2);
//!     Ok::<(), warpbound::Error>(())
//! })?;
//! assert!(op.verify());
//! assert!(Mapping::new(Unit::Lane, [Place::X]).is_err());
//! # Ok::<(), warpbound::Error>(())
//! ```

mod extent;
mod mapping;

pub use extent::Extent;
pub use mapping::{Mapping, Place, Unit};

use crate::{Error, contexts};
use melior::{
    Context,
    ir::{Block, BlockLike, Location, Operation, RegionLike, Type, Value, operation::OperationLike},
};
use warpbound_ir::{DYNAMIC, Draft, create_op};
use warpbound_ops::scf;

/// An `scf.forall` on memrefs.
#[derive(Clone, Debug)]
#[must_use]
pub struct Forall<'c, 'a> {
    lower_bounds: Vec<Extent<'c, 'a>>,
    upper_bounds: Vec<Extent<'c, 'a>>,
    steps: Vec<Extent<'c, 'a>>,
    mapping: Option<Mapping>,
}

impl<'c, 'a> Forall<'c, 'a> {
    /// A loop whose counters run from zero, in steps of one, and stay below these bounds.
    pub fn new(upper_bounds: impl IntoIterator<Item = Extent<'c, 'a>>) -> Self {
        let upper_bounds: Vec<_> = upper_bounds.into_iter().collect();
        let all = |constant| vec![Extent::Constant(constant); upper_bounds.len()];
        Self { lower_bounds: all(0), steps: all(1), upper_bounds, mapping: None }
    }

    /// Starts its counters at these values, one for each dimension.
    pub fn lower_bounds(self, lower_bounds: impl IntoIterator<Item = Extent<'c, 'a>>) -> Self {
        Self { lower_bounds: lower_bounds.into_iter().collect(), ..self }
    }

    /// Advances its counters by these positive steps, one for each dimension.
    pub fn steps(self, steps: impl IntoIterator<Item = Extent<'c, 'a>>) -> Self {
        Self { steps: steps.into_iter().collect(), ..self }
    }

    /// Spreads it as `mapping` says.
    pub fn mapped(self, mapping: Mapping) -> Self {
        Self { mapping: Some(mapping), ..self }
    }

    /// Creates the op. `body` appends one iteration, with no terminator, given the counters.
    /// If it fails, what it made is not freed, since references to that may remain.
    pub fn build<E: From<Error>>(
        self,
        context: &'c Context,
        location: Location<'c>,
        body: impl for<'b> FnOnce(&'b Block<'c>, &[Value<'c, 'b>]) -> Result<(), E>,
    ) -> Result<Operation<'c>, E> {
        let op = self.without_body(context, location)?;
        let draft = Draft::new(Block::new(&[]));
        let add_counter = |_| draft.block().add_argument(Type::index(context), location);
        let counters: Vec<_> = self.upper_bounds.iter().map(add_counter).collect();
        body(draft.block(), &counters)?;
        draft.block().append_operation(terminator(location));
        op.first_region().expect("the region of a loop").append_block(draft.finish());
        Ok(op)
    }

    /// Checks the loop, and creates it with an empty region.
    pub(crate) fn without_body(
        &self,
        context: &'c Context,
        location: Location<'c>,
    ) -> Result<Operation<'c>, Error> {
        let run_time_lower = Extent::values(&self.lower_bounds)?;
        let run_time_upper = Extent::values(&self.upper_bounds)?;
        let run_time_steps = Extent::values(&self.steps)?;
        let operands = [&run_time_lower[..], &run_time_upper, &run_time_steps].concat();
        contexts::enter(context, location, &operands)?;
        self.check_ranks()?;
        self.check_constants()?;

        let lower = static_list(&self.lower_bounds);
        let steps = static_list(&self.steps);
        // An upper bound below the lower one means no iterations, and must not be mistaken for `DYNAMIC`.
        let bound = |(upper, &lower): (&Extent<'_, '_>, &i64)| {
            upper.constant().map_or(DYNAMIC, |upper| upper.max(lower).max(DYNAMIC + 1))
        };
        let upper: Vec<_> = self.upper_bounds.iter().zip(&lower).map(bound).collect();
        Ok(create_op(location, &operands, |at, operands| {
            let (lower_operands, rest) = operands.split_at(run_time_lower.len());
            let (upper_operands, step_operands) = rest.split_at(run_time_upper.len());
            scf::Forall::new(at, &lower, &upper, &steps)
                .dynamic_lower_bound(lower_operands)
                .dynamic_upper_bound(upper_operands)
                .dynamic_step(step_operands)
                .mapping(self.mapping.as_ref().map(|mapping| mapping.to_attr(at.context)))
                .build();
        }))
    }

    fn check_ranks(&self) -> Result<(), Error> {
        let rank = self.upper_bounds.len();
        let parts = [
            ("the mapping has", self.mapping.as_ref().map_or(rank, Mapping::rank)),
            ("the lower bounds have", self.lower_bounds.len()),
            ("the steps have", self.steps.len()),
        ];
        match parts.into_iter().find(|&(_, dimensions)| dimensions != rank) {
            Some((part_has, dimensions)) => {
                Err(Error::argument(format!("{part_has} {dimensions} dimensions, but the loop has {rank}")))
            }
            None => Ok(()),
        }
    }

    fn check_constants(&self) -> Result<(), Error> {
        if self.lower_bounds.iter().any(|bound| bound.constant() == Some(DYNAMIC)) {
            return Err(Error::argument("a lower bound is -2^63, which MLIR cannot take as a constant"));
        }
        self.steps.iter().filter_map(|step| step.constant()).try_for_each(check_step)
    }
}

/// Refuses a step with which a loop would not advance.
pub(crate) fn check_step(step: i64) -> Result<(), Error> {
    if step > 0 { Ok(()) } else { Err(Error::argument(format!("a step is {step}, but must be positive"))) }
}

/// The constants, with [`DYNAMIC`] for each value.
fn static_list(extents: &[Extent<'_, '_>]) -> Vec<i64> {
    extents.iter().map(|extent| extent.constant().unwrap_or(DYNAMIC)).collect()
}

/// What ends the body of a loop.
pub(crate) fn terminator(location: Location<'_>) -> Operation<'_> {
    create_op(location, &[], |at, _| {
        scf::ForallInParallel::new(at).build().region().add_block();
    })
}
