//! Changes how a kernel takes its parameters.
//!
//! A value is passed *in place* when the kernel sees a pointer to it, and the driver is given the value itself.

use super::{
    Checked, DYNAMIC_SHARED_ALIGNMENT, Foreign,
    ir::{Builder, Layout, Slot, Type, Value},
    portable::CONSTANT_SPACE,
};
use crate::Module;
use llvm_sys::{
    LLVMOpcode::{LLVMAddrSpaceCast, LLVMGetElementPtr, LLVMLoad},
    LLVMTypeKind::*,
    prelude::LLVMValueRef,
};
use warpbound_ops::Space;
use warpbound_target::{Target, Vendor};

/// The attribute of a parameter in place, on NVIDIA and on AMD.
pub const BY_VALUE: &str = "byval";
pub const BY_REFERENCE: &str = "byref";

unsafe extern "C" {
    fn wbMoveFunctionBefore(function: LLVMValueRef, other: LLVMValueRef);
}

/// The type of the value that a kernel's parameter stands for, if it is passed in place.
pub fn in_place(kernel: Value, position: usize) -> Option<Type> {
    let attribute = |name| kernel.attribute(Slot::Parameter(position), name);
    Some(attribute(BY_VALUE).or_else(|| attribute(BY_REFERENCE))?.ty())
}

/// The alignment of a parameter in place that stands for a `ty`.
pub fn alignment_in_place(kernel: Value, position: usize, ty: Type, layout: Layout) -> u32 {
    let natural = layout.alignment(ty);
    let stated =
        kernel.attribute(Slot::Parameter(position), "align").map_or(natural, |align| align.number() as u32);
    // Only AMD's attribute can lower the alignment.
    if kernel.has(Slot::Parameter(position), BY_REFERENCE) { stated } else { stated.max(natural) }
}

/// What becomes of one parameter.
enum Change {
    None,
    /// Its value, of this type, is put together on the stack from pieces, each of which is a parameter.
    Pieces {
        whole: Type,
        alignment: u32,
        pieces: Vec<Piece>,
    },
    /// A pointer to shared memory becomes an `i32`: its offset in dynamic shared memory.
    SharedOffset,
}

/// A part of a value.
struct Piece {
    ty: Type,
    /// In bytes, from the value's start.
    offset: u64,
    /// Its alignment if it is passed in place, and `None` if it is passed as itself.
    in_place: Option<u32>,
}

/// A parameter as it is written.
struct Written {
    /// The type of the value that is passed.
    ty: Type,
    alignment: u32,
    is_in_place: bool,
}

impl Written {
    /// Passes all of it in place, in the vendor's way. Its room among the parameters stays the same.
    fn as_one_piece(&self) -> Change {
        let piece = Piece { ty: self.ty, offset: 0, in_place: Some(self.alignment) };
        Change::Pieces { whole: self.ty, alignment: self.alignment, pieces: vec![piece] }
    }
}

impl Foreign {
    /// Changes the parameters that the vendor's kernels cannot have: integers of odd widths, and on AMD, `byval`.
    pub(super) fn mend_parameters(&self, target: Target) -> Checked {
        for kernel in self.kernel_functions() {
            self.change_parameters(kernel, target, |position, written| {
                let is_foreign =
                    target.vendor() == Vendor::Amd && kernel.has(Slot::Parameter(position), BY_VALUE);
                let is_odd = !written.is_in_place
                    && written.ty.int_bits() != Some(1)
                    && written.ty.any(&has_odd_width);
                if is_foreign || is_odd { written.as_one_piece() } else { Change::None }
            })?;
        }
        Ok(())
    }

    /// Leaves a kernel of an adapted module with only parameters for which a number or a buffer can be given.
    ///
    /// A struct that holds pointers is spread over its members, since only the launcher knows those addresses. Any
    /// other value that is no number is passed in place, and so is given as a buffer.
    pub fn simplify_parameters(&mut self, symbol: &str, target: Target) -> Checked {
        let Some(kernel) = self.module.function_named(symbol) else { return Ok(()) };
        let layout = self.module.layout();
        self.change_parameters(kernel, target, |_, written| {
            let ty = written.ty;
            if !written.is_in_place && ty.pointer_space() == Space::Workgroup.number() {
                Change::SharedOffset
            } else if is_simple(ty) || (written.is_in_place && !holds_pointer(ty)) {
                Change::None
            } else if holds_pointer(ty) {
                Change::Pieces { whole: ty, alignment: written.alignment, pieces: members(ty, 0, layout) }
            } else {
                written.as_one_piece()
            }
        })?;
        self.verify()
    }

    /// Replaces a kernel by one that has the parameters which `choose` asks for.
    fn change_parameters(
        &self,
        old: Value,
        target: Target,
        choose: impl Fn(usize, &Written) -> Change,
    ) -> Checked {
        let layout = self.module.layout();
        let mut changes = Vec::new();
        for (position, parameter) in old.parameters().into_iter().enumerate() {
            let written = match in_place(old, position) {
                Some(ty) => Written {
                    ty,
                    alignment: alignment_in_place(old, position, ty, layout),
                    is_in_place: true,
                },
                None => Written {
                    ty: parameter.ty(),
                    alignment: layout.alignment(parameter.ty()),
                    is_in_place: false,
                },
            };
            changes.push(choose(position, &written));
        }
        if changes.iter().all(|change| matches!(change, Change::None)) {
            return Ok(());
        }
        let rewriter = Rewriter::new(&self.module, old, target, &changes);
        rewriter.finish(&changes).map_err(|user| {
            self.refusal(
                Some(user),
                "a struct of pointers is used in place here, so it cannot be given member by member",
            )
        })
    }
}

fn has_odd_width(ty: Type) -> bool {
    ty.int_bits().is_some_and(|bits| !matches!(bits, 8 | 16 | 32 | 64 | 128))
}

/// Whether one number or one buffer makes a value of this type.
fn is_simple(ty: Type) -> bool {
    match ty.kind() {
        LLVMIntegerTypeKind => matches!(ty.int_bits(), Some(1 | 8 | 16 | 32 | 64)),
        LLVMHalfTypeKind | LLVMBFloatTypeKind | LLVMFloatTypeKind | LLVMDoubleTypeKind
        | LLVMPointerTypeKind => true,
        _ => false,
    }
}

fn holds_pointer(ty: Type) -> bool {
    ty.any(&|part| part.kind() == LLVMPointerTypeKind)
}

/// The pieces of a value at `offset`. Only what holds a pointer is taken apart.
fn members(ty: Type, offset: u64, layout: Layout) -> Vec<Piece> {
    if is_simple(ty) || !holds_pointer(ty) {
        return vec![Piece { ty, offset, in_place: (!is_simple(ty)).then(|| layout.alignment(ty)) }];
    }
    let parts = ty.parts();
    let placed: Vec<_> = match ty.length() {
        Some(length) => (0..length).map(|index| (parts[0], index * layout.bytes(parts[0]))).collect(),
        None => parts.into_iter().zip(layout.offsets(ty)).collect(),
    };
    placed.into_iter().flat_map(|(part, start)| members(part, offset + start, layout)).collect()
}

/// Moves a kernel's body into a function with other parameters.
struct Rewriter<'m> {
    module: &'m Module,
    old: Value,
    new: Value,
    /// The attribute with which the vendor passes in place.
    in_place: &'static str,
}

impl<'m> Rewriter<'m> {
    /// Declares the new function.
    fn new(module: &'m Module, old: Value, target: Target, changes: &[Change]) -> Self {
        let (in_place, space) =
            if target.vendor() == Vendor::Amd { (BY_REFERENCE, CONSTANT_SPACE) } else { (BY_VALUE, 0) };
        let mut types = Vec::new();
        for (parameter, change) in old.parameters().into_iter().zip(changes) {
            let of_piece =
                |piece: &Piece| if piece.in_place.is_some() { module.pointer(space) } else { piece.ty };
            match change {
                Change::None => types.push(parameter.ty()),
                Change::Pieces { pieces, .. } => types.extend(pieces.iter().map(of_piece)),
                Change::SharedOffset => types.push(module.int(u32::BITS)),
            }
        }
        let new = module.add_function("", old.value_type().result().function(&types));
        // SAFETY: both are functions of one module.
        unsafe { wbMoveFunctionBefore(new.raw, old.raw) };
        Self { module, old, new, in_place }
    }

    /// Gives the new function the body and the name of the old one. Fails with an instruction that cannot be changed.
    fn finish(self, changes: &[Change]) -> Result<(), Value> {
        let Self { old, new, .. } = self;
        new.take_body(old);
        self.copy_attributes(Slot::Function, Slot::Function);
        // These tell of memory that is reached through parameters, and those are others now.
        new.remove_attribute(Slot::Function, "memory");

        let mut next = 0;
        for (position, (parameter, change)) in old.parameters().into_iter().zip(changes).enumerate() {
            match change {
                Change::None => {
                    self.copy_attributes(Slot::Parameter(position), Slot::Parameter(next));
                    parameter.replace_uses(new.parameters()[next]);
                }
                Change::SharedOffset => {
                    parameter.replace_uses(self.in_dynamic_shared(new.parameters()[next]))
                }
                Change::Pieces { whole, alignment, pieces } => {
                    let at = self.at_start();
                    let buffer = self.assemble(&at, *whole, *alignment, pieces, next);
                    match in_place(old, position) {
                        None => parameter.replace_uses(at.load(*whole, buffer)),
                        Some(_) if parameter.ty().pointer_space() == Some(CONSTANT_SPACE) => {
                            self.redirect(parameter, buffer)?
                        }
                        Some(_) => parameter.replace_uses(at.cast_space(buffer, parameter.ty())),
                    }
                }
            }
            next += if let Change::Pieces { pieces, .. } = change { pieces.len() } else { 1 };
        }
        let name = old.name();
        old.replace_uses(new);
        old.delete_function();
        new.rename(&name);
        Ok(())
    }

    fn at_start(&self) -> Builder {
        Builder::before(self.new.instructions()[0])
    }

    fn copy_attributes(&self, from: Slot, to: Slot) {
        self.old.attributes(from).into_iter().for_each(|attribute| self.new.add_attribute(to, attribute));
    }

    fn in_dynamic_shared(&self, offset: Value) -> Value {
        let byte = self.module.int(u8::BITS);
        let space = Space::Workgroup.number().unwrap_or_default();
        let memory = self.module.add_variable("__wb_dynamic_shared", byte.array(0), space);
        memory.set_alignment(DYNAMIC_SHARED_ALIGNMENT);
        self.at_start().step(byte, memory, &[offset])
    }

    /// A buffer on the stack that holds the pieces, which are the parameters from `first` on.
    fn assemble(&self, at: &Builder, whole: Type, alignment: u32, pieces: &[Piece], first: usize) -> Value {
        let layout = self.module.layout();
        let number = |value| Value::integer(self.module.int(u32::BITS), value);
        let buffer = at.alloca(whole, number(1), alignment.max(layout.alignment(whole)));
        for (position, piece) in (first..).zip(pieces) {
            let parameter = self.new.parameters()[position];
            let place = at.step(self.module.int(u8::BITS), buffer, &[number(piece.offset)]);
            let Some(alignment) = piece.in_place else {
                at.store(parameter, place);
                continue;
            };
            self.new.add_type(Slot::Parameter(position), self.in_place, piece.ty);
            self.new.add_number(Slot::Parameter(position), "align", alignment.into());
            at.copy(place, parameter, number(layout.bytes(piece.ty)));
        }
        buffer
    }

    /// Makes all that reads through a pointer to constant memory read from the stack, which has no such address.
    fn redirect(&self, old: Value, new: Value) -> Result<(), Value> {
        while let Some(&user) = old.users().first() {
            let at = Builder::before(user);
            let operands = user.operands();
            let is_copy = user.callee().is_some_and(|callee| callee.name().starts_with("llvm.memcpy."));
            match (user.opcode(), user.element_type()) {
                (Some(LLVMLoad), _) => user.set_operand(0, new),
                (Some(LLVMAddrSpaceCast), _) => user.replace_with(at.cast_space(new, user.ty())),
                (Some(LLVMGetElementPtr), Some(element)) => {
                    self.redirect(user, at.step(element, new, &operands[1..]))?;
                    user.erase();
                }
                _ if is_copy => {
                    at.copy(operands[0], new, operands[2]);
                    user.erase();
                }
                _ => return Err(user),
            }
        }
        Ok(())
    }
}
