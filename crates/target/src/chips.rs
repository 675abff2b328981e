//! The table of chips.

use crate::{Limits, Vendor};

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Chip {
    pub name: &'static str,
    pub vendor: Vendor,
    pub generation: u32,
    /// The oldest PTX version, times ten, that has the chip and its lane operations.
    pub ptx: u32,
    /// The default comes first.
    pub warp_sizes: &'static [u32],
    pub limits: Limits,
}

const KIB: u64 = 1024;

const fn nvidia(name: &'static str, generation: u32, ptx: u32, shared_kib: u64) -> Chip {
    let limits = Limits {
        block: [1024, 1024, 64],
        block_total: 1024,
        grid: [if generation < 30 { 65535 } else { i32::MAX as u64 }, 65535, 65535],
        work_items: None,
        static_shared_bytes: 48 * KIB,
        shared_bytes: shared_kib * KIB,
        // Eight is only the portable size; a kernel may opt in to sixteen.
        cluster_total: if generation >= 90 { Some(16) } else { None },
    };
    Chip { name, vendor: Vendor::Nvidia, generation, ptx, warp_sizes: &[32], limits }
}

const fn amd(name: &'static str, generation: u32, shared_kib: u64) -> Chip {
    let limits = Limits {
        block: [1024; 3],
        block_total: 1024,
        grid: [u32::MAX as u64; 3],
        work_items: Some(u32::MAX as u64),
        static_shared_bytes: shared_kib * KIB,
        shared_bytes: shared_kib * KIB,
        cluster_total: if generation >= 125 { Some(16) } else { None },
    };
    let warp_sizes: &[u32] = match generation {
        ..100 => &[64],
        100..125 => &[32, 64],
        125.. => &[32],
    };
    Chip { name, vendor: Vendor::Amd, generation, ptx: 0, warp_sizes, limits }
}

pub static ALL: &[Chip] = &[
    nvidia("sm_20", 20, 32, 48),
    nvidia("sm_21", 21, 32, 48),
    nvidia("sm_30", 30, 63, 48),
    nvidia("sm_32", 32, 63, 48),
    nvidia("sm_35", 35, 63, 48),
    nvidia("sm_37", 37, 63, 48),
    nvidia("sm_50", 50, 63, 48),
    nvidia("sm_52", 52, 63, 48),
    nvidia("sm_53", 53, 63, 48),
    nvidia("sm_60", 60, 63, 48),
    nvidia("sm_61", 61, 63, 48),
    nvidia("sm_62", 62, 63, 48),
    nvidia("sm_70", 70, 63, 96),
    nvidia("sm_72", 72, 63, 96),
    nvidia("sm_75", 75, 63, 64),
    nvidia("sm_80", 80, 70, 163),
    nvidia("sm_86", 86, 71, 99),
    nvidia("sm_87", 87, 74, 163),
    nvidia("sm_88", 88, 90, 99),
    nvidia("sm_89", 89, 78, 99),
    nvidia("sm_90", 90, 78, 227),
    nvidia("sm_90a", 90, 80, 227),
    nvidia("sm_100", 100, 86, 227),
    nvidia("sm_100a", 100, 86, 227),
    nvidia("sm_100f", 100, 88, 227),
    nvidia("sm_101", 101, 86, 227),
    nvidia("sm_101a", 101, 86, 227),
    nvidia("sm_101f", 101, 88, 227),
    nvidia("sm_103", 103, 88, 227),
    nvidia("sm_103a", 103, 88, 227),
    nvidia("sm_103f", 103, 88, 227),
    nvidia("sm_110", 110, 90, 227),
    nvidia("sm_110a", 110, 90, 227),
    nvidia("sm_110f", 110, 90, 227),
    nvidia("sm_120", 120, 87, 99),
    nvidia("sm_120a", 120, 87, 99),
    nvidia("sm_120f", 120, 88, 99),
    nvidia("sm_121", 121, 88, 99),
    nvidia("sm_121a", 121, 88, 99),
    nvidia("sm_121f", 121, 88, 99),
    amd("gfx801", 80, 64),
    amd("gfx802", 80, 64),
    amd("gfx803", 80, 64),
    amd("gfx805", 80, 64),
    amd("gfx810", 81, 64),
    amd("gfx900", 90, 64),
    amd("gfx902", 90, 64),
    amd("gfx904", 90, 64),
    amd("gfx906", 90, 64),
    amd("gfx908", 90, 64),
    amd("gfx909", 90, 64),
    amd("gfx90a", 90, 64),
    amd("gfx90c", 90, 64),
    amd("gfx9-generic", 90, 64),
    amd("gfx942", 94, 64),
    amd("gfx950", 95, 160),
    amd("gfx9-4-generic", 94, 64),
    amd("gfx1010", 101, 64),
    amd("gfx1011", 101, 64),
    amd("gfx1012", 101, 64),
    amd("gfx1013", 101, 64),
    amd("gfx10-1-generic", 101, 64),
    amd("gfx1030", 103, 64),
    amd("gfx1031", 103, 64),
    amd("gfx1032", 103, 64),
    amd("gfx1033", 103, 64),
    amd("gfx1034", 103, 64),
    amd("gfx1035", 103, 64),
    amd("gfx1036", 103, 64),
    amd("gfx10-3-generic", 103, 64),
    amd("gfx1100", 110, 64),
    amd("gfx1101", 110, 64),
    amd("gfx1102", 110, 64),
    amd("gfx1103", 110, 64),
    amd("gfx1150", 115, 64),
    amd("gfx1151", 115, 64),
    amd("gfx1152", 115, 64),
    amd("gfx1153", 115, 64),
    amd("gfx11-generic", 110, 64),
    amd("gfx1200", 120, 64),
    amd("gfx1201", 120, 64),
    amd("gfx12-generic", 120, 64),
    amd("gfx1250", 125, 320),
    amd("gfx1251", 125, 320),
];

/// Names that people know their GPU by, which are nothing like its chip's.
const PRODUCTS: &[(&str, &str)] = &[
    ("rtx20", "sm_75"),
    ("rtx30", "sm_86"),
    ("rtx40", "sm_89"),
    ("rtx50", "sm_120"),
    ("l4", "sm_89"),
    ("v100", "sm_70"),
    ("t4", "sm_75"),
    ("a100", "sm_80"),
    ("h100", "sm_90"),
    ("h200", "sm_90"),
    ("b200", "sm_100"),
    ("mi100", "gfx908"),
    ("mi250", "gfx90a"),
    ("mi300", "gfx942"),
];

pub fn nearest(name: &str) -> &'static str {
    let typed: String = name.chars().filter(|&c| c != ' ').take(32).collect::<String>().to_lowercase();
    if let Some(product) = PRODUCTS.iter().find(|product| typed.starts_with(product.0)) {
        return product.1;
    }
    let closest = ALL.iter().min_by_key(|chip| strsim::damerau_levenshtein(&typed, chip.name));
    closest.map_or("sm_90", |chip| chip.name)
}
