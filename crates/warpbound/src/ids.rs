//! Checked builders and views for the ops that read ids and sizes.
//!
//! ```
//! use warpbound::{ids::{Axis, IdOp}, melior::ir::Location};
//! let context = warpbound::context();
//! let at = Location::unknown(&context);
//! let op = IdOp::thread_id(Axis::Y).upper_bound(8).build(&context, at)?;
//! assert!(warpbound::melior::ir::operation::OperationLike::verify(&op));
//! assert_eq!(IdOp::view(&op), Some(IdOp::thread_id(Axis::Y).upper_bound(8)));
//! assert!(IdOp::thread_id(Axis::Y).upper_bound(0).build(&context, at).is_err());
//! # Ok::<(), warpbound::Error>(())
//! ```

use crate::Error;
use melior::{
    Context,
    dialect::ods::gpu,
    ir::{
        Attribute, Identifier, Location, Operation, Type,
        attribute::IntegerAttribute,
        operation::{OperationBuilder, OperationLike},
    },
};
use warpbound_analysis::ranges::IdExt;
use warpbound_ops::{Id, IdKind, prelude::*};
use warpbound_target::AXES;

/// A hardware dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Axis {
    /// The fastest.
    X,
    /// The second.
    Y,
    /// The slowest.
    Z,
}

/// What an [`IdOp`] reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// `gpu.thread_id`.
    ThreadId,
    /// `gpu.block_id`.
    BlockId,
    /// `gpu.block_dim`.
    BlockDim,
    /// `gpu.grid_dim`.
    GridDim,
}

/// One id or size op. The ops come from builders that are generated from upstream's ODS.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[must_use]
pub struct IdOp {
    /// What it reads.
    pub kind: Kind,
    /// Along which dimension.
    pub axis: Axis,
    /// The most that the size can be: above every id, and at least every size.
    pub upper_bound: Option<i64>,
}

impl IdOp {
    /// A thread's position in its block.
    pub fn thread_id(axis: Axis) -> Self {
        Self { kind: Kind::ThreadId, axis, upper_bound: None }
    }

    /// A block's position in its grid.
    pub fn block_id(axis: Axis) -> Self {
        Self { kind: Kind::BlockId, axis, upper_bound: None }
    }

    /// The threads of a block.
    pub fn block_dim(axis: Axis) -> Self {
        Self { kind: Kind::BlockDim, axis, upper_bound: None }
    }

    /// The blocks of a grid.
    pub fn grid_dim(axis: Axis) -> Self {
        Self { kind: Kind::GridDim, axis, upper_bound: None }
    }

    /// Promises that the block or grid is no larger than this along the axis.
    pub fn upper_bound(self, bound: i64) -> Self {
        Self { upper_bound: Some(bound), ..self }
    }

    /// Creates the op. A bound below one is an error.
    pub fn build<'c>(self, context: &'c Context, location: Location<'c>) -> Result<Operation<'c>, Error> {
        crate::adopt_context(context, location, &[])?;
        if let Some(bound) = self.upper_bound.filter(|&bound| bound < 1) {
            return Err(Error::argument(format!("upper_bound is {bound}, below the minimum of 1")));
        }
        let axis = Attribute::parse(context, &format!("#gpu<dim {}>", AXES[self.axis as usize]))
            .ok_or_else(|| Error::argument("the context has no gpu dialect"))?;
        let bound = self.upper_bound.map(|bound| IntegerAttribute::new(Type::index(context), bound));
        macro_rules! build {
            ($op:ident) => {{
                let builder = gpu::$op::builder(context, location).dimension(axis);
                bound.into_iter().fold(builder, |builder, bound| builder.upper_bound(bound)).build().into()
            }};
        }
        let checked: Operation<'c> = match self.kind {
            Kind::ThreadId => build!(ThreadIdOperation),
            Kind::BlockId => build!(BlockIdOperation),
            Kind::BlockDim => build!(BlockDimOperation),
            Kind::GridDim => build!(GridDimOperation),
        };
        // The generated builders leave out a result that has no name in ODS, as these have.
        let name = checked.name();
        let attributes = ["dimension", "upper_bound"]
            .into_iter()
            .filter_map(|name| Some((Identifier::new(context, name), checked.attribute(name).ok()?)));
        OperationBuilder::new(name.as_string_ref().as_str().unwrap_or_default(), location)
            .add_attributes(&attributes.collect::<Vec<_>>())
            .add_results(&[Type::index(context)])
            .build()
            .map_err(Error::from)
    }

    /// Reads an op, if it is one of these.
    pub fn view<'c: 'a, 'a>(op: &impl OperationLike<'c, 'a>) -> Option<Self> {
        warpbound_ir::inspect_op(op, |op| {
            let id = Id::of(op).filter(|_| op.old_dialect() == "gpu")?;
            let kind = match id.kind {
                IdKind::Thread => Kind::ThreadId,
                IdKind::Block => Kind::BlockId,
                IdKind::BlockDim => Kind::BlockDim,
                IdKind::GridDim => Kind::GridDim,
                _ => return None,
            };
            Some(Self {
                kind,
                axis: [Axis::X, Axis::Y, Axis::Z][id.axis],
                upper_bound: op.int("upper_bound"),
            })
        })
    }
}
