//! Rewrites host or device LLVM IR so that it runs on this CPU and asks the runtime before it does
//! anything that could go wrong.
//!
//! An `instrumenter` goes through each function in the order of `flow`. `instructions` sends each
//! instruction on to `accesses`, `arithmetic` or `calls`, and `calls` on to `library`, `launches`,
//! `gpu`, `registers`, `resources` or `math`. Only `ir` calls LLVM, and only `vendors` knows a vendor's intrinsics.
//!
//! Device code goes through this twice: as it is lowered, and as `optimizing` leaves it. For a profile,
//! that second form has its accesses `merged`, and gets `marks`.

mod accesses;
mod accumulators;
mod aggregates;
pub mod approximations;
mod arithmetic;
mod asynchronous;
mod by_value;
mod calls;
mod flow;
mod functions;
mod fused;
mod globals;
mod gpu;
mod instructions;
mod instrumenter;
mod ir;
mod kernels;
mod launches;
mod library;
mod marks;
mod masked;
mod math;
mod merged;
mod models;
mod narrow_pointers;
mod optimizing;
mod orders;
mod registers;
mod relative_tables;
mod resources;
mod thunks;
mod vendors;

pub use instrumenter::Side;
pub use kernels::describe_kernels;
pub use optimizing::{has_loose_math, optimized_copy};

use crate::{error::Error, jit, tables::Tables};
use instrumenter::Instrumenter;
use ir::Value;
use rustc_hash::FxHashMap;

/// A function that the runtime is to start.
pub struct Export {
    /// Its name in the module.
    pub function: String,
    /// The name for its [`crate::abi::Thunk`].
    pub thunk: String,
}

/// Instruments a module, and leaves it exporting no functions but the thunks.
pub fn instrument(
    owner: &mut warpbound_llvm::Module,
    side: Side,
    exports: &[Export],
    tables: &mut Tables,
) -> Result<(), Error> {
    jit::configure(owner)?;
    ir::Module::of(owner).forget_object_file();
    jit::verify(owner)?;
    if !side.is_host() {
        models::inline_models(owner)?;
    }
    masked::split_accesses(owner)?;
    let module = ir::Module::of(owner);
    relative_tables::choose_addresses(module);
    let functions = module.functions();
    let definitions: Vec<_> = functions.iter().copied().filter(|function| function.is_defined()).collect();

    let by_name: FxHashMap<_, _> = definitions.iter().map(|&function| (function.name(), function)).collect();
    // We and the back end call the C library by name, and must not find a namesake here.
    for function in &definitions {
        function.rename(&format!("wb.function.{}", function.name()));
    }

    let mut instrumenter = Instrumenter::new(module, side, tables);
    instrumenter.move_globals()?;
    for &function in &definitions {
        instrumenter.visit_function(function);
    }
    for export in exports {
        let Some(&function) = by_name.get(&export.function) else {
            return Err(Error::Input(format!("'{}' has no body", export.function)));
        };
        instrumenter.add_thunk(function, export)?;
    }

    module.strip_debug_info();
    for function in functions {
        if function.is_defined() {
            adapt_to_cpu(function);
        } else if !function.is_used() {
            function.delete_function();
        }
    }
    Ok(())
}

/// Drops what only a GPU's back end understands.
fn adapt_to_cpu(function: Value) {
    function.remove_attribute("target-cpu");
    function.remove_attribute("target-features");
    // Whatever it did before, it now calls the runtime.
    function.forget_effects();
    function.use_c_convention();
    function.make_internal();
}
