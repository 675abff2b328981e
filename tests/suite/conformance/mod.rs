//! Every op that ODS defines for the dialects of device code, and the page that says what became of each.
//!
//! An op of a portable dialect runs and equals a reference in Rust, or is refused where it stands. The
//! sequential meaning would not do as a reference: it shares rewrites and stock's lowering with the kernels.
//! An op of a vendor's dialect compiles to code that the vendor's assembler takes, or is refused.

mod elementwise;
mod numbers;
mod sieve;
mod snippets;
mod table;
mod vendors;

use crate::support::trial;
use anyhow::Result;
use libtest_mimic::Trial;

/// Where the portable ops run.
const CHIPS: [&str; 3] = ["sm_70", "sm_90", "gfx942"];

pub fn tests() -> Vec<Trial> {
    [elementwise::tests, snippets::tests, vendors::tests].iter().flat_map(|tests| tests()).collect()
}

/// A test that only `make conformance` runs.
fn exhaustive(name: &str, test: impl FnOnce() -> Result<()> + Send + 'static) -> Trial {
    trial(format!("conformance::exhaustive::{name}"), test).with_ignored_flag(true)
}
