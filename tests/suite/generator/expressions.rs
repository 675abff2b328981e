//! Index expressions. Each value's bounds are tracked, so that no operation is undefined and each
//! assumption is true.

use super::{Generator, Scope};
use std::fmt;

const PREDICATES: [&str; 10] = ["slt", "ult", "eq", "ne", "sle", "sgt", "sge", "ule", "ugt", "uge"];
/// Affine arithmetic must not overflow, so its operands stay within this.
const TAME: i64 = 1 << 36;

/// An `index` value and its inclusive bounds.
#[derive(Clone)]
pub struct Number {
    pub name: String,
    pub low: i64,
    pub high: i64,
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl Number {
    pub fn new(name: impl Into<String>, low: i64, high: i64) -> Self {
        Self { name: name.into(), low, high }
    }

    pub fn any(name: String) -> Self {
        Self::new(name, i64::MIN, i64::MAX)
    }

    /// The result of an operation that is monotone in each operand, unless it overflows.
    fn between(name: String, a: &Self, b: &Self, op: impl Fn(i64, i64) -> Option<i64>) -> Self {
        let corners = [op(a.low, b.low), op(a.low, b.high), op(a.high, b.low), op(a.high, b.high)];
        match (corners.into_iter().min().flatten(), corners.into_iter().max().flatten()) {
            (Some(low), Some(high)) => Self::new(name, low, high),
            _ => Self::any(name),
        }
    }

    fn is_tame(&self) -> bool {
        -TAME <= self.low && self.high <= TAME
    }
}

/// An affine expression of `d0` and `d1`, with bounds.
type Affine = Number;

impl Generator {
    pub(super) fn constant(&mut self, value: i64) -> Number {
        Number::new(self.value(format!("arith.constant {value} : index")), value, value)
    }

    /// A value near a limit of a narrower type.
    pub(super) fn landmark(&mut self) -> i64 {
        let limit = self.choices.pick(&[
            0,
            1 << 16,
            1 << 24,
            1 << 31,
            1 << 32,
            -(1 << 31),
            1 << 15,
            1 << 23,
            -(1 << 32),
        ]);
        let reach = self.choices.pick(&[2, 40, 1100]);
        limit + 2 - self.choices.between(0, reach)
    }

    fn divisor(&mut self) -> i64 {
        match self.choices.between(0, 9) {
            0..5 => self.choices.between(1, 40),
            5..7 => 1 << self.choices.between(1, 33),
            7 => self.choices.between(41, 5000),
            _ => self.landmark().abs().max(1),
        }
    }

    /// Any value in scope, more likely a recent one.
    pub(super) fn number(&mut self, scope: &Scope) -> Number {
        let count = scope.numbers.len() as i64;
        let reach = if self.choices.chance(35) { count } else { count.min(3) };
        scope.numbers[(count - 1 - self.choices.between(0, reach - 1)) as usize].clone()
    }

    /// A value that affine ops can take.
    pub(super) fn tame(&mut self, scope: &Scope) -> Number {
        let number = self.number(scope);
        if number.is_tame() {
            return number;
        }
        let divisor = self.divisor();
        let constant = self.constant(divisor);
        Number::new(self.value(format!("arith.remsi {number}, {constant} : index")), 1 - divisor, divisor - 1)
    }

    /// A value from 0 to `count - 1`.
    pub(super) fn below(&mut self, scope: &Scope, count: i64) -> Number {
        let number = self.number(scope);
        if number.low >= 0 && number.high < count {
            return number;
        }
        let name = if number.is_tame() && self.choices.chance(50) {
            self.apply(&format!("d0 mod {count}"), &[&number.name])
        } else {
            let count = self.constant(count);
            self.value(format!("arith.remui {number}, {count} : index"))
        };
        Number::new(name, 0, count - 1)
    }

    pub(super) fn apply(&mut self, expression: &str, operands: &[&str]) -> String {
        let dims: Vec<_> = (0..operands.len()).map(|d| format!("d{d}")).collect();
        self.value(format!(
            "affine.apply affine_map<({}) -> ({expression})>({})",
            dims.join(", "),
            operands.join(", ")
        ))
    }

    pub(super) fn condition(&mut self, scope: &Scope) -> String {
        let (left, predicate) = (self.number(scope), self.choices.pick(&PREDICATES));
        // Comparisons with a value's own bounds are the ones that are nearly decided.
        let right = match self.choices.between(0, 4) {
            0 => self.constant(left.low.midpoint(left.high)),
            1 => self.constant(left.low),
            2 => self.constant(left.high),
            _ => self.operand(scope),
        };
        if self.choices.chance(20) {
            self.value(format!("index.cmp {predicate}({left}, {right})"))
        } else {
            self.value(format!("arith.cmpi {predicate}, {left}, {right} : index"))
        }
    }

    /// One value that depends on all bits of all unchecked results.
    pub(super) fn digest(&mut self, scope: &mut Scope) -> String {
        let mut digest = scope.unchecked.pop().unwrap_or_else(|| self.number(scope)).name;
        for number in std::mem::take(&mut scope.unchecked) {
            let factor = self.constant(1_000_003);
            let scaled = self.value(format!("arith.muli {digest}, {factor} : index"));
            digest = self.value(format!("arith.xori {scaled}, {number} : index"));
        }
        digest
    }

    pub(super) fn assume(&mut self, scope: &mut Scope) {
        let (number, slack) = (self.number(scope), self.choices.pick(&[0, 1, 100, 1 << 16, 1 << 31]));
        let (low, high) = (number.low.saturating_sub(slack), number.high.saturating_add(slack));
        let mut facts = vec![("sle", high), ("sge", low)];
        if number.low >= 0 && high < i64::MAX {
            facts.extend([("ule", high), ("ult", high + 1), ("sge", 0), ("sgt", -1), ("slt", high + 1)]);
        }
        for _ in 0..self.choices.between(1, 2) {
            let (predicate, bound) = self.choices.pick(&facts);
            let bound = self.constant(bound);
            let fact = self.value(format!("arith.cmpi {predicate}, {number}, {bound} : index"));
            self.line(format!("llvm.intr.assume {fact} : i1"));
        }
        scope.numbers.push(number);
    }

    pub(super) fn expressions(&mut self, scope: &mut Scope) {
        for _ in 0..self.choices.between(1, 4) {
            let write = self.choices.weighted::<fn(&mut Self, &mut Scope) -> Number>(&[
                (6, Self::arithmetic),
                (6, Self::affine),
                (5, Self::division),
                (3, Self::near_landmark),
                (2, Self::shift),
                (2, Self::selection),
                (2, Self::narrow),
                (2, Self::split_and_join),
            ]);
            let number = write(self, scope);
            scope.define(number);
        }
    }

    fn operand(&mut self, scope: &Scope) -> Number {
        let constant = match self.choices.between(0, 3) {
            0 => self.choices.between(0, 70) - 6,
            1 => self.landmark(),
            _ => return self.number(scope),
        };
        self.constant(constant)
    }

    /// Writes an op in either of the dialects that have it.
    fn binary(&mut self, (arith, index): (&str, &str), a: &Number, b: &Number) -> String {
        if self.choices.chance(25) {
            self.value(format!("index.{index} {a}, {b}"))
        } else {
            self.value(format!("arith.{arith} {a}, {b} : index"))
        }
    }

    fn arithmetic(&mut self, scope: &mut Scope) -> Number {
        let (a, b) = (self.number(scope), self.operand(scope));
        let names = self.choices.pick(&[
            ("addi", "add"),
            ("subi", "sub"),
            ("muli", "mul"),
            ("minsi", "mins"),
            ("maxsi", "maxs"),
            ("minui", "minu"),
            ("maxui", "maxu"),
            ("andi", "and"),
            ("ori", "or"),
            ("xori", "xor"),
        ]);
        let (name, are_natural) = (self.binary(names, &a, &b), a.low >= 0 && b.low >= 0);
        match names.1 {
            "add" => Number::between(name, &a, &b, i64::checked_add),
            "sub" => Number::between(name, &a, &b, i64::checked_sub),
            "mul" => Number::between(name, &a, &b, i64::checked_mul),
            "mins" => Number::between(name, &a, &b, |a, b| Some(a.min(b))),
            "maxs" => Number::between(name, &a, &b, |a, b| Some(a.max(b))),
            "minu" | "maxu" => Number::new(name, a.low.min(b.low), a.high.max(b.high)),
            "and" if b.low >= 0 => Number::new(name, 0, b.high),
            _ if are_natural => Number::new(name, 0, a.high.saturating_add(b.high)),
            _ => Number::any(name),
        }
    }

    /// Scales and moves a value so that its range ends about at a landmark.
    fn near_landmark(&mut self, scope: &mut Scope) -> Number {
        let (a, landmark) = (self.tame(scope), self.landmark());
        let factor = if self.choices.chance(50) { (landmark / a.high.max(-a.low).max(1)).max(1) } else { 1 };
        let offset = landmark - a.high * factor;
        let name = self.apply(&format!("d0 * {factor} + {offset}"), &[&a.name]);
        Number::new(name, a.low * factor + offset, landmark)
    }

    fn division(&mut self, scope: &mut Scope) -> Number {
        let names = self.choices.pick(&[
            ("divui", "divu"),
            ("remui", "remu"),
            ("divsi", "divs"),
            ("remsi", "rems"),
            ("floordivsi", "floordivs"),
            ("ceildivsi", "ceildivs"),
            ("ceildivui", "ceildivu"),
        ]);
        let is_signed = names.1.ends_with('s');
        let a = if names.1.len() > 4 { self.tame(scope) } else { self.number(scope) };
        let divisor = self.divisor();
        let b = match self.choices.between(0, 9) {
            8 if is_signed => self.constant(-1 - divisor),
            9 => {
                let rest = self.below(scope, divisor);
                Number::new(self.apply("d0 + 1", &[&rest.name]), 1, divisor)
            }
            _ => self.constant(divisor),
        };
        let (name, most) = (self.binary(names, &a, &b), b.high.abs() - 1);
        match names.1 {
            "remu" => Number::new(name, 0, most),
            "rems" => Number::new(name, if a.low < 0 { -most } else { 0 }, most),
            _ if !is_signed && a.low < 0 => Number::any(name),
            "divs" | "divu" => Number::between(name, &a, &b, i64::checked_div),
            _ => {
                let quotient = Number::between(name, &a, &b, i64::checked_div);
                Number::new(quotient.name, quotient.low - 1, quotient.high + 1)
            }
        }
    }

    fn shift(&mut self, scope: &mut Scope) -> Number {
        let (a, most) = (self.number(scope), self.choices.between(0, 40));
        let b = if self.choices.chance(25) { self.below(scope, most + 1) } else { self.constant(most) };
        let names = self.choices.pick(&[("shli", "shl"), ("shrsi", "shrs"), ("shrui", "shru")]);
        let name = self.binary(names, &a, &b);
        match names.1 {
            "shl" => Number::between(name, &a, &b, |a, b| a.checked_mul(1 << b)),
            "shru" if a.low < 0 => Number::any(name),
            _ => Number::between(name, &a, &b, |a, b| Some(a >> b)),
        }
    }

    fn selection(&mut self, scope: &mut Scope) -> Number {
        let (a, b) = (self.number(scope), self.operand(scope));
        let condition = if self.choices.chance(40) {
            let predicate =
                self.choices.pick(&["slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge", "eq"]);
            let (left, right) = self.choices.pick(&[(&a, &b), (&b, &a)]);
            self.value(format!("arith.cmpi {predicate}, {left}, {right} : index"))
        } else {
            self.condition(scope)
        };
        Number::new(
            self.value(format!("arith.select {condition}, {a}, {b} : index")),
            a.low.min(b.low),
            a.high.max(b.high),
        )
    }

    /// Goes through a narrower type, and perhaps computes in it.
    fn narrow(&mut self, scope: &mut Scope) -> Number {
        let (a, bits) = (self.number(scope), self.choices.pick(&[32, 32, 16, 8]));
        let cast =
            self.choices.pick(&["arith.index_cast", "arith.index_castui", "index.casts", "index.castu"]);
        let mut narrow = self.value(format!("{cast} {a} : index to i{bits}"));
        for _ in 0..self.choices.between(0, 2) {
            let op = self.choices.pick(&[
                "addi", "muli", "subi", "divui", "divsi", "remui", "remsi", "shli", "shrsi", "shrui",
                "minui", "maxsi",
            ]);
            let constant = self.choices.between(1, if op.starts_with("sh") { bits - 1 } else { 127 });
            let constant = self.value(format!("arith.constant {constant} : i{bits}"));
            narrow = self.value(format!("arith.{op} {narrow}, {constant} : i{bits}"));
        }
        let is_signed = self.choices.chance(50);
        let name = if self.choices.chance(30) {
            let wide = self.value(format!(
                "arith.{} {narrow} : i{bits} to i64",
                if is_signed { "extsi" } else { "extui" }
            ));
            self.value(format!("arith.index_cast {wide} : i64 to index"))
        } else {
            self.value(format!(
                "arith.index_cast{} {narrow} : i{bits} to index",
                if is_signed { "" } else { "ui" }
            ))
        };
        let low = if is_signed { -1 << (bits - 1) } else { 0 };
        Number::new(name, low, low + (1 << bits) - 1)
    }

    fn affine_expression(&mut self, dims: &[Number; 2], depth: u32) -> Affine {
        let kind = self.choices.between(0, if depth == 0 { 1 } else { 9 });
        if kind < 2 {
            return Number { name: format!("d{kind}"), ..dims[kind as usize].clone() };
        }
        let a = self.affine_expression(dims, depth - 1);
        let constant = |value: i64| Number::new(value.to_string(), value, value);
        let (op, b) = match kind {
            2 | 3 => ("+", self.affine_expression(dims, depth - 1)),
            4 => ("+", constant(self.choices.between(0, 200) - 100)),
            5 => ("*", constant(self.choices.between(0, 70) - 6)),
            6 | 7 => ("mod", constant(self.divisor())),
            8 => ("floordiv", constant(self.divisor())),
            _ => ("ceildiv", constant(self.divisor())),
        };
        let name = format!("({a} {op} {b})");
        match op {
            "+" => Number::between(name, &a, &b, i64::checked_add),
            "*" => Number::between(name, &a, &b, i64::checked_mul),
            "mod" => Number::new(name, 0, b.high - 1),
            "floordiv" => Number::between(name, &a, &b, i64::checked_div_euclid),
            _ => Number::between(name, &a, &b, |a, b| Some(-(-a).div_euclid(b))),
        }
    }

    fn affine(&mut self, scope: &mut Scope) -> Number {
        let dims = [self.tame(scope), self.tame(scope)];
        let a = self.affine_expression(&dims, 3);
        let Some(op) = self.choices.pick(&[None, None, None, Some("min"), Some("max")]) else {
            return Number { name: self.apply(&a.name, &[&dims[0].name, &dims[1].name]), ..a };
        };
        let b = self.affine_expression(&dims, 2);
        let name =
            self.value(format!("affine.{op} affine_map<(d0, d1) -> ({a}, {b})>({}, {})", dims[0], dims[1]));
        Number::between(name, &a, &b, |a, b| Some(if op == "min" { a.min(b) } else { a.max(b) }))
    }

    /// Delinearizes a value, and linearizes the parts in the same or another order.
    fn split_and_join(&mut self, scope: &mut Scope) -> Number {
        let sizes: Vec<_> = (0..self.choices.between(2, 4))
            .map(|_| self.choices.pick(&[2, 3, 4, 5, 7, 16, 28, 255, 256]))
            .collect();
        let (total, names) = (sizes.iter().product(), sizes.iter().map(|_| self.name()).collect::<Vec<_>>());
        let whole = self.below(scope, total);
        let mut parts: Vec<_> =
            names.iter().zip(&sizes).map(|(name, size)| Number::new(name, 0, size - 1)).collect();
        let basis = |parts: &[Number]| {
            parts.iter().map(|part| (part.high + 1).to_string()).collect::<Vec<_>>().join(", ")
        };
        let (types, without_outer) =
            (vec!["index"; parts.len()].join(", "), usize::from(self.choices.chance(30)));
        self.line(format!(
            "{} = affine.delinearize_index {whole} into ({}) : {types}",
            names.join(", "),
            basis(&parts[without_outer..])
        ));
        scope.numbers.extend(parts.clone());
        if self.choices.chance(60) {
            self.choices.shuffle(&mut parts);
        }
        let (names, disjoint) =
            (parts.iter().map(|part| &*part.name).collect::<Vec<_>>(), self.choices.pick(&["", "disjoint "]));
        let name = self.value(format!(
            "affine.linearize_index {disjoint}[{}] by ({}) : index",
            names.join(", "),
            basis(&parts)
        ));
        Number::new(name, 0, total - 1)
    }
}
