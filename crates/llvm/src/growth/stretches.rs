//! Divides a very long basic block into stretches, for the passes that compare each access with every
//! other. A branch would not do, since LLVM joins such blocks again. So each stretch ends in a marker
//! that those passes do not look beyond, and that becomes no instruction.

use super::has_many_addresses;
use crate::{
    Module, Symbol,
    code::{Block, Instruction},
};
use llvm_sys::{LLVMAttributeFunctionIndex, LLVMInlineAsmDialect, core::*, prelude::*};
use rustc_hash::FxHashSet;
use warpbound_target::WIDEST_ACCESS;

/// The most stores and atomic updates of a block that stays whole.
const MOST_STORES: usize = 512;

/// The most accesses of a block that the schedulers get whole. Loads cost them less than stores, and
/// an unrolled matmul has hundreds.
const MOST_SCHEDULED_ACCESSES: usize = 1024;

/// The most accesses of a stretch.
const MOST_ACCESSES: usize = 512;

/// The fewest accesses of a stretch. It is about as many as a wave can have under way.
const FEWEST_ACCESSES: usize = 64;

/// The most loads that may wait for their first use at the end of a stretch. The scheduler cannot move
/// those down to it any more, so each holds its registers.
const MOST_WAITING_LOADS: usize = 32;

/// LLVM's encoding of `memory(inaccessiblemem: readwrite)`, by which a marker touches no buffer.
const NO_VISIBLE_MEMORY: u64 = 0b1100;

/// Divides blocks for the load-store vectorizer, which subtracts each computed address from every other,
/// and asks of each store whether it overlaps each load. It stops at a call that might not return, such
/// as one of empty assembly.
pub fn end_for_vectorizer(module: &mut Module) {
    let ends = ends_in(module, is_crowded);
    if ends.is_empty() {
        return;
    }
    // SAFETY: the module is alive, LLVM copies the texts, and the assembly takes no arguments.
    unsafe {
        let void = LLVMVoidTypeInContext(LLVMGetModuleContext(module.to_raw()));
        let ty = LLVMFunctionType(void, [].as_mut_ptr(), 0, 0);
        let empty = c"".as_ptr();
        let (has_side_effects, aligns_stack, can_throw) = (1, 0, 0);
        let dialect = LLVMInlineAsmDialect::LLVMInlineAsmDialectATT;
        let assembly =
            LLVMGetInlineAsm(ty, empty, 0, empty, 0, has_side_effects, aligns_stack, dialect, can_throw);
        call_before(&ends, ty, assembly, &mut []);
    }
}

/// Divides each block that has many accesses, for AMD's two instruction schedulers.
pub fn end_for_schedulers(module: &mut Module) {
    let accesses = |block: Block<'_>| block.instructions().filter(|one| one.is_access()).count();
    let ends = ends_in(module, |block| is_crowded(block) || accesses(block) > MOST_SCHEDULED_ACCESSES);
    if ends.is_empty() {
        return;
    }
    let name = "llvm.amdgcn.sched.barrier";
    // SAFETY: the module is alive, and the intrinsic exists, is not overloaded and takes one `i32`.
    unsafe {
        let id = LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len());
        let barrier = LLVMGetIntrinsicDeclaration(module.to_raw(), id, [].as_mut_ptr(), 0);
        let nothing_may_cross = LLVMConstNull(LLVMInt32TypeInContext(LLVMGetModuleContext(module.to_raw())));
        call_before(&ends, LLVMGlobalGetValueType(barrier), barrier, &mut [nothing_may_cross]);
    }
}

/// Whether a block has many stores, or many computed addresses. Loads at constant offsets are cheap to compare.
fn is_crowded(block: Block<'_>) -> bool {
    let stores = block.instructions().filter(|one| one.is_write()).count();
    stores > MOST_STORES || has_many_addresses(block.instructions())
}

fn ends_in(module: &Module, is_long: impl Fn(Block<'_>) -> bool) -> Vec<Instruction<'_>> {
    module.symbols().flat_map(Symbol::blocks).filter(|&block| is_long(block)).flat_map(ends_of).collect()
}

/// The accesses before which the stretches of a block end.
fn ends_of(block: Block<'_>) -> Vec<Instruction<'_>> {
    let mut ends = Vec::new();
    let mut stretch = Stretch::default();
    for instruction in block.instructions() {
        if let Some(alignment) = instruction.alignment() {
            if stretch.should_end_before(alignment) {
                ends.push(instruction);
                stretch = Stretch::default();
            }
            stretch.accesses += 1;
            stretch.alignment = stretch.alignment.max(alignment);
        }
        for input in instruction.inputs() {
            stretch.waiting_loads.remove(&input);
        }
        if instruction.is_load() {
            stretch.waiting_loads.insert(instruction);
        }
    }
    ends
}

/// What a stretch holds so far.
#[derive(Default)]
struct Stretch<'m> {
    accesses: usize,
    /// The largest of any access.
    alignment: u32,
    /// Those that nothing has used yet.
    waiting_loads: FxHashSet<Instruction<'m>>,
}

impl Stretch<'_> {
    fn should_end_before(&self, alignment: u32) -> bool {
        // A less aligned access may be the middle of what will become one wide access.
        let starts_vector = alignment >= self.alignment.min(WIDEST_ACCESS as u32);
        let is_good_place = starts_vector && self.waiting_loads.len() <= MOST_WAITING_LOADS;
        self.accesses >= if is_good_place { FEWEST_ACCESSES } else { MOST_ACCESSES }
    }
}

/// Puts a call that touches no buffer before each of `places`.
///
/// # Safety
/// `callee` must be of type `ty`, take these `arguments`, and be of the module of `places`.
unsafe fn call_before(
    places: &[Instruction<'_>],
    ty: LLVMTypeRef,
    callee: LLVMValueRef,
    arguments: &mut [LLVMValueRef],
) {
    let name = "memory";
    // SAFETY: the caller's promise, and the builder is freed once.
    unsafe {
        let context = LLVMGetTypeContext(ty);
        let kind = LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len());
        let effects = LLVMCreateEnumAttribute(context, kind, NO_VISIBLE_MEMORY);
        let builder = LLVMCreateBuilderInContext(context);
        for place in places {
            LLVMPositionBuilderBefore(builder, place.to_raw());
            let count = arguments.len() as u32;
            let call = LLVMBuildCall2(builder, ty, callee, arguments.as_mut_ptr(), count, c"".as_ptr());
            LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex, effects);
        }
        LLVMDisposeBuilder(builder);
    }
}
