//! Internal to Warpbound, with no stable API beyond what `warpbound` re-exports: GPU chips and
//! their limits, as data. Knows nothing of MLIR.

#![forbid(unsafe_code)]

mod chips;
mod limits;
pub mod matrix;
mod scopes;
mod shared;
mod suggest;

pub use limits::{AXES, Limits, Violation};
pub use scopes::sync_scope;
pub use shared::{SharedLayout, SharedVariable};

use chips::Chip;
use std::{fmt, str::FromStr};

/// The most bytes that one access of a thread takes.
pub const WIDEST_ACCESS: u64 = 16;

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
        f.write_str(match self {
            Self::Nvidia => "NVIDIA",
            Self::Amd => "AMD",
        })
    }
}

/// Which lanes a permute, such as AMD's `ds_bpermute`, can read in a wave of 64.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PermuteReach {
    /// All of them.
    Whole,
    /// Those of its own half: RDNA 1 and 2.
    Half,
    /// Those of its own half, but another instruction swaps the halves: RDNA 3.
    HalfWithSwap,
}

/// A chip, with the warp size and ABI to compile for. It displays as the chip's name alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// Its row of the table.
    chip: &'static Chip,
    /// One of the chip's warp sizes.
    warp_size: u32,
    /// One of the chip's code object versions, if it has any.
    code_object_version: Option<u32>,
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
    #[error("{chip} has no warp size {size}; it has {}", listed(.sizes))]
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

/// Such as "32 and 64".
fn listed(sizes: &[u32]) -> String {
    let words: Vec<_> = sizes.iter().map(u32::to_string).collect();
    words.join(" and ")
}

impl Target {
    /// The chip of this name, such as `sm_90` or `gfx942`, with its default warp size.
    pub fn new(name: &str) -> Result<Self, TargetError> {
        match chips::ALL.iter().find(|chip| chip.name == name) {
            Some(chip) => Ok(Self::with_defaults(chip)),
            None => {
                Err(TargetError::UnknownChip { name: name.to_owned(), nearest: suggest::nearest_chip(name) })
            }
        }
    }

    /// Every known chip.
    pub fn all() -> impl Iterator<Item = Self> {
        chips::ALL.iter().map(Self::with_defaults)
    }

    fn with_defaults(chip: &'static Chip) -> Self {
        Self {
            chip,
            warp_size: chip.warp_sizes[0],
            code_object_version: chip.code_object_versions.first().copied(),
        }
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
        if !self.chip.code_object_versions.contains(&version) {
            return Err(TargetError::CodeObjectVersion { chip: self.chip(), version });
        }
        Ok(Self { code_object_version: Some(version), ..self })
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
        self.code_object_version
    }

    /// What the chip allows a launch.
    pub fn limits(self) -> Limits {
        self.chip.limits
    }

    /// LLVM's target triple.
    pub fn triple(self) -> &'static str {
        match self.vendor() {
            Vendor::Nvidia => "nvptx64-nvidia-cuda",
            Vendor::Amd => "amdgcn-amd-amdhsa",
        }
    }

    /// LLVM's target features: the PTX version, or the wave size where the chip has a choice.
    pub fn features(self) -> String {
        if let Some(version) = self.chip.ptx {
            format!("+ptx{version}")
        } else if self.chip.warp_sizes.len() > 1 {
            format!("+wavefrontsize{}", self.warp_size)
        } else {
            String::new()
        }
    }

    /// The number in the name: 90 for `sm_90a`, 90 for `gfx90a`, 120 for `gfx1201`.
    #[doc(hidden)]
    pub fn generation(self) -> u32 {
        self.chip.generation
    }

    /// Whether some of a block's warps can meet at a barrier without the others.
    #[doc(hidden)]
    pub fn has_named_barriers(self) -> bool {
        self.chip.has_named_barriers
    }

    /// Whether it has NVIDIA's `cp.async`, which copies to shared memory while its thread goes on.
    #[doc(hidden)]
    pub fn has_asynchronous_copies(self) -> bool {
        const AMPERE: u32 = 80;
        self.vendor() == Vendor::Nvidia && self.generation() >= AMPERE
    }

    /// Whether its matrix instructions take denormals of 16 bits as zero. AMD says so of the MI200 series.
    #[doc(hidden)]
    pub fn flushes_matrix_denormals(self) -> bool {
        self.chip() == "gfx90a"
    }

    /// Which lanes a permute can read.
    #[doc(hidden)]
    pub fn permute_reach(self) -> PermuteReach {
        self.chip.permute_reach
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
    fn code_object_versions_follow_the_chip() -> Result<(), TargetError> {
        assert_eq!(Target::new("gfx942")?.code_object_version(), Some(6));
        assert_eq!(Target::new("gfx942")?.with_code_object_version(4)?.code_object_version(), Some(4));
        assert_eq!(Target::new("sm_90")?.code_object_version(), None);
        assert!(Target::new("sm_90")?.with_code_object_version(6).is_err());
        for target in Target::all().filter(|target| target.vendor() == Vendor::Amd) {
            let is_generic = target.chip().ends_with("generic");
            assert_eq!(target.with_code_object_version(5).is_err(), is_generic, "{target}");
        }
        Ok(())
    }

    #[test]
    fn limits_are_inclusive_and_never_wrap() -> Result<(), TargetError> {
        let fermi = Target::new("sm_20")?.limits();
        let hopper = Target::new("sm_90")?.limits();
        let amd = Target::new("gfx942")?.limits();
        assert_eq!(fermi.check([65536, 1, 1], [1; 3]).len(), 1);
        assert_eq!(hopper.check([(1 << 31) - 1, 65535, 65535], [16, 1, 64]), []);
        assert_eq!(amd.check([(1 << 22) - 1, 70000, 1], [1024, 1, 1]), []);
        assert_eq!(amd.grid_for([1024, 1, 1]), [(1 << 22) - 1, 65535, 65535]);
        assert_eq!(Target::new("gfx1200")?.limits().check([70000, 65536, 65537], [1; 3]).len(), 1);
        assert_eq!(amd.check([1 << 22, 1, 1], [1024, 1, 1])[0].actual, 1 << 32);
        assert_eq!(hopper.check([1; 3], [u64::MAX; 3]).len(), 3);
        assert_eq!(hopper.check([0, 1, 1], [33, 32, 1]).len(), 2);
        Ok(())
    }
}
