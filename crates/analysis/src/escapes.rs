//! Whether a buffer can still be reached when its allocation runs again, or its function has ended.
//!
//! A value *holds* the buffer if it may be the buffer, a view of it or its address. Such values are
//! followed through regions, branches and the functions that they are passed to. They are not
//! followed through memory, so storing one is an escape. A function with no body is taken to keep
//! nothing.

use crate::{
    branches::{argument_of, block_holding, dominated_by},
    effects::Summaries,
};
use rustc_hash::FxHashSet;
use warpbound_ir::{Block, Callee, Op, Type, Use, Value};
use warpbound_ops::{OpKind, Typed, llvm, memref, prelude::*};

/// No address fits in fewer bits.
const NARROWEST_ADDRESS_BITS: u32 = 32;

/// The op by which the buffer of `allocation` outlives the iteration or call that makes it, if any.
pub fn find_escape<'a>(allocation: Op<'a>, summaries: &mut Summaries<'a>) -> Option<Op<'a>> {
    let mut seen = FxHashSet::default();
    let mut holders = vec![allocation.result(0)];
    while let Some(holder) = holders.pop() {
        for operand in holder.uses() {
            if escapes(operand, allocation) {
                return Some(operand.user);
            }
            let derived = holders_after(operand, summaries);
            holders.extend(derived.into_iter().filter(|&value| seen.insert(value)));
        }
    }
    None
}

/// The op that holds `user`, if `user` is a terminator.
pub fn op_ended_by(user: Op<'_>) -> Option<Op<'_>> {
    if user.block()?.terminator() == Some(user) { user.parent() } else { None }
}

/// The memrefs that an operand of `user` may become. A terminator hands it to the op around it.
pub fn memrefs_out_of(user: Op<'_>) -> Vec<Value<'_>> {
    let owner = op_ended_by(user).unwrap_or(user);
    let arguments = owner.blocks().flat_map(Block::arguments);
    owner.results().into_iter().chain(arguments).filter(|value| value.ty().is_memref()).collect()
}

/// Whether this use of a holder lets the buffer escape.
fn escapes<'a>(operand: Use<'a>, allocation: Op<'a>) -> bool {
    let leaves = leaves_its_turn(operand, allocation);
    if operand.value().ty().is_memref() {
        return leaves || stores_memref(operand);
    }
    // The address of a buffer on the stack is void outside its scope, wherever it is stored.
    let is_kept = allocation.is::<memref::Alloc>() && stores_address(operand);
    (leaves || is_kept) && can_be_dereferenced(operand.value(), allocation)
}

/// Whether this use hands its value out of the loop or function that holds `allocation`, or round
/// to before it.
fn leaves_its_turn<'a>(operand: Use<'a>, allocation: Op<'a>) -> bool {
    if !operand.user.successors().is_empty() {
        // An argument is only alive at the allocation if every path there goes through its block.
        let Some(target) = argument_of(operand).and_then(Value::block) else { return false };
        let allocating = block_holding(target.region(), allocation);
        let may_run_again = allocating.filter(|&block| target.region().entry() != Some(block));
        return may_run_again.is_some_and(|block| dominated_by(target).contains(&block));
    }
    let Some(owner) = op_ended_by(operand.user) else { return false };
    // A buffer may leave a region that runs at most once, and is followed from there.
    let runs_once = matches!(
        owner.kind(),
        OpKind::ScfIf | OpKind::ScfIndexSwitch | OpKind::ScfExecuteRegion | OpKind::AffineIf
    );
    !runs_once && owner.contains(allocation)
}

/// Whether a memref goes to an op that also takes a buffer of such memrefs, as any store of it does.
fn stores_memref(operand: Use<'_>) -> bool {
    let stored = operand.value().ty();
    let owner = op_ended_by(operand.user).unwrap_or(operand.user);
    let has_room = |other: &Value<'_>| other.ty().memref().is_some_and(|ty| ty.element == stored);
    // Calls, loops and branches only hand their operands on.
    let hands_on = owner.callee().is_some() || !owner.flows().is_empty();
    !hands_on && owner.operands().iter().any(has_room)
}

/// Whether an address is the value that this use writes to memory.
fn stores_address(operand: Use<'_>) -> bool {
    let stored = match operand.user.typed() {
        Typed::MemrefStore(store) => store.value_use(),
        Typed::MemrefAtomicRmw(update) => update.value_use(),
        Typed::AffineStore(store) => store.value_use(),
        Typed::VectorStore(store) => store.value_to_store_use(),
        Typed::LlvmStore(store) => store.value_use(),
        Typed::LlvmAtomicrmw(update) => update.val_use(),
        Typed::LlvmCmpxchg(exchange) => exchange.val_use(),
        _ => return false,
    };
    operand == stored
}

/// An address as a number is harmless in a module that makes no pointer of a number.
fn can_be_dereferenced<'a>(address: Value<'a>, allocation: Op<'a>) -> bool {
    let module = allocation.ancestors().find(|outer| outer.is_module());
    address.ty().scalar().scalar_bits().is_none()
        || module.is_none_or(|module| module.any(Op::is::<llvm::Inttoptr>))
}

/// The values that hold the buffer because this operand does.
fn holders_after<'a>(operand: Use<'a>, summaries: &mut Summaries<'a>) -> Vec<Value<'a>> {
    let user = operand.user;
    if !user.successors().is_empty() {
        return argument_of(operand).into_iter().collect();
    }
    let owner = op_ended_by(user).unwrap_or(user);
    // What a callee returns is followed from the call.
    if owner.is_function() {
        return Vec::new();
    }
    let mut holders = parameters_for(operand, summaries);
    let is_memref = operand.value().ty().is_memref();
    if is_memref {
        holders.extend(memrefs_out_of(user));
    }
    if owner.region_count() > 0 {
        holders.extend(owner.flows().iter().filter(|flow| flow.from == operand).map(|flow| flow.to));
        return holders;
    }
    let computes_address = match user.kind() {
        OpKind::MemrefExtractAlignedPointerAsIndex | OpKind::BuiltinUnrealizedConversionCast => true,
        _ => !is_memref && user.only_computes(),
    };
    for result in user.results() {
        let is_returned_pointer = user.callee().is_some() && result.ty().pointer_space().is_some();
        if is_returned_pointer || (computes_address && has_room_for_address(result.ty())) {
            holders.push(result);
        }
    }
    holders
}

/// What an operand of a call is named in each function that the call may reach.
pub fn parameters_for<'a>(operand: Use<'a>, summaries: &mut Summaries<'a>) -> Vec<Value<'a>> {
    let position = match operand.user.callee() {
        Some(Callee::Direct(_)) => Some(operand.position),
        // The first operand is the function.
        Some(Callee::Indirect(_)) => operand.position.checked_sub(1),
        None => None,
    };
    let Some(position) = position else { return Vec::new() };
    let callees = summaries.targets(operand.user).defined.into_iter();
    callees.filter_map(|callee| callee.body().arguments().get(position).copied()).collect()
}

pub(crate) fn has_room_for_address(ty: Type<'_>) -> bool {
    let scalar = ty.scalar();
    scalar.float_bits().is_none() && scalar.int_bits().is_none_or(|bits| bits >= NARROWEST_ADDRESS_BITS)
}
