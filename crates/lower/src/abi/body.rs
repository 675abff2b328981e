//! Moves the code of a function into the `llvm.func` that replaces it.

use super::descriptor::Descriptor;
use warpbound_ir::{Builder, Op, Type};
use warpbound_ops::{llvm, prelude::*};

/// The place before a function's own code, where its arguments and buffers are set up.
///
/// The first op may be replaced on the way, so a placeholder keeps the place until [`Self::close`].
#[must_use]
pub struct Prologue<'a> {
    placeholder: Op<'a>,
}

impl<'a> Prologue<'a> {
    /// Inserts at its end.
    pub fn builder(&self) -> Builder<'a> {
        Builder::before(self.placeholder)
    }

    /// Gives up the place.
    pub fn close(self) {
        self.placeholder.erase();
    }
}

/// Moves the code of `old` into `function`. Each of the first arguments of `old` is replaced by
/// parameters, whose types are the matching item of `parameter_types`.
pub fn move_body<'a>(
    old: Op<'a>,
    function: llvm::Func<'a>,
    parameter_types: &[Vec<Type<'a>>],
) -> Prologue<'a> {
    let old_entry = old.body();
    let entry = function.body().add_block();
    for op in old_entry.ops() {
        entry.append(op);
    }
    for block in old_entry.region().blocks().into_iter().skip(1).rev() {
        block.move_after(entry);
    }

    let start = Builder::at_start(entry, old.location());
    let prologue = Prologue { placeholder: *llvm::MlirPoison::new(start, start.context.int(1)).build() };
    for (argument, types) in old_entry.arguments().into_iter().zip(parameter_types) {
        let parameters: Vec<_> =
            types.iter().map(|&ty| entry.add_argument(ty, argument.location())).collect();
        match argument.ty().memref() {
            Some(ty) => Descriptor::new(ty, &parameters).replace(argument, prologue.builder()),
            None => argument.replace_with(prologue.builder().bridge(parameters[0], argument.ty())),
        }
    }
    prologue
}
