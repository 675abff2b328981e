//! Internal to Warpbound: runs kernels on the CPU or through the CUDA driver
