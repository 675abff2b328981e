//! What ops do to memory.

use crate::{Op, Value, ffi::call};
use mlir_sys::MlirValue;
use std::ffi::{c_int, c_void};

/// What an op does to a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum EffectKind {
    Read,
    Write,
    Allocate,
    Free,
}

/// One effect of an op.
#[derive(Clone, Copy)]
pub struct Effect<'a> {
    /// What it does.
    pub kind: EffectKind,
    /// To which buffer, if it says.
    pub on: Option<Value<'a>>,
}

impl<'a> Op<'a> {
    /// Its own effects, apart from those of the ops inside it; `None` if they are unknown.
    pub fn effects(self) -> Option<Vec<Effect<'a>>> {
        unsafe extern "C" fn push(kind: c_int, value: MlirValue, data: *mut c_void) {
            let kind = match kind {
                0 => EffectKind::Read,
                1 => EffectKind::Write,
                2 => EffectKind::Allocate,
                _ => EffectKind::Free,
            };
            // SAFETY: `data` is the vector below.
            unsafe { (*data.cast::<Vec<Effect<'_>>>()).push(Effect { kind, on: Value::wrap(value) }) }
        }
        let mut effects = Vec::<Effect<'a>>::new();
        call!(wbOperationEffects(self.raw, push, (&raw mut effects).cast())).then_some(effects)
    }

    /// Whether it has no regions and does nothing to memory.
    pub fn only_computes(self) -> bool {
        self.region_count() == 0 && self.effects().is_some_and(|effects| effects.is_empty())
    }

    /// The buffer that its first result is a view of.
    pub fn view_source(self) -> Option<Value<'a>> {
        Value::wrap(call!(wbOperationViewSource(self.raw)))
    }

    /// Erases the pure ops inside it whose results are not used.
    pub fn erase_dead_code(self) {
        let candidates = self.find(|op| op != self && op.result_count() > 0 && op.region_count() == 0);
        for op in candidates.into_iter().rev() {
            if !op.is_used() && op.only_computes() {
                op.erase();
            }
        }
    }
}

impl Value<'_> {
    /// The buffer at the end of its chain of views.
    pub fn viewed(self) -> Self {
        let source = |view: &Self| view.producer().filter(|_| view.position() == 0)?.view_source();
        std::iter::successors(Some(self), source).last().unwrap_or(self)
    }
}
