//! Internal to Warpbound, with no stable API: rewrites ops that stock lowers wrongly or not at all.

#![forbid(unsafe_code)]
#![allow(missing_docs)] // TEMPORARY

pub mod atomics;
mod collectives;
pub mod numbers;
pub mod prepare;
pub mod screen;
mod switches;
mod vectors;
pub mod views;
