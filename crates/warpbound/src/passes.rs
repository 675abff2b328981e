//! Each pass, for your own `PassManager`. A pass takes the [`Options`] that apply to it, and
//! reports to the context's diagnostic handlers. Like MLIR's own, it expects verified IR.
//!
//! ```
//! use warpbound::{Target, melior::pass::PassManager, passes};
//! let context = warpbound::context();
//! let mut module = warpbound::parse(&context, "
//!     func.func @f(%m: memref<64xindex>) {
//!       scf.forall (%i) in (64) { memref.store %i, %m[%i] : memref<64xindex> } {mapping = [#gpu.thread<x>]}
//!       return
//!     }", "f.mlir")?;
//! let (manager, target) = (PassManager::new(&context), Target::new("sm_90")?);
//! manager.add_pass(passes::map_forall(target));
//! manager.add_pass(passes::verify_launches(target));
//! manager.run(&mut module)?;
//! assert!(module.as_operation().to_string().contains("gpu.thread_id"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use crate::options::{Options, PassOption};
use melior::pass::Pass;
use warpbound_driver::passes::{PASSES, register};

macro_rules! passes {
    ($($(#[$doc:meta])* $function:ident $name:literal)*) => {$(
        $(#[$doc])*
        pub fn $function(options: impl Into<Options>) -> Pass {
            create($name, &options.into().pass_options())
        }
    )*};
}

passes! {
    /// `--wb-lower`: the whole pipeline.
    lower "wb-lower"
    /// `--wb-offload`: fuses the host's parallel work into mapped loops, and bufferizes.
    offload "wb-offload"
    /// `--wb-map-forall`: maps every forall with a `#gpu` mapping, and creates its launch.
    map_forall "wb-map-forall"
    /// `--wb-verify-launches`: checks launches and declared bounds.
    verify_launches "wb-verify-launches"
    /// `--wb-infer-bounds`: writes what is known onto kernels and id ops, and folds what is constant.
    infer_bounds "wb-infer-bounds"
    /// `--wb-optimize-indices`: rewrites index arithmetic by its ranges.
    optimize_indices "wb-optimize-indices"
    /// `--wb-convert-gpu-to-nvvm`: lowers device modules for NVIDIA.
    convert_gpu_to_nvvm "wb-convert-gpu-to-nvvm"
    /// `--wb-convert-gpu-to-rocdl`: lowers device modules for AMD.
    convert_gpu_to_rocdl "wb-convert-gpu-to-rocdl"
    /// `--wb-amdgpu-attributes`: infers AMDGPU function attributes on LLVM-dialect code.
    amdgpu_attributes "wb-amdgpu-attributes"
    /// `--wb-place-buffers`: puts each buffer of host code on the side that uses it.
    place_buffers "wb-place-buffers"
    /// `--wb-transform-interpreter`: runs the script in the module, or one that was preloaded.
    transform_interpreter "wb-transform-interpreter"
}

/// `--wb-annotate-ranges`: puts ranges on id reads that are already lowered. No launch has more
/// threads along x, y and z than `max_block`.
pub fn annotate_ranges(options: impl Into<Options>, max_block: Option<[u64; 3]>) -> Pass {
    let mut options = options.into().pass_options();
    if let Some(max_block) = max_block {
        options.push(PassOption::sizes("max-block", max_block));
    }
    create("wb-annotate-ranges", &options)
}

/// The pass of this name, with those of the options that it declares.
fn create(name: &str, options: &[PassOption]) -> Pass {
    register();
    let pass = PASSES.iter().find(|pass| pass.name == name).expect("a pass of the table");
    let mut written = Vec::new();
    for PassOption { name, value } in options {
        if pass.options.iter().any(|declared| declared.name == *name) {
            written.push(format!("{name}={value}"));
        }
    }
    pass.create(&written.join(" ")).expect("options that the pass declares")
}
