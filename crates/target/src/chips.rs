//! The table of chips. A chip is one row, and all else about it follows from its generation.

use crate::{Limits, PermuteReach, Vendor};

/// Every chip, in the order that they are listed to the user.
pub static ALL: &[Chip] = &[
    Nvidia { name: "sm_20", generation: 20, ptx: 32, shared_kib: 48 }.chip(),
    Nvidia { name: "sm_21", generation: 21, ptx: 32, shared_kib: 48 }.chip(),
    Nvidia { name: "sm_30", generation: 30, ptx: 63, shared_kib: 48 }.chip(),
    Nvidia { name: "sm_32", generation: 32, ptx: 63, shared_kib: 48 }.chip(),
    Nvidia { name: "sm_35", generation: 35, ptx: 63, shared_kib: 48 }.chip(),
    Nvidia { name: "sm_37", generation: 37, ptx: 63, shared_kib: 48 }.chip(),
    Nvidia { name: "sm_50", generation: 50, ptx: 63, shared_kib: 48 }.chip(),
    Nvidia { name: "sm_52", generation: 52, ptx: 63, shared_kib: 48 }.chip(),
    Nvidia { name: "sm_53", generation: 53, ptx: 63, shared_kib: 48 }.chip(),
    Nvidia { name: "sm_60", generation: 60, ptx: 63, shared_kib: 48 }.chip(),
    Nvidia { name: "sm_61", generation: 61, ptx: 63, shared_kib: 48 }.chip(),
    Nvidia { name: "sm_62", generation: 62, ptx: 63, shared_kib: 48 }.chip(),
    Nvidia { name: "sm_70", generation: 70, ptx: 63, shared_kib: 96 }.chip(),
    Nvidia { name: "sm_72", generation: 72, ptx: 63, shared_kib: 96 }.chip(),
    Nvidia { name: "sm_75", generation: 75, ptx: 63, shared_kib: 64 }.chip(),
    Nvidia { name: "sm_80", generation: 80, ptx: 70, shared_kib: 163 }.chip(),
    Nvidia { name: "sm_86", generation: 86, ptx: 71, shared_kib: 99 }.chip(),
    Nvidia { name: "sm_87", generation: 87, ptx: 74, shared_kib: 163 }.chip(),
    Nvidia { name: "sm_88", generation: 88, ptx: 90, shared_kib: 99 }.chip(),
    Nvidia { name: "sm_89", generation: 89, ptx: 78, shared_kib: 99 }.chip(),
    Nvidia { name: "sm_90", generation: 90, ptx: 78, shared_kib: 227 }.chip(),
    Nvidia { name: "sm_90a", generation: 90, ptx: 80, shared_kib: 227 }.chip(),
    Nvidia { name: "sm_100", generation: 100, ptx: 86, shared_kib: 227 }.chip(),
    Nvidia { name: "sm_100a", generation: 100, ptx: 86, shared_kib: 227 }.chip(),
    Nvidia { name: "sm_100f", generation: 100, ptx: 88, shared_kib: 227 }.chip(),
    Nvidia { name: "sm_101", generation: 101, ptx: 86, shared_kib: 227 }.chip(),
    Nvidia { name: "sm_101a", generation: 101, ptx: 86, shared_kib: 227 }.chip(),
    Nvidia { name: "sm_101f", generation: 101, ptx: 88, shared_kib: 227 }.chip(),
    Nvidia { name: "sm_103", generation: 103, ptx: 88, shared_kib: 227 }.chip(),
    Nvidia { name: "sm_103a", generation: 103, ptx: 88, shared_kib: 227 }.chip(),
    Nvidia { name: "sm_103f", generation: 103, ptx: 88, shared_kib: 227 }.chip(),
    Nvidia { name: "sm_110", generation: 110, ptx: 90, shared_kib: 227 }.chip(),
    Nvidia { name: "sm_110a", generation: 110, ptx: 90, shared_kib: 227 }.chip(),
    Nvidia { name: "sm_110f", generation: 110, ptx: 90, shared_kib: 227 }.chip(),
    Nvidia { name: "sm_120", generation: 120, ptx: 87, shared_kib: 99 }.chip(),
    Nvidia { name: "sm_120a", generation: 120, ptx: 87, shared_kib: 99 }.chip(),
    Nvidia { name: "sm_120f", generation: 120, ptx: 88, shared_kib: 99 }.chip(),
    Nvidia { name: "sm_121", generation: 121, ptx: 88, shared_kib: 99 }.chip(),
    Nvidia { name: "sm_121a", generation: 121, ptx: 88, shared_kib: 99 }.chip(),
    Nvidia { name: "sm_121f", generation: 121, ptx: 88, shared_kib: 99 }.chip(),
    Amd { name: "gfx801", generation: 80, shared_kib: 64 }.chip(),
    Amd { name: "gfx802", generation: 80, shared_kib: 64 }.chip(),
    Amd { name: "gfx803", generation: 80, shared_kib: 64 }.chip(),
    Amd { name: "gfx805", generation: 80, shared_kib: 64 }.chip(),
    Amd { name: "gfx810", generation: 81, shared_kib: 64 }.chip(),
    Amd { name: "gfx900", generation: 90, shared_kib: 64 }.chip(),
    Amd { name: "gfx902", generation: 90, shared_kib: 64 }.chip(),
    Amd { name: "gfx904", generation: 90, shared_kib: 64 }.chip(),
    Amd { name: "gfx906", generation: 90, shared_kib: 64 }.chip(),
    Amd { name: "gfx908", generation: 90, shared_kib: 64 }.chip(),
    Amd { name: "gfx909", generation: 90, shared_kib: 64 }.chip(),
    Amd { name: "gfx90a", generation: 90, shared_kib: 64 }.chip(),
    Amd { name: "gfx90c", generation: 90, shared_kib: 64 }.chip(),
    Amd { name: "gfx9-generic", generation: 90, shared_kib: 64 }.family(),
    Amd { name: "gfx942", generation: 94, shared_kib: 64 }.chip(),
    Amd { name: "gfx950", generation: 95, shared_kib: 160 }.chip(),
    Amd { name: "gfx9-4-generic", generation: 94, shared_kib: 64 }.family(),
    Amd { name: "gfx1010", generation: 101, shared_kib: 64 }.chip(),
    Amd { name: "gfx1011", generation: 101, shared_kib: 64 }.chip(),
    Amd { name: "gfx1012", generation: 101, shared_kib: 64 }.chip(),
    Amd { name: "gfx1013", generation: 101, shared_kib: 64 }.chip(),
    Amd { name: "gfx10-1-generic", generation: 101, shared_kib: 64 }.family(),
    Amd { name: "gfx1030", generation: 103, shared_kib: 64 }.chip(),
    Amd { name: "gfx1031", generation: 103, shared_kib: 64 }.chip(),
    Amd { name: "gfx1032", generation: 103, shared_kib: 64 }.chip(),
    Amd { name: "gfx1033", generation: 103, shared_kib: 64 }.chip(),
    Amd { name: "gfx1034", generation: 103, shared_kib: 64 }.chip(),
    Amd { name: "gfx1035", generation: 103, shared_kib: 64 }.chip(),
    Amd { name: "gfx1036", generation: 103, shared_kib: 64 }.chip(),
    Amd { name: "gfx10-3-generic", generation: 103, shared_kib: 64 }.family(),
    Amd { name: "gfx1100", generation: 110, shared_kib: 64 }.chip(),
    Amd { name: "gfx1101", generation: 110, shared_kib: 64 }.chip(),
    Amd { name: "gfx1102", generation: 110, shared_kib: 64 }.chip(),
    Amd { name: "gfx1103", generation: 110, shared_kib: 64 }.chip(),
    Amd { name: "gfx1150", generation: 115, shared_kib: 64 }.chip(),
    Amd { name: "gfx1151", generation: 115, shared_kib: 64 }.chip(),
    Amd { name: "gfx1152", generation: 115, shared_kib: 64 }.chip(),
    Amd { name: "gfx1153", generation: 115, shared_kib: 64 }.chip(),
    Amd { name: "gfx11-generic", generation: 110, shared_kib: 64 }.family(),
    Amd { name: "gfx1200", generation: 120, shared_kib: 64 }.chip(),
    Amd { name: "gfx1201", generation: 120, shared_kib: 64 }.chip(),
    Amd { name: "gfx12-generic", generation: 120, shared_kib: 64 }.family(),
    Amd { name: "gfx1250", generation: 125, shared_kib: 320 }.chip(),
    Amd { name: "gfx1251", generation: 125, shared_kib: 320 }.chip(),
];

/// All that is known of one chip.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Chip {
    /// As LLVM spells it.
    pub name: &'static str,
    /// Who makes it.
    pub vendor: Vendor,
    /// Its major version times ten, plus its minor version.
    pub generation: u32,
    /// The PTX version to emit, times ten; `None` if it does not run PTX.
    pub ptx: Option<u32>,
    /// The warp sizes that it runs. The default comes first.
    pub warp_sizes: &'static [u32],
    /// Whether some of a block's warps can meet at a barrier without the others.
    pub has_named_barriers: bool,
    /// Which lanes a permute can read.
    pub permute_reach: PermuteReach,
    /// The versions of AMD's code object that it loads. The default comes first.
    pub code_object_versions: &'static [u32],
    /// What it allows a launch.
    pub limits: Limits,
}

const KIB: u64 = 1024;

/// Eight is only the portable size; a kernel may opt in to sixteen.
const MOST_BLOCKS_IN_CLUSTER: u64 = 16;

/// What sets one of NVIDIA's chips apart.
struct Nvidia {
    /// As LLVM spells it.
    name: &'static str,
    /// The compute capability, times ten.
    generation: u32,
    /// The oldest PTX version, times ten, that has the chip and its lane operations.
    ptx: u32,
    /// The shared memory of a block that opts in to all of it.
    shared_kib: u64,
}

impl Nvidia {
    const KEPLER: u32 = 30;
    const HOPPER: u32 = 90;

    const fn chip(self) -> Chip {
        let Self { name, generation, ptx, shared_kib } = self;
        let grid_x = if generation >= Self::KEPLER { i32::MAX as u64 } else { 65535 };
        let limits = Limits {
            block: [1024, 1024, 64],
            block_total: 1024,
            grid: [grid_x, 65535, 65535],
            work_items: None,
            static_shared_bytes: 48 * KIB,
            shared_bytes: shared_kib * KIB,
            cluster_total: if generation >= Self::HOPPER { Some(MOST_BLOCKS_IN_CLUSTER) } else { None },
        };
        Chip {
            name,
            vendor: Vendor::Nvidia,
            generation,
            ptx: Some(ptx),
            warp_sizes: &[32],
            has_named_barriers: true,
            permute_reach: PermuteReach::Whole,
            code_object_versions: &[],
            limits,
        }
    }
}

/// What sets one of AMD's chips apart.
struct Amd {
    /// As LLVM spells it.
    name: &'static str,
    /// The number in the name, without its last digit, which is the stepping.
    generation: u32,
    /// The shared memory (LDS) of a block.
    shared_kib: u64,
}

impl Amd {
    const GFX10: u32 = 100;
    const GFX11: u32 = 110;
    const GFX12: u32 = 120;
    const GFX1250: u32 = 125;

    const fn chip(self) -> Chip {
        let Self { name, generation, shared_kib } = self;
        // From gfx12, a block's y and z ids share one register.
        let grid_yz = if generation >= Self::GFX12 { 1 << 16 } else { u32::MAX as u64 };
        let limits = Limits {
            block: [1024; 3],
            block_total: 1024,
            grid: [u32::MAX as u64, grid_yz, grid_yz],
            work_items: Some(u32::MAX as u64),
            static_shared_bytes: shared_kib * KIB,
            shared_bytes: shared_kib * KIB,
            cluster_total: if generation >= Self::GFX1250 { Some(MOST_BLOCKS_IN_CLUSTER) } else { None },
        };
        let warp_sizes: &[u32] = match generation {
            ..Self::GFX10 => &[64],
            Self::GFX10..Self::GFX1250 => &[32, 64],
            Self::GFX1250.. => &[32],
        };
        let permute_reach = match generation {
            Self::GFX10..Self::GFX11 => PermuteReach::Half,
            Self::GFX11..Self::GFX12 => PermuteReach::HalfWithSwap,
            _ => PermuteReach::Whole,
        };
        Chip {
            name,
            vendor: Vendor::Amd,
            generation,
            ptx: None,
            warp_sizes,
            has_named_barriers: false,
            permute_reach,
            code_object_versions: &[6, 5, 4],
            limits,
        }
    }

    /// A generic target, whose code runs on a family of chips. Only version 6 can describe one.
    const fn family(self) -> Chip {
        Chip { code_object_versions: &[6], ..self.chip() }
    }
}
