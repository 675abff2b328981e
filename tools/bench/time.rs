//! Wall time and memory of the whole tool, from reading the file to writing the result.

use crate::{
    kernels::{Kernel, our_command, stock_command},
    process::{median, peak_mebibytes, saved, scratch, seconds},
};
use anyhow::Result;
use std::process::Command;

const CHIP: &str = "sm_90";

/// The kernels that stock lowers as they are.
fn comparable(corpus: &[Kernel]) -> Vec<&Kernel> {
    corpus
        .iter()
        .filter(|kernel| !kernel.source.contains("workgroup") && !kernel.source.contains("math.absf"))
        .collect()
}

fn many_kernels(kinds: &[&Kernel], count: usize) -> String {
    (0..count).map(|i| kinds[i % kinds.len()].tagged(i, i % kinds.len())).collect()
}

/// One kernel of `count` ops: index math, a load and a store, over and over.
fn long_kernel(count: usize) -> Kernel {
    let step = |i: usize| {
        format!(
            "%i{i} = affine.apply affine_map<(d0, d1) -> ((d0 * 128 + d1 + {i}) mod 4000)>(%b, %t)
             %v{i} = memref.load %in[%i{i}] : memref<4000xf32>
             %s{} = arith.addf %s{i}, %v{i} : f32
             memref.store %s{0}, %out[%b, %t] : memref<64x128xf32>\n",
            i + 1
        )
    };
    let source = format!(
        "// block: 128 1 1
         func.func @long(%in: memref<4000xf32>, %out: memref<64x128xf32>, %s0: f32) {{
           scf.forall (%b) in (64) {{ scf.forall (%t) in (128) {{\n{}}} {{mapping = [#gpu.thread<x>]}} }} {{mapping = [#gpu.block<x>]}}
           return }}",
        (0..count / 4).map(step).collect::<String>()
    );
    Kernel { name: "long".into(), source }
}

/// A kernel, and `count` private functions of which each calls the next.
fn call_chain(count: usize) -> String {
    let link = |i: usize| {
        format!(
            "func.func private @f{i}() -> index {{ %r = func.call @f{}() : () -> index  return %r : index }}\n",
            i + 1
        )
    };
    format!(
        "gpu.module @chain {{\n{}func.func private @f{count}() -> index {{ %r = gpu.thread_id y  return %r : index }}
         gpu.func @k(%out: memref<index>) kernel attributes {{known_block_size = array<i32: 32, 4, 1>}} {{
           %r = func.call @f0() : () -> index  memref.store %r, %out[] : memref<index>  gpu.return }} }}",
        (0..count).map(link).collect::<String>()
    )
}

fn on(mut command: Command, source: &str) -> Result<Command> {
    command.arg(saved("input.mlir", source)?).arg("-o").arg(scratch("output.mlir"));
    Ok(command)
}

pub fn report(corpus: &[Kernel]) -> Result<()> {
    println!("\nCompile time for {CHIP}.\n\n| Module | Stock | Ours | Ours / stock |\n|---|---|---|---|");
    for (count, runs) in [(1, 21), (1000, 5)] {
        let kinds: Vec<_> = comparable(corpus).into_iter().take(count).collect();
        let source = many_kernels(&kinds, count);
        let (mut stock, mut ours) =
            (on(stock_command(&kinds, CHIP)?, &source)?, on(our_command(CHIP), &source)?);
        let pairs =
            (0..runs).map(|_| Ok([seconds(&mut stock)?, seconds(&mut ours)?])).collect::<Result<Vec<_>>>()?;
        let [stock, ours] = [0, 1].map(|side| median(pairs.iter().map(|pair| pair[side]).collect()));
        println!(
            "| {count} kernel{} | {stock:.3} s | {ours:.3} s | {:.2} |",
            if count > 1 { "s" } else { "" },
            ours / stock
        );
    }
    Ok(())
}

pub fn report_growth(corpus: &[Kernel]) -> Result<()> {
    println!("\nGrowth of compile time, and peak memory at the larger size.\n");
    println!(
        "| Module | Our time | Growth | Our memory | Stock's | Ours / stock |\n|---|---|---|---|---|---|"
    );
    let (kinds, long) = (comparable(corpus), long_kernel(0));
    type Source<'s> = &'s dyn Fn(usize) -> String;
    let shapes: [(&str, usize, &str, Source<'_>, &[&Kernel]); 3] = [
        ("kernels", 1000, CHIP, &|count| many_kernels(&kinds, count), &kinds),
        ("ops in one kernel", 10_000, CHIP, &|count| long_kernel(count).tagged(0, 0), &[&long]),
        ("functions in a call chain", 1000, "gfx942", &call_chain, &[]),
    ];
    for (name, count, chip, source, kinds) in shapes {
        let time = |count| {
            let mut command = on(our_command(chip), &source(count))?;
            (0..3).map(|_| seconds(&mut command)).collect::<Result<_>>().map(median)
        };
        let (small, large, source) = (time(count)?, time(10 * count)?, source(10 * count));
        let ours = peak_mebibytes(&mut on(our_command(chip), &source)?)?;
        let stock = peak_mebibytes(&mut on(stock_command(kinds, chip)?, &source)?)?;
        println!(
            "| {count} → {} {name} | {small:.2} → {large:.2} s | {:.1} | {ours:.0} MiB | {stock:.0} MiB | {:.2} |",
            10 * count,
            large / small,
            ours / stock
        );
    }
    Ok(())
}
