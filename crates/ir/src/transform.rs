//! Calls from the `transform.wb` ops into Rust.

use crate::{
    Context, Diagnostic, Failed, Op, Root,
    edit::{Editing, with_stack},
    ffi::{call, string_ref},
    guarded,
};
use mlir_sys::MlirOperation;
use std::{ffi::c_void, sync::OnceLock};
use warpbound_dialects::ffi::{
    wbTransformAddError, wbTransformAddNote, wbTransformAddResult, wbTransformLibrary,
};

/// Applies a transform op to its payload. Errors are silenceable,
/// so they must leave the payload as it was.
pub type Handler = for<'a> fn(Op<'a>, &[Op<'a>]) -> Result<Applied<'a>, Vec<Diagnostic<'a>>>;

/// What a transform op that accepts its payload gives.
pub enum Applied<'a> {
    /// Its work is done, and these ops are its result.
    Done(Vec<Op<'a>>),
    /// Its work runs passes, and so must wait until no handle is left.
    Rewrite {
        /// What it works on, which is also its result.
        module: Op<'a>,
        /// A failure of this is definite.
        work: Rewrite,
    },
}

/// Work that needs exclusive access to a module.
pub type Rewrite = Box<dyn FnOnce(&mut Root<'_>) -> Result<(), Failed>>;

static HANDLER: OnceLock<Handler> = OnceLock::new();

/// Says what the `transform.wb` ops do. The first call counts.
pub fn set_handler(handler: Handler) {
    HANDLER.get_or_init(|| handler);
}

pub(crate) unsafe extern "C" fn apply(
    op: MlirOperation,
    targets: *const MlirOperation,
    count: usize,
    outcome: *mut c_void,
) -> bool {
    let op = Op::expect(op);
    let work = || {
        let editing = Editing::begin();
        // SAFETY: the interpreter passes `count` live ops.
        let targets: Vec<_> = (0..count).map(|i| Op::expect(unsafe { *targets.add(i) })).collect();
        let handler = HANDLER.get().ok_or_else(|| op.error("Warpbound's passes are not registered"))?;
        match with_stack(|| handler(op, &targets)) {
            Ok(Applied::Done(results)) => {
                results.iter().for_each(|result| call!(wbTransformAddResult(outcome, result.raw)));
            }
            Ok(Applied::Rewrite { module, work }) => {
                drop(editing);
                // SAFETY: `work` can hold no handle, and the interpreter waits for this op.
                work(&mut unsafe { Root::from_raw(module.raw) })?;
                call!(wbTransformAddResult(outcome, module.raw));
            }
            Err(errors) => {
                for Diagnostic { main, notes } in errors {
                    call!(wbTransformAddError(outcome, main.location.raw, string_ref(&main.text)));
                    for note in notes {
                        call!(wbTransformAddNote(outcome, note.location.raw, string_ref(&note.text)));
                    }
                }
            }
        }
        Ok(())
    };
    guarded(op.location(), work).is_ok()
}

impl Root<'_> {
    /// Applies the sequence that `find_entry` picks from a verified script that lies outside this op.
    pub fn apply_sequence(
        &mut self,
        script: &mut Root<'_>,
        find_entry: impl for<'a> FnOnce(Op<'a>) -> Result<Op<'a>, Failed>,
    ) -> Result<(), Failed> {
        let entry = script.edit(|script| find_entry(script).map(Op::to_raw))?;
        let module = script.raw;
        let payload = self.raw;
        let options = call!(mlirTransformOptionsCreate());
        let outcome = with_stack(|| call!(mlirTransformApplyNamedSequence(payload, entry, module, options)));
        call!(mlirTransformOptionsDestroy(options));
        (outcome.value != 0).then_some(()).ok_or(Failed)
    }
}

impl<'a> Context<'a> {
    /// The module of scripts that `--transform-preload-library` loaded.
    pub fn transform_library(self) -> Option<Op<'a>> {
        Op::wrap(call!(wbTransformLibrary(self.raw)))
    }
}
