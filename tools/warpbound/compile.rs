//! `warpbound compile`.

use crate::{
    common::files::is_standard_stream,
    files::{File, write_all},
    flags::Form,
    input::{Input, Loaded, warn},
};
use anyhow::{Result, bail, ensure};
use std::{
    collections::HashMap,
    io::{IsTerminal, stdout},
    path::{self, PathBuf},
};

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
    /// Also write the library's declarations, for C and C++
    #[arg(long, value_name = "FILE")]
    header: Option<PathBuf>,
    /// Keep source locations in the output
    #[arg(short = 'g', long)]
    debug_locations: bool,
}

pub fn main(args: Args) -> Result<()> {
    args.check_outputs()?;
    let context = warpbound::internal::context_for_parsing();
    let Loaded { module, options } = args.input.load(&context)?;
    let options = options.emit(args.emit.into()).debug_locations(args.debug_locations);
    let compiled = warpbound::compile(&module, options)?;
    warn(&compiled.warnings);

    let mut files = vec![File::new(args.output, compiled.code)];
    if let Some(path) = args.manifest {
        files.push(File::new(path, compiled.manifest.to_json()));
    }
    if let (Some(path), Some(header)) = (args.header, compiled.header) {
        files.push(File::new(path, header));
    }
    write_all(&files)
}

impl Args {
    fn check_outputs(&self) -> Result<()> {
        if self.header.is_some() && self.emit != Form::Lib {
            crate::bad_usage("--header describes a library, so it needs --emit lib");
        }
        if matches!(self.emit, Form::Bin | Form::Lib) && is_standard_stream(&self.output) {
            ensure!(!stdout().is_terminal(), "a binary does not belong on a terminal: give -o FILE");
        }
        let wanted = [
            ("code", Some(&self.output)),
            ("manifest", self.manifest.as_ref()),
            ("header", self.header.as_ref()),
        ];
        let mut taken = HashMap::new();
        for (what, path) in wanted {
            let Some(path) = path else { continue };
            if let Some(other) = taken.insert(path::absolute(path).unwrap_or_default(), what) {
                bail!("the {other} and the {what} cannot both go to {}", path.display());
            }
            self.input.protect(path)?;
        }
        Ok(())
    }
}
