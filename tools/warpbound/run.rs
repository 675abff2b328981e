//! `warpbound run`.

use crate::{
    arrays::{Expected, OutputFile, Source, read_arguments},
    common::complain,
    files::protect,
    input::{Input, Loaded, warn},
    outcome::{compare, summarize, summarize_traffic, verdict},
    progress::ProgressLine,
    save::{Destination, destinations, save},
};
use anyhow::Result;
use std::{
    io::{self, IsTerminal, Write},
    process::ExitCode,
};
use warpbound::{
    Options,
    run::{Device, Error, FaultKind, Runner},
};

const TIMED_RUNS: u32 = 11;

#[derive(Clone, Copy, clap::ValueEnum)]
enum DeviceName {
    /// The simulator, which needs no GPU
    Sim,
    /// The first GPU of the CUDA driver
    Cuda,
    /// The first GPU of HIP
    Hip,
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Where kernels run
    #[arg(long, value_enum, default_value = "sim")]
    device: DeviceName,
    /// Compare the results with those of the source's sequential meaning; if it has none, with those
    /// of the unoptimized code and of another order of blocks and threads
    #[arg(long)]
    check: bool,
    /// The arguments: FILE.npy, all of FILE.npz, FILE.npz:NAME, a number, a shape of random data such
    /// as 100x37, a filled one such as 100x37=0, _ for random data of a static shape, or @N for the
    /// memory of argument N [default: all _]
    #[arg(long, value_name = "A,B,...", value_delimiter = ',', allow_hyphen_values = true)]
    args: Vec<String>,
    /// Write the results to a .npy or .npz file afterwards; or only argument N or result rN, from 0
    #[arg(long, value_name = "[N=]FILE")]
    save: Vec<OutputFile>,
    /// Compare the results with FILE.npy, FILE.npz or FILE.npz:NAME; or only argument N or result rN
    #[arg(long, value_name = "[N=]FILE")]
    expect: Vec<OutputFile>,
    /// Chooses the random data
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Dynamic shared memory, if the entry is a kernel, which --grid and --block then launch
    #[arg(long, value_name = "BYTES", requires = "block")]
    shared_bytes: Option<u32>,
    /// Report each kernel's time on the GPU: the median of several runs after a warm-up
    #[arg(long)]
    time: bool,
    /// Report the bytes that are copied each way, the waits, and the most device memory in use
    #[arg(long)]
    traffic: bool,
    /// Report each source line's accesses and their width, coalescing, bank conflicts, divergence and
    /// idle lanes, and name the worst line
    #[arg(long)]
    profile: bool,
    /// Also stop at an nuw, nsw, nneg, disjoint or inbounds flag that does not hold
    #[arg(long)]
    strict: bool,
    /// Simulate without looking for races, and on all cores
    #[arg(long)]
    fast: bool,
    /// How far floats may differ for --check and --expect, relative to the larger or to 1 [default: 1e-5 for f32]
    #[arg(long, value_parser = parse_tolerance)]
    tolerance: Option<f64>,
    /// Stop after this many loop turns, calls, accesses and waits of all threads together
    /// [default: a billion, and more for large buffers]
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,
}

pub fn main(args: Args) -> Result<ExitCode> {
    let destinations = destinations(&args.save)?;
    args.protect_inputs(&destinations)?;
    let expected = args.expect.iter().map(Expected::read).collect::<Result<Vec<_>>>()?;
    let context = warpbound::internal::context_for_parsing();
    let Loaded { module, options } = args.input.load_for(&context, args.device())?;
    let runner = args.runner(options)?;
    let result = if args.check { runner.check(&module) } else { runner.run(&module) };
    // This wipes the line of progress, before anything else is printed.
    drop(runner);
    if let Err(Error::Fault(fault) | Error::SequentialFault(fault)) = &result {
        // The fault is worth reporting even if this cannot be written.
        let mut out = io::stdout().lock();
        _ = write!(out, "{}", fault.printed).and_then(|()| out.flush());
    }
    let outcome = match result {
        Ok(outcome) => outcome,
        Err(error) if is_step_limit(&error) => {
            complain(format_args!("{error}\nnote: if it only needs more time, raise --max-steps"));
            return Ok(ExitCode::FAILURE);
        }
        Err(error) => return Err(error.into()),
    };

    warn(&outcome.warnings);
    let mut verdicts = Vec::from_iter(verdict(&outcome, args.device()));
    for expected in &expected {
        verdicts.extend(compare(&outcome, expected, args.tolerance)?);
    }
    save(&outcome, &destinations)?;
    let mut out = io::stdout().lock();
    summarize(&mut out, &outcome)?;
    if args.traffic {
        summarize_traffic(&mut out, outcome.traffic)?;
    }
    if let Some(profile) = &outcome.profile {
        write!(out, "{profile}")?;
    }
    for verdict in verdicts {
        writeln!(out, "{verdict}")?;
    }
    Ok(ExitCode::SUCCESS)
}

impl Args {
    /// Refuses to save over the source, an argument or the expected data.
    fn protect_inputs(&self, destinations: &[Destination]) -> Result<()> {
        let mut sources: Vec<_> = self.args.iter().filter_map(|text| Source::of_argument(text)).collect();
        sources.extend(self.expect.iter().map(|expected| Source::new(&expected.file)));
        for Destination { path, .. } in destinations {
            self.input.protect(path)?;
            sources.iter().try_for_each(|source| protect(&source.path, path))?;
        }
        Ok(())
    }

    fn runner(&self, options: Options) -> Result<Runner> {
        let mut runner = Runner::new(options)
            .device(self.device())
            .seed(self.seed)
            .strict(self.strict)
            .fast(self.fast)
            .profile(self.profile)
            .dynamic_shared_bytes(self.shared_bytes.unwrap_or(0));
        for text in &self.args {
            runner = runner.arguments(read_arguments(text)?);
        }
        if let Some(steps) = self.max_steps {
            runner = runner.max_steps(steps);
        }
        if self.time {
            runner = runner.timed_runs(TIMED_RUNS);
        }
        if let Some(entry) = &self.input.flags.entry {
            runner = runner.entry(entry);
        }
        if let Some(block) = self.input.flags.block {
            runner = runner.launch(self.input.flags.grid.unwrap_or([1; 3]), block);
        }
        if let Some(tolerance) = self.tolerance {
            runner = runner.tolerance(tolerance);
        }
        if io::stderr().is_terminal() {
            let line = ProgressLine::start();
            runner = runner.on_progress(move |progress| line.show(progress));
        }
        Ok(runner)
    }

    fn device(&self) -> Device {
        match self.device {
            DeviceName::Sim if self.time => {
                crate::bad_usage("--time needs --device cuda or hip; the simulator tells nothing of speed")
            }
            DeviceName::Cuda | DeviceName::Hip if self.traffic => crate::bad_usage(
                "--traffic is counted by the simulator, whose copies are those of a GPU: drop --device",
            ),
            DeviceName::Cuda | DeviceName::Hip if self.profile => {
                crate::bad_usage("--profile is counted by the simulator: drop --device")
            }
            DeviceName::Sim => Device::Simulator,
            DeviceName::Cuda => Device::Cuda,
            DeviceName::Hip => Device::Hip,
        }
    }
}

fn is_step_limit(error: &Error) -> bool {
    matches!(error, Error::Fault(fault) | Error::SequentialFault(fault) if fault.kind == FaultKind::StepLimit)
}

fn parse_tolerance(text: &str) -> Result<f64, &'static str> {
    match text.parse() {
        Ok(tolerance) if tolerance >= 0.0 => Ok(tolerance),
        _ => Err("expected a number that is at least 0"),
    }
}
