//! A kernel that loads an op's operands, runs it in its generic form, and stores its results.

use super::{
    hints::{self, Hint},
    ods::{Definition, Group},
};
use anyhow::{Context, Result};
use warpbound_ops::{Dialect, OpKind};

/// How far apart values are in `%memory`.
const VALUE_BYTES: usize = 256;

pub struct Instance {
    pub kind: OpKind,
    parameters: Vec<String>,
    shared_buffers: Vec<String>,
    body: String,
    /// How many values have been named.
    values: usize,
}

struct Value {
    name: String,
    ty: String,
}

/// What all instances are made from.
#[derive(Clone, Copy)]
struct Sources<'s> {
    definitions: &'s [Definition],
    hints: &'s [Hint],
}

impl Instance {
    /// One for each of an op's lines of hints, or one if it has none.
    pub fn all_of(definition: &Definition, definitions: &[Definition], hints: &[Hint]) -> Result<Vec<Self>> {
        let make = |hint| {
            let parameters = vec!["%memory: !llvm.ptr<1>".into()];
            let mut instance = Self {
                kind: definition.kind,
                parameters,
                shared_buffers: Vec::new(),
                body: String::new(),
                values: 0,
            };
            for result in instance.add_op(definition, hint, Sources { definitions, hints })? {
                instance.keep(result);
            }
            Ok(instance)
        };
        match hints::for_op(hints, definition.kind.name()) {
            none if none.is_empty() => Ok(vec![make(None)?]),
            lines => lines.into_iter().map(Some).map(make).collect(),
        }
    }

    pub fn kernel(&self, name: &str) -> String {
        let (parameters, shared) = (self.parameters.join(", "), self.shared_buffers.join(", "));
        format!("gpu.func @{name}({parameters}) workgroup({shared}) kernel {{\n{}gpu.return\n}}", self.body)
    }

    fn add_op(
        &mut self,
        definition: &Definition,
        hint: Option<&Hint>,
        sources: Sources<'_>,
    ) -> Result<Vec<Value>> {
        let given = |name: &str| hint.and_then(|hint| hint.values.get(name));
        let items = |group: &Group| -> Result<Vec<String>> {
            let list = given(&group.name).or(group.usual.as_ref());
            let list = list.with_context(|| format!("{} needs a line in hints.txt", group.name))?;
            Ok(list.split(" + ").filter(|item| !item.is_empty()).map(Into::into).collect())
        };

        let mut operands = Vec::new();
        let mut segments = Vec::new();
        for group in &definition.operands {
            let items = items(group)?;
            segments.push(items.len().to_string());
            for item in items {
                operands.push(self.operand(&item, sources)?);
            }
        }
        let mut properties = Vec::new();
        for attribute in &definition.attributes {
            if let Some(value) = given(&attribute.name).or(attribute.usual.as_ref()) {
                properties.push(format!("{} = {}", attribute.name, attribute.spelling.replace("{}", value)));
            }
        }
        if definition.has_segments {
            properties.push(format!("operandSegmentSizes = array<i32: {}>", segments.join(", ")));
        }
        let mut results = Vec::new();
        for group in &definition.results {
            results.extend(items(group)?.iter().map(|ty| self.fresh(ty)));
        }

        let names = |values: &[Value]| values.iter().map(|value| &*value.name).collect::<Vec<_>>().join(", ");
        let types = |values: &[Value]| values.iter().map(|value| &*value.ty).collect::<Vec<_>>().join(", ");
        if !results.is_empty() {
            self.body += &format!("{} = ", names(&results));
        }
        let properties =
            if properties.is_empty() { String::new() } else { format!("<{{{}}}>", properties.join(", ")) };
        let signature = format!("({}) -> ({})", types(&operands), types(&results));
        self.body += &format!("\"{}\"({}) {properties} : {signature}\n", definition.kind, names(&operands));
        Ok(results)
    }

    fn fresh(&mut self, ty: &str) -> Value {
        self.values += 1;
        Value { name: format!("%v{}", self.values), ty: ty.into() }
    }

    fn define(&mut self, ty: &str, op: &str) -> Value {
        let value = self.fresh(ty);
        self.body += &format!("{} = {op}\n", value.name);
        value
    }

    fn parameter(&mut self, ty: &str) -> Value {
        let value = self.fresh(ty);
        let is_shared = ty.starts_with("memref") && ty.contains("workgroup");
        let list = if is_shared { &mut self.shared_buffers } else { &mut self.parameters };
        list.push(format!("{}: {ty}", value.name));
        value
    }

    /// The ops of these dialects take only LLVM's types.
    fn is_low_level(&self) -> bool {
        matches!(self.kind.dialect(), Dialect::Nvvm | Dialect::Rocdl)
    }

    fn operand(&mut self, item: &str, sources: Sources<'_>) -> Result<Value> {
        if let Some(name) = item.strip_prefix('@') {
            let producer =
                sources.definitions.iter().find(|each| each.kind.name() == name).context("no such op")?;
            let hint = hints::for_op(sources.hints, name).first().copied();
            return self.add_op(producer, hint, sources)?.pop().context("no result");
        }
        Ok(match item.split_once(" : ") {
            Some((_, ty)) => self.define(ty, &format!("arith.constant {item}")),
            None if self.is_low_level() => {
                let offset = self.values * VALUE_BYTES;
                let address = self.define(
                    "",
                    &format!("llvm.getelementptr %memory[{offset}] : (!llvm.ptr<1>) -> !llvm.ptr<1>, i8"),
                );
                self.define(item, &format!("llvm.load {} : !llvm.ptr<1> -> {item}", address.name))
            }
            None if item.starts_with("memref") => self.parameter(item),
            // A tensor map reaches a kernel as a pointer.
            None if item.starts_with('!') => {
                let pointer = self.parameter("!llvm.ptr").name;
                self.define(
                    item,
                    &format!("builtin.unrealized_conversion_cast {pointer} : !llvm.ptr to {item}"),
                )
            }
            None => {
                let buffer = self.parameter(&format!("memref<{item}>"));
                self.define(item, &format!("memref.load {}[] : {}", buffer.name, buffer.ty))
            }
        })
    }

    /// Stores a result, or for a memref its element, so that the op is not dead. One of a dialect's own
    /// types cannot be stored: such an op lives in the kernels of those that use it.
    fn keep(&mut self, Value { name, ty }: Value) {
        if self.is_low_level() {
            self.body += &format!("llvm.store {name}, %memory : {ty}, !llvm.ptr<1>\n");
        } else if ty.starts_with("memref<f32") {
            let element = self.define("f32", &format!("memref.load {name}[] : {ty}"));
            self.keep(element);
        } else if !ty.starts_with('!') {
            let buffer = self.parameter(&format!("memref<{ty}>"));
            self.body += &format!("memref.store {name}, {}[] : {}\n", buffer.name, buffer.ty);
        }
    }
}
