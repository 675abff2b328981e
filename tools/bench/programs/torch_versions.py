"""Each program as a user of PyTorch would write it."""

import torch
from torch import Tensor
from torch.nn import functional


def elementwise(x: Tensor, y: Tensor) -> Tensor:
    return torch.relu(1.5 * x + y)


def bias_gelu(x: Tensor, bias: Tensor) -> Tensor:
    return functional.gelu(x + bias)


def dynamic_bias(x: Tensor, bias: Tensor) -> Tensor:
    return x + bias


def transpose(x: Tensor) -> Tensor:
    return x.T.contiguous()


def embedding(ids: Tensor, table: Tensor) -> Tensor:
    return functional.embedding(ids, table)


def softmax(x: Tensor) -> Tensor:
    return torch.softmax(x, -1)


def layernorm(x: Tensor, gain: Tensor, shift: Tensor) -> Tensor:
    return functional.layer_norm(x, gain.shape, gain, shift)


def sum(x: Tensor) -> Tensor:
    return x.sum()


def column_mean(x: Tensor) -> Tensor:
    return x.mean(0)


def linear(x: Tensor, w: Tensor, bias: Tensor) -> Tensor:
    return torch.relu(x @ w + bias)


def matmul(x: Tensor, w: Tensor) -> Tensor:
    return x @ w


def attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    # Its fused kernels need a dimension of batches beside that of heads.
    return functional.scaled_dot_product_attention(q[None], k[None], v[None])[0]


def convolution(images: Tensor, filters: Tensor) -> Tensor:
    # These permutations only rename the dimensions, so the channels stay last in memory.
    return functional.conv2d(images.permute(0, 3, 1, 2), filters.permute(3, 2, 0, 1)).permute(0, 2, 3, 1)
