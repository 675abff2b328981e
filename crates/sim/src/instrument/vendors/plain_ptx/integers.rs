//! Arithmetic on integers and predicates.

use super::{kind::Kind, writer::Writer};

/// An instruction whose type is no float. `form` is the rest of its opcode.
pub fn compute(writer: &mut Writer, form: &[&str], kind: Kind, to: &str, sources: &[&str]) -> Option<()> {
    let instruction = match *form {
        [name @ ("add" | "sub" | "and" | "or" | "xor")] | [name @ "mul", "lo"] => {
            let [a, b] = writer.read_all(sources, kind)?;
            format!("{name} {kind} {a}, {b}")
        }
        ["mad", "lo"] => {
            let [a, b, c] = writer.read_all(sources, kind)?;
            let product = writer.emit(format!("mul {kind} {a}, {b}"));
            format!("add {kind} {product}, {c}")
        }
        ["not"] => {
            let [a] = writer.read_all(sources, kind)?;
            format!("xor {kind} {a}, -1")
        }
        [name @ ("shl" | "shr")] => shift(writer, name, kind, sources)?,
        _ => return writer.call(&function(form, kind, sources.len())?, kind, to, sources),
    };
    writer.compute(to, kind, instruction)
}

/// The intrinsic or the model that does an instruction with so many sources.
fn function(form: &[&str], kind: Kind, sources: usize) -> Option<String> {
    Some(match (form, kind, sources) {
        ([name @ ("min" | "max")], _, 2) => format!("llvm.{}{name}", kind.by_sign("s", "u")),
        (["popc"], Kind::WORD, 1) => "llvm.ctpop".into(),
        (["prmt"], Kind::WORD, 3) => "wb.nvvm.prmt".into(),
        (["bfind"] | ["bfind", "shiftamt"], Kind::WORD, 1)
        | (["bfe"] | ["shf", "l" | "r", "wrap" | "clamp"], Kind::WORD, 3) => {
            format!("wb.ptx.{}", form.join("."))
        }
        _ => return None,
    })
}

/// A distance above the width counts as the width, so the shift is done in twice as many bits.
fn shift(writer: &mut Writer, name: &str, kind: Kind, sources: &[&str]) -> Option<String> {
    let &[value, distance] = sources else { return None };
    let wide = Kind::bits(2 * kind.width().max(u32::BITS));
    let value = writer.read(value, kind)?;
    let value = writer.emit(format!("{} {kind} {value} to {wide}", kind.by_sign("sext", "zext")));
    let distance = writer.read(distance, Kind::WORD)?;
    let distance = writer.emit(format!("call i32 @llvm.umin(i32 {distance}, i32 {})", kind.width()));
    let distance = writer.emit(format!("zext i32 {distance} to {wide}"));
    let opcode = if name == "shl" { "shl" } else { "ashr" };
    let shifted = writer.emit(format!("{opcode} {wide} {value}, {distance}"));
    Some(format!("trunc {wide} {shifted} to {kind}"))
}
