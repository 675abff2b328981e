//! Finds attention, `softmax(f(queries * keys)) * values`, and makes it one node.
//!
//! `f` is any elementwise function, such as a scale and a mask. Its nodes stay, and are computed inside the
//! new node. Those of the softmax lose their last reader.

use super::{Program, Recipe, softmax::Softmax, trace::Place};
use crate::graph::{Attention, Causal, Index, Node, NodeId, Read, Role, TensorId};
use std::rc::Rc;

/// The most elements that are looked at between a score and its product.
const MOST_VISITS: usize = 200;
/// The most nodes that one attention may stand for.
const MOST_ABSORBED: usize = 64;

/// An attention that the graph still has as many nodes.
struct Found {
    /// The product of queries and keys.
    first: NodeId,
    /// The nodes that lead from that to the score.
    scoring: Vec<NodeId>,
    /// The product with the values.
    last: NodeId,
    score: Place,
    query: Place,
    key: Place,
    attention: Attention,
}

impl Program<'_> {
    /// Marks the last node of each attention. With fast math, which allows the rescaling, that takes in the others.
    pub fn find_attentions(&mut self, fast_math: bool) {
        for last in 0..self.graph.nodes.len() {
            let Some(found) = self.attention_ending_at(last) else { continue };
            self.graph.nodes[last].ends_attention = true;
            if fast_math {
                self.absorb(found);
            }
        }
    }

    fn attention_ending_at(&self, last: NodeId) -> Option<Found> {
        self.graph.nodes[last].product?;
        let [left, right] = self.origins[last].recipe.body()?.factors()?;
        self.attention_of(last, left, right).or_else(|| self.attention_of(last, right, left))
    }

    /// If a node's read `weight` is a softmax, by which its read `value` is weighted.
    fn attention_of(&self, last: NodeId, weight: usize, value: usize) -> Option<Found> {
        let node = &self.graph.nodes[last];
        let is_of_keys =
            |place: &Place| place.mentions(|id| (node.shape.len()..node.loops().len()).contains(&id));
        let Softmax { score, is_safe } = Softmax::read_by(self, last, weight)?;
        let product = self.products_in(&score).into_iter().find(is_of_keys)?;
        let first = self.graph.tensors[product.tensor].source?;
        let inner_product = self.graph.nodes[first].product?;
        let [depth] = &self.graph.nodes[first].reduced[..] else { return None };
        let is_empty = node.loops().iter().chain([depth]).any(|count| count.is(0));
        if is_empty || inner_product.sum.is_integer() || !inner_product.starts_at_zero {
            return None;
        }

        // The first product's loop becomes the last of the node.
        let iteration = [&product.subscripts[..], &[Index::counter(node.loops().len(), depth)]].concat();
        let factors = self.origins[first].recipe.body()?.factors()?;
        let mut factors = factors.map(|read| self.place_of(first, read, &iteration));
        factors.sort_by_key(is_of_keys);
        let [query, key] = factors;
        if is_of_keys(&query) {
            return None;
        }

        let absorbed = self.all_that_depends_on(first, last, weight)?;
        let scoring = self.scoring_nodes(&score, &product, &absorbed)?;
        let reads = node.reads.len();
        let attention = Attention {
            query: reads,
            key: reads + 1,
            value,
            score: weight,
            inner_product,
            has_safe_softmax: is_safe,
            causal: Causal::of(self, node, &score),
            absorbed,
        };
        Some(Found { first, scoring, last, score, query, key, attention })
    }

    /// The nearest elements of products that an element is computed from.
    fn products_in(&self, place: &Place) -> Vec<Place> {
        let mut products = Vec::new();
        let mut places = vec![place.clone()];
        for visit in 0..MOST_VISITS {
            let Some(place) = places.get(visit).cloned() else { break };
            let Some(id) = self.graph.tensors[place.tensor].source else { continue };
            let node = &self.graph.nodes[id];
            if node.product.is_some() {
                products.push(place);
            } else if !node.reduces() && !place.subscripts.iter().any(Index::is_long) {
                let sure = (0..node.reads.len()).filter(|&read| node.reads[read].role != Role::Conditional);
                places.extend(sure.map(|read| self.place_of(id, read, &place.subscripts)));
            }
        }
        products
    }

    /// The first product and all that it leads to, if nothing needs any of that but the last product's weights.
    fn all_that_depends_on(&self, first: NodeId, last: NodeId, weight: usize) -> Option<Vec<NodeId>> {
        let mut absorbed = vec![first];
        for (id, node) in self.graph.nodes.iter().enumerate().skip(first + 1) {
            let mut other_reads = (0..node.reads.len()).filter(|&read| (id, read) != (last, weight));
            if other_reads.any(|read| self.is_result_of(node.reads[read].tensor, &absorbed)) {
                absorbed.push(id);
            }
            if absorbed.len() > MOST_ABSORBED {
                return None;
            }
        }
        let is_dispensable = |&id: &NodeId| {
            let node = &self.graph.nodes[id];
            let is_needed = node.results.iter().any(|&result| self.graph.tensors[result].is_needed);
            let is_of_another = node.ends_attention || node.is_score;
            id != last && !is_needed && !node.has_effects && !is_of_another
        };
        absorbed.iter().all(is_dispensable).then_some(absorbed)
    }

    /// The nodes that a score is computed by, of those that depend on the first product. `None` unless it
    /// needs just one element of that product, and needs it always.
    fn scoring_nodes(&self, score: &Place, product: &Place, dependents: &[NodeId]) -> Option<Vec<NodeId>> {
        let mut scoring = Vec::new();
        let mut other_reads = 0;
        let mut places = vec![score.clone()];
        while let Some(place) = places.pop() {
            let id = self.graph.tensors[place.tensor].source?;
            let node = &self.graph.nodes[id];
            scoring.push(id);
            if place == *product {
                continue;
            }
            if node.reduces() || scoring.len() > MOST_VISITS || place.subscripts.iter().any(Index::is_long) {
                return None;
            }
            for (position, read) in node.reads.iter().enumerate() {
                match (self.is_result_of(read.tensor, dependents), read.role) {
                    (true, Role::Conditional) => return None,
                    (true, _) => places.push(self.place_of(id, position, &place.subscripts)),
                    (false, _) => other_reads += 1,
                }
            }
        }
        (other_reads <= Attention::MOST_READS_OF_SCORE).then_some(scoring)
    }

    fn is_result_of(&self, tensor: TensorId, nodes: &[NodeId]) -> bool {
        self.graph.tensors[tensor].source.is_some_and(|source| nodes.contains(&source))
    }

    fn absorb(&mut self, found: Found) {
        let Found { first, scoring, last, score, query, key, attention } = found;
        let nodes = &mut self.graph.nodes;
        let Node { shape, reduced: depth, results, .. } = std::mem::take(&mut nodes[first]);
        nodes[first] = Node { shape, results, ..Node::default() };
        self.origins[first].recipe = Rc::new(Recipe::Given);
        for node in scoring {
            nodes[node].is_score = true;
        }

        let read = |Place { tensor, subscripts }| Read { tensor, subscripts, role: Role::Input };
        let node = &mut nodes[last];
        node.reduced.extend(depth);
        node.reads[attention.score] = read(score);
        node.reads.extend([read(query), read(key)]);
        node.attention = Some(attention);
    }
}
