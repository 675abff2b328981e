//! NVVM's `mma`, `wmma`, `ldmatrix` and `stmatrix`, whose names say all that they do.

use super::signature::{AlongK, Signature};
use crate::tables::{Factor, MatrixArithmetic, MatrixOp, Numbers, Product, Rows, Transfer};
use warpbound_ops::Space;
use warpbound_target::{
    Target,
    matrix::{self, Digit, Element, Family, Instruction, Layout, Operand, Shape},
};

const LANES: u32 = 32;
/// A lane has this many `f16` of a factor of `wmma`, whatever its shape, so some are copies.
const WMMA_HALVES: u32 = 16;

/// What the intrinsic does whose name has these parts after `llvm.nvvm`.
pub fn matrix_op(parts: &[&str], signature: &Signature, target: Target) -> Option<MatrixOp> {
    let product = |product: Product| MatrixOp::Product(product.into());
    match *parts {
        ["mma", operation @ ("and" | "xor"), "popc", shape, ref rest @ ..] => {
            mma(&Spelling::read(shape, &[&[operation], rest].concat())?, signature, target).map(product)
        }
        ["mma", shape, ref rest @ ..] => mma(&Spelling::read(shape, rest)?, signature, target).map(product),
        ["wmma", shape, "mma", ref rest @ ..] => wmma(&Spelling::read(shape, rest)?, signature).map(product),
        ["wmma", shape, "load" | "store", operand, ref rest @ ..] => {
            wmma_transfer(shape_named(shape)?, operand, rest, signature).map(MatrixOp::Transfer)
        }
        [name @ ("ldmatrix" | "stmatrix"), "sync", "aligned", "m8n8", count, ref rest @ ..] => {
            let count = count.strip_prefix('x')?.parse().ok()?;
            rows_of_eight(name == "stmatrix", count, rest.contains(&"trans"), signature)
                .map(MatrixOp::Transfer)
        }
        _ => None,
    }
}

/// What the name of a product says.
struct Spelling {
    shape: Shape,
    /// Whether each of A and B is said to be by rows.
    by_rows: [bool; 2],
    a: Numbers,
    b: Numbers,
    c: Element,
    d: Element,
    arithmetic: MatrixArithmetic,
}

impl Spelling {
    /// `None` if any of the `words` is not modelled, such as a rounding that is not to the nearest.
    fn read(shape: &str, words: &[&str]) -> Option<Self> {
        use {Element::*, Numbers::*};
        let mut by_rows = Vec::new();
        let mut types = Vec::new();
        let mut arithmetic = MatrixArithmetic::Wide;
        for &word in words {
            match word {
                "row" | "col" => by_rows.push(word == "row"),
                "satfinite" => arithmetic = MatrixArithmetic::Saturating,
                "xor" => arithmetic = MatrixArithmetic::Differences,
                "and" | "popc" | "rn" => {}
                _ => types.push(numbers_named(word)?),
            }
        }
        // A name has only the types that tell it from the others.
        let (d, a, b, c) = match types[..] {
            [Plain(d), a, b, Plain(c)] => (d, a, b, c),
            [Plain(d @ (F16 | F32)), Plain(c)] => (d, Plain(F16), Plain(F16), c),
            [a, b] => (I32, a, b, I32),
            [both @ Plain(F64)] => (F64, both, both, F64),
            [both @ Plain(Bf16 | Tf32)] => (F32, both, both, F32),
            [both] => (I32, both, both, I32),
            _ => return None,
        };
        if arithmetic == MatrixArithmetic::Saturating && d != I32 {
            return None;
        }
        if d == F64 {
            arithmetic = MatrixArithmetic::Fused;
        }
        Some(Self { shape: shape_named(shape)?, by_rows: by_rows.try_into().ok()?, a, b, c, d, arithmetic })
    }
}

/// Such as `m16n8k16`.
fn shape_named(name: &str) -> Option<Shape> {
    let (m, rest) = name.strip_prefix('m')?.split_once('n')?;
    let (n, k) = rest.split_once('k')?;
    Some(Shape::new(m.parse().ok()?, n.parse().ok()?, k.parse().ok()?))
}

fn numbers_named(name: &str) -> Option<Numbers> {
    use {Element::*, Numbers::*};
    Some(match name {
        "f16" | "bf16" | "tf32" | "f32" | "f64" => Plain(Element::named(name)?),
        "e4m3" => Plain(F8E4M3Fn),
        "e5m2" => Plain(F8E5M2),
        "s32" => Plain(I32),
        "s8" => Plain(I8),
        "u8" => Unsigned(I8),
        "s4" => Plain(I4),
        "u4" => Unsigned(I4),
        "b1" => Unsigned(I1),
        _ => return None,
    })
}

fn element_of(numbers: Numbers) -> Option<Element> {
    match numbers {
        Numbers::Plain(element) | Numbers::Unsigned(element) => Some(element),
        Numbers::Scale => None,
    }
}

fn mma(spelling: &Spelling, signature: &Signature, target: Target) -> Option<Product> {
    let &Spelling { shape, by_rows: [a_by_rows, b_by_rows], a, b, c, d, arithmetic } = spelling;
    let wanted = (shape, element_of(a)?, element_of(b)?, c);
    let instruction =
        matrix::instructions(target).into_iter().find(|it| (it.shape, it.a, it.b, it.c) == wanted)?;

    let mut reader = signature.reader();
    let mut factor = |operand, numbers, is_along_k: bool| {
        let AlongK { layout, sizes } = AlongK::of(instruction, operand);
        let layout = if is_along_k { layout } else { across_k() };
        Some(Factor { values: reader.fragment(&layout, sizes, numbers)?, scales: None })
    };
    let a = factor(Operand::A, a, a_by_rows)?;
    let b = factor(Operand::B, b, !b_by_rows)?;
    let c = reader.addend(instruction)?;
    let d = signature.result_of(Instruction { c: d, ..instruction })?;
    Some(Product { shape, a, b, c, d, arithmetic, keeps_padding: false })
}

/// Only `m8n8k4` of `f16` can also take a factor whose lanes each have one k.
fn across_k() -> Layout {
    Layout::new(&[Digit::columns(4, 1), Digit::blocks(4), Digit::rows(2, 4)], &[Digit::rows(4, 1)])
}

/// The layouts of `wmma` are unspecified. These follow the rule of `mma.sync`, whatever the order in memory.
fn wmma_layout(shape: Shape, operand: Operand, element: Element) -> Layout {
    let alike = Instruction {
        family: Family::MmaSync,
        shape,
        blocks: 1,
        a: element,
        b: element,
        c: element,
        lanes: LANES,
    };
    let layout = alike.layout(operand);
    if operand == Operand::C || element != Element::F16 {
        return layout;
    }
    let copies = Digit::copies(WMMA_HALVES / layout.elements());
    Layout::new(layout.lane_digits(), &[layout.element_digits(), &[copies]].concat())
}

fn wmma(spelling: &Spelling, signature: &Signature) -> Option<Product> {
    let &Spelling { shape, a, b, c, d, arithmetic, .. } = spelling;
    let Shape { m, n, k } = shape;
    let mut reader = signature.reader();
    let a = reader.fragment(&wmma_layout(shape, Operand::A, element_of(a)?), [m, k], a)?;
    let b = reader.fragment(&wmma_layout(shape, Operand::B, element_of(b)?).transposed(), [n, k], b)?;
    let c = reader.fragment(&wmma_layout(shape, Operand::C, c), [m, n], Numbers::Plain(c))?;
    let d = signature.result(&wmma_layout(shape, Operand::C, d), [m, n], Numbers::Plain(d))?;
    let [a, b] = [a, b].map(|values| Factor { values, scales: None });
    Some(Product { shape, a, b, c, d, arithmetic, keeps_padding: false })
}

/// `words` are such as `row`, `stride`, `f16` and the type of the pointer.
fn wmma_transfer(shape: Shape, operand: &str, words: &[&str], signature: &Signature) -> Option<Transfer> {
    let writes = operand == "d";
    let operand = match operand {
        "a" => Operand::A,
        "b" => Operand::B,
        _ => Operand::C,
    };
    let numbers = words.iter().find_map(|word| numbers_named(word))?;
    let mut layout = wmma_layout(shape, operand, element_of(numbers)?);
    let mut sizes = shape.of(operand);
    if words.contains(&"col") {
        layout = layout.transposed();
        sizes.reverse();
    }

    let mut reader = signature.reader();
    let pointer = reader.argument()?;
    let tile = if writes {
        reader.fragment(&layout, sizes, numbers)?
    } else {
        signature.result(&layout, sizes, numbers)?
    };
    let rows = reader.argument().map_or(Rows::Dense, |stride| Rows::Strided(stride.offset));
    Some(Transfer {
        writes,
        tile,
        pointer_at: pointer.offset,
        space: Space::numbered(pointer.address_space?),
        rows,
    })
}

/// `ldmatrix` or `stmatrix`. Even through a generic pointer, they reach only shared memory.
fn rows_of_eight(writes: bool, count: u32, is_transposed: bool, signature: &Signature) -> Option<Transfer> {
    let layout = matrix::tiles_of_eight(count);
    let layout = if is_transposed { layout.transposed() } else { layout };
    let numbers = Numbers::Plain(Element::F16);
    let mut reader = signature.reader();
    let pointer = reader.argument()?;
    let tile = if writes {
        reader.fragment(&layout, [8, 8], numbers)?
    } else {
        signature.result(&layout, [8, 8], numbers)?
    };
    Some(Transfer {
        writes,
        tile,
        pointer_at: pointer.offset,
        space: Space::Workgroup,
        rows: Rows::OneForEachLane,
    })
}
