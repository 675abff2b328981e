//! Makes the names of several device modules legal and distinct, so that they can be linked.
//!
//! Each `gpu.module` is a name space of its own, and the binary has only one. A plain name has
//! only letters, digits and underscores, does not start with a digit, and is not reserved; PTX takes
//! no other.

#![forbid(unsafe_code)]

use crate::{Module, Symbol, toolchain::Toolchain};
use rustc_hash::FxHashSet;

/// What `ptxas` reads as a keyword, or has defined already.
const RESERVED: [&str; 5] = ["_", "A7", "WARP_SZ", "function_name", "inlined_at"];

/// The names that the modules so far have taken.
pub struct Names {
    /// Whether every exported name must be plain. A kernel's always is.
    needs_plain_names: bool,
    /// Every exported name.
    taken: FxHashSet<String>,
    /// The names of the kernels, in order.
    kernel_symbols: Vec<String>,
}

impl Names {
    pub fn new(toolchain: &dyn Toolchain) -> Self {
        Self {
            needs_plain_names: toolchain.needs_plain_names(),
            taken: FxHashSet::default(),
            kernel_symbols: Vec::new(),
        }
    }

    /// Renames or hides the symbols of the next module that are illegal or taken.
    pub fn admit(&mut self, module: &Module) {
        for symbol in module.symbols().filter(|symbol| symbol.is_local()) {
            let name = symbol.name();
            // LLVM mends the other characters of a local name.
            if needs_prefix(&name) {
                symbol.rename(&plain_name(&name));
            }
        }
        for symbol in module.symbols().filter(|symbol| symbol.is_exported()) {
            self.admit_exported(symbol);
        }
    }

    /// The name that each kernel ended up with, in order.
    pub fn into_kernel_symbols(self) -> Vec<String> {
        self.kernel_symbols
    }

    fn admit_exported(&mut self, symbol: Symbol<'_>) {
        let name = symbol.name();
        let plain = plain_name(&name);
        if symbol.is_kernel() || (self.needs_plain_names && plain != name) {
            symbol.rename(&self.untaken(plain));
        } else if self.taken.contains(&name) {
            // The first module keeps the name, and this one keeps its definition to itself.
            symbol.internalize();
        }
        // LLVM adds a suffix of its own to a name that this module has already.
        let name = symbol.name();
        if symbol.is_kernel() {
            self.kernel_symbols.push(name.clone());
        }
        self.taken.insert(name);
    }

    /// `name`, with the count of kernels so far appended until it is free.
    fn untaken(&self, mut name: String) -> String {
        while self.taken.contains(&name) {
            name = format!("{name}_{}", self.kernel_symbols.len());
        }
        name
    }
}

fn needs_prefix(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_digit()) || RESERVED.contains(&name)
}

fn plain_name(name: &str) -> String {
    let plain = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if needs_prefix(&plain) { format!("_{plain}") } else { plain }
}
