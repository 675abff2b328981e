//! Translates inline PTX that has no branch into a function of LLVM IR, which is then a model like those of `models.ll`.
//!
//! CUDA's headers write all arithmetic on `half` and `bfloat16` so, and CUB its scans and reductions. A piece of
//! assembly is taken only if all of it is understood. `syntax` cuts it up, and the `writer` keeps its registers.
//! `floats`, `integers` and `effects` each know some opcodes.

mod effects;
mod floats;
mod integers;
mod kind;
mod syntax;
mod writer;

use crate::instrument::ir::{Type, Value};
use kind::Kind;
use llvm_sys::LLVMTypeKind::*;
use syntax::{Instruction, Item};
use writer::Writer;

/// The definition of a function of this name that does what a call of inline assembly does.
pub fn define_model(call: Value, name: &str) -> Option<String> {
    let text = call.callee().assembly()?;
    let items = syntax::parse(&text);
    let constraints = call.callee().constraints();
    let has_memory_operand = constraints.contains('*');
    if has_memory_operand || !items.iter().any(|item| matches!(item, Item::Instruction(_))) {
        return None;
    }
    let results = match call.ty().fields() {
        Some(fields) => fields.into_iter().map(Passed::of).collect::<Option<_>>()?,
        None if call.ty().is_void() => Vec::new(),
        None => vec![Passed::of(call.ty())?],
    };

    // `$0`, `$1` and so on are first the results and then the inputs. An input may also start in a result's register.
    let mut writer = Writer::new();
    (0..results.len()).for_each(|number| writer.declare(&format!("${number}")));
    let inputs = constraints.split(',').filter(|constraint| !constraint.starts_with(['=', '~']));
    let mut parameters = Vec::new();
    for (position, (argument, constraint)) in call.arguments().into_iter().zip(inputs).enumerate() {
        let passed = Passed::of(argument.ty())?;
        let parameter = format!("{} %input{position}", passed.name);
        let cast = if passed.is_pointer { "ptrtoint" } else { "bitcast" };
        let bits = writer.emit(format!("{cast} {parameter} to i{}", passed.bits));
        let tie = constraint.parse::<usize>().ok();
        for number in tie.into_iter().chain([results.len() + position]) {
            let register = format!("${number}");
            writer.declare(&register);
            writer.write(&register, Kind::bits(passed.bits), &bits)?;
        }
        parameters.push(parameter);
    }

    for item in &items {
        match item {
            Item::Open => writer.open_scope(),
            Item::Close => writer.close_scope()?,
            Item::Declaration(name) => writer.declare(name),
            Item::Instruction(instruction) => translate(&mut writer, instruction)?,
        }
    }
    let result = write_return(&mut writer, &results)?;
    Some(format!("define {result} @{name}({}) {{\n{}}}\n", parameters.join(", "), writer.into_body()))
}

fn translate(writer: &mut Writer, instruction: &Instruction<'_>) -> Option<()> {
    writer.set_guard(instruction.guard)?;
    let words: Vec<_> = instruction.opcode.split('.').collect();
    let operands = &instruction.operands[..];
    match words[..] {
        // A guard only chooses among values, so it cannot hold back an effect.
        ["ld" | "st" | "atom" | "shfl", ..] if instruction.guard.is_some() => None,
        ["ld" | "st" | "atom" | "shfl", ..] => effects::translate(writer, &words, operands),
        // The simulator has one address for each byte, whatever its space.
        ["mov", kind] | ["cvta", _, kind @ "u64"] | ["cvta", "to", _, kind @ "u64"] => {
            let &[to, from] = operands else { return None };
            let kind = Kind::named(kind)?;
            let value = writer.read(from, kind)?;
            writer.write(to, kind, &value)
        }
        ["selp", kind] => {
            let &[to, yes, no, condition] = operands else { return None };
            let kind = Kind::named(kind)?;
            let [yes, no] = writer.read_all(&[yes, no], kind)?;
            let condition = writer.read(condition, Kind::PREDICATE)?;
            writer.compute(to, kind, format!("select i1 {condition}, {kind} {yes}, {kind} {no}"))
        }
        ["cvt", ref form @ ..] => floats::convert(writer, form, operands),
        ["set" | "setp", ..] => floats::compare(writer, &words, operands),
        [ref form @ .., kind] => {
            let kind = Kind::named(kind)?;
            let (to, sources) = operands.split_first()?;
            if kind.is_float() {
                floats::compute(writer, form, kind, to, sources)
            } else {
                integers::compute(writer, form, kind, to, sources)
            }
        }
        [] => None,
    }
}

/// Returns the results' registers, and gives the function's result type.
fn write_return(writer: &mut Writer, results: &[Passed]) -> Option<String> {
    let mut values = Vec::new();
    for (number, result) in results.iter().enumerate() {
        let bits = writer.read(&format!("${number}"), Kind::bits(result.bits))?;
        let cast = if result.is_pointer { "inttoptr" } else { "bitcast" };
        let value = writer.emit(format!("{cast} i{} {bits} to {}", result.bits, result.name));
        values.push(format!("{} {value}", result.name));
    }
    let names: Vec<_> = results.iter().map(|result| result.name.as_str()).collect();
    let (ty, returned) = match &values[..] {
        [] => ("void".to_owned(), "void".to_owned()),
        [only] => (names[0].to_owned(), only.clone()),
        _ => {
            let ty = format!("{{ {} }}", names.join(", "));
            let mut whole = "poison".to_owned();
            for (index, value) in values.iter().enumerate() {
                whole = writer.emit(format!("insertvalue {ty} {whole}, {value}, {index}"));
            }
            (ty.clone(), format!("{ty} {whole}"))
        }
    };
    writer.act(format!("ret {returned}"));
    Some(ty)
}

/// The type of an input or a result.
struct Passed {
    /// In LLVM IR.
    name: String,
    bits: u32,
    is_pointer: bool,
}

impl Passed {
    fn of(ty: Type) -> Option<Self> {
        let (name, bits) = match ty.kind() {
            LLVMIntegerTypeKind => ty.small_int_bits().map(|bits| (format!("i{bits}"), bits))?,
            LLVMHalfTypeKind => ("half".into(), 16),
            LLVMBFloatTypeKind => ("bfloat".into(), 16),
            LLVMFloatTypeKind => ("float".into(), 32),
            LLVMDoubleTypeKind => ("double".into(), 64),
            LLVMPointerTypeKind => (format!("ptr addrspace({})", ty.address_space()), 64),
            _ => return None,
        };
        Some(Self { name, bits, is_pointer: ty.is_pointer() })
    }
}
