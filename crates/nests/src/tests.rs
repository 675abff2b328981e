//! The solver against trying every point, and the planner on small nests and on random ones.

use crate::{
    solver::{Row, System},
    *,
};
use std::{
    collections::BTreeMap,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
};

const UNKNOWNS: usize = 3;
/// Each unknown lies within this distance of zero.
const REACH: i64 = 4;

fn random_row(random: &mut fastrand::Rng) -> Row {
    Row { factors: (0..UNKNOWNS).map(|_| random.i64(-6..=6)).collect(), constant: random.i64(-12..=12) }
}

fn has_solution(system: &System) -> bool {
    let side = 2 * REACH + 1;
    (0..side.pow(UNKNOWNS as u32)).any(|number| {
        let point = [number % side, number / side % side, number / side / side].map(|digit| digit - REACH);
        let value = |row: &Row| row.constant + row.factors.iter().zip(point).map(|(a, x)| a * x).sum::<i64>();
        system.zeros.iter().all(|row| value(row) == 0) && system.naturals.iter().all(|row| value(row) >= 0)
    })
}

#[test]
fn the_solver_denies_no_solution_and_misses_few_contradictions() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut contradictions, mut found) = (0, 0);
    for _ in 0..3000 {
        let mut system = System::default();
        for unknown in 0..UNKNOWNS {
            for sign in [1, -1] {
                let factors = (0..UNKNOWNS).map(|other| if other == unknown { sign } else { 0 }).collect();
                system.naturals.push(Row { factors, constant: REACH });
            }
        }
        system.zeros.extend((0..random.usize(0..=2)).map(|_| random_row(&mut random)));
        system.naturals.extend((0..random.usize(0..=4)).map(|_| random_row(&mut random)));
        let may_hold = system.clone().may_hold();
        if has_solution(&system) {
            assert!(may_hold, "{system:?}");
        } else {
            contradictions += 1;
            found += u32::from(!may_hold);
        }
    }
    assert!(contradictions > 500 && found * 10 > contradictions * 9, "{found} of {contradictions}");
}

#[test]
fn an_overflow_is_no_contradiction() {
    let row = |factors: [i64; 2], constant| Row { factors: factors.to_vec(), constant };
    let naturals = vec![row([i64::MAX, -3], 0), row([-(i64::MAX - 1), 5], 0), row([i64::MIN, 1], 0)];
    assert!(System { zeros: Vec::new(), naturals }.may_hold());
}

/// Builds a nest of `affine.for` loops.
#[derive(Default)]
struct Sketch {
    nest: Nest,
}

/// A buffer and its subscripts.
type Element<'s> = (BufferId, &'s [&'s Sum]);

impl Sketch {
    /// With this many buffers, none of which overlap.
    fn new(buffers: usize) -> Self {
        let mut sketch = Self::default();
        sketch.nest.buffers.resize(buffers, Buffer { can_be_tested: true, ..Buffer::default() });
        sketch
    }

    /// Adds a loop from zero, and gives its counter.
    fn counter(&mut self, depth: usize, count: i64) -> Sum {
        let counter = Sum::of(self.nest.variables.len());
        let facts =
            [Constraint::at_most(&Sum::default(), &counter), Constraint::below(&counter, &number(count))];
        let facts = facts.into_iter().flatten().collect();
        let counter = self.nest.add_variable(Variable {
            follows: Depths::NONE.with(depth),
            facts,
            ..Variable::default()
        });
        let count = count as u64;
        self.nest.loops.push(Loop {
            order: Order::Provable,
            counter,
            needs: Depths::NONE,
            count,
            is_trivial: false,
        });
        Sum::of(counter)
    }

    /// Adds a statement that writes its first element and reads the others.
    fn assign(&mut self, loops: &[LoopId], elements: &[Element<'_>]) {
        let first = self.nest.accesses.len();
        for (position, &(buffer, subscripts)) in elements.iter().enumerate() {
            self.nest.accesses.push(Access {
                buffer: Some(buffer),
                writes: position == 0,
                subscripts: subscripts.iter().copied().cloned().collect(),
                loops: loops.to_vec(),
                guards: Vec::new(),
            });
        }
        self.nest.statements.push(Statement {
            loops: loops.to_vec(),
            accesses: first..self.nest.accesses.len(),
            inner: Vec::new(),
            suits_device: true,
            launches: false,
            scratch_bytes: 0,
        });
    }

    fn schedule(&mut self) -> Schedule {
        let shape = Shape::Open((0..self.nest.statements.len()).collect());
        self.nest.parts.push(Part { depth: 0, is_reached_together: true, shape });
        schedule(&self.nest)
    }
}

fn number(value: i64) -> Sum {
    Sum::number(value).unwrap()
}

/// Such as `Grid[0, 1](for 2(s0))`.
fn outline(schedule: &Schedule) -> String {
    fn of_steps(steps: &[Step]) -> String {
        let of_step = |step: &Step| match step {
            Step::Run { statement, .. } => format!("s{statement}"),
            Step::InOrder { over, body } => format!("for {over}({})", of_steps(body)),
            Step::Spread { loops, over, body } => format!("{over:?}{loops:?}({})", of_steps(body)),
        };
        steps.iter().map(of_step).collect::<Vec<_>>().join(" ")
    }
    let Form::Rebuilt(steps) = &schedule.plan.form else { panic!("an open part is rebuilt") };
    of_steps(steps)
}

#[test]
fn the_parallel_loops_of_a_product_are_lifted_over_its_sum() {
    let mut sketch = Sketch::new(3);
    let [k, j, i] = [0, 1, 2].map(|depth| sketch.counter(depth, 512));
    sketch.assign(&[0, 1, 2], &[(0, &[&i, &j]), (0, &[&i, &j]), (1, &[&i, &k]), (2, &[&k, &j])]);
    let schedule = sketch.schedule();
    // `j` is last, since it runs along the rows.
    assert_eq!(outline(&schedule), "Grid[2, 1](for 0(s0))");
    assert!(schedule.assumptions.is_empty());
    assert!(matches!(schedule.hindrances[..], [Some(Hindrance::Dependence(_)), None, None]));
}

#[test]
fn a_loop_is_split_if_its_statements_are_parallel_along_different_loops() {
    let mut sketch = Sketch::new(3);
    let [i, j] = [0, 1].map(|depth| sketch.counter(depth, 4096));
    sketch.assign(&[0, 1], &[(0, &[&j]), (0, &[&j]), (2, &[&i, &j])]);
    sketch.assign(&[0, 1], &[(1, &[&i]), (1, &[&i]), (2, &[&i, &j])]);
    assert_eq!(outline(&sketch.schedule()), "Grid[1](for 0(s0)) Grid[0](for 1(s1))");
}

#[test]
fn a_cycle_of_dependences_is_not_split() {
    for (distance, expected) in [(0, "Grid[0](s0 s1)"), (1, "Grid[0](s0) Grid[0](s1)"), (-1, "for 0(s0 s1)")]
    {
        let mut sketch = Sketch::new(2);
        let i = sketch.counter(0, 100_000);
        sketch.assign(&[0], &[(0, &[&i]), (1, &[&i.shifted(distance).unwrap()])]);
        sketch.assign(&[0], &[(1, &[&i]), (0, &[&i])]);
        assert_eq!(outline(&sketch.schedule()), expected);
    }
}

#[test]
fn an_inner_loop_is_not_split_with_the_outer_one_if_it_carries_a_cycle() {
    let mut sketch = Sketch::new(2);
    let (i, j) = (sketch.counter(0, 100), sketch.counter(1, 100_000));
    sketch.assign(&[0, 1], &[(0, &[&i, &j]), (1, &[&i, &j.shifted(-1).unwrap()])]);
    sketch.assign(&[0, 1], &[(1, &[&i, &j]), (0, &[&i, &j])]);
    assert_eq!(outline(&sketch.schedule()), "Grid[0](for 1(s0 s1))");
}

#[test]
fn a_narrow_loop_under_a_long_sequence_takes_one_launch() {
    for (width, expected) in [(64, "Blocks[](for 0(Threads[1](s0)))"), (1 << 20, "for 0(Grid[1](s0))")] {
        let mut sketch = Sketch::new(1);
        let (t, j) = (sketch.counter(0, 1000), sketch.counter(1, width));
        sketch.assign(&[0, 1], &[(0, &[&t.shifted(1).unwrap(), &j]), (0, &[&t, &j.shifted(1).unwrap()])]);
        assert_eq!(outline(&sketch.schedule()), expected);
    }
}

#[test]
fn buffers_that_may_overlap_need_a_test() {
    for (shift, expected) in [(0, Assumption::ApartOrSame([0, 1])), (1, Assumption::Apart([0, 1]))] {
        let mut sketch = Sketch::new(2);
        sketch.nest.buffers[1].may_overlap.push(0);
        let i = sketch.counter(0, 1000);
        sketch.assign(&[0], &[(0, &[&i]), (1, &[&i.shifted(shift).unwrap()])]);
        assert!(sketch.schedule().assumptions.contains(&expected));
    }
}

/// The iterations that each loop of a random nest really has. The planner is told other counts.
const TRUE_COUNT: i64 = 3;

/// Adds a random loop within `outer`, and gives the steps that run it as written.
fn random_loop(sketch: &mut Sketch, outer: &[LoopId], random: &mut fastrand::Rng) -> Step {
    let over = sketch.nest.loops.len();
    sketch.counter(outer.len(), TRUE_COUNT);
    sketch.nest.loops[over].count = [2, 100, 100_000][random.usize(..3)];
    let loops = [outer, &[over]].concat();
    let mut body = Vec::new();
    for _ in 0..random.usize(1..=3) {
        if loops.len() < 3 && random.usize(..=loops.len()) == 0 {
            body.push(random_loop(sketch, &loops, random));
            continue;
        }
        let counters: Vec<_> = loops.iter().map(|&each| Sum::of(sketch.nest.loops[each].counter)).collect();
        let mut subscript = |axis: usize| {
            let depth = if random.u32(..8) == 0 { random.usize(..3) } else { axis };
            let shift = [0, 0, 0, 0, 1, -1][random.usize(..6)];
            counters.get(depth).cloned().unwrap_or_default().shifted(shift).unwrap()
        };
        let [row, column, from_row, from_column] = [0, 1, 0, 1].map(&mut subscript);
        let [to, from] = [0; 2].map(|_| random.usize(..sketch.nest.buffers.len()));
        body.push(Step::Run { statement: sketch.nest.statements.len(), inner: Vec::new() });
        sketch.assign(&loops, &[(to, &[&row, &column]), (from, &[&from_row, &from_column])]);
    }
    Step::InOrder { over, body }
}

/// Runs steps, with spread loops backwards. Each element holds a hash of all that went into it.
struct Machine<'n> {
    nest: &'n Nest,
    values: Vec<i64>,
    memory: BTreeMap<(Option<BufferId>, Vec<i64>), u64>,
}

impl<'n> Machine<'n> {
    fn after(nest: &'n Nest, steps: &[Step]) -> Self {
        let mut machine = Self { nest, values: vec![0; nest.variables.len()], memory: BTreeMap::new() };
        machine.run(steps);
        machine
    }

    fn run(&mut self, steps: &[Step]) {
        for step in steps {
            match step {
                Step::Run { statement, .. } => self.assign(*statement),
                Step::InOrder { over, body } => {
                    for counter in 0..TRUE_COUNT {
                        self.values[self.nest.loops[*over].counter] = counter;
                        self.run(body);
                    }
                }
                Step::Spread { loops, body, .. } => {
                    for number in (0..TRUE_COUNT.pow(loops.len() as u32)).rev() {
                        for (digit, &each) in (0..).zip(loops) {
                            self.values[self.nest.loops[each].counter] =
                                number / TRUE_COUNT.pow(digit) % TRUE_COUNT;
                        }
                        self.run(body);
                    }
                }
            }
        }
    }

    fn assign(&mut self, statement: StatementId) {
        let Statement { loops, accesses, .. } = &self.nest.statements[statement];
        let value_of =
            |sum: &Sum| sum.constant + sum.variables().map(|variable| self.values[variable]).sum::<i64>();
        let element = |access: &Access| (access.buffer, access.subscripts.iter().map(value_of).collect());
        let [to, from] = [0, 1].map(|position| element(&self.nest.accesses[accesses.start + position]));
        let counters: Vec<_> = loops.iter().map(|&each| self.values[self.nest.loops[each].counter]).collect();
        let history = (statement, counters, self.memory.get(&to), self.memory.get(&from));
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(history);
        self.memory.insert(to, hash);
    }
}

#[test]
fn the_schedules_of_random_nests_keep_the_order_of_dependent_accesses() {
    let mut spread = 0;
    for seed in 0..3000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut sketch = Sketch::new(random.usize(2..6));
        let written = random_loop(&mut sketch, &[], &mut random);
        let schedule = sketch.schedule();
        let Form::Rebuilt(steps) = &schedule.plan.form else { panic!("an open part is rebuilt") };
        let [expected, actual] =
            [&[written], &steps[..]].map(|steps| Machine::after(&sketch.nest, steps).memory);
        assert!(actual == expected, "seed {seed}: {}", outline(&schedule));
        spread += u32::from(schedule.has_kernel);
    }
    assert!(spread > 1500, "only {spread} were spread");
}
