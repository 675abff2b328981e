//! `warpbound compile`.

use crate::input::{Input, warn};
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
    ensure!(
        args.emit != Form::Bin || args.output.as_os_str() != "-" || !stdout().is_terminal(),
        "a binary does not belong on a terminal: give -o FILE"
    );
    ensure!(
        args.manifest.as_ref() != Some(&args.output),
        "the code and the manifest cannot both go to {}",
        args.output.display()
    );
    args.manifest.iter().chain([&args.output]).try_for_each(|path| args.input.protect(path))?;
    let context = warpbound::context();
    let (module, options) = args.input.load(&context)?;
    let emit = match args.emit {
        Form::Mlir => Emit::Mlir,
        Form::Llvm => Emit::Llvm,
        Form::Asm => Emit::Assembly,
        Form::Bin => Emit::Binary,
    };
    let compiled = warpbound::compile(&module, options.emit(emit).debug_locations(args.debug_locations))?;
    warn(&compiled.warnings);
    let manifest = compiled.manifest.to_json();
    let mut files = vec![(args.output.as_path(), &compiled.code[..])];
    files.extend(args.manifest.as_deref().map(|path| (path, manifest.as_bytes())));
    crate::write_all(&files)
}
