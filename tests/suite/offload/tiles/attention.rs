//! Attention in the forms that frontends give it, with masks that hide whole tiles and whole rows.

use super::{
    Case, pick,
    text::{Axis, Function, Tensor},
};
use fastrand::Rng;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Softmax {
    Named,
    SpelledOut,
    /// A row whose keys are all masked gets zeros.
    Safe,
}

const SCALE: f64 = 0.25;

/// The axes are the batch, the queries `i`, the keys `j`, and the elements of a key `d` and of a value `e`.
pub fn any(random: &mut Rng) -> Case {
    let sizes = [&[1, 2][..], &[1, 7, 40, 70], &[3, 32, 77, 136], &[8, 20, 64, 80, 300], &[5, 16, 64, 136]];
    let mut axes = sizes.map(|sizes| Axis { size: pick(random, sizes), is_static: random.u8(..4) > 0 });
    if !axes[2].is_static && random.u8(..4) == 0 {
        axes[2].size = 0;
    }
    let [_, _, keys, depth, _] = axes.map(|axis| axis.size);
    let mut function = Function::new("bijde".chars().zip(axes));
    let (element, tolerance) = pick(random, &[("f32", 1e-5), ("f16", 4e-3), ("f16", 4e-3), ("bf16", 3e-2)]);
    // Halves make every score exact, and differ enough that the greatest changes from tile to tile.
    let mut input = |orders: &[&str]| {
        function.input(pick(random, orders), element, |_| f64::from(random.i32(-2..=2)) / 2.0)
    };
    let (queries, query_numbers) = input(&["bid", "bid", "bdi"]);
    let (key_tensor, key_numbers) = input(&["bjd", "bjd", "bdj"]);
    let (values, value_numbers) = input(&["bje", "bje", "bej"]);
    let mask = (random.u8(..4) > 0).then(|| function.input("ij", "f32", |at| bias_of(at[0], at[1], keys)));

    let (queries, transposed) = (function.arranged(&queries, "bid"), function.arranged(&key_tensor, "bdj"));
    let zeros = function.filled("bij", "f32", "0.0");
    let products = function.batch_matmul(&queries, &transposed, &zeros);
    let scale = function.filled("", "f32", &SCALE.to_string());
    let mut scores = function.binary("arith.mulf", &products, &scale);
    if let Some((mask, _)) = &mask {
        scores = function.binary("arith.addf", &scores, mask);
    }
    let distance = random.bool().then(|| pick(random, &[1, 1, 2, 33, 0, -70]));
    if let Some(distance) = distance {
        scores = hide_later_keys(random, &mut function, &scores, distance);
    }
    let softmax = pick(random, &[Softmax::Named, Softmax::SpelledOut, Softmax::Safe]);
    let weights = weights_of(random, &mut function, &scores, softmax);
    let (weights, values) = (function.cast(&weights, element), function.arranged(&values, "bje"));
    let zeros = function.filled("bie", "f32", "0.0");
    let sums = function.batch_matmul(&weights, &values, &zeros);
    let result = function.cast(&sums, element);

    let mut expected = Vec::new();
    for row in function.positions("bi") {
        let score = |key: usize| {
            if distance.is_some_and(|distance| key as i64 >= row[1] as i64 + distance) {
                return f64::NEG_INFINITY;
            }
            let product = |d| {
                [&query_numbers, &key_numbers]
                    .map(|numbers| numbers.at("bijd", &[row[0], row[1], key, d]))
                    .iter()
                    .product::<f64>()
            };
            SCALE * (0..depth).map(product).sum::<f64>()
                + mask.as_ref().map_or(0.0, |(_, mask)| mask.at("ij", &[row[1], key]))
        };
        let scores: Vec<_> = (0..keys).map(score).collect();
        let greatest = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let powers: Vec<_> = scores.iter().map(|score| (score - greatest).exp()).collect();
        let total: f64 = powers.iter().sum();
        let is_zero = softmax == Softmax::Safe && greatest == f64::NEG_INFINITY;
        let term = |key: usize, e: usize| {
            if is_zero { 0.0 } else { powers[key] / total * value_numbers.at("bje", &[row[0], key, e]) }
        };
        expected.extend((0..axes[4].size).map(|e| (0..keys).map(|key| term(key, e)).sum::<f64>()));
    }
    Case {
        text: function.returning(&result),
        inputs: function.inputs,
        expected,
        tolerance,
        fast_math: true,
        launches: 1,
    }
}

/// A query sees all keys with an offset that would overflow, none, only the last, or those up to its own.
fn bias_of(query: usize, key: usize, keys: usize) -> f64 {
    let is_seen = match query % 5 {
        0 => return 200.0,
        1 => false,
        2 => key + 1 == keys,
        _ => key <= query,
    };
    if is_seen { 0.0 } else { f64::NEG_INFINITY }
}

/// Masks the keys that lie at least so far after their query, by one of four ways to say that.
fn hide_later_keys(random: &mut Rng, function: &mut Function, scores: &Tensor, distance: i64) -> Tensor {
    let (test, bound, arms) = pick(
        random,
        &[
            ("sge, %j, %limit", distance, "%hidden, %x0"),
            ("sle, %j, %limit", distance - 1, "%x0, %hidden"),
            ("slt, %limit, %j", distance - 1, "%hidden, %x0"),
            ("sgt, %limit, %j", distance, "%x0, %hidden"),
        ],
    );
    let body = format!(
        "%i = linalg.index 1 : index\n%j = linalg.index 2 : index\n%bound = arith.constant {bound} : index\n\
         %limit = arith.addi %i, %bound : index\n%test = arith.cmpi {test} : index\n\
         %hidden = arith.constant 0xFF800000 : f32\n%y = arith.select %test, {arms} : f32\n%y"
    );
    function.map(&[scores], "bij", "f32", &body)
}

fn weights_of(random: &mut Rng, function: &mut Function, scores: &Tensor, softmax: Softmax) -> Tensor {
    if softmax == Softmax::Named {
        return function.softmax(scores);
    }
    let reduce = |function: &mut Function, tensor: &Tensor, op: &str, start: &str| {
        let initial = function.filled("bi", tensor.element, start);
        function.generic(&[tensor], &initial, &format!("%y = {op} %x0, %out : {}\n%y", tensor.element))
    };
    let greatest = reduce(function, scores, "arith.maximumf", "0xFF800000");
    let lowered = function.binary("arith.subf", scores, &greatest);
    let powers = function.map(&[&lowered], "bij", "f32", "%y = math.exp %x0 : f32\n%y");
    let total = reduce(function, &powers, "arith.addf", "0.0");
    let weights = function.binary("arith.divf", &powers, &total);
    if softmax == Softmax::SpelledOut {
        return weights;
    }

    let not = |function: &mut Function, tensor: &Tensor| {
        let body = "%zero = arith.constant 0.0 : f64\n%x = arith.uitofp %x0 : i1 to f64\n%y = arith.cmpf oeq, %x, %zero : f64\n%y";
        function.map(&[tensor], &tensor.axes, "i1", body)
    };
    let body = "%least = arith.constant 0xFF800000 : f32\n%y = arith.cmpf oeq, %x0, %least : f32\n%y";
    let is_masked = function.map(&[scores], "bij", "i1", body);
    let are_all_masked = if random.bool() {
        reduce(function, &is_masked, "arith.andi", "1")
    } else {
        let is_seen = not(function, &is_masked);
        let is_any_seen = reduce(function, &is_seen, "arith.ori", "0");
        not(function, &is_any_seen)
    };
    let body = "%zero = arith.constant 0.0 : f32\n%y = arith.select %x1, %zero, %x0 : f32\n%y";
    function.map(&[&weights, &are_all_masked], "bij", "f32", body)
}
