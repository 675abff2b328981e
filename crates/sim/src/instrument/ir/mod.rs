//! Thin handles over LLVM's C API. They live only while one module is being instrumented, and no
//! instruction is used after it is erased.
//!
//! A method that is for one kind of value says so, and its caller must have checked that.

mod atomics;
mod builder;
mod ffi;
mod functions;
mod instructions;
mod module;
mod types;
mod value;

pub use builder::Builder;
pub use functions::{Bounds, RangeAttribute};
pub use module::Module;
pub use types::Type;
pub use value::{Block, Value};
