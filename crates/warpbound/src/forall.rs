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

use crate::Error;
use melior::{
    Context,
    ir::{
        Attribute, Block, BlockLike, Identifier, Location, Operation, Region, RegionLike, Type, TypeLike,
        Value, ValueLike,
        attribute::{DenseI32ArrayAttribute, DenseI64ArrayAttribute},
        block::BlockArgument,
        operation::{OperationBuilder, OperationResult},
    },
};
use warpbound_ir::DYNAMIC;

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

/// A well-formed `mapping` attribute.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mapping {
    /// Its items as MLIR text.
    items: Vec<String>,
    pub(crate) checked: warpbound_plan::Mapping,
}

impl Mapping {
    /// One place for each dimension. They must differ, and be all 3-D or all linear.
    pub fn new(unit: Unit, places: impl IntoIterator<Item = Place>) -> Result<Self, Error> {
        let item = |place| match place {
            Place::Linear(digit @ 10..) => {
                Err(Error::argument(format!("linear place {digit} is above the limit of 9")))
            }
            Place::Linear(digit) => Ok(format!("#gpu.{unit:?}<linear_dim_{digit}>").to_lowercase()),
            _ => Ok(format!("#gpu.{unit:?}<{place:?}>").to_lowercase()),
        };
        let items = places.into_iter().map(item).collect::<Result<Vec<_>, _>>()?;
        if items.is_empty() {
            return Err(Error::argument("a mapping needs at least one place"));
        }
        Self::checked(items.len(), items)
    }

    /// Runs iteration k on the unit of the k-th set bit. The mapping must be linear.
    pub fn masked(mut self, mask: u64) -> Result<Self, Error> {
        self.items.truncate(self.checked.dims.len());
        self.items.push(format!("#gpu.mask<{mask}>"));
        Self::checked(self.checked.dims.len(), self.items)
    }

    fn checked(rank: usize, items: Vec<String>) -> Result<Self, Error> {
        Ok(Self { checked: warpbound_map::read_mapping(&items, rank).map_err(Error::argument)?, items })
    }
}

/// A count or size: a constant, or an `index` value.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Extent<'c, 'a> {
    /// Known now.
    Constant(i64),
    /// Known at run time.
    Value(Value<'c, 'a>),
}

macro_rules! constant_extents {
    ($($integer:ty),*) => {$(
        impl From<$integer> for Extent<'_, '_> {
            fn from(count: $integer) -> Self {
                Self::Constant(i64::try_from(count as i128).unwrap_or(i64::MAX))
            }
        }
    )*};
}

constant_extents!(i32, i64, u32, u64, usize);

impl<'c, 'a> From<Value<'c, 'a>> for Extent<'c, 'a> {
    fn from(value: Value<'c, 'a>) -> Self {
        Self::Value(value)
    }
}

impl<'c, 'a> From<BlockArgument<'c, 'a>> for Extent<'c, 'a> {
    fn from(argument: BlockArgument<'c, 'a>) -> Self {
        Self::Value(argument.into())
    }
}

impl<'c, 'a> From<OperationResult<'c, 'a>> for Extent<'c, 'a> {
    fn from(result: OperationResult<'c, 'a>) -> Self {
        Self::Value(result.into())
    }
}

/// The extents' run-time values, which must be indices.
pub(crate) fn values<'c, 'a>(extents: &[Extent<'c, 'a>]) -> Result<Vec<Value<'c, 'a>>, Error> {
    let value = |extent: &Extent<'c, 'a>| match *extent {
        Extent::Value(value) if value.r#type().is_index() => Some(Ok(value)),
        Extent::Value(value) => {
            Some(Err(Error::argument(format!("an extent has type {}, but must be an index", value.r#type()))))
        }
        Extent::Constant(_) => None,
    };
    extents.iter().filter_map(value).collect()
}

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
    pub fn build<E: From<Error>>(
        self,
        context: &'c Context,
        location: Location<'c>,
        body: impl for<'b> FnOnce(&'b Block<'c>, &[Value<'c, 'b>]) -> Result<(), E>,
    ) -> Result<Operation<'c>, E> {
        let (rank, operands) = (self.counts.len(), values(&self.counts)?);
        crate::adopt_context(context, location, &operands)?;
        if let Some(places) =
            self.mapping.as_ref().map(|mapping| mapping.checked.dims.len()).filter(|&places| places != rank)
        {
            return Err(Error::argument(format!(
                "the mapping has {places} dimensions, but the loop has {rank}"
            ))
            .into());
        }
        let holding = |block| {
            let region = Region::new();
            region.append_block(block);
            [region]
        };
        let block = Block::new(&vec![(Type::index(context), location); rank]);
        let counters: Vec<_> = (0..rank).filter_map(|i| block.argument(i).ok()).map(Into::into).collect();
        if let Err(error) = body(&block, &counters) {
            if warpbound_ir::inspect_block(&block, |block| block.is_used_outside()) {
                std::mem::forget(block);
            }
            return Err(error);
        }
        block.append_operation(
            OperationBuilder::new("scf.forall.in_parallel", location)
                .add_regions(holding(Block::new(&[])))
                .build()
                .map_err(Error::from)?,
        );

        let upper: Vec<_> = self
            .counts
            .iter()
            .map(|count| if let Extent::Constant(count) = count { (*count).max(0) } else { DYNAMIC })
            .collect();
        let list = |numbers: &[i64]| DenseI64ArrayAttribute::new(context, numbers).into();
        let mut attributes: Vec<(_, Attribute<'c>)> = vec![
            ("staticLowerBound", list(&vec![0; rank])),
            ("staticUpperBound", list(&upper)),
            ("staticStep", list(&vec![1; rank])),
            (
                "operandSegmentSizes",
                DenseI32ArrayAttribute::new(context, &[0, operands.len() as i32, 0, 0]).into(),
            ),
        ];
        attributes.extend(self.mapping.and_then(|mapping| {
            Some(("mapping", Attribute::parse(context, &format!("[{}]", mapping.items.join(", ")))?))
        }));
        let attributes: Vec<_> =
            attributes.into_iter().map(|(name, value)| (Identifier::new(context, name), value)).collect();
        Ok(OperationBuilder::new("scf.forall", location)
            .add_operands(&operands)
            .add_attributes(&attributes)
            .add_regions(holding(block))
            .build()
            .map_err(Error::from)?)
    }
}
