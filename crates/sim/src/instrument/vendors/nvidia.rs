//! NVVM's intrinsics.

use super::asynchronous::AsyncCall;
use super::{
    intrinsic::{BarrierOperands, InstructionSet, Intrinsic, id_register},
    nvidia_matrices,
    signature::Signature,
};
use crate::instrument::ir::Value;
use crate::tables::{LaneOp, MatrixOp, Meeting, Reduction, Register, Scope, Shuffle, Vote};
use warpbound_target::Target;

pub struct Nvvm;

impl InstructionSet for Nvvm {
    fn intrinsic(&self, name: &str) -> Option<Intrinsic> {
        let parts: Vec<_> = name.strip_prefix("llvm.nvvm.")?.split('.').collect();
        let masked = |op| Intrinsic::Lanes(Meeting::Masked(op));
        Some(match parts[..] {
            ["read", "ptx", "sreg", ref register @ ..] => {
                Intrinsic::Register(id_register(name).or_else(|| other_register(register))?)
            }
            ["barrier", "cta", ref form @ ..] => barrier(form)?,
            ["bar", "warp", "sync"] => masked(LaneOp::Sync),
            ["elect", "sync"] => masked(LaneOp::Elect),
            ["activemask"] => Intrinsic::Lanes(Meeting::Convergent(LaneOp::ActiveMask)),
            ["vote", kind, "sync"] => masked(vote(kind)?),
            ["shfl", "sync", kind, _type] => masked(LaneOp::Shuffle(shuffle(kind)?)),
            ["redux", "sync", kind] => {
                Intrinsic::LanesWithMaskLast(Meeting::Masked(LaneOp::Reduce(reduction(kind)?)))
            }
            ["isspacep", "local"] => Intrinsic::IsPrivate,
            ["isspacep", "shared"] => Intrinsic::IsShared,
            ["nanosleep"] => Intrinsic::Sleep,
            ["exit"] => Intrinsic::Exit,
            // The blocks of a cluster count as one where they run together.
            ["membar", "cta"] | ["fence", "mbarrier_init", ..] | ["fence", _, "sync_restrict", ..] => {
                Intrinsic::Fence(Scope::Block)
            }
            ["membar", _] | ["fence", "sc", "cluster"] => Intrinsic::Fence(Scope::Device),
            _ => return None,
        })
    }

    fn asynchronous(&self, call: Value, offsets: &dyn Fn() -> Vec<usize>) -> Option<AsyncCall> {
        AsyncCall::read(call, offsets)
    }

    fn matrix_op(&self, name: &str, signature: &Signature, target: Target) -> Option<MatrixOp> {
        let parts: Vec<_> = name.strip_prefix("llvm.nvvm.")?.split('.').collect();
        nvidia_matrices::matrix_op(&parts, signature, target)
    }

    fn convergent_prefixes(&self) -> &'static [&'static str] {
        &["llvm.nvvm.mma.", "llvm.nvvm.wmma.", "llvm.nvvm.ldmatrix.", "llvm.nvvm.stmatrix."]
    }

    /// Empty assembly does nothing, like asking for a mask that is not used.
    fn assembly(&self, text: &str) -> Option<Meeting> {
        text.is_empty().then_some(Meeting::Convergent(LaneOp::ActiveMask))
    }
}

/// The special registers that no op of the `gpu` dialect stands for.
fn other_register(parts: &[&str]) -> Option<Register> {
    Some(match parts {
        ["cluster", "ctarank"] => Register::RankInCluster,
        ["cluster", "nctarank"] => Register::BlocksInCluster,
        ["lanemask", "lt"] => Register::LaneMask { below: true, own: false, above: false },
        ["lanemask", "le"] => Register::LaneMask { below: true, own: true, above: false },
        ["lanemask", "eq"] => Register::LaneMask { below: false, own: true, above: false },
        ["lanemask", "ge"] => Register::LaneMask { below: false, own: true, above: true },
        ["lanemask", "gt"] => Register::LaneMask { below: false, own: false, above: true },
        _ => return None,
    })
}

fn barrier(form: &[&str]) -> Option<Intrinsic> {
    let vote = match form {
        ["sync", ..] | ["red", "popc", ..] => Vote::Count,
        ["red", "and", ..] => Vote::All,
        ["red", "or", ..] => Vote::Any,
        _ => return None,
    };
    let operands = match form {
        [.., "count"] => BarrierOperands::IdAndCount,
        _ => BarrierOperands::Id,
    };
    Some(Intrinsic::Barrier { vote, operands })
}

fn vote(kind: &str) -> Option<LaneOp> {
    Some(match kind {
        "ballot" => LaneOp::Ballot,
        "all" => LaneOp::Vote(Vote::All),
        "any" => LaneOp::Vote(Vote::Any),
        "uni" => LaneOp::Vote(Vote::Same),
        _ => return None,
    })
}

fn shuffle(kind: &str) -> Option<Shuffle> {
    Some(match kind {
        "idx" => Shuffle::Index,
        "up" => Shuffle::Up,
        "down" => Shuffle::Down,
        "bfly" => Shuffle::Butterfly,
        _ => return None,
    })
}

fn reduction(kind: &str) -> Option<Reduction> {
    Some(match kind {
        "add" => Reduction::Add,
        "and" => Reduction::And,
        "or" => Reduction::Or,
        "xor" => Reduction::Xor,
        "min" => Reduction::Min,
        "max" => Reduction::Max,
        "umin" => Reduction::UnsignedMin,
        "umax" => Reduction::UnsignedMax,
        _ => return None,
    })
}
