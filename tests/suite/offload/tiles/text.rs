//! Writes a function on tensors whose dimensions are named by letters.

use anyhow::Result;
use std::{collections::BTreeMap, fmt::Write};
use warpbound::run::{Array, Element};

/// An argument.
#[derive(Clone)]
pub struct Input {
    pub shape: Vec<usize>,
    element: Element,
    /// Row-major, and exact in its type.
    numbers: Vec<f64>,
    axes: String,
}

#[derive(Clone)]
pub struct Tensor {
    name: String,
    /// A letter for each dimension.
    pub axes: String,
    pub element: &'static str,
}

#[derive(Clone, Copy)]
pub struct Axis {
    pub size: usize,
    pub is_static: bool,
}

pub struct Function {
    axes: BTreeMap<char, Axis>,
    parameters: Vec<Tensor>,
    pub inputs: Vec<Input>,
    code: String,
    names: usize,
}

impl Input {
    /// The element at a position along each of these axes, which must include its own.
    pub fn at(&self, axes: &str, positions: &[usize]) -> f64 {
        let along = |axis: char| positions[axes.find(axis).expect("one of the axes")];
        self.numbers
            [self.axes.chars().zip(&self.shape).fold(0, |flat, (axis, size)| flat * size + along(axis))]
    }

    pub fn array(&self) -> Result<Array> {
        let bytes_of =
            |&number: &f64| self.element.encode(number).to_le_bytes()[..self.element.size()].to_vec();
        Ok(Array::from_bytes(self.element, &self.shape, self.numbers.iter().flat_map(bytes_of).collect())?)
    }
}

pub fn numbers_of(array: &Array) -> Vec<f64> {
    let bits = |bytes: &[u8]| bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
    array.bytes().chunks(array.element().size()).map(|bytes| array.element().decode(bits(bytes))).collect()
}

/// The nearest number of a type.
pub fn rounded(number: f64, element: &str) -> f64 {
    let element = Element::named(element).expect("a type of numbers");
    element.decode(element.encode(number))
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

impl Function {
    pub fn new(axes: impl IntoIterator<Item = (char, Axis)>) -> Self {
        Self {
            axes: axes.into_iter().collect(),
            parameters: Vec::new(),
            inputs: Vec::new(),
            code: String::new(),
            names: 0,
        }
    }

    /// Every position along some axes, in row-major order.
    pub fn positions(&self, axes: &str) -> Vec<Vec<usize>> {
        axes.chars().fold(vec![Vec::new()], |all, axis| {
            let longer = |outer: &Vec<usize>| {
                (0..self.axes[&axis].size).map(|last| [&outer[..], &[last]].concat()).collect::<Vec<_>>()
            };
            all.iter().flat_map(longer).collect()
        })
    }

    pub fn ty(&self, tensor: &Tensor) -> String {
        let size = |axis: char| match self.axes[&axis] {
            Axis { size, is_static: true } => format!("{size}x"),
            Axis { is_static: false, .. } => "?x".into(),
        };
        format!("tensor<{}{}>", tensor.axes.chars().map(size).collect::<String>(), tensor.element)
    }

    fn typed(&self, tensors: &[&Tensor]) -> String {
        let names = list(tensors.iter().map(|tensor| tensor.name.clone()));
        format!("{names} : {}", list(tensors.iter().map(|tensor| self.ty(tensor))))
    }

    fn value(&mut self, op: String) -> String {
        self.names += 1;
        _ = writeln!(self.code, "%v{} = {op}", self.names);
        format!("%v{}", self.names)
    }

    /// Adds an argument, with a number for each position.
    pub fn input(
        &mut self,
        axes: &str,
        element: &'static str,
        mut number: impl FnMut(&[usize]) -> f64,
    ) -> (Tensor, Input) {
        let tensor = Tensor { name: format!("%arg{}", self.inputs.len()), axes: axes.into(), element };
        let input = Input {
            shape: axes.chars().map(|axis| self.axes[&axis].size).collect(),
            element: Element::named(element).expect("a type of numbers"),
            numbers: self.positions(axes).iter().map(|position| rounded(number(position), element)).collect(),
            axes: axes.into(),
        };
        self.parameters.push(tensor.clone());
        self.inputs.push(input.clone());
        (tensor, input)
    }

    fn empty(&mut self, axes: &str, element: &'static str) -> Tensor {
        let mut sizes = Vec::new();
        for axis in axes.chars() {
            if !self.axes[&axis].is_static {
                let like = self
                    .parameters
                    .iter()
                    .find(|tensor| tensor.axes.contains(axis))
                    .expect("an argument")
                    .clone();
                let dimension =
                    self.value(format!("arith.constant {} : index", like.axes.find(axis).unwrap_or(0)));
                sizes.push(self.value(format!("tensor.dim {}, {dimension} : {}", like.name, self.ty(&like))));
            }
        }
        let tensor = Tensor { name: String::new(), axes: axes.into(), element };
        Tensor { name: self.value(format!("tensor.empty({}) : {}", list(sizes), self.ty(&tensor))), ..tensor }
    }

    /// A tensor full of a constant, which is written as an attribute is.
    pub fn filled(&mut self, axes: &str, element: &'static str, constant: &str) -> Tensor {
        let empty = self.empty(axes, element);
        let constant = self.value(format!("arith.constant {constant} : {element}"));
        self.named("fill", &format!("{constant} : {element}"), &empty)
    }

    fn named(&mut self, op: &str, inputs: &str, output: &Tensor) -> Tensor {
        let name = self.value(format!(
            "linalg.{op} ins({inputs}) outs({}) -> {}",
            self.typed(&[output]),
            self.ty(output)
        ));
        Tensor { name, ..output.clone() }
    }

    pub fn batch_matmul(&mut self, left: &Tensor, right: &Tensor, initial: &Tensor) -> Tensor {
        self.named("batch_matmul", &self.typed(&[left, right]), initial)
    }

    /// Along the last dimension.
    pub fn softmax(&mut self, scores: &Tensor) -> Tensor {
        let output = self.empty(&scores.axes, scores.element);
        self.named(&format!("softmax dimension({})", scores.axes.len() - 1), &self.typed(&[scores]), &output)
    }

    /// With its dimensions in this order.
    pub fn arranged(&mut self, tensor: &Tensor, axes: &str) -> Tensor {
        if tensor.axes == axes { tensor.clone() } else { self.map(&[tensor], axes, tensor.element, "%x0") }
    }

    /// In another width.
    pub fn cast(&mut self, tensor: &Tensor, element: &'static str) -> Tensor {
        let size = |name: &str| Element::named(name).map(Element::size);
        let op = match (element.starts_with('i'), size(tensor.element) < size(element)) {
            _ if tensor.element == element => return tensor.clone(),
            (true, true) => "extsi",
            (true, false) => "trunci",
            (false, true) => "extf",
            (false, false) => "truncf",
        };
        self.map(
            &[tensor],
            &tensor.axes,
            element,
            &format!("%y = arith.{op} %x0 : {} to {element}\n%y", tensor.element),
        )
    }

    /// One op of two tensors, of which the first has all axes.
    pub fn binary(&mut self, op: &str, left: &Tensor, right: &Tensor) -> Tensor {
        self.map(
            &[left, right],
            &left.axes,
            left.element,
            &format!("%y = {op} %x0, %x1 : {}\n%y", left.element),
        )
    }

    /// A [`Self::generic`] with a new output.
    pub fn map(&mut self, inputs: &[&Tensor], axes: &str, element: &'static str, body: &str) -> Tensor {
        let output = self.empty(axes, element);
        self.generic(inputs, &output, body)
    }

    /// It reduces the axes of the first input that the output lacks. The body has the arguments `%x0`, `%x1` and so
    /// on, and `%out`. Its last line is what it yields.
    pub fn generic(&mut self, inputs: &[&Tensor], output: &Tensor, body: &str) -> Tensor {
        let reduced = inputs[0].axes.chars().filter(|&axis| !output.axes.contains(axis));
        let loops: Vec<_> = output.axes.chars().chain(reduced).collect();
        let map = |tensor: &Tensor| {
            format!(
                "affine_map<({}) -> ({})>",
                list(loops.iter().map(char::to_string)),
                list(tensor.axes.chars().map(String::from))
            )
        };
        let kind = |&axis: &char| {
            if output.axes.contains(axis) { "\"parallel\"" } else { "\"reduction\"" }.to_owned()
        };
        let arguments =
            list(inputs.iter().enumerate().map(|(number, input)| format!("%x{number}: {}", input.element)));
        let (steps, yielded) = body.rsplit_once('\n').unwrap_or(("", body));
        let element = output.element;
        let name = self.value(format!(
            "linalg.generic {{indexing_maps = [{}, {}], iterator_types = [{}]}} ins({}) outs({}) {{\n\
             ^body({arguments}, %out: {element}):\n{steps}\nlinalg.yield {yielded} : {element}\n}} -> {}",
            list(inputs.iter().map(|input| map(input))),
            map(output),
            list(loops.iter().map(kind)),
            self.typed(inputs),
            self.typed(&[output]),
            self.ty(output),
        ));
        Tensor { name, ..output.clone() }
    }

    pub fn returning(&self, result: &Tensor) -> String {
        let parameters =
            list(self.parameters.iter().map(|tensor| format!("{}: {}", tensor.name, self.ty(tensor))));
        format!(
            "func.func @f({parameters}) -> {} {{\n{}return {}\n}}\n",
            self.ty(result),
            self.code,
            self.typed(&[result])
        )
    }
}
