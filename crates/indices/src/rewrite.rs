//! Walks a function and gives each op its operands in their cheapest form.

use crate::{emitter::Emitter, registers::Width};
use std::mem;
use warpbound_analysis::ranges::{Atom, Expr, Facts, Range};
use warpbound_ir::{Builder, Op, Use, Value};
use warpbound_ops::{Dialect, OpKind, Typed, prelude::*, scf};

impl<'a> Emitter<'a> {
    /// Rewrites all that is inside `op`.
    pub fn rewrite_regions(&mut self, op: Op<'a>) {
        if op.dialect() == Dialect::Scf {
            self.rewrite_blocks(op);
            return;
        }
        // Nothing moves out of any other op, such as a launch.
        let outer = mem::take(&mut self.places);
        self.rewrite_blocks(op);
        self.places = outer;
    }

    fn rewrite_blocks(&mut self, parent: Op<'a>) {
        for region in parent.regions() {
            for block in region.blocks_in_flow_order() {
                let Some(first) = block.first() else { continue };
                self.places.enter(parent, region, first);
                let ops = block.ops();
                self.plan_runs(&ops);
                for op in ops {
                    self.places.advance(op);
                    self.rewrite(op);
                }
                self.places.leave();
            }
        }
    }

    fn rewrite(&mut self, op: Op<'a>) {
        // A load whose result is known stays until it is found dead.
        if self.dissolve(op) && op.only_computes() {
            return;
        }
        if self.rewrite_in_run(op) || self.rewrite_access(op) {
            return;
        }
        if let Some(result) = self.narrow(op) {
            self.leaves.insert(op.result(0), result);
            return;
        }
        match op.typed() {
            // What it says is in the ranges.
            Typed::LlvmIntrAssume(assume)
                if assume.op_bundle_operands().is_empty() && self.is_true(assume.cond()) =>
            {
                op.erase();
            }
            Typed::ScfFor(counted) => self.rewrite_for(counted),
            _ => {
                self.rewrite_operands(op);
                if op.region_count() > 0 && takes_any_op(op) {
                    self.rewrite_regions(op);
                }
            }
        }
    }

    fn rewrite_for(&mut self, counted: scf::For<'a>) {
        if self.narrow_counter(counted) {
            for operand in counted.init_args_uses() {
                self.rewrite_operand(operand);
            }
        } else {
            self.rewrite_operands(*counted);
        }
        self.counters.push(counted.body().argument(0));
        self.rewrite_regions(*counted);
        self.counters.pop();
    }

    fn rewrite_operands(&mut self, user: Op<'a>) {
        for position in 0..user.operand_count() {
            self.rewrite_operand(Use { user, position });
        }
    }

    fn rewrite_operand(&mut self, operand: Use<'a>) {
        let value = operand.value();
        if value.constant().is_none() {
            operand.set(self.operand_as(value, value.ty()));
        }
    }

    fn is_true(&mut self, condition: Value<'a>) -> bool {
        // An `i1` is read as signed.
        self.facts.range(condition) == Range::exactly(-1)
    }

    /// Computes those results of `op` that are leaves with a definition. Returns whether users can
    /// then get every result without the op.
    fn dissolve(&mut self, op: Op<'a>) -> bool {
        let mut is_needed = op.result_count() == 0 || op.region_count() > 0;
        for result in op.results() {
            if !Facts::covers(result) {
                return false;
            }
            let expr = self.facts.expr(result);
            if let Some(definition) = self.facts.definition(result) {
                let value = self.emit_definition(op, result, definition);
                self.leaves.insert(result, value);
            } else if self.facts.algebra.as_atom(expr) == Some(Atom::Value(result)) {
                is_needed = true;
            }
        }
        !is_needed
    }

    /// A value in the block of `op` that equals its `result`.
    fn emit_definition(&mut self, op: Op<'a>, result: Value<'a>, definition: Expr) -> Value<'a> {
        let value = if result.ty().is_index() {
            let width = Width::holding(self.facts.range(result));
            self.emit(definition, width).value
        } else {
            self.materialize(definition, result.ty())
        };
        if value.block() == op.block() {
            return value;
        }
        // An assumption may bound it here and not in an outer block. A copy keeps its users here.
        Builder::before(op).with_constant(OpKind::ArithAddi, value, 0)
    }
}

/// Whether any op may be put in the regions of `op`. Others may have rules about what they hold, and
/// keep the values that they use.
fn takes_any_op(op: Op<'_>) -> bool {
    match op.kind() {
        OpKind::GpuLaunch | OpKind::MemrefAllocaScope => true,
        OpKind::ScfForallInParallel => false,
        kind => kind.dialect() == Dialect::Scf,
    }
}
