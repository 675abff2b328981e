//! Reads a linalg op that has indexing maps, named or generic, on tensors or on memrefs.

use super::{
    body::{self, Slice, asserts},
    piece::{Accumulator, Binding, Body, Obstacle, Output, Part, Piece, Recipe},
    regroup::Regrouping,
    sizes::{Sizes, shaped},
};
use crate::{
    fusion::MOST_PARTIAL_BYTES,
    graph::{Index, Role, Size},
    numbers::{bytes_of, is_number},
};
use std::rc::Rc;
use warpbound_analysis::effects::Summaries;
use warpbound_ir::{AffineExpr, AffineMap, AffineNode, Op, Value};
use warpbound_ops::{Space, prelude::*};

/// The loop along each dimension of a result; `None` for one with a constant subscript.
type LoopsAlong = Vec<Option<usize>>;

/// An op with its maps. Its *results* are what it gives or writes: one for each value that it yields.
struct Structured<'a> {
    op: Op<'a>,
    /// One for each operand.
    maps: Vec<AffineMap<'a>>,
    /// The count of each loop.
    counts: Vec<Size>,
    yields: Vec<Value<'a>>,
    /// The position of the operand that has the first result's initial value.
    first_output: usize,
}

pub fn read<'a>(
    op: Op<'a>,
    sizes: &mut Sizes<'a>,
    summaries: &mut Summaries<'a>,
) -> Result<Piece<'a>, Obstacle> {
    let maps = op.indexing_maps().ok_or(Obstacle::UnknownOp)?;
    let element_of = |operand: Value<'a>| shaped(operand).map_or(operand.ty(), |ty| ty.element);
    if !op.operands().into_iter().all(|operand| is_number(element_of(operand))) {
        return Err(Obstacle::UnknownType);
    }
    let is_out_of_reach = |operand: &Value<'a>| {
        operand.ty().memref().is_some_and(|ty| !matches!(ty.space(), Space::Generic | Space::Global))
    };
    if op.all().into_iter().any(|inner| inner.operands().iter().any(is_out_of_reach)) {
        return Err(Obstacle::OtherSpace);
    }
    body::check(op, summaries)?;
    let yields = op.body().terminator().ok_or(Obstacle::UnknownOp)?.operands();
    let first_output = op.operand_count() - yields.len();
    let counts = loop_counts(op, &maps, first_output, sizes).ok_or(Obstacle::UnknownOp)?;
    let structured = Structured { op, maps, counts, yields, first_output };

    let parts = match structured.regular_parts(sizes) {
        parts if op.result_count() > 0 => parts?,
        Ok(parts) if is_safe_in_place(&parts) => parts,
        _ => vec![structured.part_that_stores()?],
    };
    if op.result_count() == 0 {
        structured.check_aliases(&parts)?;
    }
    Ok(Piece { op, parts, is_view: false })
}

/// A constant wherever an operand has one. Else the first input's symbol, which ops on one tensor then
/// share; or on memrefs the output's, which ops that write one buffer share.
fn loop_counts<'a>(
    op: Op<'a>,
    maps: &[AffineMap<'a>],
    first_output: usize,
    sizes: &mut Sizes<'a>,
) -> Option<Vec<Size>> {
    let mut order: Vec<_> = (0..maps.len()).collect();
    if op.result_count() == 0 {
        order.rotate_left(first_output);
    }
    let mut counts: Vec<Option<Size>> = vec![None; maps.first()?.dimensions];
    for operand in order.into_iter().filter(|&operand| shaped(op.operand(operand)).is_some()) {
        for (subscript, size) in maps[operand].results.iter().zip(sizes.shape(op.operand(operand))) {
            let AffineNode::Dim(counter) = subscript.node() else { continue };
            if counts[counter].as_ref().is_none_or(|count| count.known().is_none() && size.known().is_some())
            {
                counts[counter] = Some(size);
            }
        }
    }
    counts.into_iter().collect()
}

/// An element of a buffer that is written may only be read by the thread that then writes it. That is so of the
/// initial value of a reduction, and of all that a node reads if it is the only one.
fn is_safe_in_place<'a>(parts: &[Part<'a>]) -> bool {
    let written: Vec<_> = parts.iter().flat_map(Part::written).collect();
    let reads_early = |part: &Part<'a>| {
        part.node
            .reads
            .iter()
            .any(|read| read.role != Role::Initial && written.contains(&part.operands[read.tensor]))
    };
    !parts.iter().any(reads_early)
        || matches!(parts, [only] if only.outputs.iter().all(|output| output.rearranged.is_none()))
}

impl<'a> Structured<'a> {
    fn output(&self, result: usize) -> Value<'a> {
        self.op.operand(self.first_output + result)
    }

    /// The body's argument for an operand. `linalg.map` may have none for its output.
    fn argument(&self, operand: usize) -> Option<Value<'a>> {
        self.op.body().arguments().get(operand).copied()
    }

    /// One part for each set of loops that results have. A result that nothing uses may be in none.
    fn regular_parts(&self, sizes: &mut Sizes<'a>) -> Result<Vec<Part<'a>>, Obstacle> {
        let layouts = (0..self.yields.len()).map(|result| self.loops_along(result, sizes));
        let layouts: Vec<_> = layouts.collect::<Option<_>>().ok_or(Obstacle::IrregularResult)?;
        let reduced: Vec<_> = layouts.iter().map(|layout| self.loops_besides(layout)).collect();
        let is_wanted = |&result: &usize| !self.op.is_used() || self.op.result(result).is_used();
        let mut wanted: Vec<_> = (0..layouts.len()).filter(is_wanted).collect();

        let mut parts = Vec::new();
        while let Some(&first) = wanted.first() {
            let mut results: Vec<_> =
                wanted.extract_if(.., |result| reduced[*result] == reduced[first]).collect();
            let is_root: fn(Op<'a>) -> bool = if parts.is_empty() { asserts } else { |_| false };
            // A reduction brings along each other whose accumulator it looks at.
            let slice = loop {
                let yields: Vec<_> = results.iter().map(|&result| self.yields[result]).collect();
                let slice = Slice::of(self.op.body(), &yields, &[], is_root);
                let is_missing = |result: &usize| {
                    let is_read =
                        self.argument(self.first_output + result).is_some_and(|a| slice.used.contains(&a));
                    is_read && !reduced[*result].is_empty() && !results.contains(result)
                };
                match (0..layouts.len()).find(is_missing) {
                    None => break slice,
                    Some(result) if reduced[result] == reduced[first] => results.push(result),
                    Some(_) => return Err(Obstacle::IrregularResult),
                }
            };
            parts.push(self.part(&results, &layouts, slice, sizes)?);
        }
        Ok(parts)
    }

    /// The loop along each dimension of a result, if none is there twice. Of a tensor they must reach each element.
    fn loops_along(&self, result: usize, sizes: &mut Sizes<'a>) -> Option<LoopsAlong> {
        shaped(self.output(result))?;
        let mut loops = Vec::new();
        let subscripts = &self.maps[self.first_output + result].results;
        for (subscript, size) in subscripts.iter().zip(sizes.shape(self.output(result))) {
            loops.push(match subscript.node() {
                AffineNode::Dim(counter) if !loops.contains(&Some(counter)) => Some(counter),
                AffineNode::Constant(_) if size.is(1) || self.op.result_count() == 0 => None,
                _ => return None,
            });
        }
        Some(loops)
    }

    /// The loops that have several turns and are not among these.
    fn loops_besides(&self, loops: &[Option<usize>]) -> Vec<usize> {
        let is_other = |&counter: &usize| !loops.contains(&Some(counter)) && !self.counts[counter].is(1);
        (0..self.counts.len()).filter(is_other).collect()
    }

    fn shape(&self, loops: &[Option<usize>]) -> Vec<Size> {
        loops
            .iter()
            .map(|counter| counter.map_or(Size::ONE, |counter| self.counts[counter].clone()))
            .collect()
    }

    /// A part with these parallel loops, which reduces the others; and each loop of the op in its terms.
    fn start_part(&self, parallel: &[Option<usize>]) -> (Part<'a>, Vec<Index>) {
        let reduced = self.loops_besides(parallel);
        let mut part = Part::new(self.shape(parallel));
        part.node.reduced = reduced.iter().map(|&counter| self.counts[counter].clone()).collect();
        let order = parallel.iter().copied().chain(reduced.into_iter().map(Some));
        let mut loops = vec![Index::default(); self.counts.len()];
        for (counter, index) in order.zip(Index::counters(&part.node.loops())) {
            if let Some(counter) = counter {
                loops[counter] = index;
            }
        }
        (part, loops)
    }

    fn part(
        &self,
        results: &[usize],
        layouts: &[LoopsAlong],
        slice: Slice<'a>,
        sizes: &mut Sizes<'a>,
    ) -> Result<Part<'a>, Obstacle> {
        let layout = &layouts[results[0]];
        let (mut part, loops) = self.start_part(layout);
        let mut accumulators = Vec::new();
        for &result in results {
            if part.node.reduces() {
                let operand = self.first_output + result;
                let initial =
                    part.read(self.output(result), self.subscripts(operand, &loops)?, Role::Initial);
                let argument = self.argument(operand).ok_or(Obstacle::UnknownOp)?;
                accumulators.push(Accumulator { argument, initial });
            }
            let corner = self.corner(result, sizes);
            part.outputs.push(Output { corner, ..self.output_of(result, &layouts[result], layout) });
        }

        let is_input =
            |argument| slice.used.contains(&argument) && accumulators.iter().all(|a| a.argument != argument);
        let bindings = self.bind_operands(&mut part, &loops, is_input)?;
        let yields = results.iter().map(|&result| self.yields[result]).collect();
        let mut body = Body::read(&mut part, self.op, slice, yields, bindings, &loops);
        body.accumulators = accumulators;
        if part.node.reduces() {
            // Two flags may go with the values.
            let bytes = 2 + body.yields.iter().map(|value| bytes_of(value.ty())).sum::<u64>();
            body.regrouping = Regrouping::of(self.op.body(), &body).filter(|_| bytes <= MOST_PARTIAL_BYTES);
            part.node.partial_bytes = body.regrouping.as_ref().map(|_| bytes);
            part.node.keeps_order = body.regrouping.as_ref().is_some_and(|found| !found.is_commutative);
        }
        part.recipe = Rc::new(Recipe::Body(Box::new(body)));
        Ok(part)
    }

    fn output_of(&self, result: usize, own: &LoopsAlong, of_node: &LoopsAlong) -> Output<'a> {
        let value = if self.op.result_count() > 0 { self.op.result(result) } else { self.output(result) };
        let shape = self.shape(own);
        let counters = Index::counters(&shape);
        let subscript = |counter: &Option<usize>| {
            let dimension = counter.and_then(|_| own.iter().position(|other| other == counter));
            dimension.map_or_else(Index::default, |dimension| counters[dimension].clone())
        };
        Output {
            value,
            shape,
            corner: None,
            rearranged: (own != of_node).then(|| of_node.iter().map(subscript).collect()),
        }
    }

    /// The constant subscripts of a result, and zero for the others, if they leave some elements out.
    fn corner(&self, result: usize, sizes: &mut Sizes<'a>) -> Option<Vec<i64>> {
        let constant = |subscript: &AffineExpr<'a>| match subscript.node() {
            AffineNode::Constant(number) => Some(number),
            _ => None,
        };
        let constants: Vec<_> = self.maps[self.first_output + result].results.iter().map(constant).collect();
        let shape = sizes.shape(self.output(result));
        let is_partial =
            constants.iter().zip(shape).any(|(constant, size)| constant.is_some() && !size.is(1));
        is_partial.then(|| constants.into_iter().map(Option::unwrap_or_default).collect())
    }

    /// For results such as a diagonal or a running sum. A thread takes a turn of the loops that no two
    /// turns of which can write one element, and runs the others in order on memory itself.
    fn part_that_stores(&self) -> Result<Part<'a>, Obstacle> {
        let outputs = self.first_output..self.maps.len();
        let is_parallel = |&counter: &usize| {
            let is_counter =
                |subscript: &AffineExpr<'_>| matches!(subscript.node(), AffineNode::Dim(d) if d == counter);
            self.maps[outputs.clone()].iter().all(|map| map.results.iter().any(is_counter))
        };
        let parallel: Vec<_> = (0..self.counts.len()).filter(is_parallel).map(Some).collect();
        let (mut part, loops) = self.start_part(&parallel);
        if parallel.is_empty() && part.node.reduces() {
            return Err(Obstacle::NoParallelLoop);
        }

        let slice = Slice::of(self.op.body(), &self.yields, &[], asserts);
        let bindings = self.bind_operands(&mut part, &loops, |argument| slice.used.contains(&argument))?;
        let mut body = Body::read(&mut part, self.op, slice, self.yields.clone(), bindings, &loops);
        for operand in outputs {
            shaped(self.op.operand(operand)).ok_or(Obstacle::UnknownType)?;
            body.stores.push(part.read(
                self.op.operand(operand),
                self.subscripts(operand, &loops)?,
                Role::Input,
            ));
        }
        part.node.has_effects = true;
        part.recipe = Rc::new(Recipe::Body(Box::new(body)));
        Ok(part)
    }

    /// Binds those arguments of the body that pass a test.
    fn bind_operands(
        &self,
        part: &mut Part<'a>,
        loops: &[Index],
        test: impl Fn(Value<'a>) -> bool,
    ) -> Result<Vec<(Value<'a>, Binding<'a>)>, Obstacle> {
        let mut bindings = Vec::new();
        for argument in self.op.body().arguments().into_iter().filter(|&argument| test(argument)) {
            let operand = self.op.operand(argument.position());
            let binding = match shaped(operand) {
                Some(_) => Binding::Read(part.read(
                    operand,
                    self.subscripts(argument.position(), loops)?,
                    Role::Input,
                )),
                None => Binding::Scalar(operand),
            };
            bindings.push((argument, binding));
        }
        Ok(bindings)
    }

    fn subscripts(&self, operand: usize, loops: &[Index]) -> Result<Vec<Index>, Obstacle> {
        let subscripts = self.maps[operand].results.iter().map(|&subscript| index_of(subscript, loops));
        subscripts.collect::<Option<_>>().ok_or(Obstacle::UnknownOp)
    }

    /// A buffer that is written may be another operand too only if each iteration has an element of it to itself.
    fn check_aliases(&self, parts: &[Part<'a>]) -> Result<(), Obstacle> {
        let mut gathers = parts.iter().filter_map(Part::body).flat_map(|body| body.gathers.keys());
        let outputs = &self.op.operands()[self.first_output..];
        if gathers.any(|gather| outputs.contains(&gather.operand(0))) {
            return Err(Obstacle::OverwritesInput);
        }
        // A reduction keeps its results in registers, where an input would not see them.
        let sees_own_writes = matches!(parts, [only] if !only.node.reduces() || only.outputs.is_empty());
        for output in self.first_output..self.maps.len() {
            for other in (0..output).filter(|&other| self.op.operand(other) == self.op.operand(output)) {
                let is_read_in_step =
                    other < self.first_output && self.maps[other].results == self.maps[output].results;
                if !(sees_own_writes && is_read_in_step) {
                    return Err(Obstacle::OverwritesInput);
                }
            }
        }
        Ok(())
    }
}

fn index_of(expression: AffineExpr<'_>, loops: &[Index]) -> Option<Index> {
    let of = |inner| index_of(inner, loops);
    let divisor = |inner| of(inner)?.known().filter(|&divisor| divisor > 0);
    Some(match expression.node() {
        AffineNode::Constant(number) => Index::constant(number),
        AffineNode::Dim(counter) => loops[counter].clone(),
        AffineNode::Symbol(_) => return None,
        AffineNode::Add(left, right) => of(left)?.plus(&of(right)?),
        AffineNode::Mul(left, right) => {
            let (left, right) = (of(left)?, of(right)?);
            match right.known() {
                Some(factor) => left.times(&Size::constant(factor)),
                None => right.times(&Size::constant(left.known()?)),
            }
        }
        AffineNode::FloorDiv(left, right) => of(left)?.floor(divisor(right)?),
        AffineNode::CeilDiv(left, right) => {
            of(left)?.plus(&Index::constant(divisor(right)? - 1)).floor(divisor(right)?)
        }
        AffineNode::Mod(left, right) => {
            let (left, modulus) = (of(left)?, divisor(right)?);
            match left.is_natural() {
                true => left.remainder(&Size::constant(modulus)),
                false => left.minus(&left.floor(modulus).times(&Size::constant(modulus))),
            }
        }
    })
}
