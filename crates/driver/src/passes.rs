//! The table of passes, and their options.

use crate::{Settings, pipeline, prepare};
use std::{str::FromStr, sync::Once};
use warpbound_bounds::{GridBounds, TargetChoice};
use warpbound_ir::{
    Context, Failed, Root,
    pass::{Arguments, Pass, PassOption},
};
use warpbound_lower::finish;
use warpbound_map::transform;
use warpbound_target::{Target, Vendor};

const fn text(name: &'static str, help: &'static str) -> PassOption {
    PassOption { name, help, is_flag: false }
}

const fn flag(name: &'static str, help: &'static str) -> PassOption {
    PassOption { name, help, is_flag: true }
}

const CHIP: PassOption = text("chip", "The chip, such as sm_90 or gfx942; by default the module's target");
const WAVE: PassOption = text("wave-size", "Lanes in a wave, on a chip that has both 32 and 64");
const VERSION: PassOption = text("code-object-version", "AMD's code object version: 4, 5 or 6");
const BLOCK: PassOption = text("block-dims", "The block's size as X,Y,Z; inferred by default");
const GRID: PassOption = text("grid-dims", "The grid's size as X,Y,Z; inferred by default");
const SYNC: PassOption = text("sync-after-distribute", "false leaves barriers to the caller");
const EVERY: PassOption = flag("every-thread", "Run the code between loops on every thread, not once");
const GRID_BOUNDS: PassOption =
    text("grid-bounds", "What to assume of grids: declared, launches or hardware");
const BARE: PassOption = flag("bare-pointers", "Pass each memref as one pointer");
const MAX_BLOCK: PassOption = text("max-block", "The most threads along X,Y,Z of any launch");

fn load_own(context: Context<'_>) {
    context.register_all();
    context.old_load(warpbound_map::DIALECTS);
    context.old_load(&["llvm", "rocdl"]);
}

fn load_for_conversion(context: Context<'_>) {
    load_own(context);
    let conversions = ["sm_90", "gfx942"]
        .iter()
        .filter_map(|chip| Target::new(chip).ok())
        .map(|target| finish::stock_passes(target, false));
    let all: Vec<_> = conversions
        .chain(finish::EARLIER_PASSES.map(|step| step.0.to_owned()))
        .chain([prepare::structured_passes()])
        .collect();
    context.load_for_passes(&all.join(","));
}

macro_rules! pass {
    ($name:literal, $help:literal, [$($option:ident),*], $prepare:expr, $run:expr) => {
        Pass {
            name: $name,
            help: $help,
            options: &[CHIP, WAVE, VERSION, $($option),*],
            prepare: $prepare,
            run: |root, arguments| {
                let settings = settings(arguments).map_err(|message| root.edit(|op| op.error(message).emit()))?;
                let run: fn(&mut Root<'_>, &Settings) -> Result<(), Failed> = $run;
                run(root, &settings)
            },
        }
    };
}

/// Every pass.
pub static PASSES: [Pass; 10] = [
    pass!(
        "wb-lower",
        "Map, check, optimize and lower all GPU code",
        [BLOCK, GRID, SYNC, EVERY, GRID_BOUNDS, BARE],
        load_for_conversion,
        |root, settings| {
            root.edit(|op| settings.target.require(op).map_err(Failed::from))?;
            pipeline::lower(root, settings).map(drop)
        }
    ),
    pass!(
        "wb-map-forall",
        "Map each scf.forall with a GPU mapping to a launch",
        [BLOCK, GRID, SYNC, EVERY],
        load_own,
        |root, settings| pipeline::map(root, settings).map(drop)
    ),
    pass!("wb-verify-launches", "Check launches and declared bounds", [], |_| {}, |root, settings| {
        pipeline::verify(root, settings, false)
    }),
    pass!(
        "wb-infer-bounds",
        "Write what is known onto kernels and id ops",
        [GRID_BOUNDS],
        load_own,
        pipeline::infer_bounds
    ),
    pass!(
        "wb-optimize-indices",
        "Rewrite index arithmetic by its ranges",
        [GRID_BOUNDS],
        load_for_conversion,
        pipeline::optimize_indices
    ),
    pass!(
        "wb-convert-gpu-to-nvvm",
        "Lower device modules to NVVM",
        [GRID_BOUNDS, BARE],
        load_for_conversion,
        |root, settings| pipeline::convert_for(Vendor::Nvidia, root, settings)
    ),
    pass!(
        "wb-convert-gpu-to-rocdl",
        "Lower device modules to ROCDL",
        [GRID_BOUNDS, BARE],
        load_for_conversion,
        |root, settings| pipeline::convert_for(Vendor::Amd, root, settings)
    ),
    pass!(
        "wb-annotate-ranges",
        "Put ranges on id reads that are already lowered",
        [GRID_BOUNDS, MAX_BLOCK],
        load_own,
        pipeline::annotate_ranges
    ),
    pass!(
        "wb-amdgpu-attributes",
        "Infer AMDGPU function attributes",
        [],
        load_own,
        pipeline::amdgpu_attributes
    ),
    Pass {
        name: "wb-transform-interpreter",
        help: "--transform-interpreter, with stock's GPU mapping ops served by Warpbound",
        options: &[
            CHIP,
            WAVE,
            VERSION,
            text("entry-point", "The sequence to run"),
            text("debug-payload-root-tag", "Run on the op with this transform.target_tag"),
            text("debug-bind-trailing-args", "Bind further arguments of the entry point"),
            flag("disable-expensive-checks", "Skip the interpreter's checks of handles"),
        ],
        prepare: |context| {
            load_own(context);
            context.old_load(&["transform"]);
        },
        run: interpret,
    },
];

fn interpret(root: &mut Root<'_>, arguments: &Arguments) -> Result<(), Failed> {
    let forwarded =
        ["entry-point", "debug-payload-root-tag", "debug-bind-trailing-args", "disable-expensive-checks"];
    let options: Vec<_> =
        forwarded.iter().filter_map(|name| Some(format!("{name}={}", arguments.get(name)?))).collect();
    root.edit(|op| -> Result<(), Failed> {
        let choice = settings(arguments).map_err(|message| op.error(message))?.target;
        transform::stand_in_for_stock(op, choice.chip.as_ref().map(|_| choice.require(op)).transpose()?);
        Ok(())
    })?;
    let outcome = root.run_passes(&format!("transform-interpreter{{{}}}", options.join(" ")));
    root.edit(transform::restore_stock);
    outcome
}

/// Makes our passes and transform ops, and stock's passes, known to MLIR.
pub fn register() {
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| {
        warpbound_ir::pass::register_stock();
        PASSES.iter().for_each(Pass::register);
        warpbound_ir::transform::set_handler(|op, targets| {
            transform::apply(op, targets, |payload| TargetChoice::default().find(payload).ok()?)
        });
    });
}

fn settings(arguments: &Arguments) -> Result<Settings, String> {
    fn parsed<T: FromStr>(option: PassOption, text: &str, wanted: &str) -> Result<T, String> {
        text.trim().parse().map_err(|_| format!("{} has '{text}', but needs {wanted}", option.name))
    }
    let number = |option: PassOption| {
        arguments.get(option.name).map(|text| parsed::<u32>(option, text, "a whole number")).transpose()
    };
    let sizes = |option: PassOption| {
        arguments
            .get(option.name)
            .map(|text| {
                text.split(',')
                    .map(|size| parsed(option, size, "three whole numbers"))
                    .collect::<Result<Vec<i64>, _>>()
            })
            .transpose()
    };
    let mut settings = Settings { bare_pointers: arguments.get(BARE.name).is_some(), ..Settings::default() };
    settings.target = TargetChoice {
        chip: arguments.get(CHIP.name).map(Into::into),
        warp_size: number(WAVE)?,
        code_object_version: number(VERSION)?,
    };
    settings.target.chip.as_deref().map(Target::new).transpose().map_err(|error| error.to_string())?;
    (settings.mapping.block, settings.mapping.grid) = (sizes(BLOCK)?, sizes(GRID)?);
    settings.mapping.every_thread = arguments.get(EVERY.name).is_some();
    settings.mapping.omits_barriers = match arguments.get(SYNC.name) {
        None | Some("true" | "1") => false,
        Some("false" | "0") => true,
        Some(other) => return Err(format!("{} is '{other}', but must be true or false", SYNC.name)),
    };
    settings.bounds.grid_bounds = match arguments.get(GRID_BOUNDS.name) {
        None | Some("declared") => GridBounds::Declared,
        Some("launches") => GridBounds::Launches,
        Some("hardware") => GridBounds::Hardware,
        Some(other) => {
            return Err(format!("grid-bounds is '{other}', but must be declared, launches or hardware"));
        }
    };
    if let Some(most) = sizes(MAX_BLOCK)? {
        let positive: Option<Vec<_>> =
            most.iter().map(|&size| u32::try_from(size).ok().filter(|&size| size > 0)).collect();
        settings.bounds.max_block = Some(
            positive
                .and_then(|sizes| sizes.try_into().ok())
                .ok_or(format!("max-block is {most:?}, but needs three sizes of at least 1"))?,
        );
    }
    Ok(settings)
}
