//! Kernels whose threads work together. Each leaves `%x` for every thread.

use super::{KERNEL, Kernel};
use libtest_mimic::Trial;

const ACTIVE_MASK: &str = r#"llvm.func @active() -> i32 {
    %m = llvm.call_intrinsic "llvm.nvvm.activemask"() : () -> i32
    llvm.return %m : i32
  }"#;

type Expected = fn(i32) -> i32;

const CASES: &[(&str, Expected, Kernel)] = &[
    (
        "masks_follow_branches_and_rejoin",
        |t| match t {
            0..3 => !7,
            3..32 => 7,
            _ => 0,
        },
        Kernel {
            threads: 40,
            neighbours: ACTIVE_MASK,
            body: "%p = arith.cmpi ult, %t, %c3 : i32
               %inside = scf.if %p -> i32 {
                 %m = llvm.call @active() : () -> i32
                 scf.yield %m : i32
               } else {
                 llvm.call @keep(%t) : (i32) -> ()
                 %m = llvm.call @active() : () -> i32
                 scf.yield %m : i32
               }
               %after = llvm.call @active() : () -> i32
               %x = arith.xori %inside, %after : i32",
            ..KERNEL
        },
    ),
    // In turn k the lanes above k are left; all meet again after the loop.
    (
        "masks_follow_loop_turns",
        |t| (0..t).map(|k| 0xff & -2 << k).sum::<i32>() + 0xff,
        Kernel {
            threads: 8,
            chip: "gfx942",
            body: "%true = arith.constant true
               %sum = scf.for %k = %i0 to %i step %i1 iter_args(%s = %c0) -> i32 {
                 %m = rocdl.ballot %true : i64
                 %low = arith.trunci %m : i64 to i32
                 %next = arith.addi %s, %low : i32
                 scf.yield %next : i32
               }
               %m = rocdl.ballot %true : i64
               %low = arith.trunci %m : i64 to i32
               %x = arith.addi %sum, %low : i32",
            ..KERNEL
        },
    ),
    // A lane that skips the op in one turn must not run ahead into the next.
    (
        "turns_do_not_mix",
        |t| 0b0101 << (t % 2),
        Kernel {
            threads: 4,
            neighbours: ACTIVE_MASK,
            body: "%odd = arith.andi %i, %i1 : index
               %x = scf.for %k = %i0 to %i2 step %i1 iter_args(%s = %c0) -> i32 {
                 %mine = arith.cmpi eq, %k, %odd : index
                 %next = scf.if %mine -> i32 {
                   %m = llvm.call @active() : () -> i32
                   scf.yield %m : i32
                 } else {
                   scf.yield %s : i32
                 }
                 scf.yield %next : i32
               }",
            ..KERNEL
        },
    ),
    (
        "butterfly_on_nvidia",
        |t| t ^ 3,
        Kernel { body: "%x, %valid = gpu.shuffle xor %t, %c3, %c32 : i32", ..KERNEL },
    ),
    (
        "down_keeps_the_last_lanes",
        |t| if t % 32 < 30 { t + 2 } else { -1 },
        Kernel {
            body: "%v, %valid = gpu.shuffle down %t, %c2, %c32 : i32
               %x = arith.select %valid, %v, %all : i32",
            ..KERNEL
        },
    ),
    (
        "up_keeps_the_first_lanes",
        |t| if t % 32 < 2 { t } else { t - 2 },
        Kernel { body: "%x = nvvm.shfl.sync up %all, %t, %c2, %c0 : i32 -> i32", ..KERNEL },
    ),
    (
        "index_within_segments",
        |t| t & !7 | 3,
        Kernel {
            body: "%control = arith.constant 0x181f : i32
               %x = nvvm.shfl.sync idx %all, %t, %c3, %control : i32 -> i32",
            ..KERNEL
        },
    ),
    (
        "ballot_in_a_partial_warp",
        |t| if t < 32 { -8 } else { 0xff },
        Kernel {
            threads: 40,
            body: "%p = arith.cmpi uge, %t, %c3 : i32
               %x = nvvm.vote.sync ballot %all, %p -> i32",
            ..KERNEL
        },
    ),
    ("permute_spans_wave64_on_gfx9", |t| t & 4, Kernel { chip: "gfx942", body: PERMUTE, ..KERNEL }),
    (
        "permute_stays_in_its_half_on_gfx11",
        |t| t & (32 | 4),
        Kernel { chip: "gfx1100:64", body: PERMUTE, ..KERNEL },
    ),
    (
        "first_lane_under_divergence",
        |t| if t < 3 { t } else { 3 },
        Kernel {
            chip: "gfx942",
            body: "%p = arith.cmpi uge, %t, %c3 : i32
               %x = scf.if %p -> i32 {
                 %first = rocdl.readfirstlane %t : i32
                 scf.yield %first : i32
               } else {
                 scf.yield %t : i32
               }",
            ..KERNEL
        },
    ),
    // Warps 0 and 1 meet, then 1 and 2: so warp 2 may read what warp 0 wrote.
    (
        "named_barriers_order_transitively",
        |t| if t < 64 { t } else { t - 64 },
        Kernel {
            threads: 96,
            neighbours: r#"memref.global "private" @tile : memref<128xi32, 3>"#,
            body: "%tile = memref.get_global @tile : memref<128xi32, 3>
               memref.store %t, %tile[%i] : memref<128xi32, 3>
               %early = arith.cmpi ult, %t, %c64 : i32
               %late = arith.cmpi uge, %t, %c32 : i32
               scf.if %early { nvvm.barrier id = %c1 number_of_threads = %c64 }
               scf.if %late { nvvm.barrier id = %c2 number_of_threads = %c64 }
               %j = arith.remui %i, %i64 : index
               %x = memref.load %tile[%j] : memref<128xi32, 3>",
            ..KERNEL
        },
    ),
    (
        "split_barrier_on_gfx12",
        |t| t ^ 32,
        Kernel {
            chip: "gfx1200",
            neighbours: r#"memref.global "private" @tile : memref<64xi32, 3>"#,
            body: "%tile = memref.get_global @tile : memref<64xi32, 3>
               memref.store %t, %tile[%i] : memref<64xi32, 3>
               gpu.barrier
               %j = arith.xori %i, %i32 : index
               %x = memref.load %tile[%j] : memref<64xi32, 3>
               amdgpu.lds_barrier",
            ..KERNEL
        },
    ),
    (
        "atomics_do_not_race",
        |_| 64,
        Kernel {
            neighbours: r#"memref.global "private" @tile : memref<1xi32, 3>"#,
            body: "%tile = memref.get_global @tile : memref<1xi32, 3>
               %zeroed = memref.atomic_rmw assign %c0, %tile[%i0] : (i32, memref<1xi32, 3>) -> i32
               gpu.barrier
               %old = memref.generic_atomic_rmw %tile[%i0] : memref<1xi32, 3> {
               ^bb0(%v: i32):
                 %w = arith.addi %v, %c1 : i32
                 memref.atomic_yield %w : i32
               }
               gpu.barrier
               %x = memref.load %tile[%i0] : memref<1xi32, 3>",
            ..KERNEL
        },
    ),
    (
        "neighbouring_bytes_do_not_race",
        |t| t,
        Kernel {
            neighbours: r#"memref.global "private" @tile : memref<64xi8, 3>"#,
            body: "%tile = memref.get_global @tile : memref<64xi8, 3>
               %byte = arith.trunci %t : i32 to i8
               memref.store %byte, %tile[%i] : memref<64xi8, 3>
               %back = memref.load %tile[%i] : memref<64xi8, 3>
               %x = arith.extui %back : i8 to i32",
            ..KERNEL
        },
    ),
    (
        "each_block_gets_fresh_shared_memory",
        |_| 0xCDCD_CDCD_u32 as i32,
        Kernel {
            neighbours: r#"memref.global "private" @tile : memref<64xi32, 3>"#,
            body: "%tile = memref.get_global @tile : memref<64xi32, 3>
               %x = memref.load %tile[%i] : memref<64xi32, 3>
               memref.store %t, %tile[%i] : memref<64xi32, 3>",
            ..KERNEL
        },
    ),
    (
        "a_spinning_thread_lets_others_run",
        |t| t,
        Kernel {
            threads: 2,
            body: "%old = memref.atomic_rmw addi %t, %out[%i64] : (i32, memref<128xi32>) -> i32
               scf.while : () -> () {
                 %flag = memref.atomic_rmw addi %c0, %out[%i64] : (i32, memref<128xi32>) -> i32
                 %waits = arith.cmpi eq, %flag, %c0 : i32
                 scf.condition(%waits)
               } do {
                 scf.yield
               }
               %x = arith.addi %t, %c0 : i32",
            ..KERNEL
        },
    ),
    (
        "exited_threads_miss_no_barrier",
        |t| if t < 3 { 0 } else { t },
        Kernel {
            body: "%p = arith.cmpi ult, %t, %c3 : i32
               scf.if %p { nvvm.exit }
               gpu.barrier
               %x = arith.addi %t, %c0 : i32",
            ..KERNEL
        },
    ),
    // Work-items along x, from the dispatch packet, times blocks along x, from the implicit arguments.
    (
        "amd_packets_hold_the_sizes",
        |_| 128 * 2,
        Kernel {
            chip: "gfx942",
            body: r#"%packet = llvm.call_intrinsic "llvm.amdgcn.dispatch.ptr"() : () -> !llvm.ptr<4>
                 %field = llvm.getelementptr %packet[12] : (!llvm.ptr<4>) -> !llvm.ptr<4>, i8
                 %items = llvm.load %field : !llvm.ptr<4> -> i32
                 %implicit = llvm.call_intrinsic "llvm.amdgcn.implicitarg.ptr"() : () -> !llvm.ptr<4>
                 %blocks = llvm.load %implicit : !llvm.ptr<4> -> i32
                 %x = arith.muli %items, %blocks : i32"#,
            ..KERNEL
        },
    ),
    (
        "vendor_math_comes_from_the_host",
        |t| (t as f32).cbrt() as i32,
        Kernel {
            body: "%f = arith.sitofp %t : i32 to f32
               %root = math.cbrt %f : f32
               %x = arith.fptosi %root : f32 to i32",
            ..KERNEL
        },
    ),
];

/// Reads lane 0 or 4. LLVM would turn a permute from one constant lane into a `readlane`.
const PERMUTE: &str = "%lane = arith.andi %t, %c4 : i32
    %address = arith.muli %lane, %c4 : i32
    %x = rocdl.ds_bpermute %address, %t : (i32, i32) -> i32";

pub fn tests() -> Vec<Trial> {
    let trial = |&(name, expected, kernel): &(&str, Expected, Kernel)| {
        Trial::test(format!("simulator::lanes::{name}"), move || {
            let body = format!("{}\nmemref.store %x, %out[%i] : memref<128xi32>", kernel.body).leak();
            let values =
                Kernel { body, ..kernel }.run()?.arguments[0].to_vec::<i32>().ok_or("no i32 array")?;
            assert_eq!(
                values[..kernel.threads as usize],
                (0..kernel.threads as i32).map(expected).collect::<Vec<_>>()
            );
            Ok(())
        })
    };
    CASES.iter().map(trial).collect()
}
