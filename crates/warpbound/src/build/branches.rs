//! Conditions.

use super::{
    Builder, Operand, Operands, Scalar, Value, Values,
    operand::{Checked, Input},
    scopes::Owner,
    site::{Body, Site, Stop, attach, kinds, mistake, types},
};
use warpbound_ops::{OpKind, scf};

const CONDITION: &str = "a condition";

/// Conditions.
impl<'b> Builder<'b> {
    /// Code that runs only if `condition` holds. It gives back what `body` does, such as a `Result` of yours.
    #[track_caller]
    pub fn when<T>(&'b self, condition: impl Operand<'b>, body: impl FnOnce() -> T) -> T {
        let site = self.site();
        let condition = site.attempt(|site| site.number(condition.into_input(), Scalar::Bool, CONDITION));
        let body = site.body(Owner::Branch, &[], |_| body());
        if let Some(condition) = condition {
            let op = site.create(&[condition], |at, operands| {
                scf::If::new(at, operands[0]).build();
            });
            attach(&op, 0, body.draft, site.plain(OpKind::ScfYield, &[]));
            site.attempt(|site| site.append(op, &[]));
        }
        body.given
    }

    /// `if condition { yes } else { no }`, whose arms give any number of values.
    #[track_caller]
    pub fn choose<Y: Operands<'b>, N: Operands<'b, Values = Y::Values>>(
        &'b self,
        condition: impl Operand<'b>,
        yes: impl FnOnce() -> Y,
        no: impl FnOnce() -> N,
    ) -> Y::Values {
        let results =
            self.site().choose(condition.into_input(), || yes().into_inputs(), || no().into_inputs());
        Y::Values::from_values(results)
    }
}

impl<'b> Value<'b> {
    /// `yes` if this `Bool` holds, and else `no`. Both have been computed: [`Builder::choose`] runs only one.
    #[track_caller]
    #[must_use]
    pub fn select(self, yes: impl Operand<'b>, no: impl Operand<'b>) -> Self {
        self.builder.site().value(|site| {
            let condition = site.number(self.into_input(), Scalar::Bool, CONDITION)?;
            let choices = [site.check(yes.into_input())?, site.check(no.into_input())?];
            let [yes, no] = site.alike(choices, "a choice of `select`")?;
            site.compute(OpKind::ArithSelect, &[condition, yes, no], yes.kind)
        })
    }
}

impl<'b> Site<'b> {
    fn choose(
        self,
        condition: Input<'b>,
        yes: impl FnOnce() -> Vec<Input<'b>>,
        no: impl FnOnce() -> Vec<Input<'b>>,
    ) -> Vec<Value<'b>> {
        let condition = self.attempt(|site| site.number(condition, Scalar::Bool, CONDITION));
        let yes = self.arm(yes);
        let no = self.arm(no);
        let count = yes.given.len();

        self.values(count, |site| {
            if no.given.len() != count {
                return mistake!("one arm gives {count} values, and the other {}", no.given.len());
            }
            let mut of_yes = Vec::new();
            let mut of_no = Vec::new();
            for (&first, &second) in yes.given.iter().zip(&no.given) {
                let pair = first.zip(second).ok_or(Stop::Earlier)?;
                let [first, second] = site.alike(pair.into(), "the value of an arm")?;
                of_yes.push(first);
                of_no.push(second);
            }
            // The op only takes the types of what its first arm gives.
            let operands = [&[condition.ok_or(Stop::Earlier)?], &of_yes[..]].concat();
            let op = site.create(&operands, |at, operands| {
                scf::If::new(at, operands[0]).results_types(&types(&operands[1..])).build();
            });
            attach(&op, 0, yes.draft, site.plain(OpKind::ScfYield, &of_yes));
            attach(&op, 1, no.draft, site.plain(OpKind::ScfYield, &of_no));
            site.append(op, &kinds(&of_yes))
        })
    }

    /// An arm, and each value that it gives, unless that has failed.
    fn arm(self, fill: impl FnOnce() -> Vec<Input<'b>>) -> Body<Vec<Option<Checked<'b>>>> {
        let check = |input| self.attempt(|site| site.check(input));
        self.body(Owner::Branch, &[], |_| fill().into_iter().map(check).collect())
    }
}
