//! Writes a kernel as mapped loops.
//!
//! The loops store into new buffers, which stand in for the results as tensors. They read with
//! `tensor.extract`, so that bufferization still decides where every other tensor lives.

use crate::{
    fusion::{Kernel, Step},
    graph::{Origin, Read, Subscript},
    loops,
    read::Program,
    sizes::size_of,
};
use rustc_hash::FxHashMap;
use warpbound_ir::{Builder, DYNAMIC, Op, Value};
use warpbound_ops::{bufferization, linalg, memref, prelude::*, tensor};

/// The alignment that stock's bufferization gives its buffers.
const BUFFER_ALIGNMENT: i64 = 64;

/// Computes the results of the stored op before it, and makes their users use those.
pub(crate) fn kernel<'a>(program: &Program<'a>, kernel: &Kernel) {
    let op = program.members[kernel.stored].op;
    let node = &program.graph.nodes[kernel.stored];
    let at = Builder::before(op);

    // The first result decides the order of the elements.
    let sizes: Vec<_> = (0..node.rank()).map(|dimension| size_of(at, op.result(0), dimension)).collect();
    let loop_sizes = by_loop(&node.results[0], &sizes);
    let mut buffers = Vec::new();
    for (result, loops) in op.results().into_iter().zip(&node.results) {
        buffers.push(allocate(at, result, &by_dimension(loops, &loop_sizes)));
    }

    let each = loops::over_elements(at, &sizes);
    let counters = by_loop(&node.results[0], &each.counters);
    let mut iteration = Iteration {
        program,
        at: each.inside,
        counters,
        computed: FxHashMap::default(),
        loaded: FxHashMap::default(),
    };
    let mut elements = Vec::new();
    for step in &kernel.steps {
        elements = iteration.compute(step);
        iteration.computed.insert(step.clone(), elements.clone());
    }

    for (position, result) in op.results().into_iter().enumerate() {
        let subscripts = by_dimension(&node.results[position], &iteration.counters);
        memref::Store::new(each.inside, elements[position], buffers[position], &subscripts).build();
        let tensor =
            bufferization::ToTensor::new(at, result.ty(), buffers[position]).restrict(true).writable(true);
        result.replace_with(tensor.value());
    }
}

/// Reorders what each dimension of a result has, by that dimension's loop.
fn by_loop<'a>(loops: &[usize], values: &[Value<'a>]) -> Vec<Value<'a>> {
    let mut reordered = values.to_vec();
    for (&counter, &value) in loops.iter().zip(values) {
        reordered[counter] = value;
    }
    reordered
}

/// The opposite of [`by_loop`].
fn by_dimension<'a>(loops: &[usize], values: &[Value<'a>]) -> Vec<Value<'a>> {
    loops.iter().map(|&counter| values[counter]).collect()
}

fn allocate<'a>(at: Builder<'a>, result: Value<'a>, sizes: &[Value<'a>]) -> Value<'a> {
    let ty = result.ty().tensor().expect("a ranked tensor");
    let dynamic: Vec<_> = (0..sizes.len()).filter(|&d| ty.shape[d] == DYNAMIC).map(|d| sizes[d]).collect();
    let buffer = memref::Alloc::new(at, ty.element.buffer(&ty.shape, None));
    buffer.dynamic_sizes(&dynamic).alignment(BUFFER_ALIGNMENT).value()
}

/// One iteration of a kernel, as far as it has been written.
struct Iteration<'p, 'a> {
    program: &'p Program<'a>,
    at: Builder<'a>,
    /// Of the stored node's loops.
    counters: Vec<Value<'a>>,
    /// The element of each result that a step gave.
    computed: FxHashMap<Step, Vec<Value<'a>>>,
    /// What has been read from memory.
    loaded: FxHashMap<Element, Value<'a>>,
}

/// One element of one tensor.
#[derive(PartialEq, Eq, Hash)]
struct Element {
    origin: Origin,
    subscripts: Vec<Subscript>,
}

impl<'a> Iteration<'_, 'a> {
    /// Copies the body of a step's op, and gives what it yields.
    fn compute(&mut self, step: &Step) -> Vec<Value<'a>> {
        let program = self.program;
        let member = &program.members[step.node];
        let mut copies = FxHashMap::default();
        for (input, read) in member.inputs.iter().zip(&program.graph.nodes[step.node].reads) {
            copies.insert(input.argument, self.read(member.op, input.operand, read, step));
        }

        let mut body = member.op.body().ops();
        let end = body.pop().expect("a verified block has a terminator");
        // A `linalg.index` may stand at any depth. Its counter is made first, so that it reaches them all.
        for index in member.op.find_all::<linalg::Index>() {
            copies.insert(index.result(), self.value_of(step.iteration[index.dim() as usize]));
        }
        for original in body.into_iter().filter(|op| !op.is::<linalg::Index>()) {
            let copy = self.at.copy(original);
            for (inner, inner_copy) in original.all().into_iter().zip(copy.all()) {
                for (position, operand) in inner.operands().iter().enumerate() {
                    if let Some(&replacement) = copies.get(operand) {
                        inner_copy.set_operand(position, replacement);
                    }
                }
            }
            for index in copy.find_all::<linalg::Index>() {
                index.erase();
            }
            copies.extend(original.results().into_iter().zip(copy.results()));
        }
        end.operands().into_iter().map(|value| copies.get(&value).copied().unwrap_or(value)).collect()
    }

    /// The element of an operand that a step reads: from an earlier step, or else from memory.
    fn read(&mut self, op: Op<'a>, operand: usize, read: &Read, step: &Step) -> Value<'a> {
        let element = Element { origin: read.origin, subscripts: read.element_at(&step.iteration) };
        if let Origin::Node { node, result } = element.origin {
            let iteration = self.program.graph.nodes[node].iteration_of(result, &element.subscripts);
            if let Some(results) = self.computed.get(&Step { node, iteration }) {
                return results[result];
            }
        }
        if let Some(&known) = self.loaded.get(&element) {
            return known;
        }
        let operand = op.operand(operand);
        let Some(ty) = operand.ty().tensor() else { return operand };
        let subscripts: Vec<_> =
            element.subscripts.iter().map(|&subscript| self.value_of(subscript)).collect();
        let loaded =
            tensor::Extract::new(self.at.located(op.location()), ty.element, operand, &subscripts).value();
        self.loaded.insert(element, loaded);
        loaded
    }

    fn value_of(&self, subscript: Subscript) -> Value<'a> {
        match subscript {
            Subscript::Loop(counter) => self.counters[counter],
            Subscript::Constant(position) => self.at.index(position),
        }
    }
}
