//! The bounds of every function of a module, and the contradictions among their sources.

use crate::{
    Bounds, Launch,
    attributes::{Declaration, Subject, declarations},
    bounds::Size,
    graph::{CallGraph, has_body, linkage},
    is_uniform,
};
use rustc_hash::FxHashMap;
use warpbound_analysis::ranges::{Range, WARP_SIZE, written_range};
use warpbound_ir::{Diagnostic, Op};
use warpbound_ops::{Id, prelude::*};
use warpbound_target::{AXES, Target};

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

/// A function or `gpu.launch` with its bounds.
pub struct Scope<'a> {
    /// The op.
    pub op: Op<'a>,
    /// Whether it is an entry point.
    pub is_kernel: bool,
    /// Its bounds.
    pub bounds: Bounds,
    /// Its id ops, each with the tightest true range.
    pub ids: Vec<(Op<'a>, Id, Range)>,
}

/// Bounds for the code of one module. Lowering takes one, so it cannot run on unchecked code.
pub struct Analysis<'a> {
    /// The chip.
    pub target: Target,
    /// The functions that have bodies.
    pub scopes: Vec<Scope<'a>>,
}

pub(crate) fn axis_name(d: usize) -> String {
    AXES.get(d).map_or("in all".into(), |axis| (*axis).into())
}

pub(crate) fn uneven_clusters(grid: [Range; 3], cluster: [Range; 3]) -> impl Iterator<Item = String> {
    (0..3).filter_map(move |d| {
        let (grid, size) = (grid[d].constant()?, cluster[d].constant().filter(|&size| size > 0)?);
        (grid % size != 0).then(|| {
            format!("grid size {} is {grid}, not a multiple of the cluster size {size}", axis_name(d))
        })
    })
}

impl<'a> Analysis<'a> {
    /// Analyses a module or one function, whose kernels host code starts with `launches`.
    pub fn of(
        module: Op<'a>,
        target: Target,
        options: Options,
        launches: &[Launch],
    ) -> Result<Self, Vec<Diagnostic<'a>>> {
        let (analysis, errors) = Self::with_errors(module, target, options, launches);
        if errors.is_empty() { Ok(analysis) } else { Err(errors) }
    }

    pub(crate) fn with_errors(
        module: Op<'a>,
        target: Target,
        options: Options,
        launches: &[Launch],
    ) -> (Self, Vec<Diagnostic<'a>>) {
        let (graph, mut errors) = (CallGraph::of(module), Vec::new());
        errors.extend(check_warp_size(module, target));
        let mut by_kernel = FxHashMap::<_, Vec<_>>::default();
        launches.iter().for_each(|launch| by_kernel.entry(launch.kernel.as_str()).or_default().push(launch));
        let mut chip = Bounds::of_chip(target);
        for (size, most) in chip.block.iter_mut().zip(options.max_block.into_iter().flatten()) {
            size.narrow(Range::new(1, most.into()), "max-block");
        }
        let kernels: Vec<_> = graph.functions.iter().map(|&function| function.is_kernel()).collect();
        // Code that others call is taken to run under this module's rule on partial blocks.
        let all_uniform =
            graph.functions.iter().zip(&kernels).all(|(&function, &kernel)| !kernel || is_uniform(function));
        let unknown = |function: Op<'a>| {
            let mut bounds = chip;
            bounds.is_uniform =
                !target.is_amd() || (is_uniform(function) && (all_uniform || function.is_kernel()));
            bounds
        };

        let own = |i: usize| {
            let function = graph.functions[i];
            // A linker may give a weak or link-once body the callers of other modules.
            let is_private = match linkage(function).as_str() {
                "internal" | "private" => true,
                "" | "external" => function.string("sym_visibility") == Some("private"),
                _ => false,
            };
            (kernels[i] || !is_private || graph.is_address_taken(i)).then(|| unknown(function))
        };
        let mut unreached = FxHashMap::default();
        let finish = |i: usize, callers: Option<Bounds>| {
            let function = graph.functions[i];
            let mut bounds = callers.unwrap_or_else(|| unknown(function));
            declare(function, target, options, &mut bounds, &mut errors);
            if let Some(launches) =
                function.symbol_name().and_then(|name| by_kernel.get(name)).filter(|_| kernels[i])
            {
                enforce(launches, options, &mut bounds);
            }
            bounds.settle();
            // A function that nothing calls says nothing about its callees.
            unreached.extend(callers.is_none().then_some((i, bounds)));
            callers.map(|_| bounds)
        };
        let all = graph.flow_down(own, Bounds::cover, finish);
        let defined = (0..all.len()).filter(|&i| has_body(graph.functions[i]));
        let scopes = defined
            .map(|i| {
                Scope::new(
                    graph.functions[i],
                    kernels[i],
                    all[i].unwrap_or_else(|| unreached[&i]),
                    target,
                    &mut errors,
                )
            })
            .collect();
        (Self { target, scopes }, errors)
    }

    /// Analyses the body of a `gpu.launch`.
    pub fn of_launch(
        op: Op<'a>,
        launch: &Launch,
        target: Target,
        options: Options,
    ) -> Result<Self, Vec<Diagnostic<'a>>> {
        let (mut bounds, mut errors) = (Bounds::of_chip(target), Vec::new());
        let is_any_grid = options.grid_bounds == GridBounds::Hardware;
        let grid = if is_any_grid { [Range::ANY; 3] } else { launch.grid };
        bounds.take_launch(&Launch { grid, ..launch.clone() });
        let scopes = vec![Scope::new(op, false, bounds, target, &mut errors)];
        if errors.is_empty() { Ok(Self { target, scopes }) } else { Err(errors) }
    }
}

impl Bounds {
    /// Narrows to the sizes of one launch.
    pub(crate) fn take_launch(&mut self, launch: &Launch) {
        for d in 0..3 {
            self.block[d].narrow(launch.block[d], "the launch");
            self.grid[d].narrow(launch.grid[d], "the launch");
            launch.cluster.into_iter().for_each(|cluster| self.cluster[d].narrow(cluster[d], "the launch"));
        }
        self.settle();
    }
}

fn check_warp_size(op: Op<'_>, target: Target) -> Option<Diagnostic<'_>> {
    let relied = op.int(WARP_SIZE).filter(|&size| size != i64::from(target.warp_size()))?;
    Some(op.error(format!(
        "this code relies on warp size {relied}, but {target} has {}: map it with the chip given",
        target.warp_size()
    )))
}

/// What the op's own range says that `bounds` rule out.
pub(crate) fn contradiction(op: Op<'_>, id: Id, bounds: &Bounds) -> Option<String> {
    let (written, size) = (written_range(op, id)?, bounds.size_of(id));
    let claim = op
        .int("upper_bound")
        .map_or_else(|| format!("range {written}"), |bound| format!("upper_bound {bound}"));
    if written.is_empty() {
        return Some(format!("{claim} leaves {id} no value; the least bound is 1"));
    }
    // An id takes every value below its size, and a size takes one.
    let is_broken = match id.kind.is_size() {
        true => written.meet(size.range).is_empty(),
        false => written.hi < size.range.lo - 1 || written.meet(bounds.range(id)).is_empty(),
    };
    is_broken.then(|| format!("{claim} on {id} contradicts the size {} from {}", size.range, size.source))
}

impl<'a> Scope<'a> {
    fn new(
        op: Op<'a>,
        is_kernel: bool,
        bounds: Bounds,
        target: Target,
        errors: &mut Vec<Diagnostic<'a>>,
    ) -> Self {
        let (mut ids, mut wrong_warp) = (Vec::new(), check_warp_size(op, target));
        op.walk_while(&mut |reader| {
            let Some(id) = Id::of(reader) else { return true };
            wrong_warp = wrong_warp.take().or_else(|| check_warp_size(reader, target));
            if id.kind.needs_clusters() && target.limits().cluster_total.is_none() {
                errors.push(reader.error(format!(
                    "{id} needs clusters, which {target} lacks; sm_90 and gfx1250 have them"
                )));
            } else if let Some(message) = contradiction(reader, id, &bounds) {
                errors.push(reader.error(message).note(op.location(), "the size holds for this code"));
            }
            ids.push((reader, id, bounds.range(id).refined(written_range(reader, id).unwrap_or(Range::ANY))));
            true
        });
        errors.extend(wrong_warp);
        Self { op, is_kernel, bounds, ids }
    }
}

/// Narrows `bounds` by what a function declares.
pub(crate) fn declare<'a>(
    function: Op<'a>,
    target: Target,
    options: Options,
    bounds: &mut Bounds,
    errors: &mut Vec<Diagnostic<'a>>,
) {
    let most = target.limits().cluster_total.unwrap_or(1);
    let mut cluster_total = Size { range: Range::new(1, most.into()), source: "the chip" };
    for declaration in declarations(function) {
        let Ok(Declaration { name, subject, mut sizes }) = declaration
            .map_err(|name| errors.push(function.error(format!("{name} is not a valid list of sizes"))))
        else {
            continue;
        };
        if let [Some(x), Some(y), Some(z), None] = sizes {
            sizes[3] = Some(x.times(y).times(z));
        }
        let mut ignored = bounds.grid;
        let known: Vec<&mut Size> = match subject {
            Subject::Block => bounds.block.iter_mut().collect(),
            Subject::Grid
                if options.grid_bounds == GridBounds::Hardware && name.ends_with("known_grid_size") =>
            {
                ignored.iter_mut().collect()
            }
            Subject::Grid => bounds.grid.iter_mut().collect(),
            Subject::Cluster => bounds.cluster.iter_mut().chain([&mut cluster_total]).collect(),
        };
        for (d, (size, declared)) in known.into_iter().zip(sizes).enumerate() {
            let Some(declared) = declared else { continue };
            // A bound on a block's product goes to the driver, so it must be legal in itself.
            let is_illegal =
                subject == Subject::Block && size.source == "the chip" && declared.hi > size.range.hi;
            if declared.meet(size.range).is_empty() || is_illegal {
                let declared = if is_illegal { Range::exactly(declared.hi) } else { declared };
                let message = format!(
                    "{name} makes the {} size {} {declared}, but {} allows {}",
                    subject.name(),
                    axis_name(d),
                    size.source,
                    size.range
                );
                let error = function.error(message);
                errors.push(if size.source == "the chip" {
                    error
                } else {
                    error
                        .note(function.location(), format!("{} is declared here or by a caller", size.source))
                });
                break;
            }
            size.narrow(declared, name);
        }
    }
    if cluster_total.source != "the chip" {
        bounds
            .cluster
            .iter_mut()
            .for_each(|size| size.narrow(Range::new(1, cluster_total.range.hi), cluster_total.source));
    }
    let ranges = |sizes: [Size; 3]| sizes.map(|size| size.range);
    errors.extend(
        uneven_clusters(ranges(bounds.grid), ranges(bounds.cluster)).map(|message| function.error(message)),
    );
    let least = |sizes: &[Size]| [0, 1, 2].map(|d| sizes[d].range.lo as i64);
    let broken = target.limits().check_signed(least(&bounds.grid), least(&bounds.block));
    errors.extend(
        broken.first().filter(|_| bounds.is_uniform).map(|violation| {
            function.error(format!("the declared sizes cannot run on {target}: {violation}"))
        }),
    );
}

/// Narrows `bounds` by what a driver will check of a kernel's launches, once it is declared.
fn enforce(launches: &[&Launch], options: Options, bounds: &mut Bounds) {
    let hull = |size: &dyn Fn(&Launch) -> Range| {
        launches.iter().map(|launch| size(launch)).reduce(Range::hull).unwrap_or(Range::ANY)
    };
    let block = [0, 1, 2].map(|d| hull(&|launch| launch.block[d]));
    if block.iter().all(|size| size.constant().is_some()) {
        (0..3).for_each(|d| bounds.block[d].narrow(block[d], "the launches"));
    } else {
        let total = hull(&|launch| {
            launch
                .block
                .iter()
                .fold(Range::exactly(1), |all, size| all.times(size.refined(Range::new(1, 1024))))
        });
        bounds.block[3].narrow(Range::new(1, total.hi), "the launches");
    }
    if options.grid_bounds == GridBounds::Launches {
        (0..3).for_each(|d| bounds.grid[d].narrow(hull(&|launch| launch.grid[d]), "the launches"));
    }
}
