//! The products in a warp's iteration, which its lanes compute together.
//!
//! The mapper first finds them, and plans for the ops that they take over: every lane runs those, and any
//! lane may touch any of their elements. Once all else is rewritten, it has them rewritten too.
//!
//! | Product | Found by | Rewritten by |
//! |---|---|---|
//! | A linalg op on memrefs | `stored`, with `around` | `chunks` |
//! | A `vector.contract` | `held` | `lanes`, with `transfers` |

mod around;
mod chunks;
mod held;
mod iterators;
mod lanes;
mod stored;
mod transfers;

use crate::method::{Chip, Method, Sizes};
use held::Held;
use stored::Stored;
use warpbound_analysis::ranges::Facts;
use warpbound_ir::{Op, Position};
use warpbound_ops::{prelude::*, vector};

const NOT_ALIKE: &str = "it is under a mask, or in code that tells lanes apart or runs on every thread";

/// What is decided for one product.
#[derive(Clone)]
pub struct ProductReport {
    /// Where it is.
    pub position: Option<Position>,
    /// The name of its op.
    pub op: String,
    /// Such as `32x32x16`, with `?` for a size that is known only at run time.
    pub sizes: String,
    /// The matrix instruction that it takes, if any.
    pub instruction: Option<String>,
    /// How it is computed, and why.
    pub outcome: String,
}

impl ProductReport {
    fn new(op: Op<'_>, method: &Method<'_>, sizes: Sizes) -> Self {
        Self {
            position: op.location().position(),
            op: op.name().to_owned(),
            sizes: sizes.to_string(),
            instruction: method.instruction().map(|instruction| instruction.to_string()),
            outcome: method.describe(sizes),
        }
    }

    /// Says instead that the lanes do not compute it together, for this reason.
    pub fn unshared(self, reason: &str) -> Self {
        let outcome = format!("plain multiply-adds that the lanes do not share, since {reason}");
        Self { instruction: None, outcome, ..self }
    }
}

/// What the mapper knows of a warp's iteration.
pub struct Sharing<'a, 'm> {
    /// What it is mapped for.
    pub chip: Chip,
    /// Whether all lanes reach an op together and with the same operands, as sequential code.
    pub is_alike: &'m dyn Fn(Op<'a>) -> bool,
}

/// Those of one loop.
pub struct Products<'a> {
    stored: Vec<Stored<'a>>,
    held: Held<'a>,
    /// One for each, and for each that the lanes cannot share.
    pub reports: Vec<ProductReport>,
}

impl<'a> Products<'a> {
    /// Looks at the ops of an iteration that are in no loop over its lanes.
    pub fn find(ops: &[Op<'a>], sharing: &Sharing<'a, '_>, facts: &mut Facts<'a>) -> Self {
        let mut products = Self { stored: Vec::new(), held: Held::new(sharing.chip), reports: Vec::new() };
        for &op in ops {
            if let Some(contraction) = op.cast::<vector::Contract>() {
                products.reports.extend(products.held.add(contraction, sharing));
            } else if let Some(stored) = Stored::read(op, sharing, facts) {
                if (sharing.is_alike)(op) {
                    products.reports.push(stored.report());
                    products.stored.push(stored);
                } else {
                    products.reports.push(stored.report().unshared(NOT_ALIKE));
                }
            }
        }
        products.held.add_reads(sharing);
        products
    }

    /// The ops that every lane must run whole.
    pub fn shared_ops(&self) -> impl Iterator<Item = Op<'a>> {
        self.stored.iter().flat_map(Stored::shared_ops).chain(self.held.shared_ops())
    }

    /// The loops and branches that every lane must follow, beside those around the shared ops.
    pub fn followed_ops(&self) -> impl Iterator<Item = Op<'a>> {
        self.held.carriers()
    }

    /// Those of the shared ops that write. If the iteration gets no whole warp, one thread runs them as they are.
    pub fn writes(&self) -> impl Iterator<Item = Op<'a>> {
        self.stored.iter().flat_map(Stored::writes).chain(self.held.writes())
    }

    /// Rewrites them for a whole warp of `kernel`.
    pub fn rewrite(&self, kernel: Op<'a>) {
        if self.shared_ops().next().is_none() {
            return;
        }
        kernel.context().load(crate::DIALECTS);
        lanes::rewrite(&self.held, kernel);
        self.stored.iter().for_each(chunks::rewrite);
    }
}
