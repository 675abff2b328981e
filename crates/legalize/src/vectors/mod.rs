//! Vector ops that stock's passes get wrong, crash on or leave, in terms of those that they lower.

mod masks;
mod parts;
mod positions;
mod reductions;
mod scans;
mod transfers;

use warpbound_ir::Op;
use warpbound_ops::{Dialect, Typed, prelude::*};

/// Sends each vector op to its rewrite. Must come before any stock pass.
pub fn mend(root: Op<'_>) {
    for op in root.find(|op| op.dialect() == Dialect::Vector) {
        match op.typed() {
            Typed::VectorContract(contraction) => reductions::widen_factors(contraction),
            Typed::VectorExtract(extract) => positions::choose_extracted_row(extract),
            Typed::VectorInsert(insert) => positions::choose_inserted_row(insert),
            Typed::VectorReduction(reduction) => reductions::unmask(reduction),
            Typed::VectorScan(scan) => scans::unroll(scan),
            Typed::VectorShuffle(shuffle) => positions::define_poison_rows(shuffle),
            Typed::VectorTransferRead(read) => transfers::read_by_elements(read),
            Typed::VectorTransferWrite(write) => transfers::write_by_elements(write),
            _ => {}
        }
    }
}
