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
    let runner = Runner::new(target).profile(true).launch([1; 3], [64, 1, 1]).arguments(["32768xi8"; 2]);
    for seed in 0..KERNELS {
        let source = kernel(target, &mut fastrand::Rng::with_seed(seed));
        let module = warpbound::parse(&context, &source, "widths.mlir")?;
        let code = String::from_utf8(warpbound::compile(&module, Options::new(target))?.code)?;
        let emitted = if target.is_amd() { census_of_amdgcn(&code)? } else { census_of_ptx(&code)? };

        let profile = runner.run(&module)?.profile.expect("a profile");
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

/// Straight code in which each thread copies some neighbouring elements to shared memory, and then another
/// thread's to the result. It does so by single elements or by vectors, of which it states the alignment.
/// It is in LLVM's dialect, so that only the back end merges and splits its accesses.
fn kernel(target: Target, random: &mut fastrand::Rng) -> String {
    let [dialect, thread_id, barrier] = if target.is_amd() {
        ["rocdl", "workitem.id.x", "barrier"]
    } else {
        ["nvvm", "read.ptx.sreg.tid.x", "barrier0"]
    };
    let element_bytes = 1 << random.u32(0..4);
    let element = format!("i{}", 8 * element_bytes);
    let length = [1, 1, 2, 4, 8][random.usize(..5)];
    let piece = if length == 1 { element } else { format!("vector<{length}x{element}>") };
    let piece_bytes = length * element_bytes;
    let pieces = random.u32(1..=4);
    let row_alignment = element_bytes << random.u32(0..4);
    // An odd multiple, so that no pass can find more alignment than is stated.
    let row_bytes = ((pieces * piece_bytes).div_ceil(row_alignment) | 1) * row_alignment;

    let copy = |from: &str, from_space: u32, to: &str, to_space: u32| {
        let mut loads = String::new();
        let mut stores = String::new();
        for start in (0..pieces).map(|index| index * piece_bytes) {
            let aligned = format!("{{alignment = {}}}", 1 << (row_alignment | start).trailing_zeros());
            let step = |row: &str, space: u32| {
                let pointer = format!("!llvm.ptr<{space}>");
                format!(
                    "%{row}{start} = llvm.getelementptr inbounds %{row}[{start}] : ({pointer}) -> {pointer}, i8"
                )
            };
            let value = format!("%of_{from}{start}");
            _ = writeln!(loads, "{}", step(from, from_space));
            _ = writeln!(
                loads,
                "{value} = llvm.load %{from}{start} {aligned} : !llvm.ptr<{from_space}> -> {piece}"
            );
            _ = writeln!(stores, "{}", step(to, to_space));
            _ = writeln!(
                stores,
                "llvm.store {value}, %{to}{start} {aligned} : {piece}, !llvm.ptr<{to_space}>"
            );
        }
        loads + &stores
    };
    format!(
        "!row = !llvm.array<{row_bytes} x i8>
         gpu.module @m {{
           llvm.mlir.global internal @rows() {{addr_space = 3 : i32, alignment = {row_alignment}}} : !llvm.array<64 x !row>
           llvm.func @copy(%in: !llvm.ptr<1>, %out: !llvm.ptr<1>) attributes {{gpu.kernel, {dialect}.kernel}} {{
             %i = {dialect}.{thread_id} : i32
             %last = llvm.mlir.constant(63 : i32) : i32
             %j = llvm.sub %last, %i : i32
             %rows = llvm.mlir.addressof @rows : !llvm.ptr<3>
             %source = llvm.getelementptr inbounds %in[%i] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, !row
             %own = llvm.getelementptr inbounds %rows[%i] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, !row
             %other = llvm.getelementptr inbounds %rows[%j] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, !row
             %target = llvm.getelementptr inbounds %out[%i] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, !row
             {}
             {dialect}.{barrier}
             {}
             llvm.return
           }}
         }}",
        copy("source", 1, "own", 3),
        copy("other", 3, "target", 1),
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
