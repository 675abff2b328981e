//! The memref ops that make buffers, and that read, write and copy them.

use super::{I8, I32, grid::Grid, snippet::Snippet};
use crate::conformance::numbers::{F32, Type};
use warpbound::Target;

/// Each copies `%m` to `%out` through a buffer `%t` of the type `!t`.
const THROUGH: [(&str, &str); 5] = [
    ("%t = memref.alloca() : !t", "memref<2x3x!T>"),
    ("%t = memref.alloca() : !t", "memref<2x3x!T, #gpu.address_space<private>>"),
    ("%t = memref.alloc() {alignment = 32} : !t", "memref<2x3x!T, #gpu.address_space<workgroup>>"),
    ("%size = arith.minui %two, %c4 : index\n%t = memref.alloc(%size) : !t", "memref<?x3x!T>"),
    ("%t = memref.get_global @variable : !t", "memref<2x3x!T>"),
];

pub fn at_type(ty: Type, _: Target) -> Vec<Snippet> {
    let memory = Grid::random(ty, &[2, 3], 1);
    let mut snippets = Vec::new();
    for (making, buffer_type) in THROUGH {
        let mut code = format!("{making}\nmemref.copy %m, %t : !m to !t\nmemref.copy %t, %out : !t to !out");
        if making.contains("memref.alloc(") {
            code += "\nmemref.dealloc %t : !t";
        }
        let mut snippet =
            Snippet::new(code.replace("!t", buffer_type)).reads("m", &memory).writes("out", &memory);
        if making.contains("@variable") {
            snippet = snippet.declaring("memref.global \"private\" @variable : !m = uninitialized");
        }
        snippets.push(snippet.index("two", 2));
    }

    let swap = "%first = memref.load %m[%c0, %two] : !m
        memref.prefetch %m[%c1, %c0], read, locality<3>, data : !m
        %second = memref.load %m[%c1, %c0] {nontemporal = true} : !m
        memref.store %first, %m[%c1, %c0] : !m
        memref.store %second, %m[%c0, %two] {nontemporal = true} : !m";
    let mut swapped = memory.clone();
    swapped.values.swap(2, 3);
    snippets.push(Snippet::new(swap).changes("m", &memory, &swapped).index("two", 2));

    let constants = Grid::of(ty, &[1, 0, 1, 1]);
    let literal = if matches!(ty, Type::Float(_)) { "1.0, 0.0, 1.0, 1.0" } else { "1, 0, 1, 1" };
    let table =
        Snippet::new("%table = memref.get_global @table : !out\nmemref.copy %table, %out : !out to !out");
    let declaration = format!("memref.global \"private\" constant @table : !out = dense<[{literal}]>");
    snippets.push(table.writes("out", &constants).declaring(declaration));
    snippets
}

pub fn others(target: Target) -> Vec<Snippet> {
    let row = Grid::random(I32, &[4], 2);
    let index = |number| Grid::scalar(Type::Index, number);
    let scoped = "scf.for %turn = %c0 to %four step %c1 {
          %x = memref.alloca_scope -> i32 {
            %t = memref.alloca() : !m
            memref.copy %m, %t : !m to !m
            %element = memref.load %t[%turn] : !m
            memref.alloca_scope.return %element : i32
          }
          memref.store %x, %out[%turn] : !out
        }";
    let grown = "%small = memref.alloc() : !m
        memref.copy %m, %small : !m to !m
        %large = memref.realloc %small : !m to memref<8xi32>
        %r = vector.load %large[%c0] : memref<8xi32>, !r";
    let addresses = "%first = memref.extract_aligned_pointer_as_index %m : !m -> index
        %second = memref.extract_aligned_pointer_as_index %next : !next -> index
        %r = arith.subi %second, %first : index";
    let sizes = "%unranked = memref.cast %m : !m to memref<*xi32>
        %rank = memref.rank %unranked : memref<*xi32>
        %size = memref.dim %unranked, %one : memref<*xi32>
        %same = memref.dim %m, %one : !m
        memref.copy %unranked, %out : memref<*xi32> to !out";
    let bytes = Grid::of(I8, &[9, 9, 9, 9, 1, 2, 0, 0, -1, -1, -1, -1]);
    let words = "%words = memref.view %m[%four][%two] : !m to memref<?xi32>
        %r = vector.load %words[%c0] : memref<?xi32>, !r";
    let matrix = Grid::random(I32, &[2, 3], 3);

    let mut snippets = vec![
        Snippet::new(scoped).reads("m", &row).writes("out", &row).index("four", 4),
        Snippet::new(grown).reads("m", &row).gives("r", &row),
        Snippet::new("%r = memref.realloc %m : !m to memref<8xi32>")
            .reads("m", &row)
            .refusable_as("`realloc` of a buffer that the function has not made"),
        Snippet::new("%t = memref.alloc(%size) : memref<?xi32>\n%x = arith.constant 1 : i32\nmemref.store %x, %t[%i] : memref<?xi32>\n%r = memref.load %t[%c0] : memref<?xi32>")
            .index("size", 2)
            .index("i", 0)
            .gives("r", &Grid::scalar(I32, 1))
            .refusable_as("`alloc` whose size has no bound"),
        // The heap has a gap of 16 bytes after each buffer.
        Snippet::new(addresses).reads("m", &row).reads("next", &row).gives("r", &index(32)),
        Snippet::new(sizes)
            .reads("m", &matrix)
            .writes("out", &matrix)
            .index("one", 1)
            .gives("rank", &index(2))
            .gives("size", &index(3))
            .gives("same", &index(3)),
        Snippet::new(words).reads("m", &bytes).index("four", 4).index("two", 2).gives("r", &Grid::of(I32, &[513, -1])),
    ];
    for ty in [Type::Int(4), Type::Int(128), Type::Complex(F32)] {
        snippets.extend(at_type(ty, target).into_iter().take(THROUGH.len() + 1).step_by(2));
    }
    snippets.extend(transfers());
    snippets
}

fn transfers() -> Vec<Snippet> {
    let transfer = |stride: &str, space: &str| {
        format!(
            "%tag = memref.alloca() : memref<1xi32>
             %t = memref.alloc() : memref<4xi32{space}>
             memref.dma_start %m[%c1, %c1], %t[%c0], %count, %tag[%c0]{stride} : !m, memref<4xi32{space}>, memref<1xi32>
             memref.dma_wait %tag[%c0], %count : memref<1xi32>
             memref.copy %t, %out : memref<4xi32{space}> to !out"
        )
    };
    let matrix = Grid::random(I32, &[3, 3], 4);
    let snippet = |code, moved: [usize; 4]| {
        let result = Grid::from_fn(I32, &[4], |p| matrix.values[moved[p[0]]]);
        Snippet::new(code).reads("m", &matrix).writes("out", &result).index("count", 4)
    };
    vec![
        snippet(transfer("", ""), [4, 5, 6, 7]),
        snippet(transfer(", %c3, %c2", ", #gpu.address_space<workgroup>"), [4, 5, 7, 8]),
        snippet(transfer(", %c3, %c2", ""), [4, 5, 7, 8])
            .refusable_as("`dma_start` with a stride, within one memory space"),
    ]
}
