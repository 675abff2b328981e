//! The device modules that a run lowers, each with its chip and its launches.

use crate::settings::Settings;
use warpbound_bounds::{Launch, Launches};
use warpbound_ir::{Failed, Op, Root};
use warpbound_lower::Lowering;
use warpbound_ops::prelude::*;
use warpbound_target::Vendor;

/// What is known of one `gpu.module`.
pub struct Device {
    /// Its place among them all.
    pub position: usize,
    /// The lowering for its chip.
    pub lowering: Lowering,
    /// How the host starts its kernels.
    pub launches: Vec<Launch>,
}

/// Every `gpu.module` at or under a root, in order. No stage may add, move or remove one while this lives.
pub struct Devices {
    /// One for each.
    pub all: Vec<Device>,
}

impl Devices {
    /// Finds each module's chip, checks its types, and loads the dialects that its lowering needs.
    pub fn under(root: &mut Root<'_>, settings: &Settings) -> Result<Self, Failed> {
        root.edit(|op| Self::gather(op, settings, None))
    }

    /// [`Self::under`], where a chip of another vendor is an error.
    pub fn of_vendor(root: &mut Root<'_>, settings: &Settings, vendor: Vendor) -> Result<Self, Failed> {
        root.edit(|op| Self::gather(op, settings, Some(vendor)))
    }

    /// Runs `work` on each module, in parallel.
    pub fn for_each<T: Send>(
        &self,
        root: &mut Root<'_>,
        work: impl Fn(&Device, Op<'_>) -> Result<T, Failed> + Sync,
    ) -> Result<Vec<T>, Failed> {
        root.for_each_device(|position, mut module| module.edit(|op| work(&self.all[position], op)))
    }

    fn gather(root: Op<'_>, settings: &Settings, only: Option<Vendor>) -> Result<Self, Failed> {
        let modules = root.device_modules();
        let launches = Launches::under(root).by_device(&modules);
        let mut all = Vec::new();
        for (module, launches) in modules.into_iter().zip(launches) {
            let target = settings.target.require(module)?;
            if only.is_some_and(|vendor| vendor != target.vendor()) {
                return Err(module.error(format!("{target} is not a chip of this pass's vendor")).emit());
            }
            warpbound_legalize::check_types(module)?;
            let lowering = Lowering::new(target, settings.lowering());
            root.context().load(&lowering.dialects(module));
            all.push(Device { position: all.len(), lowering, launches });
        }
        Ok(Self { all })
    }
}
