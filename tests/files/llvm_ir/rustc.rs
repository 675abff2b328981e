// What rustc makes for both vendors. Without `core`, it needs no installed target.
// RUN: . %S/clang.sh
// RUN: for target in "nvptx64-nvidia-cuda -Ctarget-cpu=sm_80" "amdgcn-amd-amdhsa -Ctarget-cpu=gfx1100"; do
// RUN:   for level in 0 3; do
// RUN:     RUSTC_BOOTSTRAP=1 rustc --crate-type lib --edition 2024 --target $target -Copt-level=$level -g \
// RUN:       -Cdebug-assertions=off --emit llvm-ir %s -o k.ll
// RUN:     { warpbound run k.ll --block 4 --args 4xi32=0,2,5
// RUN:       refused warpbound run k.ll --block 5 --args 4xi32=0,2,5
// RUN:     } | FileCheck %s
// RUN:     warpbound compile k.ll --block 4 -o k.s
// RUN:   done
// RUN: done
#![feature(abi_gpu_kernel, auto_traits, intrinsics, lang_items, link_llvm_intrinsics, no_core, rustc_attrs)]
#![allow(internal_features)]
#![no_core]

#[lang = "pointee_sized"] pub trait PointeeSized {}
#[lang = "meta_sized"] pub trait MetaSized: PointeeSized {}
#[lang = "sized"] pub trait Sized: MetaSized {}
#[lang = "freeze"] unsafe auto trait Freeze {}
#[lang = "copy"] pub trait Copy {}
impl Copy for u32 {}
impl Copy for usize {}
impl<T> Copy for *mut T {}
#[rustc_intrinsic] unsafe fn offset<P, D>(p: P, d: D) -> P;
#[rustc_intrinsic] fn wrapping_mul<T: Copy>(a: T, b: T) -> T;
#[rustc_intrinsic] fn wrapping_add<T: Copy>(a: T, b: T) -> T;
unsafe extern "C" {
    #[cfg_attr(target_arch = "nvptx64", link_name = "llvm.nvvm.read.ptx.sreg.tid.x")]
    #[cfg_attr(target_arch = "amdgpu", link_name = "llvm.amdgcn.workitem.id.x")]
    safe fn thread() -> u32;
}

fn on_line(slope: u32, shift: u32, x: u32) -> u32 {
    wrapping_add(wrapping_mul(slope, x), shift)
}

// CHECK: argument 0: 4xi32 [5, 7, 9, 11]
#[unsafe(no_mangle)]
pub unsafe extern "gpu-kernel" fn fill(out: *mut u32, slope: u32, shift: u32) {
    let id = thread();
    // CHECK: rustc.rs:[[@LINE+1]]:{{[0-9]+}}: error: out-of-bounds write
    unsafe { *offset(out, id as usize) = on_line(slope, shift, id) }
}
