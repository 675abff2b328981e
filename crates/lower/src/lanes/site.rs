//! What the vendors' lowerings of lane ops share.

use crate::emit::intrinsic;
use warpbound_ir::{Builder, Diagnostic, Op, Type, Value};
use warpbound_ops::{Id, IdKind, OpKind, llvm, prelude::*, simt};
use warpbound_target::Target;

/// Lanes exchange this many bits at a time.
const WORD_BITS: u32 = 32;

/// One op being lowered.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    /// The op.
    pub op: Op<'a>,
    /// Where its code goes.
    pub at: Builder<'a>,
    /// The chip.
    pub target: Target,
}

impl<'a> Site<'a> {
    fn word(self) -> Type<'a> {
        self.at.context.int(WORD_BITS)
    }

    /// The integer type with a bit for each lane.
    pub fn lane_bits(self) -> Type<'a> {
        self.at.context.int(self.target.warp_size())
    }

    /// A constant word.
    pub fn int(self, value: i64) -> Value<'a> {
        self.at.int(self.word(), value)
    }

    /// Calls an intrinsic that gives a word.
    pub fn call(self, name: &str, operands: &[Value<'a>]) -> Value<'a> {
        intrinsic(self.at, name, operands).results_type(self.word()).value()
    }

    /// Calls an intrinsic that gives nothing.
    pub fn perform(self, name: &str, operands: &[Value<'a>]) {
        intrinsic(self.at, name, operands).build();
    }

    /// Cuts a mask operand to a bit for each lane.
    pub fn narrow(self, mask: Value<'a>) -> Value<'a> {
        self.at.resize_unsigned(mask, self.lane_bits())
    }

    /// The lowest lane of a mask operand, as a word.
    pub fn first_lane(self, mask: Value<'a>) -> Value<'a> {
        // A lane is in its own mask, so that is never zero.
        let is_zero_poison = true;
        let zeros = llvm::IntrCttz::new(self.at, self.narrow(mask), is_zero_poison).value();
        self.at.resize_unsigned(zeros, self.word())
    }

    /// A shuffle, given how to `fetch` a word from a lane. A lane outside the mask gives zero.
    pub fn shuffle(
        self,
        op: simt::ShuffleIdx<'a>,
        fetch: impl Fn(Value<'a>, Value<'a>) -> Value<'a>,
    ) -> Result<Value<'a>, Diagnostic<'a>> {
        self.in_words(op.value(), self.shuffle_of_word(op, fetch)?)
    }

    /// What [`Self::shuffle`] does to each word.
    pub fn shuffle_of_word(
        self,
        op: simt::ShuffleIdx<'a>,
        fetch: impl Fn(Value<'a>, Value<'a>) -> Value<'a>,
    ) -> Result<impl Fn(Value<'a>) -> Value<'a>, Diagnostic<'a>> {
        let at = self.at;
        self.check_width(op.width())?;
        let source = self.source_lane(op);
        let mask = self.narrow(op.mask());
        let shifted = at.binary(OpKind::ArithShrui, mask, at.resize_unsigned(source, mask.ty()));
        let is_in_mask = at.resize_unsigned(shifted, at.context.int(1));
        Ok(move |word| at.select(is_in_mask, fetch(word, source), self.int(0)))
    }

    /// If this op is a shuffle that only flips some bits of the lane's id, those bits.
    pub fn butterfly(self) -> Option<i64> {
        self.op.int(warpbound_legalize::BUTTERFLY)
    }

    fn check_width(self, width: Value<'a>) -> Result<(), Diagnostic<'a>> {
        let lanes = self.target.warp_size();
        match width.constant() {
            Some(width) if width > lanes.into() || width.count_ones() != 1 => Err(self.op.error(format!(
                "shuffle width {width} is not a power of two up to the warp size {lanes} of {}",
                self.target
            ))),
            _ => Ok(()),
        }
    }

    /// The warp falls into segments of `width` lanes, and the index wraps within this lane's.
    fn source_lane(self, op: simt::ShuffleIdx<'a>) -> Value<'a> {
        let at = self.at;
        let width = op.width();
        let low_bits = at.with_constant(OpKind::ArithSubi, width, 1);
        let within_segment = at.binary(OpKind::ArithAndi, op.index(), low_bits);
        if width.constant() == Some(self.target.warp_size().into()) {
            return within_segment;
        }
        let lane = at.resize_unsigned(Id { kind: IdKind::Lane, axis: 0 }.build(at, None), self.word());
        let high_bits = at.binary(OpKind::ArithSubi, self.int(0), width);
        let segment_start = at.binary(OpKind::ArithAndi, lane, high_bits);
        at.binary(OpKind::ArithOri, segment_start, within_segment)
    }

    /// Moves a scalar or a vector between lanes, given how to `transfer` one word.
    pub fn in_words(
        self,
        value: Value<'a>,
        transfer: impl Fn(Value<'a>) -> Value<'a>,
    ) -> Result<Value<'a>, Diagnostic<'a>> {
        let moved: Vec<_> = self.words_of(value)?.into_iter().map(transfer).collect();
        self.join_words(&moved, value.ty())
    }

    /// The bits of a scalar or a vector, from the lowest word.
    pub fn words_of(self, value: Value<'a>) -> Result<Vec<Value<'a>>, Diagnostic<'a>> {
        let at = self.at;
        let form = self.integer_form(value.ty())?;
        let integers = at.convert(retyping(value.ty()), value, form.elementwise);
        let bits = at.convert(OpKind::LlvmBitcast, integers, at.context.int(form.total_bits));
        let count = form.total_bits.div_ceil(WORD_BITS).max(1);
        let padded = at.resize_unsigned(bits, at.context.int(count * WORD_BITS));
        if count == 1 {
            return Ok(vec![padded]);
        }
        // As a vector it is taken apart for free, which it is not by shifts.
        let words = at.convert(OpKind::LlvmBitcast, padded, self.word().vector_of(&[count.into()]));
        let word_at = |position: u32| {
            at.of_kind(OpKind::LlvmExtractelement, &[words, self.int(position.into())]).value(self.word())
        };
        Ok((0..count).map(word_at).collect())
    }

    /// Undoes [`Self::words_of`] for a value of this type.
    pub fn join_words(self, words: &[Value<'a>], ty: Type<'a>) -> Result<Value<'a>, Diagnostic<'a>> {
        let at = self.at;
        let form = self.integer_form(ty)?;
        let padded = if let &[only] = words { only } else { self.concatenate(words) };
        let joined = at.resize_unsigned(padded, at.context.int(form.total_bits));
        let integers = at.convert(OpKind::LlvmBitcast, joined, form.elementwise);
        Ok(at.convert(retyping(ty), integers, ty))
    }

    /// Several words as one integer.
    fn concatenate(self, words: &[Value<'a>]) -> Value<'a> {
        let at = self.at;
        let ty = self.word().vector_of(&[words.len() as i64]);
        let mut all = llvm::MlirPoison::new(at, ty).value();
        for (position, &word) in (0..).zip(words) {
            all = llvm::Insertelement::new(at, ty, all, word, self.int(position)).value();
        }
        at.convert(OpKind::LlvmBitcast, all, at.context.int(words.len() as u32 * WORD_BITS))
    }

    fn integer_form(self, ty: Type<'a>) -> Result<IntegerForm<'a>, Diagnostic<'a>> {
        let element_bits = ty.scalar().scalar_bits().ok_or_else(|| self.op.error("the value has no size"))?;
        let element = self.at.context.int(element_bits);
        let Some(vector) = ty.vector() else {
            return Ok(IntegerForm { elementwise: element, total_bits: element_bits });
        };
        let [length] = vector.shape[..] else {
            return Err(self
                .op
                .error(format!("{} takes vectors of one dimension, not {ty}", self.op.name())));
        };
        Ok(IntegerForm {
            elementwise: element.vector_of(&[length]),
            total_bits: element_bits * length as u32,
        })
    }
}

/// The op that goes between a type and its [`IntegerForm`].
fn retyping(ty: Type<'_>) -> OpKind {
    if ty.scalar().is_index() { OpKind::ArithIndexCast } else { OpKind::ArithBitcast }
}

/// A type, seen as integers.
struct IntegerForm<'a> {
    /// The same shape, with integers for its elements.
    elementwise: Type<'a>,
    /// The width of the one integer that holds them all.
    total_bits: u32,
}
