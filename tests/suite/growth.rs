//! Kernels so large that LLVM gets them in another form, or with fewer passes.

use crate::support::{shell, trial};
use anyhow::{Context, Result, ensure};
use libtest_mimic::Trial;
use regex::Regex;
use std::{collections::BTreeSet, fs};

const THREADS: &str = "{mapping = [#gpu.thread<x>]}";
const BLOCKS: &str = "{mapping = [#gpu.block<x>]}";

pub fn tests() -> Vec<Trial> {
    vec![
        trial("growth::a_long_chain_of_views_is_right", a_long_chain_of_views_is_right),
        trial("growth::a_deep_chain_of_calls_is_right", a_deep_chain_of_calls_is_right),
        trial("growth::only_a_long_block_is_divided", only_a_long_block_is_divided),
        trial("growth::a_divided_block_keeps_its_wide_stores", a_divided_block_keeps_its_wide_stores),
        trial("growth::a_long_block_of_updates_stays_wide", a_long_block_of_updates_stays_wide),
        trial("growth::an_unrolled_matmul_stays_whole", an_unrolled_matmul_stays_whole),
        trial("growth::only_very_many_loops_stay_rolled", only_very_many_loops_stay_rolled),
        trial("growth::many_shared_buffers_are_right", many_shared_buffers_are_right),
        trial("growth::shared_buffers_stay_apart_merged_or_not", shared_buffers_stay_apart_merged_or_not),
    ]
}

/// Runs a script beside `in.mlir`, which holds `source`, and returns what it prints.
fn with_source(source: &str, script: &str) -> Result<String> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("in.mlir"), source)?;
    shell(script, folder.path())
}

fn assembly(source: &str, chip: &str) -> Result<String> {
    with_source(source, &format!("warpbound compile in.mlir --chip {chip}"))
}

/// Compares the simulator's results with the sequential meaning.
fn check(source: &str, chip: &str, arguments: &str) -> Result<()> {
    let report =
        with_source(source, &format!("warpbound run in.mlir --chip {chip} --check --args {arguments}"))?;
    ensure!(report.contains("check passed: the results agree with the sequential meaning"), "{report}");
    Ok(())
}

/// A function whose `body` runs on four threads, each with its id in `%t`.
fn on_four_threads(body: &str) -> String {
    format!(
        "func.func @f(%m: memref<?xi32>, %n: index) {{
           scf.forall (%b) in (1) {{
             scf.forall (%t) in (4) {{
               {body}
             }} {THREADS}
           }} {BLOCKS}
           return
         }}"
    )
}

fn repeated(count: usize, step: impl Fn(usize) -> String) -> String {
    (0..count).map(step).collect()
}

/// Each view starts `%n` elements after the one before, and gets its number.
fn chain_of_views(count: usize) -> String {
    let view = "memref<?xi32, strided<[1], offset: ?>>";
    let steps = repeated(count, |i| {
        let next = i + 1;
        format!(
            "%size{i} = memref.dim %view{i}, %zero : {view}
             %rest{i} = arith.subi %size{i}, %n : index
             %view{next} = memref.subview %view{i}[%n] [%rest{i}] [1] : {view} to {view}
             %number{i} = arith.constant {i} : i32
             memref.store %number{i}, %view{next}[%t] : {view}\n"
        )
    });
    on_four_threads(&format!(
        "%zero = arith.constant 0 : index
         %view0 = memref.cast %m : memref<?xi32> to {view}
         {steps}"
    ))
}

fn a_long_chain_of_views_is_right() -> Result<()> {
    let source = chain_of_views(520);
    check(&source, "sm_90", "2700,5")?;
    check(&source, "gfx942", "2700,5")
}

fn a_deep_chain_of_calls_is_right() -> Result<()> {
    let depth = 80;
    let signature = "(%m: memref<?xi32>, %t: index, %x: i32)";
    let call =
        |callee: usize| format!("func.call @g{callee}(%m, %t, %y) : (memref<?xi32>, index, i32) -> ()");
    let links = repeated(depth, |i| {
        format!(
            "func.func private @g{i}{signature} {{
               %factor = arith.constant {} : i32
               %square = arith.muli %x, %x : i32
               %y = arith.xori %square, %factor : i32
               {}
               return
             }}\n",
            2 * i + 3,
            call(i + 1)
        )
    });
    let end = format!(
        "func.func private @g{depth}{signature} {{ memref.store %x, %m[%t] : memref<?xi32>\n return }}"
    );
    let kernel = on_four_threads(&format!("%y = memref.load %m[%t] : memref<?xi32>\n{}", call(0)));
    let source = format!("{links}\n{end}\n{kernel}");
    for chip in ["sm_90", "gfx942"] {
        check(&source, chip, "4,0")?;
        let code = with_source(&source, &format!("warpbound compile in.mlir --chip {chip} --emit llvm"))?;
        ensure!(code.matches("\ndefine ").count() == 1, "not all is inlined:\n{code}");
    }
    Ok(())
}

fn only_a_long_block_is_divided() -> Result<()> {
    for (stores, is_long) in [(100, false), (520, true)] {
        let code = assembly(&chain_of_views(stores), "gfx942")?;
        ensure!(code.contains("sched_barrier") == is_long, "with {stores} stores:\n{code}");
        ensure!(code.matches("global_store_dword ").count() == stores, "not {stores} stores:\n{code}");
    }
    Ok(())
}

/// Every third pair of neighbours is followed by a lone store, so a stretch of fixed length would part some.
fn a_divided_block_keeps_its_wide_stores() -> Result<()> {
    let pairs = 520;
    let steps = repeated(pairs, |i| {
        let lone = if i % 3 == 0 { "llvm.store volatile %x, %other : i32, !llvm.ptr<1>" } else { "" };
        format!(
            "%factor{i} = llvm.mlir.constant({} : i64) : i64
             %index{i} = llvm.mul %n, %factor{i} : i64
             %low{i} = llvm.getelementptr inbounds %p[%index{i}] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i64
             %high{i} = llvm.getelementptr inbounds %low{i}[1] : (!llvm.ptr<1>) -> !llvm.ptr<1>, i32
             llvm.store %x, %low{i} {{alignment = 8}} : i32, !llvm.ptr<1>
             llvm.store %y, %high{i} : i32, !llvm.ptr<1>
             {lone}\n",
            i + 1
        )
    });
    let source = format!(
        "gpu.module @device {{
           gpu.func @pairs(%p: !llvm.ptr<1>, %other: !llvm.ptr<1>, %n: i64, %x: i32, %y: i32) kernel {{
             {steps}
             gpu.return
           }}
         }}"
    );
    let code = assembly(&source, "sm_90")?;
    ensure!(code.contains("begin inline asm"), "the block is whole");
    let wide = code.matches("st.global.v2.b32").count();
    ensure!(wide == pairs, "{wide} of {pairs} pairs are one store");
    Ok(())
}

/// Squares each element of a thread's own part of the buffer, in which all offsets are constants.
fn a_long_block_of_updates_stays_wide() -> Result<()> {
    let count = 4 * 520;
    let ty = format!("memref<4x{count}xi32>");
    let steps = repeated(count, |i| {
        format!(
            "%column{i} = arith.constant {i} : index
             %old{i} = memref.load %rows[%t, %column{i}] : {ty}
             %new{i} = arith.muli %old{i}, %old{i} : i32
             memref.store %new{i}, %rows[%t, %column{i}] : {ty}\n"
        )
    });
    let body = format!("%rows = memref.assume_alignment %m, 16 : {ty}\n{steps}");
    let source = on_four_threads(&body).replace("memref<?xi32>", &ty);
    check(&source, "sm_90", "_,0")?;
    let code = assembly(&source, "sm_90")?;
    ensure!(code.contains("begin inline asm"), "the block is whole");
    let wide = code.matches("st.global.v4.b32").count();
    ensure!(wide == count / 4, "{wide} wide stores:\n{code}");
    Ok(())
}

/// A register tile of 4 x 4 over 96 steps has 768 loads.
fn an_unrolled_matmul_stays_whole() -> Result<()> {
    let (side, depth) = (4, 96);
    let ty = format!("memref<{depth}x16xf32>");
    let step = |k: usize| {
        let loads = repeated(side, |i| {
            format!(
                "%a{k}_{i} = affine.load %a[{k}, symbol(%t) floordiv 4 * 4 + {i}] : {ty}
                 %b{k}_{i} = affine.load %b[{k}, symbol(%t) mod 4 * 4 + {i}] : {ty}\n"
            )
        });
        let products = repeated(side * side, |e| {
            let sum = if k == 0 { "%zero".to_owned() } else { format!("%c{}_{e}", k - 1) };
            format!("%c{k}_{e} = math.fma %a{k}_{}, %b{k}_{}, {sum} : f32\n", e / side, e % side)
        });
        loads + &products
    };
    let steps = repeated(depth, step);
    let stores = repeated(side * side, |e| {
        format!("affine.store %c{}_{e}, %c[symbol(%t), {e}] : memref<16x16xf32>\n", depth - 1)
    });
    let source = format!(
        "gpu.module @device {{
           gpu.func @tile(%a: {ty}, %b: {ty}, %c: memref<16x16xf32>) kernel
               attributes {{known_block_size = array<i32: 16, 1, 1>}} {{
             %t = gpu.thread_id x
             %zero = arith.constant 0.0 : f32
             {steps}
             {stores}
             gpu.return
           }}
         }}"
    );
    ensure!(!assembly(&source, "sm_90")?.contains("begin inline asm"), "the block is divided on sm_90");
    ensure!(!assembly(&source, "gfx942")?.contains("sched_barrier"), "the block is divided on gfx942");
    Ok(())
}

/// This fails if LLVM stops asking the gate, or names a pass or a function to it in another way.
fn only_very_many_loops_stay_rolled() -> Result<()> {
    let loops = |count| {
        let steps = repeated(count, |i| {
            format!(
                "%number{i} = arith.constant {i} : i32
                 %first{i} = arith.constant {i} : index
                 scf.for %turn = %first{i} to %n step %one {{
                   %i = affine.apply affine_map<(turn, t) -> (turn * 4 + t)>(%turn, %t)
                   %old = memref.load %m[%i] : memref<?xi32>
                   %new = arith.addi %old, %number{i} : i32
                   memref.store %new, %m[%i] : memref<?xi32>
                 }}\n"
            )
        });
        on_four_threads(&format!("%one = arith.constant 1 : index\n{steps}"))
    };
    let stores = |source: &str| -> Result<usize> {
        let code = with_source(source, "warpbound compile in.mlir --chip sm_90 --emit llvm")?;
        Ok(code.matches("  store ").count())
    };
    ensure!(stores(&loops(3))? > 3, "a few loops are not unrolled");
    let many = 600;
    let found = stores(&loops(many))?;
    ensure!(found <= many, "{many} loops have {found} stores");
    check(&loops(many), "sm_90", "80,20")
}

/// Each buffer gets the one before in reverse, plus its number.
fn many_shared_buffers_are_right() -> Result<()> {
    let count = 80;
    let stages = repeated(count, |i| {
        format!(
            "%buffer{next} = memref.alloc() : memref<8xi32>
             scf.forall (%t) in (8) {{
               %opposite = arith.subi %last, %t : index
               %old = memref.load %buffer{i}[%opposite] : memref<8xi32>
               %number = arith.constant {i} : i32
               %new = arith.addi %old, %number : i32
               memref.store %new, %buffer{next}[%t] : memref<8xi32>
             }} {THREADS}\n",
            next = i + 1
        )
    });
    let source = format!(
        "func.func @f(%buffer0: memref<8xi32>, %n: index) {{
           %last = arith.constant 7 : index
           scf.forall (%b) in (1) {{
             {stages}
             memref.copy %buffer{count}, %buffer0 : memref<8xi32> to memref<8xi32>
           }} {BLOCKS}
           return
         }}"
    );
    check(&source, "sm_90", "_,0")?;
    check(&source, "gfx942", "_,0")
}

/// Up to 64 buffers are laid out by the back end, and more by us. Most of these sizes need padding.
fn shared_buffers_stay_apart_merged_or_not() -> Result<()> {
    for sizes in [&[6][..], &[3, 6, 4], &[2, 3, 5, 6, 7, 8, 10], &[2, 2, 2, 6, 5]] {
        for count in [3, 10, 64, 67] {
            let elements: Vec<_> = sizes.iter().copied().cycle().take(count).collect();
            check_layout(&elements).with_context(|| format!("with buffers of {elements:?} elements"))?;
        }
    }
    Ok(())
}

/// Reads from AMD's assembly where buffers of these numbers of `i32` lie.
fn check_layout(elements: &[usize]) -> Result<()> {
    let count = elements.len();
    let ty = |i: usize| format!("memref<{}xi32>", elements[i]);
    let buffers = repeated(count, |i| format!("%buffer{i} = memref.alloc() : {}\n", ty(i)));
    let update = |i, at| format!("memref.atomic_rmw addi %x, %buffer{i}[{at}] : (i32, {}) -> i32", ty(i));
    let updates = repeated(count, |i| {
        format!(
            "%end{i} = arith.constant {} : index
             %first{i} = {}
             %last{i} = {}
             %sum{i} = arith.addi %first{i}, %last{i} : i32
             %total{} = arith.addi %total{i}, %sum{i} : i32\n",
            elements[i] - 1,
            update(i, "%zero".to_owned()),
            update(i, format!("%end{i}")),
            i + 1
        )
    });
    let source = format!(
        "func.func @f(%m: memref<4xi32>, %x: i32) {{
           %zero = arith.constant 0 : index
           %total0 = arith.constant 0 : i32
           scf.forall (%b) in (1) {{
             {buffers}
             scf.forall (%t) in (1) {{
               {updates}
               memref.store %total{count}, %m[%t] : memref<4xi32>
             }} {THREADS}
           }} {BLOCKS}
           return
         }}"
    );
    let code =
        with_source(&source, "warpbound compile in.mlir --chip gfx942 --manifest out.json; cat out.json")?;
    let number = |pattern: &str| -> Result<usize> {
        Ok(Regex::new(pattern)?.captures(&code).with_context(|| format!("no {pattern}"))?[1].parse()?)
    };
    let bytes = number(r"\.amdhsa_group_segment_fixed_size (\d+)")?;
    let declared = number(r#""shared_bytes": (\d+)"#)?;
    ensure!(bytes == declared, "the code has {bytes} bytes, and the manifest {declared}");

    // Each buffer's two updates show where it starts and ends.
    let access = Regex::new(r"ds_add_rtn_u32 v\d+, v\d+, v\d+(?: offset:(\d+))?")?;
    let mut offsets = Vec::new();
    for found in access.captures_iter(&code) {
        offsets.push(found.get(1).map_or(Ok(0), |offset| offset.as_str().parse::<usize>())?);
    }
    ensure!(offsets.len() == 2 * count, "{} updates", offsets.len());
    let words: BTreeSet<_> = offsets.chunks(2).flat_map(|ends| (ends[0]..=ends[1]).step_by(4)).collect();
    ensure!(words.len() == elements.iter().sum::<usize>(), "the buffers overlap: {offsets:?}");
    ensure!(words.last() == Some(&(bytes - 4)), "the buffers do not end at {bytes}: {offsets:?}");
    Ok(())
}
