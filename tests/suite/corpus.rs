//! The corpus against its headers: `refused`, `has` and `lacks` lines, and binaries for each kernel.
//! The simulator's tests run the files that have none of those.

use crate::support::{files_under, has_ptxas, shell, trial};
use anyhow::{Context, Result, ensure};
use libtest_mimic::Trial;
use regex::Regex;
use std::{fs, path::Path};
use warpbound::{Emit, ErrorKind, Options, Target};

pub fn tests() -> Vec<Trial> {
    let name = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let mut tests = Vec::new();
    for path in ["bounds", "lanes"]
        .into_iter()
        .flat_map(|folder| files_under(&format!("tests/corpus/cases/{folder}"), "mlir"))
    {
        tests.push(trial(format!("corpus::{}", name(&path)), move || holds(&fs::read_to_string(path)?)));
    }
    for (chip, is_ignored) in [("gfx942", false), ("sm_90", !has_ptxas())] {
        tests.push(
            trial(format!("corpus::binaries_for_{chip}"), move || binaries(chip))
                .with_ignored_flag(is_ignored),
        );
    }
    tests.push(trial("corpus::stock_scripts", stock_scripts));
    tests
}

fn header<'s>(source: &'s str, key: &str) -> Vec<&'s str> {
    source
        .lines()
        .filter_map(|line| line.strip_prefix("// ")?.strip_prefix(key)?.strip_prefix(": "))
        .collect()
}

/// The device module of lowered text as LLVM IR, before any optimization.
fn translated(lowered: &str) -> Result<String> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("lowered.mlir"), lowered)?;
    shell(
        "mlir-opt --mlir-print-local-scope lowered.mlir | sed -n '/^  gpu.module/,/^  }/p' | sed '1d;$d' | mlir-translate --mlir-to-llvmir",
        folder.path(),
    )
}

fn holds(source: &str) -> Result<()> {
    let context = warpbound::context();
    let module = warpbound::parse(&context, source, "case.mlir")?;
    for chip in header(source, "chips").first().unwrap_or(&"sm_90 gfx942 gfx1100").split(' ') {
        let text = |emit| -> Result<String> {
            Ok(String::from_utf8(
                warpbound::compile(&module, Options::new(Target::new(chip)?).emit(emit))?.code,
            )?)
        };
        if let Some(words) = header(source, "refused").first() {
            let error = warpbound::compile(&module, Target::new(chip)?).err().context("it was accepted")?;
            ensure!(error.kind() == ErrorKind::Refused && error.position().is_some(), "{error:?}");
            ensure!(words.split(' ').all(|word| error.to_string().contains(word)), "{chip}: {error}");
            continue;
        }
        text(Emit::Assembly)?;
        for (prefix, ir) in [("", translated(&text(Emit::Mlir)?)?), ("opt-", text(Emit::Llvm)?)] {
            for (key, is_wanted) in [("has", true), ("lacks", false)] {
                for pattern in header(source, &format!("{prefix}{key}")) {
                    ensure!(
                        Regex::new(pattern)?.is_match(&ir) == is_wanted,
                        "{chip}: {prefix}{key}: {pattern}\n{ir}"
                    );
                }
            }
        }
    }
    Ok(())
}

fn binaries(chip: &str) -> Result<()> {
    let context = warpbound::context();
    for path in files_under("tests/corpus/kernels", "mlir") {
        let module = warpbound::parse(&context, fs::read(&path)?, &path.to_string_lossy())?;
        let compiled = warpbound::compile(&module, Options::new(Target::new(chip)?).emit(Emit::Binary))?;
        let name = compiled.manifest.kernels[0].name.as_bytes();
        ensure!(
            compiled.code.starts_with(b"\x7fELF")
                && compiled.code.windows(name.len()).any(|window| window == name),
            "{}",
            path.display()
        );
    }
    Ok(())
}

/// Maps each kernel by stock's ops, with the sizes that its header gives them.
fn stock_scripts() -> Result<()> {
    let context = warpbound::context();
    for path in files_under("tests/corpus/kernels", "mlir") {
        let source = fs::read_to_string(&path)?;
        let dims = |key| {
            header(&source, key)
                .first()
                .map(|sizes| format!("{key}_dims = [{}]", sizes.replace(' ', ", ")))
                .unwrap_or_default()
        };
        let script = format!(
            "!op = !transform.any_op
             module attributes {{transform.with_named_sequence}} {{
               transform.named_sequence @__transform_main(%root: !op {{transform.readonly}}) {{
                 %f = transform.structured.match ops{{[\"func.func\"]}} in %root : (!op) -> !op
                 %l = transform.gpu.map_forall_to_blocks %f generate_gpu_launch {} : (!op) -> !op
                 transform.gpu.map_nested_forall_to_threads %l {} : (!op) -> !op
                 transform.yield }} }}",
            dims("grid"),
            dims("block")
        );
        let (mut module, runner) = (
            warpbound::parse(&context, &source, "kernel.mlir")?,
            warpbound::run::Runner::new(Target::new("gfx1100")?),
        );
        let expected = runner.run_sequential(&module)?;
        warpbound::apply_transform(&mut module, &warpbound::parse(&context, script, "script.mlir")?)?;
        ensure!(
            !module.as_operation().to_string().contains("scf.forall"),
            "a loop is left in {}",
            path.display()
        );
        ensure!(
            runner.run(&module)?.arguments == expected.arguments,
            "{} computes something else",
            path.display()
        );
    }
    Ok(())
}
