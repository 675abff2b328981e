//! The graph of a segment, and what its nodes and tensors are in the IR.

use super::{
    Phase, Reading, Segment,
    piece::{Part, Piece, Recipe},
    sizes::shaped,
};
use crate::{
    graph::{Graph, Layout, Node, Read, Role, TensorId},
    numbers::bytes_of,
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;
use warpbound_ir::{DYNAMIC, Op, Type, Value};
use warpbound_ops::{OpKind, func, prelude::*};

/// What kernels are written from.
#[derive(Default)]
pub struct Program<'a> {
    pub graph: Graph,
    /// One for each node.
    pub origins: Vec<Origin<'a>>,
    /// One for each tensor.
    pub arrays: Vec<Array<'a>>,
}

/// What a node is.
pub struct Origin<'a> {
    pub op: Op<'a>,
    pub recipe: Rc<Recipe<'a>>,
}

/// What a tensor of the graph is.
pub struct Array<'a> {
    pub element: Type<'a>,
    pub home: Home<'a>,
    /// If it is only a part of its destination, the subscripts there of its first element.
    pub corner: Option<Vec<i64>>,
}

/// Where a tensor of the graph is, if it is in memory.
#[derive(Clone, Copy)]
pub enum Home<'a> {
    /// It is this tensor or memref from outside.
    Input(Value<'a>),
    /// In a new buffer, which then stands for this tensor.
    Result(Value<'a>),
    /// In this memref.
    Destination(Value<'a>),
    /// In a new buffer that only the segment's kernels use.
    Temporary,
}

impl<'a> Program<'a> {
    /// Later segments must have been replaced by now, so that only real uses of its results are left.
    pub fn of(segment: &Segment<'a>, reading: &mut Reading<'a>, phase: Phase) -> Self {
        let mut assembler = Assembler { program: Self::default(), reading, current: FxHashMap::default() };
        let own_ops: FxHashSet<_> = segment.pieces.iter().flat_map(|piece| piece.op.all()).collect();
        let other_users = |value: Value<'a>| value.users().into_iter().filter(|user| !own_ops.contains(user));

        // A view of something that is in memory anyway stays a view, unless it is to be a fresh result. One that
        // stays must use nothing that is computed, since that is only defined after it.
        let mut computed = FxHashSet::default();
        let mut needed = Vec::new();
        for piece in &segment.pieces {
            assembler.add(piece);
            let is_returned =
                piece.op.results().into_iter().flat_map(other_users).any(Op::is::<func::Return>);
            if piece.is_view
                && !is_returned
                && !piece.op.operands().iter().any(|used| computed.contains(used))
            {
                continue;
            }
            computed.extend(piece.written());
            needed.extend(piece.written().filter(|&value| match phase {
                Phase::Tensors => other_users(value).next().is_some(),
                Phase::Memrefs => !is_local_to(value, piece.op) || other_users(value).any(sees_elements),
            }));
        }

        let Assembler { mut program, current, .. } = assembler;
        for value in needed {
            let tensor = current[&value];
            if program.graph.tensors[tensor].source.is_some() {
                program.graph.tensors[tensor].is_needed = true;
                program.arrays[tensor].home =
                    if phase == Phase::Tensors { Home::Result(value) } else { Home::Destination(value) };
            }
        }
        for (tensor, array) in program.graph.tensors.iter_mut().zip(&program.arrays) {
            tensor.layout = array.layout();
        }
        program.find_products();
        program
    }
}

impl Array<'_> {
    fn layout(&self) -> Layout {
        if self.element.scalar_bits().is_none() {
            return Layout::Scattered;
        }
        let (Home::Input(buffer) | Home::Destination(buffer)) = self.home else { return Layout::Dense };
        let Some(ty) = buffer.ty().memref().filter(|ty| !ty.is_row_major()) else { return Layout::Dense };
        match ty.strided_layout().and_then(|layout| layout.strides.last().copied()) {
            Some(1) => Layout::DenseRows,
            Some(DYNAMIC) => Layout::UnknownStride,
            _ => Layout::Scattered,
        }
    }
}

/// Whether a memref is made anew each time that `op` runs.
fn is_local_to<'a>(buffer: Value<'a>, op: Op<'a>) -> bool {
    let is_allocated = buffer.producer().is_some_and(warpbound_analysis::effects::is_allocation);
    is_allocated && buffer.block() == op.block()
}

fn sees_elements(user: Op<'_>) -> bool {
    !matches!(user.kind(), OpKind::MemrefDealloc | OpKind::MemrefDim)
}

struct Assembler<'r, 'a> {
    program: Program<'a>,
    reading: &'r mut Reading<'a>,
    /// The tensor that each value is, or holds at this point.
    current: FxHashMap<Value<'a>, TensorId>,
}

impl<'a> Assembler<'_, 'a> {
    fn add(&mut self, piece: &Piece<'a>) {
        // All parts see the memrefs as they were before the op.
        let tensors_of = |part: &Part<'a>| part.operands.iter().map(|&value| self.tensor(value)).collect();
        let operands: Vec<Vec<_>> = piece.parts.iter().map(tensors_of).collect();
        for (part, operands) in piece.parts.iter().zip(operands) {
            let mut node = part.node.clone();
            node.reads.iter_mut().for_each(|read| read.tensor = operands[read.tensor]);
            let elements: Vec<_> = part.outputs.iter().map(|output| element_of(output.value)).collect();
            let results = self.add_node(node, piece.op, part.recipe.clone(), &elements);
            for (output, mut tensor) in part.outputs.iter().zip(results) {
                if let Some(subscripts) = output.rearranged.clone() {
                    let reads = vec![Read { tensor, subscripts, role: Role::Rearranged }];
                    let view = Node { shape: output.shape.clone(), reads, ..Node::default() };
                    tensor =
                        self.add_node(view, piece.op, Rc::new(Recipe::Read(0)), &[element_of(output.value)])
                            [0];
                }
                self.program.arrays[tensor].corner = output.corner.clone();
                self.current.insert(output.value, tensor);
            }
        }
    }

    fn add_node(
        &mut self,
        node: Node,
        op: Op<'a>,
        recipe: Rc<Recipe<'a>>,
        elements: &[Type<'a>],
    ) -> Vec<TensorId> {
        let Program { graph, origins, arrays } = &mut self.program;
        let bytes: Vec<_> = elements.iter().copied().map(bytes_of).collect();
        let id = graph.add_node(node, &bytes);
        origins.push(Origin { op, recipe });
        arrays.extend(elements.iter().map(|&element| Array { element, home: Home::Temporary, corner: None }));
        graph.nodes[id].results.clone()
    }

    fn tensor(&mut self, value: Value<'a>) -> TensorId {
        if let Some(&known) = self.current.get(&value) {
            return known;
        }
        if let Some(piece) = self.reading.free.get(&value).cloned() {
            self.add(&piece);
            return self.current[&value];
        }
        let element = element_of(value);
        let tensor = self.program.graph.add_input(self.reading.sizes.shape(value), bytes_of(element));
        self.program.arrays.push(Array { element, home: Home::Input(value), corner: None });
        self.current.insert(value, tensor);
        tensor
    }
}

fn element_of(value: Value<'_>) -> Type<'_> {
    shaped(value).expect("a ranked type").element
}
