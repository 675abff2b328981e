//! Inlines the callees whose accesses and loops a nest's analysis must see.

use super::{Draft, can_lower};
use crate::{SEQUENTIAL, has_gpu_code};
use warpbound_analysis::effects::Summaries;
use warpbound_ir::{Builder, Op};
use warpbound_ops::{func, memref, prelude::*};

/// How many ops inlining may add to one nest.
const MOST_INLINED_OPS: usize = 10_000;

impl<'a> Draft<'a> {
    pub(super) fn inline_calls(&mut self, summaries: &mut Summaries<'a>) {
        let mut room = MOST_INLINED_OPS;
        loop {
            let is_first_round = self.inlined.is_empty();
            let room_before = room;
            for call in self.open_ops().into_iter().filter_map(Op::cast::<func::Call>) {
                let Some(callee) = callee_to_inline(call, summaries) else { continue };
                let Some(left) = room.checked_sub(callee.all().len()) else { continue };
                room = left;
                if is_first_round {
                    self.around_calls.extend(call.ancestors());
                }
                self.inlined.insert(callee);
                inline(call, callee);
            }
            if room == room_before {
                return;
            }
            self.lower_affine_ops();
        }
    }
}

fn callee_to_inline<'a>(call: func::Call<'a>, summaries: &mut Summaries<'a>) -> Option<Op<'a>> {
    let [callee] = summaries.targets(*call).defined[..] else { return None };
    let summary = summaries.of(*call);
    let matters = summary.reads || summary.writes || callee.any(Op::is_loop);
    let is_kept = call.no_inline() || callee.cast::<func::Func>()?.no_inline() || callee.has(SEQUENTIAL);
    let is_simple = callee.region(0).blocks().len() == 1
        && callee.find_all::<memref::Alloca>().iter().all(|buffer| buffer.parent() == Some(callee))
        && !has_gpu_code(callee)
        && can_lower(callee)
        && !summaries.functions_called_from(&[callee]).contains(&callee);
    (matters && is_simple && !is_kept).then_some(callee)
}

fn inline<'a>(call: func::Call<'a>, callee: Op<'a>) {
    let at = Builder::before(*call);
    let copy = at.copy(callee);
    let body = copy.body();
    body.arguments().into_iter().zip(call.operands()).for_each(|(old, new)| old.replace_with(new));

    // The callee's frame ended with each call. In a loop that stays on the host, the stack would grow.
    let end = Builder::before(body.terminator().expect("a verified block has a terminator"));
    for stacked in copy.find_all::<memref::Alloca>() {
        let buffer = memref::Alloc::new(Builder::before(*stacked), stacked.memref().ty())
            .dynamic_sizes(&stacked.dynamic_sizes())
            .symbol_operands(&stacked.symbol_operands())
            .alignment(stacked.alignment())
            .value();
        stacked.replace_with(&[buffer]);
        memref::Dealloc::new(end, buffer).build();
    }
    call.replace_with(&at.take_code(body));
    copy.erase();
}
