//! Internal to Warpbound, with no stable API beyond what `warpbound` re-exports: GPU chips and
//! their limits, as data. Knows nothing of MLIR.

#![forbid(unsafe_code)]

mod chips;
mod limits;

pub use limits::{AXES, Limits, Violation};

use chips::Chip;
use std::{fmt, str::FromStr};

/// Who makes a chip.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Vendor {
    /// NVVM and PTX.
    Nvidia,
    /// ROCDL and AMDGCN.
    Amd,
}

impl fmt::Display for Vendor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["NVIDIA", "AMD"][*self as usize])
    }
}

/// A chip, with the warp size and ABI to compile for. It displays as the chip's name alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    chip: &'static Chip,
    warp_size: u32,
    code_object_version: u32,
}

/// Why a target does not exist.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TargetError {
    /// No chip has this name.
    #[error("unknown chip '{name}'; did you mean '{nearest}'?")]
    #[non_exhaustive]
    UnknownChip {
        /// The name given.
        name: String,
        /// The known name that is most like it.
        nearest: &'static str,
    },
    /// The chip has no warps of this size.
    #[error("{chip} has no warp size {size}; it has {}", .sizes.iter().map(u32::to_string).collect::<Vec<_>>().join(" and "))]
    #[non_exhaustive]
    WarpSize {
        /// The chip's name.
        chip: &'static str,
        /// The size given.
        size: u32,
        /// The sizes that the chip has.
        sizes: &'static [u32],
    },
    /// The chip has no such code object version.
    #[error(
        "{chip} has no code object version {version}; AMD chips have 4, 5 and 6, and generic ones only 6"
    )]
    #[non_exhaustive]
    CodeObjectVersion {
        /// The chip's name.
        chip: &'static str,
        /// The version given.
        version: u32,
    },
}

impl Target {
    /// The chip of this name, such as `sm_90` or `gfx942`, with its default warp size.
    pub fn new(name: &str) -> Result<Self, TargetError> {
        match chips::ALL.iter().find(|chip| chip.name == name) {
            Some(chip) => Ok(Self { chip, warp_size: chip.warp_sizes[0], code_object_version: 6 }),
            None => Err(TargetError::UnknownChip { name: name.to_owned(), nearest: chips::nearest(name) }),
        }
    }

    /// Every known chip.
    pub fn all() -> impl Iterator<Item = Self> {
        chips::ALL.iter().filter_map(|chip| Self::new(chip.name).ok())
    }

    /// Chooses wave32 or wave64 on a chip that has both.
    pub fn with_warp_size(self, size: u32) -> Result<Self, TargetError> {
        let sizes = self.chip.warp_sizes;
        if !sizes.contains(&size) {
            return Err(TargetError::WarpSize { chip: self.chip(), size, sizes });
        }
        Ok(Self { warp_size: size, ..self })
    }

    /// Chooses AMD's code object version: 4, 5 or the default, 6.
    pub fn with_code_object_version(self, version: u32) -> Result<Self, TargetError> {
        let oldest = if self.chip().ends_with("generic") { 6 } else { 4 };
        if !self.is_amd() || !(oldest..=6).contains(&version) {
            return Err(TargetError::CodeObjectVersion { chip: self.chip(), version });
        }
        Ok(Self { code_object_version: version, ..self })
    }

    /// The chip's name.
    pub fn chip(self) -> &'static str {
        self.chip.name
    }

    /// Who makes the chip.
    pub fn vendor(self) -> Vendor {
        self.chip.vendor
    }

    /// Whether the vendor is AMD.
    pub fn is_amd(self) -> bool {
        self.vendor() == Vendor::Amd
    }

    /// The lanes in a warp or wave.
    pub fn warp_size(self) -> u32 {
        self.warp_size
    }

    /// AMD's code object version; `None` on NVIDIA.
    pub fn code_object_version(self) -> Option<u32> {
        self.is_amd().then_some(self.code_object_version)
    }

    /// What the chip allows a launch.
    pub fn limits(self) -> Limits {
        self.chip.limits
    }

    /// LLVM's target triple.
    pub fn triple(self) -> &'static str {
        if self.is_amd() { "amdgcn-amd-amdhsa" } else { "nvptx64-nvidia-cuda" }
    }

    /// LLVM's target features: the PTX version, or the wave size where the chip has a choice.
    pub fn features(self) -> String {
        match (self.vendor(), self.chip.warp_sizes.len()) {
            (Vendor::Nvidia, _) => format!("+ptx{}", self.chip.ptx),
            (Vendor::Amd, 1) => String::new(),
            (Vendor::Amd, _) => format!("+wavefrontsize{}", self.warp_size),
        }
    }

    /// The number in the name: 90 for `sm_90a`, 90 for `gfx90a`, 120 for `gfx1201`.
    #[doc(hidden)]
    pub fn generation(self) -> u32 {
        self.chip.generation
    }
}

impl FromStr for Target {
    type Err = TargetError;

    fn from_str(name: &str) -> Result<Self, TargetError> {
        Self::new(name)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.chip())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_chip_suggests_the_nearest() {
        for (typed, meant) in [
            ("sm90", "sm_90"),
            ("H100", "sm_90"),
            ("SM_86", "sm_86"),
            ("gfx9420", "gfx942"),
            ("gfx1O30", "gfx1030"),
        ] {
            assert_eq!(
                Target::new(typed),
                Err(TargetError::UnknownChip { name: typed.into(), nearest: meant })
            );
        }
    }

    #[test]
    fn wave_sizes_follow_the_chip() -> Result<(), TargetError> {
        assert_eq!(Target::new("gfx942")?.warp_size(), 64);
        assert!(Target::new("gfx942")?.with_warp_size(32).is_err());
        assert!(Target::new("gfx1250")?.with_warp_size(64).is_err());
        assert_eq!(Target::new("gfx1100")?.with_warp_size(64)?.features(), "+wavefrontsize64");
        Ok(())
    }

    #[test]
    fn limits_are_inclusive_and_never_wrap() -> Result<(), TargetError> {
        let (old, new, amd) =
            (Target::new("sm_20")?.limits(), Target::new("sm_90")?.limits(), Target::new("gfx942")?.limits());
        assert_eq!(old.check([65536, 1, 1], [1; 3]).len(), 1);
        assert_eq!(new.check([(1 << 31) - 1, 65535, 65535], [16, 1, 64]), []);
        assert_eq!(amd.check([(1 << 22) - 1, 70000, 1], [1024, 1, 1]), []);
        assert_eq!(amd.check([1 << 22, 1, 1], [1024, 1, 1])[0].actual, 1 << 32);
        assert_eq!(new.check([1; 3], [u64::MAX; 3]).len(), 3);
        assert_eq!(new.check([0, 1, 1], [33, 32, 1]).len(), 2);
        Ok(())
    }
}
