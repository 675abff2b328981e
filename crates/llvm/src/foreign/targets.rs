//! What a module says of its target, and whether that agrees with the chip.

use super::{Checked, Foreign, ir::Value};
use llvm_sys::{LLVMCallConv, LLVMModuleFlagBehavior};
use warpbound_target::{Target, Vendor};

pub const TARGET_CPU: &str = "target-cpu";
pub const TARGET_FEATURES: &str = "target-features";

/// The flag with AMD's code object version, which is written as 600 for 6.
const VERSION_FLAG: &str = "amdhsa_code_object_version";
const VERSION_SCALE: u32 = 100;

/// The architectures that stand for no chip in particular.
const PORTABLE_ARCHITECTURES: [&str; 4] = ["", "unknown", "spir64", "spirv64"];

/// The systems whose kernels take their arguments otherwise than HIP and the HSA runtime give them.
const GRAPHICS_SYSTEMS: [&str; 2] = ["amdpal", "mesa3d"];

/// What a module says of its target. Each part may be left open.
#[derive(Clone, Debug, Default)]
pub struct StatedTarget {
    /// The chip's name.
    pub chip: Option<String>,
    /// Lanes in a wave.
    pub warp_size: Option<u32>,
    /// AMD's code object version.
    pub code_object_version: Option<u32>,
}

/// The calling convention of a vendor's kernels.
pub fn kernel_convention(target: Target) -> u32 {
    match target.vendor() {
        Vendor::Nvidia => LLVMCallConv::LLVMPTXKernelCallConv as u32,
        _ => LLVMCallConv::LLVMAMDGPUKERNELCallConv as u32,
    }
}

impl Foreign {
    /// What its flags and its first functions say. Kernels go before other functions.
    pub fn stated_target(&self) -> StatedTarget {
        if self.is_portable() {
            return StatedTarget::default();
        }
        let functions = [self.kernel_functions(), self.module.definitions()].concat();
        StatedTarget {
            chip: functions.iter().copied().find_map(chip_of),
            warp_size: functions.iter().copied().find_map(warp_size_of),
            code_object_version: self.code_object_version(),
        }
    }

    /// Whether it is for no vendor in particular.
    pub(super) fn is_portable(&self) -> bool {
        PORTABLE_ARCHITECTURES.contains(&architecture(&self.module.triple()))
    }

    /// Refuses a triple, chip, wave size or code object version other than the target's.
    pub(super) fn check_target(&self, target: Target) -> Checked {
        let triple = self.module.triple();
        let is_for_graphics = triple.split('-').any(|part| GRAPHICS_SYSTEMS.contains(&part));
        if is_for_graphics || !(self.is_portable() || architecture(&triple) == architecture(target.triple()))
        {
            let message = format!("this module is for {triple}, but {target} needs {}", target.triple());
            return Err(self.refusal(self.module.definitions().first().copied(), message));
        }
        for function in [self.kernel_functions(), self.module.definitions()].concat() {
            if let Some(problem) = disagreement(function, target) {
                return Err(self.refusal(Some(function), format!("'{}' {problem}", function.name())));
            }
        }
        match (self.code_object_version(), target.code_object_version()) {
            (Some(own), Some(wanted)) if own != wanted => Err(self.refusal(
                self.module.definitions().first().copied(),
                format!("this module is for code object version {own}, but is compiled for {wanted}"),
            )),
            _ => Ok(()),
        }
    }

    /// States in the module what it left open.
    pub(super) fn pin_target(&self, target: Target) {
        let Some(version) = target.code_object_version() else { return };
        self.module.add_flag(
            LLVMModuleFlagBehavior::LLVMModuleFlagBehaviorError,
            VERSION_FLAG,
            version * VERSION_SCALE,
        );
        // A function's features take the place of the back end's, so it would get the chip's default wave size.
        for function in
            self.module.definitions().into_iter().filter(|&function| warp_size_of(function).is_none())
        {
            let own = function.string(TARGET_FEATURES);
            let lists = own.into_iter().chain([target.features()]).filter(|list| !list.is_empty());
            let features = lists.collect::<Vec<_>>().join(",");
            if !features.is_empty() {
                function.set_string(TARGET_FEATURES, &features);
            }
            if chip_of(function).is_none() {
                function.remove_string(TARGET_CPU);
            }
        }
    }

    fn code_object_version(&self) -> Option<u32> {
        u32::try_from(self.module.flag(VERSION_FLAG)?).ok().map(|scaled| scaled / VERSION_SCALE)
    }
}

fn architecture(triple: &str) -> &str {
    triple.split('-').next().unwrap_or_default()
}

/// How a function differs from what is compiled for `target`, if it does.
fn disagreement(function: Value, target: Target) -> Option<String> {
    if function.symbol().is_kernel() && function.convention() != kernel_convention(target) {
        return Some(format!("is a kernel of another vendor than that of {target}"));
    }
    // A chip such as sm_90a has all that sm_90 has.
    let is_met = |chip: &str| match target.chip().strip_prefix(chip) {
        Some("") => true,
        Some("a" | "f") => target.vendor() == Vendor::Nvidia,
        _ => false,
    };
    if let Some(chip) = chip_of(function).filter(|chip| !is_met(chip)) {
        return Some(format!("is for {chip}, but the chip is {target}: give its compiler the same chip"));
    }
    let lanes = warp_size_of(function).filter(|&lanes| lanes != target.warp_size())?;
    Some(format!("is for waves of {lanes} lanes, but is compiled for {target} with {}", target.warp_size()))
}

fn chip_of(function: Value) -> Option<String> {
    function.string(TARGET_CPU).filter(|chip| !chip.is_empty() && !chip.starts_with("generic"))
}

/// A function's features, each after its `+` or `-`.
pub fn features_of(function: Value) -> Vec<String> {
    function.string(TARGET_FEATURES).unwrap_or_default().split(',').map(str::to_owned).collect()
}

/// A feature that turns one size off chooses the other. A size that is no number, which LLVM crashes on, counts as 0.
fn warp_size_of(function: Value) -> Option<u32> {
    let features = features_of(function);
    let chosen = features.iter().find_map(|feature| feature.strip_prefix("+wavefrontsize"));
    let by_exclusion = || match features.iter().find_map(|feature| feature.strip_prefix("-wavefrontsize"))? {
        "32" => Some(64),
        "64" => Some(32),
        _ => None,
    };
    chosen.map(|size| size.parse().unwrap_or(0)).or_else(by_exclusion)
}
