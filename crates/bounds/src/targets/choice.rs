//! Chooses a target from what the user and the IR say.

use super::{
    attr::{TargetAttr, wave_size_in},
    version::{parse_version, pinned_version},
};
use warpbound_ir::{Diagnostic, Op};
use warpbound_ops::{gpu, llvm, prelude::*};
use warpbound_target::{Target, TargetError};

/// On a module that was imported from LLVM IR: its triple, chip and features.
const LLVM_TARGET: &str = "llvm.target";

/// What the user said of the target. The IR supplies the rest.
#[derive(Clone, Debug, Default)]
pub struct TargetChoice {
    /// The chip's name.
    pub chip: Option<String>,
    /// Lanes in a warp.
    pub warp_size: Option<u32>,
    /// AMD's code object version.
    pub code_object_version: Option<u32>,
}

impl TargetChoice {
    /// All of a known target.
    pub fn of(target: Target) -> Self {
        Self {
            chip: Some(target.chip().into()),
            warp_size: Some(target.warp_size()),
            code_object_version: target.code_object_version(),
        }
    }

    /// The target for `op`, if the user or the IR names one: on it, around it, or on its first device module.
    pub fn find<'a>(&self, op: Op<'a>) -> Result<Option<Target>, Diagnostic<'a>> {
        let written = self.written_for(op);
        let Some(chip) = self.chip.as_deref().or(written.chip.as_deref()) else { return Ok(None) };
        match self.complete(chip, &written) {
            Ok(target) => Ok(Some(target)),
            Err(error) => Err(op.error(error.to_string())),
        }
    }

    /// [`Self::find`], for work that cannot do without.
    pub fn require<'a>(&self, op: Op<'a>) -> Result<Target, Diagnostic<'a>> {
        const NO_CHIP: &str = "no chip is known: give one, such as chip=sm_90 or chip=gfx942, or attach a target to the gpu.module";
        self.find(op)?.ok_or_else(|| op.error(NO_CHIP))
    }

    /// The target for `chip`. The user's word goes before what is `written` in the IR, and that counts
    /// only where it can apply: a warp size to the same chip, and a version to a chip that has them.
    fn complete(&self, chip: &str, written: &Self) -> Result<Target, TargetError> {
        let mut target = Target::new(chip)?;
        let written_size = written.warp_size.filter(|_| written.chip.as_deref() == Some(chip));
        if let Some(size) = self.warp_size.or(written_size) {
            target = target.with_warp_size(size)?;
        }
        let written_version = written.code_object_version.filter(|_| target.code_object_version().is_some());
        if let Some(version) = self.code_object_version.or(written_version) {
            target = target.with_code_object_version(version)?;
        }
        Ok(target)
    }

    /// What `op` says or, if that names no chip, the first of its fallbacks that does.
    fn written_for(&self, op: Op<'_>) -> Self {
        let own = Self::written_on(op);
        if own.chip.is_some() {
            return own;
        }
        let mut others = self.fallbacks(op).into_iter().map(Self::written_on);
        others.find(|other| other.chip.is_some()).unwrap_or(own)
    }

    /// The device modules that may speak for `op`.
    fn fallbacks<'a>(&self, op: Op<'a>) -> Vec<Op<'a>> {
        if let Some(device) = op.ancestors().find(|op| op.is::<gpu::Module>()) {
            return vec![device];
        }
        // Only host code borrows from a module that it is not in, and only for want of a chip.
        if self.chip.is_some() || op.is::<gpu::Module>() {
            return Vec::new();
        }
        let outermost = op.ancestors().last().unwrap_or(op);
        outermost.device_modules()
    }

    /// What one op says: a module's target attribute, or its functions' `target_cpu`.
    fn written_on(op: Op<'_>) -> Self {
        let mut choice = Self::in_target_attr(op).or_else(|| Self::in_functions(op)).unwrap_or_default();
        if op.is_module()
            && let Some(version) = pinned_version(op)
        {
            choice.code_object_version = Some(version);
        }
        choice
    }

    fn in_target_attr(op: Op<'_>) -> Option<Self> {
        let mut attrs = TargetAttr::attached_to(op);
        attrs.extend(op.attr(LLVM_TARGET).map(TargetAttr::read));
        let attr = attrs.into_iter().find(TargetAttr::names_chip)?;
        Some(Self {
            chip: Some(attr.chip().into()),
            warp_size: attr.wave_size(),
            code_object_version: attr.string("abi").and_then(parse_version),
        })
    }

    /// What `op` says as a function, or else the first function of a module that has a `target_cpu`.
    fn in_functions(op: Op<'_>) -> Option<Self> {
        let mut candidates = vec![op];
        if op.is_module() {
            candidates.extend(op.blocks().flat_map(|block| block.ops()));
        }
        let function = candidates.into_iter().find(|op| op.has(llvm::Func::TARGET_CPU))?;
        let features = function.attr(llvm::Func::TARGET_FEATURES);
        Some(Self {
            chip: function.string(llvm::Func::TARGET_CPU).map(Into::into),
            warp_size: features.and_then(|features| wave_size_in(&features.to_string())),
            code_object_version: None,
        })
    }
}
