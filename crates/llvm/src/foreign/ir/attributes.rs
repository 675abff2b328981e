//! The attributes of functions and calls.

use super::{Type, Value, llvm, present, text};
use llvm_sys::{LLVMAttributeFunctionIndex, LLVMAttributeReturnIndex, prelude::LLVMAttributeRef};
use std::{ops::Range, ptr::null_mut};

unsafe extern "C" {
    fn wbRangeEnds(attribute: LLVMAttributeRef, first: *mut i64, end: *mut i64);
}

/// What an attribute is said of.
#[derive(Clone, Copy)]
pub enum Slot {
    Function,
    Result,
    Parameter(usize),
}

impl Slot {
    fn index(self) -> u32 {
        match self {
            Self::Function => LLVMAttributeFunctionIndex,
            Self::Result => LLVMAttributeReturnIndex,
            Self::Parameter(position) => position as u32 + 1,
        }
    }
}

/// An attribute, which belongs to a context and so suits all sibling modules.
#[derive(Clone, Copy)]
pub struct Attribute {
    raw: LLVMAttributeRef,
}

impl Attribute {
    /// Of one such as `align`.
    pub fn number(self) -> u64 {
        llvm!(LLVMGetEnumAttributeValue(self.raw))
    }

    /// Of one such as `byval`.
    pub fn ty(self) -> Type {
        Type { raw: llvm!(LLVMGetTypeAttributeValue(self.raw)) }
    }

    /// Of a `range` of at most 64 bits: its ends, sign-extended. It may wrap around.
    pub fn range(self) -> Range<i64> {
        let mut range = 0..0;
        // SAFETY: the attribute is of that kind.
        unsafe { wbRangeEnds(self.raw, &mut range.start, &mut range.end) };
        range
    }
}

/// An attribute that is written `"name"="value"`.
pub struct StringAttribute {
    pub name: String,
    /// Empty if the name stands alone.
    pub value: String,
}

fn kind_of(name: &str) -> u32 {
    llvm!(LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()))
}

impl Value {
    /// Of a function or a call: one of the attributes that LLVM defines, such as `byval`.
    pub fn attribute(self, slot: Slot, name: &str) -> Option<Attribute> {
        let raw = if self.is_function() {
            llvm!(LLVMGetEnumAttributeAtIndex(self.raw, slot.index(), kind_of(name)))
        } else {
            llvm!(LLVMGetCallSiteEnumAttribute(self.raw, slot.index(), kind_of(name)))
        };
        present(raw).map(|raw| Attribute { raw })
    }

    /// Of a function or a call.
    pub fn has(self, slot: Slot, name: &str) -> bool {
        self.attribute(slot, name).is_some()
    }

    /// Of a function.
    pub fn attributes(self, slot: Slot) -> Vec<Attribute> {
        let mut all = vec![null_mut(); llvm!(LLVMGetAttributeCountAtIndex(self.raw, slot.index())) as usize];
        llvm!(LLVMGetAttributesAtIndex(self.raw, slot.index(), all.as_mut_ptr()));
        all.into_iter().map(|raw| Attribute { raw }).collect()
    }

    /// Of a function or a call. It replaces one of the same kind.
    pub fn add_attribute(self, slot: Slot, attribute: Attribute) {
        if self.is_function() {
            llvm!(LLVMAddAttributeAtIndex(self.raw, slot.index(), attribute.raw));
        } else {
            llvm!(LLVMAddCallSiteAttribute(self.raw, slot.index(), attribute.raw));
        }
    }

    /// Of a function or a call: adds an attribute that has no value, such as `convergent`.
    pub fn mark(self, name: &str) {
        self.add_number(Slot::Function, name, 0);
    }

    /// Of a function or a call: adds one such as `align`.
    pub fn add_number(self, slot: Slot, name: &str, number: u64) {
        let raw = llvm!(LLVMCreateEnumAttribute(self.context(), kind_of(name), number));
        self.add_attribute(slot, Attribute { raw });
    }

    /// Of a function or a call: adds one such as `byval`.
    pub fn add_type(self, slot: Slot, name: &str, ty: Type) {
        let raw = llvm!(LLVMCreateTypeAttribute(self.context(), kind_of(name), ty.raw));
        self.add_attribute(slot, Attribute { raw });
    }

    /// Of a function.
    pub fn remove_attribute(self, slot: Slot, name: &str) {
        llvm!(LLVMRemoveEnumAttributeAtIndex(self.raw, slot.index(), kind_of(name)));
    }

    /// Of a function.
    pub fn strings(self) -> Vec<StringAttribute> {
        let all = self.attributes(Slot::Function).into_iter();
        let read = |Attribute { raw }| StringAttribute {
            name: text(|length| llvm!(LLVMGetStringAttributeKind(raw, length))),
            value: text(|length| llvm!(LLVMGetStringAttributeValue(raw, length))),
        };
        all.filter(|attribute| llvm!(LLVMIsStringAttribute(attribute.raw)) != 0).map(read).collect()
    }

    /// Of a function.
    pub fn string(self, name: &str) -> Option<String> {
        let index = Slot::Function.index();
        let raw = present(llvm!(LLVMGetStringAttributeAtIndex(
            self.raw,
            index,
            name.as_ptr().cast(),
            name.len() as u32
        )))?;
        Some(text(|length| llvm!(LLVMGetStringAttributeValue(raw, length))))
    }

    /// Of a function.
    pub fn set_string(self, name: &str, value: &str) {
        let (name_start, value_start) = (name.as_ptr().cast(), value.as_ptr().cast());
        let raw = llvm!(LLVMCreateStringAttribute(
            self.context(),
            name_start,
            name.len() as u32,
            value_start,
            value.len() as u32
        ));
        self.add_attribute(Slot::Function, Attribute { raw });
    }

    /// Of a function.
    pub fn remove_string(self, name: &str) {
        llvm!(LLVMRemoveStringAttributeAtIndex(
            self.raw,
            Slot::Function.index(),
            name.as_ptr().cast(),
            name.len() as u32
        ));
    }
}
