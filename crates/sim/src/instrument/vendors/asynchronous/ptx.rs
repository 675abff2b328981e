//! Cuts inline PTX into statements, and finds the values that it names.

use super::Operand;
use crate::instrument::ir::Value;

/// One instruction, such as `@$2 mbarrier.init.shared.b64 [$0], $1`.
pub struct Statement<'t> {
    /// What follows its `@`.
    pub guard: Option<&'t str>,
    pub opcode: &'t str,
    /// Without their brackets and braces.
    pub operands: Vec<&'t str>,
}

/// A piece of inline assembly, without its declarations.
pub struct Text<'t> {
    pub statements: Vec<Statement<'t>>,
    /// Each label, and how many statements come before it.
    labels: Vec<(&'t str, usize)>,
}

impl<'t> Text<'t> {
    pub fn parse(text: &'t str) -> Self {
        let mut parsed = Self { statements: Vec::new(), labels: Vec::new() };
        for statement in text.split(';') {
            let is_separator = |character: char| character.is_whitespace() || ",[]{}".contains(character);
            let mut tokens = statement.split(is_separator).filter(|token| !token.is_empty()).peekable();
            while let Some(label) = tokens.next_if(|token| token.ends_with(':')) {
                parsed.labels.push((label.trim_end_matches(':'), parsed.statements.len()));
            }
            let guard = tokens.next_if(|token| token.starts_with('@')).map(|token| &token[1..]);
            if let Some(opcode) = tokens.next().filter(|&opcode| opcode != ".reg") {
                parsed.statements.push(Statement { guard, opcode, operands: tokens.collect() });
            }
        }
        parsed
    }

    /// The position that a statement jumps to, if it is a branch.
    pub fn target_of(&self, branch: &Statement<'_>) -> Option<usize> {
        let (&[label], "bra" | "bra.uni") = (&branch.operands[..], branch.opcode) else { return None };
        self.labels.iter().find(|(name, _)| *name == label).map(|&(_, position)| position)
    }
}

/// What `$0`, `$1` and so on stand for: first the results of a call, and then its arguments.
pub struct Values {
    pub results: usize,
    arguments: Vec<Value>,
    /// For each argument, the result whose register it starts in, if any.
    ties: Vec<Option<usize>>,
}

impl Values {
    /// Of a call of inline assembly.
    pub fn of(call: Value) -> Self {
        let constraints = call.callee().constraints();
        let (results, arguments): (Vec<_>, Vec<_>) = constraints
            .split(',')
            .filter(|constraint| !constraint.is_empty() && !constraint.starts_with('~'))
            .partition(|constraint| constraint.starts_with('='));
        let ties = arguments.into_iter().map(|constraint| constraint.parse().ok()).collect();
        Self { results: results.len(), arguments: call.arguments(), ties }
    }

    /// The position of the argument that a token names, or that its result starts as.
    pub fn position(&self, token: &str) -> Option<usize> {
        let number: usize = token.strip_prefix('$')?.parse().ok()?;
        let position = number.checked_sub(self.results);
        position.or_else(|| self.ties.iter().position(|&tie| tie == Some(number)))
    }

    /// The argument or the number that a token is.
    pub fn operand(&self, token: &str) -> Option<Operand> {
        if let Some(position) = self.position(token) {
            return self.arguments.get(position).copied().map(Operand::Given);
        }
        let number = match token.strip_prefix("0x") {
            Some(digits) => i64::from_str_radix(digits, 16),
            None => token.parse(),
        };
        number.ok().map(|number| Operand::Number(number as u64))
    }

    pub fn operands(&self, tokens: &[&str]) -> Option<Vec<Operand>> {
        tokens.iter().map(|token| self.operand(token)).collect()
    }
}
