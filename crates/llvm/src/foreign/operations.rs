//! The portable intrinsics, `llvm.gpu.*`, which LLVM does not know.
//!
//! Each call gets a *helper*: a function of its own, which the module only declares. The outline defines it by
//! one op of the `gpu` or `simt` dialect, so the pipeline lowers it with its caller's bounds. Restoring inlines it.

use super::{
    Checked, Foreign,
    ir::{self, Slot, Value},
    places,
};
use llvm_sys::{LLVMOpcode::LLVMCall, prelude::LLVMValueRef};
use rustc_hash::FxHashSet;
use warpbound_ir::Builder;
use warpbound_ops::{Id, IdKind, gpu, prelude::*, simt};
use warpbound_target::{AXES, Target, Vendor};

const PREFIX: &str = "llvm.gpu.";
const EXIT: &str = "llvm.gpu.exit";

/// On a helper: the name of the intrinsic that it stands for.
const STANDS_FOR: &str = "wb.intrinsic";

unsafe extern "C" {
    fn wbSplitBlockBefore(instruction: LLVMValueRef);
}

/// What one of the intrinsics does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Read(Id),
    LaneMask,
    Ballot,
    ReadFirstLane,
    Shuffle,
    SyncThreads,
    SyncLanes,
    Suspend,
    Exit,
}

impl Operation {
    /// What a function stands for, if it is a helper.
    pub fn of_helper(function: Value) -> Option<Self> {
        Self::named(&function.string(STANDS_FOR)?)
    }

    fn named(intrinsic: &str) -> Option<Self> {
        let parts: Vec<_> = intrinsic.strip_prefix(PREFIX)?.split('.').collect();
        let along =
            |kind, axis| Some(Self::Read(Id { kind, axis: AXES.iter().position(|&name| name == axis)? }));
        Some(match parts[..] {
            ["thread", "id", axis] => along(IdKind::Thread, axis)?,
            ["block", "id", axis] => along(IdKind::Block, axis)?,
            ["num", "threads", axis] => along(IdKind::BlockDim, axis)?,
            ["num", "blocks", axis] => along(IdKind::GridDim, axis)?,
            ["num", "lanes"] => Self::Read(Id { kind: IdKind::SubgroupSize, axis: 0 }),
            ["lane", "id"] => Self::Read(Id { kind: IdKind::Lane, axis: 0 }),
            ["lane", "mask"] => Self::LaneMask,
            ["ballot"] => Self::Ballot,
            ["read", "first", "lane", "u32"] => Self::ReadFirstLane,
            ["shuffle", "idx", "u32"] => Self::Shuffle,
            ["sync", "threads"] => Self::SyncThreads,
            ["sync", "lane"] => Self::SyncLanes,
            ["thread", "suspend"] => Self::Suspend,
            ["exit"] => Self::Exit,
            _ => return None,
        })
    }

    /// Its type, as LLVM prints it.
    fn signature(self) -> &'static str {
        match self {
            Self::Read(_) => "i32 ()",
            Self::LaneMask => "i64 ()",
            Self::Ballot => "i64 (i64, i1)",
            Self::ReadFirstLane => "i32 (i64, i32)",
            Self::Shuffle => "i32 (i64, i32, i32, i32)",
            Self::SyncLanes => "void (i64)",
            Self::SyncThreads | Self::Suspend | Self::Exit => "void ()",
        }
    }

    /// Builds its op on the intrinsic's arguments, and gives the result if there is one.
    pub fn build<'a>(
        self,
        at: Builder<'a>,
        arguments: &[warpbound_ir::Value<'a>],
    ) -> Option<warpbound_ir::Value<'a>> {
        let word = at.context.int(u32::BITS);
        match (self, arguments) {
            (Self::Read(id), _) => return Some(at.resize_unsigned(id.build(at, None), word)),
            (Self::LaneMask, _) => return Some(simt::LaneMask::new(at).value()),
            (Self::Ballot, &[mask, predicate]) => {
                return Some(simt::Ballot::new(at, mask, predicate).value());
            }
            (Self::ReadFirstLane, &[mask, value]) => {
                return Some(simt::ReadFirstLane::new(at, word, mask, value).value());
            }
            (Self::Shuffle, &[mask, index, value, width]) => {
                return Some(simt::ShuffleIdx::new(at, word, mask, value, index, width).value());
            }
            (Self::SyncLanes, &[mask]) => _ = simt::SyncLanes::new(at, mask).build(),
            (Self::SyncThreads, _) => _ = gpu::Barrier::new(at).build(),
            (Self::Suspend, _) => _ = simt::Suspend::new(at).build(),
            (Self::Exit, _) => _ = simt::Exit::new(at).build(),
            _ => unreachable!("the signature has been checked"),
        }
        None
    }
}

impl Foreign {
    /// Marks for inlining the functions that lead to an exit, since on AMD a thread can only end in its kernel.
    pub(super) fn mark_exits_for_inlining(&self) {
        let mut unvisited = Vec::from_iter(self.module.function_named(EXIT));
        let mut seen = FxHashSet::default();
        while let Some(callee) = unvisited.pop() {
            for caller in callee.calls().into_iter().map(Value::function) {
                if !caller.symbol().is_kernel() && seen.insert(caller) {
                    caller.remove_attribute(Slot::Function, "optnone");
                    caller.remove_attribute(Slot::Function, "noinline");
                    caller.mark("alwaysinline");
                    unvisited.push(caller);
                }
            }
        }
    }

    /// Gives each call of a portable intrinsic its helper, and refuses the intrinsics that `target` cannot have.
    pub(super) fn isolate_operations(&self, target: Target) -> Checked {
        let mut operations = Vec::new();
        for function in
            self.module.functions().into_iter().filter(|function| function.name().starts_with("llvm."))
        {
            let calls = function.calls();
            let refuse = |problem: String| {
                self.refusal(calls.last().copied(), format!("{} {problem}", function.name()))
            };
            let Some(operation) = Operation::named(&function.name()) else {
                match objection(function, target) {
                    Some(problem) if !calls.is_empty() => return Err(refuse(problem)),
                    _ => continue,
                }
            };
            if function.value_type().to_string() != operation.signature() {
                return Err(refuse(format!("must have the type {}", operation.signature())));
            }
            if function.users().len() != calls.len() || !calls.iter().all(|call| call.is(LLVMCall)) {
                return Err(refuse("can only be used by a plain call".into()));
            }
            for call in calls {
                operations.extend(self.isolate(call, function, operation));
            }
            function.delete_function();
        }
        self.declare_effects(&operations);
        Ok(())
    }

    /// Gives the operation back if it has got a helper.
    fn isolate(&self, call: Value, intrinsic: Value, operation: Operation) -> Option<Operation> {
        if operation == Operation::Exit && call.function().symbol().is_kernel() {
            return_at(call);
            return None;
        }
        let helper = self.module.add_function("wb.helper", intrinsic.value_type());
        helper.set_string(STANDS_FOR, &intrinsic.name());
        // The call is made anew, since its attributes may promise what is not so.
        let new = ir::Builder::before(call).call(helper, &call.arguments());
        places::inherit(new, call);
        call.replace_with(new);
        Some(operation)
    }

    /// Tells LLVM what any function may come to do through the helpers of these operations.
    fn declare_effects(&self, operations: &[Operation]) {
        // LLVM drops the attribute from a function that turns out not to need it.
        if operations.iter().any(|operation| !matches!(operation, Operation::Read(_))) {
            let is_indirect = |call: &Value| call.callee().is_some_and(|callee| !callee.is_function());
            let calls = self.module.instructions().into_iter().filter(is_indirect);
            calls.chain(self.module.definitions()).for_each(|value| value.mark("convergent"));
        }
        // An exit seems to read all memory, so that earlier stores stay, but never through a `noalias` parameter.
        if operations.contains(&Operation::Exit) {
            for function in self.module.definitions() {
                for position in 0..function.parameters().len() {
                    function.remove_attribute(Slot::Parameter(position), "noalias");
                }
            }
        }
    }
}

/// Why code for `target` cannot call a function whose name is that of an intrinsic, if it cannot.
fn objection(function: Value, target: Target) -> Option<String> {
    let of_other_vendor = if target.vendor() == Vendor::Nvidia { "llvm.amdgcn." } else { "llvm.nvvm." };
    if function.name().starts_with(of_other_vendor) {
        return Some(format!("is for another vendor than {target}"));
    }
    (!function.is_intrinsic()).then(|| "is no intrinsic that LLVM 22 or Warpbound knows".into())
}

/// Replaces a call in a kernel by a return. What follows it is left in a block that nothing reaches.
fn return_at(call: Value) {
    if let Some(next) = call.next() {
        // SAFETY: the instruction is alive and in a block.
        unsafe { wbSplitBlockBefore(next.raw) };
    }
    if let Some(branch) = call.next() {
        branch.erase();
    }
    ir::Builder::before(call).return_void();
    call.erase();
}
