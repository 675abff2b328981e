//! Arithmetic on floats, and the conversions and comparisons of all numbers.

use super::{
    kind::{Class, Kind},
    writer::Writer,
};

/// An instruction whose type is a float. `form` is the rest of its opcode.
pub fn compute(writer: &mut Writer, form: &[&str], kind: Kind, to: &str, sources: &[&str]) -> Option<()> {
    let function = match (form, sources.len()) {
        ([name @ ("add" | "sub" | "mul")] | [name @ ("add" | "sub" | "mul" | "div"), "rn"], _) => {
            let [a, b] = writer.read_all(sources, kind)?;
            return writer.compute(to, kind, format!("f{name} {kind} {a}, {b}"));
        }
        (["neg"], _) => {
            let [a] = writer.read_all(sources, kind)?;
            return writer.compute(to, kind, format!("fneg {kind} {a}"));
        }
        (["fma", "rn"], 3) => "llvm.fma".into(),
        (["abs"], 1) => "llvm.fabs".into(),
        (["sqrt", "rn"], 1) => "llvm.sqrt".into(),
        ([name @ ("min" | "max")], 2) => format!("llvm.{name}imumnum"),
        ([name @ ("min" | "max"), "NaN"], 2) => format!("llvm.{name}imum"),
        ([_, "approx"] | [_, "approx", "ftz"], 1) => approximation(form, kind)?,
        _ => return None,
    };
    writer.call(&function, kind, to, sources)
}

fn approximation(form: &[&str], kind: Kind) -> Option<String> {
    let name = form.join(".");
    Some(match (form, kind) {
        (["ex2", ..], Kind::F32) => format!("llvm.nvvm.{name}.f32"),
        (["lg2" | "sin" | "cos" | "sqrt" | "rsqrt", ..] | ["rcp", _, "ftz"], Kind::F32) => {
            format!("llvm.nvvm.{name}.f")
        }
        (["rcp", ..], Kind::F32) => "wb.nvvm.rcp.rn.f".into(),
        (["tanh", _], Kind::F32) => "__nv_tanhf".into(),
        (["rcp", ..], Kind::F64) => "wb.nvvm.rcp.approx.ftz.d".into(),
        (["rsqrt", ..], Kind::F64) => "wb.nvvm.rsqrt.approx.d".into(),
        _ => return None,
    })
}

/// `cvt`, with the rest of its opcode.
pub fn convert(writer: &mut Writer, form: &[&str], operands: &[&str]) -> Option<()> {
    let [rounding @ .., result, source] = form else { return None };
    let (result, source) = (Kind::named(result)?, Kind::named(source).filter(|kind| kind.elements == 1)?);
    let (to, sources) =
        operands.split_first().filter(|(_, sources)| sources.len() == result.elements as usize)?;
    let element = result.element();
    let mut elements = Vec::new();
    for operand in sources {
        let value = writer.read(operand, source)?;
        elements.push(convert_one(writer, rounding, &value, source, element)?);
    }
    match &elements[..] {
        [only] => writer.write(to, result, only),
        [high, low] => {
            let half = writer.emit(format!("insertelement {result} poison, {element} {low}, i32 0"));
            writer.compute(to, result, format!("insertelement {result} {half}, {element} {high}, i32 1"))
        }
        _ => None,
    }
}

fn convert_one(writer: &mut Writer, rounding: &[&str], value: &str, from: Kind, to: Kind) -> Option<String> {
    let (widens, narrows) = (to.width() > from.width(), to.width() < from.width());
    let cast = match (from.is_float(), to.is_float(), rounding) {
        (false, false, []) if widens => from.by_sign("sext", "zext"),
        (false, false, []) if narrows => "trunc",
        (false, false, []) => "bitcast",
        (true, true, []) if widens => "fpext",
        (true, true, ["rn"]) if narrows => "fptrunc",
        (false, true, ["rn"]) if to.class == Class::Float => from.by_sign("sitofp", "uitofp"),
        (true, is_to_float, [mode]) if !is_to_float || from == to => {
            let function = match *mode {
                "rni" => "roundeven",
                "rzi" => "trunc",
                "rmi" => "floor",
                "rpi" => "ceil",
                _ => return None,
            };
            let whole = writer.emit(format!("call {from} @llvm.{function}({from} {value})"));
            if is_to_float {
                return Some(whole);
            }
            let saturate = to.by_sign("fptosi", "fptoui");
            return Some(writer.emit(format!("call {to} @llvm.{saturate}.sat({from} {whole})")));
        }
        _ => return None,
    };
    Some(writer.emit(format!("{cast} {from} {value} to {to}")))
}

/// `set` or `setp`. A float is set to 1 and an integer to all ones, each element by itself.
pub fn compare(writer: &mut Writer, words: &[&str], operands: &[&str]) -> Option<()> {
    let (relation, result, source) = match *words {
        ["setp", relation, source] => (relation, Kind::PREDICATE, Kind::named(source)?),
        ["set", relation, result, source] => (relation, Kind::named(result)?, Kind::named(source)?),
        _ => return None,
    };
    let (to, sources) = operands.split_first()?;
    let [a, b] = writer.read_all(sources, source)?;
    let truths = Kind { elements: source.elements, ..Kind::PREDICATE };
    let holds = writer.emit(format!("{} {source} {a}, {b}", comparison(relation, source)?));
    if result.is_float() && result.elements == source.elements {
        writer.compute(to, result, format!("uitofp {truths} {holds} to {result}"))
    } else if result == truths {
        writer.write(to, result, &holds)
    } else if !result.is_float() && result != Kind::PREDICATE {
        let masks = Kind { elements: source.elements, ..Kind::bits(result.width() / source.elements) };
        writer.compute(to, masks, format!("sext {truths} {holds} to {masks}"))
    } else {
        None
    }
}

/// LLVM's instruction and its predicate.
fn comparison(relation: &str, kind: Kind) -> Option<String> {
    Some(match (relation, kind.is_float()) {
        ("eq" | "ne", false) => format!("icmp {relation}"),
        ("lt" | "le" | "gt" | "ge", false) => format!("icmp {}{relation}", kind.by_sign("s", "u")),
        ("eq" | "ne" | "lt" | "le" | "gt" | "ge", true) => format!("fcmp o{relation}"),
        ("equ" | "neu" | "ltu" | "leu" | "gtu" | "geu", true) => format!("fcmp u{}", &relation[..2]),
        ("num", true) => "fcmp ord".into(),
        ("nan", true) => "fcmp uno".into(),
        _ => return None,
    })
}
