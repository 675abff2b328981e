//! `warpbound run --device cuda`: against a mock of the driver, and on a GPU where there is one.

use crate::{
    simulator::trials,
    support::{files_under, root},
};
use libtest_mimic::{Failed, Trial};
use std::{fs, path::Path, process::Command};

const INCREMENT: &str = "
  func.func @increment(%x: memref<64xi32>) {
    %one = arith.constant 1 : i32
    scf.forall (%i) in (64) {
      %v = memref.load %x[%i] : memref<64xi32>
      %w = arith.addi %v, %one : i32
      memref.store %w, %x[%i] : memref<64xi32>
    } {mapping = [#gpu.thread<x>]}
    return
  }";

/// The same, by way of 64 KiB of shared memory.
const INCREMENT_IN_LARGE_BUFFER: &str = "
  func.func @increment(%x: memref<64xi32>) {
    %one = arith.constant 1 : i32
    scf.forall (%b) in (1) {
      %tile = memref.alloc() : memref<16384xi32>
      scf.forall (%i) in (64) {
        %v = memref.load %x[%i] : memref<64xi32>
        memref.store %v, %tile[%i] : memref<16384xi32>
      } {mapping = [#gpu.thread<x>]}
      scf.forall (%i) in (64) {
        %v = memref.load %tile[%i] : memref<16384xi32>
        %w = arith.addi %v, %one : i32
        memref.store %w, %x[%i] : memref<64xi32>
      } {mapping = [#gpu.thread<x>]}
    } {mapping = [#gpu.block<x>]}
    return
  }";

const SECOND_WORD: &str = "
  gpu.module @m {
    llvm.func @second_word(%pair: !llvm.ptr {llvm.byval = !llvm.struct<(i32, i32)>}, %out: !llvm.ptr)
        attributes {gpu.kernel, nvvm.kernel} {
      %second = llvm.getelementptr %pair[1] : (!llvm.ptr) -> !llvm.ptr, i32
      %x = llvm.load %second : !llvm.ptr -> i32
      llvm.store %x, %out : i32, !llvm.ptr
      llvm.return
    }
  }";

pub fn tests() -> Vec<Trial> {
    let has_gpu = Path::new("/dev/nvidiactl").exists();
    let mut trials = trials!("cuda": a_mock_driver_runs_and_times_a_kernel);
    trials.push(
        Trial::test("cuda::a_missing_driver_is_explained", a_missing_driver_is_explained)
            .with_ignored_flag(has_gpu),
    );
    trials.push(
        Trial::test("cuda::the_corpus_runs_on_a_gpu", the_corpus_runs_on_a_gpu).with_ignored_flag(!has_gpu),
    );
    trials
}

/// Checks a file through the driver. Gives the status, and all that was printed.
fn run(file: &Path, chip: &str, environment: &[(&str, &Path)]) -> Result<(Option<i32>, String), Failed> {
    let mut command = Command::new(crate::support::tools().join("warpbound"));
    command.arg("run").arg(file).args(["--chip", chip, "--device", "cuda", "--check", "--time"]);
    let output = command.envs(environment.iter().copied()).output()?;
    Ok((output.status.code(), String::from_utf8([output.stdout, output.stderr].concat())?))
}

fn a_mock_driver_runs_and_times_a_kernel() -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("increment.mlir");
    fs::write(&file, INCREMENT)?;
    let folder = crate::mocks::folder();

    let (status, text) = run(&file, "sm_90", &[("LD_LIBRARY_PATH", folder)])?;
    assert!(status == Some(0) && text.contains("check passed") && text.contains("0.2500 ms"), "{text}");
    assert!(text.contains("mock: 0 resources left"), "{text}");
    let (status, text) = run(&file, "sm_100", &[("LD_LIBRARY_PATH", folder)])?;
    assert!(status == Some(1) && text.contains("compile it for sm_90"), "{text}");
    assert!(text.contains("mock: 0 resources left"), "{text}");
    let (status, text) = run(&file, "gfx942", &[("LD_LIBRARY_PATH", folder)])?;
    assert!(status == Some(1) && text.contains("cannot run code for gfx942"), "{text}");

    fs::write(&file, INCREMENT_IN_LARGE_BUFFER)?;
    let (status, text) = run(&file, "sm_90", &[("LD_LIBRARY_PATH", folder)])?;
    assert!(status == Some(0) && text.contains("65536 bytes of dynamic shared memory"), "{text}");

    fs::write(&file, SECOND_WORD)?;
    let mut command = Command::new(crate::support::tools().join("warpbound"));
    command.arg("run").arg(&file).args(["--chip", "sm_90", "--device", "cuda", "--block", "1"]);
    let output = command.args(["--args", "2xi32=5:7,1xi32=0"]).env("LD_LIBRARY_PATH", folder).output()?;
    assert!(String::from_utf8(output.stdout)?.contains("argument 1: 1xi32 [7]"));
    Ok(())
}

fn a_missing_driver_is_explained() -> Result<(), Failed> {
    let (status, text) = run(&root().join("tests/corpus/kernels/saxpy.mlir"), "sm_90", &[])?;
    assert!(status == Some(1) && text.contains("CUDA driver"), "{text}");
    Ok(())
}

fn the_corpus_runs_on_a_gpu() -> Result<(), Failed> {
    for file in files_under("tests/corpus/kernels", "mlir") {
        // The driver compiles PTX of an older chip for any newer one.
        let (status, text) = run(&file, "sm_70", &[])?;
        assert!(status == Some(0) && text.contains("check passed"), "{text}");
    }
    Ok(())
}
