//! Internal to Warpbound, with no stable API: what its build scripts share.

#![forbid(unsafe_code)]

mod find;

pub use find::Mlir;

use std::{env, path::PathBuf};

impl Mlir {
    /// Compiles C++ files against MLIR into a static library.
    pub fn compile(&self, library: &str, files: &[&str]) {
        let mut build = cc::Build::new();
        build.cpp(true).std("c++17").opt_level(1).debug(false).define("NDEBUG", None);
        if let Some(compiler) = self.own_compiler() {
            build.compiler(compiler);
        }
        build.flag("-fno-exceptions").flag("-Wno-unused-parameter");
        if !self.has_rtti {
            build.flag("-fno-rtti");
        }
        // As system headers, those of MLIR and those that TableGen writes give no warnings.
        build.flag("-isystem").flag(&self.include);
        build.flag("-isystem").flag(env::var_os("OUT_DIR").unwrap_or_default());
        for file in files {
            println!("cargo::rerun-if-changed={file}");
            build.file(file);
        }
        build.compile(library);
    }

    /// The Clang that comes with MLIR, and so has most likely built it, unless `CXX` names a compiler.
    ///
    /// Between shared libraries, MLIR finds a trait's `TypeID` by the trait's name, which GCC and Clang
    /// spell differently. So the plugin only sees the traits of an MLIR from the same kind of compiler.
    fn own_compiler(&self) -> Option<PathBuf> {
        println!("cargo::rerun-if-env-changed=CXX");
        let clang = self.bin.join("clang++");
        (env::var_os("CXX").is_none() && clang.exists()).then_some(clang)
    }
}
