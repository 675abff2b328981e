//! `warpbound run`.

use crate::input::Input;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
}

pub fn main(args: Args) -> anyhow::Result<()> {
    args.input.load(&warpbound::context())?;
    anyhow::bail!("running is not available yet")
}
