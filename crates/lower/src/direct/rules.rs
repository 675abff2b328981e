//! The ops that are converted directly. To add one, give it an arm in [`Rule::of`].

use crate::{
    emit::{FAST_MATH, fast_math},
    types::is_plain,
};
use warpbound_indices::NO_WRAP;
use warpbound_ir::{Builder, Op, Type, Value};
use warpbound_ops::{OpKind, Typed, arith, llvm, prelude::*, vector};

/// How an op is converted. A twin is the LLVM op with the same operands and meaning.
#[derive(Clone, Copy)]
pub enum Rule {
    /// To its twin.
    Twin(OpKind),
    /// To its twin, with its overflow flags.
    IntegerTwin(OpKind),
    /// To its twin, with its fast-math flags.
    FloatTwin(OpKind),
    /// To this extension, a truncation or nothing, as the widths of its operand and result ask.
    Resize(OpKind),
    /// By a function, which creates code before the op and gives the value that replaces it.
    Custom(for<'a> fn(Builder<'a>, Op<'a>) -> Value<'a>),
    /// Later, when control flow is flattened.
    Flattened,
}

impl Rule {
    /// The rule for an op, if it has one.
    pub fn of(op: Op<'_>) -> Option<Self> {
        use {OpKind::*, Rule::*};
        let rule = match op.typed() {
            Typed::ArithConstant(_) => Custom(constant),
            Typed::ArithAddi(_) => IntegerTwin(LlvmAdd),
            Typed::ArithSubi(_) => IntegerTwin(LlvmSub),
            Typed::ArithMuli(_) => IntegerTwin(LlvmMul),
            Typed::ArithDivsi(_) => Twin(LlvmSdiv),
            Typed::ArithDivui(_) => Twin(LlvmUdiv),
            Typed::ArithRemsi(_) => Twin(LlvmSrem),
            Typed::ArithRemui(_) => Twin(LlvmUrem),
            Typed::ArithAndi(_) => Twin(LlvmAnd),
            Typed::ArithOri(_) => Twin(LlvmOr),
            Typed::ArithXori(_) => Twin(LlvmXor),
            Typed::ArithShli(_) => IntegerTwin(LlvmShl),
            Typed::ArithShrsi(_) => Twin(LlvmAshr),
            Typed::ArithShrui(_) => Twin(LlvmLshr),
            Typed::ArithMinsi(_) => Twin(LlvmIntrSmin),
            Typed::ArithMinui(_) => Twin(LlvmIntrUmin),
            Typed::ArithMaxsi(_) => Twin(LlvmIntrSmax),
            Typed::ArithMaxui(_) => Twin(LlvmIntrUmax),
            Typed::ArithAddf(_) => FloatTwin(LlvmFadd),
            Typed::ArithSubf(_) => FloatTwin(LlvmFsub),
            Typed::ArithMulf(_) => FloatTwin(LlvmFmul),
            Typed::ArithDivf(_) => FloatTwin(LlvmFdiv),
            Typed::ArithNegf(_) => FloatTwin(LlvmFneg),
            Typed::ArithCmpi(_) => Custom(compare_integers),
            Typed::ArithCmpf(_) => Custom(compare_floats),
            Typed::ArithSelect(_) => Twin(LlvmSelect),
            Typed::ArithExtsi(_) | Typed::ArithIndexCast(_) => Resize(LlvmSext),
            Typed::ArithExtui(_) | Typed::ArithIndexCastui(_) => Resize(LlvmZext),
            Typed::ArithTrunci(_) => IntegerTwin(LlvmTrunc),
            Typed::ArithExtf(_) => Twin(LlvmFpext),
            Typed::ArithTruncf(cast) if cast.roundingmode().is_none() => Twin(LlvmFptrunc),
            Typed::ArithSitofp(_) => Twin(LlvmSitofp),
            Typed::ArithUitofp(_) => Twin(LlvmUitofp),
            Typed::ArithFptosi(_) => Twin(LlvmFptosi),
            Typed::ArithFptoui(_) => Twin(LlvmFptoui),
            Typed::ArithBitcast(_) => Twin(LlvmBitcast),
            Typed::BuiltinUnrealizedConversionCast(_) if is_index_bridge(op) => Resize(LlvmSext),
            Typed::VectorFma(_) => Twin(LlvmIntrFmuladd),
            Typed::VectorBroadcast(splat) if splat.source().ty().vector().is_none() => Custom(broadcast),
            // Other attributes, such as a loop annotation, mean something to stock's conversion.
            Typed::ScfFor(_) if op.discardable_attrs().iter().all(|attr| attr.name == NO_WRAP) => Flattened,
            Typed::ScfIf(_) | Typed::ScfYield(_) => Flattened,
            _ => return None,
        };
        has_plain_types(op).then_some(rule)
    }

    /// Replaces an op in which each `index` has become an `i64`.
    pub fn apply(self, op: Op<'_>) {
        let at = Builder::before(op);
        let twin = |kind| at.of_kind(kind, &op.operands()).results([op.result(0).ty()]);
        let value = match self {
            Self::Twin(kind) => twin(kind).build().result(0),
            Self::IntegerTwin(kind) => with_overflow_flags_of(op, twin(kind).build()),
            Self::FloatTwin(kind) => twin(kind).optional(FAST_MATH, fast_math(op)).build().result(0),
            Self::Resize(extension) => resize(at, extension, op.operand(0), op.result(0).ty()),
            Self::Custom(build) => build(at, op),
            Self::Flattened => return,
        };
        op.replace_with(&[value]);
    }
}

fn has_plain_types(op: Op<'_>) -> bool {
    op.operands().iter().chain(&op.results()).all(|value| is_plain(value.ty()))
}

/// Whether a cast is between `index` and `i64`, so that it will cancel.
fn is_index_bridge(cast: Op<'_>) -> bool {
    let is_one_wide_integer =
        |values: &[Value<'_>]| matches!(values, [value] if value.ty().int_bits() == Some(64));
    is_one_wide_integer(&cast.operands()) && is_one_wide_integer(&cast.results())
}

/// The op that a custom rule was chosen for.
fn view<'a, T: OpView<'a>>(op: Op<'a>) -> T {
    op.cast().expect("the op that the rule is for")
}

/// Copies the flags of `op` to its `twin`, and gives the twin's result.
fn with_overflow_flags_of<'a>(op: Op<'a>, twin: Op<'a>) -> Value<'a> {
    let flags = op.attr(arith::Addi::OVERFLOW_FLAGS).and_then(arith::IntegerOverflowFlags::from_attr);
    if let Some(flags) = flags
        && flags != arith::IntegerOverflowFlags::NONE
    {
        let flags: llvm::IntegerOverflowFlags = same_number(flags);
        twin.set_property(llvm::Add::OVERFLOW_FLAGS, op.context().i32(flags.number() as i32));
    }
    twin.result(0)
}

/// `arith` and `llvm` number their predicates and overflow flags alike.
fn same_number<To: Enum>(case: impl Enum) -> To {
    To::from_number(case.number()).expect("a case that both dialects have")
}

fn resize<'a>(at: Builder<'a>, extension: OpKind, value: Value<'a>, ty: Type<'a>) -> Value<'a> {
    let narrows = value.ty().scalar().int_bits() > ty.scalar().int_bits();
    at.convert(if narrows { OpKind::LlvmTrunc } else { extension }, value, ty)
}

fn constant<'a>(at: Builder<'a>, op: Op<'a>) -> Value<'a> {
    let constant: arith::Constant = view(op);
    let ty = constant.result().ty();
    // The attribute of an index still has that type.
    let value = constant.value().int().map_or(constant.value(), |number| ty.attr(number));
    llvm::MlirConstant::new(at, ty, value).value()
}

fn compare_integers<'a>(at: Builder<'a>, op: Op<'a>) -> Value<'a> {
    let compare: arith::Cmpi = view(op);
    let predicate = same_number(compare.predicate());
    llvm::Icmp::new(at, compare.result().ty(), compare.lhs(), compare.rhs(), predicate).value()
}

fn compare_floats<'a>(at: Builder<'a>, op: Op<'a>) -> Value<'a> {
    let compare: arith::Cmpf = view(op);
    let predicate = same_number(compare.predicate());
    let flags = fast_math(op).and_then(llvm::FastmathFlags::from_attr);
    llvm::Fcmp::new(at, compare.result().ty(), compare.lhs(), compare.rhs(), predicate)
        .fastmath_flags(flags)
        .value()
}

/// Puts a scalar into the first element, and shuffles that into all.
fn broadcast<'a>(at: Builder<'a>, op: Op<'a>) -> Value<'a> {
    let splat: vector::Broadcast = view(op);
    let ty = splat.vector().ty();
    let length = ty.vector().map_or(1, |vector| vector.shape[0] as usize);
    let empty = llvm::MlirPoison::new(at, ty).value();
    let zero = llvm::MlirConstant::new(at, at.context.int(32), at.context.i32(0)).value();
    let first = llvm::Insertelement::new(at, ty, empty, splat.source(), zero).value();
    llvm::Shufflevector::new(at, ty, first, empty, &vec![0; length]).value()
}
