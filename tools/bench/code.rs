//! Counts machine instructions and registers, through the same back end for both producers.

use crate::{
    chart,
    kernels::Kernel,
    process::{cuda, llvm, output, saved, scratch},
};
use anyhow::{Context, Result};

#[derive(Clone, Copy)]
struct Cost {
    instructions: f64,
    registers: f64,
}

fn number_after(text: &str, key: &str) -> Result<f64> {
    let digits = text.split_once(key).and_then(|(_, rest)| rest.split_whitespace().next());
    Ok(digits.with_context(|| format!("no {key} in the listing"))?.parse()?)
}

fn cost(lowered: &str, chip: &str) -> Result<Cost> {
    let device = lowered
        .lines()
        .skip_while(|line| !line.starts_with("  gpu.module"))
        .skip(1)
        .take_while(|line| *line != "  }");
    let ir = output(
        llvm("mlir-translate")
            .arg("--mlir-to-llvmir")
            .arg(saved("device.mlir", &device.collect::<Vec<_>>().join("\n"))?),
    )?;
    let is_amd = chip.starts_with("gfx");
    let flags = if is_amd {
        "-O3 -mtriple=amdgcn-amd-amdhsa"
    } else {
        "-O3 -mtriple=nvptx64-nvidia-cuda -mattr=+ptx80"
    };
    let stage = |tool, text: &str, more: &[&str]| {
        output(
            llvm(tool)
                .args(flags.split(' '))
                .arg(format!("-mcpu={chip}"))
                .args(more)
                .arg(saved("stage.ll", text)?)
                .args(["-o", "-"]),
        )
    };
    let assembly = stage("llc", &stage("opt", &ir, &["-S"])?, &[])?;
    if is_amd {
        let starts = |line: &str, prefixes: &str| {
            prefixes.split(' ').any(|prefix| line.trim_start().starts_with(prefix))
        };
        let is_work = |line: &&str| {
            line.starts_with('\t')
                && starts(line, "s_ v_ ds_ global_ flat_ buffer_ scratch_")
                && !starts(line, "s_waitcnt s_nop s_delay_alu s_clause s_code_end")
        };
        return Ok(Cost {
            instructions: assembly.lines().filter(is_work).count() as f64,
            registers: number_after(&assembly, ".vgpr_count:")?,
        });
    }
    let cubin = scratch("kernel.cubin");
    output(
        cuda("ptxas").arg(format!("-arch={chip}")).arg(saved("kernel.ptx", &assembly)?).arg("-o").arg(&cubin),
    )?;
    let listing = output(cuda("nvdisasm").arg("-c").arg(&cubin))?;
    // Every kernel is followed by padding and one branch to itself.
    let instructions = listing
        .lines()
        .filter(|line| line.trim_start().starts_with("/*") && line.contains(';') && !line.contains("NOP"))
        .count()
        - 1;
    Ok(Cost {
        instructions: instructions as f64,
        registers: number_after(&output(cuda("cuobjdump").arg("-res-usage").arg(&cubin))?, "REG:")?,
    })
}

fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

pub fn report(corpus: &[Kernel]) -> Result<()> {
    const CHIPS: [&str; 2] = ["sm_90", "gfx942"];
    println!("\nInstruction and register counts, stock → ours. These are not run times.\n");
    println!(
        "| Kernel | sm_90 instructions | registers | gfx942 instructions | registers |\n|---|---|---|---|---|"
    );
    let (mut bars, mut registers) = (Vec::new(), [Vec::new(), Vec::new()]);
    for kernel in [false, true]
        .iter()
        .flat_map(|&has_loops| corpus.iter().filter(move |kernel| kernel.has_loops() == has_loops))
    {
        print!("| {}{} |", kernel.name, if kernel.has_loops() { " (loops)" } else { "" });
        let mut counts = Vec::new();
        for (chip, registers) in CHIPS.iter().zip(&mut registers) {
            let ours = cost(&kernel.lowered_by_us(chip)?, chip)?;
            let Ok(stock) = kernel.lowered_by_stock(chip) else {
                print!(" fails → {} | fails → {} |", ours.instructions, ours.registers);
                continue;
            };
            let stock = cost(&stock, chip)?;
            print!(
                " {} → {} | {} → {} |",
                stock.instructions, ours.instructions, stock.registers, ours.registers
            );
            registers.push(ours.registers / stock.registers);
            counts.push([stock.instructions, ours.instructions]);
        }
        println!();
        bars.extend((!kernel.has_loops()).then_some((kernel.name.as_str(), counts)));
    }
    print!("| **Geometric mean of ours / stock** |");
    for (i, registers) in registers.iter().enumerate() {
        let ratios: Vec<_> = bars.iter().map(|bar| bar.1[i][1] / bar.1[i][0]).collect();
        print!(" {:.2}, without loops | {:.2} |", geometric_mean(&ratios), geometric_mean(registers));
    }
    println!("\n\nThe chart is {}", saved("instructions.svg", &chart::draw(&CHIPS, &bars))?.display());
    Ok(())
}
