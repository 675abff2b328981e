//! `warpbound explain`.

use crate::input::{Input, warn};
use anyhow::Result;
use std::path::{Path, PathBuf};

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
    args.svg.iter().try_for_each(|path| args.input.protect(path))?;
    let context = warpbound::context();
    let (module, options) = args.input.load(&context)?;
    let explanation = warpbound::explain::explain(&module, options)?;
    warn(&explanation.warnings);
    let text = if args.json { explanation.to_json() } else { explanation.to_string() };
    let picture = args.svg.as_deref().map(|path| (path, explanation.to_svg()));
    let mut files: Vec<_> = picture.iter().map(|(path, svg)| (*path, svg.as_bytes())).collect();
    if files.iter().all(|file| file.0 != "-") {
        files.push((Path::new("-"), text.as_bytes()));
    }
    crate::write_all(&files)
}
