//! Ranges from `llvm.intr.assume`.
//!
//! An assumption holds only where it runs. It is taken as a fact about a value, wherever that is
//! used, only if nothing can come between the value's definition and the assumption.

use super::{Algebra, Atom, Expr, Facts, Range, predicate_of};
use rustc_hash::FxHashSet;
use warpbound_ir::{Block, Builder, Op, Value};
use warpbound_ops::{Predicate, prelude::*};

const ASSUME: &str = "llvm.intr.assume";

/// What `condition` being true says about values.
fn implied<'a>(condition: Value<'a>) -> Vec<(Value<'a>, Range)> {
    let (mut found, mut work, mut seen) = (Vec::new(), vec![condition], FxHashSet::default());
    while let Some(condition) = work.pop() {
        match condition.producer().filter(|_| seen.insert(condition)) {
            Some(op) if op.name() == "arith.andi" => work.extend(op.operands()),
            Some(op) => found.extend(compared(op)),
            None => {}
        }
    }
    found
}

fn compared(op: Op<'_>) -> Option<(Value<'_>, Range)> {
    use Predicate::*;
    let predicate = predicate_of(op)?;
    let (value, bound, on_left) = match op.operand(1).constant() {
        Some(bound) => (op.operand(0), i128::from(bound), true),
        None => (op.operand(1), op.operand(0).constant()?.into(), false),
    };
    let bits = value.ty().int_bits()?;
    let (all, strict) = (Range::signed(bits), i128::from(matches!(predicate, Slt | Sgt | Ult | Ugt)));
    let is_upper = matches!(predicate, Slt | Sle | Ult | Ule) == on_left;
    let range = match predicate {
        Eq => Range::exactly(bound),
        Slt | Sle | Sgt | Sge if is_upper => Range::new(all.lo, bound - strict),
        Slt | Sle | Sgt | Sge => Range::new(bound + strict, all.hi),
        Ult | Ule | Ugt | Uge if is_upper && bound >= 0 => Range::new(0, bound - strict),
        _ => return None,
    };
    // A cast between `index` and `i64` changes nothing.
    let cast = value.old_produced_by("arith.index_cast").map(|cast| cast.operand(0));
    Some((cast.filter(|source| bits == 64 && source.ty().int_bits() == Some(64)).unwrap_or(value), range))
}

fn may_not_return(op: Op<'_>) -> bool {
    op.any(|op| match op.name() {
        ASSUME | "gpu.barrier" | "simt.sync_lanes" => false,
        "cf.assert" | "scf.while" | "llvm.intr.trap" => true,
        _ => op.effects().is_none() || op.regions().any(|region| region.blocks().len() > 1),
    })
}

/// One thing that a block assumes.
pub(super) struct Assumption<'a> {
    at: Op<'a>,
    pub value: Value<'a>,
    pub range: Range,
    /// Whether it holds from the value's definition on.
    pub is_fact: bool,
    /// The memref and dimension whose size it bounds from that memref's definition on.
    pub size: Option<(Value<'a>, usize)>,
}

pub(super) fn assumptions<'a>(block: Block<'a>, ops: &[Op<'a>]) -> Vec<Assumption<'a>> {
    let Some(last) = ops.iter().rposition(|op| op.name() == ASSUME) else { return Vec::new() };
    let (mut found, mut fresh) = (Vec::new(), block.arguments().into_iter().collect::<FxHashSet<_>>());
    for &op in &ops[..=last] {
        if op.name() == ASSUME {
            for (value, range) in implied(op.operand(0)) {
                let dim = value.old_produced_by("memref.dim").filter(|dim| fresh.contains(&dim.operand(0)));
                let size = dim.and_then(|dim| {
                    Some((dim.operand(0), usize::try_from(dim.operand(1).constant()?).ok()?))
                });
                found.push(Assumption { at: op, value, range, is_fact: fresh.contains(&value), size });
            }
        } else if may_not_return(op) {
            fresh.clear();
        }
        fresh.extend(op.results());
    }
    found
}

impl<'a> Facts<'a> {
    /// [`Self::range`] where `place` runs, with the assumptions on the way there.
    pub fn range_at(&mut self, value: Value<'a>, place: Op<'a>) -> Range {
        let expr = self.expr(value);
        range_at(&mut self.algebra, expr, place).refined(assumed_at(value, place))
    }
}

fn range_at<'a>(algebra: &mut Algebra<'a>, expr: Expr, place: Op<'a>) -> Range {
    let sum = algebra.sum(expr).clone();
    let term = |&(id, factor): &(_, i128)| {
        let closer = match algebra.atom(id) {
            Atom::Value(leaf) => assumed_at(leaf, place),
            Atom::Wrapped(inner) => range_at(algebra, inner, place).wrapped(64),
            Atom::Product(a, b) => range_at(algebra, a, place).times(range_at(algebra, b, place)),
            Atom::Quotient(a, divisor) => range_at(algebra, a, place).floor_div(Range::exactly(divisor)),
            _ => Range::ANY,
        };
        let single = algebra.single(id);
        algebra.range(single).refined(closer).times(Range::exactly(factor))
    };
    let by_terms = sum.terms.iter().map(term).fold(Range::exactly(sum.constant), Range::plus);
    algebra.range(expr).refined(by_terms)
}

/// What the assumptions that run before `place` say of `value`.
fn assumed_at<'a>(value: Value<'a>, place: Op<'a>) -> Range {
    let path: Vec<_> = std::iter::once(place).chain(place.ancestors()).collect();
    let precedes = |op: Op<'a>| {
        let holder = path.iter().find(|holder| holder.block() == op.block());
        holder.is_some_and(|holder| {
            std::iter::successors(op.next(), |op| op.next()).any(|later| later == *holder)
        })
    };
    let (mut range, mut work, mut seen) = (Range::ANY, vec![value], FxHashSet::default());
    while let Some(part) = work.pop() {
        for (user, _) in part.old_uses().into_iter().filter(|entry| seen.insert(entry.0)) {
            match user.name() {
                ASSUME if precedes(user) => {
                    let said = implied(user.operand(0)).into_iter().filter(|entry| entry.0 == value);
                    range = said.fold(range, |range, entry| range.refined(entry.1));
                }
                "arith.index_cast" | "arith.cmpi" | "index.cmp" | "arith.andi" => work.push(user.result(0)),
                _ => {}
            }
        }
    }
    range
}

/// Asserts that `value` lies in `range`.
pub fn assume_range<'a>(at: Builder<'a>, value: Value<'a>, range: Range) {
    let all = Range::signed(value.ty().int_bits().unwrap_or(64));
    let bound =
        |predicate, bound: i128| at.assume(at.compare(predicate, value, at.int(value.ty(), bound as i64)));
    if range.lo == 0 {
        return bound(Predicate::Ule, range.hi);
    }
    if range.lo > all.lo {
        bound(Predicate::Sge, range.lo);
    }
    if range.hi < all.hi {
        bound(Predicate::Sle, range.hi);
    }
}

/// Gives the code after each assumption that is not a fact a copy of the value for which it is.
pub fn localize_assumptions(scope: Op<'_>) {
    let mut seen = FxHashSet::default();
    let blocks = scope.find(|op| op.name() == ASSUME).into_iter().filter_map(Op::block);
    for block in blocks.filter(|&block| seen.insert(block)) {
        let local = assumptions(block, &block.ops())
            .into_iter()
            .filter(|found| !found.is_fact && found.size.is_none());
        // Last first, so that a later copy is made of an earlier one and has both ranges.
        for Assumption { at, value, range, .. } in
            local.filter(|found| !found.range.is_empty() && found.value.ty().is_signless()).rev()
        {
            let later: FxHashSet<_> = std::iter::successors(at.next(), |op| op.next()).collect();
            let mut uses = value.old_uses();
            uses.retain(|&(user, _)| {
                std::iter::once(user).chain(user.ancestors()).any(|op| later.contains(&op))
            });
            let copy = Builder::before(at).old_with_constant("arith.addi", value, 0);
            assume_range(Builder::before(at), copy, range);
            uses.into_iter().for_each(|(user, position)| user.set_operand(position, copy));
        }
    }
}
