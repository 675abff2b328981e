// Each kind of elementwise op on matrices is lowered, or is refused where it stands.
// RUN: try() { sed "s/KIND/$1/; s/ELEMENT/$2/; s/ROLE/$3/; s/SHAPE/${4:-16x16}/" %s > in.mlir; warpbound compile in.mlir --chip sm_90 -o code 2> error; }
// RUN: gives() { try $2 $3 $4 ${5:-}; grep -q "$1" code; }
// RUN: gives sub.rn.f32 subf f32 COp; gives sub.rn.f16x2 subf f16 AOp; gives max.NaN.f16x2 maxf f16 COp
// RUN: gives min.NaN.f32 minf f32 COp; gives div.rn.f32 divf f32 AOp 16x8; gives mul.rn.f64 mulf f64 COp 8x8
// RUN: gives add.rn.f64 addf f64 AOp 8x4; gives sub.s32 subi i32 COp; gives div.u32 divu i32 COp
// RUN: gives mul.lo.s16 muli si8 AOp; gives add.s16 addi ui8 BOp 16x8
// RUN: refused() { if try $@; then false; else grep -q "in.mlir:.*error: gpu.subgroup_mma_elementwise" error; fi; }
// RUN: refused addi f32 COp; refused addf i32 COp; refused negatef f32 COp; refused extf f16 COp

// RUN: sed 's/KIND %x, %y : (!matrix, /KIND %x : (/' %s > unary.mlir
// RUN: negates() { sed "s/KIND/$1/; s/ELEMENT/$2/; s/ROLE/COp/; s/SHAPE/16x16/" unary.mlir | warpbound compile --chip sm_90 -o code; }
// RUN: negates negatef f32; grep -q neg.f32 code; negates negates i32; grep -q neg.s32 code

!matrix = !gpu.mma_matrix<SHAPExELEMENT, "ROLE">
gpu.module @m {
  func.func @f(%x: !matrix, %y: !matrix) -> !matrix {
    %z = gpu.subgroup_mma_elementwise KIND %x, %y : (!matrix, !matrix) -> !matrix
    return %z : !matrix
  }
  gpu.func @k() kernel {
    gpu.return
  }
}
