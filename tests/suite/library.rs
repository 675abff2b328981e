//! The public API, beyond what its documentation's examples show.

use crate::support::{root, target, trial};
use anyhow::{Context, Result, ensure};
use libtest_mimic::Trial;
use std::{fs, thread};
use warpbound::{
    Emit, ErrorKind, Options, Target,
    forall::{Mapping, Place, Unit},
    manifest::{Formula, Manifest, Role},
    melior::ir::Module,
    run::Runner,
    units::{UnitIds, distribute},
};

pub fn tests() -> Vec<Trial> {
    vec![
        trial("library::every_chip_compiles", every_chip_compiles),
        trial("library::threads_compile_at_once", threads_compile_at_once),
        trial("library::a_refusal_changes_nothing", a_refusal_changes_nothing),
        trial("library::the_manifest_gives_the_launch", the_manifest_gives_the_launch),
        trial("library::parameters_lie_where_the_manifest_says", parameters_lie_where_the_manifest_says),
        trial("library::formulas_give_the_hosts_values", formulas_give_the_hosts_values),
        trial("library::a_fatal_error_in_llvm_is_returned", a_fatal_error_in_llvm_is_returned),
        trial("library::lowering_first_keeps_the_manifest", lowering_first_keeps_the_manifest),
        trial("library::a_script_can_change_the_root", a_script_can_change_the_root),
        trial("library::stored_files_still_open", stored_files_still_open),
        trial("library::built_in_id_builders_cover_a_loop", built_in_id_builders_cover_a_loop),
        trial("library::long_chains_do_not_overflow_the_stack", long_chains_do_not_overflow_the_stack),
        // It needs the process to itself, and takes a minute.
        trial("library::compiling_does_not_grow_memory", compiling_does_not_grow_memory)
            .with_ignored_flag(true),
    ]
}

fn load<'c>(context: &'c warpbound::melior::Context, path: &str) -> Result<Module<'c>> {
    Ok(warpbound::parse(context, fs::read(root().join(path))?, path)?)
}

fn every_chip_compiles() -> Result<()> {
    // A frontend's own context, which knows no dialects yet.
    let context = warpbound::melior::Context::new();
    let module = load(&context, "examples/transpose.mlir")?;
    for target in Target::all() {
        let code = String::from_utf8(warpbound::compile(&module, target).with_context(|| target)?.code)?;
        ensure!(code.contains("transpose_kernel") && code.contains(target.chip()), "{target}: {code}");
    }
    Ok(())
}

fn threads_compile_at_once() -> Result<()> {
    let work = || -> Result<Vec<Vec<u8>>> {
        let context = warpbound::context();
        let module = load(&context, "tests/corpus/cases/mapping/two_launches.mlir")?;
        let refused = load(&context, "tests/corpus/cases/bounds/shared_too_big.mlir")?;
        let compile = |chip| {
            ensure!(
                warpbound::compile(&refused, target(chip)).is_err_and(|error| error.diagnostics().len() == 1),
                "the wrong diagnostics"
            );
            Ok(warpbound::compile(&module, target(chip))?.code)
        };
        ["sm_90", "gfx942"].repeat(3).into_iter().map(compile).collect()
    };
    let threads = [(); 6].map(|()| thread::spawn(work));
    let alone = work()?;
    for thread in threads {
        ensure!(thread.join().ok().context("a thread panicked")?? == alone, "threads gave different code");
    }
    Ok(())
}

fn a_refusal_changes_nothing() -> Result<()> {
    let context = warpbound::context();
    let mut module = load(&context, "examples/transpose.mlir")?;
    let before = module.as_operation().to_string();
    let error = warpbound::lower(&mut module, Options::new(target("sm_90")).block([1, 1, 128]))
        .err()
        .context("it was accepted")?;
    ensure!(
        error.kind() == ErrorKind::Refused && error.position().is_some_and(|at| at.line == 7),
        "{error:?}"
    );
    ensure!(module.as_operation().to_string() == before, "the module changed");
    ensure!(
        warpbound::parse(&context, "func.func", "f.mlir")
            .is_err_and(|error| error.kind() == ErrorKind::InvalidInput)
    );
    Ok(())
}

fn the_manifest_gives_the_launch() -> Result<()> {
    let context = warpbound::context();
    let module = load(&context, "tests/corpus/cases/mapping/dynamic_tiles.mlir")?;
    let manifest = warpbound::compile(&module, target("gfx942"))?.manifest;
    let kernel = &manifest.kernels[0];
    let launch = &kernel.launches[0];
    ensure!(kernel.grid.is_none() && !launch.in_control_flow, "{kernel:?}");
    for length in [0, 1, 128, 129, 5000] {
        let input =
            |input: &Formula| (*input == Formula::Size { argument: 0, dimension: 0 }).then_some(length);
        let launched =
            Runner::new(target("gfx942")).argument(length.to_string().as_str()).run(&module)?.launches;
        ensure!(
            launch.grid[0].evaluate(&input)
                == Some(launched.first().map_or(0, |launch| launch.grid[0] as i64)),
            "length {length}"
        );
    }
    let position = launch
        .arguments
        .iter()
        .position(|argument| *argument == Formula::Argument { index: 0 })
        .context("the buffer is not passed")?;
    let parameters = &kernel.arguments[position].parameters;
    ensure!(parameters.iter().map(|parameter| parameter.role).eq([
        Role::Allocation,
        Role::Data,
        Role::Offset,
        Role::Size(0),
        Role::Stride(0)
    ]));
    ensure!(parameters.windows(2).all(|pair| pair[1].offset == pair[0].offset + 8), "{parameters:?}");
    Ok(())
}

fn parameters_lie_where_the_manifest_says() -> Result<()> {
    let context = warpbound::context();
    let source = "gpu.module @m { gpu.func @k(%a: i1, %b: i128, %c: i4, %d: i24, %e: f16, %f: vector<3xf32>,
        %g: memref<4xf32, #gpu.address_space<workgroup>>, %h: i8, %i: vector<8xf32>, %j: index) kernel { gpu.return } }";
    let module = warpbound::parse(&context, source, "k.mlir")?;
    let compiled = warpbound::compile(&module, target("gfx942"))?;
    let code = String::from_utf8(compiled.code)?;
    let parameters = &compiled.manifest.kernels[0].arguments;
    let offset_in = |line: &str| {
        let (_, offset) = line.split_once(".offset:")?;
        offset.trim().parse::<u64>().ok()
    };
    let real = code.lines().filter_map(offset_in);
    let described = parameters.iter().flat_map(|argument| &argument.parameters).map(|found| found.offset);
    ensure!(described.eq(real) && compiled.warnings.is_empty(), "{parameters:?}\n{code}");

    let warnings = warpbound::compile(&module, target("sm_90"))?.warnings;
    ensure!(matches!(&warnings[..], [only] if only.message.contains("vector<8xf32>")), "{warnings:?}");
    Ok(())
}

fn formulas_give_the_hosts_values() -> Result<()> {
    let context = warpbound::context();
    let source = "func.func @f(%m: memref<index>, %from: index, %to: index) {
        %k = arith.constant 1000 : index
        %rest = arith.remui %from, %k : index
        scf.forall (%i) = (%from) to (%to) step (3) {
          memref.store %rest, %m[] : memref<index>
        } {mapping = [#gpu.block<x>]}
        return }";
    let manifest =
        warpbound::compile(&warpbound::parse(&context, source, "f.mlir")?, target("sm_90"))?.manifest;
    let launch = &manifest.kernels[0].launches[0];
    let input = |input: &Formula| Some(if *input == (Formula::Argument { index: 1 }) { -1 } else { 9 });
    ensure!(launch.grid[0].evaluate(&input) == Some(4), "{}", launch.grid[0]);
    ensure!(launch.grid[0].to_string().contains("max(arg1, arg2) - arg1"), "{}", launch.grid[0]);
    // No signed formula gives the unsigned remainder of -1.
    ensure!(launch.arguments.contains(&Formula::Unknown), "{:?}", launch.arguments);
    Ok(())
}

fn a_fatal_error_in_llvm_is_returned() -> Result<()> {
    let context = warpbound::context();
    let module = load(&context, "tests/files/lower/back_end_gives_up.mlir")?;
    for _ in 0..2 {
        let error = warpbound::compile(&module, target("sm_90")).err().context("it compiled")?;
        ensure!(error.kind() == ErrorKind::Backend && error.position().is_some(), "{error:?}");
        warpbound::compile(&load(&context, "examples/transpose.mlir")?, target("sm_90"))?;
    }
    Ok(())
}

fn lowering_first_keeps_the_manifest() -> Result<()> {
    let context = warpbound::context();
    for is_bare in [false, true] {
        let mut module = load(&context, "examples/transpose.mlir")?;
        let options = Options::new(target("sm_90")).bare_pointers(is_bare);
        let direct = warpbound::compile(&module, &options)?.manifest;
        warpbound::lower(&mut module, &options)?;
        let later = warpbound::compile(&module, target("sm_90"))?.manifest;
        ensure!(later == direct, "{later:?}\n{direct:?}");
    }
    Ok(())
}

fn a_script_can_change_the_root() -> Result<()> {
    let context = warpbound::context();
    let script = r#"module attributes {transform.with_named_sequence} {
      transform.named_sequence @__transform_main(%root: !transform.any_op) {
        transform.apply_cse to %root : !transform.any_op
        %f = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
        transform.gpu.map_forall_to_blocks %f generate_gpu_launch : (!transform.any_op) -> !transform.any_op
        transform.apply_registered_pass "wb-lower" with options = {chip = "sm_90"} to %root : (!transform.any_op) -> !transform.any_op
        transform.yield } }"#;
    let script = warpbound::parse(&context, script, "script.mlir")?;
    let mut module = load(&context, "examples/transpose.mlir")?;
    let runner = Runner::new(target("sm_90"));
    let expected = runner.run_sequential(&module)?.arguments;
    warpbound::apply_transform(&mut module, &script)?;
    ensure!(
        module.as_operation().to_string().contains("nvvm.reqntid")
            && runner.run(&module)?.arguments == expected
    );
    let no_script = Module::new(warpbound::melior::ir::Location::unknown(&context));
    ensure!(
        warpbound::apply_transform(&mut module, &no_script)
            .is_err_and(|error| error.to_string().contains("__transform_main"))
    );
    Ok(())
}

/// `tests/stored` holds files as releases wrote them. They are never written again.
fn stored_files_still_open() -> Result<()> {
    let json = fs::read_to_string(root().join("tests/stored/manifest-1.json"))?;
    let grid = Manifest::from_json(&json)?.kernels[0].launches[0].grid[0].evaluate(&|_| Some(1000));
    ensure!(grid == Some(8), "{grid:?}");
    ensure!(
        Manifest::from_json(&json.replace("\"version\": 1", "\"version\": 99"))
            .is_err_and(|error| error.to_string().contains("99"))
    );
    let context = warpbound::context();
    let text = load(&context, "tests/stored/ops-1.mlir")?.as_operation().to_string();
    ensure!(
        text.contains("simt.shuffle_idx") && text.contains("transform.wb.map_nested_forall_to_threads"),
        "{text}"
    );
    ensure!(
        load(&context, "tests/stored/ops-1.mlirbc")?.as_operation().to_string() == text,
        "the bytecode reads differently"
    );
    Ok(())
}

fn built_in_id_builders_cover_a_loop() -> Result<()> {
    let source = "func.func @f(%m: memref<2x3xi32>) {
        %c1 = arith.constant 1 : index
        %c3 = arith.constant 3 : index
        %x = arith.constant 256 : index
        %one = arith.constant 1 : i32
        gpu.launch blocks(%a, %b, %c) in (%d = %c1, %e = %c1, %f = %c1) threads(%g, %h, %i) in (%j = %x, %k = %c3, %l = %c1) {
          scf.forall (%row, %column) in (2, 3) { memref.atomic_rmw addi %one, %m[%row, %column] : (i32, memref<2x3xi32>) -> i32 } {mine}
          gpu.terminator }
        return }";
    let context = warpbound::context();
    let ensure_covers = |unit, places: [Place; 2], threads_in_unit: i32| {
        let mut module = warpbound::parse(&context, source, "f.mlir")?;
        let ids = UnitIds::new(Mapping::new(unit, places)?, [256, 3, 1], target("sm_90"))?;
        distribute(&context, &mut module, "mine", &ids)?;
        let counts = Runner::new(target("sm_90")).argument("=0").run(&module)?.arguments[0].to_vec();
        ensure!(counts == Some(vec![threads_in_unit; 6]), "{unit:?}: {counts:?}");
        Ok(())
    };
    let linear = [Place::Linear(9), Place::Linear(2)];
    ensure_covers(Unit::Lane, linear, 1)?;
    ensure_covers(Unit::Thread, [Place::Y, Place::X], 1)?;
    ensure_covers(Unit::Warp, linear, 32)?;
    ensure_covers(Unit::Warpgroup, [Place::X, Place::Y], 128)?;

    let too_few = UnitIds::new(Mapping::new(Unit::Warp, linear)?, [64, 1, 1], target("sm_90"))?;
    let error = distribute(&context, &mut warpbound::parse(&context, source, "f.mlir")?, "mine", &too_few)
        .err()
        .context("it was accepted")?;
    ensure!(error.to_string().contains("needs [6] units, but there are [2]"), "{error}");
    Ok(())
}

fn long_chains_do_not_overflow_the_stack() -> Result<()> {
    let link = |i: usize| {
        format!(
            "func.func private @f{i}(%m: memref<index>) {{ func.call @f{}(%m) : (memref<index>) -> () return }}\n",
            i + 1
        )
    };
    let source = format!(
        "{}func.func private @f10000(%m: memref<index>) {{ %t = gpu.thread_id x memref.store %t, %m[] : memref<index> return }}
         func.func @host(%m: memref<index>) {{
           scf.forall (%i) in (96) {{ func.call @f0(%m) : (memref<index>) -> () }} {{mapping = [#gpu.thread<x>]}} return }}",
        (0..10_000).map(link).collect::<String>()
    );
    let context = warpbound::context();
    let module = warpbound::parse(&context, source, "chain.mlir")?;
    let code = warpbound::compile(&module, Options::new(target("gfx942")).emit(Emit::Mlir))?.code;
    ensure!(
        String::from_utf8(code)?.contains("rocdl.workitem.id.x range <i32, 0, 96>"),
        "the bound did not reach the end"
    );
    Ok(())
}

fn compiling_does_not_grow_memory() -> Result<()> {
    const FILES: [&str; 2] = ["examples/transpose.mlir", "tests/corpus/cases/mapping/device_call.mlir"];
    const CHIPS: [&str; 2] = ["sm_90", "gfx942"];
    let resident_pages = || -> Result<u64> {
        Ok(fs::read_to_string("/proc/self/statm")?.split(' ').nth(1).context("no resident size")?.parse()?)
    };
    let context = warpbound::context();
    let compile = |count: usize| -> Result<u64> {
        for i in 0..count {
            let module = load(&context, FILES[i / CHIPS.len() % FILES.len()])?;
            warpbound::compile(&module, target(CHIPS[i % CHIPS.len()]))?;
        }
        resident_pages()
    };
    let warm = compile(500)?;
    let later = compile(10_000)?;
    println!("{warm} pages after 500 compiles, and {later} after 10,000 more");
    ensure!(later <= warm + warm / 50, "memory grew from {warm} to {later} pages");
    Ok(())
}
