//! Atomic updates that no instruction makes, and that stock's conversion lacks or gets wrong.

use warpbound_ir::{Builder, Op};

/// Rewrites a product as the general update, which becomes a compare-and-swap loop.
pub fn expand_product(op: Op<'_>) {
    let Some(multiply) = op.atomic_product() else { return };
    let ty = op.result(0).ty();
    let update = Builder::before(op)
        .op("memref.generic_atomic_rmw", &op.operands()[1..])
        .results([ty])
        .regions(1)
        .build();
    let body = update.region(0).add_block();
    let inside = Builder::at_end(body, op.location());
    let product = inside.binary(multiply, body.add_argument(ty, op.location()), op.operand(0));
    inside.op("memref.atomic_yield", &[product]).build();
    op.replace_with(&update.results());
}

/// Stock's loop starts with a load that races with the other threads' swaps. It also swaps floats
/// as they are, but LLVM swaps only integers.
pub fn repair_swap_loops(device: Op<'_>) {
    const MONOTONIC: i64 = 2;
    for op in device.find(|op| op.name() == "llvm.cmpxchg") {
        let (at, ty) = (Builder::before(op), op.operand(1).ty());
        let is_first_guess = |load: &Op<'_>| {
            load.name() == "llvm.load"
                && load.int("ordering").unwrap_or(0) == 0
                && load.next().is_some_and(|next| next.successors() == op.block().as_slice())
        };
        let guess = op.operand(0).uses().into_iter().map(|entry| entry.0).find(is_first_guess);
        if let Some((guess, (_, alignment))) = guess.zip(ty.layout()) {
            guess.set_attr("ordering", at.context.i64(MONOTONIC));
            guess.set_attr("alignment", at.context.i64(alignment as i64));
        }
        let Some(bits) = ty.float_bits() else { continue };
        let integer = at.context.int(bits);
        [1, 2].into_iter().for_each(|i| op.set_operand(i, at.cast("llvm.bitcast", op.operand(i), integer)));
        op.result(0).set_type(at.context.parse_type(&format!("!llvm.struct<({integer}, i1)>")));
        for (reader, _) in op.result(0).uses().into_iter().filter(|entry| entry.0.result(0).ty() == ty) {
            let (old, users) = (reader.result(0), reader.result(0).uses());
            old.set_type(integer);
            let as_float = Builder::after(reader).cast("llvm.bitcast", old, ty);
            users.into_iter().for_each(|(user, position)| user.set_operand(position, as_float));
        }
    }
}
