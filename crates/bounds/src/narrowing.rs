//! Narrows bounds by what a function declares, and by its launches.

use crate::{
    bounds::Bounds,
    declarations::{Declaration, Declared, KNOWN_GRID_SIZES, Subject, declarations},
    launches::Launch,
    options::GridBounds,
    sizes::{Extent, Size, Source, product, ranges_of, uneven_clusters, up_to},
};
use warpbound_analysis::ranges::Range;
use warpbound_ir::{Diagnostic, Op};
use warpbound_target::Target;

impl Bounds {
    /// Narrows by what a function declares. Gives an error for each declaration that cannot hold.
    pub(crate) fn narrow_to_declarations<'a>(
        &mut self,
        function: Op<'a>,
        target: Target,
        grid_bounds: GridBounds,
    ) -> Vec<Diagnostic<'a>> {
        let mut errors = Vec::new();
        let mut cluster_total = Size::of_chip(target.limits().cluster_total.unwrap_or(1));
        for declaration in declarations(function) {
            // A grid that is not to be assumed must still be legal, so it narrows a copy.
            let is_assumed =
                grid_bounds != GridBounds::Hardware || !KNOWN_GRID_SIZES.contains(&declaration.name);
            let mut grid_copy = self.grid;
            let shape = match declaration.subject {
                Subject::Block => Shape { axes: &mut self.block, total: Some(&mut self.block_total) },
                Subject::Grid if is_assumed => Shape { axes: &mut self.grid, total: None },
                Subject::Grid => Shape { axes: &mut grid_copy, total: None },
                Subject::Cluster => Shape { axes: &mut self.cluster, total: Some(&mut cluster_total) },
            };
            if let Err(error) = shape.narrow(function, &declaration) {
                errors.push(error);
            }
        }
        // A declared total bounds the cluster along each axis.
        if cluster_total.source != Source::Chip {
            for size in &mut self.cluster {
                size.narrow(up_to(cluster_total.range.hi), cluster_total.source);
            }
        }
        errors.extend(self.conflicts(target).into_iter().map(|message| function.error(message)));
        errors
    }

    /// Narrows to the sizes of one launch.
    pub(crate) fn narrow_to_launch(&mut self, launch: &Launch) {
        narrow_each(&mut self.block, launch.block, Source::Launch);
        narrow_each(&mut self.grid, launch.grid, Source::Launch);
        if let Some(cluster) = launch.cluster {
            narrow_each(&mut self.cluster, cluster, Source::Launch);
        }
        self.settle();
    }

    /// Narrows a kernel's by its launches in this module.
    ///
    /// Other code may launch it too, so only what can be declared to a driver, which then checks it,
    /// is taken: one exact block, or else the most threads. Grids are taken only on request.
    pub(crate) fn narrow_to_launches(
        &mut self,
        launches: &[&Launch],
        target: Target,
        grid_bounds: GridBounds,
    ) {
        let block = [0, 1, 2].map(|axis| hull_over(launches, |launch| launch.block[axis]));
        if block.iter().all(|size| size.constant().is_some()) {
            narrow_each(&mut self.block, block, Source::Launches);
        } else {
            let legal = up_to(target.limits().block_total.into());
            let threads = hull_over(launches, |launch| product(launch.block.map(|size| size.refined(legal))));
            self.block_total.narrow(up_to(threads.hi), Source::Launches);
        }
        if grid_bounds == GridBounds::Launches {
            let grid = [0, 1, 2].map(|axis| hull_over(launches, |launch| launch.grid[axis]));
            narrow_each(&mut self.grid, grid, Source::Launches);
        }
    }

    /// Why sizes that are each legal cannot hold together.
    fn conflicts(&self, target: Target) -> Vec<String> {
        let mut messages = uneven_clusters(ranges_of(self.grid), ranges_of(self.cluster));
        // With partial blocks, the grid may have fewer threads than grid times block.
        if self.is_uniform {
            let least_grid = self.grid.map(|size| size.range.lo);
            let least_block = self.block.map(|size| size.range.lo);
            if let Some(violation) = target.limits().check_signed(least_grid, least_block).first() {
                messages.push(format!("the declared sizes cannot run on {target}: {violation}"));
            }
        }
        messages
    }
}

/// The sizes of a block, grid or cluster, while a declaration narrows them.
struct Shape<'s> {
    /// Along x, y and z.
    axes: &'s mut [Size; 3],
    /// Their product, which for a grid has no bound.
    total: Option<&'s mut Size>,
}

impl Shape<'_> {
    /// Stops at the first size that the declaration contradicts.
    fn narrow<'a>(self, function: Op<'a>, declaration: &Declaration) -> Result<(), Diagnostic<'a>> {
        let total = match declaration.sizes {
            None => return Err(function.error(format!("{} is not a valid list of sizes", declaration.name))),
            Some(Declared::Total(total)) => total,
            Some(Declared::Each(sizes)) => {
                for (axis, size) in self.axes.iter_mut().enumerate() {
                    narrow_size(size, sizes[axis], Extent::Along(axis), function, declaration)?;
                }
                product(sizes)
            }
        };
        match self.total {
            Some(size) => narrow_size(size, total, Extent::Total, function, declaration),
            None => Ok(()),
        }
    }
}

/// Narrows one `size` to `declared`, which is what the declaration says of its `extent`.
fn narrow_size<'a>(
    size: &mut Size,
    declared: Range,
    extent: Extent,
    function: Op<'a>,
    declaration: &Declaration,
) -> Result<(), Diagnostic<'a>> {
    let Declaration { name, subject, .. } = *declaration;
    let Size { range: allowed, source } = *size;
    // A bound on a block goes to the driver, so its upper end must be legal in itself.
    let exceeds_chip = subject == Subject::Block && source == Source::Chip && declared.hi > allowed.hi;
    if !exceeds_chip && !declared.meet(allowed).is_empty() {
        size.narrow(declared, Source::Attribute(name));
        return Ok(());
    }
    let shown = if exceeds_chip { Range::exactly(declared.hi) } else { declared };
    let error = function
        .error(format!("{name} makes the {subject} size {extent} {shown}, but {source} allows {allowed}"));
    match source {
        Source::Chip => Err(error),
        _ => Err(error.note(function.location(), format!("{source} is declared here or by a caller"))),
    }
}

fn narrow_each(sizes: &mut [Size; 3], ranges: [Range; 3], source: Source) {
    for (size, range) in sizes.iter_mut().zip(ranges) {
        size.narrow(range, source);
    }
}

/// The values that one size has in any of the launches.
fn hull_over(launches: &[&Launch], size: impl Fn(&Launch) -> Range) -> Range {
    launches.iter().map(|launch| size(launch)).reduce(Range::hull).unwrap_or(Range::ANY)
}
