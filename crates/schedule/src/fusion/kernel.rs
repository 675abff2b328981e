//! What one kernel computes, and which nodes may join it.

use super::{Cause, Cone, Parting};
use crate::{
    graph::{Atom, Graph, Index, Node, NodeId, Size, TensorId},
    schedules::{Pattern, must_split},
};

/// Of the partial results of all reductions of a kernel. A block keeps one for each thread in shared memory.
pub const MOST_PARTIAL_BYTES: u64 = 128;

/// Nodes that run over the same *rows* and *columns*.
///
/// A reduction has a row for each element of its result, and a column for each iteration that goes into
/// one. Without reductions there is one column. No row needs anything of another.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// How many rows there are.
    pub rows: Size,
    /// How many columns.
    pub columns: Size,
    /// How its first reduction reads memory.
    pub pattern: Pattern,
    /// Each after those that it reads.
    pub members: Vec<Member>,
    /// What it reads from memory.
    pub inputs: Vec<TensorId>,
    /// What it writes.
    pub outputs: Vec<TensorId>,
    /// Why it is not part of the last kernel whose results it reads.
    pub parting: Option<Parting>,
}

/// A node that has a place in a kernel, and is computed once.
#[derive(Clone, Debug)]
pub struct Member {
    /// The node.
    pub node: NodeId,
    /// With what is computed inside it.
    pub cone: Cone,
    /// Why it is not computed inside its readers.
    pub cause: Cause,
    /// What it has an element for.
    pub level: Level,
    /// Its dimensions, from the slowest to the fastest. In that order its elements are the kernel's rows,
    /// or its rows and columns.
    pub order: Vec<usize>,
    /// How many of the kernel's reductions must end, one after the other, before it can start.
    pub stage: usize,
}

/// What a member has an element for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// For each row.
    Row,
    /// For each column of each row.
    Element,
}

impl Member {
    /// The sizes of its dimensions, in its order.
    pub fn ordered_shape(&self, graph: &Graph) -> Vec<Size> {
        permuted(&graph.nodes[self.node].shape, &self.order)
    }

    /// The subscripts of the element at a position in that order, given the sizes in that order.
    pub fn subscripts_at(&self, position: &Index, ordered_shape: &[Size]) -> Vec<Index> {
        let mut subscripts = vec![Index::default(); self.order.len()];
        for (&dimension, subscript) in self.order.iter().zip(position.subscripts(ordered_shape)) {
            subscripts[dimension] = subscript;
        }
        subscripts
    }

    /// Where one of its elements comes in that order.
    fn position_of(&self, graph: &Graph, subscripts: &[Index]) -> Index {
        Index::position(&permuted(subscripts, &self.order), &self.ordered_shape(graph))
    }

    /// The first stage that can use it.
    pub fn ready_at(&self, graph: &Graph) -> usize {
        self.stage + usize::from(graph.nodes[self.node].reduces())
    }
}

fn permuted<T: Clone>(items: &[T], order: &[usize]) -> Vec<T> {
    order.iter().map(|&position| items[position].clone()).collect()
}

/// A node that looks for a kernel.
pub(super) struct Candidate<'g> {
    pub id: NodeId,
    pub node: &'g Node,
    pub cone: Cone,
    pub cause: Cause,
    pub pattern: Pattern,
}

/// Where a candidate goes in a kernel.
pub(super) struct Place {
    level: Level,
    order: Vec<usize>,
    stage: usize,
}

/// An element of a member that a candidate reads.
struct Link<'k> {
    member: &'k Member,
    /// In the member's order, in terms of the candidate's counters.
    position: Index,
}

impl Kernel {
    pub(super) fn of(candidate: Candidate<'_>, parting: Option<Parting>) -> Self {
        let node = candidate.node;
        let mut kernel = Self {
            rows: node.rows(),
            columns: node.columns(),
            pattern: candidate.pattern.clone(),
            members: Vec::new(),
            inputs: Vec::new(),
            outputs: Vec::new(),
            parting,
        };
        kernel.add(candidate, Place { level: Level::Row, order: (0..node.shape.len()).collect(), stage: 0 });
        kernel
    }

    pub(super) fn add(&mut self, candidate: Candidate<'_>, place: Place) {
        let Candidate { id, node, cone, cause, pattern } = candidate;
        // The first reduction cuts the elements that were there into rows.
        if node.reduces() && self.pattern == Pattern::Elementwise {
            self.members.iter_mut().for_each(|member| member.level = Level::Element);
            self.rows = node.rows();
            self.columns = node.columns();
            self.pattern = pattern;
        }
        let Place { level, order, stage } = place;
        self.members.push(Member { node: id, cone, cause, level, order, stage });
    }

    /// The member that computes a tensor.
    pub fn member_of(&self, graph: &Graph, tensor: TensorId) -> Option<&Member> {
        let source = graph.tensors[tensor].source?;
        let position = self.members.binary_search_by_key(&source, |member| member.node).ok()?;
        Some(&self.members[position])
    }

    /// The members that reduce.
    pub fn reductions<'k>(&'k self, graph: &'k Graph) -> impl Iterator<Item = &'k Member> {
        self.members.iter().filter(|member| graph.nodes[member.node].reduces())
    }

    /// The member that it is best known by: its first reduction, or else its last member.
    pub fn leader<'k>(&'k self, graph: &'k Graph) -> &'k Member {
        self.reductions(graph).next().unwrap_or(&self.members[self.members.len() - 1])
    }

    /// How often it goes along each row.
    pub fn passes(&self, graph: &Graph) -> usize {
        let goes_along =
            |member: &&Member| member.level == Level::Element || graph.nodes[member.node].reduces();
        self.members.iter().filter(goes_along).map(|member| member.stage + 1).max().unwrap_or(0)
    }

    /// The size of its code for one element.
    pub fn steps(&self) -> usize {
        self.members.iter().map(|member| member.cone.steps).sum()
    }

    /// About how many instructions that code has.
    pub fn weight(&self) -> i64 {
        let of_members =
            self.members.iter().map(|member| member.cone.leaves.len() as i64 + i64::from(member.cone.cost));
        of_members.sum::<i64>().max(self.steps() as i64 / 2).max(1)
    }

    /// Finds a place at which all that a candidate reads of the members is of its own row and column.
    pub(super) fn place_of(&self, graph: &Graph, candidate: &Candidate<'_>) -> Result<Place, Parting> {
        let node = candidate.node;
        let level = self.level_of(graph, candidate)?;
        let links: Vec<_> = (candidate.cone.leaves.iter())
            .filter_map(|leaf| {
                let member = self.member_of(graph, leaf.tensor)?;
                Some(Link { member, position: member.position_of(graph, &leaf.subscripts) })
            })
            .collect();

        let stage = links.iter().map(|link| link.member.ready_at(graph)).max().unwrap_or(0);
        let goes_along = node.reduces() || level == Level::Element;
        if stage > 0 && goes_along && must_split(self) {
            return Err(Parting::SplitRows);
        }

        let written = (0..node.shape.len()).collect();
        let followed = links.first().filter(|_| !node.reduces()).map(|link| order_in(&link.position, node));
        let mut orders = std::iter::once(written).chain(followed);
        let order = orders.find(|order| self.are_own(node, goes_along, order, &links));
        Ok(Place { level, order: order.ok_or(Parting::OtherElements)?, stage })
    }

    fn level_of(&self, graph: &Graph, candidate: &Candidate<'_>) -> Result<Level, Parting> {
        let node = candidate.node;
        let elements = &self.rows * &self.columns;
        let own_elements = &node.rows() * &node.columns();
        if elements.is(0) || own_elements.is(0) {
            return Err(Parting::OtherShape);
        }
        if !node.reduces() && node.rows() == self.rows {
            return Ok(Level::Row);
        }
        for pattern in [&self.pattern, &candidate.pattern] {
            match pattern {
                Pattern::Contraction(_) | Pattern::Attention(_) => return Err(Parting::Contraction),
                Pattern::Ordered => return Err(Parting::Ordered),
                Pattern::Elementwise | Pattern::AlongColumns | Pattern::AlongRows => {}
            }
        }
        let has_other_rows =
            node.reduces() && self.pattern != Pattern::Elementwise && node.rows() != self.rows;
        if own_elements != elements || has_other_rows {
            return Err(Parting::OtherShape);
        }
        let reductions = self.reductions(graph).map(|member| &graph.nodes[member.node]);
        let partial_bytes: u64 = reductions.chain([node]).filter_map(|node| node.partial_bytes).sum();
        if partial_bytes > MOST_PARTIAL_BYTES {
            return Err(Parting::Full);
        }
        Ok(if node.reduces() { Level::Row } else { Level::Element })
    }

    /// Whether each link is to the element, or the row, at which the node itself would be.
    fn are_own(&self, node: &Node, goes_along: bool, order: &[usize], links: &[Link<'_>]) -> bool {
        let loops = node.loops();
        let order: Vec<_> = order.iter().copied().chain(node.shape.len()..loops.len()).collect();
        let own = Index::position(&permuted(&Index::counters(&loops), &order), &permuted(&loops, &order));
        // A kernel without reductions has one column so far, so its rows are the node's elements.
        let own_row = if goes_along { own.quotient(&self.columns) } else { own.clone() };
        links.iter().all(|link| match link.member.level {
            Level::Row => link.position == own_row,
            Level::Element => goes_along && link.position == own,
        })
    }
}

/// The dimensions of a node, first by their weight in a position, and then as written.
fn order_in(position: &Index, node: &Node) -> Vec<usize> {
    let weight = |dimension: usize| {
        let is_counter = |atom: &Atom| matches!(atom, Atom::Counter { id, .. } if *id == dimension);
        let term = position.terms().iter().find(|term| is_counter(&term.atom));
        term.map(|term| (term.times.symbols().len(), term.times.factor()))
    };
    let mut order: Vec<_> = (0..node.shape.len()).collect();
    order.sort_by_key(|&dimension| std::cmp::Reverse(weight(dimension)));
    order
}
