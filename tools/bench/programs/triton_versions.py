"""How each program launches Triton's kernels. Where it gives several ways, the fastest counts."""

from dataclasses import dataclass
from typing import Any

import triton_kernels as kernels
from programs import Sizes


@dataclass(frozen=True)
class Launch:
    kernel: Any
    grid: tuple[int, ...]
    arguments: list[str | int]
    """A name is that of an input, of "out", or of the "parts" between two launches."""
    constants: dict[str, int]
    warps: int = 4


@dataclass(frozen=True)
class Way:
    launches: list[Launch]
    parts: int = 1
    """How many of f32 there are."""


@dataclass(frozen=True)
class Tiling:
    rows: int
    columns: int
    depth: int
    warps: int


TILE = 1024


def only(*launches: Launch) -> list[Way]:
    """One way for each launch."""
    return [Way([launch]) for launch in launches]


def elementwise(sizes: Sizes) -> list[Way]:
    grid = (-(-sizes["N"] // TILE),)
    return only(Launch(kernels.elementwise, grid, ["x", "y", "out"], {"N": sizes["N"], "TILE": TILE}))


def bias_gelu(sizes: Sizes) -> list[Way]:
    grid = (sizes["M"] * sizes["N"] // TILE,)
    return only(Launch(kernels.bias_gelu, grid, ["x", "bias", "out"], {"N": sizes["N"], "TILE": TILE}))


def dynamic_bias(sizes: Sizes) -> list[Way]:
    grid = (-(-sizes["N"] // TILE), sizes["M"])
    return only(Launch(kernels.dynamic_bias, grid, ["x", "bias", "out", sizes["N"]], {"TILE": TILE}))


def transpose(sizes: Sizes) -> list[Way]:
    def launch(side: int) -> Launch:
        grid = (sizes["N"] // side, sizes["M"] // side)
        return Launch(kernels.transpose, grid, ["x", "out"], {**sizes, "SIDE": side})

    return only(launch(32), launch(64))


def embedding(sizes: Sizes) -> list[Way]:
    return only(Launch(kernels.embedding, (sizes["M"],), ["ids", "table", "out"], {"N": sizes["N"]}))


def by_rows(kernel: Any, sizes: Sizes, arguments: list[str | int]) -> list[Way]:
    return only(*(Launch(kernel, (sizes["M"],), arguments, {"N": sizes["N"]}, warps) for warps in (4, 8)))


def softmax(sizes: Sizes) -> list[Way]:
    return by_rows(kernels.softmax, sizes, ["x", "out"])


def layernorm(sizes: Sizes) -> list[Way]:
    return by_rows(kernels.layernorm, sizes, ["x", "gain", "shift", "out"])


def sum(sizes: Sizes) -> list[Way]:
    tile = 8 * TILE
    parts = sizes["M"] * sizes["N"] // tile
    first = Launch(kernels.tile_sums, (parts,), ["x", "parts"], {"TILE": tile}, warps=8)
    second = Launch(kernels.tile_sums, (1,), ["parts", "out"], {"TILE": parts}, warps=8)
    return [Way([first, second], parts)]


def column_mean(sizes: Sizes) -> list[Way]:
    def launch(rows: int, columns: int) -> Launch:
        constants = {**sizes, "ROWS": rows, "COLUMNS": columns}
        return Launch(kernels.column_mean, (sizes["N"] // columns,), ["x", "out"], constants, warps=8)

    return only(launch(128, 32), launch(64, 64))


def by_tiles(kernel: Any, sizes: Sizes, arguments: list[str | int], tilings: list[Tiling]) -> list[Way]:
    def launch(tiling: Tiling) -> Launch:
        grid = (sizes["M"] // tiling.rows, sizes["N"] // tiling.columns)
        tile = {"ROWS": tiling.rows, "COLUMNS": tiling.columns, "DEPTH": tiling.depth}
        return Launch(kernel, grid, arguments, {"N": sizes["N"], "K": sizes["K"], **tile}, tiling.warps)

    return only(*map(launch, tilings))


def linear(sizes: Sizes) -> list[Way]:
    tilings = [Tiling(64, 64, 32, warps=4), Tiling(128, 128, 16, warps=8)]
    return by_tiles(kernels.linear, sizes, ["x", "w", "bias", "out"], tilings)


def matmul(sizes: Sizes) -> list[Way]:
    tilings = [Tiling(128, 128, 32, warps=4), Tiling(128, 128, 64, warps=8), Tiling(128, 256, 64, warps=8)]
    return by_tiles(kernels.matmul, sizes, ["x", "w", "out"], tilings)


def attention(sizes: Sizes) -> list[Way]:
    def launch(queries: int, warps: int) -> Launch:
        constants = {"S": sizes["S"], "QUERIES": queries, "KEYS": 64}
        grid = (sizes["S"] // queries, sizes["B"])
        return Launch(kernels.attention, grid, ["q", "k", "v", "out"], constants, warps)

    return only(launch(64, warps=4), launch(128, warps=8))


def convolution(sizes: Sizes) -> list[Way]:
    def launch(depth: int, warps: int) -> Launch:
        pixels = 128
        constants = {"OUT": sizes["OUT"], "C": sizes["C"], "PIXELS": pixels, "DEPTH": depth}
        grid = (sizes["B"] * sizes["OUT"] ** 2 // pixels,)
        return Launch(kernels.convolution, grid, ["images", "filters", "out"], constants, warps)

    return only(launch(32, warps=4), launch(64, warps=8))
