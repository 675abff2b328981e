//! Gives a source module its sequential meaning, with nothing of the mapper involved.

use warpbound_ir::{Builder, Failed, Op, report};
use warpbound_ops::prelude::*;

/// GPU ops that make sense on a single thread.
const SEQUENTIAL: [&str; 12] = [
    "gpu.module",
    "gpu.launch",
    "gpu.terminator",
    "gpu.printf",
    "gpu.alloc",
    "gpu.dealloc",
    "gpu.memcpy",
    "gpu.memset",
    "gpu.wait",
    "gpu.host_register",
    "gpu.host_unregister",
    "gpu.set_default_device",
];

fn objection(op: Op<'_>) -> Option<String> {
    let name = op.name();
    match op.old_dialect() {
        _ if name == "gpu.launch" => {
            let is_single = op
                .old_operand_groups()
                .iter()
                .skip(1)
                .take(9)
                .flatten()
                .all(|size| size.constant() == Some(1));
            (!is_single).then(|| {
                "a 'gpu.launch' of more than one thread has no sequential meaning to check against".into()
            })
        }
        _ if name == "gpu.launch_func" => Some(
            "a 'gpu.launch_func' has no sequential meaning to check against; check the source instead".into(),
        ),
        "gpu" if SEQUENTIAL.contains(&name) => None,
        "gpu" | "simt" | "nvgpu" | "nvvm" | "amdgpu" | "rocdl" => {
            Some(format!("'{name}' is cooperative code, which has no sequential meaning to check against"))
        }
        _ => None,
    }
}

/// Leaves only code that stock passes can lower for a CPU.
pub fn unwrap_launches(root: Op<'_>) -> Result<(), Failed> {
    root.device_modules().into_iter().for_each(Op::erase);
    report(root.find(|_| true).into_iter().find_map(|op| Some(op.error(objection(op)?))))?;
    root.find(|op| op.name() == "gpu.printf").into_iter().for_each(Op::erase);
    for launch in root.find(|op| op.name() == "gpu.launch") {
        let (builder, body) = (Builder::before(launch), launch.body());
        if launch.region(0).blocks().len() > 1 {
            return Err(launch.error("cannot check a 'gpu.launch' that holds branches").emit());
        }
        // Six ids and six sizes, then three of each for clusters, then buffers.
        for (index, argument) in body.arguments().into_iter().enumerate() {
            argument.replace_with(match argument.ty() {
                ty if ty.is_memref() => builder.old_grouped("memref.alloca", &[&[], &[]]).value(ty),
                _ => builder.index(matches!(index, 6..12 | 15..).into()),
            });
        }
        body.ops().into_iter().filter(|op| op.name() != "gpu.terminator").for_each(|op| builder.take(op));
        // Waiting for nothing stands for the launch's token.
        let token =
            builder.op("gpu.wait", &[]).results(launch.results().iter().map(|token| token.ty())).build();
        launch.replace_with(&token.results());
    }
    Ok(())
}
