# mypy: ignore-errors
# ruff: noqa: ANN001, ANN201
"""Triton's kernels. Its compiler reads a parameter's annotation, so they have none of Python's."""

import triton
import triton.language as tl
from triton.language.extra import libdevice


@triton.jit
def elementwise(x, y, out, N: tl.constexpr, TILE: tl.constexpr):
    at = tl.program_id(0) * TILE + tl.arange(0, TILE)
    # A mask that no vector respects would make every access narrow, so only the last tile has one.
    if tl.program_id(0) < N // TILE:
        tl.store(out + at, tl.maximum(tl.load(x + at) * 1.5 + tl.load(y + at), 0.0))
    else:
        inside = at < N
        tl.store(out + at, tl.maximum(tl.load(x + at, inside) * 1.5 + tl.load(y + at, inside), 0.0), inside)


@triton.jit
def bias_gelu(x, bias, out, N: tl.constexpr, TILE: tl.constexpr):
    at = tl.program_id(0) * TILE + tl.arange(0, TILE)
    biased = (tl.load(x + at) + tl.load(bias + at % N)).to(tl.float32)
    tl.store(out + at, 0.5 * biased * (tl.erf(0.70710678 * biased) + 1.0))


@triton.jit
def dynamic_bias(x, bias, out, columns, TILE: tl.constexpr):
    column = tl.program_id(0) * TILE + tl.arange(0, TILE)
    inside = column < columns
    at = tl.program_id(1) * columns + column
    tl.store(out + at, tl.load(x + at, inside) + tl.load(bias + column, inside), inside)


@triton.jit
def transpose(x, out, M: tl.constexpr, N: tl.constexpr, SIDE: tl.constexpr):
    rows = tl.program_id(1) * SIDE + tl.arange(0, SIDE)
    columns = tl.program_id(0) * SIDE + tl.arange(0, SIDE)
    tile = tl.load(x + rows[:, None] * N + columns[None, :])
    tl.store(out + columns[:, None] * M + rows[None, :], tl.trans(tile))


@triton.jit
def embedding(ids, table, out, N: tl.constexpr):
    token = tl.program_id(0)
    columns = tl.arange(0, N)
    tl.store(out + token * N + columns, tl.load(table + tl.load(ids + token) * N + columns))


@triton.jit
def softmax(x, out, N: tl.constexpr):
    at = tl.program_id(0) * N + tl.arange(0, N)
    row = tl.load(x + at)
    powers = libdevice.exp(row - tl.max(row))
    tl.store(out + at, powers / tl.sum(powers))


@triton.jit
def layernorm(x, gain, shift, out, N: tl.constexpr):
    columns = tl.arange(0, N)
    at = tl.program_id(0) * N + columns
    row = tl.load(x + at)
    centred = row - tl.sum(row) / N
    normal = centred * tl.rsqrt(tl.sum(centred * centred) / N + 1e-5)
    tl.store(out + at, normal * tl.load(gain + columns) + tl.load(shift + columns))


@triton.jit
def tile_sums(x, out, TILE: tl.constexpr):
    tile = tl.program_id(0)
    tl.store(out + tile, tl.sum(tl.load(x + tile * TILE + tl.arange(0, TILE))))


@triton.jit
def column_mean(x, out, M: tl.constexpr, N: tl.constexpr, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    columns = tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS)
    tile = x + tl.arange(0, ROWS)[:, None] * N + columns[None, :]
    sums = tl.zeros((ROWS, COLUMNS), tl.float32)
    for row in range(0, M, ROWS):
        sums += tl.load(tile + row * N)
    tl.store(out + columns, tl.sum(sums, 0) / M)


@triton.jit
def tile_of_product(x, w, rows, columns, N: tl.constexpr, K: tl.constexpr, DEPTH: tl.constexpr):
    left = x + rows[:, None] * K + tl.arange(0, DEPTH)[None, :]
    right = w + tl.arange(0, DEPTH)[:, None] * N + columns[None, :]
    sums = tl.zeros((rows.shape[0], columns.shape[0]), tl.float32)
    for k in range(0, K, DEPTH):
        sums = tl.dot(tl.load(left + k), tl.load(right + k * N), sums, input_precision="ieee")
    return sums


@triton.jit
def linear(
    x,
    w,
    bias,
    out,
    N: tl.constexpr,
    K: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    DEPTH: tl.constexpr,
):
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    columns = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    biased = tile_of_product(x, w, rows, columns, N, K, DEPTH) + tl.load(bias + columns)[None, :]
    tl.store(out + rows[:, None] * N + columns[None, :], tl.maximum(biased, 0.0))


@triton.jit
def matmul(
    x,
    w,
    out,
    N: tl.constexpr,
    K: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    DEPTH: tl.constexpr,
):
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    columns = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    tl.store(out + rows[:, None] * N + columns[None, :], tile_of_product(x, w, rows, columns, N, K, DEPTH))


@triton.jit
def attention(q, k, v, out, S: tl.constexpr, QUERIES: tl.constexpr, KEYS: tl.constexpr):
    features = tl.program_id(1) * S * 64 + tl.arange(0, 64)[None, :]
    own = (tl.program_id(0) * QUERIES + tl.arange(0, QUERIES))[:, None] * 64 + features
    queries = tl.load(q + own)
    maxima = tl.full((QUERIES,), float("-inf"), tl.float32)
    totals = tl.zeros((QUERIES,), tl.float32)
    sums = tl.zeros((QUERIES, 64), tl.float32)
    for first in range(0, S, KEYS):
        others = (first + tl.arange(0, KEYS))[:, None] * 64 + features
        # The factor has the scale of 1 / 8, and turns powers of e into those of 2.
        scores = tl.dot(queries, tl.trans(tl.load(k + others))) * 0.18033688
        higher = tl.maximum(maxima, tl.max(scores, 1))
        powers = tl.exp2(scores - higher[:, None])
        shrink = tl.exp2(maxima - higher)
        totals = totals * shrink + tl.sum(powers, 1)
        sums = tl.dot(powers.to(tl.float16), tl.load(v + others), sums * shrink[:, None])
        maxima = higher
    tl.store(out + own, sums / totals[:, None])


@triton.jit
def convolution(
    images, filters, out, OUT: tl.constexpr, C: tl.constexpr, PIXELS: tl.constexpr, DEPTH: tl.constexpr
):
    IN: tl.constexpr = OUT + 2
    pixels = tl.program_id(0) * PIXELS + tl.arange(0, PIXELS)
    corners = (pixels // (OUT * OUT) * IN + pixels // OUT % OUT) * IN + pixels % OUT
    channels = tl.arange(0, C)[None, :]
    left = images + corners[:, None] * C + tl.arange(0, DEPTH)[None, :]
    right = filters + tl.arange(0, DEPTH)[:, None] * C + channels
    sums = tl.zeros((PIXELS, C), tl.float32)
    # The three taps of one row of the filter lie side by side in the image, with all their channels.
    for k in range(0, 9 * C, DEPTH):
        offset = tl.multiple_of(k // (3 * C) * IN * C + k % (3 * C), DEPTH)
        sums = tl.dot(tl.load(left + offset), tl.load(right + k * C), sums)
    tl.store(out + pixels[:, None] * C + channels, sums)
