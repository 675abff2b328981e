//! Writes the enums that list every dialect and every op.

use crate::model::Dialect;
use anyhow::Result;
use heck::ToUpperCamelCase;
use std::fmt::Write;

pub fn all(dialects: &[Dialect]) -> Result<String> {
    let mut dialect_variants = String::new();
    let mut dialect_names = String::new();
    let mut dialects_by_name = String::new();
    let mut kinds = String::new();
    let mut rows = String::new();
    let mut typed_variants = String::new();
    let mut typed_arms = String::new();
    for dialect in dialects {
        let module = dialect.name;
        let variant = dialect.name.to_upper_camel_case();
        writeln!(dialect_variants, "    {variant},")?;
        writeln!(dialect_names, "            Self::{variant} => {module:?},")?;
        writeln!(dialects_by_name, "            {module:?} => Self::{variant},")?;
        for op in &dialect.ops {
            let name = &op.name;
            let kind = &op.kind;
            let view = &op.view;
            writeln!(kinds, "    {kind},")?;
            writeln!(
                rows,
                "    Row {{ kind: OpKind::{kind}, dialect: Dialect::{variant}, name: {name:?} }},"
            )?;
            writeln!(typed_variants, "    {kind}(crate::r#{module}::{view}<'a>),")?;
            writeln!(
                typed_arms,
                "            OpKind::{kind} => Self::{kind}(crate::r#{module}::{view}(op)),"
            )?;
        }
    }
    Ok(format!(
        r#"/// A dialect that has views.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Dialect {{
{dialect_variants}    /// Any other.
    Other,
}}

impl Dialect {{
    /// The dialect of this name.
    pub fn named(name: &str) -> Self {{
        match name {{
{dialects_by_name}            _ => Self::Other,
        }}
    }}

    /// As in the IR; empty for [`Self::Other`].
    pub const fn name(self) -> &'static str {{
        match self {{
{dialect_names}            Self::Other => "",
        }}
    }}
}}

/// Which op an op is: its name in camel case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum OpKind {{
{kinds}    /// An op that has no view.
    Other,
}}

/// In the order of [`OpKind`].
static ROWS: &[Row] = &[
{rows}];

/// An op as its own view, to match on.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub enum Typed<'a> {{
{typed_variants}    /// An op that has no view.
    Other(Op<'a>),
}}

impl<'a> Typed<'a> {{
    pub(crate) fn of(op: Op<'a>) -> Self {{
        match OpKind::of(op) {{
{typed_arms}            OpKind::Other => Self::Other(op),
        }}
    }}
}}
"#
    ))
}
