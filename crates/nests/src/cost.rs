//! Rough times, by which schedules are ranked. The unit is one thread's access to global memory.

use crate::{
    nest::{Access, Nest, StatementId},
    schedule::Units,
};

/// The threads of a block: a whole number of warps on every chip, and few enough that several blocks
/// share a processor.
pub const BLOCK_THREADS: u64 = 256;
/// About how many such blocks a large GPU runs at once.
const RESIDENT_BLOCKS: u64 = 512;

const LAUNCH: f64 = 20.0;
const BARRIER: f64 = 1.0;
/// Host code between two kernels waits for the one, and has data copied for the other.
pub(crate) const VISIT_TO_HOST: f64 = 2.0 * LAUNCH;
/// A processor of the host runs sequential code this much quicker than a thread of a GPU.
pub(crate) const SPEED_OF_HOST: f64 = 10.0;
/// How much slower an access is if neighbouring threads do not touch neighbouring elements.
const SCATTERED: f64 = 6.0;
/// Joining the partial results of a block's threads.
const JOIN: f64 = 3.0;

/// Of `count` iterations that take `each`, and are spread over these units.
pub(crate) fn of_spreading(over: Units, count: f64, each: f64) -> f64 {
    let (at_once, fixed) = match over {
        Units::Grid => (RESIDENT_BLOCKS * BLOCK_THREADS, LAUNCH),
        Units::Blocks => (RESIDENT_BLOCKS, LAUNCH),
        Units::Threads => (BLOCK_THREADS, BARRIER),
    };
    fixed + (count / at_once as f64).ceil() * each
}

/// What joining the results of those iterations adds.
pub(crate) fn of_joining(over: Units) -> f64 {
    match over {
        Units::Grid | Units::Blocks => LAUNCH + 2.0 * JOIN,
        Units::Threads => JOIN,
    }
}

/// Of a statement without the parts in it. `lane` is the depth of the loop in which neighbouring threads
/// differ, if any.
pub(crate) fn of_statement(nest: &Nest, statement: StatementId, lane: Option<usize>) -> f64 {
    let statement = &nest.statements[statement];
    let accesses = nest.accesses[statement.accesses.clone()].iter();
    let own = accesses.filter(|access| access.loops.len() == statement.loops.len());
    let time =
        |access| if lane.is_some_and(|lane| is_scattered(nest, access, lane)) { SCATTERED } else { 1.0 };
    own.map(time).sum::<f64>().max(1.0)
}

/// Whether neighbouring iterations of the loop at this depth touch elements that are far apart.
pub(crate) fn is_scattered(nest: &Nest, access: &Access, depth: usize) -> bool {
    let Some((last, others)) = access.subscripts.split_last() else { return false };
    let counter = nest.loops[access.loops[depth]].counter;
    let is_far = |variable| match last.factor_of(variable).abs() {
        factor if variable == counter => factor > 2,
        _ => nest.variables[variable].follows.has(depth),
    };
    last.variables().any(is_far) || others.iter().any(|subscript| nest.follows(subscript).has(depth))
}
