//! Which chip a GPU is, and whether it runs code for another.

use super::{
    context::Current,
    driver::{Api, Driver, call},
};
use crate::{Error, ErrorKind, Result};
use std::ffi::{CStr, c_int};

/// `CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR` and `_MINOR`.
const MAJOR: c_int = 75;
const MINOR: c_int = 76;

/// `hipDeviceProp_tR0600`, with room to spare at its end.
#[repr(C, align(8))]
struct HipProperties {
    before: [u8; 1160],
    /// Such as `gfx942:sramecc+:xnack-`.
    architecture: [u8; 256],
    after: [u8; 1024],
}

/// The chip of the GPU that a call from this thread would run on, such as `sm_90` or `gfx942`.
pub fn detect(api: Api) -> Result<String> {
    let driver = Driver::get(api)?;
    let current = Current::enter(driver, None)?;
    name(driver, current.device()?)
}

pub fn name(driver: &Driver, device: c_int) -> Result<String> {
    if driver.api == Api::Cuda {
        let mut major = 0;
        let mut minor = 0;
        call!(driver, device_attribute(&mut major, MAJOR, device))?;
        call!(driver, device_attribute(&mut minor, MINOR, device))?;
        return Ok(format!("sm_{major}{minor}"));
    }
    let mut properties = HipProperties { before: [0; 1160], architecture: [0; 256], after: [0; 1024] };
    call!(driver, device_properties((&raw mut properties).cast(), device))?;
    let architecture = CStr::from_bytes_until_nul(&properties.architecture).unwrap_or_default();
    Ok(architecture.to_string_lossy().split(':').next().unwrap_or_default().to_owned())
}

/// Refuses code that a GPU is known not to run.
pub fn check(compiled_for: &str, gpu: &str) -> Result<()> {
    if runs(compiled_for, gpu) {
        return Ok(());
    }
    let message = format!("the code is for {compiled_for}, which this GPU cannot run; compile it for {gpu}");
    Err(Error::new(ErrorKind::WrongChip, message))
}

/// PTX runs on every later chip, but that for `sm_90a` only on its own, and that for `sm_100f` only
/// within its major version. AMD's code is for one chip; which a generic one covers is left to HIP.
fn runs(compiled_for: &str, gpu: &str) -> bool {
    let version = |chip: &str| chip.strip_prefix("sm_")?.trim_end_matches(['a', 'f']).parse::<u32>().ok();
    match (version(compiled_for), version(gpu)) {
        (Some(code), Some(gpu)) if compiled_for.ends_with('a') => gpu == code,
        (Some(code), Some(gpu)) if compiled_for.ends_with('f') => gpu >= code && gpu / 10 == code / 10,
        (Some(code), Some(gpu)) => gpu >= code,
        _ => compiled_for == gpu || compiled_for.ends_with("generic"),
    }
}

#[cfg(test)]
mod tests {
    use super::runs;

    #[test]
    fn code_runs_on_the_chips_that_its_vendor_says() {
        for (code, gpu) in
            [("sm_80", "sm_90"), ("sm_90a", "sm_90"), ("sm_100f", "sm_103"), ("gfx942", "gfx942")]
        {
            assert!(runs(code, gpu), "{code} on {gpu}");
        }
        for (code, gpu) in
            [("sm_90", "sm_89"), ("sm_90a", "sm_100"), ("sm_100f", "sm_120"), ("gfx90a", "gfx942")]
        {
            assert!(!runs(code, gpu), "{code} on {gpu}");
        }
    }
}
