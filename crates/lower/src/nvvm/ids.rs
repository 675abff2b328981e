//! NVIDIA has a special register for each id.

use super::Nvvm;
use crate::ids::{IdReads, Reader};
use warpbound_analysis::ranges::Range;
use warpbound_bounds::constant_range;
use warpbound_ir::Value;
use warpbound_ops::{Dialect, Id, IdKind, ids::RANGE, prelude::*};

impl IdReads for Nvvm {
    fn read<'a>(&self, reader: &Reader<'a, '_>, id: Id, range: Range) -> Value<'a> {
        let register = id.nvvm_op().expect("NVVM reads every id that is not computed");
        let range = constant_range(reader.at.context, range, 32, Dialect::Nvvm);
        reader.at.of_kind(register, &[]).optional(RANGE, range).value(reader.word())
    }

    /// No block is cut short.
    fn nominal_block_size<'a>(&self, reader: &Reader<'a, '_>, axis: usize) -> Value<'a> {
        reader.read(IdKind::BlockDim, axis)
    }

    fn own_op_calls_library(&self, _: IdKind) -> bool {
        false
    }
}
