//! The math that both a portable op and an LLVM op compute, and which of the two lowers it well.

use crate::backend::Backend;
use warpbound_ir::Type;
use warpbound_ops::OpKind::{self, *};

/// One function, as two ops with the same operands and fast-math flags.
pub struct Twins {
    /// The op of `math` or `arith`, which stock sends to a device library.
    pub portable: OpKind,
    /// The op of the LLVM dialect.
    pub llvm: OpKind,
    /// Where LLVM's op needs no library.
    selected: Selected,
}

/// Where a back end selects an op, with a result as exact as the library's.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Selected {
    /// On every chip.
    Always,
    /// On every chip, but stock's conversions refuse the op.
    DespiteStock,
    /// Likewise, for the types of [`Backend::has_exp_and_log`].
    WithExpAndLog,
    /// On no chip.
    Never,
}

const fn twins(portable: OpKind, llvm: OpKind, selected: Selected) -> Twins {
    Twins { portable, llvm, selected }
}

static ALL: &[Twins] = &[
    twins(MathFma, LlvmIntrFma, Selected::Always),
    twins(MathTrunc, LlvmIntrTrunc, Selected::Always),
    twins(MathCtpop, LlvmIntrCtpop, Selected::Always),
    twins(ArithMaxnumf, LlvmIntrMaxnum, Selected::Always),
    twins(ArithMinnumf, LlvmIntrMinnum, Selected::Always),
    twins(ArithMaximumf, LlvmIntrMaximum, Selected::Always),
    twins(ArithMinimumf, LlvmIntrMinimum, Selected::Always),
    twins(MathAbsf, LlvmIntrFabs, Selected::DespiteStock),
    twins(MathCopysign, LlvmIntrCopysign, Selected::DespiteStock),
    twins(MathFloor, LlvmIntrFloor, Selected::DespiteStock),
    twins(MathCeil, LlvmIntrCeil, Selected::DespiteStock),
    twins(MathRound, LlvmIntrRound, Selected::DespiteStock),
    twins(MathRoundeven, LlvmIntrRoundeven, Selected::DespiteStock),
    twins(MathSqrt, LlvmIntrSqrt, Selected::DespiteStock),
    twins(MathExp, LlvmIntrExp, Selected::WithExpAndLog),
    twins(MathExp2, LlvmIntrExp2, Selected::WithExpAndLog),
    twins(MathLog, LlvmIntrLog, Selected::WithExpAndLog),
    twins(MathLog2, LlvmIntrLog2, Selected::WithExpAndLog),
    twins(MathLog10, LlvmIntrLog10, Selected::WithExpAndLog),
    twins(MathSin, LlvmIntrSin, Selected::Never),
    twins(MathCos, LlvmIntrCos, Selected::Never),
    twins(MathTan, LlvmIntrTan, Selected::Never),
    twins(MathAsin, LlvmIntrAsin, Selected::Never),
    twins(MathAcos, LlvmIntrAcos, Selected::Never),
    twins(MathAtan, LlvmIntrAtan, Selected::Never),
    twins(MathAtan2, LlvmIntrAtan2, Selected::Never),
    twins(MathSinh, LlvmIntrSinh, Selected::Never),
    twins(MathCosh, LlvmIntrCosh, Selected::Never),
    twins(MathTanh, LlvmIntrTanh, Selected::Never),
    twins(MathPowf, LlvmIntrPow, Selected::Never),
    twins(ArithRemf, LlvmFrem, Selected::Never),
];

impl Twins {
    /// The row of an op of `math` or `arith`.
    pub fn of_portable(kind: OpKind) -> Option<&'static Self> {
        ALL.iter().find(|twins| twins.portable == kind)
    }

    /// The row of an op of the LLVM dialect.
    pub fn of_llvm(kind: OpKind) -> Option<&'static Self> {
        ALL.iter().find(|twins| twins.llvm == kind)
    }

    /// The kinds of all their LLVM ops.
    pub fn llvm_kinds() -> impl Iterator<Item = OpKind> {
        ALL.iter().map(|twins| twins.llvm)
    }

    /// Whether the back end selects LLVM's op for results of this type.
    pub fn is_selected(&self, ty: Type<'_>, backend: &dyn Backend) -> bool {
        match self.selected {
            Selected::Always | Selected::DespiteStock => true,
            Selected::WithExpAndLog => backend.has_exp_and_log(ty.scalar()),
            Selected::Never => false,
        }
    }

    /// Whether stock's conversions take LLVM's op as it is.
    pub fn passes_stock(&self) -> bool {
        self.selected == Selected::Always
    }
}

/// The function that an op such as `llvm.intr.exp` calls, such as `exp`.
pub fn function_of(kind: OpKind) -> Option<&'static str> {
    kind.name().strip_prefix("llvm.intr.")
}
