//! Reads the definitions of ops, and of AMD's intrinsics, as `llvm-tblgen` dumps them.

use crate::support::{root, shell};
use anyhow::Result;
use regex::Regex;
use serde_json::Value;
use std::sync::LazyLock;
use warpbound_ops::{Dialect, OpKind};

const SCALAR: &str = "(?:([0-9]+)-bit (signless integer|float)|(bfloat16 type|index))";

/// The start of a constraint's summary, which names the first type that it allows.
static FIRST_TYPE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = format!(
        "^(?:{SCALAR}|(?:fixed-length )?vector of {SCALAR} values of length ([0-9]+)|LLVM pointer (?:type|in address space ([0-9])))"
    );
    Regex::new(&pattern).expect("a pattern")
});

pub struct Definition {
    pub kind: OpKind,
    pub operands: Vec<Group>,
    pub attributes: Vec<Attribute>,
    pub results: Vec<Group>,
    /// Whether an attribute holds how many operands each group has.
    pub has_segments: bool,
}

/// An entry among an op's operands or results.
pub struct Group {
    pub name: String,
    /// What it holds if there is no hint, in the form of one. `None` if it needs one.
    pub usual: Option<String>,
}

pub struct Attribute {
    pub name: String,
    /// What it is if there is no hint, in the form of one. `None` if it is optional, or needs one.
    pub usual: Option<String>,
    /// Its text, with `{}` for a hint.
    pub spelling: String,
}

/// All records of a file, by name.
struct Records(Value);

pub fn definitions(dialect: Dialect, file: &str) -> Result<Vec<Definition>> {
    let records = Records::of(&format!("cat $include/mlir/Dialect/{file}"))?;
    // ROCDL gives many ops no types. The intrinsics of other targets would take long to read.
    let only_amd = r#"sed '/^include "llvm.IR.Intrinsics/{/AMDGPU/!d}' $include/llvm/IR/Intrinsics.td"#;
    let intrinsics = if dialect == Dialect::Rocdl { Records::of(only_amd)? } else { Records(Value::Null) };

    let mut found = Vec::new();
    for name in list(&records.0["!instanceof"]["Op"]) {
        let op = &records.0[text(name)];
        let kind = OpKind::named(&format!(
            "{}.{}",
            text(&records.get(&op["opDialect"])["name"]),
            text(&op["opName"])
        ));
        if kind.dialect() == dialect {
            let mut definition = records.definition(kind, op);
            intrinsics.complete(&mut definition, text(&op["llvmEnumName"]));
            found.push(definition);
        }
    }
    found.sort_by_key(|definition| definition.kind.name());
    Ok(found)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn is_a(record: &Value, class: &str) -> bool {
    list(&record["!superclasses"]).iter().any(|name| name == class)
}

impl Records {
    /// Of the text that a command prints.
    fn of(command: &str) -> Result<Self> {
        let script =
            format!("include=$(llvm-config --includedir); {command} | llvm-tblgen --dump-json -I $include");
        Ok(Self(serde_json::from_str(&shell(&script, root())?)?))
    }

    /// The record that a field refers to.
    fn get(&self, reference: &Value) -> &Value {
        &self.0[text(&reference["def"])]
    }

    fn definition(&self, kind: OpKind, op: &Value) -> Definition {
        let has_segments = list(&op["traits"]).iter().any(|each| each["def"] == "AttrSizedOperandSegments");
        let mut definition = Definition {
            kind,
            operands: Vec::new(),
            attributes: Vec::new(),
            results: Vec::new(),
            has_segments,
        };
        for entry in list(&op["arguments"]["args"]) {
            match self.constraint(entry) {
                attribute if is_a(attribute, "Attr") => {
                    definition.attributes.push(self.attribute(text(&entry[1]), attribute))
                }
                _ => definition.operands.push(self.group(entry)),
            }
        }
        definition.results = list(&op["results"]["args"]).iter().map(|entry| self.group(entry)).collect();
        definition
    }

    /// An entry is a constraint and a name. `Arg<...>` and `Res<...>` wrap the first.
    fn constraint(&self, entry: &Value) -> &Value {
        let record = self.get(&entry[0]);
        if is_a(record, "OpVariable") { self.get(&record["constraint"]) } else { record }
    }

    fn group(&self, entry: &Value) -> Group {
        let constraint = self.constraint(entry);
        let may_be_empty = is_a(constraint, "Optional") || is_a(constraint, "Variadic");
        let usual = if may_be_empty { Some(String::new()) } else { first_type(text(&constraint["summary"])) };
        Group { name: text(&entry[1]).into(), usual }
    }

    fn attribute<'r>(&'r self, name: &str, mut record: &'r Value) -> Attribute {
        let is_required = record["isOptional"] != 1 && text(&record["defaultValue"]).is_empty();
        while !record["baseAttr"].is_null() {
            record = self.get(&record["baseAttr"]);
        }
        let (usual, spelling) = if is_a(record, "EnumAttr") {
            let first_case = self.get(&self.get(&record["enum"])["enumerants"][0]);
            let (dialect, mnemonic) =
                (text(&self.get(&record["dialect"])["name"]), text(&record["mnemonic"]));
            let value = if text(&record["assemblyFormat"]).contains('<') { "<{}>" } else { " {}" };
            (Some(text(&first_case["str"])), format!("#{dialect}<{mnemonic}{value}>"))
        } else if text(&record["storageType"]).contains("BoolAttr") {
            (Some("false"), "{}".into())
        } else if text(&record["storageType"]).contains("IntegerAttr") {
            let ty = first_type(text(&self.get(&record["valueType"])["summary"]));
            (Some("0"), format!("{{}} : {}", ty.unwrap_or_default()))
        } else {
            (None, "{}".into())
        };
        Attribute { name: name.into(), usual: usual.filter(|_| is_required).map(Into::into), spelling }
    }

    /// Takes the types that an op leaves open from its intrinsic, if that has fixed ones.
    fn complete(&self, definition: &mut Definition, intrinsic: &str) {
        let intrinsic = &self.0[format!("int_{intrinsic}")];
        if let [result] = &mut definition.results[..] {
            result.usual = result.usual.take().or(intrinsic_type(&intrinsic["RetTypes"][0]));
        }
        let properties = list(&intrinsic["IntrProperties"]).iter().map(|each| self.get(each));
        let constants: Vec<_> =
            properties.filter(|each| is_a(each, "ImmArg")).map(|each| &each["ArgNo"]).collect();
        let operand = |(number, ty): (usize, &Value)| {
            let ty = intrinsic_type(ty)?;
            Some(if constants.iter().any(|&constant| constant == number) { format!("0 : {ty}") } else { ty })
        };
        let operands: Option<Vec<_>> = (1..).zip(list(&intrinsic["ParamTypes"])).map(operand).collect();
        if let ([all], Some(operands)) = (&mut definition.operands[..], operands)
            && all.name == "args"
            && !operands.is_empty()
        {
            all.usual = Some(operands.join(" + "));
        }
    }
}

fn first_type(summary: &str) -> Option<String> {
    let found = FIRST_TYPE.captures(summary)?;
    let scalar = |first: usize| match (found.get(first), found.get(first + 2)) {
        (Some(bits), _) => {
            Some(format!("{}{}", if &found[first + 1] == "float" { "f" } else { "i" }, bits.as_str()))
        }
        (_, named) => named.map(|name| name.as_str().replace("bfloat16 type", "bf16")),
    };
    let pointer = || format!("!llvm.ptr<{}>", found.get(8).map_or("0", |space| space.as_str()));
    let vector = || scalar(4).map(|element| format!("vector<{}x{element}>", &found[7]));
    Some(scalar(1).or_else(vector).unwrap_or_else(pointer))
}

/// `vector<4xf16>` of `llvm_v4f16_ty`.
fn intrinsic_type(reference: &Value) -> Option<String> {
    let name = text(&reference["def"]).strip_prefix("llvm_")?.strip_suffix("_ty")?;
    Some(match name.strip_prefix('v') {
        Some(vector) => {
            let (length, element) = vector.split_at(vector.find(char::is_alphabetic)?);
            format!("vector<{length}x{element}>")
        }
        None if name.contains("any") => return None,
        None => name.replace("float", "f32").replace("double", "f64"),
    })
}
