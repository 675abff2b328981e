//! Working on several parts of a root at once.

use crate::{Failed, Op, Root, ffi::call, guarded, manager::Manager};
use mlir_sys::MlirOperation;
use rustc_hash::FxHashSet;
use std::{ffi::c_void, sync::Mutex};

impl Root<'_> {
    /// Runs `work` on each op that `select` picks, with its position among them, in parallel.
    /// The ops must be isolated from above, and none may contain another.
    pub fn for_each<T: Send>(
        &mut self,
        select: impl for<'a> FnOnce(Op<'a>) -> Vec<Op<'a>>,
        work: impl Fn(usize, Root<'_>) -> Result<T, Failed> + Sync,
    ) -> Result<Vec<T>, Failed> {
        let parts = self.pick(select);
        self.run_on(&parts, &work)
    }

    /// Runs passes on each op that `select` picks, as [`Self::for_each`] would.
    pub fn run_passes_on_each(
        &mut self,
        select: impl for<'a> FnOnce(Op<'a>) -> Vec<Op<'a>>,
        pipeline: &str,
    ) -> Result<(), Failed> {
        let parts = self.pick(select);
        let Some(first) = parts.first().copied().map(Op::expect) else { return Ok(()) };
        let manager = Manager::new(first.context(), first.name(), pipeline);
        let manager = manager.map_err(|error| Op::expect(self.raw).error(error))?;
        // No dialect can be loaded once the threads have started.
        manager.load_dialects();
        self.run_on(&parts, &|_, mut part| part.run_passes(pipeline)).map(drop)
    }

    fn pick(&mut self, select: impl for<'a> FnOnce(Op<'a>) -> Vec<Op<'a>>) -> Vec<MlirOperation> {
        self.edit(|root| {
            let parts = select(root);
            let distinct: FxHashSet<_> = parts.iter().copied().collect();
            let stands_alone = |&part: &Op<'_>| {
                let is_nested = part.ancestors().any(|outer| distinct.contains(&outer));
                root.contains(part) && !is_nested && call!(wbOperationIsIsolated(part.raw))
            };
            assert!(distinct.len() == parts.len() && parts.iter().all(stands_alone), "parts that overlap");
            parts.into_iter().map(Op::to_raw).collect()
        })
    }

    fn run_on<T: Send>(&mut self, parts: &[MlirOperation], work: &Work<'_, T>) -> Result<Vec<T>, Failed> {
        let job = Job { parts, work, results: parts.iter().map(|_| Mutex::new(None)).collect() };
        let context = Op::expect(self.raw).context();
        call!(wbParallelFor(context.raw, parts.len(), run_part::<T>, (&raw const job).cast_mut().cast()));
        let results = job.results.into_iter().map(|slot| slot.into_inner().unwrap_or_default());
        results.map(|result| result.ok_or(Failed)).collect()
    }
}

type Work<'w, T> = dyn Fn(usize, Root<'_>) -> Result<T, Failed> + Sync + 'w;

struct Job<'j, T> {
    parts: &'j [MlirOperation],
    work: &'j Work<'j, T>,
    /// One for each part; `None` until its work succeeds.
    results: Vec<Mutex<Option<T>>>,
}

unsafe extern "C" fn run_part<T>(index: usize, data: *mut c_void) {
    // SAFETY: `data` is the job of `run_on`, which outlives the loop.
    let job = unsafe { &*data.cast::<Job<'_, T>>() };
    // SAFETY: `pick` checked that the parts are disjoint and isolated, and each index is run once.
    let root = unsafe { Root::from_raw(job.parts[index]) };
    let result = guarded(Op::expect(root.raw).location(), || (job.work)(index, root));
    if let Ok(mut slot) = job.results[index].lock() {
        *slot = result.ok();
    }
}
