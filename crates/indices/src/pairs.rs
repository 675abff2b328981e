//! Does the arithmetic on two 16-bit floats in one instruction, where a wide load has put them in one register.
//!
//! Two values are a *pair* if one vector of two holds both. The neighbours of a loaded vector are, and so are the
//! results of two like ops on pairs. Each element is rounded as before.

use rustc_hash::FxHashMap;
use warpbound_ir::{Block, Builder, Op, Value};
use warpbound_ops::{OpKind, arith, llvm, prelude::*};

const FAST_MATH: &str = arith::Addf::FASTMATH;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Pair<'a> {
    low: Value<'a>,
    high: Value<'a>,
}

#[derive(Default)]
struct Packer<'a> {
    /// The vector of each pair.
    vectors: FxHashMap<Pair<'a>, Value<'a>>,
    /// The pairs whose users have not been looked at.
    work: Vec<Pair<'a>>,
    /// The place of each op in its block, as it was before any was packed.
    positions: FxHashMap<Op<'a>, usize>,
}

/// Packs what is computed from the elements of some vectors.
pub fn pack<'a>(loaded: &[Value<'a>]) {
    let mut packer = Packer::default();
    for &vector in loaded.iter().filter(|vector| vector.ty().scalar().float_bits() == Some(16)) {
        packer.add_neighbours(vector);
    }
    while let Some(pair) = packer.work.pop() {
        for low in pair.low.users().into_iter().filter(|&user| has_packed_form(user)) {
            let high = pair.high.users().into_iter().find(|&high| packer.are_alike(low, high));
            if let Some(high) = high {
                packer.join(low, high);
            }
        }
    }
}

fn has_packed_form(op: Op<'_>) -> bool {
    matches!(op.kind(), OpKind::ArithAddf | OpKind::ArithSubf | OpKind::ArithMulf | OpKind::ArithNegf)
}

impl<'a> Packer<'a> {
    fn add_neighbours(&mut self, vector: Value<'a>) {
        let mut lanes = FxHashMap::default();
        for extract in vector.users().into_iter().filter_map(Op::cast::<llvm::Extractelement>) {
            lanes.extend(extract.position().constant().map(|lane| (lane as i32, extract.result(0))));
        }
        let at = Builder::after(vector.producer().expect("a loaded vector"));
        let ty = vector.ty().scalar().vector_of(&[2]);
        for lane in (0..vector.ty().vector().map_or(0, |ty| ty.shape[0] as i32)).step_by(2) {
            if let (Some(&low), Some(&high)) = (lanes.get(&lane), lanes.get(&(lane + 1))) {
                let both = llvm::Shufflevector::new(at, ty, vector, vector, &[lane, lane + 1]).value();
                self.add(Pair { low, high }, both);
            }
        }
    }

    fn add(&mut self, pair: Pair<'a>, vector: Value<'a>) {
        self.vectors.insert(pair, vector);
        self.work.push(pair);
    }

    /// Whether two ops do the same, to operands that are a pair or are one value.
    fn are_alike(&self, low: Op<'a>, high: Op<'a>) -> bool {
        let is_same_op = low.kind() == high.kind() && low.attr(FAST_MATH) == high.attr(FAST_MATH);
        let is_packable = |pair: Pair<'a>| pair.low == pair.high || self.vectors.contains_key(&pair);
        // An op that uses a value twice is listed twice, and is then in no block if it has been packed.
        low != high && low.block() == high.block() && is_same_op && operands(low, high).all(is_packable)
    }

    /// The packed op goes before both. Its operands are there already, since theirs went before both too.
    fn join(&mut self, low: Op<'a>, high: Op<'a>) {
        let block = low.block().expect("an op in a block");
        let first = if self.position(block, low) < self.position(block, high) { low } else { high };
        let at = Builder::before(first);
        let element = low.result(0).ty();
        let ty = element.vector_of(&[2]);
        let lanes = [0, 1].map(|lane| at.int(at.context.int(32), lane));
        let twice = |value| {
            let empty = llvm::MlirPoison::new(at, ty).value();
            lanes
                .iter()
                .fold(empty, |vector, &lane| llvm::Insertelement::new(at, ty, vector, value, lane).value())
        };
        let packed = |pair: Pair<'a>| self.vectors.get(&pair).copied().unwrap_or_else(|| twice(pair.low));
        let vectors: Vec<_> = operands(low, high).map(packed).collect();
        let both = at.of_kind(low.kind(), &vectors).optional(FAST_MATH, low.attr(FAST_MATH)).value(ty);

        let results = lanes.map(|lane| llvm::Extractelement::new(at, element, both, lane).value());
        low.replace_with(&results[..1]);
        high.replace_with(&results[1..]);
        self.add(Pair { low: results[0], high: results[1] }, both);
    }

    fn position(&mut self, block: Block<'a>, op: Op<'a>) -> usize {
        if !self.positions.contains_key(&op) {
            self.positions.extend(block.ops().into_iter().zip(0..));
        }
        self.positions[&op]
    }
}

fn operands<'a>(low: Op<'a>, high: Op<'a>) -> impl Iterator<Item = Pair<'a>> {
    low.operands().into_iter().zip(high.operands()).map(|(low, high)| Pair { low, high })
}
