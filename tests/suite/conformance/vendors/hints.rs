//! Reads `hints.txt`, which explains its own form.

use crate::support::root;
use anyhow::{Context, Result};
use regex::Regex;
use std::{collections::HashMap, fs};

/// One line of the file.
pub struct Hint {
    /// The names of the ops that it is for.
    pattern: Regex,
    /// By the name of an operand, attribute or result.
    pub values: HashMap<String, String>,
}

pub fn read() -> Result<Vec<Hint>> {
    let file = fs::read_to_string(root().join("tests/suite/conformance/vendors/hints.txt"))?;
    let mut text = file.replace("\n    ", " ");
    for alias in Regex::new(r"(?m)^(\$[a-z0-9]+\$) = (.*)$")?.captures_iter(&file) {
        text = text.replace(&alias[0], "").replace(&alias[1], &alias[2]);
    }

    let mut hints = Vec::new();
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with("//")) {
        let (pattern, settings) = line.split_once(' ').unwrap_or((line, ""));
        let mut values = HashMap::new();
        for setting in settings.split(';').filter(|setting| !setting.trim().is_empty()) {
            let (names, value) = setting.split_once('=').with_context(|| format!("no = in {setting}"))?;
            values.extend(names.split_whitespace().map(|name| (name.to_owned(), value.trim().to_owned())));
        }
        hints.push(Hint { pattern: Regex::new(&format!("^{pattern}$"))?, values });
    }
    Ok(hints)
}

/// The lines of the first pattern that matches an op.
pub fn for_op<'h>(hints: &'h [Hint], name: &str) -> Vec<&'h Hint> {
    let first = hints.iter().find(|hint| hint.pattern.is_match(name)).map(|hint| hint.pattern.as_str());
    hints.iter().filter(|hint| Some(hint.pattern.as_str()) == first).collect()
}
