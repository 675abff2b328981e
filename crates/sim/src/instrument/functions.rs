//! Goes through a function, and marks the turns of its loops.

use super::{
    aggregates,
    flow::{self, Item, Loop},
    instrumenter::{Instrumenter, WORD_BYTES},
    ir::{Block, Value},
};
use crate::{
    runtime::hooks,
    tables::{LaneOp, Meeting, Role},
};
use llvm_sys::LLVMOpcode::LLVMPHI;

/// A bound on how many places on the stack unoptimized code gives a value.
const PLACES_PER_VALUE: u64 = 2;

impl Instrumenter<'_> {
    /// Instruments a defined function.
    pub fn visit_function(&mut self, function: Value) {
        self.position = function.position();
        let blocks = function.blocks();
        aggregates::dissolve(&blocks);
        self.visit_items(&flow::order(&blocks));
        self.copy_byval_parameters(function);
        self.tables.largest_frame = self.tables.largest_frame.max(self.frame_bytes(&blocks));
    }

    fn visit_items(&mut self, items: &[Item]) {
        for item in items {
            match item {
                Item::Block(block) => {
                    for instruction in block.instructions() {
                        self.visit_instruction(instruction);
                    }
                }
                Item::Loop(cycle) => self.visit_loop(cycle),
            }
        }
    }

    fn visit_loop(&mut self, cycle: &Loop) {
        let position = cycle.header.terminator().position();
        let convergent_before = self.convergent_ops;
        self.visit_items(&cycle.body);

        self.position = position.or(self.position);
        self.builder.move_before(first_after_phis(cycle.header));
        if self.convergent_ops == convergent_before {
            self.hook(hooks::TURN, Role::Plain, &[]);
        } else {
            self.reconverge_each_turn(cycle);
        }
    }

    /// This site follows all of the body's, so lanes start a turn only when all have ended one.
    fn reconverge_each_turn(&mut self, cycle: &Loop) {
        let is_repeat = self.builder.phi(self.word_type());
        for edge in &cycle.edges {
            is_repeat.add_incoming(self.word(edge.is_back_edge.into()), edge.from);
        }
        self.hook(
            hooks::CONVERGENT_TURN,
            Role::Meeting(Meeting::Convergent(LaneOp::Reconverge)),
            &[is_repeat],
        );
    }

    /// An upper bound on the native stack frame of a function with these blocks.
    fn frame_bytes(&self, blocks: &[Block]) -> usize {
        let values = blocks.iter().flat_map(|block| block.instructions());
        let bytes: u64 = values.map(|value| self.module.size_of(value.ty()).max(WORD_BYTES)).sum();
        (PLACES_PER_VALUE * bytes) as usize
    }
}

fn first_after_phis(block: Block) -> Value {
    let mut instruction = block.first();
    while instruction.is(LLVMPHI) {
        instruction = instruction.next();
    }
    instruction
}
