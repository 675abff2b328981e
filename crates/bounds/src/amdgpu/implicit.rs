//! Which implicit arguments are read through the pointer to them.
//!
//! The implicit arguments lie in memory after a kernel's own. Some of them are hidden inputs, which
//! the driver leaves out if the kernel does without.

use super::{
    flow::edges,
    inputs::{Abi, Input, Inputs, Needs},
};
use crate::functions::has_final_body;
use rustc_hash::FxHashMap;
use std::ops::Range;
use warpbound_analysis::calls::CallGraph;
use warpbound_ir::{Use, Value};
use warpbound_ops::{Typed, llvm, prelude::*};

/// An implicit argument that is a hidden input.
struct Argument {
    /// Which one.
    input: Input,
    /// Where it starts, in bytes.
    offset: i64,
}

/// Each of them is a pointer.
const ARGUMENT_BYTES: i64 = 8;

const VERSION_4_ARGUMENTS: &[Argument] = &[
    Argument { input: Input::HostcallPtr, offset: 24 },
    Argument { input: Input::DefaultQueue, offset: 32 },
    Argument { input: Input::CompletionAction, offset: 40 },
    Argument { input: Input::MultigridSyncArg, offset: 48 },
];

const VERSION_5_ARGUMENTS: &[Argument] = &[
    Argument { input: Input::HostcallPtr, offset: 80 },
    Argument { input: Input::MultigridSyncArg, offset: 88 },
    Argument { input: Input::HeapPtr, offset: 96 },
    Argument { input: Input::DefaultQueue, offset: 104 },
    Argument { input: Input::CompletionAction, offset: 112 },
    Argument { input: Input::QueuePtr, offset: 200 },
];

/// A pointer with more offsets than this is being stepped in a loop.
const MOST_OFFSETS: usize = 16;

/// Among the constant indices of a `getelementptr`, this stands for the next dynamic one.
const DYNAMIC_INDEX: i64 = i32::MIN as i64;

/// The arguments that are loaded through `start`, which points to the first. If the pointer goes where
/// it cannot be followed, any of them may be.
pub fn arguments_read<'a>(start: Value<'a>, graph: &CallGraph<'a>, abi: Abi) -> Needs {
    let arguments = if abi.has_version_5_layout() { VERSION_5_ARGUMENTS } else { VERSION_4_ARGUMENTS };
    let mut needs = Needs::NOTHING;
    let mut offsets_seen = FxHashMap::<_, Vec<_>>::default();
    let mut work = vec![Pointer { value: start, offset: 0 }];
    while let Some(pointer) = work.pop() {
        let offsets = offsets_seen.entry(pointer.value).or_default();
        if offsets.contains(&pointer.offset) {
            continue;
        }
        offsets.push(pointer.offset);
        let is_stepped = offsets.len() > MOST_OFFSETS;
        for operand in pointer.value.uses() {
            let effect = if is_stepped { None } else { pointer.effect_of(operand, graph) };
            match effect {
                Some(Effect::Loads(bytes)) => needs.certain |= inputs_within(arguments, bytes),
                Some(Effect::Derives(pointers)) => work.extend(pointers),
                None => needs.possible = Inputs::of(arguments.iter().map(|argument| argument.input)),
            }
        }
    }
    needs
}

/// A pointer into the implicit arguments.
#[derive(Clone, Copy)]
struct Pointer<'a> {
    /// The value that holds it.
    value: Value<'a>,
    /// From their start, in bytes.
    offset: i64,
}

/// What an op does with such a pointer.
enum Effect<'a> {
    /// It reads these bytes of the arguments.
    Loads(Range<i64>),
    /// It reads nothing, and gives these pointers.
    Derives(Vec<Pointer<'a>>),
}

impl<'a> Pointer<'a> {
    /// What one use of it does; `None` if that is not known.
    fn effect_of(self, operand: Use<'a>, graph: &CallGraph<'a>) -> Option<Effect<'a>> {
        let copy_in = |value| Pointer { value, offset: self.offset };
        let derived = match operand.user.typed() {
            Typed::LlvmLoad(load) => {
                let bytes = load.res().ty().layout()?.bytes;
                return Some(Effect::Loads(self.offset..self.offset.checked_add(bytes as i64)?));
            }
            Typed::LlvmGetelementptr(gep) => {
                vec![Pointer { value: gep.res(), offset: self.offset.checked_add(constant_offset(gep)?)? }]
            }
            Typed::LlvmAddrspacecast(cast) => vec![copy_in(cast.res())],
            Typed::LlvmBitcast(cast) => vec![copy_in(cast.res())],
            Typed::LlvmSelect(select) => vec![copy_in(select.res())],
            Typed::LlvmIcmp(_) => Vec::new(),
            Typed::LlvmCall(call) => vec![copy_in(parameter_of(call, operand.position, graph)?)],
            _ => block_arguments_of(operand)?.into_iter().map(copy_in).collect(),
        };
        Some(Effect::Derives(derived))
    }
}

/// The parameter that a direct call's operand becomes, if the body that will run is in this module.
fn parameter_of<'a>(call: llvm::Call<'a>, position: usize, graph: &CallGraph<'a>) -> Option<Value<'a>> {
    let callee = graph.functions[graph.position(call.callee()?)?];
    if !has_final_body(callee) {
        return None;
    }
    callee.body().arguments().get(position).copied()
}

/// The arguments that a branch passes this operand's value to; `None` if its user is another op.
fn block_arguments_of(operand: Use<'_>) -> Option<Vec<Value<'_>>> {
    let mut found = Vec::new();
    for edge in edges(operand.user)? {
        for (passed, argument) in edge.values.into_iter().zip(edge.block.arguments()) {
            if passed == operand.value() {
                found.push(argument);
            }
        }
    }
    Some(found)
}

/// The arguments that share a byte with `bytes`.
fn inputs_within(arguments: &[Argument], bytes: Range<i64>) -> Inputs {
    let overlaps =
        |argument: &&Argument| bytes.start < argument.offset + ARGUMENT_BYTES && argument.offset < bytes.end;
    Inputs::of(arguments.iter().filter(overlaps).map(|argument| argument.input))
}

/// The bytes that a `getelementptr` adds, if its indices are constants.
fn constant_offset(gep: llvm::Getelementptr<'_>) -> Option<i64> {
    let indices = constant_indices(gep)?;
    let Some((&elements, path)) = indices.split_first() else { return Some(0) };
    // The first index steps over whole elements, and each later one picks a member.
    let mut ty = gep.elem_type();
    let mut offset = elements.checked_mul(ty.layout()?.bytes as i64)?;
    for &index in path {
        let member = ty.member(u64::try_from(index).ok()?)?;
        offset = offset.checked_add(member.offset as i64)?;
        ty = member.ty;
    }
    Some(offset)
}

fn constant_indices(gep: llvm::Getelementptr<'_>) -> Option<Vec<i64>> {
    let mut dynamic = gep.dynamic_indices().into_iter();
    let mut indices = gep.raw_constant_indices();
    for index in &mut indices {
        if *index == DYNAMIC_INDEX {
            *index = dynamic.next()?.constant()?;
        }
    }
    Some(indices)
}
