//! What each NVVM and AMDGPU intrinsic means.

use super::{Instrumenter, Side, ir::Value};
use crate::{
    runtime::hooks,
    tables::{LaneOp, Meeting, Reduction, Register, Role, Shuffle, Vote},
};

enum Intrinsic {
    Register(Register),
    /// `mbcnt`, for the half of the mask that starts at this lane.
    CountLanesBelow(u64),
    /// With whether it takes an id and a count.
    Barrier(Vote, bool, bool),
    Lanes(Meeting),
    IsPrivate,
    Sleep,
    Exit,
    Nothing,
}

fn register(name: &str) -> Option<Register> {
    use Register::*;
    let along = name
        .rsplit_once('.')
        .and_then(|(base, axis)| Some((base, ["x", "y", "z"].iter().position(|&a| a == axis)?)));
    Some(match along.unwrap_or((name, 0)) {
        ("tid" | "workitem.id", d) => ThreadId(d),
        ("ntid", d) => BlockSize(d),
        ("ctaid" | "workgroup.id", d) => BlockId(d),
        ("nctaid", d) => GridSize(d),
        ("clusterid" | "cluster.id", d) => ClusterId(d),
        ("nclusterid", d) => ClusterCount(d),
        ("cluster.ctaid" | "cluster.workgroup.id", d) => IdInCluster(d),
        ("cluster.nctaid", d) => ClusterSize(d),
        ("cluster.workgroup.max.id", d) => LastIdInCluster(d),
        ("cluster.ctarank" | "cluster.workgroup.flat.id", _) => RankInCluster,
        ("cluster.nctarank", _) => BlocksInCluster,
        ("laneid", _) => LaneId,
        ("wave.id", _) => WarpId,
        ("warpsize" | "wavefrontsize", _) => WarpSize,
        ("lanemask.lt", _) => LaneMask([true, false, false]),
        ("lanemask.le", _) => LaneMask([true, true, false]),
        ("lanemask.eq", _) => LaneMask([false, true, false]),
        ("lanemask.ge", _) => LaneMask([false, true, true]),
        ("lanemask.gt", _) => LaneMask([false, false, true]),
        ("dispatch.ptr", _) => DispatchPacket,
        ("implicitarg.ptr", _) => ImplicitArguments,
        _ => return None,
    })
}

fn nvvm(name: &str) -> Option<Intrinsic> {
    if let Some(name) = name.strip_prefix("read.ptx.sreg.") {
        return register(name).map(Intrinsic::Register);
    }
    let masked = |op| Intrinsic::Lanes(Meeting::Masked(op));
    let barrier = |vote| Intrinsic::Barrier(vote, true, name.ends_with(".count"));
    Some(match name.split('.').collect::<Vec<_>>()[..] {
        ["barrier", "cta", "sync", ..] | ["barrier", "cta", "red", "popc", ..] => barrier(Vote::Count),
        ["barrier", "cta", "red", "and", ..] => barrier(Vote::All),
        ["barrier", "cta", "red", "or", ..] => barrier(Vote::Any),
        ["bar", "warp", "sync"] => masked(LaneOp::Sync),
        ["activemask"] => Intrinsic::Lanes(Meeting::Convergent(LaneOp::ActiveMask)),
        ["vote", "ballot", "sync"] => masked(LaneOp::Vote(Vote::Ballot)),
        ["vote", "all", "sync"] => masked(LaneOp::Vote(Vote::All)),
        ["vote", "any", "sync"] => masked(LaneOp::Vote(Vote::Any)),
        ["vote", "uni", "sync"] => masked(LaneOp::Vote(Vote::Same)),
        ["shfl", "sync", "idx", _] => masked(LaneOp::Shuffle(Shuffle::Index)),
        ["shfl", "sync", "up", _] => masked(LaneOp::Shuffle(Shuffle::Up)),
        ["shfl", "sync", "down", _] => masked(LaneOp::Shuffle(Shuffle::Down)),
        ["shfl", "sync", "bfly", _] => masked(LaneOp::Shuffle(Shuffle::Butterfly)),
        ["redux", "sync", kind] => masked(LaneOp::Reduce(match kind {
            "add" => Reduction::Add,
            "and" => Reduction::And,
            "or" => Reduction::Or,
            "xor" => Reduction::Xor,
            "min" => Reduction::Min,
            "max" => Reduction::Max,
            "umin" => Reduction::UnsignedMin,
            "umax" => Reduction::UnsignedMax,
            _ => return None,
        })),
        ["isspacep", "local"] => Intrinsic::IsPrivate,
        ["nanosleep"] => Intrinsic::Sleep,
        ["exit"] => Intrinsic::Exit,
        ["membar", _] => Intrinsic::Nothing,
        _ => return None,
    })
}

fn amdgcn(name: &str) -> Option<Intrinsic> {
    let convergent = |op| Intrinsic::Lanes(Meeting::Convergent(op));
    Some(match name.split('.').collect::<Vec<_>>()[..] {
        ["mbcnt", "lo"] => Intrinsic::CountLanesBelow(0),
        ["mbcnt", "hi"] => Intrinsic::CountLanesBelow(32),
        ["s", "barrier"] | ["s", "barrier", "wait"] => Intrinsic::Barrier(Vote::Count, false, false),
        ["s", "barrier", "signal"]
        | ["s", "waitcnt" | "setprio" | "nop"]
        | ["s", "wait", _]
        | ["sched", ..] => Intrinsic::Nothing,
        ["wave", "barrier"] => convergent(LaneOp::Sync),
        ["ballot", _] => convergent(LaneOp::Vote(Vote::Ballot)),
        ["readfirstlane", ..] => convergent(LaneOp::ReadFirst),
        ["readlane", ..] | ["wave", "shuffle", ..] => convergent(LaneOp::ReadLane),
        ["ds", "bpermute"] => convergent(LaneOp::Permute),
        ["permlane64", ..] => convergent(LaneOp::OtherHalf),
        ["endpgm"] => convergent(LaneOp::EndWave),
        ["s", "sleep"] => Intrinsic::Sleep,
        _ => Intrinsic::Register(register(name)?),
    })
}

/// The size and id queries of AMD's device library, whose argument is the dimension.
fn ockl(name: &str, call: Value) -> Option<Intrinsic> {
    let d = usize::try_from(call.arguments().first()?.constant()?).ok().filter(|&d| d < 3)?;
    Some(Intrinsic::Register(match name {
        "local_size" => Register::BlockSize(d),
        "num_groups" => Register::GridSize(d),
        "local_id" => Register::ThreadId(d),
        "group_id" => Register::BlockId(d),
        _ => return None,
    }))
}

/// Whether the result of this function depends on which lanes call it together.
pub fn is_convergent(name: &str) -> bool {
    let intrinsic =
        name.strip_prefix("llvm.nvvm.").and_then(nvvm).or_else(|| amdgcn(name.strip_prefix("llvm.amdgcn.")?));
    matches!(intrinsic, Some(Intrinsic::Lanes(Meeting::Convergent(_))))
}

impl Instrumenter<'_> {
    /// Replaces a call if it is one that the simulator models on this target.
    pub fn visit_gpu_call(&mut self, call: Value, name: &str) -> bool {
        let Side::Device { target, .. } = self.side else { return false };
        let intrinsic = if target.is_amd() {
            name.strip_prefix("llvm.amdgcn.")
                .and_then(amdgcn)
                .or_else(|| ockl(name.strip_prefix("__ockl_get_")?, call))
        } else {
            name.strip_prefix("llvm.nvvm.").and_then(nvvm)
        };
        let mut operands = call.arguments();
        let Some(intrinsic) = intrinsic.filter(|_| operands.iter().all(|&operand| self.fits_word(operand)))
        else {
            return false;
        };
        let (range, ty, zero) = (self.annotated_range(call, name), call.ty(), self.word(0));
        let (hook, role) = match intrinsic {
            Intrinsic::Register(register) => {
                operands.clear();
                (hooks::REGISTER, Role::Register(register))
            }
            Intrinsic::CountLanesBelow(first) => {
                operands.push(self.word(first));
                (hooks::COUNT_LANES_BELOW, Role::Plain)
            }
            Intrinsic::Barrier(vote, has_id, has_count) => {
                if !has_id {
                    operands = vec![zero];
                }
                if !has_count {
                    operands.insert(1, zero);
                }
                (hooks::MEET, Role::Meeting(Meeting::Barrier(vote)))
            }
            Intrinsic::Lanes(meeting) => {
                self.convergent_ops += usize::from(matches!(meeting, Meeting::Convergent(_)));
                // Only `redux` has its mask last.
                if matches!(meeting, Meeting::Masked(LaneOp::Reduce(_))) {
                    operands.reverse();
                }
                (hooks::MEET, Role::Meeting(meeting))
            }
            Intrinsic::IsPrivate => (hooks::IS_PRIVATE, Role::Plain),
            Intrinsic::Sleep => {
                operands.clear();
                (hooks::SLEEP, Role::Plain)
            }
            Intrinsic::Exit => (hooks::EXIT, Role::Plain),
            Intrinsic::Nothing => {
                call.replace_with(None);
                return true;
            }
        };
        if matches!(role, Role::Meeting(_)) {
            operands.resize(4, zero);
        }
        let word = self.hook(hook, role, &operands);
        let result = (!ty.is_void()).then(|| self.word_as(word, ty));
        if let (Some(range), Some(result)) = (range, result) {
            self.hook(hooks::RANGE, range, &[result]);
        }
        call.replace_with(result);
        true
    }

    /// Stock lowers `amdgpu.lds_barrier` to assembly.
    pub fn visit_assembly(&mut self, call: Value, text: &str) {
        let mut lines =
            text.lines().map(str::trim).filter(|line| !line.starts_with(';') && !line.starts_with("s_wait"));
        let is_amd = matches!(self.side, Side::Device { target, .. } if target.is_amd());
        if is_amd && text.contains("s_barrier") && lines.all(|line| line.starts_with("s_barrier")) {
            let barrier = Role::Meeting(Meeting::Barrier(Vote::Count));
            self.replace_by_hook(call, hooks::MEET, barrier, &[self.word(0); 4]);
        } else {
            self.refuse(call, &format!("the inline assembly {text:?}"));
        }
    }
}
