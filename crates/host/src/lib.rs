//! Internal to Warpbound, with no stable API: gives each buffer of host code its side, and lowers
//! host code to calls of the runtime.
//!
//! The compiler decides where buffers live, and says before each use which side needs which bytes.
//! The runtime knows which bytes are current where, and copies the stale ones. So it does not
//! matter that arguments may overlap, or be on the device already.
//!
//! | Step | When | What it does |
//! |---|---|---|
//! | [`prepare`] | Before loops are mapped | Puts host code in program order, and marks the buffers that a nest overwrites |
//! | [`Survey::of`] | Before kernels are lowered | Notes what each kernel does to each argument |
//! | [`place`] | After that | Places and frees buffers, and writes the `requests` |
//! | [`lower`] | Last | Leaves only host code, in the LLVM dialect |
//!
//! [`place_buffers`] takes the first three steps at once, on code of any level. [`lower_in_one_memory`]
//! is for code that launches nothing, and has no part in any of this, so that it can judge it.

#![forbid(unsafe_code)]

mod asynchronous;
mod buffers;
mod empty_nests;
mod lower;
mod overwrites;
mod place;
mod prepare;
mod requests;
mod retype;
mod sites;
pub mod stock_steps;
mod survey;
mod tensor_maps;

pub use buffers::ranked_source;
pub use lower::{Kernel, Processor, lower, lower_in_one_memory};
pub use place::{Export, Lending, place};
pub use prepare::{load_dialects, prepare};
pub use retype::drop_memory_spaces;
pub use survey::Survey;
pub use tensor_maps::{call_stock_runtime, format_of};

use warpbound_ir::{Failed, Root};

/// Does what `--wb-place-buffers` does, and describes the functions that can be called from outside.
pub fn place_buffers(root: &mut Root<'_>) -> Result<Vec<Export>, Failed> {
    prepare(root)?;
    let survey = root.edit(Survey::of);
    place(root, &survey)
}
