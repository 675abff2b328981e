//! Kernels in which a thread has a row to itself, and the passes along a row in order.

use super::{
    elements::Given,
    launch::Launch,
    writer::{Key, Source, Writer},
};
use crate::{
    fusion::{Level, Member},
    graph::{Index, Size},
    numbers::Arithmetic,
};
use warpbound_ir::{Builder, Op, Value};
use warpbound_ops::prelude::*;

/// What a kernel does on one of its passes along a row.
#[derive(Default)]
pub struct Pass<'s> {
    /// The members that have one element for each row, and that the pass may use.
    pub ready: Vec<&'s Member>,
    /// The members that have one for each column.
    pub elements: Vec<&'s Member>,
    pub reductions: Vec<&'s Member>,
}

pub fn write<'a>(source: Source<'_, 'a>, at: Builder<'a>, threads: i64) -> Op<'a> {
    let rows = &source.kernel.rows;
    let launch = Launch::over(at, source.sizes.write(at, rows), threads);
    let at = launch.inside;
    let mut writer = Writer::new(source, at);
    writer.row = writer.bind(at.plus(at.times(launch.block, at.index(threads)), launch.thread), rows);
    for pass in writer.passes() {
        pass.ready.iter().for_each(|member| writer.compute(member));
        let totals = writer.go_along_row(&pass);
        for (member, totals) in pass.reductions.iter().zip(totals) {
            writer.set_totals(member, &totals);
        }
    }
    writer.store_row();
    launch.op
}

impl<'s, 'a> Writer<'s, 'a> {
    pub fn passes(&self) -> Vec<Pass<'s>> {
        let kernel = self.source.kernel;
        let mut passes: Vec<_> = (0..kernel.passes(self.graph)).map(|_| Pass::default()).collect();
        for member in &kernel.members {
            let Some(pass) = passes.get_mut(member.stage) else { continue };
            match member.level {
                Level::Element => pass.elements.push(member),
                Level::Row if self.graph.nodes[member.node].reduces() => pass.reductions.push(member),
                Level::Row => pass.ready.push(member),
            }
        }
        passes
    }

    /// Computes and stores what the kernel has one element of for each row.
    pub fn store_row(&mut self) {
        for member in self.source.kernel.members.iter().filter(|member| member.level == Level::Row) {
            self.store(member, None);
        }
    }

    /// What a reduction starts from in the thread's row.
    pub fn initial_values(&mut self, member: &Member) -> Vec<Value<'a>> {
        let subscripts = self.subscripts_of(member);
        let accumulators = &self.body(member.node).accumulators;
        accumulators
            .iter()
            .map(|accumulator| self.read(member.node, accumulator.initial, &subscripts))
            .collect()
    }

    pub fn set_totals(&mut self, member: &Member, totals: &[Value<'a>]) {
        for (&result, &total) in self.graph.nodes[member.node].results.iter().zip(totals) {
            self.remember(Key::Total(result, self.row.clone()), total);
        }
    }

    /// Takes the columns from first to last, and gives the results of each reduction.
    pub fn go_along_row(&mut self, pass: &Pass<'_>) -> Vec<Vec<Value<'a>>> {
        let initial: Vec<_> = pass.reductions.iter().map(|member| self.initial_values(member)).collect();
        // A loop for each of the first reduction's spares it all divisions.
        let counts = match pass.reductions.first() {
            Some(first) => self.graph.nodes[first.node].reduced.clone(),
            None => vec![self.source.kernel.columns.clone()],
        };
        let totals = self.nest(pass, &counts, &[], &initial.concat());
        cut_like(&totals, &initial)
    }

    fn nest(
        &mut self,
        pass: &Pass<'_>,
        counts: &[Size],
        outer: &[Index],
        carried: &[Value<'a>],
    ) -> Vec<Value<'a>> {
        let Some(count) = counts.get(outer.len()) else {
            self.column = Index::position(outer, counts);
            return self.take_column(pass, carried);
        };
        let end = self.size(count);
        self.repeat(self.up_to(end), carried, |writer, counter, carried| {
            let counters = [outer, &[writer.bind(counter, count)]].concat();
            writer.nest(pass, counts, &counters, carried)
        })
    }

    fn take_column(&mut self, pass: &Pass<'_>, mut carried: &[Value<'a>]) -> Vec<Value<'a>> {
        pass.elements.iter().for_each(|member| self.store(member, None));
        let mut next = Vec::new();
        for member in &pass.reductions {
            let body = self.body(member.node);
            let accumulators;
            (accumulators, carried) = carried.split_at(body.accumulators.len());
            let copies =
                self.run(member.node, &self.iteration_of(member), Given { accumulators, ..Given::default() });
            next.extend(copies.all(&body.yields[..accumulators.len()]));
        }
        next
    }
}

/// Cuts a list into pieces as long as these.
pub fn cut_like<'a>(values: &[Value<'a>], like: &[Vec<Value<'a>>]) -> Vec<Vec<Value<'a>>> {
    let mut values = values.iter().copied();
    like.iter().map(|piece| values.by_ref().take(piece.len()).collect()).collect()
}
