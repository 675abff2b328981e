//! Whether an access may touch what another touched in an earlier iteration.
//!
//! Each variable becomes two unknowns, one for either iteration, or a single one if the two must agree
//! on it. The accesses are independent if the loops' bounds, the branches around them and the equality
//! of their subscripts have no solution. Subscripts are taken to be within their buffer's sizes.

use crate::{
    nest::{Access, AccessId, BufferId, Depths, Nest, VariableId},
    solver::{Row, System},
    sum::{Constraint, Sum},
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::{collections::BTreeSet, ops::Range};

/// The work that one nest may take, in pairs of accesses looked at. Solving counts as many.
const BUDGET: u64 = 20_000_000;
const COST_OF_SOLVING: u64 = 200;

/// What a proof rests on, and a test at run time must confirm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Assumption {
    /// Different subscripts name different elements of a buffer.
    NoRepeats(BufferId),
    /// Two buffers have no byte in common.
    Apart([BufferId; 2]),
    /// They are apart, or else each list of subscripts names the same element in both, and in no other.
    ApartOrSame([BufferId; 2]),
}

/// All that a proof rests on.
pub type Assumptions = BTreeSet<Assumption>;

/// Why two iterations are not known to be independent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conflict {
    /// Two accesses may touch the same element, and one writes.
    Accesses {
        /// That of the earlier iteration.
        earlier: AccessId,
        /// That of the later one.
        later: AccessId,
    },
    /// There are too many accesses to compare.
    TooLarge,
}

/// Which pairs of iterations are asked about. All these loops are around both accesses.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Pairs {
    /// The loops in which the two have the same counter.
    pub equal: Depths,
    /// The loop in which one comes before the other.
    pub carrier: usize,
}

/// Answers questions about one nest.
pub(crate) struct Dependences<'n> {
    nest: &'n Nest,
    /// For each subscript of each access.
    digits: Vec<Vec<Digits>>,
    solved: FxHashMap<Question, bool>,
    spent: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Question {
    earlier: AccessId,
    later: AccessId,
    pairs: Pairs,
}

/// A subscript such as `i * n + j`, taken apart into `j` and `i` because `0 <= j < n`. Two with the same
/// strides are equal only if each of their digits are.
struct Digits {
    strides: Vec<VariableId>,
    /// Least significant first. There is one more than there are strides.
    digits: Vec<Sum>,
}

impl<'n> Dependences<'n> {
    pub fn new(nest: &'n Nest) -> Self {
        let of_access =
            |access: &Access| access.subscripts.iter().map(|sum| Digits::of(sum, access, nest)).collect();
        Self {
            nest,
            digits: nest.accesses.iter().map(of_access).collect(),
            solved: FxHashMap::default(),
            spent: 0,
        }
    }

    /// Proves that no access among `later` depends on one among `earlier`.
    pub fn rule_out(
        &mut self,
        earlier: Range<AccessId>,
        later: Range<AccessId>,
        pairs: Pairs,
    ) -> Result<Assumptions, Conflict> {
        let mut assumptions = Assumptions::new();
        // Writes tend to come last, and a read of an earlier write is the conflict that explains most.
        for earlier in earlier.rev() {
            for later in later.clone() {
                self.spent += 1;
                if self.spent > BUDGET {
                    return Err(Conflict::TooLarge);
                }
                assumptions.extend(self.compare(Question { earlier, later, pairs })?);
            }
        }
        Ok(assumptions)
    }

    fn compare(&mut self, question: Question) -> Result<Option<Assumption>, Conflict> {
        let Question { earlier, later, .. } = question;
        let conflict = Conflict::Accesses { earlier, later };
        let Nest { accesses, buffers, .. } = self.nest;
        if !accesses[earlier].writes && !accesses[later].writes {
            return Ok(None);
        }
        let (Some(one), Some(other)) = (accesses[earlier].buffer, accesses[later].buffer) else {
            return Err(conflict);
        };
        let can_be_tested = buffers[one].can_be_tested && buffers[other].can_be_tested;
        if one == other {
            let may_repeat = buffers[one].may_repeat;
            if (may_repeat && !can_be_tested) || self.may_have_equal_subscripts(question) {
                return Err(conflict);
            }
            return Ok(may_repeat.then_some(Assumption::NoRepeats(one)));
        }

        let both = [one.min(other), one.max(other)];
        if !buffers[both[1]].may_overlap.contains(&both[0]) {
            Ok(None)
        } else if !can_be_tested {
            Err(conflict)
        } else if self.may_have_equal_subscripts(question) {
            Ok(Some(Assumption::Apart(both)))
        } else {
            Ok(Some(Assumption::ApartOrSame(both)))
        }
    }

    fn may_have_equal_subscripts(&mut self, question: Question) -> bool {
        if self.plainly_differ(question) {
            return false;
        }
        if let Some(&known) = self.solved.get(&question) {
            return known;
        }
        self.spent += COST_OF_SOLVING;
        let may_hold = self.system_of(question).may_hold();
        self.solved.insert(question, may_hold);
        may_hold
    }

    /// The usual cases need no solver: a subscript is the same in both but for its constant, and no number
    /// of the carrier's iterations makes up for that. So it is with `4 * i + n` and `4 * i + n + 1`.
    fn plainly_differ(&self, Question { earlier, later, pairs }: Question) -> bool {
        let nest = self.nest;
        let counter = nest.loops[nest.accesses[earlier].loops[pairs.carrier]].counter;
        let is_understood = |variable: VariableId| {
            variable == counter || pairs.equal.covers(nest.variables[variable].follows)
        };
        let mut subscripts = nest.accesses[earlier].subscripts.iter().zip(&nest.accesses[later].subscripts);
        subscripts.any(|(one, other)| {
            let gap = one.constant - other.constant;
            let can_close_gap = match one.factor_of(counter) {
                0 => gap == 0,
                factor => gap % factor == 0 && gap / factor > 0,
            };
            one.terms == other.terms && one.variables().all(is_understood) && !can_close_gap
        })
    }

    fn system_of(&self, Question { earlier, later, pairs }: Question) -> System {
        let nest = self.nest;
        let mut writer = Writer::new(nest, pairs.equal);
        writer.add_reaching(&nest.accesses[earlier], Side::Earlier);
        writer.add_reaching(&nest.accesses[later], Side::Later);

        let counter = Sum::of(nest.loops[nest.accesses[earlier].loops[pairs.carrier]].counter);
        let mut distance = writer.difference(&counter, &counter);
        distance.constant -= 1;
        writer.system.naturals.push(distance);

        for position in 0..self.digits[earlier].len().min(self.digits[later].len()) {
            let [one, other] = [earlier, later].map(|access| &self.digits[access][position]);
            if one.strides == other.strides {
                one.digits.iter().zip(&other.digits).for_each(|(one, other)| writer.equate(one, other));
            } else {
                writer.equate(
                    &nest.accesses[earlier].subscripts[position],
                    &nest.accesses[later].subscripts[position],
                );
            }
        }
        writer.finish()
    }
}

impl Digits {
    fn of(subscript: &Sum, access: &Access, nest: &Nest) -> Self {
        let mut found = Self { strides: Vec::new(), digits: Vec::new() };
        let mut rest = subscript.clone();
        loop {
            let products = rest.variables().filter_map(|variable| nest.variables[variable].product.as_ref());
            let strides: Vec<_> = products.map(|product| product.stride).collect();
            let split = |stride| Split::of(&rest, stride, nest).filter(|split| split.is_exact(access, nest));
            let Some(Split { stride, high, low }) = strides.into_iter().find_map(split) else { break };
            found.strides.push(stride);
            found.digits.push(low);
            rest = high;
        }
        found.digits.push(rest);
        found
    }
}

/// A sum as `high * stride + low`.
struct Split {
    stride: VariableId,
    high: Sum,
    low: Sum,
}

impl Split {
    fn of(sum: &Sum, stride: VariableId, nest: &Nest) -> Option<Self> {
        let mut split = Self { stride, high: Sum::default(), low: sum.clone() };
        for term in &sum.terms {
            let position = match &nest.variables[term.variable].product {
                _ if term.variable == stride => Sum::number(1)?,
                Some(product) if product.stride == stride => product.position.clone(),
                _ => continue,
            };
            split.high = split.high.plus_multiple(&position, term.factor)?;
            split.low = split.low.plus_multiple(&Sum::of(term.variable), -term.factor)?;
        }
        Some(split)
    }

    /// Whether `0 <= low < stride` wherever `access` runs.
    fn is_exact(&self, access: &Access, nest: &Nest) -> bool {
        let is_impossible = |constraint: Constraint| {
            let mut writer = Writer::new(nest, Depths::NONE);
            writer.add_reaching(access, Side::Earlier);
            writer.add(&constraint, Side::Earlier);
            !writer.finish().may_hold()
        };
        Constraint::below(&self.low, &Sum::default()).is_some_and(is_impossible)
            && Constraint::at_most(&Sum::of(self.stride), &self.low).is_some_and(is_impossible)
    }
}

/// One of the two iterations.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Side {
    Earlier,
    Later,
}

/// A variable in one iteration.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Instance {
    variable: VariableId,
    side: Side,
}

/// Writes constraints on variables as a system on unknowns.
struct Writer<'n> {
    nest: &'n Nest,
    equal: Depths,
    system: System,
    unknowns: FxHashMap<Instance, usize>,
    seen: FxHashSet<Instance>,
    /// Those whose facts are still to be written.
    pending: Vec<Instance>,
}

impl<'n> Writer<'n> {
    fn new(nest: &'n Nest, equal: Depths) -> Self {
        Self {
            nest,
            equal,
            system: System::default(),
            unknowns: FxHashMap::default(),
            seen: FxHashSet::default(),
            pending: Vec::new(),
        }
    }

    /// Adds what must hold for an access to run at all.
    fn add_reaching(&mut self, access: &Access, side: Side) {
        for &around in &access.loops {
            self.unknown(Instance { variable: self.nest.loops[around].counter, side });
        }
        access.guards.iter().for_each(|guard| self.add(guard, side));
    }

    fn add(&mut self, constraint: &Constraint, side: Side) {
        let (Constraint::Zero(sum) | Constraint::Natural(sum)) = constraint;
        let mut row = Row { factors: Vec::new(), constant: 0 };
        self.add_to_row(&mut row, sum, side, 1);
        match constraint {
            Constraint::Zero(_) => self.system.zeros.push(row),
            Constraint::Natural(_) => self.system.naturals.push(row),
        }
    }

    fn equate(&mut self, earlier: &Sum, later: &Sum) {
        let row = self.difference(earlier, later);
        self.system.zeros.push(row);
    }

    /// `later` in the later iteration, less `earlier` in the earlier one.
    fn difference(&mut self, earlier: &Sum, later: &Sum) -> Row {
        let mut row = Row { factors: Vec::new(), constant: 0 };
        self.add_to_row(&mut row, later, Side::Later, 1);
        self.add_to_row(&mut row, earlier, Side::Earlier, -1);
        row
    }

    fn add_to_row(&mut self, row: &mut Row, sum: &Sum, side: Side, sign: i64) {
        row.constant += sign * sum.constant;
        for term in &sum.terms {
            let unknown = self.unknown(Instance { variable: term.variable, side });
            row.factors.resize(row.factors.len().max(unknown + 1), 0);
            row.factors[unknown] += sign * term.factor;
        }
    }

    fn unknown(&mut self, mut instance: Instance) -> usize {
        // The facts of a shared variable may name others that are not, so they hold once for each side.
        if self.seen.insert(instance) {
            self.pending.push(instance);
        }
        if self.equal.covers(self.nest.variables[instance.variable].follows) {
            instance.side = Side::Earlier;
        }
        let next = self.unknowns.len();
        *self.unknowns.entry(instance).or_insert(next)
    }

    fn finish(mut self) -> System {
        let nest = self.nest;
        while let Some(Instance { variable, side }) = self.pending.pop() {
            nest.variables[variable].facts.iter().for_each(|fact| self.add(fact, side));
        }
        self.system
    }
}
