//! Loops, conditions, buffers, calls and lane ops, run on both vendors.

use crate::support::{target, trial};
use anyhow::{Context as _, Result, ensure};
use libtest_mimic::Trial;
use warpbound::{
    Error,
    build::{Builder, DYNAMIC, Scalar::*, Value, span},
    forall::{Forall, Mapping, Place, Unit},
    ids::{Axis, IdOp},
    melior::{
        dialect::arith,
        ir::{BlockLike, Module, RegionLike, operation::OperationLike},
    },
    run::{self, Array, FaultKind, Native, Runner},
};

const CHIPS: [&str; 2] = ["sm_90", "gfx942"];

pub fn tests() -> Vec<Trial> {
    vec![
        trial("building::a_tile_goes_through_shared_memory", a_tile_goes_through_shared_memory),
        trial("building::loops_have_bounds_and_steps", loops_have_bounds_and_steps),
        trial("building::a_fold_carries_several_values", a_fold_carries_several_values),
        trial("building::a_block_shares_a_reduction", a_block_shares_a_reduction),
        trial("building::lanes_scan_and_vote", lanes_scan_and_vote),
        trial("building::functions_call_and_return", functions_call_and_return),
        trial("building::melior_mixes_both_ways", melior_mixes_both_ways),
        trial("building::a_fault_names_the_rust_line", a_fault_names_the_rust_line),
    ]
}

/// Checks the module against its sequential meaning on both vendors, and its last argument against `expected`.
fn expect<T: Native + PartialEq + std::fmt::Debug>(
    module: &Module<'_>,
    arguments: &[Array],
    expected: &[T],
) -> Result<()> {
    for chip in CHIPS {
        let outcome = Runner::new(target(chip)).arguments(arguments.to_vec()).check(module)?;
        ensure!(!outcome.launches.is_empty(), "no kernel ran");
        let last = outcome.arguments.last().and_then(Array::to_vec::<T>);
        ensure!(last.as_deref() == Some(expected), "{chip} gives {last:?}, not {expected:?}");
    }
    Ok(())
}

fn integers(shape: &[usize], element: impl Fn(usize) -> i32) -> Result<Array> {
    Ok(Array::new(shape, &(0..shape.iter().product()).map(element).collect::<Vec<_>>())?)
}

fn a_tile_goes_through_shared_memory() -> Result<()> {
    let context = warpbound::context();
    let b = Builder::new(&context);
    b.function("transpose", |takes| {
        let (from, to) = (takes.buffer(I32, &[DYNAMIC; 2]), takes.buffer(I32, &[DYNAMIC; 2]));
        let (rows, columns) = (from.dim(0), from.dim(1));
        b.forall_on(Unit::Block, (span(0, rows).step(8), span(0, columns).step(8)), |(top, left)| {
            let tile = b.alloc(I32, (8, 9));
            b.forall_on(Unit::Thread, (8, 8), |(y, x)| {
                let is_inside = (top + y).lt(rows) & (left + x).lt(columns);
                b.when(is_inside, || tile.store((y, x), from.load((top + y, left + x))));
            });
            b.forall_on(Unit::Thread, [8, 8], |[y, x]| {
                let is_inside = (top + x).lt(rows) & (left + y).lt(columns);
                b.when(is_inside, || to.store([left + y, top + x], tile.load(vec![x, y])));
            });
            tile.free();
        });
    });
    let expected: Vec<_> = (0..19 * 11).map(|k| k % 11 * 19 + k / 11).collect();
    expect(&b.finish()?, &[integers(&[11, 19], |k| k as i32)?, integers(&[19, 11], |_| 0)?], &expected)
}

fn loops_have_bounds_and_steps() -> Result<()> {
    let context = warpbound::context();
    let b = Builder::new(&context);
    b.function("marks", |takes| {
        let (step, out) = (takes.scalar(Index), takes.buffer(I32, &[4, 12]));
        let mark = |row: i32, i: Value<'_>| out.store((row, i), out.load((row, i)) + 1);
        b.forall_on(Unit::Thread, span(-3, 9).step(step), |i| mark(0, i + 3));
        b.forall_on(Unit::Lane, 2..5, |i| mark(1, i));
        b.forall_on(Unit::Block, span(7, 2), |i| mark(1, i));
        b.forall_on(Unit::Thread, 1, |_| b.for_each(span(step, 12).step(3), |i| mark(2, i)));
        b.forall_on(Unit::Thread, vec![1, 2, 2, 3], |i| mark(3, i[0] + i[1] * 6 + i[2] * 3 + i[3]));
    });
    let row = |marked: &[usize]| (0..12).map(|i| i32::from(marked.contains(&i))).collect::<Vec<_>>();
    let expected = [row(&[0, 5, 10]), row(&[2, 3, 4]), row(&[5, 8, 11]), vec![1; 12]].concat();
    expect(&b.finish()?, &[Array::scalar(5i64), integers(&[4, 12], |_| 0)?], &expected)
}

fn a_fold_carries_several_values() -> Result<()> {
    let element = |k: usize| (k * 37 % 101) as i32 - 50;
    let context = warpbound::context();
    let b = Builder::new(&context);
    b.function("positions_of_maxima", |takes| {
        let (matrix, out) = (takes.buffer(I32, &[5, 9]), takes.buffer(I32, &[5]));
        b.forall(5, |row| {
            let (_, position) = b.fold(9, (i32::MIN, 0usize), |column, (best, position)| {
                let next = matrix.load((row, column));
                b.choose(next.gt(best), || (next, column), || (best, position))
            });
            out.store(row, b.choose(row.eq(3), || -1, || position.cast(I32)));
        });
    });
    let position =
        |row: usize| (0..9).max_by_key(|column| element(row * 9 + column)).map_or(0, |at| at as i32);
    let expected = [position(0), position(1), position(2), -1, position(4)];
    expect(&b.finish()?, &[integers(&[5, 9], element)?, integers(&[5], |_| 0)?], &expected)
}

fn a_block_shares_a_reduction() -> Result<()> {
    let element = |k: usize| (k * 53 % 97) as i32;
    let context = warpbound::context();
    let b = Builder::new(&context);
    b.function("totals", |takes| {
        let (matrix, out) = (takes.buffer(I32, &[3, 300]), takes.buffer(I32, &[4]));
        b.forall_on(Unit::Block, 3, |row| {
            let odd = b.sum(span(1, 300).step(2), |column| matrix.load((row, column)));
            let most = b.reduce((2, 7), -1, |(i, j)| matrix.load((row, i * 100 + j)), |x, y| x.max(y));
            out.store(row, odd * 1000 + most);
            out.atomic_add(3, odd);
        });
    });
    let odd = |row: usize| (1..300).step_by(2).map(|column| element(row * 300 + column)).sum::<i32>();
    let most =
        |row: usize| (0..7).chain(100..107).map(|column| element(row * 300 + column)).fold(-1, i32::max);
    let mut expected: Vec<_> = (0..3).map(|row| odd(row) * 1000 + most(row)).collect();
    expected.push((0..3).map(odd).sum());
    let module = b.finish()?;
    expect(&module, &[integers(&[3, 300], element)?, integers(&[4], |_| 0)?], &expected)?;
    let block = warpbound::compile(&module, target("sm_90"))?.manifest.kernels[0].block;
    ensure!(block.is_some_and(|[threads, ..]| threads > 1), "one thread does it all");
    Ok(())
}

fn lanes_scan_and_vote() -> Result<()> {
    let context = warpbound::context();
    let b = Builder::new(&context);
    b.function("lanes", |takes| {
        let out = takes.buffer(I32, &[3, 64]);
        b.forall_on(Unit::Thread, 64, |thread| {
            let (all, lane) = (b.lane_mask(), b.lane_id());
            let mut sum = thread.cast(I32);
            for distance in [1, 2, 4] {
                let below = b.shuffle(all, sum, lane - distance, 8);
                sum += (lane % 8).ge(distance).select(below, 0);
            }
            out.store((0, thread), sum);
            let earlier = b.ballot(all, (thread % 3).eq(0)) & ((b.constant(U64, 1) << lane) - 1);
            out.store((1, thread), earlier.count_ones().cast(I32));
            b.sync_lanes(all);
            b.barrier();
            out.store((2, thread), (b.read_first_lane(all, thread) + b.warp_size()).cast(I32));
        });
    });
    let module = b.finish()?;
    for (chip, lanes) in [("sm_90", 32), ("gfx942", 64)] {
        let sums = (0..64).map(|thread| (thread / 8 * 8..=thread).sum());
        let votes =
            (0..64).map(|thread| (thread / lanes * lanes..thread).filter(|t| t % 3 == 0).count() as i32);
        let ends = (0..64).map(|thread| (thread / lanes + 1) * lanes);
        let got = Runner::new(target(chip)).run(&module)?.arguments[0].to_vec();
        ensure!(got == Some(sums.chain(votes).chain(ends).collect::<Vec<i32>>()), "{chip}: {got:?}");
    }
    Ok(())
}

fn functions_call_and_return() -> Result<()> {
    let context = warpbound::context();
    let b = Builder::new(&context);
    let divide = b.function("divide", |takes| {
        let (dividend, divisor) = (takes.scalar(U32), takes.scalar(U32));
        (dividend / divisor, dividend % divisor)
    });
    b.function("digits", |takes| {
        let count = takes.scalar(Index);
        let out = b.alloc(U32, count);
        b.forall_on(Unit::Thread, count, |i| {
            let (quotient, remainder) = divide.call((!i.cast(U32), 1_000_000_000));
            out.store(i, quotient + remainder);
        });
        (out, 7)
    });
    let outcome = Runner::new(target("gfx1100")).argument("2").check(&b.finish()?)?;
    ensure!(outcome.results[0].to_vec() == Some(vec![294_967_299, 294_967_298]), "{}", outcome.results[0]);
    ensure!(outcome.results[1].to_vec() == Some(vec![7]));
    Ok(())
}

fn melior_mixes_both_ways() -> Result<()> {
    let context = warpbound::context();
    let b = Builder::new(&context);
    let mapping = Mapping::new(Unit::Thread, [Place::X])?;

    // The builder's function holds a loop of melior's, which holds code of both.
    let mut outcome = Ok(());
    b.function("inside", |takes| {
        let out = takes.buffer(I32, &[4]);
        let nest = Forall::new([out.dim(0).to_melior().into()]).mapped(mapping.clone());
        let nest = nest.build(&context, b.location(), |body, counters| {
            b.in_block(body, || {
                let thread = b.append(IdOp::thread_id(Axis::X).build(&context, b.location())?)[0];
                let square = b.append(arith::muli(thread.to_melior(), counters[0], b.location()))[0];
                out.store(b.value(counters[0]), (square + 1).cast(I32));
                Ok::<_, Error>(())
            })?
        });
        outcome = nest.map(|op| drop(b.append(op)));
    });
    outcome?;
    let got = Runner::new(target("sm_90")).run(&b.finish()?)?.arguments[0].to_vec();
    ensure!(got == Some(vec![1, 2, 5, 10]), "{got:?}");

    // A parsed module gets a function, and its own function gets a loop before its return.
    let module = warpbound::parse(&context, "func.func @outside(%m: memref<4xi32>) { return }", "f.mlir")?;
    let host = module.body().first_operation().context("a function")?.region(0)?.first_block();
    let host = host.context("a body")?;
    let b = Builder::new(&context);
    let triple = b.in_block(&module.body(), || b.function("triple", |takes| takes.scalar(I32) * 3))?;
    let out = host.argument(0)?;
    b.in_block(&host, || b.forall_on(mapping, 4, |i| b.value(out).store(i, triple.call(i.cast(I32)))))?;

    // A mistake leaves the block as it was.
    let before = host.to_string();
    ensure!(b.in_block(&host, || b.value(out).store(0, b.value(out).load(1) + 0.5)).is_err());
    ensure!(host.to_string() == before);
    expect(&module, &[integers(&[4], |_| 0)?], &[0, 3, 6, 9])
}

fn a_fault_names_the_rust_line() -> Result<()> {
    #[track_caller]
    fn next<'b>(buffer: Value<'b>, i: Value<'b>) -> Value<'b> {
        buffer.load(i + 1)
    }

    let context = warpbound::context();
    let b = Builder::new(&context);
    let mut line = 0;
    b.function("shift", |takes| {
        let (from, to) = (takes.buffer(F32, &[8]), takes.buffer(F32, &[8]));
        b.forall_on(Unit::Thread, 8, |i| {
            line = line!() + 1;
            let value = next(from, i);
            to.store(i, value);
        });
    });
    let Err(run::Error::Fault(fault)) = Runner::new(target("sm_90")).run(&b.finish()?) else {
        anyhow::bail!("there is no fault")
    };
    let position = fault.position.context("it has no place")?;
    ensure!(fault.kind == FaultKind::Memory && position.file == file!(), "{position}: {}", fault.message);
    ensure!(position.line == line, "{position}");
    Ok(())
}
