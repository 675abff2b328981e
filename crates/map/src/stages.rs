//! The stages of a mapping: find the sites, plan them all, and then rewrite them all.

use crate::{
    buffers::{allocate_barriers_of_units, check_shared_globals},
    forall::{Forall, sequentialize_all},
    launch::POSTPONED_BLOCK,
    mapping::is_mapped,
    options::Options,
    planning::{Phases, Planned, plan_site},
    reductions::check_reductions,
    report::{REPORT_INDEX, Report},
    rewrite::rewrite_site,
    site::Site,
};
use rustc_hash::FxHashSet;
use warpbound_analysis::{effects::Summaries, ranges::Facts};
use warpbound_ir::{Diagnostic, Op};
use warpbound_ops::{gpu, prelude::*, scf};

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
    let mut summaries = Summaries::default();
    let starts = root.find_outermost(Site::starts_at);
    let work = Work::at(&starts, &mut summaries);

    let mut errors = work.check_device_functions();
    errors.extend(check_shared_globals(root, &mut summaries));
    let plans = match plan_all(&work.sites, options, Phases::Both, &mut summaries) {
        Ok(plans) => {
            errors.extend(check_reductions(root, &work.on_host, &mut summaries));
            plans
        }
        Err(refusals) => {
            errors.extend(refusals);
            Vec::new()
        }
    };
    if !errors.is_empty() {
        return Err(errors);
    }

    work.sequentialize_device_functions();
    Ok(rewrite_all(plans, options))
}

/// What there is to do under a root.
struct Work<'a> {
    /// The sites that the host launches.
    on_host: Vec<Op<'a>>,
    /// Those of them that have loops to spread, or a block size to restore.
    sites: Vec<Op<'a>>,
    /// The functions with mapped loops that device code calls. A thread that calls one has no
    /// other threads to spread a loop over, so the loops run in sequence.
    device_functions: Vec<Op<'a>>,
}

impl<'a> Work<'a> {
    fn at(starts: &[Op<'a>], summaries: &mut Summaries<'a>) -> Self {
        let called = summaries.functions_called_from(starts);
        let is_device_function = |op: &Op<'a>| {
            called.contains(op) || (op.is_function() && op.parent().is_some_and(Op::is::<gpu::Module>))
        };
        let mut work = Self { on_host: Vec::new(), sites: Vec::new(), device_functions: Vec::new() };
        let mut seen = FxHashSet::default();
        for &start in starts {
            if let Some(function) = start.ancestors().find(is_device_function) {
                if seen.insert(function) {
                    work.device_functions.push(function);
                }
                continue;
            }
            work.on_host.push(start);
            if start.has(POSTPONED_BLOCK) || start.any(is_mapped) {
                work.sites.push(start);
            }
        }
        work
    }

    fn loops_of_device_functions(&self) -> impl Iterator<Item = Op<'a>> {
        self.device_functions.iter().flat_map(|function| function.find(Op::is::<scf::Forall>))
    }

    /// An error for each loop there that cannot run in sequence.
    fn check_device_functions(&self) -> Vec<Diagnostic<'a>> {
        let check = |op| Forall::read(op)?.check_sequential();
        self.loops_of_device_functions().filter_map(|op| check(op).err()).collect()
    }

    fn sequentialize_device_functions(&self) {
        let warning = "this loop runs in sequence, because its function is called from device code; \
            inline the function to spread it";
        for op in self.loops_of_device_functions() {
            if is_mapped(op) {
                op.error(warning).warn();
            }
        }
        for &function in &self.device_functions {
            sequentialize_all(function);
        }
    }
}

/// Plans each site, or gives the first error of each that is refused.
pub fn plan_all<'a>(
    sites: &[Op<'a>],
    options: &Options,
    phases: Phases,
    summaries: &mut Summaries<'a>,
) -> Result<Vec<Planned<'a>>, Vec<Diagnostic<'a>>> {
    // This is the one change before all have a plan. It keeps what the code means.
    sites.iter().copied().for_each(allocate_barriers_of_units);
    let mut plans = Vec::new();
    let mut errors = Vec::new();
    // The sites of one function share one analysis of its integers.
    for neighbours in sites.chunk_by(|&first, &second| scope_of(first) == scope_of(second)) {
        let mut facts = Facts::before_resizing(scope_of(neighbours[0]));
        for &op in neighbours {
            match plan_site(Site::new(op), options, phases, &mut facts, summaries) {
                Ok(plan) => plans.push(plan),
                Err(error) => errors.push(error),
            }
        }
    }
    if errors.is_empty() { Ok(plans) } else { Err(errors) }
}

/// The innermost function or module that is or holds `site`.
pub fn scope_of(site: Op<'_>) -> Op<'_> {
    let mut outwards = std::iter::once(site).chain(site.ancestors());
    outwards.find(|op| op.is_function() || op.is_module()).unwrap_or(site)
}

/// Carries out the plans.
pub fn rewrite_all<'a>(plans: Vec<Planned<'a>>, options: &Options) -> Mapped<'a> {
    let mut mapped = Mapped::default();
    for planned in plans {
        // A report reads the ops that the rewrite erases.
        let report = options.reports.then(|| Report::of(&planned));
        let Some(launch) = rewrite_site(planned, options.lanes()) else { continue };
        if let Some(report) = report {
            launch.set_attr(REPORT_INDEX, launch.context().i64(mapped.reports.len() as i64));
            mapped.reports.push(report);
        }
        mapped.launches.push(launch);
    }
    mapped
}
