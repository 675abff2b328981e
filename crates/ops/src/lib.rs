//! Internal to Warpbound, with no stable API: typed views of MLIR's ops, and what each op means.
//!
//! Each dialect has a module, which the build generates from MLIR's own ODS files. An op's view is
//! its name in camel case, with a method for each operand, result, attribute and region that ODS
//! names, so a misspelling does not compile:
//!
//! ```text
//! if let Some(store) = op.cast::<memref::Store>() {
//!     let at = Builder::before(op);
//!     let old = memref::Load::new(at, store.value().ty(), store.memref(), &store.indices()).value();
//! }
//! match op.typed() {
//!     Typed::ScfFor(counted) => counted.step(),
//!     ...
//! }
//! ```
//!
//! [`OpKind`] names an op without viewing it, for tables. [`meaning()`] says what an op does among
//! threads. The [`prelude`] brings the methods that `warpbound-ir`'s handles gain here.

#![forbid(unsafe_code)]

pub mod attrs;
mod building;
pub mod declared;
mod devices;
pub mod ids;
pub mod kernels;
mod kinds;
pub mod mapping;
pub mod meaning;
pub mod neutral;
mod reading;
mod spaces;
mod support;

include!(concat!(env!("OUT_DIR"), "/dialects.rs"));

pub use arith::CmpIPredicate as Predicate;
pub use building::{Counted, Nested};
pub use ids::{Id, IdKind};
pub use kinds::{Dialect, OpKind, Typed};
pub use meaning::{Group, Meaning, meaning};
pub use spaces::Space;
pub use support::{Case, Definition, Enum, New, OpView};

/// The traits whose methods every pass uses.
pub mod prelude {
    pub use crate::{
        Enum, OpView,
        building::{BuilderExt, ContextExt},
        devices::RootExt,
        reading::{OpExt, ValueExt},
        spaces::MemRefExt,
    };
}
