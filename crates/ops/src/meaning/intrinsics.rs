//! The rows of LLVM's intrinsics.
//!
//! The vendors have thousands, nearly all of them arithmetic or accesses that one thread does alone.
//! The families here are the rest.

use super::{
    ALONE, BLOCK, CLUSTER, EXIT, Family, Meaning, PER_THREAD, PER_WARP, SEQUENTIAL, WAIT, WARP, WARPGROUP,
    amd::LOAD_BY_LANE, by_family, family, nvidia::STEALS_BLOCKS,
};

/// What a call of the intrinsic of this full name means.
pub fn meaning_of_intrinsic(name: &str) -> Meaning {
    if let Some(id) = Meaning::of_id_intrinsic(name) {
        id
    } else if let Some(rest) = name.strip_prefix("llvm.nvvm.") {
        by_family(NVIDIA, rest).unwrap_or(ALONE)
    } else if let Some(rest) = name.strip_prefix("llvm.amdgcn.") {
        by_family(AMD, rest).unwrap_or(ALONE)
    } else {
        SEQUENTIAL
    }
}

const NVIDIA: &[Family] = &[
    family("barrier.cluster.", CLUSTER),
    family("barrier", BLOCK),
    family("bar.sync", BLOCK),
    family("setmaxnreg.", WARPGROUP),
    family("wgmma.", WARPGROUP),
    family("activemask", WARP),
    family("bar.warp.", WARP),
    family("elect.", WARP),
    family("match.", WARP),
    family("redux.", WARP),
    family("shfl.", WARP),
    family("vote.", WARP),
    family("ldmatrix.", WARP),
    family("stmatrix.", WARP),
    family("mma.", WARP),
    family("wmma.", WARP),
    family("tcgen05.alloc", WARP),
    family("tcgen05.dealloc", WARP),
    family("tcgen05.relinq", WARP),
    family("tcgen05.ld", WARP),
    family("tcgen05.st", WARP),
    family("tcgen05.wait", WARP),
    family("read.ptx.sreg.lanemask.", PER_THREAD),
    family("read.ptx.sreg.warpid", PER_WARP),
    family("cp.async.commit.", WAIT),
    family("cp.async.wait.", WAIT),
    family("cp.async.bulk.commit.", WAIT),
    family("cp.async.bulk.wait.", WAIT),
    family("exit", EXIT),
    family("clusterlaunchcontrol.", STEALS_BLOCKS),
];

const AMD: &[Family] = &[
    family("s.cluster.barrier", CLUSTER),
    family("s.barrier", BLOCK),
    family("s.get.barrier.", BLOCK),
    family("s.get.named.barrier.", BLOCK),
    family("s.wakeup.barrier", BLOCK),
    family("ds.gws.", BLOCK),
    family("wave.id", PER_WARP),
    family("wave.", WARP),
    family("ballot", WARP),
    family("inverse.ballot", WARP),
    family("icmp", WARP),
    family("fcmp", WARP),
    family("mbcnt.", WARP),
    family("readfirstlane", WARP),
    family("readlane", WARP),
    family("writelane", WARP),
    family("permlane", WARP),
    family("mov.dpp", WARP),
    family("update.dpp", WARP),
    family("ds.bpermute", WARP),
    family("ds.permute", WARP),
    family("ds.swizzle", WARP),
    family("ds.append", WARP),
    family("ds.consume", WARP),
    family("set.inactive", WARP),
    family("strict.wwm", WARP),
    family("wwm", WARP),
    family("wqm.vote", WARP),
    family("cooperative.", WARP),
    family("mfma.", WARP),
    family("smfmac.", WARP),
    family("swmmac.", WARP),
    family("wmma.", WARP),
    family("ds.load.tr", WARP),
    family("ds.read.tr", WARP),
    family("global.load.tr", WARP),
    family("cvt.scale.pk", WARP),
    family("load.to.lds", LOAD_BY_LANE),
    family("global.load.lds", LOAD_BY_LANE),
    family("raw.buffer.load.lds", LOAD_BY_LANE),
    family("raw.ptr.buffer.load.lds", LOAD_BY_LANE),
    family("struct.buffer.load.lds", LOAD_BY_LANE),
    family("struct.ptr.buffer.load.lds", LOAD_BY_LANE),
    family("s.wait", WAIT),
    family("endpgm", EXIT),
];
