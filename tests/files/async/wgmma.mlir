// One `wgmma` of 64 x 8 x 32 bytes, on tiles that the threads lay out by hand. Each value of `%fault` plants one.
// RUN: run() { warpbound run %s --chip sm_90a --block $1 --entry $2 --args $3 "${@:4}" 2>&1; }
// RUN: fault() { run "$@" && return 1 || test $? = 1; }
// RUN: for swizzle in 0 1 2 3; do run 128 bytes $swizzle,0; done
// RUN: run 128 bytes 1,0 --check
// RUN: for n in 1 2 3 4 5 6 7; do fault 128 bytes 0,$n | FileCheck %s --check-prefix=FAULT$n; done
// RUN: fault 96 bytes 0,0 | FileCheck %s --check-prefix=SMALL
// RUN: run 128 halves 0

!tile = memref<8192xi8, 3>
!ints = !llvm.struct<(i32, i32, i32, i32)>
!floats = !llvm.struct<(f32, f32, f32, f32)>

gpu.module @kernels {
  memref.global "private" @a : !tile {alignment = 1024}
  memref.global "private" @b : !tile {alignment = 1024}

  // Rows from 64 on are those of B.
  func.func private @number(%row: index, %k: index) -> i32 {
    %n = affine.apply affine_map<(row, k) -> ((row * 1237 + k * 389) mod 2003 mod 17 - 8)>(%row, %k)
    %whole = arith.index_cast %n : index to i32
    return %whole : i32
  }

  // Where a byte of a row is. A descriptor numbers the swizzles of 128, 64 and 32 bytes 1, 2 and 3.
  func.func private @place(%swizzle: index, %row: index, %byte: index) -> index {
    %plain, %flips = scf.index_switch %swizzle -> index, index
    case 0 {
      %plain = affine.apply affine_map<(r, b) -> (r floordiv 8 * 1024 + b floordiv 16 * 128 + r mod 8 * 16 + b mod 16)>(%row, %byte)
      %flips = arith.constant 0 : index
      scf.yield %plain, %flips : index, index
    }
    case 1 {
      %plain = affine.apply affine_map<(r, b) -> (r floordiv 8 * 1024 + r mod 8 * 128 + b)>(%row, %byte)
      %flips = affine.apply affine_map<(r) -> (r mod 8 * 16)>(%row)
      scf.yield %plain, %flips : index, index
    }
    case 2 {
      %plain = affine.apply affine_map<(r, b) -> (r floordiv 8 * 1024 + r mod 8 * 64 + b)>(%row, %byte)
      %flips = affine.apply affine_map<(r) -> (r mod 8 floordiv 2 * 16)>(%row)
      scf.yield %plain, %flips : index, index
    }
    default {
      %plain = affine.apply affine_map<(r, b) -> (r floordiv 8 * 1024 + r mod 8 * 32 + b)>(%row, %byte)
      %flips = affine.apply affine_map<(r) -> (r mod 8 floordiv 4 * 16)>(%row)
      scf.yield %plain, %flips : index, index
    }
    %place = arith.xori %plain, %flips : index
    return %place : index
  }

  // Its leading offset is 128 bytes, and its stride 1024.
  func.func private @descriptor(%tile: !tile, %swizzle: index) -> i64 {
    %address = memref.extract_aligned_pointer_as_index %tile : !tile -> index
    %fields = affine.apply affine_map<(a) -> (a mod 262144 floordiv 16 + 8 * 65536 + 64 * 4294967296)>(%address)
    %c62 = arith.constant 62 : index
    %mode = arith.shli %swizzle, %c62 : index
    %bits = arith.ori %fields, %mode : index
    %descriptor = arith.index_cast %bits : index to i64
    return %descriptor : i64
  }

  // Register r of a thread.
  func.func private @expect(%got: i32, %r: index, %depth: index) {
    %zero = arith.constant 0 : i32
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %t = gpu.thread_id x
    %row = affine.apply affine_map<(t, r) -> (t floordiv 32 * 16 + t mod 32 floordiv 4 + r floordiv 2 * 8)>(%t, %r)
    %column = affine.apply affine_map<(t, r) -> (64 + t mod 4 * 2 + r mod 2)>(%t, %r)
    %want = scf.for %k = %c0 to %depth step %c1 iter_args(%sum = %zero) -> i32 {
      %x = func.call @number(%row, %k) : (index, index) -> i32
      %y = func.call @number(%column, %k) : (index, index) -> i32
      %term = arith.muli %x, %y : i32
      %next = arith.addi %sum, %term : i32
      scf.yield %next : i32
    }
    %is_same = arith.cmpi eq, %got, %want : i32
    cf.assert %is_same, "the product is wrong"
    return
  }

  gpu.func @bytes(%swizzle: index, %fault: index) kernel {
    %byte = arith.constant 99 : i8
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %c4 = arith.constant 4 : index
    %c5 = arith.constant 5 : index
    %c6 = arith.constant 6 : index
    %c7 = arith.constant 7 : index
    %c32 = arith.constant 32 : index
    %c64 = arith.constant 64 : index
    %t = gpu.thread_id x
    %a = memref.get_global @a : !tile
    %b = memref.get_global @b : !tile
    %fills_a = arith.cmpi ult, %t, %c64 : index
    %tile = arith.select %fills_a, %a, %b : !tile
    %row = arith.remui %t, %c64 : index
    scf.for %k = %c0 to %c32 step %c1 {
      %whole = func.call @number(%t, %k) : (index, index) -> i32
      %number = arith.trunci %whole : i32 to i8
      %place = func.call @place(%swizzle, %row, %k) : (index, index, index) -> index
      memref.store %number, %tile[%place] : !tile
    }
    %fences_proxy = arith.cmpi ne, %fault, %c1 : index
    scf.if %fences_proxy {
      nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}
    }
    %meets = arith.cmpi ne, %fault, %c2 : index
    scf.if %meets {
      gpu.barrier
    }
    %fences = arith.cmpi ne, %fault, %c3 : index
    scf.if %fences {
      // SMALL: wgmma.mlir:[[@LINE+1]]:{{.*}} error: not all threads of the warpgroup reach this operation: the block fills only 96 of 128
      nvvm.wgmma.fence.aligned
    }
    %left = func.call @descriptor(%a, %swizzle) : (!tile, index) -> i64
    %right = func.call @descriptor(%b, %swizzle) : (!tile, index) -> i64
    %warp = arith.divui %t, %c32 : index
    %is_last_warp = arith.cmpi eq, %warp, %c3 : index
    %loses_a_warp = arith.cmpi eq, %fault, %c4 : index
    %leaves = arith.andi %is_last_warp, %loses_a_warp : i1
    cf.cond_br %leaves, ^end, ^multiply
  ^multiply:
    %zeros = llvm.mlir.zero : !ints
    // FAULT1: wgmma.mlir:[[@LINE+4]]:{{.*}} error: {{.*}} no proxy fence separates it from the write
    // FAULT2: wgmma.mlir:[[@LINE+3]]:{{.*}} error: data race
    // FAULT3: wgmma.mlir:[[@LINE+2]]:{{.*}} error: a wgmma fence must come before the first product
    // FAULT4: wgmma.mlir:[[@LINE+1]]:{{.*}} error: not all threads of the warpgroup reach this operation: thread (96, 0, 0)
    %sums = nvvm.wgmma.mma_async %left, %right, %zeros, #nvvm.shape<m = 64, n = 8, k = 32>,
        D [<s32>, <one>], A [<s8>, <one>, <row>], B [<s8>, <one>, <col>] : !ints -> !ints
    %commits = arith.cmpi ne, %fault, %c5 : index
    scf.if %commits {
      nvvm.wgmma.commit.group.sync.aligned
    }
    %overwrites = arith.cmpi eq, %fault, %c6 : index
    scf.if %overwrites {
      // FAULT6: wgmma.mlir:[[@LINE+1]]:{{.*}} error: write {{.*}} which the wgmma {{.*}} may still be reading
      memref.store %byte, %b[%c0] : !tile
    }
    %waits = arith.cmpi ne, %fault, %c7 : index
    scf.if %waits {
      nvvm.wgmma.wait.group.sync.aligned 0
    }
    %r0 = llvm.extractvalue %sums[0] : !ints
    %r1 = llvm.extractvalue %sums[1] : !ints
    %r2 = llvm.extractvalue %sums[2] : !ints
    %r3 = llvm.extractvalue %sums[3] : !ints
    // FAULT5: wgmma.mlir:[[@LINE+2]]:{{.*}} error: this uses an accumulator that a wgmma may still be writing
    // FAULT7: wgmma.mlir:[[@LINE+1]]:{{.*}} error: this uses an accumulator that a wgmma may still be writing
    func.call @expect(%r0, %c0, %c32) : (i32, index, index) -> ()
    func.call @expect(%r1, %c1, %c32) : (i32, index, index) -> ()
    func.call @expect(%r2, %c2, %c32) : (i32, index, index) -> ()
    func.call @expect(%r3, %c3, %c32) : (i32, index, index) -> ()
    cf.br ^end
  ^end:
    gpu.return
  }

  // Two neighbours along k, as a register holds them.
  func.func private @pair(%row: index, %k: index) -> i32 {
    %next = affine.apply affine_map<(k) -> (k + 1)>(%k)
    %low = func.call @number(%row, %k) : (index, index) -> i32
    %high = func.call @number(%row, %next) : (index, index) -> i32
    %wholes = vector.from_elements %low, %high : vector<2xi32>
    %halves = arith.sitofp %wholes : vector<2xi32> to vector<2xf16>
    %pair = llvm.bitcast %halves : vector<2xf16> to i32
    return %pair : i32
  }

  // A is in registers, which only inline PTX can say. Its sign is flipped, and the accumulator is not added.
  gpu.func @halves(%swizzle: index) kernel {
    %junk = arith.constant 5.0 : f32
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %c16 = arith.constant 16 : index
    %t = gpu.thread_id x
    %b = memref.get_global @b : !tile
    %row = affine.apply affine_map<(t) -> (t floordiv 8)>(%t)
    %row_of_b = affine.apply affine_map<(t) -> (64 + t floordiv 8)>(%t)
    %k = affine.apply affine_map<(t) -> (t mod 8 * 2)>(%t)
    %byte = arith.muli %k, %c2 : index
    %pair = func.call @pair(%row_of_b, %k) : (index, index) -> i32
    %bytes = llvm.bitcast %pair : i32 to vector<4xi8>
    %place = func.call @place(%swizzle, %row, %byte) : (index, index, index) -> index
    vector.store %bytes, %b[%place] : !tile, vector<4xi8>
    nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}
    gpu.barrier

    %upper = affine.apply affine_map<(t) -> (t floordiv 32 * 16 + t mod 32 floordiv 4)>(%t)
    %lower = affine.apply affine_map<(row) -> (row + 8)>(%upper)
    %near = affine.apply affine_map<(t) -> (t mod 4 * 2)>(%t)
    %far = affine.apply affine_map<(k) -> (k + 8)>(%near)
    %a0 = func.call @pair(%upper, %near) : (index, index) -> i32
    %a1 = func.call @pair(%lower, %near) : (index, index) -> i32
    %a2 = func.call @pair(%upper, %far) : (index, index) -> i32
    %a3 = func.call @pair(%lower, %far) : (index, index) -> i32
    %right = func.call @descriptor(%b, %swizzle) : (!tile, index) -> i64
    nvvm.wgmma.fence.aligned
    %negated = llvm.inline_asm has_side_effects
        "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {$0, $1, $2, $3}, {$4, $5, $6, $7}, $8, 0, -1, 1, 0;",
        "=f,=f,=f,=f,r,r,r,r,l,0,1,2,3" %a0, %a1, %a2, %a3, %right, %junk, %junk, %junk, %junk
        : (i32, i32, i32, i32, i64, f32, f32, f32, f32) -> !floats
    nvvm.wgmma.commit.group.sync.aligned
    nvvm.wgmma.wait.group.sync.aligned 0
    %f0 = llvm.extractvalue %negated[0] : !floats
    %f1 = llvm.extractvalue %negated[1] : !floats
    %f2 = llvm.extractvalue %negated[2] : !floats
    %f3 = llvm.extractvalue %negated[3] : !floats
    %floats = vector.from_elements %f0, %f1, %f2, %f3 : vector<4xf32>
    %sums = arith.negf %floats : vector<4xf32>
    affine.for %r = 0 to 4 {
      %sum = vector.extract %sums[%r] : f32 from vector<4xf32>
      %got = arith.fptosi %sum : f32 to i32
      func.call @expect(%got, %r, %c16) : (i32, index, index) -> ()
    }
    gpu.return
  }
}
