// The features of attached targets and of single functions reach the back end.
// RUN: with() { sed "s/TARGET/$1/; s/OWN/${2:-a}/" %s > in.mlir; }
// RUN: nvidia='[#nvvm.target<chip = "sm_90", features = "+ptx84">]'
// RUN: with "$nvidia"; warpbound compile in.mlir | grep -c '^.version 8.4'
// RUN: with "$nvidia" 'target_features = #llvm.target_features<["+ptx85", "+sm_90"]>'
// RUN: warpbound compile in.mlir | grep -c '^.version 8.5'
// RUN: with "${nvidia/84/99}"; not warpbound compile in.mlir 2> error; grep -q "in.mlir:.*'+ptx99' is no PTX version" error
// RUN: with '[#rocdl.target<chip = "gfx942", features = "+xnack">]'; warpbound compile in.mlir | grep -c 'gfx942:xnack+'

// A function is compiled for the chip and its wave size, whatever it names, or is refused.
// RUN: with '' 'target_cpu = "gfx90a"'
// RUN: warpbound compile in.mlir --chip gfx1100 2> warning | grep -c 'amdhsa_wavefront_size32 1'
// RUN: grep -q 'in.mlir:.*warning: this function is for gfx90a' warning
// RUN: with '' 'passthrough = [["target-cpu", "gfx1100"], ["target-features", "+gfx11-insts"]]'
// RUN: warpbound compile in.mlir --chip gfx942 2> warning | grep -c 'amdhsa_kernel k'
// RUN: warpbound compile in.mlir --chip gfx1100 --wave-size 64 | grep -c 'amdhsa_wavefront_size32 0'
// RUN: with '' 'target_features = #llvm.target_features<["+wavefrontsize64"]>'
// RUN: not warpbound compile in.mlir --chip gfx1100 2> error; grep -q 'in.mlir:.*ask for 64 lanes' error
// RUN: with '' 'target_features = #llvm.target_features<["+gfx11-insts"]>'
// RUN: not warpbound compile in.mlir --chip gfx942 2> error; grep -q 'in.mlir:.*error: ' error

// With no bound of its own, the kernel must have registers for the largest block.
// RUN: with ''; warpbound compile in.mlir --chip sm_90 | grep -c '^.maxntid 1024, 1, 1'
// RUN: with '' 'nvvm.maxnreg = 255 : i32, known_block_size = array<i32: 384, 1, 1>'
// RUN: warpbound compile in.mlir --chip sm_90 | grep -c '^.maxnreg 168'

gpu.module @m TARGET {
  gpu.func @k(%out: memref<i32>, %x: i32) kernel attributes {OWN} {
    memref.store %x, %out[] : memref<i32>
    gpu.return
  }
}
