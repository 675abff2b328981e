//! NVIDIA's libdevice and ROCm's device libraries.

#![forbid(unsafe_code)]

use crate::{
    Error, Module,
    tools::{cuda_roots, find, from_env},
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::{fs, path::PathBuf};
use warpbound_target::Target;

const GET_LIBDEVICE: &str = "NVIDIA's libdevice was not found: install the CUDA toolkit and set CUDA_HOME, or run \
    `pip install --no-deps --target DIR nvidia-nvvm` and set CUDA_HOME=DIR/nvidia/cu13";
const GET_ROCM: &str = "ROCm's device libraries (6 or later) were not found: install ROCm or conda-forge's \
    rocm-device-libs, and set ROCM_PATH to the folder that holds amdgcn/bitcode or lib/amdgcn/bitcode";

fn locate(file: &str, target: Target) -> Option<PathBuf> {
    if target.is_amd() {
        let roots =
            from_env(&["ROCM_PATH", "ROCM_ROOT", "ROCM_HOME", "CONDA_PREFIX"]).chain(["/opt/rocm".into()]);
        find(roots, &["amdgcn/bitcode", "lib/amdgcn/bitcode"], file)
    } else {
        find(cuda_roots(), &["nvvm/libdevice"], file)
    }
}

/// Links what the module uses of each library.
pub fn link_needed(module: &mut Module, target: Target) -> Result<(), Error> {
    let (libraries, advice): (&[_], _) = if target.is_amd() {
        (&[("__ocml_", "ocml.bc"), ("__ockl_", "ockl.bc")], GET_ROCM)
    } else {
        (&[("__nv_", "libdevice.10.bc")], GET_LIBDEVICE)
    };
    for (prefix, file) in libraries {
        let needed = module
            .symbols()
            .filter(|symbol| symbol.is_needed())
            .map(|symbol| symbol.name())
            .find(|name| name.starts_with(prefix));
        let Some(needed) = needed else { continue };
        let path = locate(file, target)
            .ok_or_else(|| Error::Missing(format!("the code calls {needed}, but {advice}")))?;
        let unreadable = |cause: &dyn std::fmt::Display| {
            Error::Missing(format!("cannot read {}: {cause}", path.display()))
        };
        let bitcode = fs::read(&path).map_err(|error| unreadable(&error))?;
        let library = module.parse_sibling(&bitcode).map_err(|error| unreadable(&error))?;
        check_signatures(module, &library)?;
        library.symbols().filter(|symbol| symbol.is_exported()).for_each(|symbol| symbol.make_optional());
        let own: FxHashSet<_> =
            module.symbols().filter(|symbol| symbol.is_exported()).map(|symbol| symbol.name()).collect();
        module.link(library)?;
        module
            .symbols()
            .filter(|symbol| symbol.is_exported() && !own.contains(&symbol.name()))
            .for_each(|symbol| symbol.internalize());
    }
    for symbol in module.symbols().filter(|symbol| symbol.is_needed()) {
        if let Some(value) = rocm_control(&symbol.name(), target) {
            symbol.define_constant(value);
        }
    }
    Ok(())
}

/// LLVM would link a call of the wrong type, which is undefined.
fn check_signatures(module: &Module, library: &Module) -> Result<(), Error> {
    let declared: FxHashMap<_, _> =
        module.symbols().filter(|symbol| symbol.is_needed()).map(|symbol| (symbol.name(), symbol)).collect();
    for defined in library.symbols().filter(|symbol| symbol.is_exported()) {
        let Some(used) = declared.get(&defined.name()).map(|symbol| symbol.value_type()) else { continue };
        if used != defined.value_type() {
            return Err(Error::Backend(format!(
                "'{}' is used as {used}, but the device library defines it as {}",
                defined.name(),
                defined.value_type()
            )));
        }
    }
    Ok(())
}

/// The constants that select among the variants in ROCm's libraries: always the exact ones.
fn rocm_control(name: &str, target: Target) -> Option<u64> {
    Some(match name.strip_prefix("__oclc_")? {
        "ABI_version" => u64::from(target.code_object_version()?) * 100,
        "ISA_version" => {
            let stepping = target.chip().chars().last().filter(|_| !target.chip().ends_with("generic"));
            u64::from(
                target.generation() / 10 * 1000
                    + target.generation() % 10 * 100
                    + stepping.and_then(|c| c.to_digit(16)).unwrap_or(0),
            )
        }
        "wavefrontsize64" => (target.warp_size() == 64).into(),
        "wavefrontsize_log2" => target.warp_size().ilog2().into(),
        "correctly_rounded_sqrt32" => 1,
        "finite_only_opt" | "unsafe_math_opt" | "daz_opt" => 0,
        _ => return None,
    })
}

/// Fails on a symbol that neither the module, the back end nor the driver defines.
pub fn check_resolved(module: &Module, target: Target) -> Result<(), Error> {
    let from_driver =
        |name: &str| !target.is_amd() && matches!(name, "vprintf" | "__assertfail" | "malloc" | "free");
    let mut needed = module
        .symbols()
        .filter(|symbol| symbol.is_needed() && !symbol.is_shared())
        .map(|symbol| symbol.name());
    needed
        .find(|name| !name.starts_with("llvm.") && !from_driver(name))
        .map_or(Ok(()), |name| Err(Error::Undefined(name)))
}
