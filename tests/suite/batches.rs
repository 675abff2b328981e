//! Modules of so many kernels that they are compiled to PTX in batches.

use crate::support::{has_ptxas, target, trial};
use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use warpbound::{Compiled, Emit, Options};

const KERNELS: usize = 40;

pub fn tests() -> Vec<Trial> {
    vec![
        trial("batches::give_the_kernels_of_one_program", give_the_kernels_of_one_program),
        trial("batches::pass_ptxas", || compile("", Emit::Binary).map(drop)).with_ignored_flag(!has_ptxas()),
    ]
}

/// Each module has the same names for its kernel, its buffers and its texts, and needs the same of the driver.
fn compile(more: &str, emit: Emit) -> Result<Compiled> {
    let module = |number| {
        format!(
            r#"gpu.module @m{number} {{
              gpu.func @k(%m: memref<64xi32>, %holds: i1) workgroup(%fixed: !shared) kernel {{
                %i = gpu.thread_id x
                %c0 = arith.constant 0 : index
                %bytes = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
                %more = memref.view %bytes[%c0][] : memref<?xi8, #gpu.address_space<workgroup>> to !shared
                %number = arith.constant {number} : i32
                cf.assert %holds, "kernel {number}"
                memref.store %number, %fixed[%i] : !shared
                memref.store %number, %more[%i] : !shared
                gpu.barrier
                %x = memref.load %fixed[%c0] : !shared
                %y = memref.load %more[%c0] : !shared
                gpu.printf "%d\n", %x : i32
                memref.store %y, %m[%i] : memref<64xi32>
                gpu.return
              }}
            }}"#
        )
    };
    let modules: String = (0..KERNELS).map(module).collect();
    let source = format!("!shared = memref<64xi32, #gpu.address_space<workgroup>>\n{modules}{more}");
    let context = warpbound::context();
    let module = warpbound::parse(&context, source, "many.mlir")?;
    Ok(warpbound::compile(&module, Options::new(target("sm_90")).emit(emit))?)
}

fn give_the_kernels_of_one_program() -> Result<()> {
    let batched = compile("", Emit::Assembly)?;
    // A function that other modules could call keeps them all together.
    let whole = compile("gpu.module @library { func.func @helper() { return } }", Emit::Assembly)?;
    ensure!(batched.manifest.kernels == whole.manifest.kernels && batched.manifest.kernels.len() == KERNELS);
    ensure!(batched.code == compile("", Emit::Assembly)?.code, "two runs differ");

    let [batched, whole] =
        [batched, whole].map(|compiled| String::from_utf8_lossy(&compiled.code).into_owned());
    ensure!(batched.contains("__wb_shared$1") && !whole.contains("__wb_shared$1"), "which was batched?");
    for part in [".version", ".extern .func", ".entry", "ld.shared", "st.global", "call.uni"] {
        let starts = |code: &str| {
            code.lines()
                .filter(|line| line.trim_start().trim_start_matches(".visible ").starts_with(part))
                .count()
        };
        ensure!(starts(&batched) == starts(&whole) && starts(&whole) > 0, "{part}");
    }
    Ok(())
}
