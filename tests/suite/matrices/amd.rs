//! The cases of `mfma` and `wmma`.

use super::{
    numbers::bits_of,
    products::{Entry, Matrix, Product, Slot},
};
use crate::support::target;

const PERMUTATIONS: [&str; 8] = [
    "none",
    "bcast_first_32",
    "bcast_second_32",
    "rotate_16_right",
    "bcast_first_16",
    "bcast_second_16",
    "bcast_third_16",
    "bcast_fourth_16",
];

/// Those of a chip, which may have `:64` after its name.
pub fn products(chip: &str) -> Vec<Product> {
    let lanes = target(chip).warp_size() as usize;
    let both =
        |side_16: usize, types| [mfma([16, side_16, 1], types, ""), mfma([32, side_16 / 2, 1], types, "")];
    let in_blocks = |k, types| [32, 16, 4].map(|side| mfma([side, k, 64 / side], types, ""));
    let mut products = Vec::new();
    match target(chip).chip() {
        "gfx908" => {
            for (k, types) in [
                (1, ["f32"; 3]),
                (4, ["f16", "f16", "f32"]),
                (2, ["bf16", "bf16", "f32"]),
                (4, ["i8", "i8", "i32"]),
            ] {
                products.extend(both(4 * k, types));
                products.extend(in_blocks(k, types));
            }
        }
        "gfx90a" => {
            products.extend(both(16, ["bf16", "bf16", "f32"]));
            products.extend(in_blocks(4, ["bf16", "bf16", "f32"]));
            products.extend([mfma([16, 4, 1], ["f64"; 3], ""), mfma([4, 4, 4], ["f64"; 3], "")]);
            products.extend([broadcast(4, 2, 3), broadcast(16, 1, 1)]);
            products.extend((1..8).map(permuted));
        }
        "gfx942" => {
            products.extend(both(32, ["i8", "i8", "i32"]));
            products.extend(both(32, ["f8E4M3FNUZ", "f8E5M2FNUZ", "f32"]));
            products
                .extend([[16, 8, 1], [32, 4, 1]].map(|sizes| mfma(sizes, ["f32"; 3], ", reducePrecision")));
            products.extend([broadcast(32, 1, 1), broadcast(4, 4, 9), permuted(3)]);
            products.extend(
                [("negateA", Matrix::A), ("negateB", Matrix::B), ("negateC", Matrix::C)].map(negated),
            );
        }
        "gfx950" => {
            products.extend(both(32, ["f16", "f16", "f32"]));
            products.extend(both(32, ["bf16", "bf16", "f32"]));
            products.extend(both(64, ["i8", "i8", "i32"]));
            products.extend(both(32, ["f8E5M2", "f8E4M3FN", "f32"]));
            products.extend(both(128, ["f8E4M3FN", "f4E2M1FN", "f32"]));
            products.extend(both(128, ["f6E2M3FN", "f6E3M2FN", "f32"]));
            products.extend([scaled(16, 128), scaled(32, 64)]);
        }
        "gfx1100" => {
            products.extend(OF_SIXTEEN.map(|types| gfx11(lanes, types, 0)));
            products.push(gfx11(lanes, ["f16"; 3], 1));
        }
        "gfx1200" => {
            products.extend(OF_SIXTEEN.map(|types| gfx12(lanes, 16, types)));
            products.push(gfx12(lanes, 16, ["f8E4M3FN", "f8E5M2", "f32"]));
            products.push(gfx12(lanes, 32, ["i4", "ui4", "i32"]));
        }
        _ => products.extend([
            gfx12(lanes, 4, ["f32"; 3]),
            gfx12(lanes, 32, ["f16", "f16", "f32"]),
            gfx12(lanes, 32, ["bf16"; 3]),
            gfx12(lanes, 64, ["ui8", "i8", "i32"]),
            gfx12(lanes, 64, ["f8E5M2", "f8E4M3FN", "f16"]),
            gfx12(lanes, 128, ["f8E4M3FN", "f8E4M3FN", "f32"]),
        ]),
    }
    products
}

const OF_SIXTEEN: [[&str; 3]; 7] = [
    ["f16", "f16", "f32"],
    ["bf16", "bf16", "f32"],
    ["f16"; 3],
    ["bf16"; 3],
    ["ui8", "i8", "i32"],
    ["ui8", "ui8", "i32"],
    ["i4", "i4", "i32"],
];

/// The calculator's formulas, and the emulator's for 32 factors of 8 bits in a lane.
fn mfma_layout([side, k, blocks]: [usize; 3], types: [&'static str; 3]) -> impl Fn(Entry) -> Slot {
    move |Entry { matrix, block, row, column }| {
        if matrix != Matrix::C {
            let groups = 64 / (side * blocks);
            let run = if bits_of(types[matrix as usize]) == 8 { (k / groups).min(16) } else { k / groups };
            let lane = side * (blocks * (column / run % groups) + block) + row;
            return Slot { lane, position: column / (run * groups) * run + column % run };
        }
        let (lane, position) = match (side, types[2]) {
            (16, "f64") => (16 * (row % 4) + column, row / 4),
            (4, "f64") => (16 * row + 4 * block + column, 0),
            (4, _) => (4 * block + column, row),
            (16, _) => (16 * (row / 4) + column, 4 * block + row % 4),
            _ => (32 * (row / 4 % 2) + column, 16 * block + 4 * (row / 8) + row % 4),
        };
        Slot { lane, position }
    }
}

/// `sizes` are its side, its k and its blocks. An operand of one element is a scalar.
fn mfma(sizes: [usize; 3], types: [&'static str; 3], attributes: &str) -> Product {
    let [side, k, blocks] = sizes;
    let product = Product::new(64, [side, side, k], types, mfma_layout(sizes, types)).in_blocks(blocks, 64);
    let vectors = product.vectors();
    let [a, b, c] =
        [0, 1, 2].map(|index| if product.lengths[index] == 1 { types[index] } else { &vectors[index] });
    let operand = |name, ty, vector| {
        let position = if ty == vector { "" } else { "0" };
        format!("{name}.it = vector.extract {name}[{position}] : {ty} from {vector}\n")
    };
    let code = [operand("%a", a, &vectors[0]), operand("%b", b, &vectors[1]), operand("%c", c, &vectors[2])].concat()
        + &format!(
            "%sum = amdgpu.mfma {side}x{side}x{k} %a.it * %b.it + %c.it {{blocks = {blocks} : i32{attributes}}}
               blgp = none : {a}, {b}, {c}
             %d = vector.broadcast %sum : {c} to {}",
            vectors[2]
        );
    Product { code, ..product }
}

fn broadcast(side: usize, cbsz: usize, abid: usize) -> Product {
    let sizes = [side, 1, 64 / side];
    let plain = mfma_layout(sizes, ["f32"; 3]);
    let layout = move |entry: Entry| match entry.matrix {
        Matrix::A => plain(Entry { block: (entry.block >> cbsz << cbsz) + abid, ..entry }),
        _ => plain(entry),
    };
    let attributes = format!(", cbsz = {cbsz} : i32, abid = {abid} : i32");
    Product { layout: Box::new(layout), ..mfma(sizes, ["f32"; 3], &attributes) }
}

fn permuted(blgp: usize) -> Product {
    let product = mfma([16, 1, 4], ["f32"; 3], "");
    let plain = product.layout;
    let layout = move |entry: Entry| {
        let Slot { lane, position } = plain(entry);
        let in_quarter = lane % 16;
        let sources = [
            lane,
            lane % 32,
            lane | 32,
            (lane + 16) % 64,
            in_quarter,
            in_quarter + 16,
            in_quarter + 32,
            in_quarter + 48,
        ];
        Slot { lane: if entry.matrix == Matrix::B { sources[blgp] } else { lane }, position }
    };
    Product { code: product.code.replace("none", PERMUTATIONS[blgp]), layout: Box::new(layout), ..product }
}

fn negated((attribute, matrix): (&str, Matrix)) -> Product {
    let weight = move |entry: Entry| if entry.matrix == matrix { -1.0 } else { 1.0 };
    Product { weight: Box::new(weight), ..mfma([16, 4, 1], ["f64"; 3], &format!(", {attribute}")) }
}

/// Byte 1 of each lane's scales is 2 to the power of its number modulo 3, and byte 2 is a half.
fn scaled(side: usize, k: usize) -> Product {
    let product = mfma([side, k, 1], ["f8E4M3FN", "f4E2M1FN", "f32"], "");
    let [a, b, c] = product.vectors();
    let code = format!(
        "%word = affine.apply affine_map<(l) -> ((127 + l mod 3) * 256 + 126 * 65536)>(%lane)
         %bits = arith.index_cast %word : index to i32
         %bytes = llvm.bitcast %bits : i32 to vector<4xi8>
         %s = arith.bitcast %bytes : vector<4xi8> to vector<4xf8E8M0FNU>
         %d = amdgpu.scaled_mfma {side}x{side}x{k} (%s[1] * %a) * (%s[2] * %b) + %c
           : vector<4xf8E8M0FNU>, {a}, vector<4xf8E8M0FNU>, {b}, {c}"
    );
    let weight = move |Entry { matrix, row, column, .. }| match matrix {
        Matrix::A => f64::from(1 << ((column / 32 * side + row) % 3)),
        Matrix::B => 0.5,
        Matrix::C => 1.0,
    };
    Product { code, weight: Box::new(weight), ..product }
}

/// Gives a product its code. If both factors are unsigned their type says so, and else a flag.
fn wmma(product: Product, half: usize) -> Product {
    let [a, b, c] = product.vectors();
    let unsigned = format!("vector<{}x{}>", product.lengths[0], product.types[0]);
    let (typed_a, typed_b, flag) = match product.types.map(|ty| ty.starts_with('u')) {
        [true, true, _] => (&unsigned, &unsigned, ""),
        [true, false, _] => (&a, &b, ", unsignedA"),
        [false, true, _] => (&a, &b, ", unsignedB"),
        [false, false, _] => (&a, &b, ""),
    };
    let code = format!(
        "%x = builtin.unrealized_conversion_cast %a : {a} to {typed_a}
         %y = builtin.unrealized_conversion_cast %b : {b} to {typed_b}
         %d = amdgpu.wmma 16x16x{} %x * %y + %c {{subwordOffset = {half} : i32{flag}}} : {typed_a}, {typed_b}, {c}",
        product.sizes[2]
    );
    Product { code, ..product }
}

fn gfx11(lanes: usize, types: [&'static str; 3], half: usize) -> Product {
    let spread = 32 / bits_of(types[2]);
    let layout = move |Entry { matrix, row, column, .. }| match matrix {
        Matrix::C => Slot { lane: (16 * row + column) % lanes, position: spread * (16 * row / lanes) + half },
        _ => Slot { lane: row, position: column },
    };
    let product = Product::new(lanes, [16; 3], types, layout);
    wmma(Product { lengths: [16, 16, spread * 256 / lanes], period: 16, ..product }, half)
}

/// Here k is numbered as the hardware does: two groups of lanes take turns, with half a lane's elements each.
fn gfx12(lanes: usize, k: usize, types: [&'static str; 3]) -> Product {
    let length = (16 * k / lanes).max(32 / bits_of(types[0]));
    let layout = move |Entry { matrix, row, column, .. }| match (matrix, lanes) {
        (Matrix::C, 32) => Slot { lane: column + 16 * (row / 8), position: row % 8 },
        (Matrix::C, _) => Slot { lane: column + 16 * (row / 8) + 32 * (row / 4 % 2), position: row % 4 },
        (_, 32) => {
            let run = length / 2;
            Slot { lane: row + 16 * (column / run % 2), position: column / length * run + column % run }
        }
        _ => Slot { lane: row + 16 * (column / length), position: column % length },
    };
    wmma(
        Product { lengths: [length, length, 256 / lanes], ..Product::new(lanes, [16, 16, k], types, layout) },
        0,
    )
}
