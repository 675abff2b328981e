//! `vector.print` in device code, for which stock calls a library that only the host has.

use super::parts::{Coordinate, extract, shape_of};
use warpbound_ir::{Builder, Diagnostic, Value};
use warpbound_ops::{
    OpKind, gpu,
    prelude::*,
    vector::{self, PrintPunctuation},
};

/// NVIDIA's `printf` takes no more.
const MOST_ARGUMENTS: usize = 32;

/// Prints the text that the host's library would, with `gpu.printf`.
pub fn print_by_format(print: vector::Print<'_>) -> Result<(), Diagnostic<'_>> {
    if !print.ancestors().any(|op| op.is::<gpu::Module>()) {
        return Ok(());
    }
    let mut printer = Printer { at: Builder::before(*print), format: String::new(), arguments: Vec::new() };
    if let Some(source) = print.source() {
        if source.ty().scalar().scalar_bits().is_none_or(|bits| bits > u64::BITS) {
            return Err(print.error("device code can only print numbers of at most 64 bits"));
        }
        printer.add_value(source);
    }
    match print.string_literal() {
        Some(text) => printer.format += &text.replace('%', "%%"),
        None => printer.format += spell(print.punctuation().unwrap_or(PrintPunctuation::NewLine)),
    }
    printer.flush();
    print.erase();
    Ok(())
}

fn spell(punctuation: PrintPunctuation) -> &'static str {
    match punctuation {
        PrintPunctuation::NoPunctuation => "",
        PrintPunctuation::NewLine => "\n",
        PrintPunctuation::Comma => ", ",
        PrintPunctuation::Open => "( ",
        PrintPunctuation::Close => " )",
    }
}

/// Gathers the format and arguments of the next `gpu.printf`.
struct Printer<'a> {
    at: Builder<'a>,
    format: String,
    arguments: Vec<Value<'a>>,
}

impl<'a> Printer<'a> {
    fn add_value(&mut self, value: Value<'a>) {
        if value.ty().vector().is_none() {
            return self.add_scalar(value);
        }
        self.format += spell(PrintPunctuation::Open);
        match shape_of(value).first() {
            None => self.add_scalar(extract(self.at, value, &[])),
            Some(&rows) => {
                for row in 0..rows {
                    if row > 0 {
                        self.format += spell(PrintPunctuation::Comma);
                    }
                    self.add_value(extract(self.at, value, &[Coordinate::Constant(row)]));
                }
            }
        }
        self.format += spell(PrintPunctuation::Close);
    }

    fn add_scalar(&mut self, scalar: Value<'a>) {
        if self.arguments.len() == MOST_ARGUMENTS {
            self.flush();
        }
        let at = self.at;
        let ty = scalar.ty();
        let Some(bits) = ty.int_bits() else {
            self.format += "%g";
            return self.arguments.push(at.convert(OpKind::ArithExtf, scalar, at.context.parse_type("f64")));
        };

        let word = at.context.int(u64::BITS);
        let signless = if ty.is_signless() { scalar } else { at.bridge(scalar, at.context.int(bits)) };
        let is_unsigned = ty == at.context.parse_type(&format!("ui{bits}"));
        if ty.is_index() || bits == 1 || is_unsigned {
            self.format += "%llu";
            self.arguments.push(at.resize_unsigned(signless, word));
        } else {
            self.format += "%lld";
            self.arguments.push(at.convert(OpKind::ArithExtsi, signless, word));
        }
    }

    fn flush(&mut self) {
        if !self.format.is_empty() {
            gpu::Printf::new(self.at, &self.arguments, &self.format).build();
        }
        self.format.clear();
        self.arguments.clear();
    }
}
