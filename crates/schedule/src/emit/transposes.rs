//! Elementwise kernels in which a block has a tile, so that it can read down and write across.

use super::{
    ahead::Load,
    launch::Launch,
    team::{load_each, store_each},
    writer::{Key, Source, Writer},
};
use crate::{
    graph::{Atom, Index, Size},
    numbers::Arithmetic,
    schedules::{Planes, Run, Transposes, Turn},
};
use warpbound_ir::{Builder, Op, Value};
use warpbound_ops::{Predicate, gpu, prelude::*};

/// Of a block that goes through shared memory.
const TILE_THREADS: i64 = 128;
/// Of all tiles in shared memory. A tensor that does not fit is read where it is needed.
const MOST_SHARED_BYTES: u64 = 36 << 10;

/// A block's tile.
struct Tile<'t, 'a> {
    schedule: &'t Transposes,
    launch: Launch<'a>,
    outer: Index,
    middle: Index,
    /// Its number among the tiles down, and among those across.
    down: Value<'a>,
    across: Value<'a>,
}

/// An element of a tile.
#[derive(Clone, Copy)]
struct Place<'a> {
    down: Value<'a>,
    across: Value<'a>,
}

pub fn write<'a>(source: Source<'_, 'a>, host: Builder<'a>, schedule: &Transposes) -> Op<'a> {
    let Transposes { planes, height, width, turn } = schedule;
    let size = |size: &Size| source.sizes.write(host, size);
    let [down, across] = [host.parts(size(&planes.down), *height), host.parts(size(&planes.across), *width)];
    let middle = size(&planes.middle);
    let blocks = host.times(host.times(size(&planes.outer), middle), host.times(down, across));
    let threads = match turn {
        Turn::InRegisters { side } => height * width / (side * side),
        Turn::InSharedMemory => TILE_THREADS,
    };
    let launch = Launch::of_whole_blocks(host, blocks, threads);

    let at = launch.inside;
    let mut writer = Writer::new(source, at);
    let line = at.quotient(launch.block, across);
    let plane = at.quotient(line, down);
    let tile = Tile {
        schedule,
        launch,
        outer: writer.bind(at.quotient(plane, middle), &planes.outer),
        middle: writer.bind(at.remainder(plane, middle), &planes.middle),
        down: at.remainder(line, down),
        across: at.remainder(launch.block, across),
    };
    match *turn {
        Turn::InRegisters { side } => tile.turn_in_registers(&mut writer, side),
        Turn::InSharedMemory => tile.turn_in_shared_memory(&mut writer),
    }
    launch.op
}

impl<'a> Tile<'_, 'a> {
    fn row(&self, down: &Index, across: &Index) -> Index {
        let Planes { outer, down: height, middle, across: width } = self.schedule.planes.clone();
        let subscripts = [&self.outer, down, &self.middle, across].map(Index::clone);
        Index::position(&subscripts, &[outer, height, middle, width])
    }

    fn turn_in_registers(&self, writer: &mut Writer<'_, 'a>, side: i64) {
        let at = writer.at;
        let Transposes { planes, height, width, .. } = self.schedule;
        let threads_across = at.index(width / side);
        let down = at.plus(
            at.times(self.down, at.index(height / side)),
            at.quotient(self.launch.thread, threads_across),
        );
        let across =
            at.plus(at.times(self.across, threads_across), at.remainder(self.launch.thread, threads_across));
        let mut is_inside = |patch: Value<'a>, count: &Size, tile: i64| {
            let first = at.times(patch, at.index(side));
            (count.factor() % tile != 0).then(|| at.compare(Predicate::Ult, first, writer.size(count)))
        };
        let [down_is_inside, across_is_inside] =
            [is_inside(down, &planes.down, *height), is_inside(across, &planes.across, *width)];
        writer.when(writer.both(down_is_inside, across_is_inside), |writer| {
            let run = Run { length: side, divides: None };
            let lines = writer.bind_run(down, &run, &planes.down);
            let places = writer.bind_run(across, &run, &planes.across);
            let rows_of = |line| places.iter().map(move |place| self.row(line, place));
            writer.do_rows(&lines.iter().flat_map(rows_of).collect::<Vec<_>>());
        });
    }

    fn turn_in_shared_memory(&self, writer: &mut Writer<'_, 'a>) {
        let Transposes { height, width, .. } = *self.schedule;
        let mut staged = Vec::new();
        let mut buffers = Vec::new();
        self.for_each_element(writer, height, |writer, fast, slow| {
            let place = Place { down: fast, across: slow };
            let (loads, _) = self.loads_at(writer, place);
            staged = choose_staged(writer, &loads, (height + 1) * width);
            let mut values = Vec::new();
            for Load { reader, tensor, subscripts } in staged.iter().map(|&number| &loads[number].load) {
                values.push(writer.element(*reader, *tensor, subscripts.clone()));
            }
            buffers = values
                .iter()
                .map(|value| self.launch.shared_buffer(value.ty(), &[width, height + 1]))
                .collect();
            store_each(writer.at, &values, &buffers, &[place.across, place.down]);
        });
        if !buffers.is_empty() {
            gpu::Barrier::new(writer.at).build();
        }
        self.for_each_element(writer, width, |writer, fast, slow| {
            let place = Place { down: slow, across: fast };
            let (loads, is_real) = self.loads_at(writer, place);
            writer.when(is_real, |writer| {
                let values = load_each(writer.at, &buffers, &[place.across, place.down]);
                for (&number, value) in staged.iter().zip(values) {
                    let Load { tensor, subscripts, .. } = &loads[number].load;
                    writer.remember(Key::Element(*tensor, subscripts.clone()), value);
                }
                writer.store_row();
            });
        });
    }

    /// Goes through the tile so that neighbouring threads differ in the first of two coordinates, which has
    /// `fast` values.
    fn for_each_element(
        &self,
        writer: &mut Writer<'_, 'a>,
        fast: i64,
        mut write: impl FnMut(&mut Writer<'_, 'a>, Value<'a>, Value<'a>),
    ) {
        let turns = writer.at.index(self.schedule.height * self.schedule.width / TILE_THREADS);
        writer.repeat(writer.up_to(turns), &[], |writer, turn, _| {
            let at = writer.at;
            let number = at.plus(at.times(turn, at.index(TILE_THREADS)), self.launch.thread);
            write(writer, at.remainder(number, at.index(fast)), at.quotient(number, at.index(fast)));
            Vec::new()
        });
    }

    /// Puts the writer at an element of the tile, or at the nearest that exists. Gives what it must load there, and
    /// whether the element itself exists.
    fn loads_at(&self, writer: &mut Writer<'_, 'a>, place: Place<'a>) -> (Vec<Candidate>, Option<Value<'a>>) {
        let at = writer.at;
        let Transposes { planes, height, width, .. } = self.schedule;
        let down =
            writer.clamp(at.plus(at.times(self.down, at.index(*height)), place.down), &planes.down, *height);
        let across = writer.clamp(
            at.plus(at.times(self.across, at.index(*width)), place.across),
            &planes.across,
            *width,
        );
        writer.row = self.row(&down.index, &across.index);

        let mentions = |subscript: &Index, counter: &Index| {
            subscript
                .mentions(&|id| matches!(counter.atom(), Some(Atom::Counter { id: own, .. }) if *own == id))
        };
        let candidate = |load: Load| {
            let shape = &writer.graph.tensors[load.tensor].shape;
            let fastest =
                shape.iter().rposition(|size| !size.is(1)).map(|dimension| &load.subscripts[dimension]);
            let is_transposed = fastest
                .is_some_and(|fastest| mentions(fastest, &down.index) && !mentions(fastest, &across.index))
                && load.subscripts.iter().any(|subscript| mentions(subscript, &across.index));
            Candidate { load, is_transposed }
        };
        let loads = writer.source.kernel.members.iter().flat_map(|member| writer.sure_loads(member));
        (loads.map(candidate).collect(), writer.both(down.is_real, across.is_real))
    }
}

/// A load that could go through shared memory.
struct Candidate {
    load: Load,
    is_transposed: bool,
}

/// The positions of the transposed loads, each element once, as far as tiles of this many elements fit.
fn choose_staged(writer: &Writer<'_, '_>, loads: &[Candidate], elements: i64) -> Vec<usize> {
    let mut staged: Vec<usize> = Vec::new();
    let mut bytes = 0;
    for (number, Candidate { load, .. }) in loads.iter().enumerate().filter(|(_, load)| load.is_transposed) {
        let mut earlier = staged.iter().map(|&earlier| &loads[earlier].load);
        let is_new = earlier.all(|other| other.tensor != load.tensor || other.subscripts != load.subscripts);
        let needed = writer.graph.tensors[load.tensor].element_bytes * elements as u64;
        if is_new && bytes + needed <= MOST_SHARED_BYTES {
            staged.push(number);
            bytes += needed;
        }
    }
    staged
}
