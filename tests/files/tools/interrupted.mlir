// A tool that is stopped leaves nothing beside its output, none replaces its input, and a stream that
// cannot be written is no crash.
// RUN: mkdir out; mkfifo pipe
// RUN: warpbound compile %s --chip sm_90 --manifest out/launch.json -o pipe &
// RUN: until ls -l /proc/$!/fd | grep -c "$PWD/out" > /dev/null; do sleep 0.01; done
// RUN: kill $!; wait $! || rmdir out
// RUN: test ! -e out

// RUN: cp %s source.mlir; ln -s source.mlir link.mlir
// RUN: not warpbound compile --chip sm_90 -o source.mlir < source.mlir 2>&1 | FileCheck %s
// RUN: not warpbound explain --chip sm_90 --svg link.mlir < source.mlir 2>&1 | FileCheck %s
// RUN: cmp source.mlir %s
// CHECK: is the input, which would be lost

// RUN: status=0; echo bad | warpbound-opt 2> /dev/full || status=$?; test $status = 1
// RUN: not warpbound-opt --version 2>&1 > /dev/full | FileCheck %s --check-prefix=FULL
// FULL: error: cannot write the version
func.func @f(%m: memref<4xindex>) {
  scf.forall (%i) in (4) { memref.store %i, %m[%i] : memref<4xindex> } {mapping = [#gpu.thread<x>]}
  return
}
