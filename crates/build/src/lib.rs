//! Internal to Warpbound, with no stable API: what its build scripts share.

#![forbid(unsafe_code)]

mod find;

pub use find::Mlir;

use std::env;

impl Mlir {
    /// Compiles C++ files against MLIR into a static library.
    pub fn compile(&self, library: &str, files: &[&str]) {
        let mut build = cc::Build::new();
        build.cpp(true).std("c++17").opt_level(1).debug(false).define("NDEBUG", None);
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
}
