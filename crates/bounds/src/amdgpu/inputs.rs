//! The hidden inputs of an AMDGPU function, and sets of them.

use std::ops::{BitAnd, BitOr, BitOrAssign};
use warpbound_target::Target;

/// One hidden input, named as its attribute is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Input {
    WorkitemIdX,
    WorkitemIdY,
    WorkitemIdZ,
    WorkgroupIdX,
    WorkgroupIdY,
    WorkgroupIdZ,
    ClusterIdX,
    ClusterIdY,
    ClusterIdZ,
    DispatchPtr,
    DispatchId,
    LdsKernelId,
    ImplicitargPtr,
    QueuePtr,
    FlatScratchInit,
    HostcallPtr,
    MultigridSyncArg,
    HeapPtr,
    DefaultQueue,
    CompletionAction,
}

/// An input with its attribute.
struct Row {
    /// The input.
    input: Input,
    /// The attribute which says that a function does without it.
    attribute: &'static str,
}

/// In the order of [`Input`], which is the order that attributes are written in.
const ROWS: [Row; 20] = [
    Row { input: Input::WorkitemIdX, attribute: "amdgpu-no-workitem-id-x" },
    Row { input: Input::WorkitemIdY, attribute: "amdgpu-no-workitem-id-y" },
    Row { input: Input::WorkitemIdZ, attribute: "amdgpu-no-workitem-id-z" },
    Row { input: Input::WorkgroupIdX, attribute: "amdgpu-no-workgroup-id-x" },
    Row { input: Input::WorkgroupIdY, attribute: "amdgpu-no-workgroup-id-y" },
    Row { input: Input::WorkgroupIdZ, attribute: "amdgpu-no-workgroup-id-z" },
    Row { input: Input::ClusterIdX, attribute: "amdgpu-no-cluster-id-x" },
    Row { input: Input::ClusterIdY, attribute: "amdgpu-no-cluster-id-y" },
    Row { input: Input::ClusterIdZ, attribute: "amdgpu-no-cluster-id-z" },
    Row { input: Input::DispatchPtr, attribute: "amdgpu-no-dispatch-ptr" },
    Row { input: Input::DispatchId, attribute: "amdgpu-no-dispatch-id" },
    Row { input: Input::LdsKernelId, attribute: "amdgpu-no-lds-kernel-id" },
    Row { input: Input::ImplicitargPtr, attribute: "amdgpu-no-implicitarg-ptr" },
    Row { input: Input::QueuePtr, attribute: "amdgpu-no-queue-ptr" },
    Row { input: Input::FlatScratchInit, attribute: "amdgpu-no-flat-scratch-init" },
    Row { input: Input::HostcallPtr, attribute: "amdgpu-no-hostcall-ptr" },
    Row { input: Input::MultigridSyncArg, attribute: "amdgpu-no-multigrid-sync-arg" },
    Row { input: Input::HeapPtr, attribute: "amdgpu-no-heap-ptr" },
    Row { input: Input::DefaultQueue, attribute: "amdgpu-no-default-queue" },
    Row { input: Input::CompletionAction, attribute: "amdgpu-no-completion-action" },
];

impl Input {
    /// The attribute which says that a function does without it.
    pub fn attribute(self) -> &'static str {
        ROWS[self as usize].attribute
    }

    /// The input that the attribute of this name disclaims.
    pub fn disclaimed_by(attribute: &str) -> Option<Self> {
        ROWS.iter().find(|row| row.attribute == attribute).map(|row| row.input)
    }
}

/// A set of inputs.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Inputs {
    /// One for each [`Input`].
    bits: u32,
}

impl Inputs {
    pub const NONE: Self = Self { bits: 0 };
    pub const ALL: Self = Self { bits: (1 << ROWS.len()) - 1 };

    pub fn of(inputs: impl IntoIterator<Item = Input>) -> Self {
        let mut bits = 0;
        for input in inputs {
            bits |= 1 << input as u32;
        }
        Self { bits }
    }

    pub fn without(self, other: Self) -> Self {
        Self { bits: self.bits & !other.bits }
    }

    pub fn iter(self) -> impl Iterator<Item = Input> {
        ROWS.iter().map(|row| row.input).filter(move |&input| self & Self::of([input]) != Self::NONE)
    }
}

impl BitOr for Inputs {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self { bits: self.bits | other.bits }
    }
}

impl BitOrAssign for Inputs {
    fn bitor_assign(&mut self, other: Self) {
        self.bits |= other.bits;
    }
}

impl BitAnd for Inputs {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self { bits: self.bits & other.bits }
    }
}

/// The inputs that some code needs.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Needs {
    /// Some op reads these.
    pub certain: Inputs,
    /// Code that we cannot see might read these.
    pub possible: Inputs,
}

impl Needs {
    pub const NOTHING: Self = Self::certainly(Inputs::NONE);
    /// Those of code that we know nothing of.
    pub const UNKNOWN: Self = Self { certain: Inputs::NONE, possible: Inputs::ALL };

    pub const fn certainly(certain: Inputs) -> Self {
        Self { certain, possible: Inputs::NONE }
    }
}

impl BitOrAssign for Needs {
    fn bitor_assign(&mut self, other: Self) {
        self.certain |= other.certain;
        self.possible |= other.possible;
    }
}

/// What decides which inputs an op needs.
#[derive(Clone, Copy)]
pub struct Abi {
    /// The code object version.
    pub version: u32,
    /// Whether the chip is older than gfx9, and so reads from memory what later ones have in registers.
    pub is_before_gfx9: bool,
}

impl Abi {
    /// `None` for a chip that is not AMD's.
    pub fn of(target: Target) -> Option<Self> {
        const GFX9: u32 = 90;
        Some(Self { version: target.code_object_version()?, is_before_gfx9: target.generation() < GFX9 })
    }

    /// Version 5 laid the implicit arguments out anew, and moved the queue and the apertures there.
    pub fn has_version_5_layout(self) -> bool {
        self.version >= 5
    }

    /// What it takes to reach the queue.
    pub fn queue(self) -> Inputs {
        if self.has_version_5_layout() {
            Inputs::of([Input::QueuePtr, Input::ImplicitargPtr])
        } else {
            Inputs::of([Input::QueuePtr])
        }
    }

    /// What it takes to read the apertures, which are the flat addresses of shared and private memory.
    pub fn apertures(self) -> Inputs {
        Inputs::of([if self.has_version_5_layout() { Input::ImplicitargPtr } else { Input::QueuePtr }])
    }

    /// `inputs`, on a chip that is older than gfx9; and nothing on a later one.
    pub fn before_gfx9(self, inputs: Inputs) -> Inputs {
        if self.is_before_gfx9 { inputs } else { Inputs::NONE }
    }
}
