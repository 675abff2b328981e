"""Calls each function of programs.mlir on DLPack tensors of a GPU, as often as its argument says."""

import ctypes
import sys
from pathlib import Path

import numpy as np

import warpbound

driver = ctypes.CDLL("libcuda.so.1")


def count(name: str, *arguments: float | tuple[int, ...]) -> None:
    """A tuple stands for a tensor of that shape, which lends itself as any other library's does."""
    f = warpbound.compile(Path(__file__).with_name("programs.mlir"), "sm_90", "cuda", entry=name)
    passed = [f.to_device(np.zeros(x, np.float32)) if isinstance(x, tuple) else x for x in arguments]
    f(*passed)
    driver.begin_counting()
    for _ in range(int(sys.argv[1])):
        f(*passed)
    driver.end_counting(name.encode())


count("axpy", 2.0, (4096,), (4096,))
count("matmul", (64, 64), (64, 64), (64, 64))
count("doubled", (4096,))
