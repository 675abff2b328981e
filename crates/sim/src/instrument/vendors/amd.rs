//! AMDGPU's intrinsics, and the queries of its device library.

use super::{
    amd_exchanges, amd_matrices,
    intrinsic::{BarrierOperands, InstructionSet, Intrinsic, ResourceOp, id_register},
    signature::Signature,
};
use crate::{
    instrument::ir::Value,
    tables::{LaneOp, MatrixOp, Meeting, Register, Vote},
};
use llvm_sys::LLVMAtomicRMWBinOp;
use warpbound_target::{AXES, Target};

pub struct Amdgcn;

impl InstructionSet for Amdgcn {
    fn intrinsic(&self, name: &str) -> Option<Intrinsic> {
        let parts: Vec<_> = name.strip_prefix("llvm.amdgcn.")?.split('.').collect();
        let convergent = |op| Intrinsic::Lanes(Meeting::Convergent(op));
        Some(match parts[..] {
            ["mbcnt", "lo"] => Intrinsic::CountLanesBelow { first_lane: 0 },
            ["mbcnt", "hi"] => Intrinsic::CountLanesBelow { first_lane: 32 },
            // A barrier that is split in two takes place at its wait.
            ["s", "barrier"] | ["s", "barrier", "wait"] => {
                Intrinsic::Barrier { vote: Vote::Count, operands: BarrierOperands::Implied }
            }
            ["s", "barrier", "signal"] => Intrinsic::Nothing,
            ["s", "waitcnt" | "setprio" | "nop"] | ["s", "wait", _] | ["sched" | "iglp", ..] => {
                Intrinsic::Nothing
            }
            ["wave", "barrier"] => convergent(LaneOp::Sync),
            ["ballot", _type] => convergent(LaneOp::Ballot),
            ["readfirstlane", ..] => convergent(LaneOp::ReadFirst),
            ["readlane", ..] | ["wave", "shuffle", ..] => convergent(LaneOp::ReadLane),
            ["ds", "bpermute"] => convergent(LaneOp::Permute),
            ["permlane64", ..] => convergent(LaneOp::OtherHalf),
            ["endpgm"] => convergent(LaneOp::EndWave),
            ["is", "private"] => Intrinsic::IsPrivate,
            ["is", "shared"] => Intrinsic::IsShared,
            ["s", "sleep"] => Intrinsic::Sleep,
            _ => Intrinsic::Register(id_register(name).or_else(|| other_register(&parts))?),
        })
    }

    fn matrix_op(&self, name: &str, signature: &Signature, target: Target) -> Option<MatrixOp> {
        let parts: Vec<_> = name.strip_prefix("llvm.amdgcn.")?.split('.').collect();
        amd_matrices::matrix_op(&parts, signature, target)
    }

    fn convergent_prefixes(&self) -> &'static [&'static str] {
        &[
            "llvm.amdgcn.mfma.",
            "llvm.amdgcn.wmma.",
            "llvm.amdgcn.update.dpp.",
            "llvm.amdgcn.ds.swizzle",
            "llvm.amdgcn.permlane",
        ]
    }

    fn resource_op(&self, name: &str) -> Option<ResourceOp> {
        let parts: Vec<_> = name.strip_prefix("llvm.amdgcn.")?.split('.').collect();
        Some(match parts[..] {
            ["make", "buffer", "rsrc", ..] => ResourceOp::Make,
            ["raw", "ptr", "buffer", "load", ty] if ty != "lds" => ResourceOp::Load,
            ["raw", "ptr", "buffer", "store", _type] => ResourceOp::Store,
            ["raw", "ptr", "buffer", "atomic", "cmpswap", _type] => ResourceOp::CompareAndSwap,
            ["raw", "ptr", "buffer", "atomic", operation, _type] => ResourceOp::Update(atomic(operation)?),
            _ => return None,
        })
    }

    fn fat_pointer_space(&self) -> Option<u32> {
        Some(7)
    }

    fn call_with_constants(&self, name: &str, arguments: &[Value]) -> Option<Intrinsic> {
        let Some(rest) = name.strip_prefix("llvm.amdgcn.") else { return library_query(name, arguments) };
        let exchange = amd_exchanges::exchange(&rest.split('.').collect::<Vec<_>>(), arguments)?;
        Some(Intrinsic::Lanes(Meeting::Convergent(LaneOp::Exchange(exchange))))
    }

    /// Stock lowers `amdgpu.lds_barrier` to a barrier among comments and waits.
    fn assembly(&self, text: &str) -> Option<Meeting> {
        let is_allowed =
            |line: &str| [";", "s_wait", "s_barrier"].iter().any(|start| line.starts_with(start));
        let is_barrier = text.contains("s_barrier") && text.lines().map(str::trim).all(is_allowed);
        is_barrier.then_some(Meeting::Barrier(Vote::Count))
    }
}

/// The registers that [`id_register`] does not know.
fn other_register(parts: &[&str]) -> Option<Register> {
    Some(match parts {
        ["cluster", "workgroup", "max", "id", axis] => {
            Register::LastIdInCluster(AXES.iter().position(|name| name == axis)?)
        }
        ["cluster", "workgroup", "flat", "id"] => Register::RankInCluster,
        ["wave", "id"] => Register::WarpId,
        ["dispatch", "ptr"] => Register::DispatchPacket,
        ["implicitarg", "ptr"] => Register::ImplicitArguments,
        _ => return None,
    })
}

/// The queries of sizes and ids, whose argument is the axis.
fn library_query(name: &str, arguments: &[Value]) -> Option<Intrinsic> {
    let register = match name {
        "__ockl_get_local_size" => Register::BlockSize,
        "__ockl_get_num_groups" => Register::GridSize,
        "__ockl_get_local_id" => Register::ThreadId,
        "__ockl_get_group_id" => Register::BlockId,
        _ => return None,
    };
    let axis = usize::try_from(arguments.first()?.constant()?).ok()?;
    (axis < AXES.len()).then(|| Intrinsic::Register(register(axis)))
}

fn atomic(operation: &str) -> Option<LLVMAtomicRMWBinOp> {
    use LLVMAtomicRMWBinOp::*;
    Some(match operation {
        "swap" => LLVMAtomicRMWBinOpXchg,
        "add" => LLVMAtomicRMWBinOpAdd,
        "sub" => LLVMAtomicRMWBinOpSub,
        "and" => LLVMAtomicRMWBinOpAnd,
        "or" => LLVMAtomicRMWBinOpOr,
        "xor" => LLVMAtomicRMWBinOpXor,
        "smin" => LLVMAtomicRMWBinOpMin,
        "smax" => LLVMAtomicRMWBinOpMax,
        "umin" => LLVMAtomicRMWBinOpUMin,
        "umax" => LLVMAtomicRMWBinOpUMax,
        "fadd" => LLVMAtomicRMWBinOpFAdd,
        "fmin" => LLVMAtomicRMWBinOpFMin,
        "fmax" => LLVMAtomicRMWBinOpFMax,
        _ => return None,
    })
}
