//! AMDGPU's `mfma` and `wmma`, with the constants that modify them.

use super::signature::{AlongK, Argument, Reader, Signature};
use crate::tables::{Factor, Fragment, Holder, MatrixArithmetic, MatrixOp, Numbers, Product};
use warpbound_target::{
    Target,
    matrix::{self, Digit, Element, Family, Instruction, Layout, Operand, Shape},
};

const GFX942: u32 = 94;
const GFX1250: u32 = 125;

/// A scale is for this many neighbours along k.
const SCALED_TOGETHER: u32 = 32;

/// What the intrinsic does whose name has these parts after `llvm.amdgcn`.
pub fn matrix_op(parts: &[&str], signature: &Signature, target: Target) -> Option<MatrixOp> {
    let product = match *parts {
        ["mfma", "scale", _sum, shape, ..] => scaled_mfma(shape, signature, target),
        // Two instructions may have one shape, and differ in their blocks and so in their operands' sizes.
        ["mfma", ref rest @ ..] => candidates(rest, target)?.find_map(|it| mfma(it, signature, target)),
        ["wmma", ref rest @ ..] => {
            let mut product = wmma(candidates(rest, target)?.next()?, signature, target)?;
            product.keeps_padding = rest.contains(&"tied");
            Some(product)
        }
        _ => None,
    };
    Some(MatrixOp::Product(product?.into()))
}

/// The chip's instructions for a name such as `f32.16x16x16f16` or `f32.16x16x32.fp8.bf8`.
fn candidates(parts: &[&str], target: Target) -> Option<impl Iterator<Item = Instruction> + use<>> {
    let [sum, sizes, rest @ ..] = parts else { return None };
    let (shape, attached) = shape_and_rest(sizes)?;
    let words = [attached].into_iter().filter(|word| !word.is_empty()).chain(rest.iter().copied());
    let mut factors = words.map_while(|word| element_named(word, target));
    let a = factors.next()?;
    let b = factors.next().unwrap_or(a);
    let wanted = (shape, a, b, element_named(sum, target)?);
    Some(matrix::instructions(target).into_iter().filter(move |it| (it.shape, it.a, it.b, it.c) == wanted))
}

/// Splits such as `32x32x8f16` after its third number.
fn shape_and_rest(name: &str) -> Option<(Shape, &str)> {
    let [m, n, last] = name.splitn(3, 'x').collect::<Vec<_>>()[..] else { return None };
    let (k, rest) = last.split_at(last.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(last.len()));
    Some((Shape::new(m.parse().ok()?, n.parse().ok()?, k.parse().ok()?), rest))
}

fn element_named(name: &str, target: Target) -> Option<Element> {
    let has_own_small_floats = target.generation() == GFX942;
    Some(match name {
        "xf32" => Element::Tf32,
        "iu8" => Element::I8,
        "iu4" => Element::I4,
        "fp8" if has_own_small_floats => Element::F8E4M3Fnuz,
        "bf8" if has_own_small_floats => Element::F8E5M2Fnuz,
        "fp8" => Element::F8E4M3Fn,
        "bf8" => Element::F8E5M2,
        _ => Element::named(name)?,
    })
}

fn plain_factor(reader: &mut Reader<'_>, instruction: Instruction, operand: Operand) -> Option<Factor> {
    reader.factor(instruction, operand, Numbers::Plain(instruction.element(operand)))
}

/// A product with no modifier.
fn product(
    instruction: Instruction,
    [a, b]: [Factor; 2],
    c: Fragment,
    signature: &Signature,
) -> Option<Product> {
    let is_fused = matches!(instruction.a, Element::F32 | Element::F64);
    let arithmetic = if is_fused { MatrixArithmetic::Fused } else { MatrixArithmetic::Wide };
    let d = signature.result_of(instruction)?;
    Some(Product { shape: instruction.shape, a, b, c, d, arithmetic, keeps_padding: false })
}

fn mfma(instruction: Instruction, signature: &Signature, target: Target) -> Option<Product> {
    let mut reader = signature.reader();
    let a = plain_factor(&mut reader, instruction, Operand::A)?;
    let b = plain_factor(&mut reader, instruction, Operand::B)?;
    let mut product = product(instruction, [a, b], reader.addend(instruction)?, signature)?;
    let mut field = || u32::try_from(reader.constant()?).ok();
    let [cbsz, abid, blgp] = [field()?, field()?, field()?];

    let is_late = target.generation() >= GFX942;
    if instruction.a == Element::F64 {
        // It has no broadcasts. From gfx942 the bits of `blgp` negate A, B and C.
        product.a.values.is_negated = blgp & 1 != 0;
        product.b.values.is_negated = blgp & 2 != 0;
        product.c.is_negated = blgp & 4 != 0;
        return (cbsz == 0 && abid == 0 && (is_late || blgp == 0)).then_some(product);
    }
    // AMD's sources agree about a broadcast to only some of the blocks for one chip alone.
    if cbsz != 0 && cbsz != instruction.blocks.ilog2() && target.chip() != "gfx90a" {
        return None;
    }
    broadcast_blocks(&mut product.a.values, instruction, cbsz, abid)?;
    // From gfx942, only the instructions of `f32` or of several blocks can permute B.
    if blgp != 0 && is_late && instruction.blocks == 1 && instruction.a != Element::F32 {
        return None;
    }
    permute_lanes(&mut product.b.values, blgp)?;
    Some(product)
}

/// In each group of 2^`cbsz` blocks, all use the A of the one at position `abid`.
fn broadcast_blocks(a: &mut Fragment, instruction: Instruction, cbsz: u32, abid: u32) -> Option<()> {
    let group = 1u32.checked_shl(cbsz).filter(|&group| group <= instruction.blocks && abid < group)?;
    let block_lanes = instruction.shape.m;
    let group_lanes = group * block_lanes;
    a.move_holders(|Holder { lane, first_bit }| {
        let group_start = lane - lane % group_lanes;
        Holder { lane: group_start + abid * block_lanes + lane % block_lanes, first_bit }
    });
    Some(())
}

/// `blgp` broadcasts a half or a quarter of the wave, or rotates it by a quarter.
fn permute_lanes(b: &mut Fragment, blgp: u32) -> Option<()> {
    let (rotation, period, first) = match blgp {
        0 => (0, 64, 0),
        1 | 2 => (0, 32, 32 * (blgp - 1)),
        3 => (16, 64, 0),
        4..=7 => (0, 16, 16 * (blgp - 4)),
        _ => return None,
    };
    b.move_holders(|holder| Holder { lane: first + (holder.lane + rotation) % period, ..holder });
    Some(())
}

/// gfx950's product of floats of 4 to 8 bits, whose types are constants.
fn scaled_mfma(sizes: &str, signature: &Signature, target: Target) -> Option<Product> {
    let [a, b, c, a_format, b_format, a_byte, a_scale, b_byte, b_scale] = signature.arguments[..] else {
        return None;
    };
    let wanted = (shape_and_rest(sizes)?.0, small_float(a_format)?, small_float(b_format)?);
    let instruction = matrix::instructions(target).into_iter().find(|it| (it.shape, it.a, it.b) == wanted)?;
    // LLVM selects the instruction that has no scales if both are the constant 0.
    let is_scaled = [a_scale.constant, b_scale.constant] != [Some(0); 2];

    let factor = |operand, values: Argument, byte: Argument, scale: Argument| {
        let AlongK { layout, sizes: [rows, k] } = AlongK::of(instruction, operand);
        let numbers = Numbers::Plain(instruction.element(operand));
        let parts = k / SCALED_TOGETHER;
        let of_scales = Layout::new(&[Digit::rows(rows, 1), Digit::columns(parts, 1)], &[]);
        let scale_at = scale.offset + usize::try_from(byte.constant?).ok().filter(|&at| at < scale.bytes)?;
        // The argument may be longer than its format needs.
        (numbers.bytes_in(&layout) <= values.bytes).then(|| Factor {
            values: Fragment::new(&layout, [rows, k], numbers, values.offset),
            scales: is_scaled.then(|| Fragment::new(&of_scales, [rows, parts], Numbers::Scale, scale_at)),
        })
    };
    let factors = [factor(Operand::A, a, a_byte, a_scale)?, factor(Operand::B, b, b_byte, b_scale)?];
    let sizes = instruction.shape.of(Operand::C);
    let c = Fragment::new(&instruction.layout(Operand::C), sizes, Numbers::Plain(instruction.c), c.offset);
    product(instruction, factors, c, signature)
}

fn small_float(format: Argument) -> Option<Element> {
    use Element::*;
    [F8E4M3Fn, F8E5M2, F6E2M3Fn, F6E3M2Fn, F4E2M1Fn].get(usize::try_from(format.constant?).ok()?).copied()
}

fn wmma(instruction: Instruction, signature: &Signature, target: Target) -> Option<Product> {
    if instruction.a.is_integer() {
        integer_wmma(instruction, signature)
    } else if target.generation() >= GFX1250 {
        wmma_with_negations(instruction, signature)
    } else {
        float_wmma(instruction, signature)
    }
}

/// A flag before each factor says whether it has a sign, and the last argument whether to saturate.
fn integer_wmma(instruction: Instruction, signature: &Signature) -> Option<Product> {
    let mut reader = signature.reader();
    let mut factor = |operand| {
        let numbers = if reader.flag()? { Numbers::Plain } else { Numbers::Unsigned };
        reader.factor(instruction, operand, numbers(instruction.element(operand)))
    };
    let factors = [factor(Operand::A)?, factor(Operand::B)?];
    let mut product = product(instruction, factors, reader.addend(instruction)?, signature)?;
    if signature.arguments.last()?.constant? != 0 {
        product.arithmetic = MatrixArithmetic::Saturating;
    }
    Some(product)
}

/// With sums of 16 bits, a last flag asks gfx11 for the high half of each register.
fn float_wmma(instruction: Instruction, signature: &Signature) -> Option<Product> {
    let mut reader = signature.reader();
    let a = plain_factor(&mut reader, instruction, Operand::A)?;
    let b = plain_factor(&mut reader, instruction, Operand::B)?;
    let mut product = product(instruction, [a, b], reader.addend(instruction)?, signature)?;
    if reader.flag() == Some(true) {
        if instruction.family != Family::WmmaGfx11 {
            return None;
        }
        let to_high_half = |holder: Holder| Holder { first_bit: holder.first_bit + u16::BITS, ..holder };
        product.c.move_holders(to_high_half);
        product.d.move_holders(to_high_half);
    }
    Some(product)
}

/// On gfx1250 a flag before each factor of 16 bits or more negates it, and a number before C modifies that.
fn wmma_with_negations(instruction: Instruction, signature: &Signature) -> Option<Product> {
    const NEGATE: i64 = 1;
    let mut reader = signature.reader();
    let mut factor = |operand| {
        let is_negated = instruction.a.bits() > u8::BITS && reader.flag()?;
        let mut factor = plain_factor(&mut reader, instruction, operand)?;
        factor.values.is_negated = is_negated;
        Some(factor)
    };
    let factors = [factor(Operand::A)?, factor(Operand::B)?];
    let modifier = reader.constant().filter(|&modifier| modifier == 0 || modifier == NEGATE)?;
    let c = Fragment { is_negated: modifier == NEGATE, ..reader.addend(instruction)? };
    product(instruction, factors, c, signature)
}
