//! Runs kernels in a simulator or on a GPU.
