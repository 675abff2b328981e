//! Links the tools so that they start quickly: page faults are half of a small compile.

use std::{env, fs, path::PathBuf, process::Command};

fn main() {
    println!("cargo::rerun-if-changed=tools/build.rs");
    if !env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        return;
    }
    // At a fixed address and with the C++ library inside, MLIR's tables need no relocation.
    println!("cargo::rustc-link-arg-bins=-no-pie");
    if let Some(folder) = folder_with_static_cpp_library() {
        println!("cargo::rustc-link-arg-bins=-L{}", folder.display());
    }
    // Keeps LLVM's static constructors together, and apart from cold code.
    println!("cargo::rustc-link-arg-bins=-Wl,-z,keep-text-section-prefix");
}

/// A folder that has no shared `libstdc++` for the linker to prefer.
fn folder_with_static_cpp_library() -> Option<PathBuf> {
    let linker = env::var_os("RUSTC_LINKER").unwrap_or("cc".into());
    let answer = Command::new(linker).arg("-print-file-name=libstdc++.a").output().ok()?;
    let folder = PathBuf::from(env::var_os("OUT_DIR")?);
    let library = String::from_utf8(answer.stdout).ok()?;
    fs::copy(library.trim(), folder.join("libstdc++.a")).ok()?;
    Some(folder)
}
