//! Walks a function and gives each op its operands in their cheapest form.

use crate::{
    NO_WRAP,
    emit::{Emitter, bits_of, no_wrap_flags},
};
use warpbound_analysis::ranges::{Atom, Facts, IntOp, Range, predicate_of};
use warpbound_ir::{Builder, Op, Type, Value};
use warpbound_ops::{Predicate, prelude::*};

impl<'a> Emitter<'a> {
    pub fn rewrite_regions(&mut self, op: Op<'a>) {
        // Nothing moves out of a launch.
        let outer = (op.old_dialect() != "scf").then(|| std::mem::take(&mut self.places));
        let is_loop = matches!(op.name(), "scf.for" | "scf.while" | "scf.forall" | "scf.parallel");
        for region in op.regions() {
            for block in region.blocks_in_flow_order() {
                let ops = block.ops();
                let Some(&first) = ops.first() else { continue };
                self.places.enter(region, first, is_loop);
                for op in ops {
                    self.places.advance(op);
                    self.rewrite(op);
                }
                self.places.leave();
            }
        }
        if let Some(outer) = outer {
            self.places = outer;
        }
    }

    /// An operand's value as `ty`, which for an integer must be able to hold it.
    pub fn operand_as(&mut self, value: Value<'a>, ty: Type<'a>) -> Value<'a> {
        if !Facts::covers(value) {
            return value;
        }
        let expr = self.facts.expr(value);
        self.materialize(expr, ty)
    }

    /// Whether users can get every result of `op` without it.
    fn dissolve(&mut self, op: Op<'a>) -> bool {
        let mut all = op.result_count() > 0 && op.region_count() == 0;
        for result in op.results() {
            if !Facts::covers(result) {
                return false;
            }
            let expr = self.facts.expr(result);
            match self.facts.definition(result) {
                Some(definition) => {
                    let value = match result.ty() {
                        ty if ty.is_index() => {
                            self.emit(definition, Self::width_for(&[self.range(expr)])).value
                        }
                        ty => self.materialize(definition, ty),
                    };
                    // An assumption may bound it here and not in an outer block, so its users stay here.
                    let is_here = value.block() == op.block();
                    self.leaves.insert(
                        result,
                        if is_here {
                            value
                        } else {
                            Builder::before(op).old_with_constant("arith.addi", value, 0)
                        },
                    );
                }
                None => all &= self.facts.algebra.as_atom(expr) != Some(Atom::Value(result)),
            }
        }
        // A load whose result is known stays until it is found dead.
        all && op.is_pure()
    }

    fn rewrite(&mut self, op: Op<'a>) {
        if self.dissolve(op) || self.rewrite_access(op).is_some() {
            return;
        }
        if op.name() == "llvm.intr.assume"
            && op.operand_count() == 1
            && self.facts.range(op.operand(0)) == Range::exactly(-1)
        {
            // What it says is in the ranges now.
            return op.erase();
        }
        let is_scalar = op.operand_count() > 1 && Facts::covers(op.operand(1));
        let new = match (IntOp::named(op.name()), predicate_of(op)) {
            _ if !is_scalar => None,
            (Some(binary), _) => Some(self.binary_op(op, binary)),
            (_, Some(predicate)) if op.old_dialect() != "llvm" => Some(self.comparison(op, predicate)),
            _ if op.name() == "arith.select" => Some(self.selection(op)),
            _ => None,
        };
        if let Some(new) = new {
            self.leaves.insert(op.result(0), new);
            return;
        }
        let narrowed = if op.name() == "scf.for" { self.narrow_loop(op) } else { 0 };
        for (position, operand) in op.operands().into_iter().enumerate().skip(narrowed) {
            if operand.constant().is_none() {
                op.set_operand(position, self.operand_as(operand, operand.ty()));
            }
        }
        // Other regions may have rules about what they hold, and keep the old values.
        let is_open = (op.old_dialect() == "scf" && op.name() != "scf.forall.in_parallel")
            || matches!(op.name(), "gpu.launch" | "memref.alloca_scope");
        if op.region_count() > 0 && is_open {
            let outer = self.counters.len();
            self.counters.extend((op.name() == "scf.for").then(|| op.body().argument(0)));
            self.rewrite_regions(op);
            self.counters.truncate(outer);
        }
    }

    /// `i32` if `is_narrow` and that is narrower than the type of `value`.
    fn narrowed(&mut self, value: Value<'a>, is_narrow: bool) -> Type<'a> {
        if bits_of(value) == 64 && !is_narrow && value.ty().is_index() {
            let expr = self.facts.expr(value);
            self.note_wide(expr);
        }
        if is_narrow && bits_of(value) > 32 { self.context().int(32) } else { value.ty() }
    }

    fn binary_op(&mut self, op: Op<'a>, binary: IntOp) -> Value<'a> {
        let ([a, b], bits) = ([0, 1].map(|i| self.facts.range(op.operand(i))), bits_of(op.operand(0)));
        let result = binary.range(a, b, bits);
        let binary = if a.lo >= 0 && b.lo >= 0 { binary.on_naturals() } else { binary };
        let all = a.hull(b).hull(result);
        let is_narrow = match binary {
            IntOp::Shl | IntOp::ShrS | IntOp::ShrU if b.hi >= 32 => false,
            _ if a.lo >= 0 && b.lo >= 0 && all.within(Range::unsigned(32)) => true,
            // Without the least value, no signed division can overflow.
            _ => !binary.is_unsigned() && all.within(Range::new(-i128::from(i32::MAX), i32::MAX.into())),
        };
        let widest =
            if a.fits(32) { if b.fits(32) { op.result(0) } else { op.operand(1) } } else { op.operand(0) };
        let ty = self.narrowed(widest, is_narrow);
        let ([left, right], at) = ([0, 1].map(|i| self.operand_as(op.operand(i), ty)), Builder::before(op));
        if binary == IntOp::CeilDivU {
            let rounded = at.old_with_constant(
                "arith.addi",
                at.old_binary("arith.divui", at.old_with_constant("arith.subi", left, 1), right),
                1,
            );
            return at.select(at.compare(Predicate::Eq, left, at.int(ty, 0)), left, rounded);
        }
        let can_wrap = matches!(binary, IntOp::Add | IntOp::Sub | IntOp::Mul | IntOp::Shl);
        let proved = no_wrap_flags([a, b, result], bits_of(left))
            .filter(|_| can_wrap)
            .map(|flags| at.context.parse_attr(flags));
        let promised = op.attr("overflowFlags").filter(|_| ty == op.result(0).ty());
        at.op(binary.name(), &[left, right]).optional("overflowFlags", proved.or(promised)).value(ty)
    }

    fn comparison(&mut self, op: Op<'a>, predicate: Predicate) -> Value<'a> {
        use Predicate::*;
        let [a, b] = [0, 1].map(|i| self.facts.range(op.operand(i)));
        let predicate = match predicate {
            _ if a.lo < 0 || b.lo < 0 => predicate,
            Slt => Ult,
            Sle => Ule,
            Sgt => Ugt,
            Sge => Uge,
            other => other,
        };
        // Sign extension keeps both the signed and the unsigned order.
        let ty = self.narrowed(op.operand(usize::from(a.fits(32))), a.hull(b).fits(32));
        let [left, right] = [0, 1].map(|i| self.operand_as(op.operand(i), ty));
        Builder::before(op).compare(predicate, left, right)
    }

    fn selection(&mut self, op: Op<'a>) -> Value<'a> {
        let [a, b] = [1, 2].map(|i| self.facts.range(op.operand(i)));
        let ty = self.narrowed(op.result(0), a.hull(b).fits(32));
        let condition = self.operand_as(op.operand(0), op.operand(0).ty());
        let [yes, no] = [1, 2].map(|i| self.operand_as(op.operand(i), ty));
        Builder::before(op).select(condition, yes, no)
    }

    /// Gives a loop a 32-bit counter if even its last step fits. Returns how many operands it set.
    fn narrow_loop(&mut self, op: Op<'a>) -> usize {
        let counter = op.body().argument(0);
        if bits_of(counter) != 64 || !Facts::covers(counter) {
            return 0;
        }
        let [lower, upper, step] = [0, 1, 2].map(|i| self.facts.range(op.operand(i)));
        let all = lower.hull(upper).hull(step).hull(Range::exactly(upper.hi - 1 + step.hi));
        let is_narrow =
            all.within(if op.has("unsignedCmp") { Range::unsigned(31) } else { Range::signed(32) });
        let (wide, ty) = (counter.ty(), self.narrowed(op.operand(1), is_narrow));
        // LLVM folds a narrow counter into the 64-bit pointers that step with it, and ptxas then
        // no longer sees how long the loop is and stops unrolling it.
        let turns = lower
            .constant()
            .zip(upper.constant())
            .zip(step.constant())
            .map(|((lower, upper), step)| (upper - lower) / step.max(1));
        let steps_pointers = || {
            counter.old_uses().iter().any(|(user, _)| {
                matches!(user.name(), "memref.load" | "memref.store" | "vector.load" | "vector.store")
            })
        };
        if !is_narrow
            || (turns > Some(32) && self.target.is_some_and(|target| !target.is_amd()) && steps_pointers())
        {
            return 0;
        }
        (0..3).for_each(|i| op.set_operand(i, self.operand_as(op.operand(i), ty)));
        let uses = counter.old_uses();
        counter.set_type(ty);
        let name = if wide.is_index() { "arith.index_cast" } else { "arith.extsi" };
        let widened = Builder::at_start(op.body(), op.location()).old_cast(name, counter, wide);
        uses.into_iter().for_each(|(user, position)| user.set_operand(position, widened));
        self.facts.alias(widened, counter);
        op.set_attr(NO_WRAP, op.context().unit());
        3
    }
}
