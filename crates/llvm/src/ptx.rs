//! The version of PTX that code needs. Versions are numbered times ten.
//!
//! Code gets the oldest one that will do, since each later one needs a later driver.

#![forbid(unsafe_code)]

use crate::{Module, Symbol, code::Instruction};

/// Those that LLVM knows, oldest first.
pub const VERSIONS: &[u32] = &[
    32, 40, 41, 42, 43, 50, 60, 61, 62, 63, 64, 65, 70, 71, 72, 73, 74, 75, 76, 77, 78, 80, 81, 82, 83, 84,
    85, 86, 87, 88, 90,
];

/// How the intrinsics start that a chip's first version has, if the chip has them at all.
const EVERYDAY_INTRINSICS: &[&str] = &[
    "read.ptx.sreg.",
    "barrier.cta.",
    "shfl.sync.",
    "vote.",
    "ex2.approx.ftz.f32",
    "ex2.approx.f32",
    "lg2.",
    "sin.",
    "cos.",
    "sqrt.",
    "rsqrt.",
    "rcp.",
    "div.",
    "fma.rn.sat.f",
];

/// The most bytes of a kernel's parameters before [`FIRST_WITH_LONG_PARAMETERS`].
const SHORT_PARAMETER_BYTES: u64 = 4352;
const FIRST_WITH_LONG_PARAMETERS: u32 = 81;

/// Part of an instruction, and the version that brought it.
struct Introduced {
    /// As it is written.
    text: &'static str,
    /// The version.
    version: u32,
}

const fn since(version: u32, text: &'static str) -> Introduced {
    Introduced { text, version }
}

/// What inline assembly, which LLVM does not read, may hold that is later than the first chip to run it.
const IN_ASSEMBLY: &[Introduced] = &[
    since(65, "ldmatrix."),
    since(70, "tanh.approx"),
    since(71, ".parity"),
    since(71, "mma.sp."),
    since(74, ".L2::"),
    since(74, ".L1::"),
    since(78, "::cta"),
    since(80, "_tx"),
    since(80, "cp.async.bulk"),
    since(80, "cp.reduce.async"),
    since(80, "elect.sync"),
    since(80, "fence.proxy.async"),
    since(80, "fence.mbarrier_init"),
    since(80, "mbarrier.arrive.re"),
    since(80, ".tensormap"),
    since(81, "st.async"),
    since(81, "red.async"),
    since(81, "multimem."),
    since(81, "e4m3x2"),
    since(81, "e5m2x2"),
    since(83, "tensormap::"),
    since(83, "tensormap.replace"),
    since(84, ".s8.u8"),
    since(84, ".u8.s8"),
    since(85, "::ordered_metadata"),
    since(86, ".shared::cta.global"),
];

/// Whether a later version may have what the module needs and an earlier one lacks: an intrinsic, or a stack
/// that grows.
pub fn may_need_later_version(module: &Module) -> bool {
    let is_rare = |name: &str| !EVERYDAY_INTRINSICS.iter().any(|start| name.starts_with(start));
    let mut called = module.symbols().filter(|symbol| symbol.is_needed()).map(Symbol::name);
    let is_late = |name: String| {
        name.strip_prefix("llvm.nvvm.").is_some_and(is_rare) || name.starts_with("llvm.stacksave")
    };
    called.any(is_late) || module.symbols().flat_map(Symbol::instructions).any(Instruction::is_dynamic_alloca)
}

/// Raises the version that `code` states to what its parameters and its inline assembly need.
pub fn raise_version(code: Vec<u8>, stated: u32) -> Vec<u8> {
    let Ok(text) = str::from_utf8(&code) else { return code };
    let has_long_parameters = parameter_lists(text).any(|list| parameter_bytes(list) > SHORT_PARAMETER_BYTES);
    let for_parameters = has_long_parameters.then_some(FIRST_WITH_LONG_PARAMETERS);
    let directive = |version: u32| format!(".version {}.{}", version / 10, version % 10);
    match version_for_assembly(text).max(for_parameters) {
        Some(needed) if needed > stated => {
            text.replacen(&directive(stated), &directive(needed), 1).into_bytes()
        }
        _ => code,
    }
}

fn version_for_assembly(code: &str) -> Option<u32> {
    let pieces = between(code, "// begin inline asm", "// end inline asm");
    let found = pieces.flat_map(|piece| IN_ASSEMBLY.iter().filter(move |part| piece.contains(part.text)));
    found.map(|part| part.version).max()
}

/// The name and parameters of each kernel.
fn parameter_lists(code: &str) -> impl Iterator<Item = &str> {
    between(code, ".entry ", ")")
}

fn between<'t>(text: &'t str, start: &'t str, end: &'t str) -> impl Iterator<Item = &'t str> {
    text.split(start).skip(1).filter_map(move |rest| rest.split(end).next())
}

/// The size of a list of such as `.param .u64 .ptr .align 1 a` and `.param .align 8 .b8 b[24]`.
fn parameter_bytes(list: &str) -> u64 {
    let mut end: u64 = 0;
    for parameter in list.split(".param ").skip(1) {
        let words: Vec<_> = parameter.split([' ', '[', ']']).collect();
        let number = |text: &str| text.parse::<u64>().unwrap_or(1).max(1);
        let (alignment, bytes) = match words[..] {
            [".align", alignment, _byte, _name, length, ..] => (number(alignment), number(length)),
            [scalar, ..] => {
                let bytes = number(scalar.trim_start_matches(['.', 'u', 's', 'b', 'f'])).div_ceil(8);
                (bytes, bytes)
            }
            [] => continue,
        };
        end = end.next_multiple_of(alignment).saturating_add(bytes);
    }
    end
}
