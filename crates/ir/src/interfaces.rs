//! What MLIR's interfaces say of calls, control flow and loop nests.

use crate::{AffineMap, Attr, Op, Use, Value, ffi::call};
use mlir_sys::{MlirAttribute, MlirOperation, MlirValue};
use std::{ffi::c_void, ptr};

/// What a call calls.
#[derive(Clone, Copy)]
pub enum Callee<'a> {
    /// The function that a symbol reference names.
    Direct(Attr<'a>),
    /// Whichever function this value is.
    Indirect(Value<'a>),
}

impl<'a> Callee<'a> {
    /// The name of a direct callee.
    pub fn symbol(self) -> Option<&'a str> {
        match self {
            Self::Direct(reference) => reference.symbol(),
            Self::Indirect(_) => None,
        }
    }
}

/// An operand that becomes a block's argument or an op's result. The first value of an `scf.for`'s
/// loop-carried variable has two flows: to the body's argument, and to the loop's result.
#[derive(Clone, Copy)]
pub struct Flow<'a> {
    /// The operand.
    pub from: Use<'a>,
    /// What it becomes.
    pub to: Value<'a>,
}

impl<'a> Op<'a> {
    /// What it calls, if it is a call.
    pub fn callee(self) -> Option<Callee<'a>> {
        let mut symbol = MlirAttribute { ptr: ptr::null() };
        let mut value = MlirValue { ptr: ptr::null() };
        call!(wbOperationCallee(self.raw, &mut symbol, &mut value));
        Attr::wrap(symbol).map(Callee::Direct).or(Value::wrap(value).map(Callee::Indirect))
    }

    /// Whether it is a loop of any dialect.
    pub fn is_loop(self) -> bool {
        call!(wbOperationIsLoop(self.raw))
    }

    /// For a structured op of linalg, named or generic: a map from its loops to each operand's subscripts.
    pub fn indexing_maps(self) -> Option<Vec<AffineMap<'a>>> {
        let maps = Attr::wrap(call!(mlirLinalgGetIndexingMapsAttribute(self.raw)))?;
        maps.items().into_iter().map(Attr::affine_map).collect()
    }

    /// The flows into, between and out of its regions, in no order. None, if it does not say.
    pub fn flows(self) -> Vec<Flow<'a>> {
        unsafe extern "C" fn push(user: MlirOperation, position: usize, to: MlirValue, data: *mut c_void) {
            let (Some(user), Some(to)) = (Op::wrap(user), Value::wrap(to)) else { return };
            // SAFETY: `data` is the vector below.
            unsafe { (*data.cast::<Vec<Flow<'_>>>()).push(Flow { from: Use { user, position }, to }) }
        }
        let mut flows = Vec::<Flow<'a>>::new();
        call!(wbOperationFlows(self.raw, push, (&raw mut flows).cast()));
        flows
    }
}
