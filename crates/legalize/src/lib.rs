//! Internal to Warpbound, with no stable API: rewrites ops that stock lowers wrongly or not at all,
//! and refuses those that cannot be lowered. Nothing here depends on a vendor.
//!
//! Lowering comes here in this order:
//!
//! | Step | What it does |
//! |---|---|
//! | [`check_lowerable`] | Refuses what would crash stock's passes |
//! | [`spell_out_views`] | Rewrites the memref views that stock misreads |
//! | [`expand_structured`] | Mends vector ops and softmaxes, then has stock expand structured and complex ops |
//! | [`expand_own`] | Rewrites single ops in terms of `arith`, `scf`, `memref` and `simt` |
//! | [`check_types`], [`check_dynamic_shared`] | Refuse what stock's conversion to LLVM would get wrong |
//! | [`update_small_floats_as_integers`] | Retypes the general atomic updates that it would get wrong |
//! | [`repair_swap_loops`] | Corrects what that conversion made of general atomic updates |
//!
//! # Adding a rewrite
//!
//! Write a function that takes the op's view, and that does nothing where stock is right. Say in its
//! comment which fault or gap of stock's it is for. `building.rs` makes splats, comparisons and loops.
//!
//! | The op | Its function goes | Its arm goes |
//! |---|---|---|
//! | Is of the `vector` dialect | In `vectors`, whose `parts.rs` extracts and inserts | In `vectors/mod.rs`, before stock's passes see the op |
//! | Is any other, and stock fails on it for a CPU too | In `numbers`, or a file of its own | In `rewrite_for_any_processor` of `expand.rs` |
//! | Needs rewriting only for a GPU | Likewise | In `rewrite_for_device` of `expand.rs` |
//!
//! Both sides of `run --check` share the first two sorts, so only a test with the right numbers in its
//! `CHECK` lines judges them. "Adding an op" in `docs/architecture.md` says where that test goes, and
//! which pages to update.

#![forbid(unsafe_code)]

mod atomics;
mod building;
mod collectives;
mod complex;
mod copies;
mod expand;
mod numbers;
mod reallocations;
mod screen;
mod softmax;
mod structured;
mod switches;
mod vectors;
mod views;

pub use atomics::{repair_swap_loops, update_small_floats_as_integers};
pub use collectives::{BUTTERFLY, derive_lane_masks};
pub use expand::{expand_own, prepare_for_cpu};
pub use numbers::multiply_add_in_doubles;
pub use screen::{check_dynamic_shared, check_lowerable, check_types};
pub use structured::{expand_structured, is_structured_affine, structured_passes};
pub use vectors::keep_fused;
pub use views::spell_out as spell_out_views;
