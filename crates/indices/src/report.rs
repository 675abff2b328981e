//! What is said of index math that stays 64-bit.

use std::fmt;
use warpbound_analysis::ranges::Range;
use warpbound_ir::Position;

/// Index math that had to stay 64-bit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wide {
    /// The op that needs it.
    pub position: Option<Position>,
    /// That op's name.
    pub op: String,
    /// Why.
    pub cause: Cause,
}

/// Why index math does not fit 32 bits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// It depends on a value that has no 32-bit bound.
    Value {
        /// The name of the op that gives the value; `None` for a block's argument.
        producer: Option<String>,
        /// Where the value is defined.
        position: Option<Position>,
    },
    /// It depends on a run-time size, stride or offset of a memref that has no 32-bit bound.
    Layout,
    /// Each of its inputs fits, but it has these values.
    Values(Range),
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Value { producer, position } => {
                let what = producer.as_deref().unwrap_or("an argument, value from the host or loop counter");
                write!(f, "it depends on {what}")?;
                if let Some(position) = position {
                    write!(f, " at {position}")?;
                }
                f.write_str(", which has no 32-bit bound")
            }
            Self::Layout => f.write_str(
                "it depends on a run-time size, stride or offset of a memref, which has no 32-bit bound",
            ),
            Self::Values(range) => write!(f, "its values, {range}, do not fit 32 bits"),
        }
    }
}
