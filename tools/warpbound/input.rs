//! The arguments that every command has: a module, and what to compile it for.

use crate::{
    common::{Source, complain, read_input},
    files,
    flags::Flags,
};
use anyhow::Result;
use std::path::{Path, PathBuf};
use warpbound::{
    Diagnostic, Options,
    melior::{Context, ir::Module},
    run::Device,
};

#[derive(clap::Args)]
pub struct Input {
    /// MLIR or LLVM IR, as text, bytecode or bitcode; - is standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    #[command(flatten)]
    pub flags: Flags,
}

/// A module, and what to compile it for.
pub struct Loaded<'c> {
    pub module: Module<'c>,
    pub options: Options,
}

impl Input {
    pub fn load<'c>(&self, context: &'c Context) -> Result<Loaded<'c>> {
        self.load_for(context, Device::Simulator)
    }

    /// [`Self::load`], with the chip of this device if no other is named.
    pub fn load_for<'c>(&self, context: &'c Context, device: Device) -> Result<Loaded<'c>> {
        // An unknown chip is reported before any waiting for input.
        self.flags.chip()?;
        let Source { bytes, name } = read_input(&self.file)?;
        let module = warpbound::parse(context, bytes, &name)?;
        let detect = || anyhow::Ok(device.detect()?.unwrap_or_else(|| crate::bad_usage(Flags::NO_CHIP)));
        let options = self.flags.options(&module, detect)?;
        Ok(Loaded { module, options })
    }

    /// Refuses an output that would replace the source.
    pub fn protect(&self, output: &Path) -> Result<()> {
        files::protect(&self.file, output)
    }
}

pub fn warn(warnings: &[Diagnostic]) {
    for warning in warnings {
        complain(warning);
    }
}
