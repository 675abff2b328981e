//! Passes on to kernels what their host knows of the overlaps among their buffers.

use rustc_hash::FxHashMap;
use warpbound_analysis::{aliases::Isolation, effects::Summaries};
use warpbound_ir::{Op, Value};
use warpbound_lower::{erase_promises, mark_isolated};
use warpbound_ops::gpu;

/// What the launches of one host do to their buffers.
pub struct Isolations<'a> {
    by_launch: FxHashMap<Op<'a>, Isolation<'a>>,
}

impl<'a> Isolations<'a> {
    /// Uses up the `memref.distinct_objects` of `host`, so that no later stage has to see through them.
    pub fn take(host: Op<'a>, launches: &[gpu::Launch<'a>], summaries: &mut Summaries<'a>) -> Self {
        let by_launch = launches.iter().map(|&launch| (*launch, Isolation::of(*launch, summaries))).collect();
        erase_promises(host);
        Self { by_launch }
    }

    /// Marks the parameters of the kernel that is made of `launch`, and is passed the `captured` values.
    pub fn mark(&self, kernel: gpu::Func<'a>, launch: gpu::Launch<'a>, captured: &[Value<'a>]) {
        for (parameter, &buffer) in captured.iter().enumerate() {
            if let Some(usage) = self.by_launch[&*launch].of_buffer(buffer) {
                mark_isolated(kernel, parameter, usage);
            }
        }
    }
}
