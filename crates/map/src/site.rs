//! A place where device code starts.

use crate::{
    forall::{is_block_loop, unit_of},
    launch::Kernel,
    mapping::is_mapped,
};
use warpbound_ir::{Op, Value};
use warpbound_ops::{
    IdKind, OpKind, attrs, gpu,
    kernels::{LaunchArgument, launch_arguments},
    prelude::*,
    scf,
};

/// The shape of a block with one thread, or of a grid with one block.
pub const SINGLE: [u64; 3] = [1; 3];

/// A mapped loop on the host, which gets a launch of its own, or a launch or kernel that exists.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    /// The loop, launch or kernel.
    pub op: Op<'a>,
    /// `None` for a loop on the host.
    pub kernel: Option<Kernel<'a>>,
    /// Whether it is a kernel whose blocks may have several threads. Each of those runs the code
    /// outside the mapped loops, and goes on doing so. In any other site that code is sequential.
    pub has_many_threads: bool,
}

impl<'a> Site<'a> {
    /// Whether device code starts at `op`.
    pub fn starts_at(op: Op<'a>) -> bool {
        match op.kind() {
            OpKind::ScfForall => is_mapped(op),
            OpKind::GpuLaunch => true,
            OpKind::GpuFunc => op.has(attrs::gpu::KERNEL) && op.is_defined_function(),
            _ => false,
        }
    }

    /// The site that starts at `op`.
    pub fn new(op: Op<'a>) -> Self {
        if op.is::<scf::Forall>() {
            return Self { op, kernel: None, has_many_threads: false };
        }
        let kernel = Kernel::of(op);
        Self { op, kernel: Some(kernel), has_many_threads: kernel.block() != Some(SINGLE) }
    }

    /// The kernel, if it is a `gpu.launch`.
    pub fn launch(self) -> Option<Kernel<'a>> {
        self.kernel.filter(|kernel| kernel.is_launch())
    }

    /// The arguments of a launch's body that are ids or sizes of a kind that passes the test.
    pub fn id_arguments(self, test: impl Fn(IdKind) -> bool) -> Vec<Value<'a>> {
        let mut found = Vec::new();
        if let Some(launch) = self.op.cast::<gpu::Launch>() {
            for LaunchArgument { value: argument, id } in launch_arguments(launch) {
                if test(id.kind) {
                    found.push(argument);
                }
            }
        }
        found
    }

    /// The ops of a kernel that are in no mapped loop.
    pub fn ops_outside_loops(self) -> Vec<Op<'a>> {
        self.ops_outside(|op| unit_of(op).is_some())
    }

    /// The ops of a kernel that are in no block loop.
    pub fn ops_outside_block_loops(self) -> Vec<Op<'a>> {
        self.ops_outside(is_block_loop)
    }

    fn ops_outside(self, is_loop: impl Fn(Op<'a>) -> bool) -> Vec<Op<'a>> {
        let mut outside = Vec::new();
        self.op.walk_while(&mut |op| {
            if is_loop(op) {
                return false;
            }
            if op != self.op {
                outside.push(op);
            }
            true
        });
        outside
    }
}
