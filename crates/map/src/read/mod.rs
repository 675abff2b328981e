//! Reads the code of one site into the planner's tree.
//!
//! In a block, warpgroup or warp body, each op is run in one of three ways:
//!
//! - Pure code and loads are *repeated* by every thread.
//! - Writes, and ops with unknown effects, happen *once*, on the unit's first thread.
//! - *Cooperative* code stays on every thread: an op whose operands or conditions depend on a thread
//!   or lane id, a collective, and a whole call or region that reaches either.
//!
//! A loop that reduces is not plain code: the unit's threads share it (`reductions`). Nor is a matrix
//! product in a warp body: the lanes share that (`products`).
//!
//! `runs` sorts a block's ops in this way. `structure` reads the loops and branches around them,
//! and `leaves` the code that has no structure left to plan.

mod leaves;
mod level;
mod memories;
mod nest;
mod products;
mod reader;
mod reductions;
mod runs;
mod structure;
mod variation;

pub use nest::{Item, Nest, Subject, WarpProducts};

use crate::{options::Options, site::Site};
use level::Level;
use reader::Reader;
use warpbound_analysis::{effects::Summaries, ranges::Facts};
use warpbound_ir::Diagnostic;
use warpbound_plan::Node;

/// The code of a site.
pub struct Code<'a> {
    /// The tree for the planner.
    pub body: Vec<Node>,
    /// The IR that its nodes stand for.
    pub nest: Nest<'a>,
}

/// Reads a site. The body of a kernel must be one block.
pub fn read_site<'a>(
    site: Site<'a>,
    options: &Options,
    facts: &mut Facts<'a>,
    summaries: &mut Summaries<'a>,
) -> Result<Code<'a>, Diagnostic<'a>> {
    let mut reader = Reader::new(site, options, facts, summaries);
    let level = Level::top_of(site);
    let body = match site.kernel {
        Some(kernel) => reader.read_block(kernel.op().body(), level)?,
        None => reader.read_ops(&[site.op], level)?,
    };
    Ok(Code { body, nest: reader.nest })
}
