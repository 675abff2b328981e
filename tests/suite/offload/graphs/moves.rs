//! Random ops of the tensor dialect, and host control flow. Each gives `None` if the tensor that it picked does
//! not suit it.

use super::{
    numbers::{Element, SMALL},
    writer::{Tensor, Writer, list},
};

/// A part of a tensor.
struct Slice {
    /// As an op has it after the tensor's name.
    text: String,
    /// Its type may lack dimensions of size 1.
    tensor: Tensor,
}

impl Writer {
    pub fn cast(&mut self) -> Option<Tensor> {
        let source = self.any_tensor();
        let result = Tensor { bound: source.bound, ..self.like(&source.shape, source.element) };
        Some(self.cast_to(&source, result))
    }

    fn cast_to(&mut self, source: &Tensor, like: Tensor) -> Tensor {
        let text = format!("tensor.cast {} : {} to {}", source.name, source.ty(), like.ty());
        self.define(Tensor { bound: source.bound, ..like }, text)
    }

    pub fn collapse(&mut self) -> Option<Tensor> {
        let source = self.any_tensor();
        let first = self.random.choice(0..source.rank().checked_sub(1)?)?;
        let mut result = source.clone();
        result.shape[first] *= result.shape.remove(first + 1);
        result.is_static[first] &= result.is_static.remove(first + 1);
        let text = format!(
            "tensor.collapse_shape {} {} : {} into {}",
            source.name,
            groups(source.rank(), first),
            source.ty(),
            result.ty()
        );
        Some(self.define(result, text))
    }

    pub fn expand(&mut self) -> Option<Tensor> {
        let source = self.any_tensor();
        let first = self.random.choice(0..source.rank()).filter(|_| source.rank() < 5)?;
        let factors: Vec<_> = (1..=20).filter(|&factor| source.shape[first].is_multiple_of(factor)).collect();
        let factor = self.pick(&factors);
        let place = first + self.random.usize(..2);
        let mut result = source.clone();
        result.shape[first] /= factor;
        result.shape.insert(place, factor);
        result.is_static.insert(place, true);
        let sizes: Vec<_> =
            (0..result.rank()).map(|d| self.listed(result.shape[d], result.is_static[d])).collect();
        let groups = groups(result.rank(), first);
        let text = format!(
            "tensor.expand_shape {} {groups} output_shape [{}] : {} into {}",
            source.name,
            list(sizes),
            source.ty(),
            result.ty()
        );
        Some(self.define(result, text))
    }

    fn slice_of(&mut self, whole: &Tensor) -> Option<Slice> {
        let mut tensor = Tensor { bound: whole.bound, ..self.like(&whole.shape, whole.element) };
        let [mut offsets, mut sizes, mut strides] = [const { Vec::new() }; 3];
        for (dimension, &length) in whole.shape.iter().enumerate() {
            let is_whole = self.random.bool();
            let offset = if is_whole { 0 } else { self.random.choice(0..length)? };
            let stride = if is_whole { 1 } else { self.pick(&[1, 1, 2, 3]) };
            let most = (length - offset).div_ceil(stride);
            tensor.shape[dimension] = if is_whole {
                Some(length).filter(|&length| length > 0)?
            } else {
                self.random.usize(0..=most)
            };
            offsets.push(self.any_listed(offset));
            sizes.push(self.listed(tensor.shape[dimension], tensor.is_static[dimension]));
            strides.push(self.any_listed(stride));
        }
        if let Some(unit) = (0..tensor.rank())
            .find(|&d| tensor.shape[d] == 1 && tensor.is_static[d])
            .filter(|_| self.random.bool())
        {
            tensor.shape.remove(unit);
            tensor.is_static.remove(unit);
        }
        Some(Slice { text: format!("[{}] [{}] [{}]", list(offsets), list(sizes), list(strides)), tensor })
    }

    pub fn extract_slice(&mut self) -> Option<Tensor> {
        let source = self.any_tensor();
        let Slice { text, tensor } = self.slice_of(&source)?;
        let text = format!("tensor.extract_slice {}{text} : {} to {}", source.name, source.ty(), tensor.ty());
        Some(self.define(tensor, text))
    }

    pub fn insert_slice(&mut self) -> Option<Tensor> {
        let whole = self.any_tensor();
        let Slice { text, tensor } = self.slice_of(&whole)?;
        let part = self.tensor_of(&tensor.shape, Some(whole.element));
        let part = self.cast_to(&part, tensor);
        let text = format!(
            "tensor.insert_slice {} into {}{text} : {} into {}",
            part.name,
            whole.name,
            part.ty(),
            whole.ty()
        );
        Some(self.define(Tensor { bound: whole.bound.max(part.bound), ..whole }, text))
    }

    pub fn pad(&mut self) -> Option<Tensor> {
        let source = self.any_tensor();
        self.pad_of(&source)
    }

    pub fn pad_of(&mut self, source: &Tensor) -> Option<Tensor> {
        let mut result = source.clone();
        let mut sides = [const { Vec::new() }; 2];
        for dimension in 0..source.rank() {
            for side in &mut sides {
                let amount = self.pick(&[0, 0, 0, 1, 2]);
                let listed = self.any_listed(amount);
                result.shape[dimension] += amount;
                result.is_static[dimension] &= !listed.starts_with('%');
                side.push(listed);
            }
        }
        (source.rank() > 0 && result.count() <= self.scale.most_iterations()).then_some(())?;
        let [low, high] = sides.map(list);
        let constant = self.random.bool().then(|| self.scalar(source.element));
        result.name = self.value(format!("tensor.pad {} low[{low}] high[{high}] {{", source.name));
        self.region(&result, constant);
        self.line(format!("}} : {} to {}", source.ty(), result.ty()));
        Some(self.offer(result))
    }

    pub fn generate(&mut self) -> Option<Tensor> {
        let (shape, element) = (self.any_shape(), self.any_element());
        let mut result = self.like(&shape, element);
        let sizes = self.dynamic_sizes(&result);
        result.name = self.value(format!("tensor.generate {sizes} {{"));
        self.region(&result, None);
        self.line(format!("}} : {}", result.ty()));
        Some(self.offer(Tensor { bound: SMALL, ..result }))
    }

    /// One that gives a constant, or else an element that depends on its subscripts.
    fn region(&mut self, of: &Tensor, constant: Option<String>) {
        let subscripts: Vec<_> = of.shape.iter().map(|_| self.name()).collect();
        self.line(format!("^body({}):", list(subscripts.iter().map(|name| format!("{name}: index")))));
        let element = constant.unwrap_or_else(|| {
            let numbers: Vec<_> = subscripts.iter().map(|name| self.widen(name, Element::Index)).collect();
            let mixed = self.mix(&numbers);
            self.narrow(&mixed, of.element)
        });
        self.line(format!("tensor.yield {element} : {}", of.element));
    }

    pub fn concat(&mut self) -> Option<Tensor> {
        let mut parts = vec![self.any_tensor()];
        let along = self
            .random
            .choice(0..parts[0].rank())
            .filter(|_| parts[0].count() <= self.scale.most_iterations() / 4)?;
        let mut result = parts[0].clone();
        for _ in 0..self.random.usize(..3) {
            let mut shape = parts[0].shape.clone();
            shape[along] = self.pick(&[shape[along], shape[along], 0, 1, 3]);
            let part = self.tensor_of(&shape, Some(result.element));
            result.shape[along] += shape[along];
            result.is_static[along] &= part.is_static[along];
            result.bound = result.bound.max(part.bound);
            parts.push(part);
        }
        let (names, types) = (list(parts.iter().map(|part| &part.name)), list(parts.iter().map(Tensor::ty)));
        let text = format!("tensor.concat dim({along}) {names} : ({types}) -> {}", result.ty());
        Some(self.define(result, text))
    }

    /// The host reads one element, and makes a tensor of it.
    pub fn extract(&mut self) -> Option<Tensor> {
        let source = self.any_tensor();
        let subscripts: Option<Vec<_>> =
            source.shape.iter().map(|&size| self.random.choice(0..size)).collect();
        let subscripts: Vec<_> = subscripts?.into_iter().map(|subscript| self.index(subscript)).collect();
        (source.element != Element::Complex).then_some(())?;
        let element =
            self.value(format!("tensor.extract {}[{}] : {}", source.name, list(subscripts), source.ty()));
        let sizes = self.dynamic_sizes(&source);
        let sizes = if sizes.is_empty() { sizes } else { format!("[{sizes}]") };
        let text = format!("tensor.splat {element}{sizes} : {}", source.ty());
        Some(self.define(source, text))
    }

    /// A host loop of up to two turns that carries a tensor, or a branch that may change one.
    pub fn control(&mut self) -> Option<Tensor> {
        let initial = self.any_tensor();
        (initial.bound <= SMALL).then_some(())?;
        let (visible, ty) = (self.tensors.len(), initial.ty());
        let turns = self.random.usize(..3);
        let [turns, one] = [self.run_time(turns), self.index(1)];
        let is_loop = self.random.bool();
        let [counter, carried] = [(); 2].map(|()| self.name());
        let name = if is_loop {
            self.tensors.push(Tensor { name: carried.clone(), ..initial.clone() });
            self.value(format!(
                "scf.for {counter} = %zero to {turns} step {one} iter_args({carried} = {}) -> {ty} {{",
                initial.name
            ))
        } else {
            let is_taken = self.value(format!("arith.cmpi uge, {turns}, {one} : index"));
            self.value(format!("scf.if {is_taken} -> {ty} {{"))
        };
        for _ in 0..self.random.usize(1..4) {
            self.any_op();
        }
        let fits = |tensor: &&Tensor| {
            tensor.shape == initial.shape && tensor.element == initial.element && tensor.bound <= SMALL
        };
        let last = self.tensors.iter().rfind(fits).unwrap_or(&initial).clone();
        let next = if last.ty() == ty { last } else { self.cast_to(&last, initial.clone()) };
        self.line(format!("scf.yield {} : {ty}\n}}", next.name));
        if !is_loop {
            self.line(format!("else {{ scf.yield {} : {ty} }}", initial.name));
        }
        self.tensors.truncate(visible);
        self.tensors.push(Tensor { name, ..initial });
        self.tensors.last().cloned()
    }
}

/// The reassociation that joins dimension `first` with the next.
fn groups(rank: usize, first: usize) -> String {
    let group = |dimension: usize| {
        if dimension == first { format!("[{first}, {}]", first + 1) } else { format!("[{dimension}]") }
    };
    format!("[{}]", list((0..rank).filter(|&dimension| dimension != first + 1).map(group)))
}
