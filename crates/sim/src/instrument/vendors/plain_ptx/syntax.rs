//! Cuts inline PTX into scopes, declarations and instructions.

/// One of those, in the order of the text.
pub enum Item<'t> {
    Open,
    Close,
    /// Of a register.
    Declaration(&'t str),
    Instruction(Instruction<'t>),
}

/// Such as `@p mov.b32 $0, {low, high}`.
pub struct Instruction<'t> {
    /// What follows its `@`.
    pub guard: Option<&'t str>,
    pub opcode: &'t str,
    /// With their brackets and braces.
    pub operands: Vec<&'t str>,
}

/// A label, a comment or another directive becomes an instruction that nothing knows.
pub fn parse(text: &str) -> Vec<Item<'_>> {
    let mut items = Vec::new();
    for statement in text.split(';') {
        let mut rest = statement.trim();
        while rest.starts_with(['{', '}']) {
            items.push(if rest.starts_with('{') { Item::Open } else { Item::Close });
            rest = rest[1..].trim_start();
        }
        if rest.starts_with(".reg") {
            let words = rest.split(|character: char| character == ',' || character.is_whitespace());
            let names = words.filter(|word| !word.is_empty() && !word.starts_with('.'));
            items.extend(names.map(Item::Declaration));
        } else if !rest.is_empty() {
            items.push(Item::Instruction(parse_instruction(rest)));
        }
    }
    items
}

fn parse_instruction(text: &str) -> Instruction<'_> {
    let (first, rest) = first_word(text);
    let guard = first.strip_prefix('@');
    let (opcode, operands) = if guard.is_some() { first_word(rest) } else { (first, rest) };
    let mut is_in_braces = false;
    let separates = |character| {
        is_in_braces = character == '{' || (is_in_braces && character != '}');
        character == ',' && !is_in_braces
    };
    Instruction { guard, opcode, operands: operands.split(separates).map(str::trim).collect() }
}

/// With all that follows it.
fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

/// The parts of an operand such as `{low, high}`.
pub fn parts(operand: &str) -> Option<Vec<&str>> {
    Some(operand.strip_prefix('{')?.strip_suffix('}')?.split(',').map(str::trim).collect())
}

/// The value of an integer in decimal or hexadecimal.
pub fn integer(token: &str) -> Option<u64> {
    let token = token.trim_end_matches('U');
    if let Some(magnitude) = token.strip_prefix('-') {
        return integer(magnitude).map(u64::wrapping_neg);
    }
    match token.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => u64::from_str_radix(digits, 16).ok(),
        // That would be octal or binary.
        Some(_) if token.starts_with('0') => None,
        _ => token.parse().ok(),
    }
}

/// The bits of a float of this width, which is written as in `0f3F800000`.
pub fn float_bits(token: &str, width: u32) -> Option<u64> {
    match (token.split_at_checked(2)?, width) {
        (("0f" | "0F", digits), 32) | (("0d" | "0D", digits), 64) => u64::from_str_radix(digits, 16).ok(),
        _ => None,
    }
}
