//! Lists of numbers, of which some are constants and some are operands.

use warpbound_ir::{DYNAMIC, Value};

/// A size, stride, offset or bound that an op is given: MLIR's `OpFoldResult`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mixed<'a> {
    /// Written in an attribute or a type.
    Constant(i64),
    /// An operand.
    Dynamic(Value<'a>),
}

impl<'a> Mixed<'a> {
    /// Joins the two halves in which an op stores a list: each [`DYNAMIC`] among `numbers` stands
    /// for the next of `operands`. So `[4, DYNAMIC, 1]` and `[%n]` are `[4, %n, 1]`.
    pub fn list(numbers: &[i64], operands: &[Value<'a>]) -> Vec<Self> {
        let mut operands = operands.iter().copied();
        let mut list = Vec::with_capacity(numbers.len());
        for &number in numbers {
            let operand = if number == DYNAMIC { operands.next() } else { None };
            list.push(operand.map_or(Self::Constant(number), Self::Dynamic));
        }
        list
    }
}
