//! Replaces calls of a GPU's intrinsics by calls of the runtime.

use super::{
    instrumenter::{Instrumenter, Side},
    ir::Value,
    vendors::{BarrierOperands, Intrinsic},
};
use crate::{
    runtime::hooks,
    tables::{Fence, MEETING_OPERANDS, Meeting, Role, ValueRange},
};
use warpbound_target::Vendor;

impl Instrumenter<'_> {
    /// Replaces a call if the simulator models it on this target, and says whether it does.
    pub fn try_gpu_call(&mut self, call: Value, name: &str) -> bool {
        let Some(set) = self.instruction_set else { return false };
        let arguments = call.arguments();
        let Some(intrinsic) = set.intrinsic(name).or_else(|| set.call_with_constants(name, &arguments))
        else {
            return false;
        };
        if !arguments.iter().all(|&argument| self.fits_word(argument)) {
            return false;
        }
        if let Some(word) = self.hook_for(intrinsic, arguments)
            && !call.ty().is_void()
        {
            let result = self.word_as(word, call.ty());
            if let Some(range) = self.annotated_range(call, name) {
                self.hook(hooks::RANGE, Role::Range(range), &[result]);
            }
            call.replace_uses(result);
        }
        call.erase();
        true
    }

    /// Inline assembly is refused, unless it is known to be a meeting or has no instruction.
    pub fn visit_assembly(&mut self, call: Value, text: &str) {
        let is_blank = text.lines().map(str::trim).all(|line| self.is_blank_line(line));
        if is_blank && let Some(input) = call.tied_input() {
            return call.replace_with(input);
        }
        let meeting = self.instruction_set.and_then(|set| set.assembly(text));
        match meeting.filter(|_| !call.is_used()) {
            None if is_blank && !call.is_used() => call.erase(),
            Some(meeting) => {
                let operands = [self.word(0); MEETING_OPERANDS];
                self.replace_by_hook(call, hooks::MEET, Role::Meeting(meeting), &operands);
            }
            None => self.refuse(call, &format!("the inline assembly {text:?}")),
        }
    }

    /// Only in AMD's assembly does a semicolon start a comment.
    fn is_blank_line(&self, line: &str) -> bool {
        let is_for_amd = matches!(self.side, Side::Device { target, .. } if target.vendor() == Vendor::Amd);
        line.is_empty() || line.starts_with("//") || (is_for_amd && line.starts_with(';'))
    }

    /// Calls the runtime to do what an intrinsic does, unless that is nothing.
    fn hook_for(&mut self, intrinsic: Intrinsic, mut arguments: Vec<Value>) -> Option<Value> {
        Some(match intrinsic {
            Intrinsic::Register(register) => self.hook(hooks::REGISTER, Role::Register(register), &[]),
            Intrinsic::CountLanesBelow { first_lane } => {
                arguments.push(self.word(first_lane));
                self.hook(hooks::COUNT_LANES_BELOW, Role::Plain, &arguments)
            }
            Intrinsic::Barrier { vote, operands } => {
                let operands = self.with_id_and_count(operands, arguments);
                self.meet(Meeting::Barrier(vote), operands)
            }
            Intrinsic::Lanes(meeting) => self.meet(meeting, arguments),
            Intrinsic::LanesWithMaskLast(meeting) => {
                arguments.reverse();
                self.meet(meeting, arguments)
            }
            Intrinsic::IsPrivate => self.hook(hooks::IS_PRIVATE, Role::Plain, &arguments),
            Intrinsic::IsShared => self.hook(hooks::IS_SHARED, Role::Plain, &arguments),
            Intrinsic::Sleep => self.hook(hooks::SLEEP, Role::Plain, &[]),
            Intrinsic::Exit => self.hook(hooks::EXIT, Role::Plain, &[]),
            Intrinsic::Fence(scope) => self.hook(hooks::FENCE, Role::Fence(Fence::full(scope)), &[]),
            Intrinsic::Nothing => return None,
        })
    }

    /// The operands of a [`Meeting::Barrier`], from arguments that have only those that are `given`.
    fn with_id_and_count(&self, given: BarrierOperands, mut arguments: Vec<Value>) -> Vec<Value> {
        let first_barrier = self.word(0);
        let whole_block = self.word(0);
        match given {
            BarrierOperands::Implied => arguments = vec![first_barrier, whole_block],
            BarrierOperands::Id => arguments.insert(1, whole_block),
            BarrierOperands::IdAndCount => {}
        }
        arguments
    }

    pub(super) fn meet(&mut self, meeting: Meeting, mut operands: Vec<Value>) -> Value {
        if let Meeting::Convergent(_) = meeting {
            self.convergent_ops += 1;
        }
        operands.resize(MEETING_OPERANDS, self.word(0));
        self.hook(hooks::MEET, Role::Meeting(meeting), &operands)
    }

    /// The range with which a call's result is annotated, if any.
    fn annotated_range(&mut self, call: Value, name: &str) -> Option<ValueRange> {
        let attribute = call.result_range()?;
        let bits = call.ty().small_int_bits()?;
        let bounds = (*self.ranges.entry(attribute).or_insert_with(|| attribute.bounds(call.ty())))?;
        let mask = u64::MAX >> (u64::BITS - bits);
        Some(ValueRange {
            name: name.trim_start_matches("llvm.").to_owned(),
            first: bounds.first,
            count: bounds.end.wrapping_sub(bounds.first) as u64 & mask,
            bits,
        })
    }
}
