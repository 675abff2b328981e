//! A value as parts of the types that a memref can hold.
//!
//! A pointer and an mbarrier's token are each an `i64`. A struct or an array is the parts of its
//! members, in order.

use crate::nvgpu_types::NvgpuType;
use warpbound_ir::{Builder, Type, Value};
use warpbound_ops::{Dialect, Space, llvm, prelude::*};

/// An array with more members than this is not taken apart.
const MOST_MEMBERS: u64 = 256;

/// How the values of a type come apart.
enum Form<'a> {
    /// It is of a builtin type, and its own only part.
    Whole,
    /// An address that every thread of a block can use.
    Pointer,
    /// It is lowered to an `i64`.
    Word,
    /// A struct or an array, with the type of each member.
    Members(Vec<Type<'a>>),
    /// It cannot be taken apart.
    Opaque,
}

impl<'a> Form<'a> {
    fn of(ty: Type<'a>) -> Self {
        if let Some(space) = ty.pointer_space() {
            let is_visible =
                matches!(Space::numbered(space), Space::Generic | Space::Global | Space::Workgroup);
            return if is_visible { Self::Pointer } else { Self::Opaque };
        }
        if let Some(array) = ty.llvm_array().filter(|array| array.length <= MOST_MEMBERS) {
            return Self::Members(vec![array.element; array.length as usize]);
        }
        match Dialect::named(ty.dialect_name()) {
            Dialect::Builtin => Self::Whole,
            Dialect::Nvgpu if matches!(NvgpuType::of(ty), Some(NvgpuType::BarrierToken)) => Self::Word,
            _ => ty.llvm_fields().map_or(Self::Opaque, Self::Members),
        }
    }
}

/// The types of the parts of a value of this type, if it has parts.
pub fn part_types(ty: Type<'_>) -> Option<Vec<Type<'_>>> {
    match Form::of(ty) {
        Form::Whole => Some(vec![ty]),
        Form::Pointer | Form::Word => Some(vec![ty.context().int(u64::BITS)]),
        Form::Members(members) => {
            let of_each: Option<Vec<_>> = members.into_iter().map(part_types).collect();
            Some(of_each?.concat())
        }
        Form::Opaque => None,
    }
}

/// Whether a value of this type is or holds a memref or a pointer.
pub fn holds_address(ty: Type<'_>) -> bool {
    match Form::of(ty) {
        Form::Whole => ty.is_memref(),
        Form::Pointer => true,
        Form::Members(members) => members.into_iter().any(holds_address),
        Form::Word | Form::Opaque => false,
    }
}

/// Takes apart a value whose type has [`part_types`].
pub fn split<'a>(at: Builder<'a>, value: Value<'a>) -> Vec<Value<'a>> {
    let word = at.context.int(u64::BITS);
    match Form::of(value.ty()) {
        Form::Whole | Form::Opaque => vec![value],
        Form::Pointer => vec![llvm::Ptrtoint::new(at, word, value).value()],
        Form::Word => vec![at.bridge(value, word)],
        Form::Members(members) => {
            let mut parts = Vec::new();
            for (position, ty) in (0..).zip(members) {
                let member = llvm::Extractvalue::new(at, ty, value, &[position]).value();
                parts.extend(split(at, member));
            }
            parts
        }
    }
}

/// Undoes [`split`]. It takes as many `parts` as the type has.
pub fn join<'a>(at: Builder<'a>, ty: Type<'a>, parts: &mut std::vec::IntoIter<Value<'a>>) -> Value<'a> {
    let mut next_part = || parts.next().expect("a value for each part of the type");
    match Form::of(ty) {
        Form::Whole | Form::Opaque => next_part(),
        Form::Pointer => llvm::Inttoptr::new(at, ty, next_part()).value(),
        Form::Word => at.bridge(next_part(), ty),
        Form::Members(members) => {
            let mut whole = llvm::MlirPoison::new(at, ty).value();
            for (position, member_type) in (0..).zip(members) {
                let member = join(at, member_type, parts);
                whole = llvm::Insertvalue::new(at, ty, whole, member, &[position]).value();
            }
            whole
        }
    }
}
