//! Writes the batches that were planned, as the walk comes to their accesses.

use super::{Batch, Run, Seat, site::Doubt};
use crate::{
    access::Action,
    emitter::Emitter,
    places::Key,
    registers::{Register, Width},
};
use std::collections::BTreeMap;
use warpbound_analysis::ranges::Range;
use warpbound_ir::{Builder, Op, Value};
use warpbound_ops::{OpKind, Predicate, llvm, prelude::*};

/// The outcome of a batch's test.
#[derive(Clone, Copy)]
enum Arm {
    Aligned,
    /// The back end splits each access as far as it must.
    Unaligned,
}

impl<'a> Emitter<'a> {
    /// Replaces an access that is in a run. Returns whether it is.
    pub fn rewrite_in_run(&mut self, op: Op<'a>) -> bool {
        let Some(Seat { batch, lane }) = self.runs.seats.remove(&op) else { return false };
        let site = self.site_of(op, 0).expect("an access that was planned");
        if let Action::Store(value) = site.access.action {
            let value = self.operand_as(value, site.moved);
            self.runs.values.insert(op, value);
            if op == batch.place {
                self.store_batch(&batch);
            }
            op.erase();
            return true;
        }
        if op == batch.place {
            self.load_batch(&batch);
        }
        let vector = self.runs.values.remove(&op).expect("a batch is loaded where its first load stood");
        let loaded = match lane {
            Some(lane) => {
                let lane = self.constant(op.context().int(32), lane as i128);
                let at = Builder::before(op);
                let element = llvm::Extractelement::new(at, site.lane_type(), vector, lane).value();
                at.convert(OpKind::ArithTrunci, element, site.moved)
            }
            None => vector,
        };
        self.replace_load(op, loaded);
        true
    }

    fn load_batch(&mut self, batch: &Batch<'a>) {
        let pointers = self.pointers_of(batch);
        let vectors = self.in_arms(batch, |at, arm| {
            batch.runs.iter().zip(&pointers).map(|(run, &pointer)| load(at, run, pointer, arm)).collect()
        });
        for (run, vector) in batch.runs.iter().zip(vectors) {
            self.runs.values.extend(run.members.iter().map(|member| (member.op, vector)));
            self.runs.loaded.push(vector);
        }
    }

    fn store_batch(&mut self, batch: &Batch<'a>) {
        let pointers = self.pointers_of(batch);
        let vectors: Vec<_> = batch.runs.iter().map(|run| self.vector_to_store(run)).collect();
        self.in_arms(batch, |at, arm| {
            // The runs were found from last to first.
            for (number, run) in batch.runs.iter().enumerate().rev() {
                store(at, run, vectors[number], pointers[number], arm);
            }
            Vec::new()
        });
    }

    fn vector_to_store(&mut self, run: &Run<'a>) -> Value<'a> {
        let take = |op| self.runs.values.remove(&op).expect("a batch is stored where its last store stood");
        let values: Vec<_> = run.members.iter().map(|member| member.op).map(take).collect();
        if let [whole] = values[..] {
            return whole;
        }
        let at = Builder::before(self.places.current());
        let ty = run.vector_type();
        let mut vector = llvm::MlirPoison::new(at, ty).value();
        for (lane, value) in values.into_iter().enumerate() {
            let lane = self.constant(at.context.int(32), lane as i128);
            let element = at.convert(OpKind::ArithExtui, value, ty.scalar());
            vector = llvm::Insertelement::new(at, ty, vector, element, lane).value();
        }
        vector
    }

    /// To the first byte of each run.
    fn pointers_of(&mut self, batch: &Batch<'a>) -> Vec<Value<'a>> {
        let pointer_of = |run: &Run<'a>| {
            let anchor = run.anchor();
            let pointer = self.address_of(&anchor.access).expect("an access that was planned");
            self.step_by_bytes(pointer, run.members[0].start - anchor.start)
        };
        batch.runs.iter().map(pointer_of).collect()
    }

    /// Writes a batch's accesses: once if nothing is in doubt, and else in each arm of its test.
    fn in_arms(
        &mut self,
        batch: &Batch<'a>,
        write: impl Fn(Builder<'a>, Arm) -> Vec<Value<'a>>,
    ) -> Vec<Value<'a>> {
        let at = Builder::before(batch.place);
        let Some(is_aligned) = self.test_of(batch) else { return write(at, Arm::Aligned) };
        // This keeps the other arm out of the way of the aligned one.
        let expected = self.constant(is_aligned.ty(), 1);
        let is_aligned = llvm::IntrExpect::new(at, is_aligned, expected).value();
        at.choose_values(is_aligned, |at| write(at, Arm::Aligned), |at| write(at, Arm::Unaligned))
    }

    /// Whether the low bits of all that is in doubt are zero. It is computed outside the loops that it can be.
    fn test_of(&mut self, batch: &Batch<'a>) -> Option<Value<'a>> {
        let mut by_alignment = BTreeMap::<u64, Vec<Value<'a>>>::new();
        for run in &batch.runs {
            for &doubt in &run.doubts {
                let bits = self.low_bits_of(run, doubt);
                let list = by_alignment.entry(run.alignment).or_default();
                if !list.contains(&bits) {
                    list.push(bits);
                }
            }
        }
        let mut stray_bits = Vec::new();
        for (alignment, list) in by_alignment {
            let any = self.any_bits(list)?;
            stray_bits.push(self.with_constant(OpKind::ArithAndi, any, (alignment - 1).into()));
        }
        let value = self.any_bits(stray_bits)?;
        let zero = self.constant(value.ty(), 0);
        Some(self.places.make(Key::IsZero { value }, &[value], |at| at.compare(Predicate::Eq, value, zero)))
    }

    fn any_bits(&mut self, values: Vec<Value<'a>>) -> Option<Value<'a>> {
        values.into_iter().reduce(|any, value| self.binary(OpKind::ArithOri, any, value))
    }

    /// As an `i64`, which a pointer or a stride is already.
    fn low_bits_of(&mut self, run: &Run<'a>, doubt: Doubt) -> Value<'a> {
        let i64 = self.context().int(64);
        match doubt {
            Doubt::Pointer => {
                let pointer = self.root_pointer(run.anchor().line.root).expect("an access that was planned");
                self.cast(OpKind::LlvmPtrtoint, pointer, i64)
            }
            Doubt::Number { expr, shift } => {
                let Register { value, .. } = self.emit(expr, Width::Bits64);
                let number = self.convert(Register { value, range: Range::INDEX }, i64);
                if shift == 0 { number } else { self.with_constant(OpKind::ArithShli, number, shift.into()) }
            }
        }
    }
}

fn load<'a>(at: Builder<'a>, run: &Run<'a>, pointer: Value<'a>, arm: Arm) -> Value<'a> {
    let at = at.located(run.anchor().op.location());
    let vector = llvm::Load::new(at, run.vector_type(), pointer).alignment(alignment_in(run, arm)).value();
    match arm {
        Arm::Aligned => vector,
        // This costs nothing, and keeps LLVM from making one load of the two arms', with the lesser alignment.
        Arm::Unaligned => llvm::Freeze::new(at, vector).value(),
    }
}

fn store<'a>(at: Builder<'a>, run: &Run<'a>, vector: Value<'a>, pointer: Value<'a>, arm: Arm) {
    let at = at.located(run.anchor().op.location());
    llvm::Store::new(at, vector, pointer).alignment(alignment_in(run, arm)).build();
}

fn alignment_in(run: &Run<'_>, arm: Arm) -> i64 {
    match arm {
        Arm::Aligned => run.alignment as i64,
        Arm::Unaligned => run.members[0].alignment as i64,
    }
}
