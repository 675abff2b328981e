//! What the caller of the pipeline or of a pass can choose.

use warpbound_bounds::{GridBounds, TargetChoice};
use warpbound_lower::Conversion;
use warpbound_target::Target;

/// The options of every stage.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The chip.
    pub target: TargetChoice,
    /// Moves the host's parallel work into mapped loops first.
    pub offloads: bool,
    /// The caller has done that already.
    pub was_offloaded: bool,
    /// Has the pass `wb-lower` leave host code as the other stages do, and not ready for stock's conversion.
    pub keeps_host_code: bool,
    /// For mapping. Its target is filled in from the one above.
    pub mapping: warpbound_map::Options,
    /// For bounds.
    pub bounds: warpbound_bounds::Options,
    /// Passes each memref as one pointer.
    pub bare_pointers: bool,
    /// Trades the last bits of floats for speed.
    pub fast_math: bool,
    /// Who converts the common ops. Only tests need to choose.
    pub conversion: Conversion,
}

impl Settings {
    /// Those of the optimization of one function's indices.
    pub(crate) fn indices(&self, target: Option<Target>) -> warpbound_indices::Options {
        let any_grid = self.bounds.grid_bounds == GridBounds::Hardware;
        warpbound_indices::Options { target, reports: self.wants_reports(), any_grid }
    }

    /// Whether the pipeline describes what it decides.
    pub(crate) fn wants_reports(&self) -> bool {
        self.mapping.reports
    }

    /// Those of the lowering of a device module.
    pub(crate) fn lowering(&self) -> warpbound_lower::Options {
        warpbound_lower::Options {
            bounds: self.bounds,
            bare_pointers: self.bare_pointers,
            fast_math: self.fast_math,
            conversion: self.conversion,
        }
    }
}
