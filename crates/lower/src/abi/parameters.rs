//! Makes the signature of a lowered kernel one that a driver can launch.
//!
//! PTX has no parameters of odd widths, and LLVM reads a vector of them a byte to an element. So such a value
//! is passed as whole words with the bits that it has in memory, and the kernel takes it out of those.

use crate::types::{array_of, struct_of};
use warpbound_bounds::parameter_problem;
use warpbound_ir::{Attr, Builder, Diagnostic, LlvmArray, Op, Type, Value};
use warpbound_ops::{OpKind, llvm, prelude::*};
use warpbound_target::Target;

/// The widest integer that is passed as it is.
const WIDEST_BITS: u32 = 128;
/// Wider values are passed as arrays of integers of this width.
const WORD_BITS: u32 = 64;

/// Rewrites the parameters of a module's kernels, and gives an error for each that cannot be launched.
pub fn legalize_kernels(device: Op<'_>, target: Target) -> Vec<Diagnostic<'_>> {
    let kernels = device.body().ops().into_iter().filter(|op| op.is_defined_function() && op.is_kernel());
    kernels.filter_map(Op::cast).filter_map(|kernel| legalize_kernel(kernel, target).err()).collect()
}

fn legalize_kernel(kernel: llvm::Func<'_>, target: Target) -> Result<(), Diagnostic<'_>> {
    if kernel.function_type() != launchable_type(kernel) {
        return Err(kernel.error(
            "a kernel must return void and take a fixed number of parameters: store its result in a buffer",
        ));
    }
    for parameter in Op::body(*kernel).arguments() {
        let passed = passed_type(parameter.ty()).ok_or_else(|| {
            kernel.error(format!("a kernel cannot take {}: give its members whole bytes", parameter.ty()))
        })?;
        if passed != parameter.ty() {
            pass_as(parameter, passed, kernel);
        }
    }
    parameter_problem(*kernel, target).map_or(Ok(()), |problem| Err(kernel.error(problem)))
}

/// The type of a function that takes the arguments of the kernel's body, and returns nothing.
pub fn launchable_type(kernel: llvm::Func<'_>) -> Type<'_> {
    let types: Vec<_> = Op::body(*kernel).arguments().into_iter().map(Value::ty).collect();
    kernel.context().llvm_function(&types, None)
}

/// Changes the type of a parameter, and gives its users the value that they had.
fn pass_as<'a>(parameter: Value<'a>, passed: Type<'a>, kernel: llvm::Func<'a>) {
    let context = kernel.context();
    let written = parameter.ty();
    let uses = parameter.uses();
    parameter.set_type(passed);
    let value = unpack(Builder::at_start(Op::body(*kernel), kernel.location()), parameter, written);
    for operand in uses {
        operand.set(value);
    }
    kernel.set_function_type(launchable_type(kernel));
    // Its attributes describe the old type, and the spare bits may hold anything.
    if let Some(mut declared) = kernel.arg_attrs().map(Attr::items) {
        declared[parameter.position()] = context.dictionary(&[]);
        kernel.set_arg_attrs(context.array(&declared));
    }
}

/// The bits of an integer or vector that cannot be passed as it is.
fn odd_bits(ty: Type<'_>) -> Option<u32> {
    let bits = ty.scalar().int_bits()?;
    let is_whole = bits >= u8::BITS && bits.is_power_of_two();
    match ty.vector() {
        Some(vector) if !is_whole || bits > WORD_BITS => {
            bits.checked_mul(vector.shape.iter().product::<i64>().try_into().ok()?)
        }
        Some(_) => None,
        None => (bits > WIDEST_BITS || (!is_whole && bits > 1)).then_some(bits),
    }
}

/// The type that a value is passed as, unless that would move the members of an aggregate.
fn passed_type(ty: Type<'_>) -> Option<Type<'_>> {
    let context = ty.context();
    if let Some(bits) = odd_bits(ty) {
        let padded = match ty.layout() {
            Some(layout) => u32::try_from(layout.bytes).ok()?.checked_mul(u8::BITS)?,
            None => bits.checked_next_multiple_of(WIDEST_BITS)?,
        };
        let words = || array_of(context.int(WORD_BITS), (padded / WORD_BITS).into());
        return Some(if padded <= WIDEST_BITS { context.int(padded) } else { words() });
    }
    if let Some(LlvmArray { element, length }) = ty.llvm_array() {
        let passed = passed_type(element)?;
        return Some(if passed == element { ty } else { array_of(passed, length) });
    }
    let Some(fields) = ty.llvm_fields() else { return Some(ty) };
    let passed_fields: Vec<_> = fields.iter().map(|&field| passed_type(field)).collect::<Option<_>>()?;
    if passed_fields == fields {
        return Some(ty);
    }
    let passed = struct_of(context, &passed_fields);
    (passed.layout() == ty.layout()).then_some(passed)
}

/// Takes a value of type `written` out of what is passed for it.
fn unpack<'a>(at: Builder<'a>, passed: Value<'a>, written: Type<'a>) -> Value<'a> {
    if passed.ty() == written {
        return passed;
    }
    if let Some(bits) = odd_bits(written) {
        let exact = at.convert(OpKind::LlvmTrunc, join_words(at, passed), at.context.int(bits));
        return at.convert(OpKind::LlvmBitcast, exact, written);
    }
    let mut whole = llvm::MlirPoison::new(at, written).value();
    for (position, (from, to)) in members(passed.ty()).into_iter().zip(members(written)).enumerate() {
        let position = [position as i64];
        let member = unpack(at, llvm::Extractvalue::new(at, from, passed, &position).value(), to);
        whole = llvm::Insertvalue::new(at, written, whole, member, &position).value();
    }
    whole
}

/// An array of words as one integer, lowest first. An integer stays as it is.
fn join_words<'a>(at: Builder<'a>, passed: Value<'a>) -> Value<'a> {
    let Some(LlvmArray { element, length }) = passed.ty().llvm_array() else { return passed };
    let row_type = element.vector_of(&[length as i64]);
    let mut row = llvm::MlirPoison::new(at, row_type).value();
    for position in 0..length as i64 {
        let word = llvm::Extractvalue::new(at, element, passed, &[position]).value();
        let index = llvm::MlirConstant::new(at, element, element.attr(position)).value();
        row = llvm::Insertelement::new(at, row_type, row, word, index).value();
    }
    at.convert(OpKind::LlvmBitcast, row, at.context.int(WORD_BITS * length as u32))
}

/// The type of each member of an array or struct.
fn members(ty: Type<'_>) -> Vec<Type<'_>> {
    match ty.llvm_array() {
        Some(LlvmArray { element, length }) => vec![element; length as usize],
        None => ty.llvm_fields().unwrap_or_default(),
    }
}
