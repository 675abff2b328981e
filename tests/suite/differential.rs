//! Generated nests must do in the simulator what their sequential meaning does, with no fault and
//! no broken overflow flag. A nest's seed also chooses its chip.
//!
//! The normal suite runs a few hundred. Either of the first two variables below selects the long
//! mode, which prints a report and exits; as in
//! `WARPBOUND_FUZZ_NESTS=20000 cargo test --release --test suite differential::fuzz`.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `WARPBOUND_FUZZ_SECONDS` | stop after this time |
//! | `WARPBOUND_FUZZ_NESTS` | stop after this many nests |
//! | `WARPBOUND_FUZZ_SEED` | the first seed, from which they count up; by default from the clock |
//! | `WARPBOUND_FUZZ_THREADS` | by default one for each core |
//! | `WARPBOUND_FUZZ_DEVICE` | `cuda` runs every nest through the CUDA driver, as `sm_90` |
//!
//! The first failure of each kind is shrunk and saved as `fuzz-failures/SEED.mlir`. While a nest
//! runs, its text is in `fuzz-failures/running-THREAD.mlir`, which a crash leaves behind.

use crate::{
    generator::{Choices, Nest, shrink},
    simulator::trials,
    support::root,
};
use libtest_mimic::{Failed, Trial};
use std::{
    collections::BTreeMap,
    env, fs,
    io::{self, Write},
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering},
    },
    thread,
    time::{Duration, Instant, SystemTime},
};
use warpbound::{
    Options, Target,
    melior::{Context, ir::Module},
    run::{Device, Error, Runner},
};

const CHIPS: [&str; 3] = ["sm_90", "gfx942", "gfx1100"];
const BATCHES: u64 = 10;
const BATCH_NESTS: u64 = 36;
const SHRINK_TIME: Duration = Duration::from_secs(10);
/// The long mode stops after this many kinds of failure.
const MOST_FAILURES: usize = 8;

enum Verdict {
    Agrees,
    /// The block or grid that it was given is refused, and it agrees without them.
    AgreesUnsized,
    /// With the first line of the reason.
    Refused(String),
    Fails(String),
}

pub fn tests() -> Vec<Trial> {
    if setting("SECONDS").or(setting("NESTS")).is_some() {
        return vec![Trial::test("differential::fuzz", fuzz)];
    }
    let batches = (0..BATCHES)
        .map(|batch| Trial::test(format!("differential::batch_{batch}"), move || run_batch(batch)));
    batches
        .chain(trials!("differential": nests_expose_a_careless_mapper, shrinking_keeps_only_the_cause))
        .collect()
}

fn setting(name: &str) -> Option<u64> {
    let text = env::var(format!("WARPBOUND_FUZZ_{name}")).ok().filter(|text| !text.is_empty())?;
    Some(text.parse().unwrap_or_else(|_| panic!("WARPBOUND_FUZZ_{name} is '{text}', which is no number")))
}

pub fn device() -> Device {
    match env::var("WARPBOUND_FUZZ_DEVICE").unwrap_or_default().as_str() {
        "" | "sim" => Device::Simulator,
        "cuda" => Device::Cuda,
        other => panic!("WARPBOUND_FUZZ_DEVICE is '{other}', which is neither sim nor cuda"),
    }
}

fn chip(seed: u64) -> &'static str {
    if device() == Device::Cuda { "sm_90" } else { CHIPS[(seed % 3) as usize] }
}

fn options(nest: &Nest, chip: &str) -> Options {
    let options = Options::new(Target::new(chip).expect("a chip"));
    nest.grid.into_iter().fold(nest.block.into_iter().fold(options, Options::block), Options::grid)
}

fn runner(nest: &Nest, options: Options) -> Runner {
    let arguments = nest.arguments.iter().map(String::as_str);
    Runner::new(options).device(device()).arguments(arguments).strict(true)
}

fn judge(context: &Context, nest: &Nest, chip: &str) -> Verdict {
    let verdict = judge_with(context, nest, options(nest, chip));
    let is_sized = nest.block.is_some() || nest.grid.is_some();
    if !is_sized || !matches!(verdict, Verdict::Refused(_)) {
        return verdict;
    }
    // The generator picks sizes blindly, so they are to blame if the nest runs without them.
    match judge_with(context, nest, Options::new(Target::new(chip).expect("a chip"))) {
        Verdict::Agrees => Verdict::AgreesUnsized,
        other => other,
    }
}

fn judge_with(context: &Context, nest: &Nest, options: Options) -> Verdict {
    let module = match warpbound::parse(context, nest.text(), "nest.mlir") {
        Ok(module) => module,
        Err(error) => return Verdict::Fails(format!("the generator is wrong: {error}")),
    };
    let runner = runner(nest, options);
    let verdict = match &nest.sequential {
        Some(sequential) => compare_with_loops(context, &runner, &module, sequential),
        None => runner.check(&module).map(|_| Verdict::Agrees),
    };
    match verdict {
        Ok(verdict) => verdict,
        Err(error @ Error::Compile(_)) if is_refusal(&error.to_string()) => {
            Verdict::Refused(error.to_string())
        }
        Err(error) => Verdict::Fails(error.to_string()),
    }
}

/// A launch of many threads has no sequential meaning of its own, so `loops` gives it one.
fn compare_with_loops(
    context: &Context,
    runner: &Runner,
    module: &Module<'_>,
    loops: &str,
) -> Result<Verdict, Error> {
    let expected = match warpbound::parse(context, loops, "loops.mlir") {
        Ok(loops) => runner.run_sequential(&loops)?,
        Err(error) => return Ok(Verdict::Fails(format!("the generator is wrong: {error}"))),
    };
    let actual = runner.run(module)?;
    if actual.arguments == expected.arguments && actual.results == expected.results {
        return Ok(Verdict::Agrees);
    }
    Ok(Verdict::Fails("the sequential meaning gives other results than the launch".into()))
}

/// Whether this is a limit that the mapper documents, and not a compiler that has gone wrong.
fn is_refusal(message: &str) -> bool {
    const REASONS: [&str; 9] = [
        "whose bounds or condition differ among blocks",
        "its mask enables only",
        "cannot be honoured",
        "would change how often the code outside the loops has its effects",
        "must wait for all blocks of the grid",
        "bytes of shared memory, above the limit",
        "is not a multiple of the",
        "a call or region needs the type",
        "a loop with no block loop around it runs in one block",
    ];
    let first = message.lines().next().unwrap_or_default();
    REASONS.iter().any(|reason| first.contains(reason))
}

/// A message without what differs from nest to nest.
fn kind_of(message: &str) -> String {
    let first = message.lines().next().unwrap_or_default();
    let text = first.split_once("error: ").map_or(first, |(_, text)| text);
    let text = text.split(" [block").next().unwrap_or_default();
    if text.contains("the sequential meaning gives") {
        return "a result differs".into();
    } else if text.starts_with("data race") {
        return "a data race".into();
    }
    let words =
        text.split(' ').map(|word| if word.contains(|c: char| c.is_ascii_digit()) { "N" } else { word });
    words.collect::<Vec<_>>().join(" ")
}

/// Shrinks a failure. Gives a file that tells what goes wrong.
fn explain(context: &Context, seed: u64, nest: Nest, mut message: String) -> String {
    let kind = kind_of(&message);
    let fails = |nest: &Nest| matches!(judge(context, nest, chip(seed)), Verdict::Fails(other) if kind_of(&other) == kind);
    let nest = shrink(nest, Instant::now() + SHRINK_TIME, fails);
    if let Verdict::Fails(smaller) = judge(context, &nest, chip(seed)) {
        message = smaller;
    }
    let message: String = message.lines().take(12).map(|line| format!("// {line}\n")).collect();
    nest.text() + &command(seed, &nest) + &message
}

/// A comment that tells how to run a nest's file.
fn command(seed: u64, nest: &Nest) -> String {
    let sizes = [("block", nest.block), ("grid", nest.grid)].into_iter();
    let sizes: String =
        sizes.filter_map(|(name, sizes)| sizes.map(|[x, y, z]| format!(" --{name} {x},{y},{z}"))).collect();
    let arguments = nest.arguments.join(",") + &sizes;
    format!("// warpbound run {seed}.mlir --chip {} --check --strict --args {arguments}\n", chip(seed))
}

fn run_batch(batch: u64) -> Result<(), Failed> {
    let (context, mut agreed) = (warpbound::context(), 0);
    for seed in batch * BATCH_NESTS..(batch + 1) * BATCH_NESTS {
        let nest = Nest::generate(Choices::seeded(seed));
        match judge(&context, &nest, chip(seed)) {
            Verdict::Agrees | Verdict::AgreesUnsized => agreed += 1,
            Verdict::Refused(_) => {}
            Verdict::Fails(message) => return Err(explain(&context, seed, nest, message).into()),
        }
    }
    assert!(agreed >= BATCH_NESTS * 2 / 3, "only {agreed} of {BATCH_NESTS} nests were not refused");
    Ok(())
}

/// The nests are worth running only if they need the mapper's barriers and its once rule.
fn nests_expose_a_careless_mapper() -> Result<(), Failed> {
    let context = warpbound::context();
    let careless: [fn(Options) -> Options; 2] =
        [|options| options.sync_after_distribute(false), |options| options.every_thread(true)];
    for change in careless {
        let mut exposed = 0;
        for seed in 0..30 {
            let nest = Nest::generate(Choices::seeded(seed));
            let module = warpbound::parse(&context, &nest.source, "nest.mlir")?;
            let result = runner(&nest, change(options(&nest, chip(seed)))).check(&module);
            exposed += u32::from(matches!(result, Err(Error::Fault(_) | Error::Mismatch(_))));
        }
        assert!(exposed >= 6, "only {exposed} of 30 nests went wrong");
    }
    Ok(())
}

fn shrinking_keeps_only_the_cause() -> Result<(), Failed> {
    let has_cause = |nest: &Nest| nest.source.contains("scf.while");
    let mut nests = (0..).map(|seed| Nest::generate(Choices::seeded(seed)));
    let large = nests.find(|nest| has_cause(nest) && nest.source.lines().count() > 200).ok_or("no nest")?;
    let small = shrink(large, Instant::now() + SHRINK_TIME, has_cause);
    assert!(has_cause(&small) && small.source.lines().count() < 45, "{}", small.source);
    Ok(())
}

#[derive(Default)]
struct Tally {
    agreed: u64,
    agreed_unsized: u64,
    refused: BTreeMap<String, Sightings>,
    failed: BTreeMap<String, Sightings>,
}

/// Of one kind of message.
struct Sightings {
    count: u64,
    first_seed: u64,
}

/// Counts a message, and tells whether it is the first of its kind.
fn count(kinds: &mut BTreeMap<String, Sightings>, message: &str, seed: u64) -> bool {
    let sightings = kinds.entry(kind_of(message)).or_insert(Sightings { count: 0, first_seed: seed });
    sightings.count += 1;
    sightings.count == 1
}

fn fuzz() -> Result<(), Failed> {
    let clock = || SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() * 1_000_000;
    let (first, start) = (setting("SEED").unwrap_or_else(clock), Instant::now());
    let (seconds, nests) = (setting("SECONDS").unwrap_or(u64::MAX), setting("NESTS").unwrap_or(u64::MAX));
    let threads = setting("THREADS").unwrap_or(thread::available_parallelism()?.get() as u64);
    let folder = root().join("fuzz-failures");
    fs::create_dir_all(&folder)?;
    let (next, tally) = (AtomicU64::new(0), Mutex::new(Tally::default()));
    let tally_now = || tally.lock().expect("no panic while counting");

    let work = |thread: u64| -> io::Result<()> {
        let (running, mut context) = (folder.join(format!("running-{thread}.mlir")), warpbound::context());
        fs::write(&running, "")?;
        for done in 1u64.. {
            let index = next.fetch_add(1, Ordering::Relaxed);
            if index >= nests
                || start.elapsed().as_secs() >= seconds
                || tally_now().failed.len() >= MOST_FAILURES
            {
                break;
            }
            // A context keeps every attribute that it has ever seen.
            if done % 500 == 0 {
                context = warpbound::context();
            }
            let seed = first.wrapping_add(index);
            let nest = Nest::generate(Choices::seeded(seed));
            fs::write(&running, nest.text() + &command(seed, &nest))?;
            match judge(&context, &nest, chip(seed)) {
                Verdict::Agrees => tally_now().agreed += 1,
                Verdict::AgreesUnsized => tally_now().agreed_unsized += 1,
                Verdict::Refused(message) => drop(count(&mut tally_now().refused, &message, seed)),
                Verdict::Fails(message) => {
                    if count(&mut tally_now().failed, &message, seed) {
                        fs::write(
                            folder.join(format!("{seed}.mlir")),
                            explain(&context, seed, nest, message),
                        )?;
                    }
                }
            }
        }
        fs::remove_file(running)
    };
    thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|thread| scope.spawn(move || work(thread))).collect();
        workers.into_iter().try_for_each(|worker| worker.join().expect("no panic in a nest"))
    })?;
    // This fails, as it should, if failures are saved there.
    drop(fs::remove_dir(&folder));

    let Tally { agreed, agreed_unsized, refused, failed } = &*tally_now();
    let others: u64 = refused.values().chain(failed.values()).map(|kind| kind.count).sum();
    let total = agreed + agreed_unsized + others;
    let share = |count: u64| format!("{count:7} {:6.2}%", 100.0 * count as f64 / total.max(1) as f64);
    let mut out = io::stdout().lock();
    writeln!(out, "\n{total} nests from seed {first} in {:.0?}\n{}  agree", start.elapsed(), share(*agreed))?;
    writeln!(out, "{}  agree without their given sizes, which are refused", share(*agreed_unsized))?;
    for (verdict, kinds) in [("refused", refused), ("FAILED", failed)] {
        for (kind, Sightings { count, first_seed }) in kinds {
            writeln!(out, "{}  {verdict}: {kind} (first: seed {first_seed})", share(*count))?;
        }
    }
    if failed.is_empty() {
        Ok(())
    } else {
        Err(format!("shrunk failures are in {}", folder.display()).into())
    }
}
