//! The table of passes. To add one, give it an entry in [`PASSES`].

mod interpreter;
mod options;
mod steps;
mod transform;

use crate::{for_stock, settings::Settings, stages};
use options::{
    BARE_POINTERS, BLOCK_DIMS, CHIP, CODE_OBJECT_VERSION, EVERY_THREAD, FAST_MATH, GRID_BOUNDS, GRID_DIMS,
    KEEP_HOST_CODE, MAX_BLOCK, OFFLOAD, SYNC_AFTER_DISTRIBUTE, WAVE_SIZE,
};
use std::sync::Once;
use warpbound_ir::{
    Context, Failed, Root,
    pass::{Arguments, Pass},
};
use warpbound_ops::{Dialect, prelude::*};

/// Every pass.
pub static PASSES: &[Pass] = &[
    Pass {
        name: "wb-lower",
        help: "Map, check, optimize and lower all GPU code",
        options: &[
            CHIP,
            WAVE_SIZE,
            CODE_OBJECT_VERSION,
            BLOCK_DIMS,
            GRID_DIMS,
            SYNC_AFTER_DISTRIBUTE,
            EVERY_THREAD,
            GRID_BOUNDS,
            BARE_POINTERS,
            OFFLOAD,
            FAST_MATH,
            KEEP_HOST_CODE,
        ],
        prepare: load_for_host_too,
        run: |root, arguments| run(root, arguments, steps::lower),
    },
    Pass {
        name: "wb-offload",
        help: "Fuse the host's parallel work into mapped scf.forall loops, and bufferize",
        options: &[CHIP, WAVE_SIZE, CODE_OBJECT_VERSION, FAST_MATH],
        prepare: load_for_pipeline,
        run: |root, arguments| run(root, arguments, stages::offload),
    },
    Pass {
        name: "wb-map-forall",
        help: "Map each scf.forall with a GPU mapping to a launch",
        options: &[
            CHIP,
            WAVE_SIZE,
            CODE_OBJECT_VERSION,
            BLOCK_DIMS,
            GRID_DIMS,
            SYNC_AFTER_DISTRIBUTE,
            EVERY_THREAD,
        ],
        prepare: load_own,
        run: |root, arguments| run(root, arguments, stages::map_loops),
    },
    Pass {
        name: "wb-verify-launches",
        help: "Check launches and declared bounds",
        options: &[CHIP, WAVE_SIZE, CODE_OBJECT_VERSION],
        prepare: load_nothing,
        run: |root, arguments| run(root, arguments, steps::verify_launches),
    },
    Pass {
        name: "wb-infer-bounds",
        help: "Write what is known onto kernels and id ops",
        options: &[CHIP, WAVE_SIZE, CODE_OBJECT_VERSION, GRID_BOUNDS],
        prepare: load_own,
        run: |root, arguments| run(root, arguments, steps::infer_bounds),
    },
    Pass {
        name: "wb-optimize-indices",
        help: "Rewrite index arithmetic by its ranges",
        options: &[CHIP, WAVE_SIZE, CODE_OBJECT_VERSION, GRID_BOUNDS],
        prepare: load_for_conversion,
        run: |root, arguments| run(root, arguments, steps::optimize_indices),
    },
    Pass {
        name: "wb-convert-gpu-to-nvvm",
        help: "Lower device modules to NVVM",
        options: &[CHIP, WAVE_SIZE, CODE_OBJECT_VERSION, GRID_BOUNDS, BARE_POINTERS, FAST_MATH],
        prepare: load_for_conversion,
        run: |root, arguments| run(root, arguments, steps::convert_to_nvvm),
    },
    Pass {
        name: "wb-convert-gpu-to-rocdl",
        help: "Lower device modules to ROCDL",
        options: &[CHIP, WAVE_SIZE, CODE_OBJECT_VERSION, GRID_BOUNDS, BARE_POINTERS, FAST_MATH],
        prepare: load_for_conversion,
        run: |root, arguments| run(root, arguments, steps::convert_to_rocdl),
    },
    Pass {
        name: "wb-annotate-ranges",
        help: "Put ranges on id reads that are already lowered",
        options: &[CHIP, WAVE_SIZE, CODE_OBJECT_VERSION, GRID_BOUNDS, MAX_BLOCK],
        prepare: load_own,
        run: |root, arguments| run(root, arguments, steps::annotate_ranges),
    },
    Pass {
        name: "wb-amdgpu-attributes",
        help: "Infer AMDGPU function attributes",
        options: &[CHIP, WAVE_SIZE, CODE_OBJECT_VERSION],
        prepare: load_own,
        run: |root, arguments| run(root, arguments, steps::infer_amdgpu_attributes),
    },
    Pass {
        name: "wb-place-buffers",
        help: "Put each buffer of host code on the side that uses it, and ask for the copies that are needed",
        options: &[],
        prepare: load_for_placing,
        run: |root, _| warpbound_host::place_buffers(root).map(drop),
    },
    Pass {
        name: "wb-transform-interpreter",
        help: "--transform-interpreter, with stock's GPU mapping ops served by Warpbound",
        options: &[
            CHIP,
            WAVE_SIZE,
            CODE_OBJECT_VERSION,
            interpreter::ENTRY_POINT,
            interpreter::PAYLOAD_ROOT_TAG,
            interpreter::TRAILING_ARGUMENTS,
            interpreter::NO_EXPENSIVE_CHECKS,
        ],
        prepare: load_for_scripts,
        run: |root, arguments| {
            run(root, arguments, |root, settings| interpreter::interpret(root, settings, arguments))
        },
    },
];

/// Makes our passes and transform ops, and stock's passes, known to MLIR.
pub fn register() {
    register_once(warpbound_ir::pass::register_stock);
}

/// [`register`] in a program that has registered stock's passes itself. An MLIR with assertions ends the
/// process when a pipeline is registered twice.
pub fn register_beside_stock() {
    register_once(|| ());
}

fn register_once(register_stock: fn()) {
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| {
        register_stock();
        for pass in PASSES {
            pass.register();
        }
        warpbound_ir::transform::set_handler(transform::apply);
    });
}

/// Does the `work` of a pass with the settings that its arguments give, and drops any report.
fn run<T>(
    root: &mut Root<'_>,
    arguments: &Arguments,
    work: impl FnOnce(&mut Root<'_>, &Settings) -> Result<T, Failed>,
) -> Result<(), Failed> {
    let settings = options::parse(arguments).map_err(|message| root.edit(|op| op.error(message).emit()))?;
    work(root, &settings)?;
    Ok(())
}

/// For a pass that creates no ops.
fn load_nothing(_: Context<'_>) {}

/// For a pass that runs only our own code.
fn load_own(context: Context<'_>) {
    context.register_all();
    warpbound_map::load_dialects(context);
    context.load(warpbound_map::PRODUCT_DIALECTS);
    context.load(&[Dialect::Llvm, Dialect::Rocdl]);
}

/// For a pass that also runs stock's lowerings.
fn load_for_conversion(context: Context<'_>) {
    load_own(context);
    let passes = [warpbound_lower::all_stock_passes(), warpbound_legalize::structured_passes()];
    context.load_for_passes(&passes.join(","));
}

/// For a pass that also offloads.
fn load_for_pipeline(context: Context<'_>) {
    load_for_conversion(context);
    warpbound_schedule::load_dialects(context);
}

/// For a pass that also readies host code for stock.
fn load_for_host_too(context: Context<'_>) {
    load_for_pipeline(context);
    for_stock::load_dialects(context);
}

/// For a pass that places buffers.
fn load_for_placing(context: Context<'_>) {
    load_own(context);
    warpbound_host::load_dialects(context);
}

/// For a pass that runs transform scripts.
fn load_for_scripts(context: Context<'_>) {
    load_own(context);
    context.load(&[Dialect::Transform]);
}
