//! Creating, reading and resizing launches.

use crate::summary::Callees;
use warpbound_analysis::ranges::{launch_arguments, launch_sizes};
use warpbound_ir::{Builder, Diagnostic, Op, Type, Value};
use warpbound_ops::prelude::*;

/// On a launch or kernel: the alignment that each shared buffer asked for, if any is unusual.
pub const SHARED_ALIGNMENT: &str = "wb.shared_alignment";
/// On a launch of one thread: the block to give it when its threads are mapped.
pub(crate) const POSTPONED_BLOCK: &str = "wb.block_dims";
const SHARED_COUNT: &str = "workgroup_attributions";

/// Creates an empty `gpu.launch`.
pub fn create_launch<'a>(at: Builder<'a>, grid: [Value<'a>; 3], block: [Value<'a>; 3]) -> Op<'a> {
    let sizes = [grid, block].concat();
    let groups: Vec<&[Value<'a>]> =
        [&[][..]].into_iter().chain(sizes.chunks(1)).chain([&[][..]; 4]).collect();
    let launch =
        at.old_grouped("gpu.launch", &groups).attr(SHARED_COUNT, at.context.i64(0)).regions(1).build();
    let body = launch.region(0).add_block();
    for _ in 0..12 {
        body.add_argument(at.context.index(), at.location);
    }
    Builder::at_end(body, at.location).op("gpu.terminator", &[]).build();
    launch
}

/// Gives a launch other sizes, unless that would change what it does.
pub fn resize_launch<'a>(
    launch: Op<'a>,
    grid: Option<[u64; 3]>,
    block: Option<[u64; 3]>,
) -> Result<(), Diagnostic<'a>> {
    let (kernel, mut callees) = (Kernel(launch), Callees::default());
    let changes =
        [(grid, kernel.grid()), (block, kernel.block())].iter().any(|(new, old)| new.is_some() && new != old);
    let writer = launch.find_outermost(|op| {
        op != launch && (crate::forall::is_mapped(op) || callees.of(op).depends_on_size(op))
    });
    if let Some(writer) = writer.into_iter().find(|&op| changes && !crate::forall::is_mapped(op)) {
        return Err(launch
            .error("resizing this launch would change its effects")
            .note(writer.location(), "every thread runs this"));
    }
    kernel.set_sizes(grid, block);
    Ok(())
}

/// A `gpu.launch` or a `gpu.func`.
#[derive(Clone, Copy)]
pub struct Kernel<'a>(pub Op<'a>);

impl<'a> Kernel<'a> {
    pub(crate) fn is_launch(self) -> bool {
        self.0.name() == "gpu.launch"
    }

    fn shape(self, level: usize, declared: &str) -> Option<[u64; 3]> {
        let sizes = if self.is_launch() {
            launch_sizes(self.0)[level]?.iter().map(|size| size.constant()).collect()
        } else {
            self.0.ints(declared)
        };
        let sizes: Option<Vec<_>> =
            sizes?.into_iter().map(|size: i64| (size > 0).then_some(size as u64)).collect();
        sizes?.try_into().ok()
    }

    /// Its grid, if that is constant and positive.
    pub fn grid(self) -> Option<[u64; 3]> {
        self.shape(0, "known_grid_size")
    }

    /// Its block, if that is constant and positive.
    pub fn block(self) -> Option<[u64; 3]> {
        self.shape(1, "known_block_size")
    }

    pub(crate) fn set_sizes(self, grid: Option<[u64; 3]>, block: Option<[u64; 3]>) {
        let (at, first) = (Builder::before(self.0), self.0.old_operand_groups().first().map_or(0, Vec::len));
        for (level, (new, old)) in [(grid, self.grid()), (block, self.block())].into_iter().enumerate() {
            for (d, size) in new.filter(|_| new != old).into_iter().flatten().enumerate() {
                self.0.set_operand(first + 3 * level + d, at.index(size as i64));
            }
        }
    }

    /// The arguments of its body: ids or parameters, shared buffers, and private buffers.
    pub fn arguments(self) -> [Vec<Value<'a>>; 3] {
        let parameters =
            || self.0.attr("function_type")?.as_type()?.old_signature().map(|signature| signature.0.len());
        let mut plain = self.0.body().arguments();
        let mut shared = plain.split_off(if self.is_launch() {
            launch_arguments(self.0).len()
        } else {
            parameters().unwrap_or(0)
        });
        let private = shared.split_off((self.0.int(SHARED_COUNT).unwrap_or(0) as usize).min(shared.len()));
        [plain, shared, private]
    }

    /// The bytes of its shared buffers.
    pub fn shared_bytes(self) -> u64 {
        self.arguments()[1]
            .iter()
            .filter_map(|buffer| buffer.ty().memref()?.bytes())
            .fold(0, u64::saturating_add)
    }

    /// Adds a shared buffer.
    pub(crate) fn add_shared(
        self,
        ty: Type<'a>,
        at: warpbound_ir::Location<'a>,
        alignment: u64,
    ) -> Value<'a> {
        let ([plain, shared, _], context) = (self.arguments(), self.0.context());
        self.0.set_attr(SHARED_COUNT, context.i64(shared.len() as i64 + 1));
        // Lowering aligns a buffer to its size's lowest bit, up to sixteen bytes.
        if alignment > 16 {
            let mut alignments = self.0.ints(SHARED_ALIGNMENT).unwrap_or_default();
            alignments.resize(shared.len(), 1);
            alignments.push(alignment as i64);
            self.0.set_attr(SHARED_ALIGNMENT, context.i64s(&alignments));
        }
        self.0.body().insert_argument(plain.len() + shared.len(), ty, at)
    }
}
