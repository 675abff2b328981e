//! Reads the ops of the tensor dialect, and constants whose elements are all the same.

use super::{
    body::{self, Slice, asserts},
    piece::{Binding, Body, Output, Part, Piece, Recipe, Window},
    sizes::Sizes,
};
use crate::{
    graph::{Atom, Index, Role, Size},
    numbers::is_number,
};
use std::rc::Rc;
use warpbound_analysis::effects::Summaries;
use warpbound_ir::{Builder, DYNAMIC, Op, Value};
use warpbound_ops::{OpKind, Typed, prelude::*, tensor};

/// `None` for an op that is left to bufferization.
pub fn read<'a>(op: Op<'a>, sizes: &mut Sizes<'a>, summaries: &mut Summaries<'a>) -> Option<Piece<'a>> {
    let [result] = op.results()[..] else { return None };
    let written = result.ty().tensor().filter(|ty| is_number(ty.element))?.shape;
    if op.operands().iter().any(|operand| operand.ty().is_tensor() && operand.ty().tensor().is_none()) {
        return None;
    }
    if matches!(op.kind(), OpKind::TensorPad | OpKind::TensorGenerate) {
        body::check(op, summaries).ok()?;
    }

    let mut reader = Reader { op, written, sizes, part: Part::new(Vec::new()) };
    let recipe = reader.recipe()?;
    let mut part = reader.part;
    part.outputs.push(Output {
        value: result,
        shape: part.node.shape.clone(),
        corner: None,
        rearranged: None,
    });
    part.recipe = Rc::new(recipe);
    let is_view = matches!(*part.recipe, Recipe::Read(_)) && !op.is::<tensor::Concat>();
    Some(Piece { op, parts: vec![part], is_view })
}

struct Reader<'s, 'a> {
    op: Op<'a>,
    /// The shape in its result's type.
    written: Vec<i64>,
    sizes: &'s mut Sizes<'a>,
    part: Part<'a>,
}

impl<'a> Reader<'_, 'a> {
    fn recipe(&mut self) -> Option<Recipe<'a>> {
        Some(match self.op.typed() {
            Typed::ArithConstant(constant) => {
                let element = constant.value().splat()?;
                self.set_listed_shape(&[]);
                Recipe::Constant(element)
            }
            Typed::TensorEmpty(empty) => {
                self.set_listed_shape(&empty.dynamic_sizes());
                Recipe::Undefined
            }
            Typed::TensorSplat(splat) => {
                self.set_listed_shape(&splat.dynamic_sizes());
                self.part.node.scalars += 1;
                Recipe::Scalar(splat.input())
            }
            Typed::TensorGenerate(generate) => {
                self.set_listed_shape(&generate.dynamic_extents());
                self.region()
            }
            Typed::TensorCast(cast) => self.same_elements(cast.source()),
            Typed::TensorCollapseShape(collapse) => self.collapse(collapse),
            Typed::TensorExpandShape(expand) => self.expand(expand),
            Typed::TensorReshape(reshape) => self.reshape(reshape)?,
            Typed::TensorExtractSlice(slice) => self.extract_slice(slice)?,
            Typed::TensorInsertSlice(slice) => self.insert_slice(slice)?,
            Typed::TensorPad(pad) => self.pad(pad),
            Typed::TensorConcat(concat) => self.concat(concat)?,
            _ => return None,
        })
    }

    fn set_shape(&mut self, mut shape: Vec<Size>) {
        for (size, &written) in
            shape.iter_mut().zip(&self.written).filter(|(_, written)| **written != DYNAMIC)
        {
            *size = Size::constant(written);
        }
        self.part.node.shape = shape;
    }

    fn set_listed_shape(&mut self, run_time_sizes: &[Value<'a>]) {
        self.part.node.shape = self.sizes.of_mixed(&self.written, run_time_sizes);
    }

    /// The op's region, whose arguments are the subscripts of an element.
    fn region(&mut self) -> Recipe<'a> {
        let block = self.op.body();
        let yields = block.terminator().map(Op::operands).unwrap_or_default();
        let slice = Slice::of(block, &yields, &[], asserts);
        let subscripts = self.part.counters().into_iter().map(Binding::Index);
        let mut bindings: Vec<_> = block.arguments().into_iter().zip(subscripts).collect();
        bindings.retain(|(argument, _)| slice.used.contains(argument));
        Recipe::Body(Box::new(Body::read(&mut self.part, self.op, slice, yields, bindings, &[])))
    }

    fn same_elements(&mut self, source: Value<'a>) -> Recipe<'a> {
        let shape = self.sizes.shape(source);
        self.set_shape(shape);
        Recipe::Read(self.part.read(source, self.part.counters(), Role::Rearranged))
    }

    fn collapse(&mut self, collapse: tensor::CollapseShape<'a>) -> Recipe<'a> {
        let from = self.sizes.shape(collapse.src());
        let groups = groups(collapse.reassociation());
        self.set_shape(groups.iter().map(|group| from[group.clone()].iter().product()).collect());
        let mut subscripts = vec![Index::default(); from.len()];
        for (group, counter) in groups.into_iter().zip(self.part.counters()) {
            subscripts[group.clone()].clone_from_slice(&counter.subscripts(&from[group]));
        }
        Recipe::Read(self.part.read(collapse.src(), subscripts, Role::Rearranged))
    }

    fn expand(&mut self, expand: tensor::ExpandShape<'a>) -> Recipe<'a> {
        let from = self.sizes.shape(expand.src());
        let groups = groups(expand.reassociation());
        let mut shape = self.sizes.of_mixed(&expand.static_output_shape(), &expand.output_shape());
        // A size that follows from the source's keeps its symbols, however the frontend computed it.
        for (group, whole) in groups.iter().zip(&from) {
            let (unknown, known): (Vec<_>, Vec<_>) = group.clone().partition(|&d| shape[d].known().is_none());
            let others: Size = known.iter().map(|&dimension| &shape[dimension]).product();
            if let ([only], Some(size)) = (&unknown[..], whole.divided_by(&others)) {
                shape[*only] = size;
            }
        }
        self.set_shape(shape);
        let counters = self.part.counters();
        let shape = &self.part.node.shape;
        let subscripts =
            groups.into_iter().map(|group| Index::position(&counters[group.clone()], &shape[group]));
        let subscripts = subscripts.collect();
        Recipe::Read(self.part.read(expand.src(), subscripts, Role::Rearranged))
    }

    fn reshape(&mut self, reshape: tensor::Reshape<'a>) -> Option<Recipe<'a>> {
        let listed = reshape.shape().produced_by::<tensor::FromElements>().map(|list| list.elements());
        let at = Builder::before(self.op);
        let mut shape = Vec::new();
        for (dimension, &written) in self.written.iter().enumerate() {
            shape.push(match written {
                DYNAMIC => {
                    let size =
                        at.convert(OpKind::ArithIndexCast, listed.as_ref()?[dimension], at.context.index());
                    self.sizes.of_value(size)
                }
                known => Size::constant(known),
            });
        }
        self.set_shape(shape);
        let position = Index::position(&self.part.counters(), &self.part.node.shape);
        let subscripts = position.subscripts(&self.sizes.shape(reshape.source()));
        Some(Recipe::Read(self.part.read(reshape.source(), subscripts, Role::Rearranged)))
    }

    fn extract_slice(&mut self, slice: tensor::ExtractSlice<'a>) -> Option<Recipe<'a>> {
        let kept = kept_dimensions(&slice.static_sizes(), &self.written)?;
        let sizes = self.sizes.of_mixed(&slice.static_sizes(), &slice.sizes());
        let strides = self.sizes.offsets(&slice.static_strides(), &slice.strides());
        let mut subscripts = self.sizes.offsets(&slice.static_offsets(), &slice.offsets());
        self.set_shape(kept.iter().map(|&dimension| sizes[dimension].clone()).collect());
        for (dimension, counter) in kept.into_iter().zip(self.part.counters()) {
            let distance = match strides[dimension].atom() {
                Some(&Atom::Scalar(stride)) => counter.scaled(stride),
                _ => counter.times(&Size::constant(strides[dimension].known()?)),
            };
            subscripts[dimension] = subscripts[dimension].plus(&distance);
        }
        self.part.node.scalars += slice.offsets().len() + slice.strides().len();
        Some(Recipe::Read(self.part.read(slice.source(), subscripts, Role::Input)))
    }

    fn insert_slice(&mut self, slice: tensor::InsertSlice<'a>) -> Option<Recipe<'a>> {
        let kept = kept_dimensions(&slice.static_sizes(), &slice.source().ty().tensor()?.shape)?;
        let sizes = self.sizes.of_mixed(&slice.static_sizes(), &slice.sizes());
        let strides = self.sizes.offsets(&slice.static_strides(), &slice.strides());
        let offsets = self.sizes.offsets(&slice.static_offsets(), &slice.offsets());
        let shape = self.sizes.shape(slice.dest());
        self.set_shape(shape);

        let mut tests = Vec::new();
        let mut subscripts = Vec::new();
        for (dimension, counter) in self.part.counters().into_iter().enumerate() {
            let stride = Size::constant(strides[dimension].known().filter(|&stride| stride > 0)?);
            let distance = counter.minus(&offsets[dimension]);
            if kept.contains(&dimension) {
                subscripts.push(distance.quotient(&stride));
            }
            // The remainder only counts where the first test holds.
            tests.push(Window { index: distance.clone(), count: &sizes[dimension] * &stride });
            if !stride.is(1) {
                tests.push(Window { index: distance.remainder(&stride), count: Size::ONE });
            }
        }
        self.part.node.scalars += slice.offsets().len() + slice.sizes().len();
        let read = self.part.read(slice.source(), subscripts, Role::Conditional);
        let otherwise = Recipe::Read(self.part.read(slice.dest(), self.part.counters(), Role::Conditional));
        Some(Recipe::Choice { tests, read, otherwise: Box::new(otherwise) })
    }

    fn pad(&mut self, pad: tensor::Pad<'a>) -> Recipe<'a> {
        let from = self.sizes.shape(pad.source());
        let low = self.sizes.offsets(&pad.static_low(), &pad.low());
        let high = self.sizes.offsets(&pad.static_high(), &pad.high());
        let at = Builder::before(self.op);
        let size = |d: usize| self.sizes.of_sum(at, &Index::from(&from[d]).plus(&low[d]).plus(&high[d]));
        let shape = (0..from.len()).map(size).collect();
        self.set_shape(shape);

        let subscripts: Vec<_> =
            self.part.counters().iter().zip(&low).map(|(own, low)| own.minus(low)).collect();
        let tests = subscripts
            .iter()
            .zip(from)
            .map(|(index, count)| Window { index: index.clone(), count })
            .collect();
        self.part.node.scalars += pad.low().len();
        let otherwise = Box::new(self.region());
        Recipe::Choice { tests, read: self.part.read(pad.source(), subscripts, Role::Conditional), otherwise }
    }

    fn concat(&mut self, concat: tensor::Concat<'a>) -> Option<Recipe<'a>> {
        let along = concat.dim() as usize;
        let inputs = concat.inputs();
        let lengths: Vec<_> = inputs.iter().map(|&input| self.sizes.shape(input)[along].clone()).collect();
        let mut start = lengths.iter().fold(Index::default(), |sum, length| sum.plus(&length.into()));
        let mut shape = self.sizes.shape(inputs[0]);
        shape[along] = self.sizes.of_sum(Builder::before(self.op), &start);
        self.set_shape(shape);

        let mut recipe = None;
        for (&input, length) in inputs.iter().zip(lengths).rev() {
            start = start.minus(&Index::from(&length));
            let mut subscripts = self.part.counters();
            subscripts[along] = subscripts[along].minus(&start);
            self.part.node.scalars += length.symbols().len();
            let tests = vec![Window { index: subscripts[along].clone(), count: length }];
            let read = self.part.read(input, subscripts, Role::Conditional);
            recipe = Some(match recipe {
                Some(later) => Recipe::Choice { tests, read, otherwise: Box::new(later) },
                None => Recipe::Read(read),
            });
        }
        recipe
    }
}

/// The dimensions of the longer shape that make up each of the shorter one.
fn groups(reassociation: warpbound_ir::Attr<'_>) -> Vec<std::ops::Range<usize>> {
    let mut start = 0;
    let next = |group: warpbound_ir::Attr<'_>| {
        let end = start + group.items().len();
        std::mem::replace(&mut start, end)..end
    };
    reassociation.items().into_iter().map(next).collect()
}

/// The dimensions of a slice that its type has. The others have size 1.
fn kept_dimensions(sizes: &[i64], shape: &[i64]) -> Option<Vec<usize>> {
    let mut kept = Vec::new();
    for (dimension, size) in sizes.iter().enumerate() {
        if shape.get(kept.len()) == Some(size) {
            kept.push(dimension);
        } else if *size != 1 {
            return None;
        }
    }
    (kept.len() == shape.len()).then_some(kept)
}
