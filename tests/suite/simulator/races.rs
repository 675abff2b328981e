//! Races between blocks, stores of one value, and data that is handed over through atomic flags.

use super::{run_after, stock_conversion, trials};
use crate::support::target;
use libtest_mimic::{Failed, Trial};
use warpbound::run::{Error, FaultKind, Runner};

/// What a run gives.
#[derive(Clone, Copy)]
enum Verdict {
    /// No fault, and this number in `%out`.
    Leaves(i32),
    /// A race of the line marked `// here` with the one marked `// there`, if they differ.
    Race,
}
use Verdict::{Leaves, Race};

/// A kernel that 4 blocks of 64 threads run.
///
/// It has pointers to words of zero: `%out`, `%flag`, and `%data`, which has four, of which `%mine`
/// is the block's. `%t` and `%b` are its ids, and `%first` and `%second` tell threads 0 and 40.
struct Case {
    name: &'static str,
    chip: &'static str,
    verdict: Verdict,
    body: String,
}

const RELEASE: &str = "llvm.fence release";
const ACQUIRE: &str = "llvm.fence acquire";

pub fn tests() -> Vec<Trial> {
    let cases = [conflicts(), last_block_sums(), messages(), locks()].into_iter().flatten();
    let trial = |case: Case| Trial::test(format!("simulator::races::{}", case.name), move || case.check());
    cases.map(trial).chain(trials!("simulator::races": a_fast_run_gives_the_same)).collect()
}

/// Blocks that store neighbouring bytes, that count atomically, that print, and that fault late.
fn a_fast_run_gives_the_same() -> Result<(), Failed> {
    let extras = [
        "",
        "%old = memref.atomic_rmw addi %one, %count[] : (i32, memref<i32>) -> i32",
        r#"gpu.printf "%d ", %byte : i8"#,
        "%beyond = arith.addi %b, %b : index\n memref.store %byte, %out[%t, %beyond] : memref<8x64xi8>",
    ];
    let context = warpbound::context();
    for extra in extras {
        let source = format!(
            "func.func @f(%in: memref<1024xi8>, %out: memref<8x64xi8>, %count: memref<i32>) {{
               scf.forall (%b) in (64) {{
                 scf.forall (%t) in (8) {{
                   %one = arith.constant 1 : i32
                   %start = memref.load %in[%b] : memref<1024xi8>
                   %byte = affine.for %k = 0 to 1000 iter_args(%sum = %start) -> i8 {{
                     %j = arith.addi %k, %t : index
                     %v = memref.load %in[%j] : memref<1024xi8>
                     %next = arith.addi %sum, %v : i8
                     affine.yield %next : i8
                   }}
                   memref.store %byte, %out[%t, %b] : memref<8x64xi8>
                   {extra}
                 }} {{mapping = [#gpu.thread<x>]}}
               }} {{mapping = [#gpu.block<x>]}}
               return
             }}"
        );
        let module = warpbound::parse(&context, &source, "fast.mlir")?;
        let run = |fast| Runner::new(target("sm_90")).fast(fast).run(&module);
        match run(true) {
            Err(Error::Fault(fault)) if extra.contains("%beyond") => {
                assert_eq!((fault.kind, fault.block), (FaultKind::Memory, Some([32, 0, 0])), "{fault}");
            }
            fast => assert_eq!(fast?, run(false)?, "with {extra}"),
        }
    }
    Ok(())
}

fn conflicts() -> Vec<Case> {
    let case = |name, verdict, body: &str| Case { name, chip: "sm_90", verdict, body: body.into() };
    vec![
        case("blocks_store_different_values", Race, "llvm.store %b, %out : i32, !llvm.ptr // here"),
        case("all_store_one_value", Leaves(3), "llvm.store %c3, %out : i32, !llvm.ptr"),
        case(
            "all_store_one_value_and_read_it_back",
            Leaves(3),
            "llvm.store %c3, %data : i32, !llvm.ptr
             %own = llvm.load %data : !llvm.ptr -> i32
             gpu.barrier
             %any = llvm.load %data : !llvm.ptr -> i32
             %both = arith.andi %own, %any : i32
             llvm.store %both, %out : i32, !llvm.ptr",
        ),
        case(
            "one_value_and_then_another",
            Race,
            "llvm.store %c3, %out : i32, !llvm.ptr // there
             scf.if %second { llvm.store %c1, %out : i32, !llvm.ptr } // here",
        ),
        case(
            "vectors_differ_in_their_last_element",
            Race,
            "%zeros = llvm.mlir.zero : vector<4xi32>
             %v = llvm.insertelement %b, %zeros[%c3 : i32] : vector<4xi32>
             llvm.store %v, %data : vector<4xi32>, !llvm.ptr // here",
        ),
        case(
            "blocks_store_neighbouring_bytes",
            Leaves(0x0302_0100),
            "%p = llvm.getelementptr %out[%b] : (!llvm.ptr, i32) -> !llvm.ptr, i8
             %byte = arith.trunci %b : i32 to i8
             llvm.store %byte, %p : i8, !llvm.ptr",
        ),
        case(
            "a_byte_against_an_earlier_word",
            Race,
            "%p = llvm.getelementptr %out[3] : (!llvm.ptr) -> !llvm.ptr, i8
             %byte = arith.trunci %b : i32 to i8
             scf.if %last_block { llvm.store %byte, %p : i8, !llvm.ptr } // here
             else { llvm.store %c1, %out : i32, !llvm.ptr } // there",
        ),
        case(
            "a_block_overwrites_what_others_read",
            Race,
            "%v = llvm.load %out : !llvm.ptr -> i32 // there
             llvm.store %v, %mine : i32, !llvm.ptr
             gpu.barrier
             scf.if %last_block { llvm.store %c1, %out : i32, !llvm.ptr } // here",
        ),
        case(
            "one_block_clears_the_sum_of_all",
            Race,
            "%clears = arith.cmpi eq, %b, %c0 : i32
             scf.if %clears { llvm.store %c0, %out : i32, !llvm.ptr } // there
             gpu.barrier
             %old = llvm.atomicrmw add %out, %c1 monotonic : !llvm.ptr, i32 // here",
        ),
        case(
            "blocks_add_atomically",
            Leaves(256),
            "%old = llvm.atomicrmw add %out, %c1 acq_rel : !llvm.ptr, i32",
        ),
    ]
}

/// Each block stores a part, and counts itself. The last to do so adds two parts, and resets the count.
fn last_block_sums() -> Vec<Case> {
    let case = |name, chip, verdict, release: &str, ordering: &str, acquire: &str| {
        let body = format!(
            "scf.if %second {{ llvm.store %c3, %mine : i32, !llvm.ptr }} // there
             gpu.barrier
             {release}
             scf.if %first {{
               %before = llvm.atomicrmw add %flag, %c1 {ordering} : !llvm.ptr, i32
               llvm.store %before, %shared : i32, !llvm.ptr<3>
             }}
             gpu.barrier
             %ticket = llvm.load %shared : !llvm.ptr<3> -> i32
             %is_last = arith.cmpi eq, %ticket, %c3 : i32
             %sums = arith.andi %is_last, %second : i1
             scf.if %sums {{
               {acquire}
               %oldest = llvm.load %data : !llvm.ptr -> i32 // here
               %own = llvm.load %mine : !llvm.ptr -> i32
               %sum = arith.addi %oldest, %own : i32
               llvm.store %sum, %out : i32, !llvm.ptr
               llvm.store %c0, %flag : i32, !llvm.ptr
             }}"
        );
        Case { name, chip, verdict, body }
    };
    let membar = "nvvm.memory.barrier #nvvm.mem_scope<gpu>";
    let block_membar = "nvvm.memory.barrier #nvvm.mem_scope<cta>";
    let agent = r#"llvm.fence syncscope("agent") acq_rel"#;
    let workgroup = r#"llvm.fence syncscope("workgroup") acq_rel"#;
    vec![
        case("sum_with_fences", "sm_90", Leaves(6), RELEASE, "monotonic", ACQUIRE),
        case("sum_with_membars", "sm_90", Leaves(6), membar, "monotonic", membar),
        case("sum_with_agent_fences", "gfx942", Leaves(6), agent, "monotonic", agent),
        case("sum_with_an_ordered_atomic", "gfx1100", Leaves(6), "", "acq_rel", ""),
        case("sum_without_fences", "sm_90", Race, "", "monotonic", ""),
        case("sum_without_a_release", "gfx942", Race, "", "acquire", ""),
        case("sum_without_an_acquire", "gfx942", Race, RELEASE, "monotonic", ""),
        case("sum_with_swapped_fences", "sm_90", Race, ACQUIRE, "monotonic", RELEASE),
        case("sum_with_a_release_to_the_block", "sm_90", Race, block_membar, "monotonic", membar),
        case("sum_with_an_acquire_from_the_block", "gfx942", Race, agent, "monotonic", workgroup),
    ]
}

/// A thread spins until one of another warp has stored a word, and sets a flag in the same block.
fn messages() -> Vec<Case> {
    let case = |name, verdict, before_store: &str, after_store: &str, acquire: &str| {
        let body = format!(
            "llvm.store %c0, %shared : i32, !llvm.ptr<3>
             gpu.barrier
             scf.if %second {{
               {before_store}
               llvm.store %c3, %mine : i32, !llvm.ptr // there
               {after_store}
               llvm.store %c1, %shared atomic monotonic {{alignment = 4}} : i32, !llvm.ptr<3>
             }}
             scf.if %first {{
               scf.while : () -> () {{
                 %set = llvm.load %shared atomic monotonic {{alignment = 4}} : !llvm.ptr<3> -> i32
                 %waits = arith.cmpi eq, %set, %c0 : i32
                 scf.condition(%waits)
               }} do {{
                 scf.yield
               }}
               {acquire}
               %v = llvm.load %mine : !llvm.ptr -> i32 // here
               llvm.store %v, %out : i32, !llvm.ptr
             }}"
        );
        Case { name, chip: "sm_90", verdict, body }
    };
    let block_membar = "nvvm.memory.barrier #nvvm.mem_scope<cta>";
    vec![
        case("message_with_fences", Leaves(3), "", RELEASE, ACQUIRE),
        case("message_with_fences_of_the_block", Leaves(3), "", block_membar, block_membar),
        case("message_without_fences", Race, "", "", ""),
        case("message_stored_after_its_fence", Race, RELEASE, "", ACQUIRE),
    ]
}

/// Every thread adds to a word under one lock.
fn locks() -> Vec<Case> {
    let case = |name, verdict, taking: &str, giving: &str| {
        let body = format!(
            "scf.while : () -> () {{
               %pair = llvm.cmpxchg %flag, %c0, %c1 {taking} monotonic : !llvm.ptr, i32
               %was = llvm.extractvalue %pair[0] : !llvm.struct<(i32, i1)>
               %waits = arith.cmpi ne, %was, %c0 : i32
               scf.condition(%waits)
             }} do {{
               scf.yield
             }}
             %old = llvm.load %out : !llvm.ptr -> i32 // here
             %new = arith.addi %old, %c1 : i32
             llvm.store %new, %out : i32, !llvm.ptr // there
             llvm.store %c0, %flag atomic {giving} {{alignment = 4}} : i32, !llvm.ptr"
        );
        Case { name, chip: "sm_90", verdict, body }
    };
    vec![
        case("lock_that_orders", Leaves(256), "acquire", "release"),
        case("lock_that_is_relaxed", Race, "monotonic", "monotonic"),
    ]
}

impl Case {
    fn source(&self) -> String {
        format!(
            "gpu.module @kernels {{
               llvm.mlir.global internal @word() {{addr_space = 3 : i32}} : i32
               gpu.func @k(%out: !llvm.ptr, %flag: !llvm.ptr, %data: !llvm.ptr) kernel {{
                 %c0 = arith.constant 0 : i32
                 %c1 = arith.constant 1 : i32
                 %c3 = arith.constant 3 : i32
                 %c40 = arith.constant 40 : i32
                 %thread = gpu.thread_id x
                 %block = gpu.block_id x
                 %t = arith.index_cast %thread : index to i32
                 %b = arith.index_cast %block : index to i32
                 %first = arith.cmpi eq, %t, %c0 : i32
                 %second = arith.cmpi eq, %t, %c40 : i32
                 %last_block = arith.cmpi eq, %b, %c3 : i32
                 %mine = llvm.getelementptr %data[%b] : (!llvm.ptr, i32) -> !llvm.ptr, i32
                 %shared = llvm.mlir.addressof @word : !llvm.ptr<3>
                 {}
                 gpu.return
               }}
             }}",
            self.body
        )
    }

    fn check(&self) -> Result<(), Failed> {
        let target = target(self.chip);
        let source = self.source();
        let runner =
            Runner::new(target).arguments(["1xi32=0", "1xi32=0", "4xi32=0"]).launch([4, 1, 1], [64, 1, 1]);
        let marked = |mark| source.lines().position(|line| line.contains(mark)).map(|line| line as u32 + 1);
        match (self.verdict, run_after(&stock_conversion(target), &source, &runner)) {
            (Leaves(value), Ok(outcome)) => assert_eq!(outcome.arguments[0].to_vec(), Some(vec![value])),
            (Race, Ok(_)) => return Err("no race".into()),
            (Race, Err(Error::Fault(fault))) => {
                let lines = [&fault.position, &fault.other_position].map(|at| at.as_ref().map(|at| at.line));
                assert_eq!(fault.kind, FaultKind::Race, "{fault}");
                assert_eq!(lines, [marked("// here"), marked("// there").or(marked("// here"))], "{fault}");
            }
            (_, Err(error)) => return Err(error.into()),
        }
        Ok(())
    }
}
