//! The portable intrinsics, `llvm.gpu.*`, which LLVM does not know.
//!
//! Each call gets a *helper*: a function of its own, which the module only declares. The outline defines it by
//! one op of the `gpu` or `simt` dialect, so the pipeline lowers it with its caller's bounds. Restoring inlines it.

use super::{
    Checked, Foreign,
    effects::with_callers,
    ir::{self, Slot, Value},
    places,
};
use llvm_sys::{LLVMOpcode::LLVMCall, prelude::LLVMValueRef};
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
        let exits = self.module.function_named(EXIT).map(Value::calls).unwrap_or_default();
        let holders = exits.into_iter().map(Value::function).collect();
        for function in with_callers(holders, |function| !function.symbol().is_kernel()) {
            function.remove_attribute(Slot::Function, "optnone");
            function.remove_attribute(Slot::Function, "noinline");
            function.mark("alwaysinline");
        }
    }

    /// Gives each call of a portable intrinsic its helper, and refuses the intrinsics that `target` cannot have.
    pub(super) fn isolate_operations(&self, target: Target) -> Checked {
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
                self.isolate(call, function, operation);
            }
            function.delete_function();
        }
        Ok(())
    }

    /// An exit in a kernel needs no helper.
    fn isolate(&self, call: Value, intrinsic: Value, operation: Operation) {
        if operation == Operation::Exit && call.function().symbol().is_kernel() {
            return return_at(call);
        }
        let helper = self.module.add_function("wb.helper", intrinsic.value_type());
        helper.set_string(STANDS_FOR, &intrinsic.name());
        // The call is made anew, since its attributes may promise what is not so.
        let new = ir::Builder::before(call).call(helper, &call.arguments());
        places::inherit(new, call);
        call.replace_with(new);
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
