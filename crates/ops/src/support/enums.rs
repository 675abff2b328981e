//! Enums to and from attributes.
//!
//! The C API cannot read or make a dialect's own enum attribute, so those go through their text.
//! `ir` remembers both directions for the length of an edit.

use warpbound_ir::{Attr, Context};

/// One case of an enum, or one flag or named group of flags.
pub struct Case {
    /// As in the IR.
    pub word: &'static str,
    /// As in ODS.
    pub number: u64,
}

/// An enum or a set of flags from ODS.
pub trait Enum: Copy {
    /// Every case.
    const CASES: &[Case];

    /// For a set of flags, what stands between two of them.
    const SEPARATOR: Option<&str>;

    /// The case that ODS gives this number.
    fn from_number(number: u64) -> Option<Self>;

    /// Its number in ODS.
    fn number(self) -> u64;

    /// The case that the IR spells so.
    fn from_word(word: &str) -> Option<Self> {
        Self::from_number(number_of(Self::CASES, word)?)
    }

    /// How the IR spells it.
    fn word(self) -> String {
        word_of(Self::CASES, Self::SEPARATOR, self.number())
    }

    /// What another enum spells the same, such as `llvm`'s predicate for `arith`'s.
    fn translate<Other: Enum>(self) -> Option<Other> {
        Other::from_word(&self.word())
    }
}

/// How an enum's attribute is written: `#gpu<dim x>`, or with brackets `#arith.fastmath<fast>`.
pub(crate) struct Spelling {
    pub dialect: &'static str,
    pub mnemonic: &'static str,
    pub has_brackets: bool,
}

fn number_of(cases: &[Case], text: &str) -> Option<u64> {
    let mut number = 0;
    for word in text.split([',', '|']).map(|word| word.trim_matches([' ', '"'])) {
        number |= cases.iter().find(|case| case.word == word)?.number;
    }
    Some(number)
}

fn word_of(cases: &[Case], separator: Option<&str>, number: u64) -> String {
    if let Some(case) = cases.iter().find(|case| case.number == number) {
        return case.word.into();
    }
    let flags = cases.iter().filter(|case| case.number.is_power_of_two() && case.number & number != 0);
    flags.map(|case| case.word).collect::<Vec<_>>().join(separator.unwrap_or_default())
}

pub(crate) fn read_numbered<E: Enum>(attr: Attr<'_>) -> Option<E> {
    E::from_number(attr.int()? as u64)
}

pub(crate) fn read_spelled<E: Enum>(attr: Attr<'_>, spelling: &Spelling) -> Option<E> {
    let text = attr.text();
    let after_dialect = text.strip_prefix('#')?.strip_prefix(spelling.dialect)?.strip_prefix(['.', '<'])?;
    let body = after_dialect.strip_prefix(spelling.mnemonic)?.strip_prefix([' ', '<'])?;
    E::from_word(body.trim_end_matches('>'))
}

pub(crate) fn write_spelled<'a>(context: Context<'a>, spelling: &Spelling, value: impl Enum) -> Attr<'a> {
    let Spelling { dialect, mnemonic, has_brackets } = spelling;
    let word = value.word();
    let text = if *has_brackets {
        format!("#{dialect}.{mnemonic}<{word}>")
    } else {
        format!("#{dialect}<{mnemonic} {word}>")
    };
    context.parse_attr(&text)
}
