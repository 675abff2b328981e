//! Brings device code down to loops, scalar accesses and `simt`, where the index optimizer can see it.

use crate::{atomics, collectives, numbers, screen, switches, vectors, views};
use warpbound_ir::{Builder, Diagnostic, Failed, Op, Root, report};
use warpbound_ops::prelude::*;

type Test = fn(Op<'_>) -> bool;

/// Stock's passes for ops that hide loops and indices, each with a test for needing it.
const STRUCTURED: [(&str, Test); 4] = [
    ("convert-linalg-to-loops", |op| op.old_dialect() == "linalg"),
    ("func.func(lower-vector-mask,lower-vector-multi-reduction)", needs_function),
    ("convert-vector-to-scf{full-unroll=true}", |op| op.name().starts_with("vector.transfer_")),
    ("lower-affine", is_structured_affine),
];

/// On a `func.func` that holds the body of the `gpu.func` after it.
const LENT: &str = "wb.lent";

/// Whether stock lowers an op only inside a `func.func`.
fn needs_function(op: Op<'_>) -> bool {
    matches!(op.name(), "vector.mask" | "vector.multi_reduction")
}

fn lend_kernel_bodies(root: Op<'_>) {
    for kernel in root
        .find_outermost(|op| op.is_function())
        .into_iter()
        .filter(|op| op.name() == "gpu.func" && op.any(needs_function))
    {
        let (context, types) =
            (root.context(), kernel.body().arguments().iter().map(|value| value.ty()).collect::<Vec<_>>());
        let attrs = [
            ("sym_name", context.string(LENT)),
            ("function_type", context.function(&types, &[]).as_attr()),
            (LENT, context.unit()),
        ];
        Builder::before(kernel)
            .op("func.func", &[])
            .old_attrs(attrs)
            .regions(1)
            .build()
            .region(0)
            .take_blocks(kernel.region(0));
    }
}

fn return_kernel_bodies(root: Op<'_>) {
    for holder in root.find_outermost(|op| op.is_function()).into_iter().filter(|op| op.has(LENT)) {
        holder.next().into_iter().for_each(|kernel| kernel.region(0).take_blocks(holder.region(0)));
        holder.erase();
    }
}

pub fn is_structured_affine(op: Op<'_>) -> bool {
    op.old_dialect() == "affine"
        && (op.region_count() > 0
            || ["load", "store", "prefetch", "dma"].iter().any(|word| op.name().contains(word)))
}

/// Every stock pass that [`expand_structured`] may run.
pub fn structured_passes() -> String {
    STRUCTURED.map(|step| step.0).join(",")
}

/// Runs those of stock's passes that some device module needs.
pub fn expand_structured(root: &mut Root<'_>) -> Result<(), Failed> {
    let may_matter = |op: Op<'_>| op.old_dialect() == "vector" || STRUCTURED.iter().any(|step| step.1(op));
    if root.edit(|op| op.device_modules().into_iter().any(|device| device.any(may_matter))) {
        root.edit(|op| op.device_modules().into_iter().for_each(vectors::mend));
        root.edit(lend_kernel_bodies);
        let outcome = STRUCTURED.iter().try_for_each(|(passes, is_needed)| {
            root.run_passes_on_devices(passes, |_, device| device.any(is_needed))
        });
        root.edit(return_kernel_bodies);
        outcome?;
    }
    Ok(())
}

/// Expands what we lower in terms of simpler ops, and gives each buffer its place.
pub fn expand_own(device: Op<'_>, warp_size: u32) -> Result<(), Failed> {
    let found = device.find(|op| {
        matches!(
            op.name(),
            "scf.forall"
                | "scf.index_switch"
                | "memref.copy"
                | "memref.alloc"
                | "memref.alloca"
                | "memref.dealloc"
        ) || collectives::handles(op)
            || numbers::handles(op)
            || atomics::handles(op)
    });
    let mut errors = Vec::new();
    // Inner ops first, since an outer one may be replaced by copies of its body.
    for &op in found.iter().rev() {
        match op.name() {
            "memref.copy" => errors.extend(copy_by_loops(op).err()),
            "scf.index_switch" => switches::narrow(op),
            "scf.forall" => errors.extend(check_unmapped(op).err()),
            _ if numbers::handles(op) => numbers::expand(op),
            _ if atomics::handles(op) => atomics::expand(op),
            _ if collectives::handles(op) => errors.extend(collectives::expand(op, warp_size).err()),
            _ => {}
        }
    }
    errors.reverse();
    if !found.is_empty() {
        warpbound_map::sequentialize_all(device);
        errors.extend(warpbound_map::legalize_device_buffers(device));
    }
    report(errors)
}

fn check_unmapped(forall: Op<'_>) -> Result<(), Diagnostic<'_>> {
    let message =
        "this loop has a mapping that was not applied: run --wb-map-forall first, or use --wb-lower";
    warpbound_map::Forall::read(forall)?.mapping.map_or(Ok(()), |_| Err(forall.error(message)))
}

/// Keeps code that the simulator gives to stock's passes clear of their faults.
pub fn prepare_for_cpu(root: Op<'_>) -> Result<(), Failed> {
    root.context().old_load(&["arith", "memref", "scf"]);
    root.find(|op| op.name() == "scf.index_switch").into_iter().for_each(switches::narrow);
    root.find(numbers::is_wrong_on_cpu_too).into_iter().for_each(numbers::expand);
    screen::check_types(root)?;
    vectors::mend(root);
    views::spell_out(root)
}

/// Stock would call a host library.
fn copy_by_loops(op: Op<'_>) -> Result<(), Diagnostic<'_>> {
    let (source, target) = (op.operand(0), op.operand(1));
    let (Some(ty), Some(_)) = (source.ty().memref(), target.ty().memref()) else {
        return Err(op.error("device code cannot copy an unranked memref: cast it to its rank first"));
    };
    let warpbound_ops::Nested { inside: at, counters: indices } = Builder::before(op).over_elements(source);
    let value = at.op("memref.load", &[&[source], &indices[..]].concat()).value(ty.element);
    at.op("memref.store", &[&[value, target], &indices[..]].concat()).build();
    op.erase();
    Ok(())
}
