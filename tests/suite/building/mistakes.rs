//! Each misuse gives one error, at the line that made it.

use crate::support::trial;
use anyhow::{Context as _, Result, ensure};
use libtest_mimic::Trial;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use warpbound::{
    ErrorKind, Position,
    build::{Builder, Scalar::*, Value, span},
    forall::{Mapping, Place, Unit},
    melior::{
        dialect::arith,
        ir::{Block, BlockLike, Location, Type},
    },
};

pub fn tests() -> Vec<Trial> {
    vec![
        trial("building::each_mistake_is_one_error_at_its_line", each_mistake_is_one_error_at_its_line),
        trial("building::all_mistakes_are_reported_in_order", all_mistakes_are_reported_in_order),
        trial("building::what_is_foreign_is_refused", what_is_foreign_is_refused),
        trial("building::the_verifier_has_the_last_word", the_verifier_has_the_last_word),
    ]
}

/// Each body is in a function with a float `x`, an index `i` and a 4x4 buffer `m` of `U8`.
macro_rules! mistakes {
    (|$b:ident, $x:ident, $i:ident, $m:ident| $($line:expr, $body:expr => $message:literal;)*) => {
        let context = warpbound::context();
        $({
            let $b = Builder::new(&context);
            $b.function("f", |takes| {
                #[allow(unused_variables)]
                let ($x, $i, $m) = (takes.scalar(F32), takes.scalar(Index), takes.buffer(U8, &[4, 4]));
                _ = $body;
            });
            let error = $b.finish().err().with_context(|| format!("no error: {}", $message))?;
            let [only] = error.diagnostics() else { anyhow::bail!("several errors: {error}") };
            ensure!(error.kind() == ErrorKind::InvalidArgument && only.message.contains($message), "{error}");
            let position = only.position.as_ref().context("it has no place")?;
            ensure!(position.file == file!() && position.line == $line, "not at line {}: {error}", $line);
        })*
    };
}

#[rustfmt::skip]
fn each_mistake_is_one_error_at_its_line() -> Result<()> {
    const THIS: u32 = line!();
    mistakes! { |b, x, i, m|
        THIS + 2, (x + i).sqrt() * 2 => "an operand of `+` has type index, but must be f32";
        THIS + 3, i * 0.5 => "an operand of `*` is 0.5, but must be of type index";
        THIS + 4, m.load((0, 0)) + 256 => "is 256, but must be of type u8";
        THIS + 5, m.load((0, 0)).lt(i.cast(I8)) => "has type i8, but must be u8";
        THIS + 6, x & 1 => "`&` is not defined for f32";
        THIS + 7, -m.load((i, i)) => "`-` is not defined for u8";
        THIS + 8, m + m => "`+` is not defined for memref<4x4xi8> of u8";
        THIS + 9, i << x => "the amount of a shift has type f32, but must be an integer";
        THIS + 10, x.cast(Bool) => "compare it with zero";
        THIS + 11, m.load(i) => "the number of subscripts is 1, but must be 2";
        THIS + 12, m.load((i, i.cast(I32))) => "subscript 1 has type i32, but must be index";
        THIS + 13, m.store((i, i), x) => "a stored value has type f32, but must be u8";
        THIS + 14, x.load(0) => "a value of type f32 is not a buffer";
        THIS + 15, m.dim(2) => "has no dimension 2";
        THIS + 16, b.alloc(F32, (i, -1)).load((0, 0)) => "the size of a buffer is -1";
        THIS + 17, b.forall(4, |j| j + 1) + 1 => "a value is used outside the loop at tests/suite/building/mistakes.rs";
        THIS + 18, m.store((0, 0), b.when(true, || m.load((i, i)))) => "outside the branch at";
        THIS + 19, b.forall(x, |j| m.store((j, j), 0)) => "a bound of a loop has type f32, but must be index";
        THIS + 20, b.forall(span(0, 4).step(0), |_| ()) => "a step is 0, but must be positive";
        THIS + 21, b.for_each(span(4, 0).step(-1), |_| ()) => "a step is -1, but must be positive";
        THIS + 22, b.forall(Vec::<i32>::new(), |_| ()) => "a loop needs at least one dimension";
        THIS + 23, b.forall_on(Mapping::new(Unit::Warp, [Place::X]).unwrap(), (2, 2), |_| ()) => "has 1 dimensions";
        THIS + 24, b.forall_on(Unit::Thread, [1; 11], |_| ()) => "linear place 10 is above the limit";
        THIS + 25, b.fold(4, 0.0, |_, _| x) * 2 => "carried value 0 has type f32, but must be f64";
        THIS + 26, b.fold(4, vec![x], |_, _| vec![x, x]) => "the number of carried values is 2, but must be 1";
        THIS + 27, b.reduce(4, i, |_| x, |l, r| l + r) => "the initial value of a reduction has type index";
        THIS + 28, b.reduce(4, 0, |_| x, |l, r| l.lt(r)) => "a combined value has type bool, but must be f32";
        THIS + 29, b.sum(4, |j| j.lt(2)) => "is 0, but must be of type bool";
        THIS + 30, b.when(i, || ()) => "a condition has type index, but must be bool";
        THIS + 31, b.choose(true, || x, || i) => "the value of an arm has type index, but must be f32";
        THIS + 32, b.choose(true, || vec![x], || vec![x; 2]) => "one arm gives 1 values, and the other 2";
        THIS + 33, b.ballot(i, true) => "a mask has type index, but must be u64";
        THIS + 34, b.read_first_lane(1, m) => "cannot move between lanes";
        THIS + 35, b.function("g", |_| x).call(()) => "a function cannot be inside the function at";
        THIS + 36, b.append(arith::negf((x % i).to_melior(), b.location()))[0].exp() => "an operand of `%`";
    }
    Ok(())
}

fn messages(b: Builder<'_>) -> Vec<String> {
    let errors = b.finish().err().map(|error| error.diagnostics().to_vec()).unwrap_or_default();
    errors.into_iter().map(|error| error.message).collect()
}

fn all_mistakes_are_reported_in_order() -> Result<()> {
    let context = warpbound::context();
    let b = Builder::new(&context);
    _ = b.constant(F32, 1);
    let mut kept: Option<Value<'_>> = None;
    let f = b.function("f", |takes| *kept.insert(takes.scalar(F32)));
    b.function("g", |_| (f.call(kept.into_iter().collect::<Vec<_>>()), f.call(true), b.error("my own")));
    let found = messages(b);
    let starts = [
        "code must be inside a function",
        "a value is used outside the function",
        "argument 0 is true",
        "my own",
    ];
    ensure!(
        found.len() == 4 && found.iter().zip(starts).all(|(found, start)| found.starts_with(start)),
        "{found:?}"
    );

    let b = Builder::new(&context);
    let place = Position::new("mine.lang", 3, 9);
    b.function("f", |takes| b.at(place.clone(), || !takes.scalar(F32)));
    ensure!(b.finish().is_err_and(|error| error.position() == Some(&place)));
    Ok(())
}

fn what_is_foreign_is_refused() -> Result<()> {
    let (context, other_context) = (warpbound::context(), warpbound::context());
    let foreign = Block::new(&[(Type::index(&other_context), Location::unknown(&other_context))]);
    let foreign_value = foreign.argument(0)?.into();
    let (b, other) = (Builder::new(&context), Builder::new(&context));
    other.function("f", |takes| {
        let theirs = takes.scalar(F32);
        b.function("g", |takes| {
            _ = takes.scalar(F32) + theirs;
            _ = b.value(foreign_value);
            b.append(arith::addi(foreign_value, foreign_value, Location::unknown(&other_context)));
        });
    });
    ensure!(b.in_block(&foreign, || ()).is_err());
    let expected = [
        "a value belongs to another builder",
        "a value belongs to another context",
        "an op belongs to another context",
        "the block belongs to another context",
    ];
    let found = messages(b);
    ensure!(found == expected, "{found:?}");
    Ok(())
}

fn the_verifier_has_the_last_word() -> Result<()> {
    let context = warpbound::context();
    let b = Builder::new(&context);
    b.function("twice", |_| ());
    let line = line!() + 1;
    b.function("twice", |_| ());
    let error = b.finish().err().context("a name is taken twice")?;
    ensure!(error.kind() == ErrorKind::InvalidInput && error.position().is_some_and(|at| at.line == line));

    // A body that a panic has left open does not become a module with a part missing.
    let b = Builder::new(&context);
    let build = || {
        drop(
            b.function("f", |takes| b.forall(takes.scalar(Index), |_| -> () { resume_unwind(Box::new(())) })),
        )
    };
    ensure!(catch_unwind(AssertUnwindSafe(build)).is_err() && b.finish().is_err());
    Ok(())
}
