//! Batches of matrix products. All numbers are small and whole, so every order of a sum gives the same result.

use super::{
    Case, pick,
    text::{Axis, Function, Input, Tensor, rounded},
};
use fastrand::Rng;

/// Of the operands, and of the sum.
const TYPES: [(&str, &str); 10] = [
    ("f16", "f32"),
    ("f16", "f32"),
    ("bf16", "f32"),
    ("f32", "f32"),
    ("f32", "f32"),
    ("f16", "f16"),
    ("f64", "f64"),
    ("i8", "i32"),
    ("i32", "i32"),
    ("i16", "i64"),
];

/// A batch of unknown size counts as large, so it gets the largest tiles.
pub fn any(random: &mut Rng) -> Case {
    let sizes = [&[1, 2][..], &[4, 17, 32, 70, 136], &[6, 16, 40, 67, 128], &[8, 27, 64, 72, 100, 200]];
    let axes = sizes.map(|sizes| Axis { size: pick(random, sizes), is_static: random.u8(..3) > 0 });
    case(random, axes, 1)
}

/// Few results, whose sums blocks must share.
pub fn long(random: &mut Rng) -> Case {
    let sizes = [&[1][..], &[16, 18], &[17, 20], &[9000, 9001]];
    let axes = sizes.map(|sizes| Axis { size: pick(random, sizes), is_static: true });
    case(random, axes, 2)
}

fn case(random: &mut Rng, axes: [Axis; 4], launches: usize) -> Case {
    let mut function = Function::new("bmnk".chars().zip(axes));
    let (factor, sum) = pick(random, &TYPES[..if launches > 1 { 5 } else { TYPES.len() }]);
    let is_integer = sum.starts_with('i');
    let (left, left_numbers) = operand(random, &mut function, ["bmk", "bkm"], factor);
    let (right, right_numbers) = operand(random, &mut function, ["bkn", "bnk"], factor);

    // An operand may be computed, and both may be widened by ops of their own.
    let (add, zero) = if is_integer { ("arith.addi", "0") } else { ("arith.addf", "0.0") };
    let scale = if random.u8(..4) == 0 { 2.0 } else { 1.0 };
    let left = if scale > 1.0 { function.binary(add, &left, &left) } else { left };
    let widened = if random.u8(..4) == 0 { sum } else { factor };
    let [left, right] = [left, right].map(|operand| function.cast(&operand, widened));

    let start = (random.u8(..3) == 0).then(|| function.input("bmn", sum, |_| small(random)));
    let initial =
        start.as_ref().map_or_else(|| function.filled("bmn", sum, zero), |(tensor, _)| tensor.clone());
    let mut result = function.batch_matmul(&left, &right, &initial);
    let bias = random.bool().then(|| function.input("n", sum, |_| small(random)));
    if let Some((bias, _)) = &bias {
        result = function.binary(add, &result, bias);
    }
    let stored = if is_integer { sum } else { pick(random, &[sum, factor]) };
    let order = pick(random, &["bmn", "bmn", "bmn", "bnm", "mbn"]);
    let result = function.cast(&result, stored);
    let result = function.arranged(&result, order);

    let all_axes = format!("{order}k");
    let element = |position: &Vec<usize>| {
        let mut position = [&position[..], &[0]].concat();
        let mut total: f64 = start.iter().chain(&bias).map(|(_, numbers)| numbers.at(order, &position)).sum();
        for term in 0..axes[3].size {
            position[3] = term;
            total += scale * left_numbers.at(&all_axes, &position) * right_numbers.at(&all_axes, &position);
        }
        rounded(total, stored)
    };
    let expected = function.positions(order).iter().map(element).collect();
    let fast_math = random.u8(..4) == 0;
    Case {
        text: function.returning(&result),
        inputs: function.inputs,
        expected,
        tolerance: 0.0,
        fast_math,
        launches,
    }
}

/// It is given in either of two orders, and used in the first.
fn operand(
    random: &mut Rng,
    function: &mut Function,
    orders: [&str; 2],
    element: &'static str,
) -> (Tensor, Input) {
    let (tensor, numbers) = function.input(pick(random, &orders), element, |_| small(random));
    (function.arranged(&tensor, orders[0]), numbers)
}

fn small(random: &mut Rng) -> f64 {
    random.i32(-2..=2).into()
}
