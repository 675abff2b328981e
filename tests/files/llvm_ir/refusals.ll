; Each module below is refused with a place and a reason. So is damaged bitcode, and nothing crashes on it.
; RUN: . %S/clang.sh
; RUN: split-file --leading-lines %s parts; cd parts
; RUN: try() { refused warpbound compile $1.ll --chip "${@:2}" | FileCheck %s --check-prefix=$1; }
; RUN: for name in syntax invalid host unknown signature vendor space layout undefined large width assembly chip; do try $name sm_90; done
; RUN: try lanes gfx1100 --wave-size 32
; RUN: sed s/size64/size60/ lanes.ll | refused warpbound compile --chip gfx1100 | grep -c "60 lanes"
; RUN: try version gfx942 --code-object-version 6
; RUN: try exit gfx942
; RUN: warpbound compile exit.ll --chip sm_90 | grep -c 'exit;'
; RUN: warpbound compile lanes.ll | grep -c 'wavefront_size: 64'
; RUN: llvm-as < large.ll > whole.bc
; RUN: for offset in $(seq 8 97 $(wc -c < whole.bc)); do
; RUN:   head -c $offset whole.bc > short.bc
; RUN:   refused warpbound compile short.bc --chip gfx950 | grep -c error
; RUN:   cp whole.bc k.bc
; RUN:   printf '\377\125' | dd of=k.bc bs=1 seek=$offset conv=notrunc status=none
; RUN:   warpbound compile k.bc --chip gfx950 -o k.s || test $? = 1
; RUN: done

;--- syntax.ll
define spir_kernel void @k() {
; syntax: syntax.ll:[[@LINE+1]]:3: error: expected instruction opcode
  return void
}
;--- invalid.ll
define spir_kernel void @k() {
; invalid: invalid.ll:[[@LINE+1]]:3: error: invalid LLVM IR: Instruction does not dominate all uses
  %early = add i32 %late, 1
  %late = add i32 1, 1
  ret void
}
;--- host.ll
; host: error: this module is for x86_64-pc-linux-gnu, but sm_90 needs nvptx64-nvidia-cuda
target triple = "x86_64-pc-linux-gnu"
;--- unknown.ll
declare i32 @llvm.gpu.thread.id.w()
define spir_kernel void @k() {
; unknown: unknown.ll:[[@LINE+1]]:3: error: llvm.gpu.thread.id.w is no intrinsic
  call i32 @llvm.gpu.thread.id.w()
  ret void
}
;--- signature.ll
declare i32 @llvm.gpu.lane.mask()
define spir_kernel void @k() {
; signature: signature.ll:[[@LINE+1]]:3: error: llvm.gpu.lane.mask must have the type i64 ()
  call i32 @llvm.gpu.lane.mask()
  ret void
}
;--- vendor.ll
define spir_kernel void @k() {
; vendor: vendor.ll:[[@LINE+1]]:3: error: llvm.amdgcn.s.barrier is for another vendor than sm_90
  call void @llvm.amdgcn.s.barrier()
  ret void
}
;--- space.ll
define spir_kernel void @k(ptr addrspace(2) %in) {
; space: space.ll:[[@LINE+1]]:3: error: address space 2 is not portable
  load i32, ptr addrspace(2) %in
  ret void
}
;--- layout.ll
target datalayout = "e-i64:32"
define spir_kernel void @k(ptr %in) {
; layout: layout.ll:[[@LINE+1]]:3: error: the module's data layout gives { i32, i64 } another size or other offsets
  getelementptr { i32, i64 }, ptr %in, i32 1
  ret void
}
;--- undefined.ll
declare void @elsewhere()
define spir_kernel void @k() {
; undefined: undefined.ll:[[@LINE+1]]:3: error: 'elsewhere' is used in device code but has no definition there
  call void @elsewhere()
  ret void
}
;--- large.ll
@tile = internal addrspace(3) global [12289 x i32] poison
; large: large.ll:[[@LINE+1]]:1: error: the kernel has 49156 bytes of static shared memory, above the limit of 49152
define spir_kernel void @k() {
  store volatile i32 1, ptr addrspace(3) @tile
  ret void
}
;--- width.ll
declare i32 @llvm.gpu.shuffle.idx.u32(i64, i32, i32, i32)
define spir_kernel void @k() {
; width: width.ll:[[@LINE+1]]:3: error: {{.*}}width {{.*}}64
  call i32 @llvm.gpu.shuffle.idx.u32(i64 -1, i32 0, i32 0, i32 64)
  ret void
}
;--- assembly.ll
define spir_kernel void @k(ptr %out) {
; assembly: assembly.ll:[[@LINE+1]]:3: error: this op cannot be compiled for sm_90
  %x = call i32 asm "v_mov_b32 $0, 1", "=v"()
  store i32 %x, ptr %out
  ret void
}
;--- chip.ll
target triple = "nvptx64-nvidia-cuda"
; chip: chip.ll:[[@LINE+1]]:1: error: 'k' is for sm_80, but the chip is sm_90
define ptx_kernel void @k() "target-cpu"="sm_80" {
  ret void
}
;--- lanes.ll
target triple = "amdgcn-amd-amdhsa"
; lanes: lanes.ll:[[@LINE+1]]:1: error: 'k' is for waves of 64 lanes, but is compiled for gfx1100 with 32
define amdgpu_kernel void @k() "target-cpu"="gfx1100" "target-features"="+wavefrontsize64" {
  ret void
}
;--- version.ll
target triple = "amdgcn-amd-amdhsa"
; version: error: this module is for code object version 5, but is compiled for 6
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
;--- exit.ll
declare void @llvm.gpu.exit()
define void @leave() {
; exit: exit.ll:[[@LINE+1]]:3: error: simt.exit in a device function would end the whole wave
  call void @llvm.gpu.exit()
  ret void
}
define spir_kernel void @k() {
  call void @leave()
  ret void
}
