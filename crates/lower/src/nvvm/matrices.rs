//! Elementwise ops on the matrices of `wmma`, of which stock lowers five kinds and crashes on the rest.
//!
//! Each thread holds a *fragment* of a matrix in registers. Matrices of one type spread their
//! elements alike, so the op is done on the fragments.

use crate::types::struct_of;
use warpbound_ir::{Builder, Diagnostic, Failed, Op, Type, Value, report};
use warpbound_matrix::subgroup::{Arithmetic, MatrixType};
use warpbound_ops::{OpKind, gpu, llvm, prelude::*};
use warpbound_target::matrix::Operand;

/// Lowers each `gpu.subgroup_mma_elementwise` of a module.
pub fn lower_elementwise(device: Op<'_>) -> Result<(), Failed> {
    let ops = device.find_all::<gpu::SubgroupMmaElementwise>();
    report(ops.into_iter().filter_map(|op| lower(op).err()))
}

fn lower(op: gpu::SubgroupMmaElementwise<'_>) -> Result<(), Diagnostic<'_>> {
    let ty = op.res().ty();
    let arithmetic = Arithmetic::of(op)?;
    let fragment = Fragment::of(MatrixType::of(ty).expect("a verified op gives a matrix"));

    let at = Builder::before(*op);
    let split: Vec<_> = op.args().into_iter().map(|matrix| fragment.split(at, matrix)).collect();
    let mut results = Vec::new();
    for register in 0..fragment.registers {
        let operands: Vec<_> = split.iter().map(|registers| registers[register]).collect();
        results.push(arithmetic.build(at, &operands, fragment.elements));
    }
    op.replace_with(&[at.bridge(fragment.join(at, &results), ty)]);
    Ok(())
}

/// One thread's part of a matrix, as stock's conversion lays it out.
struct Fragment<'a> {
    /// How many registers it takes.
    registers: usize,
    /// The type of each.
    register: Type<'a>,
    /// The element or elements in one register.
    elements: Type<'a>,
}

impl<'a> Fragment<'a> {
    /// Of a type that `wmma` has.
    fn of(matrix: MatrixType<'a>) -> Self {
        let is_sum = matrix.operand == Operand::C;
        let context = matrix.element.context();
        let packed = |registers, register, elements| Self {
            registers,
            register: context.parse_type(register),
            elements: context.parse_type(elements),
        };
        let plain = |registers, ty| packed(registers, ty, ty);
        match matrix.element.to_string().as_str() {
            "f16" => plain(if is_sum { 4 } else { 8 }, "vector<2xf16>"),
            "f32" if is_sum => plain(8, "f32"),
            "f32" => packed(4, "i32", "f32"),
            "f64" => plain(if is_sum { 2 } else { 1 }, "f64"),
            "i32" => plain(8, "i32"),
            _ => packed(2, "i32", "vector<4xi8>"),
        }
    }

    /// A struct of the registers, except that a lone `f64` stands for itself.
    fn ty(&self) -> Type<'a> {
        let is_lone_float = self.registers == 1 && self.register.float_bits().is_some();
        let registers = vec![self.register; self.registers];
        if is_lone_float { self.register } else { struct_of(self.register.context(), &registers) }
    }

    /// The elements in each register.
    fn split(&self, at: Builder<'a>, matrix: Value<'a>) -> Vec<Value<'a>> {
        let whole = at.bridge(matrix, self.ty());
        if whole.ty() == self.register {
            return vec![whole];
        }
        let read = |position| llvm::Extractvalue::new(at, self.register, whole, &[position as i64]).value();
        (0..self.registers)
            .map(|position| at.convert(OpKind::LlvmBitcast, read(position), self.elements))
            .collect()
    }

    /// Undoes [`Self::split`].
    fn join(&self, at: Builder<'a>, parts: &[Value<'a>]) -> Value<'a> {
        let ty = self.ty();
        if ty == self.register {
            return parts[0];
        }
        let mut whole = llvm::MlirPoison::new(at, ty).value();
        for (position, &part) in parts.iter().enumerate() {
            let register = at.convert(OpKind::LlvmBitcast, part, self.register);
            whole = llvm::Insertvalue::new(at, ty, whole, register, &[position as i64]).value();
        }
        whole
    }
}
