//! AMD's ways for each lane to read a register of another, whose number follows from its own.
//!
//! A wave falls into *rows* of 16 lanes, and a row into *banks* of four.

/// An exchange, with the constants that its call has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exchange {
    /// DPP. Takes the value to keep, and the value to give.
    Update {
        pattern: Pattern,
        /// A bit for each row whose lanes take part. The others keep their value.
        rows: u8,
        /// Likewise for the banks of each row.
        banks: u8,
        missing: Missing,
    },
    /// `ds_swizzle`. Takes a value. A lane whose source is absent gets zero.
    Swizzle(Pattern),
    /// `permlane16` and `permlanex16`. Takes the value to keep, the value to give, and two words with
    /// four bits for each lane of a row: the lane to read there, or in the other row of its pair.
    Select { crosses: bool, missing: Missing },
    /// `permlane16.swap` and `permlane32.swap`. Takes two values, and gives both. In each pair of groups
    /// of this many lanes, the first value of the upper changes places with the second of the lower.
    Swap { group: u8, missing: Missing },
}

/// What a lane gets whose source takes no part, or does not exist.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Missing {
    /// What it had.
    Kept,
    Zero,
    /// Whatever that lane's register holds, which the program does not say.
    Fetched,
}

/// Which lane each lane reads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pattern {
    /// Two bits for each lane of a bank name a lane of that bank.
    InBank(u8),
    /// The one that is this much higher, if it is in the same row.
    ShiftRow(i8),
    /// Likewise, but around the row.
    RotateRow(i8),
    /// The one that is this much higher, if the wave has it.
    ShiftWave(i8),
    /// Likewise, but around the wave.
    RotateWave(i8),
    /// The low five bits of its own number go through these, in order.
    Bits { and: u8, or: u8, xor: u8 },
    /// The last of the row before.
    EndOfRowBefore,
    /// Lane 31, for the upper half of the wave.
    EndOfLowerHalf,
}
