//! Puts many cases into one kernel, in which each thread takes one trial of each, and judges its results.

use crate::conformance::numbers::Type;
use anyhow::{Context, Result, ensure};
use std::fmt::Write;
use warpbound::run::{Array, Outcome};

/// What `Case::code` calls the operands.
const OPERANDS: [&str; 3] = ["%a", "%b", "%c"];

/// A value is passed as its low and high 64 bits.
const WORDS: usize = 2;

/// One op at one choice of types.
pub struct Case {
    /// Makes `%r` of [`OPERANDS`]. `FIRST`, `LAST` and `OUT` stand for the types of the first and last
    /// operand and of the result.
    code: String,
    operands: Vec<Type>,
    result: Type,
    trials: Vec<Trial>,
    /// How far a float may be off, relative to its size.
    tolerance: f64,
}

/// Operands, and the right result for them.
struct Trial {
    operands: Vec<u128>,
    expected: u128,
}

impl Case {
    /// Tries each combination of its operands' samples for which `reference` defines a result.
    pub fn new(
        code: String,
        operands: &[Type],
        result: Type,
        reference: impl Fn(&[u128]) -> Option<u128>,
    ) -> Self {
        let samples: Vec<_> = operands.iter().map(|ty| ty.samples()).collect();
        Self::with_samples(code, operands, result, &samples, reference)
    }

    /// [`Self::new`], with other samples for each operand.
    pub fn with_samples(
        code: String,
        operands: &[Type],
        result: Type,
        samples: &[Vec<u128>],
        reference: impl Fn(&[u128]) -> Option<u128>,
    ) -> Self {
        let mut combinations = vec![Vec::new()];
        for choices in samples {
            let extend = |so_far: &Vec<u128>| {
                choices.iter().map(|&next| [&so_far[..], &[next]].concat()).collect::<Vec<_>>()
            };
            combinations = combinations.iter().flat_map(extend).collect();
        }
        let trial =
            |operands: Vec<u128>| Some(Trial { expected: result.wrap(reference(&operands)?), operands });
        let trials: Vec<_> = combinations.into_iter().filter_map(trial).collect();
        assert!(!trials.is_empty(), "{code} has nothing to try");
        Self { code, operands: operands.to_vec(), result, trials, tolerance: 0.0 }
    }

    /// Lets a float be off by this much of its size.
    pub fn within(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Its trials repeat, up to the length of the kernel's longest case.
    fn trial(&self, column: usize) -> &Trial {
        &self.trials[column % self.trials.len()]
    }

    fn accepts(&self, actual: u128, expected: u128) -> bool {
        if let Type::Complex(part) = self.result {
            let [found, wanted] = [actual, expected].map(|code| part.split(code));
            let error = (found[0] - wanted[0]).hypot(found[1] - wanted[1]);
            return actual == expected || error <= self.tolerance * wanted[0].hypot(wanted[1]);
        }
        let Type::Float(float) = self.result else { return actual == expected };
        let (found, wanted) = (float.value(actual), float.value(expected));
        let is_near = self.tolerance > 0.0
            && wanted.is_finite()
            && (found - wanted).abs() <= self.tolerance * wanted.abs();
        actual == expected || (found.is_nan() && wanted.is_nan()) || is_near
    }

    fn spell(&self, shape: Shape) -> String {
        let spell = |ty: Option<&Type>| shape.of(*ty.unwrap_or(&self.result));
        let code = self.code.replace("FIRST", &spell(self.operands.first()));
        code.replace("LAST", &spell(self.operands.last())).replace("OUT", &shape.of(self.result))
    }

    /// `index` and `complex` have no vectors, and a constant's spelling depends on its shape.
    pub fn takes_vectors(&self) -> bool {
        !self.code.contains("= index.") && !self.code.contains("= complex.") && !self.operands.is_empty()
    }
}

/// What each op works on.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Scalar,
    /// A vector of two.
    Pair,
}

impl Shape {
    fn lanes(self) -> usize {
        match self {
            Self::Scalar => 1,
            Self::Pair => 2,
        }
    }

    fn of(self, ty: Type) -> String {
        match self {
            Self::Scalar => ty.to_string(),
            Self::Pair => format!("vector<2x{ty}>"),
        }
    }

    /// The op that converts between a type and the integer of its bits.
    fn reinterpret(self, value: &str, from: Type, to: Type) -> String {
        let name = match (from, to) {
            (Type::Index, _) | (_, Type::Index) => "arith.index_cast",
            (Type::Complex(_), _) | (_, Type::Complex(_)) => "complex.bitcast",
            _ => "arith.bitcast",
        };
        format!("{name} {value} : {} to {}", self.of(from), self.of(to))
    }
}

/// A function of two buffers, with a row for each word of each operand or result and a column for each trial.
pub struct Kernel {
    cases: Vec<Case>,
    shape: Shape,
    columns: usize,
}

impl Kernel {
    pub fn new(cases: Vec<Case>, shape: Shape) -> Self {
        let longest = cases.iter().map(|case| case.trials.len()).max().unwrap_or(1);
        Self { cases, shape, columns: longest.next_multiple_of(shape.lanes()) }
    }

    pub fn source(&self) -> String {
        let mut body = Body { shape: self.shape, text: String::new(), values: 0 };
        let mut input_row = 0;
        for (number, case) in self.cases.iter().enumerate() {
            let mut code = case.spell(self.shape).replace("%r", &format!("%r{number}"));
            code = code.replace("%unused", &format!("%unused{number}"));
            for (name, &ty) in OPERANDS.iter().zip(&case.operands) {
                code = code.replace(name, &body.load(input_row, ty));
                input_row += WORDS;
            }
            _ = writeln!(body.text, "{code}");
            body.store(&format!("%r{number}"), number * WORDS, case.result);
        }
        let Self { columns, .. } = self;
        let lanes = self.shape.lanes();
        format!(
            "!buffer = memref<?x{columns}xi64>
            func.func @main(%in: !buffer, %out: !buffer) {{
              scf.forall (%column) = (0) to ({columns}) step ({lanes}) {{
                {}
              }} {{mapping = [#gpu.thread<x>]}}
              return
            }}",
            body.text
        )
    }

    pub fn arguments(&self) -> Result<[Array; 2]> {
        let mut inputs = Vec::new();
        for case in &self.cases {
            for operand in 0..case.operands.len() {
                for word in 0..WORDS {
                    let word_of = |column| (case.trial(column).operands[operand] >> (64 * word)) as i64;
                    inputs.extend((0..self.columns).map(word_of));
                }
            }
        }
        let outputs = vec![0i64; self.cases.len() * WORDS * self.columns];
        let array = |words: &[i64]| Array::new(&[words.len() / self.columns, self.columns], words);
        Ok([array(&inputs)?, array(&outputs)?])
    }

    /// Fails with the first wrong result of each case that has one.
    pub fn judge(&self, outcome: &Outcome) -> Result<()> {
        let outputs: Vec<i64> = outcome.arguments[1].to_vec().context("the results are no integers")?;
        let mut wrong = String::new();
        for (case, rows) in self.cases.iter().zip(outputs.chunks(WORDS * self.columns)) {
            let word = |position: usize| u128::from(rows[position] as u64);
            for (column, Trial { operands, expected }) in case.trials.iter().enumerate() {
                let actual = word(column) | word(self.columns + column) << 64;
                if !case.accepts(actual, *expected) {
                    let code = case.spell(self.shape);
                    _ = writeln!(wrong, "{code} of {operands:x?} gives {actual:x}, not {expected:x}");
                    break;
                }
            }
        }
        ensure!(wrong.is_empty(), "{wrong}");
        Ok(())
    }
}

/// The ops of a kernel's loop.
struct Body {
    shape: Shape,
    text: String,
    /// How many values have been named.
    values: usize,
}

impl Body {
    fn value(&mut self, op: String) -> String {
        self.values += 1;
        _ = writeln!(self.text, "%v{} = {op}", self.values);
        format!("%v{}", self.values)
    }

    /// Reads an operand from the rows that start at `row`.
    fn load(&mut self, row: usize, ty: Type) -> String {
        let integer = Type::Int(ty.bits());
        let low = self.load_word(row);
        let mut bits = self.resize(low, 64, ty.bits());
        if ty.bits() > 64 {
            let high = self.load_word(row + 1);
            let high = self.resize(high, 64, ty.bits());
            let high = self.shift_by_word("shli", &high, integer);
            bits = self.value(format!("arith.ori {bits}, {high} : {}", self.shape.of(integer)));
        }
        self.value(self.shape.reinterpret(&bits, integer, ty))
    }

    /// Writes a result to the rows that start at `row`.
    fn store(&mut self, value: &str, row: usize, ty: Type) {
        let integer = Type::Int(ty.bits());
        let bits = self.value(self.shape.reinterpret(value, ty, integer));
        let low = self.resize(bits.clone(), ty.bits(), 64);
        self.store_word(&low, row);
        if ty.bits() > 64 {
            let high = self.shift_by_word("shrui", &bits, integer);
            let high = self.resize(high, ty.bits(), 64);
            self.store_word(&high, row + 1);
        }
    }

    fn load_word(&mut self, row: usize) -> String {
        let row = self.value(format!("arith.constant {row} : index"));
        self.value(match self.shape {
            Shape::Scalar => format!("memref.load %in[{row}, %column] : !buffer"),
            Shape::Pair => format!("vector.load %in[{row}, %column] : !buffer, vector<2xi64>"),
        })
    }

    fn store_word(&mut self, word: &str, row: usize) {
        let row = self.value(format!("arith.constant {row} : index"));
        _ = match self.shape {
            Shape::Scalar => writeln!(self.text, "memref.store {word}, %out[{row}, %column] : !buffer"),
            Shape::Pair => {
                writeln!(self.text, "vector.store {word}, %out[{row}, %column] : !buffer, vector<2xi64>")
            }
        };
    }

    fn resize(&mut self, value: String, from: u32, to: u32) -> String {
        if from == to {
            return value;
        }
        let name = if from < to { "extui" } else { "trunci" };
        let [from, to] = [from, to].map(|bits| self.shape.of(Type::Int(bits)));
        self.value(format!("arith.{name} {value} : {from} to {to}"))
    }

    fn shift_by_word(&mut self, name: &str, value: &str, ty: Type) -> String {
        let ty = self.shape.of(ty);
        let literal = if self.shape == Shape::Scalar { "64" } else { "dense<64>" };
        let distance = self.value(format!("arith.constant {literal} : {ty}"));
        self.value(format!("arith.{name} {value}, {distance} : {ty}"))
    }
}
