//! The ops of `nvgpu`, `nvvm`, `amdgpu` and `rocdl`. Each gets a kernel of its own, which is made from its
//! definition in ODS and from `hints.txt`.

mod hints;
mod instance;
mod ods;

use super::{
    exhaustive,
    sieve::{Source, Verdict, sift},
    table::{Depth, Table},
};
use crate::support::{bash, has_ptxas, target, trial};
use anyhow::{Context, Result, bail, ensure};
use instance::Instance;
use libtest_mimic::Trial;
use regex::Regex;
use std::fs;
use warpbound::{Target, Vendor};
use warpbound_ops::{Dialect, OpKind};

const NVIDIA_CHIPS: &[&str] = &["sm_80", "sm_90a", "sm_100a", "sm_120a"];
const AMD_CHIPS: &[&str] = &["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201", "gfx1250"];

/// The other sets of instructions, back to the oldest that CUDA 13's `ptxas` knows.
const FURTHER_CHIPS: &[&str] =
    &["sm_75", "sm_89", "sm_90", "sm_100", "sm_103a", "gfx803", "gfx900", "gfx908", "gfx1010", "gfx1030"];

/// A vendor's dialect.
#[derive(Clone, Copy)]
struct Suite {
    dialect: Dialect,
    /// Under `mlir/Dialect`.
    ods_file: &'static str,
    chips: &'static [&'static str],
    /// Stock's conversion stops at its first refusal, so a dialect that it lowers has small modules.
    kernels_in_module: usize,
}

const SUITES: [Suite; 4] = [
    Suite {
        dialect: Dialect::Nvgpu,
        ods_file: "NVGPU/IR/NVGPUOps.td",
        chips: NVIDIA_CHIPS,
        kernels_in_module: 12,
    },
    Suite {
        dialect: Dialect::Nvvm,
        ods_file: "LLVMIR/NVVMOps.td",
        chips: NVIDIA_CHIPS,
        kernels_in_module: 256,
    },
    Suite {
        dialect: Dialect::Amdgpu,
        ods_file: "AMDGPU/IR/AMDGPU.td",
        chips: AMD_CHIPS,
        kernels_in_module: 12,
    },
    Suite {
        dialect: Dialect::Rocdl,
        ods_file: "LLVMIR/ROCDLOps.td",
        chips: AMD_CHIPS,
        kernels_in_module: 256,
    },
];

pub fn tests() -> Vec<Trial> {
    let mut trials = Vec::new();
    for suite in SUITES {
        let dialect = suite.dialect.name();
        let chip = suite.usual_chip();
        trials.push(trial(format!("conformance::{dialect}_for_{chip}"), move || suite.check_only(chip)));
        trials.push(exhaustive(&format!("{dialect}_table"), move || suite.check_table()));
        for chip in suite.further_chips() {
            trials.push(exhaustive(&format!("{dialect}_for_{chip}"), move || suite.check_only(chip)));
        }
    }
    trials
}

/// Why an op has no kernel, if it should have none.
fn why_untested(kind: OpKind) -> Option<&'static str> {
    (kind == OpKind::NvgpuTmaCreateDescriptor).then_some("a host op that calls the driver")
}

impl Suite {
    fn check_table(self) -> Result<()> {
        let instances = self.instances()?;
        let mut table = Table::new(self.dialect, self.chips);
        table.leave_untested(why_untested);
        let mut problems = Vec::new();
        for &chip in self.chips {
            problems.extend(self.try_for(chip, &instances, &mut table));
        }
        ensure!(problems.is_empty(), "{}", problems.join("\n"));
        table.compare_with_page()
    }

    fn check_only(self, chip: &'static str) -> Result<()> {
        let problems = self.try_for(chip, &self.instances()?, &mut Table::new(self.dialect, self.chips));
        ensure!(problems.is_empty(), "{}", problems.join("\n"));
        Ok(())
    }

    /// The one chip of the test that is not exhaustive.
    fn usual_chip(self) -> &'static str {
        if target(self.chips[0]).is_amd() { "gfx942" } else { "sm_90a" }
    }

    fn further_chips(self) -> impl Iterator<Item = &'static str> {
        let vendor = target(self.chips[0]).vendor();
        FURTHER_CHIPS.iter().copied().filter(move |&chip| target(chip).vendor() == vendor)
    }

    fn instances(self) -> Result<Vec<Instance>> {
        let definitions = ods::definitions(self.dialect, self.ods_file)?;
        let hints = hints::read()?;
        let mut instances = Vec::new();
        for definition in definitions.iter().filter(|definition| why_untested(definition.kind).is_none()) {
            instances.extend(Instance::all_of(definition, &definitions, &hints).context(definition.kind)?);
        }
        Ok(instances)
    }

    /// Enters what a chip accepts and refuses, and returns all other outcomes.
    fn try_for(self, chip: &'static str, instances: &[Instance], table: &mut Table) -> Vec<String> {
        let target = target(chip);
        let has_assembler = target.vendor() != Vendor::Nvidia || has_ptxas();
        let mut problems = Vec::new();
        for group in instances.chunks(self.kernels_in_module) {
            let verdicts = sift(&group.iter().collect::<Vec<_>>(), write, |kernels, module| {
                let code = String::from_utf8(warpbound::compile(module, target)?.code)?;
                let mut verdicts = vec![Verdict::Accepted; kernels.len()];
                if has_assembler {
                    assemble(&code, target, &mut verdicts)?;
                }
                Ok(verdicts)
            });
            for (Instance { kind, .. }, verdict) in group.iter().zip(verdicts) {
                match verdict {
                    Verdict::Accepted | Verdict::NeedsLibrary => table.accept(*kind, Depth::Compiles, chip),
                    Verdict::Refused(_) => table.note(*kind, Depth::Compiles),
                    Verdict::Failed(message) => problems.push(format!("{kind} for {chip}: {message}")),
                }
            }
        }
        problems
    }
}

fn write(instances: &[&Instance]) -> Source {
    let mut source = Source::default();
    source.add("gpu.module @ops {");
    for (number, instance) in instances.iter().enumerate() {
        source.add_for(number..number + 1, &instance.kernel(&format!("kernel{number}")));
    }
    source.add("}");
    source
}

/// Gives code to the vendor's assembler, and fails the kernels in which that finds errors.
fn assemble(code: &str, target: Target, verdicts: &mut [Verdict]) -> Result<()> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("code"), code)?;
    let command = match target.vendor() {
        Vendor::Nvidia => format!(
            r#"PATH="${{CUDA_BIN:-}}:${{CUDA_HOME:-/usr/local/cuda}}/bin:$PATH" ptxas -O0 -arch={target} code -o out"#
        ),
        _ => format!("llvm-mc -triple={} -mcpu={target} -filetype=obj code -o out", target.triple()),
    };
    let output = bash(&command, folder.path())?;
    let complaints = String::from_utf8_lossy(&output.stderr);
    let kernel_name = Regex::new(r"\bkernel([0-9]+)[(:]")?;
    for error in Regex::new(r"code(?:, line |:)([0-9]+).*(?:error|fatal).*")?.captures_iter(&complaints) {
        let earlier_lines = code.lines().take(error[1].parse()?);
        let kernel = earlier_lines
            .filter_map(|line| kernel_name.captures(line))
            .last()
            .context(error[0].to_owned())?;
        verdicts[kernel[1].parse::<usize>()?] = Verdict::Failed(error[0].to_owned());
    }
    if !output.status.success() && verdicts.iter().all(|verdict| *verdict == Verdict::Accepted) {
        bail!("{complaints}");
    }
    Ok(())
}
