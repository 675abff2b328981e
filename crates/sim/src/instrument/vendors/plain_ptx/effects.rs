//! Shuffles, and accesses through generic and global addresses.

use super::{kind::Kind, syntax, writer::Writer};

/// The words of an access that only concern caches.
const CACHE_HINTS: [&str; 9] = ["nc", "ca", "cg", "cs", "lu", "cv", "wb", "wt", "volatile"];

/// An instruction that does more than compute.
pub fn translate(writer: &mut Writer, words: &[&str], operands: &[&str]) -> Option<()> {
    match (words, operands) {
        (["shfl", "sync", mode @ ("up" | "down" | "bfly" | "idx"), "b32"], [to, sources @ ..]) => {
            shuffle(writer, mode, to, sources)
        }
        (["ld", form @ ..], [to, address]) => {
            let Access { kind, place } = Access::of(writer, form, address)?;
            writer.compute(to, kind, format!("load {kind}, {place}"))
        }
        (["st", form @ ..], [address, from]) => {
            let Access { kind, place } = Access::of(writer, form, address)?;
            let value = writer.read(from, kind)?;
            writer.act(format!("store {kind} {value}, {place}"));
            Some(())
        }
        (["atom", "add", "noftz", kind], [to, address, from]) => {
            let kind = Kind::named(kind).filter(|kind| kind.is_float())?;
            let pointer = pointer(writer, address, "ptr")?;
            let value = writer.read(from, kind)?;
            let update = format!("atomicrmw fadd {pointer}, {kind} {value} syncscope(\"device\") monotonic");
            writer.compute(to, kind, update)
        }
        _ => None,
    }
}

/// In `to`, a predicate may follow a bar. It tells whether the other lane was in range.
fn shuffle(writer: &mut Writer, mode: &str, to: &str, sources: &[&str]) -> Option<()> {
    let [value, lane, clamp, mask] = writer.read_all(sources, Kind::WORD)?;
    let arguments = format!("i32 {mask}, i32 {value}, i32 {lane}, i32 {clamp}");
    let both = writer.emit(format!("call {{ i32, i1 }} @llvm.nvvm.shfl.sync.{mode}.i32p({arguments})"));
    let (moved, in_range) = to.split_once('|').unwrap_or((to, "_"));
    writer.compute(moved.trim(), Kind::WORD, format!("extractvalue {{ i32, i1 }} {both}, 0"))?;
    writer.compute(in_range.trim(), Kind::PREDICATE, format!("extractvalue {{ i32, i1 }} {both}, 1"))
}

/// A load or a store.
struct Access {
    kind: Kind,
    /// Its pointer and its alignment.
    place: String,
}

impl Access {
    /// `form` is the opcode after `ld` or `st`.
    fn of(writer: &mut Writer, form: &[&str], address: &str) -> Option<Self> {
        let (element, modifiers) = form.split_last()?;
        let mut kind = Kind::bits(Kind::named(element)?.width());
        let mut pointer_type = "ptr";
        for modifier in modifiers {
            match *modifier {
                "global" => pointer_type = "ptr addrspace(1)",
                "v2" => kind.elements = 2,
                "v4" => kind.elements = 4,
                hint if CACHE_HINTS.contains(&hint) => {}
                _ => return None,
            }
        }
        let pointer = pointer(writer, address, pointer_type)?;
        Some(Self { kind, place: format!("{pointer}, align {}", kind.width().div_ceil(u8::BITS)) })
    }
}

/// The pointer of an operand such as `[$1+16]`, after its type.
fn pointer(writer: &mut Writer, address: &str, ty: &str) -> Option<String> {
    let inner = address.strip_prefix('[')?.strip_suffix(']')?;
    let (base, offset) = inner.split_once('+').unwrap_or((inner, "0"));
    let base = writer.read(base.trim(), Kind::ADDRESS)?;
    let sum = writer.emit(format!("add i64 {base}, {}", syntax::integer(offset.trim())?));
    Some(format!("{ty} {}", writer.emit(format!("inttoptr i64 {sum} to {ty}"))))
}
