//! Random affine nests, as trees.

use fastrand::Rng;
use std::ops::RangeInclusive;

pub const BUFFERS: usize = 4;
pub const SYMBOLS: usize = 2;
const MOST_DEPTH: usize = 4;

#[derive(Clone, Debug)]
pub enum Expr {
    Number(i64),
    /// That of the loop at this depth.
    Counter(usize),
    Symbol(usize),
    Binary(Arithmetic, Box<[Expr; 2]>),
}

#[derive(Clone, Copy, Debug)]
pub enum Arithmetic {
    Add,
    Mul,
    Mod,
    FloorDiv,
    CeilDiv,
}

impl Expr {
    pub fn with(self, arithmetic: Arithmetic, right: Self) -> Self {
        Self::Binary(arithmetic, Box::new([self, right]))
    }

    pub fn plus(self, number: i64) -> Self {
        if number == 0 { self } else { self.with(Arithmetic::Add, Self::Number(number)) }
    }

    fn times(self, number: i64) -> Self {
        self.with(Arithmetic::Mul, Self::Number(number))
    }
}

#[derive(Clone)]
pub struct Element {
    pub buffer: usize,
    pub subscripts: Vec<Expr>,
}

/// One of the numbers that a value is mixed from.
#[derive(Clone)]
pub enum Term {
    Load(Element),
    Counter(usize),
    /// What a `Let` or a loop gave this name.
    Named(usize),
    Scratch {
        name: usize,
        index: Expr,
    },
}

pub enum Node {
    Store {
        to: Element,
        value: Vec<Term>,
    },
    Let {
        name: usize,
        value: Vec<Term>,
    },
    /// A buffer on the stack, and the loop that fills it.
    Scratch {
        name: usize,
        length: i64,
        value: Vec<Term>,
    },
    If {
        test: Expr,
        is_equality: bool,
        then: Vec<Node>,
        otherwise: Vec<Node>,
    },
    Loop(Loop),
}

pub struct Loop {
    pub id: usize,
    /// The greatest counts.
    pub lower: Vec<Expr>,
    /// The least counts.
    pub upper: Vec<Expr>,
    pub step: i64,
    pub body: Vec<Node>,
    pub carried: Option<Carried>,
    /// Whether it is written as an `affine.parallel`, if it turns out to be parallel.
    pub may_be_declared: bool,
}

/// A value that goes from one iteration to the next.
pub struct Carried {
    pub name: usize,
    pub combiner: Combiner,
    pub value: Vec<Term>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Combiner {
    Add,
    Xor,
    Greatest,
    /// `value - carried`, which cannot be regrouped.
    Subtract,
}

/// How the nest gets its buffers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    Plain,
    Unaliased,
    /// The first two are views of one, and the second starts this many rows later.
    Overlapping(i64),
}

pub struct Program {
    pub body: Vec<Node>,
    pub loops: usize,
    pub ranks: [usize; BUFFERS],
    pub symbols: [i64; SYMBOLS],
    pub passing: Passing,
    pub has_run_time_shapes: bool,
}

/// What code may use.
#[derive(Clone, Default)]
struct Scope {
    depth: usize,
    /// The counters that subscripts are made of. Those of tiles are left out.
    counters: Vec<usize>,
    values: Vec<Term>,
    /// About how many iterations the loops in it may still have, together.
    budget: i64,
    /// The last element stored to each buffer.
    homes: [Option<Element>; BUFFERS],
}

struct Generator<'r> {
    random: &'r mut Rng,
    program: Program,
    names: usize,
    /// How often, in percent, a choice is made that tends to cause a dependence.
    wildness: u32,
}

pub fn generate(random: &mut Rng) -> Program {
    let mut ranks = [0; BUFFERS].map(|_| [0, 1, 1, 2, 2, 2, 2, 3][random.usize(..8)]);
    let passing = match random.u32(..10) {
        0 | 1 if ranks[0] > 0 => Passing::Overlapping([0, 0, 1, 3, 700][random.usize(..5)]),
        2..=4 => Passing::Unaliased,
        _ => Passing::Plain,
    };
    if let Passing::Overlapping(_) = passing {
        ranks[1] = ranks[0];
    }
    let program = Program {
        body: Vec::new(),
        loops: 0,
        ranks,
        symbols: [[0, 1, 7, 12, 35][random.usize(..5)], random.i64(1..6)],
        passing,
        has_run_time_shapes: random.bool(),
    };
    let wildness = [0, 5, 15, 40][random.usize(..4)];
    let mut generator = Generator { random, program, names: 0, wildness };
    let budget = generator.pick(&[300, 1000, 1000, 5000]);
    let mut scope = Scope { budget, ..Scope::default() };
    let carries = generator.chance(12);
    let mut body = vec![generator.nest(&mut scope, carries)];
    if carries {
        let to = generator.element(BUFFERS - 1, &scope);
        body.push(Node::Store { to, value: scope.values });
    }
    Program { body, ..generator.program }
}

impl Generator<'_> {
    fn chance(&mut self, percent: u32) -> bool {
        self.random.u32(..100) < percent
    }

    fn is_wild(&mut self) -> bool {
        self.chance(self.wildness)
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.random.usize(..options.len())].clone()
    }

    fn name(&mut self) -> usize {
        self.names += 1;
        self.names
    }

    fn block(&mut self, mut scope: Scope, lengths: RangeInclusive<usize>) -> Vec<Node> {
        let length = if self.chance(55) { *lengths.start() } else { self.random.usize(lengths) };
        let mut nodes: Vec<_> = (0..length).map(|_| self.node(&mut scope)).collect();
        if let Some(Node::Let { .. } | Node::Scratch { .. } | Node::Loop(Loop { carried: Some(_), .. })) =
            nodes.last()
        {
            let goes_deeper = scope.depth < MOST_DEPTH && self.chance(40);
            nodes.push(if goes_deeper { self.nest(&mut scope, false) } else { self.store(&mut scope) });
        }
        nodes
    }

    fn node(&mut self, scope: &mut Scope) -> Node {
        let loop_chance = [100, 65, 35, 15].get(scope.depth).copied().unwrap_or(0);
        if self.chance(loop_chance) {
            let carries = self.chance(15);
            return self.nest(scope, carries);
        }
        match self.random.u32(..20) {
            0 | 1 => {
                let (name, value) = (self.name(), self.value(scope));
                scope.values.push(Term::Named(name));
                Node::Let { name, value }
            }
            2 => {
                let (name, length) = (self.name(), self.pick(&[1, 3, 40]));
                let value = self.value(scope);
                let index = self.counter(scope).with(Arithmetic::Mod, Expr::Number(length));
                scope.values.push(Term::Scratch { name, index });
                Node::Scratch { name, length, value }
            }
            3 | 4 => Node::If {
                test: self.affine(scope),
                is_equality: self.chance(25),
                then: self.block(scope.clone(), 1..=2),
                otherwise: self.block(scope.clone(), 0..=1),
            },
            _ => self.store(scope),
        }
    }

    /// A loop, or a loop over tiles around one within a tile.
    fn nest(&mut self, scope: &mut Scope, carries: bool) -> Node {
        let counts = [0, 1, 2, 3, 3, 5, 5, 8, 8, 17, 17, 33, 33, 70, 70, 300, 300, 4500];
        let fitting: Vec<_> = counts.into_iter().filter(|&count| count <= scope.budget.max(3)).collect();
        let count = self.pick(&fitting).max(self.pick(&fitting));
        let start = self.pick(&[0, 0, 0, 1, -2]);
        let mut each = self.empty_loop(Expr::Number(start), Expr::Number(start + count));
        let mut inner =
            Scope { depth: scope.depth + 1, budget: scope.budget / count.max(2), ..scope.clone() };
        match self.random.u32(..12) {
            0 | 1 => each.upper = vec![Expr::Symbol(0).plus(self.pick(&[0, 0, -1]))],
            2 => each.step = self.pick(&[2, 3, 32]),
            3 | 4 if scope.depth > 0 => each.upper.push(self.counter(scope).plus(self.pick(&[0, 1]))),
            5 if scope.depth > 0 => each.lower.push(self.counter(scope).plus(self.pick(&[0, 1, -3]))),
            6 | 7 if !carries => {
                each.step = self.pick(&[2, 4, 32]);
                let tile = Expr::Counter(scope.depth);
                let width = each.step + i64::from(self.is_wild());
                let mut points = self.empty_loop(tile.clone(), tile.plus(width));
                points.upper.extend(each.upper.clone());
                inner.counters.push(inner.depth);
                inner.depth += 1;
                points.body = self.block(inner, 1..=3);
                each.body.push(Node::Loop(points));
                return Node::Loop(each);
            }
            _ => {}
        }
        inner.counters.push(scope.depth);
        each.body = self.block(inner.clone(), usize::from(!carries)..=if carries { 1 } else { 3 });
        if carries {
            let combiner = self.pick(&[
                Combiner::Add,
                Combiner::Add,
                Combiner::Xor,
                Combiner::Greatest,
                Combiner::Subtract,
            ]);
            let name = self.name();
            each.carried = Some(Carried { name, combiner, value: self.value(&inner) });
            scope.values.push(Term::Named(name));
        }
        Node::Loop(each)
    }

    fn empty_loop(&mut self, lower: Expr, upper: Expr) -> Loop {
        self.program.loops += 1;
        Loop {
            id: self.program.loops - 1,
            lower: vec![lower],
            upper: vec![upper],
            step: 1,
            body: Vec::new(),
            carried: None,
            may_be_declared: self.chance(15),
        }
    }

    /// The last buffer is only read, but for the result of the whole nest.
    fn store(&mut self, scope: &mut Scope) -> Node {
        let buffer = self.random.usize(..BUFFERS - 1);
        let to = self.element(buffer, scope);
        scope.homes[buffer] = Some(to.clone());
        let mut value = self.value(scope);
        if self.chance(50) {
            value.push(Term::Load(self.element(buffer, scope)));
        }
        Node::Store { to, value }
    }

    fn value(&mut self, scope: &Scope) -> Vec<Term> {
        let written: Vec<_> = scope.homes.iter().flatten().map(|home| home.buffer).collect();
        let buffer = match self.random.u32(..3) {
            _ if self.is_wild() => self.random.usize(..BUFFERS),
            0 | 1 if !written.is_empty() => self.pick(&written),
            _ => BUFFERS - 1,
        };
        let mut terms = vec![Term::Load(self.element(buffer, scope))];
        terms.extend(scope.values.last().cloned());
        if scope.depth > 0 {
            terms.push(Term::Counter(self.random.usize(..scope.depth)));
        }
        terms
    }

    fn element(&mut self, buffer: usize, scope: &Scope) -> Element {
        let mut element = scope.homes[buffer].clone().unwrap_or_else(|| self.new_element(buffer, scope));
        for subscript in &mut element.subscripts {
            if self.is_wild() {
                *subscript = match self.random.u32(..5) {
                    0 => self.affine(scope),
                    1 => subscript.clone().with(Arithmetic::Add, Expr::Symbol(1)),
                    _ => subscript.clone().plus(self.pick(&[-2, -1, 1, 1, 2, 40])),
                };
            }
        }
        element
    }

    /// Mostly a counter of its own for each subscript.
    fn new_element(&mut self, buffer: usize, scope: &Scope) -> Element {
        let mut counters = scope.counters.clone();
        if self.chance(40) {
            self.random.shuffle(&mut counters);
        }
        let mut subscripts = Vec::new();
        for _ in 0..self.program.ranks[buffer] {
            let Some(counter) = counters.pop().map(Expr::Counter) else {
                subscripts.push(Expr::Number(self.random.i64(0..2)));
                continue;
            };
            subscripts.push(match (self.random.u32(..12), counters.last()) {
                (0, _) => counter.times(self.pick(&[2, 3, -1])),
                (1 | 2, Some(&outer)) => {
                    let stride = self.pick(&[Expr::Symbol(0), Expr::Number(8), Expr::Number(33)]);
                    Expr::Counter(outer).with(Arithmetic::Mul, stride).with(Arithmetic::Add, counter)
                }
                _ => counter,
            });
        }
        subscripts.reverse();
        Element { buffer, subscripts }
    }

    fn counter(&mut self, scope: &Scope) -> Expr {
        if scope.depth == 0 { Expr::Symbol(1) } else { Expr::Counter(self.random.usize(..scope.depth)) }
    }

    fn affine(&mut self, scope: &Scope) -> Expr {
        let mut expr = self.counter(scope).times(self.pick(&[1, 1, 2, -1]));
        if self.chance(40) {
            expr = expr.with(Arithmetic::Add, self.counter(scope).times(self.pick(&[1, -1, -2])));
        }
        expr = expr.plus(self.random.i64(-4..5));
        if self.chance(35) {
            let division = self.pick(&[Arithmetic::Mod, Arithmetic::FloorDiv, Arithmetic::CeilDiv]);
            expr = expr.with(division, Expr::Number(self.pick(&[2, 3, 8])));
        }
        expr
    }
}
