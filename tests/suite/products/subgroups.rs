//! A warp that loads, multiplies, changes and stores matrices by `gpu.subgroup_mma_*`.

use super::{
    Case,
    buffers::{Buffer, Number, Number::*, Placement, dot},
    has_halves, pick,
};
use fastrand::Rng;
use warpbound::Target;

const TURNS: usize = 2;
/// Each tile starts at a multiple of this many elements.
const TILE_ALIGNMENT: usize = 32;

/// The elements of the factors and of the sums, and the m, n and k that may go with them.
struct Family {
    factor: Number,
    sum: Number,
    shapes: &'static [[usize; 3]],
}

/// The last of these is none of NVIDIA's.
const OF_SIXTEEN: &[[usize; 3]] = &[[16, 16, 16], [16, 16, 16], [32, 8, 16], [8, 32, 16], [32, 16, 32]];

const FAMILIES: &[Family] = &[
    Family { factor: F16, sum: F32, shapes: OF_SIXTEEN },
    Family { factor: F16, sum: F16, shapes: OF_SIXTEEN },
    Family { factor: Signed8, sum: I32, shapes: OF_SIXTEEN },
    Family { factor: Unsigned8, sum: I32, shapes: OF_SIXTEEN },
    Family { factor: F32, sum: F32, shapes: &[[16, 16, 8]] },
    Family { factor: F64, sum: F64, shapes: &[[8, 8, 4]] },
];

/// The tiles of one operand, one after another in its buffer.
struct Tiles {
    buffer: Buffer,
    ty: String,
    /// Of the first.
    placement: Placement,
    /// From one to the next.
    distance: usize,
    /// What a load or a store says of them.
    attributes: String,
}

impl Tiles {
    fn random(random: &mut Rng, number: Number, role: char, [rows, columns]: [usize; 2], gap: usize) -> Self {
        let is_transposed = random.bool();
        let lead = if is_transposed { rows } else { columns }.next_multiple_of(16) + gap;
        let placement = Placement { offset: 0, strides: if is_transposed { [1, lead] } else { [lead, 1] } };
        let distance = (placement.index(rows - 1, columns - 1) + 1).next_multiple_of(TILE_ALIGNMENT);
        let element = match number {
            Signed8 => "si8",
            Unsigned8 => "ui8",
            _ => number.name(),
        };
        Self {
            buffer: Buffer::random(random, number, TURNS * distance),
            ty: format!(r#"!gpu.mma_matrix<{rows}x{columns}x{element}, "{role}Op">"#),
            placement,
            distance,
            attributes: format!(
                "{{leadDimension = {lead} : index{}}}",
                if is_transposed { ", transpose" } else { "" }
            ),
        }
    }

    fn at(&self, tile: usize, row: usize, column: usize) -> i64 {
        self.buffer.values[tile * self.distance + self.placement.index(row, column)]
    }

    fn load(&self, memref: &str, index: &str) -> String {
        format!(
            "gpu.subgroup_mma_load_matrix {memref}[{index}] {} : {} -> {}",
            self.attributes,
            self.buffer.ty(),
            self.ty
        )
    }

    fn transposes(&self) -> bool {
        self.placement.strides[0] == 1
    }
}

/// How the sums are doubled before they are stored.
#[derive(Clone, Copy)]
enum Doubling {
    Elementwise,
    InCallee,
    ByEachLane,
}

impl Doubling {
    /// Makes `%doubled` of `%sums`.
    fn write(self, c: &Tiles, share: usize) -> String {
        let Tiles { ty, buffer: Buffer { number, .. }, .. } = c;
        let (element, suffix) = (number.name(), number.suffix());
        match self {
            Self::Elementwise => format!(
                "%doubled = gpu.subgroup_mma_elementwise add{suffix} %sums, %sums : ({ty}, {ty}) -> {ty}"
            ),
            Self::InCallee => format!("%doubled = func.call @double(%sums) : ({ty}) -> {ty}"),
            Self::ByEachLane => format!(
                "%share = arith.constant {share} : index
                %doubled = scf.for %i = %c0 to %share step %c1 iter_args(%so_far = %sums) -> {ty} {{
                  %own = gpu.subgroup_mma_extract_thread_local %so_far[%i] : {ty} -> {element}
                  %twice = arith.add{suffix} %own, %own : {element}
                  %with = gpu.subgroup_mma_insert_thread_local %twice, %so_far[%i] : {element}, {ty} -> {ty}
                  scf.yield %with : {ty}
                }}"
            ),
        }
    }
}

/// The second tile of C becomes twice the sum of the products and of the first, or of a constant.
pub fn case(random: &mut Rng, target: Target) -> Case {
    let family = &FAMILIES[random.usize(..FAMILIES.len())];
    let [m, n, k] = pick(random, family.shapes);
    let gap = pick(random, &[0, 0, 16, 3]);
    let a = Tiles::random(random, family.factor, 'A', [m, k], gap);
    let b = Tiles::random(random, family.factor, 'B', [k, n], gap);
    let c = Tiles::random(random, family.sum, 'C', [m, n], gap);
    // The op has no constant of `f64`.
    let fill = (family.sum != F64 && random.u8(..3) == 0).then_some(3);
    let start = match fill {
        Some(fill) => format!(
            "%fill = arith.constant {}\n%start = gpu.subgroup_mma_constant_matrix %fill : {}",
            family.sum.literal(fill),
            c.ty
        ),
        None => format!("%start = {}", c.load("%c", "%c0")),
    };
    let flags =
        [("a_transpose", &a), ("b_transpose", &b)].into_iter().filter(|(_, tiles)| tiles.transposes());
    let flags = flags.map(|(name, _)| name).collect::<Vec<_>>().join(", ");
    let share = m * n / target.warp_size() as usize;
    let doubling =
        pick(random, &[Doubling::Elementwise, Doubling::InCallee, Doubling::ByEachLane]).write(&c, share);
    let in_callee = Doubling::Elementwise.write(&c, share);
    let callee = format!(
        "func.func private @double(%sums: {0}) -> {0} {{\n{in_callee}\nreturn %doubled : {0}\n}}",
        c.ty
    );

    let source = format!(
        "{callee}
        func.func @product(%a: {a_memref}, %b: {b_memref}, %c: {c_memref}, %zero: index) {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %turns = arith.constant {TURNS} : index
          scf.forall (%warp) in (1) {{
            {start}
            %sums = scf.for %turn = %zero to %turns step %c1 iter_args(%so_far = %start) -> {c_type} {{
              %in_a = affine.apply affine_map<(turn) -> (turn * {a_distance})>(%turn)
              %in_b = affine.apply affine_map<(turn) -> (turn * {b_distance})>(%turn)
              %left = {left}
              %right = {right}
              %next = gpu.subgroup_mma_compute %left, %right, %so_far {{{flags}}} : {a_type}, {b_type} -> {c_type}
              scf.yield %next : {c_type}
            }}
            {doubling}
            %in_c = arith.constant {c_distance} : index
            gpu.subgroup_mma_store_matrix %doubled, %c[%in_c] {c_attributes} : {c_type}, {c_memref}
          }} {{mapping = [#gpu.warp<linear_dim_0>]}}
          return
        }}",
        callee = if doubling.contains("@double") { &callee } else { "" },
        a_memref = a.buffer.ty(),
        b_memref = b.buffer.ty(),
        c_memref = c.buffer.ty(),
        a_type = a.ty,
        b_type = b.ty,
        c_type = c.ty,
        a_distance = a.distance,
        b_distance = b.distance,
        c_distance = c.distance,
        c_attributes = c.attributes,
        left = a.load("%a", "%in_a"),
        right = b.load("%b", "%in_b"),
    );

    let mut expected = c.buffer.clone();
    for row in 0..m {
        for column in 0..n {
            let products: i64 =
                (0..TURNS).map(|turn| dot(|k| a.at(turn, row, k), |k| b.at(turn, k, column), k)).sum();
            let sum = fill.unwrap_or(c.at(0, row, column)) + products;
            expected.values[c.distance + c.placement.index(row, column)] = 2 * sum;
        }
    }
    let takes_instruction = (family.factor == F16).then(|| has_halves(target));
    Case { source, buffers: [a.buffer, b.buffer, c.buffer], expected, fast_math: false, takes_instruction }
}
