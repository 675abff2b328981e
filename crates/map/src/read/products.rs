//! Reading the matrix products of a warp's iteration, which its lanes share.

use super::{
    leaves::Runner,
    level::Level,
    nest::{Subject, WarpProducts},
    reader::Reader,
    structure::is_structured,
};
use rustc_hash::FxHashSet;
use warpbound_ir::{Diagnostic, Op};
use warpbound_matrix::{Products, Sharing};
use warpbound_ops::{Dialect, prelude::*};
use warpbound_plan::{Node, NodeKind, Unit};

/// The ops that products take over. None of them is once-only code.
#[derive(Default)]
pub struct Claims<'a> {
    /// Those that every lane runs whole.
    shared: FxHashSet<Op<'a>>,
    /// Those, and the loops and branches that every lane follows to them.
    reached: FxHashSet<Op<'a>>,
}

impl<'a> Claims<'a> {
    pub fn is_shared(&self, op: Op<'a>) -> bool {
        self.shared.contains(&op)
    }

    pub fn is_reached(&self, op: Op<'a>) -> bool {
        self.reached.contains(&op)
    }
}

impl<'a> Reader<'a, '_> {
    /// Reads the body of a warp loop.
    pub fn read_warp_iteration(&mut self, warp_loop: Op<'a>) -> Result<Vec<Node>, Diagnostic<'a>> {
        let products = self.find_products(warp_loop);
        let body = self.read_block(warp_loop.body(), Level::iteration_of(Unit::Warp))?;
        if let Some(first) = body.first() {
            self.nest.products.push(WarpProducts { products, node: first.id });
        }
        Ok(body)
    }

    fn find_products(&mut self, warp_loop: Op<'a>) -> Products<'a> {
        let level = Level::iteration_of(Unit::Warp);
        let mut ops = Vec::new();
        warp_loop.walk_while(&mut |op| {
            ops.push(op);
            !level.spreads(op)
        });

        // A write must stay where it is if the user counts on which threads make it.
        let is_tied = self.every_thread || self.omits_barriers;
        let uniformity = self.variation.within(Unit::Warp);
        let is_followed = |op: Op<'a>| {
            is_structured(op)
                && !level.spreads(op)
                && !uniformity.diverges(op)
                && !uniformity.is_cooperative_region(op)
        };
        let around = |op: Op<'a>| op.ancestors().take_while(move |&outer| outer != warp_loop);
        let is_alike = |op: Op<'a>| {
            let is_control = op.region_count() > 0 && op.dialect() != Dialect::Linalg;
            let is_uniform = if is_control { is_followed(op) } else { !uniformity.reaches(op) };
            !is_tied && op != warp_loop && warp_loop.contains(op) && is_uniform && around(op).all(is_followed)
        };
        let products = Products::find(&ops, &Sharing { chip: self.chip, is_alike: &is_alike }, self.facts);

        self.claims.shared.extend(products.shared_ops());
        for op in products.shared_ops().chain(products.followed_ops()) {
            self.claims.reached.extend(around(op).chain([op]));
        }
        products
    }

    /// Reads an op of a product. Any lane may touch any of its elements.
    pub fn read_shared(&mut self, op: Op<'a>, nodes: &mut Vec<Node>) -> Result<(), Diagnostic<'a>> {
        let accesses = self.read_leaf(&[op], Runner::EveryThread, nodes)?;
        nodes.push(self.node(op, Subject::Code, NodeKind::Repeated(accesses)));
        Ok(())
    }
}
