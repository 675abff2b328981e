//! Writes an ODS enum as a Rust enum, or as a set of flags.

use crate::{model::Enum, read::camel_case};
use heck::ToShoutySnakeCase;
use std::fmt::{Result, Write};

pub fn definition(code: &mut String, definition: &Enum) -> Result {
    match &definition.separator {
        Some(separator) => flags(code, definition, separator)?,
        None => choice(code, definition)?,
    }
    let Some(spelling) = &definition.spelling else { return Ok(()) };
    let name = &definition.name;
    let spelling = spelling.expression();
    writeln!(
        code,
        "impl {name} {{
    pub fn from_attr(attr: Attr<'_>) -> Option<Self> {{ read_spelled(attr, {spelling}) }}
    pub fn to_attr(self, context: Context<'_>) -> Attr<'_> {{ write_spelled(context, {spelling}, self) }}
}}"
    )
}

fn cases(definition: &Enum) -> String {
    definition
        .cases
        .iter()
        .map(|case| format!("Case {{ word: {:?}, number: {} }}, ", case.word, case.number))
        .collect()
}

fn choice(code: &mut String, definition: &Enum) -> Result {
    let name = &definition.name;
    let cases = cases(definition);
    let mut variants = String::new();
    let mut arms = String::new();
    for case in &definition.cases {
        let variant = camel_case(&case.symbol);
        let number = case.number;
        write!(variants, "{variant} = {number}, ")?;
        write!(arms, "{number} => Some(Self::{variant}), ")?;
    }
    writeln!(
        code,
        "#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u64)]
pub enum {name} {{ {variants}}}
impl Enum for {name} {{
    const CASES: &[Case] = &[{cases}];
    const SEPARATOR: Option<&str> = None;
    #[inline] fn from_number(number: u64) -> Option<Self> {{ match number {{ {arms}_ => None }} }}
    #[inline] fn number(self) -> u64 {{ self as u64 }}
}}"
    )
}

fn flags(code: &mut String, definition: &Enum, separator: &str) -> Result {
    let name = &definition.name;
    let cases = cases(definition);
    let mut constants = String::new();
    for case in &definition.cases {
        write!(
            constants,
            "pub const {}: Self = Self({}); ",
            case.symbol.to_shouty_snake_case(),
            case.number
        )?;
    }
    writeln!(
        code,
        "#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct {name}(u64);
impl {name} {{
    {constants}
    #[inline] pub fn contains(self, other: Self) -> bool {{ self.0 & other.0 == other.0 }}
}}
impl std::ops::BitOr for {name} {{
    type Output = Self;
    #[inline] fn bitor(self, other: Self) -> Self {{ Self(self.0 | other.0) }}
}}
impl Enum for {name} {{
    const CASES: &[Case] = &[{cases}];
    const SEPARATOR: Option<&str> = Some({separator:?});
    #[inline] fn from_number(number: u64) -> Option<Self> {{ Some(Self(number)) }}
    #[inline] fn number(self) -> u64 {{ self.0 }}
}}"
    )
}
