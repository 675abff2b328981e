//! Internal to Warpbound, with no stable API: rewrites ops that stock lowers wrongly or not at all,
//! and refuses those that cannot be lowered. Nothing here depends on a vendor.
//!
//! Lowering comes here in this order:
//!
//! | Step | What it does |
//! |---|---|
//! | [`check_lowerable`] | Refuses what would crash stock's passes |
//! | [`spell_out_views`] | Rewrites the memref views that stock misreads |
//! | [`expand_structured`] | Mends vector ops, then has stock turn structured ops into loops |
//! | [`expand_own`] | Rewrites single ops in terms of `arith`, `scf`, `memref` and `simt` |
//! | [`check_types`], [`check_dynamic_shared`] | Refuse what stock's conversion to LLVM would get wrong |
//! | [`repair_swap_loops`] | Corrects what that conversion made of general atomic updates |
//!
//! # Adding a rewrite
//!
//! Write a function that takes the op's view, and that does nothing where stock is right. Say in its
//! comment which fault or gap of stock's it is for. Then give it an arm in the `match` of `expand.rs`,
//! or in that of `vectors/mod.rs` if stock's vector passes must not see the op, and a row in
//! `docs/from-stock.md`.

#![forbid(unsafe_code)]

mod atomics;
mod building;
mod collectives;
mod copies;
mod expand;
mod numbers;
mod screen;
mod structured;
mod switches;
mod vectors;
mod views;

pub use atomics::repair_swap_loops;
pub use collectives::derive_lane_masks;
pub use expand::{expand_own, prepare_for_cpu};
pub use screen::{check_dynamic_shared, check_lowerable, check_types};
pub use structured::{expand_structured, is_structured_affine, structured_passes};
pub use views::spell_out as spell_out_views;
