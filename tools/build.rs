//! Links the tools at a fixed address: relocating MLIR's tables is a fifth of a small compile.

fn main() {
    println!("cargo::rerun-if-changed=tools/build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
