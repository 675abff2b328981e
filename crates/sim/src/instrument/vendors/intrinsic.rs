//! The terms in which a vendor's functions are described.

use super::AsyncCall;
use super::signature::Signature;
use crate::{
    instrument::ir::Value,
    tables::{MatrixOp, Meeting, Register, Scope, Vote},
};
use llvm_sys::LLVMAtomicRMWBinOp;
use warpbound_ops::{Id, IdKind};
use warpbound_target::Target;

/// One vendor's ways to ask something of a GPU. Each method gives `None` for what is not modelled.
pub trait InstructionSet {
    /// The intrinsic of this full name.
    fn intrinsic(&self, name: &str) -> Option<Intrinsic>;

    /// A call of an intrinsic or of inline assembly that is an asynchronous operation. `offsets` is as for
    /// [`AsyncCall::read`].
    fn asynchronous(&self, _call: Value, _offsets: &dyn Fn() -> Vec<usize>) -> Option<AsyncCall> {
        None
    }

    /// The matrix instruction of this full name, if the chip has it with this signature.
    fn matrix_op(&self, name: &str, signature: &Signature, target: Target) -> Option<MatrixOp>;

    /// How the names start of the convergent operations that [`Self::intrinsic`] does not know.
    fn convergent_prefixes(&self) -> &'static [&'static str];

    /// The intrinsic of this full name, if it makes or uses a buffer resource.
    fn resource_op(&self, _name: &str) -> Option<ResourceOp> {
        None
    }

    /// The address space of a pointer that is such a resource with an offset.
    fn fat_pointer_space(&self) -> Option<u32> {
        None
    }

    /// A call whose constant arguments say what it does: of an intrinsic, or of the vendor's device library.
    fn call_with_constants(&self, _name: &str, _arguments: &[Value]) -> Option<Intrinsic> {
        None
    }

    /// Inline assembly that is a meeting with no operands.
    fn assembly(&self, _text: &str) -> Option<Meeting> {
        None
    }
}

/// What a call does.
#[derive(Clone, Copy)]
pub enum Intrinsic {
    Register(Register),
    /// `mbcnt`, for the half of a mask that starts at this lane.
    CountLanesBelow {
        first_lane: u64,
    },
    Barrier {
        vote: Vote,
        operands: BarrierOperands,
    },
    /// Its arguments are the meeting's operands.
    Lanes(Meeting),
    /// Likewise, but it takes a value and then the mask.
    LanesWithMaskLast(Meeting),
    /// Tells whether a pointer is to private memory.
    IsPrivate,
    /// Likewise, to shared memory.
    IsShared,
    /// Lets other threads run.
    Sleep,
    /// Ends the thread.
    Exit,
    /// A fence that both acquires and releases.
    Fence(Scope),
    /// A hint or a wait, which means nothing when one thread runs at a time.
    Nothing,
}

/// What a call does with a buffer resource.
#[derive(Clone, Copy)]
pub enum ResourceOp {
    Make,
    Load,
    Store,
    Update(LLVMAtomicRMWBinOp),
    CompareAndSwap,
}

/// What a barrier's arguments are, before any predicate.
#[derive(Clone, Copy)]
pub enum BarrierOperands {
    /// None that matter: it is barrier 0, for the whole block.
    Implied,
    /// The barrier's id. It is for the whole block.
    Id,
    IdAndCount,
}

/// The register that an id intrinsic of either vendor reads.
pub fn id_register(name: &str) -> Option<Register> {
    let Id { kind, axis } = Id::of_intrinsic(name)?;
    match kind {
        IdKind::Thread => Some(Register::ThreadId(axis)),
        IdKind::BlockDim => Some(Register::BlockSize(axis)),
        IdKind::Block => Some(Register::BlockId(axis)),
        IdKind::GridDim => Some(Register::GridSize(axis)),
        IdKind::Lane => Some(Register::LaneId),
        IdKind::SubgroupSize => Some(Register::WarpSize),
        IdKind::Cluster => Some(Register::ClusterId(axis)),
        IdKind::ClusterCount => Some(Register::ClusterCount(axis)),
        IdKind::ClusterBlock => Some(Register::IdInCluster(axis)),
        IdKind::ClusterSize => Some(Register::ClusterSize(axis)),
        // These are computed from the others.
        IdKind::Global | IdKind::Subgroup | IdKind::SubgroupCount => None,
    }
}
