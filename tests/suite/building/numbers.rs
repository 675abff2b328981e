//! Each operator, method and cast, against the same in Rust.

use crate::support::{target, trial};
use anyhow::{Context as _, Result, ensure};
use libtest_mimic::Trial;
use warpbound::{
    build::{Builder, Scalar, Scalar::*, Value},
    forall::Unit,
    run::{Array, Runner},
};

pub fn tests() -> Vec<Trial> {
    vec![
        trial("building::integers_compute_as_in_rust", integers_compute_as_in_rust),
        trial("building::floats_compute_as_in_rust", floats_compute_as_in_rust),
        trial("building::numbers_are_cast_as_in_rust", numbers_are_cast_as_in_rust),
    ]
}

/// One expression of two operands, and what Rust gives for it.
struct Case<T> {
    name: String,
    build: Box<dyn for<'b> Fn(Value<'b>, Value<'b>) -> Value<'b>>,
    oracle: Box<dyn Fn(T, T) -> T>,
}

/// Cases whose operands are cast to a type, and whose result is cast back to `$wide`.
macro_rules! cases {
    ($wide:ty, $rust:ty, $scalar:expr, |$x:ident, $y:ident| { $($built:expr => $oracle:expr;)* }) => {
        vec![$(Case::<$wide> {
            name: format!("{} in {}", stringify!($built), $scalar),
            build: Box::new(|x, y| {
                #[allow(unused_variables)]
                let ($x, $y) = (x.cast($scalar), y.cast($scalar));
                $built
            }),
            oracle: Box::new(|x, y| {
                #[allow(unused_variables)]
                let ($x, $y) = (x as $rust, y as $rust);
                ($oracle) as $wide
            }),
        }),*]
    };
}

/// Runs every case on every pair in one kernel.
fn compare<T: warpbound::run::Native + Default + std::fmt::Debug>(
    wide: Scalar,
    cases: &[Case<T>],
    pairs: &[[T; 2]],
    agree: fn(T, T) -> bool,
) -> Result<()> {
    let context = warpbound::context();
    let b = Builder::new(&context);
    b.function("cases", |takes| {
        let operands = takes.buffer(wide, &[pairs.len(), 2]);
        let results = takes.buffer(wide, &[cases.len(), pairs.len()]);
        b.forall_on(Unit::Thread, pairs.len(), |pair| {
            let (x, y) = (operands.load((pair, 0)), operands.load((pair, 1)));
            for (row, case) in cases.iter().enumerate() {
                results.store((row, pair), (case.build)(x, y).cast(wide));
            }
        });
    });
    let operands = Array::new(&[pairs.len(), 2], pairs.as_flattened())?;
    let outcome = Runner::new(target("sm_90")).argument(operands).argument("=0").run(&b.finish()?)?;
    let results = outcome.arguments[1].to_vec::<T>().context("results of another type")?;
    for (case, row) in cases.iter().zip(results.chunks(pairs.len())) {
        for (&[x, y], &got) in pairs.iter().zip(row) {
            let expected = (case.oracle)(x, y);
            ensure!(agree(got, expected), "{} of {x:?} and {y:?} is {got:?}, not {expected:?}", case.name);
        }
    }
    Ok(())
}

fn integers_compute_as_in_rust() -> Result<()> {
    macro_rules! of_any_sign {
        ($($rust:ty: $scalar:expr),*) => {[$(cases!(i64, $rust, $scalar, |x, y| {
            x + y => x.wrapping_add(y);
            5 - x => (5 as $rust).wrapping_sub(x);
            x * y => x.wrapping_mul(y);
            x / y => x / y;
            x % y => x % y;
            x & y => x & y;
            x | 100 => x | 100;
            x ^ !y => x ^ !y;
            x << (y.cast(U16) & 7) => x << (y & 7);
            x >> 3 => x >> 3;
            x.min(y) => x.min(y);
            x.max(y) => x.max(y);
            x.div_ceil(y) => (x as f64 / y as f64).ceil() as $rust;
            x.count_ones() => x.count_ones();
            x.eq(y) => x == y;
            x.ne(y) => x != y;
            x.lt(y) => x < y;
            x.le(y) => x <= y;
            x.gt(y) => x > y;
            x.ge(y) => x >= y;
            x.lt(y).lt(!x.eq(y)) => x > y;
            x.eq(<$rust>::MAX) => x == <$rust>::MAX;
        })),*]};
    }
    let mut cases: Vec<_> =
        of_any_sign!(i8: I8, u8: U8, i32: I32, u32: U32, i64: Index).into_iter().flatten().collect();
    cases.extend(cases!(i64, i32, I32, |x, y| { -x => -x; x.abs() => x.abs(); }));
    cases.extend(cases!(i64, i64, Index, |x, y| { -x => -x; x.abs() => x.abs(); }));
    cases.extend(cases!(i64, u64, U64, |x, y| { !x / y => !x / y; x.eq(u64::MAX) => x == u64::MAX; }));
    compare(I64, &cases, &[[7, 2], [-7, 2], [7, -3], [-1, -1], [-100, -9], [200, 77], [3, 3]], |a, b| a == b)
}

fn floats_compute_as_in_rust() -> Result<()> {
    let cases = cases!(f64, f32, F32, |x, y| {
        x + y => x + y;
        1 - x => 1.0 - x;
        0.1 * x => 0.1 * x;
        x / y => x / y;
        x % y => x % y;
        -x => -x;
        x.min(y) => x.min(y);
        x.max(y) => x.max(y);
        x.abs().powf(y) => x.abs().powf(y);
        x.mul_add(y, 3) => x.mul_add(y, 3.0);
        x.sqrt() => x.sqrt();
        x.exp() => x.exp();
        x.ln() => x.ln();
        x.sin() => x.sin();
        x.cos() => x.cos();
        x.tanh() => x.tanh();
        x.floor() => x.floor();
        x.ceil() => x.ceil();
        x.eq(y) => u8::from(x == y);
        x.ne(y) => u8::from(x != y);
        x.lt(y) => u8::from(x < y);
        x.le(y) => u8::from(x <= y);
        x.gt(y) => u8::from(x > y);
        x.ge(y) => u8::from(x >= y);
    });
    let pairs = [[2.5, 0.75], [-2.5, 2.0], [1.25, 1.25], [f64::NAN, 2.0], [3.0, f64::NAN]];
    compare(F64, &cases, &pairs, |a, b| (a.is_nan() && b.is_nan()) || (a - b).abs() <= 1e-6 * b.abs())
}

fn numbers_are_cast_as_in_rust() -> Result<()> {
    macro_rules! from {
        ($($rust:ty: $scalar:expr),*) => {[$(cases!(i64, $rust, $scalar, |x, y| {
            x.cast(I8) => x as i8;
            x.cast(U16) => x as u16;
            x.cast(I32) => x as i32;
            x.cast(U32) => x as u32;
            x.cast(U64) => x as u64;
            x.cast(Index) => x as isize;
            (x.cast(F64) / 4).cast(Index) => (x as f64 / 4.0) as isize;
            (x.cast(F32).abs() / 2).cast(U64) => ((x as f32).abs() / 2.0) as u64;
        })),*]};
    }
    let mut cases: Vec<_> =
        from!(i8: I8, u8: U8, i16: I16, u32: U32, u64: U64, isize: Index).into_iter().flatten().collect();
    // From 256, a bf16 holds only the even numbers.
    cases.extend(cases!(i64, u8, U8, |x, y| {
        (x.cast(F16) + 256).cast(BF16).cast(F16) => ((f32::from(x) + 256.0) / 2.0).round_ties_even() * 2.0;
    }));
    compare(I64, &cases, &[[5, 0], [-3, 0], [200, 0], [-70_000, 0], [3 << 30, 0]], |a, b| a == b)
}
