//! The ops that move elements, and that stock cannot bufferize.

use super::size;
use crate::numbers::Arithmetic;
use warpbound_ir::{Builder, DYNAMIC, Op, Type, Value};
use warpbound_ops::{OpKind, Predicate, Typed, bufferization, linalg, memref, prelude::*, scf, tensor};

/// Rewrites `op` if it is one of them.
pub(crate) fn rewrite_relayouts(op: Op<'_>) {
    let is_ranked = |value: &Value<'_>| !value.ty().is_tensor() || value.ty().tensor().is_some();
    let rewritten = match op.typed() {
        _ if !op.operands().iter().chain(&op.results()).all(is_ranked) => return,
        Typed::LinalgPack(op) => pack(op),
        Typed::LinalgUnpack(op) => unpack(op),
        Typed::TensorBitcast(op) => bitcast(op),
        Typed::TensorGather(op) => gather(op),
        Typed::TensorScatter(op) => scatter(op),
        _ => return,
    };
    op.replace_with(&[rewritten]);
}

/// A `tensor.generate` with the type of an op's result.
fn generate<'a>(
    op: Op<'a>,
    size_of: impl Fn(Builder<'a>, usize) -> Value<'a>,
    element: impl FnOnce(Builder<'a>, &[Value<'a>]) -> Value<'a>,
) -> Value<'a> {
    let at = Builder::before(op);
    let shape = shape_of(op.result(0));
    let dynamic = (0..shape.len()).filter(|&dimension| shape[dimension] == DYNAMIC);
    let sizes: Vec<_> = dynamic.map(|dimension| size_of(at, dimension)).collect();
    let generated = tensor::Generate::new(at, op.result(0).ty(), &sizes).build();
    let block = generated.body().add_block();
    let subscripts: Vec<_> =
        shape.iter().map(|_| block.add_argument(at.context.index(), at.location)).collect();
    let inside = Builder::at_end(block, at.location);
    tensor::Yield::new(inside, element(inside, &subscripts)).build();
    generated.result()
}

fn shape_of(tensor: Value<'_>) -> Vec<i64> {
    tensor.ty().tensor().expect("a ranked tensor").shape
}

fn element_of(tensor: Value<'_>) -> Type<'_> {
    tensor.ty().tensor().expect("a ranked tensor").element
}

fn extract<'a>(at: Builder<'a>, from: Value<'a>, subscripts: &[Value<'a>]) -> Value<'a> {
    tensor::Extract::new(at, element_of(from), from, subscripts).value()
}

/// The dimension of the unpacked tensor that each outer one of the packed tensor is.
fn outer_order(written: Option<Vec<i64>>, unpacked: Value<'_>) -> Vec<usize> {
    match written.filter(|order| !order.is_empty()) {
        Some(order) => order.into_iter().map(|dimension| dimension as usize).collect(),
        None => (0..shape_of(unpacked).len()).collect(),
    }
}

fn pack(op: linalg::Pack<'_>) -> Value<'_> {
    let order = outer_order(op.outer_dims_perm(), op.source());
    generate(
        *op,
        |at, dimension| size(at, op.dest(), dimension),
        |at, packed| {
            let mut subscripts = packed[..order.len()].to_vec();
            for (&dimension, &subscript) in order.iter().zip(packed) {
                subscripts[dimension] = subscript;
            }
            let mut is_inside = at.int(at.context.int(1), 1);
            for (inner, dimension) in (order.len()..).zip(op.inner_dims_pos()) {
                let subscript = &mut subscripts[dimension as usize];
                *subscript = at.plus(at.times(*subscript, size(at, op.dest(), inner)), packed[inner]);
                let is_below =
                    at.compare(Predicate::Ult, *subscript, size(at, op.source(), dimension as usize));
                is_inside = at.binary(OpKind::ArithAndi, is_inside, is_below);
            }
            let read = |at| extract(at, op.source(), &subscripts);
            match op.padding_value() {
                Some(padding) => at.choose(is_inside, padding.ty(), read, |_| padding),
                None => read(at),
            }
        },
    )
}

fn unpack(op: linalg::Unpack<'_>) -> Value<'_> {
    let order = outer_order(op.outer_dims_perm(), op.dest());
    generate(
        *op,
        |at, dimension| size(at, op.dest(), dimension),
        |at, unpacked| {
            let mut outer = unpacked.to_vec();
            let mut within_tile = Vec::new();
            for (inner, dimension) in (order.len()..).zip(op.inner_dims_pos()) {
                let (subscript, tile) = (unpacked[dimension as usize], size(at, op.source(), inner));
                outer[dimension as usize] = at.quotient(subscript, tile);
                within_tile.push(at.remainder(subscript, tile));
            }
            let subscripts: Vec<_> =
                order.iter().map(|&dimension| outer[dimension]).chain(within_tile).collect();
            extract(at, op.source(), &subscripts)
        },
    )
}

/// `arith` only casts signless integers.
fn bitcast(op: tensor::Bitcast<'_>) -> Value<'_> {
    generate(
        *op,
        |at, dimension| size(at, op.source(), dimension),
        |at, subscripts| {
            let (from, to) = (element_of(op.source()), element_of(op.dest()));
            let [signless_from, signless_to] =
                [from, to].map(|ty| ty.int_bits().map_or(ty, |bits| at.context.int(bits)));
            let bits = at.bridge(extract(at, op.source(), subscripts), signless_from);
            at.bridge(at.convert(OpKind::ArithBitcast, bits, signless_to), to)
        },
    )
}

/// What a gather and a scatter have in common. The *slices* are the gather's result, or the scatter's source.
struct Coordinates<'a> {
    indices: Value<'a>,
    /// For each dimension of the whole tensor, where its subscript comes from.
    sources: Vec<Coordinate>,
}

enum Coordinate {
    /// This entry along the last dimension of the indices.
    Listed(usize),
    /// This dimension of the slices.
    Own(usize),
}

impl<'a> Coordinates<'a> {
    fn of(indices: Value<'a>, listed: &[i64], whole: Value<'a>, slices: Value<'a>) -> Self {
        let mut next = shape_of(indices).len() - 1;
        let rank = shape_of(whole).len();
        let has_unit_dimensions = shape_of(slices).len() == next + rank;
        let mut sources = Vec::new();
        for dimension in 0..rank as i64 {
            let entry = listed.iter().position(|&other| other == dimension);
            sources.push(entry.map_or(Coordinate::Own(next), Coordinate::Listed));
            next += usize::from(entry.is_none() || has_unit_dimensions);
        }
        Self { indices, sources }
    }

    /// Where an element of the slices is in the whole.
    fn place(&self, at: Builder<'a>, subscripts: &[Value<'a>]) -> Vec<Value<'a>> {
        let leading = &subscripts[..shape_of(self.indices).len() - 1];
        let subscript = |source: &Coordinate| match *source {
            Coordinate::Own(dimension) => subscripts[dimension],
            Coordinate::Listed(entry) => {
                let listed = extract(at, self.indices, &[leading, &[at.index(entry as i64)]].concat());
                at.convert(OpKind::ArithIndexCast, listed, at.context.index())
            }
        };
        self.sources.iter().map(subscript).collect()
    }
}

fn gather<'a>(op: tensor::Gather<'a>) -> Value<'a> {
    let coordinates = Coordinates::of(op.indices(), &op.gather_dims(), op.source(), op.result());
    let size_of = |at: Builder<'a>, dimension: usize| match coordinates
        .sources
        .iter()
        .position(|source| matches!(source, Coordinate::Own(own) if *own == dimension))
    {
        Some(of_source) => size(at, op.source(), of_source),
        None => size(at, op.indices(), dimension),
    };
    generate(*op, size_of, |at, subscripts| extract(at, op.source(), &coordinates.place(at, subscripts)))
}

/// Its indices must be unique, so it is a parallel loop of stores into a copy.
fn scatter(op: tensor::Scatter<'_>) -> Value<'_> {
    let at = Builder::before(*op);
    let shape = shape_of(op.dest());
    let dynamic = (0..shape.len()).filter(|&dimension| shape[dimension] == DYNAMIC);
    let sizes: Vec<_> = dynamic.map(|dimension| size(at, op.dest(), dimension)).collect();
    let buffer =
        memref::Alloc::new(at, element_of(op.dest()).buffer(&shape, None)).dynamic_sizes(&sizes).value();
    bufferization::MaterializeInDestination::new(at, op.dest(), buffer).writable(true).build();

    // One more loop, of one turn, lets the slices have rank 0.
    let rank = shape_of(op.source()).len();
    let counts: Vec<_> =
        (0..rank).map(|dimension| size(at, op.source(), dimension)).chain([at.index(1)]).collect();
    let each = scf::Forall::new(at, &vec![0; rank + 1], &vec![DYNAMIC; rank + 1], &vec![1; rank + 1]);
    let block = each.dynamic_upper_bound(&counts).build().region().add_block();
    let counters: Vec<_> = counts.iter().map(|count| block.add_argument(count.ty(), at.location)).collect();
    let inside = Builder::at_end(block, at.location);
    let place =
        Coordinates::of(op.indices(), &op.scatter_dims(), op.dest(), op.source()).place(inside, &counters);
    memref::Store::new(inside, extract(inside, op.source(), &counters[..rank]), buffer, &place).build();
    scf::ForallInParallel::new(inside).build().region().add_block();
    bufferization::ToTensor::new(at, op.result().ty(), buffer).restrict(true).writable(true).value()
}
