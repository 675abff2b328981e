//! Vector ops that stock's passes get wrong, crash on or leave, in terms of those that they lower.

mod accesses;
mod contractions;
mod layouts;
mod masks;
mod parts;
mod positions;
mod reductions;
mod scans;
mod transfers;

pub use layouts::is_padded;

use warpbound_ir::{Diagnostic, Op};
use warpbound_ops::{Dialect, OpKind, Typed, prelude::*};

/// Sends each vector op to its rewrite, and gives an error for each that has none. Must come before any
/// stock pass.
pub fn mend(root: Op<'_>) -> Vec<Diagnostic<'_>> {
    root.find(is_vector_op).into_iter().filter_map(|op| rewrite(op).err()).collect()
}

fn is_vector_op(op: Op<'_>) -> bool {
    let kind = op.kind();
    kind.dialect() == Dialect::Vector || matches!(kind, OpKind::AffineVectorLoad | OpKind::AffineVectorStore)
}

fn rewrite(op: Op<'_>) -> Result<(), Diagnostic<'_>> {
    match op.typed() {
        Typed::VectorContract(contraction) => {
            reductions::widen_factors(contraction);
            contractions::unroll(contraction)?;
        }
        Typed::VectorExtract(extract) => positions::choose_extracted_row(extract),
        Typed::VectorGather(gather) => accesses::split(accesses::unmask(gather))?,
        Typed::VectorInsert(insert) => positions::choose_inserted_row(insert),
        Typed::VectorReduction(reduction) => reductions::unmask(reduction),
        Typed::VectorScan(scan) => scans::unroll(scan),
        Typed::VectorShuffle(shuffle) => positions::define_poison_rows(shuffle),
        Typed::VectorTransferRead(read) => transfers::read_by_elements(read),
        Typed::VectorTransferWrite(write) => transfers::write_by_elements(write),
        _ => accesses::split(op)?,
    }
    Ok(())
}
