//! The constants of AMDGPU's DPP, `ds.swizzle` and `permlane` intrinsics.

use crate::{
    instrument::ir::Value,
    tables::{Exchange, Missing, Pattern},
};

/// All five bits that [`Pattern::Bits`] works on.
const IN_HALF: u8 = 0b1_1111;
/// The one of those that tells two rows apart.
const ROW_BIT: u8 = 0b1_0000;

/// What the intrinsic does whose name has these parts after `llvm.amdgcn`.
pub fn exchange(parts: &[&str], arguments: &[Value]) -> Option<Exchange> {
    let constant = |position: usize| arguments.get(position)?.constant();
    let flag = |position| Some(constant(position)? != 0);
    let zero_or_kept = |position| Some(if flag(position)? { Missing::Zero } else { Missing::Kept });
    // Two flags follow each other: whether to fetch from absent lanes, and else whether to take zero.
    let missing =
        |position| if flag(position)? { Some(Missing::Fetched) } else { zero_or_kept(position + 1) };
    Some(match parts {
        ["update", "dpp", ..] => Exchange::Update {
            pattern: dpp_pattern(constant(2)?)?,
            rows: constant(3)? as u8,
            banks: constant(4)? as u8,
            missing: zero_or_kept(5)?,
        },
        ["ds", "swizzle"] => Exchange::Swizzle(swizzle_pattern(constant(1)?)?),
        ["permlane16", "swap"] => Exchange::Swap { group: 16, missing: missing(2)? },
        ["permlane32", "swap"] => Exchange::Swap { group: 32, missing: missing(2)? },
        ["permlane16" | "permlanex16", "var"] => return None,
        ["permlane16", ..] => Exchange::Select { crosses: false, missing: missing(4)? },
        ["permlanex16", ..] => Exchange::Select { crosses: true, missing: missing(4)? },
        _ => return None,
    })
}

/// A shift "left" moves values to lower lanes.
fn dpp_pattern(control: i64) -> Option<Pattern> {
    let count = (control & 0xF) as u8;
    let flipped = |xor| Pattern::Bits { and: IN_HALF, or: 0, xor };
    Some(match control {
        0x000..=0x0FF => Pattern::InBank(control as u8),
        0x101..=0x10F => Pattern::ShiftRow(count as i8),
        0x111..=0x11F => Pattern::ShiftRow(-(count as i8)),
        0x121..=0x12F => Pattern::RotateRow(-(count as i8)),
        0x130 => Pattern::ShiftWave(1),
        0x134 => Pattern::RotateWave(1),
        0x138 => Pattern::ShiftWave(-1),
        0x13C => Pattern::RotateWave(-1),
        // The mirrors of a row, and of each of its halves.
        0x140 => flipped(15),
        0x141 => flipped(7),
        0x142 => Pattern::EndOfRowBefore,
        0x143 => Pattern::EndOfLowerHalf,
        // One lane of a row goes to all of it.
        0x150..=0x15F => Pattern::Bits { and: ROW_BIT, or: count, xor: 0 },
        0x160..=0x16F => flipped(count),
        _ => return None,
    })
}

/// The modes above these rotate, or shuffle for an FFT.
fn swizzle_pattern(offset: i64) -> Option<Pattern> {
    let field = |index: u32| (offset >> (5 * index)) as u8 & IN_HALF;
    match offset {
        0x0000..=0x7FFF => Some(Pattern::Bits { and: field(0), or: field(1), xor: field(2) }),
        0x8000..=0x80FF => Some(Pattern::InBank(offset as u8)),
        _ => None,
    }
}
