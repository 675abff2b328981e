//! The alignment that tiles in shared memory need, which their types do not ask for.

use crate::finish::is_dynamic_shared;
use warpbound_analysis::nvgpu_types::TensorMapType;
use warpbound_ir::{Op, Symbols, Value};
use warpbound_ops::{OpKind, Typed, llvm, prelude::*};
use warpbound_target::matrix::warpgroup::{Swizzle, TILE_ALIGNMENT};

/// A memref that TMA or `wgmma` works on.
pub struct Tile<'a> {
    pub memref: Value<'a>,
    /// What its address must be a multiple of.
    pub alignment: i64,
}

impl<'a> Tile<'a> {
    /// The one that an op takes, if any.
    pub fn of(op: Op<'a>) -> Option<Self> {
        let (memref, map) = match op.typed() {
            Typed::NvgpuTmaAsyncLoad(load) => (load.dst(), load.tensor_map_descriptor()),
            Typed::NvgpuTmaAsyncStore(store) => (store.src(), store.tensor_map_descriptor()),
            Typed::NvgpuWarpgroupGenerateDescriptor(describe) => (describe.tensor(), describe.tensor_map()),
            _ => return None,
        };
        let swizzle = Swizzle::numbered(TensorMapType::of(map.ty())?.swizzle.number())?;
        Some(Self { memref, alignment: swizzle.period().max(TILE_ALIGNMENT) as i64 })
    }
}

/// Lets dynamic shared memory start with any swizzle's pattern, in a lowered module that has tiles.
pub fn align_dynamic_shared(device: Op<'_>) {
    let alignment = Swizzle::Bytes128.period() as i64;
    let mut globals: Vec<_> =
        device.body().ops().into_iter().filter_map(Op::cast::<llvm::MlirGlobal>).collect();
    globals.retain(|&global| is_dynamic_shared(global) && global.alignment().unwrap_or(1) < alignment);
    if globals.is_empty() || !device.any(uses_tile) {
        return;
    }
    let mut symbols = Symbols::of(device);
    for global in globals {
        global.set_alignment(alignment);
        // Linking merges declarations of one name, so that must say the alignment.
        let old_name = global.sym_name();
        let new_name = symbols.define(*global, &format!("{old_name}_{alignment}"));
        for address in device.find_all::<llvm::MlirAddressof>() {
            if address.global_name() == old_name {
                address.set_attr(llvm::MlirAddressof::GLOBAL_NAME, device.context().symbol(new_name));
            }
        }
    }
}

fn uses_tile(op: Op<'_>) -> bool {
    use OpKind::*;
    match op.cast::<llvm::InlineAsm>() {
        Some(assembly) => [".bulk.tensor.", "wgmma."].iter().any(|part| assembly.asm_string().contains(part)),
        None => matches!(
            op.kind(),
            NvvmCpAsyncBulkTensorSharedClusterGlobal
                | NvvmCpAsyncBulkTensorGlobalSharedCta
                | NvvmCpAsyncBulkTensorReduce
        ),
    }
}
