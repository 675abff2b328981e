//! Showing what a run gave, and comparing that with what was expected.

use crate::arrays::Expected;
use anyhow::{Context, Result, bail};
use std::{
    io::{self, Write},
    time::Duration,
};
use warpbound::run::{Checked, Device, Error, Expectation, Launch, Outcome, Output, Traffic};

const LAUNCHES_SHOWN: usize = 12;

/// Fails at the first difference. Otherwise gives a line for each array that was compared.
pub fn compare(outcome: &Outcome, expected: &Expected, tolerance: Option<f64>) -> Result<Vec<String>> {
    let source = &expected.source;
    let cannot_compare = || format!("cannot compare with {source}");
    let mut lines = Vec::new();
    for expectation in expected.expectations(outcome).with_context(cannot_compare)? {
        let expectation = tolerance.into_iter().fold(expectation, Expectation::tolerance);
        let needed = expectation.needed_tolerance(outcome);
        match (expectation.check(outcome), needed) {
            (Err(error @ Error::Mismatch(_)), Some(needed)) => {
                bail!("{error}\nnote: the largest difference from {source} is {needed:.1e}; see --tolerance")
            }
            (Err(error @ Error::Mismatch(_)), None) => {
                bail!("{error}\nnote: the expected data is in {source}")
            }
            (checked, _) => checked.with_context(cannot_compare)?,
        }
        let closeness = match needed {
            Some(needed) if needed > 0.0 => format!("is within {needed:.1e} of"),
            _ => "equals".into(),
        };
        lines.push(format!("expect passed: {} {closeness} its array in {source}", expectation.output()));
    }
    Ok(lines)
}

/// Writes what the program printed, its launches and its arrays.
pub fn summarize(out: &mut impl Write, outcome: &Outcome) -> io::Result<()> {
    write!(out, "{}", outcome.printed)?;
    summarize_launches(out, &outcome.launches)?;
    for (position, array) in outcome.arguments.iter().enumerate() {
        writeln!(out, "{}: {array}", Output::Argument(position))?;
    }
    for (position, array) in outcome.results.iter().enumerate() {
        writeln!(out, "{}: {array}", Output::Result(position))?;
    }
    Ok(())
}

/// Writes what passed between host and device.
pub fn summarize_traffic(out: &mut impl Write, traffic: Traffic) -> io::Result<()> {
    let Traffic { uploaded_bytes, downloaded_bytes, waits, most_device_bytes, .. } = traffic;
    let waits = if waits == 1 { "1 wait".into() } else { format!("{waits} waits") };
    writeln!(
        out,
        "traffic: {uploaded_bytes} bytes up, {downloaded_bytes} down, {waits}, at most {most_device_bytes} on the device"
    )
}

/// What a check has shown, if there was one.
pub fn verdict(outcome: &Outcome, device: Device) -> Option<String> {
    let checked = outcome.checked.as_ref()?;
    if outcome.launches.is_empty() {
        return Some("nothing was checked: the run launched no kernel, so all of it was host code".into());
    }
    let Checked::AgainstItself { reason } = checked else {
        return Some("check passed: the results agree with the sequential meaning".into());
    };
    let on_gpu = if device != Device::Simulator { "on the GPU and in the simulator, " } else { "" };
    Some(format!(
        "check passed: the results agree {on_gpu}before and after optimizing, and in two orders of threads \
         and blocks\nnote: there is no sequential meaning to compare with: {reason}"
    ))
}

fn summarize_launches(out: &mut impl Write, launches: &[Launch]) -> io::Result<()> {
    for launch in launches.iter().take(LAUNCHES_SHOWN) {
        write!(out, "launch {}: grid {}, block {}", launch.kernel, shape(launch.grid), shape(launch.block))?;
        if let Some(time) = launch.time {
            write!(out, ", {}", milliseconds(time))?;
        }
        writeln!(out)?;
    }
    if launches.len() > LAUNCHES_SHOWN {
        writeln!(out, "and {} more launches", launches.len() - LAUNCHES_SHOWN)?;
    }
    let total: Option<Duration> = launches.iter().map(|launch| launch.time).sum();
    if let Some(total) = total
        && launches.len() > 1
    {
        writeln!(out, "all kernels: {}", milliseconds(total))?;
    }
    Ok(())
}

fn shape([x, y, z]: [u64; 3]) -> String {
    format!("{x}x{y}x{z}")
}

fn milliseconds(time: Duration) -> String {
    format!("{:.4} ms", time.as_secs_f64() * 1e3)
}
