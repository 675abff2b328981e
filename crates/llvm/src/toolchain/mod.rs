//! What each vendor brings beside LLVM: device libraries, a driver, and a tool that makes binaries.

#![forbid(unsafe_code)]

mod amd;
mod nvidia;
pub mod system;

use crate::{Error, machine::Form};
use std::path::PathBuf;
use warpbound_target::{Target, Vendor};

/// The toolchain of a chip's vendor.
pub fn of(target: Target) -> &'static dyn Toolchain {
    match target.vendor() {
        Vendor::Nvidia => &nvidia::Cuda,
        Vendor::Amd => &amd::Rocm,
        other => unreachable!("{other} has no toolchain"),
    }
}

/// One vendor's libraries and tools.
pub trait Toolchain {
    /// Whether an exported name may hold only letters, digits and underscores.
    fn needs_plain_names(&self) -> bool;

    /// The device libraries, each before those that it calls.
    fn libraries(&self) -> &'static [Library];

    /// Where a library is installed, or else the end of a sentence that says how to get it.
    fn locate(&self, library: &Library) -> Result<PathBuf, &'static str>;

    /// The value of a global or a query by which the libraries choose among their variants.
    fn library_setting(&self, name: &str, target: Target) -> Option<u64>;

    /// The functions that the driver defines when it loads the code.
    fn driver_functions(&self) -> &'static [&'static str];

    /// What LLVM must emit for [`Self::make_binary`].
    fn input_form(&self) -> Form;

    /// Runs the tool that makes a binary which the driver can load.
    fn make_binary(&self, code: &[u8], target: Target) -> Result<Vec<u8>, Error>;
}

/// A file of bitcode that device code can call.
pub struct Library {
    /// The name of the file.
    pub file: &'static str,
    /// How the names of its functions start.
    pub prefix: &'static str,
}
