//! Exclusive access to IR, and the life of erased ops.

use crate::{
    Block, Context, Failed, Op,
    ffi::{call, printed, string_ref},
    guarded,
};
use melior::ir::Module;
use mlir_sys::{MlirBlock, MlirOperation, MlirPassManager};
use rustc_hash::FxHashMap;
use std::{cell::RefCell, ffi::c_void, marker::PhantomData, sync::Mutex};

/// What one edit holds until it ends.
#[derive(Default)]
struct Edit {
    erased_ops: Vec<MlirOperation>,
    erased_blocks: Vec<MlirBlock>,
    /// Types and attributes by their text, for each context.
    parsed: FxHashMap<(usize, bool), FxHashMap<String, *const c_void>>,
}

thread_local! {
    static EDITS: RefCell<Vec<Edit>> = const { RefCell::new(Vec::new()) };
}

// Handles of an outer edit may be erased during an inner one, so the outermost frees them all.
pub(crate) fn bury(op: Op<'_>) {
    EDITS.with_borrow_mut(|edits| edits[0].erased_ops.push(op.raw));
}

pub(crate) fn bury_block(block: Block<'_>) {
    EDITS.with_borrow_mut(|edits| edits[0].erased_blocks.push(block.raw));
}

pub(crate) fn parsed(
    context: Context<'_>,
    is_type: bool,
    text: &str,
    parse: impl FnOnce() -> *const c_void,
) -> *const c_void {
    let key = (context.raw.ptr as usize, is_type);
    if let Some(known) = EDITS.with_borrow(|edits| edits.last()?.parsed.get(&key)?.get(text).copied()) {
        return known;
    }
    let new = parse();
    EDITS.with_borrow_mut(|edits| {
        edits.last_mut().map(|edit| edit.parsed.entry(key).or_default().insert(text.to_owned(), new))
    });
    new
}

/// Marks the extent of an edit.
pub(crate) struct Editing(());

impl Editing {
    pub(crate) fn begin() -> Self {
        EDITS.with_borrow_mut(|edits| edits.push(Edit::default()));
        Self(())
    }
}

impl Drop for Editing {
    fn drop(&mut self) {
        let Some(edit) = EDITS.with_borrow_mut(Vec::pop) else { return };
        // A use that was left behind becomes a null operand, which the verifier reports.
        edit.erased_ops.iter().for_each(|&op| call!(wbOperationDropUses(op)));
        edit.erased_blocks.iter().for_each(|&block| call!(wbBlockDropUses(block)));
        edit.erased_ops.iter().for_each(|&op| call!(mlirOperationDestroy(op)));
        edit.erased_blocks.iter().for_each(|&block| call!(mlirBlockDestroy(block)));
    }
}

/// MLIR and our passes recurse once for each level of nesting, whatever thread calls them.
pub(crate) fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(6 << 20, 64 << 20, work)
}

/// Exclusive access to an op and all inside it.
pub struct Root<'r> {
    raw: MlirOperation,
    _borrow: PhantomData<&'r mut ()>,
}

impl<'r> Root<'r> {
    /// Access to a whole module.
    pub fn of(module: &'r mut Module<'_>) -> Self {
        Self { raw: module.as_operation().to_raw(), _borrow: PhantomData }
    }

    /// Access to an op that the caller owns or borrows exclusively.
    pub fn of_operation<'c: 'a, 'a>(
        op: &'r mut impl melior::ir::operation::OperationMutLike<'c, 'a>,
    ) -> Self {
        Self { raw: op.to_raw(), _borrow: PhantomData }
    }

    /// # Safety
    /// Nothing else may use the op while the root lives.
    pub(crate) unsafe fn from_raw(raw: MlirOperation) -> Self {
        Self { raw, _borrow: PhantomData }
    }

    /// A deep copy of a module.
    pub fn copy_of<'c>(module: &Module<'c>) -> Module<'c> {
        let copy = with_stack(|| call!(mlirOperationClone(module.as_operation().to_raw())));
        // SAFETY: the copy is a module that nothing else owns.
        unsafe { Module::from_raw(mlir_sys::mlirModuleFromOperation(copy)) }
    }

    /// Lends out a handle to the op.
    pub fn edit<T>(&mut self, work: impl for<'a> FnOnce(Op<'a>) -> T) -> T {
        let _editing = Editing::begin();
        with_stack(|| work(Op::expect(self.raw)))
    }

    /// Runs `work`, and reports a panic in it as an error at this op.
    pub fn guarded<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, Failed>) -> Result<T, Failed> {
        guarded(Op::expect(self.raw).location(), || work(self))
    }

    /// Runs MLIR's verifier.
    pub fn verify(&mut self) -> Result<(), Failed> {
        with_stack(|| call!(mlirOperationVerify(self.raw))).then_some(()).ok_or(Failed)
    }

    /// The IR as text.
    pub fn print(&mut self, with_locations: bool) -> String {
        let flags = call!(mlirOpPrintingFlagsCreate());
        call!(mlirOpPrintingFlagsEnableDebugInfo(flags, with_locations, false));
        let text = with_stack(|| {
            printed(|sink, data| call!(mlirOperationPrintWithFlags(self.raw, flags, sink, data)))
        });
        call!(mlirOpPrintingFlagsDestroy(flags));
        text
    }

    /// Runs passes, written as in `--pass-pipeline` but without the outer op's name.
    pub fn run_passes(&mut self, pipeline: &str) -> Result<(), Failed> {
        let op = Op::expect(self.raw);
        let manager = Manager::new(op.context(), op.name(), pipeline).map_err(|error| op.error(error))?;
        manager.run(self.raw)
    }

    /// The ops that `select` picks, of which none may contain another.
    fn pick(&mut self, select: impl for<'a> FnOnce(Op<'a>) -> Vec<Op<'a>>) -> Vec<MlirOperation> {
        self.edit(|root| select(root).into_iter().map(Op::to_raw).collect())
    }

    /// Runs passes on each `gpu.module` that `needs` them, in parallel.
    pub fn run_passes_on_devices(
        &mut self,
        pipeline: &str,
        needs: impl for<'a> Fn(usize, Op<'a>) -> bool,
    ) -> Result<(), Failed> {
        let devices = self.pick(|root| {
            devices(root)
                .into_iter()
                .enumerate()
                .filter(|&(i, device)| needs(i, device))
                .map(|entry| entry.1)
                .collect()
        });
        let (context, location) = (Op::expect(self.raw).context(), Op::expect(self.raw).location());
        let manager = || Manager::new(context, "gpu.module", pipeline).map_err(|error| location.error(error));
        if !devices.is_empty() {
            call!(wbLoadDependentDialects(manager()?.0));
        }
        parallel(context, &devices, &|_, mut root| root.run_passes(pipeline)).map(drop)
    }

    /// Runs `work` on each `gpu.module`, with its position among them, in parallel.
    pub fn for_each_device<T: Send>(
        &mut self,
        work: impl Fn(usize, Root<'_>) -> Result<T, Failed> + Sync,
    ) -> Result<Vec<T>, Failed> {
        let devices = self.pick(devices);
        parallel(Op::expect(self.raw).context(), &devices, &work)
    }
}

/// The `gpu.module`s at or under `root`, in order.
pub(crate) fn devices(root: Op<'_>) -> Vec<Op<'_>> {
    let mut found = Vec::new();
    root.walk_while(&mut |op| {
        found.extend((op.name() == "gpu.module").then_some(op));
        op.name() == "builtin.module"
    });
    found
}

impl<'a> Op<'a> {
    /// The `gpu.module`s at or under this op, in order.
    pub fn device_modules(self) -> Vec<Self> {
        devices(self)
    }
}

type Work<'w, T> = dyn Fn(usize, Root<'_>) -> Result<T, Failed> + Sync + 'w;

fn parallel<T: Send>(
    context: Context<'_>,
    ops: &[MlirOperation],
    work: &Work<'_, T>,
) -> Result<Vec<T>, Failed> {
    struct Job<'j, T> {
        ops: &'j [MlirOperation],
        work: &'j Work<'j, T>,
        results: Vec<Mutex<Option<T>>>,
    }
    unsafe extern "C" fn run<T>(index: usize, data: *mut c_void) {
        // SAFETY: `data` is the job below, which outlives the loop.
        let job = unsafe { &*data.cast::<Job<'_, T>>() };
        // SAFETY: the ops are disjoint and isolated from above, and each index is run once.
        let root = unsafe { Root::from_raw(job.ops[index]) };
        let result = guarded(Op::expect(root.raw).location(), || (job.work)(index, root));
        if let Ok(mut slot) = job.results[index].lock() {
            *slot = result.ok();
        }
    }
    let job = Job { ops, work, results: ops.iter().map(|_| Mutex::new(None)).collect() };
    call!(wbParallelFor(context.raw, ops.len(), run::<T>, (&raw const job).cast_mut().cast()));
    job.results.into_iter().map(|slot| slot.into_inner().ok().flatten().ok_or(Failed)).collect()
}

/// A pass manager that leaves verifying to its caller.
pub(crate) struct Manager(pub(crate) MlirPassManager);

impl Manager {
    pub(crate) fn new(context: Context<'_>, anchor: &str, pipeline: &str) -> Result<Self, String> {
        let manager = Self(call!(mlirPassManagerCreateOnOperation(context.raw, string_ref(anchor))));
        call!(mlirPassManagerEnableVerifier(manager.0, false));
        let passes = call!(mlirPassManagerGetAsOpPassManager(manager.0));
        let mut parsed = false;
        let error = printed(|sink, data| {
            parsed = call!(mlirOpPassManagerAddPipeline(passes, string_ref(pipeline), sink, data)).value != 0
        });
        if parsed { Ok(manager) } else { Err(error) }
    }

    fn run(&self, op: MlirOperation) -> Result<(), Failed> {
        (with_stack(|| call!(mlirPassManagerRunOnOp(self.0, op))).value != 0).then_some(()).ok_or(Failed)
    }
}

impl Drop for Manager {
    fn drop(&mut self) {
        call!(mlirPassManagerDestroy(self.0));
    }
}
