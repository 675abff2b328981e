//! A module's functions and globals, and what it says of itself.

use super::{Layout, Type, UNNAMED, Value, list, llvm, present};
use crate::{Module, Symbol};
use llvm_sys::{LLVMLinkage, LLVMModuleFlagBehavior, LLVMVisibility, core::*};
use std::{ffi::CStr, ptr::null_mut};

impl Module {
    /// Defined or not.
    pub(crate) fn functions(&self) -> Vec<Value> {
        list(llvm!(LLVMGetFirstFunction(self.to_raw())), LLVMGetNextFunction)
            .into_iter()
            .map(Value::new)
            .collect()
    }

    /// Its global variables, defined or not.
    pub(crate) fn variables(&self) -> Vec<Value> {
        list(llvm!(LLVMGetFirstGlobal(self.to_raw())), LLVMGetNextGlobal)
            .into_iter()
            .map(Value::new)
            .collect()
    }

    /// Its other names for functions and globals.
    pub(crate) fn aliases(&self) -> Vec<Value> {
        list(llvm!(LLVMGetFirstGlobalAlias(self.to_raw())), LLVMGetNextGlobalAlias)
            .into_iter()
            .map(Value::new)
            .collect()
    }

    /// The functions that have bodies.
    pub(crate) fn definitions(&self) -> Vec<Value> {
        self.functions().into_iter().filter(|function| function.is_defined()).collect()
    }

    /// Those of all its functions.
    pub(crate) fn instructions(&self) -> Vec<Value> {
        self.functions().into_iter().flat_map(Value::instructions).collect()
    }

    pub(crate) fn function_named(&self, name: &str) -> Option<Value> {
        present(llvm!(LLVMGetNamedFunctionWithLength(self.to_raw(), name.as_ptr().cast(), name.len())))
            .map(Value::new)
    }

    /// A declaration, whose name gets a suffix if it is taken.
    pub(crate) fn add_function(&self, name: &str, ty: Type) -> Value {
        let function = Value::new(llvm!(LLVMAddFunction(self.to_raw(), UNNAMED, ty.raw)));
        function.rename(name);
        function
    }

    /// Likewise, of a global variable.
    pub(crate) fn add_variable(&self, name: &str, ty: Type, space: u32) -> Value {
        let variable = Value::new(llvm!(LLVMAddGlobalInAddressSpace(self.to_raw(), ty.raw, UNNAMED, space)));
        variable.rename(name);
        variable
    }

    pub(crate) fn int(&self, bits: u32) -> Type {
        Type { raw: llvm!(LLVMIntTypeInContext(LLVMGetModuleContext(self.to_raw()), bits)) }
    }

    pub(crate) fn float(&self) -> Type {
        Type { raw: llvm!(LLVMFloatTypeInContext(LLVMGetModuleContext(self.to_raw()))) }
    }

    pub(crate) fn pointer(&self, space: u32) -> Type {
        Type { raw: llvm!(LLVMPointerTypeInContext(LLVMGetModuleContext(self.to_raw()), space)) }
    }

    /// A string of metadata.
    pub(crate) fn string(&self, text: &str) -> Value {
        let context = llvm!(LLVMGetModuleContext(self.to_raw()));
        Value::new(llvm!(LLVMMetadataAsValue(
            context,
            LLVMMDStringInContext2(context, text.as_ptr().cast(), text.len())
        )))
    }

    /// Valid until the module gets another.
    pub(crate) fn layout(&self) -> Layout {
        Layout { raw: llvm!(LLVMGetModuleDataLayout(self.to_raw())) }
    }

    /// Empty if it states none.
    pub(crate) fn layout_text(&self) -> &CStr {
        let text = llvm!(LLVMGetDataLayoutStr(self.to_raw()));
        // SAFETY: the module keeps this C string.
        unsafe { CStr::from_ptr(text) }
    }

    /// Empty if it states none.
    pub(crate) fn triple(&self) -> String {
        let text = llvm!(LLVMGetTarget(self.to_raw()));
        // SAFETY: the module keeps this C string.
        unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
    }

    /// Gives it the triple and the layout of another module.
    pub(crate) fn take_target_of(&self, other: &Self) {
        llvm!(LLVMSetTarget(self.to_raw(), LLVMGetTarget(other.to_raw())));
        llvm!(LLVMSetDataLayout(self.to_raw(), other.layout_text().as_ptr()));
    }

    /// A module flag that is a number.
    pub(crate) fn flag(&self, key: &str) -> Option<i64> {
        let context = llvm!(LLVMGetModuleContext(self.to_raw()));
        let mut flag = present(llvm!(LLVMGetModuleFlag(self.to_raw(), key.as_ptr().cast(), key.len())))?;
        // Only as the operand of a node does a constant come out of its metadata.
        let node = llvm!(LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, &mut flag, 1)));
        Value::new(node).operands().first()?.constant()
    }

    /// Does nothing if the module has a flag of this name.
    pub(crate) fn add_flag(&self, behavior: LLVMModuleFlagBehavior, key: &str, value: u32) {
        if llvm!(LLVMGetModuleFlag(self.to_raw(), key.as_ptr().cast(), key.len())).is_null() {
            let value = llvm!(LLVMValueAsMetadata(Value::integer(self.int(u32::BITS), value.into()).raw));
            llvm!(LLVMAddModuleFlag(self.to_raw(), behavior, key.as_ptr().cast(), key.len(), value));
        }
    }

    pub(crate) fn has_debug_info(&self) -> bool {
        self.functions().into_iter().any(Value::has_subprogram)
    }

    pub(crate) fn strip_debug_info(&self) {
        llvm!(LLVMStripModuleDebugInfo(self.to_raw()));
    }
}

impl Value {
    pub fn is_function(self) -> bool {
        !llvm!(LLVMIsAFunction(self.raw)).is_null()
    }

    /// Whether it is a global variable.
    pub fn is_variable(self) -> bool {
        !llvm!(LLVMIsAGlobalVariable(self.raw)).is_null()
    }

    /// Of a function or global.
    pub fn symbol<'m>(self) -> Symbol<'m> {
        // SAFETY: it is of that kind, and is used while its module lives.
        unsafe { Symbol::wrap(self.raw) }.expect("a handle is never null")
    }

    /// Of a function or global.
    pub fn is_defined(self) -> bool {
        llvm!(LLVMIsDeclaration(self.raw)) == 0
    }

    /// Of a function or global: the type of what is there, since its own is a pointer.
    pub fn value_type(self) -> Type {
        Type { raw: llvm!(LLVMGlobalGetValueType(self.raw)) }
    }

    /// Of a function or global.
    pub fn linkage(self) -> LLVMLinkage {
        llvm!(LLVMGetLinkage(self.raw))
    }

    /// Of a function or global.
    pub fn set_linkage(self, linkage: LLVMLinkage) {
        llvm!(LLVMSetLinkage(self.raw, linkage));
    }

    /// Of an exported function or global: keeps other objects from replacing it. A hidden one stays hidden.
    pub fn protect(self) {
        if llvm!(LLVMGetVisibility(self.raw)) == LLVMVisibility::LLVMDefaultVisibility {
            llvm!(LLVMSetVisibility(self.raw, LLVMVisibility::LLVMProtectedVisibility));
        }
    }

    /// Of a global variable.
    pub fn make_declaration(self) {
        llvm!(LLVMSetInitializer(self.raw, null_mut()));
        llvm!(LLVMSetComdat(self.raw, null_mut()));
        self.set_linkage(LLVMLinkage::LLVMExternalLinkage);
    }

    /// Of a function: whether this version of LLVM knows it as an intrinsic.
    pub fn is_intrinsic(self) -> bool {
        llvm!(LLVMGetIntrinsicID(self.raw)) != 0
    }

    /// Of a function: whether it has debug info.
    pub fn has_subprogram(self) -> bool {
        !llvm!(LLVMGetSubprogram(self.raw)).is_null()
    }

    /// Of a function or a call: the number of its calling convention.
    pub fn convention(self) -> u32 {
        if self.is_function() {
            llvm!(LLVMGetFunctionCallConv(self.raw))
        } else {
            llvm!(LLVMGetInstructionCallConv(self.raw))
        }
    }

    /// Of a function or a call.
    pub fn set_convention(self, number: u32) {
        if self.is_function() {
            llvm!(LLVMSetFunctionCallConv(self.raw, number));
        } else {
            llvm!(LLVMSetInstructionCallConv(self.raw, number));
        }
    }

    /// Of a function.
    pub fn parameters(self) -> Vec<Self> {
        (0..llvm!(LLVMCountParams(self.raw)))
            .map(|index| Self::new(llvm!(LLVMGetParam(self.raw, index))))
            .collect()
    }

    /// Of a function.
    pub fn instructions(self) -> Vec<Self> {
        self.symbol().instructions().map(|instruction| Self::new(instruction.to_raw())).collect()
    }

    /// Of a function: the calls that name it as their callee.
    pub fn calls(self) -> Vec<Self> {
        self.users().into_iter().filter(|user| user.callee() == Some(self)).collect()
    }

    /// Of a declared function: takes the blocks of another, and all that is said of it except attributes.
    pub fn take_body(self, other: Self) {
        for block in list(llvm!(LLVMGetFirstBasicBlock(other.raw)), LLVMGetNextBasicBlock) {
            llvm!(LLVMRemoveBasicBlockFromParent(block));
            llvm!(LLVMAppendExistingBasicBlock(self.raw, block));
        }
        for (kind, node) in other.all_metadata() {
            llvm!(LLVMGlobalSetMetadata(self.raw, kind, node));
        }
        self.set_linkage(other.linkage());
        self.set_convention(other.convention());
        llvm!(LLVMSetVisibility(self.raw, LLVMGetVisibility(other.raw)));
        llvm!(LLVMSetComdat(self.raw, LLVMGetComdat(other.raw)));
    }

    /// Of a function that nothing uses.
    pub fn delete_function(self) {
        llvm!(LLVMDeleteFunction(self.raw));
    }
}
