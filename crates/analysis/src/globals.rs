//! The globals in a block's shared memory.

use warpbound_ir::Op;
use warpbound_ops::{OpKind, Space, Typed, prelude::*};

/// A global of any dialect that lives in shared memory.
#[derive(Clone, Copy)]
pub struct SharedGlobal<'a> {
    /// The op that defines or declares it.
    pub op: Op<'a>,
    /// Its symbol.
    pub name: &'a str,
    /// Whether it is written with contents.
    pub has_initial_value: bool,
    /// Whether it has no size, and so names the dynamic shared memory of whichever launch uses it.
    pub is_dynamic: bool,
}

impl<'a> SharedGlobal<'a> {
    /// Reads `op`, if it is one.
    pub fn of(op: Op<'a>) -> Option<Self> {
        match op.typed() {
            Typed::MemrefGlobal(global) => {
                let ty = global.type_().memref().filter(|ty| ty.space() == Space::Workgroup)?;
                let uninitialized = op.context().unit();
                Some(Self {
                    op,
                    name: global.sym_name(),
                    has_initial_value: global.initial_value().is_some_and(|value| value != uninitialized),
                    is_dynamic: ty.bytes() == Some(0),
                })
            }
            Typed::LlvmMlirGlobal(global)
                if global.addr_space() == Space::Workgroup.number().map(i64::from) =>
            {
                let gives_contents = |inner: Op<'a>| {
                    use OpKind::{LlvmMlirPoison, LlvmMlirUndef, LlvmReturn};
                    inner != op && !matches!(inner.kind(), LlvmMlirPoison | LlvmMlirUndef | LlvmReturn)
                };
                Some(Self {
                    op,
                    name: global.sym_name(),
                    has_initial_value: global.value().is_some() || op.any(gives_contents),
                    is_dynamic: global.global_type().layout().is_some_and(|layout| layout.bytes == 0),
                })
            }
            _ => None,
        }
    }
}
