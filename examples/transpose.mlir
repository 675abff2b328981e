// Transposes a matrix through shared memory, so that reads and writes both run along rows.
// Warpbound chooses the launch, makes the tile shared, and puts a barrier between the loops.
!tile = memref<16x17xf32, #gpu.address_space<workgroup>>
#global = affine_map<(block, thread) -> (block * 16 + thread)>

func.func @transpose(%in: memref<256x512xf32>, %out: memref<512x256xf32>) {
  scf.forall (%by, %bx) in (16, 32) {
    %tile = memref.alloc() : !tile
    scf.forall (%y, %x) in (16, 16) {
      %row = affine.apply #global(%by, %y)
      %column = affine.apply #global(%bx, %x)
      %value = memref.load %in[%row, %column] : memref<256x512xf32>
      memref.store %value, %tile[%y, %x] : !tile
    } {mapping = [#gpu.thread<y>, #gpu.thread<x>]}
    scf.forall (%y, %x) in (16, 16) {
      %row = affine.apply #global(%bx, %y)
      %column = affine.apply #global(%by, %x)
      %value = memref.load %tile[%x, %y] : !tile
      memref.store %value, %out[%row, %column] : memref<512x256xf32>
    } {mapping = [#gpu.thread<y>, #gpu.thread<x>]}
  } {mapping = [#gpu.block<y>, #gpu.block<x>]}
  return
}
