//! One call of the builder: where it was made, how it adds ops, and how it fails.

use super::{
    Builder, Scalar, Value, location_of, position_of,
    scopes::{Origin, Owner},
    value::{Kind, Made},
};
use crate::{Error, Position};
use melior::ir::{
    self, Block, BlockLike, Location, Operation, RegionLike,
    operation::{OperationBuilder, OperationLike},
};
use std::panic;
use warpbound_ir::{Draft, captured, create_op};
use warpbound_ops::OpKind;

/// Why a call builds nothing.
pub(super) enum Stop {
    /// It is wrong in this way.
    Mistake(String),
    /// One of its operands has failed, which has been reported.
    Earlier,
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        let messages: Vec<_> = error.diagnostics().iter().map(|found| found.message.as_str()).collect();
        Self::Mistake(messages.join("; "))
    }
}

pub(super) type Outcome<T> = Result<T, Stop>;

/// Fails with a formatted message.
macro_rules! mistake {
    ($($message:tt)*) => { Err($crate::build::site::Stop::Mistake(format!($($message)*))) };
}
pub(super) use mistake;

/// One call of the builder. `#[track_caller]` does not reach into closures, so each public method takes
/// this first, and hands it on.
#[derive(Clone, Copy)]
pub(super) struct Site<'b> {
    pub builder: &'b Builder<'b>,
    caller: &'static panic::Location<'static>,
}

/// A body that is complete, but for its terminator.
pub(super) struct Body<T> {
    /// What its closure gave.
    pub given: T,
    pub draft: Draft<'static>,
}

impl Builder<'_> {
    #[track_caller]
    pub(super) fn site(&self) -> Site<'_> {
        Site { builder: self, caller: panic::Location::caller() }
    }
}

/// Locations and failures.
impl<'b> Site<'b> {
    fn position(self) -> Position {
        self.builder.position.borrow().clone().unwrap_or_else(|| position_of(self.caller))
    }

    pub fn location(self) -> Location<'b> {
        location_of(self.builder.context, &self.position())
    }

    /// Does `work`, and records its mistake.
    pub fn attempt<T>(self, work: impl FnOnce(Self) -> Outcome<T>) -> Option<T> {
        match work(self) {
            Ok(given) => Some(given),
            Err(Stop::Earlier) => None,
            Err(Stop::Mistake(message)) => {
                self.builder.errors.borrow_mut().push(captured::error(Some(self.position()), message));
                None
            }
        }
    }

    /// The value that `work` makes, or a failed one.
    pub fn value(self, work: impl FnOnce(Self) -> Outcome<Made<'b>>) -> Value<'b> {
        self.in_scope(self.attempt(work))
    }

    /// The values that `work` makes, or `count` failed ones.
    pub fn values(self, count: usize, work: impl FnOnce(Self) -> Outcome<Vec<Made<'b>>>) -> Vec<Value<'b>> {
        match self.attempt(work) {
            Some(all) => all.into_iter().map(|made| self.in_scope(Some(made))).collect(),
            None => vec![self.in_scope(None); count],
        }
    }

    fn in_scope(self, made: Option<Made<'b>>) -> Value<'b> {
        Value { builder: self.builder, made, scope: self.builder.scopes.borrow().innermost() }
    }
}

/// Adding to the IR.
impl<'b> Site<'b> {
    pub fn kind(self, scalar: Scalar) -> Kind<'b> {
        Kind::of_number(self.builder.context, scalar)
    }

    /// The one op that `build` creates from the operands.
    pub fn create(
        self,
        operands: &[Made<'b>],
        build: impl for<'a> FnOnce(warpbound_ir::Builder<'a>, &[warpbound_ir::Value<'a>]),
    ) -> Operation<'b> {
        create_op(self.location(), &raws(operands), build)
    }

    /// Adds an op to the innermost body or the module, and gives its results.
    pub fn append_anywhere(self, op: Operation<'b>) -> Vec<ir::Value<'b, 'b>> {
        let scopes = self.builder.scopes.borrow();
        let top = self.builder.module.body();
        let block: &Block<'b> = scopes.block(scopes.innermost()).unwrap_or(&top);
        block.append_operation(op).results().map(Into::into).collect()
    }

    /// Adds an op to the innermost body, and gives its results, which are of these kinds.
    pub fn append(self, op: Operation<'b>, kinds: &[Kind<'b>]) -> Outcome<Vec<Made<'b>>> {
        if !self.builder.scopes.borrow().any_is_open() {
            return mistake!("code must be inside a function");
        }
        Ok(self.append_anywhere(op).into_iter().zip(kinds).map(|(raw, &kind)| Made { raw, kind }).collect())
    }

    /// [`Self::append`] for an op with one result.
    pub fn result_of(self, op: Operation<'b>, kind: Kind<'b>) -> Outcome<Made<'b>> {
        Ok(self.append(op, &[kind])?[0])
    }

    /// Adds an op that has one result, and no attributes or regions.
    pub fn compute(self, op: OpKind, operands: &[Made<'b>], kind: Kind<'b>) -> Outcome<Made<'b>> {
        let op = OperationBuilder::new(op.name(), self.location());
        let op = op.add_operands(&raws(operands)).add_results(&[kind.ty]).build().map_err(Error::from)?;
        self.result_of(op, kind)
    }

    /// An op that has only operands.
    pub fn plain(self, op: OpKind, operands: &[Made<'b>]) -> Operation<'b> {
        self.create(operands, |at, operands| {
            at.op(op.name(), operands).build();
        })
    }

    /// Adds an op that has only operands.
    pub fn perform(self, op: OpKind, operands: &[Made<'b>]) -> Outcome<()> {
        self.append(self.plain(op, operands), &[]).map(drop)
    }

    /// Runs `fill` in a new body, with an argument for each kind. One that has no kind is a failed value.
    pub fn body<T>(
        self,
        owner: Owner,
        kinds: &[Option<Kind<'b>>],
        fill: impl FnOnce(Vec<Value<'b>>) -> T,
    ) -> Body<T> {
        self.builder.scopes.borrow_mut().open(Origin { owner, position: self.position() });
        let argument = |&kind: &Option<Kind<'b>>| {
            let scopes = self.builder.scopes.borrow();
            let block = scopes.block(scopes.innermost()).expect("the body that was just opened");
            self.in_scope(kind.map(|kind| self.add_argument(block, kind)))
        };
        let given = fill(kinds.iter().map(argument).collect());
        Body { given, draft: self.builder.scopes.borrow_mut().close() }
    }

    pub fn add_argument(self, block: &Block<'b>, kind: Kind<'b>) -> Made<'b> {
        Made { raw: block.add_argument(kind.ty, self.location()), kind }
    }
}

/// Ends a body with a terminator, and makes it a region of `op`.
pub(super) fn attach<'b>(op: &Operation<'b>, region: usize, draft: Draft<'b>, terminator: Operation<'b>) {
    draft.block().append_operation(terminator);
    op.region(region).expect("a region for each body").append_block(draft.finish());
}

pub(super) fn kinds<'b>(values: &[Made<'b>]) -> Vec<Kind<'b>> {
    values.iter().map(|made| made.kind).collect()
}

fn raws<'b>(values: &[Made<'b>]) -> Vec<ir::Value<'b, 'b>> {
    values.iter().map(|made| made.raw).collect()
}

/// The types of some operands, for an op whose results are like them.
pub(super) fn types<'a>(values: &[warpbound_ir::Value<'a>]) -> Vec<warpbound_ir::Type<'a>> {
    values.iter().map(|value| value.ty()).collect()
}
