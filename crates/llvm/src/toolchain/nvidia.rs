//! The CUDA toolkit: libdevice and `ptxas`.

use super::{
    Library, Toolchain,
    system::{self, find_file, folders_from_env, search_path},
};
use crate::{Error, machine::Form};
use std::path::PathBuf;
use warpbound_target::Target;

const GET_LIBDEVICE: &str = "NVIDIA's libdevice was not found: install the CUDA toolkit and set CUDA_HOME, or run \
    `pip install --no-deps --target DIR nvidia-nvvm` and set CUDA_HOME=DIR/nvidia/cu13";
const GET_PTXAS: &str = "a .cubin needs ptxas, which was not found: install the CUDA toolkit and set CUDA_HOME, \
    or run `pip install --no-deps --target DIR nvidia-cuda-nvcc` and set CUDA_HOME=DIR/nvidia/cu13";

/// The option that `ptxas` names when it refuses a chip. It tells in no other way.
const CHIP_OPTION: &str = "gpu-name";

/// NVIDIA's toolchain.
pub struct Cuda;

impl Toolchain for Cuda {
    fn needs_plain_names(&self) -> bool {
        true
    }

    fn libraries(&self) -> &'static [Library] {
        &[Library { file: "libdevice.10.bc", prefix: "__nv_" }]
    }

    fn locate(&self, library: &Library) -> Result<PathBuf, &'static str> {
        let folders = toolkit_roots().map(|root| root.join("nvvm/libdevice"));
        find_file(folders, library.file).ok_or(GET_LIBDEVICE)
    }

    /// Of the variants of math, the exact ones are always chosen.
    fn library_setting(&self, name: &str, _target: Target) -> Option<u64> {
        (name == "__CUDA_PREC_SQRT").then_some(1)
    }

    fn driver_functions(&self) -> &'static [&'static str] {
        &["vprintf", "__assertfail", "malloc", "free"]
    }

    fn input_form(&self) -> Form {
        Form::Assembly
    }

    fn make_binary(&self, ptx: &[u8], target: Target) -> Result<Vec<u8>, Error> {
        let ptxas = find_ptxas().ok_or_else(|| Error::missing(GET_PTXAS.into()))?;
        let arguments = [&format!("-arch={target}"), system::INPUT, "-o", system::OUTPUT];
        match system::run(&ptxas, &arguments, "kernels.ptx", ptx) {
            Err(Error::Backend { message, .. }) if message.contains(CHIP_OPTION) => {
                Err(Error::missing(format!(
                    "{} does not know {target}: CUDA 13 starts at sm_75, and CUDA 12 at sm_50",
                    ptxas.display()
                )))
            }
            outcome => outcome,
        }
    }
}

fn find_ptxas() -> Option<PathBuf> {
    let in_toolkits = toolkit_roots().map(|root| root.join("bin"));
    let folders = folders_from_env(&["CUDA_BIN"]).chain(in_toolkits).chain(search_path());
    find_file(folders, "ptxas")
}

/// The folders that may hold a CUDA toolkit, the user's choice first.
fn toolkit_roots() -> impl Iterator<Item = PathBuf> {
    let chosen = folders_from_env(&["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"]);
    let tool_folders = folders_from_env(&["CUDA_BIN"]).chain(search_path());
    let around_ptxas =
        tool_folders.filter(|folder| folder.join("ptxas").is_file()).map(|folder| folder.join(".."));
    let usual = ["/usr/local/cuda", "/usr/lib/cuda"].map(PathBuf::from);
    chosen.chain(around_ptxas).chain(usual)
}
