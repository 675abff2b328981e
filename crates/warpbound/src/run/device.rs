//! Where kernels run.

use super::Error;
use crate::Target;
use warpbound_runtime::{Api, detect};
use warpbound_target::Vendor;

/// Where kernels run. A driver is loaded when it is needed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// On the CPU, with every check.
    #[default]
    Simulator,
    /// On the GPU of this thread's CUDA context, or else on the first.
    Cuda,
    /// On HIP's current GPU.
    Hip,
}

impl Device {
    /// Asks the driver for its GPU's chip. The simulator can be any, and gives `None`.
    pub fn detect(self) -> Result<Option<Target>, Error> {
        let api = match self {
            Self::Simulator => return Ok(None),
            Self::Cuda => Api::Cuda,
            Self::Hip => Api::Hip,
        };
        let chip = detect(api).map_err(|error| Error::Driver(error.message))?;
        let unknown =
            |error| Error::Driver(format!("the GPU is a {chip}, so name a chip whose code it runs: {error}"));
        Target::new(&chip).map(Some).map_err(unknown)
    }

    /// Refuses a chip of the other vendor.
    pub(crate) fn check_vendor(self, target: Target) -> Result<(), Error> {
        let driver = match (self, target.vendor()) {
            (Self::Cuda, Vendor::Amd) => "the CUDA driver",
            (Self::Hip, Vendor::Nvidia) => "HIP",
            _ => return Ok(()),
        };
        Err(Error::Input(format!("{driver} cannot run code for {target}")))
    }
}
