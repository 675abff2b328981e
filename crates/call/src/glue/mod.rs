//! The code between lowered host code, the runtime and a caller, in the LLVM dialect.
//!
//! A caller fills a `Frame`, and has the runtime start the function's *entry* on it. `services`
//! defines the functions by which host code calls back, and `exports` the callers that C sees.

#![forbid(unsafe_code)]

mod body;
mod entries;
mod exports;
mod services;

pub use exports::DATA_SYMBOL;

use crate::{Signature, c_interface::Names};
use body::Module;
use warpbound_ir::{Diagnostic, Op};
use warpbound_llvm::Exposed;

/// The name under which code that is loaded has the entry of its one function.
pub const ENTRY: &str = "wb.entry";

/// Makes one function callable by the runtime of this process.
pub fn add_for_loading<'a>(root: Op<'a>, signature: &Signature) -> Result<Vec<Exposed>, Diagnostic<'a>> {
    let mut module = Module::new(root);
    services::define_all(&mut module)?;
    let entry = entries::define(&mut module, signature)?;
    Ok(vec![Exposed { symbol: entry.symbol.into(), name: ENTRY.into() }])
}

/// Makes functions callable from C. The module then declares [`DATA_SYMBOL`], with `data_bytes` bytes.
pub fn add_for_library<'a>(
    root: Op<'a>,
    signatures: &[Signature],
    data_bytes: usize,
) -> Result<Vec<Exposed>, Diagnostic<'a>> {
    let mut module = Module::new(root);
    services::define_all(&mut module)?;
    exports::declare_data(&mut module, data_bytes);
    let mut exposed = Vec::new();
    for (index, (signature, names)) in signatures.iter().zip(Names::of_all(signatures)).enumerate() {
        let entry = entries::define(&mut module, signature)?;
        exposed.extend(exports::define(&mut module, &exports::Callee { index, signature, entry }, names));
    }
    Ok(exposed)
}
