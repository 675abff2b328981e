//! Atomic updates, which the threads of two blocks make to one element.

use super::{
    BOOL, I32,
    grid::Grid,
    snippet::{Place, Snippet},
    sums::{combine, kinds},
};
use crate::conformance::numbers::{E5M2, Type};
use warpbound::Target;

const THREADS: usize = 6;
const TWO_BLOCKS: Place = Place::Launch { grid: [2, 1, 1], block: [THREADS / 2, 1, 1] };

pub fn at_type(ty: Type, _: Target) -> Vec<Snippet> {
    // Neither op takes an index.
    if ty.bits() < 8 || matches!(ty, Type::Index) {
        return Vec::new();
    }
    let suffix = if matches!(ty, Type::Float(_)) { "f" } else { "i" };
    let general = format!(
        "%old = memref.generic_atomic_rmw %m[%c1] : !m {{
         ^body(%current: !T):
           %new = arith.add{suffix} %current, %x : !T
           memref.atomic_yield %new : !T
         }}"
    );
    let mut snippets = vec![update(&general, "add", ty)];
    for &kind in kinds(ty) {
        let name = match kind {
            "add" | "mul" | "and" | "or" | "xor" => format!("{kind}{suffix}"),
            _ => kind.trim_end_matches('i').to_owned(),
        };
        snippets.push(update(
            &format!("%old = memref.atomic_rmw {name} %x, %m[%c1] : (!T, !m) -> !T"),
            kind,
            ty,
        ));
    }
    snippets.push(exchange(ty));
    snippets
}

/// Every thread combines its `%x` into the middle element of `%m`.
fn update(code: &str, kind: &str, ty: Type) -> Snippet {
    let (before, terms) = (Grid::exact(ty, &[3], 1), Grid::exact(ty, &[THREADS], 2));
    let mut after = before.clone();
    after.set(&[1], terms.values.iter().fold(before.at(&[1]), |total, &term| combine(kind, ty, total, term)));
    let snippet = Snippet::new(format!("%x = memref.load %terms[%id] : !terms\n{code}"));
    snippet.changes("m", &before, &after).reads("terms", &terms).on(TWO_BLOCKS)
}

/// Each thread swaps its elements of two buffers.
fn exchange(ty: Type) -> Snippet {
    let (first, second) = (Grid::random(ty, &[THREADS], 3), Grid::random(ty, &[THREADS], 4));
    let code = "%x = memref.load %other[%id] : !other
        %old = memref.atomic_rmw assign %x, %m[%id] : (!T, !m) -> !T
        memref.store %old, %other[%id] : !other";
    Snippet::new(code).changes("m", &first, &second).changes("other", &second, &first).on(TWO_BLOCKS)
}

pub fn others(_: Target) -> Vec<Snippet> {
    let narrow = update("%old = memref.atomic_rmw ori %x, %m[%c1] : (!T, !m) -> !T", "or", BOOL);
    let mut snippets = vec![narrow.refusable_as("Atomics on elements that are no power of two bytes")];
    for space in ["private", "workgroup"] {
        snippets.extend([in_space(space, "addi", I32), in_space(space, "addf", Type::Float(E5M2))]);
    }
    snippets
}

/// One thread adds the first element of a buffer of its own to the second.
fn in_space(space: &str, addition: &str, ty: Type) -> Snippet {
    let code = format!(
        "%t = memref.alloc() : !t
         memref.copy %m, %t : !m to !t
         %x = memref.load %m[%c0] : !m
         %old = memref.atomic_rmw {addition} %x, %t[%i] : (!T, !t) -> !T
         %new = memref.load %t[%c1] : !t"
    );
    let code = code.replace("!t", &format!("memref<2x!T, #gpu.address_space<{space}>>"));
    let number = |number| Grid::of(ty, &[number]).part(&[0]);
    let snippet = Snippet::new(code).reads("m", &Grid::of(ty, &[3, 4])).index("i", 1);
    snippet.gives("old", &number(4)).gives("new", &number(7))
}
