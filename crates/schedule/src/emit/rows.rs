//! All that a thread does for rows that it shares with no other, and the passes along a row in order.
//!
//! A thread takes each step for all its rows before the next. So its loads come before its stores, and
//! accesses to neighbouring elements can be joined whatever may overlap.

use super::{
    elements::Given,
    writer::{Key, Writer},
};
use crate::{
    fusion::{Level, Member},
    graph::{Index, Size},
};
use warpbound_ir::Value;

/// What a kernel does on one of its passes along a row.
#[derive(Default)]
pub struct Pass<'s> {
    /// The members that have one element for each row, and that the pass may use.
    pub ready: Vec<&'s Member>,
    /// The members that have one for each column.
    pub elements: Vec<&'s Member>,
    pub reductions: Vec<&'s Member>,
}

/// Where a thread is.
#[derive(Clone)]
pub struct Spot {
    pub row: Index,
    pub column: Index,
}

impl Spot {
    /// Each of some columns in each of some rows. The rows change faster.
    pub fn all(rows: &[Index], columns: &[Index]) -> Vec<Self> {
        let in_column = |column: &Index| {
            rows.iter().map(|row| Self { row: row.clone(), column: column.clone() }).collect::<Vec<_>>()
        };
        columns.iter().flat_map(in_column).collect()
    }

    /// The start of each row.
    pub fn of_rows(rows: &[Index]) -> Vec<Self> {
        Self::all(rows, &[Index::default()])
    }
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

    /// Does the whole kernel for some rows.
    pub fn do_rows(&mut self, rows: &[Index]) {
        for pass in self.passes() {
            self.compute_all(&pass.ready, &Spot::of_rows(rows));
            let mut totals = self.go_along_rows(&pass, rows).into_iter();
            for row in rows {
                self.row = row.clone();
                for (member, totals) in pass.reductions.iter().zip(&mut totals) {
                    self.set_totals(member, &totals);
                }
            }
        }
        self.store_rows(rows);
    }

    pub fn go_to(&mut self, spot: &Spot) {
        (self.row, self.column) = (spot.row.clone(), spot.column.clone());
    }

    /// Computes some members at each spot.
    pub fn compute_all(&mut self, members: &[&Member], spots: &[Spot]) {
        for member in members {
            // A reduction has ended by now. A node that stores by itself is computed when it is stored.
            let node = &self.graph.nodes[member.node];
            if node.reduces() || node.results.is_empty() {
                continue;
            }
            self.read_ahead(member, spots);
            for spot in spots {
                self.go_to(spot);
                self.compute(member);
            }
        }
    }

    /// Stores the results of some members that are needed in memory, one after the other.
    pub fn store_all(&mut self, members: &[&Member], spots: &[Spot]) {
        for member in members {
            if self.graph.nodes[member.node].results.is_empty() {
                for spot in spots {
                    self.go_to(spot);
                    self.compute(member);
                }
            }
            for &result in &self.graph.nodes[member.node].results {
                for spot in spots.iter().filter(|_| self.source.kernel.outputs.contains(&result)) {
                    self.go_to(spot);
                    self.store(member, result);
                }
            }
        }
    }

    /// Computes and stores what the kernel has one element of for each row.
    pub fn store_rows(&mut self, rows: &[Index]) {
        let members = &self.source.kernel.members;
        let members: Vec<_> = members.iter().filter(|member| member.level == Level::Row).collect();
        let spots = Spot::of_rows(rows);
        self.compute_all(&members, &spots);
        self.store_all(&members, &spots);
    }

    /// [`Self::store_rows`] for the row that the thread is at.
    pub fn store_row(&mut self) {
        self.store_rows(std::slice::from_ref(&self.row.clone()));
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

    /// Takes the columns from first to last. Gives the results of each reduction, for one row after the other.
    pub fn go_along_rows(&mut self, pass: &Pass<'_>, rows: &[Index]) -> Vec<Vec<Value<'a>>> {
        let mut initial = Vec::new();
        for row in rows {
            self.row = row.clone();
            initial.extend(pass.reductions.iter().map(|member| self.initial_values(member)));
        }
        // A loop for each of the first reduction's spares it all divisions.
        let counts = match pass.reductions.first() {
            Some(first) => self.graph.nodes[first.node].reduced.clone(),
            None => vec![self.source.kernel.columns.clone()],
        };
        let totals = self.nest(&counts, &[], &initial.concat(), &|writer, column, carried| {
            writer.take_column(pass, &Spot::all(rows, &[column]), carried)
        });
        cut_like(&totals, &initial)
    }

    /// Loops over the positions in a shape.
    fn nest(
        &mut self,
        counts: &[Size],
        outer: &[Index],
        carried: &[Value<'a>],
        turn: &impl Fn(&mut Self, Index, &[Value<'a>]) -> Vec<Value<'a>>,
    ) -> Vec<Value<'a>> {
        let Some(count) = counts.get(outer.len()) else {
            return turn(self, Index::position(outer, counts), carried);
        };
        let end = self.size(count);
        self.repeat(self.up_to(end), carried, |writer, counter, carried| {
            let counters = [outer, &[writer.bind(counter, count)]].concat();
            writer.nest(counts, &counters, carried, turn)
        })
    }

    fn take_column(&mut self, pass: &Pass<'_>, spots: &[Spot], mut carried: &[Value<'a>]) -> Vec<Value<'a>> {
        self.compute_all(&pass.elements, spots);
        pass.reductions.iter().for_each(|member| self.read_ahead(member, spots));
        let mut next = Vec::new();
        for spot in spots {
            self.go_to(spot);
            for member in &pass.reductions {
                let body = self.body(member.node);
                let accumulators;
                (accumulators, carried) = carried.split_at(body.accumulators.len());
                let given = Given { accumulators, ..Given::default() };
                let copies = self.run(member.node, &self.iteration_of(member), given);
                next.extend(copies.all(&body.yields[..accumulators.len()]));
            }
        }
        self.store_all(&pass.elements, spots);
        next
    }
}

/// Cuts a list into pieces as long as these.
pub fn cut_like<'a>(values: &[Value<'a>], like: &[Vec<Value<'a>>]) -> Vec<Vec<Value<'a>>> {
    let mut values = values.iter().copied();
    like.iter().map(|piece| values.by_ref().take(piece.len()).collect()).collect()
}
