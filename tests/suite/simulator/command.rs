//! `warpbound run`.

use super::{programs::ORDER_DEPENDENT, trials};
use libtest_mimic::{Failed, Trial};
use std::{fs, path::Path, process::Command};
use warpbound::run::{Archive, Array};

const SCALE: &str = "
  func.func @scale(%x: memref<?xf32>, %by: f32) -> index {
    %zero = arith.constant 0 : index
    %n = memref.dim %x, %zero : memref<?xf32>
    scf.forall (%i) in (%n) {
      %v = memref.load %x[%i] : memref<?xf32>
      %w = arith.mulf %v, %by : f32
      memref.store %w, %x[%i] : memref<?xf32>
    } {mapping = [#gpu.thread<x>]}
    return %n : index
  }";

pub fn tests() -> Vec<Trial> {
    trials!("simulator::command": reads_and_writes_npy, takes_a_lowered_module, failures_have_their_status, damage_is_never_misread)
}

/// Runs `warpbound` in a folder. Gives its status, and all that it printed.
fn warpbound(folder: &Path, arguments: &str) -> Result<(Option<i32>, String), Failed> {
    let output = Command::new(crate::support::tools().join("warpbound"))
        .current_dir(folder)
        .args(arguments.split(' '))
        .output()?;
    Ok((output.status.code(), String::from_utf8([output.stdout, output.stderr].concat())?))
}

fn reads_and_writes_npy() -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    fs::write(folder.join("scale.mlir"), SCALE)?;
    fs::write(folder.join("x.npy"), Array::new(&[3], &[1.0f32, 2.0, 3.0])?.to_npy())?;
    let (status, text) = warpbound(
        folder,
        "run scale.mlir --chip gfx942 --check --args x.npy,-2 --save 0=y.npy --save r0=n.npy",
    )?;
    assert!(
        status == Some(0) && text.contains("3xf32 [-2.0, -4.0, -6.0]") && text.contains("check passed"),
        "{text}"
    );
    assert_eq!(Array::from_npy(&fs::read(folder.join("y.npy"))?)?, Array::new(&[3], &[-2.0f32, -4.0, -6.0])?);
    assert_eq!(Array::from_npy(&fs::read(folder.join("n.npy"))?)?, Array::scalar(3i64));
    Ok(())
}

/// An archive that is cut short, or has one byte changed, is refused or gives each array unchanged.
fn damage_is_never_misread() -> Result<(), Failed> {
    for name in ["numbered.npz", "positional.npz"] {
        let file = fs::read(crate::support::root().join("tests/files/run/numpy").join(name))?;
        let whole = Archive::from_npz(&file)?;
        for position in 0..file.len() {
            assert!(Archive::from_npz(&file[..position]).is_err(), "{name} cut at {position}");
            let mut changed = file.clone();
            changed[position] ^= 0x55;
            let Ok(read) = Archive::from_npz(&changed) else { continue };
            for array in whole.names().into_iter().filter(|array| read.names().contains(array)) {
                assert_eq!(read.get(array), whole.get(array), "{name} changed at {position}");
            }
        }
    }
    Ok(())
}

fn takes_a_lowered_module() -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    fs::write(folder.join("scale.mlir"), SCALE)?;
    assert_eq!(warpbound(folder, "compile scale.mlir --chip sm_90 --emit mlir -o lowered.mlir")?.0, Some(0));
    let source = warpbound(folder, "run scale.mlir --chip sm_90 --args 5000,3 --seed 7")?;
    assert_eq!(source.0, Some(0), "{}", source.1);
    assert_eq!(warpbound(folder, "run lowered.mlir --chip sm_90 --args 5000,3 --seed 7")?, source);
    assert_ne!(warpbound(folder, "run lowered.mlir --chip sm_90 --args 5000,3 --seed 8")?, source);
    Ok(())
}

fn failures_have_their_status() -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    fs::write(folder.join("scale.mlir"), SCALE)?;
    fs::write(folder.join("order.mlir"), ORDER_DEPENDENT)?;
    fs::write(folder.join("old.npy"), "kept")?;
    for (arguments, status, message) in [
        ("order.mlir --check --save 0=old.npy", 1, "error: element [1, 2] of argument 0 is 0"),
        ("scale.mlir --args 9999,1 --max-steps 5000", 1, "--max-steps"),
        ("scale.mlir --args missing.npy,1", 1, "missing.npy"),
        ("scale.mlir --args old.npy,1", 1, "not a .npy file"),
        ("scale.mlir --args 4,1 --save 0=old.npy --save 2=y.npy", 1, "no argument 2"),
        ("scale.mlir --entry nothing", 1, "it has: scale"),
        ("scale.mlir --device tpu", 2, "--device"),
        ("scale.mlir --block 1,2,3,4", 2, "--block"),
        ("scale.mlir --time", 2, "--device"),
    ] {
        let (actual, text) = warpbound(folder, &format!("run {arguments} --chip sm_90"))?;
        assert!(actual == Some(status) && text.contains(message), "{arguments} gave {actual:?}: {text}");
    }
    assert_eq!(fs::read(folder.join("old.npy"))?, b"kept");
    Ok(())
}
