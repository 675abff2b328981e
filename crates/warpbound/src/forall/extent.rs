//! Counts and sizes that may be known only at run time.

use crate::Error;
use melior::ir::{TypeLike, Value, ValueLike, block::BlockArgument, operation::OperationResult};

/// A count or size: a constant, or an `index` value.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Extent<'c, 'a> {
    /// Known now.
    Constant(i64),
    /// Known at run time.
    Value(Value<'c, 'a>),
}

impl<'c, 'a> Extent<'c, 'a> {
    pub(crate) fn constant(self) -> Option<i64> {
        match self {
            Self::Constant(constant) => Some(constant),
            Self::Value(_) => None,
        }
    }

    /// The run-time values among some extents, which must be indices.
    pub(crate) fn values(extents: &[Self]) -> Result<Vec<Value<'c, 'a>>, Error> {
        let mut values = Vec::new();
        for &extent in extents {
            let Self::Value(value) = extent else { continue };
            let ty = value.r#type();
            if !ty.is_index() {
                return Err(Error::argument(format!("an extent has type {ty}, but must be an index")));
            }
            values.push(value);
        }
        Ok(values)
    }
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
