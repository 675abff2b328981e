//! Bounds on single sizes, and on the sizes of one block, grid or cluster.

use std::fmt;
use warpbound_analysis::ranges::Range;
use warpbound_target::AXES;

/// Where a bound comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// The chip's limits.
    Chip,
    /// The `max-block` option.
    MaxBlock,
    /// The operands of one launch.
    Launch,
    /// All the launches of a kernel in this module.
    Launches,
    /// The attribute of this name, on the function or on a caller.
    Attribute(&'static str),
}

impl Source {
    /// What a message calls it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Chip => "the chip",
            Self::MaxBlock => "max-block",
            Self::Launch => "the launch",
            Self::Launches => "the launches",
            Self::Attribute(name) => name,
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// A bound on one size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    /// Never empty, and never below 1.
    pub range: Range,
    /// What narrowed it last.
    pub source: Source,
}

impl Size {
    /// A size that only the chip's limit bounds.
    pub fn of_chip(limit: u64) -> Self {
        Self { range: up_to(limit.into()), source: Source::Chip }
    }

    /// Keeps the values that are in `range` too. If none is, nothing changes: that is a
    /// contradiction, which is reported elsewhere.
    pub fn narrow(&mut self, range: Range, source: Source) {
        let both = self.range.refined(range);
        if both != self.range {
            *self = Self { range: both, source };
        }
    }

    /// Widens to cover `other` too, and takes the source of the greater upper end.
    pub fn cover(&mut self, other: Self) {
        if other.range.hi > self.range.hi {
            self.source = other.source;
        }
        self.range = self.range.hull(other.range);
    }

    /// A size that follows from this one, and so has its source.
    pub fn derive(self, range: Range) -> Self {
        Self { range, source: self.source }
    }
}

/// One of the four sizes of a block, grid or cluster.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// Along x, y or z.
    Along(usize),
    /// The product of the three.
    Total,
}

impl Extent {
    pub const ALL: [Self; 4] = [Self::Along(0), Self::Along(1), Self::Along(2), Self::Total];
}

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match *self {
            Self::Along(axis) => AXES[axis],
            Self::Total => "in all",
        })
    }
}

/// The sizes from 1 to `most`.
pub fn up_to(most: i128) -> Range {
    Range::new(1, most)
}

/// The bounds along x, y and z, without their sources.
pub fn ranges_of(sizes: [Size; 3]) -> [Range; 3] {
    sizes.map(|size| size.range)
}

/// The total of the sizes along x, y and z.
pub fn product([x, y, z]: [Range; 3]) -> Range {
    x.times(y).times(z)
}

/// A message for each axis along which the grid is known not to be a whole number of clusters.
pub fn uneven_clusters(grid: [Range; 3], cluster: [Range; 3]) -> Vec<String> {
    let mut messages = Vec::new();
    for (axis, name) in AXES.iter().enumerate() {
        if let Some(blocks) = grid[axis].constant()
            && let Some(size) = cluster[axis].constant()
            && size > 0
            && blocks % size != 0
        {
            messages.push(format!("grid size {name} is {blocks}, not a multiple of the cluster size {size}"));
        }
    }
    messages
}
