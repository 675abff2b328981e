//! Internal to Warpbound, with no stable API beyond what `warpbound` re-exports: makes the public
//! functions of a lowered and placed module callable.
//!
//! | Step | What it does |
//! |---|---|
//! | `signature` | Reads what a function takes and gives, as plain data |
//! | `glue` | Connects lowered host code to the runtime, and adds the functions that C calls |
//! | `native` | Compiles that for this CPU, and links it as a [`Library`] or loads it |
//! | `header` | Declares a library's functions in C |
//! | `function` | Checks arguments, and calls loaded code or the simulator |

mod c_interface;
mod frame;
mod function;
mod glue;
mod header;
mod native;
mod signature;

pub use function::{Argument, Buffer, Error, ErrorKind, Function, Memory, Returned, Value, View};
pub use native::{Library, Native};
pub use signature::{BufferType, Item, Number, Sign, Signature, TAKES_BYTES, Type};
