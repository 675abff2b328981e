//! Whole programs through the library: the corpus, host code, arguments and the sequential meaning.

use super::{KERNEL, Kernel, run_after, stock_conversion, target, trials};
use crate::support::files_under;
use libtest_mimic::{Failed, Trial};
use std::{fs, path::Path};
use warpbound::run::{Array, Checked, Element, Error, Output, Runner};

pub fn tests() -> Vec<Trial> {
    let mut trials = trials!("simulator::programs":
        host_code_moves_device_buffers,
        every_element_type_goes_in_and_out,
        a_lone_kernel_runs_with_given_sizes,
        a_mismatch_names_the_first_element,
        cooperative_code_has_no_sequential_meaning,
        a_launch_of_one_thread_is_sequential,
        bad_arguments_are_explained,
        npy_files_round_trip,
        printed_text_is_kept,
        runs_from_many_threads_do_not_leak,
    );
    for folder in ["kernels", "cases/mapping"] {
        trials.extend(files_under(&format!("tests/corpus/{folder}"), "mlir").into_iter().map(|path| {
            let name = format!("simulator::corpus::{}", path.file_stem().unwrap_or_default().display());
            Trial::test(name, move || keeps_its_meaning(&path))
        }));
    }
    trials
}

fn keeps_its_meaning(path: &Path) -> Result<(), Failed> {
    let (source, context) = (fs::read_to_string(path)?, warpbound::context());
    let module = warpbound::parse(&context, &source, &path.to_string_lossy())?;
    let header = |key: &'static str| source.lines().filter_map(move |line| line.strip_prefix(key));
    let mut runs: Vec<Vec<_>> = header("// run:").map(|line| line.split(',').collect()).collect();
    runs.resize(runs.len().max(1), Vec::new());
    for chip in ["sm_90", "gfx942", "gfx1100"] {
        for arguments in &runs {
            match Runner::new(target(chip))
                .arguments(arguments.iter().copied())
                .strict(true)
                .tolerance(0.0)
                .check(&module)
            {
                Err(Error::Compile(_)) if header("// may-refuse").next().is_some() => {}
                outcome => drop(outcome.map_err(|error| format!("on {chip} with {arguments:?}: {error}"))?),
            }
        }
    }
    Ok(())
}

fn host_code_moves_device_buffers() -> Result<(), Failed> {
    let source = r#"
      module attributes {gpu.container_module} {
        memref.global "private" @step : memref<1xi32> = dense<5>
        gpu.module @kernels {
          gpu.func @add(%x: memref<4xi32, 1>, %step: memref<1xi32>) kernel {
            %i = gpu.thread_id x
            %zero = gpu.block_id x
            %s = memref.load %step[%zero] : memref<1xi32>
            %old = memref.atomic_rmw addi %s, %x[%i] : (i32, memref<4xi32, 1>) -> i32
            gpu.return
          }
        }
        func.func @main(%out: memref<4xi32>, %turns: index) {
          %one = arith.constant 1 : index
          %seven = arith.constant 7 : i32
          %step = memref.get_global @step : memref<1xi32>
          %start = gpu.wait async
          %x, %made = gpu.alloc async [%start] () : memref<4xi32, 1>
          %set = gpu.memset async [%made] %x, %seven : memref<4xi32, 1>, i32
          gpu.wait [%set]
          scf.for %n = %one to %turns step %one {
            gpu.launch_func @kernels::@add blocks in (%one, %one, %one) threads in (%n, %one, %one)
              args(%x : memref<4xi32, 1>, %step : memref<1xi32>)
          }
          gpu.memcpy %out, %x : memref<4xi32>, memref<4xi32, 1>
          gpu.dealloc %x : memref<4xi32, 1>
          return
        }
      }"#;
    for passes in [
        stock_conversion(target("sm_90")),
        "gpu.module(convert-gpu-to-nvvm{use-bare-ptr-memref-call-conv})".into(),
    ] {
        let outcome = run_after(&passes, source, &Runner::new(target("sm_90")).arguments(["_", "4"]))?;
        assert_eq!(outcome.arguments[0].to_vec(), Some(vec![22, 17, 12, 7]));
        assert_eq!(outcome.launches.iter().map(|launch| launch.block[0]).collect::<Vec<_>>(), [1, 2, 3]);
    }
    Ok(())
}

fn every_element_type_goes_in_and_out() -> Result<(), Failed> {
    let context = warpbound::context();
    for ty in ["i1", "i8", "i16", "i32", "i64", "index", "f16", "bf16", "f32", "f64"] {
        let (add, sum) = match ty {
            "i1" => ("addi", "0"),
            _ if ty.starts_with('i') => ("addi", "2"),
            _ => ("addf", "2.0"),
        };
        let source = format!(
            "func.func @f(%x: memref<?x{ty}>, %y: {ty}) -> ({ty}, {ty}) {{
               scf.forall (%i) in (3) {{
                 %v = memref.load %x[%i] : memref<?x{ty}>
                 %w = arith.{add} %v, %y : {ty}
                 memref.store %w, %x[%i] : memref<?x{ty}>
               }} {{mapping = [#gpu.thread<x>]}}
               %z = arith.{add} %y, %y : {ty}
               return %y, %z : {ty}, {ty}
             }}"
        );
        let module = warpbound::parse(&context, &source, "types.mlir")?;
        let outcome = Runner::new(target("gfx942")).arguments(["3=1", "1"]).check(&module)?;
        let element = outcome.results[1].element();
        assert_eq!(outcome.results[1].to_string(), format!("{element} {sum}"));
        assert_eq!(outcome.arguments[0].to_string(), format!("3x{element} [{sum}, {sum}, {sum}]"));
    }
    Ok(())
}

fn a_lone_kernel_runs_with_given_sizes() -> Result<(), Failed> {
    let source = "
      gpu.module @kernels {
        gpu.func @k(%out: memref<2x3xi32>, %base: i32) kernel {
          %x = gpu.thread_id x
          %y = gpu.block_id y
          %bytes = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
          %zero = arith.constant 0 : index
          %tile = memref.view %bytes[%zero][] : memref<?xi8, #gpu.address_space<workgroup>> to memref<3xi32, #gpu.address_space<workgroup>>
          memref.store %base, %tile[%x] : memref<3xi32, #gpu.address_space<workgroup>>
          %v = memref.load %tile[%x] : memref<3xi32, #gpu.address_space<workgroup>>
          memref.store %v, %out[%y, %x] : memref<2x3xi32>
          gpu.return
        }
      }";
    let runner = Runner::new(target("sm_90")).arguments(["2x3xi32=0", "9"]).dynamic_shared_bytes(12);
    for passes in ["canonicalize", &stock_conversion(target("sm_90"))] {
        let outcome = run_after(passes, source, &runner.clone().launch([1, 2, 1], [2, 1, 1]))?;
        assert_eq!(outcome.arguments[0].to_vec(), Some(vec![9, 9, 0, 9, 9, 0]));
        assert!(
            matches!(run_after(passes, source, &runner), Err(Error::Input(message)) if message.contains("give a grid"))
        );
    }
    Ok(())
}

/// Blocks that exchange one element atomically. That is no race, so only the comparison shows it.
pub(super) const ORDER_DEPENDENT: &str = "
  func.func @f(%out: memref<2x3xi64>) {
    %one = arith.constant 1 : index
    %two = arith.constant 2 : index
    scf.forall (%i, %j) in (2, 2) {
      %crossed = arith.cmpi ne, %i, %j : index
      %id = arith.index_cast %i : index to i64
      scf.if %crossed {
        %old = memref.atomic_rmw assign %id, %out[%one, %two] : (i64, memref<2x3xi64>) -> i64
      }
    } {mapping = [#gpu.block<x>, #gpu.block<y>]}
    return
  }";

fn a_mismatch_names_the_first_element() -> Result<(), Failed> {
    let context = warpbound::context();
    let module = warpbound::parse(&context, ORDER_DEPENDENT, "order.mlir")?;
    let Err(Error::Mismatch(mismatch)) = Runner::new(target("sm_90")).check(&module) else {
        return Err("no mismatch".into());
    };
    assert_eq!((mismatch.output, &mismatch.index[..]), (Output::Argument(0), &[1, 2][..]));
    assert_eq!((&*mismatch.actual, &*mismatch.expected), ("0", "1"));
    Ok(())
}

fn cooperative_code_has_no_sequential_meaning() -> Result<(), Failed> {
    let context = warpbound::context();
    let runner = Runner::new(target("sm_90"));
    for op in ["%t = gpu.thread_id x", "%l = gpu.lane_id", "gpu.barrier", "%m = simt.lane_mask"] {
        let source = format!(
            "func.func @f() {{\nscf.forall (%b) in (2) {{\n{op}\n}} {{mapping = [#gpu.block<x>]}}\nreturn\n}}"
        );
        let module = warpbound::parse(&context, &source, "ids.mlir")?;
        let message = runner.run_sequential(&module).err().ok_or("no error")?.to_string();
        assert!(message.starts_with("ids.mlir:3:") && message.contains("no sequential meaning"), "{message}");
        assert!(matches!(runner.check(&module)?.checked, Some(Checked::AgainstItself { .. })));
    }
    Ok(())
}

fn a_launch_of_one_thread_is_sequential() -> Result<(), Failed> {
    let source = "
      func.func @f(%out: memref<40xindex>) {
        %one = arith.constant 1 : index
        gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
                   threads(%tx, %ty, %tz) in (%sx = %one, %sy = %one, %sz = %one) {
          scf.forall (%i) in (40) {
            memref.store %i, %out[%i] : memref<40xindex>
          } {mapping = [#gpu.thread<x>]}
          gpu.terminator
        }
        return
      }";
    let context = warpbound::context();
    let outcome =
        Runner::new(target("gfx1100")).check(&warpbound::parse(&context, source, "launch.mlir")?)?;
    assert_eq!(outcome.arguments[0].to_vec(), Some((0..40i64).collect()));
    Ok(())
}

fn bad_arguments_are_explained() -> Result<(), Failed> {
    let context = warpbound::context();
    let module =
        warpbound::parse(&context, "func.func @f(%x: memref<?x4xf32>, %n: i8) { return }", "f.mlir")?;
    let cases: [(&[&str], &str); 8] = [
        (&[], "shape is not static"),
        (&["2x4"], "1 arguments are given, but 'f' takes (memref<?x4xf32>, i8)"),
        (&["2x5", "1"], "argument 0 of 'f' is memref<?x4xf32>: it is given 2x5xf32"),
        (&["2x4xi32", "1"], "it is given 2x4xi32"),
        (&["2y4", "1"], "no shape"),
        (&["1x4=1:2", "1"], "2 values are given, but 1x4xf32 has 4"),
        (&["99999999999999x4", "1"], "above the limit"),
        (&["2x4", "256"], "'256' is no i8 value"),
    ];
    for (arguments, expected) in cases {
        let result = Runner::new(target("sm_90")).arguments(arguments.iter().copied()).run(&module);
        assert!(matches!(&result, Err(Error::Input(message)) if message.contains(expected)), "{result:?}");
    }
    Ok(())
}

fn npy_files_round_trip() -> Result<(), Failed> {
    let brain = Array::from_bytes(Element::BF16, &[1], vec![0x80, 0x3f])?;
    for array in
        [Array::new(&[2, 1], &[1.5f64, -2.0])?, Array::scalar(true), Array::new::<i16>(&[0], &[])?, brain]
    {
        let file = array.to_npy();
        assert_eq!(Array::from_npy(&file)?, array);
        assert!(Array::from_npy(&file[..file.len() - 1]).is_err());
    }
    let header = "{'descr': '>u2', 'fortran_order': True, 'shape': (2, 3), }\n";
    let file = [
        b"\x93NUMPY\x01\x00",
        &[header.len() as u8, 0][..],
        header.as_bytes(),
        &[0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 0, 6],
    ]
    .concat();
    assert_eq!(Array::from_npy(&file)?, Array::new(&[2, 3], &[1i16, 2, 3, 4, 5, 6])?);
    Ok(())
}

fn printed_text_is_kept() -> Result<(), Failed> {
    let body = r#"%f = arith.sitofp %t : i32 to f32
                  gpu.printf "%d: %.1f%%\n", %t, %f : i32, f32"#;
    assert_eq!(Kernel { threads: 2, body, ..KERNEL }.run()?.printed, "0: 0.0%\n1: 1.0%\n".repeat(2));
    Ok(())
}

/// Other tests share the process, so this counts only what outlives a run by design: a leak of
/// stacks or code would exhaust the process's mappings.
fn runs_from_many_threads_do_not_leak() -> Result<(), Failed> {
    let mappings = || fs::read_to_string("/proc/self/maps").map_or(0, |maps| maps.lines().count());
    let run_many = || {
        let racy = Kernel {
            threads: 256,
            body: "gpu.barrier\nmemref.store %t, %out[%i0] : memref<128xi32>",
            ..KERNEL
        };
        let context = warpbound::context();
        let module = warpbound::parse(&context, racy.source(), "racy.mlir").expect("a module");
        let runner = Runner::new(target("sm_90"));
        (0..60).filter(|_| matches!(runner.run(&module), Err(Error::Fault(_)))).count()
    };
    let before = mappings();
    let counts = std::thread::scope(|scope| {
        [(); 3].map(|()| scope.spawn(move || (run_many(), mappings()))).map(|thread| thread.join().ok())
    });
    assert!(
        counts
            .iter()
            .all(|count| count.is_some_and(|(faults, after)| faults == 60 && after < before + 25_000)),
        "{counts:?}"
    );
    Ok(())
}
