//! How a chip serves one request of a warp: how wide it can be, and how many sectors or passes it takes.
//!
//! | Chip | Sector | Banks |
//! |---|---|---|
//! | NVIDIA | 32 bytes | 32 |
//! | gfx8, gfx900 to gfx90a | A cache line of 64 bytes | 32 |
//! | gfx942, gfx10 to gfx120x | A cache line of 128 bytes | 32 for each wave |
//! | gfx950, gfx125x | The same | 64 |

use crate::profile::{AccessKind, MemoryKind};
use warpbound_target::{Target, Vendor, WIDEST_ACCESS};

/// The size of a bank's word. Private memory also interleaves its threads by such words.
const WORD_BYTES: u64 = 4;
const MOST_BANKS: usize = 64;

const GFX9: u32 = 90;
const GFX942: u32 = 94;
const GFX950: u32 = 95;
const GFX1250: u32 = 125;

/// What one lane touches in a request.
#[derive(Clone, Copy)]
pub struct Piece {
    pub lane: usize,
    /// In global memory its address, and elsewhere its offset in the buffer.
    pub start: u64,
    pub bytes: u64,
}

impl Piece {
    /// The numbers of the units of this size that it touches.
    fn units(self, unit_bytes: u64) -> impl Iterator<Item = u64> {
        self.start / unit_bytes..(self.start + self.bytes).div_ceil(unit_bytes)
    }
}

/// What a request costs, in sectors or in passes.
#[derive(Clone, Copy, Default)]
pub struct Transfers {
    pub taken: u64,
    pub fewest: u64,
}

/// The memories of one chip.
#[derive(Clone, Copy)]
pub struct Memories {
    pub sector_bytes: u64,
    pub banks: u64,
    lanes: u64,
    /// Whether one access can be of three words.
    has_three_words: bool,
    /// Whether a wide access of global or private memory may be misaligned.
    takes_any_address: bool,
    /// Whether the back end keeps an access of shared memory whole if its words would be misaligned too.
    keeps_misaligned_words: bool,
    /// Whether two phases of a load are served at once if the lanes read in pairs.
    joins_phases: bool,
    /// In a 16-byte load from shared memory, when each run of four among 32 lanes has its turn.
    turns_in_widest_load: [usize; 8],
}

impl Memories {
    pub fn of(target: Target) -> Self {
        let of_nvidia = Self {
            sector_bytes: 32,
            banks: 32,
            lanes: target.warp_size().into(),
            has_three_words: false,
            takes_any_address: false,
            keeps_misaligned_words: false,
            joins_phases: true,
            turns_in_widest_load: [0, 1, 2, 3, 4, 5, 6, 7],
        };
        if target.vendor() == Vendor::Nvidia {
            return of_nvidia;
        }
        let generation = target.generation();
        Self {
            sector_bytes: if generation < GFX942 { 64 } else { 128 },
            banks: if generation == GFX950 || generation >= GFX1250 { 64 } else { 32 },
            has_three_words: true,
            takes_any_address: true,
            keeps_misaligned_words: generation >= GFX9,
            joins_phases: false,
            // The first phase has lanes 0 to 3 and 20 to 23, and with 64 banks also 12 to 15 and 24 to 27.
            turns_in_widest_load: match generation {
                GFX9..GFX950 => [0, 2, 4, 6, 3, 1, 7, 5],
                GFX950 => [0, 4, 5, 1, 6, 2, 3, 7],
                _ => of_nvidia.turns_in_widest_load,
            },
            ..of_nvidia
        }
    }

    /// The bytes of the first instruction that the back end makes of an access with this alignment.
    pub fn first_piece(self, memory: MemoryKind, kind: AccessKind, bytes: u64, alignment: u64) -> u64 {
        let widest = self.widest(memory, alignment);
        // An aligned load may read a little more than it needs.
        let has_whole_words = self.has_three_words && bytes.is_multiple_of(WORD_BYTES);
        let may_grow = kind == AccessKind::Load && bytes.next_power_of_two() <= alignment;
        let wanted = if has_whole_words {
            bytes
        } else if may_grow {
            bytes.next_power_of_two()
        } else {
            1 << bytes.ilog2()
        };
        wanted.min(widest)
    }

    fn widest(self, memory: MemoryKind, alignment: u64) -> u64 {
        let takes_any_address = match memory {
            MemoryKind::Shared => alignment < WORD_BYTES && self.keeps_misaligned_words,
            MemoryKind::Global | MemoryKind::Private => self.takes_any_address,
        };
        if takes_any_address { WIDEST_ACCESS } else { WIDEST_ACCESS.min(alignment) }
    }

    /// The pieces are in the order of their lanes, and none is wider than `width`.
    pub fn transfers(self, memory: MemoryKind, kind: AccessKind, width: u64, pieces: &[Piece]) -> Transfers {
        match memory {
            MemoryKind::Global => self.sectors(pieces.to_vec()),
            MemoryKind::Private => self.sectors(self.interleaved(pieces)),
            MemoryKind::Shared => self.passes(kind, width, pieces),
        }
    }

    fn sectors(self, mut pieces: Vec<Piece>) -> Transfers {
        pieces.sort_unstable_by_key(|piece| piece.start);
        let mut taken = 0;
        let mut distinct_bytes = 0;
        // All before this address has been counted.
        let mut counted = 0;
        for piece in pieces {
            let start = piece.start.max(counted);
            let end = (piece.start + piece.bytes).max(counted);
            let first_new_sector = (start / self.sector_bytes).max(counted.div_ceil(self.sector_bytes));
            taken += end.div_ceil(self.sector_bytes) - first_new_sector;
            distinct_bytes += end - start;
            counted = end;
        }
        Transfers { taken, fewest: distinct_bytes.div_ceil(self.sector_bytes) }
    }

    /// Where the words of private memory are: first word 0 of every lane, then word 1, and so on.
    fn interleaved(self, pieces: &[Piece]) -> Vec<Piece> {
        let mut words = Vec::new();
        for &piece in pieces {
            let place = |word| (word * self.lanes + piece.lane as u64) * WORD_BYTES;
            words.extend(piece.units(WORD_BYTES).map(|word| Piece {
                start: place(word),
                bytes: WORD_BYTES,
                ..piece
            }));
        }
        words
    }

    /// The lanes are served in phases, each of as many as could fill all banks. A phase takes as many
    /// passes as its busiest bank has words. Lanes share a word in one pass, unless they update it.
    fn passes(self, kind: AccessKind, width: u64, pieces: &[Piece]) -> Transfers {
        let words_per_lane = width.next_power_of_two().div_ceil(WORD_BYTES);
        let mut lanes_per_phase = (self.banks / words_per_lane) as usize;
        if self.joins_phases && kind == AccessKind::Load && lanes_read_in_pairs(pieces) {
            lanes_per_phase *= 2;
        }
        let is_widest_load = kind == AccessKind::Load && width == WIDEST_ACCESS;
        let phase_of =
            |lane| if is_widest_load { self.turn_in_widest_load(lane) } else { lane } / lanes_per_phase;

        let mut wanted = Vec::new();
        for piece in pieces {
            wanted.extend(piece.units(WORD_BYTES).map(|word| Wanted { phase: phase_of(piece.lane), word }));
        }
        wanted.sort_unstable();
        if kind != AccessKind::Atomic {
            wanted.dedup();
        }
        let mut transfers = Transfers::default();
        for phase in wanted.chunk_by(|one, next| one.phase == next.phase) {
            let mut words_in_bank = [0; MOST_BANKS];
            for wanted in phase {
                words_in_bank[(wanted.word % self.banks) as usize] += 1;
            }
            transfers.taken += words_in_bank.into_iter().max().unwrap_or(0);
            transfers.fewest += 1;
        }
        transfers
    }

    fn turn_in_widest_load(self, lane: usize) -> usize {
        const RUN: usize = 4;
        let turns = self.turns_in_widest_load;
        let half_wave = RUN * turns.len();
        lane / half_wave * half_wave + turns[lane % half_wave / RUN] * RUN + lane % RUN
    }
}

/// A word of shared memory that some lane of a phase wants.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Wanted {
    phase: usize,
    word: u64,
}

/// NVIDIA serves two phases of a wide load at once if each lane reads what the next lane of its pair
/// does, or each what the lane two further in its four does.
fn lanes_read_in_pairs(pieces: &[Piece]) -> bool {
    let agrees = |piece: &Piece, distance: usize| {
        let partner = pieces.binary_search_by_key(&(piece.lane ^ distance), |other| other.lane);
        partner.ok().is_none_or(|index| pieces[index].start == piece.start)
    };
    [1, 2].into_iter().any(|distance| pieces.iter().all(|piece| agrees(piece, distance)))
}
