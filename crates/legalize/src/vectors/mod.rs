//! Vector ops that stock's passes get wrong, crash on or leave, in terms of those that they lower.

mod accesses;
mod combinations;
mod interleaves;
mod layouts;
mod masks;
mod parts;
mod positions;
mod prints;
mod reductions;
mod scans;
mod transfers;

pub use combinations::keep_fused;
pub use layouts::is_padded;
pub use parts::{all_positions, constant_position, extract, insert, shape_of};

use crate::numbers::is_small_float;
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
            reductions::widen_factors(contraction)?;
            combinations::expand_contraction(contraction);
        }
        Typed::VectorDeinterleave(split) => interleaves::split_by_shuffles(split),
        Typed::VectorExtract(extract) => positions::choose_extracted_row(extract),
        // Wider floats are left to a chip's back end, since most always fuse them.
        Typed::VectorFma(product) if product.result().ty().scalar().float_bits() < Some(u32::BITS) => {
            keep_fused(product)
        }
        Typed::VectorGather(gather) => accesses::split(accesses::unmask(gather))?,
        Typed::VectorInsert(insert) => positions::choose_inserted_row(insert),
        Typed::VectorMultiReduction(reduction) => combinations::expand_multi_reduction(reduction),
        Typed::VectorOuterproduct(product) => combinations::expand_outer_product(product),
        Typed::VectorPrint(print) => prints::print_by_format(print)?,
        Typed::VectorReduction(reduction) if is_small_float(reduction.dest()) => {
            reductions::unroll(reduction)
        }
        Typed::VectorReduction(reduction) => reductions::unmask(reduction),
        Typed::VectorScan(scan) => scans::unroll(scan),
        Typed::VectorShuffle(shuffle) => positions::define_poison_rows(shuffle),
        Typed::VectorTransferRead(read) => transfers::read_by_elements(read),
        Typed::VectorTransferWrite(write) => transfers::write_by_elements(write),
        _ => accesses::split(op)?,
    }
    Ok(())
}
