//! The intrinsics that LLVM must not see on a chip that lacks them. It selects them for any chip, and then
//! crashes, or emits an instruction that the chip does not have. It refuses all others by itself.

#![forbid(unsafe_code)]

use crate::{Error, Module, Symbol};
use std::ops::RangeInclusive;
use warpbound_target::Target;

/// Intrinsics of AMD's that the same chips have.
struct Group {
    /// How their names start, after `llvm.amdgcn.`.
    starts: &'static [&'static str],
    /// The generations that have them.
    generations: RangeInclusive<u32>,
    /// The same, for the user.
    chips: &'static str,
}

const GROUPS: [Group; 2] = [
    Group {
        starts: &[
            "cvt.scalef32.f16.",
            "cvt.scalef32.f32.",
            "cvt.scalef32.pk.",
            "cvt.scalef32.sr.bf8.",
            "cvt.scalef32.sr.fp8.",
            "cvt.scalef32.sr.pk.",
        ],
        generations: 95..=95,
        chips: "gfx950",
    },
    Group {
        starts: &["s.barrier.", "s.get.barrier.state", "s.get.named.barrier.state"],
        generations: 120..=u32::MAX,
        chips: "gfx12",
    },
];

/// Fails if a module calls such an intrinsic.
pub fn check_intrinsics(module: &Module, target: Target) -> Result<(), Error> {
    for name in module.symbols().filter(|symbol| symbol.is_needed()).map(Symbol::name) {
        let Some(rest) = name.strip_prefix("llvm.amdgcn.") else { continue };
        let group = GROUPS.iter().find(|group| group.starts.iter().any(|start| rest.starts_with(start)));
        if let Some(group) = group.filter(|group| !group.generations.contains(&target.generation())) {
            return Err(Error::backend(format!("only {} has {name}", group.chips)));
        }
    }
    Ok(())
}
