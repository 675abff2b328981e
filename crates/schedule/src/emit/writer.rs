//! Writing the code of one thread: control flow, and indices.

use super::shortcut::{Fast, small_remainder};
use crate::{
    fusion::Kernel,
    graph::{Atom, Graph, Index, Size, TensorId},
    numbers::Arithmetic,
    read::{Program, Sizes},
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::RefCell;
use warpbound_ir::{Builder, Op, Value};
use warpbound_ops::{OpKind, Predicate, prelude::*};

/// All that a kernel is written from.
#[derive(Clone, Copy)]
pub struct Source<'s, 'a> {
    pub program: &'s Program<'a>,
    pub sizes: &'s Sizes<'a>,
    pub kernel: &'s Kernel,
    /// For each tensor of the graph that is in memory, the tensor or memref that it is there.
    pub buffers: &'s [Option<Value<'a>>],
    pub warp_size: i64,
    /// If this is the fast version of a kernel that has two.
    pub fast: Option<&'s Fast<'a>>,
}

/// Writes each value at most once for all code that it is visible to.
pub struct Writer<'s, 'a> {
    pub source: Source<'s, 'a>,
    pub graph: &'s Graph,
    pub at: Builder<'a>,
    /// The row of the kernel that the thread is at.
    pub row: Index,
    /// The column, during a pass along that row.
    pub column: Index,
    /// The value of each counter of an [`Index`].
    counters: Vec<Value<'a>>,
    /// Those counters that are below 2^31.
    pub small: FxHashSet<Atom>,
    visible: FxHashMap<Key, Value<'a>>,
    /// For each op of a body and its operands, the result of its copy, or an operand if it has none.
    steps: FxHashMap<Step<'a>, Value<'a>>,
    /// The keys of `steps`, oldest first.
    step_history: Vec<Step<'a>>,
    /// The keys of `visible`, oldest first.
    history: Vec<Key>,
}

/// What a value is.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Key {
    Index(Index),
    Atom(Atom),
    Element(TensorId, Vec<Index>),
    /// The result of a reduction for a row.
    Total(TensorId, Index),
    /// What [`Recipe::Given`](crate::read::Recipe::Given) stands for.
    Given,
}

/// An op of a body, with the operands of one of its copies.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Step<'a> {
    pub original: Op<'a>,
    pub operands: Vec<Value<'a>>,
}

/// The turns of a loop.
#[derive(Clone, Copy)]
pub struct Turns<'a> {
    pub first: Value<'a>,
    pub end: Value<'a>,
    pub step: Value<'a>,
}

/// A position that may lie past the end. Threads there repeat the work of the last one, and store nothing.
#[derive(Clone)]
pub struct Clamped<'a> {
    pub index: Index,
    /// Whether it lies before the end; `None` if all do.
    pub is_real: Option<Value<'a>>,
}

impl<'s, 'a> Writer<'s, 'a> {
    pub fn new(source: Source<'s, 'a>, at: Builder<'a>) -> Self {
        let (row, column, counters, small, visible, history, steps, step_history) = Default::default();
        let graph = &source.program.graph;
        Self { source, graph, at, row, column, counters, small, visible, history, steps, step_history }
    }

    /// What an earlier copy of an op gave for the same operands.
    pub fn recall_step(&self, step: &Step<'a>) -> Option<Value<'a>> {
        self.steps.get(step).copied()
    }

    pub fn remember_step(&mut self, step: Step<'a>, value: Value<'a>) {
        self.steps.insert(step.clone(), value);
        self.step_history.push(step);
    }

    pub fn recall(&self, key: &Key) -> Option<Value<'a>> {
        self.visible.get(key).copied()
    }

    pub fn remember(&mut self, key: Key, value: Value<'a>) {
        if !self.visible.contains_key(&key) {
            self.visible.insert(key.clone(), value);
            self.history.push(key);
        }
    }

    /// Writes at another place, and then forgets all that was written there.
    pub fn within<T>(&mut self, at: Builder<'a>, write: impl FnOnce(&mut Self) -> T) -> T {
        let outside = std::mem::replace(&mut self.at, at);
        let (known, known_steps) = (self.history.len(), self.step_history.len());
        let result = write(self);
        for key in self.history.drain(known..) {
            self.visible.remove(&key);
        }
        for step in self.step_history.drain(known_steps..) {
            self.steps.remove(&step);
        }
        self.at = outside;
        result
    }

    /// Writes code that only runs if a condition holds, or always if there is none.
    pub fn when(&mut self, condition: Option<Value<'a>>, write: impl FnOnce(&mut Self)) {
        let at = condition.map_or(self.at, |condition| self.at.when(condition));
        self.within(at, write);
    }

    /// Writes an `scf.if` with two arms.
    pub fn either(&mut self, condition: Value<'a>, yes: impl FnOnce(&mut Self), no: impl FnOnce(&mut Self)) {
        fn giving_nothing<'a, W>(write: impl FnOnce(&mut W)) -> impl FnOnce(&mut W) -> Vec<Value<'a>> {
            |writer| {
                write(writer);
                Vec::new()
            }
        }
        self.choose(condition, giving_nothing(yes), giving_nothing(no));
    }

    /// Writes an `scf.if` that gives the values of one of its arms.
    pub fn choose(
        &mut self,
        condition: Value<'a>,
        yes: impl FnOnce(&mut Self) -> Vec<Value<'a>>,
        no: impl FnOnce(&mut Self) -> Vec<Value<'a>>,
    ) -> Vec<Value<'a>> {
        let at = self.at;
        let writer = RefCell::new(self);
        at.choose_values(
            condition,
            |at| writer.borrow_mut().within(at, yes),
            |at| writer.borrow_mut().within(at, no),
        )
    }

    /// Writes a loop. `turn` gets the counter and the carried values, and gives the next ones.
    pub fn repeat(
        &mut self,
        turns: Turns<'a>,
        initial: &[Value<'a>],
        turn: impl FnOnce(&mut Self, Value<'a>, &[Value<'a>]) -> Vec<Value<'a>>,
    ) -> Vec<Value<'a>> {
        let at = self.at;
        at.repeat_carrying([turns.first, turns.end, turns.step], initial, |inside, counter, carried| {
            self.within(inside, |writer| turn(writer, counter, carried))
        })
    }

    /// Tells the back end not to unroll the loop whose body this is.
    pub fn keep_loop_rolled(&self) {
        let annotation = self.at.context.parse_attr("#llvm.loop_annotation<unroll = <disable = true>>");
        self.at.parent().expect("the body of a loop").set_attr("loop_annotation", annotation);
    }

    /// The turns from zero up to a count.
    pub fn up_to(&self, end: Value<'a>) -> Turns<'a> {
        Turns { first: self.at.index(0), end, step: self.at.index(1) }
    }

    /// An index for a value that lies from zero up to `count` wherever it is used.
    pub fn bind(&mut self, value: Value<'a>, count: &Size) -> Index {
        self.counters.push(value);
        Index::counter(self.counters.len() - 1, count)
    }

    pub fn size(&mut self, size: &Size) -> Value<'a> {
        self.index(&size.into())
    }

    pub fn index(&mut self, index: &Index) -> Value<'a> {
        let key = Key::Index(index.clone());
        if let Some(known) = self.recall(&key) {
            return known;
        }
        let at = self.at;
        let Some((first, others)) = index.terms().split_first() else { return at.index(0) };
        // The constant comes first among the terms, and is added last. So an address can absorb it, and neighbours
        // share all the rest.
        let rest = (!others.is_empty()).then(|| self.index(&Index::of_terms(others.to_vec())));
        let own = match &first.atom {
            Atom::One => self.source.sizes.write(at, &first.times),
            atom if first.times.is(1) => self.atom(atom),
            atom => at.times(self.atom(atom), self.size(&first.times)),
        };
        let value = rest.map_or(own, |rest| at.plus(rest, own));
        self.remember(key, value);
        value
    }

    fn atom(&mut self, atom: &Atom) -> Value<'a> {
        let key = Key::Atom(atom.clone());
        if let Some(known) = self.recall(&key) {
            return known;
        }
        let at = self.at;
        let value = match atom {
            Atom::One => at.index(1),
            Atom::Counter { id, .. } => return self.counters[*id],
            Atom::Scalar(symbol) => return self.source.sizes.value(*symbol),
            Atom::Quotient(of, divisor) if self.divides_by_multiplying(of, divisor) => {
                let fast = self.source.fast.expect("only a fast version has small counters");
                fast.quotient(at, self.index(of), fast.size(self.source.sizes, divisor, 1))
            }
            Atom::Remainder(of, divisor) if self.divides_by_multiplying(of, divisor) => {
                let quotient = self.atom(&Atom::Quotient(of.clone(), divisor.clone()));
                small_remainder(at, self.index(of), self.size(divisor), quotient)
            }
            Atom::Quotient(of, divisor) => at.quotient(self.index(of), self.size(divisor)),
            Atom::Remainder(of, divisor) => at.remainder(self.index(of), self.size(divisor)),
            Atom::Floor(of, divisor) => at.with_constant(OpKind::ArithFloordivsi, self.index(of), *divisor),
            Atom::Scaled(of, by) => at.times(self.index(of), self.source.sizes.value(*by)),
        };
        self.remember(key, value);
        value
    }

    /// Whether a divisor is only known at run time, and the dividend is below 2^31.
    fn divides_by_multiplying(&self, dividend: &Index, divisor: &Size) -> bool {
        let is_small = |atom: &Atom| match atom {
            Atom::Quotient(of, _) | Atom::Remainder(of, _) => self.divides_by_multiplying(of, divisor),
            counter => self.small.contains(counter),
        };
        divisor.known().is_none() && dividend.atom().is_some_and(is_small)
    }

    /// Makes a position safe to read at. It is one of those that tiles of size `step` cover `count` with.
    pub fn clamp(&mut self, position: Value<'a>, count: &Size, step: i64) -> Clamped<'a> {
        if count.factor() % step == 0 {
            return Clamped { index: self.bind(position, count), is_real: None };
        }
        let last = self.index(&Index::from(count).minus(&Index::constant(1)));
        let is_real = Some(self.at.compare(Predicate::Sle, position, last));
        let clamped = self.at.least(position, last);
        Clamped { index: self.bind(clamped, count), is_real }
    }

    /// The conjunction of conditions, of which `None` always holds.
    pub fn both(&self, first: Option<Value<'a>>, second: Option<Value<'a>>) -> Option<Value<'a>> {
        first
            .into_iter()
            .chain(second)
            .reduce(|first, second| self.at.binary(OpKind::ArithAndi, first, second))
    }
}
