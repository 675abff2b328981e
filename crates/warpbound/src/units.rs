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
//!         let value = |op| block.append_operation(op).result(0).map(Value::from);
//!         let constant = |n| value(arith::constant(context, IntegerAttribute::new(Type::index(context), n).into(), at));
//!         let pair = value(arith::divui(value(IdOp::thread_id(Axis::X).build(context, at)?)?, constant(2)?, at))?;
//!         let has_work = value(arith::cmpi(context, arith::CmpiPredicate::Ult, pair, constant(counts[0] as i64)?, at))?;
//!         Ok(Ids::new(vec![pair], vec![counts[0]], vec![32]).with_predicate(has_work))
//!     }
//! }
//!
//! let context = warpbound::context();
//! let mut module = warpbound::parse(&context, "
//!     func.func @f(%m: memref<20xi32>, %added: i32) {
//!       %one = arith.constant 1 : index
//!       %threads = arith.constant 64 : index
//!       gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
//!                  threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %one, %sz = %one) {
//!         scf.forall (%i) in (20) {
//!           memref.atomic_rmw addi %added, %m[%i] : (i32, memref<20xi32>) -> i32
//!         } {my.pairs}
//!         gpu.terminator
//!       }
//!       return
//!     }", "f.mlir")?;
//! assert_eq!(distribute(&context, &mut module, "my.pairs", &Pairs)?, 1);
//!
//! let runner = warpbound::run::Runner::new(warpbound::Target::new("sm_90")?).arguments(["=0", "1"]);
//! assert_eq!(runner.run(&module)?.arguments[0].to_vec(), Some(vec![2; 20]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use crate::{Error, ErrorKind, Target, compile::on_copy, forall::Mapping};
use melior::{
    Context,
    ir::{Block, Location, Module, Value, operation::OperationLike},
};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use warpbound_ir::{Builder, Failed, Op, extend_block};
use warpbound_map::{Forall, Hardware};
use warpbound_ops::IdKind;
use warpbound_ops::prelude::*;
use warpbound_plan::{Count, Layout, Unit};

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

    /// The ids and then the predicate, if they suit a loop of this rank.
    fn checked(self, rank: usize) -> Result<Vec<Value<'c, 'b>>, String> {
        let Self { ids, active, available, predicate } = self;
        if ids.len() != rank {
            Err(format!("the id builder gave {} ids, but the loop has {rank} dimensions", ids.len()))
        } else if active.len() != available.len()
            || active.iter().zip(&available).any(|(needed, there)| needed > there)
        {
            Err(format!("the loop needs {active:?} units, but there are {available:?}"))
        } else {
            Ok(ids.into_iter().chain(predicate).collect())
        }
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
    /// `shape` is the grid for a block mapping, and the block for any other. The ids are right only
    /// in a launch of that shape, which is yours to ensure.
    pub fn new(mapping: Mapping, shape: [u64; 3], target: Target) -> Result<Self, Error> {
        let (grid, block) =
            if mapping.checked.unit == Unit::Block { (shape, [1; 3]) } else { ([1; 3], shape) };
        crate::launch::check(target, grid, block).map(|()| Self { mapping, shape, target })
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
        crate::adopt_context(context, location, &[])?;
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
/// place. Returns how many loops it replaced. On an error the module is unchanged.
pub fn distribute<'c>(
    context: &'c Context,
    module: &mut Module<'c>,
    tag: &str,
    builder: &dyn IdBuilder,
) -> Result<usize, Error> {
    crate::adopt_context(context, module.as_operation().location(), &[])?;
    // What went wrong in the builder is the caller's, and goes back as it is.
    let mut own_failure = None;
    let mut replace = |op: Op<'_>| -> Result<(), Failed> {
        let (found, mut at) = (Forall::read(op)?, Builder::before(op));
        let counts = found
            .constant_counts()
            .ok_or_else(|| op.error("an id builder needs a loop with constant bounds"))?;
        if counts.contains(&0) {
            op.erase();
            return Ok(());
        }
        let ids = at.adopt(|block, location| {
            let failure =
                match catch_unwind(AssertUnwindSafe(|| builder.build(context, block, location, &counts))) {
                    Ok(Ok(built)) => return built.checked(counts.len()).map_err(|message| op.error(message)),
                    Ok(Err(error)) => Ok(error.or_at(op.location().position())),
                    Err(panic) => Err(panic),
                };
            own_failure = Some(failure);
            Err(op.error("the id builder failed"))
        });
        let mut ids = ids?.ok_or_else(|| op.error("an id builder cannot add arguments to its block"))?;
        if let Some(predicate) = ids.split_off(counts.len()).pop() {
            at = at.when(predicate);
        }
        found.inline_iteration(at, &ids);
        Ok(())
    };
    let outcome = on_copy(module, |root| {
        let count = root.edit(|op| {
            let tagged = op.find(|op| op.name() == "scf.forall" && op.has(tag));
            tagged.iter().try_for_each(|&op| replace(op)).map(|()| tagged.len())
        })?;
        root.verify().map(|()| count)
    });
    let (replaced, count, _) = match own_failure {
        Some(failure) => Err(failure.unwrap_or_else(|panic| resume_unwind(panic))),
        None => outcome,
    }?;
    *module = replaced;
    Ok(count)
}
