// A compile that is stopped while it waits for a vendor's tool leaves no temporary file.
// RUN: mkdir bin temporary; mkfifo started stopped
// RUN: { echo '#!/bin/sh'; echo "echo > '$PWD/started'; read line < '$PWD/stopped'"; } > bin/ptxas; chmod +x bin/ptxas
// RUN: TMPDIR=$PWD/temporary CUDA_BIN=bin warpbound compile %s --chip sm_90 --emit bin -o temporary/out &
// RUN: timeout 60 cat started; kill $!; wait $! || echo > stopped
// RUN: rmdir temporary
func.func @f(%m: memref<4xindex>) {
  scf.forall (%i) in (4) { memref.store %i, %m[%i] : memref<4xindex> } {mapping = [#gpu.thread<x>]}
  return
}
