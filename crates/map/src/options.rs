//! What the caller says about a mapping.

use warpbound_target::{Limits, Target};

/// The chip whose limits hold when none is given.
const ASSUMED_CHIP: &str = "sm_90";
const ASSUMED_WARP_SIZE: u64 = 32;
/// A lane mask has 64 bits.
const WIDEST_WARP: i64 = 64;

/// What the caller says about a mapping.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// The chip. Without one, the limits of `sm_90` hold.
    pub target: Option<Target>,
    /// Lanes in a warp: the chip's, or else 32.
    pub warp_size: Option<i64>,
    /// The block's size along x, y and z.
    pub block: Option<Vec<i64>>,
    /// The grid's.
    pub grid: Option<Vec<i64>>,
    /// Leaves barriers for memory dependences to the caller.
    pub omits_barriers: bool,
    /// Turns the once rule off: every thread runs the writes between the loops.
    pub every_thread: bool,
    /// Lets a product add 16-bit floats in `f32`, as matrix instructions do.
    pub fast_math: bool,
    /// Numbers each launch with [`REPORT_INDEX`](crate::REPORT_INDEX) and describes it.
    pub reports: bool,
}

impl Options {
    /// Checks the options against each other and the chip.
    pub fn check(&self) -> Result<(), String> {
        self.check_warp_size()?;
        let grid = three_sizes("grid", self.grid.as_deref())?;
        let block = three_sizes("block", self.block.as_deref())?;
        match self.limits().check_signed(grid, block).first() {
            Some(violation) => Err(violation.to_string()),
            None => Ok(()),
        }
    }

    fn check_warp_size(&self) -> Result<(), String> {
        let Some(size) = self.warp_size else { return Ok(()) };
        if !(1..=WIDEST_WARP).contains(&size) || size.count_ones() != 1 {
            return Err(format!("warp size is {size}, but must be a power of two from 1 to {WIDEST_WARP}"));
        }
        if let Some(target) = self.target
            && size != i64::from(target.warp_size())
        {
            return Err(format!("warp size is {size}, but {target} has {}", target.warp_size()));
        }
        Ok(())
    }

    pub(crate) fn limits(&self) -> Limits {
        let assumed = || Target::new(ASSUMED_CHIP).expect("a known chip");
        self.target.unwrap_or_else(assumed).limits()
    }

    /// The lanes in a warp.
    pub(crate) fn lanes(&self) -> u64 {
        match self.target {
            Some(target) => target.warp_size().into(),
            None => self.warp_size.map_or(ASSUMED_WARP_SIZE, |size| size as u64),
        }
    }

    /// The block that checked options ask for.
    pub(crate) fn block_shape(&self) -> Option<[u64; 3]> {
        shape_of(self.block.as_deref()?)
    }

    /// The grid that checked options ask for.
    pub(crate) fn grid_shape(&self) -> Option<[u64; 3]> {
        shape_of(self.grid.as_deref()?)
    }
}

fn three_sizes(name: &str, sizes: Option<&[i64]>) -> Result<[i64; 3], String> {
    let Some(sizes) = sizes else { return Ok([1; 3]) };
    sizes.try_into().map_err(|_| format!("the {name} has {} sizes, but needs 3", sizes.len()))
}

/// These sizes as a shape, if there are three.
pub(crate) fn shape_of(sizes: &[i64]) -> Option<[u64; 3]> {
    let sizes: [i64; 3] = sizes.try_into().ok()?;
    Some(sizes.map(|size| size as u64))
}
