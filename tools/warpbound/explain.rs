//! `warpbound explain`.

use crate::{
    common::files::{STANDARD_STREAM, is_standard_stream},
    files::{File, write_all},
    input::{Input, Loaded, warn},
};
use anyhow::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Print the same as data
    #[arg(long)]
    json: bool,
    /// Draw which thread runs which iteration
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
}

pub fn main(args: Args) -> Result<()> {
    if let Some(path) = &args.svg {
        args.input.protect(path)?;
    }
    let context = warpbound::internal::context_for_parsing();
    let Loaded { module, options } = args.input.load(&context)?;
    let explanation = warpbound::explain::explain(&module, options)?;
    warn(&explanation.warnings);

    let mut files = Vec::new();
    if let Some(path) = &args.svg {
        files.push(File::new(path, explanation.to_svg()));
    }
    // A picture on standard output takes the place of the text.
    if !args.svg.as_deref().is_some_and(is_standard_stream) {
        let text = if args.json { explanation.to_json() } else { explanation.to_string() };
        files.push(File::new(STANDARD_STREAM, text));
    }
    write_all(&files)
}
