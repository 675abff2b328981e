//! The header of a library, for C and C++.
//!
//! Each type has a guard of its own, and functions may be declared again, so the headers of any
//! libraries can be included together and repeatedly.

#![forbid(unsafe_code)]

use crate::{
    Item, Sign, Signature, Type,
    c_interface::{Extent, Names, Passing, identifier},
};
use std::collections::BTreeMap;
use warpbound_runtime::{Api, ErrorKind, Image};
use warpbound_sim::Element;

const STATUSES: [(&str, ErrorKind); 7] = [
    ("WB_NO_DRIVER", ErrorKind::NoDriver),
    ("WB_WRONG_CHIP", ErrorKind::WrongChip),
    ("WB_OUT_OF_MEMORY", ErrorKind::OutOfMemory),
    ("WB_FAILED_ASSERTION", ErrorKind::Assertion),
    ("WB_ILLEGAL_LAUNCH", ErrorKind::Launch),
    ("WB_BAD_BUFFER", ErrorKind::Memory),
    ("WB_DRIVER_FAILED", ErrorKind::Driver),
];

pub fn write(image: &Image, signatures: &[Signature]) -> String {
    let mut types = Types::default();
    let names = Names::of_all(signatures);
    let declare = |(signature, names)| declarations(signature, names, &mut types);
    let functions: String = signatures.iter().zip(&names).map(declare).collect();
    let definitions: String = types.definitions.iter().map(|(name, text)| guarded(name, text)).collect();

    let statuses: String =
        STATUSES.iter().map(|(name, kind)| format!("  {name} = {},\n", *kind as i32)).collect();
    let statuses = guarded("wb_status", &format!("enum wb_status {{\n  WB_SUCCESS = 0,\n{statuses}}};\n"));
    let chip = &image.chip;
    let stream = if image.api == Api::Cuda { "CUstream or cudaStream_t" } else { "hipStream_t" };
    format!(
        "\
// Written by Warpbound, for a library that runs on {chip}. For each function NAME there are:
//
// wb_call_NAME        Runs it on a {stream}, or null, and returns a wb_status.
//                     A memref is a pointer to its first element, then its dynamic sizes, then its
//                     dynamic strides in elements. It may be in host or device memory. Host memory is
//                     up to date on return; work on device memory may go on in the stream.
// wb_error_NAME       The message of this thread's latest failed call.
// wb_free_NAME        Frees a memref result, given its `allocated`. Results are in device memory if
//                     an argument is.
// wb_unload_NAME      Frees all that the library has on any GPU, results too.
// _mlir_ciface_NAME   Stock MLIR's interface. It waits for its kernels, and an error ends the process.

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern \"C\" {{
#endif
{statuses}{definitions}{functions}
#ifdef __cplusplus
}}
#endif
"
    )
}

fn guarded(name: &str, definition: &str) -> String {
    format!("\n#ifndef WB_HAS_{name}\n#define WB_HAS_{name}\n{definition}#endif\n")
}

/// The structs that the declarations use.
#[derive(Default)]
struct Types {
    /// By name. Those of results come last, after the descriptors that they hold.
    definitions: BTreeMap<String, String>,
}

impl Types {
    fn define(&mut self, name: String, fields: &[String]) -> String {
        let fields: String = fields.iter().map(|field| format!("  {field};\n")).collect();
        self.definitions.insert(name.clone(), format!("typedef struct {{\n{fields}}} {name};\n"));
        name
    }

    /// What a value is in memory, which for a memref is its descriptor. `void` if C has no such type.
    fn stored(&mut self, ty: &Type) -> String {
        match ty {
            Type::Value(item) => spell(item).into(),
            Type::Unranked(_) => {
                self.define("wb_memref_unranked".into(), &["int64_t rank".into(), "void *descriptor".into()])
            }
            Type::Buffer(buffer) => {
                let rank = buffer.sizes.len();
                let element = spell(&buffer.item);
                let mut fields = vec![
                    declared(element, "*allocated"),
                    declared(element, "*aligned"),
                    "int64_t offset".into(),
                ];
                if rank > 0 {
                    fields.extend([format!("int64_t sizes[{rank}]"), format!("int64_t strides[{rank}]")]);
                }
                self.define(format!("wb_memref_{rank}d_{}", identifier(&buffer.item.spelling)), &fields)
            }
        }
    }
}

/// A 16-bit float is its bits.
fn spell(item: &Item) -> &'static str {
    let Some(number) = item.number else { return if item.is_pointer { "void *" } else { "void" } };
    let integer = |signed, unsigned| if number.sign == Sign::Unsigned { unsigned } else { signed };
    match number.element {
        Element::I1 => "bool",
        Element::I8 => integer("int8_t", "uint8_t"),
        Element::I16 => integer("int16_t", "uint16_t"),
        Element::I32 => integer("int32_t", "uint32_t"),
        Element::I64 => integer("int64_t", "uint64_t"),
        Element::F16 | Element::BF16 => "uint16_t",
        Element::F32 => "float",
        Element::F64 => "double",
        _ => "void",
    }
}

fn declared(ty: &str, name: &str) -> String {
    if ty.ends_with('*') { format!("{ty}{name}") } else { format!("{ty} {name}") }
}

fn declarations(signature: &Signature, names: &Names, types: &mut Types) -> String {
    let Names { call, error, free, unload, .. } = names;
    let parameters = plain_parameters(signature, types).join(", ");
    let stock = stock_declaration(signature, names, types)
        .unwrap_or_else(|| "// Stock's interface is in the library too, but C cannot spell it.".into());
    format!(
        "\n// {}\nint {call}({parameters});\nconst char *{error}(void);\nvoid {free}(void *allocated);\nvoid {unload}(void);\n{stock}\n",
        as_comment(&signature.to_string())
    )
}

/// Nothing may end the comment's line, or be read as a trigraph.
fn as_comment(text: &str) -> String {
    text.replace(|c: char| c != ' ' && (!c.is_ascii_graphic() || c == '\\'), "_").replace("??", "__")
}

fn plain_parameters(signature: &Signature, types: &mut Types) -> Vec<String> {
    let mut parameters = vec!["void *stream".to_owned()];
    for (index, (ty, lending)) in signature.parameters.iter().zip(&signature.lendings).enumerate() {
        let name = format!("arg{index}");
        match ty {
            Type::Value(item) if Passing::of(item) != Passing::Pointer => {
                parameters.push(declared(spell(item), &name))
            }
            Type::Buffer(buffer) => {
                let qualifier = if lending.is_written || buffer.item.is_pointer { "" } else { "const " };
                parameters.push(format!("{qualifier}{}", declared(spell(&buffer.item), &format!("*{name}"))));
                parameters.extend(Extent::all_of(buffer).into_iter().map(|extent| match extent {
                    Extent::Size { dimension } => format!("int64_t {name}_size{dimension}"),
                    Extent::Stride { dimension } => format!("int64_t {name}_stride{dimension}"),
                }));
            }
            _ => parameters.push(format!("const {} *{name}", types.stored(ty))),
        }
    }
    for (index, ty) in signature.results.iter().enumerate() {
        parameters.push(declared(&types.stored(ty), &format!("*result{index}")));
    }
    parameters
}

/// `None` if its name is no identifier, or C does not pass one of its types as LLVM does.
fn stock_declaration(signature: &Signature, names: &Names, types: &mut Types) -> Option<String> {
    let is_foreign = |ty: &Type| matches!(ty, Type::Value(item) if Passing::of(item) != Passing::Itself);
    if names.stem != signature.name || signature.parameters.iter().chain(&signature.results).any(is_foreign) {
        return None;
    }
    let mut parameters = Vec::new();
    let mut returned = "void".to_owned();
    match &signature.results[..] {
        [] => {}
        [only @ Type::Value(_)] => returned = types.stored(only),
        [only] => parameters.push(format!("{} *result", types.stored(only))),
        several => {
            let field = |(index, ty)| declared(&types.stored(ty), &format!("result{index}"));
            let fields: Vec<_> = several.iter().enumerate().map(field).collect();
            parameters
                .push(format!("{} *results", types.define(format!("wb_results_{}", names.stem), &fields)));
        }
    }
    for (index, ty) in signature.parameters.iter().enumerate() {
        let stored = types.stored(ty);
        parameters.push(match ty {
            Type::Value(_) => declared(&stored, &format!("arg{index}")),
            _ => format!("const {stored} *arg{index}"),
        });
    }
    let parameters = if parameters.is_empty() { "void".into() } else { parameters.join(", ") };
    Some(format!("{}({parameters});", declared(&returned, &names.stock)))
}
