//! Id builders: the arithmetic from hardware ids to a loop's counters, for the built-in units and
//! for your own.
//!
//! ```
//! use warpbound::melior::{Context, dialect::arith, ir::{attribute::IntegerAttribute, *}};
//! use warpbound::{Error, ids::{Axis, IdOp}, units::{IdBuilder, Ids, distribute}};
//!
//! /// Gives each pair of threads of a block of 64 one iteration.
//! struct Pairs;
//!
//! impl IdBuilder for Pairs {
//!     fn build<'c, 'b>(&self, context: &'c Context, block: &'b Block<'c>, at: Location<'c>, counts: &[u64]) -> Result<Ids<'c, 'b>, Error> {
//!         let value = |op| Value::from(block.append_operation(op).result(0).unwrap());
//!         let constant = |n| value(arith::constant(context, IntegerAttribute::new(Type::index(context), n).into(), at));
//!         let pair = value(arith::divui(value(IdOp::thread_id(Axis::X).build(context, at)?), constant(2), at));
//!         let has_work = value(arith::cmpi(context, arith::CmpiPredicate::Ult, pair, constant(counts[0] as i64), at));
//!         Ok(Ids::new(vec![pair], vec![counts[0]], vec![32]).with_predicate(has_work))
//!     }
//! }
//!
//! let context = warpbound::context();
//! let mut module = warpbound::parse(&context, "
//!     func.func @f(%m: memref<20xindex>) {
//!       scf.forall (%i) in (20) { memref.store %i, %m[%i] : memref<20xindex> } {my.pairs}
//!       return
//!     }", "f.mlir")?;
//! distribute(&context, &mut module, "my.pairs", &Pairs)?;
//! assert!(module.as_operation().to_string().contains("scf.if"));
//! # Ok::<(), Error>(())
//! ```

use crate::{Error, ErrorKind, Target, compile::on_copy, forall::Mapping};
use melior::{
    Context,
    ir::{Block, Location, Module, Value},
};
use warpbound_ir::{Builder, Failed, Op, extend_block};
use warpbound_map::{Forall, Hardware};
use warpbound_plan::{Count, Layout, Unit};
use warpbound_ranges::IdKind;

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
    /// Appends to `block` the ids for a loop with these counts.
    fn build<'c, 'b>(
        &self,
        context: &'c Context,
        block: &'b Block<'c>,
        location: Location<'c>,
        counts: &[u64],
    ) -> Result<Ids<'c, 'b>, Error>;
}

/// The id builder of the built-in units, for a loop directly under the grid or block.
#[derive(Clone, Debug)]
pub struct UnitIds {
    mapping: Mapping,
    shape: [u64; 3],
    target: Target,
}

impl UnitIds {
    /// `shape` is the grid for a block mapping, and the block for any other.
    pub fn new(mapping: Mapping, shape: [u64; 3], target: Target) -> Result<Self, Error> {
        let sizes = shape.map(|size| size.try_into().unwrap_or(i64::MAX));
        let (grid, block) =
            if mapping.checked.unit == Unit::Block { (sizes, [1; 3]) } else { ([1; 3], sizes) };
        target
            .limits()
            .check(grid, block)
            .into_iter()
            .next()
            .map_or(Ok(Self { mapping, shape, target }), |violation| Err(violation.into()))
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
        crate::register(context);
        let (mut mapping, warp_size) = (self.mapping.checked.clone(), self.target.warp_size().into());
        let refuse = |message: String| Error::new(ErrorKind::Refused, message);
        if counts.len() != mapping.dims.len() || counts.contains(&0) {
            return Err(Error::argument(format!(
                "the counts are {counts:?}, but the mapping needs {} that are at least 1",
                mapping.dims.len()
            )));
        }
        mapping.dims.iter_mut().zip(counts).for_each(|(dim, &count)| dim.1 = Count::exactly(count));
        let layout = Layout::new(&mapping, self.shape, warp_size, false).map_err(refuse)?;
        let layout = layout
            .ok_or_else(|| refuse(format!("a block of {:?} holds no whole {}", self.shape, mapping.unit)))?;
        let (active, available) = layout.axes.iter().map(|axis| (axis.count.max, axis.available)).unzip();
        if layout.strides() {
            return Err(refuse(format!("the loop needs {active:?} units, but there are {available:?}")));
        }
        let kind = if mapping.unit == Unit::Block { IdKind::Block } else { IdKind::Thread };
        let hardware = Hardware {
            shape: self.shape,
            is_dynamic: [false; 3],
            kind,
            relied_warp_size: (mapping.unit.width(warp_size) > 1).then_some(warp_size),
        };
        let mut ids = extend_block(block, location, &[], |at, _| {
            let built = hardware.unit_ids(
                at,
                &layout,
                None,
                &counts.iter().map(|&count| count as i64).collect::<Vec<_>>(),
            );
            built.positions.into_iter().chain(built.predicate).collect()
        });
        Ok(Ids { predicate: ids.split_off(counts.len()).pop(), ids, active, available })
    }
}

/// Replaces each `scf.forall` that has the attribute `tag` by the iteration that `builder` picks.
/// The counts must be constant. All threads of a unit run its iteration, and barriers are yours to
/// place. On an error the module is unchanged.
pub fn distribute<'c>(
    context: &'c Context,
    module: &mut Module<'c>,
    tag: &str,
    builder: &dyn IdBuilder,
) -> Result<(), Error> {
    let tagged = |op: Op<'_>| op.name() == "scf.forall" && op.has(tag);
    let replace = |op: Op<'_>| -> Result<(), Failed> {
        let (found, mut at) = (Forall::read(op)?, Builder::before(op));
        let counts = found
            .constant_counts()
            .ok_or_else(|| op.error("an id builder needs a loop with constant bounds"))?;
        if counts.contains(&0) {
            op.erase();
            return Ok(());
        }
        let ids = at.adopt(|block, location| {
            let built = builder
                .build(context, block, location, &counts)
                .map_err(|error| error.diagnostics()[0].message.clone())?;
            if built.ids.len() != counts.len() {
                return Err(format!(
                    "the id builder gave {} ids, but the loop has {} dimensions",
                    built.ids.len(),
                    counts.len()
                ));
            } else if built.active.iter().zip(&built.available).any(|(active, available)| active > available)
            {
                return Err(format!(
                    "the loop needs {:?} units, but there are {:?}",
                    built.active, built.available
                ));
            }
            Ok(built.ids.into_iter().chain(built.predicate).collect())
        });
        let mut ids = ids.map_err(|message| op.error(message))?;
        if let Some(predicate) = ids.split_off(counts.len()).pop() {
            at = at.when(predicate);
        }
        found.inline_iteration(at, &ids);
        Ok(())
    };
    *module = on_copy(module, |root| {
        root.edit(|op| op.find(tagged).into_iter().try_for_each(replace)).and_then(|()| root.verify())
    })?
    .0;
    Ok(())
}
