//! Random graphs of elementwise ops on `i32` tensors, each evaluated as it is written.
//!
//! A program has three *axes*, each of one size. Every dimension and every loop is along an axis, so
//! an op can read any tensor: each dimension by a loop along the same axis, or else by a constant.

use fastrand::Rng;
use std::fmt::Write;

const SIZES: [usize; 8] = [0, 1, 1, 2, 3, 5, 16, 19];

pub struct Program {
    pub text: String,
    pub arguments: Vec<Tensor>,
    pub results: Vec<Tensor>,
}

#[derive(Clone)]
pub struct Tensor {
    name: String,
    axes: Vec<usize>,
    pub shape: Vec<usize>,
    /// Row-major.
    pub elements: Vec<i32>,
}

#[derive(Clone, Copy)]
struct Axis {
    size: usize,
    is_static: bool,
}

#[derive(Clone, Copy)]
enum Subscript {
    Loop(usize),
    Constant(usize),
}

/// A tensor, and the element of it that an iteration has.
struct Operand {
    tensor: Tensor,
    subscripts: Vec<Subscript>,
}

/// What a body does to its running value, which starts at 7.
#[derive(Clone, Copy)]
enum Term {
    /// Triples it and adds this argument of the body.
    Argument(usize),
    /// Adds this loop's counter.
    Counter(usize),
    /// Divides it by 3, which is costly.
    Divide,
}

struct Writer {
    random: Rng,
    axes: [Axis; 3],
    tensors: Vec<Tensor>,
    code: String,
    names: usize,
}

impl Program {
    pub fn generate(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let axes = [(); 3]
            .map(|()| Axis { size: SIZES[random.usize(..SIZES.len())], is_static: random.u8(..3) > 0 });
        let mut writer = Writer { random, axes, tensors: Vec::new(), code: String::new(), names: 0 };

        // The first argument has every axis, so that every size can be asked for.
        writer.add_argument(vec![0, 1, 2]);
        for _ in 0..writer.random.usize(1..4) {
            let axes = writer.random_axes();
            writer.add_argument(axes);
        }
        let arguments = writer.tensors.clone();
        for _ in 0..writer.random.usize(1..9) {
            writer.add_op();
        }
        let mut results = vec![writer.tensors[writer.tensors.len() - 1].clone()];
        for _ in 0..writer.random.usize(..3) {
            results.push(writer.any_tensor());
        }
        Self { text: writer.function(&arguments, &results), arguments, results }
    }
}

impl Operand {
    fn position(&self, counters: &[usize]) -> usize {
        let mut position = 0;
        for (&subscript, &size) in self.subscripts.iter().zip(&self.tensor.shape) {
            position = position * size
                + match subscript {
                    Subscript::Loop(counter) => counters[counter],
                    Subscript::Constant(constant) => constant,
                };
        }
        position
    }

    fn map(&self, loops: usize) -> String {
        let subscripts = self.subscripts.iter().map(|subscript| match subscript {
            Subscript::Loop(counter) => format!("d{counter}"),
            Subscript::Constant(constant) => constant.to_string(),
        });
        format!(
            "affine_map<({}) -> ({})>",
            list((0..loops).map(|counter| format!("d{counter}"))),
            list(subscripts)
        )
    }
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

fn static_type(tensor: &Tensor) -> String {
    format!("tensor<{}i32>", tensor.shape.iter().map(|size| format!("{size}x")).collect::<String>())
}

/// Every combination of counters below these sizes.
fn iterations(sizes: &[usize]) -> Vec<Vec<usize>> {
    let mut all = vec![Vec::new()];
    for &size in sizes {
        all = all
            .iter()
            .flat_map(|outer| (0..size).map(move |counter| [&outer[..], &[counter]].concat()))
            .collect();
    }
    all
}

impl Writer {
    fn name(&mut self) -> String {
        self.names += 1;
        format!("%v{}", self.names)
    }

    fn value(&mut self, op: String) -> String {
        let name = self.name();
        _ = writeln!(self.code, "{name} = {op}");
        name
    }

    fn type_of(&self, tensor: &Tensor) -> String {
        let size = |&axis: &usize| match self.axes[axis] {
            Axis { size, is_static: true } => format!("{size}x"),
            Axis { is_static: false, .. } => "?x".into(),
        };
        format!("tensor<{}i32>", tensor.axes.iter().map(size).collect::<String>())
    }

    fn random_axes(&mut self) -> Vec<usize> {
        (0..self.random.usize(..4)).map(|_| self.random.usize(..3)).collect()
    }

    /// More often a late one, which makes chains.
    fn any_tensor(&mut self) -> Tensor {
        let count = self.tensors.len();
        self.tensors[self.random.usize(..count).max(self.random.usize(..count))].clone()
    }

    fn zeros(&self, name: String, axes: Vec<usize>) -> Tensor {
        let shape: Vec<_> = axes.iter().map(|&axis| self.axes[axis].size).collect();
        Tensor { name, axes, elements: vec![0; shape.iter().product()], shape }
    }

    fn add_argument(&mut self, axes: Vec<usize>) {
        let name = self.name();
        let mut tensor = self.zeros(name, axes);
        tensor.elements.fill_with(|| self.random.i32(-1000..1000));
        self.tensors.push(tensor);
    }

    /// Its run-time sizes are those of the latest tensors along the same axes.
    fn empty(&mut self, axes: Vec<usize>) -> Tensor {
        let mut sizes = Vec::new();
        for &axis in axes.iter().filter(|&&axis| !self.axes[axis].is_static).collect::<Vec<_>>() {
            let like =
                self.tensors.iter().rfind(|tensor| tensor.axes.contains(&axis)).expect("the first").clone();
            let dimension = like.axes.iter().position(|&other| other == axis).expect("the axis");
            let dimension = self.value(format!("arith.constant {dimension} : index"));
            sizes.push(self.value(format!(
                "tensor.dim {}, {dimension} : {}",
                like.name,
                self.type_of(&like)
            )));
        }
        let mut tensor = self.zeros(String::new(), axes);
        tensor.name = self.value(format!("tensor.empty({}) : {}", list(sizes), self.type_of(&tensor)));
        tensor
    }

    /// `None` if the tensor has no elements, and no loop runs along its empty dimension.
    fn input(&mut self, loops: &[usize]) -> Option<Operand> {
        let tensor = self.any_tensor();
        let mut subscripts = Vec::new();
        for &axis in &tensor.axes {
            let along: Vec<_> = (0..loops.len()).filter(|&counter| loops[counter] == axis).collect();
            subscripts.push(match self.random.choice(along) {
                Some(counter) => Subscript::Loop(counter),
                None => Subscript::Constant(self.random.choice(0..self.axes[axis].size)?),
            });
        }
        Some(Operand { tensor, subscripts })
    }

    /// A result's first value, with the loops in any order. Adds a term if it has elements to read.
    fn output(&mut self, loops: &[usize], argument: usize, terms: &mut Vec<Term>) -> Operand {
        let mut order: Vec<_> = (0..loops.len()).collect();
        self.random.shuffle(&mut order);
        let axes: Vec<_> = order.iter().map(|&counter| loops[counter]).collect();
        let existing = self.tensors.iter().rfind(|tensor| tensor.axes == axes).cloned();
        let tensor = match existing.filter(|_| self.random.bool()) {
            Some(tensor) => {
                terms.extend(self.random.bool().then_some(Term::Argument(argument)));
                tensor
            }
            None => self.empty(axes),
        };
        Operand { tensor, subscripts: order.into_iter().map(Subscript::Loop).collect() }
    }

    fn add_op(&mut self) {
        let loops = if self.random.bool() { self.any_tensor().axes } else { self.random_axes() };
        let mut operands: Vec<_> = (0..self.random.usize(..4)).filter_map(|_| self.input(&loops)).collect();
        let inputs = operands.len();
        let mut terms: Vec<_> = (0..inputs).map(Term::Argument).collect();
        for _ in 0..if self.random.u8(..5) == 0 { 2 } else { 1 } {
            let output = self.output(&loops, operands.len(), &mut terms);
            operands.push(output);
        }
        terms.extend(self.random.choice(0..loops.len()).map(Term::Counter));
        terms.extend(vec![Term::Divide; self.random.usize(..3)]);
        self.random.shuffle(&mut terms);

        let name = self.write_op(loops.len(), &operands, inputs, &terms);
        let sizes: Vec<_> = loops.iter().map(|&axis| self.axes[axis].size).collect();
        for (result, output) in operands[inputs..].iter().enumerate() {
            let mut tensor = self.zeros(format!("{name}#{result}"), output.tensor.axes.clone());
            for counters in iterations(&sizes) {
                // Each result adds its own number, so that they differ.
                let element = evaluate(&terms, &operands, &counters).wrapping_add(result as i32);
                tensor.elements[output.position(&counters)] = element;
            }
            self.tensors.push(tensor);
        }
    }

    fn write_op(&mut self, loops: usize, operands: &[Operand], inputs: usize, terms: &[Term]) -> String {
        let outputs = &operands[inputs..];
        let types = |operands: &[Operand]| list(operands.iter().map(|operand| self.type_of(&operand.tensor)));
        let clause = |word: &str, operands: &[Operand]| match operands {
            [] => String::new(),
            _ => format!(
                "{word}({} : {})",
                list(operands.iter().map(|o| o.tensor.name.clone())),
                types(operands)
            ),
        };
        let header = format!(
            "linalg.generic {{indexing_maps = [{}], iterator_types = [{}]}} {} {}",
            list(operands.iter().map(|operand| operand.map(loops))),
            list(vec!["\"parallel\"".to_owned(); loops]),
            clause("ins", &operands[..inputs]),
            clause("outs", outputs),
        );
        let result_types = types(outputs);

        let name = self.name();
        let arguments = list((0..operands.len()).map(|position| format!("%a{position}: i32")));
        _ = writeln!(self.code, "{name}:{} = {header} {{\n^body({arguments}):", outputs.len());
        let mut value = self.value("arith.constant 7 : i32".into());
        for &term in terms {
            value = self.write_term(term, &value);
        }
        let yielded = [value.clone(), self.value(format!("arith.addi {value}, %one : i32"))];
        let yielded = list(yielded.into_iter().take(outputs.len()));
        let element_types = list(vec!["i32".to_owned(); outputs.len()]);
        _ = writeln!(self.code, "linalg.yield {yielded} : {element_types}\n}} -> ({result_types})");
        name
    }

    fn write_term(&mut self, term: Term, value: &str) -> String {
        match term {
            Term::Argument(position) => {
                let tripled = self.value(format!("arith.muli {value}, %three : i32"));
                self.value(format!("arith.addi {tripled}, %a{position} : i32"))
            }
            Term::Counter(counter) => {
                let index = self.value(format!("linalg.index {counter} : index"));
                let number = self.value(format!("arith.index_cast {index} : index to i32"));
                self.value(format!("arith.addi {value}, {number} : i32"))
            }
            Term::Divide => self.value(format!("arith.divsi {value}, %three : i32")),
        }
    }

    fn function(&mut self, arguments: &[Tensor], results: &[Tensor]) -> String {
        let mut returned = Vec::new();
        for tensor in results {
            let cast =
                format!("tensor.cast {} : {} to {}", tensor.name, self.type_of(tensor), static_type(tensor));
            returned.push(self.value(cast));
        }
        let parameters =
            list(arguments.iter().map(|tensor| format!("{}: {}", tensor.name, self.type_of(tensor))));
        let types = list(results.iter().map(static_type));
        format!(
            "func.func @f({parameters}) -> ({types}) {{\n%one = arith.constant 1 : i32\n\
             %three = arith.constant 3 : i32\n{}return {} : {types}\n}}",
            self.code,
            list(returned),
        )
    }
}

fn evaluate(terms: &[Term], operands: &[Operand], counters: &[usize]) -> i32 {
    let mut value = 7i32;
    for &term in terms {
        value = match term {
            Term::Argument(position) => {
                let operand = &operands[position];
                value.wrapping_mul(3).wrapping_add(operand.tensor.elements[operand.position(counters)])
            }
            Term::Counter(counter) => value.wrapping_add(counters[counter] as i32),
            Term::Divide => value / 3,
        };
    }
    value
}
