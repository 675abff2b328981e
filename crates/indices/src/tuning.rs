//! What the best index code depends on, for each vendor.

use warpbound_target::{Target, Vendor};

/// How one vendor's chips and back end want their index code.
#[derive(Clone, Copy)]
pub struct Tuning {
    /// What the 32-bit offset of an access should count.
    pub offset_unit: OffsetUnit,
    /// How many bytes the immediate field of an access reaches, outside shared memory.
    pub immediate_bytes: i128,
    /// The same in shared memory.
    pub shared_immediate_bytes: i128,
    /// If the high half of a product that differs between threads is slow for wider operands, the
    /// widest for which it is not.
    pub fast_multiply_bits: Option<u32>,
    /// If a long loop whose counter is an index must stay 64-bit, the most turns of a short one.
    pub most_narrow_turns: Option<i128>,
    /// Whether a wide access to global memory needs only the alignment of its elements.
    pub has_unaligned_wide_accesses: bool,
    /// LLVM's address space for `#gpu.address_space<private>`, as stock's conversions choose it.
    pub private_space: u32,
}

/// What an offset from a pointer counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OffsetUnit {
    Elements,
    Bytes,
}

/// No immediate field is taken to reach further.
pub const MOST_IMMEDIATE_BYTES: i128 = 1 << 20;

const NVIDIA: Tuning = Tuning {
    // A multiply-add scales an index for free.
    offset_unit: OffsetUnit::Elements,
    immediate_bytes: MOST_IMMEDIATE_BYTES,
    shared_immediate_bytes: MOST_IMMEDIATE_BYTES,
    fast_multiply_bits: None,
    // LLVM folds a narrow counter into the 64-bit pointers that step with it, and ptxas then no
    // longer sees how long the loop is and stops unrolling it.
    most_narrow_turns: Some(32),
    has_unaligned_wide_accesses: false,
    private_space: 0,
};

const AMD: Tuning = Tuning {
    // Loads take a 32-bit byte offset.
    offset_unit: OffsetUnit::Bytes,
    immediate_bytes: 1 << 11,
    shared_immediate_bytes: MOST_IMMEDIATE_BYTES,
    fast_multiply_bits: Some(24),
    most_narrow_turns: None,
    has_unaligned_wide_accesses: true,
    private_space: 5,
};

impl Tuning {
    pub fn of(target: Target) -> Self {
        match target.vendor() {
            Vendor::Nvidia => NVIDIA,
            Vendor::Amd => AMD,
            other => unreachable!("{other} has no tuning for index code"),
        }
    }
}
