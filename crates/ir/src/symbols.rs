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

    /// The op that `user`'s `callee` names.
    pub fn callee(&self, user: Op<'a>) -> Option<Op<'a>> {
        self.get(user.attr("callee")?.symbol()?)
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

    /// Whether it is a builtin or GPU module.
    pub fn is_module(self) -> bool {
        matches!(self.name(), "builtin.module" | "gpu.module")
    }

    /// Whether it is a function of the func, GPU or LLVM dialect.
    pub fn is_function(self) -> bool {
        matches!(self.name(), "func.func" | "gpu.func" | "llvm.func")
    }

    /// Whether it is a function that any dialect or calling convention marks as a kernel.
    pub fn is_kernel(self) -> bool {
        ["gpu.kernel", "nvvm.kernel", "rocdl.kernel"].iter().any(|mark| self.has(mark))
            || self.attr("CConv").is_some_and(|convention| convention.keyword().ends_with("_kernelcc"))
    }

    /// The outermost names of the symbols that its attributes refer to.
    pub fn symbol_refs(self) -> Vec<&'a str> {
        unsafe extern "C" fn push(symbol: MlirAttribute, data: *mut c_void) {
            // SAFETY: `data` is the vector below.
            unsafe { (*data.cast::<Vec<Attr<'_>>>()).extend(Attr::wrap(symbol)) }
        }
        // Asking builds a dictionary, which is slow, so skip the common ops that never have one.
        if matches!(self.dialect(), "arith" | "affine" | "math" | "scf" | "vector" | "nvvm" | "rocdl")
            || matches!(
                self.name(),
                "memref.load"
                    | "memref.store"
                    | "llvm.load"
                    | "llvm.store"
                    | "llvm.add"
                    | "llvm.mul"
                    | "llvm.getelementptr"
                    | "llvm.mlir.constant"
            )
        {
            return Vec::new();
        }
        let mut symbols = Vec::<Attr<'a>>::new();
        call!(wbOperationSymbolRefs(self.raw, push, (&raw mut symbols).cast()));
        symbols.into_iter().filter_map(Attr::symbol).collect()
    }
}
