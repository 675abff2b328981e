//! Exclusive access to IR.

use crate::{
    Failed, Op,
    edit::{Editing, with_stack},
    ffi::{call, printed},
    guarded,
    manager::Manager,
};
use melior::ir::Module;
use mlir_sys::MlirOperation;
use std::marker::PhantomData;

/// Whether printed IR says where each op came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Locations {
    /// It does.
    Shown,
    /// It does not.
    Hidden,
}

/// Exclusive access to an op and all inside it.
pub struct Root<'r> {
    pub(crate) raw: MlirOperation,
    _borrow: PhantomData<&'r mut ()>,
}

impl<'r> Root<'r> {
    /// Access to a whole module.
    pub fn of(module: &'r mut Module<'_>) -> Self {
        Self { raw: module.as_operation().to_raw(), _borrow: PhantomData }
    }

    /// # Safety
    /// Nothing else may use the op while the root lives.
    pub(crate) unsafe fn from_raw(raw: MlirOperation) -> Self {
        Self { raw, _borrow: PhantomData }
    }

    /// A deep copy of a module.
    pub fn copy_of<'c>(module: &Module<'c>) -> Module<'c> {
        let copy = with_stack(|| call!(mlirOperationClone(module.as_operation().to_raw())));
        // SAFETY: the copy is a module that nothing else owns.
        unsafe { Module::from_raw(mlir_sys::mlirModuleFromOperation(copy)) }
    }

    /// Lends out a handle to the op.
    pub fn edit<T>(&mut self, work: impl for<'a> FnOnce(Op<'a>) -> T) -> T {
        let _editing = Editing::begin();
        with_stack(|| work(Op::expect(self.raw)))
    }

    /// Runs `work`, and reports a panic in it as an error at this op.
    pub fn guarded<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, Failed>) -> Result<T, Failed> {
        guarded(Op::expect(self.raw).location(), || work(self))
    }

    /// Runs MLIR's verifier.
    pub fn verify(&mut self) -> Result<(), Failed> {
        let is_valid = with_stack(|| Op::expect(self.raw).is_valid());
        if is_valid { Ok(()) } else { Err(Failed) }
    }

    /// The IR as text.
    pub fn print(&mut self, locations: Locations) -> String {
        let flags = call!(mlirOpPrintingFlagsCreate());
        let is_pretty = false;
        call!(mlirOpPrintingFlagsEnableDebugInfo(flags, locations == Locations::Shown, is_pretty));
        let text = with_stack(|| {
            printed(|sink, data| call!(mlirOperationPrintWithFlags(self.raw, flags, sink, data)))
        });
        call!(mlirOpPrintingFlagsDestroy(flags));
        text
    }

    /// Runs passes, written as in `--pass-pipeline` but without the outer op's name.
    pub fn run_passes(&mut self, pipeline: &str) -> Result<(), Failed> {
        let op = Op::expect(self.raw);
        let manager = Manager::new(op.context(), op.name(), pipeline).map_err(|error| op.error(error))?;
        manager.run(self.raw)
    }
}
