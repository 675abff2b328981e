//! What each op means among the threads of a launch.
//!
//! MLIR's interfaces know what an op reads and writes, what it is a view of and what it calls. They
//! do not know which threads must run it together, or whether it tells threads apart. This table
//! does, with a row for every op of `gpu`, `simt`, `nvgpu`, `nvvm`, `amdgpu` and `rocdl`, and for the
//! vendors' intrinsics. An op of any other dialect is plain sequential code.

mod amd;
mod intrinsics;
mod nvidia;
mod portable;

use crate::{Dialect, Id, IdKind, OpKind, llvm, prelude::*};
use warpbound_ir::Op;

pub use intrinsics::meaning_of_intrinsic;

/// Threads that can act as one. Smaller groups come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Group {
    Thread,
    Warp,
    Warpgroup,
    Block,
    Cluster,
}

/// Where an op may stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It means the same in a sequential program: `arith.addi`, `gpu.printf`, `gpu.alloc`.
    Sequential,
    /// It has a meaning only on a GPU, or in starting one.
    Device,
    /// We cannot say how threads should run it, for this reason, so a mapped loop may not hold it.
    Refused(&'static str),
}

/// What an op does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    /// What MLIR's interface says. If that says nothing, the op may write anything.
    AsDeclared,
    /// Nothing that the order of threads could change, whatever the interface says.
    Untouched,
    /// It completes the asynchronous accesses of the thread that runs it, and of no other.
    CompletesOwnAccesses,
}

/// One row of the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Meaning {
    /// Where it may stand.
    pub role: Role,
    /// For a collective, the threads that must all run it together.
    pub together: Option<Group>,
    /// If it tells threads apart, the largest group whose threads agree: a thread for
    /// `gpu.thread_id`, a warp for `gpu.subgroup_id`. A collective's results may always differ.
    pub varies_by: Option<Group>,
    /// What it does to memory.
    pub memory: Memory,
    /// Whether the thread that runs it stops there.
    pub ends_thread: bool,
}

/// What `op` means, apart from the ops inside it and the functions that it calls.
pub fn meaning(op: Op<'_>) -> Meaning {
    let kind = op.kind();
    if kind == OpKind::Other && GPU_DIALECTS.contains(&op.dialect()) {
        return UNKNOWN;
    }
    if let Some(call) = op.cast::<llvm::CallIntrinsic>() {
        return meaning_of_intrinsic(call.intrin());
    }
    Meaning::of_kind(kind).unwrap_or(UNKNOWN)
}

/// Whether `op` belongs to a GPU dialect and makes no sense in a sequential program.
pub fn needs_a_launch(op: Op<'_>) -> bool {
    !op.is::<llvm::CallIntrinsic>() && meaning(op).role != Role::Sequential
}

/// Whether `op` is of a dialect that mirrors LLVM, where an address may be a plain number, or of an unknown one.
pub fn is_low_level(op: Op<'_>) -> bool {
    matches!(op.dialect(), Dialect::Llvm | Dialect::Nvvm | Dialect::Rocdl | Dialect::Other)
}

/// The dialects of which every op needs a row.
pub const GPU_DIALECTS: [Dialect; 6] =
    [Dialect::Gpu, Dialect::Simt, Dialect::Nvgpu, Dialect::Nvvm, Dialect::Amdgpu, Dialect::Rocdl];

const SEQUENTIAL: Meaning = Meaning {
    role: Role::Sequential,
    together: None,
    varies_by: None,
    memory: Memory::AsDeclared,
    ends_thread: false,
};

/// Any one thread can run it for all.
const ALONE: Meaning = Meaning { role: Role::Device, ..SEQUENTIAL };
const PER_THREAD: Meaning = Meaning { varies_by: Some(Group::Thread), ..ALONE };
const PER_WARP: Meaning = Meaning { varies_by: Some(Group::Warp), ..ALONE };
const WAIT: Meaning = Meaning { memory: Memory::CompletesOwnAccesses, ..ALONE };
const EXIT: Meaning = Meaning { ends_thread: true, ..ALONE };
const WARP: Meaning = collective(Group::Warp);
const WARPGROUP: Meaning = collective(Group::Warpgroup);
const BLOCK: Meaning = collective(Group::Block);
const CLUSTER: Meaning = collective(Group::Cluster);
const UNKNOWN: Meaning = refused("Warpbound does not know which threads must run it");

const fn collective(group: Group) -> Meaning {
    Meaning { together: Some(group), ..ALONE }
}

const fn refused(reason: &'static str) -> Meaning {
    Meaning { role: Role::Refused(reason), ..ALONE }
}

impl Meaning {
    /// The row of a kind of op. `None` for an op of a GPU dialect that has none.
    pub fn of_kind(kind: OpKind) -> Option<Self> {
        let row = match kind.dialect() {
            Dialect::Gpu => portable::gpu(kind),
            Dialect::Simt => portable::simt(kind),
            Dialect::Nvgpu => nvidia::nvgpu(kind),
            Dialect::Nvvm => nvidia::nvvm(kind),
            Dialect::Amdgpu => amd::amdgpu(kind),
            Dialect::Rocdl => amd::rocdl(kind),
            _ => Some(portable::sequential(kind)),
        };
        row.or_else(|| IdKind::read_by(kind).map(Self::of_id))
    }

    fn of_id(kind: IdKind) -> Self {
        let row = match kind {
            IdKind::Thread | IdKind::Global | IdKind::Lane => PER_THREAD,
            IdKind::Subgroup => PER_WARP,
            _ => ALONE,
        };
        row.untouched()
    }

    fn of_id_intrinsic(name: &str) -> Option<Self> {
        Id::of_intrinsic(name).map(|id| Self::of_id(id.kind))
    }

    const fn untouched(self) -> Self {
        Self { memory: Memory::Untouched, ..self }
    }
}

/// Ops or intrinsics whose names begin alike and that differ only in types, shapes and modifiers.
struct Family {
    /// What follows the dialect's name.
    prefix: &'static str,
    meaning: Meaning,
}

const fn family(prefix: &'static str, meaning: Meaning) -> Family {
    Family { prefix, meaning }
}

/// The row of the first family that `name`, which lacks its dialect, belongs to.
fn by_family(families: &[Family], name: &str) -> Option<Meaning> {
    families.iter().find(|family| name.starts_with(family.prefix)).map(|family| family.meaning)
}

fn without_dialect(kind: OpKind) -> &'static str {
    &kind.name()[kind.dialect().name().len() + 1..]
}
