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

/// An `scf.forall` on memrefs whose counters run from zero in steps of one.
#[derive(Clone, Debug)]
#[must_use]
pub struct Forall<'c, 'a> {
    counts: Vec<Extent<'c, 'a>>,
    mapping: Option<Mapping>,
}

impl<'c, 'a> Forall<'c, 'a> {
    /// A loop with these counts. Without a mapping it runs in sequence.
    pub fn new(counts: impl IntoIterator<Item = Extent<'c, 'a>>) -> Self {
        Self { counts: counts.into_iter().collect(), mapping: None }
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
        let dynamic_counts = Extent::values(&self.counts)?;
        contexts::enter(context, location, &dynamic_counts)?;
        self.check_rank()?;

        let draft = Draft::new(Block::new(&[]));
        let add_counter = |_| draft.block().add_argument(Type::index(context), location);
        let counters: Vec<_> = self.counts.iter().map(add_counter).collect();
        body(draft.block(), &counters)?;
        terminate(draft.block(), location);

        let op = self.without_body(location, &dynamic_counts);
        op.first_region().expect("the region of a loop").append_block(draft.finish());
        Ok(op)
    }

    fn check_rank(&self) -> Result<(), Error> {
        let rank = self.counts.len();
        match self.mapping.as_ref().map(Mapping::rank) {
            Some(places) if places != rank => {
                Err(Error::argument(format!("the mapping has {places} dimensions, but the loop has {rank}")))
            }
            _ => Ok(()),
        }
    }

    fn without_body(&self, location: Location<'c>, dynamic_counts: &[Value<'c, 'a>]) -> Operation<'c> {
        let lower = vec![0; self.counts.len()];
        let steps = vec![1; self.counts.len()];
        // A negative count means no iterations, and must not be mistaken for `DYNAMIC`.
        let bound = |count: &Extent<'_, '_>| count.constant().map_or(DYNAMIC, |count| count.max(0));
        let upper: Vec<_> = self.counts.iter().map(bound).collect();
        create_op(location, dynamic_counts, |at, dynamic_counts| {
            let mapping = self.mapping.as_ref().map(|mapping| mapping.to_attr(at.context));
            let forall = scf::Forall::new(at, &lower, &upper, &steps);
            forall.dynamic_upper_bound(dynamic_counts).mapping(mapping).build();
        })
    }
}

fn terminate<'c>(body: &Block<'c>, location: Location<'c>) {
    body.append_operation(create_op(location, &[], |at, _| {
        scf::ForallInParallel::new(at).build().region().add_block();
    }));
}
