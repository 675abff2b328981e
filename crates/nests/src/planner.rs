//! Chooses a schedule.
//!
//! Loops are *placed* one after another, from the outside in. For the statements in the outermost loop
//! that has no place yet, there are three kinds of choice:
//!
//! - **Spread** the *band*: each loop around them all whose iterations are independent, and whose bounds
//!   need only placed loops. That may lift a loop over outer ones, as `j` over `k` in a product.
//! - **Keep** the loop in sequence, and go on with its body.
//! - **Split** the loop into several, each with some of the statements, if that gives them other bands.
//!
//! A choice that uses the GPU wins over one that does not. Among the rest, the quickest wins.

use crate::{
    cost,
    dependence::{Assumptions, Conflict, Dependences, Pairs},
    nest::{Carrying, Depths, LoopId, Nest, Order, PartId, Shape, StatementId},
    schedule::{Form, Hindrance, PartPlan, Schedule, Step, Units, places_in},
};
use rustc_hash::{FxHashMap, FxHashSet};

/// A mapping can name no more dimensions.
const MOST_SPREAD_LOOPS: usize = 10;
/// What the buffers of an iteration may take if a block runs it, and if a thread does.
const MOST_SHARED_BYTES: u64 = 32 << 10;
const MOST_PRIVATE_BYTES: u64 = 64 << 10;
/// A kernel's parameters have 4 KiB. The rest is left for scalars.
const MOST_PARAMETER_BYTES: u64 = 3 << 10;

/// Chooses how a nest runs.
pub fn schedule(nest: &Nest) -> Schedule {
    let mut planner = Planner { nest, dependences: Dependences::new(nest), known: FxHashMap::default() };
    let Choice { value: plan, terms } = planner.part(nest.root(), Runner::Host);
    Schedule {
        places: places_in(&plan, nest),
        hindrances: planner.hindrances(),
        plan,
        has_kernel: terms.spreads,
        assumptions: terms.assumptions,
    }
}

/// What runs some code.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Runner {
    Host,
    Block,
    /// One thread. Its neighbours differ in the loop at the depth `lane`.
    Thread {
        lane: usize,
    },
}

/// One way to run some code.
#[derive(Clone)]
struct Choice<T> {
    value: T,
    terms: Terms,
}

/// What a choice costs and gives.
#[derive(Clone, Default)]
struct Terms {
    time: f64,
    /// Whether any loop is spread.
    spreads: bool,
    assumptions: Assumptions,
}

impl Terms {
    fn add(&mut self, other: Self) {
        self.time += other.time;
        self.spreads |= other.spreads;
        self.assumptions.extend(other.assumptions);
    }

    /// Those of `count` such iterations over these units.
    fn spread(mut self, over: Units, count: f64, assumptions: &Assumptions) -> Self {
        self.assumptions.extend(assumptions);
        Self { time: cost::of_spreading(over, count, self.time), spreads: true, ..self }
    }
}

/// The loops that can be spread around some statements.
#[derive(Default)]
struct Band {
    /// In the order written.
    depths: Vec<usize>,
    assumptions: Assumptions,
}

/// Neighbouring statements of one part, and what is decided around them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Task<'n> {
    run: &'n [StatementId],
    placed: Depths,
    runner: Runner,
}

struct Planner<'n> {
    nest: &'n Nest,
    dependences: Dependences<'n>,
    known: FxHashMap<Task<'n>, Choice<Vec<Step>>>,
}

impl<'n> Planner<'n> {
    fn part(&mut self, part: PartId, runner: Runner) -> Choice<PartPlan> {
        let nest = self.nest;
        let depth = nest.parts[part].depth;
        let Choice { value: form, terms } = match &nest.parts[part].shape {
            Shape::Open(run) => {
                let steps = self.sequence(Task { run, placed: Depths::first(depth), runner });
                Choice { value: Form::Rebuilt(steps.value), terms: steps.terms }
            }
            Shape::Carrying(carrying) => self.carrying(carrying, depth, runner),
        };
        Choice { value: PartPlan { part, form }, terms }
    }

    /// A statement whose loops all have places.
    fn statement(&mut self, statement: StatementId, runner: Runner) -> Choice<Vec<PartPlan>> {
        let nest = self.nest;
        let lane = if let Runner::Thread { lane } = runner { Some(lane) } else { None };
        let mut terms = Terms { time: cost::of_statement(nest, statement, lane), ..Terms::default() };
        if runner == Runner::Host {
            terms.time /= cost::SPEED_OF_HOST;
        }
        let mut plans = Vec::new();
        for &part in &nest.statements[statement].inner {
            let choice = self.part(part, runner);
            let stays = match runner {
                Runner::Host => false,
                Runner::Block => !nest.parts[part].is_reached_together,
                Runner::Thread { .. } => true,
            };
            if stays {
                terms.time += choice.terms.time;
            } else {
                terms.add(choice.terms);
                plans.push(choice.value);
            }
        }
        if runner == Runner::Host && terms.spreads {
            terms.time += cost::VISIT_TO_HOST;
        }
        Choice { value: plans, terms }
    }

    /// Statements one after another, which may be in different loops.
    fn sequence(&mut self, task: Task<'n>) -> Choice<Vec<Step>> {
        let nest = self.nest;
        let depth = task.placed.first_missing();
        let next_loop = |statement: StatementId| nest.statements[statement].loops.get(depth);
        let share_it = |&one: &StatementId, &other: &StatementId| {
            next_loop(one).is_some() && next_loop(one) == next_loop(other)
        };
        let mut choices = Vec::new();
        for run in task.run.chunk_by(share_it) {
            choices.push(if next_loop(run[0]).is_some() {
                self.in_one_loop(Task { run, ..task })
            } else {
                let Choice { value: inner, terms } = self.statement(run[0], task.runner);
                Choice { value: vec![Step::Run { statement: run[0], inner }], terms }
            });
        }
        one_after_another(choices, task.runner)
    }

    /// Statements that share their outermost loop without a place.
    fn in_one_loop(&mut self, task: Task<'n>) -> Choice<Vec<Step>> {
        if let Some(known) = self.known.get(&task) {
            return known.clone();
        }
        let mut choices = Vec::new();
        if matches!(task.runner, Runner::Thread { .. }) {
            choices.push(self.keep(task));
        } else {
            let band = self.band(task);
            choices.extend(self.spread(task, &band));
            choices.push(self.keep(task));
            choices.extend(self.split(task));
        }
        let best = best_of(choices, task.runner);
        self.known.insert(task, best.clone());
        best
    }

    fn keep(&mut self, task: Task<'n>) -> Choice<Vec<Step>> {
        let depth = task.placed.first_missing();
        let over = self.nest.loops_around(task.run)[depth];
        let Choice { value: body, mut terms } =
            self.sequence(Task { placed: task.placed.with(depth), ..task });
        terms.time *= self.count(&[over]);
        Choice { value: vec![Step::InOrder { over, body }], terms }
    }

    fn spread(&mut self, task: Task<'n>, band: &Band) -> Vec<Choice<Vec<Step>>> {
        let nest = self.nest;
        let around = nest.loops_around(task.run);
        let placed = band.depths.iter().fold(task.placed, |placed, &depth| placed.with(depth));

        // The loop with the fewest scattered accesses goes to neighbouring threads; of several, the innermost.
        let accesses = &nest.accesses[nest.accesses_of(task.run)];
        let unfitness = |&depth: &usize| {
            let scattered = accesses.iter().filter(|access| cost::is_scattered(nest, access, depth)).count();
            (nest.loops[around[depth]].is_trivial, scattered)
        };
        let lane = band.depths.iter().copied().rev().min_by_key(unfitness);
        let others = band.depths.iter().copied().filter(|&depth| Some(depth) != lane);
        let loops: Vec<_> = others.chain(lane).map(|depth| around[depth]).collect();

        let mut choices = Vec::new();
        for over in self.units_for(task.run, task.runner) {
            let runner = match (over, lane) {
                (Units::Blocks, _) => Runner::Block,
                (_, Some(lane)) => Runner::Thread { lane },
                (_, None) => continue,
            };
            let Choice { value: body, terms } = self.sequence(Task { placed, runner, ..task });
            // A block is only worth an iteration if its threads have something to share.
            if runner != Runner::Block || terms.spreads {
                let terms = terms.spread(over, self.count(&loops), &band.assumptions);
                choices
                    .push(Choice { value: vec![Step::Spread { loops: loops.clone(), over, body }], terms });
            }
        }
        choices
    }

    fn split(&mut self, task: Task<'n>) -> Option<Choice<Vec<Step>>> {
        let Choice { value: cuts, terms: of_cuts } = self.cuts(task);
        let ends = cuts.iter().copied().chain([task.run.len()]);

        // Neighbouring pieces stay in one loop if that costs neither of them anything.
        let mut groups = Vec::new();
        let mut group = 0..0;
        for end in ends {
            let [so_far, piece, joined] =
                [group.clone(), group.end..end, group.start..end].map(|range| &task.run[range]);
            if !so_far.is_empty() {
                let together = self.spreadable(Task { run: joined, ..task });
                if [so_far, piece].into_iter().any(|run| self.spreadable(Task { run, ..task }) != together) {
                    groups.push(so_far);
                    group.start = group.end;
                }
            }
            group.end = end;
        }
        if groups.is_empty() {
            return None;
        }
        groups.push(&task.run[group]);
        let choices = groups.into_iter().map(|run| self.in_one_loop(Task { run, ..task })).collect();
        let mut choice = one_after_another(choices, task.runner);
        choice.terms.add(of_cuts);
        Some(choice)
    }

    /// The loops that one kernel or thread loop could spread around some statements.
    fn spreadable(&mut self, task: Task<'n>) -> Vec<LoopId> {
        if self.units_for(task.run, task.runner).is_empty() {
            return Vec::new();
        }
        let around = self.nest.loops_around(task.run);
        self.band(task).depths.into_iter().map(|depth| around[depth]).collect()
    }

    /// The positions among the statements at which their loop can be cut in two.
    fn cuts(&mut self, task: Task<'n>) -> Choice<Vec<usize>> {
        let mut cuts = Choice { value: Vec::new(), terms: Terms::default() };
        for cut in 1..task.run.len() {
            if let Some(assumptions) = self.prove_cut(task, cut) {
                cuts.value.push(cut);
                cuts.terms.assumptions.extend(assumptions);
            }
        }
        cuts
    }

    /// A cut also goes through each inner loop that holds the statements on both its sides. In none of
    /// these loops may anything before the cut depend on what an earlier iteration did after it.
    fn prove_cut(&mut self, Task { run, placed, .. }: Task<'n>, cut: usize) -> Option<Assumptions> {
        let nest = self.nest;
        let mut assumptions = Assumptions::new();
        for (carrier, &id) in nest.loops_around(&run[cut - 1..=cut]).iter().enumerate() {
            match nest.loops[id].order {
                _ if placed.has(carrier) => continue,
                Order::Free => continue,
                Order::Fixed => return None,
                Order::Provable => {}
            }
            let is_inside =
                |&statement: &StatementId| nest.statements[statement].loops.get(carrier) == Some(&id);
            let start = run[..cut].partition_point(|statement| !is_inside(statement));
            let end = cut + run[cut..].partition_point(is_inside);
            let [before, after] = [&run[start..cut], &run[cut..end]].map(|half| nest.accesses_of(half));
            let pairs = Pairs { equal: placed | Depths::first(carrier), carrier };
            assumptions.extend(self.dependences.rule_out(after, before, pairs).ok()?);
        }
        Some(assumptions)
    }

    fn band(&mut self, Task { run, placed, .. }: Task<'n>) -> Band {
        let nest = self.nest;
        let mut band = Band::default();
        let mut equal = placed;
        let mut has_work = false;
        for (depth, &id) in nest.loops_around(run).iter().enumerate() {
            let each = &nest.loops[id];
            if placed.has(depth) || !placed.covers(each.needs) || band.depths.len() == MOST_SPREAD_LOOPS {
                continue;
            }
            if each.order == Order::Fixed {
                continue;
            }
            let Ok(assumptions) = self.prove_independent(run, equal, depth) else { continue };
            // A loop that the program calls parallel is never put at the mercy of a test.
            if each.order == Order::Provable || assumptions.is_empty() {
                band.depths.push(depth);
                band.assumptions.extend(assumptions);
                equal = equal.with(depth);
                has_work |= each.order == Order::Free || !each.is_trivial;
            }
        }
        if has_work { band } else { Band::default() }
    }

    /// Proves that two iterations of `run` are independent if they agree in the loops `equal`, and differ
    /// in the one at the depth `carrier`.
    fn prove_independent(
        &mut self,
        run: &[StatementId],
        mut equal: Depths,
        carrier: usize,
    ) -> Result<Assumptions, Conflict> {
        let nest = self.nest;
        let around = nest.loops_around(run);
        // Two that first differ in a free loop are independent, so only those that agree in it are left.
        while let depth = equal.first_missing()
            && nest.loops[around[depth]].order == Order::Free
        {
            if depth == carrier {
                return Ok(Assumptions::new());
            }
            equal = equal.with(depth);
        }
        let accesses = nest.accesses_of(run);
        self.dependences.rule_out(accesses.clone(), accesses, Pairs { equal, carrier })
    }

    fn carrying(&mut self, carrying: &'n Carrying, depth: usize, runner: Runner) -> Choice<Form> {
        let nest = self.nest;
        let run = std::slice::from_ref(&carrying.body);
        let around = nest.loops_around(run);
        let count = self.count(&around[depth..]);
        let outermost = &nest.loops[around[depth]];
        let lane = around.len() - 1;

        let mut choices = Vec::new();
        let is_work =
            outermost.order == Order::Free || (outermost.order == Order::Provable && !outermost.is_trivial);
        if carrying.reduces
            && is_work
            && let Ok(assumptions) = self.prove_independent(run, Depths::first(depth), depth)
        {
            for over in self.units_for(run, runner) {
                let runner = if over == Units::Blocks { Runner::Block } else { Runner::Thread { lane } };
                let Choice { value: inner, terms } = self.statement(carrying.body, runner);
                if runner != Runner::Block || terms.spreads {
                    let mut terms = terms.spread(over, count, &assumptions);
                    terms.time += cost::of_joining(over);
                    choices.push(Choice { value: Form::Reduced { over, inner }, terms });
                }
            }
        }

        // The threads of a block cannot follow a parallel loop that reduces into its body.
        let is_opaque = runner == Runner::Block && outermost.order == Order::Free;
        let inside = if is_opaque { Runner::Thread { lane } } else { runner };
        if !is_opaque || choices.is_empty() {
            let Choice { value: inner, mut terms } = self.statement(carrying.body, inside);
            terms.time *= count;
            choices.push(Choice { value: Form::Kept(inner), terms });
        }
        best_of(choices, runner)
    }

    /// The units over which `runner` can spread these statements.
    fn units_for(&self, run: &[StatementId], runner: Runner) -> Vec<Units> {
        match runner {
            Runner::Thread { .. } => Vec::new(),
            Runner::Block => vec![Units::Threads],
            Runner::Host if self.why_no_kernel(run).is_some() => Vec::new(),
            Runner::Host if self.scratch_bytes(run) > MOST_SHARED_BYTES => vec![Units::Grid],
            Runner::Host => vec![Units::Grid, Units::Blocks],
        }
    }

    fn why_no_kernel(&self, run: &[StatementId]) -> Option<Hindrance> {
        let nest = self.nest;
        if let Some(&statement) = run.iter().find(|&&statement| !nest.statements[statement].suits_device) {
            return Some(Hindrance::Statement(statement));
        }
        if self.scratch_bytes(run) > MOST_PRIVATE_BYTES {
            return Some(Hindrance::Scratch);
        }
        let buffers: FxHashSet<_> =
            nest.accesses[nest.accesses_of(run)].iter().filter_map(|access| access.buffer).collect();
        let bytes: u64 = buffers.into_iter().map(|buffer| nest.buffers[buffer].parameter_bytes).sum();
        (bytes > MOST_PARAMETER_BYTES).then_some(Hindrance::Parameters)
    }

    fn scratch_bytes(&self, run: &[StatementId]) -> u64 {
        run.iter()
            .map(|&statement| self.nest.statements[statement].scratch_bytes)
            .fold(0, u64::saturating_add)
    }

    /// An empty loop counts as one iteration, so that what is in it is still ranked.
    fn count(&self, loops: &[LoopId]) -> f64 {
        loops.iter().map(|&each| self.nest.loops[each].count.max(1) as f64).product()
    }

    /// What is in the way of each loop, where it is written.
    fn hindrances(&mut self) -> Vec<Option<Hindrance>> {
        let nest = self.nest;
        let mut hindrances = vec![None; nest.loops.len()];
        for (id, part) in nest.parts.iter().enumerate() {
            let carries_values = matches!(part.shape, Shape::Carrying(Carrying { reduces: false, .. }));
            for depth in part.depth..Depths::MOST {
                let loop_at = |statement: StatementId| nest.statements[statement].loops.get(depth).copied();
                for run in nest.statements_of(id).chunk_by(|&one, &other| loop_at(one) == loop_at(other)) {
                    let Some(each) = loop_at(run[0]).filter(|&each| nest.loops[each].order != Order::Fixed)
                    else {
                        continue;
                    };
                    let mut conflict = || self.prove_independent(run, Depths::first(depth), depth).err();
                    let dependence = if carries_values {
                        Some(Hindrance::CarriedValue)
                    } else {
                        conflict().map(Hindrance::Dependence)
                    };
                    hindrances[each] = self.why_no_kernel(run).or(dependence);
                }
            }
        }
        hindrances
    }
}

fn one_after_another(choices: Vec<Choice<Vec<Step>>>, runner: Runner) -> Choice<Vec<Step>> {
    let has_kernel = runner == Runner::Host && choices.iter().any(|choice| choice.terms.spreads);
    let mut all = Choice { value: Vec::new(), terms: Terms::default() };
    for Choice { value, terms } in choices {
        if has_kernel && !terms.spreads {
            all.terms.time += cost::VISIT_TO_HOST;
        }
        all.value.extend(value);
        all.terms.add(terms);
    }
    all
}

/// Of equally good ones, the first.
fn best_of<T>(choices: Vec<Choice<T>>, runner: Runner) -> Choice<T> {
    let shuns_the_gpu = |choice: &Choice<T>| runner == Runner::Host && !choice.terms.spreads;
    let best = choices.into_iter().min_by(|one, other| {
        shuns_the_gpu(one).cmp(&shuns_the_gpu(other)).then(one.terms.time.total_cmp(&other.terms.time))
    });
    best.expect("a loop can always stay in sequence")
}
