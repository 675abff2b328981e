//! Running stock's passes.

use crate::{
    Context, Failed,
    edit::with_stack,
    ffi::{call, printed, string_ref},
};
use mlir_sys::{MlirOperation, MlirPassManager};

/// A pass manager that leaves verifying to its caller.
pub(crate) struct Manager {
    raw: MlirPassManager,
}

impl Manager {
    /// `anchor` is the name of the op that it will run on.
    pub(crate) fn new(context: Context<'_>, anchor: &str, pipeline: &str) -> Result<Self, String> {
        let manager = Self { raw: call!(mlirPassManagerCreateOnOperation(context.raw, string_ref(anchor))) };
        call!(mlirPassManagerEnableVerifier(manager.raw, false));
        let passes = call!(mlirPassManagerGetAsOpPassManager(manager.raw));
        let mut parsed = false;
        let error = printed(|sink, data| {
            parsed = call!(mlirOpPassManagerAddPipeline(passes, string_ref(pipeline), sink, data)).value != 0
        });
        if parsed { Ok(manager) } else { Err(error) }
    }

    /// Loads the dialects that its passes create ops of. Not while other threads use the context.
    pub(crate) fn load_dialects(&self) {
        call!(wbLoadDependentDialects(self.raw));
    }

    pub(crate) fn run(&self, op: MlirOperation) -> Result<(), Failed> {
        let outcome = with_stack(|| call!(mlirPassManagerRunOnOp(self.raw, op)));
        if outcome.value != 0 { Ok(()) } else { Err(Failed) }
    }
}

impl Drop for Manager {
    fn drop(&mut self) {
        call!(mlirPassManagerDestroy(self.raw));
    }
}
