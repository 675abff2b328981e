//! Host code as an object file, for any CPU of this machine's kind.

#![forbid(unsafe_code)]

use crate::{
    Error, Module, Symbol,
    fatal::contained,
    machine::{Form, Machine},
};
use rustc_hash::FxHashMap;
use warpbound_ir::Op;

const INTRINSIC_PREFIX: &str = "llvm.";

/// A function that other code can call.
pub struct Exposed {
    /// Its name in the module.
    pub symbol: String,
    /// Its name in the object file.
    pub name: String,
}

/// The contents of a global that the module declares as an array of as many bytes.
pub struct Data<'d> {
    /// The global.
    pub symbol: &'d str,
    /// Its contents.
    pub bytes: &'d [u8],
}

/// An object file.
pub struct Object {
    /// Its contents.
    pub bytes: Vec<u8>,
    /// The functions and globals that the program uses, and does not define.
    pub needs: Vec<String>,
}

/// Optimizes and compiles a module of the LLVM dialect. All that it defines is private, apart from
/// what is `exposed`.
pub fn compile_for_cpu(module: Op<'_>, exposed: &[Exposed], data: Option<Data<'_>>) -> Result<Object, Error> {
    let machine = Machine::for_cpu()?;
    let mut module = Module::empty().translate_sibling(module)?;
    machine.configure(&mut module);
    if let Some(Data { symbol, bytes }) = data {
        module
            .symbols()
            .filter(|global| global.name() == symbol)
            .for_each(|global| global.define_bytes(bytes));
    }
    expose_only(&module, exposed);
    contained(move || {
        machine.optimize(&mut module)?;
        let needed = module.symbols().filter(|symbol| symbol.is_needed()).map(Symbol::name);
        let needs = needed.filter(|name| !name.starts_with(INTRINSIC_PREFIX)).collect();
        Ok(Object { bytes: machine.emit(&mut module, Form::Object)?, needs })
    })
}

/// The program's own names are moved out of the way, since one such as `memcpy` means something to LLVM.
fn expose_only(module: &Module, exposed: &[Exposed]) {
    let names: FxHashMap<_, _> = exposed.iter().map(|function| (&function.symbol, &function.name)).collect();
    let mut public = Vec::new();
    for symbol in module.symbols().filter(|symbol| symbol.is_exported() || symbol.is_local()) {
        let name = symbol.name();
        match names.get(&name) {
            Some(new_name) => public.push((symbol, new_name)),
            None => {
                symbol.rename(&format!("own.{name}"));
                symbol.internalize();
            }
        }
    }
    for (symbol, name) in public {
        symbol.rename(name);
    }
}
