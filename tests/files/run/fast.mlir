// `--fast` looks for no races, and still finds the other faults.
// RUN: not warpbound run %s --chip sm_90 --args 4=9,0,4 2>&1 | grep "data race"
// RUN: warpbound run %s --chip sm_90 --args 4=9,0,4 --fast | grep "^launch"
// RUN: not warpbound run %s --chip sm_90 --args 4=9,2,4 --fast 2>&1 | grep "error: .*argument 0"
// RUN: warpbound run %s --chip sm_90 --args 100000,1,100000 --fast --check | grep "check passed"
func.func @spread(%m: memref<?xindex>, %step: index, %count: index) {
  scf.forall (%i) in (%count) {
    %place = arith.muli %i, %step : index
    memref.store %i, %m[%place] : memref<?xindex>
  } {mapping = [#gpu.block<x>]}
  return
}
