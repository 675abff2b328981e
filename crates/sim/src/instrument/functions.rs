//! Goes through a function, and marks the turns of its loops.

use super::{
    aggregates,
    flow::{self, Item, Loop},
    instrumenter::{Instrumenter, WORD_BYTES},
    ir::{Block, Value},
    orders,
};
use crate::{
    runtime::hooks,
    tables::{LaneOp, Mark, Meeting, Role},
};

/// A bound on how many places on the stack unoptimized code gives a value.
const PLACES_PER_VALUE: u64 = 2;

impl Instrumenter<'_> {
    /// Instruments a defined function.
    pub fn visit_function(&mut self, function: Value) {
        self.position = function.position();
        let blocks = function.blocks();
        aggregates::dissolve(&blocks);
        self.misordered_products = orders::misordered_products(&blocks);
        let accumulators = self.follow_accumulators(&blocks);
        self.visit_items(&flow::order(&blocks));
        self.check_accumulators(accumulators);
        self.copy_byval_parameters(function);
        self.tables.largest_frame = self.tables.largest_frame.max(self.frame_bytes(&blocks));
    }

    fn visit_items(&mut self, items: &[Item]) {
        for item in items {
            match item {
                Item::Block(block) => self.visit_block(*block),
                Item::Loop(cycle) => self.visit_loop(cycle),
            }
        }
    }

    fn visit_block(&mut self, block: Block) {
        let instructions = block.instructions();
        if self.side.is_profiled() {
            self.mark_block(block);
        }
        for instruction in instructions {
            self.visit_instruction(instruction);
        }
        if self.side.is_profiled() {
            self.mark_branch(block);
        }
    }

    fn visit_loop(&mut self, cycle: &Loop) {
        let position = cycle.header.terminator().position();
        let convergent_before = self.convergent_ops;
        self.visit_items(&cycle.body);

        self.position = position.or(self.position);
        self.builder.move_before(cycle.header.first_after_phis());
        if self.convergent_ops == convergent_before {
            self.hook(hooks::TURN, Role::Plain, &[]);
        } else {
            self.reconverge_each_turn(cycle);
        }
        if self.side.is_profiled() {
            self.builder.move_before(cycle.header.first_after_phis());
            self.mark(Mark::Turn, self.is_repeat(cycle));
        }
    }

    /// This site follows all of the body's, so lanes start a turn only when all have ended one.
    fn reconverge_each_turn(&mut self, cycle: &Loop) {
        let is_repeat = self.is_repeat(cycle);
        self.hook(
            hooks::CONVERGENT_TURN,
            Role::Meeting(Meeting::Convergent(LaneOp::Reconverge)),
            &[is_repeat],
        );
    }

    /// At the start of a loop's header: whether an earlier turn has led here.
    fn is_repeat(&self, cycle: &Loop) -> Value {
        let is_repeat = self.builder.phi(self.word_type());
        for edge in &cycle.edges {
            is_repeat.add_incoming(self.word(edge.is_back_edge.into()), edge.from);
        }
        is_repeat
    }

    /// An upper bound on the native stack frame of a function with these blocks.
    fn frame_bytes(&self, blocks: &[Block]) -> usize {
        let values = blocks.iter().flat_map(|block| block.instructions());
        let bytes: u64 = values.map(|value| self.module.size_of(value.ty()).max(WORD_BYTES)).sum();
        (PLACES_PER_VALUE * bytes) as usize
    }
}
