//! The buffers that mapping has not placed: those of device functions and hand-written kernels.

use super::{
    buffer::{Buffer, Storage},
    reuse::wait_for_earlier_users,
};
use crate::launch::Kernel;
use warpbound_analysis::{
    effects::{Summaries, is_allocation},
    ranges::Facts,
};
use warpbound_ir::{Diagnostic, Op, Symbols};
use warpbound_ops::{Space, gpu, memref, prelude::*};

/// Gives every buffer of a `gpu.module` its place: shared if its type says so and threads can
/// share it, else private.
pub fn legalize_device_buffers(module: Op<'_>) -> Vec<Diagnostic<'_>> {
    let mut placer = Placer { module, summaries: Summaries::default(), symbols: None, errors: Vec::new() };
    for op in module.body().ops() {
        if op.is_function() {
            placer.place_buffers_of(op);
        }
    }
    placer.errors
}

/// The work on one module.
struct Placer<'a> {
    module: Op<'a>,
    summaries: Summaries<'a>,
    /// The module's symbols, read when the first shared global is added.
    symbols: Option<Symbols<'a>>,
    errors: Vec<Diagnostic<'a>>,
}

impl<'a> Placer<'a> {
    fn place_buffers_of(&mut self, function: Op<'a>) {
        let mut allocations = Vec::new();
        for op in function.find(|op| is_allocation(op) || op.is::<memref::Dealloc>()) {
            if is_allocation(op) {
                allocations.push(op);
            } else {
                op.erase();
            }
        }
        if allocations.is_empty() {
            return;
        }
        // Threads that never meet in a function call it one by one, and each call needs its own buffer.
        let can_share = function.is_kernel() || self.summaries.within(function).collective.is_some();
        let mut facts = Facts::of(function);
        for op in allocations {
            let outcome = Buffer::read(op, &mut facts, &mut self.summaries).and_then(|buffer| {
                let is_shared = can_share && buffer.space() == Space::Workgroup;
                self.place(&buffer, if is_shared { Storage::Shared } else { Storage::Private }, function)
            });
            if let Err(error) = outcome {
                self.errors.push(error);
            }
        }
    }

    fn place(
        &mut self,
        buffer: &Buffer<'a>,
        storage: Storage,
        function: Op<'a>,
    ) -> Result<(), Diagnostic<'a>> {
        buffer.check_fits(storage)?;
        if storage == Storage::Private {
            buffer.move_to_private(function);
            return Ok(());
        }
        if !function.is_kernel() && self.summaries.functions_called_from(&[function]).contains(&function) {
            return Err(buffer.op.error(
                "each call needs its own copy of this workgroup buffer, but the function calls itself, \
                and shared memory has no stack: pass the buffer in",
            ));
        }
        let is_made_once = function.is_kernel() && buffer.op.block() == Some(function.body());
        if !is_made_once {
            wait_for_earlier_users(buffer.op, &mut self.summaries);
        }
        if function.is::<gpu::Func>() {
            buffer.move_to_shared(Kernel::of(function), None);
        } else {
            let symbols = self.symbols.get_or_insert_with(|| Symbols::of(self.module));
            buffer.move_to_shared_global(function, symbols);
        }
        Ok(())
    }
}
