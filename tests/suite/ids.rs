//! Every id op, in kernels that run: each has the right value, and the simulator holds it to its range.

use crate::support::{shell, target, trial};
use anyhow::{Context, Result, ensure};
use libtest_mimic::Trial;
use regex::Regex;
use std::fs;
use warpbound::{GridBounds, Options, Target, run::Runner};

const KINDS: [&str; 5] = ["thread_id", "block_dim", "block_id", "grid_dim", "global_id"];
const OTHERS: [&str; 4] =
    ["lane_id", "subgroup_id : index", "subgroup_size : index", "num_subgroups : index"];
const COUNT: usize = 3 * KINDS.len() + OTHERS.len();

pub fn tests() -> Vec<Trial> {
    let mut targets: Vec<_> =
        ["sm_20", "sm_90", "gfx1100", "gfx1100:64"].map(|name| (name.to_owned(), target(name))).into();
    targets.extend([4, 5, 6].map(|version| {
        (format!("gfx942_v{version}"), target("gfx942").with_code_object_version(version).expect("a version"))
    }));
    let mut tests: Vec<_> = targets
        .into_iter()
        .map(|(name, target)| trial(format!("ids::right_on_{name}"), move || values_are_right(target)))
        .collect();
    tests.push(trial("ids::ranges_lie_within_llvms", ranges_lie_within_llvms));
    tests
}

type Launch = [[u64; 3]; 2];

/// Each thread adds every id, read in a private function, to a sum of its own kind.
fn program(launches: &[Launch], attributes: &str) -> String {
    let reads = KINDS
        .iter()
        .flat_map(|kind| ["x", "y", "z"].map(|axis| format!("{kind} {axis}")))
        .chain(OTHERS.map(String::from));
    let add = |(i, read): (usize, String)| {
        format!(
            "%id{i} = gpu.{read}\n%wide{i} = arith.index_cast %id{i} : index to i64\n%at{i} = arith.constant {i} : index\nmemref.atomic_rmw addi %wide{i}, %sums[%at{i}] : (i64, !sums) -> i64\n"
        )
    };
    let launch = |(i, sizes): (usize, &Launch)| {
        let constants: String = sizes
            .as_flattened()
            .iter()
            .enumerate()
            .map(|(d, size)| format!("%s{i}_{d} = arith.constant {size} : index\n"))
            .collect();
        format!(
            "{constants}gpu.launch_func @m::@k blocks in (%s{i}_0, %s{i}_1, %s{i}_2) threads in (%s{i}_3, %s{i}_4, %s{i}_5) args(%sums : !sums)\n"
        )
    };
    format!(
        "!sums = memref<{COUNT}xi64>
         module attributes {{gpu.container_module}} {{
           gpu.module @m {{
             func.func private @read(%sums: !sums) {{ {} return }}
             gpu.func @k(%sums: !sums) kernel attributes {{{attributes}}} {{ func.call @read(%sums) : (!sums) -> () gpu.return }}
           }}
           func.func @host(%sums: !sums) {{ {} return }} }}",
        reads.enumerate().map(add).collect::<String>(),
        launches.iter().enumerate().map(launch).collect::<String>()
    )
}

fn expected(launches: &[Launch], lanes: u64) -> Vec<i64> {
    let mut sums = vec![0; COUNT];
    let position = |flat: u64, [x, y, _]: [u64; 3]| [flat % x, flat / x % y, flat / x / y];
    for &[grid, block] in launches {
        let threads: u64 = block.iter().product();
        for flat in 0..threads * grid.iter().product::<u64>() {
            let (in_grid, in_block) = (position(flat / threads, grid), position(flat % threads, block));
            let global = [0, 1, 2].map(|d| in_grid[d] * block[d] + in_block[d]);
            let others = [flat % threads % lanes, flat % threads / lanes, lanes, threads.div_ceil(lanes)];
            sums.iter_mut()
                .zip([in_block, block, in_grid, grid, global].as_flattened().iter().chain(&others))
                .for_each(|(sum, &value)| *sum += value as i64);
        }
    }
    sums
}

fn values_are_right(target: Target) -> Result<()> {
    let (context, mut random, limits) = (warpbound::context(), fastrand::Rng::with_seed(1), target.limits());
    let mut cases = vec![
        vec![[[1, 65535, 1], [1; 3]]],
        vec![[[2, 1, 1], [1024, 1, 1]], [[1, 1, 2], [1, 1024, 1]], [[1; 3], [1, 1, limits.block[2]]]],
    ];
    cases.extend((0..12).map(|i| {
        (0..=i % 3)
            .map(|_| [[3, 3, 3], [40, 5, 3]].map(|most| most.map(|most| random.u64(1..=most))))
            .collect()
    }));
    for (i, launches) in cases.iter().enumerate() {
        let declared = |name, [x, y, z]: [u64; 3]| format!("known_{name}_size = array<i32: {x}, {y}, {z}>");
        let attributes = match (&launches[..], i % 2) {
            ([[grid, block]], 0) => format!("{}, {}", declared("grid", *grid), declared("block", *block)),
            (_, 1) if target.is_amd() => "rocdl.uniform_work_group_size = false".into(),
            _ => String::new(),
        };
        let module = warpbound::parse(&context, program(launches, &attributes), "ids.mlir")?;
        let grid_bounds = [GridBounds::Declared, GridBounds::Launches, GridBounds::Hardware][i / 2 % 3];
        let outcome = Runner::new(Options::new(target).grid_bounds(grid_bounds))
            .strict(true)
            .argument("=0")
            .run(&module)
            .with_context(|| format!("{launches:?}"))?;
        let (actual, expected) =
            (outcome.arguments[0].to_vec::<i64>(), expected(launches, target.warp_size().into()));
        ensure!(
            actual.as_ref() == Some(&expected),
            "{launches:?} with {attributes}: {actual:?} is not {expected:?}"
        );
    }
    Ok(())
}

fn ranges_lie_within_llvms() -> Result<()> {
    let (mut random, folder) = (fastrand::Rng::with_seed(2), tempfile::tempdir()?);
    let registers: Vec<_> = ["tid", "ntid", "cluster.ctaid", "cluster.nctaid"]
        .iter()
        .flat_map(|name| ["x", "y", "z"].map(|axis| format!("llvm.nvvm.read.ptx.sreg.{name}.{axis}")))
        .collect();
    let mut ir: String = registers.iter().map(|name| format!("declare i32 @{name}()\n")).collect();
    for i in 0..40 {
        let sizes = [64, 4, 4].map(|most| random.u32(1..=most).to_string())[..1 + i % 3].join(",");
        let cluster = [
            format!("\"nvvm.cluster_dim\"=\"{},2,1\"", random.u32(1..=4)),
            format!("\"nvvm.maxclusterrank\"=\"{}\"", random.u32(1..=8)),
        ];
        let calls: String = registers.iter().map(|name| format!("  call i32 @{name}()\n")).collect();
        ir += &format!(
            "define ptx_kernel void @k{i}() \"nvvm.{}\"=\"{sizes}\" {} {{\n{calls}  ret void\n}}\n",
            ["reqntid", "maxntid"][i % 2],
            cluster[i / 2 % 2]
        );
    }
    fs::write(folder.path().join("in.ll"), ir)?;
    let theirs = shell(
        "opt -mtriple=nvptx64-nvidia-cuda -mcpu=sm_90 -passes=nvvm-intr-range -S in.ll",
        folder.path(),
    )?;
    let ours = shell(
        "mlir-translate --import-llvm in.ll | warpbound-opt --wb-annotate-ranges=chip=sm_90 | mlir-translate --mlir-to-llvmir",
        folder.path(),
    )?;
    let pattern = Regex::new(r"call (?:\w+ )?range\(i32 (\d+), (\d+)\)")?;
    let ranges = |ir: &str| -> Vec<[u64; 2]> {
        pattern.captures_iter(ir).map(|found| [1, 2].map(|i| found[i].parse().unwrap_or(0))).collect()
    };
    let (ours, theirs) = (ranges(&ours), ranges(&theirs));
    ensure!(
        ours.len() == 40 * registers.len() && theirs.len() == ours.len(),
        "{} and {} ranges",
        ours.len(),
        theirs.len()
    );
    let loose =
        ours.iter().zip(&theirs).position(|(ours, theirs)| ours[0] < theirs[0] || ours[1] > theirs[1]);
    ensure!(loose.is_none(), "range {loose:?} is looser than LLVM's");
    ensure!(ours != theirs, "no range is tighter than LLVM's");
    Ok(())
}
