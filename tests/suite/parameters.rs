//! The manifest's offsets and sizes, against what the emitted code and the vendors' tools say.

use crate::support::{has_ptxas, shell, target, trial};
use anyhow::{Context, Result, ensure};
use libtest_mimic::Trial;
use regex::Regex;
use std::fs;
use warpbound::{Compiled, Emit, Options};

/// Types of the LLVM dialect, each of which becomes the middle parameter of a kernel.
const TYPES: &[&str] = &[
    "i1",
    "i4",
    "i16",
    "i24",
    "i40",
    "i100",
    "i128",
    "i200",
    "f16",
    "bf16",
    "f64",
    "!llvm.ptr",
    "!llvm.ptr<1>",
    "!llvm.ptr<3>",
    "vector<3xi1>",
    "vector<8xi1>",
    "vector<40xi1>",
    "vector<256xi1>",
    "vector<3xi4>",
    "vector<3xi24>",
    "vector<1xi8>",
    "vector<3xi8>",
    "vector<3xf16>",
    "vector<3xf32>",
    "vector<2xf64>",
    "!llvm.array<3 x i8>",
    "!llvm.array<3 x i1>",
    "!llvm.array<3 x i24>",
    "!llvm.array<2 x vector<8xi1>>",
    "!llvm.struct<(f32, f32)>",
    "!llvm.struct<(i8, i128)>",
    "!llvm.struct<(i4, f64, i16)>",
    "!llvm.struct<(ptr<3>, i8, ptr<3>)>",
    "!llvm.struct<packed (i8, i32)>",
];

/// The attributes of a pointer that stands for a value. `IN_PLACE` is the vendor's word for that.
const IN_PLACE: &[&str] = &[
    "llvm.IN_PLACE = !llvm.struct<(f64, f64, i32)>",
    "llvm.IN_PLACE = !llvm.array<3 x i8>",
    "llvm.IN_PLACE = !llvm.array<3 x i8>, llvm.align = 16 : i64",
    "llvm.IN_PLACE = f64, llvm.align = 2 : i64",
];

/// A parameter's place in the buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Place {
    offset: u64,
    bytes: u64,
}

pub fn tests() -> Vec<Trial> {
    vec![
        trial("parameters::match_the_ptx", match_the_ptx),
        trial("parameters::match_the_cubin", match_the_cubin).with_ignored_flag(!has_ptxas()),
        trial("parameters::match_the_code_object", match_the_code_object),
    ]
}

/// Each parameter as it is written, for a vendor with this pointer type and word for values in place.
fn parameters(pointer: &str, in_place: &str) -> Vec<String> {
    let pointers =
        IN_PLACE.iter().map(|attrs| format!("{pointer} {{{}}}", attrs.replace("IN_PLACE", in_place)));
    TYPES.iter().map(|&ty| ty.to_owned()).chain(pointers).collect()
}

/// Compiles a kernel for each parameter, with a byte before and after it.
fn compile(parameters: &[String], chip: &str, emit: Emit) -> Result<Compiled> {
    let mut source = String::from("gpu.module @m {\n");
    for (number, parameter) in parameters.iter().enumerate() {
        source += &format!(
            "llvm.func @k{number}(%before: i8, %x: {parameter}, %after: i8) attributes {{gpu.kernel}} {{ llvm.return }}\n"
        );
    }
    let context = warpbound::context();
    let module = warpbound::parse(&context, source + "}", "parameters.mlir")?;
    Ok(warpbound::compile(&module, Options::new(target(chip)).emit(emit))?)
}

/// Holds the manifest against `found`, which gives the places of the kernel of a name.
fn compare(
    parameters: &[String],
    compiled: &Compiled,
    found: impl Fn(&str) -> Result<Vec<Place>>,
) -> Result<()> {
    ensure!(compiled.manifest.kernels.len() == parameters.len());
    for (kernel, written) in compiled.manifest.kernels.iter().zip(parameters) {
        let all = kernel.arguments.iter().flat_map(|argument| &argument.parameters);
        let said: Vec<_> =
            all.map(|parameter| Place { offset: parameter.offset, bytes: parameter.bytes }).collect();
        let found = found(&kernel.name)?;
        ensure!(said == found, "for {written}, the manifest has {said:?} and the code {found:?}");
    }
    Ok(())
}

fn match_the_ptx() -> Result<()> {
    let parameters = parameters("!llvm.ptr", "byval");
    let compiled = compile(&parameters, "sm_90", Emit::Assembly)?;
    let ptx = str::from_utf8(&compiled.code)?;
    let declaration = Regex::new(
        r"\.param (?:\.align (?<align>\d+) )?\.[bsuf](?<bits>\d+) .*?(?<kernel>k\d+)_param_\d+(?:\[(?<length>\d+)\])?",
    )?;
    compare(&parameters, &compiled, |name| {
        let mut places = Vec::<Place>::new();
        for found in declaration.captures_iter(ptx).filter(|found| &found["kernel"] == name) {
            let number = |group| found.name(group).and_then(|digits| digits.as_str().parse::<u64>().ok());
            let element = number("bits").context("a width")? / 8;
            let end = places.last().map_or(0, |last| last.offset + last.bytes);
            let offset =
                end.checked_next_multiple_of(number("align").unwrap_or(element)).context("whole bytes")?;
            places.push(Place { offset, bytes: element * number("length").unwrap_or(1) });
        }
        Ok(places)
    })
}

fn match_the_cubin() -> Result<()> {
    /// How a kernel's record of one parameter starts: its format, its kind and its length.
    const PARAMETER_RECORD: [u8; 4] = [0x04, 0x17, 12, 0];
    /// The bits below the size in the record's last word.
    const SIZE_SHIFT: u32 = 18;
    let parameters = parameters("!llvm.ptr", "byval");
    let compiled = compile(&parameters, "sm_90", Emit::Binary)?;
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("code.cubin"), &compiled.code)?;
    let sections = shell("llvm-readelf --section-headers --wide code.cubin", folder.path())?;
    compare(&parameters, &compiled, |name| {
        let header = Regex::new(&format!(r"\.nv\.info\.{name} +\S+ +\S+ +(?<start>\S+) +(?<length>\S+)"))?;
        let found = header.captures(&sections).context("the kernel's section")?;
        let start = usize::from_str_radix(&found["start"], 16)?;
        let section = &compiled.code[start..][..usize::from_str_radix(&found["length"], 16)?];
        let mut places = Vec::new();
        for record in section.windows(16).filter(|record| record.starts_with(&PARAMETER_RECORD)) {
            let offset = u16::from_le_bytes(record[10..12].try_into()?);
            let bytes = u32::from_le_bytes(record[12..].try_into()?) >> SIZE_SHIFT;
            places.push(Place { offset: offset.into(), bytes: bytes.into() });
        }
        places.sort_by_key(|place| place.offset);
        Ok(places)
    })
}

fn match_the_code_object() -> Result<()> {
    let parameters = parameters("!llvm.ptr<4>", "byref");
    let compiled = compile(&parameters, "gfx942", Emit::Assembly)?;
    let (_, metadata) = str::from_utf8(&compiled.code)?.split_once("amdhsa.kernels:").context("metadata")?;
    let argument =
        Regex::new(r"\.offset: +(?<offset>\d+)\s+(?:\.pointee_align: +\d+\s+)?\.size: +(?<bytes>\d+)")?;
    compare(&parameters, &compiled, |name| {
        let mut kernels = metadata.split(".args:");
        let kernel =
            kernels.find(|text| text.contains(&format!(" {name}.kd"))).context("the kernel's metadata")?;
        let places = argument.captures_iter(kernel);
        places
            .map(|found| Ok(Place { offset: found["offset"].parse()?, bytes: found["bytes"].parse()? }))
            .collect()
    })
}
