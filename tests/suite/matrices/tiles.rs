//! NVIDIA's instructions that move tiles: `ldmatrix`, `stmatrix`, and `wmma` with its products.

use super::{
    numbers::{bits_of, pack, random},
    warp::{Warp, load, store},
};
use anyhow::{Result, ensure};
use std::ops::Range;
use warpbound::run::Device;

const TILE: &str = "memref<32x8xi16, #gpu.address_space<workgroup>>";

/// Lane l names row 7 l + 3 of the buffer, modulo its 32 rows.
const NAMED_ROW: &str =
    "%row = affine.apply affine_map<(l) -> ((7 * l + 3) mod 32)>(%lane)\n%zero = arith.constant 0 : index";

/// The index in the buffer of the element that a lane has at a position.
fn element_of(lane: usize, position: usize, is_transposed: bool) -> usize {
    let (mut row, mut column) = (lane / 4, lane % 4 * 2 + position % 2);
    if is_transposed {
        (row, column) = (column, row);
    }
    let naming_lane = position / 2 * 8 + row;
    (7 * naming_lane + 3) % 32 * 8 + column
}

/// Numbers of 16 bits, which are all below 256.
fn shorts(numbers: impl Iterator<Item = usize>) -> Vec<u8> {
    numbers.flat_map(|number| [number as u8, 0]).collect()
}

/// Each count of matrices, plain and transposed.
fn forms() -> impl Iterator<Item = (usize, bool)> {
    [1, 2, 4].into_iter().flat_map(|count| [(count, false), (count, true)])
}

/// Each element of the buffer is its own index.
pub fn check_ldmatrix(device: Device) -> Result<()> {
    let mut warp = Warp::new("sm_80");
    let indices = warp.reserve(|lane| shorts(8 * lane..8 * lane + 8));
    let mut results = Vec::new();
    for (count, is_transposed) in forms() {
        let result = warp.reserve(|_| vec![0; 4 * count]);
        let flat = format!("vector<{}xi16>", 2 * count);
        warp.add_part(&format!(
            "{}{NAMED_ROW}
             %tile = memref.alloc() : {TILE}
             vector.store %own, %tile[%lane, %zero] : {TILE}, vector<8xi16>
             gpu.barrier
             %loaded = nvgpu.ldmatrix %tile[%row, %zero] {{numTiles = {count} : i32, transpose = {is_transposed}}}
               : {TILE} -> vector<{count}x2xi16>
             %flat = vector.shape_cast %loaded : vector<{count}x2xi16> to {flat}\n{}",
            load("%own", "vector<8xi16>", &indices),
            store("%flat", &flat, &result)
        ));
        results.push(result);
    }
    let rows = warp.run(device)?;
    for ((count, is_transposed), result) in forms().zip(results) {
        for (lane, row) in rows.iter().enumerate() {
            let expected = shorts((0..2 * count).map(|position| element_of(lane, position, is_transposed)));
            ensure!(row[result.clone()] == expected, "lane {lane} of x{count}, transposed: {is_transposed}");
        }
    }
    Ok(())
}

/// Each lane stores the indices of the places where its elements should go. The rest stays zero.
pub fn check_stmatrix() -> Result<()> {
    let mut warp = Warp::new("sm_90");
    let mut results = Vec::new();
    for (count, is_transposed) in forms() {
        let indices =
            warp.reserve(|lane| shorts((0..8).map(|position| element_of(lane, position, is_transposed))));
        let result = warp.reserve(|_| vec![0; 16]);
        let extracts = (0..count)
            .map(|word| format!("%w{word} = vector.extract %own[{word}] : i32 from vector<4xi32>\n"));
        warp.add_part(&format!(
            "{}{}{NAMED_ROW}
             %tile = memref.alloc() : {TILE}
             %zeros = arith.constant dense<0> : vector<8xi16>
             vector.store %zeros, %tile[%lane, %zero] : {TILE}, vector<8xi16>
             gpu.barrier
             %start = memref.extract_aligned_pointer_as_index %tile : {TILE} -> index
             %address = affine.apply affine_map<(s, r) -> (s + 16 * r)>(%start, %row)
             %bits = arith.index_cast %address : index to i64
             %pointer = llvm.inttoptr %bits : i64 to !llvm.ptr<3>
             nvvm.stmatrix %pointer, {} {{layout = #nvvm.mma_layout<{}>, shape = #nvvm.ld_st_matrix_shape<m = 8, n = 8>,
               eltType = #nvvm.ld_st_matrix_elt_type<b16>}} : !llvm.ptr<3>{}
             gpu.barrier
             %stored = vector.load %tile[%lane, %zero] : {TILE}, vector<8xi16>\n{}",
            load("%own", "vector<4xi32>", &indices),
            extracts.collect::<String>(),
            ["%w0", "%w1", "%w2", "%w3"][..count].join(", "),
            if is_transposed { "col" } else { "row" },
            ", i32".repeat(count),
            store("%stored", "vector<8xi16>", &result)
        ));
        results.push(result);
    }
    let rows = warp.run(Device::Simulator)?;
    for ((count, is_transposed), result) in forms().zip(results) {
        for naming_lane in 0..32 {
            let row = (7 * naming_lane + 3) % 32;
            let expected =
                shorts((8 * row..8 * row + 8).map(|index| if naming_lane < 8 * count { index } else { 0 }));
            ensure!(
                rows[row][result.clone()] == expected,
                "row {row} of x{count}, transposed: {is_transposed}"
            );
        }
    }
    Ok(())
}

/// A `wmma` product, with its loads and its store.
pub struct Wmma {
    sizes: [usize; 3],
    /// As PTX names those of the factors and of the sum.
    types: [&'static str; 2],
    /// Of A, B, and both C and D.
    orders: [&'static str; 3],
    /// How many a lane has of A, B and C.
    registers: [usize; 3],
}

const fn wmma(
    sizes: [usize; 3],
    types: [&'static str; 2],
    orders: [&'static str; 3],
    registers: [usize; 3],
) -> Wmma {
    Wmma { sizes, types, orders, registers }
}

pub const WMMA: &[Wmma] = &[
    wmma([16, 16, 16], ["f16", "f32"], ["row", "row", "row"], [8, 8, 8]),
    wmma([16, 16, 16], ["f16", "f16"], ["col", "col", "col"], [8, 8, 4]),
    wmma([32, 8, 16], ["f16", "f32"], ["col", "row", "col"], [8, 8, 8]),
    wmma([8, 32, 16], ["f16", "f16"], ["row", "col", "row"], [8, 8, 4]),
    wmma([16, 16, 16], ["bf16", "f32"], ["row", "col", "row"], [4, 4, 8]),
    wmma([32, 8, 16], ["bf16", "f32"], ["row", "row", "row"], [8, 2, 8]),
    wmma([8, 32, 16], ["bf16", "f32"], ["col", "col", "col"], [2, 8, 8]),
    wmma([16, 16, 8], ["tf32", "f32"], ["col", "row", "row"], [4, 4, 8]),
    wmma([8, 8, 4], ["f64", "f64"], ["row", "row", "col"], [1, 1, 2]),
    wmma([16, 16, 16], ["s8", "s32"], ["row", "row", "row"], [2, 2, 8]),
    wmma([32, 8, 16], ["u8", "s32"], ["col", "row", "row"], [4, 1, 8]),
    wmma([8, 32, 16], ["s8", "s32"], ["col", "col", "col"], [1, 4, 8]),
    wmma([8, 8, 32], ["s4", "s32"], ["row", "col", "row"], [1, 1, 2]),
    wmma([8, 8, 32], ["u4", "s32"], ["row", "col", "col"], [1, 1, 2]),
    wmma([8, 8, 128], ["b1", "s32"], ["row", "col", "row"], [1, 1, 2]),
];

/// A matrix whose rows, or columns, are each in the row of bytes of another lane.
struct Stored {
    values: Vec<Vec<f64>>,
    part: Range<usize>,
}

/// MLIR's name for a type of PTX.
fn element_named(ty: &'static str) -> &'static str {
    match ty {
        "tf32" => "f32",
        "s32" => "i32",
        "s8" => "i8",
        "u8" => "ui8",
        "s4" => "i4",
        "u4" => "ui4",
        "b1" => "ui1",
        _ => ty,
    }
}

impl Wmma {
    fn ptx_type(&self, operand: usize) -> &'static str {
        self.types[operand / 2]
    }

    /// What lies in a lane's row of bytes.
    fn line(&self, operand: usize, values: &[Vec<f64>], lane: usize) -> Vec<u8> {
        let line = match self.orders[operand] {
            "row" => values[lane % values.len()].clone(),
            _ => values.iter().map(|row| row[lane % row.len()]).collect(),
        };
        pack(element_named(self.ptx_type(operand)), &line)
    }

    /// Code that loads a matrix, and the names and types of its registers.
    fn load(&self, operand: usize, stored: &Stored) -> (String, Vec<String>, Vec<&'static str>) {
        let (name, ty, count) = (["a", "b", "c"][operand], self.ptx_type(operand), self.registers[operand]);
        let register = match ty {
            "f16" => "vector<2xf16>",
            "f32" | "f64" => ty,
            _ => "i32",
        };
        let fragment = self.fragment_type(register, count);
        let mut code = format!(
            "%{name}.at = llvm.getelementptr %start[{}] : (!llvm.ptr) -> !llvm.ptr, i8
             %{name}.wide = affine.apply affine_map<(w) -> (w * 8 floordiv {})>(%width)
             %{name}.stride = arith.index_cast %{name}.wide : index to i32
             %{name} = llvm.call_intrinsic \"{}.load.{name}.{}.stride.{ty}\"(%{name}.at, %{name}.stride)
               : (!llvm.ptr, i32) -> {fragment}\n",
            stored.part.start,
            bits_of(element_named(ty)),
            self.prefix(),
            self.orders[operand]
        );
        if count == 1 {
            return (code, vec![format!("%{name}")], vec![register]);
        }
        code.extend(
            (0..count)
                .map(|index| format!("%{name}{index} = llvm.extractvalue %{name}[{index}] : {fragment}\n")),
        );
        (code, (0..count).map(|index| format!("%{name}{index}")).collect(), vec![register; count])
    }

    fn fragment_type(&self, register: &str, count: usize) -> String {
        if count == 1 {
            register.into()
        } else {
            format!("!llvm.struct<({})>", vec![register; count].join(", "))
        }
    }

    fn prefix(&self) -> String {
        let [m, n, k] = self.sizes;
        format!("llvm.nvvm.wmma.m{m}n{n}k{k}")
    }

    /// Code that leaves D where C was.
    fn code(&self, matrices: &[Stored; 3]) -> String {
        let mut code = "%one = arith.constant 1 : index
                        %width = memref.dim %rows, %one : !rows
                        %address = memref.extract_aligned_pointer_as_index %rows : !rows -> index
                        %bits = arith.index_cast %address : index to i64
                        %start = llvm.inttoptr %bits : i64 to !llvm.ptr\n"
            .to_owned();
        let (mut names, mut types) = (Vec::new(), Vec::new());
        for (operand, stored) in matrices.iter().enumerate() {
            let (loading, registers, their_types) = self.load(operand, stored);
            code += &loading;
            names.extend(registers);
            types.extend(their_types);
        }
        let ([factor, sum], [a, b, c], count) = (self.types, self.orders, self.registers[2]);
        let name = match factor {
            "f16" => format!("{a}.{b}.{sum}.{sum}"),
            "b1" => format!("and.popc.{a}.{b}.b1"),
            _ => format!("{a}.{b}.{factor}"),
        };
        let (prefix, register) = (self.prefix(), types[types.len() - 1]);
        let result = self.fragment_type(register, count);
        let (names, types) = (names.join(", "), types.join(", "));
        code +=
            &format!("%d = llvm.call_intrinsic \"{prefix}.mma.{name}\"({names}) : ({types}) -> {result}\n");
        code.extend(
            (0..count).map(|index| format!("%d{index} = llvm.extractvalue %d[{index}] : {result}\n")),
        );
        let sums: String = (0..count).map(|index| format!("%d{index}, ")).collect();
        code + &format!(
            "llvm.call_intrinsic \"{prefix}.store.d.{c}.stride.{sum}\"(%c.at, {sums}%c.stride) : (!llvm.ptr, {}i32) -> ()",
            format!("{register}, ").repeat(count)
        )
    }
}

pub fn check_wmma(device: Device, cases: &[Wmma]) -> Result<()> {
    let mut warp = Warp::new("sm_80");
    let mut rng = fastrand::Rng::with_seed(15);
    let mut placed = Vec::new();
    for case in cases {
        let [m, n, k] = case.sizes;
        let matrices = [(0, m, k), (1, k, n), (2, m, n)].map(|(operand, rows, columns)| {
            let ty = element_named(case.ptx_type(operand));
            let values: Vec<Vec<_>> =
                (0..rows).map(|_| (0..columns).map(|_| random(ty, &mut rng)).collect()).collect();
            Stored { part: warp.reserve(|lane| case.line(operand, &values, lane)), values }
        });
        warp.add_part(&case.code(&matrices));
        placed.push(matrices);
    }
    let rows = warp.run(device)?;
    for (case, [a, b, mut c]) in cases.iter().zip(placed) {
        let [m, n, k] = case.sizes;
        for index in 0..m * n * k {
            let [row, column, step] = [index / (n * k), index / k % n, index % k];
            c.values[row][column] += a.values[row][step] * b.values[step][column];
        }
        for (lane, row) in rows.iter().enumerate().take(if case.orders[2] == "row" { m } else { n }) {
            let is_right = row[c.part.clone()] == case.line(2, &c.values, lane);
            ensure!(is_right, "line {lane} of {} of {:?}", case.prefix(), case.types);
        }
    }
    Ok(())
}
