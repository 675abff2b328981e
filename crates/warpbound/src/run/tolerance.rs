//! How far the floats of two runs of one program may differ.

use super::Runner;
use melior::ir::Module;
use warpbound_ir::{Op, inspect_op};
use warpbound_ops::arith::{self, FastMathFlags};
use warpbound_sim::Array;

/// With approximations and dropped rounding steps, a result of any type is only as good as the narrowest float that
/// led to it. These are the tolerances for each, widest first.
const APPROXIMATE: [(&str, f64); 4] = [("f64", 1e-11), ("f32", 1e-4), ("f16", 1e-2), ("bf16", 5e-2)];

/// The tolerance for one program.
#[derive(Clone, Copy)]
pub(super) struct Tolerance {
    /// The caller's, which holds for every array.
    pub given: Option<f64>,
    /// What the program's approximations need, whatever an array's type.
    pub least: f64,
}

impl Tolerance {
    /// That for the elements of one array.
    pub fn of(self, array: &Array) -> f64 {
        self.given.unwrap_or(array.usual_tolerance().max(self.least))
    }

    /// That for printed numbers, unless it is the usual one.
    pub fn of_text(self) -> Option<f64> {
        self.given.or(Some(self.least).filter(|&least| least >= APPROXIMATE[1].1))
    }
}

impl Runner {
    pub(super) fn tolerance_for(&self, module: &Module<'_>) -> Tolerance {
        let least = inspect_op(&module.as_operation(), |root| {
            let approximates = self.options.fast_math || root.any(allows_approximation);
            if approximates { for_narrowest_float(root) } else { 0.0 }
        });
        Tolerance { given: self.tolerance, least }
    }
}

fn allows_approximation(op: Op<'_>) -> bool {
    let flags = op.attr(arith::Addf::FASTMATH).and_then(FastMathFlags::from_attr);
    flags.is_some_and(|flags| flags.contains(FastMathFlags::AFN))
}

fn for_narrowest_float(root: Op<'_>) -> f64 {
    let computes_in = |name: &str| {
        let float = root.context().parse_type(name);
        root.any(|op| {
            op.results().into_iter().any(|result| {
                let ty = result.ty();
                ty.tensor().map_or(ty.scalar(), |tensor| tensor.element) == float
            })
        })
    };
    APPROXIMATE.iter().rev().find(|(name, _)| computes_in(name)).map_or(0.0, |&(_, tolerance)| tolerance)
}
