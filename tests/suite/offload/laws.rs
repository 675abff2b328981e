//! Which combiners are proved associative. No MLIR is involved.

use crate::support::trial;
use anyhow::ensure;
use libtest_mimic::Trial;
use warpbound_ops::{OpKind, Predicate, arith::CmpFPredicate};
use warpbound_schedule::laws::{Action, Combiner, Kind, Number, Step};

/// Of an associative combiner: whether it is commutative.
const COMMUTATIVE: Option<bool> = Some(true);
const ONLY_ASSOCIATIVE: Option<bool> = Some(false);
const BYTE: Kind = Kind::Integer(8);

/// An op and the numbers of its operands: 0 and 1 are the combiner's, and the ops follow.
type Code<'c> = &'c [(Action, &'c [usize])];

pub fn tests() -> Vec<Trial> {
    use {
        Action::{CompareFloats, CompareIntegers, Constant, Other},
        OpKind::*,
    };
    let float = |value: f64| Constant(Number::Float(value));
    let select: (Action, &[usize]) = (Other(ArithSelect), &[2, 1, 0]);
    vec![
        // Of two zeros it keeps the first.
        case(
            "a_maximum_by_comparison",
            Kind::Float,
            ONLY_ASSOCIATIVE,
            &[(CompareFloats(CmpFPredicate::Olt), &[0, 1]), select],
        ),
        case(
            "the_same_on_integers",
            BYTE,
            COMMUTATIVE,
            &[(CompareIntegers(Predicate::Ult), &[0, 1]), select],
        ),
        case(
            "two_resistors_side_by_side",
            Kind::Float,
            COMMUTATIVE,
            &[(Other(ArithMulf), &[0, 1]), (Other(ArithAddf), &[0, 1]), (Other(ArithDivf), &[2, 3])],
        ),
        case(
            "a_mean_of_two",
            Kind::Float,
            None,
            &[(float(0.5), &[]), (Other(ArithAddf), &[0, 1]), (Other(ArithMulf), &[2, 3])],
        ),
        case(
            "a_sum_with_a_near_limit",
            Kind::Float,
            None,
            &[(float(2.0), &[]), (Other(ArithAddf), &[0, 1]), (Other(ArithMinimumf), &[2, 3])],
        ),
        case(
            "a_sum_with_a_far_limit",
            Kind::Float,
            None,
            &[(float(1e9), &[]), (Other(ArithAddf), &[0, 1]), (Other(ArithMinimumf), &[2, 3])],
        ),
        case(
            "a_sum_that_only_overflow_bends",
            BYTE,
            None,
            &[(Other(ArithAddi), &[0, 1]), (Other(ArithMaxui), &[0, 2])],
        ),
        case("an_op_that_is_not_modelled", BYTE, None, &[(Other(ArithDivui), &[0, 1])]),
    ]
}

fn case(name: &str, kind: Kind, expected: Option<bool>, code: Code<'_>) -> Trial {
    let step = |&(action, operands): &(Action, &[usize])| Step { action, operands: operands.to_vec(), kind };
    let combiner = Combiner {
        fields: vec![kind],
        steps: code.iter().map(step).collect(),
        results: vec![code.len() + 1],
    };
    trial(format!("offload::laws::{name}"), move || {
        ensure!(combiner.laws().map(|laws| laws.is_commutative) == expected, "it has {:?}", combiner.laws());
        Ok(())
    })
}
