//! `warpbound run`.

use crate::{
    common::complain,
    input::{Input, Loaded, warn},
    outcome::{Save, check_distinct, save, summarize, verdict},
    progress::ProgressLine,
};
use anyhow::{Context, Result, ensure};
use std::{
    fs,
    io::{self, IsTerminal, Write},
    process::ExitCode,
};
use warpbound::{
    Options,
    run::{Argument, Array, Device, Error, FaultKind, Runner},
};

const TIMED_RUNS: u32 = 11;
/// How a zip file begins, and so a `.npz`.
const ARCHIVE_MAGIC: &[u8] = b"PK";

#[derive(Clone, Copy, clap::ValueEnum)]
enum DeviceName {
    /// The simulator, which needs no GPU
    Sim,
    /// The first GPU of the CUDA driver
    Cuda,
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
    /// The arguments: FILE.npy, a number, a shape of random data such as 100x37, a filled one such
    /// as 100x37=0, or _ for random data of a static shape [default: all _]
    #[arg(long, value_name = "A,B,...", value_delimiter = ',', allow_hyphen_values = true)]
    args: Vec<String>,
    /// Write argument N, or result rN, to a .npy file afterwards; counts from 0
    #[arg(long, value_name = "N=FILE")]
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
    /// How far floats may differ between two runs, relative to the larger or to 1 [default: 1e-5 for f32]
    #[arg(long, value_parser = parse_tolerance)]
    tolerance: Option<f64>,
    /// Stop after this many loop turns, calls, accesses and waits of all threads together
    /// [default: a billion, and more for large buffers]
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,
}

pub fn main(args: Args) -> Result<ExitCode> {
    for save in &args.save {
        args.input.protect(&save.path)?;
    }
    check_distinct(&args.save)?;
    let context = warpbound::context();
    let Loaded { module, options } = args.input.load(&context)?;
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
    save(&outcome, &args.save)?;
    let mut out = io::stdout().lock();
    summarize(&mut out, &outcome)?;
    if let Some(verdict) = verdict(&outcome, args.device()) {
        writeln!(out, "{verdict}")?;
    }
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn runner(&self, options: Options) -> Result<Runner> {
        let mut runner = Runner::new(options)
            .device(self.device())
            .seed(self.seed)
            .strict(self.strict)
            .dynamic_shared_bytes(self.shared_bytes.unwrap_or(0));
        for text in &self.args {
            runner = runner.argument(read_argument(text)?);
        }
        if let Some(steps) = self.max_steps {
            runner = runner.max_steps(steps);
        }
        if self.time {
            runner = runner.timed_runs(TIMED_RUNS);
        }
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
            let line = ProgressLine::start();
            runner = runner.on_progress(move |progress| line.show(progress));
        }
        Ok(runner)
    }

    fn device(&self) -> Device {
        match self.device {
            DeviceName::Sim if self.time => {
                crate::bad_usage("--time needs --device cuda; the simulator tells nothing of speed")
            }
            DeviceName::Sim => Device::Simulator,
            DeviceName::Cuda => Device::Cuda,
        }
    }
}

fn is_step_limit(error: &Error) -> bool {
    matches!(error, Error::Fault(fault) | Error::SequentialFault(fault) if fault.kind == FaultKind::StepLimit)
}

/// The library reads every form of argument but a file.
fn read_argument(text: &str) -> Result<Argument> {
    let path = text.trim();
    if !names_file(path) {
        return Ok(text.into());
    }
    let array = read_array(path).with_context(|| format!("cannot read {path}"))?;
    Ok(array.into())
}

/// No number or shape has a folder, or an extension that starts with a letter other than `e`.
fn names_file(text: &str) -> bool {
    let starts_word =
        |extension: &str| extension.starts_with(|c: char| c.is_ascii_alphabetic() && !"eE".contains(c));
    text.contains('/') || text.rsplit_once('.').is_some_and(|(_, extension)| starts_word(extension))
}

fn read_array(path: &str) -> Result<Array> {
    let contents = fs::read(path)?;
    ensure!(
        !contents.starts_with(ARCHIVE_MAGIC),
        "it is an archive, and only .npy files are read; write each array with numpy.save"
    );
    Ok(Array::from_npy(&contents)?)
}

fn parse_tolerance(text: &str) -> Result<f64, &'static str> {
    match text.parse() {
        Ok(tolerance) if tolerance >= 0.0 => Ok(tolerance),
        _ => Err("expected a number that is at least 0"),
    }
}
