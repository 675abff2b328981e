//! The stock passes that must come before `--gpu-to-llvm`. Each runs only where an op calls for it, and
//! none that simplifies code sees a device module.

use super::host_functions;
use rustc_hash::FxHashSet;
use std::sync::Mutex;
use warpbound_ir::{Context, Failed, Op, Root};
use warpbound_ops::{Dialect, OpKind::*, prelude::*};

/// A run of stock's passes, and the ops that call for it.
struct Step {
    passes: &'static str,
    scope: Scope,
    is_needed_by: fn(Op<'_>) -> bool,
}

/// What a step runs on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    /// Each function that needs it.
    Function,
    /// The same, one at a time, since it may declare symbols in the module.
    FunctionInTurn,
    /// Each one that needs it and [`can_have_branches`].
    FunctionWithBlocks,
    /// The whole module.
    Module,
}

const fn step(passes: &'static str, scope: Scope, is_needed_by: fn(Op<'_>) -> bool) -> Step {
    Step { passes, scope, is_needed_by }
}

/// A step may create ops that a later one lowers.
const STEPS: &[Step] = &[
    // The other passes fold, which can leave a bound within an empty `affine.for` with no result.
    step("lower-affine", Scope::Function, |op| op.kind() == AffineFor),
    step("convert-bufferization-to-memref", Scope::Module, |op| {
        matches!(op.kind(), BufferizationClone | BufferizationDealloc)
    }),
    step("convert-linalg-to-loops", Scope::Function, |op| op.dialect() == Dialect::Linalg),
    step("lower-affine", Scope::Function, |op| op.dialect() == Dialect::Affine),
    step("lower-vector-mask,lower-vector-multi-reduction", Scope::Function, |op| {
        matches!(op.kind(), VectorMask | VectorMultiReduction)
    }),
    step("convert-vector-to-scf", Scope::Function, |op| {
        matches!(op.kind(), VectorTransferRead | VectorTransferWrite | VectorPrint)
    }),
    step("memref-expand", Scope::Function, |op| op.kind() == MemrefReshape),
    step("expand-realloc", Scope::Function, |op| op.kind() == MemrefRealloc),
    step("expand-strided-metadata", Scope::Function, |op| {
        matches!(op.kind(), MemrefSubview | MemrefExpandShape | MemrefCollapseShape)
    }),
    step("convert-math-to-funcs{min-width-of-fpowi-exponent=1}", Scope::Module, |op| {
        matches!(op.kind(), MathIpowi | MathFpowi)
    }),
    step("convert-vector-to-llvm{force-32bit-vector-indices=false}", Scope::FunctionInTurn, |op| {
        op.dialect() == Dialect::Vector
    }),
    step("lower-affine", Scope::Function, |op| op.dialect() == Dialect::Affine),
    step("arith-expand", Scope::Function, |op| {
        matches!(op.kind(), ArithCeildivsi | ArithCeildivui | ArithFloordivsi)
    }),
    step("convert-complex-to-standard", Scope::Function, |op| op.dialect() == Dialect::Complex),
    // The next step fails on any math that the C library lacks.
    step("convert-math-to-llvm", Scope::Module, is_only_in_c_library),
    step("convert-math-to-libm", Scope::Module, is_only_in_c_library),
    step("convert-vector-to-llvm", Scope::FunctionInTurn, |op| op.dialect() == Dialect::Vector),
    step("convert-scf-to-cf", Scope::FunctionWithBlocks, is_structured),
];

/// Loads the dialects that the steps create ops of.
pub fn load_dialects(context: Context<'_>) {
    for step in STEPS {
        context.load_for_passes(step.passes);
    }
}

/// Runs the steps that the module's host functions need.
pub fn run(root: &mut Root<'_>) -> Result<(), Failed> {
    let mut needed = root.edit(needed_steps);
    for (position, step) in STEPS.iter().enumerate() {
        if needed[position] {
            step.run(root)?;
            needed = root.edit(needed_steps);
        }
    }
    Ok(())
}

/// For each step, whether any op calls for it. One op of each kind answers for all.
fn needed_steps(module: Op<'_>) -> Vec<bool> {
    let mut seen = FxHashSet::default();
    let mut ops: Vec<_> = host_functions(module).into_iter().flat_map(Op::all).collect();
    ops.retain(|op| seen.insert(op.kind()));
    STEPS.iter().map(|step| ops.iter().any(|&op| (step.is_needed_by)(op))).collect()
}

impl Step {
    fn run(&self, root: &mut Root<'_>) -> Result<(), Failed> {
        let turn = Mutex::new(());
        match self.scope {
            Scope::Function | Scope::FunctionWithBlocks => {
                root.run_passes_on_each(|module| self.functions(module), self.passes)
            }
            Scope::FunctionInTurn => root
                .for_each(
                    |module| self.functions(module),
                    |_, mut function| {
                        let _turn = turn.lock();
                        function.run_passes(self.passes)
                    },
                )
                .map(drop),
            Scope::Module => root.run_passes(self.passes),
        }
    }

    fn functions<'a>(&self, module: Op<'a>) -> Vec<Op<'a>> {
        let mut functions = host_functions(module);
        functions.retain(|function| function.any(self.is_needed_by));
        functions.retain(|&function| self.scope != Scope::FunctionWithBlocks || can_have_branches(function));
        functions
    }
}

/// LLVM has no intrinsic for these.
fn is_only_in_c_library(op: Op<'_>) -> bool {
    matches!(op.kind(), MathAcosh | MathAsinh | MathAtanh | MathCbrt | MathErf | MathErfc)
}

fn is_structured(op: Op<'_>) -> bool {
    op.dialect() == Dialect::Scf
}

/// Whether all of a function's loops and branches are in regions that may have several blocks. That of
/// an `async.execute`, for one, may not.
fn can_have_branches(function: Op<'_>) -> bool {
    let is_in_own_region =
        |op: Op<'_>| op.parent().is_some_and(|parent| parent == function || is_structured(parent));
    function.find(is_structured).into_iter().all(is_in_own_region)
}
