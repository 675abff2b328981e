//! The state of reading one site.

use super::{
    memories::Memories,
    nest::{Nest, Subject},
    products::Claims,
    variation::Variation,
};
use crate::{
    buffers::{Buffer, Storage},
    options::Options,
    site::Site,
};
use warpbound_analysis::{effects::Summaries, ranges::Facts};
use warpbound_ir::{Diagnostic, Op};
use warpbound_matrix::Chip;
use warpbound_plan::{Node, NodeKind};

/// What is known of a site, and what has been read of it.
pub struct Reader<'a, 'r> {
    /// What has been read.
    pub nest: Nest<'a>,
    /// The ranges of integers.
    pub facts: &'r mut Facts<'a>,
    /// What ops and calls can do.
    pub summaries: &'r mut Summaries<'a>,
    /// What differs among threads and blocks.
    pub variation: Variation<'a>,
    /// What each buffer is a view of.
    pub memories: Memories<'a>,
    /// What matrix products are computed for.
    pub chip: Chip,
    /// The ops that those have taken over.
    pub claims: Claims<'a>,
    /// Whether the once rule is off.
    pub every_thread: bool,
    /// Whether barriers are left to the user.
    pub omits_barriers: bool,
}

impl<'a, 'r> Reader<'a, 'r> {
    pub fn new(
        site: Site<'a>,
        options: &Options,
        facts: &'r mut Facts<'a>,
        summaries: &'r mut Summaries<'a>,
    ) -> Self {
        Self {
            nest: Nest::default(),
            variation: Variation::of(site, options, summaries),
            memories: Memories::new(site.op),
            chip: Chip {
                target: options.target,
                lanes: options.lanes() as u32,
                may_widen_sums: options.fast_math,
            },
            claims: Claims::default(),
            every_thread: options.every_thread,
            omits_barriers: options.omits_barriers,
            facts,
            summaries,
        }
    }

    /// Makes a node that starts at `op`.
    pub fn node(&mut self, op: Op<'a>, subject: Subject<'a>, kind: NodeKind) -> Node {
        Node { id: self.nest.add(op, subject), kind }
    }

    /// Decides that `buffer` lives in `storage`. Only a shared one concerns the planner, and joins `nodes`.
    pub fn place_buffer(
        &mut self,
        buffer: Buffer<'a>,
        storage: Storage,
        nodes: &mut Vec<Node>,
    ) -> Result<(), Diagnostic<'a>> {
        buffer.check_fits(storage)?;
        let value = buffer.value();
        match storage {
            Storage::Private => {
                self.memories.set_for_one_thread(value);
                self.nest.private_buffers.push(buffer);
            }
            Storage::Shared => {
                let kind = NodeKind::Buffer { bytes: buffer.bytes };
                let node = self.node(buffer.op, Subject::Buffer(buffer), kind);
                self.memories.set_made_by(value, node.id);
                nodes.push(node);
            }
        }
        Ok(())
    }
}
