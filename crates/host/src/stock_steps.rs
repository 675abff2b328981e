//! The runs of stock's passes that take host code to ops which have a conversion to the LLVM dialect.
//!
//! Every pass has a cost of its own to set up, which adds up over many small programs. So a step runs only
//! where an op calls for it.

use rustc_hash::FxHashSet;
use warpbound_ir::Op;
use warpbound_ops::{Dialect, OpKind::*, prelude::*};

/// A run of stock's passes, and the ops that call for it.
pub struct Step {
    /// As a pipeline.
    pub passes: &'static str,
    /// What they can run on.
    pub scope: Scope,
    /// Its answer depends only on an op's kind.
    pub is_needed_by: fn(Op<'_>) -> bool,
}

/// What a step can run on, besides a whole module.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// Any function, at the same time as others.
    Function,
    /// The same, but no module.
    FunctionOnly,
    /// One function at a time, since it may declare symbols in the module.
    FunctionInTurn,
    /// A function whose loops and branches are all in regions that may have several blocks.
    FunctionWithBlocks,
    /// Nothing else.
    Module,
}

/// A row of a table of steps.
pub const fn step(passes: &'static str, scope: Scope, is_needed_by: fn(Op<'_>) -> bool) -> Step {
    Step { passes, scope, is_needed_by }
}

/// In their order. A step may create ops that a later one lowers.
pub const STEPS: &[Step] = &[
    // The other passes fold, which can leave a bound within an empty `affine.for` with no result.
    step("lower-affine", Scope::Function, |op| op.kind() == AffineFor),
    step("convert-bufferization-to-memref", Scope::Module, |op| {
        matches!(op.kind(), BufferizationClone | BufferizationDealloc)
    }),
    step("convert-linalg-to-loops", Scope::Function, |op| op.dialect() == Dialect::Linalg),
    step("scf-forall-to-for", Scope::Function, |op| op.kind() == ScfForall),
    step("lower-affine", Scope::Function, |op| op.dialect() == Dialect::Affine),
    step("lower-vector-mask,lower-vector-multi-reduction", Scope::FunctionOnly, |op| {
        matches!(op.kind(), VectorMask | VectorMaskedload | VectorMaskedstore | VectorMultiReduction)
    }),
    step("convert-vector-to-scf", Scope::Function, |op| {
        matches!(op.kind(), VectorTransferRead | VectorTransferWrite | VectorPrint)
    }),
    step("memref-expand", Scope::Function, |op| op.kind() == MemrefReshape),
    step("expand-realloc", Scope::Function, |op| op.kind() == MemrefRealloc),
    step("expand-strided-metadata", Scope::Function, |op| {
        matches!(
            op.kind(),
            MemrefSubview | MemrefExpandShape | MemrefCollapseShape | MemrefExtractStridedMetadata
        )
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
];

/// The last step, since any other may make loops.
pub const FLATTENING: Step =
    step("convert-scf-to-cf", Scope::FunctionWithBlocks, |op| op.dialect() == Dialect::Scf);

/// For each of `steps`, whether any op under `scopes` calls for it. One op of each kind answers for all.
pub fn needed(steps: &[&Step], scopes: &[Op<'_>]) -> Vec<bool> {
    let mut seen = FxHashSet::default();
    let samples: Vec<_> = scopes.iter().flat_map(|scope| scope.find(|op| seen.insert(op.kind()))).collect();
    steps.iter().map(|step| samples.iter().any(|&op| (step.is_needed_by)(op))).collect()
}
