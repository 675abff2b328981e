"""Results as NumPy arrays."""

from typing import Any

import numpy as np

from ._native import Tensor


def to_numpy(tensor: Tensor) -> np.ndarray[Any, Any]:
    """An array that shares the memory of a tensor on the host."""
    array = np.asarray(_Interface(tensor))
    if tensor.dtype != "bfloat16":
        return array
    try:
        import ml_dtypes
    except ImportError as error:
        raise TypeError("NumPy has no bfloat16: install ml_dtypes, or use DLPack") from error
    brain: np.ndarray[Any, Any] = array.view(ml_dtypes.bfloat16)
    return brain


def to_result(tensor: Tensor) -> np.ndarray[Any, Any] | Tensor:
    """As `to_numpy`, but a tensor that NumPy has no type for stays one."""
    try:
        return to_numpy(tensor)
    except TypeError:
        return tensor


class _Interface:
    """The base of an array, which keeps its tensor alive."""

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor
        dtype = np.dtype("uint16" if tensor.dtype == "bfloat16" else tensor.dtype)
        self.__array_interface__ = {
            "version": 3,
            "data": (tensor.address, False),
            "typestr": dtype.str,
            "shape": tensor.shape,
            "strides": tuple(stride * dtype.itemsize for stride in tensor.strides),
        }
