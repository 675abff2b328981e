//! The text of a function on tensors, and the tensors that it has so far.

use super::numbers::{ELEMENTS, Element, SMALL};
use fastrand::Rng;
use std::fmt::{Display, Write};

const SIZES: [usize; 22] = [0, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 8, 9, 12, 13, 16, 17, 33, 40, 70, 300];
/// A row that several blocks share.
const LONG_ROW: usize = 8300;
/// Most of these give threads whole runs, and the others leave tails.
const WIDE_SIZES: [usize; 20] =
    [1, 2, 4, 4, 8, 8, 16, 24, 32, 33, 36, 64, 64, 96, 128, 130, 256, 512, 1001, 2048];

/// How large the tensors of a graph are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scale {
    Small,
    /// Enough for wide accesses and tiles.
    Wide,
    /// Enough that a thread takes several runs.
    Huge,
}

impl Scale {
    /// Of one op.
    pub fn most_iterations(self) -> usize {
        match self {
            Self::Small => 2 * LONG_ROW,
            Self::Wide => 70_000,
            Self::Huge => 600_000,
        }
    }
}

#[derive(Clone)]
pub struct Tensor {
    pub name: String,
    pub shape: Vec<usize>,
    /// For each dimension, whether its type has its size.
    pub is_static: Vec<bool>,
    pub element: Element,
    /// No element has a greater magnitude, unless it is an integer.
    pub bound: i64,
}

impl Tensor {
    pub fn ty(&self) -> String {
        let size = |(size, &is_static): (&usize, _)| if is_static { format!("{size}x") } else { "?x".into() };
        format!(
            "tensor<{}{}>",
            self.shape.iter().zip(&self.is_static).map(size).collect::<String>(),
            self.element
        )
    }

    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    pub fn count(&self) -> usize {
        self.shape.iter().product()
    }
}

pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// Such as `%a, %b : tensor<f32>, tensor<i1>`.
pub fn typed(tensors: &[&Tensor]) -> String {
    format!(
        "{} : {}",
        list(tensors.iter().map(|tensor| &tensor.name)),
        list(tensors.iter().map(|tensor| tensor.ty()))
    )
}

pub struct Writer {
    pub random: Rng,
    /// Those that the next op may read.
    pub tensors: Vec<Tensor>,
    /// The linalg and tensor ops so far, without the empty tensors.
    pub ops: usize,
    pub scale: Scale,
    /// Whether arguments are moved to memory that is not aligned, or has gaps, before ops read them.
    displaces: bool,
    /// Whether some sizes are known only at run time.
    has_dynamic_sizes: bool,
    parameters: Vec<String>,
    /// As `run --args` takes them.
    pub arguments: Vec<String>,
    code: String,
    names: usize,
}

impl Writer {
    pub fn new(seed: u64, scale: Scale) -> Self {
        let mut random = Rng::with_seed(seed);
        Self {
            scale,
            displaces: scale != Scale::Small && random.bool(),
            has_dynamic_sizes: random.bool(),
            parameters: vec!["%zero: index".into(), "%number: i32".into()],
            arguments: vec!["0".into(), random.i32(0..7).to_string()],
            code: "%three = arith.constant 3 : i32\n%seven = arith.constant 7 : i32\n".into(),
            random,
            tensors: Vec::new(),
            ops: 0,
            names: 0,
        }
    }

    pub fn finish(&self, results: &[&Tensor]) -> String {
        let types = list(results.iter().map(|result| result.ty()));
        format!(
            "func.func @f({}) -> ({types}) {{\n{}return {}\n}}\n",
            list(&self.parameters),
            self.code,
            typed(results)
        )
    }

    pub fn name(&mut self) -> String {
        self.names += 1;
        format!("%v{}", self.names)
    }

    pub fn line(&mut self, text: impl Display) {
        _ = writeln!(self.code, "{text}");
    }

    pub fn value(&mut self, op: String) -> String {
        let name = self.name();
        self.line(format!("{name} = {op}"));
        name
    }

    /// Writes an op whose result is like `tensor`, and offers that to later ops.
    pub fn define(&mut self, tensor: Tensor, op: String) -> Tensor {
        let name = self.value(op);
        self.offer(Tensor { name, ..tensor })
    }

    pub fn offer(&mut self, tensor: Tensor) -> Tensor {
        self.ops += 1;
        self.tensors.push(tensor.clone());
        tensor
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.random.usize(..items.len())].clone()
    }

    pub fn any_element(&mut self) -> Element {
        self.pick(&ELEMENTS)
    }

    /// One that keeps a loop nest with `others` iterations small.
    pub fn any_size(&mut self, others: usize) -> usize {
        let most = self.scale.most_iterations() / others.max(1);
        let scale = self.scale;
        let size = match scale {
            _ if self.one_in(30) => LONG_ROW,
            Scale::Small => self.pick(&SIZES),
            Scale::Huge if self.one_in(3) => {
                most / self.pick(&[1, 1, 2, 9]) / 4 * 4 + self.pick(&[0, 0, 0, 1])
            }
            Scale::Wide | Scale::Huge => self.pick(&WIDE_SIZES),
        };
        if size <= most { size } else { 1 }
    }

    pub fn any_shape(&mut self) -> Vec<usize> {
        let mut shape = Vec::new();
        for _ in 0..self.pick(&[0, 1, 1, 2, 2, 2, 2, 3, 3, 4]) {
            shape.push(self.any_size(shape.iter().map(|&size: &usize| size.max(1)).product()));
        }
        self.random.shuffle(&mut shape);
        shape
    }

    /// More often a late one, which makes chains.
    pub fn any_tensor(&mut self) -> Tensor {
        if self.tensors.is_empty() || self.one_in(12) {
            let (shape, element) = (self.any_shape(), self.any_element());
            return self.input(&shape, element);
        }
        let count = self.tensors.len();
        let position = if self.random.bool() { count - 1 } else { self.random.usize(..count) };
        self.tensors[position].clone()
    }

    /// One of this shape, and of this element if one is given: from those so far, or else a new input.
    pub fn tensor_of(&mut self, shape: &[usize], element: Option<Element>) -> Tensor {
        let fits = |tensor: &&Tensor| {
            tensor.shape == shape && element.is_none_or(|element| tensor.element == element)
        };
        let fitting: Vec<_> = self.tensors.iter().filter(fits).cloned().collect();
        if !fitting.is_empty() && !self.one_in(5) {
            return self.pick(&fitting);
        }
        let element = element.unwrap_or_else(|| self.any_element());
        self.input(shape, element)
    }

    /// A tensor that is not defined yet.
    pub fn like(&mut self, shape: &[usize], element: Element) -> Tensor {
        let is_static = shape.iter().map(|_| !self.has_dynamic_sizes || self.random.bool()).collect();
        Tensor { name: String::new(), shape: shape.to_vec(), is_static, element, bound: SMALL }
    }

    /// An argument or a constant.
    fn input(&mut self, shape: &[usize], element: Element) -> Tensor {
        let mut tensor = self.like(shape, element);
        let least = if element == Element::Integer(1) { 0 } else { -SMALL };
        let most = if element == Element::Integer(1) { 1 } else { SMALL };
        let numbers: Vec<_> = (0..tensor.count()).map(|_| self.random.i64(least..=most)).collect();
        if !numbers.is_empty() && self.one_in(6) {
            tensor.is_static.fill(true);
            let is_listed = shape.len() == 1 && numbers.len() < 20 && self.random.bool();
            let literals = numbers.iter().map(|&number| element.literal(number));
            let dense = if is_listed { format!("[{}]", list(literals)) } else { element.literal(numbers[0]) };
            tensor.name = self.value(format!("arith.constant dense<{dense}> : {}", tensor.ty()));
        } else {
            tensor.name = self.name();
            self.parameters.push(format!("{}: {}", tensor.name, tensor.ty()));
            let numbers = if numbers.is_empty() { "0".into() } else { list(numbers).replace(", ", ":") };
            self.arguments.push(format!("{}={numbers}", list(shape).replace(", ", "x")));
            if self.displaces && !self.one_in(4) {
                tensor.name = self.displaced(&tensor);
            }
        }
        self.tensors.push(tensor.clone());
        tensor
    }

    pub fn index(&mut self, number: usize) -> String {
        self.value(format!("arith.constant {number} : index"))
    }

    /// A number that is known only at run time: the size of some tensor if one has it.
    pub fn run_time(&mut self, number: usize) -> String {
        let place =
            |tensor: &Tensor| Some((tensor.clone(), tensor.shape.iter().position(|&size| size == number)?));
        match self.tensors.iter().rev().find_map(place).filter(|_| !self.one_in(6)) {
            Some((tensor, dimension)) => {
                let dimension = self.index(dimension);
                self.value(format!("tensor.dim {}, {dimension} : {}", tensor.name, tensor.ty()))
            }
            None => {
                let constant = self.index(number);
                self.value(format!("arith.addi %zero, {constant} : index"))
            }
        }
    }

    /// A number as an op lists it: itself, or else a value.
    pub fn listed(&mut self, number: usize, is_static: bool) -> String {
        if is_static { number.to_string() } else { self.run_time(number) }
    }

    /// Likewise, at random.
    pub fn any_listed(&mut self, number: usize) -> String {
        let is_static = !self.has_dynamic_sizes || self.random.bool();
        self.listed(number, is_static)
    }

    /// The operands for a tensor's run-time sizes.
    pub fn dynamic_sizes(&mut self, tensor: &Tensor) -> String {
        let dynamic = (0..tensor.rank()).filter(|&dimension| !tensor.is_static[dimension]);
        list(dynamic.map(|dimension| self.run_time(tensor.shape[dimension])).collect::<Vec<_>>())
    }

    pub fn empty(&mut self, shape: &[usize], element: Element) -> Tensor {
        let tensor = self.like(shape, element);
        let sizes = self.dynamic_sizes(&tensor);
        Tensor { name: self.value(format!("tensor.empty({sizes}) : {}", tensor.ty())), ..tensor }
    }
}
