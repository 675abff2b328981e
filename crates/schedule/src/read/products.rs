//! Finds the reductions that are plain sums of products.

use super::{Body, Program};
use crate::graph::{NodeId, Product};
use warpbound_ir::Type;
use warpbound_ops::{OpKind, prelude::*};
use warpbound_target::matrix::Element;

/// The types that products are tiled in. Each has arithmetic and vectors on every chip.
pub fn element_of(ty: Type<'_>) -> Option<Element> {
    use Element::*;
    Element::named(&ty.to_string()).filter(|element| matches!(element, F64 | F32 | F16 | Bf16 | I32 | I8))
}

impl Body<'_> {
    /// The two reads whose product is all that it adds to its result.
    pub fn factors(&self) -> Option<[usize; 2]> {
        let of_floats = self.term_of(OpKind::ArithAddf).map(|term| (term, OpKind::ArithMulf));
        let (term, multiply) =
            of_floats.or_else(|| Some((self.term_of(OpKind::ArithAddi)?, OpKind::ArithMuli)))?;
        let product = term.producer().filter(|op| op.kind() == multiply)?;
        let factors = [self.read_of(product.operand(0))?, self.read_of(product.operand(1))?];
        (factors[0] != factors[1]).then_some(factors)
    }
}

impl Program<'_> {
    /// Gives each node its [`Product`].
    pub(super) fn find_products(&mut self) {
        for node in 0..self.graph.nodes.len() {
            self.graph.nodes[node].product = self.product_of(node);
        }
    }

    fn product_of(&self, id: NodeId) -> Option<Product> {
        let node = &self.graph.nodes[id];
        let factors = self.origins[id].recipe.body().filter(|_| !node.has_effects)?.factors()?;
        let sum = element_of(self.arrays[node.results[0]].element).filter(|&sum| sum != Element::I8)?;
        let [first, second] = factors.map(|read| self.narrowest_element(id, read));
        let factor = first.filter(|_| first == second).unwrap_or(sum);
        Some(Product { factor, sum, starts_at_zero: self.start_of(id) == Some(0.0) })
    }

    /// The type of a read, before all that only copies and widens it.
    fn narrowest_element(&self, node: NodeId, read: usize) -> Option<Element> {
        let mut tensor = self.graph.nodes[node].reads[read].tensor;
        let mut narrowest = element_of(self.arrays[tensor].element);
        while let Some(source) = self.graph.tensors[tensor].source
            && let Some(copied) = self.origins[source].recipe.copied_read()
        {
            tensor = self.graph.nodes[source].reads[copied].tensor;
            narrowest = element_of(self.arrays[tensor].element).or(narrowest);
        }
        narrowest
    }
}
