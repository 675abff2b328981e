"""The programs: their sizes, their inputs, and what NumPy says that they give."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]
Sizes = Mapping[str, int]


@dataclass(frozen=True)
class Input:
    name: str
    dtype: str
    shape: str
    """Its sizes, such as "M N": each a number, or the name of one of the program's."""
    mean: float = 0.0
    """Floats are normal, with a variance of 1. Integers are below the size ROWS."""

    def draw(self, sizes: Sizes, random: np.random.Generator) -> Array:
        shape = [int(size) if size.isdigit() else sizes[size] for size in self.shape.split()]
        if self.dtype == "int64":
            return random.integers(sizes["ROWS"], size=shape)
        drawn: Array = random.standard_normal(shape, np.float32) + np.float32(self.mean)
        return drawn.astype(self.dtype)


@dataclass(frozen=True)
class Program:
    name: str
    """Of its source in `sources`, and of its functions in `triton_versions` and `torch_versions`."""
    inputs: list[Input]
    reference: Callable[..., Array]
    full: Sizes
    """These fill a GPU, and most of them outgrow its caches."""
    small: Sizes
    """These take seconds on an interpreter."""
    fast_math: bool = False
    has_dynamic_sizes: bool = False
    source_for_stock: str | None = None

    def source(self, sizes: Sizes, name: str | None = None) -> str:
        path = Path(__file__).with_name("sources") / f"{name or self.name}.mlir"
        return Template(path.read_text()).substitute(sizes)


def bias_gelu(x: Array, bias: Array) -> Array:
    # NumPy has no erf, but there are few enough values of f16 to list them all.
    every = np.arange(1 << 16, dtype=np.uint16).view(np.float16).tolist()
    gelu = [v / 2 * (1 + math.erf(v / math.sqrt(2))) if math.isfinite(v) else v for v in every]
    return np.array(gelu, np.float16)[(x + bias).view(np.uint16)]


def softmax(x: Array) -> Array:
    powers = np.exp(x - x.max(-1, keepdims=True))
    return np.asarray(powers / powers.sum(-1, keepdims=True))


def layernorm(x: Array, gain: Array, shift: Array) -> Array:
    normal = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + np.float32(1e-5))
    return np.asarray(normal * gain + shift)


def product(a: Array, b: Array) -> Array:
    return a.astype(np.float32) @ b.astype(np.float32)


def attention(q: Array, k: Array, v: Array) -> Array:
    return product(softmax(product(q, k.swapaxes(1, 2)) / 8), v).astype(np.float16)


def convolution(images: Array, filters: Array) -> Array:
    side = images.shape[1] - 2
    taps = [(y, x) for y in range(3) for x in range(3)]
    products = (product(images[:, y : y + side, x : x + side], filters[y, x]) for y, x in taps)
    return np.asarray(sum(products), np.float16)


MATRIX = Input("x", "float32", "M N")
BIAS = Input("bias", "float32", "N")
CUBE = {"M": 4096, "N": 4096, "K": 4096}
SMALL_CUBE = {"M": 128, "N": 256, "K": 64}

PROGRAMS = [
    Program(
        "elementwise",
        [Input("x", "float32", "N"), Input("y", "float32", "N")],
        lambda x, y: np.maximum(1.5 * x + y, 0),
        full={"N": (1 << 26) + 3},
        small={"N": 5003},
    ),
    Program(
        "bias_gelu",
        [Input("x", "float16", "M N"), Input("bias", "float16", "N")],
        bias_gelu,
        full={"M": 32768, "N": 4096},
        small={"M": 8, "N": 1024},
    ),
    Program(
        "dynamic_bias",
        [MATRIX, BIAS],
        np.add,
        full={"M": 16001, "N": 4096},
        small={"M": 9, "N": 1040},
        has_dynamic_sizes=True,
    ),
    Program("transpose", [MATRIX], np.transpose, full={"M": 8192, "N": 8192}, small={"M": 64, "N": 128}),
    Program(
        "embedding",
        [Input("ids", "int64", "M"), Input("table", "float32", "ROWS N")],
        lambda ids, table: table[ids],
        full={"M": 65536, "N": 1024, "ROWS": 65536},
        small={"M": 16, "N": 512, "ROWS": 16},
    ),
    Program("softmax", [MATRIX], softmax, full={"M": 16384, "N": 4096}, small={"M": 8, "N": 1024}),
    Program(
        "layernorm",
        [MATRIX, Input("gain", "float32", "N"), Input("shift", "float32", "N")],
        layernorm,
        full={"M": 16384, "N": 4096},
        small={"M": 8, "N": 1024},
    ),
    Program(
        "sum",
        [Input("x", "float32", "M N", mean=0.5)],
        lambda x: np.asarray(x.sum(dtype=np.float64), np.float32),
        full={"M": 4096, "N": 16384},
        small={"M": 32, "N": 1024},
        source_for_stock="sum_in_steps",
    ),
    Program(
        "column_mean",
        [MATRIX],
        lambda x: x.mean(0, np.float64).astype(np.float32),
        full={"M": 4096, "N": 16384},
        small={"M": 128, "N": 256},
    ),
    Program(
        "linear",
        [Input("x", "float32", "M K"), Input("w", "float32", "K N"), BIAS],
        lambda x, w, bias: np.maximum(x @ w + bias, 0),
        full=CUBE,
        small=SMALL_CUBE,
    ),
    Program(
        "matmul",
        [Input("x", "float16", "M K"), Input("w", "float16", "K N")],
        lambda x, w: product(x, w).astype(np.float16),
        full=CUBE,
        small=SMALL_CUBE,
    ),
    Program(
        "attention",
        [Input(name, "float16", "B S 64") for name in "qkv"],
        attention,
        full={"B": 64, "S": 1024},
        small={"B": 2, "S": 128},
        fast_math=True,
    ),
    Program(
        "convolution",
        [Input("images", "float16", "B IN IN C"), Input("filters", "float16", "3 3 C C")],
        convolution,
        full={"B": 64, "IN": 58, "OUT": 56, "C": 128},
        small={"B": 2, "IN": 10, "OUT": 8, "C": 64},
    ),
]
