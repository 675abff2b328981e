//! Compiles this crate a second time, with the parts of `std` that it uses, into the one object file
//! that goes into every compiled library.

use std::{env, process::Command};

fn main() {
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rustc-check-cfg=cfg(standalone)");
    let variable = |name| env::var_os(name).expect("cargo sets it");
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.args(["src/lib.rs", "--crate-name=warpbound_runtime", "--edition=2024", "--cfg=standalone"]);
    // Only when it links too does rustc put `std` into the object. The archive itself is not used.
    rustc.args(["--crate-type=staticlib", "--emit=obj,link", "--cap-lints=allow"]);
    rustc.args(["-Copt-level=3", "-Clto", "-Ccodegen-units=1", "-Cpanic=abort", "-Crelocation-model=pic"]);
    rustc.arg("--target").arg(variable("TARGET"));
    rustc.arg("--out-dir").arg(variable("OUT_DIR"));
    assert!(rustc.status().is_ok_and(|status| status.success()), "{rustc:?} failed");
}
