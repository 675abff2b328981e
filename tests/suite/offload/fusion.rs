//! Which ops become kernels.

use crate::support::trial;
use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use warpbound_schedule::{
    fusion::kernels,
    graph::{Graph, Node, Origin, Read, Subscript},
};

const ADD: u32 = 1;
const EXP: u32 = 20;
const COPY: u32 = 0;

/// The loops along the dimensions of what a node of two loops reads.
const SAME: &[usize] = &[0, 1];
const TRANSPOSED: &[usize] = &[1, 0];
const ROW: &[usize] = &[1];

pub fn tests() -> Vec<Trial> {
    vec![
        trial("offload::a_diamond_is_one_kernel_that_computes_each_op_once", || {
            let top = node(2, EXP, &[]);
            let left = node(2, ADD, &[read(0, SAME)]);
            let right = node(2, ADD, &[read(0, SAME)]);
            let bottom = needed(node(2, ADD, &[read(1, SAME), read(2, SAME)]));
            expect(vec![top, left, right, bottom], &[&[0, 1, 2, 3]])
        }),
        trial("offload::an_op_is_computed_for_each_element_that_is_read", || {
            let sum = needed(node(2, ADD, &[read(0, SAME), read(0, TRANSPOSED)]));
            expect(vec![node(2, ADD, &[]), sum], &[&[0, 0, 1]])
        }),
        trial("offload::arithmetic_that_two_kernels_read_is_stored", || {
            let moved = node(2, COPY, &[read(0, TRANSPOSED)]);
            let reader = needed(node(2, ADD, &[read(1, SAME)]));
            expect(vec![node(2, ADD, &[]), moved, reader.clone(), reader], &[&[0], &[1, 2], &[1, 3]])
        }),
        trial("offload::only_a_little_arithmetic_is_repeated_behind_a_broadcast", || {
            let second = node(1, EXP, &[read(0, &[0])]);
            let scaled = needed(node(2, ADD, &[read(1, ROW)]));
            expect(vec![node(1, EXP, &[]), second, scaled], &[&[0], &[1, 2]])
        }),
        trial("offload::what_nothing_needs_is_not_computed", || {
            let dead = node(2, ADD, &[read(0, SAME)]);
            let live = needed(node(2, ADD, &[read(0, SAME)]));
            expect(vec![node(2, ADD, &[]), dead, live], &[&[0, 2]])
        }),
        trial("offload::a_long_sum_is_split_before_its_parameters_overflow", a_long_sum_is_split),
        trial("offload::transpositions_do_not_multiply_the_arithmetic", transpositions_do_not_multiply),
    ]
}

fn a_long_sum_is_split() -> Result<()> {
    // A memref of two dimensions takes 56 bytes of the 4,096.
    const MOST_TENSORS: usize = 73;
    let mut nodes = vec![node(2, ADD, &[])];
    for term in 0..200 {
        let addend = Read { origin: Origin::Outside(term), ..read(0, SAME) };
        nodes.push(node(2, ADD, &[read(term, SAME), addend]));
    }
    nodes[200].is_needed_whole = true;
    let lengths: Vec<_> = kernels(&Graph { nodes }).iter().map(|kernel| kernel.steps.len()).collect();
    ensure!(lengths.iter().sum::<usize>() == 201, "the kernels add {lengths:?} terms");
    ensure!(lengths.len() <= 4 && lengths.iter().all(|length| length + 2 <= MOST_TENSORS), "{lengths:?}");
    Ok(())
}

/// Each node adds the last to itself with two of eight dimensions swapped.
fn transpositions_do_not_multiply() -> Result<()> {
    let same: Vec<_> = (0..8).collect();
    let mut nodes = vec![node(8, ADD, &[])];
    for last in 0..30 {
        let mut swapped = same.clone();
        swapped.swap(last % 7, last % 7 + 1);
        nodes.push(node(8, ADD, &[read(last, &same), read(last, &swapped)]));
    }
    nodes[30].is_needed_whole = true;
    let steps: usize = kernels(&Graph { nodes }).iter().map(|kernel| kernel.steps.len()).sum();
    ensure!(steps <= 4 * 31, "31 ops became {steps}");
    Ok(())
}

fn node(rank: usize, cost: u32, reads: &[Read]) -> Node {
    Node { reads: reads.to_vec(), results: vec![(0..rank).collect()], cost, is_needed_whole: false }
}

fn needed(node: Node) -> Node {
    Node { is_needed_whole: true, ..node }
}

fn read(node: usize, loops: &[usize]) -> Read {
    Read {
        origin: Origin::Node { node, result: 0 },
        subscripts: loops.iter().copied().map(Subscript::Loop).collect(),
    }
}

/// `wanted` has the nodes that each kernel computes.
fn expect(nodes: Vec<Node>, wanted: &[&[usize]]) -> Result<()> {
    let mut found = Vec::new();
    for kernel in kernels(&Graph { nodes }) {
        found.push(kernel.steps.iter().map(|step| step.node).collect::<Vec<_>>());
    }
    ensure!(found == wanted, "the kernels compute {found:?}");
    Ok(())
}
