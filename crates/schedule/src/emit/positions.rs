//! The indices of a thread's rows and columns, from their numbers.

use super::{
    shortcut::small_remainder,
    writer::{Key, Writer},
};
use crate::{
    graph::{Index, Size},
    numbers::Arithmetic,
    schedules::Run,
};
use warpbound_ir::Value;
use warpbound_ops::prelude::*;

impl<'a> Writer<'_, 'a> {
    /// [`Self::bind`] for a row or a column of the kernel, or the number of a run of them.
    pub fn bind_position(&mut self, value: Value<'a>, count: &Size) -> Index {
        let index = self.bind(value, count);
        if self.source.fast.is_some() {
            self.small.extend(index.atom().cloned());
        }
        index
    }

    /// The positions of the run with this number, which lie before `count`.
    pub fn bind_run(&mut self, number: Value<'a>, run: &Run, count: &Size) -> Vec<Index> {
        let length = Size::constant(run.length);
        if let Some(last) = &run.divides {
            return self.bind_run_within(number, run.length, count, last);
        }
        let runs = match count.known() {
            Some(count) => Size::constant(count / run.length),
            None => count.divided_by(&length).unwrap_or_else(|| count.clone()),
        };
        let first = self.bind_position(number, &runs).times(&length);
        (0..run.length).map(|element| first.plus(&Index::constant(element))).collect()
    }

    /// The same where runs go into the last dimension, whose size is only known at run time. One division then
    /// serves the whole run.
    fn bind_run_within(&mut self, number: Value<'a>, length: i64, count: &Size, last: &Size) -> Vec<Index> {
        let at = self.at;
        let fast = self.source.fast.expect("only a fast version has such runs");
        let lines = count.divided_by(last).expect("a count of whole lines");
        let (mut line, mut in_line) = (Index::default(), number);
        if !lines.is(1) {
            let runs_in_line = fast.size(self.source.sizes, last, length);
            let quotient = fast.quotient(at, number, runs_in_line);
            in_line = small_remainder(at, number, runs_in_line, quotient);
            line = self.bind_position(quotient, &lines);
        }
        let element_of =
            |run: Value<'a>, element: i64| at.plus(at.times(run, at.index(length)), at.index(element));
        let position = |element: i64| {
            let position = line.times(last).plus(&self.bind_position(element_of(in_line, element), last));
            // What goes through its elements in order needs neither of the two.
            self.remember(Key::Index(position.clone()), element_of(number, element));
            position
        };
        (0..length).map(position).collect()
    }
}
