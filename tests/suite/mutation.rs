//! Damaged copies of the corpus must give code or an error: no bug report, signal or hang.
//! `WARPBOUND_MUTATE_SECONDS` runs for that long, from `WARPBOUND_MUTATE_SEED`.

use crate::support::{bash, files_under, root, trial};
use anyhow::{Result, ensure};
use fastrand::Rng;
use libtest_mimic::Trial;
use regex::Regex;
use std::{env, fs, time::Instant};

const NUMBERS: [&str; 14] = [
    "0",
    "1",
    "-1",
    "2",
    "33",
    "1025",
    "65536",
    "2147483647",
    "2147483648",
    "4294967296",
    "4611686018427387904",
    "9223372036854775807",
    "-9223372036854775808",
    "64",
];
/// Words that can stand for each other.
const FAMILIES: [&str; 8] = [
    r"#gpu\.(block|thread|warp|warpgroup|lane)<",
    r"<(x|y|z|linear_dim_\d)>",
    r"arith\.(addi|subi|muli|divsi|divui|remui|remsi|shli|shrui|andi|minui|maxsi|ceildivsi)",
    r"floordiv|ceildiv| mod ",
    r"%\w+",
    r"gpu\.(thread_id|block_id|block_dim|grid_dim|global_id|cluster_id)",
    r"\b(i1|i8|i32|i64|f32|f16|index)\b",
    r"memref\.alloca?\b",
];

pub fn tests() -> Vec<Trial> {
    vec![
        trial("mutation::damaged_input_is_handled", damaged_input_is_handled),
        trial("mutation::damaged_bytecode_is_handled", damaged_bytecode_is_handled),
    ]
}

fn mutate(source: &str, others: &str, patterns: &[Regex], random: &mut Rng) -> String {
    let (choice, mut lines) = (random.usize(..patterns.len() + 8), source.lines().collect::<Vec<_>>());
    let (a, b) = (random.usize(..lines.len().max(1)), random.usize(..lines.len().max(1)));
    match choice.checked_sub(4) {
        _ if lines.is_empty() => {}
        None if choice == 0 => _ = lines.remove(a),
        None if choice == 1 => lines.swap(a, b),
        None if choice == 2 => lines.insert(
            a,
            ["gpu.barrier", "simt.suspend", "simt.exit", "%made = memref.alloc() : memref<7xi16>"][b % 4],
        ),
        None => return source.chars().take(random.usize(..=source.len())).collect(),
        Some(family) => {
            // The last pattern, for numbers, takes the choices that are left.
            let pattern = &patterns[family.min(patterns.len() - 1)];
            let Some(old) = random.choice(pattern.find_iter(source).collect::<Vec<_>>()) else {
                return source.into();
            };
            let alike: Vec<_> = pattern
                .find_iter(if old.as_str().starts_with('%') { source } else { others })
                .map(|found| found.as_str())
                .collect();
            let new =
                random.choice(if family < FAMILIES.len() { &alike[..] } else { &NUMBERS }).unwrap_or(&"");
            return if random.bool() {
                source.replace(old.as_str(), new)
            } else {
                [&source[..old.start()], new, &source[old.end()..]].concat()
            };
        }
    }
    lines.join("\n")
}

fn damaged_input_is_handled() -> Result<()> {
    let number = |name| env::var(name).ok().and_then(|text| text.parse::<u64>().ok());
    let (seconds, start) = (number("WARPBOUND_MUTATE_SECONDS"), Instant::now());
    let paths = ["tests/corpus", "examples/lanes"].into_iter().flat_map(|folder| files_under(folder, "mlir"));
    let code = |path| {
        Ok(fs::read_to_string(path)?
            .lines()
            .filter(|line| !line.starts_with("//"))
            .collect::<Vec<_>>()
            .join("\n"))
    };
    let sources = paths.map(code).collect::<Result<Vec<_>>>()?;
    let (all, folder) = (sources.concat(), tempfile::tempdir()?);
    let patterns = FAMILIES
        .iter()
        .chain([&r"\b\d+"])
        .map(|pattern| Regex::new(pattern))
        .collect::<Result<Vec<_>, _>>()?;
    let (mut failures, mut tried, mut compiled) = (Vec::new(), 0, 0);
    while seconds.map_or(tried < 100, |seconds| start.elapsed().as_secs() < seconds) {
        let seed = number("WARPBOUND_MUTATE_SEED").unwrap_or(0) + tried;
        let mut random = Rng::with_seed(seed);
        let original = sources[random.usize(..sources.len())].clone();
        let source =
            (0..random.usize(1..4)).fold(original, |source, _| mutate(&source, &all, &patterns, &mut random));
        fs::write(folder.path().join("in.mlir"), &source)?;
        let command = format!(
            "warpbound {} in.mlir --chip {}",
            ["compile", "explain --svg out.svg"][random.usize(..2)],
            ["sm_90", "gfx942", "gfx1100"][random.usize(..3)]
        );
        let done = bash(&format!("timeout 300 {command}"), folder.path())?;
        let message = String::from_utf8_lossy(&done.stderr);
        if !(done.status.success()
            || (done.status.code() == Some(1)
                && message.contains("in.mlir:")
                && !message.contains("a bug in Warpbound")))
        {
            fs::create_dir_all(root().join("fuzz-failures"))?;
            fs::write(root().join(format!("fuzz-failures/mutant-{seed}.mlir")), &source)?;
            failures.push(format!(
                "mutant-{seed}: {command}: {}: {}",
                done.status,
                message.lines().next().unwrap_or_default()
            ));
        }
        (tried, compiled) = (tried + 1, compiled + u64::from(done.status.success()));
    }
    if seconds.is_some() {
        println!("{tried} mutants, of which {compiled} compiled");
    }
    ensure!(failures.is_empty(), "see fuzz-failures/:\n{}", failures.join("\n"));
    ensure!(compiled > 0 && compiled < tried, "{compiled} of {tried} mutants compiled");
    Ok(())
}

/// These are examples as bytecode with a few bytes changed, on which MLIR's reader crashes or loops.
fn damaged_bytecode_is_handled() -> Result<()> {
    for (name, complaint) in [("crashes", "crashes on it"), ("loops", "does not finish")] {
        let done = bash(&format!("warpbound-opt tests/damaged/{name}.mlirbc"), root())?;
        let message = String::from_utf8_lossy(&done.stderr);
        ensure!(done.status.code() == Some(1) && message.contains(complaint), "{}: {message}", done.status);
    }
    Ok(())
}
