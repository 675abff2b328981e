//! The operations whose intrinsic and instruction have the same words in their names, and the same operands.

use super::{AsyncCall, Operand};
use crate::tables::{Arrival, AsyncOp, ClusterOp, MbarrierOp, Queue, WarpgroupOp};

/// The words of either name.
pub fn words(name: &str) -> Vec<&str> {
    name.split(['.', '_', ':']).filter(|word| !word.is_empty()).collect()
}

/// The operation of this name. The `operands` leave out any result.
pub fn read(words: &[&str], mut operands: Vec<Operand>) -> Option<AsyncCall> {
    let op = match words {
        ["cp", "async", "commit", "group"] => AsyncOp::Commit(Queue::Copies),
        ["cp", "async", "wait", "group"] => AsyncOp::Wait(Queue::Copies),
        ["cp", "async", "wait", "all"] => AsyncOp::WaitForAllCopies,
        ["cp", "async", "bulk", "commit", "group"] => AsyncOp::Commit(Queue::BulkStores),
        ["cp", "async", "bulk", "wait", "group"] => AsyncOp::Wait(Queue::BulkStores),
        ["cp", "async", "bulk", "wait", "group", "read"] => AsyncOp::Wait(Queue::BulkReads),
        ["cp", "async", "mbarrier", "arrive", rest @ ..] => {
            AsyncOp::Mbarrier(MbarrierOp::AwaitCopies { counts_as_arrival: rest.contains(&"noinc") })
        }
        ["mbarrier", "pending", "count", ..] => AsyncOp::PendingCount,
        ["mbarrier", rest @ ..] => {
            // An arrival that gives no count stands for one.
            operands.resize(2, Operand::Number(1));
            AsyncOp::Mbarrier(mbarrier_op(rest)?)
        }
        ["barrier", "cluster", "arrive", rest @ ..] => {
            AsyncOp::Cluster(ClusterOp::Arrive { releases: !rest.contains(&"relaxed") })
        }
        ["barrier", "cluster", "wait", ..] => AsyncOp::Cluster(ClusterOp::Wait),
        ["mapa", ..] => AsyncOp::Cluster(ClusterOp::Map),
        ["getctarank", ..] => AsyncOp::Cluster(ClusterOp::RankOf),
        ["bar" | "barrier", "arrive", ..] | ["bar" | "barrier", "cta", "arrive", ..] => {
            AsyncOp::ArriveAtNamedBarrier
        }
        ["wgmma", "fence", ..] => AsyncOp::Warpgroup(WarpgroupOp::Fence),
        ["wgmma", "commit", ..] => AsyncOp::Warpgroup(WarpgroupOp::Commit),
        ["wgmma", "wait", ..] => AsyncOp::Warpgroup(WarpgroupOp::Wait),
        ["setmaxnreg", ..] => AsyncOp::Warpgroup(WarpgroupOp::ResizeRegisters),
        ["fence", "proxy", "async"] | ["fence", "proxy", "async", "shared" | "generic", ..] => {
            AsyncOp::ProxyFence
        }
        ["fence", "proxy", ..] | ["prefetch" | "prefetchu" | "griddepcontrol", ..] => AsyncOp::Hint,
        ["cp", "async", "bulk", "prefetch", ..] | ["cp", "async", "bulk", "tensor", "prefetch", ..] => {
            AsyncOp::Hint
        }
        _ => return None,
    };
    if op == AsyncOp::Hint {
        operands.clear();
    }
    Some(AsyncCall::plain(op, operands))
}

fn mbarrier_op(words: &[&str]) -> Option<MbarrierOp> {
    Some(match words {
        ["init", ..] => MbarrierOp::Init,
        ["inval", ..] => MbarrierOp::Invalidate,
        ["expect", "tx", ..] => MbarrierOp::Expect,
        ["complete", "tx", ..] => MbarrierOp::Complete,
        ["test" | "try", "wait", ..] => MbarrierOp::Test,
        ["arrive", rest @ ..] => MbarrierOp::Arrive(Arrival {
            expects_bytes: rest.contains(&"expect"),
            drops_out: rest.contains(&"drop"),
            never_completes: rest.contains(&"noComplete"),
            releases: !rest.contains(&"relaxed"),
        }),
        _ => return None,
    })
}

/// The number of coordinates that a word such as `2d` gives.
pub fn rank(word: &str) -> Option<usize> {
    word.strip_suffix('d')?.parse().ok().filter(|rank| (1..=5).contains(rank))
}
