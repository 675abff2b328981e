//! The cases of `mma.sync`.

use super::{
    numbers::bits_of,
    products::{Entry, Matrix, Product, Slot},
};

/// Those of floats that every chip from sm_80 has.
pub fn everyday() -> Vec<Product> {
    let mut products = Vec::new();
    for k in [8, 16] {
        for types in [["f16", "f32"], ["f16", "f16"], ["bf16", "f32"]] {
            products.push(of_nvgpu([16, 8, k], types));
        }
        products.push(of_nvgpu([16, 8, k / 2], ["f32", "f32"]));
    }
    products
}

/// The rest of what sm_90 has.
pub fn others() -> Vec<Product> {
    let mut products = Vec::new();
    for (factor, sum, k) in [("f64", "f64", 4), ("i8", "i32", 16), ("ui8", "i32", 16), ("i4", "i32", 32)] {
        products.extend([[8, 8, k], [16, 8, k], [16, 8, 2 * k]].map(|sizes| of_nvgpu(sizes, [factor, sum])));
    }
    products.push(of_nvgpu([16, 8, 16], ["f64", "f64"]));

    let called = |name, sizes, types| call(name, Product::new(32, sizes, types, layout(sizes, types[0])));
    products.extend([
        called("m16n8k32.row.col.u8.s8", [16, 8, 32], ["ui8", "i8", "i32"]),
        called("m16n8k64.row.col.s4.u4", [16, 8, 64], ["i4", "ui4", "i32"]),
        called("m16n8k16.row.col.f16.e5m2.e4m3.f16", [16, 8, 16], ["f8E5M2", "f8E4M3FN", "f16"]),
        called("m16n8k32.row.col.f32.e4m3.e5m2.f32", [16, 8, 32], ["f8E4M3FN", "f8E5M2", "f32"]),
        called("and.popc.m16n8k256.row.col.b1", [16, 8, 256], ["ui1", "ui1", "i32"]),
        Product {
            term: |a, b| f64::from(a != b),
            ..called("xor.popc.m8n8k128.row.col.b1", [8, 8, 128], ["ui1", "ui1", "i32"])
        },
    ]);
    for (orders, sum) in [(["row", "col"], "f32"), (["col", "row"], "f16"), (["row", "row"], "f32")] {
        let product = Product::new(32, [8, 8, 4], ["f16", "f16", sum], volta_layout(orders, sum));
        products.push(call(&format!("m8n8k4.{}.{sum}.{sum}", orders.join(".")), product.in_blocks(4, 32)));
    }
    products
}

/// Each group of four lanes has a row of each tile of eight rows. A tile of a factor is four registers wide.
fn layout([m, ..]: [usize; 3], factor: &str) -> impl Fn(Entry) -> Slot + use<> {
    let in_register = (32 / bits_of(factor)).max(1);
    move |Entry { matrix, row, column, .. }| {
        let together = if matrix == Matrix::C { 2 } else { in_register };
        let tiles_down = if matrix == Matrix::B { 1 } else { m / 8 };
        let tile = column / (4 * together) * tiles_down + row / 8;
        Slot { lane: row % 8 * 4 + column / together % 4, position: tile * together + column % together }
    }
}

/// Each block has four neighbouring lanes in each half of the warp.
fn volta_layout(orders: [&'static str; 2], sum: &'static str) -> impl Fn(Entry) -> Slot {
    move |Entry { matrix, block, row, column }| {
        let first = 4 * block + row / 4 * 16;
        match (matrix, orders, sum) {
            (Matrix::A, ["col", _], _) | (Matrix::B, [_, "row"], _) => {
                Slot { lane: first + column, position: row % 4 }
            }
            (Matrix::C, _, "f32") => {
                Slot { lane: first + (row & 1) + (column & 2), position: (column & 0b101) + (row & 2) }
            }
            _ => Slot { lane: first + row % 4, position: column },
        }
    }
}

fn of_nvgpu(sizes: [usize; 3], [factor, sum]: [&'static str; 2]) -> Product {
    let product = Product::new(32, sizes, [factor, factor, sum], layout(sizes, factor));
    let in_register = (32 / bits_of(factor)).max(1);
    let mut code = String::new();
    let mut shaped = Vec::new();
    for (index, name) in ["%a", "%b", "%c"].into_iter().enumerate() {
        let width = if name == "%c" { 2 } else { in_register };
        let rows_of = |element| format!("vector<{}x{width}x{element}>", product.lengths[index] / width);
        let [signless, ty] =
            [product.types[index].trim_start_matches('u'), product.types[index]].map(rows_of);
        code +=
            &format!("{name}.rows = vector.shape_cast {name} : {} to {signless}\n", product.vectors()[index]);
        code +=
            &format!("{name}.typed = builtin.unrealized_conversion_cast {name}.rows : {signless} to {ty}\n");
        shaped.push(ty);
    }
    let tf32 = if factor == "f32" { ", tf32Enabled" } else { "" };
    code += &format!(
        "%sum = nvgpu.mma.sync(%a.typed, %b.typed, %c.typed) {{mmaShape = {sizes:?}{tf32}}} : ({}) -> {result}
         %d = vector.shape_cast %sum : {result} to {}",
        shaped.join(", "),
        product.vectors()[2],
        result = shaped[2]
    );
    Product { code, ..product }
}

/// Gives a product the code that calls the intrinsic `llvm.nvvm.mma.NAME`.
fn call(name: &str, product: Product) -> Product {
    let vectors = product.vectors();
    let mut code = String::new();
    let mut operands = Vec::new();
    let mut types = Vec::new();
    let count_of = |index: usize| product.lengths[index] * bits_of(product.types[index]) / 32;
    for (index, value) in ["%a", "%b", "%c"].into_iter().enumerate() {
        let words = format!("vector<{}xi32>", count_of(index));
        let register = register_for(product.types[index]);
        code += &format!("{value}.words = vector.bitcast {value} : {} to {words}\n", vectors[index]);
        for word in 0..count_of(index) {
            code += &format!("{value}.w{word} = vector.extract {value}.words[{word}] : i32 from {words}\n");
            code += &format!("{value}.r{word} = llvm.bitcast {value}.w{word} : i32 to {register}\n");
            operands.push(format!("{value}.r{word}"));
            types.push(register);
        }
    }
    let register = register_for(product.types[2]);
    let result = format!("!llvm.struct<({})>", vec![register; count_of(2)].join(", "));
    let (operands, types) = (operands.join(", "), types.join(", "));
    code +=
        &format!("%sum = llvm.call_intrinsic \"llvm.nvvm.mma.{name}\"({operands}) : ({types}) -> {result}\n");
    for word in 0..count_of(2) {
        code += &format!("%d.r{word} = llvm.extractvalue %sum[{word}] : {result}\n");
        code += &format!("%d.w{word} = llvm.bitcast %d.r{word} : {register} to i32\n");
    }
    let words: Vec<_> = (0..count_of(2)).map(|word| format!("%d.w{word}")).collect();
    let ty = format!("vector<{}xi32>", words.len());
    code += &format!("%d.words = vector.from_elements {} : {ty}\n", words.join(", "));
    code += &format!("%d = vector.bitcast %d.words : {ty} to {}", vectors[2]);
    Product { code, ..product }
}

/// The type that LLVM gives a register of such elements.
fn register_for(ty: &str) -> &'static str {
    match ty {
        "f16" => "vector<2xf16>",
        "f32" => "f32",
        _ => "i32",
    }
}
