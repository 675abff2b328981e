//! Each vendor's way through stock MLIR, and from there to a count of instructions and registers.

use crate::process::{cuda, llvm, output, saved, scratch};
use anyhow::{Context, Result};
use warpbound::{Target, Vendor};

/// What a kernel takes.
#[derive(Clone, Copy)]
pub struct Cost {
    pub instructions: f64,
    pub registers: f64,
}

/// The tools of one vendor.
pub trait Toolchain {
    /// Stock's pass from the `gpu` dialect to the vendor's.
    fn conversion(&self, chip: &str) -> String;

    /// The flags that `opt` and `llc` need besides the chip.
    fn llvm_flags(&self) -> &'static [&'static str];

    /// The cost of the one kernel in what `llc` wrote.
    fn count(&self, assembly: &str, chip: &str) -> Result<Cost>;
}

pub fn toolchain(chip: &str) -> Result<&'static dyn Toolchain> {
    Ok(match Target::new(chip)?.vendor() {
        Vendor::Amd => &Amd,
        _ => &Nvidia,
    })
}

/// The cost of a lowered module's one kernel.
pub fn cost(lowered: &str, chip: &str) -> Result<Cost> {
    let toolchain = toolchain(chip)?;
    let run = |tool, ir: &str, flags: &[&str]| {
        let mut command = llvm(tool);
        command.arg("-O3").args(toolchain.llvm_flags()).arg(format!("-mcpu={chip}")).args(flags);
        output(command.arg(saved("stage.ll", ir)?).args(["-o", "-"]))
    };
    let device = saved("device.mlir", &device_code(lowered))?;
    let ir = output(llvm("mlir-translate").arg("--mlir-to-llvmir").arg(device))?;
    let optimized = run("opt", &ir, &["-S"])?;
    let assembly = run("llc", &optimized, &[])?;
    toolchain.count(&assembly, chip)
}

/// The text inside the first device module.
fn device_code(lowered: &str) -> String {
    let from_start = lowered.lines().skip_while(|line| !line.starts_with("  gpu.module"));
    let inside: Vec<_> = from_start.skip(1).take_while(|line| *line != "  }").collect();
    inside.join("\n")
}

fn number_after(text: &str, key: &str) -> Result<f64> {
    let digits = text.split_once(key).and_then(|(_, rest)| rest.split_whitespace().next());
    Ok(digits.with_context(|| format!("no {key} in the listing"))?.parse()?)
}

struct Nvidia;

impl Toolchain for Nvidia {
    fn conversion(&self, _: &str) -> String {
        "convert-gpu-to-nvvm".into()
    }

    fn llvm_flags(&self) -> &'static [&'static str] {
        &["-mtriple=nvptx64-nvidia-cuda", "-mattr=+ptx80"]
    }

    fn count(&self, assembly: &str, chip: &str) -> Result<Cost> {
        let ptx = saved("kernel.ptx", assembly)?;
        let cubin = scratch("kernel.cubin");
        output(cuda("ptxas").arg(format!("-arch={chip}")).arg(ptx).arg("-o").arg(&cubin))?;
        let listing = output(cuda("nvdisasm").arg("-c").arg(&cubin))?;
        let usage = output(cuda("cuobjdump").arg("-res-usage").arg(&cubin))?;
        // Every kernel is followed by padding and one branch to itself.
        let is_instruction = |line: &&str| line.trim_start().starts_with("/*") && line.contains(';');
        let instructions =
            listing.lines().filter(is_instruction).filter(|line| !line.contains("NOP")).count() - 1;
        Ok(Cost { instructions: instructions as f64, registers: number_after(&usage, "REG:")? })
    }
}

struct Amd;

impl Toolchain for Amd {
    fn conversion(&self, chip: &str) -> String {
        format!("convert-gpu-to-rocdl{{chipset={chip}}}")
    }

    fn llvm_flags(&self) -> &'static [&'static str] {
        &["-mtriple=amdgcn-amd-amdhsa"]
    }

    fn count(&self, assembly: &str, _: &str) -> Result<Cost> {
        const INSTRUCTIONS: &[&str] = &["s_", "v_", "ds_", "global_", "flat_", "buffer_", "scratch_"];
        const WAITS_AND_PADDING: &[&str] = &["s_waitcnt", "s_nop", "s_delay_alu", "s_clause", "s_code_end"];
        let is_work = |line: &&str| {
            let is_one_of =
                |prefixes: &[&str]| prefixes.iter().any(|prefix| line.trim_start().starts_with(prefix));
            line.starts_with('\t') && is_one_of(INSTRUCTIONS) && !is_one_of(WAITS_AND_PADDING)
        };
        let instructions = assembly.lines().filter(is_work).count();
        Ok(Cost { instructions: instructions as f64, registers: number_after(assembly, ".vgpr_count:")? })
    }
}
