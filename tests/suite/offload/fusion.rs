//! Which ops become kernels, and which threads do what in each. No MLIR is involved.

use crate::support::{target, trial};
use anyhow::{Result, bail, ensure};
use libtest_mimic::Trial;
use warpbound_schedule::{
    Options,
    fusion::{Cause, Kernel, Parting, kernels},
    graph::{Graph, Index, Node, Product, Read, Role, Size, TensorId},
    schedules::{Schedule, Tiles},
};
use warpbound_target::matrix::Element;

const ADD: u32 = 1;
const EXP: u32 = 20;
const COPY: u32 = 0;

/// The loops along the dimensions of what a node of two loops reads.
const SAME: &[usize] = &[0, 1];
const TRANSPOSED: &[usize] = &[1, 0];
const EACH_ROW: &[usize] = &[0];
const EACH_COLUMN: &[usize] = &[1];

const SQUARE: &[i64] = &[64, 64];

pub fn tests() -> Vec<Trial> {
    type Test = fn() -> Result<()>;
    let tests: [(&str, Test); 13] = [
        ("a_diamond_is_one_kernel", a_diamond_is_one_kernel),
        ("costly_arithmetic_is_not_repeated_behind_a_broadcast", costly_arithmetic_is_not_repeated),
        ("what_nothing_needs_is_not_computed_unless_it_asserts", dead_nodes),
        ("a_softmax_is_one_kernel_that_keeps_its_row", a_softmax_is_one_kernel),
        ("a_reader_of_other_rows_gets_a_kernel_of_its_own", other_rows_part),
        ("few_long_rows_are_split_among_blocks", few_long_rows_are_split),
        ("a_contraction_takes_in_its_operand's_view_and_its_tail", a_contraction_takes_its_tail),
        ("a_kernel_never_waits_for_its_own_reader", no_kernel_waits_for_its_reader),
        ("a_long_sum_is_cut_before_its_parameters_overflow", a_long_sum_is_cut),
        ("transpositions_do_not_multiply_the_arithmetic", transpositions_do_not_multiply),
        ("teams_are_whole_warps_of_either_size", teams_are_whole_warps),
        ("tiles_fit_every_chip", tiles_fit_every_chip),
        ("skinny_products_fill_the_machine", skinny_products_fill_the_machine),
    ];
    tests.into_iter().map(|(name, test)| trial(format!("offload::fusion::{name}"), test)).collect()
}

fn a_diamond_is_one_kernel() -> Result<()> {
    let mut model = Model::default();
    let input = model.input(SQUARE);
    let top = model.map(SQUARE, EXP, &[(input, SAME)]);
    let [left, right] = [(); 2].map(|()| model.map(SQUARE, ADD, &[(top, SAME)]));
    let bottom = model.map(SQUARE, ADD, &[(left, SAME), (right, SAME)]);
    let kernel = model.only_kernel(bottom)?;
    ensure!(kernel.members.len() == 2 && kernel.outputs == [bottom], "{kernel:?}");
    Ok(())
}

fn costly_arithmetic_is_not_repeated() -> Result<()> {
    for (cost, launches) in [(EXP, 1), (2 * EXP, 2)] {
        let mut model = Model::default();
        let input = model.input(&[64]);
        let row = model.map(&[64], cost, &[(input, EACH_ROW)]);
        let spread = model.map(SQUARE, ADD, &[(row, EACH_COLUMN)]);
        ensure!(model.kernels(&[spread]).len() == launches, "with a cost of {cost}");
    }
    Ok(())
}

fn dead_nodes() -> Result<()> {
    let mut model = Model::default();
    let input = model.input(SQUARE);
    model.map(&[64], ADD, &[(input, &[0, 0])]);
    let live = model.map(SQUARE, ADD, &[(input, SAME)]);
    ensure!(model.only_kernel(live)?.members.len() == 1);
    model.graph.nodes[0].has_effects = true;
    let causes: Vec<_> = model.kernels(&[live]).iter().map(|kernel| kernel.members[0].cause).collect();
    ensure!(causes == [Cause::HasEffects, Cause::Needed], "{causes:?}");
    Ok(())
}

fn a_softmax_is_one_kernel() -> Result<()> {
    let mut model = Model::default();
    let shares = model.softmax(100, 500);
    let kernel = model.only_kernel(shares)?;
    ensure!(kernel.outputs == [shares] && kernel.passes(&model.graph) == 3, "{kernel:?}");
    let schedule = Schedule::of(&model.graph, &kernel, &on("sm_90"));
    ensure!(matches!(&schedule, Schedule::Teams(teams) if teams.keeps_row), "{schedule:?}");
    Ok(())
}

fn other_rows_part() -> Result<()> {
    let mut model = Model::default();
    let input = model.input(SQUARE);
    let sums = model.reduce(&[64], &[64], &[(input, SAME)]);
    let both = model.map(SQUARE, ADD, &[(sums, EACH_ROW), (sums, EACH_COLUMN)]);
    let partings: Vec<_> = model.kernels(&[both]).iter().map(|kernel| kernel.parting).collect();
    ensure!(partings == [None, Some(Parting::OtherElements)], "{partings:?}");
    Ok(())
}

fn few_long_rows_are_split() -> Result<()> {
    let mut model = Model::default();
    let shares = model.softmax(2, 1 << 22);
    let kernels = model.kernels(&[shares]);
    ensure!(kernels.len() == 3 && kernels[1].parting == Some(Parting::SplitRows), "{kernels:?}");
    for kernel in &kernels[..2] {
        let schedule = Schedule::of(&model.graph, kernel, &on("sm_90"));
        ensure!(matches!(&schedule, Schedule::Teams(teams) if teams.parts >= 128), "{schedule:?}");
    }
    Ok(())
}

fn a_contraction_takes_its_tail() -> Result<()> {
    let mut model = Model::default();
    let [left, weights] = [(); 2].map(|()| model.input(SQUARE));
    let right = model.map(SQUARE, COPY, &[(weights, TRANSPOSED)]);
    let product = model.reduce(SQUARE, &[64], &[(left, &[0, 2]), (right, &[2, 1])]);
    let tail = model.map(SQUARE, EXP, &[(product, TRANSPOSED)]);
    let kernel = model.only_kernel(tail)?;
    ensure!(kernel.inputs == [left, weights] && kernel.outputs == [tail], "{kernel:?}");
    ensure!(matches!(Schedule::of(&model.graph, &kernel, &on("gfx942")), Schedule::Tiles(_)));
    Ok(())
}

fn no_kernel_waits_for_its_reader() -> Result<()> {
    let mut model = Model::default();
    let input = model.input(SQUARE);
    let first = model.map(SQUARE, EXP, &[(input, SAME)]);
    let product = model.reduce(SQUARE, &[64], &[(first, &[0, 2]), (first, &[2, 1])]);
    let sums = model.reduce(&[64], &[64], &[(product, SAME)]);
    let last = model.map(SQUARE, ADD, &[(first, SAME), (sums, EACH_ROW), (sums, EACH_COLUMN)]);
    let mut ready = vec![input];
    for kernel in model.kernels(&[last]) {
        ensure!(kernel.inputs.iter().all(|input| ready.contains(input)), "{kernel:?} comes too early");
        ready.extend(kernel.outputs);
    }
    ensure!(ready.contains(&last));
    Ok(())
}

fn a_long_sum_is_cut() -> Result<()> {
    // A memref of two dimensions takes 56 bytes of the 4,096.
    const MOST_TENSORS: usize = 73;
    let mut model = Model::default();
    let mut sum = model.input(SQUARE);
    for _ in 0..200 {
        let term = model.input(SQUARE);
        sum = model.map(SQUARE, ADD, &[(sum, SAME), (term, SAME)]);
    }
    let counts: Vec<_> =
        model.kernels(&[sum]).iter().map(|kernel| kernel.inputs.len() + kernel.outputs.len()).collect();
    ensure!(counts.len() <= 6 && counts.iter().all(|&count| count <= MOST_TENSORS), "{counts:?}");
    Ok(())
}

/// Each node adds the last to itself with two of eight dimensions swapped.
fn transpositions_do_not_multiply() -> Result<()> {
    let same: Vec<_> = (0..8).collect();
    let mut model = Model::default();
    let mut last = model.input(&[2; 8]);
    for step in 0..30 {
        let mut swapped = same.clone();
        swapped.swap(step % 7, step % 7 + 1);
        last = model.map(&[2; 8], ADD, &[(last, &same), (last, &swapped)]);
    }
    let steps: usize = model.kernels(&[last]).iter().map(Kernel::steps).sum();
    ensure!(steps <= 10 * 30, "30 ops became {steps} steps");
    Ok(())
}

const SIZES: [i64; 10] = [1, 2, 3, 9, 33, 64, 100, 1000, 5000, 1 << 20];

fn teams_are_whole_warps() -> Result<()> {
    for (rows, columns) in SIZES.into_iter().flat_map(|rows| SIZES.map(|columns| (rows, columns))) {
        for (loops, warp_size) in [(SAME, 32), (SAME, 64), (TRANSPOSED, 32), (TRANSPOSED, 64)] {
            let mut model = Model::default();
            let input = model.input(&[[rows, columns][loops[0]], [rows, columns][loops[1]]]);
            let sums = model.reduce(&[rows], &[columns], &[(input, loops)]);
            let kernel = model.only_kernel(sums)?;
            match Schedule::of(&model.graph, &kernel, &on(if warp_size == 32 { "sm_90" } else { "gfx942" })) {
                Schedule::Teams(teams) if teams.threads() % warp_size == 0 && teams.threads() <= 512 => {}
                Schedule::Threads(_) if columns <= 32 || rows >= 1 << 16 => {}
                other => bail!("{rows} rows of {columns} get {other:?}"),
            }
        }
    }
    Ok(())
}

fn tiles_fit_every_chip() -> Result<()> {
    use Element::*;
    let types = [(F16, F32), (F32, F32), (F64, F64), (I8, I32)];
    let products = types.map(|(factor, sum)| Some(Product { factor, sum, starts_at_zero: true }));
    for (m, n) in SIZES.into_iter().flat_map(|m| SIZES.map(|n| (m, n))) {
        for product in products.into_iter().chain([None]) {
            let (graph, kernel) = Model::matmul([m, n, 1000], product)?;
            for chip in ["sm_70", "sm_86", "sm_90", "gfx942", "gfx1100"] {
                let Schedule::Tiles(Tiles { tiling, .. }) = Schedule::of(&graph, &kernel, &on(chip)) else {
                    ensure!(m.min(n) < 4, "a product of {m} x {n} has no tiles");
                    continue;
                };
                let shared_bytes = (tiling.stages * tiling.layer_bytes()) as u64;
                let fits_twice = 2 * shared_bytes <= target(chip).limits().shared_bytes;
                ensure!(tiling.threads() <= 256 && fits_twice, "{m} x {n} on {chip}: {tiling:?}");
            }
        }
    }
    Ok(())
}

/// A small batch, a weight's gradient, and a square too small for the usual tiles.
fn skinny_products_fill_the_machine() -> Result<()> {
    let product = Product { factor: Element::F32, sum: Element::F32, starts_at_zero: true };
    for [m, n, k] in [[8, 4096, 4096], [16, 1024, 16384], [64, 64, 1 << 20], [256, 256, 4096]] {
        let (graph, kernel) = Model::matmul([m, n, k], Some(product))?;
        let Schedule::Tiles(Tiles { tiling, parts, .. }) = Schedule::of(&graph, &kernel, &on("sm_90")) else {
            bail!("{m} x {n} x {k} has no tiles");
        };
        let blocks = parts * m * n / (tiling.left.length() * tiling.right.length());
        ensure!(blocks >= 128, "{m} x {n} x {k} has {blocks} blocks: {tiling:?}");
    }
    Ok(())
}

/// A tensor, and the loop along each of its dimensions.
type Operand<'l> = (TensorId, &'l [usize]);

/// A graph of `f32` tensors.
#[derive(Default)]
struct Model {
    graph: Graph,
}

fn on(chip: &str) -> Options {
    Options { target: Some(target(chip)), ..Options::default() }
}

fn sizes(shape: &[i64]) -> Vec<Size> {
    shape.iter().copied().map(Size::constant).collect()
}

impl Model {
    fn input(&mut self, shape: &[i64]) -> TensorId {
        self.graph.add_input(sizes(shape), 4)
    }

    fn map(&mut self, shape: &[i64], cost: u32, operands: &[Operand<'_>]) -> TensorId {
        self.add(Node { shape: sizes(shape), cost, ..Node::default() }, operands)
    }

    fn reduce(&mut self, shape: &[i64], reduced: &[i64], operands: &[Operand<'_>]) -> TensorId {
        let node = Node { shape: sizes(shape), reduced: sizes(reduced), cost: ADD, ..Node::default() };
        self.add(Node { partial_bytes: Some(4), ..node }, operands)
    }

    fn add(&mut self, mut node: Node, operands: &[Operand<'_>]) -> TensorId {
        let counters = Index::counters(&node.loops());
        for &(tensor, loops) in operands {
            let subscripts = loops.iter().map(|&id| counters[id].clone()).collect();
            node.reads.push(Read { tensor, subscripts, role: Role::Input });
        }
        let id = self.graph.add_node(node, &[4]);
        self.graph.nodes[id].results[0]
    }

    fn softmax(&mut self, rows: i64, columns: i64) -> TensorId {
        let shape = &[rows, columns];
        let input = self.input(shape);
        let maxima = self.reduce(&[rows], &[columns], &[(input, SAME)]);
        let powers = self.map(shape, EXP, &[(input, SAME), (maxima, EACH_ROW)]);
        let sums = self.reduce(&[rows], &[columns], &[(powers, SAME)]);
        self.map(shape, ADD, &[(powers, SAME), (sums, EACH_ROW)])
    }

    fn matmul([m, n, k]: [i64; 3], product: Option<Product>) -> Result<(Graph, Kernel)> {
        let mut model = Self::default();
        let (left, right) = (model.input(&[m, k]), model.input(&[k, n]));
        let result = model.reduce(&[m, n], &[k], &[(left, &[0, 2]), (right, &[2, 1])]);
        model.graph.nodes[0].product = product;
        model.graph.tensors[result].element_bytes =
            product.map_or(4, |product| (product.sum.bits() / 8).into());
        let kernel = model.only_kernel(result)?;
        Ok((model.graph, kernel))
    }

    fn kernels(&mut self, needed: &[TensorId]) -> Vec<Kernel> {
        needed.iter().for_each(|&tensor| self.graph.tensors[tensor].is_needed = true);
        kernels(&self.graph)
    }

    fn only_kernel(&mut self, needed: TensorId) -> Result<Kernel> {
        let mut kernels = self.kernels(&[needed]);
        ensure!(kernels.len() == 1, "there are {} kernels: {kernels:?}", kernels.len());
        Ok(kernels.remove(0))
    }
}
