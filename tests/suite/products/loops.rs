//! Two warps, each of which adds some turns' products to its own rows of C.
//!
//! Before and after that, a loop over the lanes may change those rows, so that a missing barrier is a race.

use super::{
    Case,
    buffers::{Buffer, Number, Number::*, Placement, dot},
    has_halves, pick,
};
use fastrand::Rng;
use warpbound::Target;

const WARPS: usize = 2;

/// Those of A, B and C.
const TYPES: [[Number; 3]; 13] = [
    [F16, F16, F32],
    [F16, F16, F32],
    [F16, F16, F32],
    [Bf16, Bf16, F32],
    [F16, F16, F16],
    [Bf16, Bf16, Bf16],
    [F32, F32, F32],
    [F64, F64, F64],
    [F16, F32, F32],
    [Signed8, Signed8, I32],
    [Unsigned8, Unsigned8, I32],
    [Signed8, Unsigned8, I32],
    [I32, I32, I32],
];

/// An operand as a whole: the tiles of all warps and turns.
struct Matrix {
    /// `a`, `b` or `c`.
    name: char,
    buffer: Buffer,
    placement: Placement,
    size: [usize; 2],
    /// Of one warp's part in one turn.
    tile: [usize; 2],
    /// Whether its memref has the columns first.
    is_transposed: bool,
    /// Which of its rows' and columns' numbers the types leave to run time.
    has_hidden_size: [bool; 2],
    has_hidden_strides: bool,
}

impl Matrix {
    fn random(random: &mut Rng, name: char, number: Number, tile: [usize; 2], tiles: [usize; 2]) -> Self {
        let size = [tile[0] * tiles[0], tile[1] * tiles[1]];
        let step = pick(random, &[1, 1, 1, 2]);
        let gap = pick(random, &[0, 0, 1, 8]);
        let strides = if random.bool() { [size[1] * step + gap, step] } else { [step, size[0] * step + gap] };
        let placement = Placement { offset: pick(random, &[0, 0, 1, 3]), strides };
        let buffer = Buffer::random(random, number, placement.index(size[0] - 1, size[1] - 1) + 1);
        let has_hidden_strides = random.u8(..4) == 0;
        Self {
            name,
            buffer,
            placement,
            size,
            tile,
            is_transposed: random.bool(),
            has_hidden_size: [false; 2],
            has_hidden_strides,
        }
    }

    fn at(&self, row: usize, column: usize) -> i64 {
        self.buffer.values[self.placement.index(row, column)]
    }

    /// Something about the rows and the columns, in the order of the memref's dimensions.
    fn listed(&self, pair: [impl ToString; 2], separator: &str) -> String {
        let mut both = pair.map(|one| one.to_string());
        if self.is_transposed {
            both.reverse();
        }
        both.join(separator)
    }

    fn memref(&self, size: [String; 2]) -> String {
        let strides = self.placement.strides.map(|stride| written(stride, self.has_hidden_strides));
        let element = self.buffer.number.name();
        format!(
            "memref<{}x{element}, strided<[{}], offset: ?>>",
            self.listed(size, "x"),
            self.listed(strides, ", ")
        )
    }

    fn whole_type(&self) -> String {
        self.memref(self.size.map(|size| size.to_string()))
    }

    fn tile_type(&self) -> String {
        self.memref([0, 1].map(|axis| written(self.tile[axis], self.has_hidden_size[axis])))
    }

    fn vector_type(&self, number: Number) -> String {
        format!("vector<{}x{}>", self.listed(self.tile, "x"), number.name())
    }

    /// Makes `%a`, `%b` or `%c` of its flat buffer.
    fn view(&self, text: &mut Text) {
        let offset = text.index(self.placement.offset, true);
        let strides = self.placement.strides.map(|stride| text.index(stride, self.has_hidden_strides));
        text.line(format!(
            "%{0} = memref.reinterpret_cast %flat_{0} to offset: [{offset}], sizes: [{1}], strides: [{2}] : {3} to {4}",
            self.name,
            self.listed(self.size, ", "),
            self.listed(strides, ", "),
            self.buffer.ty(),
            self.whole_type()
        ));
    }

    /// The tile that starts at this row and column.
    fn tile_at(&self, text: &mut Text, start: [&str; 2]) -> String {
        let sizes = [0, 1].map(|axis| text.index(self.tile[axis], self.has_hidden_size[axis]));
        let (start, sizes) = (self.listed(start, ", "), self.listed(sizes, ", "));
        let (whole, tile) = (self.whole_type(), self.tile_type());
        text.value(format!("memref.subview %{}[{start}] [{sizes}] [1, 1] : {whole} to {tile}", self.name))
    }

    /// Reads that tile as a vector.
    fn read_at(&self, text: &mut Text, random: &mut Rng, start: [&str; 2]) -> String {
        let number = self.buffer.number;
        let padding = text.value(format!("arith.constant {}", number.literal(7)));
        let in_bounds = format!("in_bounds = [{}, {}]", random.u8(..4) > 0, random.u8(..4) > 0);
        let source = format!("vector.transfer_read %{}[{}], {padding}", self.name, self.listed(start, ", "));
        let ty = self.vector_type(number);
        if random.u8(..4) > 0 {
            return text.value(format!("{source} {{{in_bounds}}} : {}, {ty}", self.whole_type()));
        }
        let turned = format!("vector<{}x{}>", self.listed([self.tile[1], self.tile[0]], "x"), number.name());
        let map = "permutation_map = affine_map<(i, j) -> (j, i)>";
        let read = text.value(format!("{source} {{{in_bounds}, {map}}} : {}, {turned}", self.whole_type()));
        text.value(format!("vector.transpose {read}, [1, 0] : {turned} to {ty}"))
    }

    fn indexing_map(&self, iterators: [&str; 2]) -> String {
        format!("affine_map<(m, n, k) -> ({})>", self.listed(iterators, ", "))
    }
}

fn written(number: usize, is_hidden: bool) -> String {
    if is_hidden { "?".into() } else { number.to_string() }
}

/// The body of a function.
#[derive(Default)]
struct Text {
    lines: Vec<String>,
}

impl Text {
    fn line(&mut self, line: impl Into<String>) {
        self.lines.push(line.into());
    }

    fn value(&mut self, op: String) -> String {
        let name = format!("%v{}", self.lines.len());
        self.line(format!("{name} = {op}"));
        name
    }

    /// A number for a list of sizes: as it is, or as a value that is known only at run time.
    fn index(&mut self, number: usize, is_hidden: bool) -> String {
        if !is_hidden {
            return number.to_string();
        }
        let constant = self.value(format!("arith.constant {number} : index"));
        self.value(format!("arith.addi {constant}, %hidden_zero : index"))
    }

    /// A value of a factor's type, or a vector of them, as one of the sums' type.
    fn extended(&mut self, value: &str, from: Number, types: [String; 2]) -> String {
        let [narrow, wide] = types;
        let op = match from {
            _ if narrow == wide => return value.into(),
            Signed8 => "extsi",
            Unsigned8 => "extui",
            _ => "extf",
        };
        self.value(format!("arith.{op} {value} : {narrow} to {wide}"))
    }
}

/// What both kinds of case have.
struct Problem {
    a: Matrix,
    b: Matrix,
    c: Matrix,
    turns: usize,
    /// What the sums start from, if not from C.
    fill: Option<i64>,
    /// Whether lanes add 1 to each element of C before the product, and after it.
    bumps: bool,
    fast_math: bool,
}

impl Problem {
    fn random(random: &mut Rng, sides: &[usize]) -> Self {
        let [a, b, c] = pick(random, &TYPES);
        let is_ragged = random.u8(..4) == 0;
        let mut side = || if is_ragged { random.usize(1..20) } else { pick(random, sides) };
        let [m, n, k] = [side(), side(), side().min(32)];
        let turns = pick(random, &[0, 1, 2, 2, 3]);
        Self {
            a: Matrix::random(random, 'a', a, [m, k], [WARPS, turns.max(1)]),
            b: Matrix::random(random, 'b', b, [k, n], [turns.max(1), 1]),
            c: Matrix::random(random, 'c', c, [m, n], [WARPS, 1]),
            turns,
            fill: (random.u8(..3) == 0).then(|| random.i64(0..3)),
            bumps: random.bool(),
            fast_math: random.bool(),
        }
    }

    fn indexing_maps(&self) -> String {
        let maps = [
            self.a.indexing_map(["m", "k"]),
            self.b.indexing_map(["k", "n"]),
            self.c.indexing_map(["m", "n"]),
        ];
        format!("indexing_maps = [{}]", maps.join(", "))
    }

    fn traits(&self) -> String {
        format!(r#"{{{}, iterator_types = ["parallel", "parallel", "reduction"]}}"#, self.indexing_maps())
    }

    /// The start of the loop over k.
    fn each_turn(&self, text: &mut Text) -> String {
        let depth = self.a.tile[1];
        let end = text.index(self.turns * depth, true);
        let step = text.value(format!("arith.constant {depth} : index"));
        format!("scf.for %k = %c0 to {end} step {step}")
    }

    fn bump(&self, text: &mut Text) {
        let Self { c, .. } = self;
        if !self.bumps {
            return;
        }
        text.line(format!("scf.forall (%i, %j) in ({}, {}) {{", c.tile[0], c.tile[1]));
        let row = text.value("arith.addi %row, %i : index".into());
        let place = format!("%c[{}] : {}", c.listed([row.as_str(), "%j"], ", "), c.whole_type());
        let number = c.buffer.number;
        let one = text.value(format!("arith.constant {}", number.literal(1)));
        let old = text.value(format!("memref.load {place}"));
        let new = text.value(format!("arith.add{} {old}, {one} : {}", number.suffix(), number.name()));
        text.line(format!("memref.store {new}, {place}"));
        text.line("} {mapping = [#gpu.lane<linear_dim_0>, #gpu.lane<linear_dim_1>]}");
    }

    /// `product` writes what a warp does, and `finish` is what that does to each sum before it is stored.
    fn case(
        self,
        target: Target,
        product: impl FnOnce(&Self, &mut Text),
        finish: impl Fn(i64) -> i64,
    ) -> Case {
        let Self { a, b, c, .. } = &self;
        let mut text = Text::default();
        let types = [a, b, c].map(|matrix| format!("%flat_{}: {}", matrix.name, matrix.buffer.ty()));
        text.line(format!("func.func @product({}, %hidden_zero: index) {{", types.join(", ")));
        text.line("%c0 = arith.constant 0 : index");
        [a, b, c].iter().for_each(|matrix| matrix.view(&mut text));
        text.line(format!("scf.forall (%warp) in ({WARPS}) {{"));
        text.line(format!("%row = affine.apply affine_map<(warp) -> (warp * {})>(%warp)", c.tile[0]));
        self.bump(&mut text);
        product(&self, &mut text);
        self.bump(&mut text);
        text.line("} {mapping = [#gpu.warp<linear_dim_0>]}\nreturn\n}");

        let mut expected = c.buffer.clone();
        let bump = i64::from(self.bumps);
        for row in 0..c.size[0] {
            for column in 0..c.size[1] {
                let start = self.fill.unwrap_or(c.at(row, column) + bump);
                let sum = dot(|k| a.at(row, k), |k| b.at(k, column), self.turns * a.tile[1]);
                expected.values[c.placement.index(row, column)] =
                    finish(start.wrapping_add(sum)).wrapping_add(bump);
            }
        }
        Case {
            source: text.lines.join("\n"),
            takes_instruction: self.takes_instruction(target),
            buffers: [a, b, c].map(|matrix| matrix.buffer.clone()),
            expected,
            fast_math: self.fast_math,
        }
    }

    /// Only the cases that need no table of instructions are decided.
    fn takes_instruction(&self, target: Target) -> Option<bool> {
        let fits = self.a.tile[1] == 32 && self.c.tile.iter().all(|side| side % 16 == 0);
        match [&self.a, &self.b, &self.c].map(|matrix| matrix.buffer.number) {
            [_, _, F16 | Bf16] if !self.fast_math => Some(false),
            [F32, ..] if !target.is_amd() => Some(false),
            [F16, F16, _] if fits => Some(has_halves(target)),
            _ => None,
        }
    }
}

/// A `linalg.matmul` or a `linalg.generic` on views, whose sizes may be known only at run time.
pub fn linalg(random: &mut Rng, target: Target) -> Case {
    let mut problem = Problem::random(random, &[8, 16, 16, 32, 32, 48, 96]);
    let [m, n, k] = [(); 3].map(|()| random.u8(..5) == 0);
    problem.a.has_hidden_size = [m, k];
    problem.b.has_hidden_size = [k, n];
    problem.c.has_hidden_size = [m, n];
    let write = |problem: &Problem, text: &mut Text| {
        let Problem { a, b, c, .. } = problem;
        let sum = c.buffer.number;
        let mut sums = c.tile_at(text, ["%row", "0"]);
        if let Some(fill) = problem.fill {
            let value = text.value(format!("arith.constant {}", sum.literal(fill)));
            text.line(format!("linalg.fill ins({value} : {}) outs({sums} : {})", sum.name(), c.tile_type()));
        }
        let each_turn = problem.each_turn(text);
        text.line(each_turn + " {");
        if problem.fill.is_none() && random.bool() {
            sums = c.tile_at(text, ["%row", "0"]);
        }
        let mut left = (a.tile_at(text, ["%row", "%k"]), a.tile_type());
        if !m && !k && random.u8(..3) == 0 {
            let ty = format!("memref<{}x{}>", a.listed(a.tile, "x"), a.buffer.number.name());
            let copy = text.value(format!("memref.alloc() : {ty}"));
            text.line(format!("memref.copy {}, {copy} : {} to {ty}", left.0, left.1));
            left = (copy, ty);
        }
        let right = b.tile_at(text, ["%k", "0"]);
        let operands = format!(
            "ins({}, {right} : {}, {}) outs({sums} : {})",
            left.0,
            left.1,
            b.tile_type(),
            c.tile_type()
        );
        let numbers = [a, b].map(|matrix| matrix.buffer.number);
        if !numbers.contains(&Unsigned8) && !c.is_transposed {
            text.line(format!("linalg.matmul {} {operands}", problem.indexing_maps()));
        } else {
            let [x, y, z] = [numbers[0], numbers[1], sum].map(Number::name);
            text.line(format!(
                "linalg.generic {} {operands} {{\n^bb0(%x: {x}, %y: {y}, %z: {z}):",
                problem.traits()
            ));
            let x = text.extended("%x", numbers[0], [x.into(), z.into()]);
            let y = text.extended("%y", numbers[1], [y.into(), z.into()]);
            let product = text.value(format!("arith.mul{} {y}, {x} : {z}", sum.suffix()));
            let next = text.value(format!("arith.add{} {product}, %z : {z}", sum.suffix()));
            text.line(format!("linalg.yield {next} : {z}\n}}"));
        }
        text.line("}");
    };
    problem.case(target, write, |sum| sum)
}

/// A `vector.contract` between reads and a write, whose sums a loop carries.
pub fn vectors(random: &mut Rng, target: Target) -> Case {
    let problem = Problem::random(random, &[8, 16, 16, 32]);
    let doubles = random.bool();
    let write = |problem: &Problem, text: &mut Text| {
        let Problem { a, b, c, .. } = problem;
        let sum = c.buffer.number;
        let ty = c.vector_type(sum);
        let start = match problem.fill {
            Some(fill) => {
                let value = text.value(format!("arith.constant {}", sum.literal(fill)));
                text.value(format!("vector.broadcast {value} : {} to {ty}", sum.name()))
            }
            None => c.read_at(text, random, ["%row", "%c0"]),
        };
        let each_turn = problem.each_turn(text);
        let mut sums = text.value(format!("{each_turn} iter_args(%sums = {start}) -> {ty} {{"));
        let [left, right] = [(a, ["%row", "%k"]), (b, ["%k", "%c0"])].map(|(matrix, start)| {
            let number = matrix.buffer.number;
            let read = matrix.read_at(text, random, start);
            // The op extends signed factors of one type by itself.
            if a.buffer.number == b.buffer.number && number != Unsigned8 && problem.bumps {
                return (read, matrix.vector_type(number));
            }
            (
                text.extended(&read, number, [number, sum].map(|it| matrix.vector_type(it))),
                matrix.vector_type(sum),
            )
        });
        let traits = problem.traits();
        let next = text.value(format!(
            "vector.contract {traits} {}, {}, %sums : {}, {} into {ty}",
            left.0, right.0, left.1, right.1
        ));
        text.line(format!("scf.yield {next} : {ty}\n}}"));
        if doubles {
            sums = text.value(format!("arith.add{} {sums}, {sums} : {ty}", sum.suffix()));
        }
        text.line(format!(
            "vector.transfer_write {sums}, %c[{}] : {ty}, {}",
            c.listed(["%row", "%c0"], ", "),
            c.whole_type()
        ));
    };
    problem.case(target, write, |sum| if doubles { sum.wrapping_mul(2) } else { sum })
}
