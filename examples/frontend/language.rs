//! Reads an expression, and builds its code on the way. It says what is parallel; Warpbound does the rest.

use std::collections::HashMap;
use warpbound::Position;
use warpbound::build::{Builder, DYNAMIC, Scalar::F32, Value};

/// Adds a function that takes the array to fill, and then one for each name. Gives how many names there are.
pub fn translate(b: &Builder<'_>, source: &str) -> usize {
    let mut arrays = HashMap::new();
    b.function("evaluate", |takes| {
        let result = takes.buffer(F32, &[DYNAMIC]);
        b.forall(result.dim(0), |i| {
            let mut element = |name: &str, shift: i32| {
                let array = *arrays.entry(name.to_owned()).or_insert_with(|| takes.buffer(F32, &[DYNAMIC]));
                array.load((i + shift).max(0).min(result.dim(0) - 1))
            };
            result.store(i, Reader { b, element: &mut element, source, rest: source }.sum_until(None));
        });
    });
    arrays.len()
}

/// Each rule gives one element of what it reads.
struct Reader<'r, 'b> {
    b: &'b Builder<'b>,
    element: &'r mut dyn FnMut(&str, i32) -> Value<'b>,
    source: &'r str,
    rest: &'r str,
}

impl<'r, 'b> Reader<'r, 'b> {
    /// Terms, and then the symbol that ends them.
    fn sum_until(&mut self, end: Option<char>) -> Value<'b> {
        let mut sum = self.product();
        while let Some(operator) = self.symbol("+-") {
            sum = if operator == '+' { sum + self.product() } else { sum - self.product() };
        }
        match end {
            Some(end) if self.symbol(&end.to_string()).is_none() => self.expected(&format!("'{end}'")),
            None if !self.rest.trim().is_empty() => self.expected("an operator"),
            _ => sum,
        }
    }

    fn product(&mut self) -> Value<'b> {
        let mut product = self.operand();
        while let Some(operator) = self.symbol("*/") {
            product = if operator == '*' { product * self.operand() } else { product / self.operand() };
        }
        product
    }

    fn operand(&mut self) -> Value<'b> {
        if self.symbol("-").is_some() {
            return -self.operand();
        }
        let word = self.word(|c| c.is_alphanumeric() || c == '.');
        match (word, self.symbol("([")) {
            ("", Some('(')) => self.sum_until(Some(')')),
            ("abs", Some('(')) => self.sum_until(Some(')')).abs(),
            ("sqrt", Some('(')) => self.sum_until(Some(')')).sqrt(),
            ("min", Some('(')) => self.sum_until(Some(',')).min(self.sum_until(Some(')'))),
            ("max", Some('(')) => self.sum_until(Some(',')).max(self.sum_until(Some(')'))),
            (name, Some('[')) if !name.is_empty() => {
                match (self.word(|c| c != ']').parse(), self.symbol("]")) {
                    (Ok(shift), Some(_)) => (self.element)(name, shift),
                    _ => self.expected("a shift"),
                }
            }
            (name, None) if name.starts_with(char::is_alphabetic) => (self.element)(name, 0),
            (number, bracket) => match number.parse::<f64>() {
                Ok(number) if bracket.is_none() => self.b.constant(F32, number),
                _ => self.expected("a value"),
            },
        }
    }

    fn word(&mut self, belongs: fn(char) -> bool) -> &'r str {
        let text = self.rest.trim_start();
        self.rest = text.trim_start_matches(belongs);
        text[..text.len() - self.rest.len()].trim_end()
    }

    fn symbol(&mut self, any_of: &str) -> Option<char> {
        let symbol = self.rest.trim_start().chars().next().filter(|&next| any_of.contains(next))?;
        self.rest = &self.rest.trim_start()[1..];
        Some(symbol)
    }

    /// The builder keeps the error, and what is computed from its result fails quietly.
    fn expected(&self, what: &str) -> Value<'b> {
        let here = Position::new("expression", 1, (self.source.len() - self.rest.len() + 1) as u32);
        self.b.at(here, || self.b.error(format!("expected {what}")))
    }
}
