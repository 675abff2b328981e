//! The corpus, and the two ways to lower it.

use crate::{
    process::{llvm, output, saved},
    vendors::toolchain,
};
use anyhow::Result;
use std::{fs, path::Path, process::Command};

/// A function of mapped loops. Comments in its source give the sizes that stock must be told.
#[derive(Clone)]
pub struct Kernel {
    pub name: String,
    pub source: String,
}

/// All kernels, by name.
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

/// Our whole way to assembly.
pub fn our_command_to_assembly(chip: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_warpbound"));
    command.args(["compile", "--chip", chip]);
    command
}

/// Stock's route for the functions that have the attribute `kind<i>` of each of `kinds`.
pub fn stock_command(kinds: &[&Kernel], chip: &str) -> Result<Command> {
    stock_command_with(kinds, chip, "")
}

/// [`stock_command`], and on to PTX.
pub fn stock_command_to_ptx(kinds: &[&Kernel], chip: &str) -> Result<Command> {
    let passes =
        format!(",nvvm-attach-target{{chip={chip} features=+ptx80 O=3}},gpu-module-to-binary{{format=isa}}");
    stock_command_with(kinds, chip, &passes)
}

fn stock_command_with(kinds: &[&Kernel], chip: &str, last_passes: &str) -> Result<Command> {
    let script = saved("script.mlir", &stock_script(kinds))?;
    let conversion = toolchain(chip)?.conversion(chip);
    let mut command = llvm("mlir-opt");
    command.arg(format!(
        "--pass-pipeline=builtin.module(\
         transform-preload-library{{transform-library-paths={}}},transform-interpreter,\
         canonicalize,cse,gpu-launch-sink-index-computations,gpu-kernel-outlining,\
         gpu.module(expand-strided-metadata,lower-affine,convert-scf-to-cf,convert-math-to-llvm,\
         {conversion},canonicalize,cse,reconcile-unrealized-casts),symbol-dce{last_passes})",
        script.display()
    ));
    Ok(command)
}

/// The script that maps each kind of kernel.
fn stock_script(kinds: &[&Kernel]) -> String {
    let mut steps = String::new();
    for (i, kernel) in kinds.iter().enumerate() {
        let grid = kernel.sizes("grid").map(|sizes| format!("grid_dims = [{sizes}]")).unwrap_or_default();
        let block = kernel.sizes("block").unwrap_or_default();
        steps += &format!(
            "%f{i} = transform.structured.match ops{{[\"func.func\"]}} attributes{{kind{i}}} in %root : (!op) -> !op
             %l{i} = transform.gpu.map_forall_to_blocks %f{i} generate_gpu_launch {grid} : (!op) -> !op
             transform.gpu.map_nested_forall_to_threads %l{i} block_dims = [{block}] : (!op) -> !op\n"
        );
    }
    format!(
        "!op = !transform.any_op
         module attributes {{transform.with_named_sequence}} {{
           transform.named_sequence @__transform_main(%root: !op {{transform.readonly}}) {{ {steps} transform.yield }} }}"
    )
}

impl Kernel {
    /// The sizes in a comment such as `// block: 128 1 1`, with commas between.
    fn sizes(&self, level: &str) -> Option<String> {
        let start = format!("// {level}: ");
        let sizes = self.source.lines().find_map(|line| line.strip_prefix(&start))?;
        Some(sizes.replace(' ', ", "))
    }

    /// Whether it has sequential loops.
    pub fn has_loops(&self) -> bool {
        self.source.contains("scf.for ")
    }

    /// The source with a suffix on its function's name, and the attribute `kind<kind>`.
    pub fn tagged(&self, suffix: usize, kind: usize) -> String {
        let name = &self.name;
        let renamed = self.source.replacen(&format!("@{name}("), &format!("@{name}_{suffix}("), 1);
        let (before, function) = renamed.split_at(renamed.find("func.func").unwrap_or(0));
        before.to_owned() + &function.replacen(") {", &format!(") attributes {{kind{kind}}} {{"), 1)
    }

    pub fn lowered_by_us(&self, chip: &str) -> Result<String> {
        output(our_command(chip).arg("--mlir-print-local-scope").arg(saved("kernel.mlir", &self.source)?))
    }

    /// Stock would `malloc` a workgroup buffer, so each becomes a global first, as its users do.
    pub fn lowered_by_stock(&self, chip: &str) -> Result<String> {
        let mut globals = String::new();
        let mut body = String::new();
        for (i, line) in self.tagged(0, 0).lines().enumerate() {
            match line.split_once("memref.alloc()") {
                Some((result, ty)) => {
                    globals += &format!("memref.global \"private\" @shared{i}{ty}\n");
                    body += &format!("{result}memref.get_global @shared{i}{ty}\n");
                }
                None => body += &format!("{line}\n"),
            }
        }
        let input = saved("kernel.mlir", &(globals + &body))?;
        output(stock_command(&[self], chip)?.arg("--mlir-print-local-scope").arg(input))
    }
}
