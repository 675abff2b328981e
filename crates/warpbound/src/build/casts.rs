//! Converting numbers.

use super::{
    Scalar::{self, F32, I64, Index},
    Value,
    operand::{Checked, Input},
    scalar::Class::*,
    site::{Outcome, Site, mistake},
    value::Made,
};
use warpbound_ops::OpKind::*;

impl Value<'_> {
    /// Converts a number as Rust's `as` does, except that a float must be in the range of an integer type that it
    /// is cast to. Nothing is cast to `Bool`: compare it with zero.
    #[track_caller]
    #[must_use]
    pub fn cast(self, to: Scalar) -> Self {
        self.builder.site().value(|site| site.cast(site.any(self)?, to))
    }
}

impl<'b> Site<'b> {
    /// An operand of any integer type, converted to this one.
    pub fn integer(self, input: Input<'b>, to: Scalar, role: &str) -> Outcome<Made<'b>> {
        match self.check(input)? {
            Checked::Made(made) if made.kind.number().and_then(Scalar::integers).is_some() => {
                self.cast(made, to)
            }
            Checked::Made(made) => mistake!("{role} has type {}, but must be an integer", made.kind),
            literal => self.as_kind(literal, self.kind(to), role),
        }
    }

    fn cast(self, made: Made<'b>, to: Scalar) -> Outcome<Made<'b>> {
        let Some(from) = made.kind.number() else { return mistake!("{} is not a number", made.kind) };
        let kind = self.kind(to);
        // MLIR has no sign to change.
        if made.kind.ty == kind.ty {
            return Ok(Made { kind, ..made });
        }
        let through = |step: Scalar| self.cast(self.cast(made, step)?, to);
        let widens = from.bits() < to.bits();
        let op = match (from.class(), to.class()) {
            (_, Boolean) => return mistake!("{from} cannot be cast to bool: compare it with zero"),
            (Float, Float) if from.bits() == to.bits() => return through(F32),
            (Float, Float) if widens => ArithExtf,
            (Float, Float) => ArithTruncf,
            (Float, _) | (_, Float) if from == Index || to == Index => return through(I64),
            (Float, Signed) => ArithFptosi,
            (Float, Unsigned) => ArithFptoui,
            (Signed, Float) => ArithSitofp,
            (_, Float) => ArithUitofp,
            (Signed, _) if from == Index || to == Index => ArithIndexCast,
            _ if to == Index => ArithIndexCastui,
            (Signed, _) if widens => ArithExtsi,
            _ if widens => ArithExtui,
            _ => ArithTrunci,
        };
        self.compute(op, &[made], kind)
    }
}
