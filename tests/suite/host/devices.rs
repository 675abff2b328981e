//! `warpbound run` on the mocks of CUDA and HIP, whose kernels named `increment` add 1 to each element.

use crate::{
    mocks,
    support::{tools, trial},
};
use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use std::{fs, process::Command};

const SOURCE: &str = r#"
func.func @increment(%x: memref<64xi32>) {
  %one = arith.constant 1 : i32
  scf.forall (%i) in (64) {
    %v = memref.load %x[%i] : memref<64xi32>
    %w = arith.addi %v, %one : i32
    memref.store %w, %x[%i] : memref<64xi32>
  } {mapping = [#gpu.thread<x>]}
  return
}
func.func @repeats(%x: memref<64xi32>) {
  affine.for %turn = 0 to 20 {
    func.call @increment(%x) : (memref<64xi32>) -> ()
  }
  return
}
func.func @reads_the_device() -> i32 {
  %m = gpu.alloc () : memref<i32>
  %x = memref.load %m[] : memref<i32>
  gpu.dealloc %m : memref<i32>
  return %x : i32
}
func.func @fails(%m: memref<i1>) {
  scf.forall (%i) in (1) {
    %holds = memref.load %m[] : memref<i1>
    cf.assert %holds, "planted"
  } {mapping = [#gpu.thread<x>]}
  return
}"#;

#[derive(Clone, Copy)]
struct Vendor {
    device: &'static str,
    /// One that the mock is not by default.
    chip: &'static str,
    /// One whose code that cannot run.
    other_chip: &'static str,
    foreign_chip: &'static str,
}

const VENDORS: [Vendor; 2] = [
    Vendor { device: "cuda", chip: "sm_86", other_chip: "sm_89", foreign_chip: "gfx942" },
    Vendor { device: "hip", chip: "gfx1100", other_chip: "gfx942", foreign_chip: "sm_90" },
];

pub fn tests() -> Vec<Trial> {
    let mut tests = Vec::new();
    for vendor in VENDORS {
        let name = |what| format!("host::{what}_on_{}", vendor.device);
        tests.push(trial(name("a_loop_copies_once"), move || a_loop_copies_once(vendor)));
        tests.push(trial(name("failures_are_explained"), move || failures_are_explained(vendor)));
    }
    tests
}

struct Ran {
    status: Option<i32>,
    /// Both of its streams.
    text: String,
    /// A line for each call of the driver.
    log: String,
}

/// Nothing may be left on the device, however the run ends.
fn run(vendor: Vendor, flags: &[&str], memory_bytes: u64) -> Result<Ran> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("f.mlir"), SOURCE)?;
    let output = Command::new(tools().join("warpbound"))
        .args(["run", "f.mlir", "--device", vendor.device])
        .args(flags)
        .current_dir(folder.path())
        .env("LD_LIBRARY_PATH", mocks::folder())
        .envs([("MOCK_CHIP", vendor.chip), ("MOCK_LOG", "log"), ("MOCK_MEMORY", &memory_bytes.to_string())])
        .output()?;
    let text = String::from_utf8([output.stdout, output.stderr].concat())?;
    ensure!(!text.contains("resources left") || text.contains(" 0 resources left"), "{text}");
    let log = fs::read_to_string(folder.path().join("log")).unwrap_or_default();
    Ok(Ran { status: output.status.code(), text, log })
}

const PLENTY: u64 = 1 << 30;

/// No chip is named, so it is the GPU's.
fn a_loop_copies_once(vendor: Vendor) -> Result<()> {
    let Ran { status, text, log } = run(vendor, &["--entry", "repeats", "--check"], PLENTY)?;
    ensure!(status == Some(0) && text.contains("check passed"), "{text}");
    let calls: Vec<_> = log.lines().filter_map(|line| line.split(' ').next()).collect();
    let wanted =
        [&["load", "allocate", "upload", "find"][..], &["launch"; 20], &["download", "wait"]].concat();
    ensure!(calls.starts_with(&wanted), "{calls:?}");
    Ok(())
}

fn failures_are_explained(vendor: Vendor) -> Result<()> {
    let fails = |flags: &[&str], memory_bytes, message: &str| {
        let Ran { status, text, .. } = run(vendor, flags, memory_bytes)?;
        ensure!(status == Some(1) && text.contains(message), "{flags:?}: {text}");
        Ok(())
    };
    fails(
        &["--entry", "repeats", "--chip", vendor.other_chip],
        PLENTY,
        &format!("compile it for {}", vendor.chip),
    )?;
    fails(&["--entry", "repeats", "--chip", vendor.foreign_chip], PLENTY, "cannot run code for")?;
    fails(&["--entry", "repeats"], 100, "out of memory")?;
    fails(&["--entry", "fails"], PLENTY, "an assertion failed in a kernel")?;
    fails(&["--entry", "reads_the_device"], PLENTY, "f.mlir:19:8: error: out-of-bounds read")
}
