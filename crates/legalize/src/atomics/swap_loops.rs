//! Corrects the compare-and-swap loops that stock's conversion makes.

use warpbound_ir::{Builder, Op};
use warpbound_ops::{
    OpKind,
    llvm::{self, AtomicOrdering},
    prelude::*,
};

/// Corrects every compare-and-swap loop of a device module that is in the LLVM dialect.
pub fn repair_swap_loops(device: Op<'_>) {
    for swap in device.find_all::<llvm::Cmpxchg>() {
        make_first_guess_atomic(swap);
        swap_floats_as_integers(swap);
    }
}

/// Stock's loop starts with a plain load, which races with the other threads' swaps.
fn make_first_guess_atomic(swap: llvm::Cmpxchg<'_>) {
    let Some(guess) = first_guess(swap) else { return };
    let Some(layout) = swap.cmp().ty().layout() else { return };
    guess.set_ordering(AtomicOrdering::Monotonic);
    // An atomic load must state its alignment.
    guess.set_alignment(layout.alignment as i64);
}

/// The plain load of a swap's address that comes just before the branch into the swap's block.
fn first_guess(swap: llvm::Cmpxchg<'_>) -> Option<llvm::Load<'_>> {
    let loop_block = swap.block()?;
    let mut loads = swap.ptr().users().into_iter().filter_map(|user| user.cast::<llvm::Load>());
    loads.find(|load| {
        let is_plain = matches!(load.ordering(), None | Some(AtomicOrdering::NotAtomic));
        is_plain && load.next().is_some_and(|next| next.successors() == [loop_block])
    })
}

/// Stock swaps floats as they are, but LLVM swaps only integers.
fn swap_floats_as_integers(swap: llvm::Cmpxchg<'_>) {
    let float = swap.cmp().ty();
    let Some(bits) = float.float_bits() else { return };
    let at = Builder::before(*swap);
    let integer = at.context.int(bits);
    for operand in [swap.cmp_use(), swap.val_use()] {
        operand.set(at.convert(OpKind::LlvmBitcast, operand.value(), integer));
    }

    // The result pairs the old value with a flag. Whatever takes the old value out still wants a float.
    swap.res().set_type(at.context.parse_type(&format!("!llvm.struct<({integer}, i1)>")));
    for reader in swap.res().users() {
        let old = reader.result(0);
        if old.ty() != float {
            continue;
        }
        let uses = old.uses();
        old.set_type(integer);
        let as_float = Builder::after(reader).convert(OpKind::LlvmBitcast, old, float);
        for operand in uses {
            operand.set(as_float);
        }
    }
}
