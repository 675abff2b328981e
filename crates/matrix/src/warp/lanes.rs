//! Rewrites the ops on held vectors for one lane.
//!
//! Each such op asks for the fragments of its operands. That of a vector which is not held is made on
//! demand: by loading only this lane's elements where the vector is read, or else by picking them out of it.

use super::{
    held::{Contraction, Held, Holding, is_elementwise},
    transfers::Transfer,
};
use crate::{
    cells::{Cell, when_all},
    fragment::Fragment,
};
use rustc_hash::FxHashMap;
use warpbound_ir::{Builder, DYNAMIC, Op, Value};
use warpbound_ops::{Typed, arith, prelude::*, vector};
use warpbound_target::matrix::Operand;

pub fn rewrite<'a>(held: &Held<'a>, kernel: Op<'a>) {
    let mut lane = Lane { held, kernel, fragments: FxHashMap::default(), sources: Vec::new() };
    let flows: Vec<_> =
        kernel.find(|op| held.carriers.contains(&op)).into_iter().flat_map(Op::flows).collect();
    let flows: Vec<_> = flows.into_iter().filter(|flow| held.holdings.contains_key(&flow.to)).collect();
    for flow in &flows {
        lane.unpack(flow.to);
    }
    let ops = kernel.find(|op| held.ops.contains(&op));
    for &op in &ops {
        lane.rewrite(op);
    }
    // An operand may flow to several values, which are all held alike.
    let mut packed = FxHashMap::default();
    for flow in &flows {
        packed.entry(flow.from).or_insert_with(|| {
            let at = Builder::before(flow.from.user);
            lane.fragment(at, flow.from.value(), &held.holdings[&flow.to]).pack(at)
        });
    }
    packed.into_iter().for_each(|(operand, value)| operand.set(value));
    for flow in &flows {
        flow.to.set_type(flow.from.value().ty());
    }

    ops.into_iter().rev().for_each(Op::erase);
    lane.erase_unused_sources();
}

/// The state of the rewrite.
struct Lane<'a, 'h> {
    held: &'h Held<'a>,
    kernel: Op<'a>,
    /// Those that are at hand wherever their vector is.
    fragments: FxHashMap<Key<'a>, Fragment<'a>>,
    /// The ops whose vectors have had fragments made without them.
    sources: Vec<Op<'a>>,
}

#[derive(PartialEq, Eq, Hash)]
struct Key<'a> {
    vector: Value<'a>,
    holding: Holding,
}

impl<'a> Lane<'a, '_> {
    /// Takes apart a block's argument, or a result of a loop or branch, which is to be a packed fragment.
    fn unpack(&mut self, vector: Value<'a>) {
        let holding = &self.held.holdings[&vector];
        if self.fragments.contains_key(&Key { vector, holding: holding.clone() }) {
            return;
        }
        let at = match vector.producer() {
            Some(op) => Builder::after(op),
            None => Builder::at_start(vector.block().expect("an argument has a block"), vector.location()),
        };
        self.define(vector, Fragment::unpack(at, &holding.spread, vector));
    }

    fn define(&mut self, vector: Value<'a>, fragment: Fragment<'a>) {
        self.fragments.insert(Key { vector, holding: self.held.holdings[&vector].clone() }, fragment);
    }

    fn rewrite(&mut self, op: Op<'a>) {
        let at = Builder::before(op);
        let fragment = match op.typed() {
            Typed::VectorTransferWrite(write) => return self.write(at, write),
            Typed::VectorContract(contraction) => self.multiply(at, contraction),
            _ => self
                .derive(at, op, &self.held.holdings[&op.result(0)])
                .expect("a held vector's op is understood"),
        };
        self.define(op.result(0), fragment);
    }

    fn multiply(&mut self, at: Builder<'a>, op: vector::Contract<'a>) -> Fragment<'a> {
        let contraction = Contraction::read(op, self.held.chip).expect("it has been read before");
        self.sources.extend(
            [op.lhs(), op.rhs()].into_iter().filter_map(Value::producer).filter(|&cast| is_elementwise(cast)),
        );
        let [a, b, c] = [Operand::A, Operand::B, Operand::C].map(|operand| {
            self.fragment(at, contraction.operands[operand as usize], &contraction.holding(operand))
        });
        let sums = contraction.method.multiply(at, &a, &b, &c);
        convert(at, &sums, &contraction.holding(Operand::C), &self.held.holdings[&op.result()])
    }

    fn write(&mut self, at: Builder<'a>, op: vector::TransferWrite<'a>) {
        let transfer = Transfer::of(*op).expect("it has been read before");
        let holding = &self.held.holdings[&op.value_to_store()];
        let fragment = self.fragment(at, op.value_to_store(), holding);
        for (cell, value) in Cell::all(at, &holding.spread).into_iter().zip(fragment.values) {
            transfer.store(when_all(at, cell.conditions()), &position(at, holding, cell), value);
        }
    }

    /// The fragment of any vector or scalar, for an op at `at`.
    fn fragment(&mut self, at: Builder<'a>, vector: Value<'a>, holding: &Holding) -> Fragment<'a> {
        if vector.ty().vector().is_none() {
            return Fragment::splat(&holding.spread, vector);
        }
        if let Some(own) = self.held.holdings.get(&vector) {
            return convert(at, &self.fragments[&Key { vector, holding: own.clone() }], own, holding);
        }
        if let Some(value) =
            vector.produced_by::<arith::Constant>().and_then(|constant| constant.value().splat())
        {
            return Fragment::splat(
                &holding.spread,
                arith::Constant::new(at, vector.ty().scalar(), value).value(),
            );
        }
        let key = Key { vector, holding: holding.clone() };
        if let Some(known) = self.fragments.get(&key) {
            return known.clone();
        }
        // A read must stay where it is, since memory may change after it.
        if let Some(op) = vector.producer().filter(|&op| self.kernel.contains(op))
            && let Some(fragment) = self.derive(Builder::before(op), op, holding)
        {
            self.sources.push(op);
            self.fragments.insert(key, fragment.clone());
            return fragment;
        }
        pick(at, vector, holding)
    }

    /// The fragment of an op's result, without that result. `None` if the op is not understood.
    fn derive(&mut self, at: Builder<'a>, op: Op<'a>, holding: &Holding) -> Option<Fragment<'a>> {
        let spread = holding.spread.clone();
        match op.typed() {
            Typed::VectorTransferRead(read) => {
                let transfer = Transfer::of(op)?;
                let load = |cell| transfer.load(at, &position(at, holding, cell), read.padding());
                Some(Fragment { values: Cell::all(at, &spread).into_iter().map(load).collect(), spread })
            }
            Typed::VectorTranspose(transpose) => {
                let mut axes = holding.axes.clone();
                for (&from, &axis) in transpose.permutation().iter().zip(&holding.axes) {
                    axes[from as usize] = axis;
                }
                Some(self.fragment(at, transpose.vector(), &Holding { spread, axes }))
            }
            Typed::VectorBroadcast(broadcast) => {
                // The source's dimensions are the last ones, and one of size 1 is stretched.
                let shape = broadcast.source().ty().vector().map(|ty| ty.shape).unwrap_or_default();
                let last = &holding.axes[holding.axes.len() - shape.len()..];
                let axes = shape.iter().zip(last).map(|(&size, axis)| axis.filter(|_| size > 1)).collect();
                Some(self.fragment(at, broadcast.source(), &Holding { spread, axes }))
            }
            _ if is_elementwise(op) => {
                let operands: Vec<_> =
                    op.operands().into_iter().map(|value| self.fragment(at, value, holding)).collect();
                let on_scalars = |position| {
                    let copy = at.copy(op);
                    (0..)
                        .zip(&operands)
                        .for_each(|(index, operand)| copy.set_operand(index, operand.values[position]));
                    copy.result(0).set_type(op.result(0).ty().scalar());
                    copy.result(0)
                };
                Some(Fragment { values: (0..spread.length()).map(on_scalars).collect(), spread })
            }
            _ => None,
        }
    }

    fn erase_unused_sources(&self) {
        let in_order = self.kernel.find(|op| self.sources.contains(&op));
        in_order.into_iter().rev().filter(|op| !op.is_used()).for_each(Op::erase);
    }
}

/// A vector's fragment in one holding, from that in another.
fn convert<'a>(at: Builder<'a>, fragment: &Fragment<'a>, from: &Holding, to: &Holding) -> Fragment<'a> {
    let is_turned =
        from.axes.iter().zip(&to.axes).any(|pair| matches!(pair, (Some(one), Some(other)) if one != other));
    if is_turned { fragment.transposed().respread(at, &to.spread) } else { fragment.respread(at, &to.spread) }
}

/// Where a cell is in a vector.
fn position<'a>(at: Builder<'a>, holding: &Holding, cell: Cell<'a>) -> Vec<Value<'a>> {
    holding.axes.iter().map(|axis| axis.map_or_else(|| at.index(0), |axis| cell.lines[axis].index)).collect()
}

/// Takes this lane's elements out of a vector that every lane has whole.
fn pick<'a>(at: Builder<'a>, whole: Value<'a>, holding: &Holding) -> Fragment<'a> {
    let all_dynamic = vec![DYNAMIC; holding.axes.len()];
    let element = |cell| {
        vector::Extract::new(at, whole.ty().scalar(), whole, &position(at, holding, cell), &all_dynamic)
            .value()
    };
    Fragment {
        spread: holding.spread.clone(),
        values: Cell::all(at, &holding.spread).into_iter().map(element).collect(),
    }
}
