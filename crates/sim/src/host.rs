//! Lowers host code to the LLVM dialect with stock passes. Launches become calls of the runtime,
//! and device buffers become ordinary ones.

use crate::{instrument::LAUNCH_PREFIX, tables::Kernel};
use rustc_hash::{FxHashMap, FxHashSet};
use warpbound_ir::{Builder, Failed, Op, Root, Type, Value, report};
use warpbound_ops::prelude::*;

/// Stock passes in their order, each with the prefixes of the ops that call for it. Every pass has
/// a cost of its own to set up, which adds up over many small programs.
const PASSES: [(&str, &[&str]); 13] = [
    ("convert-linalg-to-loops", &["linalg."]),
    ("scf-forall-to-for", &["scf.forall"]),
    ("func.func(lower-vector-mask,lower-vector-multi-reduction)", &["vector.mask", "vector.multi_reduction"]),
    ("convert-vector-to-scf", &["vector.transfer_", "vector.print"]),
    ("memref-expand", &["memref.reshape"]),
    ("expand-realloc", &["memref.realloc"]),
    (
        "expand-strided-metadata",
        &[
            "memref.subview",
            "memref.expand_shape",
            "memref.collapse_shape",
            "memref.extract_strided_metadata",
        ],
    ),
    ("convert-math-to-funcs{min-width-of-fpowi-exponent=1}", &["math.ipowi", "math.fpowi"]),
    ("convert-vector-to-llvm{force-32bit-vector-indices=false}", &["vector."]),
    ("lower-affine", &["affine."]),
    ("arith-expand", &["arith.ceildiv", "arith.floordiv"]),
    ("convert-complex-to-standard", &["complex."]),
    ("convert-scf-to-cf", &["scf."]),
];

const CONVERTED: [&str; 9] = ["arith", "cf", "complex", "func", "index", "math", "memref", "ub", "vector"];

pub fn lower(root: &mut Root<'_>, kernels: &[Kernel]) -> Result<(), Failed> {
    root.edit(|root| {
        // Transform scripts and device code are in modules of their own.
        let is_apart = |op: &Op<'_>| op.is_module() || op.old_dialect() == "transform";
        root.body().ops().into_iter().filter(is_apart).for_each(Op::erase);
        ["gpu.container_module", "transform.with_named_sequence"]
            .iter()
            .for_each(|name| root.remove_attr(name));
        let on_tensors = root.find(|op| op.results().iter().any(|result| result.ty().is_tensor()));
        report(on_tensors.first().map(|op| op.error("code on tensors cannot be run; bufferize it first")))?;
        drop_unreachable_blocks(root);
        drop_memory_spaces(root);
        replace_atomics(root);
        replace_gpu_ops(root, kernels)
    })?;
    let names = |root: &mut Root<'_>| -> FxHashSet<String> {
        root.edit(|root| {
            root.find(|_| true)
                .into_iter()
                .map(Op::name)
                .collect::<FxHashSet<_>>()
                .into_iter()
                .map(String::from)
                .collect()
        })
    };
    let mut present = names(root);
    let has = |present: &FxHashSet<String>, prefix: &str| present.iter().any(|name| name.starts_with(prefix));
    for (pass, prefixes) in PASSES {
        if prefixes.iter().any(|prefix| has(&present, prefix)) {
            root.run_passes(pass)?;
            present = names(root);
        }
    }
    // The conversion of one dialect may make ops of the first two.
    let dialects =
        CONVERTED.iter().enumerate().filter(|&(index, dialect)| index < 2 || has(&present, dialect));
    let dialects: Vec<_> = dialects.map(|(_, &dialect)| dialect).collect();
    root.edit(|root| root.context().old_load(&dialects));
    let convert = format!("convert-to-llvm{{filter-dialects={}}}", dialects.join(","));
    root.run_passes(&convert)?;
    if has(&present, "math.") && has(&names(root), "math.") {
        root.run_passes("convert-math-to-libm,convert-to-llvm")?;
    }
    root.run_passes("reconcile-unrealized-casts")
}

/// Stock conversions would leave them as they are.
fn drop_unreachable_blocks(root: Op<'_>) {
    for region in root.find(|op| op.region_count() > 0).into_iter().rev().flat_map(Op::regions) {
        let reachable: FxHashSet<_> = region.blocks_in_flow_order().into_iter().collect();
        region
            .blocks()
            .into_iter()
            .filter(|block| !reachable.contains(block))
            .for_each(|block| block.erase());
    }
}

fn drop_memory_spaces(root: Op<'_>) {
    fn plain(ty: Type<'_>) -> Type<'_> {
        if let Some((inputs, results)) = ty.old_signature() {
            let [inputs, results] =
                [inputs, results].map(|types| types.into_iter().map(plain).collect::<Vec<_>>());
            return ty.context().function(&inputs, &results);
        }
        ty.memref().filter(|memref| memref.memory_space.is_some()).map_or(ty, |memref| memref.in_space(None))
    }
    for op in root.find(|_| true) {
        let values = op.results().into_iter().chain(op.blocks().flat_map(|block| block.arguments()));
        values.for_each(|value| value.set_type(plain(value.ty())));
        let attribute = match op.name() {
            "func.func" => "function_type",
            "memref.global" => "type",
            "memref.memory_space_cast" => {
                op.replace_with(&op.operands());
                continue;
            }
            _ => continue,
        };
        if let Some(ty) = op.attr(attribute).and_then(|ty| ty.as_type()) {
            op.set_attr(attribute, plain(ty).as_attr());
        }
    }
}

/// Everything runs in order, so tokens mean nothing.
fn replace_gpu_ops(root: Op<'_>, kernels: &[Kernel]) -> Result<(), Failed> {
    let numbers: FxHashMap<_, _> =
        kernels.iter().map(|kernel| (&*kernel.module, &*kernel.name)).zip(0..).collect();
    let (ops, token) = (root.find(|op| op.old_dialect() == "gpu"), "!gpu.async.token");
    for (serial, &op) in ops.iter().enumerate() {
        let builder = Builder::before(op);
        let mut operands = op.operands();
        operands.retain(|operand| operand.ty().to_string() != token);
        match op.name() {
            "gpu.launch_func" => {
                let number = op.attr("kernel").and_then(|kernel| numbers.get(&kernel.old_symbol_path()?));
                let &number: &usize =
                    number.ok_or_else(|| op.error("the kernel of this launch is not lowered"))?;
                replace_launch(root, op, &kernels[number], &format!("{LAUNCH_PREFIX}{number}.{serial}"))?;
            }
            "gpu.alloc" => {
                let groups = op.old_operand_groups();
                op.result(0).replace_with(
                    builder.old_grouped("memref.alloc", &[&groups[1], &groups[2]]).value(op.result(0).ty()),
                );
            }
            "gpu.dealloc" => drop(builder.op("memref.dealloc", &operands).build()),
            "gpu.memcpy" => drop(builder.op("memref.copy", &[operands[1], operands[0]]).build()),
            "gpu.memset" if operands[0].ty().memref().is_some() => fill(builder, operands[0], operands[1]),
            "gpu.wait" | "gpu.host_register" | "gpu.host_unregister" | "gpu.set_default_device" => {}
            name => return Err(op.error(format!("the simulator cannot model '{name}' in host code")).emit()),
        }
    }
    let mut users = ops.iter().flat_map(|op| op.results()).flat_map(Value::old_uses).map(|(user, _)| user);
    let stray = users.find(|user| user.old_dialect() != "gpu");
    report(stray.map(|user| user.error(format!("the simulator cannot model a token in '{}'", user.name()))))?;
    ops.into_iter().for_each(Op::erase);
    Ok(())
}

fn fill<'a>(builder: Builder<'a>, buffer: Value<'a>, value: Value<'a>) {
    let warpbound_ops::Nested { inside, counters: indices } = builder.over_elements(buffer);
    inside.op("memref.store", &[&[value, buffer], &indices[..]].concat()).build();
}

/// The host has one thread, so the updates that stock cannot lower are a load and a store.
fn replace_atomics(root: Op<'_>) {
    for op in root.find(|op| op.name() == "memref.generic_atomic_rmw" || op.old_atomic_product().is_some()) {
        let (builder, place) = (Builder::before(op), &op.operands()[usize::from(op.region_count() == 0)..]);
        let old = builder.op("memref.load", place).value(op.result(0).ty());
        let new = match op.old_atomic_product() {
            Some(multiply) => builder.old_binary(multiply, old, op.operand(0)),
            None => builder.inline(op.body(), &[old]),
        };
        builder.op("memref.store", &[&[new], place].concat()).build();
        op.replace_with(&[old]);
    }
}

/// A call spreads a memref over the same arguments as a kernel's ABI does.
fn replace_launch<'a>(root: Op<'a>, launch: Op<'a>, kernel: &Kernel, callee: &str) -> Result<(), Failed> {
    let (builder, context, groups) = (Builder::before(launch), launch.context(), launch.old_operand_groups());
    let mut operands: Vec<_> =
        groups[1..11].iter().map(|size| size.first().copied().unwrap_or_else(|| builder.index(0))).collect();
    let fields = |argument: &Value<'_>| argument.ty().memref().map_or(1, |memref| 3 + 2 * memref.shape.len());
    let (arguments, wanted) = (&groups[11], kernel.parameters.len());
    let spread: usize = arguments.iter().map(fields).sum();
    if spread != wanted && arguments.len() != wanted {
        return Err(launch
            .error(format!("this launch passes {spread} values, but '{}' takes {wanted}", kernel.name))
            .emit());
    }
    operands.extend(arguments.iter().map(|&argument| match argument.ty().is_memref() && spread != wanted {
        true => builder.op("memref.extract_aligned_pointer_as_index", &[argument]).value(context.index()),
        false => argument,
    }));
    let types: Vec<_> = operands.iter().map(|operand| operand.ty()).collect();
    Builder::at_end(root.body(), launch.location())
        .op("func.func", &[])
        .attr("sym_name", context.string(callee))
        .attr("sym_visibility", context.string("private"))
        .attr("function_type", context.function(&types, &[]).as_attr())
        .regions(1)
        .build();
    builder.op("func.call", &operands).attr("callee", context.symbol(callee)).build();
    Ok(())
}
