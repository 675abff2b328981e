//! Internal to Warpbound: outlines kernels and lowers them to NVVM and ROCDL
