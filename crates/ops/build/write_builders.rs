//! Writes an op's builder: `new` takes what the op cannot do without, and a method adds each other part.

use crate::{
    model::{Arity, Attribute, Codec, Group, KnownType, Op, Presence, Storage},
    write_views::method,
};
use std::fmt::{Result, Write};

#[derive(Default)]
struct Parts {
    /// Of `new`, after the place to insert at.
    parameters: Vec<String>,
    /// The calls that `new` chains.
    steps: Vec<String>,
    /// The methods for optional parts.
    methods: Vec<String>,
}

pub fn builder(code: &mut String, op: &Op) -> Result {
    let mut parts = Parts::default();
    for (index, result) in op.results.list.iter().enumerate() {
        parts.result(op, index, result);
    }
    for (index, operand) in op.operands.list.iter().enumerate() {
        parts.operand(op, index, operand);
    }
    for attribute in &op.attributes {
        parts.attribute(attribute);
    }
    for successor in &op.successors {
        parts.successor(successor);
    }
    parts.regions(&op.regions);

    let view = &op.view;
    let parameters: String = parts.parameters.iter().map(|parameter| format!(", {parameter}")).collect();
    let steps = parts.steps.concat();
    writeln!(code, "impl<'a> {view}<'a> {{")?;
    method(code, &format!("new(at: Builder<'a>{parameters}) -> New<'a, Self> {{ New::start(at){steps} }}"))?;
    writeln!(code, "}}")?;
    if !parts.methods.is_empty() {
        writeln!(code, "impl<'a> New<'a, {view}<'a>> {{")?;
        for text in &parts.methods {
            method(code, text)?;
        }
        writeln!(code, "}}")?;
    }
    Ok(())
}

impl Parts {
    fn result(&mut self, op: &Op, index: usize, result: &Group) {
        let name = result.name.trim_end_matches('_');
        let ty = match (result.arity, &result.known_type) {
            (Arity::One, Some(KnownType::Int { bits })) => format!("at.context.int({bits})"),
            (Arity::One, Some(KnownType::Index)) => "at.context.index()".into(),
            (Arity::One, Some(KnownType::SameAsFirstOperand)) => format!("{}.ty()", op.operands.list[0].name),
            (Arity::One, None) => {
                self.parameters.push(format!("{name}_type: Type<'a>"));
                format!("{name}_type")
            }
            (Arity::Optional, _) => {
                let body = format!("self.add_results({index}, ty.into().as_slice())");
                return self.methods.push(format!(
                    "{name}_type(self, ty: impl Into<Option<Type<'a>>>) -> Self {{ {body} }}"
                ));
            }
            (Arity::Variadic, _) => {
                let body = format!("self.add_results({index}, types)");
                return self
                    .methods
                    .push(format!("{name}_types(self, types: &[Type<'a>]) -> Self {{ {body} }}"));
            }
        };
        self.steps.push(format!(".add_results({index}, &[{ty}])"));
    }

    fn operand(&mut self, op: &Op, index: usize, Group { name, arity, .. }: &Group) {
        // An op with several lists of operands names each one that it is given.
        let has_several_lists = op.operands.has_size_attribute;
        match arity {
            Arity::One => {
                self.parameters.push(format!("{name}: Value<'a>"));
                self.steps.push(format!(".add_operands({index}, &[{name}])"));
            }
            Arity::Variadic if !has_several_lists => {
                self.parameters.push(format!("{name}: &[Value<'a>]"));
                self.steps.push(format!(".add_operands({index}, {name})"));
            }
            Arity::Variadic => {
                let body = format!("self.add_operands({index}, values)");
                self.methods.push(format!("{name}(self, values: &[Value<'a>]) -> Self {{ {body} }}"));
            }
            Arity::Optional => {
                let body = format!("self.add_operands({index}, value.into().as_slice())");
                self.methods
                    .push(format!("{name}(self, value: impl Into<Option<Value<'a>>>) -> Self {{ {body} }}"));
            }
        }
    }

    fn attribute(&mut self, attribute: &Attribute) {
        let Attribute { name, method, presence, storage, codec } = attribute;
        let ty = codec.write_type();
        match presence {
            Presence::Required => {
                self.parameters.push(format!("{method}: {ty}"));
                return self.steps.push(format!(".attr({name:?}, {})", codec.writer("at.context", method)));
            }
            Presence::ListSizes => self.steps.push(format!(".attr({name:?}, at.context.i32s(&[]))")),
            Presence::Optional => {}
        }
        let add = match storage {
            Storage::Attribute => "attr",
            Storage::Property => "add_property",
        };
        let written = codec.writer("self.context()", "value");
        let added = format!("let attr = {written}; self.{add}({name:?}, attr)");
        let ty = ty.replace('&', "&'v ");
        // An attribute that is called `value` must not hide the method that finishes the op.
        let method = if method == "value" { "initial_value" } else { method };
        self.methods.push(match codec {
            Codec::Unit => {
                format!("{method}(self, value: bool) -> Self {{ if !value {{ return self; }} {added} }}")
            }
            _ => format!(
                "{method}<'v>(self, value: impl Into<Option<{ty}>>) -> Self {{ \
                 let Some(value) = value.into() else {{ return self }}; {added} }}"
            ),
        });
    }

    fn successor(&mut self, Group { name, arity, .. }: &Group) {
        if *arity == Arity::One {
            self.parameters.push(format!("{name}: Block<'a>"));
            self.steps.push(format!(".add_successors(&[{name}])"));
        } else {
            self.parameters.push(format!("{name}: &[Block<'a>]"));
            self.steps.push(format!(".add_successors({name})"));
        }
    }

    fn regions(&mut self, regions: &[Group]) {
        for Group { name, arity, .. } in regions {
            if *arity == Arity::One {
                self.steps.push(".add_regions(1)".into());
            } else {
                self.methods
                    .push(format!("{name}(self, count: usize) -> Self {{ self.add_regions(count) }}"));
            }
        }
    }
}
