//! Reads a lane at a fixed distance without an address: by a modifier of a move (DPP) where a pattern fits, which
//! takes no trip through the LDS unit, and else by `ds_swizzle`.

use crate::lanes::Site;
use warpbound_ir::Value;
use warpbound_ops::prelude::*;

/// The lanes of a quad, and of a row.
const QUAD: i64 = 4;
const ROW: i64 = 16;

/// DPP's patterns, to each of which its amount is added.
const ROTATE_ROW_RIGHT: i64 = 0x120;
const XOR_IN_ROW: i64 = 0x160;
const FIRST_WITH_XOR_IN_ROW: u32 = 100;
/// As a mask of rows or of banks.
const ALL_FOUR: i64 = 0xf;

/// A swizzle's pattern has five bits each to `and`, `or` and `xor` the lane's id with.
const KEEP_ALL_BITS: i64 = 0x1f;
const XOR_SHIFT: i64 = 10;

/// The `word` that the lane has whose id is this one's xor `distance`, which is below 32.
pub fn read_partner<'a>(site: Site<'a>, word: Value<'a>, distance: i64) -> Value<'a> {
    let pattern = match distance {
        // Two bits name the source of each lane of a quad.
        0..QUAD => (0..QUAD).map(|lane| (lane ^ distance) << (2 * lane)).sum(),
        QUAD..ROW if site.target.generation() >= FIRST_WITH_XOR_IN_ROW => XOR_IN_ROW + distance,
        _ if distance == ROW / 2 => ROTATE_ROW_RIGHT + distance,
        _ => {
            return site
                .call("llvm.amdgcn.ds.swizzle", &[word, site.int(distance << XOR_SHIFT | KEEP_ALL_BITS)]);
        }
    };
    let zero_if_absent = site.at.int(site.at.context.int(1), 1);
    let all = site.int(ALL_FOUR);
    site.call("llvm.amdgcn.update.dpp", &[site.int(0), word, site.int(pattern), all, all, zero_if_absent])
}
