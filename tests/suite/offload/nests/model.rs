//! Runs a nest in order, and watches which of its loops are parallel in that run.

use super::program::{
    Arithmetic, BUFFERS, Carried, Combiner, Element, Expr, Loop, Node, Passing, Program, Term,
};
use std::collections::{BTreeMap, HashMap};

/// A nest whose run or whose buffers are larger is not used.
const MOST_ACCESSES: usize = 40_000;
const MOST_ELEMENTS: i64 = 100_000;

/// What a value is multiplied by before each term is added.
pub const MIXER: i32 = 3;

/// The buffers' sizes, and where their subscripts start.
#[derive(Clone, Default)]
pub struct Shapes {
    /// The least subscript along each dimension. The text subtracts it.
    pub least: [Vec<i64>; BUFFERS],
    pub sizes: [Vec<i64>; BUFFERS],
}

impl Shapes {
    /// Finds them by a dry run.
    pub fn of(program: &Program) -> Option<Self> {
        let mut machine = Machine::new(program, None);
        machine.block(&program.body)?;
        let mut reached = machine.reached;
        if let Passing::Overlapping(_) = program.passing {
            reached[0] = [reached[0].as_slice(), reached[1].as_slice()].concat();
            reached[1] = reached[0].clone();
        }
        let mut shapes = Self::default();
        for (buffer, reached) in reached.iter().enumerate() {
            for axis in 0..program.ranks[buffer] {
                let along = || reached.iter().map(|subscripts| subscripts[axis]);
                let least = along().min().unwrap_or(0);
                shapes.least[buffer].push(least);
                shapes.sizes[buffer].push(along().max().unwrap_or(0) - least + 1);
            }
        }
        let fits = |buffer| shapes.of_argument(program, buffer).iter().product::<i64>() <= MOST_ELEMENTS;
        (0..BUFFERS).all(fits).then_some(shapes)
    }

    /// The shape of an argument of the entry function. The first holds both of two overlapping views.
    pub fn of_argument(&self, program: &Program, buffer: usize) -> Vec<i64> {
        let mut shape = self.sizes[buffer].clone();
        if let (0, Passing::Overlapping(rows)) = (buffer, program.passing) {
            shape[0] += rows;
        }
        shape
    }
}

/// What a run gives.
pub struct Run {
    pub memory: Vec<Vec<i32>>,
    /// For each loop, whether no two iterations met in memory.
    pub is_independent: Vec<bool>,
    /// Whether it ever had two iterations.
    pub has_several: Vec<bool>,
    /// How many accesses were made under each list of loops.
    pub work: BTreeMap<Vec<usize>, u64>,
}

pub fn run(program: &Program, shapes: &Shapes, memory: Vec<Vec<i32>>) -> Run {
    let mut machine = Machine::new(program, Some(shapes));
    machine.run.memory = memory;
    machine.block(&program.body).expect("a nest that had a dry run");
    machine.run
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Address {
    argument: usize,
    offset: usize,
}

struct Touch {
    address: Address,
    writes: bool,
}

struct Machine<'p> {
    program: &'p Program,
    /// `None` in a dry run, which touches no memory.
    shapes: Option<&'p Shapes>,
    reached: [Vec<Vec<i64>>; BUFFERS],
    counters: Vec<i64>,
    loops: Vec<usize>,
    /// A named number has one element.
    named: HashMap<usize, Vec<i32>>,
    touches: Vec<Touch>,
    run: Run,
}

impl<'p> Machine<'p> {
    fn new(program: &'p Program, shapes: Option<&'p Shapes>) -> Self {
        let run = Run {
            memory: Vec::new(),
            is_independent: vec![true; program.loops],
            has_several: vec![false; program.loops],
            work: BTreeMap::new(),
        };
        Self {
            program,
            shapes,
            reached: Default::default(),
            counters: Vec::new(),
            loops: Vec::new(),
            named: HashMap::new(),
            touches: Vec::new(),
            run,
        }
    }

    /// `None` if the run is too long.
    fn block(&mut self, nodes: &[Node]) -> Option<()> {
        for node in nodes {
            match node {
                Node::Store { to, value } => {
                    let value = self.value(value);
                    if let Some(Address { argument, offset }) = self.touch(to, true) {
                        self.run.memory[argument][offset] = value;
                    }
                }
                Node::Let { name, value } => {
                    let value = self.value(value);
                    self.named.insert(*name, vec![value]);
                }
                Node::Scratch { name, length, value } => {
                    let value = self.value(value);
                    self.named.insert(*name, (0..*length as i32).map(|index| value ^ index).collect());
                }
                Node::If { test, is_equality, then, otherwise } => {
                    let holds = if *is_equality { self.index(test) == 0 } else { self.index(test) >= 0 };
                    self.block(if holds { then } else { otherwise })?;
                }
                Node::Loop(each) => self.repeat(each)?,
            }
        }
        (self.reached.iter().map(Vec::len).sum::<usize>() <= MOST_ACCESSES).then_some(())
    }

    fn repeat(&mut self, each: &Loop) -> Option<()> {
        let lower = each.lower.iter().map(|bound| self.index(bound)).max()?;
        let upper = each.upper.iter().map(|bound| self.index(bound)).min()?;
        let mut carried = 0i32;
        // Whether an earlier iteration wrote each address that any touched.
        let mut earlier = HashMap::<Address, bool>::new();
        self.loops.push(each.id);
        for counter in (lower..upper).step_by(each.step as usize) {
            let first_touch = self.touches.len();
            self.counters.push(counter);
            self.block(&each.body)?;
            if let Some(Carried { combiner, value, .. }) = &each.carried {
                let value = self.value(value);
                carried = match combiner {
                    Combiner::Add => carried.wrapping_add(value),
                    Combiner::Xor => carried ^ value,
                    Combiner::Greatest => carried.max(value),
                    Combiner::Subtract => value.wrapping_sub(carried),
                };
                self.run.is_independent[each.id] &= *combiner != Combiner::Subtract;
            }
            self.counters.pop();

            let own = &self.touches[first_touch..];
            let meets =
                |touch: &Touch| earlier.get(&touch.address).is_some_and(|&wrote| wrote || touch.writes);
            self.run.is_independent[each.id] &= !own.iter().any(meets);
            self.run.has_several[each.id] |= counter > lower;
            own.iter().for_each(|touch| *earlier.entry(touch.address).or_default() |= touch.writes);
        }
        self.loops.pop();
        self.named.extend(each.carried.as_ref().map(|result| (result.name, vec![carried])));
        Some(())
    }

    fn value(&mut self, terms: &[Term]) -> i32 {
        let mut value = 0i32;
        for term in terms {
            value = value.wrapping_mul(MIXER).wrapping_add(match term {
                Term::Load(element) => {
                    self.touch(element, false).map_or(0, |at| self.run.memory[at.argument][at.offset])
                }
                Term::Counter(depth) => self.counters[*depth] as i32,
                Term::Named(name) => self.named[name][0],
                Term::Scratch { name, index } => self.named[name][self.index(index) as usize],
            });
        }
        value
    }

    fn touch(&mut self, Element { buffer, subscripts }: &Element, writes: bool) -> Option<Address> {
        let mut subscripts: Vec<_> = subscripts.iter().map(|subscript| self.index(subscript)).collect();
        let Some(shapes) = self.shapes else {
            self.reached[*buffer].push(subscripts);
            return None;
        };
        let mut argument = *buffer;
        if let (1, Passing::Overlapping(rows)) = (argument, self.program.passing) {
            argument = 0;
            subscripts[0] += rows;
        }
        let mut offset = 0;
        for (axis, subscript) in subscripts.into_iter().enumerate() {
            offset = offset * shapes.sizes[*buffer][axis] + subscript - shapes.least[*buffer][axis];
        }
        let address = Address { argument, offset: offset as usize };
        self.touches.push(Touch { address, writes });
        *self.run.work.entry(self.loops.clone()).or_default() += 1;
        Some(address)
    }

    fn index(&self, expr: &Expr) -> i64 {
        match expr {
            Expr::Number(number) => *number,
            Expr::Counter(depth) => self.counters[*depth],
            Expr::Symbol(symbol) => self.program.symbols[*symbol],
            Expr::Binary(arithmetic, operands) => {
                let (left, right) = (self.index(&operands[0]), self.index(&operands[1]));
                match arithmetic {
                    Arithmetic::Add => left + right,
                    Arithmetic::Mul => left * right,
                    Arithmetic::Mod => left.rem_euclid(right),
                    Arithmetic::FloorDiv => left.div_euclid(right),
                    Arithmetic::CeilDiv => -(-left).div_euclid(right),
                }
            }
        }
    }
}
