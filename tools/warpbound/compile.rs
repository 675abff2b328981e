//! `warpbound compile`.

use crate::{
    common::files::is_standard_stream,
    files::{File, write_all},
    input::{Input, Loaded, warn},
};
use anyhow::{Result, ensure};
use std::{
    io::{IsTerminal, stdout},
    path::PathBuf,
};
use warpbound::Emit;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Form {
    /// The lowered module, with its host code
    Mlir,
    /// Optimized LLVM IR
    Llvm,
    /// PTX or AMDGCN
    Asm,
    /// A .cubin (needs ptxas) or an .hsaco (needs ld.lld)
    Bin,
}

impl From<Form> for Emit {
    fn from(form: Form) -> Self {
        match form {
            Form::Mlir => Self::Mlir,
            Form::Llvm => Self::Llvm,
            Form::Asm => Self::Assembly,
            Form::Bin => Self::Binary,
        }
    }
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// The form of the output
    #[arg(long, value_enum, default_value = "asm")]
    emit: Form,
    /// Where to write it
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// Also write how to launch each kernel, as JSON
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,
    /// Keep source locations in the output
    #[arg(short = 'g', long)]
    debug_locations: bool,
}

pub fn main(args: Args) -> Result<()> {
    args.check_outputs()?;
    let context = warpbound::context();
    let Loaded { module, options } = args.input.load(&context)?;
    let options = options.emit(args.emit.into()).debug_locations(args.debug_locations);
    let compiled = warpbound::compile(&module, options)?;
    warn(&compiled.warnings);

    let mut files = vec![File::new(args.output, compiled.code)];
    if let Some(path) = args.manifest {
        files.push(File::new(path, compiled.manifest.to_json()));
    }
    write_all(&files)
}

impl Args {
    fn check_outputs(&self) -> Result<()> {
        if self.emit == Form::Bin && is_standard_stream(&self.output) {
            ensure!(!stdout().is_terminal(), "a binary does not belong on a terminal: give -o FILE");
        }
        if let Some(manifest) = &self.manifest {
            ensure!(
                *manifest != self.output,
                "the code and the manifest cannot both go to {}",
                self.output.display()
            );
            self.input.protect(manifest)?;
        }
        self.input.protect(&self.output)
    }
}
