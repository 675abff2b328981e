//! Finds the pointer parameters in whose place the driver passes the value that they point to.

use crate::tables::Kernel;
use warpbound_ir::{Attr, Op};
use warpbound_ops::{llvm, prelude::*};

/// On such a parameter: the value's type.
const BY_VALUE: &str = "llvm.byval";

/// All such parameters of a program.
pub struct ByValue {
    parameters: Vec<Parameter>,
}

struct Parameter {
    module: String,
    kernel: String,
    index: usize,
    /// Of the value. If that is not known, it is more than any buffer has.
    bytes: u64,
}

impl ByValue {
    /// Reads lowered device modules.
    pub fn of(devices: &[Op<'_>]) -> Self {
        let name = |op: Op<'_>| op.symbol_name().unwrap_or_default().to_owned();
        let mut parameters = Vec::new();
        for &device in devices {
            for kernel in device.body().ops().into_iter().filter(|op| op.is_kernel()) {
                let declared = kernel.attr(llvm::Func::ARG_ATTRS).map(Attr::items).unwrap_or_default();
                for (index, attrs) in declared.into_iter().enumerate() {
                    let Some(ty) = attrs.get(BY_VALUE).and_then(Attr::as_type) else { continue };
                    let bytes = ty.layout().map_or(u64::MAX, |layout| layout.bytes);
                    parameters.push(Parameter { module: name(device), kernel: name(kernel), index, bytes });
                }
            }
        }
        Self { parameters }
    }

    /// The size of the value, if a kernel's parameter is one of them.
    pub fn bytes(&self, kernel: &Kernel, index: usize) -> Option<u64> {
        let is_it = |found: &&Parameter| {
            found.index == index && found.kernel == kernel.name && found.module == kernel.module
        };
        self.parameters.iter().find(is_it).map(|found| found.bytes)
    }
}
