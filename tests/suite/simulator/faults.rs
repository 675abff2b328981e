//! Plants each fault, and sees it reported at the line marked `// here`.

use super::{KERNEL, Kernel, run_after, stock_conversion, target, trials};
use libtest_mimic::{Failed, Trial};
use warpbound::run::{Error, Fault, FaultKind, FaultKind::*, Outcome, Runner};

const SHARED: &str = r#"memref.global "private" @tile : memref<128xi32, 3>"#;

/// The name, the kind, part of the message, the thread to blame, and the kernel.
const PLANTED: &[(&str, FaultKind, &str, Option<u32>, Kernel)] = &[
    (
        "id_outside_its_range",
        Range,
        "tid.x is 32, outside its annotated range [0, 32)",
        Some(32),
        Kernel {
            body: "%x = nvvm.read.ptx.sreg.tid.x range <i32, 0, 32> : i32 // here
               memref.store %x, %out[%i] : memref<128xi32>",
            ..KERNEL
        },
    ),
    (
        "stock_lane_range_on_wave64",
        Range,
        "mbcnt.lo is 32",
        Some(32),
        Kernel {
            chip: "gfx942",
            body: "%lane = gpu.lane_id // here
               memref.store %t, %out[%lane] : memref<128xi32>",
            ..KERNEL
        },
    ),
    (
        "wrong_address_space",
        Memory,
        "address space 1 is used on shared buffer",
        Some(0),
        Kernel {
            neighbours: SHARED,
            body: "%shared = memref.get_global @tile : memref<128xi32, 3>
               %generic = memref.memory_space_cast %shared : memref<128xi32, 3> to memref<128xi32>
               %global = memref.memory_space_cast %generic : memref<128xi32> to memref<128xi32, 1>
               memref.store %t, %global[%i] : memref<128xi32, 1> // here",
            ..KERNEL
        },
    ),
    (
        "false_assumption",
        BrokenPromise,
        "assumption",
        Some(31),
        Kernel {
            body: "%p = arith.cmpi ult, %t, %c31 : i32
               llvm.intr.assume %p : i1 // here",
            ..KERNEL
        },
    ),
    (
        "false_overflow_flag",
        BrokenPromise,
        "'sub nuw i32 2, 3'",
        Some(3),
        Kernel { body: "%x = arith.subi %c2, %t overflow<nuw> : i32 // here", ..KERNEL },
    ),
    (
        "step_from_outside_a_buffer",
        BrokenPromise,
        "inbounds' from byte -4 to byte 4",
        Some(0),
        Kernel {
            body: "%p = llvm.alloca %c4 x i32 : (i32) -> !llvm.ptr
               %q = llvm.getelementptr %p[-1] : (!llvm.ptr) -> !llvm.ptr, i32
               %r = llvm.getelementptr inbounds %q[2] : (!llvm.ptr) -> !llvm.ptr, i32
               llvm.store %t, %r : i32, !llvm.ptr // here",
            ..KERNEL
        },
    ),
    (
        "unsigned_step_backwards",
        BrokenPromise,
        "nuw' from byte 8 to byte 4",
        Some(0),
        Kernel {
            body: "%p = llvm.alloca %c4 x i32 : (i32) -> !llvm.ptr
               %q = llvm.getelementptr %p[2] : (!llvm.ptr) -> !llvm.ptr, i32
               %r = llvm.getelementptr nuw %q[-1] : (!llvm.ptr) -> !llvm.ptr, i32
               llvm.store %t, %r : i32, !llvm.ptr // here",
            ..KERNEL
        },
    ),
    (
        "input_disclaimed_by_a_caller",
        BrokenPromise,
        "amdgpu-no-workitem-id-y",
        Some(0),
        Kernel {
            chip: "gfx942",
            neighbours: r#"llvm.func @read() -> i32 {
                         %y = rocdl.workitem.id.y : i32 // here
                         llvm.return %y : i32
                       }
                       llvm.func @pass() -> i32 attributes {passthrough = ["amdgpu-no-workitem-id-y"]} {
                         %y = llvm.call @read() : () -> i32
                         llvm.return %y : i32
                       }"#,
            body: "%y = llvm.call @pass() : () -> i32",
            ..KERNEL
        },
    ),
    (
        "block_above_the_chip",
        Launch,
        "block size x is 1025, above the limit of 1024",
        None,
        Kernel { threads: 1025, ..KERNEL },
    ),
    ("empty_block", Launch, "block size x is 0", None, Kernel { threads: 0, ..KERNEL }),
    (
        "block_against_reqntid",
        Launch,
        "requires (32, 2, 1)",
        None,
        Kernel { attributes: "nvvm.reqntid = array<i32: 32, 2, 1>", ..KERNEL },
    ),
    (
        "block_above_maxntid",
        Launch,
        "allows 1 to 32",
        None,
        Kernel { attributes: "nvvm.maxntid = array<i32: 32, 1, 1>", ..KERNEL },
    ),
    (
        "block_above_the_default_flat_size",
        Launch,
        "allows 1 to 256",
        None,
        Kernel { chip: "gfx942", threads: 512, ..KERNEL },
    ),
    (
        "block_against_the_required_size",
        Launch,
        "requires (32, 2, 1)",
        None,
        Kernel { chip: "gfx942", attributes: "known_block_size = array<i32: 32, 2, 1>", ..KERNEL },
    ),
    (
        "too_much_shared_memory",
        Launch,
        "65536 bytes, above the limit of 49152",
        Some(0),
        Kernel {
            neighbours: r#"memref.global "private" @tile : memref<16384xi32, 3>"#,
            body: "%tile = memref.get_global @tile : memref<16384xi32, 3>
               memref.store %t, %tile[%i] : memref<16384xi32, 3> // here",
            ..KERNEL
        },
    ),
    (
        "barrier_that_some_skip",
        DivergentBarrier,
        "thread (32, 0, 0) has returned",
        Some(0),
        Kernel {
            body: "%p = arith.cmpi ult, %t, %c32 : i32
               scf.if %p {
                 gpu.barrier // here
               }",
            ..KERNEL
        },
    ),
    (
        "barrier_in_both_branches",
        DivergentBarrier,
        "thread (3, 0, 0) waits elsewhere",
        Some(0),
        Kernel {
            chip: "gfx1100",
            body: "%p = arith.cmpi ult, %t, %c3 : i32
               scf.if %p {
                 gpu.barrier // here
               } else {
                 gpu.barrier
                 memref.store %t, %out[%i] : memref<128xi32>
               }",
            ..KERNEL
        },
    ),
    (
        "named_barrier_never_full",
        Deadlock,
        "fewer than 64 threads reach barrier 1",
        Some(0),
        Kernel { threads: 32, body: "nvvm.barrier id = %c1 number_of_threads = %c64 // here", ..KERNEL },
    ),
    (
        "warp_barrier_against_block_barrier",
        Deadlock,
        "mask 0xffffffff",
        Some(0),
        Kernel {
            body: "%p = arith.cmpi ult, %t, %c16 : i32
               scf.if %p {
                 nvvm.bar.warp.sync %all : i32 // here
               }
               gpu.barrier",
            ..KERNEL
        },
    ),
    (
        "lane_outside_its_mask",
        Deadlock,
        "leaves it out",
        Some(2),
        Kernel { body: "nvvm.bar.warp.sync %c3 : i32 // here", ..KERNEL },
    ),
    (
        "write_past_the_end",
        Memory,
        "write of 4 bytes at byte 512 of argument 0, which has 512",
        Some(128),
        Kernel { threads: 160, body: "memref.store %t, %out[%i] : memref<128xi32> // here", ..KERNEL },
    ),
    (
        "read_before_a_shared_buffer",
        Memory,
        "byte -4 of shared buffer 'tile'",
        Some(0),
        Kernel {
            neighbours: SHARED,
            body: "%tile = memref.get_global @tile : memref<128xi32, 3>
               %j = arith.subi %i, %i1 : index
               %x = memref.load %tile[%j] : memref<128xi32, 3> // here",
            ..KERNEL
        },
    ),
    (
        "private_buffer_after_its_function",
        Memory,
        "life has ended",
        Some(0),
        Kernel {
            neighbours: "llvm.func @leak(%n: i32) -> !llvm.ptr {
                       %p = llvm.alloca %n x i32 : (i32) -> !llvm.ptr
                       llvm.return %p : !llvm.ptr
                     }",
            body: "%p = llvm.call @leak(%c1) : (i32) -> !llvm.ptr
               llvm.store %t, %p : i32, !llvm.ptr // here",
            ..KERNEL
        },
    ),
    (
        "null_pointer",
        Memory,
        "outside any buffer",
        Some(0),
        Kernel {
            body: "%p = llvm.mlir.zero : !llvm.ptr
               llvm.store %t, %p : i32, !llvm.ptr // here",
            ..KERNEL
        },
    ),
    (
        "misaligned_vector",
        Memory,
        "multiple of 16",
        Some(1),
        Kernel {
            body: "%v = vector.load %out[%i] {alignment = 16} : memref<128xi32>, vector<4xi32> // here
               %x = vector.reduction <add>, %v : vector<4xi32> into i32",
            ..KERNEL
        },
    ),
    (
        "word_in_shared_bytes",
        Memory,
        "shared buffer 'bytes': it needs an alignment of 4, and the buffer declares 1",
        Some(0),
        Kernel {
            neighbours: "llvm.mlir.global internal @bytes() {addr_space = 3 : i32} : !llvm.array<16 x i8>",
            body: "%p = llvm.mlir.addressof @bytes : !llvm.ptr<3>
               llvm.store %c1, %p : i32, !llvm.ptr<3> // here",
            ..KERNEL
        },
    ),
    (
        "vector_in_dynamic_shared_memory",
        Memory,
        "alignment of 16, and the buffer declares 8",
        Some(0),
        Kernel {
            neighbours: "llvm.mlir.global external @bytes() {addr_space = 3 : i32} : !llvm.array<0 x i8>
                     llvm.mlir.global external @pairs() {addr_space = 3 : i32, alignment = 8} : !llvm.array<0 x i8>",
            shared_bytes: 16,
            body: "%p = llvm.mlir.addressof @bytes : !llvm.ptr<3>
               %q = llvm.mlir.addressof @pairs : !llvm.ptr<3>
               %pair = llvm.load %p : !llvm.ptr<3> -> vector<2xi32>
               %v = llvm.load %q : !llvm.ptr<3> -> vector<4xi32> // here
               %j = llvm.extractelement %pair[%c0 : i32] : vector<2xi32>
               %x = llvm.extractelement %v[%j : i32] : vector<4xi32>",
            ..KERNEL
        },
    ),
    (
        "word_in_private_halves",
        Memory,
        "private buffer: it needs an alignment of 4, and the buffer declares 2",
        Some(0),
        Kernel {
            body: "%p = llvm.alloca %c4 x i16 : (i32) -> !llvm.ptr
               llvm.store %t, %p {alignment = 2} : i32, !llvm.ptr
               llvm.store %t, %p : i32, !llvm.ptr // here",
            ..KERNEL
        },
    ),
    (
        "two_writes",
        Race,
        "this write from the write by thread (0, 0, 0)",
        Some(1),
        Kernel { body: "memref.store %t, %out[%i0] : memref<128xi32> // here", ..KERNEL },
    ),
    (
        "write_after_read_in_shared_memory",
        Race,
        "this write from the read by thread (0, 0, 0)",
        Some(1),
        Kernel {
            neighbours: SHARED,
            body: "%tile = memref.get_global @tile : memref<128xi32, 3>
               %j = arith.addi %i, %i1 : index
               %x = memref.load %tile[%j] : memref<128xi32, 3>
               memref.store %x, %tile[%i] : memref<128xi32, 3> // here",
            ..KERNEL
        },
    ),
    (
        "warp_barrier_for_two_warps",
        Race,
        "by thread (32, 0, 0)",
        Some(0),
        Kernel {
            body: "memref.store %t, %out[%i] : memref<128xi32>
               nvvm.bar.warp.sync %all : i32
               %j = arith.xori %i, %i32 : index
               %x = memref.load %out[%j] : memref<128xi32> // here",
            ..KERNEL
        },
    ),
    (
        "earlier_reader_in_another_warp",
        Race,
        "this write from the read",
        Some(32),
        Kernel {
            chip: "gfx1100",
            body: r#"%x = memref.load %out[%i0] : memref<128xi32>
                 llvm.call_intrinsic "llvm.amdgcn.wave.barrier"() : () -> ()
                 %p = arith.cmpi eq, %t, %c32 : i32
                 scf.if %p {
                   memref.store %t, %out[%i0] : memref<128xi32> // here
                 }"#,
            ..KERNEL
        },
    ),
    (
        "read_against_an_atomic",
        Race,
        "this atomic write from the read",
        Some(1),
        Kernel {
            body: "%x = memref.load %out[%i1] : memref<128xi32>
               %y = memref.atomic_rmw addi %c1, %out[%i] : (i32, memref<128xi32>) -> i32 // here",
            ..KERNEL
        },
    ),
    (
        "division_by_zero",
        Division,
        "by zero",
        Some(3),
        Kernel {
            body: "%d = arith.subi %t, %c3 : i32
               %x = arith.divsi %c64, %d : i32 // here",
            ..KERNEL
        },
    ),
    (
        "division_overflow",
        Division,
        "overflows",
        Some(1),
        Kernel {
            body: "%n = arith.shli %t, %c31 : i32
               %x = arith.remsi %n, %all : i32 // here",
            ..KERNEL
        },
    ),
    ("trap", Trap, "traps", Some(0), Kernel { body: "llvm.intr.trap // here", ..KERNEL }),
    (
        "assertion",
        Trap,
        "assertion failed: too far",
        Some(4),
        Kernel {
            body: r#"%p = arith.cmpi ult, %t, %c4 : i32
                 cf.assert %p, "too far" // here"#,
            ..KERNEL
        },
    ),
    (
        "unreachable",
        Trap,
        "unreachable",
        Some(0),
        Kernel {
            neighbours: "llvm.func @never() {
                       llvm.unreachable // here
                     }",
            body: "llvm.call @never() : () -> ()",
            ..KERNEL
        },
    ),
    (
        "runaway_recursion",
        StackOverflow,
        "nested calls",
        Some(0),
        Kernel {
            neighbours: "llvm.func @again() {
                       llvm.call @again() : () -> () // here
                       llvm.return
                     }",
            body: "llvm.call @again() : () -> ()",
            ..KERNEL
        },
    ),
    (
        "endless_loop",
        StepLimit,
        "limit of 2000000 steps",
        Some(0),
        Kernel {
            threads: 1,
            neighbours: "llvm.func @spin() {
                       llvm.br ^again
                     ^again:
                       llvm.br ^again // here
                     }",
            body: "llvm.call @spin() : () -> ()",
            ..KERNEL
        },
    ),
    (
        "unknown_intrinsic",
        Unsupported,
        "'llvm.nvvm.read.ptx.sreg.clock'",
        Some(0),
        Kernel { body: "%x = nvvm.read.ptx.sreg.clock : i32 // here", ..KERNEL },
    ),
];

pub fn tests() -> Vec<Trial> {
    let planted = PLANTED.iter().map(|&(name, kind, message, thread, kernel)| {
        Trial::test(format!("simulator::faults::{name}"), move || {
            let fault = expect(kernel.run(), &kernel.source(), kind, message)?;
            assert_eq!(
                (fault.block, fault.thread),
                (thread.map(|_| [0; 3]), thread.map(|x| [x, 0, 0])),
                "{fault}"
            );
            Ok(())
        })
    });
    planted
        .chain(trials!("simulator::faults": stock_mapping_has_a_divergent_barrier, host_code_faults_cleanly))
        .collect()
}

fn expect(
    result: Result<Outcome, Error>,
    source: &str,
    kind: FaultKind,
    message: &str,
) -> Result<Box<Fault>, Failed> {
    let (Error::Fault(fault) | Error::SequentialFault(fault)) = result.as_ref().err().ok_or("no fault")?
    else {
        return Err(result.err().into_iter().map(|error| error.to_string()).collect::<String>().into());
    };
    let marked = |mark| source.lines().position(|line| line.contains(mark)).map(|line| line as u32 + 1);
    assert!(fault.kind == kind && fault.message.contains(message), "{:?}: {fault}", fault.kind);
    assert_eq!(
        fault.position.as_ref().map(|position| position.line),
        marked("// here").or(marked("gpu.launch_func")),
        "{fault}"
    );
    Ok(fault.clone())
}

fn stock_mapping_has_a_divergent_barrier() -> Result<(), Failed> {
    let tile = "memref<3x32xi32, #gpu.address_space<workgroup>>";
    let payload = include_str!("../../corpus/cases/mapping/lanes_in_some_warps.mlir")
        .replace("memref.alloc()", "memref.get_global @tile");
    let source = format!(
        r#"module attributes {{transform.with_named_sequence}} {{
             memref.global "private" @tile : {tile}
             {payload}
             transform.named_sequence @__transform_main(%root: !transform.any_op {{transform.readonly}}) {{
               %f = transform.structured.match ops{{["func.func"]}} in %root : (!transform.any_op) -> !transform.any_op
               %l = transform.gpu.map_forall_to_blocks %f generate_gpu_launch : (!transform.any_op) -> !transform.any_op
               transform.gpu.map_nested_forall_to_threads %l block_dims = [128, 1, 1] : (!transform.any_op) -> !transform.any_op
               transform.yield
             }}
           }}"#
    );
    let passes = format!(
        "transform-interpreter,canonicalize,gpu-kernel-outlining,{},symbol-dce",
        stock_conversion(target("sm_90"))
    );
    let Err(Error::Fault(fault)) = run_after(&passes, &source, &Runner::new(target("sm_90"))) else {
        return Err("no fault".into());
    };
    assert_eq!(fault.kind, DivergentBarrier, "{fault}");
    assert!(fault.message.contains("thread (96, 0, 0)") && fault.other_position.is_some(), "{fault}");
    Ok(())
}

fn host_code_faults_cleanly() -> Result<(), Failed> {
    let cases = [
        (
            Memory,
            "byte 36 of argument 0",
            "%i = arith.constant 9 : index\n%x = memref.load %m[%i] : memref<4xi32> // here",
        ),
        (Division, "by zero", "%x = arith.divui %n, %n : index // here"),
        (StackOverflow, "nested calls", "func.call @f(%m, %n) : (memref<4xi32>, index) -> () // here"),
        (StepLimit, "limit of", "cf.br ^again\n^again: cf.br ^again // here\n^never:"),
        (Trap, "assertion failed: no", "%p = arith.cmpi ne, %n, %n : index\ncf.assert %p, \"no\" // here"),
        (Memory, "not a live allocation", "memref.dealloc %m : memref<4xi32> // here"),
        (Memory, "no memory", "%big = memref.alloc() : memref<1000000000000xi8> // here"),
    ];
    let (context, runner) =
        (warpbound::context(), Runner::new(target("sm_90")).arguments(["_", "0"]).max_steps(10_000_000_000));
    for (kind, message, body) in cases {
        let source = format!("func.func @f(%m: memref<4xi32>, %n: index) {{\n{body}\nreturn\n}}");
        let module = warpbound::parse(&context, &source, "host.mlir")?;
        let runner = if kind == StepLimit { runner.clone().max_steps(1000) } else { runner.clone() };
        for result in [runner.run(&module), runner.run_sequential(&module)] {
            assert_eq!(expect(result, &source, kind, message)?.thread, None);
        }
    }
    Ok(())
}
