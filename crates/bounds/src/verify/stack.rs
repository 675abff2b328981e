//! Checks the private memory of a thread: the buffers of its kernel, and of its deepest chain of calls.

use crate::{
    reach::Reach,
    shared::{aligned, buffer_layout, end_of},
    vendor,
};
use std::cmp::Reverse;
use warpbound_ir::{Diagnostic, Layout, Op, Value};
use warpbound_ops::{Space, Typed, kernels::BodyArguments, prelude::*};
use warpbound_target::Target;

/// An error for each of a module's `kernels` whose threads need more than they may have.
pub fn check_stacks<'a>(
    module: Op<'a>,
    kernels: impl Iterator<Item = Op<'a>>,
    target: Target,
) -> Vec<Diagnostic<'a>> {
    let limit = vendor::of(target).most_private_bytes(target);
    let functions =
        module.blocks().flat_map(|block| block.ops()).chain([module]).filter(|op| op.is_function());
    if functions.map(frame_bytes).fold(0, u64::saturating_add) <= limit {
        return Vec::new();
    }
    let reach = Reach::of(module);
    let mut depths = vec![None; reach.graph.functions.len()];
    let mut errors = Vec::new();
    for kernel in kernels {
        let bytes = reach.position(kernel).map_or(0, |position| deepest(&reach, position, &mut depths));
        if bytes > limit {
            errors.push(kernel.error(format!(
                "the kernel needs {bytes} bytes of private memory for each thread, above the limit of {limit}"
            )));
        }
    }
    errors
}

/// The stack that a function needs with its callees. A recursion counts as one turn.
/// `depths` has the answers so far, and zero for the functions under way.
fn deepest(reach: &Reach<'_>, start: usize, depths: &mut [Option<u64>]) -> u64 {
    enum Step {
        Enter(usize),
        Leave(usize),
    }
    let mut steps = vec![Step::Enter(start)];
    while let Some(step) = steps.pop() {
        match step {
            Step::Enter(function) if depths[function].is_none() => {
                depths[function] = Some(0);
                steps.push(Step::Leave(function));
                steps.extend(reach.callees(function).iter().map(|&callee| Step::Enter(callee)));
            }
            Step::Enter(_) => {}
            Step::Leave(function) => {
                let below = reach.callees(function).iter().filter_map(|&callee| depths[callee]).max();
                let own = frame_bytes(reach.graph.functions[function]);
                depths[function] = Some(own.saturating_add(below.unwrap_or(0)));
            }
        }
    }
    depths[start].unwrap_or(0)
}

/// The room for the private buffers that a function uses. All live as long as its call.
fn frame_bytes(function: Op<'_>) -> u64 {
    let mut layouts = Vec::new();
    function.walk_while(&mut |op| {
        match op.typed() {
            Typed::GpuFunc(kernel) => {
                let declared = BodyArguments::of_function(kernel).private;
                layouts.extend(declared.into_iter().filter_map(|buffer| private_layout(buffer, None)));
            }
            Typed::MemrefAlloca(alloca) => {
                layouts.extend(private_layout(alloca.memref(), alloca.alignment()))
            }
            Typed::LlvmAlloca(alloca) if alloca.res().is_used() => {
                let count = alloca.array_size().constant().and_then(|count| u64::try_from(count).ok());
                if let (Some(count), Some(one)) = (count, alloca.elem_type().layout()) {
                    let all = Layout { bytes: one.bytes.saturating_mul(count), ..one };
                    layouts.push(aligned(all, alloca.alignment()));
                }
            }
            _ => {}
        }
        true
    });
    layouts.sort_by_key(|layout| Reverse(layout.alignment));
    end_of(layouts)
}

fn private_layout(buffer: Value<'_>, asked: Option<i64>) -> Option<Layout> {
    let is_private = buffer.ty().memref()?.space() != Space::Workgroup;
    buffer_layout(buffer.ty(), asked).filter(|_| is_private && buffer.is_used())
}
