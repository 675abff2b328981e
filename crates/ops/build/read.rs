//! Reads TableGen records.

use crate::{SOURCES, Source, model::*};
use anyhow::{Result, anyhow};
use heck::{ToSnakeCase, ToUpperCamelCase};
use tblgen::{TableGenParser, record::Record, record_keeper::RecordKeeper};

/// Two enums of the LLVM dialect are wrapped by attributes that ODS does not link to them.
struct WrappedEnum {
    storage_type: &'static str,
    definition: &'static str,
    mnemonic: &'static str,
}

const WRAPPED_ENUMS: [WrappedEnum; 2] = [
    WrappedEnum { storage_type: "::mlir::LLVM::LinkageAttr", definition: "LinkageEnum", mnemonic: "linkage" },
    WrappedEnum { storage_type: "::mlir::LLVM::CConvAttr", definition: "CConvEnum", mnemonic: "cconv" },
];

impl WrappedEnum {
    fn spelling(&self) -> Spelling {
        Spelling { dialect: "llvm".into(), mnemonic: self.mnemonic.into(), has_brackets: true }
    }
}

pub fn dialect(source: &Source, include_directories: &[&str]) -> Result<Dialect> {
    let includes: String = source.files.iter().map(|file| format!("include \"{file}\"\n")).collect();
    let mut parser = TableGenParser::new().add_source(&includes)?;
    for directory in include_directories {
        parser = parser.add_include_directory(directory);
    }
    let records = parser.parse()?;

    let mut ops = Vec::new();
    for record in records.all_derived_definitions("Op") {
        if record.def_value("opDialect")?.str_value("name")? == source.dialect {
            ops.push(op(&records, source.dialect, record)?);
        }
    }
    ops.sort_by(|a, b| a.name.cmp(&b.name));

    let mut enums = Vec::<Enum>::new();
    for record in records.all_derived_definitions_if_defined("EnumInfo") {
        if module_of_enum(record)? == Some(source.dialect) {
            let found = enumeration(&records, record)?;
            // ODS may define one C++ enum twice, to give it two kinds of attribute.
            if enums.iter().all(|earlier| earlier.name != found.name) {
                enums.push(found);
            }
        }
    }
    Ok(Dialect { name: source.dialect, ops, enums })
}

/// One entry of a list such as `(ins I32:$lhs, ...)`.
struct Entry<'r> {
    name: Option<&'r str>,
    constraint: Record<'r>,
}

fn entries<'r>(op: Record<'r>, field: &str) -> Result<Vec<Entry<'r>>> {
    let list = op.dag_value(field)?;
    let mut found = Vec::new();
    for index in 0..list.num_args() {
        let init = list.get(index).ok_or_else(|| anyhow!("{field} has no entry {index}"))?;
        let mut constraint = Record::from(init.as_def()?);
        // `Arg<...>` and `Res<...>` add a description and effects.
        if constraint.subclass_of("OpVariable") {
            constraint = constraint.def_value("constraint")?;
        }
        found.push(Entry { name: list.name(index).filter(|name| !name.is_empty()), constraint });
    }
    Ok(found)
}

fn has_trait(owner: Record<'_>, name: &str) -> bool {
    let traits = owner.list_of_defs_value("traits").unwrap_or_default();
    traits
        .into_iter()
        .any(|found| found.name() == Ok(name) || (found.subclass_of("TraitList") && has_trait(found, name)))
}

fn op(records: &RecordKeeper<'_>, dialect: &str, record: Record<'_>) -> Result<Op> {
    let mnemonic = record.str_value("opName")?;
    let arguments = entries(record, "arguments")?;
    let is_operand = |entry: &&Entry<'_>| entry.constraint.subclass_of("TypeConstraint");
    let operands = groups(arguments.iter().filter(is_operand), "operand");

    let result_entries = entries(record, "results")?;
    let mut results = groups(result_entries.iter(), "result");
    let follows_operand = has_trait(record, "SameOperandsAndResultType")
        && operands.first().is_some_and(|first| first.arity == Arity::One);
    for (result, entry) in results.iter_mut().zip(&result_entries) {
        let of_operand = follows_operand.then_some(KnownType::SameAsFirstOperand);
        result.known_type = of_operand.or(fixed_type(entry.constraint));
    }

    let list_sizes: Vec<_> =
        arguments.iter().filter_map(|entry| entry.constraint.str_value("segmentAttrName").ok()).collect();
    let mut attributes = Vec::new();
    for entry in arguments.iter().filter(|entry| !is_operand(entry)) {
        attributes.extend(attribute(records, entry, &list_sizes)?);
    }

    let view = camel_case(mnemonic);
    Ok(Op {
        name: format!("{dialect}.{mnemonic}"),
        kind: dialect.to_upper_camel_case() + &view,
        view,
        operands: Groups {
            list: operands,
            has_size_attribute: has_trait(record, "AttrSizedOperandSegments"),
        },
        results: Groups { list: results, has_size_attribute: has_trait(record, "AttrSizedResultSegments") },
        attributes,
        regions: groups(entries(record, "regions")?.iter(), "region"),
        successors: groups(entries(record, "successors")?.iter(), "successor"),
    })
}

/// `unnamed` stands in for a missing name; in the plural if the group is variadic.
fn groups<'e, 'r: 'e>(entries: impl Iterator<Item = &'e Entry<'r>>, unnamed: &str) -> Vec<Group> {
    let mut found = Vec::<Group>::new();
    for entry in entries {
        let is_a = |class| entry.constraint.subclass_of(class);
        let arity = if is_a("Variadic") || is_a("VariadicRegion") || is_a("VariadicSuccessor") {
            Arity::Variadic
        } else if is_a("Optional") {
            Arity::Optional
        } else {
            Arity::One
        };
        let name = match entry.name {
            Some(name) => snake_case(name),
            None if !found.is_empty() => format!("{unnamed}_{}", found.len()),
            None if arity == Arity::Variadic => format!("{unnamed}s"),
            None => unnamed.to_owned(),
        };
        found.push(Group { name, arity, known_type: None });
    }
    found
}

fn fixed_type(constraint: Record<'_>) -> Option<KnownType> {
    if constraint.subclass_of("I") {
        return Some(KnownType::Int { bits: constraint.int_value("bitwidth").ok()? as u32 });
    }
    (constraint.name() == Ok("Index")).then_some(KnownType::Index)
}

/// `None` for a property that is no enum, which has no form that Rust could read.
fn attribute(
    records: &RecordKeeper<'_>,
    entry: &Entry<'_>,
    list_sizes: &[&str],
) -> Result<Option<Attribute>> {
    let constraint = entry.constraint;
    let name = entry.name.ok_or_else(|| anyhow!("an attribute has no name"))?;
    let has_default = constraint.str_value("defaultValue").is_ok_and(|default| !default.is_empty());
    let is_optional = has_default || constraint.bit_value("isOptional") == Ok(true);
    let (storage, codec) = if constraint.subclass_of("Attr") {
        (Storage::Attribute, codec(records, constraint)?)
    } else if constraint.subclass_of("EnumProp") {
        (Storage::Property, numbered_enum(constraint.def_value("enum")?)?)
    } else {
        return Ok(None);
    };
    let presence = if list_sizes.contains(&name) {
        Presence::ListSizes
    } else if is_optional || storage == Storage::Property {
        Presence::Optional
    } else {
        Presence::Required
    };
    Ok(Some(Attribute { name: name.into(), method: snake_case(name), presence, storage, codec }))
}

fn codec(records: &RecordKeeper<'_>, mut constraint: Record<'_>) -> Result<Codec> {
    // `OptionalAttr`, `DefaultValuedAttr` and `ConfinedAttr` wrap the attribute that is stored.
    while let Some(base) = constraint.optional_def_value("baseAttr") {
        constraint = base;
    }
    if constraint.subclass_of("EnumAttr") {
        let path = path_of_enum(constraint.def_value("enum")?)?;
        let known = path.zip(spelling(constraint)?);
        return Ok(known.map_or(Codec::Other, |(path, spelling)| Codec::SpelledEnum { path, spelling }));
    }
    if constraint.subclass_of("EnumAttrInfo") {
        return numbered_enum(constraint);
    }
    let storage_type = constraint.str_value("storageType").unwrap_or_default().trim();
    if let Some(wrapped) = WRAPPED_ENUMS.iter().find(|wrapped| wrapped.storage_type == storage_type) {
        let path = path_of_enum(records.def(wrapped.definition)?)?;
        return Ok(
            path.map_or(Codec::Other, |path| Codec::SpelledEnum { path, spelling: wrapped.spelling() })
        );
    }
    Ok(match storage_type.trim_start_matches("::mlir::") {
        "UnitAttr" => Codec::Unit,
        "BoolAttr" => Codec::Bool,
        "StringAttr" => Codec::String,
        "FlatSymbolRefAttr" => Codec::Symbol,
        "TypeAttr" => Codec::Type,
        "DenseI32ArrayAttr" => Codec::I32s,
        "DenseI64ArrayAttr" => Codec::I64s,
        "IntegerAttr" => match constraint.optional_def_value("valueType").and_then(fixed_type) {
            Some(KnownType::Int { bits: 1 }) => Codec::Bool,
            Some(KnownType::Int { bits }) => Codec::Int { bits },
            Some(KnownType::Index) => Codec::Index,
            _ => Codec::Other,
        },
        _ => Codec::Other,
    })
}

fn numbered_enum(info: Record<'_>) -> Result<Codec> {
    let bits = info.int_value("bitwidth")? as u32;
    Ok(path_of_enum(info)?.map_or(Codec::Other, |path| Codec::NumberedEnum { path, bits }))
}

/// `None` for an `EnumAttr` with a syntax of its own.
fn spelling(attribute: Record<'_>) -> Result<Option<Spelling>> {
    let format: String =
        attribute.str_value("assemblyFormat").unwrap_or_default().split_whitespace().collect();
    let has_brackets = match format.as_str() {
        "$value" => false,
        "`<`$value`>`" => true,
        _ => return Ok(None),
    };
    let dialect = attribute.def_value("dialect")?.str_value("name")?.into();
    Ok(Some(Spelling { dialect, mnemonic: attribute.str_value("mnemonic")?.into(), has_brackets }))
}

/// The dialect whose C++ namespace holds an enum: `llvm` for `::mlir::LLVM::linkage`.
fn module_of_enum(info: Record<'_>) -> Result<Option<&'static str>> {
    let namespace = info.str_value("cppNamespace")?.to_lowercase();
    let dialect = namespace.split("::").find(|part| !part.is_empty() && *part != "mlir");
    Ok(SOURCES.iter().map(|source| source.dialect).find(|&name| Some(name) == dialect))
}

fn enum_name(info: Record<'_>) -> Result<String> {
    Ok(match info.str_value("className")? {
        // `llvm.comdat` is an op too.
        "Comdat" => "ComdatKind".into(),
        name => name.into(),
    })
}

fn path_of_enum(info: Record<'_>) -> Result<Option<String>> {
    let name = enum_name(info)?;
    Ok(module_of_enum(info)?.map(|module| format!("crate::{module}::{name}")))
}

fn enumeration(records: &RecordKeeper<'_>, info: Record<'_>) -> Result<Enum> {
    let mut cases = Vec::new();
    for case in info.list_of_defs_value("enumerants")? {
        cases.push(Case {
            symbol: case.str_value("symbol")?.into(),
            word: case.str_value("str")?.into(),
            number: case.int_value("value")? as u64,
        });
    }
    let wrapped = WRAPPED_ENUMS.iter().find(|wrapped| info.name() == Ok(wrapped.definition));
    let mut attributes = records.all_derived_definitions_if_defined("EnumAttr");
    let spelling = match attributes.find(|attribute| attribute.optional_def_value("enum") == Some(info)) {
        Some(attribute) => spelling(attribute)?,
        None => wrapped.map(WrappedEnum::spelling),
    };
    let separator = info.subclass_of("BitEnumBase").then(|| info.str_value("separator")).transpose()?;
    Ok(Enum { name: enum_name(info)?, cases, separator: separator.map(Into::into), spelling })
}

/// A Rust type or variant.
pub fn camel_case(name: &str) -> String {
    let name = name.to_upper_camel_case();
    if name.starts_with(|first: char| first.is_ascii_digit()) { format!("N{name}") } else { name }
}

/// A Rust method or parameter.
fn snake_case(name: &str) -> String {
    let name = name.to_snake_case();
    let is_keyword =
        ["in", "final", "type", "mod", "ref", "else", "loop", "move", "use", "match", "new", "at"]
            .contains(&name.as_str());
    if is_keyword { name + "_" } else { name }
}
