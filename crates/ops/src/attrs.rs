//! The names of attributes that no op declares, and that ODS therefore does not give a view.

/// Those of the `bufferization` dialect.
pub mod bufferization {
    /// On a tensor parameter: whether the function may write to its buffer.
    pub const WRITABLE: &str = "bufferization.writable";
}

/// Those of the `gpu` dialect.
pub mod gpu {
    /// On a function: it is a kernel.
    pub const KERNEL: &str = "gpu.kernel";
    /// On a `builtin.module`: it holds `gpu.module`s.
    pub const CONTAINER_MODULE: &str = "gpu.container_module";
    /// On a function other than a `gpu.func`: the block size of every launch that runs it.
    pub const KNOWN_BLOCK_SIZE: &str = "gpu.known_block_size";
    /// Likewise, the grid size.
    pub const KNOWN_GRID_SIZE: &str = "gpu.known_grid_size";
    /// Likewise, the cluster size.
    pub const KNOWN_CLUSTER_SIZE: &str = "gpu.known_cluster_size";
    /// On a `gpu.func` or `gpu.launch`: how many of its buffers are shared by the block.
    pub const WORKGROUP_ATTRIBUTIONS: &str = "workgroup_attributions";
}

/// Those of the `llvm` dialect.
pub mod llvm {
    /// On a function: stock gives it a `_mlir_ciface_` wrapper.
    pub const EMIT_C_INTERFACE: &str = "llvm.emit_c_interface";
    /// On a `func.func`: the linkage that it gets.
    pub const LINKAGE: &str = "llvm.linkage";
    /// On a function: it takes each memref as one pointer.
    pub const BAREPTR: &str = "llvm.bareptr";
    /// On a parameter: its pointer's alignment.
    pub const ALIGN: &str = "llvm.align";
    /// On a parameter: no other name reaches memory that is written through it, nor the reverse.
    pub const NOALIAS: &str = "llvm.noalias";
    /// On a parameter: nothing is written through it.
    pub const READONLY: &str = "llvm.readonly";
    /// On a parameter: nothing is read through it.
    pub const WRITEONLY: &str = "llvm.writeonly";
    /// On a parameter or result: its values.
    pub const RANGE: &str = "llvm.range";
}

/// Those of the `nvvm` dialect, all on functions.
pub mod nvvm {
    /// It is a kernel.
    pub const KERNEL: &str = "nvvm.kernel";
    /// The largest block.
    pub const MAXNTID: &str = "nvvm.maxntid";
    /// The only block.
    pub const REQNTID: &str = "nvvm.reqntid";
    /// The only cluster.
    pub const CLUSTER_DIM: &str = "nvvm.cluster_dim";
    /// The most blocks in a cluster.
    pub const CLUSTER_MAX_BLOCKS: &str = "nvvm.cluster_max_blocks";
}

/// Those of the `rocdl` dialect, all on functions.
pub mod rocdl {
    /// It is a kernel.
    pub const KERNEL: &str = "rocdl.kernel";
    /// The fewest and the most threads in a block.
    pub const FLAT_WORK_GROUP_SIZE: &str = "rocdl.flat_work_group_size";
    /// The most threads in a block.
    pub const MAX_FLAT_WORK_GROUP_SIZE: &str = "rocdl.max_flat_work_group_size";
    /// The only block.
    pub const REQD_WORK_GROUP_SIZE: &str = "rocdl.reqd_work_group_size";
    /// Whether every block of the grid is whole.
    pub const UNIFORM_WORK_GROUP_SIZE: &str = "rocdl.uniform_work_group_size";
}

/// Those of the `transform` dialect.
pub mod transform {
    /// On a module: it holds a transform script.
    pub const WITH_NAMED_SEQUENCE: &str = "transform.with_named_sequence";
}
