//! Random loads and stores of neighbouring elements, through views that overlap and may not be aligned, must do
//! what their sequential meaning does once they are joined.
//!
//! `WARPBOUND_RUNS=5000 cargo test --release --test suite runs::` tries that many programs.

use crate::support::{target, trial};
use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use libtest_mimic::Trial;
use std::fmt::Write;
use warpbound::run::Runner;

const CHIPS: [&str; 2] = ["sm_90", "gfx942"];
const PROGRAMS: u64 = 60;
const THREADS: usize = 4;
/// The elements that each thread has to itself. Its views start up to 16 apart, and it stays within 32 of each start.
const WINDOW: usize = 64;

/// An element type, with its bytes and its sum.
const ELEMENTS: [(&str, usize, &str); 6] = [
    ("f32", 4, "arith.addf"),
    ("f32", 4, "arith.subf"),
    ("f16", 2, "arith.subf"),
    ("i8", 1, "arith.addi"),
    ("i64", 8, "arith.subi"),
    ("index", 8, "arith.addi"),
];

pub fn tests() -> Vec<Trial> {
    let count = std::env::var("WARPBOUND_RUNS").ok().and_then(|text| text.parse().ok()).unwrap_or(PROGRAMS);
    vec![trial("runs::joined_accesses_keep_their_meaning", move || {
        let context = warpbound::context();
        let mut widened = 0;
        for seed in 0..count {
            let text = Program::generate(seed);
            let chip = CHIPS[seed as usize % CHIPS.len()];
            widened += u64::from(
                check(&context, &text, chip).with_context(|| format!("seed {seed} on {chip}:\n{text}"))?,
            );
        }
        ensure!(widened > count / 2, "only {widened} of {count} programs have a wide access");
        Ok(())
    })]
}

/// Gives whether the program has a wide access.
fn check(context: &warpbound::melior::Context, text: &str, chip: &str) -> Result<bool> {
    let mut module = warpbound::parse(context, text, "runs.mlir")?;
    let numbers: Vec<_> = (0..THREADS * WINDOW).map(|number| (number * 7 % 61).to_string()).collect();
    Runner::new(target(chip))
        .arguments(["0", &format!("={}", numbers.join(":"))])
        .strict(true)
        .check(&module)?;
    warpbound::lower(&mut module, target(chip))?;
    Ok(module.as_operation().to_string().contains("llvm.extractelement"))
}

struct Program {
    random: Rng,
    element: &'static str,
    bytes: usize,
    sum: &'static str,
    code: String,
    names: usize,
    /// Those that have been loaded or computed.
    values: Vec<String>,
}

impl Program {
    fn generate(seed: u64) -> String {
        let mut random = Rng::with_seed(seed);
        let (element, bytes, sum) = ELEMENTS[random.usize(..ELEMENTS.len())];
        let mut program =
            Self { random, element, bytes, sum, code: String::new(), names: 0, values: Vec::new() };
        program.write_views();
        program.line(format!("scf.forall (%t) in ({THREADS}) {{"));
        program.load_run();
        for _ in 0..program.random.usize(2..9) {
            match program.random.u32(..10) {
                0..3 => program.load_run(),
                3..6 => program.store_run(),
                6 | 7 => program.interleave(),
                8 => program.write_loop(),
                _ => program.store_maybe(),
            }
        }
        program.store_run();
        program.line("} {mapping = [#gpu.thread<x>]}\nreturn".into());
        program.finish()
    }

    fn ty(&self) -> String {
        format!("memref<{}x{}>", THREADS * WINDOW, self.element)
    }

    /// The argument is copied to a buffer of bytes and back, so that views can start anywhere in it.
    fn finish(&self) -> String {
        let ty = self.ty();
        let code = self.code.replace("return", &format!("memref.copy %v0, %data : {ty} to {ty}\nreturn"));
        format!("func.func @f(%zero: index, %data: {ty}) {{\n{code}}}\n")
    }

    fn write_views(&mut self) {
        let (ty, bytes) = (self.ty(), format!("memref<{}xi8>", (THREADS * WINDOW + 16) * self.bytes));
        self.line(format!("%bytes = memref.alloc() {{alignment = 16}} : {bytes}"));
        for view in [2, 1, 0] {
            let start = if view == 0 { 0 } else { [0, 0, 1, 2, 4, 8, 16][self.random.usize(..7)] };
            let mut shift = self.value(format!("arith.constant {} : index", start * self.bytes));
            let is_hidden = self.random.bool();
            if is_hidden {
                shift = self.value(format!("arith.addi {shift}, %zero : index"));
            }
            let plain = self.value(format!("memref.view %bytes[{shift}][] : {bytes} to {ty}"));
            let is_promised = is_hidden && (start * self.bytes).is_multiple_of(16) && self.random.bool();
            let alignment = if is_promised { 16 } else { self.bytes };
            self.line(format!("%v{view} = memref.assume_alignment {plain}, {alignment} : {ty}"));
            self.line(format!("memref.copy %data, %v{view} : {ty} to {ty}"));
        }
    }

    fn line(&mut self, text: String) {
        _ = writeln!(self.code, "{text}");
    }

    fn value(&mut self, op: String) -> String {
        self.names += 1;
        self.line(format!("%x{} = {op}", self.names));
        format!("%x{}", self.names)
    }

    /// The elements of a run in some view, mostly in order and aligned.
    fn run(&mut self, length: usize) -> Vec<String> {
        let view = self.random.usize(..3);
        let first = if self.random.u32(..4) == 0 {
            self.random.usize(..16)
        } else {
            self.random.usize(..=16 / length) * length
        };
        let mut places: Vec<_> = (first..first + length).collect();
        if self.random.u32(..4) == 0 {
            self.random.shuffle(&mut places);
        }
        let element = |place: usize| {
            let index = self.value(format!("affine.apply affine_map<(t) -> (t * {WINDOW} + {place})>(%t)"));
            format!("%v{view}[{index}] : {}", self.ty())
        };
        places.into_iter().map(element).collect()
    }

    fn any_length(&mut self) -> usize {
        [2, 3, 4, 4, 8, 8, 16][self.random.usize(..7)]
    }

    fn load(&mut self, element: &str) {
        let value = self.value(format!("memref.load {element}"));
        self.values.push(value);
    }

    /// Stores the sum of the value `back` from the last, and of some other.
    fn store(&mut self, element: &str, back: usize, other: usize) {
        let [first, second] =
            [back, other].map(|back| self.values[self.values.len() - 1 - back % self.values.len()].clone());
        let sum = self.value(format!("{} {first}, {second} : {}", self.sum, self.element));
        self.line(format!("memref.store {sum}, {element}"));
    }

    fn load_run(&mut self) {
        let length = self.any_length();
        self.run(length).iter().for_each(|element| self.load(element));
    }

    fn store_run(&mut self) {
        let length = self.any_length();
        let distance = [2, 4, 8, 5][self.random.usize(..4)];
        for (number, element) in self.run(length).iter().enumerate() {
            self.store(element, length - 1 - number, length - 1 - number + distance);
        }
    }

    fn interleave(&mut self) {
        let length = self.any_length();
        for (from, to) in self.run(length).iter().zip(self.run(length)) {
            self.load(from);
            self.store(&to, 0, length);
        }
    }

    fn write_loop(&mut self) {
        let length = self.any_length();
        let [zero, end, one] =
            [0, length, 1].map(|number| self.value(format!("arith.constant {number} : index")));
        self.line(format!("scf.for %k = {zero} to {end} step {one} {{"));
        let [from, to] = [(); 2].map(|()| {
            let (view, first) = (self.random.usize(..3), [0, 0, 1, 4, 8, 16][self.random.usize(..6)]);
            let index = self
                .value(format!("affine.apply affine_map<(t, k) -> (t * {WINDOW} + k + {first})>(%t, %k)"));
            format!("%v{view}[{index}] : {}", self.ty())
        });
        self.load(&from);
        self.store(&to, 0, 1);
        self.values.pop();
        self.line("}".into());
    }

    fn store_maybe(&mut self) {
        let element = self.run(1).remove(0);
        let is_first = self.value("arith.cmpi ne, %t, %zero : index".into());
        self.line(format!("scf.if {is_first} {{"));
        self.store(&element, 0, 1);
        self.line("}".into());
    }
}
