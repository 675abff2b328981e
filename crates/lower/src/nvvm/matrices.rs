//! Elementwise ops on a warp's matrices, of which stock lowers five kinds and crashes on the rest.
//!
//! Each thread holds a *fragment* of a matrix in registers. Matrices of one type spread their
//! elements alike, so the op is done on the fragments.

use crate::types::struct_of;
use warpbound_ir::{Builder, Diagnostic, Failed, Op, Type, Value, report};
use warpbound_ops::{
    OpKind,
    gpu::{self, MMAElementwiseOp},
    llvm,
    prelude::*,
};

/// Lowers each `gpu.subgroup_mma_elementwise` of a module.
pub fn lower_elementwise(device: Op<'_>) -> Result<(), Failed> {
    let ops = device.find_all::<gpu::SubgroupMmaElementwise>();
    report(ops.into_iter().filter_map(|op| lower(op).err()))
}

fn lower(op: gpu::SubgroupMmaElementwise<'_>) -> Result<(), Diagnostic<'_>> {
    let ty = op.res().ty();
    let refuse = |reason: &str| op.error(format!("{} {reason}", op.name()));
    let Some(arithmetic) = Arithmetic::of(op.op_type()) else {
        return Err(refuse("cannot extend a matrix, since PTX does not say that two types spread alike"));
    };
    let matrices = op.args();
    if matrices.len() != arithmetic.operand_count || matrices.iter().any(|matrix| matrix.ty() != ty) {
        return Err(refuse(&format!("of this kind takes {} of type {ty}", arithmetic.operand_count)));
    }
    let fragment = Fragment::of(ty).ok_or_else(|| refuse(&format!("cannot be lowered for {ty}")))?;
    if arithmetic.takes_floats != fragment.elements.scalar().float_bits().is_some() {
        return Err(refuse(&format!("of this kind does not apply to the elements of {ty}")));
    }

    let at = Builder::before(*op);
    let split: Vec<_> = matrices.into_iter().map(|matrix| fragment.split(at, matrix)).collect();
    let mut results = Vec::new();
    for register in 0..fragment.registers {
        let operands: Vec<_> = split.iter().map(|registers| registers[register]).collect();
        results.push(arithmetic.build(at, &operands));
    }
    op.replace_with(&[at.bridge(fragment.join(at, &results), ty)]);
    Ok(())
}

/// What is done to each element.
struct Arithmetic {
    /// The op of `arith`.
    kind: OpKind,
    /// How many matrices it takes.
    operand_count: usize,
    /// Whether it is for floats, or else for integers.
    takes_floats: bool,
}

impl Arithmetic {
    /// `None` for an extension.
    fn of(operation: MMAElementwiseOp) -> Option<Self> {
        use {MMAElementwiseOp::*, OpKind::*};
        let on_floats = |kind| Self { kind, operand_count: 2, takes_floats: true };
        let on_integers = |kind| Self { kind, operand_count: 2, takes_floats: false };
        Some(match operation {
            Addf => on_floats(ArithAddf),
            Subf => on_floats(ArithSubf),
            Mulf => on_floats(ArithMulf),
            Divf => on_floats(ArithDivf),
            Maxf => on_floats(ArithMaximumf),
            Minf => on_floats(ArithMinimumf),
            Negatef => Self { operand_count: 1, ..on_floats(ArithNegf) },
            Addi => on_integers(ArithAddi),
            Subi => on_integers(ArithSubi),
            Muli => on_integers(ArithMuli),
            Divs => on_integers(ArithDivsi),
            Divu => on_integers(ArithDivui),
            Negates => Self { operand_count: 1, ..on_integers(ArithSubi) },
            Extf => return None,
        })
    }

    fn build<'a>(&self, at: Builder<'a>, operands: &[Value<'a>]) -> Value<'a> {
        let ty = operands[0].ty();
        match *operands {
            // `arith` negates an integer by taking it from zero.
            [value] if !self.takes_floats => at.binary(self.kind, llvm::MlirZero::new(at, ty).value(), value),
            _ => at.of_kind(self.kind, operands).value(ty),
        }
    }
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
    /// The C API cannot read a type such as `!gpu.mma_matrix<16x8xf32, "COp">`, so its text is read.
    fn of(matrix: Type<'a>) -> Option<Self> {
        let text = matrix.to_string();
        let (_, parameters) = text.split_once('<')?;
        let (shape, role) = parameters.split_once(',')?;
        let [rows, columns, element] = shape.split('x').collect::<Vec<_>>()[..] else { return None };
        let is_sum = role.contains("COp");
        // Along this side, a factor's size is that of the product.
        let outer_size: usize = if role.contains("AOp") { rows } else { columns }.parse().ok()?;

        let context = matrix.context();
        let packed = |registers, register, elements| Self {
            registers,
            register: context.parse_type(register),
            elements: context.parse_type(elements),
        };
        let plain = |registers, ty| packed(registers, ty, ty);
        Some(match element {
            "f16" => plain(if is_sum { 4 } else { 8 }, "vector<2xf16>"),
            "f32" | "i32" if is_sum => plain(8, element),
            "f32" => packed(4, "i32", "f32"),
            "f64" => plain(if is_sum { 2 } else { 1 }, "f64"),
            "si8" | "ui8" if [8, 16, 32].contains(&outer_size) => {
                packed(outer_size / 8, "i32", "vector<4xi8>")
            }
            _ => return None,
        })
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
