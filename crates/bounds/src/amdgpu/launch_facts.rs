//! Tells internal functions what holds for every kernel that can reach them.

use crate::{
    functions::{DEFAULT_FLAT_SIZE, is_graphics, is_internal, promises_whole_blocks},
    passthrough::{
        self, FLAT_WORK_GROUP_SIZE, MAX_NUM_WORKGROUPS, UNIFORM_WORK_GROUP_SIZE, format_numbers,
        parse_numbers,
    },
};
use warpbound_analysis::calls::CallGraph;
use warpbound_ir::Op;
use warpbound_ops::{attrs, llvm, prelude::*};

/// Passes launch facts down the call graph, and writes them on each `llvm.func` that is no entry point.
pub fn pass_down(graph: &CallGraph<'_>) {
    let from_outside = |position: usize| {
        let function = graph.functions[position];
        let has_unknown_callers =
            !is_internal(function) || graph.is_address_taken(position) || function.is_kernel();
        has_unknown_callers.then_some(LaunchFacts::UNKNOWN)
    };
    let all_facts = graph.flow_down(from_outside, LaunchFacts::cover, |position, from_callers| {
        from_callers.map(|facts| facts.overridden_by(graph.functions[position]))
    });
    for (&function, facts) in graph.functions.iter().zip(all_facts) {
        let is_entry = function.is_kernel() || is_graphics(function);
        if function.is::<llvm::Func>() && function.is_defined_function() && !is_entry {
            facts.unwrap_or(LaunchFacts::UNKNOWN).write(function);
        }
    }
}

/// What LLVM's attributes can say of the launches that run a function.
#[derive(Clone, Copy)]
struct LaunchFacts {
    /// The threads of a block.
    flat_size: FlatSize,
    /// The most blocks along x, y and z.
    most_blocks: [i64; 3],
    /// Whether every block is whole.
    is_uniform: bool,
}

/// A bound on the threads of a block.
#[derive(Clone, Copy, PartialEq)]
struct FlatSize {
    /// The fewest.
    least: i64,
    /// The most.
    most: i64,
}

impl LaunchFacts {
    /// What LLVM assumes of a function that says nothing.
    const UNKNOWN: Self = Self {
        flat_size: FlatSize { least: 1, most: 1024 },
        most_blocks: [u32::MAX as i64; 3],
        is_uniform: false,
    };

    /// Widens to cover `other` too.
    fn cover(&mut self, other: &Self) {
        self.flat_size.least = self.flat_size.least.min(other.flat_size.least);
        self.flat_size.most = self.flat_size.most.max(other.flat_size.most);
        for (most, &other) in self.most_blocks.iter_mut().zip(&other.most_blocks) {
            *most = other.max(*most);
        }
        self.is_uniform &= other.is_uniform;
    }

    /// A function's own sizes take the place of its callers'. Only a kernel can promise whole blocks.
    fn overridden_by(self, function: Op<'_>) -> Self {
        let most_blocks = passthrough::get(function, MAX_NUM_WORKGROUPS).and_then(parse_exactly);
        Self {
            flat_size: declared_flat_size(function).unwrap_or(self.flat_size),
            most_blocks: most_blocks.unwrap_or(self.most_blocks),
            is_uniform: if function.is_kernel() { promises_whole_blocks(function) } else { self.is_uniform },
        }
    }

    fn write(self, function: Op<'_>) {
        if self.flat_size != Self::UNKNOWN.flat_size {
            let FlatSize { least, most } = self.flat_size;
            passthrough::set(function, FLAT_WORK_GROUP_SIZE, &format_numbers(&[least, most]));
        }
        if self.most_blocks != Self::UNKNOWN.most_blocks {
            passthrough::set(function, MAX_NUM_WORKGROUPS, &format_numbers(&self.most_blocks));
        }
        passthrough::set(function, UNIFORM_WORK_GROUP_SIZE, &self.is_uniform.to_string());
    }
}

/// The flat size that a function will have once it is translated to LLVM IR, if any.
fn declared_flat_size(function: Op<'_>) -> Option<FlatSize> {
    let text = passthrough::get(function, FLAT_WORK_GROUP_SIZE)
        .or(function.string(attrs::rocdl::FLAT_WORK_GROUP_SIZE));
    if let Some([least, most]) = text.and_then(parse_exactly) {
        Some(FlatSize { least, most })
    } else if let Some(most) = function.int(attrs::rocdl::MAX_FLAT_WORK_GROUP_SIZE) {
        Some(FlatSize { least: 1, most })
    } else if function.has(attrs::rocdl::KERNEL) {
        Some(FlatSize { least: 1, most: DEFAULT_FLAT_SIZE })
    } else {
        None
    }
}

/// Reads a list of `N` numbers, and no other.
fn parse_exactly<const N: usize>(text: &str) -> Option<[i64; N]> {
    parse_numbers(text)?.try_into().ok()
}
