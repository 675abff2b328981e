//! What the indexing maps of a contraction say.

use warpbound_ir::{AffineMap, AffineNode};
use warpbound_target::matrix::Operand;

/// The part that each iterator of a contraction plays.
pub struct Iterators {
    /// For each dimension of A, of B and of C, the iterator that runs along it.
    subscripts: [Vec<usize>; 3],
    /// How many there are.
    pub count: usize,
    /// The one along the rows of the product.
    pub m: usize,
    /// Along its columns.
    pub n: usize,
    /// Along the terms of its sums.
    pub k: usize,
    /// Any others that choose among sums, such as that of a batch.
    pub outer: Vec<usize>,
    /// Any others that give the sums more terms.
    pub inner: Vec<usize>,
}

impl Iterators {
    /// `None` unless each subscript is an iterator of its own, and some of them make a matrix product.
    pub fn of(maps: &[AffineMap<'_>]) -> Option<Self> {
        let [a, b, c] = maps else { return None };
        let subscripts = [subscripts_of(a)?, subscripts_of(b)?, subscripts_of(c)?];
        let is_in = |iterator: usize| [0, 1, 2].map(|operand| subscripts[operand].contains(&iterator));
        let all = 0..c.dimensions;
        let last_in = |operands| all.clone().rfind(|&iterator| is_in(iterator) == operands);
        let m = last_in([true, false, true])?;
        let n = last_in([false, true, true])?;
        let k = last_in([true, true, false])?;
        let others = all.filter(|iterator| ![m, n, k].contains(iterator));
        let (outer, inner) = others.partition(|iterator| subscripts[Operand::C as usize].contains(iterator));
        Some(Self { subscripts, count: c.dimensions, m, n, k, outer, inner })
    }

    /// The iterator along each dimension of an operand.
    pub fn along(&self, operand: Operand) -> &[usize] {
        &self.subscripts[operand as usize]
    }

    /// The iterators along the rows and the columns of an operand's matrix.
    pub fn of_matrix(&self, operand: Operand) -> [usize; 2] {
        match operand {
            Operand::A => [self.m, self.k],
            Operand::B => [self.k, self.n],
            Operand::C => [self.m, self.n],
        }
    }

    /// Each dimension that an iterator runs along.
    pub fn dimensions_of(&self, iterator: usize) -> impl Iterator<Item = Dimension> {
        [Operand::C, Operand::A, Operand::B].into_iter().filter_map(move |operand| {
            Some(Dimension {
                operand,
                index: self.along(operand).iter().position(|&other| other == iterator)?,
            })
        })
    }
}

/// One dimension of one operand.
#[derive(Clone, Copy)]
pub struct Dimension {
    pub operand: Operand,
    pub index: usize,
}

fn subscripts_of(map: &AffineMap<'_>) -> Option<Vec<usize>> {
    let mut subscripts = Vec::new();
    for result in &map.results {
        match result.node() {
            AffineNode::Dim(iterator) if !subscripts.contains(&iterator) => subscripts.push(iterator),
            _ => return None,
        }
    }
    Some(subscripts)
}
