// The PTX version is the oldest that has all of the code.
// RUN: version() { warpbound compile in.mlir --chip sm_90 -o code; grep -q "^.version $1" code; }
// RUN: sed 's/BYTES/4344/; /nvvm.elect/d' %s > in.mlir; version 7.8
// RUN: sed 's/BYTES/4345/; /nvvm.elect/d' %s > in.mlir; version 8.1
// RUN: sed 's/BYTES/8/' %s > in.mlir; version 8.0

// No version gives an older chip the instruction.
// RUN: not warpbound compile in.mlir --chip sm_80 -o code 2> error; grep -q 'in.mlir:.*error: ' error

gpu.module @m {
  llvm.func @k(%out: !llvm.ptr<1>, %bytes: !llvm.ptr {llvm.byval = !llvm.array<BYTES x i8>}) attributes {gpu.kernel, nvvm.kernel} {
    %0 = nvvm.elect.sync -> i1 llvm.store %0, %out : i1, !llvm.ptr<1>
    llvm.return
  }
}
