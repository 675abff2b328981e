//! Crossing between the builder and melior.

use super::{
    Builder, Value,
    scopes::Owner,
    site::{Outcome, Site, Stop, mistake},
    value::{Kind, Made},
};
use crate::{Error, contexts};
use melior::{
    Context,
    ir::{self, Block, BlockLike, Location, Operation, Type, TypeLike, ValueLike, operation::OperationLike},
};
use warpbound_ir::{Draft, extend_block};

/// Mixing with melior.
///
/// ```
/// use warpbound::{build::{Builder, Scalar::F32}, melior::dialect::ods::math};
/// let context = warpbound::context();
/// let b = Builder::new(&context);
/// b.function("gauss", |takes| {
///     let scaled = takes.scalar(F32) / 2f32.sqrt();
///     let erf = b.append(math::erf(&context, scaled.to_melior(), b.location()).into())[0];
///     0.5 * (1.0 + erf)
/// });
/// assert!(b.finish()?.as_operation().to_string().contains("math.erf"));
/// # Ok::<(), warpbound::Error>(())
/// ```
impl<'c> Builder<'c> {
    /// The context of its module.
    pub fn context(&self) -> &'c Context {
        self.context
    }

    /// The location that an op would get if it were built here.
    #[track_caller]
    pub fn location(&self) -> Location<'_> {
        self.site().location()
    }

    /// Adds any op to the innermost body, or outside of all to the module, and gives its results.
    #[track_caller]
    pub fn append<'b>(&'b self, op: Operation<'b>) -> Vec<Value<'b>> {
        self.site().values(op.result_count(), |site| {
            if op.context() != *self.context {
                return mistake!("an op belongs to another context");
            }
            if op.operands().any(|operand| site.is_stand_in(operand)) {
                return Err(Stop::Earlier);
            }
            site.append_anywhere(op).into_iter().map(|result| site.adopt(result)).collect()
        })
    }

    /// A value of melior's, for use in the innermost body. An integer counts as signed until it is
    /// [cast](Value::cast).
    #[track_caller]
    #[must_use]
    pub fn value<'b>(&'b self, value: impl Into<ir::Value<'b, 'b>>) -> Value<'b> {
        self.site().value(|site| site.adopt(value.into()))
    }

    /// Builds in a block of yours: the body of an op or of a module. What `body` builds goes before the block's
    /// terminator, or at its end, when `body` returns. If this builder has any mistake by then, that is the error,
    /// and the block stays as it was.
    ///
    /// ```
    /// use warpbound::{build::Builder, melior::ir::{Block, BlockLike, Location, Type}};
    /// let context = warpbound::context();
    /// let block = Block::new(&[(Type::float32(&context), Location::unknown(&context))]);
    /// let (b, x) = (Builder::new(&context), block.argument(0)?);
    /// let square = b.in_block(&block, || (b.value(x) * b.value(x)).to_melior())?;
    /// assert_eq!(square, block.first_operation().unwrap().result(0)?.into());
    /// # Ok::<(), warpbound::Error>(())
    /// ```
    #[track_caller]
    pub fn in_block<T>(&self, block: &Block<'_>, body: impl FnOnce() -> T) -> Result<T, Error> {
        let site = self.site();
        site.attempt(|_| Ok(contexts::check_block(self.context, block)?));
        let body = site.body(Owner::Block, &[], |_| body());
        self.mistakes()?;

        // An argument is the way to name a block to our own handles.
        let built: Block<'_> = body.draft.finish();
        let handle = built.add_argument(Type::index(self.context), site.location());
        extend_block(block, site.location(), &[handle], |at, handle| {
            handle[0].block().expect("the block of an argument").ops().into_iter().for_each(|op| at.take(op));
            Vec::new()
        });
        Ok(body.given)
    }
}

impl<'b> Value<'b> {
    /// The value as melior has it. One that has failed, or whose body has ended, gives a stand-in of type `none`.
    #[track_caller]
    pub fn to_melior(self) -> ir::Value<'b, 'b> {
        let site = self.builder.site();
        site.attempt(|site| site.any(self)).map_or_else(|| site.stand_in(), |made| made.raw)
    }
}

impl<'b> Site<'b> {
    fn adopt(self, raw: ir::Value<'b, 'b>) -> Outcome<Made<'b>> {
        let context = self.builder.context;
        if raw.r#type().context() != *context {
            return mistake!("a value belongs to another context");
        }
        if self.is_stand_in(raw) {
            return Err(Stop::Earlier);
        }
        Ok(Made { raw, kind: Kind::from_melior(context, raw.r#type()) })
    }

    /// It is the argument of a block that is never finished, and so never freed.
    fn stand_in(self) -> ir::Value<'b, 'b> {
        let draft = Draft::new(Block::new(&[]));
        draft.block().add_argument(Type::none(self.builder.context), self.location())
    }

    fn is_stand_in(self, raw: ir::Value<'b, 'b>) -> bool {
        raw.r#type() == Type::none(self.builder.context) && !self.builder.errors.borrow().is_empty()
    }
}
