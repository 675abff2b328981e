//! Internal to Warpbound, with no stable API: what can be known of a program without changing it.

#![forbid(unsafe_code)]

pub mod aliases;
pub mod alignment;
pub mod branches;
pub mod calls;
pub mod combiners;
pub mod effects;
pub mod escapes;
pub mod globals;
pub mod nvgpu_types;
pub mod parts;
pub mod ranges;
pub mod uniformity;
pub mod usage;
pub mod views;
