//! A manifest is enough to write a launcher from.

mod launcher;

use crate::support::{root, target, trial};
use anyhow::{Result, bail, ensure};
use launcher::{Launcher, Value, View};
use libtest_mimic::Trial;
use std::fs;
use warpbound::{
    Emit, Options,
    manifest::{Manifest, Operand, Origin, Step},
    run::{Array, Element, Runner},
};

const PROGRAM: &str = include_str!("program.mlir");

/// A reshape lies between two kernels, and an argument is returned.
const ON_TENSORS: &str = "
  func.func @main(%x: tensor<5x7xf32>, %scale: f32) -> (tensor<35xf32>, tensor<5x7xf32>) {
    %squares = arith.mulf %x, %x : tensor<5x7xf32>
    %flat = tensor.collapse_shape %squares [[0, 1]] : tensor<5x7xf32> into tensor<35xf32>
    %empty = tensor.empty() : tensor<35xf32>
    %scales = linalg.fill ins(%scale : f32) outs(%empty : tensor<35xf32>) -> tensor<35xf32>
    %scaled = arith.mulf %flat, %scales : tensor<35xf32>
    return %scaled, %x : tensor<35xf32>, tensor<5x7xf32>
  }";

pub fn tests() -> Vec<Trial> {
    vec![
        trial("manifest::launches_host_code", launches_host_code),
        trial("manifest::launches_a_tensor_program", launches_a_tensor_program),
        trial("manifest::says_what_it_cannot_describe", says_what_it_cannot_describe),
        trial("manifest::describes_tensor_maps", describes_tensor_maps),
        trial("manifest::stored_functions_still_open", stored_functions_still_open),
    ]
}

fn launches_host_code() -> Result<()> {
    let arguments = |columns: usize| -> Result<_> {
        let matrix: Vec<_> = (0..4 * columns as i32).collect();
        let floats = Array::from_bytes(Element::F16, &[3], vec![0; 6])?;
        let count = Array::scalar(3i32);
        Ok([
            Array::new(&[4, columns], &matrix)?,
            count,
            Array::scalar(1i32 << 30),
            Array::scalar(true),
            floats,
        ])
    };
    compare(PROGRAM, Options::new(target("sm_90")), &arguments(5)?)?;
    let refused = launch(PROGRAM, Options::new(target("sm_90")), &arguments(2)?);
    ensure!(refused.is_err_and(|error| error.to_string().contains("too narrow")));
    Ok(())
}

fn launches_a_tensor_program() -> Result<()> {
    let x: Vec<_> = (0..35).map(|i| i as f32).collect();
    let arguments = [Array::new(&[5, 7], &x)?, Array::scalar(-1.5f32)];
    compare(ON_TENSORS, Options::new(target("gfx942")).bare_pointers(true), &arguments)
}

/// What a call leaves: the bytes of each argument and result, and the sizes of each launch.
#[derive(Debug, PartialEq)]
struct Left {
    arrays: Vec<Vec<u8>>,
    launched: Vec<[[u64; 3]; 2]>,
}

fn compare(source: &str, options: Options, arguments: &[Array]) -> Result<()> {
    let context = warpbound::context();
    let module = warpbound::parse(&context, source, "source.mlir")?;
    let outcome = Runner::new(options.clone()).arguments(arguments.to_vec()).check(&module)?;
    let expected = Left {
        arrays: outcome
            .arguments
            .iter()
            .chain(&outcome.results)
            .map(|array| array.bytes().to_vec())
            .collect(),
        launched: outcome.launches.iter().map(|launch| [launch.grid, launch.block]).collect(),
    };
    let actual = launch(source, options, arguments)?;
    ensure!(actual == expected && !actual.launched.is_empty(), "{actual:?}\nshould be\n{expected:?}");
    Ok(())
}

/// Calls `main` by its manifest.
fn launch(source: &str, options: Options, arguments: &[Array]) -> Result<Left> {
    let context = warpbound::context();
    let module = warpbound::parse(&context, source, "source.mlir")?;
    let compiled = warpbound::compile(&module, options.clone().emit(Emit::Mlir))?;
    let json = compiled.manifest.to_json();
    ensure!(Manifest::from_json(&json)? == compiled.manifest, "the manifest reads back differently");
    let mut launcher = Launcher {
        manifest: serde_json::from_str(&json)?,
        kernels: &warpbound::parse(&context, &compiled.code, "kernels.mlir")?,
        device: Runner::new(options),
        memories: Vec::new(),
        globals: Default::default(),
        launched: Vec::new(),
    };

    let Some(main) = compiled.manifest.functions.iter().find(|function| function.name == "main") else {
        bail!("{json}")
    };
    let mut values: Vec<_> =
        main.parameters.iter().zip(arguments).map(|(ty, array)| place(&mut launcher, ty, array)).collect();
    values.extend(launcher.call("main", values.clone())?);
    let sizes =
        arguments.iter().map(|array| array.element().size()).chain(std::iter::repeat(size_of::<i32>()));
    let bytes_of = |(value, size): (&Value, usize)| match value {
        Value::View(view) => launcher.read(view),
        Value::Scalar(bits) => bits.to_le_bytes()[..size].to_vec(),
    };
    Ok(Left { arrays: values.iter().zip(sizes).map(bytes_of).collect(), launched: launcher.launched })
}

/// An argument whose type allows it gets an offset, and gaps between its elements.
fn place(launcher: &mut Launcher<'_>, mlir_type: &str, array: &Array) -> Value {
    if !mlir_type.starts_with("memref") {
        return Value::Scalar(array.bytes().iter().rev().fold(0, |word, &byte| word << 8 | i64::from(byte)));
    }
    let gap = i64::from(mlir_type.contains("offset: ?"));
    let sizes: Vec<_> = array.shape().iter().map(|&size| size as i64).collect();
    let stride = |first: usize| sizes[first..].iter().map(|size| size + gap).product::<i64>() * (1 + gap);
    let element_bytes = array.element().size();
    let memory = launcher.allocate(vec![0; (gap + stride(0)) as usize * element_bytes]);
    let strides = (1..=sizes.len()).map(stride).collect();
    let view = View { memory, shift: 0, element_bytes, offset: gap, strides, sizes };
    launcher.write(&view, array.bytes());
    Value::View(view)
}

fn describes_tensor_maps() -> Result<()> {
    let context = warpbound::context();
    let module = warpbound::parse(&context, include_str!("../libraries/tensor_map.mlir"), "tensor_map.mlir")?;
    let manifest = warpbound::compile(&module, target("sm_90"))?.manifest;
    ensure!(Manifest::from_json(&manifest.to_json())? == manifest, "the manifest reads back differently");
    let function = &manifest.functions[0];
    let Some(Step::Launch(launch)) = function.steps.last() else { bail!("{:?}", function.steps) };
    let [Operand::TensorMap(map)] = &launch.arguments[..] else { bail!("{:?}", launch.arguments) };
    let numbers = serde_json::json!([map.tensor.offset, map.tensor.strides, map.box_sizes]);
    ensure!(numbers == serde_json::json!([52, [48, 1], [8, 32]]), "{numbers}");
    ensure!([map.data_type, map.swizzle, map.l2_promotion] == [3, 3, 1], "{map:?}");
    ensure!(function.buffers[map.tensor.buffer].is_written, "{:?}", function.buffers);
    Ok(())
}

fn says_what_it_cannot_describe() -> Result<()> {
    let context = warpbound::context();
    let manifest =
        warpbound::compile(&warpbound::parse(&context, PROGRAM, "program.mlir")?, target("sm_90"))?.manifest;
    let main = &manifest.functions[1];
    let Some(Step::If { otherwise, .. }) = main.steps.last() else { bail!("{:?}", main.steps.last()) };
    let line = PROGRAM.lines().position(|line| line.contains("scf.for %i")).map(|before| before as u32 + 1);
    ensure!(otherwise[..] == [Step::Host { op: "scf.for".into(), line }], "{otherwise:?}");

    // Comparing an address is no access.
    let usages: Vec<_> =
        main.buffers[1..3].iter().map(|buffer| [buffer.is_read, buffer.is_written]).collect();
    ensure!(usages == [[true, false], [false, true]], "{usages:?}");
    ensure!(main.buffers.iter().filter(|buffer| buffer.origin == Origin::Result).count() == 1);
    Ok(())
}

/// The file is as a release wrote it for [`PROGRAM`], without its spaces.
fn stored_functions_still_open() -> Result<()> {
    let json = fs::read_to_string(root().join("tests/stored/manifest-1-functions.json"))?;
    let manifest = Manifest::from_json(&json)?;
    let [stored, written]: [serde_json::Value; 2] =
        [serde_json::from_str(&json)?, serde_json::to_value(&manifest)?];
    ensure!(stored["functions"] == written["functions"] && manifest.functions.len() == 2);
    Ok(())
}
