//! Generated chains of memref views, against a model of their own. The sequential meaning would
//! not do: it shares stock's lowering of views with the kernels.

use crate::support::{target, trial};
use anyhow::{Result, ensure};
use fastrand::Rng;
use libtest_mimic::Trial;
use std::fmt::Write;
use warpbound::run::Runner;

/// The input holds the position of each of its elements.
const ELEMENTS: i64 = 96;
const CHAINS: u64 = 60;

pub fn tests() -> Vec<Trial> {
    let batch = |(i, chip): (u64, &'static str)| {
        trial(format!("views::read_the_right_elements_on_{chip}"), move || {
            (i * CHAINS..(i + 1) * CHAINS).try_for_each(|seed| check(seed, chip))
        })
    };
    (0..).zip(["sm_90", "gfx942"]).map(batch).collect()
}

#[derive(Clone, Copy)]
struct Dim {
    size: i64,
    stride: i64,
    is_static: bool,
}

/// The last view, whose type gives no stride or offset, and the code that makes it.
struct Chain {
    random: Rng,
    code: String,
    values: usize,
    view: String,
    offset: i64,
    dims: Vec<Dim>,
}

fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    format!("[{}]", items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", "))
}

fn type_of(dims: &[Dim]) -> String {
    let shape: String =
        dims.iter().map(|dim| if dim.is_static { format!("{}x", dim.size) } else { "?x".into() }).collect();
    format!("memref<{shape}index, strided<{}, offset: ?>>", list(dims.iter().map(|_| "?")))
}

impl Chain {
    fn value(&mut self, op: String) -> String {
        self.values += 1;
        _ = writeln!(self.code, "%v{} = {op}", self.values);
        format!("%v{}", self.values)
    }

    /// A literal, or a value that the compiler cannot know.
    fn number(&mut self, number: i64, is_static: bool) -> String {
        if is_static {
            return number.to_string();
        }
        let constant = self.value(format!("arith.constant {number} : index"));
        self.value(format!("arith.addi {constant}, %zero : index"))
    }

    fn derive(&mut self, op: &str, operands: String, word: &str, dims: Vec<Dim>) {
        let types = format!("{} {word} {}", type_of(&self.dims), type_of(&dims));
        self.view = self.value(format!("memref.{op} {}{operands} : {types}", self.view));
        self.dims = dims;
    }

    fn slice(&mut self) {
        let (mut lists, mut dims) = ([const { Vec::new() }; 3], Vec::new());
        for (d, old) in self.dims.clone().into_iter().enumerate() {
            let step: i64 = [1, 1, 2, -1][self.random.usize(..4)];
            let size = if self.random.u8(..3) == 0 { 1 } else { (old.size - 1) / step.abs() + 1 };
            let slack = self.random.i64(0..old.size - (size - 1) * step.abs());
            let start = if step > 0 { slack } else { old.size - 1 - slack };
            let known = [(); 3].map(|()| self.random.u8(..4) > 0);
            for (i, number) in [start, size, step].into_iter().enumerate() {
                lists[i].push(self.number(number, known[i]));
            }
            self.offset += start * old.stride;
            let is_last_left = dims.is_empty() && d + 1 == self.dims.len();
            if size > 1 || !known[1] || is_last_left || self.random.bool() {
                dims.push(Dim { size, stride: step * old.stride, is_static: known[1] });
            }
        }
        self.derive("subview", lists.map(list).concat(), "to", dims);
    }

    fn expand(&mut self) {
        let (d, mut dims) = (self.random.usize(..self.dims.len()), self.dims.clone());
        let Dim { size, stride, is_static } = dims[d];
        let factors: Vec<_> = (1..=size).filter(|factor| size % factor == 0).collect();
        let inner = factors[self.random.usize(..factors.len())];
        let known = if is_static {
            [true; 2]
        } else {
            [[false; 2], [true, false], [false, true]][self.random.usize(..3)]
        };
        let outer = Dim { size: size / inner, stride: stride * inner, is_static: known[0] };
        dims.splice(d..=d, [outer, Dim { size: inner, stride, is_static: known[1] }]);
        let sizes: Vec<_> = dims.iter().map(|dim| self.number(dim.size, dim.is_static)).collect();
        self.derive(
            "expand_shape",
            format!("{} output_shape {}", groups(self.dims.len(), d), list(sizes)),
            "into",
            dims,
        );
    }

    fn collapse(&mut self) {
        let joins = |pair: &[Dim]| {
            pair[0].size == 1 || pair[1].size == 1 || pair[0].stride == pair[1].stride * pair[1].size
        };
        let places: Vec<_> = (0..self.dims.len() - 1).filter(|&d| joins(&self.dims[d..])).collect();
        let Some(d) = self.random.choice(places) else { return };
        let (mut dims, outer, inner) = (self.dims.clone(), self.dims[d], self.dims[d + 1]);
        let stride = if inner.size == 1 { outer.stride } else { inner.stride };
        dims.splice(
            d..=d + 1,
            [Dim { size: outer.size * inner.size, stride, is_static: outer.is_static && inner.is_static }],
        );
        self.derive("collapse_shape", groups(dims.len(), d), "into", dims);
    }

    /// The input's element at each position of the view, in row-major order.
    fn elements(&self) -> Vec<i64> {
        self.dims.iter().fold(vec![self.offset], |starts, dim| {
            starts.into_iter().flat_map(|start| (0..dim.size).map(move |i| start + i * dim.stride)).collect()
        })
    }
}

/// The reassociation in which dimension `pair` of the shorter shape is two of the longer.
fn groups(rank: usize, pair: usize) -> String {
    list((0..rank).map(|d| list(d + usize::from(d > pair)..=d + usize::from(d >= pair))))
}

fn check(seed: u64, chip: &str) -> Result<()> {
    let dims = [(2, 48), (4, 12), (12, 1)].map(|(size, stride)| Dim {
        size,
        stride,
        is_static: !(seed + size as u64 / 4).is_multiple_of(3),
    });
    let mut chain = Chain {
        random: Rng::with_seed(seed),
        code: String::new(),
        values: 0,
        view: "%input".into(),
        offset: 0,
        dims: dims.into(),
    };
    for _ in 0..chain.random.usize(1..=4) {
        [Chain::slice, Chain::slice, Chain::expand, Chain::collapse][chain.random.usize(..4)](&mut chain);
    }
    let (ty, rank, expected) = (type_of(&chain.dims), chain.dims.len(), chain.elements());
    let size = |d| {
        let position = chain.value(format!("arith.constant {d} : index"));
        chain.value(format!("memref.dim {}, {position} : {ty}", chain.view))
    };
    let sizes: Vec<_> = (0..rank).map(size).collect();
    let indices = list((0..rank).map(|d| format!("%at#{d}")));
    let split = |sizes: &[String]| {
        format!(
            "%at:{rank} = affine.delinearize_index %i into ({}) : {}",
            sizes.join(", "),
            vec!["index"; rank].join(", ")
        )
    };
    let constants: Vec<_> = chain.dims.iter().map(|dim| dim.size.to_string()).collect();
    // The index optimizer sees through the views of a load; a call needs their descriptor.
    let read = match chain.random.bool() {
        true => format!("{}\n%element = memref.load {}{indices} : {ty}", split(&sizes), chain.view),
        false => format!("%element = func.call @read({}, %i) : ({ty}, index) -> index", chain.view),
    };
    let (on_host, in_kernel) =
        if chain.random.u8(..4) == 0 { (&*chain.code, "") } else { ("", &*chain.code) };
    let (count, input, split) = (expected.len(), type_of(&dims), split(&constants));
    let source = format!(
        "func.func private @read(%view: {ty}, %i: index) -> index {{
           {split}
           %element = memref.load %view{indices} : {ty}
           return %element : index
         }}
         func.func @f(%input: {input}, %out: memref<{count}xindex>, %zero: index) {{
           {on_host}
           scf.forall (%i) in ({count}) {{
             {in_kernel}
             {read}
             memref.store %element, %out[%i] : memref<{count}xindex>
           }} {{mapping = [#gpu.thread<x>]}}
           return
         }}"
    );
    let positions = format!("2x4x12={}", (0..ELEMENTS).map(|n| n.to_string()).collect::<Vec<_>>().join(":"));
    let runner = Runner::new(target(chip)).arguments([&*positions, "=0", "0"]).strict(true);
    let context = warpbound::context();
    let run = || -> Result<_> {
        Ok(runner.check(&warpbound::parse(&context, &source, "views.mlir")?)?.arguments[1].to_vec())
    };
    let found = run().map_err(|error| error.context(source.clone()))?;
    ensure!(found.as_ref() == Some(&expected), "{found:?}, not {expected:?}, from\n{source}");
    Ok(())
}
