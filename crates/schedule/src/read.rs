//! Reads linalg ops into a graph.

use crate::graph::{Graph, Node, Origin, Read, Subscript};
use rustc_hash::FxHashMap;
use std::fmt;
use warpbound_ir::{AffineMap, AffineNode, Op, Value};
use warpbound_ops::{Dialect, OpKind, prelude::*};

/// Why parallel work cannot be scheduled.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Obstacle {
    NotOnTensors,
    NotElementwise,
    ComputedSubscript,
    ImpureBody,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotOnTensors => "only linalg ops on ranked tensors are offloaded",
            Self::NotElementwise => {
                "only elementwise ops, with one loop for each dimension of a result, are offloaded"
            }
            Self::ComputedSubscript => "an indexing map of it computes a subscript",
            Self::ImpureBody => "its body does more than compute numbers",
        })
    }
}

/// A linalg op on tensors, each of whose iterations computes one element of each result.
pub(crate) struct Elementwise<'a> {
    pub op: Op<'a>,
    /// The operands that its body uses.
    pub inputs: Vec<Input<'a>>,
    /// For each result, the loop along each of its dimensions.
    results: Vec<Vec<usize>>,
}

/// An operand, and how the body sees it.
pub(crate) struct Input<'a> {
    /// Its position among the op's operands.
    pub operand: usize,
    /// The body's argument for it.
    pub argument: Value<'a>,
    /// Which element an iteration gets. There are none for a scalar.
    subscripts: Vec<Subscript>,
}

impl<'a> Elementwise<'a> {
    pub fn read(op: Op<'a>) -> Result<Self, Obstacle> {
        let operands = op.operands();
        let is_plain = |value: &Value<'_>| value.ty().tensor().is_some() || is_number(*value);
        if op.dialect() != Dialect::Linalg || op.result_count() == 0 || !operands.iter().all(is_plain) {
            return Err(Obstacle::NotOnTensors);
        }
        let maps = op.indexing_maps().ok_or(Obstacle::NotElementwise)?;
        let results = result_maps(op).and_then(|maps| maps.iter().map(permutation).collect());
        let results = results.ok_or(Obstacle::NotElementwise)?;
        if !op.body().ops().into_iter().flat_map(Op::all).all(only_computes) {
            return Err(Obstacle::ImpureBody);
        }

        let mut inputs = Vec::new();
        for (operand, argument) in op.body().arguments().into_iter().enumerate() {
            if argument.is_used() {
                let subscripts = subscripts(&maps[operand]).ok_or(Obstacle::ComputedSubscript)?;
                inputs.push(Input { operand, argument, subscripts });
            }
        }
        Ok(Self { op, inputs, results })
    }
}

/// The operand that gives a result of a linalg op its sizes and its first value.
pub(crate) fn init_of<'a>(op: Op<'a>, result: usize) -> Value<'a> {
    op.operand(op.operand_count() - op.result_count() + result)
}

/// The indexing map of each result of a structured op. The last operands are the results' first values.
pub(crate) fn result_maps(op: Op<'_>) -> Option<Vec<AffineMap<'_>>> {
    let mut maps = op.indexing_maps()?;
    Some(maps.split_off(maps.len() - op.result_count()))
}

fn is_number(value: Value<'_>) -> bool {
    value.ty().scalar().scalar_bits().is_some() || value.ty().complex_part().is_some()
}

/// Fusing repeats, drops and reorders iterations, which only code without effects allows.
fn only_computes(op: Op<'_>) -> bool {
    op.effects().is_some_and(|effects| effects.is_empty()) && op.results().into_iter().all(is_number)
}

fn subscripts(map: &AffineMap<'_>) -> Option<Vec<Subscript>> {
    let subscript = |node| match node {
        AffineNode::Dim(counter) => Some(Subscript::Loop(counter)),
        AffineNode::Constant(position) => Some(Subscript::Constant(position)),
        _ => None,
    };
    map.results.iter().map(|result| subscript(result.node())).collect()
}

/// The loop along each dimension, if each loop has exactly one. Then no two iterations share an element.
pub(crate) fn permutation(map: &AffineMap<'_>) -> Option<Vec<usize>> {
    let mut loops = Vec::new();
    for subscript in subscripts(map)? {
        match subscript {
            Subscript::Loop(counter) if !loops.contains(&counter) => loops.push(counter),
            _ => return None,
        }
    }
    (loops.len() == map.dimensions).then_some(loops)
}

/// The elementwise ops of one block, and their graph.
pub(crate) struct Program<'a> {
    /// One for each node. Its inputs are the node's reads.
    pub members: Vec<Elementwise<'a>>,
    pub graph: Graph,
}

impl<'a> Program<'a> {
    pub fn of(members: Vec<Elementwise<'a>>) -> Self {
        let nodes: FxHashMap<_, _> =
            members.iter().enumerate().map(|(node, member)| (member.op, node)).collect();
        let mut outside = FxHashMap::default();
        let mut origin = |operand: Value<'a>| match operand.producer().and_then(|op| nodes.get(&op)) {
            Some(&node) => Origin::Node { node, result: operand.position() },
            None => {
                let next = outside.len();
                Origin::Outside(*outside.entry(operand).or_insert(next))
            }
        };
        let mut graph = Graph::default();
        for member in &members {
            let read = |input: &Input<'a>| Read {
                origin: origin(member.op.operand(input.operand)),
                subscripts: input.subscripts.clone(),
            };
            let mut users = member.op.results().into_iter().flat_map(Value::users);
            graph.nodes.push(Node {
                reads: member.inputs.iter().map(read).collect(),
                results: member.results.clone(),
                cost: member.op.body().ops().into_iter().flat_map(Op::all).map(cost).sum(),
                is_needed_whole: users.any(|user| !nodes.contains_key(&user)),
            });
        }
        Self { members, graph }
    }
}

/// About how many instructions an op takes.
fn cost(op: Op<'_>) -> u32 {
    use OpKind::*;
    match op.kind() {
        LinalgYield | LinalgIndex | ArithConstant | ArithBitcast => 0,
        ArithDivf | ArithDivsi | ArithDivui | ArithRemsi | ArithRemui | MathSqrt | MathRsqrt => 10,
        ArithCeildivsi | ArithCeildivui | ArithFloordivsi => 10,
        MathAbsf | MathAbsi | MathFloor | MathCeil | MathFma | MathCopysign => 1,
        ArithRemf => 20,
        kind if kind.dialect() == Dialect::Math => 20,
        // Its turns are not known, so it is never repeated.
        _ if op.is_loop() => 1000,
        _ => 1,
    }
}
