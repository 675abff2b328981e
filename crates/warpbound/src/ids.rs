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

use crate::{Error, contexts};
use melior::{
    Context,
    ir::{Location, Operation, operation::OperationLike},
};
use warpbound_ir::{create_op, inspect_op};
use warpbound_ops::{Dialect, Id, IdKind, ids::UPPER_BOUND, prelude::*};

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

impl Axis {
    const ALL: [Self; 3] = [Self::X, Self::Y, Self::Z];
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

impl Kind {
    const ALL: [Self; 4] = [Self::ThreadId, Self::BlockId, Self::BlockDim, Self::GridDim];

    fn internal(self) -> IdKind {
        match self {
            Self::ThreadId => IdKind::Thread,
            Self::BlockId => IdKind::Block,
            Self::BlockDim => IdKind::BlockDim,
            Self::GridDim => IdKind::GridDim,
        }
    }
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
        contexts::enter(context, location, &[])?;
        if let Some(bound @ ..1) = self.upper_bound {
            return Err(Error::argument(format!("upper_bound is {bound}, below the minimum of 1")));
        }
        let id = Id { kind: self.kind.internal(), axis: self.axis as usize };
        Ok(create_op(location, &[], |at, _| {
            id.build(at, self.upper_bound);
        }))
    }

    /// Reads an op, if it is one of these.
    pub fn view<'c: 'a, 'a>(op: &impl OperationLike<'c, 'a>) -> Option<Self> {
        inspect_op(op, |op| {
            if op.dialect() != Dialect::Gpu {
                return None;
            }
            let id = Id::of(op)?;
            let kind = Kind::ALL.into_iter().find(|kind| kind.internal() == id.kind)?;
            Some(Self { kind, axis: Axis::ALL[id.axis], upper_bound: op.int(UPPER_BOUND) })
        })
    }
}
