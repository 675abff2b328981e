//! Writes a nest as MLIR.

use super::{
    model::{MIXER, Shapes},
    program::{Arithmetic, BUFFERS, Combiner, Element, Expr, Loop, Node, Passing, Program, SYMBOLS, Term},
};
use std::collections::HashMap;

/// A module, whose entry takes each buffer and then each symbol.
pub struct Text {
    pub lines: Vec<String>,
    /// That of each loop, from 1.
    pub line_of_loop: Vec<u32>,
}

struct Printer<'p> {
    program: &'p Program,
    shapes: &'p Shapes,
    is_independent: &'p [bool],
    text: Text,
    /// How many loops are around the next line.
    depth: usize,
    temporaries: usize,
    scratch_types: HashMap<usize, String>,
}

pub fn write(program: &Program, shapes: &Shapes, is_independent: &[bool]) -> Text {
    let text = Text { lines: Vec::new(), line_of_loop: vec![0; program.loops] };
    let scratch_types = HashMap::new();
    let mut printer =
        Printer { program, shapes, is_independent, text, depth: 0, temporaries: 0, scratch_types };
    printer.module();
    printer.text
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

/// How an expression names its inputs.
#[derive(Clone, Copy)]
enum Names {
    InMap,
    Values,
}

fn spell(expr: &Expr, names: Names) -> String {
    match (expr, names) {
        (Expr::Number(number), _) => number.to_string(),
        (Expr::Counter(depth), Names::InMap) => format!("d{depth}"),
        (Expr::Counter(depth), Names::Values) => format!("%i{depth}"),
        (Expr::Symbol(symbol), Names::InMap) => format!("s{symbol}"),
        (Expr::Symbol(symbol), Names::Values) => format!("symbol(%n{symbol})"),
        (Expr::Binary(arithmetic, operands), _) => {
            let sign = match arithmetic {
                Arithmetic::Add => "+",
                Arithmetic::Mul => "*",
                Arithmetic::Mod => "mod",
                Arithmetic::FloorDiv => "floordiv",
                Arithmetic::CeilDiv => "ceildiv",
            };
            format!("({} {sign} {})", spell(&operands[0], names), spell(&operands[1], names))
        }
    }
}

fn memref(shape: &[i64], has_run_time_shape: bool, layout: &str) -> String {
    let size = |size: &i64| if has_run_time_shape { "?x".to_owned() } else { format!("{size}x") };
    format!("memref<{}i32{layout}>", shape.iter().map(size).collect::<String>())
}

impl Printer<'_> {
    fn line(&mut self, text: String) {
        self.text.lines.push("  ".repeat(self.depth + 1) + &text);
    }

    /// Writes an op with one result, and gives the name of that.
    fn define(&mut self, op: String) -> String {
        self.temporaries += 1;
        let name = format!("%t{}", self.temporaries);
        self.line(format!("{name} = {op}"));
        name
    }

    /// As the nest sees it.
    fn type_of(&self, buffer: usize) -> String {
        let shape = &self.shapes.sizes[buffer];
        if buffer > 1 || !matches!(self.program.passing, Passing::Overlapping(_)) {
            return memref(shape, self.program.has_run_time_shapes, "");
        }
        let strides = list((1..=shape.len()).map(|axis| shape[axis..].iter().product::<i64>().to_string()));
        memref(shape, false, &format!(", strided<[{strides}], offset: ?>"))
    }

    fn module(&mut self) {
        let mark = if self.program.passing == Passing::Unaliased { " {llvm.noalias}" } else { "" };
        let symbols = list((0..SYMBOLS).map(|symbol| format!("%n{symbol}: index")));
        let parameters =
            list((0..BUFFERS).map(|buffer| format!("%m{buffer}: {}{mark}", self.type_of(buffer))));
        self.text.lines.push(format!("func.func @nest({parameters}, {symbols}) {{"));
        self.line("%zero = arith.constant 0 : i32".into());
        self.line(format!("%mixer = arith.constant {MIXER} : i32"));
        self.block(&self.program.body);
        self.text.lines.extend(["  return".into(), "}".into()]);
        if let Passing::Overlapping(rows) = self.program.passing {
            self.caller(rows, &symbols);
        }
    }

    /// Passes two views of its first argument, and ignores its second.
    fn caller(&mut self, rows: i64, symbols: &str) {
        let shape = &self.shapes.sizes[0];
        let whole = memref(&self.shapes.of_argument(self.program, 0), false, "");
        let others = list((2..BUFFERS).map(|buffer| format!("%m{buffer}: {}", self.type_of(buffer))));
        let unused = memref(shape, false, "");
        self.text
            .lines
            .push(format!("func.func @main(%both: {whole}, %unused: {unused}, {others}, {symbols}) {{"));
        for (buffer, row) in [0, rows].into_iter().enumerate() {
            let first = self.define(format!("arith.constant {row} : index"));
            let offsets = first + &", 0".repeat(shape.len() - 1);
            let (steps, view) = (vec![1; shape.len()], self.type_of(buffer));
            self.line(format!(
                "%m{buffer} = memref.subview %both[{offsets}] {shape:?} {steps:?} : {whole} to {view}"
            ));
        }
        let buffers = list((0..BUFFERS).map(|buffer| format!("%m{buffer}")));
        let types = list((0..BUFFERS).map(|buffer| self.type_of(buffer)));
        self.line(format!("call @nest({buffers}, %n0, %n1) : ({types}, index, index) -> ()"));
        self.text.lines.extend(["  return".into(), "}".into()]);
    }

    fn block(&mut self, nodes: &[Node]) {
        for node in nodes {
            match node {
                Node::Store { to, value } => {
                    let value = self.value(value);
                    self.line(format!("affine.store {value}, {}", self.element(to)));
                }
                Node::Let { name, value } => {
                    let value = self.value(value);
                    self.line(format!("%v{name} = arith.addi {value}, %zero : i32"));
                }
                Node::Scratch { name, length, value } => self.scratch(*name, *length, value),
                Node::If { test, is_equality, then, otherwise } => {
                    let (test, sign) = (spell(test, Names::InMap), if *is_equality { "==" } else { ">=" });
                    self.line(format!(
                        "affine.if {} {{",
                        self.applied("affine_set", &format!(": ({test} {sign} 0)"))
                    ));
                    self.block(then);
                    self.line("} else {".into());
                    self.block(otherwise);
                    self.line("}".into());
                }
                Node::Loop(each) => self.repeat(each),
            }
        }
    }

    /// A map or set of all counters and symbols, with its operands.
    fn applied(&self, kind: &str, body: &str) -> String {
        let inputs = |prefix: &str| list((0..self.depth).map(|depth| format!("{prefix}{depth}")));
        format!("{kind}<({})[s0, s1] {body}>({})[%n0, %n1]", inputs("d"), inputs("%i"))
    }

    fn scratch(&mut self, name: usize, length: i64, value: &[Term]) {
        let (value, ty) = (self.value(value), memref(&[length], false, ""));
        self.line(format!("%v{name} = memref.alloca() : {ty}"));
        self.line(format!("affine.for %k = 0 to {length} {{"));
        let index = self.define("arith.index_cast %k : index to i32".into());
        let element = self.define(format!("arith.xori {value}, {index} : i32"));
        self.line(format!("affine.store {element}, %v{name}[%k] : {ty}"));
        self.line("}".into());
        self.scratch_types.insert(name, ty);
    }

    fn repeat(&mut self, each: &Loop) {
        let (counter, step) = (format!("%i{}", self.depth), each.step);
        let bounds = |bounds: &[Expr], names| list(bounds.iter().map(|bound| spell(bound, names)));
        let result =
            each.carried.as_ref().map(|carried| format!("%v{} = ", carried.name)).unwrap_or_default();
        let combiner = each.carried.as_ref().map(|carried| carried.combiner);
        let is_declared = each.may_be_declared
            && self.is_independent[each.id]
            && matches!(combiner, None | Some(Combiner::Add));
        self.line(if is_declared {
            let (lower, upper) = (bounds(&each.lower, Names::Values), bounds(&each.upper, Names::Values));
            let reduces = if combiner.is_some() { "reduce (\"addi\") -> i32 " } else { "" };
            format!("{result}affine.parallel ({counter}) = (max({lower})) to (min({upper})) step ({step}) {reduces}{{")
        } else {
            let map = |list| self.applied("affine_map", &format!("-> ({})", bounds(list, Names::InMap)));
            let (lower, upper) = (map(&each.lower), map(&each.upper));
            let carries = if combiner.is_some() { format!("iter_args(%c{} = %zero) -> i32 ", each.id) } else { String::new() };
            format!("{result}affine.for {counter} = max {lower} to min {upper} step {step} {carries}{{")
        });
        self.text.line_of_loop[each.id] = self.text.lines.len() as u32;

        self.depth += 1;
        self.block(&each.body);
        if let Some(carried) = &each.carried {
            let mut value = self.value(&carried.value);
            if !is_declared {
                let op = match carried.combiner {
                    Combiner::Add => "addi",
                    Combiner::Xor => "xori",
                    Combiner::Greatest => "maxsi",
                    Combiner::Subtract => "subi",
                };
                value = self.define(format!("arith.{op} {value}, %c{} : i32", each.id));
            }
            self.line(format!("affine.yield {value} : i32"));
        }
        self.depth -= 1;
        self.line("}".into());
    }

    fn value(&mut self, terms: &[Term]) -> String {
        let mut value = None;
        for term in terms {
            let term = match term {
                Term::Load(element) => self.define(format!("affine.load {}", self.element(element))),
                Term::Counter(depth) => self.define(format!("arith.index_cast %i{depth} : index to i32")),
                Term::Named(name) => format!("%v{name}"),
                Term::Scratch { name, index } => self.define(format!(
                    "affine.load %v{name}[{}] : {}",
                    spell(index, Names::Values),
                    self.scratch_types[name]
                )),
            };
            value = Some(match value {
                Some(so_far) => {
                    let scaled = self.define(format!("arith.muli {so_far}, %mixer : i32"));
                    self.define(format!("arith.addi {scaled}, {term} : i32"))
                }
                None => term,
            });
        }
        value.expect("a value has a term")
    }

    fn element(&self, Element { buffer, subscripts }: &Element) -> String {
        let shifted = subscripts
            .iter()
            .zip(&self.shapes.least[*buffer])
            .map(|(subscript, least)| subscript.clone().plus(-least));
        format!(
            "%m{buffer}[{}] : {}",
            list(shifted.map(|subscript| spell(&subscript, Names::Values))),
            self.type_of(*buffer)
        )
    }
}
