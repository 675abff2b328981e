//! Refusals of what a chip lacks, which name the first chip to have it.

use crate::types::without_sign;
use warpbound_ir::{Diagnostic, Op, Type};
use warpbound_target::{
    Target,
    matrix::{self, Element, Instruction, Operand, Shape},
};

/// Refuses an op unless the target `has` what it needs. `what` names that, and starts with the op.
pub fn require<'a>(
    op: Op<'a>,
    what: &str,
    target: Target,
    has: impl Fn(Target) -> bool,
) -> Result<(), Diagnostic<'a>> {
    if has(target) {
        return Ok(());
    }
    let reason = match Target::all().find(|&other| other.vendor() == target.vendor() && has(other)) {
        Some(first) => format!("the first chip to have it is {first}"),
        None => "no chip has it".into(),
    };
    Err(op.error(format!("{what} cannot be compiled for {target}: {reason}")))
}

/// The matrix instruction that an op asks for.
#[derive(Clone, Copy)]
pub struct Wanted {
    pub shape: Shape,
    pub blocks: u32,
    /// Of A, B and C.
    pub elements: [Element; 3],
}

impl Wanted {
    /// For an op whose first three operands are A, B and C. A factor of `f32` may be read as `tf32`.
    pub fn of<'a>(op: Op<'a>, sizes: [i64; 3], is_tf32: bool) -> Result<Self, Diagnostic<'a>> {
        let element = |position: usize| {
            let ty = op.operand(position).ty().scalar();
            match element_of(ty) {
                Some(Element::F32) if is_tf32 && position != Operand::C as usize => Ok(Element::Tf32),
                Some(element) => Ok(element),
                None => Err(op.error(format!("{} cannot be compiled: no chip has it for {ty}", op.name()))),
            }
        };
        let [m, n, k] = sizes.map(|size| u32::try_from(size).unwrap_or(0));
        Ok(Self { shape: Shape::new(m, n, k), blocks: 1, elements: [element(0)?, element(1)?, element(2)?] })
    }

    /// Such as `amdgpu.mfma 16x16x16 (f16 * f16 + f32)`.
    pub fn describe(self, op: Op<'_>) -> String {
        let [a, b, c] = self.elements;
        let blocks = if self.blocks > 1 { format!(" in {} blocks", self.blocks) } else { String::new() };
        format!("{} {} ({a} * {b} + {c}){blocks}", op.name(), self.shape)
    }

    /// That instruction, if a chip has it.
    pub fn on(self, target: Target) -> Option<Instruction> {
        let is_it = |it: &Instruction| {
            it.shape == self.shape && it.blocks == self.blocks && [it.a, it.b, it.c] == self.elements
        };
        matrix::instructions(target).into_iter().find(is_it)
    }
}

/// The element of a matrix that a scalar type is, whatever its sign.
fn element_of(ty: Type<'_>) -> Option<Element> {
    Element::named(&without_sign(ty).to_string())
}
