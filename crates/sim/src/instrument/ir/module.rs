//! A module's symbols, and the types and sizes of its context and target.

use super::{
    ffi::{UNNAMED, list, llvm, present},
    types::Type,
    value::Value,
};
use llvm_sys::{
    core::{LLVMGetNextFunction, LLVMGetNextGlobal, LLVMGetNextGlobalAlias},
    prelude::{LLVMContextRef, LLVMModuleRef},
    target::LLVMTargetDataRef,
};
use std::{
    ffi::{CStr, CString},
    ptr::null_mut,
};

/// A module that something else owns.
#[derive(Clone, Copy)]
pub struct Module {
    raw: LLVMModuleRef,
    pub(super) context: LLVMContextRef,
    layout: LLVMTargetDataRef,
}

impl Module {
    pub fn of(owner: &warpbound_llvm::Module) -> Self {
        let raw = owner.to_raw();
        Self { raw, context: llvm!(LLVMGetModuleContext(raw)), layout: llvm!(LLVMGetModuleDataLayout(raw)) }
    }

    /// Defined or not.
    pub fn functions(self) -> Vec<Value> {
        list(llvm!(LLVMGetFirstFunction(self.raw)), LLVMGetNextFunction).map(Value::new).collect()
    }

    /// Those of all its functions.
    pub fn instructions(self) -> impl Iterator<Item = Value> {
        let blocks = self.functions().into_iter().flat_map(Value::blocks);
        blocks.flat_map(|block| block.instructions())
    }

    /// Defined or not.
    pub fn globals(self) -> Vec<Value> {
        list(llvm!(LLVMGetFirstGlobal(self.raw)), LLVMGetNextGlobal).map(Value::new).collect()
    }

    /// An exported function with no blocks.
    pub fn add_function(self, name: &str, ty: Type) -> Value {
        let function = Value::new(llvm!(LLVMAddFunction(self.raw, UNNAMED, ty.raw)));
        function.rename(name);
        function
    }

    /// The function of this name, which is declared if there is none.
    pub fn function_named(self, name: &str, ty: Type) -> Value {
        Value::new(llvm!(LLVMGetOrInsertFunction(self.raw, name.as_ptr().cast(), name.len(), ty.raw)))
    }

    /// A module flag that is a number.
    pub fn flag(self, key: &str) -> Option<u32> {
        let flag = present(llvm!(LLVMGetModuleFlag(self.raw, key.as_ptr().cast(), key.len())))?;
        // Such as `i32 600`.
        let text = Value::new(llvm!(LLVMMetadataAsValue(self.context, flag))).print();
        text.rsplit(' ').next()?.parse().ok()
    }

    /// Gives the address spaces that have pointers of 32 bits the default size of 64.
    pub fn widen_pointers(self) {
        let layout = llvm!(LLVMGetDataLayoutStr(self.raw));
        // SAFETY: the module keeps this C string.
        let layout = unsafe { CStr::from_ptr(layout) }.to_string_lossy();
        // Such as `p3:32:32`.
        let is_narrow = |item: &str| item.starts_with('p') && item.split(':').nth(1) == Some("32");
        let kept: Vec<_> = layout.split('-').filter(|item| !is_narrow(item)).collect();
        let widened = CString::new(kept.join("-")).unwrap_or_default();
        llvm!(LLVMSetDataLayout(self.raw, widened.as_ptr()));
    }

    /// Drops what tells a GPU's assembler and linker where its symbols go, and gives each alias its target's place.
    pub fn forget_object_file(self) {
        llvm!(LLVMSetModuleInlineAsm2(self.raw, UNNAMED, 0));
        for alias in list(llvm!(LLVMGetFirstGlobalAlias(self.raw)), LLVMGetNextGlobalAlias) {
            let target = llvm!(LLVMAliasGetAliasee(alias));
            llvm!(LLVMReplaceAllUsesWith(alias, target));
            // The C API cannot delete an alias, and its target may be deleted.
            let nothing =
                llvm!(LLVMConstIntToPtr(Value::integer(self.int(u64::BITS), 1).raw, LLVMTypeOf(alias)));
            llvm!(LLVMAliasSetAliasee(alias, nothing));
            Value::new(alias).make_internal();
        }
        for symbol in [self.functions(), self.globals()].concat() {
            llvm!(LLVMSetComdat(symbol.raw, null_mut()));
            llvm!(LLVMSetSection(symbol.raw, UNNAMED));
        }
    }

    pub fn strip_debug_info(self) {
        llvm!(LLVMStripModuleDebugInfo(self.raw));
    }

    pub fn void(self) -> Type {
        Type::new(llvm!(LLVMVoidTypeInContext(self.context)))
    }

    pub fn int(self, bits: u32) -> Type {
        Type::new(llvm!(LLVMIntTypeInContext(self.context, bits)))
    }

    pub fn float(self) -> Type {
        Type::new(llvm!(LLVMFloatTypeInContext(self.context)))
    }

    pub fn double(self) -> Type {
        Type::new(llvm!(LLVMDoubleTypeInContext(self.context)))
    }

    /// In the default address space.
    pub fn pointer(self) -> Type {
        self.pointer_in(0)
    }

    pub fn pointer_in(self, address_space: u32) -> Type {
        Type::new(llvm!(LLVMPointerTypeInContext(self.context, address_space)))
    }

    /// The bytes from one array element to the next; zero for a type that has no size.
    pub fn size_of(self, ty: Type) -> u64 {
        let is_sized = llvm!(LLVMTypeIsSized(ty.raw)) != 0;
        if is_sized { llvm!(LLVMABISizeOfType(self.layout, ty.raw)) } else { 0 }
    }

    /// The alignment that a global declares, or else that of its type.
    pub fn alignment_of(self, global: Value) -> u32 {
        let ty = global.value_type();
        match llvm!(LLVMGetAlignment(global.raw)) {
            0 if llvm!(LLVMTypeIsSized(ty.raw)) != 0 => llvm!(LLVMABIAlignmentOfType(self.layout, ty.raw)),
            declared => declared.max(1),
        }
    }

    /// The bytes that a load or store of a type touches.
    pub fn stored_size_of(self, ty: Type) -> u64 {
        llvm!(LLVMStoreSizeOfType(self.layout, ty.raw))
    }

    /// The integer type with as many bits as a scalar or vector.
    pub fn int_as_wide_as(self, ty: Type) -> Type {
        self.int(llvm!(LLVMSizeOfTypeInBits(self.layout, ty.raw)) as u32)
    }
}
