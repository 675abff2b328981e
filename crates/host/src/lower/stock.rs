//! Runs the stock passes that take host code to the LLVM dialect.
//!
//! Every pass has a cost of its own to set up, which adds up over many small programs. So a pass
//! runs only if the module holds an op that calls for it.

use rustc_hash::FxHashSet;
use warpbound_ir::{Failed, Root};
use warpbound_ops::{Dialect, OpKind, OpKind::*, prelude::*};

/// A pass that comes before the conversion to the LLVM dialect.
struct Pass {
    pipeline: &'static str,
    trigger: Trigger,
}

/// The ops that call for a pass.
enum Trigger {
    AnyOf(&'static [OpKind]),
    AnyIn(Dialect),
}

const fn for_ops(pipeline: &'static str, kinds: &'static [OpKind]) -> Pass {
    Pass { pipeline, trigger: Trigger::AnyOf(kinds) }
}

const fn for_dialect(pipeline: &'static str, dialect: Dialect) -> Pass {
    Pass { pipeline, trigger: Trigger::AnyIn(dialect) }
}

/// In their order.
const PASSES: &[Pass] = &[
    // The other passes fold, which can leave a bound within an empty `affine.for` with no result.
    for_ops("lower-affine", &[AffineFor]),
    for_ops("convert-bufferization-to-memref", &[BufferizationClone, BufferizationDealloc]),
    for_dialect("convert-linalg-to-loops", Dialect::Linalg),
    for_ops("scf-forall-to-for", &[ScfForall]),
    for_ops(
        "func.func(lower-vector-mask,lower-vector-multi-reduction)",
        &[VectorMask, VectorMaskedload, VectorMaskedstore, VectorMultiReduction],
    ),
    for_ops("convert-vector-to-scf", &[VectorTransferRead, VectorTransferWrite, VectorPrint]),
    for_ops("memref-expand", &[MemrefReshape]),
    for_ops("expand-realloc", &[MemrefRealloc]),
    for_ops(
        "expand-strided-metadata",
        &[MemrefSubview, MemrefExpandShape, MemrefCollapseShape, MemrefExtractStridedMetadata],
    ),
    for_ops("convert-math-to-funcs{min-width-of-fpowi-exponent=1}", &[MathIpowi, MathFpowi]),
    for_dialect("convert-vector-to-llvm{force-32bit-vector-indices=false}", Dialect::Vector),
    for_dialect("lower-affine", Dialect::Affine),
    for_ops("arith-expand", &[ArithCeildivsi, ArithCeildivui, ArithFloordivsi]),
    for_dialect("convert-complex-to-standard", Dialect::Complex),
    for_dialect("convert-scf-to-cf", Dialect::Scf),
];

/// The conversion of any other dialect may make ops of these.
const ALWAYS_CONVERTED: &[Dialect] = &[Dialect::Arith, Dialect::Cf];

const CONVERTED_IF_PRESENT: &[Dialect] = &[
    Dialect::Complex,
    Dialect::Func,
    Dialect::Index,
    Dialect::Math,
    Dialect::Memref,
    Dialect::Ub,
    Dialect::Vector,
];

/// Lowers all that stock can. Any other op is left for translation to report.
pub fn lower_to_llvm(root: &mut Root<'_>) -> Result<(), Failed> {
    let mut present = Present::under(root);
    for pass in PASSES {
        if present.calls_for(pass) {
            root.run_passes(pass.pipeline)?;
            present = Present::under(root);
        }
    }
    convert(root, &present)?;
    // The math that LLVM has no intrinsic for comes from the C library.
    if present.has_dialect(Dialect::Math) && Present::under(root).has_dialect(Dialect::Math) {
        root.run_passes("convert-math-to-libm,convert-to-llvm")?;
    }
    root.run_passes("reconcile-unrealized-casts")
}

fn convert(root: &mut Root<'_>, present: &Present) -> Result<(), Failed> {
    let mut dialects = ALWAYS_CONVERTED.to_vec();
    dialects.extend(CONVERTED_IF_PRESENT.iter().filter(|&&dialect| present.has_dialect(dialect)));
    root.edit(|root| root.context().load(&dialects));
    let names: Vec<_> = dialects.iter().map(|dialect| dialect.name()).collect();
    root.run_passes(&format!("convert-to-llvm{{filter-dialects={}}}", names.join(",")))
}

/// Which ops a module holds.
struct Present {
    kinds: FxHashSet<OpKind>,
}

impl Present {
    fn under(root: &mut Root<'_>) -> Self {
        Self { kinds: root.edit(|root| root.all().into_iter().map(|op| op.kind()).collect()) }
    }

    fn calls_for(&self, pass: &Pass) -> bool {
        match pass.trigger {
            Trigger::AnyOf(kinds) => kinds.iter().any(|kind| self.kinds.contains(kind)),
            Trigger::AnyIn(dialect) => self.has_dialect(dialect),
        }
    }

    fn has_dialect(&self, dialect: Dialect) -> bool {
        self.kinds.iter().any(|kind| kind.dialect() == dialect)
    }
}
