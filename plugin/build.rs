//! Links the plugin to the shared MLIR and LLVM, and makes Rust types of those in its header.

use std::{env, error::Error, path::PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    let mlir = warpbound_build::Mlir::find();
    mlir.compile("warpbound_plugin", &["cpp/host.cpp"]);

    // `mlir-sys` is built once, for the tools, and brings MLIR's and LLVM's static libraries. A crate's own
    // libraries come before those on the linker's line, so the shared ones define all that they have. The static
    // ones then only give the C API's thin wrappers, which libMLIR lacks.
    let libraries = mlir.bin.with_file_name("lib");
    for library in ["MLIR", "LLVM"] {
        if !libraries.join(format!("lib{library}.so")).exists() {
            let folder = libraries.display();
            let advice = "build LLVM with -DLLVM_LINK_LLVM_DYLIB=ON -DMLIR_LINK_MLIR_DYLIB=ON";
            return Err(format!("the plugin needs lib{library}.so in {folder}: {advice}").into());
        }
        println!("cargo::rustc-link-lib=dylib={library}");
    }
    println!("cargo::rustc-link-arg-cdylib=-Wl,-rpath,{}", libraries.display());
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libwarpbound_plugin.so");
    // MLIR's registries keep pointers to our code.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");

    println!("cargo::rerun-if-changed=include/warpbound.h");
    bindgen::builder()
        .header("include/warpbound.h")
        .clang_arg(format!("-I{}", mlir.include.display()))
        .allowlist_item("(?i)warpbound.*")
        .allowlist_recursively(false)
        .prepend_enum_name(false)
        .generate_comments(false)
        .generate()?
        .write_to_file(PathBuf::from(env::var("OUT_DIR")?).join("header.rs"))?;
    Ok(())
}
