//! A loop nest as plain data.
//!
//! ```text
//! for i {                          loop 0, at depth 0
//!   y[i] = 0                       statement 0, in loop 0
//!   for j { y[i] += a[i, j] }      statement 1, in loops 0 and 1
//!   x = b[i]                       statement 2, in loop 0, holds these two lines: x ties them together
//!   for k { c[i, k] = x }          an inner part of statement 2, whose own statement is in loops 0 and 2
//! }
//! ```
//!
//! A *statement* is a run of code that hands no value to any other, except through memory. So the
//! loops around statements can be split and reordered freely, as far as dependences allow. A *part* is
//! an outermost loop, or an outermost one within a statement, with all that it holds.

use crate::sum::{Constraint, Sum};
use std::ops::{BitOr, Range};

/// A position in [`Nest::variables`].
pub type VariableId = usize;
/// A position in [`Nest::loops`].
pub type LoopId = usize;
/// A position in [`Nest::buffers`].
pub type BufferId = usize;
/// A position in [`Nest::accesses`].
pub type AccessId = usize;
/// A position in [`Nest::statements`].
pub type StatementId = usize;
/// A position in [`Nest::parts`].
pub type PartId = usize;

/// An outermost loop, and all in it.
#[derive(Debug, Default)]
pub struct Nest {
    /// The integers that subscripts and bounds are sums of.
    pub variables: Vec<Variable>,
    /// In the order written. A loop of several dimensions has one for each.
    pub loops: Vec<Loop>,
    /// The memory that it touches.
    pub buffers: Vec<Buffer>,
    /// In the order written.
    pub accesses: Vec<Access>,
    /// Each comes after those in it.
    pub statements: Vec<Statement>,
    /// Each comes after those in it, so the whole nest is the last.
    pub parts: Vec<Part>,
}

/// Some of the loops around a place, by their depths. The outermost has depth 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Depths(u32);

/// An integer.
#[derive(Clone, Debug, Default)]
pub struct Variable {
    /// It has the same value in any two iterations that agree on these loops' counters.
    pub follows: Depths,
    /// What holds wherever it is defined.
    pub facts: Vec<Constraint>,
    /// A guess at its value, which only guides choices.
    pub typical: i64,
    /// What it is, if it is a product.
    pub product: Option<Product>,
}

/// Such as `i * n`, in the subscript `i * n + j`.
#[derive(Clone, Debug)]
pub struct Product {
    /// The factor that may change.
    pub position: Sum,
    /// The factor that is the same in the whole nest.
    pub stride: VariableId,
}

/// One dimension of a loop.
#[derive(Clone, Debug)]
pub struct Loop {
    /// Whether its iterations keep their order.
    pub order: Order,
    /// It grows from one iteration to the next.
    pub counter: VariableId,
    /// The loops without which its bounds cannot be computed.
    pub needs: Depths,
    /// Its iterations, or a guess at them.
    pub count: u64,
    /// Whether it is known to have one iteration, or none.
    pub is_trivial: bool,
}

/// Whether the iterations of a loop must run in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// No: the program says that they are independent.
    Free,
    /// Unless their accesses prove that they are independent.
    Provable,
    /// Yes.
    Fixed,
}

/// Memory with subscripts of its own.
#[derive(Clone, Debug, Default)]
pub struct Buffer {
    /// The earlier buffers that it may share memory with.
    pub may_overlap: Vec<BufferId>,
    /// Whether different subscripts may name the same element, as with a stride of zero.
    pub may_repeat: bool,
    /// Whether a test at run time can rule those two out.
    pub can_be_tested: bool,
    /// What passing it to a kernel takes.
    pub parameter_bytes: u64,
}

/// A read or a write.
#[derive(Clone, Debug)]
pub struct Access {
    /// `None` for any.
    pub buffer: Option<BufferId>,
    /// Whether it may change memory.
    pub writes: bool,
    /// The first subscripts of what it touches. Any others may have any value.
    pub subscripts: Vec<Sum>,
    /// All loops around it, outermost first.
    pub loops: Vec<LoopId>,
    /// What holds, because of the branches around it.
    pub guards: Vec<Constraint>,
}

/// Code that stays together.
#[derive(Clone, Debug)]
pub struct Statement {
    /// All loops around it, outermost first.
    pub loops: Vec<LoopId>,
    /// All in it, at any depth.
    pub accesses: Range<AccessId>,
    /// The outermost loops in it.
    pub inner: Vec<PartId>,
    /// Whether a kernel can hold it.
    pub suits_device: bool,
    /// Whether it calls code that launches kernels of its own.
    pub launches: bool,
    /// What the buffers that it makes need, at most.
    pub scratch_bytes: u64,
}

/// A loop with all in it.
#[derive(Clone, Debug)]
pub struct Part {
    /// How many loops are around it.
    pub depth: usize,
    /// Whether all threads of a block can follow the way to it from the start of its statement.
    pub is_reached_together: bool,
    /// What it is.
    pub shape: Shape,
}

/// The two kinds of part.
#[derive(Clone, Debug)]
pub enum Shape {
    /// A loop that gives no values, as its statements in order.
    Open(Vec<StatementId>),
    /// A loop that hands values from one iteration to the next.
    Carrying(Carrying),
}

/// A loop that gives values.
#[derive(Clone, Copy, Debug)]
pub struct Carrying {
    /// All of its body.
    pub body: StatementId,
    /// Whether it only combines those values, in a way that may be grouped differently.
    pub reduces: bool,
}

impl Nest {
    /// The part that is the whole nest.
    pub fn root(&self) -> PartId {
        self.parts.len() - 1
    }

    /// The loops that a sum's value depends on.
    pub fn follows(&self, sum: &Sum) -> Depths {
        sum.variables().fold(Depths::NONE, |all, variable| all | self.variables[variable].follows)
    }

    /// A guess at a sum's value.
    pub fn typical(&self, sum: &Sum) -> i64 {
        let terms =
            sum.terms.iter().map(|term| self.variables[term.variable].typical.saturating_mul(term.factor));
        terms.fold(sum.constant, i64::saturating_add)
    }

    /// Adds a variable.
    pub fn add_variable(&mut self, variable: Variable) -> VariableId {
        self.variables.push(variable);
        self.variables.len() - 1
    }

    pub(crate) fn statements_of(&self, part: PartId) -> &[StatementId] {
        match &self.parts[part].shape {
            Shape::Open(statements) => statements,
            Shape::Carrying(carrying) => std::slice::from_ref(&carrying.body),
        }
    }

    /// Those of neighbouring statements of one part.
    pub(crate) fn accesses_of(&self, run: &[StatementId]) -> Range<AccessId> {
        self.statements[run[0]].accesses.start..self.statements[run[run.len() - 1]].accesses.end
    }

    /// The loops around all of some neighbouring statements, outermost first.
    pub(crate) fn loops_around(&self, run: &[StatementId]) -> &[LoopId] {
        let first = &self.statements[run[0]].loops;
        let last = &self.statements[run[run.len() - 1]].loops;
        &first[..first.iter().zip(last).take_while(|(one, other)| one == other).count()]
    }
}

impl Depths {
    /// No nest may be deeper.
    pub const MOST: usize = 24;
    /// The empty set.
    pub const NONE: Self = Self(0);
    /// A depth that no loop has. What follows it may differ even within one iteration.
    pub const ALWAYS: Self = Self(1 << Self::MOST);

    /// The outermost `count` loops.
    pub fn first(count: usize) -> Self {
        Self((1 << count) - 1)
    }

    /// These, and one more.
    #[must_use]
    pub fn with(self, depth: usize) -> Self {
        Self(self.0 | 1 << depth)
    }

    /// Whether a loop is among these.
    pub fn has(self, depth: usize) -> bool {
        self.0 >> depth & 1 == 1
    }

    /// Whether all of `other` are among these.
    pub fn covers(self, other: Self) -> bool {
        other.0 & !self.0 == 0
    }

    /// The outermost loop that is not among these.
    pub fn first_missing(self) -> usize {
        self.0.trailing_ones() as usize
    }
}

impl BitOr for Depths {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
