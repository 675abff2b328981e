//! Whether some code may read or write the elements of a buffer that it is given.
//!
//! A value *holds* a buffer if it may be the buffer, a view of it or its address. Holders are followed
//! through regions, branches and calls. Any use that is not understood counts as doing anything.

use crate::{
    branches::argument_of,
    effects::Summaries,
    escapes::{has_room_for_address, op_ended_by, parameters_for},
};
use rustc_hash::FxHashSet;
use std::ops::BitOr;
use warpbound_ir::{EffectKind, Op, Use, Value};
use warpbound_ops::{OpKind, prelude::*};

/// What may be done to a buffer's elements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Some may be read.
    pub reads: bool,
    /// Some may be written.
    pub writes: bool,
    /// They may be parts of the allocation that are not in the view that is asked about.
    pub leaves_view: bool,
}

impl BitOr for Usage {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self {
            reads: self.reads || other.reads,
            writes: self.writes || other.writes,
            leaves_view: self.leaves_view || other.leaves_view,
        }
    }
}

impl Usage {
    /// They are only read.
    pub const READ: Self = Self { reads: true, writes: false, leaves_view: false };
    /// They are only written.
    pub const WRITE: Self = Self { reads: false, writes: true, leaves_view: false };
    /// All that can be said of a buffer that goes where it is not followed.
    pub const ANY: Self = Self { reads: true, writes: true, leaves_view: true };

    /// Whether any are read or written.
    pub fn touches(self) -> bool {
        self.reads || self.writes
    }

    /// What an op declares that it does to one of its operands. `None` if it declares no effects.
    pub fn declared(operand: Use<'_>) -> Option<Self> {
        let mut usage = Self::default();
        for effect in operand.user.effects()? {
            if effect.on.is_none_or(|buffer| buffer == operand.value()) {
                usage.reads |= effect.kind == EffectKind::Read;
                usage.writes |= effect.kind == EffectKind::Write;
            }
        }
        Some(usage)
    }

    /// Through all holders of a buffer. `known` answers for the uses that the caller knows better.
    pub fn of<'a>(buffer: Value<'a>, known: impl Fn(Use<'a>) -> Option<Self>) -> Self {
        Self::through(&buffer.uses(), &mut Summaries::default(), known)
    }

    /// [`Self::of`], for some of the uses of one buffer.
    pub fn through<'a>(
        uses: &[Use<'a>],
        summaries: &mut Summaries<'a>,
        known: impl Fn(Use<'a>) -> Option<Self>,
    ) -> Self {
        let mut chase = Chase { summaries, work: Vec::new(), seen: FxHashSet::default() };
        chase.work.extend(uses.iter().map(|&operand| Holding { operand, has_left: false }));
        let mut all = Self::default();
        while all != Self::ANY
            && let Some(holding) = chase.work.pop()
        {
            let mut usage = known(holding.operand).unwrap_or_else(|| chase.visit(holding));
            usage.leaves_view |= usage.touches() && (holding.has_left || !holding.is_memref());
            all = all | usage;
        }
        all
    }
}

/// The uses of a buffer and of all its holders.
pub fn uses_of_holders(buffer: Value<'_>) -> Vec<Use<'_>> {
    let mut chase =
        Chase { summaries: &mut Summaries::default(), work: Vec::new(), seen: FxHashSet::default() };
    chase.follow([buffer], false);
    let mut uses = Vec::new();
    while let Some(holding) = chase.work.pop() {
        uses.push(holding.operand);
        chase.visit(holding);
    }
    uses
}

/// A use of a holder.
#[derive(Clone, Copy)]
struct Holding<'a> {
    operand: Use<'a>,
    /// Whether the holder may name more than the view that the chase began with.
    has_left: bool,
}

impl Holding<'_> {
    fn is_memref(self) -> bool {
        self.operand.value().ty().is_memref()
    }
}

/// The search through the holders of one buffer.
struct Chase<'a, 's> {
    summaries: &'s mut Summaries<'a>,
    work: Vec<Holding<'a>>,
    /// Each holder, with its `has_left`.
    seen: FxHashSet<(Value<'a>, bool)>,
}

impl<'a> Chase<'a, '_> {
    fn follow(&mut self, holders: impl IntoIterator<Item = Value<'a>>, has_left: bool) {
        for holder in holders {
            if self.seen.insert((holder, has_left)) {
                self.work.extend(holder.uses().into_iter().map(|operand| Holding { operand, has_left }));
            }
        }
    }

    /// Follows the holders that a use makes, and gives what the use itself does.
    fn visit(&mut self, Holding { operand, has_left }: Holding<'a>) -> Usage {
        let user = operand.user;
        if !user.successors().is_empty() {
            self.follow(argument_of(operand), has_left);
            return Usage::default();
        }
        if user.callee().is_some() {
            let parameters = parameters_for(operand, self.summaries);
            self.follow(parameters, has_left);
            self.follow(user.results().into_iter().filter(|&result| has_room_for_address(result.ty())), true);
            return if self.summaries.targets(user).is_complete { Usage::default() } else { Usage::ANY };
        }
        let owner = op_ended_by(user).unwrap_or(user);
        // What a callee returns is followed from the call.
        if owner.is_function() {
            return Usage::default();
        }
        let flows = owner.flows().into_iter().filter(|flow| flow.from == operand);
        let receivers: Vec<_> = flows.map(|flow| flow.to).collect();
        if !receivers.is_empty() {
            self.follow(receivers, has_left);
            return Usage::default();
        }
        if owner == user && user.only_computes() {
            self.visit_pure(operand, has_left)
        } else {
            access_by(operand)
        }
    }

    fn visit_pure(&mut self, operand: Use<'a>, has_left: bool) -> Usage {
        let user = operand.user;
        if matches!(user.kind(), OpKind::MemrefDim | OpKind::MemrefRank) {
            return Usage::default();
        }
        // The numbers in a descriptor are its sizes and strides.
        let is_descriptor = operand.value().ty().llvm_fields().is_some();
        let gives_layout = is_descriptor || user.kind() == OpKind::MemrefExtractStridedMetadata;
        let holds = |&result: &Value<'a>| {
            has_room_for_address(result.ty()) && !(gives_layout && result.ty().int_bits().is_some())
        };
        let stays_in_view = is_inner_view(user) || user.kind() == OpKind::ArithSelect;
        self.follow(user.results().into_iter().filter(holds), has_left || !stays_in_view);

        // An op that makes data of a buffer reads it, whatever it declares.
        let only_names_it = user.results().into_iter().any(is_buffer)
            || user.kind() == OpKind::MemrefExtractAlignedPointerAsIndex;
        let is_shape = user.kind() == OpKind::MemrefReshape && user.view_source() != Some(operand.value());
        if is_shape || (is_buffer(operand.value()) && !only_names_it) {
            Usage::READ
        } else {
            Usage::default()
        }
    }
}

/// What an op with effects does to an operand.
fn access_by(operand: Use<'_>) -> Usage {
    use OpKind::*;
    match operand.user.kind() {
        GpuDealloc | LlvmIntrAssume | LlvmIntrPrefetch | MemrefDealloc | MemrefPrefetch => Usage::default(),
        // Stock declares nothing for these.
        LlvmIntrMaskedExpandload | LlvmIntrMaskedGather | LlvmIntrMaskedLoad => Usage::READ,
        _ if !is_buffer(operand.value()) => Usage::ANY,
        // A holder that is not accessed is itself the data of a store, and is lost from sight.
        _ => Usage::declared(operand).filter(|usage| usage.touches()).unwrap_or(Usage::ANY),
    }
}

/// Whether a value is a memref or a pointer.
pub fn is_buffer(value: Value<'_>) -> bool {
    value.ty().is_memref() || value.ty().pointer_space().is_some()
}

/// Whether an op makes a view that has only elements of its source. Others may reach any part of
/// the allocation.
pub fn is_inner_view(op: Op<'_>) -> bool {
    use OpKind::*;
    matches!(
        op.kind(),
        MemrefAssumeAlignment
            | MemrefCast
            | MemrefCollapseShape
            | MemrefExpandShape
            | MemrefMemorySpaceCast
            | MemrefReshape
            | MemrefSubview
            | MemrefTranspose
            | MemrefView
    )
}
