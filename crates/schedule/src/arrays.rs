//! Replaces the linalg and tensor ops of host code by kernels.

use crate::{
    Options, SEQUENTIAL,
    emit::{Emitter, Guard, Written},
    fusion::{self, Kernel},
    host,
    read::{Phase, Program, Reading, Refused, Segment},
    report::Reporter,
    rewrites::decompose_softmax,
    schedules::Pattern,
};
use std::fmt::Display;
use warpbound_ir::{Builder, Diagnostic, Op};
use warpbound_ops::{linalg, memref, prelude::*};

/// With fewer results than this, a reduction that must run in order leaves even one warp idle.
const FEW_ROWS: i64 = 32;
/// With fewer terms for each, that is not worth a warning.
const FEW_COLUMNS: i64 = 256;

/// Schedules the ops on tensors, or those on memrefs, of a module without those in it.
pub(crate) fn schedule<'a>(module: Op<'a>, phase: Phase, options: &Options, reporter: &mut Reporter<'_, 'a>) {
    for op in host::array_work(module, Op::is::<linalg::Softmax>) {
        decompose_softmax(op.cast().expect("a softmax"));
    }
    let mut reading = Reading::of(module, phase);
    // An op on tensors gets another chance once it is bufferized.
    for Refused { op, obstacle } in reading.refused.drain(..).filter(|_| phase == Phase::Memrefs) {
        leave_on_host(op, obstacle, reporter);
    }
    // The last comes first, which leaves each earlier one only the uses that its results really have.
    let mut warnings = Vec::new();
    for segment in std::mem::take(&mut reading.segments).iter().rev() {
        warnings.push(Replacement { segment, phase, options }.carry_out(&mut reading, reporter));
    }
    warnings.into_iter().rev().flatten().for_each(Diagnostic::warn);
}

fn leave_on_host<'a>(op: Op<'a>, reason: impl Display, reporter: &mut Reporter<'_, 'a>) {
    op.error(format!("this {} runs on the host, in sequence: {reason}", op.name())).warn();
    op.set_attr(SEQUENTIAL, op.context().unit());
    reporter.on_host(op, reason.to_string());
}

struct Replacement<'s, 'a> {
    segment: &'s Segment<'a>,
    phase: Phase,
    options: &'s Options,
}

impl<'a> Replacement<'_, 'a> {
    /// Gives the warnings about its kernels.
    fn carry_out(&self, reading: &mut Reading<'a>, reporter: &mut Reporter<'_, 'a>) -> Vec<Diagnostic<'a>> {
        let ops = self.segment.ops();
        let overlaps = self.segment.overlaps();
        if !Guard::can_test(&overlaps) {
            let reason = "its memrefs may overlap, and one has a layout that cannot be tested for that";
            ops.into_iter().for_each(|op| leave_on_host(op, reason, reporter));
            return Vec::new();
        }
        let mut program = Program::of(self.segment, reading, self.phase);
        program.find_attentions(self.options.fast_math);
        let kernels = fusion::kernels(&program.graph);
        let at = Builder::before(ops[ops.len() - 1]);
        let guard = Guard::write(at, &overlaps);
        let at = guard.as_ref().map_or(at, |guard| guard.holds);
        let launches: Vec<Written<'_, 'a>> =
            Emitter::new(&program, &reading.sizes, at, self.options).write(&kernels);
        for launch in &launches {
            reporter.launch(&program, launch, guard.is_some());
        }

        let warnings = kernels.iter().filter_map(|kernel| warning_if_sequential(&program, kernel)).collect();
        match guard {
            Some(guard) => {
                guard.pass_on_outcome(&overlaps);
                for op in ops {
                    op.set_attr(SEQUENTIAL, op.context().unit());
                    guard.otherwise.take(op);
                }
            }
            // Each op's remaining users come after it. A view may still have some.
            None => ops.into_iter().rev().for_each(erase_if_unused),
        }
        warnings
    }
}

/// Takes along the buffers that only it gave a purpose.
fn erase_if_unused(op: Op<'_>) {
    if op.is_used() {
        return;
    }
    let operands = op.operands();
    op.erase();
    for buffer in operands {
        let Some(allocation) = buffer.produced_by::<memref::Alloc>().filter(|op| op.block().is_some()) else {
            continue;
        };
        let users = buffer.users();
        if users.iter().all(|user| user.is::<memref::Dealloc>()) {
            users.into_iter().chain([*allocation]).for_each(Op::erase);
        }
    }
}

fn warning_if_sequential<'a>(program: &Program<'a>, kernel: &Kernel) -> Option<Diagnostic<'a>> {
    let is_narrow =
        (1..FEW_ROWS).contains(&kernel.rows.estimate()) && kernel.columns.estimate() >= FEW_COLUMNS;
    let leader = kernel.leader(&program.graph).node;
    let op = program.origins[leader].op;
    let reason = match program.graph.nodes[leader].results[..] {
        [] => {
            "on one thread for each turn of its independent loops: several turns of the others may write one element"
        }
        _ => "on one thread for each result: its body is not known to be associative",
    };
    let warning = || op.error(format!("this {} runs in sequence, {reason}", op.name()));
    (kernel.pattern == Pattern::Ordered && is_narrow).then(warning)
}
