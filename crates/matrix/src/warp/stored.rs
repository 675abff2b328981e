//! Reading a linalg op that multiplies memrefs, whatever its name.

use super::{
    ProductReport, Sharing,
    around::{Carrier, fill_before},
    iterators::Iterators,
};
use crate::{
    method::{Factor, Fit, Method, Sizes, Types},
    spread::{COLUMN, Pair, ROW},
};
use warpbound_analysis::ranges::Facts;
use warpbound_ir::{DYNAMIC, Op, Value};
use warpbound_ops::{Dialect, OpKind, arith, linalg, prelude::*};
use warpbound_target::matrix::Operand;

/// The most registers of a lane that hold sums.
const MOST_REGISTERS: u32 = 128;
const REGISTER_BITS: u32 = 32;
/// The rows or columns that are computed at once if nothing bounds how many there are.
const UNBOUNDED_CHUNK: u32 = 32;
/// A run-time size counts as unbounded if it may be above this.
const LARGEST_BOUND: u32 = 256;

/// A product of memrefs. It is computed a *chunk* of C at a time, whose sums stay in registers.
pub struct Stored<'a> {
    pub op: Op<'a>,
    pub iterators: Iterators,
    pub sizes: Sizes,
    pub method: Method<'a>,
    /// The rows and columns of a chunk: whole tiles.
    pub chunk: Pair<u32>,
    /// Along each axis, whether one chunk covers C.
    pub is_covered: Pair<bool>,
    /// The loop around it, through which the sums stay in registers.
    pub carrier: Option<Carrier<'a>>,
    /// What fills C just before it, or before that loop. The sums start from its value instead.
    pub fill: Option<linalg::Fill<'a>>,
}

impl<'a> Stored<'a> {
    pub fn read(op: Op<'a>, sharing: &Sharing<'a, '_>, facts: &mut Facts<'a>) -> Option<Self> {
        if op.dialect() != Dialect::Linalg
            || !op.operands().iter().all(|operand| operand.ty().memref().is_some())
        {
            return None;
        }
        let iterators = Iterators::of(&op.indexing_maps()?)?;
        let types = types_of(op)?;
        let counts =
            [iterators.m, iterators.n, iterators.k].map(|iterator| known_count(op, &iterators, iterator));
        // An empty product has no tile, and a longer one would never end.
        if counts.iter().flatten().any(|count| !(1..=i32::MAX.into()).contains(count)) {
            return None;
        }
        let [m, n, k] = counts.map(|count| count.map(|count| count as u32));
        let sizes = Sizes { m, n, k };
        let method = Method::choose(sharing.chip, types, sizes, Fit::Whole);

        let bounds = [
            sizes.m.or_else(|| bound(op, &iterators, iterators.m, facts)),
            sizes.n.or_else(|| bound(op, &iterators, iterators.n, facts)),
        ];
        let chunk = choose_chunk(&method, bounds, sharing.chip.lanes);
        let is_covered = [ROW, COLUMN].map(|axis| bounds[axis].is_some_and(|bound| bound <= chunk[axis]));
        let mut stored = Self { op, iterators, sizes, method, chunk, is_covered, carrier: None, fill: None };

        let c = stored.operand(Operand::C);
        if is_covered == [true; 2] && stored.iterators.outer.is_empty() {
            stored.carrier = Carrier::of(op, c);
        }
        let first = stored.carrier.map_or(op, |carrier| *carrier.op);
        stored.fill = fill_before(first, c).filter(|fill| (sharing.is_alike)(**fill));
        Some(stored)
    }

    /// The memref, as it is now.
    pub fn operand(&self, operand: Operand) -> Value<'a> {
        self.op.operand(operand as usize)
    }

    /// How many values an iterator takes, if a type says so.
    pub fn known_count(&self, iterator: usize) -> Option<i64> {
        known_count(self.op, &self.iterators, iterator)
    }

    pub fn shared_ops(&self) -> impl Iterator<Item = Op<'a>> + use<'a> {
        let whole_loop = self.carrier.filter(|carrier| carrier.does_nothing_else);
        self.fill.map(|fill| *fill).into_iter().chain([whole_loop.map_or(self.op, |carrier| *carrier.op)])
    }

    pub fn writes(&self) -> impl Iterator<Item = Op<'a>> + use<'a> {
        self.fill.map(|fill| *fill).into_iter().chain([self.op])
    }

    pub fn report(&self) -> ProductReport {
        let mut report = ProductReport::new(self.op, &self.method, self.sizes);
        if self.carrier.is_some() {
            report.outcome += "; the sums stay in registers through the loop around it";
        }
        report
    }
}

fn known_count(op: Op<'_>, iterators: &Iterators, iterator: usize) -> Option<i64> {
    iterators.dimensions_of(iterator).find_map(|dimension| {
        let size = op.operand(dimension.operand as usize).ty().memref()?.shape[dimension.index];
        (size != DYNAMIC).then_some(size)
    })
}

/// The most values that an iterator may take, if those are few.
fn bound<'a>(op: Op<'a>, iterators: &Iterators, iterator: usize, facts: &mut Facts<'a>) -> Option<u32> {
    let bounds = iterators.dimensions_of(iterator).filter_map(|dimension| {
        let size = facts.size(op.operand(dimension.operand as usize), dimension.index)?;
        u32::try_from(facts.algebra.range(size).hi.max(1)).ok()
    });
    bounds.min().filter(|&bound| bound <= LARGEST_BOUND)
}

/// The types of an op whose body adds the product of its two inputs to its output, and does nothing else.
fn types_of(op: Op<'_>) -> Option<Types<'_>> {
    use OpKind::{ArithAddf, ArithAddi, ArithMulf, ArithMuli};
    let body = op.region(0).entry()?;
    let [a, b, sum] = body.arguments()[..] else { return None };
    let [next] = body.terminator()?.operands()[..] else { return None };
    let add = next.producer().filter(|add| matches!(add.kind(), ArithAddf | ArithAddi))?;
    let product = match add.operands()[..] {
        [product, other] | [other, product] if other == sum => product,
        _ => return None,
    };
    let multiply = product.producer().filter(|multiply| matches!(multiply.kind(), ArithMulf | ArithMuli))?;
    let [left, right] = multiply.operands()[..] else { return None };
    let in_order =
        |left, right| Some(Types { a: factor_of(left, a)?, b: factor_of(right, b)?, sum: sum.ty() });

    let only_computes = body.ops().into_iter().all(Op::only_computes);
    let has_numbers = [a, b, sum].iter().all(|value| value.ty().scalar_bits().is_some());
    in_order(left, right).or_else(|| in_order(right, left)).filter(|_| only_computes && has_numbers)
}

/// `multiplied` must be `element`, or one plain conversion of it.
fn factor_of<'a>(multiplied: Value<'a>, element: Value<'a>) -> Option<Factor<'a>> {
    use OpKind::*;
    let ty = element.ty();
    if multiplied == element {
        return Some(Factor { ty, cast: None });
    }
    let cast = multiplied
        .producer()
        .filter(|cast| cast.operands() == [element] && !cast.has(arith::Truncf::ROUNDINGMODE))?;
    let converts = matches!(
        cast.kind(),
        ArithExtf
            | ArithTruncf
            | ArithExtsi
            | ArithExtui
            | ArithTrunci
            | ArithSitofp
            | ArithUitofp
            | ArithFptosi
            | ArithFptoui
    );
    converts.then_some(Factor { ty, cast: Some(cast.kind()) })
}

/// Of the chunks that divide C evenly and fit in registers, that which loads the least for each sum.
fn choose_chunk(method: &Method<'_>, bounds: Pair<Option<u32>>, lanes: u32) -> Pair<u32> {
    let tile = method.tile().of(Operand::C);
    let registers_for_a_sum = method.types.sum.scalar_bits().unwrap_or(REGISTER_BITS).div_ceil(REGISTER_BITS);
    let most_sums = lanes * MOST_REGISTERS / registers_for_a_sum;
    let sides = |axis: usize| {
        let tiles = bounds[axis].unwrap_or(UNBOUNDED_CHUNK).div_ceil(tile[axis]);
        let counts = (1..=tiles.min(MOST_REGISTERS)).filter(move |&count| tiles.is_multiple_of(count));
        counts.map(move |count| count * tile[axis])
    };
    let loads_for_a_sum = |[rows, columns]: Pair<u32>| f64::from(rows + columns) / f64::from(rows * columns);
    let chunks = sides(ROW).flat_map(|rows| sides(COLUMN).map(move |columns| [rows, columns]));
    let fitting = chunks.filter(|[rows, columns]| rows * columns <= most_sums);
    fitting.min_by(|&one, &other| loads_for_a_sum(one).total_cmp(&loads_for_a_sum(other))).unwrap_or(tile)
}
