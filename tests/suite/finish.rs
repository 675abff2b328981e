//! Stock's passes take what `--wb-lower` gives to LLVM IR. `tests/files/finish` has harder host code.

use crate::support::{files_under, root, shell, trial};
use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use std::{env, fs, path::Path};

/// Of the corpus, one file in this many is taken, unless `WARPBOUND_FINISH_ALL` is set.
const SAMPLING: usize = 8;

pub fn tests() -> Vec<Trial> {
    let step = if env::var_os("WARPBOUND_FINISH_ALL").is_some() { 1 } else { SAMPLING };
    let mut paths =
        [files_under("tests/corpus/kernels", "mlir"), files_under("tests/corpus/cases/mapping", "mlir")]
            .concat();
    paths.retain(|path| fs::read_to_string(path).is_ok_and(|source| !source.contains("refuse")));
    let mut paths: Vec<_> = paths.into_iter().step_by(step).collect();
    paths.push(root().join("examples/bias_relu.mlir"));
    let test = |(path, chip): (std::path::PathBuf, &'static str)| {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        trial(format!("finish::{name}"), move || finishes(&path, chip))
    };
    paths.into_iter().zip(["sm_90", "gfx942"].into_iter().cycle()).map(test).collect()
}

fn finishes(path: &Path, chip: &str) -> Result<()> {
    let script = format!(
        "warpbound-opt '{}' --wb-lower='chip={chip} offload' \
         | mlir-opt --gpu-module-to-binary=format=isa --gpu-to-llvm --reconcile-unrealized-casts \
         | mlir-translate --mlir-to-llvmir | opt -S -passes=verify",
        path.display()
    );
    let ir = shell(&script, root())?;
    ensure!(ir.contains("define "), "{ir}");
    Ok(())
}
