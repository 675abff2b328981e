//! Random graphs of linalg and tensor ops must do in the simulator what their sequential meaning does, with
//! no race, no fault, no refusal and no op on the host. A graph's seed also chooses its chip, its scale, and whether it is bufferized first.
//!
//! `WARPBOUND_FUZZ_GRAPHS=20000 cargo test --release --test suite offload::graphs` runs that many, from the
//! seed `WARPBOUND_FUZZ_SEED`, and prints a report. Until a graph has passed, it is in
//! `fuzz-failures/graph-SEED.mlir`, with its arguments in the first line.

mod displaced;
mod moves;
mod numbers;
mod structured;
mod writer;

use super::CHIPS;
use crate::support::{root, target, trial};
use anyhow::{Result, anyhow, bail, ensure};
use libtest_mimic::Trial;
use std::{
    env, fs,
    path::PathBuf,
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering},
    },
    thread,
};
use warpbound::{Diagnostic, melior::Context, run::Runner};
use writer::{Scale, Tensor, Writer};

const BATCHES: u64 = 3;
const BATCH_GRAPHS: u64 = 30;
/// The long mode stops after this many.
const MOST_FAILURES: usize = 12;

pub fn tests() -> Vec<Trial> {
    let setting =
        |name: &str| env::var(format!("WARPBOUND_FUZZ_{name}")).ok().and_then(|text| text.parse().ok());
    if let Some(count) = setting("GRAPHS") {
        let first = setting("SEED").unwrap_or(0);
        let threads = setting("THREADS")
            .unwrap_or(thread::available_parallelism().map_or(1, |cores| cores.get() as u64));
        return vec![trial("offload::graphs", move || {
            let tally = check_all(first..first + count, threads);
            let Tally { graphs, ops, launches, in_order, .. } = tally;
            println!("{graphs} graphs of {ops} ops agree, in {launches} launches");
            println!("none ran on the host; {in_order} that cannot be reordered ran on less than a warp");
            tally.verdict()
        })];
    }
    let batch = |batch: u64| {
        let seeds = batch * BATCH_GRAPHS..(batch + 1) * BATCH_GRAPHS;
        trial(format!("offload::graphs::batch_{batch}"), move || check_all(seeds, 1).verdict())
    };
    (0..BATCHES).map(batch).collect()
}

#[derive(Default)]
struct Tally {
    graphs: usize,
    ops: usize,
    launches: usize,
    /// The reductions that are not associative, and have few results.
    in_order: usize,
    failures: Vec<String>,
}

impl Tally {
    fn verdict(&self) -> Result<()> {
        ensure!(self.failures.is_empty(), "{}", self.failures.join("\n"));
        ensure!(self.launches > self.graphs / 2, "too little is offloaded");
        Ok(())
    }
}

fn check_all(seeds: std::ops::Range<u64>, threads: u64) -> Tally {
    let tally = Mutex::new(Tally::default());
    let next = AtomicU64::new(seeds.start);
    let work = || {
        let context = warpbound::context();
        loop {
            let seed = next.fetch_add(1, Ordering::Relaxed);
            if seed >= seeds.end || tally.lock().unwrap().failures.len() >= MOST_FAILURES {
                break;
            }
            let graph = Graph::generate(seed);
            let saved = graph.save().expect("a folder to write in");
            match graph.check(&context, &tally) {
                Ok(()) => _ = fs::remove_file(saved),
                Err(error) => tally.lock().unwrap().failures.push(format!("{}: {error:#}", saved.display())),
            }
        }
    };
    thread::scope(|scope| (0..threads).for_each(|_| _ = scope.spawn(work)));
    tally.into_inner().unwrap()
}

struct Graph {
    seed: u64,
    text: String,
    arguments: Vec<String>,
    ops: usize,
}

fn scale_of(seed: u64) -> Scale {
    match seed % 32 {
        31 => Scale::Huge,
        rest if rest % 2 == 1 => Scale::Wide,
        _ => Scale::Small,
    }
}

impl Graph {
    fn generate(seed: u64) -> Self {
        let mut writer = Writer::new(seed, scale_of(seed));
        let mut results = vec![writer.any_op()];
        for _ in 0..writer.random.usize(1..10) {
            // Most results are only read by later ops, or by nothing.
            if !writer.one_in(3) {
                results.pop();
            }
            results.push(writer.any_op());
        }
        results.extend(writer.one_in(4).then(|| writer.softmax()).flatten());
        let text = writer.finish(&results.iter().collect::<Vec<_>>());
        Self { seed, text, arguments: writer.arguments, ops: writer.ops }
    }

    fn chip(&self) -> &'static str {
        CHIPS[(self.seed % CHIPS.len() as u64) as usize]
    }

    fn is_on_memrefs(&self) -> bool {
        self.seed % 5 == 4
    }

    fn check(&self, context: &Context, tally: &Mutex<Tally>) -> Result<()> {
        let mut module = warpbound::parse(context, &self.text, "graph.mlir")?;
        if self.is_on_memrefs() {
            warpbound_schedule::bufferize(&mut warpbound_ir::Root::of(&mut module))
                .map_err(|_| anyhow!("stock cannot bufferize it"))?;
        }
        let runner = Runner::new(target(self.chip())).arguments(self.arguments.iter().map(String::as_str));
        let outcome = runner.strict(true).tolerance(1e-6).check(&module)?;
        let is_expected = |warning: &&Diagnostic| warning.message.contains("on one thread for each");
        if let Some(warning) = outcome.warnings.iter().find(|warning| !is_expected(warning)) {
            bail!("{warning}");
        }
        let mut tally = tally.lock().unwrap();
        tally.graphs += 1;
        tally.ops += self.ops;
        tally.launches += outcome.launches.len();
        tally.in_order += outcome.warnings.len();
        Ok(())
    }

    fn save(&self) -> std::io::Result<PathBuf> {
        let folder = root().join("fuzz-failures");
        fs::create_dir_all(&folder)?;
        let form = if self.is_on_memrefs() { "\n// It is bufferized first." } else { "" };
        let header = format!("// --chip {} --args {}{form}", self.chip(), self.arguments.join(","));
        let path = folder.join(format!("graph-{}.mlir", self.seed));
        fs::write(&path, format!("{header}\n{}", self.text))?;
        Ok(path)
    }
}

type AnyOp = fn(&mut Writer) -> Option<Tensor>;

/// Each kind of op, with how often it is tried.
const OPS: [(AnyOp, usize); 18] = [
    (Writer::elementwise, 6),
    (Writer::named_elementwise, 1),
    (Writer::transpose, 2),
    (Writer::reduction, 9),
    (Writer::contraction, 4),
    (Writer::window, 2),
    (Writer::gather, 2),
    (Writer::irregular, 1),
    (Writer::cast, 1),
    (Writer::collapse, 3),
    (Writer::expand, 3),
    (Writer::extract_slice, 2),
    (Writer::insert_slice, 2),
    (Writer::pad, 2),
    (Writer::concat, 2),
    (Writer::generate, 1),
    (Writer::extract, 1),
    (Writer::control, 1),
];

impl Writer {
    fn any_op(&mut self) -> Tensor {
        let ops: Vec<_> = OPS.iter().flat_map(|&(op, weight)| vec![op; weight]).collect();
        loop {
            if let Some(result) = self.pick(&ops)(self) {
                return result;
            }
        }
    }
}
