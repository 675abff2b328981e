//! AMDGPU's intrinsics, and the queries of its device library.

use super::{
    amd_matrices,
    intrinsic::{BarrierOperands, InstructionSet, Intrinsic, id_register},
    signature::Signature,
};
use crate::{
    instrument::ir::Value,
    tables::{LaneOp, MatrixOp, Meeting, Register, Vote},
};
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
            ["s", "waitcnt" | "setprio" | "nop"] | ["s", "wait", _] | ["sched", ..] => Intrinsic::Nothing,
            ["wave", "barrier"] => convergent(LaneOp::Sync),
            ["ballot", _type] => convergent(LaneOp::Ballot),
            ["readfirstlane", ..] => convergent(LaneOp::ReadFirst),
            ["readlane", ..] | ["wave", "shuffle", ..] => convergent(LaneOp::ReadLane),
            ["ds", "bpermute"] => convergent(LaneOp::Permute),
            ["permlane64", ..] => convergent(LaneOp::OtherHalf),
            ["endpgm"] => convergent(LaneOp::EndWave),
            ["s", "sleep"] => Intrinsic::Sleep,
            _ => Intrinsic::Register(id_register(name).or_else(|| other_register(&parts))?),
        })
    }

    fn matrix_op(&self, name: &str, signature: &Signature, target: Target) -> Option<MatrixOp> {
        let parts: Vec<_> = name.strip_prefix("llvm.amdgcn.")?.split('.').collect();
        amd_matrices::matrix_op(&parts, signature, target)
    }

    fn convergent_prefixes(&self) -> &'static [&'static str] {
        &["llvm.amdgcn.mfma.", "llvm.amdgcn.wmma."]
    }

    /// The queries of sizes and ids, whose argument is the axis.
    fn library_call(&self, name: &str, arguments: &[Value]) -> Option<Intrinsic> {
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
