//! ROCm's device libraries, and `lld`.

use super::{
    Library, Toolchain,
    system::{self, find_file, find_lld, folders_from_env},
};
use crate::{Error, machine::Form};
use std::path::PathBuf;
use warpbound_target::Target;

const GET_ROCM: &str = "ROCm's device libraries (6 or later) were not found: install ROCm or conda-forge's \
    rocm-device-libs, and set ROCM_PATH to the folder that holds amdgcn/bitcode or lib/amdgcn/bitcode";
const GET_LLD: &str = "an .hsaco needs ld.lld, which was not found: install lld-22";

/// AMD's toolchain.
pub struct Rocm;

impl Toolchain for Rocm {
    fn needs_plain_names(&self) -> bool {
        false
    }

    fn libraries(&self) -> &'static [Library] {
        &[Library { file: "ocml.bc", prefix: "__ocml_" }, Library { file: "ockl.bc", prefix: "__ockl_" }]
    }

    fn locate(&self, library: &Library) -> Result<PathBuf, &'static str> {
        let chosen = folders_from_env(&["ROCM_PATH", "ROCM_ROOT", "ROCM_HOME", "CONDA_PREFIX"]);
        let roots = chosen.chain([PathBuf::from("/opt/rocm")]);
        let folders = roots.flat_map(|root| [root.join("amdgcn/bitcode"), root.join("lib/amdgcn/bitcode")]);
        find_file(folders, library.file).ok_or(GET_ROCM)
    }

    /// Of the variants of math, the exact ones are always chosen.
    fn library_setting(&self, name: &str, target: Target) -> Option<u64> {
        let value = match name.strip_prefix("__oclc_")? {
            // Version 6 is written 600.
            "ABI_version" => target.code_object_version()? * 100,
            "ISA_version" => isa_version(target),
            "wavefrontsize64" => (target.warp_size() == 64).into(),
            "wavefrontsize_log2" => target.warp_size().ilog2(),
            "correctly_rounded_sqrt32" => 1,
            "finite_only_opt" | "unsafe_math_opt" | "daz_opt" => 0,
            _ => return None,
        };
        Some(value.into())
    }

    fn driver_functions(&self) -> &'static [&'static str] {
        &[]
    }

    fn input_form(&self) -> Form {
        Form::Object
    }

    fn make_binary(&self, object: &[u8], _target: Target) -> Result<Vec<u8>, Error> {
        let lld = find_lld().ok_or_else(|| Error::missing(GET_LLD.into()))?;
        system::run(&lld, &["-shared", "--no-undefined", system::INPUT, "-o", "-"], "kernels.o", object)
    }
}

/// How the libraries number a chip: 9010 for gfx90a, and 11000 for gfx11-generic.
fn isa_version(target: Target) -> u32 {
    let major = target.generation() / 10;
    let minor = target.generation() % 10;
    // The last character of a chip's name is its stepping, in hexadecimal. A family has none.
    let stepping = match target.chip() {
        family if family.ends_with("generic") => None,
        chip => chip.chars().last().and_then(|digit| digit.to_digit(16)),
    };
    major * 1000 + minor * 100 + stepping.unwrap_or(0)
}
