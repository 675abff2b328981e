//! Wall time and memory of the whole tool, from reading the file to writing the result.

use crate::{
    kernels::{Kernel, our_command, our_command_to_assembly, stock_command, stock_command_to_ptx},
    process::{median, peak_mebibytes, saved, scratch, seconds},
    sources::{
        call_chain, elementwise_chain, long_kernel, many_kernels, network, shared_stages, updates, view_chain,
    },
};
use anyhow::Result;
use std::process::Command;

const CHIP: &str = "sm_90";

/// How many times larger the second size of a growing source is.
const GROWTH: usize = 10;

pub fn report(corpus: &[Kernel]) -> Result<()> {
    println!("\nCompile time for {CHIP}.\n\n| Module | Stock | Ours | Ours / stock |\n|---|---|---|---|");
    let kinds = comparable(corpus);
    Race { label: "1 kernel", kernels: 1, runs: 21, end: End::Lowered }.print_row(&kinds)?;
    Race { label: "1000 kernels", kernels: 1000, runs: 5, end: End::Lowered }.print_row(&kinds)?;
    Race { label: "200 kernels, to PTX", kernels: 200, runs: 5, end: End::Ptx }.print_row(&kinds)
}

/// One module to time with both tools.
struct Race {
    label: &'static str,
    kernels: usize,
    runs: usize,
    end: End,
}

/// What both tools write.
enum End {
    Lowered,
    Ptx,
}

impl Race {
    fn print_row(&self, kinds: &[&Kernel]) -> Result<()> {
        let kinds = &kinds[..kinds.len().min(self.kernels)];
        let source = many_kernels(kinds, self.kernels);
        let (stock, ours) = match self.end {
            End::Lowered => (stock_command(kinds, CHIP)?, our_command(CHIP)),
            End::Ptx => (stock_command_to_ptx(kinds, CHIP)?, our_command_to_assembly(CHIP)),
        };
        let mut stock = on(stock, &source)?;
        let mut ours = on(ours, &source)?;
        // They take turns, so that a change in the machine's load falls on both.
        let mut stock_times = Vec::new();
        let mut our_times = Vec::new();
        for _ in 0..self.runs {
            stock_times.push(seconds(&mut stock)?);
            our_times.push(seconds(&mut ours)?);
        }
        let stock = median(stock_times);
        let ours = median(our_times);
        println!("| {} | {stock:.3} s | {ours:.3} s | {:.2} |", self.label, ours / stock);
        Ok(())
    }
}

pub fn report_growth(corpus: &[Kernel]) -> Result<()> {
    println!("\nGrowth of compile time, and peak memory at the larger size.\n");
    println!("| Module | Our time | Growth | Our memory | Stock's | Ours / stock |");
    println!("|---|---|---|---|---|---|");
    let kinds = comparable(corpus);
    let long = long_kernel(0);
    let sources = [
        Growing {
            what: "kernels",
            count: 1000,
            chip: CHIP,
            source: &|count| many_kernels(&kinds, count),
            kinds: &kinds,
        },
        Growing {
            what: "ops in one kernel",
            count: 10_000,
            chip: CHIP,
            source: &|count| long_kernel(count).tagged(0, 0),
            kinds: &[&long],
        },
        Growing {
            what: "functions in a call chain",
            count: 1000,
            chip: "gfx942",
            source: &call_chain,
            kinds: &[],
        },
    ];
    for growing in sources {
        growing.print_row()?;
    }
    Ok(())
}

/// A source to time at two sizes.
struct Growing<'s> {
    /// What there are more of.
    what: &'static str,
    /// How many at the smaller size.
    count: usize,
    chip: &'static str,
    source: &'s dyn Fn(usize) -> String,
    /// The kernels that stock's script must map.
    kinds: &'s [&'s Kernel],
}

impl Growing<'_> {
    fn print_row(&self) -> Result<()> {
        let Self { what, count, chip, .. } = *self;
        let large_count = GROWTH * count;
        let large_source = (self.source)(large_count);
        let small = self.our_seconds(&(self.source)(count))?;
        let large = self.our_seconds(&large_source)?;
        let ours = peak_mebibytes(&mut on(our_command(chip), &large_source)?)?;
        let stock = peak_mebibytes(&mut on(stock_command(self.kinds, chip)?, &large_source)?)?;
        print!("| {count} → {large_count} {what} | {small:.2} → {large:.2} s | {:.1} |", large / small);
        println!(" {ours:.0} MiB | {stock:.0} MiB | {:.2} |", ours / stock);
        Ok(())
    }

    fn our_seconds(&self, source: &str) -> Result<f64> {
        median_seconds(on(our_command(self.chip), source)?)
    }
}

pub fn report_graphs() -> Result<()> {
    const COUNTS: [usize; 3] = [100, 1000, 10_000];
    println!("\nCompile time of linalg graphs, all the way to PTX.\n");
    println!("| Graph | 100 ops | 1,000 | 10,000 | Growth of the last tenfold |\n|---|---|---|---|---|");
    let graphs =
        [("Layers of a network", network as fn(usize) -> String), ("Elementwise chain", elementwise_chain)];
    for (what, source) in graphs {
        let seconds_for = |count| median_seconds(on(our_command_to_assembly(CHIP), &source(count))?);
        let [small, medium, large] = COUNTS.map(seconds_for);
        let (small, medium, large) = (small?, medium?, large?);
        println!("| {what} | {small:.2} s | {medium:.2} s | {large:.2} s | {:.1} |", large / medium);
    }
    Ok(())
}

pub fn report_large_kernels() -> Result<()> {
    println!("\nGrowth of compile time, all the way to assembly.\n");
    println!("| One kernel of | sm_90 | Growth | gfx942 | Growth |\n|---|---|---|---|---|");
    print_large_kernel("views, each of the one before", view_chain)?;
    print_large_kernel("updates in place", updates)?;
    print_large_kernel("shared buffers", shared_stages)
}

fn print_large_kernel(what: &str, source: fn(usize) -> String) -> Result<()> {
    const COUNT: usize = 100;
    print!("| {COUNT} → {} {what} |", GROWTH * COUNT);
    for chip in ["sm_90", "gfx942"] {
        let seconds_for = |count| median_seconds(on(our_command_to_assembly(chip), &source(count))?);
        let small = seconds_for(COUNT)?;
        let large = seconds_for(GROWTH * COUNT)?;
        print!(" {small:.2} → {large:.2} s | {:.1} |", large / small);
    }
    println!();
    Ok(())
}

fn median_seconds(mut command: Command) -> Result<f64> {
    const RUNS: usize = 3;
    let times = (0..RUNS).map(|_| seconds(&mut command)).collect::<Result<_>>()?;
    Ok(median(times))
}

/// The kernels that stock lowers as they are.
fn comparable(corpus: &[Kernel]) -> Vec<&Kernel> {
    let needs_help =
        |kernel: &Kernel| kernel.source.contains("workgroup") || kernel.source.contains("math.absf");
    corpus.iter().filter(|kernel| !needs_help(kernel)).collect()
}

/// Makes a command read this source from a file, and write to another.
fn on(mut command: Command, source: &str) -> Result<Command> {
    command.arg(saved("input.mlir", source)?).arg("-o").arg(scratch("output.mlir"));
    Ok(command)
}
