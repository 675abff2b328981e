//! Has stock's passes turn the ops that hide loops and indices into plain loops and accesses, where
//! the index optimizer can see them. Complex arithmetic becomes real here too, so that our own rewrites
//! of `arith` and `math` apply to it.

use crate::{softmax, vectors};
use warpbound_ir::{Builder, Failed, Op, Root, report};
use warpbound_ops::{Dialect, OpKind, func, gpu, prelude::*};

/// Marks, and names, a `func.func` that holds the body of the `gpu.func` after it.
const LENT: &str = "wb.lent";

/// Runs those of stock's passes that some device module needs.
pub fn expand_structured(root: &mut Root<'_>) -> Result<(), Failed> {
    if !root.edit(has_work) {
        return Ok(());
    }
    root.edit(|op| op.device_modules().into_iter().try_for_each(mend))?;
    root.edit(lend_kernel_bodies);
    let outcome = run_steps(root);
    root.edit(return_kernel_bodies);
    outcome
}

/// Rewrites the structured ops that stock's passes must not see.
pub fn mend(code: Op<'_>) -> Result<(), Failed> {
    let mut errors = vectors::mend(code);
    errors.extend(softmax::expand_all(code));
    report(errors)
}

/// Every stock pass that [`expand_structured`] may run.
pub fn structured_passes() -> String {
    Step::IN_ORDER.map(Step::passes).join(",")
}

/// Whether this is an `affine` loop, branch or access, as opposed to plain index arithmetic.
pub fn is_structured_affine(op: Op<'_>) -> bool {
    Step::Affine.lowers(op)
}

/// One run of stock's passes, named for what it lowers.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    Linalg,
    MasksAndMultiReductions,
    Transfers,
    Affine,
    Complex,
}

impl Step {
    /// A step may create ops that a later one lowers. Affine loops also go first: the other passes fold,
    /// which can leave a bound within an empty `affine.for` with no result.
    const IN_ORDER: [Self; 6] = [
        Self::Affine,
        Self::Linalg,
        Self::MasksAndMultiReductions,
        Self::Transfers,
        Self::Affine,
        Self::Complex,
    ];

    fn passes(self) -> &'static str {
        match self {
            Self::Linalg => "convert-linalg-to-loops",
            Self::MasksAndMultiReductions => "func.func(lower-vector-mask,lower-vector-multi-reduction)",
            Self::Transfers => "convert-vector-to-scf{full-unroll=true}",
            Self::Affine => "lower-affine",
            Self::Complex => "convert-complex-to-standard",
        }
    }

    /// The step that lowers `op`.
    fn of(op: Op<'_>) -> Option<Self> {
        use OpKind::*;
        match op.kind() {
            VectorMask | VectorMultiReduction => Some(Self::MasksAndMultiReductions),
            VectorTransferRead | VectorTransferWrite => Some(Self::Transfers),
            // The index optimizer reads this arithmetic itself.
            AffineApply | AffineMin | AffineMax | AffineLinearizeIndex | AffineDelinearizeIndex => None,
            AffineYield => None,
            // These only move the parts of a number about.
            ComplexBitcast | ComplexConstant | ComplexCreate | ComplexIm | ComplexRe => None,
            // A few ops, such as `affine.dma_start` and `linalg.pack`, have no kind.
            Other => Self::of_dialect_named(op.dialect_name()),
            kind => Self::of_dialect_named(kind.dialect().name()),
        }
    }

    /// The step that lowers a whole dialect.
    fn of_dialect_named(name: &str) -> Option<Self> {
        if name == Dialect::Affine.name() {
            Some(Self::Affine)
        } else if name == Dialect::Linalg.name() {
            Some(Self::Linalg)
        } else if name == Dialect::Complex.name() {
            Some(Self::Complex)
        } else {
            None
        }
    }

    fn lowers(self, op: Op<'_>) -> bool {
        Self::of(op) == Some(self)
    }
}

/// Whether device code has an op that a step lowers, or a vector op that may need mending.
fn has_work(root: Op<'_>) -> bool {
    let matters = |op: Op<'_>| op.dialect() == Dialect::Vector || Step::of(op).is_some();
    root.device_modules().into_iter().any(|device| device.any(matters))
}

fn run_steps(root: &mut Root<'_>) -> Result<(), Failed> {
    for step in Step::IN_ORDER {
        root.run_passes_on_devices(step.passes(), |_, device| device.any(|op| step.lowers(op)))?;
    }
    Ok(())
}

/// Stock lowers masks and multi-reductions only inside a `func.func`. So the body of a `gpu.func`
/// that has one moves into a `func.func` until [`return_kernel_bodies`].
fn lend_kernel_bodies(root: Op<'_>) {
    let context = root.context();
    for function in root.find_outermost(|op| op.is_function()) {
        let Some(kernel) = function.cast::<gpu::Func>() else { continue };
        if !kernel.any(|op| Step::MasksAndMultiReductions.lowers(op)) {
            continue;
        }
        // The block's arguments include the kernel's buffers, which its own type leaves out.
        let inputs: Vec<_> = function.body().arguments().iter().map(|argument| argument.ty()).collect();
        let ty = context.function(&inputs, &[]);
        let holder = func::Func::new(Builder::before(function), LENT, ty).attr(LENT, context.unit()).build();
        holder.body().take_blocks(kernel.body());
    }
}

fn return_kernel_bodies(root: Op<'_>) {
    for function in root.find_outermost(|op| op.is_function()) {
        let Some(holder) = function.cast::<func::Func>().filter(|holder| holder.has(LENT)) else { continue };
        if let Some(kernel) = holder.next().and_then(|next| next.cast::<gpu::Func>()) {
            kernel.body().take_blocks(holder.body());
        }
        holder.erase();
    }
}
