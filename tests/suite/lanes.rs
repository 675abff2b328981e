//! The `simt` dialect: the examples' numbers, and every op and type on every kind of chip.

use crate::support::{has_ptxas, root, target, trial};
use anyhow::{Context, Result, ensure};
use libtest_mimic::Trial;
use std::fs;
use warpbound::{
    Emit, ErrorKind, Options,
    run::{Array, Runner},
};

const TYPES: [&str; 14] = [
    "i8",
    "i16",
    "i32",
    "i64",
    "index",
    "f16",
    "bf16",
    "f32",
    "f64",
    "vector<2xi8>",
    "vector<3xf16>",
    "vector<4xf32>",
    "vector<2xindex>",
    "vector<1xf64>",
];

pub fn tests() -> Vec<Trial> {
    let mut tests = Vec::new();
    for chip in ["sm_90", "gfx942", "gfx1100", "gfx1100:64"] {
        tests.push(trial(format!("lanes::examples_on_{chip}"), move || examples(chip)));
        tests.push(trial(format!("lanes::values_arrive_whole_on_{chip}"), move || values_arrive_whole(chip)));
    }
    for chip in ["sm_52", "sm_90", "gfx90a", "gfx1030", "gfx1030:64", "gfx1100:64", "gfx1200", "gfx1200:64"] {
        tests.push(trial(format!("lanes::every_op_compiles_for_{chip}"), move || {
            compiles(chip, Emit::Assembly)
        }));
    }
    for chip in ["sm_90", "gfx803", "gfx942", "gfx1100", "gfx1100:64"] {
        tests.push(trial(format!("lanes::butterflies_on_{chip}"), move || butterflies(chip)));
    }
    tests.push(
        trial("lanes::every_op_passes_ptxas", || compiles("sm_90", Emit::Binary))
            .with_ignored_flag(!has_ptxas()),
    );
    tests.push(trial("lanes::sm_20_has_none", || {
        let error = compiles("sm_20", Emit::Assembly)
            .err()
            .context("it was accepted")?
            .downcast::<warpbound::Error>()?;
        ensure!(error.kind() == ErrorKind::Refused && error.to_string().contains("needs sm_30"), "{error}");
        Ok(())
    }));
    tests
}

/// A constant xor has an instruction of its own, which differs by chip and distance.
fn butterflies(chip: &str) -> Result<()> {
    let lanes = target(chip).warp_size() as i32;
    for width in [8, lanes] {
        let ty = format!("memref<{width}x{lanes}xi32>");
        let shuffle = |distance| {
            format!(
                "%d{distance} = arith.constant {distance} : i32
                %row{distance} = arith.constant {distance} : index
                %v{distance}, %ok{distance} = gpu.shuffle xor %own, %d{distance}, %width : i32
                memref.store %v{distance}, %out[%row{distance}, %lane] : {ty}\n"
            )
        };
        let source = format!(
            "gpu.module @m {{ gpu.func @k(%out: {ty}) kernel {{
                %lane = gpu.thread_id x
                %own = arith.index_cast %lane : index to i32
                %width = arith.constant {width} : i32
                {}
                gpu.return
            }} }}",
            (0..width).map(shuffle).collect::<String>()
        );
        let context = warpbound::context();
        let module = warpbound::parse(&context, source, "butterflies.mlir")?;
        let outcome =
            Runner::new(target(chip)).launch([1; 3], [lanes as u64, 1, 1]).argument("=0").run(&module)?;
        let partners = (0..width).flat_map(|distance| (0..lanes).map(move |lane| lane ^ distance));
        ensure!(outcome.arguments[0].to_vec() == Some(partners.collect()), "at width {width}");

        let code = String::from_utf8(warpbound::compile(&module, target(chip))?.code)?;
        ensure!(!code.contains("shfl.sync.idx") && (width > 32 || !code.contains("ds_bpermute")), "{code}");
    }
    Ok(())
}

fn examples(chip: &str) -> Result<()> {
    let (context, lanes) = (warpbound::context(), target(chip).warp_size() as usize);
    let is_odd = |value: &&i32| *value & 1 == 1;
    for seed in 0..3 {
        let mut random = fastrand::Rng::with_seed(seed);
        let input: Vec<_> = (0..80).map(|_| random.i32(-999..999) | i32::from(seed == 0)).collect();
        let run = |name: &str, more: Option<&str>| -> Result<Vec<Array>> {
            let module = warpbound::parse(
                &context,
                fs::read(root().join(format!("examples/lanes/{name}.mlir")))?,
                name,
            )?;
            Ok(Runner::new(target(chip))
                .strict(true)
                .argument(Array::new(&[80], &input)?)
                .argument("=0")
                .arguments(more)
                .run(&module)?
                .arguments)
        };
        let sums = |end: &dyn Fn(usize) -> usize| {
            Some(
                (0..80)
                    .map(|t| {
                        input[t / lanes * lanes..end(t)].iter().filter(is_odd).sum::<i32>() * (input[t] & 1)
                    })
                    .collect::<Vec<_>>(),
            )
        };
        ensure!(
            run("reduce", None)?[1].to_vec() == sums(&|t| (t + 1).next_multiple_of(lanes).min(80)),
            "reduce, seed {seed}"
        );
        ensure!(run("scan", None)?[1].to_vec() == sums(&|t| t + 1), "scan, seed {seed}");

        // Warps may reserve their places in any order.
        let (compacted, mut kept) =
            (run("compact", Some("_"))?, input.iter().filter(is_odd).copied().collect::<Vec<_>>());
        let mut packed = compacted[1].to_vec::<i32>().unwrap_or_default()[..kept.len()].to_vec();
        packed.sort_unstable();
        kept.sort_unstable();
        ensure!(
            packed == kept && compacted[2].to_vec() == Some(vec![kept.len() as i64]),
            "compact, seed {seed}"
        );
    }
    Ok(())
}

/// A kernel in which each lane gets the first lane's value of type `ty`, and that of the lane at the
/// mirrored place of its `width` lanes. Each lane has a row of 16 bytes in each buffer.
fn kernel(name: &str, ty: &str, width: u32) -> String {
    let row = |buffer: &str| {
        format!("%{buffer}_row = memref.view %{buffer}[%start][] : memref<1024xi8> to memref<{ty}>")
    };
    format!(
        "gpu.func @{name}(%in: memref<1024xi8>, %firsts: memref<1024xi8>, %mirrored: memref<1024xi8>) kernel {{
           %lane = gpu.lane_id
           %start = affine.apply affine_map<(d0) -> (d0 * 16)>(%lane)
           {}\n{}\n{}
           %opposite = affine.apply affine_map<(d0) -> (-1 - d0)>(%lane)
           %index = arith.index_cast %opposite : index to i32
           %width = arith.constant {width} : i32
           %yes = arith.constant true
           %present = simt.lane_mask
           %mask = simt.ballot %present, %yes
           %value = memref.load %in_row[] : memref<{ty}>
           %first = simt.read_first_lane %mask, %value : {ty}
           %other = simt.shuffle_idx %mask, %value, %index, %width : {ty}
           simt.sync_lanes %mask
           simt.suspend
           memref.store %first, %firsts_row[] : memref<{ty}>
           memref.store %other, %mirrored_row[] : memref<{ty}>
           simt.exit
           gpu.return }}\n",
        row("in"), row("firsts"), row("mirrored")
    )
}

fn all_types(width: u32) -> String {
    format!(
        "gpu.module @m {{ {} }}",
        TYPES.iter().enumerate().map(|(i, ty)| kernel(&format!("k{i}"), ty, width)).collect::<String>()
    )
}

fn compiles(chip: &str, emit: Emit) -> Result<()> {
    let (context, width) =
        (warpbound::context(), if chip == "gfx1030:64" { 32 } else { target(chip).warp_size() });
    let compiled = warpbound::compile(
        &warpbound::parse(&context, all_types(width), "all.mlir")?,
        Options::new(target(chip)).emit(emit),
    )?;
    let text = String::from_utf8_lossy(&compiled.code);
    ensure!((0..TYPES.len()).all(|i| text.contains(&format!("k{i}"))), "a kernel is missing");
    ensure!(
        emit == Emit::Binary
            || text.matches("shfl.sync").count() + text.matches("ds_bpermute").count() >= TYPES.len(),
        "{text}"
    );
    Ok(())
}

fn values_arrive_whole(chip: &str) -> Result<()> {
    let (context, lanes) = (warpbound::context(), target(chip).warp_size());
    // No byte is so large that a float is a NaN, which a move may change.
    let input: Vec<_> = (0..1024).map(|i| (i * 7 % 113) as i8).collect();
    for (i, (ty, bytes)) in TYPES.iter().zip([1, 2, 4, 8, 8, 2, 2, 4, 8, 2, 6, 16, 16, 8]).enumerate() {
        let width = lanes >> (i % 3);
        let module =
            warpbound::parse(&context, format!("gpu.module @m {{ {} }}", kernel("k", ty, width)), "k.mlir")?;
        let outcome = Runner::new(target(chip))
            .launch([1; 3], [lanes.into(), 1, 1])
            .argument(Array::new(&[1024], &input)?)
            .arguments(["=0", "=0"])
            .run(&module)?;
        let row =
            |buffer: usize, lane: u32| &outcome.arguments[buffer].bytes()[lane as usize * 16..][..bytes];
        ensure!(
            (0..lanes).all(|lane| row(1, lane) == row(0, 0) && row(2, lane) == row(0, lane ^ (width - 1))),
            "{ty} in segments of {width}"
        );
    }
    Ok(())
}
