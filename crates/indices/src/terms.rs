//! A sum on its way to becoming code.
//!
//! Unlike those of a [`Sum`](warpbound_analysis::ranges::Sum), its terms need not be atoms: one may
//! be a sum that is in a register anyway.

use warpbound_analysis::ranges::{Algebra, Expr};

/// A multiple of an expression.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Term {
    pub expr: Expr,
    /// Not zero.
    pub factor: i128,
}

/// A constant plus terms, each of another expression.
#[derive(Clone)]
pub struct Terms {
    pub list: Vec<Term>,
    pub constant: i128,
}

impl Terms {
    /// One term for each atom of `expr`.
    pub fn of(algebra: &mut Algebra<'_>, expr: Expr) -> Self {
        let sum = algebra.sum(expr).clone();
        let list = sum
            .terms
            .iter()
            .map(|term| Term { expr: algebra.single(term.atom), factor: term.coefficient })
            .collect();
        Self { list, constant: sum.constant }
    }

    /// Whether it has a multiple of `expr`.
    pub fn has(&self, expr: Expr) -> bool {
        self.list.iter().any(|term| term.expr == expr)
    }

    /// Adds `factor * expr`.
    pub fn add(&mut self, expr: Expr, factor: i128) {
        match self.list.iter_mut().find(|term| term.expr == expr) {
            Some(term) => term.factor = term.factor.wrapping_add(factor),
            None => self.list.push(Term { expr, factor }),
        }
        self.list.retain(|term| term.factor != 0);
    }
}

/// Whether dividing by this positive constant takes only a shift, and its remainder only a mask.
pub fn is_power_of_two(divisor: i128) -> bool {
    divisor.count_ones() == 1
}
