//! Counts machine instructions and registers, through the same back end for both producers.

use crate::{
    chart::{self, Counts, Row},
    kernels::Kernel,
    process::saved,
    vendors::cost,
};
use anyhow::Result;

const CHIPS: [&str; 2] = ["sm_90", "gfx942"];

/// Ours over stock's on one chip, for each kernel that counts.
#[derive(Default)]
struct Ratios {
    /// Only of kernels without loops, where a count says something of the work done.
    instructions: Vec<f64>,
    registers: Vec<f64>,
}

pub fn report(corpus: &[Kernel]) -> Result<()> {
    println!("\nInstruction and register counts, stock → ours. These are not run times.\n");
    println!("| Kernel | sm_90 instructions | registers | gfx942 instructions | registers |");
    println!("|---|---|---|---|---|");
    let mut kernels: Vec<_> = corpus.iter().collect();
    kernels.sort_by_key(|kernel| kernel.has_loops());
    let mut ratios = CHIPS.map(|_| Ratios::default());
    let mut rows = Vec::new();
    for kernel in kernels {
        let counts = print_row(kernel, &mut ratios)?;
        if !kernel.has_loops() {
            rows.push(Row { name: &kernel.name, counts });
        }
    }
    print!("| **Geometric mean of ours / stock** |");
    for Ratios { instructions, registers } in &ratios {
        print!(" {:.2}, without loops | {:.2} |", geometric_mean(instructions), geometric_mean(registers));
    }
    let chart = saved("instructions.svg", &chart::draw(&CHIPS, &rows))?;
    println!("\n\nThe chart is {}", chart.display());
    Ok(())
}

/// Prints a kernel's costs, adds to each chip's ratios, and gives the counts to draw.
fn print_row(kernel: &Kernel, ratios: &mut [Ratios]) -> Result<Vec<Counts>> {
    print!("| {}{} |", kernel.name, if kernel.has_loops() { " (loops)" } else { "" });
    let mut counts = Vec::new();
    for (chip, ratios) in CHIPS.iter().zip(ratios) {
        let ours = cost(&kernel.lowered_by_us(chip)?, chip)?;
        let Ok(lowered) = kernel.lowered_by_stock(chip) else {
            print!(" fails → {} | fails → {} |", ours.instructions, ours.registers);
            continue;
        };
        let stock = cost(&lowered, chip)?;
        print!(" {} → {} |", stock.instructions, ours.instructions);
        print!(" {} → {} |", stock.registers, ours.registers);
        ratios.registers.push(ours.registers / stock.registers);
        if !kernel.has_loops() {
            ratios.instructions.push(ours.instructions / stock.instructions);
        }
        counts.push(Counts { stock: stock.instructions, ours: ours.instructions });
    }
    println!();
    Ok(counts)
}

fn geometric_mean(ratios: &[f64]) -> f64 {
    let logarithms: f64 = ratios.iter().map(|ratio| ratio.ln()).sum();
    (logarithms / ratios.len() as f64).exp()
}
