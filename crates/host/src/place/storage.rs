//! Gives each allocation its side.
//!
//! A memref that kernels use leaves the stack, since a copy of it may be under way when its function ends.

use super::{
    families::{Family, Trait},
    reader::Program,
};
use crate::{
    buffers::{KEPT, MIRRORED, TEMPORARY, allocates_memref},
    requests::{Request, Requests},
    tensor_maps::READ_ONLY,
};
use warpbound_ir::{Block, Builder, Op, Value};
use warpbound_ops::{OpKind, Typed, gpu, llvm, memref, prelude::*};
use warpbound_runtime::Storage;

/// Marks the allocations that kernels use, and makes all other such memory known to the runtime.
pub fn choose_sides<'a>(program: &mut Program<'a>, requests: &mut Requests<'a>) {
    for &origin in &program.origins {
        let buffer = origin.result(0);
        let family = program.families.of(buffer);
        let is_temporary = family.is_temporary() && allocates_memref(origin);
        let is_mirrored = !is_temporary && family.has_any(&[Trait::OnDevice, Trait::Shared]);
        set_flag(origin, TEMPORARY, is_temporary);
        set_flag(origin, MIRRORED, is_mirrored && allocates_memref(origin));
        set_flag(origin, KEPT, origin.is::<memref::Alloc>() && family.has(Trait::Escapes));
        if is_mirrored {
            program.families.add(buffer, Trait::Mirrored);
            track(origin, family, requests);
        }
    }
}

fn set_flag(op: Op<'_>, name: &str, is_set: bool) {
    if is_set { op.set_attr(name, op.context().unit()) } else { op.remove_attr(name) }
}

/// The runtime knows only what it has allocated itself.
fn track<'a>(origin: Op<'a>, family: Family, requests: &mut Requests<'a>) {
    let at = Builder::after(origin);
    let of_global =
        |is_constant| Request::Track(if is_constant { Storage::Constant } else { Storage::Global });
    match origin.typed() {
        Typed::MemrefGetGlobal(get) => {
            let Some(global) = requests.symbol(get.name()).and_then(Op::cast::<memref::Global>) else {
                return;
            };
            requests.make(at, of_global(global.constant()), &[get.result()]);
        }
        Typed::LlvmMlirAddressof(address) => {
            let global = requests.symbol(address.global_name()).and_then(Op::cast::<llvm::MlirGlobal>);
            if let Some(global) = global
                && let Some(layout) = global.global_type().layout()
            {
                requests.make(
                    at,
                    of_global(global.constant()),
                    &[origin.result(0), at.index(layout.bytes as i64)],
                );
            }
        }
        Typed::LlvmAlloca(alloca) => {
            let Some(element) = alloca.elem_type().layout() else { return };
            let count = at.convert(OpKind::ArithIndexCastui, alloca.array_size(), at.context.index());
            let bytes = at.with_constant(OpKind::ArithMuli, count, element.bytes as i64);
            requests.make(at, Request::Track(Storage::Stack), &[origin.result(0), bytes]);
            for end in ends_of_scope(origin, family) {
                requests.make(Builder::before(end), Request::Forget, &[origin.result(0)]);
            }
        }
        _ => {}
    }
}

/// The terminators after which a buffer on the stack is known to be out of reach.
fn ends_of_scope(alloca: Op<'_>, family: Family) -> Vec<Op<'_>> {
    let Some(block) = alloca.block() else { return Vec::new() };
    let is_in_function_entry =
        alloca.parent().is_some_and(|parent| parent.is_function() && parent.body() == block);
    let blocks = if is_in_function_entry {
        block.region().blocks()
    } else if family.has_any(&[Trait::Carried, Trait::Escapes]) {
        Vec::new()
    } else {
        vec![block]
    };
    blocks.into_iter().filter_map(Block::terminator).filter(|end| end.successors().is_empty()).collect()
}

/// Writes the allocations, frees and copies that concern the device with ops of the `gpu` dialect.
/// This comes last, since the new values are in no family.
pub fn rewrite_ops(program: &Program<'_>) {
    let family = |buffer| program.families.of(buffer);
    for &create in &program.read_only_maps {
        set_flag(create, READ_ONLY, true);
    }
    for &copy in &program.copies {
        if may_be_on_device(family(copy.source())) || may_be_on_device(family(copy.target())) {
            gpu::Memcpy::new(Builder::before(*copy), &[], copy.target(), copy.source()).build();
            copy.erase();
        }
    }
    for &free in &program.frees {
        if family(free.memref()).is_temporary() {
            gpu::Dealloc::new(Builder::before(*free), &[], free.memref()).build();
            free.erase();
        }
    }
    for &origin in &program.origins {
        match origin.typed() {
            Typed::MemrefAlloc(old) if origin.has(TEMPORARY) => {
                reallocate(origin, &old.dynamic_sizes(), &old.symbol_operands());
            }
            Typed::MemrefAlloca(old) if origin.has(TEMPORARY) || origin.has(MIRRORED) => {
                reallocate(origin, &old.dynamic_sizes(), &old.symbol_operands());
            }
            _ => {}
        }
    }
}

fn may_be_on_device(family: Family) -> bool {
    family.is_announced() || family.has_any(&[Trait::OnDevice, Trait::OnlyOnDevice])
}

/// Moves an allocation to the device if it is a temporary, and otherwise to the heap.
fn reallocate<'a>(old: Op<'a>, sizes: &[Value<'a>], symbols: &[Value<'a>]) {
    let at = Builder::before(old);
    let ty = old.result(0).ty();
    let attrs = old.discardable_attrs();
    let new = if old.has(TEMPORARY) {
        *gpu::Alloc::new(at, ty).dynamic_sizes(sizes).symbol_operands(symbols).attrs(attrs).build()
    } else {
        *memref::Alloc::new(at, ty).dynamic_sizes(sizes).symbol_operands(symbols).attrs(attrs).build()
    };
    if let Some(alignment) = old.attr(memref::Alloc::ALIGNMENT) {
        new.set_attr(memref::Alloc::ALIGNMENT, alignment);
    }
    old.replace_with(&[new.result(0)]);
}
