//! Symbol tables.

use crate::{Attr, Op, ffi::call};
use mlir_sys::MlirAttribute;
use rustc_hash::FxHashMap;
use std::ffi::c_void;

/// The symbols that one module defines.
pub struct Symbols<'a> {
    ops: FxHashMap<&'a str, Op<'a>>,
    /// The last suffix tried for a name, so that making many unique names takes linear time.
    suffixes: FxHashMap<String, usize>,
}

impl<'a> Symbols<'a> {
    /// Reads the symbols of `module`.
    pub fn of(module: Op<'a>) -> Self {
        let ops =
            module.blocks().flat_map(|block| block.ops()).filter_map(|op| Some((op.symbol_name()?, op)));
        Self { ops: ops.collect(), suffixes: FxHashMap::default() }
    }

    /// The op of this name.
    pub fn get(&self, name: &str) -> Option<Op<'a>> {
        self.ops.get(name).copied()
    }

    /// The op that a call names.
    pub fn callee(&self, call: Op<'a>) -> Option<Op<'a>> {
        self.get(call.callee()?.symbol()?)
    }

    /// Gives `op` this name, with a suffix if it is taken, and returns the name given.
    pub fn define(&mut self, op: Op<'a>, wanted: &str) -> &'a str {
        let mut name = wanted.to_owned();
        while self.ops.contains_key(name.as_str()) {
            let suffix = self.suffixes.entry(wanted.to_owned()).or_default();
            name = format!("{wanted}_{suffix}");
            *suffix += 1;
        }
        op.set_attr("sym_name", op.context().string(&name));
        let name = op.symbol_name().unwrap_or_default();
        self.ops.insert(name, op);
        name
    }
}

impl<'a> Op<'a> {
    /// The symbol that it defines.
    pub fn symbol_name(self) -> Option<&'a str> {
        self.string("sym_name")
    }

    /// The outermost names of the symbols that its attributes refer to. Asking is slow.
    pub fn symbols_in_attrs(self) -> Vec<&'a str> {
        unsafe extern "C" fn push(symbol: MlirAttribute, data: *mut c_void) {
            // SAFETY: `data` is the vector below.
            unsafe { (*data.cast::<Vec<Attr<'_>>>()).extend(Attr::wrap(symbol)) }
        }
        let mut symbols = Vec::<Attr<'a>>::new();
        call!(wbOperationSymbolRefs(self.raw, push, (&raw mut symbols).cast()));
        symbols.into_iter().filter_map(Attr::symbol).collect()
    }
}
