//! Finds the vectors that the lanes can hold in shares: the results of contractions, and all that is
//! made from them.
//!
//! Such a vector never exists whole. So every use of it must be one that a lane can serve from its own
//! elements: another contraction, an elementwise op, a transposition, a plain write, or a loop or branch
//! that hands it on.

use super::{NOT_ALIKE, ProductReport, Sharing, iterators::Iterators, transfers::Transfer};
use crate::{
    method::{Chip, Factor, Fit, Method, Sizes, Types},
    spread::Spread,
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::hash_map::Entry;
use warpbound_ir::{Attr, Op, Type, Use, Value};
use warpbound_ops::{
    Dialect, OpKind, Typed,
    prelude::*,
    vector::{self, CombiningKind},
};
use warpbound_target::matrix::{Operand, Shape};

/// How the lanes hold a vector.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Holding {
    pub spread: Spread,
    /// For each dimension of the vector, the axis of the spread that runs along it. The other dimensions
    /// have one element. Along an axis that is not here, the vector is broadcast.
    pub axes: Vec<Option<usize>>,
}

impl Holding {
    /// That of the result of a `vector.transpose`, from that of its operand.
    pub fn permuted(&self, permutation: &[i64]) -> Self {
        Self {
            spread: self.spread.clone(),
            axes: permutation.iter().map(|&from| self.axes[from as usize]).collect(),
        }
    }
}

/// A `vector.contract` that is one matrix product.
pub struct Contraction<'a> {
    /// A, B and C. The factors are as they were before any op that extends them.
    pub operands: [Value<'a>; 3],
    iterators: Iterators,
    shape: Shape,
    pub method: Method<'a>,
}

impl<'a> Contraction<'a> {
    pub fn read(op: vector::Contract<'a>, chip: Chip) -> Option<Self> {
        let maps: Vec<_> = op.indexing_maps().items().into_iter().filter_map(Attr::affine_map).collect();
        let iterators = Iterators::of(&maps)?;
        let count = |iterator: usize| {
            let dimension = iterators.dimensions_of(iterator).next()?;
            u32::try_from(op.operand(dimension.operand as usize).ty().vector()?.shape[dimension.index]).ok()
        };
        let has_no_others =
            iterators.outer.iter().chain(&iterators.inner).all(|&other| count(other) == Some(1));
        if !has_no_others || op.kind().is_some_and(|kind| kind != CombiningKind::Add) {
            return None;
        }
        let shape = Shape::new(count(iterators.m)?, count(iterators.n)?, count(iterators.k)?);
        let (a, a_factor) = factor(op.lhs(), op.acc())?;
        let (b, b_factor) = factor(op.rhs(), op.acc())?;
        let types = Types { a: a_factor, b: b_factor, sum: op.acc().ty().scalar() };
        let method = Method::choose(chip, types, Sizes::of(shape), Fit::Whole);
        Some(Self { operands: [a, b, op.acc()], iterators, shape, method })
    }

    /// How the lanes must hold an operand.
    pub fn holding(&self, operand: Operand) -> Holding {
        let of_matrix = self.iterators.of_matrix(operand);
        let axis_of = |iterator: &usize| of_matrix.iter().position(|other| other == iterator);
        let axes = self.iterators.along(operand).iter().map(axis_of).collect();
        Holding { spread: self.method.spread(operand, self.shape), axes }
    }
}

/// A contraction extends a narrower factor by itself, or an op has done so before.
fn factor<'a>(operand: Value<'a>, sums: Value<'a>) -> Option<(Value<'a>, Factor<'a>)> {
    use OpKind::{ArithExtf, ArithExtsi, ArithExtui};
    let ty = operand.ty().scalar();
    let sum = sums.ty().scalar();
    let is_number = |ty: Type<'_>| ty.float_bits().is_some() || (ty.is_signless() && !ty.is_index());
    if !is_number(ty) || !is_number(sum) {
        return None;
    }
    if ty != sum {
        let is_float = ty.float_bits().is_some();
        let extends = ty.scalar_bits() < sum.scalar_bits() && is_float == sum.float_bits().is_some();
        return extends
            .then_some((operand, Factor { ty, cast: Some(if is_float { ArithExtf } else { ArithExtsi }) }));
    }
    Some(match operand.producer().filter(|op| matches!(op.kind(), ArithExtf | ArithExtsi | ArithExtui)) {
        Some(cast) => {
            (cast.operand(0), Factor { ty: cast.operand(0).ty().scalar(), cast: Some(cast.kind()) })
        }
        None => (operand, Factor { ty, cast: None }),
    })
}

/// Whether an op computes each element of its one vector from the same element of its operands.
pub fn is_elementwise(op: Op<'_>) -> bool {
    let is_arithmetic = matches!(op.dialect(), Dialect::Arith | Dialect::Math);
    is_arithmetic && op.operand_count() > 0 && op.result_count() == 1 && op.result(0).ty().vector().is_some()
}

/// The vectors of one iteration that the lanes hold in shares.
#[derive(Clone)]
pub struct Held<'a> {
    pub chip: Chip,
    pub holdings: FxHashMap<Value<'a>, Holding>,
    /// The ops that make or write them.
    pub ops: FxHashSet<Op<'a>>,
    /// The loops and branches that hand them on.
    pub carriers: FxHashSet<Op<'a>>,
    /// The reads that their other operands come from, of which each lane needs only its own elements.
    reads: FxHashSet<Op<'a>>,
}

impl<'a> Held<'a> {
    pub fn new(chip: Chip) -> Self {
        Self {
            chip,
            holdings: <_>::default(),
            ops: <_>::default(),
            carriers: <_>::default(),
            reads: <_>::default(),
        }
    }

    /// Adds a contraction with all that is made from it, or else nothing. Says which, if it is a matrix product.
    pub fn add(&mut self, op: vector::Contract<'a>, sharing: &Sharing<'a, '_>) -> Option<ProductReport> {
        let contraction = Contraction::read(op, self.chip)?;
        let report = ProductReport::new(*op, &contraction.method, Sizes::of(contraction.shape));
        if !(sharing.is_alike)(*op) {
            return Some(report.unshared(NOT_ALIKE));
        }
        let mut grown = Search { held: self.clone(), sharing, unvisited: Vec::new() };
        grown.held.ops.insert(*op);
        grown.hold(op.result(), contraction.holding(Operand::C));
        if let Err(user) = grown.follow_uses() {
            return Some(report.unshared(&format!("{} needs all of its result", user.name())));
        }
        *self = grown.held;
        Some(report)
    }

    /// Finds the reads, once all contractions are added.
    pub fn add_reads(&mut self, sharing: &Sharing<'a, '_>) {
        let handed_on = self.carriers.iter().flat_map(|carrier| carrier.flows());
        let handed_on =
            handed_on.filter(|flow| self.holdings.contains_key(&flow.to)).map(|flow| flow.from.value());
        let mut unvisited: Vec<_> = self.ops.iter().flat_map(|op| op.operands()).chain(handed_on).collect();
        let mut seen = FxHashSet::default();
        while let Some(value) = unvisited.pop() {
            let Some(op) = value.producer().filter(|&op| value.ty().vector().is_some() && seen.insert(op))
            else {
                continue;
            };
            if is_elementwise(op) || matches!(op.kind(), OpKind::VectorTranspose | OpKind::VectorBroadcast) {
                unvisited.extend(op.operands());
            } else if Transfer::of(op).is_some() && (sharing.is_alike)(op) {
                self.reads.insert(op);
            }
        }
    }

    pub fn shared_ops(&self) -> impl Iterator<Item = Op<'a>> {
        self.ops.iter().chain(&self.reads).copied()
    }

    pub fn carriers(&self) -> impl Iterator<Item = Op<'a>> {
        self.carriers.iter().copied()
    }

    pub fn writes(&self) -> impl Iterator<Item = Op<'a>> {
        self.ops.iter().copied().filter(|op| op.is::<vector::TransferWrite>())
    }
}

/// Follows the uses of held vectors.
struct Search<'a, 's> {
    held: Held<'a>,
    sharing: &'s Sharing<'a, 's>,
    /// The held vectors whose uses have not been looked at.
    unvisited: Vec<Value<'a>>,
}

impl<'a> Search<'a, '_> {
    /// The first holding that reaches a vector is the one that it keeps.
    fn hold(&mut self, value: Value<'a>, holding: Holding) {
        if let Entry::Vacant(entry) = self.held.holdings.entry(value) {
            entry.insert(holding);
            self.unvisited.push(value);
        }
    }

    /// Fails with the first op that needs one of them whole.
    fn follow_uses(&mut self) -> Result<(), Op<'a>> {
        while let Some(value) = self.unvisited.pop() {
            for operand in value.uses() {
                let holding = self.held.holdings[&value].clone();
                self.follow(operand, holding).ok_or(operand.user)?;
            }
        }
        Ok(())
    }

    fn follow(&mut self, operand: Use<'a>, holding: Holding) -> Option<()> {
        let op = operand.user;
        let is_terminator = op.block()?.terminator() == Some(op);
        if is_terminator || op.region_count() > 0 {
            return self.follow_flows(if is_terminator { op.parent()? } else { op }, operand, &holding);
        }
        if !(self.sharing.is_alike)(op) {
            return None;
        }
        match op.typed() {
            Typed::VectorContract(contraction) => {
                let holding = Contraction::read(contraction, self.held.chip)?.holding(Operand::C);
                self.hold(contraction.result(), holding);
            }
            Typed::VectorTranspose(transpose) => {
                self.hold(transpose.result(), holding.permuted(&transpose.permutation()))
            }
            Typed::VectorTransferWrite(_) => _ = Transfer::of(op)?,
            _ if is_elementwise(op) => self.hold(op.result(0), holding),
            _ => return None,
        }
        self.held.ops.insert(op);
        Some(())
    }

    /// All that an operand of a loop or branch becomes is held. So is all that any other source of
    /// that becomes, since one operand cannot be both whole and in shares.
    fn follow_flows(&mut self, carrier: Op<'a>, operand: Use<'a>, holding: &Holding) -> Option<()> {
        let flows = carrier.flows();
        let is_scf_or_affine = matches!(carrier.dialect(), Dialect::Scf | Dialect::Affine);
        if !is_scf_or_affine
            || !(self.sharing.is_alike)(carrier)
            || !flows.iter().any(|flow| flow.from == operand)
        {
            return None;
        }
        let mut sources = vec![operand];
        while let Some(source) = sources.pop() {
            for target in flows.iter().filter(|flow| flow.from == source).map(|flow| flow.to) {
                if !self.held.holdings.contains_key(&target) {
                    self.hold(target, holding.clone());
                    sources.extend(flows.iter().filter(|flow| flow.to == target).map(|flow| flow.from));
                }
            }
        }
        self.held.carriers.insert(carrier);
        Some(())
    }
}
