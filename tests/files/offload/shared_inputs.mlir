// An argument and a constant that a function reads in hundreds of places keep their values, and are not copied.
// RUN: python3 -c "reads = ''.join(f'%a{i} = tensor.extract %x[%i] : !t\n%b{i} = tensor.extract %k[%i] : !t\n' \
// RUN:   f'%c{i} = arith.addi %a{i}, %b{i} : i32\n%u{i + 1} = arith.addi %u{i}, %c{i} : i32\n' for i in range(300)); \
// RUN:   print(open(0).read().replace('//' + ' READS', reads))" < %s > many.mlir
// RUN: warpbound run many.mlir --chip sm_90 --args =2 | FileCheck %s
// CHECK: argument 0: 4xi32 [2, 2, 2, 2]
// CHECK: result 0: 4xi32 [902, 1202, 1502, 1802]
// RUN: warpbound-opt many.mlir --wb-offload | FileCheck %s --check-prefix=IR --implicit-check-not=memref.copy
// IR: memref.load %arg0

!t = tensor<4xi32>

func.func @f(%x: !t) -> !t {
  %k = arith.constant dense<[1, 2, 3, 4]> : !t
  %y = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%x : !t) {
  ^bb0(%u0: i32):
    %i = linalg.index 0 : index
    // READS
    linalg.yield %u300 : i32
  } -> !t
  return %y : !t
}
