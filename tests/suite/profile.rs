//! The widths that a profile reports, against those of the instructions that the back ends emit.
//! `tests/files/profile` has the other counts.

use crate::support::{target, trial};
use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use regex::Regex;
use std::{collections::BTreeMap, fmt::Write};
use warpbound::{
    Options, Target,
    run::{AccessKind, MemoryKind, Runner},
};

const CHIPS: [&str; 3] = ["sm_90", "gfx942", "gfx1100"];
const KERNELS: u64 = 24;

pub fn tests() -> Vec<Trial> {
    let test =
        |chip| trial(format!("profile::widths_are_those_of_{chip}"), move || compare_widths(target(chip)));
    CHIPS.map(test).into()
}

/// How many accesses of each sort a thread makes.
type Census = BTreeMap<Sort, u64>;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Sort {
    memory: MemoryKind,
    kind: AccessKind,
    width: u32,
}

fn compare_widths(target: Target) -> Result<()> {
    let context = warpbound::context();
    for seed in 0..KERNELS {
        let source = kernel(&mut fastrand::Rng::with_seed(seed));
        let module = warpbound::parse(&context, &source, "widths.mlir")?;
        let code = String::from_utf8(warpbound::compile(&module, &Options::new(target))?.code)?;
        let emitted = if target.is_amd() { census_of_amdgcn(&code)? } else { census_of_ptx(&code)? };

        let profile = Runner::new(target).profile(true).run(&module)?.profile.expect("a profile");
        let kernel = &profile.kernels[0];
        let mut profiled = Census::new();
        for access in kernel.lines.iter().flat_map(|line| &line.accesses) {
            let sort = Sort { memory: access.memory, kind: access.kind, width: access.width };
            *profiled.entry(sort).or_default() += access.requests / kernel.warps;
        }
        ensure!(profiled == emitted, "the profile has {profiled:?}, but the code {emitted:?}\n{source}");
    }
    Ok(())
}

/// Straight code in which each thread copies some neighbouring elements to shared memory, and then its
/// neighbour's to the result. It does so by single elements or by vectors, of which it states the alignment.
fn kernel(random: &mut fastrand::Rng) -> String {
    let bytes = 1 << random.u32(0..4);
    let element = format!("i{}", 8 * bytes);
    let length = [1, 1, 2, 4, 8][random.usize(..5)];
    let pieces = random.u32(1..=4);
    let row = (length * pieces).next_power_of_two();
    let row_alignment = (bytes << random.u32(0..4)).min(row * bytes);
    let global = format!("memref<64x{row}x{element}>");
    let shared = format!("memref<64x{row}x{element}, #gpu.address_space<workgroup>>");

    let copy = |from: &str, from_type: &str, to: &str, to_type: &str| {
        let mut loads = String::new();
        let mut stores = String::new();
        for piece in 0..pieces {
            let start = piece * length;
            let alignment = 1 << (row_alignment | (start * bytes)).trailing_zeros();
            let rest = format!("{{alignment = {alignment}}}");
            let vector = format!("vector<{length}x{element}>");
            _ = writeln!(loads, "%c{piece} = arith.constant {start} : index");
            _ = writeln!(loads, "%v{piece} = vector.load {from}, %c{piece}] {rest} : {from_type}, {vector}");
            _ = writeln!(stores, "vector.store %v{piece}, {to}, %c{piece}] {rest} : {to_type}, {vector}");
        }
        loads + &stores
    };
    format!(
        "func.func @copy(%in: {global}, %out: {global}) {{
           scf.forall (%block) in (1) {{
             %shared = memref.alloc() {{alignment = {row_alignment}}} : {shared}
             scf.forall (%i) in (64) {{
               {}
             }} {{mapping = [#gpu.thread<x>]}}
             scf.forall (%i) in (64) {{
               %other = affine.apply affine_map<(i) -> (63 - i)>(%i)
               {}
             }} {{mapping = [#gpu.thread<x>]}}
           }} {{mapping = [#gpu.block<x>]}}
           return
         }}",
        copy("%in[%i", &global, "%shared[%i", &shared),
        copy("%shared[%other", &shared, "%out[%i", &global),
    )
}

/// Such as `ld.global.nc.v4.b32`.
fn census_of_ptx(code: &str) -> Result<Census> {
    let mut census = Census::new();
    for found in
        Regex::new(r"\b(ld|st)\.(global|shared)(?:\.nc)?(?:\.v(\d))?\.[bfsu](\d+)")?.captures_iter(code)
    {
        let memory = if &found[2] == "global" { MemoryKind::Global } else { MemoryKind::Shared };
        let kind = if &found[1] == "ld" { AccessKind::Load } else { AccessKind::Store };
        let length: u32 = found.get(3).map_or("1", |length| length.as_str()).parse()?;
        *census.entry(Sort { memory, kind, width: length * found[4].parse::<u32>()? / 8 }).or_default() += 1;
    }
    Ok(census)
}

/// Such as `global_load_dwordx4` or `ds_store_b64`. One like `ds_read2_b32` is two accesses.
fn census_of_amdgcn(code: &str) -> Result<Census> {
    let pattern =
        r"\b(global|ds)_(load|read|store|write)(2|_2addr)?(?:st64|_stride64)?_(?:d16_)?(?:hi_)?([a-z]+)(\d*)";
    let mut census = Census::new();
    for found in Regex::new(pattern)?.captures_iter(code) {
        let memory = if &found[1] == "global" { MemoryKind::Global } else { MemoryKind::Shared };
        let kind = if matches!(&found[2], "load" | "read") { AccessKind::Load } else { AccessKind::Store };
        let width = match &found[4] {
            "byte" | "ubyte" | "sbyte" => 1,
            "short" | "ushort" | "sshort" => 2,
            "dword" => 4,
            "dwordx" => 4 * found[5].parse::<u32>()?,
            _ => found[5].parse::<u32>()? / 8,
        };
        *census.entry(Sort { memory, kind, width }).or_default() +=
            if found.get(3).is_some() { 2 } else { 1 };
    }
    Ok(census)
}
