//! Converts the commonest ops in one walk, so that most kernels need no dialect conversion.
//!
//! It takes a module only if `rules` has a rule for every op there.

mod flatten;
mod rules;

use crate::nvvm::assembly;
use rules::Rule;
use warpbound_ir::{Block, Op};
use warpbound_ops::{Dialect, gpu, prelude::*};

/// Whether translation to LLVM IR takes an op as it is.
pub fn is_lowered(op: Op<'_>) -> bool {
    match op.dialect() {
        Dialect::Llvm | Dialect::Rocdl => true,
        Dialect::Nvvm => !assembly::is_needed_for(op),
        _ => op.is::<gpu::Module>(),
    }
}

/// How to convert a whole module.
pub struct Plan<'a> {
    device: Op<'a>,
    /// One for each op that is not lowered, outermost first.
    steps: Vec<Step<'a>>,
}

struct Step<'a> {
    op: Op<'a>,
    rule: Rule,
}

impl<'a> Plan<'a> {
    /// The plan for a module, unless some op has no rule.
    pub fn of(device: Op<'a>) -> Option<Self> {
        let mut steps = Vec::new();
        for op in device.find(|op| !is_lowered(op)) {
            steps.push(Step { op, rule: Rule::of(op)? });
        }
        Some(Self { device, steps })
    }

    /// Converts the module.
    pub fn carry_out(self) {
        self.turn_indices_into_integers();
        for step in &self.steps {
            step.rule.apply(step.op);
        }
        for op in self.device.body().ops() {
            if op.is_function() {
                flatten::function(op);
            }
        }
    }

    /// Every type is then one of LLVM's, so no rule has to convert types.
    fn turn_indices_into_integers(&self) {
        let i64 = self.device.context().int(64);
        for Step { op, .. } in &self.steps {
            let arguments = op.blocks().flat_map(Block::arguments);
            for value in op.results().into_iter().chain(arguments) {
                if value.ty().is_index() {
                    value.set_type(i64);
                }
            }
        }
    }
}
