//! The algebra of subscripts, against plain arithmetic.

use crate::support::trial;
use anyhow::{Result, ensure};
use fastrand::Rng;
use libtest_mimic::Trial;
use warpbound_schedule::graph::{Atom, Index, Size};

const EXPRESSIONS: u64 = 4000;
const COUNTERS: usize = 3;

pub fn tests() -> Vec<Trial> {
    vec![
        trial("offload::subscripts::keep_their_values_as_they_are_simplified", || {
            (0..EXPRESSIONS).try_for_each(keep_their_values)
        }),
        trial("offload::subscripts::of_a_reshape_and_its_opposite_cancel", || {
            let shape = [Size::symbol(0), Size::constant(6), Size::ONE, Size::symbol(1), Size::constant(4)];
            let counters = Index::counters(&shape);
            ensure!(Index::position(&counters, &shape).subscripts(&shape) == counters);
            let position = Index::counter(0, &shape.iter().product());
            ensure!(Index::position(&position.subscripts(&shape), &shape) == position);
            Ok(())
        }),
    ]
}

/// Values for all symbols and counters.
struct Point {
    symbols: [i64; 2],
    counters: Vec<i64>,
}

/// An index, and the value that plain arithmetic gives it.
#[derive(Clone)]
struct Known {
    index: Index,
    value: i64,
}

fn keep_their_values(seed: u64) -> Result<()> {
    let mut random = Rng::with_seed(seed);
    let mut point = Point { symbols: [random.i64(1..7), random.i64(1..7)], counters: Vec::new() };
    let mut known = Vec::new();
    for id in 0..COUNTERS {
        let count = any_size(&mut random);
        point.counters.push(random.i64(0..point.size(&count)));
        known.push(Known { index: Index::counter(id, &count), value: point.counters[id] });
    }
    let counters: Vec<_> = known.iter().map(|counter| counter.index.clone()).collect();
    for _ in 0..10 {
        let [a, b] =
            [(); 2].map(|()| known[random.usize(..known.len()).max(random.usize(..known.len()))].clone());
        let size = any_size(&mut random);
        let (number, constant) = (point.size(&size), size.factor());
        let (index, value) = match random.u8(..8) {
            0 => (a.index.plus(&b.index), a.value + b.value),
            1 => (a.index.minus(&b.index), a.value - b.value),
            2 => (a.index.plus(&Index::from(&size)), a.value + number),
            3 => (a.index.times(&size).plus(&b.index), a.value * number + b.value),
            4 if a.value >= 0 => (a.index.quotient(&size), a.value / number),
            5 if a.value >= 0 => (a.index.remainder(&size), a.value % number),
            6 => (a.index.substitute(&counters), a.value),
            _ => (a.index.floor(constant), a.value.div_euclid(constant)),
        };
        ensure!(point.value(&index) == Some(value), "seed {seed}: {index:?} is not {value}");
        ensure!(!index.is_natural() || value >= 0, "seed {seed}: {index:?} is {value}");
        ensure!(!index.is_below(&size) || value < number, "seed {seed}: {index:?} is {value}");
        known.push(Known { index, value });
    }
    Ok(())
}

fn any_size(random: &mut Rng) -> Size {
    let factor = Size::constant([1, 2, 3, 4, 6, 8, 12][random.usize(..7)]);
    if random.u8(..3) == 0 { &factor * &Size::symbol(random.usize(..2)) } else { factor }
}

impl Point {
    fn size(&self, size: &Size) -> i64 {
        size.symbols().iter().fold(size.factor(), |product, &symbol| product * self.symbols[symbol])
    }

    /// `None` if it takes the quotient or the remainder of a negative number, which kernels would get wrong.
    fn value(&self, index: &Index) -> Option<i64> {
        let natural = |of: &Index| self.value(of).filter(|&value| value >= 0);
        let mut sum = 0;
        for term in index.terms() {
            let atom = match &term.atom {
                Atom::One => 1,
                Atom::Counter { id, .. } => self.counters[*id],
                Atom::Scalar(symbol) => self.symbols[*symbol],
                Atom::Quotient(of, divisor) => natural(of)? / self.size(divisor),
                Atom::Remainder(of, divisor) => natural(of)? % self.size(divisor),
                Atom::Floor(of, divisor) => self.value(of)?.div_euclid(*divisor),
                Atom::Scaled(of, by) => self.value(of)? * self.symbols[*by],
            };
            sum += atom * self.size(&term.times);
        }
        Some(sum)
    }
}
