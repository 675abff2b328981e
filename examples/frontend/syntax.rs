//! The array language's parser.

use anyhow::{Result, anyhow};

pub enum Expression {
    Number(f64),
    /// The array with this position among the names, shifted.
    Array(usize, i64),
    /// An op of the `arith` or `math` dialect.
    Apply(&'static str, Vec<Expression>),
}

const FUNCTIONS: [(&str, &str, usize); 4] = [
    ("max", "arith.maximumf", 2),
    ("min", "arith.minimumf", 2),
    ("abs", "math.absf", 1),
    ("sqrt", "math.sqrt", 1),
];
/// Loosest first.
const OPERATORS: [[(char, &str); 2]; 2] =
    [[('+', "arith.addf"), ('-', "arith.subf")], [('*', "arith.mulf"), ('/', "arith.divf")]];

/// The expression, and its arrays' names in order of appearance.
pub fn parse(source: &str) -> Result<(Expression, Vec<&str>)> {
    let mut parser = Parser { source, rest: source.trim_start(), names: Vec::new() };
    let expression = parser.binary(0)?;
    if parser.rest.is_empty() { Ok((expression, parser.names)) } else { Err(parser.expected("an operator")) }
}

struct Parser<'s> {
    source: &'s str,
    rest: &'s str,
    names: Vec<&'s str>,
}

impl<'s> Parser<'s> {
    fn expected(&self, what: &str) -> anyhow::Error {
        anyhow!("column {}: expected {what}", self.source.len() - self.rest.len() + 1)
    }

    fn take_while(&mut self, belongs: fn(char) -> bool) -> &'s str {
        let (taken, rest) = self.rest.split_at(self.rest.find(|c| !belongs(c)).unwrap_or(self.rest.len()));
        self.rest = rest.trim_start();
        taken
    }

    fn accept(&mut self, symbol: char) -> bool {
        self.rest.strip_prefix(symbol).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn expect(&mut self, symbol: char) -> Result<()> {
        if self.accept(symbol) { Ok(()) } else { Err(self.expected(&format!("'{symbol}'"))) }
    }

    fn binary(&mut self, level: usize) -> Result<Expression> {
        let Some(operators) = OPERATORS.get(level) else { return self.operand() };
        let mut left = self.binary(level + 1)?;
        while let Some((_, op)) = operators.iter().find(|operator| self.accept(operator.0)) {
            left = Expression::Apply(op, vec![left, self.binary(level + 1)?]);
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Expression> {
        if self.accept('-') {
            return Ok(Expression::Apply("arith.negf", vec![self.operand()?]));
        } else if self.accept('(') {
            let inner = self.binary(0)?;
            return self.expect(')').map(|()| inner);
        }
        let name = self.take_while(char::is_alphabetic);
        if name.is_empty() {
            return self
                .take_while(|c| c.is_ascii_digit() || c == '.')
                .parse()
                .map(Expression::Number)
                .map_err(|_| self.expected("a value"));
        } else if let Some(&(_, op, arity)) = FUNCTIONS.iter().find(|function| function.0 == name) {
            let arguments = (0..arity)
                .map(|i| self.expect(if i == 0 { '(' } else { ',' }).and_then(|()| self.binary(0)))
                .collect::<Result<_>>()?;
            return self.expect(')').map(|()| Expression::Apply(op, arguments));
        }
        let mut shift = 0;
        if self.accept('[') {
            shift = self
                .take_while(|c| c.is_ascii_digit() || c == '-')
                .parse::<i32>()
                .map_err(|_| self.expected("a shift"))?;
            self.expect(']')?;
        }
        let position = self.names.iter().position(|&known| known == name).unwrap_or(self.names.len());
        self.names.extend((position == self.names.len()).then_some(name));
        Ok(Expression::Array(position, shift.into()))
    }
}
