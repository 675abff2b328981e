//! What code promises about its own values.

/// The `count` integers from `first` up, wrapping at `bits`.
pub struct ValueRange {
    /// What gives the value, for a message.
    pub name: String,
    /// Sign-extended.
    pub first: i64,
    pub count: u64,
    /// From 1 to 64.
    pub bits: u32,
}

/// An integer instruction with a flag. A `zext` has `nneg`, an `or` has `disjoint`, and any other
/// has one or both of `wrap`.
#[derive(Clone, Copy)]
pub struct FlaggedOp {
    pub op: Arithmetic,
    pub wrap: WrapFlags,
    /// The width of its operands, from 1 to 64.
    pub bits: u32,
    /// The width of its result, likewise.
    pub result_bits: u32,
}

/// The integer instructions that can have flags.
#[derive(Clone, Copy)]
pub enum Arithmetic {
    Add,
    Sub,
    Mul,
    Shl,
    Trunc,
    Zext,
    Or,
}

impl Arithmetic {
    /// As in LLVM IR.
    pub fn name(self) -> &'static str {
        match self {
            Self::Add => "add",
            Self::Sub => "sub",
            Self::Mul => "mul",
            Self::Shl => "shl",
            Self::Trunc => "trunc",
            Self::Zext => "zext",
            Self::Or => "or",
        }
    }

    /// Whether it has one operand, and not two.
    pub fn is_cast(self) -> bool {
        matches!(self, Self::Trunc | Self::Zext)
    }
}

/// The promises that a result is exact.
#[derive(Clone, Copy, Default)]
pub struct WrapFlags {
    /// With the operands taken as unsigned.
    pub nuw: bool,
    /// With the operands taken as signed.
    pub nsw: bool,
}

/// The promises of a `getelementptr`.
#[derive(Clone, Copy)]
pub struct StepFlags {
    /// It starts and ends in one buffer.
    pub in_bounds: bool,
    /// It does not go backwards.
    pub nuw: bool,
}
