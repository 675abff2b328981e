//! Internal to Warpbound, with no stable API: maps `scf.forall` to a launch.
//!
//! Each kernel is read into a tree (`read`), planned by `warpbound-plan` (`site`), and only
//! rewritten (`rewrite`) once every kernel has a plan.

#![forbid(unsafe_code)]

mod buffers;
mod device_buffers;
mod forall;
mod ids;
mod launch;
mod once;
mod read;
mod report;
mod rewrite;
mod site;
mod summary;
pub mod transform;
mod uniformity;

pub use buffers::Buffer;
pub use device_buffers::legalize_device_buffers;
pub use forall::{Forall, is_mapped, read_mapping, sequentialize_all};
pub use ids::{Hardware, UnitIds};
pub use launch::{Kernel, SHARED_ALIGNMENT, create_launch, resize_launch};
pub use report::{BarrierReport, BufferReport, LoopReport, REPORT_INDEX, Report};
pub use summary::collective;

use rustc_hash::FxHashSet;
use site::{Phases, Planned, Site};
use summary::Callees;
use warpbound_analysis::ranges::WARP_SIZE;
use warpbound_ir::{Diagnostic, Op};
use warpbound_ops::prelude::*;
use warpbound_target::{Limits, Target};

/// The dialects that mapping creates ops of.
pub const DIALECTS: &[&str] = &["arith", "gpu", "math", "memref", "nvvm", "scf", "simt"];

/// What the caller says about a mapping.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// The chip. Without one, NVIDIA's limits hold.
    pub target: Option<Target>,
    /// Lanes in a warp: the chip's, or else 32.
    pub warp_size: Option<i64>,
    /// The block's size along x, y and z.
    pub block: Option<Vec<i64>>,
    /// The grid's.
    pub grid: Option<Vec<i64>>,
    /// Leaves barriers for memory dependences to the caller.
    pub omits_barriers: bool,
    /// Turns the once rule off.
    pub every_thread: bool,
    /// Numbers each launch with [`REPORT_INDEX`] and describes it.
    pub reports: bool,
}

impl Options {
    fn limits(&self) -> Limits {
        let assumed = || Target::new("sm_90").expect("a known chip");
        self.target.unwrap_or_else(assumed).limits()
    }

    fn lanes(&self) -> u64 {
        self.target
            .map(|target| target.warp_size().into())
            .or(self.warp_size.map(|size| size as u64))
            .unwrap_or(32)
    }

    /// Checks the options against each other and the chip.
    pub fn check(&self) -> Result<(), String> {
        match (self.warp_size, self.target) {
            (Some(size), _) if !(1..=64).contains(&size) || size.count_ones() != 1 => {
                return Err(format!("warp size is {size}, but must be a power of two from 1 to 64"));
            }
            (Some(size), Some(target)) if size != i64::from(target.warp_size()) => {
                return Err(format!("warp size is {size}, but {target} has {}", target.warp_size()));
            }
            _ => {}
        }
        let three = |name, sizes: &Option<Vec<i64>>| match sizes {
            Some(sizes) => <[i64; 3]>::try_from(&sizes[..])
                .map_err(|_| format!("the {name} has {} sizes, but needs 3", sizes.len())),
            None => Ok([1; 3]),
        };
        let broken = self.limits().check_signed(three("grid", &self.grid)?, three("block", &self.block)?);
        broken.first().map_or(Ok(()), |violation| Err(violation.to_string()))
    }
}

/// What a mapping made.
#[derive(Default)]
pub struct Mapped<'a> {
    /// The launches, and the kernels that held loops.
    pub launches: Vec<Op<'a>>,
    /// One for each, if [`Options::reports`] is set.
    pub reports: Vec<Report>,
}

/// Maps every forall with a GPU mapping at or under `root`. On an error nothing has changed.
pub fn map_all<'a>(root: Op<'a>, options: &Options) -> Result<Mapped<'a>, Vec<Diagnostic<'a>>> {
    let mut callees = Callees::default();
    let outermost = root.find_outermost(Site::starts_at);
    let called = callees.functions_called_from(&outermost);
    let is_device_function = |op: Op<'a>| {
        called.contains(&op)
            || (op.is_function() && op.parent().is_some_and(|parent| parent.name() == "gpu.module"))
    };
    let (mut sites, mut functions) = (Vec::new(), Vec::new());
    for op in outermost {
        match op.ancestors().find(|&op| is_device_function(op)) {
            Some(function) => functions.push(function),
            None => {
                sites.extend((op.has(launch::POSTPONED_BLOCK) || op.any(forall::is_mapped)).then_some(op))
            }
        }
    }
    let mut seen = FxHashSet::default();
    functions.retain(|&function| seen.insert(function));
    let inner: Vec<_> = functions.iter().flat_map(|function| function.find(forall::is_forall)).collect();
    let refusals: Vec<_> = inner
        .iter()
        .filter_map(|&op| Forall::read(op).and_then(|found| found.check_sequential()).err())
        .collect();
    let plans = plan_all(&sites, options, Phases::Both, &mut callees, refusals)?;

    for op in inner.into_iter().filter(|&op| forall::is_mapped(op)) {
        op.error("this loop runs in sequence, because its function is called from device code; inline the function to spread it").warn();
    }
    functions.into_iter().for_each(sequentialize_all);
    Ok(rewrite_all(plans, options))
}

fn plan_all<'a>(
    sites: &[Op<'a>],
    options: &Options,
    phases: Phases,
    callees: &mut Callees<'a>,
    mut errors: Vec<Diagnostic<'a>>,
) -> Result<Vec<Planned<'a>>, Vec<Diagnostic<'a>>> {
    let (mut plans, mut facts) = (Vec::new(), None);
    for &op in sites {
        let scope = std::iter::once(op)
            .chain(op.ancestors())
            .find(|op| op.is_function() || op.is_module())
            .unwrap_or(op);
        facts.take_if(|(analysed, _)| *analysed != scope);
        let (_, facts) =
            facts.get_or_insert_with(|| (scope, warpbound_analysis::ranges::Facts::before_resizing(scope)));
        match Site::plan(op, options, phases, facts, callees) {
            Ok(plan) => plans.push(plan),
            Err(error) => errors.push(error),
        }
    }
    if errors.is_empty() { Ok(plans) } else { Err(errors) }
}

fn rewrite_all<'a>(plans: Vec<Planned<'a>>, options: &Options) -> Mapped<'a> {
    let mut mapped = Mapped::default();
    for plan in plans {
        let report = options.reports.then(|| Report::of(&plan));
        let Some(launch) = rewrite::apply(plan, options) else { continue };
        if let Some(report) = report {
            launch.set_attr(REPORT_INDEX, launch.context().i64(mapped.reports.len() as i64));
            mapped.reports.push(report);
        }
        mapped.launches.push(launch);
    }
    mapped
}
