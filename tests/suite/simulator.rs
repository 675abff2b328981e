//! The simulator and `warpbound run`. Kernels here are lowered by stock MLIR, so that planted faults
//! reach the simulator.

mod command;
mod faults;
mod lanes;
mod programs;
mod races;

use crate::support::target;
use libtest_mimic::{Failed, Trial};
use warpbound::{
    Target,
    melior::{pass::PassManager, utility::parse_pass_pipeline},
    run::{self, Outcome, Runner},
};

pub type Test = fn() -> Result<(), Failed>;

/// Trials named after these functions.
macro_rules! trials {
    ($prefix:literal: $($test:ident),* $(,)?) => {
        vec![$(libtest_mimic::Trial::test(concat!($prefix, "::", stringify!($test)), $test as $crate::simulator::Test)),*]
    };
}
pub(crate) use trials;

pub fn tests() -> Vec<Trial> {
    [faults::tests(), lanes::tests(), programs::tests(), races::tests(), command::tests()]
        .into_iter()
        .flatten()
        .collect()
}

fn stock_conversion(target: Target) -> String {
    let convert = if target.is_amd() {
        format!("convert-gpu-to-rocdl{{chipset={target}}}")
    } else {
        "convert-gpu-to-nvvm".into()
    };
    format!(
        "gpu.module(expand-strided-metadata,lower-affine,convert-scf-to-cf,{convert},reconcile-unrealized-casts)"
    )
}

/// Runs a source after these stock passes.
fn run_after(passes: &str, source: &str, runner: &Runner) -> Result<Outcome, run::Error> {
    let context = warpbound::context();
    let mut module =
        warpbound::parse(&context, source, "test.mlir").unwrap_or_else(|error| panic!("{error}\n{source}"));
    let manager = PassManager::new(&context);
    parse_pass_pipeline(manager.as_operation_pass_manager(), &format!("builtin.module({passes})"))
        .expect("a pipeline");
    manager.run(&mut module).expect("stock passes to succeed");
    runner.run(&module)
}

/// A kernel `@k(%out)` that two blocks run.
#[derive(Clone, Copy)]
struct Kernel {
    chip: &'static str,
    threads: u32,
    /// Its dynamic shared memory.
    shared_bytes: u32,
    attributes: &'static str,
    /// Functions and globals beside it.
    neighbours: &'static str,
    /// It may use `%t` and `%i`, its thread id as `i32` and `index`; `%c0` and such; and `%all`.
    body: &'static str,
}

const KERNEL: Kernel =
    Kernel { chip: "sm_90", threads: 64, shared_bytes: 0, attributes: "", neighbours: "", body: "" };

impl Kernel {
    fn source(self) -> String {
        let Self { threads, shared_bytes, attributes, neighbours, body, .. } = self;
        let constants = [0, 1, 2, 3, 4, 16, 31, 32, 64]
            .map(|n| format!("%c{n} = arith.constant {n} : i32 %i{n} = arith.constant {n} : index"));
        // Stock lowering drops what is unused.
        let keep = if body.contains("%x = ") { "llvm.call @keep(%x) : (i32) -> ()" } else { "" };
        format!(
            "module attributes {{gpu.container_module}} {{
               gpu.module @kernels {{
                 llvm.func @keep(%value: i32) {{ llvm.return }}
                 {neighbours}
                 gpu.func @k(%out: memref<128xi32>) kernel attributes {{{attributes}}} {{
                   {}
                   %all = arith.constant -1 : i32
                   %i = gpu.thread_id x
                   %t = arith.index_cast %i : index to i32
                   {body}
                   {keep}
                   gpu.return
                 }}
               }}
               func.func @main(%out: memref<128xi32>) {{
                 %one = arith.constant 1 : index
                 %two = arith.constant 2 : index
                 %n = arith.constant {threads} : index
                 %bytes = arith.constant {shared_bytes} : i32
                 gpu.launch_func @kernels::@k blocks in (%two, %one, %one) threads in (%n, %one, %one)
                   dynamic_shared_memory_size %bytes args(%out : memref<128xi32>)
                 return
               }}
             }}",
            constants.join(" ")
        )
    }

    fn run(self) -> Result<Outcome, run::Error> {
        let target = target(self.chip);
        let runner = Runner::new(target).argument("=0").strict(true).max_steps(2_000_000);
        run_after(&stock_conversion(target), &self.source(), &runner)
    }
}
