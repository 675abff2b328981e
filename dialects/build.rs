//! Runs `mlir-tblgen` on the ODS files and compiles the C++ that registers them.

use std::{env, error::Error, path::Path, process::Command};

fn main() -> Result<(), Box<dyn Error>> {
    let mlir = warpbound_build::Mlir::find();
    let out = env::var("OUT_DIR")?;
    println!("cargo::rerun-if-changed=ods");
    let ods = format!("{}/ods", env::var("CARGO_MANIFEST_DIR")?);
    println!("cargo::rustc-env=WARPBOUND_ODS={ods}");
    println!("cargo::metadata=ods={ods}");
    println!("cargo::rustc-env=WARPBOUND_LLVM_BIN={}", mlir.bin.display());
    for (source, generator, output) in [
        ("Simt.td", "-gen-dialect-decls", "SimtDialect.h.inc"),
        ("Simt.td", "-gen-dialect-defs", "SimtDialect.cpp.inc"),
        ("Simt.td", "-gen-op-decls", "SimtOps.h.inc"),
        ("Simt.td", "-gen-op-defs", "SimtOps.cpp.inc"),
        ("Transform.td", "-gen-op-decls", "TransformOps.h.inc"),
        ("Transform.td", "-gen-op-defs", "TransformOps.cpp.inc"),
    ] {
        let status = Command::new(mlir.bin.join("mlir-tblgen"))
            .args([generator, "--write-if-changed", "-I"])
            .arg(&mlir.include)
            .arg(Path::new("ods").join(source))
            .arg("-o")
            .arg(Path::new(&out).join(output))
            .status()
            .map_err(|error| format!("mlir-tblgen does not run ({error}): install mlir-22-tools"))?;
        if !status.success() {
            return Err(format!("mlir-tblgen {generator} failed on {source}").into());
        }
    }
    mlir.compile("warpbound_dialects", &["cpp/simt.cpp", "cpp/transform.cpp"]);
    Ok(())
}
