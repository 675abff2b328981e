//! Plants each fault of a matrix or buffer op, and sees it reported at the line marked `// here`. Each kernel
//! has a twin without the fault, which must run.

use crate::support::{target, trial};
use anyhow::{Result, bail, ensure};
use libtest_mimic::Trial;
use warpbound::run::{Error, FaultKind, FaultKind::*, Outcome, Runner};

/// A kernel in which `$` stands for the part that is right or wrong.
struct Planted {
    name: &'static str,
    chip: &'static str,
    /// Of the block. It may be `$` too.
    threads: &'static str,
    /// It may use what [`Planted::source`] defines.
    body: &'static str,
    right: &'static str,
    wrong: &'static str,
    kind: FaultKind,
    message: &'static str,
}

const MMA_IF: &str = "%limit = arith.constant $ : index
    %takes_part = arith.cmpi ult, %lane, %limit : index
    scf.if %takes_part {
      %a = vector.broadcast %half : f16 to vector<2x2xf16>
      %b = vector.broadcast %half : f16 to vector<1x2xf16>
      %d = nvgpu.mma.sync(%a, %b, %a) {mmaShape = [16, 8, 8]} : (vector<2x2xf16>, vector<1x2xf16>, vector<2x2xf16>) -> vector<2x2xf16> // here
      %got = vector.extract %d[0, 0] : f16 from vector<2x2xf16>
      memref.store %got, %out[%lane] : !out
    }
    gpu.barrier";

const MFMA_LOOP: &str = "%turns = affine.apply affine_map<(l) -> ($)>(%lane)
    %a = vector.broadcast %half : f16 to vector<4xf16>
    %start = arith.constant dense<0.0> : vector<4xf32>
    %sum = scf.for %turn = %c0 to %turns step %c1 iter_args(%c = %start) -> vector<4xf32> {
      %d = amdgpu.mfma 16x16x16 %a * %a + %c blgp = none : vector<4xf16>, vector<4xf16>, vector<4xf32> // here
      scf.yield %d : vector<4xf32>
    }
    %wide = vector.extract %sum[0] : f32 from vector<4xf32>
    %got = arith.truncf %wide : f32 to f16
    memref.store %got, %out[%lane] : !out";

const MFMA: &str = "%x = arith.extf %half : f16 to f32
    %c = arith.constant dense<0.0> : vector<4xf32>
    %d = amdgpu.mfma 16x16x4 %x * %x + %c blgp = none : f32, f32, vector<4xf32> // here
    %wide = vector.extract %d[0] : f32 from vector<4xf32>
    %got = arith.truncf %wide : f32 to f16
    memref.store %got, %out[%lane] : !out";

const LDMATRIX_AT: &str = "%row, %column = affine.delinearize_index %lane into (16, 2) : index, index
    %r = affine.apply affine_map<(r, c) -> ($ floordiv 100 + r)>(%row, %column)
    %k = affine.apply affine_map<(r, c) -> ($ mod 100 + 8 * c)>(%row, %column)
    %x = nvgpu.ldmatrix %tile[%r, %k] {numTiles = 4 : i32, transpose = false} : !tile -> vector<4x2xf16> // here
    %got = vector.extract %x[3, 1] : f16 from vector<4x2xf16>
    memref.store %got, %out[%lane] : !out";

const LDMATRIX_AFTER_STORE: &str = "%eight = vector.broadcast %half : f16 to vector<8xf16>
    vector.store %eight, %tile[%lane, %c0] : !tile, vector<8xf16>
    $
    %x = nvgpu.ldmatrix %tile[%lane, %c0] {numTiles = 4 : i32, transpose = false} : !tile -> vector<4x2xf16> // here
    %got = vector.extract %x[3, 1] : f16 from vector<4x2xf16>
    memref.store %got, %out[%lane] : !out";

const WMMA_FROM: &str = "%k = affine.apply affine_map<(l) -> ($)>(%lane)
    %m = gpu.subgroup_mma_load_matrix %in[%c0, %k] {leadDimension = 64 : index} : !in -> !sum // here
    gpu.subgroup_mma_store_matrix %m, %out[%c0] {leadDimension = 16 : index} : !sum, !out";

const WMMA_WITH_STRIDE: &str =
    "%m = gpu.subgroup_mma_load_matrix %in[%c0, %c0] {leadDimension = 64 : index} : !in -> !sum
    gpu.subgroup_mma_store_matrix %m, %out[%c0] {leadDimension = $ : index} : !sum, !out // here";

/// In `nvvm`, since the `gpu` dialect's ops avoid `wmma` for a stride that it cannot take.
const NVVM_WITH_STRIDE: &str = "%stride = arith.constant $ : i32
    %start = memref.extract_aligned_pointer_as_index %out : !out -> index
    %address = arith.index_cast %start : index to i64
    %pointer = llvm.inttoptr %address : i64 to !llvm.ptr
    %pair = arith.constant dense<1.0> : vector<2xf16>
    nvvm.wmma.store %pointer, %stride, %pair, %pair, %pair, %pair // here
      {m = 16 : i32, n = 16 : i32, k = 16 : i32, eltype = #nvvm.mma_type<f16>, layout = #nvvm.mma_layout<row>}
      : !llvm.ptr, vector<2xf16>, vector<2xf16>, vector<2xf16>, vector<2xf16>";

const WMMA_BY_WARP: &str = "%from = affine.apply affine_map<(l) -> (l floordiv 32 * 16)>(%lane)
    %to = affine.apply affine_map<(l) -> (l floordiv 32 * $)>(%lane)
    %m = gpu.subgroup_mma_load_matrix %in[%c0, %from] {leadDimension = 64 : index} : !in -> !sum
    gpu.subgroup_mma_store_matrix %m, %out[%to] {leadDimension = 16 : index} : !sum, !out // here";

const WMMA_OF_GFX11: &str = "%row = affine.apply affine_map<(l) -> (l mod $)>(%lane)
    %a = vector.load %in[%row, %c0] : !in, vector<16xf16>
    %d = amdgpu.wmma 16x16x16 %a * %a + %a : vector<16xf16>, vector<16xf16>, vector<16xf16> // here
    %got = vector.extract %d[0] : f16 from vector<16xf16>
    memref.store %got, %out[%lane] : !out";

const BUFFER_STORE: &str = "%place = affine.apply affine_map<(l) -> ($)>(%lane)
    %i = arith.index_cast %place : index to i32
    amdgpu.raw_buffer_store {boundsCheck = false} %half -> %out[%i] : f16 -> !out, i32 // here";

const BUFFER_LOAD_WITH_OFFSET: &str = "%i = arith.index_cast %lane : index to i32
    %offset = arith.constant $ : i32
    %got = amdgpu.raw_buffer_load %out[%i] sgprOffset %offset : !out, i32 -> f16 // here
    memref.store %got, %in[%c0, %lane] : !in";

const fn planted(
    name: &'static str,
    [chip, threads]: [&'static str; 2],
    body: &'static str,
    [right, wrong]: [&'static str; 2],
    kind: FaultKind,
    message: &'static str,
) -> Planted {
    Planted { name, chip, threads, body, right, wrong, kind, message }
}

const WARP: [&str; 2] = ["sm_80", "32"];

const PLANTED: &[Planted] = &[
    planted(
        "lanes_skip_a_product",
        WARP,
        MMA_IF,
        ["32", "24"],
        Matrix,
        "not all lanes reach this matrix operation: thread (24, 0, 0)",
    ),
    planted(
        "lanes_leave_a_loop_early",
        ["gfx942", "64"],
        MFMA_LOOP,
        ["3", "3 - l floordiv 48"],
        Matrix,
        "thread (48, 0, 0) has returned",
    ),
    planted(
        "block_is_half_a_wave",
        ["gfx942", "$"],
        MFMA,
        ["64", "32"],
        Matrix,
        "the block fills only 32 of 64",
    ),
    planted(
        "row_is_misaligned",
        WARP,
        LDMATRIX_AT,
        ["8", "4"],
        Memory,
        "misaligned read at byte 8, which must be a multiple of 16",
    ),
    planted(
        "row_is_outside",
        WARP,
        LDMATRIX_AT,
        ["1600", "1700"],
        Memory,
        "out-of-bounds read of 16 bytes at byte 2048",
    ),
    planted(
        "tile_is_read_before_the_barrier",
        WARP,
        LDMATRIX_AFTER_STORE,
        ["gpu.barrier", ""],
        Race,
        "no barrier separates this read",
    ),
    planted(
        "tile_is_misaligned",
        WARP,
        WMMA_FROM,
        ["16", "4"],
        Memory,
        "misaligned tile: it starts at byte 8",
    ),
    planted(
        "tile_differs_among_lanes",
        WARP,
        WMMA_FROM,
        ["16", "l floordiv 16 * 16"],
        Matrix,
        "lanes 0 and 16 give different addresses",
    ),
    planted(
        "stride_is_misaligned",
        WARP,
        NVVM_WITH_STRIDE,
        ["24", "20"],
        Memory,
        "its rows are 40 bytes apart",
    ),
    planted(
        "tile_runs_past_the_end",
        WARP,
        WMMA_WITH_STRIDE,
        ["32", "40"],
        Memory,
        "out-of-bounds write of 32 bytes at byte 1040",
    ),
    planted(
        "warps_store_to_one_tile",
        ["sm_80", "64"],
        WMMA_BY_WARP,
        ["256", "128"],
        Race,
        "data race at byte 256",
    ),
    planted(
        "halves_of_a_wave_differ",
        ["gfx1100", "32"],
        WMMA_OF_GFX11,
        ["16", "32"],
        Matrix,
        "lanes 0 and 16 hold different values for one element of A",
    ),
    planted(
        "buffer_stores_race",
        ["gfx942", "64"],
        BUFFER_STORE,
        ["l + 500", "l floordiv 2"],
        Race,
        "data race at byte 0",
    ),
    planted(
        "unchecked_buffer_overflows",
        ["gfx1100", "32"],
        BUFFER_STORE,
        ["l + 480", "l + 500"],
        Memory,
        "out-of-bounds write of 2 bytes at byte 1024",
    ),
    planted(
        "scalar_offset_leaves_the_buffer",
        ["gfx942", "64"],
        BUFFER_LOAD_WITH_OFFSET,
        ["448", "449"],
        Memory,
        "only by its sgprOffset",
    ),
];

pub fn tests() -> Vec<Trial> {
    PLANTED
        .iter()
        .map(|planted| trial(format!("matrices::faults::{}", planted.name), || planted.check()))
        .collect()
}

impl Planted {
    fn source(&self, part: &str) -> String {
        format!(
            r#"!in = memref<32x64xf16>
               !out = memref<512xf16>
               !tile = memref<32x32xf16, #gpu.address_space<workgroup>>
               !sum = !gpu.mma_matrix<16x16xf16, "COp">
               gpu.module @planted {{ gpu.func @kernel(%in: !in, %out: !out) workgroup(%tile: !tile) kernel {{
                 %c0 = arith.constant 0 : index
                 %c1 = arith.constant 1 : index
                 %lane = gpu.thread_id x
                 %half = memref.load %in[%c1, %lane] : !in
                 {}
                 gpu.return
               }} }}"#,
            self.body.replace('$', part)
        )
    }

    fn run(&self, part: &str) -> Result<Result<Outcome, Error>> {
        let context = warpbound::context();
        let module = warpbound::parse(&context, self.source(part), "planted.mlir")?;
        let threads = self.threads.replace('$', part).parse()?;
        Ok(Runner::new(target(self.chip)).launch([1; 3], [threads, 1, 1]).run(&module))
    }

    fn check(&self) -> Result<()> {
        self.run(self.right)??;
        let fault = match self.run(self.wrong)? {
            Err(Error::Fault(fault)) => fault,
            other => bail!("no fault, but {:?}", other.map(drop)),
        };
        ensure!(fault.kind == self.kind && fault.message.contains(self.message), "{:?}: {fault}", fault.kind);
        let marked = self.source(self.wrong).lines().position(|line| line.contains("// here"));
        let line = fault.position.as_ref().map(|position| position.line as usize - 1);
        ensure!(line == marked, "it is not at the marked line: {fault}");
        Ok(())
    }
}
