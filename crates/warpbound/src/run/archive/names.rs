//! What the name of an array in an archive says about it.

/// What a numbered name stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// An argument before the run.
    Input,
    /// An argument, before the run or after it.
    Argument,
    /// A result.
    Result,
    /// An array that `numpy.savez` was given without a name.
    Unnamed,
}

/// How each name begins. A number follows, with or without an underscore.
const STEMS: &[(&str, Role)] = &[
    ("in", Role::Input),
    ("input", Role::Input),
    ("arg", Role::Argument),
    ("out", Role::Result),
    ("output", Role::Result),
    ("result", Role::Result),
    ("arr", Role::Unnamed),
];

/// A name such as `in0` or `arr_12`.
#[derive(Clone, Copy)]
pub struct Numbered {
    pub role: Role,
    pub position: usize,
}

impl Numbered {
    /// `None` for any other name.
    pub fn parse(name: &str) -> Option<Self> {
        let (stem, digits) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
        let stem = stem.strip_suffix('_').unwrap_or(stem);
        let &(_, role) = STEMS.iter().find(|(known, _)| *known == stem)?;
        Some(Self { role, position: digits.parse().ok()? })
    }
}

/// The names that have one of these roles, in the order of their numbers. Those must count from 0
/// without a gap or a repeat: anything else could put an array in another's place.
pub fn in_order<'n>(names: &[&'n str], roles: &[Role]) -> Result<Vec<&'n str>, String> {
    let position = |name: &str| Numbered::parse(name).filter(|n| roles.contains(&n.role)).map(|n| n.position);
    let mut chosen: Vec<_> = names.iter().copied().filter(|name| position(name).is_some()).collect();
    chosen.sort_by_key(|name| position(name));
    if chosen.iter().enumerate().any(|(place, name)| position(name) != Some(place)) {
        return Err(format!("the arrays {} are not numbered 0, 1, 2 and so on", listed(&chosen)));
    }
    Ok(chosen)
}

/// The arrays that stand for a list without saying of what: the unnamed ones by their numbers, or
/// else all that have no numbered name, in the order that they were saved.
pub fn unlabelled<'n>(names: &[&'n str]) -> Result<Vec<&'n str>, String> {
    let unnamed = in_order(names, &[Role::Unnamed])?;
    let named: Vec<_> = names.iter().copied().filter(|name| Numbered::parse(name).is_none()).collect();
    if !unnamed.is_empty() && !named.is_empty() {
        return Err(format!(
            "the archive does not say where {} go among {}",
            listed(&named),
            listed(&unnamed)
        ));
    }
    Ok([unnamed, named].concat())
}

/// For a message.
pub fn listed(names: &[&str]) -> String {
    const MOST_SHOWN: usize = 16;
    let shown: Vec<_> = names.iter().take(MOST_SHOWN).map(|name| name.escape_debug().to_string()).collect();
    let rest = if names.len() > MOST_SHOWN { ", ..." } else { "" };
    shown.join(", ") + rest
}
