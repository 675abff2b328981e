//! What each lane gets from one of AMD's exchanges.

use super::lane_ops::{Group, UNDEFINED};
use crate::tables::{Exchange, Missing, Pattern};

const BANK: usize = 4;
const ROW: usize = 16;
const HALF: usize = 32;

/// Where a lane's value comes from.
enum Source {
    Lane(usize),
    /// From beyond the end of its row or wave.
    Outside,
    /// AMD's manuals do not say.
    Unspecified,
}

impl Group<'_> {
    /// The answer for a lane that takes part.
    pub(super) fn exchange(&self, exchange: Exchange, lane: usize) -> u64 {
        let [kept, second] = self.operands(lane);
        match exchange {
            Exchange::Update { pattern, rows, banks, missing } => {
                let is_enabled = (rows >> (lane / ROW)) & (banks >> (lane % ROW / BANK)) & 1 != 0;
                if is_enabled {
                    self.fetch(pattern.source(lane, self.warp_size), 1, missing, kept)
                } else {
                    kept
                }
            }
            Exchange::Swizzle(pattern) => {
                self.fetch(pattern.source(lane, self.warp_size), 0, Missing::Zero, kept)
            }
            Exchange::Select { crosses, missing } => {
                let [_, _, low, high] = self.operands(lane);
                let selected = ((high << u32::BITS | low) >> (4 * (lane % ROW))) as usize % ROW;
                let row_start = (lane - lane % ROW) ^ if crosses { ROW } else { 0 };
                self.fetch(Source::Lane(row_start + selected), 1, missing, kept)
            }
            Exchange::Swap { group, missing } => {
                let partner = Source::Lane(lane ^ usize::from(group));
                let [first, second] = if lane & usize::from(group) != 0 {
                    [self.fetch(partner, 1, missing, kept), second]
                } else {
                    [kept, self.fetch(partner, 0, missing, second)]
                };
                second << u32::BITS | first
            }
        }
    }

    /// One of the two first operands of a source.
    fn fetch(&self, source: Source, operand: usize, missing: Missing, kept: u64) -> u64 {
        match (source, missing) {
            (Source::Lane(lane), _) if self.takes_part(lane) => self.operands::<2>(lane)[operand],
            (Source::Unspecified, _) | (_, Missing::Fetched) => UNDEFINED,
            (_, Missing::Kept) => kept,
            (_, Missing::Zero) => 0,
        }
    }
}

impl Pattern {
    fn source(self, lane: usize, warp_size: usize) -> Source {
        let shifted = |distance: i8, group: usize| match (lane % group).checked_add_signed(distance.into()) {
            Some(position) if position < group => Source::Lane(lane - lane % group + position),
            _ => Source::Outside,
        };
        let rotated = |distance: i8, group: usize| {
            Source::Lane(lane - lane % group + lane.wrapping_add_signed(distance.into()) % group)
        };
        match self {
            Self::InBank(choices) => {
                let position = lane % BANK;
                Source::Lane(lane - position + usize::from(choices >> (2 * position)) % BANK)
            }
            Self::ShiftRow(distance) => shifted(distance, ROW),
            Self::RotateRow(distance) => rotated(distance, ROW),
            Self::ShiftWave(distance) => shifted(distance, warp_size),
            Self::RotateWave(distance) => rotated(distance, warp_size),
            Self::Bits { and, or, xor } => {
                let position = lane % HALF;
                Source::Lane(lane - position + usize::from((position as u8 & and | or) ^ xor))
            }
            Self::EndOfRowBefore if lane >= ROW => Source::Lane(lane - lane % ROW - 1),
            Self::EndOfLowerHalf if lane >= HALF => Source::Lane(HALF - 1),
            Self::EndOfRowBefore | Self::EndOfLowerHalf => Source::Unspecified,
        }
    }
}
