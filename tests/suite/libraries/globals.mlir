memref.global "private" @total : memref<4xf32> = dense<0.0>
func.func private @callback()

func.func @add(%x: memref<4xf32>) {
  %total = memref.get_global @total : memref<4xf32>
  linalg.add ins(%x, %total : memref<4xf32>, memref<4xf32>) outs(%total : memref<4xf32>)
  return
}

func.func @call_back() {
  call @callback() : () -> ()
  return
}

func.func @total_so_far() -> memref<4xf32> {
  %total = memref.get_global @total : memref<4xf32>
  return %total : memref<4xf32>
}
