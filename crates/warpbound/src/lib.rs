//! Takes scf.forall loops to NVIDIA and AMD GPUs through MLIR
