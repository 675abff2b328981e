//! The methods of values that are functions or globals, and their attributes.

use super::{
    ffi::{UNNAMED, list, llvm, present, text},
    types::Type,
    value::{Block, Value},
};
use llvm_sys::{
    LLVMAttributeFunctionIndex as FUNCTION, LLVMAttributeReturnIndex as RESULT, LLVMCallConv::LLVMCCallConv,
    LLVMLinkage, LLVMVisibility::LLVMDefaultVisibility, core::LLVMGetNextBasicBlock, prelude::*,
};

/// The attribute index of a function's first parameter.
const FIRST_PARAMETER: u32 = 1;
/// The value of `memory(none)`.
const NO_EFFECTS: u64 = 0;

impl Value {
    /// Of a function or global.
    pub fn is_defined(self) -> bool {
        llvm!(LLVMIsDeclaration(self.raw)) == 0
    }

    /// Of a function or global: the type of what is there, since its own is a pointer.
    pub fn value_type(self) -> Type {
        Type::new(llvm!(LLVMGlobalGetValueType(self.raw)))
    }

    /// Lets a function or global be looked up once it is loaded.
    pub fn export(self) {
        llvm!(LLVMSetLinkage(self.raw, LLVMLinkage::LLVMExternalLinkage));
        llvm!(LLVMSetVisibility(self.raw, LLVMDefaultVisibility));
    }

    /// Keeps a function or global to its module.
    pub fn make_internal(self) {
        llvm!(LLVMSetVisibility(self.raw, LLVMDefaultVisibility));
        llvm!(LLVMSetLinkage(self.raw, LLVMLinkage::LLVMInternalLinkage));
    }

    /// Lets a function be linked only if it is called, and then be inlined.
    pub fn offer_for_inlining(self) {
        llvm!(LLVMSetLinkage(self.raw, LLVMLinkage::LLVMLinkOnceODRLinkage));
        let attribute = llvm!(LLVMCreateEnumAttribute(self.context(), attribute_kind("alwaysinline"), 0));
        llvm!(LLVMAddAttributeAtIndex(self.raw, FUNCTION, attribute));
    }

    /// Of a call. The function has the type that it calls.
    pub fn set_callee(self, function: Self) {
        self.set_operand(llvm!(LLVMGetNumOperands(self.raw)) as u32 - 1, function);
    }

    /// Of a defined global.
    pub fn starts_undefined(self) -> bool {
        llvm!(LLVMIsUndef(LLVMGetInitializer(self.raw))) != 0
    }

    /// Of a global that nothing uses.
    pub fn delete_global(self) {
        llvm!(LLVMDeleteGlobal(self.raw));
    }

    /// Of a function that nothing uses.
    pub fn delete_function(self) {
        llvm!(LLVMDeleteFunction(self.raw));
    }

    /// Of a function.
    pub fn parameters(self) -> Vec<Self> {
        let count = llvm!(LLVMCountParams(self.raw));
        (0..count).map(|index| Self::new(llvm!(LLVMGetParam(self.raw, index)))).collect()
    }

    /// Of a function.
    pub fn blocks(self) -> Vec<Block> {
        list(llvm!(LLVMGetFirstBasicBlock(self.raw)), LLVMGetNextBasicBlock).map(Block::new).collect()
    }

    /// Of a defined function.
    pub fn entry_block(self) -> Block {
        Block::new(llvm!(LLVMGetEntryBasicBlock(self.raw)))
    }

    /// Of a function.
    pub fn add_block(self) -> Block {
        Block::new(llvm!(LLVMAppendBasicBlockInContext(self.context(), self.raw, UNNAMED)))
    }

    /// Of a function.
    pub fn use_c_convention(self) {
        llvm!(LLVMSetFunctionCallConv(self.raw, LLVMCCallConv as u32));
    }

    /// Whether a function is one of LLVM's own.
    pub fn is_intrinsic(self) -> bool {
        llvm!(LLVMGetIntrinsicID(self.raw)) != 0
    }

    /// Whether a function is declared to touch no memory.
    pub fn only_computes(self) -> bool {
        let effects = llvm!(LLVMGetEnumAttributeAtIndex(self.raw, FUNCTION, attribute_kind("memory")));
        !effects.is_null() && llvm!(LLVMGetEnumAttributeValue(effects)) == NO_EFFECTS
    }

    /// Declares that a function touches no memory, and returns.
    pub fn declare_pure(self) {
        for name in ["memory", "nounwind", "willreturn", "nosync", "nocallback"] {
            let attribute = llvm!(LLVMCreateEnumAttribute(self.context(), attribute_kind(name), NO_EFFECTS));
            llvm!(LLVMAddAttributeAtIndex(self.raw, FUNCTION, attribute));
        }
    }

    /// Removes what a function declares about its effects on memory.
    pub fn forget_effects(self) {
        llvm!(LLVMRemoveEnumAttributeAtIndex(self.raw, FUNCTION, attribute_kind("memory")));
    }

    /// Removes `byval` from a function's parameter, and gives the type that it named.
    pub fn take_byval(self, parameter: usize) -> Option<Type> {
        let index = FIRST_PARAMETER + parameter as u32;
        let kind = attribute_kind("byval");
        let attribute = present(llvm!(LLVMGetEnumAttributeAtIndex(self.raw, index, kind)))?;
        let ty = Type::new(llvm!(LLVMGetTypeAttributeValue(attribute)));
        llvm!(LLVMRemoveEnumAttributeAtIndex(self.raw, index, kind));
        Some(ty)
    }

    /// Removes `byval` from all arguments of a call.
    pub fn drop_byval_from_call(self) {
        let kind = attribute_kind("byval");
        for argument in 0..llvm!(LLVMGetNumArgOperands(self.raw)) {
            llvm!(LLVMRemoveCallSiteEnumAttribute(self.raw, FIRST_PARAMETER + argument, kind));
        }
    }

    /// The `align` of a function's parameter.
    pub fn parameter_alignment(self, parameter: usize) -> Option<u32> {
        let index = FIRST_PARAMETER + parameter as u32;
        let attribute =
            present(llvm!(LLVMGetEnumAttributeAtIndex(self.raw, index, attribute_kind("align"))))?;
        llvm!(LLVMGetEnumAttributeValue(attribute)).try_into().ok()
    }

    /// The `align` of a call's argument.
    pub fn argument_alignment(self, argument: usize) -> Option<u32> {
        let index = FIRST_PARAMETER + argument as u32;
        let attribute =
            present(llvm!(LLVMGetCallSiteEnumAttribute(self.raw, index, attribute_kind("align"))))?;
        llvm!(LLVMGetEnumAttributeValue(attribute)).try_into().ok()
    }

    /// A function's string attribute.
    pub fn attribute(self, name: &str) -> Option<String> {
        let found =
            llvm!(LLVMGetStringAttributeAtIndex(self.raw, FUNCTION, name.as_ptr().cast(), name.len() as u32));
        let found = present(found)?;
        let mut length = 0;
        let start = llvm!(LLVMGetStringAttributeValue(found, &mut length));
        Some(text(start, length as usize))
    }

    /// Removes one, if it is there.
    pub fn remove_attribute(self, name: &str) {
        llvm!(LLVMRemoveStringAttributeAtIndex(self.raw, FUNCTION, name.as_ptr().cast(), name.len() as u32));
    }

    /// The operands of a function's metadata of this name.
    pub fn metadata(self, name: &str) -> Option<Vec<Self>> {
        let context = self.context();
        let kind = llvm!(LLVMGetMDKindIDInContext(context, name.as_ptr().cast(), name.len() as u32));
        let mut count = 0;
        let entries = llvm!(LLVMGlobalCopyAllMetadata(self.raw, &mut count));
        let index =
            (0..count as u32).find(|&index| llvm!(LLVMValueMetadataEntriesGetKind(entries, index)) == kind);
        let metadata = index.map(|index| llvm!(LLVMValueMetadataEntriesGetMetadata(entries, index)));
        llvm!(LLVMDisposeValueMetadataEntries(entries));

        let metadata = metadata?;
        let node = Self::new(llvm!(LLVMMetadataAsValue(context, metadata)));
        Some((0..llvm!(LLVMGetMDNodeNumOperands(node.raw))).map(|index| node.operand(index)).collect())
    }

    /// The `range` on a call's result.
    pub fn result_range(self) -> Option<RangeAttribute> {
        let raw = present(llvm!(LLVMGetCallSiteEnumAttribute(self.raw, RESULT, attribute_kind("range"))))?;
        Some(RangeAttribute { raw })
    }

    fn context(self) -> LLVMContextRef {
        llvm!(LLVMGetTypeContext(self.ty().raw))
    }
}

fn attribute_kind(name: &str) -> u32 {
    llvm!(LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()))
}

/// A `range` attribute. Equal ranges are the same attribute.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RangeAttribute {
    raw: LLVMAttributeRef,
}

/// The ends of a range, sign-extended. It may wrap around.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub first: i64,
    /// The value after the last.
    pub end: i64,
}

impl RangeAttribute {
    /// Slow: the C API reads no range, so this prints a declaration that returns `ty` within it.
    pub fn bounds(self, ty: Type) -> Option<Bounds> {
        let scratch = llvm!(LLVMModuleCreateWithNameInContext(UNNAMED, LLVMGetTypeContext(ty.raw)));
        let function = llvm!(LLVMAddFunction(scratch, c"f".as_ptr(), ty.function(&[]).raw));
        llvm!(LLVMAddAttributeAtIndex(function, RESULT, self.raw));
        let declaration = Value::new(function).print();
        llvm!(LLVMDisposeModule(scratch));

        // Such as `declare range(i32 0, 1024) i32 @f()`.
        let (_, from_range) = declaration.split_once("range(")?;
        let (inside, _) = from_range.split_once(')')?;
        let (_type, numbers) = inside.split_once(' ')?;
        let (first, end) = numbers.split_once(", ")?;
        Some(Bounds { first: first.parse().ok()?, end: end.parse().ok()? })
    }
}
