//! A host function for a kernel of LLVM IR, so that it can be called as any other program can.

use crate::Options;
use warpbound_bounds::packed_parameters;
use warpbound_call::TAKES_BYTES;
use warpbound_ir::{Builder, DYNAMIC, Op, Value};
use warpbound_ops::{Dialect, func, gpu, prelude::*};

/// Adds a public function of the kernel's name that launches it once.
///
/// It takes the kernel's parameters, with a memref of bytes for each pointer. Three sizes of the grid follow unless the
/// options give it, and then likewise those of the block.
pub fn add(kernel: Op<'_>, options: &Options, shared_bytes: u32) {
    let context = kernel.context();
    let [device, root] = kernel.ancestors().collect::<Vec<_>>()[..] else { return };
    let name = kernel.symbol_name().unwrap_or_default();
    context.load(&[Dialect::Arith, Dialect::Func, Dialect::Memref]);

    let mut types = Vec::new();
    for parameter in packed_parameters(kernel, options.target()) {
        let ty = parameter.value.ty();
        let bytes = if parameter.is_in_place { parameter.bytes as i64 } else { DYNAMIC };
        types.push(if ty.pointer_space().is_some() {
            context.int(u8::BITS).buffer(&[bytes], None)
        } else {
            ty
        });
    }
    let own_count = types.len();
    let open_shapes = [options.grid, options.block].into_iter().filter(Option::is_none);
    types.extend(open_shapes.flat_map(|_| [context.index(); 3]));

    let function =
        func::Func::new(Builder::at_end(root.body(), kernel.location()), name, context.function(&types, &[]))
            .build();
    function.set_attr(TAKES_BYTES, context.unit());
    let block = function.body().add_block();
    let at = Builder::at_end(block, kernel.location());
    let mut arguments: Vec<_> = types.iter().map(|&ty| block.add_argument(ty, at.location)).collect();

    let mut open_sizes = arguments.split_off(own_count).into_iter();
    let mut sizes = |given: Option<[u64; 3]>| -> [Value<'_>; 3] {
        match given {
            Some(sizes) => sizes.map(|size| at.index(size as i64)),
            None => [(); 3].map(|()| open_sizes.next().expect("an argument for each open size")),
        }
    };
    let [grid_x, grid_y, grid_z] = sizes(options.grid);
    let [block_x, block_y, block_z] = sizes(options.block);
    let shared_bytes = at.int(context.int(u32::BITS), shared_bytes.into());
    let symbol = context.nested_symbol(device.symbol_name().unwrap_or_default(), name);
    gpu::LaunchFunc::new(at, grid_x, grid_y, grid_z, block_x, block_y, block_z, symbol)
        .dynamic_shared_memory_size(shared_bytes)
        .kernel_operands(&arguments)
        .build();
    func::Return::new(at, &[]).build();
}
