//! Makes the float sums whose order is free nearly exact, which shows how much rounding their order can add.
//!
//! Each such sum is kept as two `f64`s, in a complex number: the rounded sum, and what its roundings have lost.

use warpbound_ir::{Builder, DYNAMIC, Failed, Op, Root, Type, Value};
use warpbound_ops::{Dialect, OpKind, arith, complex, linalg, memref, prelude::*, scf};

/// Rewrites each linalg op on memrefs and each parallel loop that adds floats up. Gives whether there is any.
pub fn make_sums_exact(root: &mut Root<'_>) -> Result<bool, Failed> {
    let has =
        |root: &mut Root<'_>, dialect: Dialect| root.edit(|root| root.any(|op| op.dialect() == dialect));
    if has(root, Dialect::Linalg) {
        root.run_passes("linalg-generalize-named-ops")?;
    }
    if has(root, Dialect::Affine) {
        root.run_passes("lower-affine")?;
    }
    Ok(root.edit(|root| {
        root.context().load(&[Dialect::Arith, Dialect::Complex, Dialect::Memref, Dialect::Scf]);
        let mut found = false;
        for generic in root.find_all::<linalg::Generic>() {
            (0..generic.outputs().len()).for_each(|result| found |= widen_output(generic, result).is_some());
        }
        for parallel in root.find_all::<scf::Parallel>() {
            (0..parallel.result_count()).for_each(|result| found |= widen_result(parallel, result).is_some());
        }
        found
    }))
}

/// An `arith.addf` whose result is only yielded, and that alone uses an accumulator.
struct Sum<'a> {
    op: arith::Addf<'a>,
    accumulator: Value<'a>,
    term: Value<'a>,
}

impl<'a> Sum<'a> {
    fn of(yielded: Value<'a>, accumulator: Value<'a>) -> Option<Self> {
        let op = yielded.produced_by::<arith::Addf>()?;
        let is_alone = accumulator.users() == [*op] && yielded.uses().len() == 1;
        let term = if op.lhs() == accumulator { op.rhs() } else { op.lhs() };
        (is_alone && yielded.ty().float_bits()? <= u64::BITS).then_some(Self { op, accumulator, term })
    }

    /// Makes it add a pair to its accumulator, which becomes one too.
    fn widen(&self, term: Value<'a>) {
        let at = Builder::before(*self.op);
        self.accumulator.set_type(pair_type(*self.op));
        let ([a, lost_of_a], [b, lost_of_b]) = (halves(at, self.accumulator), halves(at, term));
        let add = |left, right| at.binary(OpKind::ArithAddf, left, right);
        let subtract = |left, right| at.binary(OpKind::ArithSubf, left, right);
        // Knuth's two-sum.
        let sum = add(a, b);
        let from_b = subtract(sum, a);
        let lost = add(subtract(a, subtract(sum, from_b)), subtract(b, from_b));
        let pair = complex::Create::new(at, term.ty(), sum, add(lost, add(lost_of_a, lost_of_b))).value();
        self.op.replace_with(&[pair]);
    }
}

/// The op sums into a buffer of pairs, which is filled from the output and then emptied into it.
fn widen_output(generic: linalg::Generic<'_>, result: usize) -> Option<()> {
    let op = generic.untyped();
    let position = generic.inputs().len() + result;
    let output = op.operand(position);
    let ty = output.ty().memref()?;
    let sum = Sum::of(op.body().terminator()?.operand(result), op.body().argument(position))?;
    // Such an input sees the sums as they grow.
    if generic.inputs().contains(&output) {
        return None;
    }

    let at = Builder::before(op);
    let dynamic = (0..ty.shape.len()).filter(|&dimension| ty.shape[dimension] == DYNAMIC);
    let sizes: Vec<_> = dynamic.map(|dimension| at.size_of(output, dimension)).collect();
    let pairs = memref::Alloc::new(at, pair_type(op).buffer(&ty.shape, None)).dynamic_sizes(&sizes).value();
    let each = at.over_elements(output);
    let initial = memref::Load::new(each.inside, ty.element, output, &each.counters).value();
    memref::Store::new(each.inside, to_pair(each.inside, initial), pairs, &each.counters).build();

    op.set_operand(position, pairs);
    sum.widen(to_pair(Builder::before(*sum.op), sum.term));

    let at = Builder::after(op);
    let each = at.over_elements(output);
    let total = memref::Load::new(each.inside, pair_type(op), pairs, &each.counters).value();
    memref::Store::new(each.inside, rounded(each.inside, total, ty.element), output, &each.counters).build();
    memref::Dealloc::new(at, pairs).build();
    Some(())
}

fn widen_result(parallel: scf::Parallel<'_>, result: usize) -> Option<()> {
    let reduce = parallel.body().terminator()?;
    let combiner = reduce.region(result).entry()?;
    let sum = Sum::of(combiner.terminator()?.operand(0), combiner.argument(0))?;
    if sum.term != combiner.argument(1) || sum.term.uses().len() > 1 {
        return None;
    }
    let ty = sum.term.ty();
    sum.term.set_type(pair_type(reduce));
    sum.widen(sum.term);
    reduce.set_operand(result, to_pair(Builder::before(reduce), reduce.operand(result)));
    let initial = parallel.init_vals_uses()[result];
    initial.set(to_pair(Builder::before(*parallel), initial.value()));

    let total = parallel.result(result);
    let uses = total.uses();
    total.set_type(pair_type(reduce));
    let total = rounded(Builder::after(*parallel), total, ty);
    uses.into_iter().for_each(|found| found.set(total));
    Some(())
}

fn pair_type(op: Op<'_>) -> Type<'_> {
    op.context().parse_type("complex<f64>")
}

fn to_pair<'a>(at: Builder<'a>, value: Value<'a>) -> Value<'a> {
    let wide = at.context.parse_type("f64");
    let zero = arith::Constant::new(at, wide, wide.float_attr(0.0)).value();
    complex::Create::new(
        at,
        at.context.parse_type("complex<f64>"),
        at.convert(OpKind::ArithExtf, value, wide),
        zero,
    )
    .value()
}

fn halves<'a>(at: Builder<'a>, pair: Value<'a>) -> [Value<'a>; 2] {
    let wide = at.context.parse_type("f64");
    [complex::Re::new(at, wide, pair).value(), complex::Im::new(at, wide, pair).value()]
}

/// What an infinite sum has lost is a NaN, and is left out.
fn rounded<'a>(at: Builder<'a>, pair: Value<'a>, ty: Type<'a>) -> Value<'a> {
    let [sum, lost] = halves(at, pair);
    let is_number = arith::Cmpf::new(at, at.context.int(1), lost, lost, arith::CmpFPredicate::Ord).value();
    at.convert(OpKind::ArithTruncf, at.select(is_number, at.binary(OpKind::ArithAddf, sum, lost), sum), ty)
}
