//! Internal to Warpbound, with no stable API: a safe layer over MLIR's C API.
//!
//! A [`Root`] is exclusive access to an op and all inside it. [`Root::edit`] lends out `Copy`
//! handles ([`Op`], [`Value`], [`Block`], ...) that cannot outlive the closure. They never dangle:
//! an erased op is only unlinked, and is freed when the closure returns. Stock passes, which do
//! free ops, need the `Root` back. Indexing out of bounds panics, and [`guarded`] turns a panic
//! into an error before it can reach C++.

mod adopt;
mod attr;
mod block;
mod build;
pub mod captured;
mod contents;
mod context;
mod diagnostic;
mod edit;
mod effects;
mod ffi;
mod frontend;
mod interfaces;
mod layout;
mod manager;
mod op;
pub mod opt;
mod parallel;
pub mod pass;
mod root;
mod symbols;
pub mod transform;
mod types;
mod value;

pub use adopt::{Flaw, Offered};
pub use attr::{AffineExpr, AffineMap, AffineNode, Attr, IntegerSet, NamedAttr, SymbolPath};
pub use block::{Block, Region};
pub use build::{Builder, NewOp};
pub use captured::{Captured, capture};
pub use context::{Context, parse_module, register_dialects};
pub use diagnostic::{Diagnostic, Failed, Location, Position, guarded, report};
pub use effects::{Effect, EffectKind};
pub use frontend::{
    Draft, abandon_op, change_op, context_ref, create_op, extend_block, inspect_op, inspect_value,
    prepare_context, suits_context,
};
pub use interfaces::{Callee, Flow};
pub use layout::{Layout, LlvmArray, Member};
pub use op::Op;
pub use root::{Locations, Root};
pub use symbols::Symbols;
pub use types::{DYNAMIC, MemRef, Shaped, Signature, StridedLayout, Type};
pub use value::{Use, Value};
pub use warpbound_dialects::LLVM_BIN;
