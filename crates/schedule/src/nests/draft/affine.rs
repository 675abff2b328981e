//! Rewrites `affine` ops as `scf`, `arith` and `memref`, which may use any loop's counters.
//!
//! Stock's pass only takes whole functions, and does not say which loop became which.

use super::Draft;
use crate::nests::counted::{Bounds, fold, parallel_loop};
use warpbound_analysis::combiners::neutral_element;
use warpbound_ir::{AffineExpr, AffineNode, Attr, Builder, Op, Type, Value};
use warpbound_ops::{
    Dialect, OpKind, Predicate, Typed, affine,
    arith::{self, AtomicRMWKind},
    memref,
    prelude::*,
    scf, vector,
};

/// Whether every `affine` op at or under `op` can be rewritten.
pub(in crate::nests) fn can_lower(op: Op<'_>) -> bool {
    !op.any(|inner| match inner.typed() {
        Typed::AffineParallel(parallel) => {
            Reduction::all_of(parallel).is_none() || parallel.steps().items().is_empty()
        }
        // These are `affine.dma_start` and `affine.dma_wait`.
        _ => inner.dialect() == Dialect::Affine && inner.kind() == OpKind::Other,
    })
}

impl<'a> Draft<'a> {
    /// Replaces one op, but not those in it.
    pub(super) fn lower_affine(&mut self, op: Op<'a>) {
        let at = Builder::before(op);
        let extreme = |kind, map| extreme_of(at, kind, &apply(at, map, &op.operands()));
        let results = match op.typed() {
            Typed::AffineApply(each) => apply(at, each.map(), &each.map_operands()),
            Typed::AffineMin(least) => vec![extreme(OpKind::ArithMinsi, least.map())],
            Typed::AffineMax(greatest) => vec![extreme(OpKind::ArithMaxsi, greatest.map())],
            Typed::AffineLoad(load) => {
                let subscripts = apply(at, load.map(), &load.indices());
                vec![memref::Load::new(at, load.result().ty(), load.memref(), &subscripts).value()]
            }
            Typed::AffineVectorLoad(load) => {
                let subscripts = apply(at, load.map(), &load.indices());
                vec![vector::Load::new(at, load.result().ty(), load.memref(), &subscripts).value()]
            }
            Typed::AffineStore(store) => {
                let subscripts = apply(at, store.map(), &store.indices());
                memref::Store::new(at, store.value(), store.memref(), &subscripts).build().results()
            }
            Typed::AffineVectorStore(store) => {
                let subscripts = apply(at, store.map(), &store.indices());
                vector::Store::new(at, store.value(), store.memref(), &subscripts).build().results()
            }
            // It is only a hint, and for the host's caches.
            Typed::AffinePrefetch(_) => Vec::new(),
            // The yield of a parallel loop has gone with that.
            Typed::AffineYield(_) if op.parent().is_some_and(Op::is::<affine::Parallel>) => return,
            Typed::AffineYield(_) => {
                scf::Yield::new(at, &op.operands()).build();
                Vec::new()
            }
            Typed::AffineFor(each) => {
                let new = lower_for(each);
                self.affine_loops.insert(new);
                self.succeed(op, new)
            }
            Typed::AffineIf(branch) => {
                let new = lower_if(branch);
                self.affine_branches.insert(new);
                self.succeed(op, new)
            }
            Typed::AffineParallel(parallel) => self.succeed(op, lower_parallel(parallel)),
            _ => return,
        };
        op.replace_with(&results);
    }

    /// Gives `new` the name and the marks of `old`. Returns its results.
    fn succeed(&mut self, old: Op<'a>, new: Op<'a>) -> Vec<Value<'a>> {
        self.written_as.insert(new, old.name());
        old.discardable_attrs().into_iter().for_each(|attr| new.set_attr(attr.name, attr.value));
        new.results()
    }
}

fn lower_for(each: affine::For<'_>) -> Op<'_> {
    let at = Builder::before(*each);
    let lower =
        extreme_of(at, OpKind::ArithMaxsi, &apply(at, each.lower_bound_map(), &each.lower_bound_operands()));
    let upper =
        extreme_of(at, OpKind::ArithMinsi, &apply(at, each.upper_bound_map(), &each.upper_bound_operands()));
    let new = scf::For::new(at, lower, upper, at.index(each.step()), &each.inits());
    let new = new.results_types(&types_of(&each.results())).build();
    new.region().take_blocks(each.region());
    *new
}

fn lower_if(branch: affine::If<'_>) -> Op<'_> {
    let at = Builder::before(*branch);
    let set = branch.condition().integer_set().expect("a verified condition");
    let operands = branch.operands();
    let (dims, symbols) = operands.split_at(set.dimensions);
    let zeros = set.zeros.into_iter().map(|expr| (Predicate::Eq, expr));
    let naturals = set.naturals.into_iter().map(|expr| (Predicate::Sge, expr));
    let tests = zeros
        .chain(naturals)
        .map(|(test, expr)| at.compare(test, evaluate(at, expr, dims, symbols), at.index(0)));
    let all = tests.reduce(|all, test| at.binary(OpKind::ArithAndi, all, test));
    let condition = all.unwrap_or_else(|| at.int(at.context.int(1), 1));

    let new = scf::If::new(at, condition).results_types(&types_of(&branch.results())).build();
    new.then_region().take_blocks(branch.then_region());
    new.else_region().take_blocks(branch.else_region());
    *new
}

fn lower_parallel<'a>(parallel: affine::Parallel<'a>) -> Op<'a> {
    let at = Builder::before(*parallel);
    let operands = parallel.map_operands();
    let for_lower = parallel.lower_bounds_map().affine_map().map_or(0, |map| map.dimensions + map.symbols);
    let (for_lower, for_upper) = operands.split_at(for_lower);
    // The results of a map come in groups, one for each dimension.
    let bounds = |kind, map, operands, groups: Attr<'a>| {
        let mut results = apply(at, map, operands).into_iter();
        let sizes = groups.dense_i32s().expect("verified groups");
        let group =
            |size: i32| extreme_of(at, kind, &results.by_ref().take(size as usize).collect::<Vec<_>>());
        sizes.into_iter().map(group).collect::<Vec<_>>()
    };
    let lowers =
        bounds(OpKind::ArithMaxsi, parallel.lower_bounds_map(), for_lower, parallel.lower_bounds_groups());
    let uppers =
        bounds(OpKind::ArithMinsi, parallel.upper_bounds_map(), for_upper, parallel.upper_bounds_groups());
    let mut dimensions = Vec::new();
    for (axis, step) in parallel.steps().items().into_iter().enumerate() {
        let step = at.index(step.int().expect("a verified step"));
        dimensions.push(Bounds { lower: lowers[axis], upper: uppers[axis], step });
    }

    let reductions = Reduction::all_of(parallel).expect("a loop that can be lowered");
    let start =
        |(reduction, ty): (&Reduction<'a>, Type<'a>)| arith::Constant::new(at, ty, reduction.initial).value();
    let initial: Vec<_> = reductions.iter().zip(types_of(&parallel.results())).map(start).collect();
    let take_body = |inside: Builder<'a>, counters: &[Value<'a>]| {
        let body = parallel.untyped().body();
        body.arguments().into_iter().zip(counters).for_each(|(old, &new)| old.replace_with(new));
        inside.take_code(body)
    };
    parallel_loop(at, &dimensions, &initial, take_body, |at, result, [left, right]| {
        at.binary(reductions[result].kind, left, right)
    })
}

/// How an `affine.parallel` makes one of its results.
struct Reduction<'a> {
    kind: OpKind,
    initial: Attr<'a>,
}

impl<'a> Reduction<'a> {
    fn all_of(parallel: affine::Parallel<'a>) -> Option<Vec<Self>> {
        let kinds = parallel.reductions().items().into_iter();
        kinds.zip(parallel.results()).map(|(kind, result)| Self::of(kind, result.ty())).collect()
    }

    fn of(kind: Attr<'a>, ty: Type<'a>) -> Option<Self> {
        use {AtomicRMWKind::*, OpKind::*};
        let kind = match AtomicRMWKind::from_number(kind.int()? as u64)? {
            Addf => ArithAddf,
            Addi => ArithAddi,
            Andi => ArithAndi,
            Maximumf => ArithMaximumf,
            Maxnumf => ArithMaxnumf,
            Maxs => ArithMaxsi,
            Maxu => ArithMaxui,
            Minimumf => ArithMinimumf,
            Minnumf => ArithMinnumf,
            Mins => ArithMinsi,
            Minu => ArithMinui,
            Mulf => ArithMulf,
            Muli => ArithMuli,
            Ori => ArithOri,
            Xori => ArithXori,
            Assign => return None,
        };
        let neutral = neutral_element(kind, ty).filter(|_| ty.is_signless() || ty.float_bits().is_some())?;
        // The neutral element of a sum is -0, but the op's sums start from +0.
        Some(Self { kind, initial: if kind == ArithAddf { ty.float_attr(0.0) } else { neutral } })
    }
}

fn types_of<'a>(values: &[Value<'a>]) -> Vec<Type<'a>> {
    values.iter().map(|value| value.ty()).collect()
}

fn extreme_of<'a>(at: Builder<'a>, kind: OpKind, values: &[Value<'a>]) -> Value<'a> {
    let extreme = values.iter().copied().reduce(|one, other| fold(at, kind, one, other));
    extreme.expect("a verified bound has a result")
}

/// The results of a map.
fn apply<'a>(at: Builder<'a>, map: Attr<'a>, operands: &[Value<'a>]) -> Vec<Value<'a>> {
    let map = map.affine_map().expect("a verified map");
    let (dims, symbols) = operands.split_at(map.dimensions);
    map.results.into_iter().map(|expr| evaluate(at, expr, dims, symbols)).collect()
}

/// The value of an expression.
pub(super) fn evaluate<'a>(
    at: Builder<'a>,
    expr: AffineExpr<'a>,
    dims: &[Value<'a>],
    symbols: &[Value<'a>],
) -> Value<'a> {
    let value_of = |expr| evaluate(at, expr, dims, symbols);
    let binary = |kind, left, right| fold(at, kind, value_of(left), value_of(right));
    match expr.node() {
        AffineNode::Constant(number) => at.index(number),
        AffineNode::Dim(position) => dims[position],
        AffineNode::Symbol(position) => symbols[position],
        AffineNode::Add(left, right) => binary(OpKind::ArithAddi, left, right),
        AffineNode::Mul(left, right) => binary(OpKind::ArithMuli, left, right),
        AffineNode::FloorDiv(left, right) => binary(OpKind::ArithFloordivsi, left, right),
        AffineNode::CeilDiv(left, right) => binary(OpKind::ArithCeildivsi, left, right),
        AffineNode::Mod(left, right) => {
            let [dividend, divisor] = [left, right].map(value_of);
            let quotient = at.binary(OpKind::ArithFloordivsi, dividend, divisor);
            at.binary(OpKind::ArithSubi, dividend, at.binary(OpKind::ArithMuli, quotient, divisor))
        }
    }
}
