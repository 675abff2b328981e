//! What the caller asks of the analysis.

/// What to assume of a kernel's grid, which no driver checks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum GridBounds {
    /// Its `known_grid_size`. Outlining declares a constant grid.
    #[default]
    Declared,
    /// Also the grids that this module launches it with.
    Launches,
    /// Only the chip's limits, so that it can be used again with other grids.
    Hardware,
}

/// What the caller adds to the sources.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// What to assume of grids.
    pub grid_bounds: GridBounds,
    /// The most threads along x, y and z of any launch.
    pub max_block: Option<[u32; 3]>,
}
