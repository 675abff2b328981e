//! Each kernel of the corpus as a library, against the simulator.
//!
//! This needs a CUDA driver that runs code: a GPU's, or one in software, whose folder
//! `WARPBOUND_TEST_CUDA` names.

use super::sources;
use crate::support::{files_under, shell, target, trial};
use anyhow::{Context, Result, ensure};
use libtest_mimic::Trial;
use regex::Regex;
use std::{env, fs, path::Path};
use warpbound::run::{Array, Runner};

const DRIVER_FOLDER: &str = "WARPBOUND_TEST_CUDA";
/// The driver compiles its PTX for any later chip.
const CHIP: &str = "sm_75";

pub fn tests() -> Vec<Trial> {
    let has_driver = env::var_os(DRIVER_FOLDER).is_some() || Path::new("/dev/nvidiactl").exists();
    let test = |file: std::path::PathBuf| {
        let name = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        trial(format!("libraries::corpus::{name}"), move || agrees(&file, &name))
            .with_ignored_flag(!has_driver)
    };
    files_under("tests/corpus/kernels", "mlir").into_iter().map(test).collect()
}

fn agrees(file: &Path, name: &str) -> Result<()> {
    let source = fs::read_to_string(file)?;
    let inputs = random_arguments(&source)?;
    let context = warpbound::context();
    let module = warpbound::parse(&context, &source, name)?;
    let expected = Runner::new(target(CHIP)).fast(true).arguments(inputs.clone()).run(&module)?.arguments;

    let folder = tempfile::tempdir()?;
    let files: Vec<_> = (0..inputs.len()).map(|index| index.to_string()).collect();
    for (file, input) in files.iter().zip(&inputs) {
        fs::write(folder.path().join(file), input.bytes())?;
    }
    let arguments: Vec<_> = files.iter().map(|index| format!("buffers[{index}]")).collect();
    let script = format!(
        "warpbound compile '{}' --chip {CHIP} --emit lib -o libkernel.so --header kernel.h
         cc -I. -DFUNCTION=wb_call_{name} -DARGUMENTS='{}' '{}' -L. -lkernel
         LD_LIBRARY_PATH=\"${{{DRIVER_FOLDER}:-}}:.\" SOFTCUDA_LOG=log ./a.out {}",
        file.display(),
        arguments.join(","),
        sources().join("twice.c").display(),
        files.join(" "),
    );
    shell(&script, folder.path())?;

    for (file, expected) in files.iter().zip(&expected) {
        let actual =
            Array::from_bytes(expected.element(), expected.shape(), fs::read(folder.path().join(file))?)?;
        ensure!(actual == *expected, "argument {file} is {actual}, but the simulator gives {expected}");
    }
    ensure!(expected != inputs, "the kernel changes nothing");
    // Only a driver in software keeps a log.
    if let Ok(log) = fs::read_to_string(folder.path().join("log")) {
        ensure!(log.matches("\"load\"").count() == 1 && log.matches("\"launch\"").count() == 2, "{log}");
    }
    Ok(())
}

/// Each parameter is a memref of static shape, of `f32` or `i32`.
fn random_arguments(source: &str) -> Result<Vec<Array>> {
    let signature = source.lines().find(|line| line.starts_with("func.func")).context("no function")?;
    let mut random = fastrand::Rng::with_seed(0);
    let mut arguments = Vec::new();
    for memref in Regex::new(r"memref<([\dx]+)x([fi])32>")?.captures_iter(signature) {
        let shape = memref[1].split('x').map(str::parse).collect::<Result<Vec<usize>, _>>()?;
        let positions = 0..shape.iter().product();
        arguments.push(match &memref[2] {
            "f" => Array::new(&shape, &positions.map(|_| random.f32() * 4.0 - 2.0).collect::<Vec<_>>())?,
            _ => Array::new(&shape, &positions.map(|_| random.i32(0..256)).collect::<Vec<_>>())?,
        });
    }
    Ok(arguments)
}
