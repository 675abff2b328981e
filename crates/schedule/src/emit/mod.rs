//! Writes the kernels of a segment as mapped loops.
//!
//! They store into buffers, of which those that are new stand in for the results as tensors. They read a
//! tensor with `tensor.extract`, so that bufferization still decides where every other tensor lives.

mod ahead;
mod copies;
mod elements;
mod guard;
mod launch;
mod partials;
mod positions;
mod rows;
mod shares;
mod shortcut;
mod team;
mod teams;
mod threads;
mod tiles;
mod transposes;
mod vectors;
mod writer;

pub use copies::Copies;
pub use guard::Guard;

use crate::{
    Options,
    fusion::Kernel,
    graph::TensorId,
    read::{Gather, Home, Program, Sizes, shaped},
    schedules::{Schedule, Shortcut},
};
use rustc_hash::FxHashSet;
use shortcut::{Tester, Versions};
use teams::Split;
use warpbound_ir::{Builder, DYNAMIC, Op, Value};
use warpbound_ops::{bufferization, memref, prelude::*};
use writer::Source;

/// One launch that was written.
pub struct Written<'k, 'a> {
    /// Its outermost loop.
    pub op: Op<'a>,
    pub kernel: &'k Kernel,
    pub schedule: Schedule,
    /// Whether all it does is to join the partial results of the launch before it, and to finish the kernel.
    pub is_second: bool,
    /// Which of its kernel's versions it belongs to, if there are two.
    pub version: Option<Version>,
    /// The tensors and memrefs that it reads, as other segments know them.
    pub reads: Vec<Value<'a>>,
    pub writes: Vec<Value<'a>>,
}

/// One of the two versions of a kernel on run-time shapes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Version {
    Fast,
    General,
}

/// Writes a program's kernels, in order.
pub struct Emitter<'p, 'a> {
    program: &'p Program<'a>,
    sizes: &'p Sizes<'a>,
    at: Builder<'a>,
    options: &'p Options,
    /// By tensor, as far as they are in memory.
    buffers: Vec<Option<Value<'a>>>,
}

impl<'p, 'a> Emitter<'p, 'a> {
    pub fn new(
        program: &'p Program<'a>,
        sizes: &'p Sizes<'a>,
        at: Builder<'a>,
        options: &'p Options,
    ) -> Self {
        let input = |home| if let Home::Input(value) = home { Some(value) } else { None };
        let buffers = program.arrays.iter().map(|array| input(array.home)).collect();
        Self { program, sizes, at, options, buffers }
    }

    /// A temporary is freed right after its last reader.
    pub fn write<'k>(mut self, kernels: &'k [Kernel]) -> Vec<Written<'k, 'a>> {
        let Program { graph, origins, arrays } = self.program;
        let mut last_readers = vec![0; self.buffers.len()];
        for (number, kernel) in kernels.iter().enumerate() {
            kernel.inputs.iter().for_each(|&input| last_readers[input] = number);
        }
        let mut written = Vec::new();
        for (number, kernel) in kernels.iter().enumerate() {
            let at = self.at.located(origins[kernel.leader(graph).node].op.location());
            for &output in &kernel.outputs {
                self.buffers[output] = Some(self.buffer_for(at, output));
            }
            if !kernel.rows.is(0) {
                written.extend(self.write_kernel(at, kernel));
            }
            for &input in kernel.inputs.iter().filter(|&&input| last_readers[input] == number) {
                if let (Home::Temporary, Some(buffer)) = (arrays[input].home, self.buffers[input]) {
                    memref::Dealloc::new(at, buffer).build();
                }
            }
        }
        self.replace_results();
        written
    }

    fn buffer_for(&self, at: Builder<'a>, tensor: TensorId) -> Value<'a> {
        let array = &self.program.arrays[tensor];
        let sizes = &self.program.graph.tensors[tensor].shape;
        let shape = match array.home {
            Home::Input(buffer) | Home::Destination(buffer) => return buffer,
            Home::Result(result) => shaped(result).expect("a ranked tensor").shape,
            Home::Temporary => sizes.iter().map(|size| size.known().unwrap_or(DYNAMIC)).collect(),
        };
        let dynamic = sizes.iter().zip(&shape).filter(|(_, written)| **written == DYNAMIC);
        let dynamic: Vec<_> = dynamic.map(|(size, _)| self.sizes.write(at, size)).collect();
        launch::allocate(at, array.element, &shape, &dynamic)
    }

    fn write_kernel<'k>(&self, at: Builder<'a>, kernel: &'k Kernel) -> Vec<Written<'k, 'a>> {
        let Self { program, sizes, options, .. } = *self;
        let buffers = &self.buffers;
        let source = Source { program, sizes, kernel, buffers, warp_size: options.warp_size(), fast: None };
        let schedule = Schedule::of(&program.graph, kernel, options);
        let Some(shortcut) = Shortcut::of(&program.graph, kernel, &schedule, options) else {
            return self.write_version(source, kernel, at, schedule);
        };
        let Versions { fast, test } =
            Tester { program, sizes, kernel, buffers, shortcut: &shortcut }.write(at);
        let fast_source = Source { buffers: &fast.buffers, fast: Some(&fast), ..source };
        let mut fast = self.write_version(fast_source, kernel, test.holds, schedule);
        let mut general = self.write_version(source, kernel, test.otherwise, shortcut.general);
        fast.iter_mut().for_each(|launch| launch.version = Some(Version::Fast));
        general.iter_mut().for_each(|launch| launch.version = Some(Version::General));
        fast.into_iter().chain(general).collect()
    }

    fn write_version<'k>(
        &self,
        source: Source<'_, 'a>,
        kernel: &'k Kernel,
        at: Builder<'a>,
        schedule: Schedule,
    ) -> Vec<Written<'k, 'a>> {
        let written = |op, schedule| self.written(op, kernel, schedule, source.buffers);
        let both = |split: Split<'a>| {
            let mut first = written(split.first, schedule.clone());
            let mut second = Written { is_second: true, ..written(split.second, schedule.clone()) };
            first.writes.extend(&split.buffers);
            second.reads.extend(&split.buffers);
            vec![first, second]
        };
        let op = match &schedule {
            Schedule::Threads(threads) => threads::write(source, at, threads),
            Schedule::Sweeps(sweeps) => threads::write_sweeps(source, at, sweeps),
            Schedule::Transposes(transposes) => transposes::write(source, at, transposes),
            Schedule::Teams(teams) if teams.parts == 1 => teams::write_whole(source, at, teams),
            Schedule::Teams(teams) => return both(teams::write_split(source, at, teams)),
            Schedule::Tiles(tiles) if tiles.parts == 1 => tiles::write_whole(source, at, tiles),
            Schedule::Tiles(tiles) => return both(tiles::write_split(source, at, tiles)),
            Schedule::Attention(tiles) => tiles::write_attention(source, at, tiles),
        };
        vec![written(op, schedule)]
    }

    /// `accessed` has the buffer, or the view of it, through which the launch reaches each tensor.
    fn written<'k>(
        &self,
        op: Op<'a>,
        kernel: &'k Kernel,
        schedule: Schedule,
        accessed: &[Option<Value<'a>>],
    ) -> Written<'k, 'a> {
        let (mut loaded, mut stored) = (FxHashSet::default(), FxHashSet::default());
        for inner in op.all() {
            loaded.extend(Gather::of(inner).map(|gather| gather.source));
            loaded.extend(tiles::flattened_by(inner));
            stored.extend(inner.cast::<memref::Store>().map(|store| store.memref()));
        }
        let among = |buffers: FxHashSet<Value<'a>>| {
            let tensors = kernel.inputs.iter().chain(&kernel.outputs);
            let mut values = Vec::new();
            for &tensor in tensors {
                let is_among = accessed[tensor].is_some_and(|view| buffers.contains(&view));
                let Some(buffer) = self.buffers[tensor].filter(|_| is_among) else { continue };
                let value =
                    if let Home::Result(result) = self.program.arrays[tensor].home { result } else { buffer };
                if !values.contains(&value) {
                    values.push(value);
                }
            }
            values
        };
        Written {
            op,
            kernel,
            schedule,
            is_second: false,
            version: None,
            reads: among(loaded),
            writes: among(stored),
        }
    }

    fn replace_results(&self) {
        for (array, buffer) in self.program.arrays.iter().zip(&self.buffers) {
            if let (Home::Result(result), Some(buffer)) = (array.home, *buffer) {
                let tensor =
                    bufferization::ToTensor::new(self.at.located(result.location()), result.ty(), buffer);
                result.replace_with(tensor.restrict(true).writable(true).value());
            }
        }
    }
}
