//! Generates the typed views, builders and enums from MLIR's own ODS files.
//!
//! `read` turns TableGen records into the plain data of `model`. The `write_*` modules turn that
//! into Rust, one file for each dialect, which calls the hand-written `src/support`.

mod model;
mod read;
mod write_builders;
mod write_enums;
mod write_kinds;
mod write_views;

use anyhow::{Context, Result};
use model::Dialect;
use std::{env, fmt::Write, fs, path::PathBuf};

/// A dialect, and the files that define its ops.
struct Source {
    dialect: &'static str,
    files: &'static [&'static str],
}

const fn source(dialect: &'static str, files: &'static [&'static str]) -> Source {
    Source { dialect, files }
}

/// The dialects that get views. Each costs build time, so list only those that some pass looks at.
const SOURCES: &[Source] = &[
    source("affine", &["mlir/Dialect/Affine/IR/AffineOps.td"]),
    source("amdgpu", &["mlir/Dialect/AMDGPU/IR/AMDGPU.td"]),
    source("arith", &["mlir/Dialect/Arith/IR/ArithOps.td"]),
    source("async", &["mlir/Dialect/Async/IR/AsyncOps.td"]),
    source("bufferization", &["mlir/Dialect/Bufferization/IR/BufferizationOps.td"]),
    source("builtin", &["mlir/IR/BuiltinOps.td"]),
    source("cf", &["mlir/Dialect/ControlFlow/IR/ControlFlowOps.td"]),
    source("complex", &["mlir/Dialect/Complex/IR/ComplexOps.td"]),
    source("func", &["mlir/Dialect/Func/IR/FuncOps.td"]),
    source("gpu", &["mlir/Dialect/GPU/IR/GPUOps.td"]),
    source("index", &["mlir/Dialect/Index/IR/IndexOps.td"]),
    source(
        "linalg",
        &[
            "mlir/Dialect/Linalg/IR/LinalgOps.td",
            "mlir/Dialect/Linalg/IR/LinalgRelayoutOps.td",
            "mlir/Dialect/Linalg/IR/LinalgStructuredOps.td",
        ],
    ),
    source("llvm", &["mlir/Dialect/LLVMIR/LLVMOps.td", "mlir/Dialect/LLVMIR/LLVMIntrinsicOps.td"]),
    source("math", &["mlir/Dialect/Math/IR/MathOps.td"]),
    source("memref", &["mlir/Dialect/MemRef/IR/MemRefOps.td"]),
    source("nvgpu", &["mlir/Dialect/NVGPU/IR/NVGPUOps.td"]),
    source("nvvm", &["mlir/Dialect/LLVMIR/NVVMOps.td"]),
    source("rocdl", &["mlir/Dialect/LLVMIR/ROCDLOps.td"]),
    source("scf", &["mlir/Dialect/SCF/IR/SCFOps.td"]),
    source("simt", &["Simt.td"]),
    source("tensor", &["mlir/Dialect/Tensor/IR/TensorOps.td"]),
    source(
        "transform",
        &[
            "mlir/Dialect/Transform/IR/TransformOps.td",
            "mlir/Dialect/GPU/TransformOps/GPUTransformOps.td",
            "Transform.td",
        ],
    ),
    source("ub", &["mlir/Dialect/UB/IR/UBOps.td"]),
    source("vector", &["mlir/Dialect/Vector/IR/VectorOps.td"]),
];

fn main() -> Result<()> {
    let own_ods = env::var("DEP_WARPBOUND_DIALECTS_ODS")?;
    println!("cargo::rerun-if-changed={own_ods}");
    let stock_ods = warpbound_build::Mlir::find().include.display().to_string();

    let mut dialects = Vec::new();
    for source in SOURCES {
        let dialect = read::dialect(source, &[&stock_ods, &own_ods]);
        dialects.push(dialect.with_context(|| format!("reading the ODS of {}", source.dialect))?);
    }

    let out = PathBuf::from(env::var("OUT_DIR")?);
    for dialect in &dialects {
        fs::write(out.join(format!("{}.rs", dialect.name)), module(dialect)?)?;
    }
    fs::write(out.join("dialects.rs"), module_list(&dialects)?)?;
    fs::write(out.join("kinds.rs"), write_kinds::all(&dialects)?)?;
    Ok(())
}

fn module(dialect: &Dialect) -> Result<String> {
    let mut code = String::new();
    for definition in &dialect.enums {
        write_enums::definition(&mut code, definition)?;
    }
    for op in &dialect.ops {
        write_views::view(&mut code, op)?;
        write_builders::builder(&mut code, op)?;
    }
    Ok(code)
}

fn module_list(dialects: &[Dialect]) -> Result<String> {
    let mut code = String::new();
    for Dialect { name, .. } in dialects {
        writeln!(
            code,
            r#"/// The ops and enums of the `{name}` dialect.
#[allow(missing_docs, non_camel_case_types, unused_imports, clippy::all)]
pub mod r#{name} {{
    use crate::{{OpKind, support::*}};
    use warpbound_ir::{{Attr, Block, Builder, Context, Op, Region, Type, Use, Value}};
    include!(concat!(env!("OUT_DIR"), "/{name}.rs"));
}}"#
        )?;
    }
    Ok(code)
}
