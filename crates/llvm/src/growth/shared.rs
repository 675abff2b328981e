//! Merges the shared variables of functions that have very many.
//!
//! AMD's back end notes on each access every other variable of its kernel, and later passes read those
//! lists again and again. Only variables that the same functions use are merged, in the layout that the
//! back end would give them, so a kernel needs the memory that its manifest states.

use crate::{Module, Symbol};
use llvm_sys::{LLVMLinkage, core::*, prelude::*, target::*};
use rustc_hash::FxHashMap;
use warpbound_target::{SharedLayout, SharedVariable};

/// The most variables of one group that stay apart.
const MOST_VARIABLES: usize = 64;

/// The functions that use a variable, sorted.
type Users = Vec<LLVMValueRef>;

/// The variables of the same [`Users`].
#[derive(Default)]
struct Group {
    globals: Vec<LLVMValueRef>,
    /// One for each of `globals`.
    variables: Vec<SharedVariable>,
}

/// Replaces each large group of variables by one.
pub fn merge_variables(module: &mut Module) {
    // The groups keep the module's order, so that the output does not depend on addresses.
    let mut groups = Vec::new();
    let mut positions = FxHashMap::default();
    for symbol in module.symbols().filter(|symbol| symbol.is_shared()) {
        let Some(variable) = movable_variable(symbol, module) else { continue };
        let Some(users) = users_of(symbol) else { continue };
        let position = *positions.entry(users).or_insert(groups.len());
        if position == groups.len() {
            groups.push(Group::default());
        }
        groups[position].globals.push(symbol.to_raw());
        groups[position].variables.push(variable);
    }
    for group in groups.iter().filter(|group| group.globals.len() > MOST_VARIABLES) {
        // SAFETY: each variable is of this module and in one group, and no `Symbol` is left.
        unsafe { merge(group, module) }
    }
}

/// `None` if there are none, or if something other than code refers to it.
fn users_of(symbol: Symbol<'_>) -> Option<Users> {
    let mut users: Users = symbol.using_functions()?.into_iter().map(Symbol::to_raw).collect();
    users.sort_unstable();
    users.dedup();
    (!users.is_empty()).then_some(users)
}

/// `None` for what must stay as it is: dynamic memory, and all that has a value or is of a special type,
/// such as a named barrier.
fn movable_variable(symbol: Symbol<'_>, module: &Module) -> Option<SharedVariable> {
    let global = symbol.to_raw();
    // SAFETY: both are alive, and only a global variable is asked for its value.
    unsafe {
        if LLVMIsAGlobalVariable(global).is_null() || LLVMIsAUndefValue(LLVMGetInitializer(global)).is_null()
        {
            return None;
        }
        let ty = LLVMGlobalGetValueType(global);
        if !is_array_of_numbers(ty) {
            return None;
        }
        let layout = LLVMGetModuleDataLayout(module.to_raw());
        let bytes = LLVMABISizeOfType(layout, ty);
        let alignment = LLVMGetAlignment(global).max(LLVMABIAlignmentOfType(layout, ty));
        (bytes > 0).then_some(SharedVariable { bytes, alignment: alignment.into() })
    }
}

/// Whether it is a number or a vector, in any number of arrays.
///
/// # Safety
/// `ty` must be alive.
unsafe fn is_array_of_numbers(ty: LLVMTypeRef) -> bool {
    use llvm_sys::LLVMTypeKind::*;
    // SAFETY: the caller's promise, and only an array is asked for its element.
    unsafe {
        match LLVMGetTypeKind(ty) {
            LLVMArrayTypeKind => is_array_of_numbers(LLVMGetElementType(ty)),
            LLVMIntegerTypeKind | LLVMVectorTypeKind => true,
            LLVMHalfTypeKind | LLVMBFloatTypeKind | LLVMFloatTypeKind | LLVMDoubleTypeKind => true,
            _ => false,
        }
    }
}

/// # Safety
/// The group must have variables, which are of `module`. They are deleted.
unsafe fn merge(group: &Group, module: &mut Module) {
    let layout = SharedLayout::on_amd(&group.variables);
    // SAFETY: the caller's promise. Each variable loses its uses to a pointer of its own type.
    unsafe {
        let context = LLVMGetModuleContext(module.to_raw());
        let byte = LLVMInt8TypeInContext(context);
        let ty = LLVMArrayType2(byte, layout.bytes);
        let space = LLVMGetPointerAddressSpace(LLVMTypeOf(group.globals[0]));
        let merged = LLVMAddGlobalInAddressSpace(module.to_raw(), ty, c"__wb_merged".as_ptr(), space);
        LLVMSetInitializer(merged, LLVMGetUndef(ty));
        LLVMSetLinkage(merged, LLVMLinkage::LLVMInternalLinkage);
        // It is one that LLVM has reported, or at most 16.
        LLVMSetAlignment(merged, layout.alignment as u32);
        for (&global, offset) in group.globals.iter().zip(layout.offsets) {
            let mut index = [LLVMConstInt(LLVMInt32TypeInContext(context), offset, 0)];
            let place = LLVMConstInBoundsGEP2(byte, merged, index.as_mut_ptr(), 1);
            LLVMReplaceAllUsesWith(global, place);
            LLVMDeleteGlobal(global);
        }
    }
}
