//! Writes an op's view: a getter, and where it makes sense a setter, for each thing that ODS names.

use crate::model::{Arity, Attribute, Codec, Group, Groups, Op, Presence, Storage};
use heck::ToShoutySnakeCase;
use std::fmt::{Result, Write};

pub fn view(code: &mut String, op: &Op) -> Result {
    let Op { name, view, kind, .. } = op;
    let operands = op.operands.expression();
    let results = op.results.expression();
    writeln!(
        code,
        "/// `{name}`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct {view}<'a>(pub(crate) Op<'a>);
impl<'a> std::ops::Deref for {view}<'a> {{
    type Target = Op<'a>;
    #[inline] fn deref(&self) -> &Op<'a> {{ &self.0 }}
}}
impl<'a> OpView<'a> for {view}<'a> {{
    const KIND: OpKind = OpKind::{kind};
    const DEFINITION: &'static Definition = &Definition {{ name: {name:?}, operands: {operands}, results: {results} }};
    #[inline] fn unchecked(op: Op<'a>) -> Self {{ Self(op) }}
}}
impl<'a> {view}<'a> {{"
    )?;
    for (index, group) in op.operands.list.iter().enumerate() {
        values(code, &op.operands, index, "operand")?;
        uses(code, group, index)?;
    }
    for index in 0..op.results.list.len() {
        values(code, &op.results, index, "result")?;
    }
    for attribute in &op.attributes {
        accessors(code, attribute)?;
    }
    // A variadic region or successor is always the last.
    for (index, Group { name, arity, .. }) in op.regions.iter().enumerate() {
        match arity {
            Arity::One => method(code, &format!("{name}(self) -> Region<'a> {{ self.0.region({index}) }}"))?,
            _ => method(
                code,
                &format!("{name}(self) -> Vec<Region<'a>> {{ self.0.regions().skip({index}).collect() }}"),
            )?,
        }
    }
    for (index, Group { name, arity, .. }) in op.successors.iter().enumerate() {
        match arity {
            Arity::One => {
                method(code, &format!("{name}(self) -> Block<'a> {{ self.0.successors()[{index}] }}"))?
            }
            _ => method(
                code,
                &format!("{name}(self) -> Vec<Block<'a>> {{ self.0.successors().split_off({index}) }}"),
            )?,
        }
    }
    writeln!(code, "}}")
}

/// Methods are `#[inline]`, so that only those which are called get compiled to machine code.
pub fn method(code: &mut String, text: &str) -> Result {
    writeln!(code, "    #[inline] pub fn {text}")
}

/// `side` is `operand` or `result`.
fn values(code: &mut String, groups: &Groups, index: usize, side: &str) -> Result {
    let Group { name, arity, .. } = &groups.list[index];
    let has_fixed_position = groups.list[..=index].iter().all(|group| group.arity == Arity::One);
    let all = format!("Self::DEFINITION.{side}_group(self.0, {index})");
    let rest = match arity {
        Arity::One if has_fixed_position => format!("Value<'a> {{ self.0.{side}({index}) }}"),
        Arity::One => format!("Value<'a> {{ {all}[0] }}"),
        Arity::Optional => format!("Option<Value<'a>> {{ {all}.pop() }}"),
        Arity::Variadic => format!("Vec<Value<'a>> {{ {all} }}"),
    };
    method(code, &format!("{name}(self) -> {rest}"))
}

fn uses(code: &mut String, Group { name, arity, .. }: &Group, index: usize) -> Result {
    let name = name.trim_end_matches('_');
    let all = format!("Self::DEFINITION.use_group(self.0, {index})");
    match arity {
        Arity::One => method(code, &format!("{name}_use(self) -> Use<'a> {{ {all}[0] }}")),
        Arity::Optional => method(code, &format!("{name}_use(self) -> Option<Use<'a>> {{ {all}.pop() }}")),
        Arity::Variadic => method(code, &format!("{name}_uses(self) -> Vec<Use<'a>> {{ {all} }}")),
    }
}

fn accessors(code: &mut String, attribute: &Attribute) -> Result {
    let Attribute { name, method: getter, presence, storage, codec } = attribute;
    let stem = getter.trim_end_matches('_');
    writeln!(code, "    pub const {}: &'static str = {name:?};", stem.to_shouty_snake_case())?;
    if matches!(codec, Codec::Unit) {
        method(code, &format!("{getter}(self) -> bool {{ self.0.has({name:?}) }}"))?;
        return method(
            code,
            &format!("set_{stem}(self, value: bool) {{ set_unit(self.0, {name:?}, value) }}"),
        );
    }

    let (get, set) = match storage {
        Storage::Attribute => ("attr", "set_attr"),
        Storage::Property => ("property", "set_property"),
    };
    let read_type = codec.read_type();
    let read = format!("self.0.{get}({name:?}).and_then({})", codec.reader());
    if *presence == Presence::Optional {
        method(code, &format!("{getter}(self) -> Option<{read_type}> {{ {read} }}"))?;
    } else {
        method(code, &format!("{getter}(self) -> {read_type} {{ required(self.0, {name:?}, {read}) }}"))?;
    }
    let write_type = codec.write_type();
    let written = codec.writer("self.0.context()", "value");
    method(code, &format!("set_{stem}(self, value: {write_type}) {{ self.0.{set}({name:?}, {written}) }}"))
}
