//! Finding an op's named operands, results and attributes.

use crate::OpKind;
use std::ops::{Deref, Range};
use warpbound_ir::{Op, Use, Value};

pub(crate) const OPERAND_SIZES: &str = "operandSegmentSizes";
pub(crate) const RESULT_SIZES: &str = "resultSegmentSizes";

/// An op that is known to be of one kind. It has every method of [`Op`] too.
pub trait OpView<'a>: Copy + Deref<Target = Op<'a>> {
    /// The kind.
    const KIND: OpKind;

    #[doc(hidden)]
    const DEFINITION: &'static Definition;

    #[doc(hidden)]
    fn unchecked(op: Op<'a>) -> Self;

    /// The op, without its type.
    fn untyped(self) -> Op<'a> {
        *self
    }
}

/// What ODS says of the shape of an op.
pub struct Definition {
    pub(crate) name: &'static str,
    pub(crate) operands: Groups,
    pub(crate) results: Groups,
}

/// The named groups that an op's operands, or its results, fall into.
pub(crate) struct Groups {
    pub arities: &'static [Arity],
    /// Whether an attribute holds the groups' sizes. If not, those that vary are equally long.
    pub has_size_attribute: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Arity {
    One,
    Optional,
    Variadic,
}

impl Definition {
    pub(crate) fn operand_group<'a>(&self, op: Op<'a>, group: usize) -> Vec<Value<'a>> {
        self.operand_positions(op, group).map(|position| op.operand(position)).collect()
    }

    pub(crate) fn use_group<'a>(&self, op: Op<'a>, group: usize) -> Vec<Use<'a>> {
        self.operand_positions(op, group).map(|position| Use { user: op, position }).collect()
    }

    pub(crate) fn result_group<'a>(&self, op: Op<'a>, group: usize) -> Vec<Value<'a>> {
        let positions = self.results.positions(op, RESULT_SIZES, op.result_count(), group);
        positions.map(|position| op.result(position)).collect()
    }

    fn operand_positions(&self, op: Op<'_>, group: usize) -> Range<usize> {
        self.operands.positions(op, OPERAND_SIZES, op.operand_count(), group)
    }
}

impl Groups {
    /// Where `group` lies among the `total` operands or results of `op`.
    fn positions(&self, op: Op<'_>, size_attribute: &str, total: usize, group: usize) -> Range<usize> {
        if self.has_size_attribute {
            let sizes = required(op, size_attribute, op.ints(size_attribute));
            let start = sizes[..group].iter().sum::<i64>() as usize;
            return start..start + sizes[group] as usize;
        }
        let singles = self.arities.iter().filter(|&&arity| arity == Arity::One).count();
        let lists = self.arities.len() - singles;
        let list_length = (total - singles).checked_div(lists).unwrap_or(0);
        let size = |&arity: &Arity| if arity == Arity::One { 1 } else { list_length };
        let start: usize = self.arities[..group].iter().map(size).sum();
        start..start + size(&self.arities[group])
    }
}

/// An attribute that every verified op of its kind has.
pub(crate) fn required<T>(op: Op<'_>, name: &str, found: Option<T>) -> T {
    found.unwrap_or_else(|| panic!("{} has no valid '{name}'", op.name()))
}

pub(crate) fn set_unit(op: Op<'_>, name: &str, is_present: bool) {
    if is_present {
        op.set_attr(name, op.context().unit());
    } else {
        op.remove_attr(name);
    }
}
