//! The instructions that a warp runs together: products, tiles and AMD's exchanges.
//!
//! Nothing here uses the layouts of `target`. Those of the tests are written the other way round, from an
//! element to its lane, after the sources that `docs/matrix.md` names.

mod amd;
mod exchanges;
mod faults;
mod numbers;
mod nvidia;
mod products;
mod tiles;
mod warp;

use crate::support::trial;
use libtest_mimic::Trial;
use std::path::Path;
use warpbound::run::Device;

const AMD_CHIPS: &[&str] =
    &["gfx908", "gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1100:64", "gfx1200", "gfx1200:64", "gfx1250"];

pub fn tests() -> Vec<Trial> {
    let mut trials = faults::tests();
    for chip in AMD_CHIPS {
        let test = || products::check(chip, Device::Simulator, amd::products(chip));
        trials.push(trial(format!("matrices::products::{}", chip.replace(':', "_wave")), test));
    }
    for chip in ["gfx90a", "gfx950", "gfx1100", "gfx1100:64"] {
        trials.push(trial(format!("matrices::exchanges::{}", chip.replace(':', "_wave")), || {
            exchanges::check(chip)
        }));
    }
    let has_gpu = Path::new("/dev/nvidiactl").exists();
    trials.extend([
        trial("matrices::products::sm_80", || {
            products::check("sm_80", Device::Simulator, nvidia::everyday())
        }),
        trial("matrices::products::sm_90", || products::check("sm_90", Device::Simulator, nvidia::others())),
        trial("matrices::ldmatrix", || tiles::check_ldmatrix(Device::Simulator)),
        trial("matrices::stmatrix", tiles::check_stmatrix),
        trial("matrices::wmma", || tiles::check_wmma(Device::Simulator, tiles::WMMA)),
        trial("matrices::on_a_gpu", || {
            products::check("sm_80", Device::Cuda, nvidia::everyday())?;
            tiles::check_ldmatrix(Device::Cuda)?;
            tiles::check_wmma(Device::Cuda, &tiles::WMMA[..2])
        })
        .with_ignored_flag(!has_gpu),
    ]);
    trials
}
