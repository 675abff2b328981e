//! What a thread can ask about itself, and what a function can declare that it never asks.

/// What a thread can ask about itself. The numbers are axes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Register {
    ThreadId(usize),
    BlockSize(usize),
    BlockId(usize),
    GridSize(usize),
    ClusterId(usize),
    ClusterCount(usize),
    IdInCluster(usize),
    ClusterSize(usize),
    LastIdInCluster(usize),
    /// The block's position in its cluster, as one number.
    RankInCluster,
    BlocksInCluster,
    LaneId,
    WarpId,
    WarpSize,
    /// A bit for each lane that is chosen, by where it lies from this one.
    LaneMask {
        below: bool,
        own: bool,
        above: bool,
    },
    /// The address of AMD's dispatch packet.
    DispatchPacket,
    /// The address of AMD's implicit arguments.
    ImplicitArguments,
}

/// A register that an AMD function can do without.
pub struct OptionalInput {
    pub register: Register,
    /// What follows `amdgpu-no-` in the attribute that says so.
    pub name: &'static str,
}

const OPTIONAL_INPUTS: &[OptionalInput] = &[
    OptionalInput { register: Register::ThreadId(0), name: "workitem-id-x" },
    OptionalInput { register: Register::ThreadId(1), name: "workitem-id-y" },
    OptionalInput { register: Register::ThreadId(2), name: "workitem-id-z" },
    OptionalInput { register: Register::BlockId(0), name: "workgroup-id-x" },
    OptionalInput { register: Register::BlockId(1), name: "workgroup-id-y" },
    OptionalInput { register: Register::BlockId(2), name: "workgroup-id-z" },
    OptionalInput { register: Register::ClusterId(0), name: "cluster-id-x" },
    OptionalInput { register: Register::ClusterId(1), name: "cluster-id-y" },
    OptionalInput { register: Register::ClusterId(2), name: "cluster-id-z" },
    OptionalInput { register: Register::DispatchPacket, name: "dispatch-ptr" },
    OptionalInput { register: Register::ImplicitArguments, name: "implicitarg-ptr" },
];

/// The inputs that a function does without.
#[derive(Clone, Copy, Default)]
pub struct Disclaimed {
    /// One for each of [`OPTIONAL_INPUTS`].
    pub bits: u64,
}

impl Disclaimed {
    /// The inputs that pass a test.
    pub fn those(is_disclaimed: impl Fn(&OptionalInput) -> bool) -> Self {
        let mut bits = 0;
        for (bit, input) in OPTIONAL_INPUTS.iter().enumerate() {
            if is_disclaimed(input) {
                bits |= 1 << bit;
            }
        }
        Self { bits }
    }

    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self { bits: self.bits | other.bits }
    }

    /// The name under which a register is disclaimed, if it is.
    #[inline]
    pub fn name_of(self, register: Register) -> Option<&'static str> {
        if self.bits == 0 {
            return None;
        }
        let bit = OPTIONAL_INPUTS.iter().position(|input| input.register == register)?;
        (self.bits & (1 << bit) != 0).then_some(OPTIONAL_INPUTS[bit].name)
    }
}
