//! Finds the installed MLIR.

use std::{env, path::PathBuf, process::Command};

/// An installed MLIR 22.
pub struct Mlir {
    /// Holds `mlir/` and `llvm/`.
    pub include: PathBuf,
    /// Holds `mlir-tblgen`.
    pub bin: PathBuf,
    /// Whether it was built with C++ run-time type information. Code that links it must match.
    pub(crate) has_rtti: bool,
}

impl Mlir {
    /// Finds the MLIR that `mlir-sys` links, or ends the build script saying what to install.
    pub fn find() -> Self {
        println!("cargo::rerun-if-env-changed=MLIR_SYS_220_PREFIX");
        Self::search().unwrap_or_else(|problem| {
            eprintln!(
                "Warpbound needs MLIR 22, but {problem}.\n\
                 On Debian or Ubuntu, install it with `make setup` in a Warpbound checkout, or:\n  \
                 apt-get install libmlir-22-dev mlir-22-tools llvm-22-dev clang-22 \
                 libclang-22-dev lld-22 libpolly-22-dev libzstd-dev\n\
                 Then tell cargo where it is:\n  \
                 export MLIR_SYS_220_PREFIX=$(llvm-config-22 --prefix) \
                 TABLEGEN_220_PREFIX=$(llvm-config-22 --prefix)"
            );
            std::process::exit(1)
        })
    }

    /// Asks `llvm-config`. The error says what is wrong, as the end of a sentence.
    fn search() -> Result<Self, String> {
        let program = env::var_os("MLIR_SYS_220_PREFIX")
            .map(|prefix| PathBuf::from(prefix).join("bin"))
            .unwrap_or_default()
            .join("llvm-config");
        let ask = |question| match Command::new(&program).arg(question).output() {
            Ok(out) if out.status.success() => Ok(String::from_utf8_lossy(&out.stdout).trim().to_owned()),
            _ => Err(format!("`{}` does not run", program.display())),
        };
        let version = ask("--version")?;
        if !version.starts_with("22.") {
            return Err(format!("`{}` is version {version}", program.display()));
        }
        let include = PathBuf::from(ask("--includedir")?);
        if !include.join("mlir-c").is_dir() {
            return Err(format!("{} has no MLIR headers", include.display()));
        }
        Ok(Self { include, bin: ask("--bindir")?.into(), has_rtti: ask("--has-rtti")? == "YES" })
    }
}
