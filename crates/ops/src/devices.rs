//! Working on every `gpu.module` at once. A device module is known by its position among them.

use crate::prelude::*;
use warpbound_ir::{Failed, Op, Root};

/// Parallel work on the device modules at or under a root.
pub trait RootExt {
    /// Runs `work` on each.
    fn for_each_device<T: Send>(
        &mut self,
        work: impl Fn(usize, Root<'_>) -> Result<T, Failed> + Sync,
    ) -> Result<Vec<T>, Failed>;

    /// Runs passes on each that `needs` them.
    fn run_passes_on_devices(
        &mut self,
        pipeline: &str,
        needs: impl for<'a> Fn(usize, Op<'a>) -> bool,
    ) -> Result<(), Failed>;
}

impl RootExt for Root<'_> {
    fn for_each_device<T: Send>(
        &mut self,
        work: impl Fn(usize, Root<'_>) -> Result<T, Failed> + Sync,
    ) -> Result<Vec<T>, Failed> {
        self.for_each(|root| root.device_modules(), work)
    }

    fn run_passes_on_devices(
        &mut self,
        pipeline: &str,
        needs: impl for<'a> Fn(usize, Op<'a>) -> bool,
    ) -> Result<(), Failed> {
        self.run_passes_on_each(
            |root| {
                let devices = root.device_modules().into_iter().enumerate();
                devices.filter_map(|(position, device)| needs(position, device).then_some(device)).collect()
            },
            pipeline,
        )
    }
}
