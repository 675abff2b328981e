//! `warpbound run`.

use crate::input::{Input, warn};
use anyhow::{Context, anyhow};
use std::{
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
    sync::Mutex,
    time::{Duration, Instant},
};
use warpbound::Options;
use warpbound::run::{Argument, Array, Device, Error, FaultKind, Launch, Outcome, Progress, Runner};

const TIMED_RUNS: u32 = 11;
const LAUNCHES_SHOWN: usize = 12;

#[derive(Clone, Copy, clap::ValueEnum)]
enum DeviceName {
    /// The simulator, which needs no GPU
    Sim,
    /// The first GPU of the CUDA driver
    Cuda,
}

/// What to save, and where.
#[derive(Clone)]
struct Save {
    is_result: bool,
    position: usize,
    path: PathBuf,
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Where kernels run
    #[arg(long, value_enum, default_value = "sim")]
    device: DeviceName,
    /// Compare the results with those of the source's sequential meaning
    #[arg(long)]
    check: bool,
    /// The arguments: FILE.npy, a number, a shape of random data such as 100x37, a filled one such
    /// as 100x37=0, or _ for random data of a static shape [default: all _]
    #[arg(long, value_name = "A,B,...", value_delimiter = ',', allow_hyphen_values = true)]
    args: Vec<String>,
    /// Write argument N, or result rN, to a .npy file afterwards; counts from 0
    #[arg(long, value_name = "N=FILE", value_parser = parse_save)]
    save: Vec<Save>,
    /// The function or kernel to run, if there are several
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// Chooses the random data
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Dynamic shared memory, if the entry is a kernel, which --grid and --block then launch
    #[arg(long, value_name = "BYTES", requires = "block")]
    shared_bytes: Option<u32>,
    /// Report each kernel's time on the GPU: the median of several runs after a warm-up
    #[arg(long)]
    time: bool,
    /// Also stop at an nuw, nsw, nneg, disjoint or inbounds flag that does not hold
    #[arg(long)]
    strict: bool,
    /// How far floats may differ, relative to the larger or to 1 [default: 1e-5 for f32]
    #[arg(long, requires = "check", value_parser = parse_tolerance)]
    tolerance: Option<f64>,
    /// Stop after this many loop turns, calls, accesses and waits of all threads together
    #[arg(long, value_name = "N", default_value_t = Runner::DEFAULT_MAX_STEPS)]
    max_steps: u64,
}

fn parse_save(text: &str) -> Result<Save, String> {
    let save = text.split_once('=').and_then(|(what, path)| {
        let position = what.strip_prefix('r').unwrap_or(what).parse().ok()?;
        Some(Save { is_result: what.starts_with('r'), position, path: path.into() })
    });
    save.ok_or_else(|| "expected a position and a file, such as 0=out.npy or r0=sum.npy".into())
}

fn parse_tolerance(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&tolerance| tolerance >= 0.0).ok_or("expected a number that is at least 0")
}

fn read_argument(text: &str) -> anyhow::Result<Argument> {
    if !text.ends_with(".npy") {
        return Ok(text.into());
    }
    let read = |path: &Path| Ok::<_, anyhow::Error>(Array::from_npy(&std::fs::read(path)?)?);
    Ok(read(Path::new(text.trim())).with_context(|| format!("cannot read {}", text.trim()))?.into())
}

/// A line on the terminal that appears once a run has taken a while, and goes with this.
struct ProgressLine {
    /// When to draw it next, and whether it has been drawn.
    next: Mutex<(Instant, bool)>,
}

impl ProgressLine {
    fn show(&self, Progress { steps, launches, blocks_done, blocks, .. }: Progress) {
        let Ok(mut next) = self.next.lock() else { return };
        if Instant::now() >= next.0 {
            *next = (Instant::now() + Duration::from_millis(100), true);
            let place = if blocks_done < blocks {
                format!("launch {launches}: block {blocks_done} of {blocks}")
            } else {
                "host code".into()
            };
            eprint!("\r\x1b[K{place}, {} million steps", steps / 1_000_000);
        }
    }
}

impl Drop for ProgressLine {
    fn drop(&mut self) {
        if self.next.get_mut().is_ok_and(|next| next.1) {
            eprint!("\r\x1b[K");
        }
    }
}

impl Args {
    fn runner(&self, options: Options) -> anyhow::Result<Runner> {
        let device = match self.device {
            DeviceName::Sim if self.time => {
                crate::bad_usage("--time needs --device cuda; the simulator tells nothing of speed")
            }
            DeviceName::Sim => Device::Simulator,
            DeviceName::Cuda => Device::Cuda,
        };
        let mut runner = Runner::new(options)
            .device(device)
            .arguments(self.args.iter().map(|text| read_argument(text)).collect::<Result<Vec<_>, _>>()?)
            .seed(self.seed)
            .strict(self.strict)
            .max_steps(self.max_steps)
            .dynamic_shared_bytes(self.shared_bytes.unwrap_or(0))
            .timed_runs(if self.time { TIMED_RUNS } else { 0 });
        if let Some(entry) = &self.entry {
            runner = runner.entry(entry);
        }
        if let Some(block) = self.input.block {
            runner = runner.launch(self.input.grid.unwrap_or([1; 3]), block);
        }
        if let Some(tolerance) = self.tolerance {
            runner = runner.tolerance(tolerance);
        }
        if io::stderr().is_terminal() {
            let line = ProgressLine { next: Mutex::new((Instant::now() + Duration::from_secs(1), false)) };
            runner = runner.on_progress(move |progress| line.show(progress));
        }
        Ok(runner)
    }
}

fn save(outcome: &Outcome, saves: &[Save]) -> anyhow::Result<()> {
    let arrays = saves.iter().map(|save| {
        let (arrays, what) =
            if save.is_result { (&outcome.results, "result") } else { (&outcome.arguments, "argument") };
        arrays.get(save.position).ok_or_else(|| {
            anyhow!("there is no {what} {} to save; the entry has {}", save.position, arrays.len())
        })
    });
    let contents = arrays.map(|array| array.map(Array::to_npy)).collect::<Result<Vec<_>, _>>()?;
    crate::write_all(
        &saves.iter().zip(&contents).map(|(save, bytes)| (&*save.path, &bytes[..])).collect::<Vec<_>>(),
    )
}

fn summarize(outcome: &Outcome, checked: bool) -> io::Result<()> {
    let mut out = io::stdout().lock();
    let milliseconds = |time: Duration| format!("{:.4} ms", time.as_secs_f64() * 1e3);
    write!(out, "{}", outcome.printed)?;
    for Launch { kernel, grid: [gx, gy, gz], block: [bx, by, bz], time, .. } in
        outcome.launches.iter().take(LAUNCHES_SHOWN)
    {
        let time = time.map(|time| format!(", {}", milliseconds(time))).unwrap_or_default();
        writeln!(out, "launch {kernel}: grid {gx}x{gy}x{gz}, block {bx}x{by}x{bz}{time}")?;
    }
    if outcome.launches.len() > LAUNCHES_SHOWN {
        writeln!(out, "and {} more launches", outcome.launches.len() - LAUNCHES_SHOWN)?;
    }
    if let (2.., Some(total)) =
        (outcome.launches.len(), outcome.launches.iter().map(|launch| launch.time).sum())
    {
        writeln!(out, "all kernels: {}", milliseconds(total))?;
    }
    for (what, arrays) in [("argument", &outcome.arguments), ("result", &outcome.results)] {
        arrays
            .iter()
            .enumerate()
            .try_for_each(|(position, array)| writeln!(out, "{what} {position}: {array}"))?;
    }
    if checked {
        writeln!(out, "check passed: the results agree with the sequential meaning")?;
    }
    Ok(())
}

pub fn main(args: Args) -> anyhow::Result<()> {
    args.save.iter().try_for_each(|save| args.input.protect(&save.path))?;
    let context = warpbound::context();
    let (module, options) = args.input.load(&context)?;
    let runner = args.runner(options)?;
    let result = if args.check { runner.check(&module) } else { runner.run(&module) };
    drop(runner);
    let outcome = result.map_err(|error| match &error {
        Error::Fault(fault) | Error::SequentialFault(fault) if fault.kind == FaultKind::StepLimit => {
            anyhow!("{error}\nnote: if it only needs more time, raise --max-steps")
        }
        _ => error.into(),
    })?;
    warn(&outcome.warnings);
    save(&outcome, &args.save)?;
    Ok(summarize(&outcome, args.check)?)
}
