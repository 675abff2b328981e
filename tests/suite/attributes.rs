//! AMDGPU attributes against LLVM's own attributor, on generated call graphs.

use crate::support::{shell, trial};
use anyhow::{Result, ensure};
use fastrand::Rng;
use libtest_mimic::Trial;
use regex::Regex;
use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

const GRAPHS: usize = 60;
const FUNCTIONS: usize = 6;

pub fn tests() -> Vec<Trial> {
    let test = |chip: &'static str, version: u64| {
        trial(format!("attributes::{chip}_v{version}"), move || agree(chip, version))
    };
    ["gfx803", "gfx942"].into_iter().flat_map(|chip| [4, 5, 6].map(|version| test(chip, version))).collect()
}

/// One use of a hidden input, with `%u` for a fresh name.
fn usage(random: &mut Rng, graph: usize) -> String {
    let pick = |random: &mut Rng, choices: &[&str]| choices[random.usize(..choices.len())].to_owned();
    let (axis, offset) = (
        pick(random, &["x", "y", "z"]),
        [0, 20, 24, 30, 32, 40, 48, 76, 80, 88, 96, 104, 112, 196, 200, 208][random.usize(..16)],
    );
    let implicit = "%u = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()";
    match random.usize(..17) {
        0..3 => format!(
            "call i32 @llvm.amdgcn.{}.id.{axis}()",
            pick(random, &["workitem", "workgroup", "cluster"])
        ),
        3 => format!(
            "call ptr addrspace(4) @llvm.amdgcn.{}.ptr()",
            pick(random, &["dispatch", "queue", "kernarg.segment"])
        ),
        4 => pick(
            random,
            &[
                "call i64 @llvm.amdgcn.dispatch.id()",
                "call i32 @llvm.amdgcn.lds.kernel.id()",
                "call void @llvm.amdgcn.s.barrier()",
            ],
        ),
        5..8 => format!(
            "{implicit}\n%u.at = getelementptr i8, ptr addrspace(4) %u, i64 {offset}\nload {}, ptr addrspace(4) %u.at",
            pick(random, &["i16", "i64", "<4 x i32>"])
        ),
        8 => format!(
            "{implicit}\n{}",
            pick(
                random,
                &[
                    "store ptr addrspace(4) %u, ptr %p",
                    "%u.at = getelementptr i8, ptr addrspace(4) %u, i64 %n\nload i8, ptr addrspace(4) %u.at"
                ]
            )
        ),
        9 => format!(
            "{implicit}\n%u.at = getelementptr i8, ptr addrspace(4) %u, i64 {offset}\ncall void @read{graph}(ptr addrspace(4) %u.at)"
        ),
        10 => pick(
            random,
            &[
                "call void @llvm.debugtrap()",
                "call i1 @llvm.amdgcn.is.shared(ptr %p)",
                "call i1 @llvm.amdgcn.is.private(ptr %p)",
            ],
        ),
        11 => format!(
            "%u = load ptr addrspace({0}), ptr %p\n%u.flat = addrspacecast ptr addrspace({0}) %u to ptr\nstore ptr %u.flat, ptr %p",
            pick(random, &["1", "3", "5"])
        ),
        12 => pick(
            random,
            &[
                "store i32 0, ptr addrspace(3) @shared",
                "store i32 0, ptr addrspacecast (ptr addrspace(3) @shared to ptr)",
            ],
        ),
        13 => format!("call void @{}()", pick(random, &["unknown", "promising", "promising"])),
        14 if random.bool() => "call void %p()".into(),
        _ => "call void asm sideeffect \"s_nop 0\", \"\"()".into(),
    }
}

/// Two kernels and some functions that call each other at random.
fn graph(random: &mut Rng, graph: usize) -> String {
    let mut ir = format!(
        "define void @read{graph}(ptr addrspace(4) %p) {{\nload i32, ptr addrspace(4) %p\nret void\n}}\n"
    );
    for i in 0..FUNCTIONS {
        let (mut kind, mut attributes) =
            (["internal", "internal", "internal", "", "weak"][random.usize(..5)], String::new());
        if i < 2 {
            let (least, groups) = (random.u32(1..=64), random.u32(1..9));
            let facts = [
                format!("\"amdgpu-flat-work-group-size\"=\"{least},{}\"", least * 4),
                format!("\"amdgpu-max-num-workgroups\"=\"{groups},2,{groups}\""),
                "\"uniform-work-group-size\"=\"true\"".into(),
            ];
            (kind, attributes) = (
                "amdgpu_kernel",
                facts.into_iter().filter(|_| random.usize(..4) > 0).collect::<Vec<_>>().join(" "),
            );
        }
        let mut body: Vec<_> =
            (0..random.usize(..3)).map(|k| usage(random, graph).replace("%u", &format!("%u{k}"))).collect();
        // The first kernel reaches every function, since LLVM makes up facts for dead ones.
        let callees: Vec<_> = if i == 0 {
            (2..FUNCTIONS).collect()
        } else {
            (0..random.usize(..3)).map(|_| random.usize(2..FUNCTIONS)).collect()
        };
        body.extend(callees.iter().map(|callee| format!("call void @f{graph}_{callee}(ptr %p, i64 %n)")));
        ir += &format!(
            "define {kind} void @f{graph}_{i}(ptr %p, i64 %n) {attributes} {{\n{}\nret void\n}}\n",
            body.join("\n")
        );
    }
    ir
}

/// Each function's attributes of the kinds that we infer.
fn attributes(ir: &str) -> Result<BTreeMap<&str, BTreeSet<&str>>> {
    let wanted = Regex::new(
        r#""(amdgpu-no-[\w-]+"|amdgpu-flat[^ ]+|amdgpu-max-num[^ ]+|uniform-work-group-size"="true")"#,
    )?;
    let group = |number: &str| {
        ir.lines().find_map(|line| line.strip_prefix(&format!("attributes {number} = "))).unwrap_or_default()
    };
    let functions = Regex::new(r"(?m)^define .*@(\w+)\([^#\n]*(#\d+)?")?;
    let found = functions.captures_iter(ir).filter_map(|found| {
        Some((found.get(1)?.as_str(), found.get(2).map_or("", |number| group(number.as_str()))))
    });
    Ok(found
        .map(|(name, group)| (name, wanted.find_iter(group).map(|found| found.as_str()).collect()))
        .collect())
}

fn agree(chip: &str, version: u64) -> Result<()> {
    let (mut random, folder) =
        (Rng::with_seed(version + chip.as_bytes()[3] as u64 * 10), tempfile::tempdir()?);
    let graphs: String = (0..GRAPHS).map(|i| graph(&mut random, i)).collect();
    let ir = format!(
        "target triple = \"amdgcn-amd-amdhsa\"
         @shared = addrspace(3) global i32 poison
         declare void @unknown()
         declare void @promising() \"amdgpu-no-heap-ptr\" \"amdgpu-no-workitem-id-y\" \"amdgpu-no-dispatch-id\"
         {graphs}
         !llvm.module.flags = !{{!0}}
         !0 = !{{i32 1, !\"amdhsa_code_object_version\", i32 {version}00}}"
    );
    fs::write(folder.path().join("in.ll"), &ir)?;
    let theirs = shell(&format!("opt -mcpu={chip} -passes=amdgpu-attributor -S in.ll"), folder.path())?;
    let ours = shell(
        &format!(
            "mlir-translate --import-llvm in.ll | warpbound-opt --wb-amdgpu-attributes=chip={chip} | mlir-translate --mlir-to-llvmir"
        ),
        folder.path(),
    )?;
    let (ours, theirs) = (attributes(&ours)?, attributes(&theirs)?);
    ensure!(
        theirs.len() == GRAPHS * (FUNCTIONS + 1) && ours.len() == theirs.len(),
        "{} and {} functions",
        ours.len(),
        theirs.len()
    );
    let differences = ours.iter().filter(|(name, ours)| theirs[*name] != **ours).map(|(name, ours)| {
        let source = ir
            .split("define ")
            .find(|function| function.lines().next().is_some_and(|line| line.contains(&format!("@{name}("))))
            .unwrap_or_default();
        format!("only ours: {:?}\nonly LLVM's: {:?}\n{source}", ours - &theirs[name], &theirs[name] - ours)
    });
    let mut differences: Vec<_> = differences.collect();
    differences.sort_by_key(|text| text.contains("call void @f"));
    ensure!(
        differences.is_empty(),
        "{} functions differ, such as:\n{}",
        differences.len(),
        differences[..differences.len().min(4)].join("\n")
    );
    Ok(())
}
