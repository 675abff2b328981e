//! `nvgpu.mma.sync`, `nvgpu.mma.sp.sync` and `nvgpu.ldmatrix`, as far as stock lowers them wrongly or not
//! at all.
//!
//! Stock has no `bf16` and only the smallest shape of `f64`, and reads `ui8` with a sign. It makes a sparse
//! product inline assembly, which nothing checks. Those products become calls of LLVM's intrinsics here.

use crate::{
    emit::intrinsic,
    missing::{Wanted, require},
    types::{is_unsigned, struct_of, without_sign},
};
use warpbound_ir::{Attr, Builder, Diagnostic, Failed, Op, Type, Value, report};
use warpbound_ops::{OpKind, Typed, llvm, nvgpu, prelude::*, vector};
use warpbound_target::{
    Target,
    matrix::{Element, Shape},
};

const REGISTER_BITS: u32 = 32;
const FIRST_WITH_SPARSE_PRODUCTS: u32 = 80;

/// Checks and rewrites each such op of a module.
pub fn legalize(device: Op<'_>, target: Target) -> Result<(), Failed> {
    report(device.all().into_iter().filter_map(|op| match op.typed() {
        Typed::NvgpuMmaSync(product) => dense(product, target).err(),
        Typed::NvgpuMmaSpSync(product) => sparse(product, target).err(),
        Typed::NvgpuLdmatrix(load) => ldmatrix(load).err(),
        _ => None,
    }))
}

fn wanted_by<'a>(op: Op<'a>, shape: Attr<'a>, is_tf32: bool) -> Result<Wanted, Diagnostic<'a>> {
    let sizes: Vec<_> = shape.items().into_iter().filter_map(Attr::int).collect();
    let sizes = sizes.try_into().map_err(|_| op.error(format!("{} needs three sizes", op.name())))?;
    let wanted = Wanted::of(op, sizes, is_tf32)?;
    if wanted.elements[0] == Element::F32 {
        return Err(op.error(format!(
            "{} can multiply f32 only as tf32, which drops 13 bits of each factor: allow that with tf32Enabled",
            op.name()
        )));
    }
    Ok(wanted)
}

fn dense(op: nvgpu::MmaSync<'_>, target: Target) -> Result<(), Diagnostic<'_>> {
    let wanted = wanted_by(*op, op.mma_shape(), op.tf32_enabled())?;
    require(*op, &wanted.describe(*op), target, |chip| wanted.on(chip).is_some())?;
    let is_for_stock = match wanted.elements[0] {
        Element::Bf16 => false,
        Element::F64 => wanted.shape.m == 8,
        _ => !is_unsigned(op.matrix_a().ty()),
    };
    if !is_for_stock {
        call_intrinsic(*op, "mma", wanted, &[]);
    }
    Ok(())
}

fn sparse(op: nvgpu::MmaSpSync<'_>, target: Target) -> Result<(), Diagnostic<'_>> {
    let wanted = wanted_by(*op, op.mma_shape(), op.tf32_enabled())?;
    let Wanted { shape, elements: [factor, ..], .. } = wanted;
    // A is half as wide as that of the dense instruction with half the k, and in the same registers.
    let halved = Wanted { shape: Shape { k: shape.k / 2, ..shape }, ..wanted };
    require(*op, &wanted.describe(*op), target, |chip| {
        let has_shape = shape.m == 16 && factor != Element::F64 && halved.on(chip).is_some();
        has_shape && chip.generation() >= FIRST_WITH_SPARSE_PRODUCTS
    })?;

    // Four lanes have 64 bits of metadata for each of their two rows, and the selector chooses a part.
    let row_bits = match factor {
        Element::Tf32 => 2 * shape.k,
        Element::I4 => shape.k / 2,
        _ => shape.k,
    };
    let selectors = i64::from(64 / row_bits);
    let selector = op.sparsity_selector().unwrap_or(0);
    if !(0..selectors).contains(&selector) {
        let what = wanted.describe(*op);
        return Err(op.error(format!("the sparsity selector of {what} must be less than {selectors}")));
    }
    let at = Builder::before(*op);
    let word = at.context.int(REGISTER_BITS);
    let metadata = at.convert(OpKind::LlvmBitcast, op.sparse_metadata(), word);
    call_intrinsic(*op, "mma.sp", wanted, &[metadata, at.int(word, selector)]);
    Ok(())
}

/// Replaces a product by the intrinsic of this `family`, which takes the `further` operands after C.
fn call_intrinsic<'a>(op: Op<'a>, family: &str, wanted: Wanted, further: &[Value<'a>]) {
    let at = Builder::before(op);
    let [a, b, c] = [0, 1, 2].map(|position| op.operand(position));
    let sums = sum_registers(at, c);
    let operands = [&factor_registers(at, a), &factor_registers(at, b), &sums[..], further].concat();
    let types: Vec<_> = sums.iter().map(|register| register.ty()).collect();

    let Shape { m, n, k } = wanted.shape;
    let name = format!("llvm.nvvm.{family}.m{m}n{n}k{k}.row.col.{}", suffix(wanted, is_unsigned(a.ty())));
    let result = intrinsic(at, &name, &operands).results_type(struct_of(at.context, &types)).value();
    op.replace_with(&[sum_from_registers(at, result, &types, c)]);
}

/// How LLVM tells apart the types of one shape. Integers saturate, as they do with stock.
fn suffix(wanted: Wanted, is_unsigned: bool) -> String {
    let [factor, _, sum] = wanted.elements;
    match factor {
        Element::F16 => format!("{sum}.{sum}"),
        _ if factor.is_integer() => {
            format!("satfinite.{}{}", if is_unsigned { 'u' } else { 's' }, factor.bits())
        }
        _ => factor.to_string(),
    }
}

/// The rows of a lane's vector, with no sign in their type.
fn rows_of<'a>(at: Builder<'a>, fragment: Value<'a>) -> Vec<Value<'a>> {
    let Some(ty) = fragment.ty().vector() else { return Vec::new() };
    let signless = at.bridge(fragment, without_sign(fragment.ty()));
    let row = signless.ty().scalar().vector_of(&ty.shape[1..]);
    (0..ty.shape[0]).map(|index| vector::Extract::new(at, row, signless, &[], &[index]).value()).collect()
}

/// LLVM keeps a pair of `f16` as it is.
fn holds_halves(value: Value<'_>) -> bool {
    value.ty().scalar() == value.ty().context().parse_type("f16")
}

/// Each row of a factor is one register.
fn factor_registers<'a>(at: Builder<'a>, factor: Value<'a>) -> Vec<Value<'a>> {
    let element = factor.ty().scalar();
    let register =
        if element.scalar_bits() > Some(REGISTER_BITS) { element } else { at.context.int(REGISTER_BITS) };
    let as_register =
        |row| if holds_halves(row) { row } else { at.convert(OpKind::LlvmBitcast, row, register) };
    rows_of(at, factor).into_iter().map(as_register).collect()
}

/// Each row of a sum has two elements, which take a register each unless they are `f16`.
fn sum_registers<'a>(at: Builder<'a>, sum: Value<'a>) -> Vec<Value<'a>> {
    let rows = rows_of(at, sum);
    if holds_halves(sum) {
        return rows;
    }
    let element =
        |row: Value<'a>, index| vector::Extract::new(at, row.ty().scalar(), row, &[], &[index]).value();
    rows.into_iter().flat_map(|row| [element(row, 0), element(row, 1)]).collect()
}

/// Undoes [`sum_registers`] for a struct of these `types`, giving a vector `like` another.
fn sum_from_registers<'a>(
    at: Builder<'a>,
    registers: Value<'a>,
    types: &[Type<'a>],
    like: Value<'a>,
) -> Value<'a> {
    let mut sum = at.bridge(like, without_sign(like.ty()));
    for (index, &ty) in (0..).zip(types) {
        let register = llvm::Extractvalue::new(at, ty, registers, &[index]).value();
        let position = if holds_halves(like) { vec![index] } else { vec![index / 2, index % 2] };
        sum = vector::Insert::new(at, sum.ty(), register, sum, &[], &position).value();
    }
    at.bridge(sum, like.ty())
}

/// Stock fails on floats of 8 bits, so those are loaded as integers.
fn ldmatrix(op: nvgpu::Ldmatrix<'_>) -> Result<(), Diagnostic<'_>> {
    let stored = op.src_memref().ty().memref().map(|memref| memref.element);
    if let Some(stored) = stored.filter(|stored| stored.scalar_bits().is_some_and(|bits| bits < u8::BITS)) {
        let problem = format!("reads packed elements, but each {stored} of a memref takes a byte");
        return Err(op.error(format!("{} {problem}: keep them in a memref of i8", op.name())));
    }
    let loaded = op.res();
    let Some(ty) = loaded.ty().vector() else { return Ok(()) };
    if let Some(bits) = ty.element.float_bits().filter(|&bits| bits <= u8::BITS) {
        let at = Builder::before(*op);
        let integers = at.copy(*op).result(0);
        integers.set_type(at.context.int(bits).vector_of(&ty.shape));
        op.replace_with(&[at.convert(OpKind::ArithBitcast, integers, loaded.ty())]);
    }
    Ok(())
}
