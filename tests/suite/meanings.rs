//! The table of meanings, against the ops that MLIR defines.

use crate::support::trial;
use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use warpbound_ops::{
    Group, Meaning, OpKind,
    meaning::{GPU_DIALECTS, meaning_of_intrinsic},
};

pub fn tests() -> Vec<Trial> {
    vec![
        trial("meanings::every_gpu_op_is_classified_or_refused", every_gpu_op_is_classified_or_refused),
        trial("meanings::what_ptx_synchronizes_is_a_collective", what_ptx_synchronizes_is_a_collective),
        trial("meanings::an_intrinsic_means_what_its_op_means", an_intrinsic_means_what_its_op_means),
    ]
}

fn gpu_ops() -> impl Iterator<Item = OpKind> {
    OpKind::all().filter(|kind| GPU_DIALECTS.contains(&kind.dialect()))
}

/// The list of ops comes from ODS, so this fails when a later MLIR has one more.
fn every_gpu_op_is_classified_or_refused() -> Result<()> {
    for dialect in GPU_DIALECTS {
        ensure!(gpu_ops().any(|kind| kind.dialect() == dialect), "ODS gave no op of {}", dialect.name());
    }
    let missing: Vec<_> =
        gpu_ops().filter(|&kind| Meaning::of_kind(kind).is_none()).map(OpKind::name).collect();
    ensure!(missing.is_empty(), "these need a row in crates/ops/src/meaning: {missing:?}");
    Ok(())
}

/// PTX ends the name of an instruction that threads run together in `.sync` or `.aligned`.
fn what_ptx_synchronizes_is_a_collective() -> Result<()> {
    for kind in gpu_ops().filter(|kind| kind.name().ends_with(".sync") || kind.name().ends_with(".aligned")) {
        let wanted = if kind.name().contains("wgmma") { Group::Warpgroup } else { Group::Warp };
        let together = Meaning::of_kind(kind).and_then(|meaning| meaning.together);
        ensure!(together == Some(wanted), "{kind} is for {together:?}");
    }
    Ok(())
}

/// Nearly every ROCDL op is the intrinsic of the same name.
fn an_intrinsic_means_what_its_op_means() -> Result<()> {
    let has_another_name = [OpKind::RocdlBarrier, OpKind::RocdlDsBpermute, OpKind::RocdlDsSwizzle];
    for kind in gpu_ops().filter(|kind| !has_another_name.contains(kind)) {
        let Some(rest) = kind.name().strip_prefix("rocdl.") else { continue };
        let of_intrinsic = meaning_of_intrinsic(&format!("llvm.amdgcn.{rest}"));
        ensure!(Meaning::of_kind(kind) == Some(of_intrinsic), "{kind} differs from {of_intrinsic:?}");
    }
    Ok(())
}
