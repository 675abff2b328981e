// The threads of a unit share an scf.parallel that reduces, whatever the unit, the count and the combiner.
// RUN: sed '/^func.func @units/,/^}/d' %s > kinds.mlir
// RUN: for chip in sm_90 gfx942; do
// RUN:   for count in 0 33 300; do warpbound run %s --chip $chip --check --strict --entry units --args _,_,$count; done
// RUN:   warpbound run kinds.mlir --chip $chip --check --strict | FileCheck %s --check-prefix=WHOLE
// RUN:   warpbound run kinds.mlir --chip $chip --check --strict --block 5,15,1
// RUN: done
// RUN: warpbound run kinds.mlir --chip gfx1100 --check --strict --block 7,1,1
// RUN: warpbound explain %s --chip sm_90 | FileCheck %s --check-prefix=EXPLAINED

// WHOLE: block 256x1x1
// EXPLAINED: the partial results of a reduction are joined

// Each value is a map `x * a + b` of 16-bit numbers. Composing those is associative, and not commutative.
func.func private @compose(%f: i32, %g: i32) -> i32 {
  %c16 = arith.constant 16 : i32
  %low = arith.constant 0xffff : i32
  %one = arith.constant 0x10000 : i32
  %odd_f = arith.ori %f, %one : i32
  %odd_g = arith.ori %g, %one : i32
  %a = arith.shrui %odd_f, %c16 : i32
  %c = arith.shrui %odd_g, %c16 : i32
  %ac = arith.muli %a, %c : i32
  %bc = arith.muli %f, %c : i32
  %offset = arith.addi %bc, %g : i32
  %high_half = arith.shli %ac, %c16 : i32
  %low_half = arith.andi %offset, %low : i32
  %both = arith.ori %high_half, %low_half : i32
  return %both : i32
}

func.func @units(%m: memref<3x300xi32>, %out: memref<3x3xi32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0 : i32
  %seven = arith.constant 7 : i32
  scf.forall (%b) in (3) {
    // The last value that is not zero: associative, and not commutative.
    %last = scf.parallel (%j) = (%c0) to (%n) step (%c1) init (%seven) -> i32 {
      %x = memref.load %m[%b, %j] : memref<3x300xi32>
      scf.reduce(%x : i32) {
      ^bb0(%p: i32, %q: i32):
        %is_zero = arith.cmpi eq, %q, %zero : i32
        %r = arith.select %is_zero, %p, %q : i32
        scf.reduce.return %r : i32
      }
    }
    memref.store %last, %out[%b, %c0] : memref<3x3xi32>
  } {mapping = [#gpu.block<x>]}
  scf.forall (%w) in (3) {
    %sum = scf.parallel (%j) = (%c0) to (%n) step (%c2) init (%seven) -> i32 {
      %x = memref.load %m[%w, %j] : memref<3x300xi32>
      scf.reduce(%x : i32) {
      ^bb0(%p: i32, %q: i32):
        %r = arith.addi %p, %q : i32
        scf.reduce.return %r : i32
      }
    }
    memref.store %sum, %out[%w, %c1] : memref<3x3xi32>
  } {mapping = [#gpu.warp<x>]}
  // A body that writes must run once, and the next turn must see what it wrote.
  scf.forall (%g) in (3) {
    %total = scf.for %turn = %c0 to %c2 step %c1 iter_args(%so_far = %seven) -> i32 {
      %least = scf.parallel (%j) = (%c0) to (%n) step (%c1) init (%so_far) -> i32 {
        %x = memref.load %m[%g, %j] : memref<3x300xi32>
        %y = arith.subi %x, %so_far : i32
        memref.store %y, %m[%g, %j] : memref<3x300xi32>
        scf.reduce(%y : i32) {
        ^bb0(%p: i32, %q: i32):
          %is_less = arith.cmpi slt, %p, %q : i32
          %r = arith.select %is_less, %p, %q : i32
          scf.reduce.return %r : i32
        }
      }
      scf.yield %least : i32
    }
    memref.store %total, %out[%g, %c2] : memref<3x3xi32>
  } {mapping = [#gpu.warpgroup<x>]}
  return
}

func.func @kinds(%m: memref<9x41xi32>, %f: memref<9x41xf32>, %ints: memref<3xi32>, %floats: memref<3xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c9 = arith.constant 9 : index
  %c41 = arith.constant 41 : index
  scf.forall (%b) in (1) {
    %start = memref.load %ints[%c0] : memref<3xi32>
    %low = arith.constant -1.0e30 : f32
    %false = arith.constant false
    %r:3 = scf.parallel (%i, %j) = (%c0, %c1) to (%c9, %c41) step (%c1, %c1) init (%start, %low, %false) -> (i32, f32, i1) {
      %x = memref.load %m[%i, %j] : memref<9x41xi32>
      %y = memref.load %f[%i, %j] : memref<9x41xf32>
      %bit = arith.trunci %x : i32 to i1
      scf.reduce(%x, %y, %bit : i32, f32, i1) {
      ^bb0(%p: i32, %q: i32):
        %r = func.call @compose(%p, %q) : (i32, i32) -> i32
        scf.reduce.return %r : i32
      }, {
      ^bb0(%p: f32, %q: f32):
        %r = arith.maximumf %p, %q : f32
        scf.reduce.return %r : f32
      }, {
      ^bb0(%p: i1, %q: i1):
        %r = arith.xori %p, %q : i1
        scf.reduce.return %r : i1
      }
    }
    %parity = arith.extui %r#2 : i1 to i32
    memref.store %r#0, %ints[%c0] : memref<3xi32>
    memref.store %parity, %ints[%c1] : memref<3xi32>
    memref.store %r#1, %floats[%c0] : memref<3xf32>

    // A complex number cannot be shuffled.
    %origin = complex.constant [1.0 : f32, 2.0 : f32] : complex<f32>
    %z = scf.parallel (%j) = (%c0) to (%c41) step (%c1) init (%origin) -> complex<f32> {
      %number = arith.index_cast %j : index to i32
      %part = arith.sitofp %number : i32 to f32
      %next = complex.create %part, %part : complex<f32>
      scf.reduce(%next : complex<f32>) {
      ^bb0(%p: complex<f32>, %q: complex<f32>):
        %sum = complex.add %p, %q : complex<f32>
        scf.reduce.return %sum : complex<f32>
      }
    }
    %imaginary = complex.im %z : complex<f32>
    memref.store %imaginary, %floats[%c1] : memref<3xf32>

    // A struct is shuffled by its members.
    %nothing = llvm.mlir.zero : !llvm.struct<(i32, i64)>
    %pair = scf.parallel (%j) = (%c0) to (%c41) step (%c1) init (%nothing) -> !llvm.struct<(i32, i64)> {
      %x = memref.load %m[%c0, %j] : memref<9x41xi32>
      %place = arith.index_cast %j : index to i64
      %half = llvm.insertvalue %x, %nothing[0] : !llvm.struct<(i32, i64)>
      %whole = llvm.insertvalue %place, %half[1] : !llvm.struct<(i32, i64)>
      scf.reduce(%whole : !llvm.struct<(i32, i64)>) {
      ^bb0(%p: !llvm.struct<(i32, i64)>, %q: !llvm.struct<(i32, i64)>):
        %u = llvm.extractvalue %p[0] : !llvm.struct<(i32, i64)>
        %v = llvm.extractvalue %q[0] : !llvm.struct<(i32, i64)>
        %is_greater = arith.cmpi sgt, %v, %u : i32
        %best = llvm.select %is_greater, %q, %p : i1, !llvm.struct<(i32, i64)>
        scf.reduce.return %best : !llvm.struct<(i32, i64)>
      }
    }
    %where = llvm.extractvalue %pair[1] : !llvm.struct<(i32, i64)>
    %narrow = arith.trunci %where : i64 to i32
    memref.store %narrow, %ints[%c2] : memref<3xi32>
  } {mapping = [#gpu.block<x>]}
  return
}
