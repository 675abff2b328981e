//! The `gpu` ops that start kernels, tell threads where they are, print, or work on matrices.

use super::{
    I32, SINGLE,
    grid::Grid,
    snippet::{Place, Snippet},
};
use crate::conformance::numbers::{F16, Type};
use warpbound::Target;
use warpbound_ops::{Meaning, OpKind, meaning::Role};

const GRID: [usize; 3] = [2, 3, 2];
const BLOCK: [usize; 3] = [9, 4, 2];

/// Why an op has no snippet, if it should have none.
pub fn why_untested(kind: OpKind) -> Option<&'static str> {
    match kind {
        OpKind::GpuBinary => Some("it holds code that is compiled already"),
        OpKind::GpuHostRegister | OpKind::GpuHostUnregister | OpKind::GpuSetDefaultDevice => {
            Some("host ops that only tell the driver something")
        }
        _ => matches!(Meaning::of_kind(kind)?.role, Role::Refused(_))
            .then_some("host ops that call a library of sparse matrices, which we leave to stock"),
    }
}

pub fn all(target: Target) -> Vec<Snippet> {
    let print = r#"gpu.printf "%d and %.1f\n", %whole, %half : i32, f32"#;
    let print = Snippet::new(print).input("whole", &Grid::of(I32, &[-7]).part(&[0])).prints("-7 and 3.0\n");
    let mut snippets = ids(target);
    snippets.extend([print.input("half", &Grid::of(SINGLE, &[3]).part(&[0])), clusters(), host()]);
    snippets.extend(matrices());
    snippets
}

/// The position along an axis of the item of this number, where x runs fastest.
fn coordinate(number: usize, sizes: [usize; 3], axis: usize) -> usize {
    number / sizes[..axis].iter().product::<usize>() % sizes[axis]
}

fn ids(target: Target) -> Vec<Snippet> {
    let threads: usize = BLOCK.iter().product();
    let lanes = target.warp_size() as usize;
    let read = |op: &str, value: &dyn Fn(usize) -> usize| {
        let all =
            Grid::from_fn(Type::Index, &[threads * GRID.iter().product::<usize>()], |p| value(p[0]) as u128);
        let snippet = Snippet::new(format!("%r = {op}\nmemref.store %r, %out[%id] : !out"));
        snippet.writes("out", &all).on(Place::Launch { grid: GRID, block: BLOCK })
    };
    let mut snippets = vec![
        read("gpu.lane_id", &|id| id % threads % lanes),
        read("gpu.subgroup_id : index", &|id| id % threads / lanes),
        read("gpu.subgroup_size : index", &|_| lanes),
        read("gpu.num_subgroups : index", &|_| threads.div_ceil(lanes)),
    ];
    for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
        let thread = |id| coordinate(id, BLOCK, axis);
        let block = |id| coordinate(id / threads, GRID, axis);
        snippets.extend([
            read(&format!("gpu.thread_id {name}"), &thread),
            read(&format!("gpu.block_id {name}"), &block),
            read(&format!("gpu.global_id {name}"), &|id| block(id) * BLOCK[axis] + thread(id)),
            read(&format!("gpu.block_dim {name}"), &|_| BLOCK[axis]),
            read(&format!("gpu.grid_dim {name}"), &|_| GRID[axis]),
        ]);
    }
    snippets
}

/// Three clusters of two blocks.
fn clusters() -> Snippet {
    let kernel = "gpu.module @module {
          gpu.func @kernel(%out: !out) kernel {
            %block = gpu.block_id x
            %cluster = gpu.cluster_id x
            %within = gpu.cluster_block_id x
            %clusters = gpu.cluster_dim x
            %blocks = gpu.cluster_dim_blocks x
            %row = vector.from_elements %cluster, %within, %clusters, %blocks : vector<4xindex>
            %zero = arith.constant 0 : index
            vector.store %row, %out[%block, %zero] : !out, vector<4xindex>
            gpu.return
          }
        }";
    let launch = "gpu.launch_func @module::@kernel clusters in (%c2, %c1, %c1) blocks in (%c6, %c1, %c1) \
                  threads in (%c1, %c1, %c1) args(%out : !out)";
    let ids = Grid::from_fn(Type::Index, &[6, 4], |p| [p[0] / 2, p[0] % 2, 3, 2][p[1]] as u128);
    Snippet::new(launch)
        .declaring(kernel)
        .writes("out", &ids)
        .on(Place::Host)
        .refusable_as("A launch with clusters")
}

/// Fills a buffer on the device, and has two launches add to it.
fn host() -> Snippet {
    let kernel = "gpu.module @module {
          gpu.func @kernel(%data: memref<4xi32>) kernel {
            %bytes = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
            %zero = arith.constant 0 : index
            %shared = memref.view %bytes[%zero][] : memref<?xi8, #gpu.address_space<workgroup>> to !shared
            %thread = gpu.thread_id x
            %number = arith.index_cast %thread : index to i32
            memref.store %number, %shared[%thread] : !shared
            gpu.barrier
            %three = arith.constant 3 : index
            %other = arith.subi %three, %thread : index
            %term = memref.load %shared[%other] : !shared
            %old = memref.atomic_rmw addi %term, %data[%thread] : (i32, memref<4xi32>) -> i32
            gpu.return
          }
        }";
    let code = "%ten = arith.constant 10 : i32
        %sixteen = arith.constant 16 : i32
        %start = gpu.wait async
        %data, %made = gpu.alloc async [%start] () : memref<4xi32>
        %filled = gpu.memset async [%made] %data, %ten : memref<4xi32>, i32
        gpu.wait [%filled]
        gpu.launch_func @module::@kernel blocks in (%c1, %c1, %c1) threads in (%c4, %c1, %c1)
            dynamic_shared_memory_size %sixteen args(%data : memref<4xi32>)
        gpu.launch blocks(%x, %y, %z) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%i, %j, %k) in (%sx = %c2, %sy = %c1, %sz = %c1) {
          %old = memref.atomic_rmw addi %ten, %data[%i] : (i32, memref<4xi32>) -> i32
          gpu.terminator
        }
        gpu.memcpy %out, %data : !out, memref<4xi32>
        gpu.dealloc %data : memref<4xi32>";
    let kernel = kernel.replace("!shared", "memref<4xi32, #gpu.address_space<workgroup>>");
    Snippet::new(code).declaring(kernel).writes("out", &Grid::of(I32, &[23, 22, 11, 10])).on(Place::Host)
}

/// `products` judges what these compute.
fn matrices() -> [Snippet; 2] {
    let product = r#"%left = gpu.subgroup_mma_load_matrix %m[%c0, %c0] {leadDimension = 16 : index} : !m -> !matrix<"AOp">
        %right = gpu.subgroup_mma_load_matrix %m[%c0, %c0] {leadDimension = 16 : index, transpose} : !m -> !matrix<"BOp">
        %sums = gpu.subgroup_mma_compute %left, %right, %ones {b_transpose} : !matrix<"AOp">, !matrix<"BOp"> -> !matrix<"COp">
        %r = gpu.subgroup_mma_elementwise addf %sums, %sums : (!matrix<"COp">, !matrix<"COp">) -> !matrix<"COp">"#;
    let by_elements = r#"%element = gpu.subgroup_mma_extract_thread_local %ones[%c1] : !matrix<"COp"> -> f16
        %r = gpu.subgroup_mma_insert_thread_local %element, %ones[%c2] : f16, !matrix<"COp"> -> !matrix<"COp">"#;
    let snippet = |middle: &str| {
        let code = format!(
            r#"%one = arith.constant 1.0 : f16
            %ones = gpu.subgroup_mma_constant_matrix %one : !matrix<"COp">
            {middle}
            gpu.subgroup_mma_store_matrix %r, %m[%c0, %c0] {{leadDimension = 16 : index}} : !matrix<"COp">, !m"#
        );
        let snippet = Snippet::new(code.replace("!matrix<", "!gpu.mma_matrix<16x16xf16, "));
        let snippet = snippet.reads("m", &Grid::exact(Type::Float(F16), &[16, 16], 1)).only_compiles();
        snippet.on(Place::Launch { grid: [1; 3], block: [64, 1, 1] })
    };
    [snippet(product), snippet(by_elements)]
}
