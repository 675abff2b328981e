//! The corpus, and the two ways to lower it.

use crate::process::{llvm, output, saved};
use anyhow::Result;
use std::{fs, path::Path, process::Command};

#[derive(Clone)]
pub struct Kernel {
    pub name: String,
    pub source: String,
}

pub fn corpus() -> Result<Vec<Kernel>> {
    let mut kernels = Vec::new();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/corpus/kernels"))? {
        let path = entry?.path();
        kernels.push(Kernel {
            name: path.file_stem().unwrap_or_default().to_string_lossy().into(),
            source: fs::read_to_string(path)?,
        });
    }
    kernels.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(kernels)
}

pub fn our_command(chip: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_warpbound-opt"));
    command.arg(format!("--wb-lower=chip={chip}"));
    command
}

/// Stock's route for the functions that have the attribute `kind<i>` of each of `kinds`.
pub fn stock_command(kinds: &[&Kernel], chip: &str) -> Result<Command> {
    let steps = kinds.iter().enumerate().map(|(i, kernel)| {
        let sizes = |key| kernel.source.lines().find_map(|line| line.strip_prefix(key)).map(|sizes: &str| sizes.replace(' ', ", "));
        let grid = sizes("// grid: ").map(|sizes| format!("grid_dims = [{sizes}]")).unwrap_or_default();
        format!(
            "%f{i} = transform.structured.match ops{{[\"func.func\"]}} attributes{{kind{i}}} in %root : (!op) -> !op
             %l{i} = transform.gpu.map_forall_to_blocks %f{i} generate_gpu_launch {grid} : (!op) -> !op
             transform.gpu.map_nested_forall_to_threads %l{i} block_dims = [{}] : (!op) -> !op\n",
            sizes("// block: ").unwrap_or_default()
        )
    });
    let script = format!(
        "!op = !transform.any_op
         module attributes {{transform.with_named_sequence}} {{
           transform.named_sequence @__transform_main(%root: !op {{transform.readonly}}) {{ {} transform.yield }} }}",
        steps.collect::<String>()
    );
    let convert = if chip.starts_with("gfx") {
        format!("convert-gpu-to-rocdl{{chipset={chip}}}")
    } else {
        "convert-gpu-to-nvvm".into()
    };
    let mut command = llvm("mlir-opt");
    command.arg(format!(
        "--pass-pipeline=builtin.module(transform-preload-library{{transform-library-paths={}}},transform-interpreter,\
         canonicalize,cse,gpu-launch-sink-index-computations,gpu-kernel-outlining,gpu.module(expand-strided-metadata,\
         lower-affine,convert-scf-to-cf,convert-math-to-llvm,{convert},canonicalize,cse,reconcile-unrealized-casts),symbol-dce)",
        saved("script.mlir", &script)?.display()
    ));
    Ok(command)
}

impl Kernel {
    pub fn has_loops(&self) -> bool {
        self.source.contains("scf.for ")
    }

    /// The source with a suffix on its function's name, and the attribute `kind<kind>`.
    pub fn tagged(&self, suffix: usize, kind: usize) -> String {
        let renamed =
            self.source.replacen(&format!("@{}(", self.name), &format!("@{}_{suffix}(", self.name), 1);
        let (before, function) = renamed.split_at(renamed.find("func.func").unwrap_or(0));
        before.to_owned() + &function.replacen(") {", &format!(") attributes {{kind{kind}}} {{"), 1)
    }

    pub fn lowered_by_us(&self, chip: &str) -> Result<String> {
        output(our_command(chip).arg("--mlir-print-local-scope").arg(saved("kernel.mlir", &self.source)?))
    }

    /// Stock would `malloc` a workgroup buffer, so each becomes a global first, as its users do.
    pub fn lowered_by_stock(&self, chip: &str) -> Result<String> {
        let (mut globals, mut body) = (String::new(), String::new());
        for (i, line) in self.tagged(0, 0).lines().enumerate() {
            match line.split_once("memref.alloc()") {
                Some((result, ty)) => {
                    globals += &format!("memref.global \"private\" @shared{i}{ty}\n");
                    body += &format!("{result}memref.get_global @shared{i}{ty}\n");
                }
                None => body += &format!("{line}\n"),
            }
        }
        output(
            stock_command(&[self], chip)?
                .arg("--mlir-print-local-scope")
                .arg(saved("kernel.mlir", &(globals + &body))?),
        )
    }
}
