"""Compiles MLIR programs and LLVM IR for NVIDIA and AMD GPUs, and calls them.

>>> f = warpbound.compile("bias_relu.mlir", chip="sm_90", device="sim")
>>> y = f(x, bias)
"""

import os
import subprocess
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from . import _native
from ._errors import ArgumentError, CompileError, CompileWarning, Diagnostic, Error, RunError
from ._native import Function, Tensor, __version__
from ._profile import AccessProfile, KernelProfile, LineProfile, Profile, WorstLine

__all__ = [
    "AccessProfile",
    "ArgumentError",
    "CompileError",
    "CompileWarning",
    "Diagnostic",
    "Error",
    "Function",
    "KernelProfile",
    "LineProfile",
    "Profile",
    "RunError",
    "Tensor",
    "WorstLine",
    "__version__",
    "compile",
]

# How each binary format starts, and who is to blame if reading it goes wrong.
_DAMAGE_BY_MAGIC = {
    b"ML\xefR": "the bytecode is damaged: MLIR's reader",
    b"BC\xc0\xde": "the bitcode is damaged: LLVM's reader",
    b"\xde\xc0\x17\x0b": "the bitcode is damaged: LLVM's reader",
}
# The time for a trial reading of bytecode. Intact bytecode takes some hundredths of it.
_LEAST_SECONDS = 30
_BYTES_PER_SECOND = 1 << 18


def compile(
    source: str | bytes | bytearray | os.PathLike[str],
    chip: str | None = None,
    device: Literal["sim", "cuda", "hip"] = "sim",
    *,
    entry: str | None = None,
    offload: bool | None = None,
    fast_math: bool = False,
    block: Sequence[int] | None = None,
    grid: Sequence[int] | None = None,
    max_block: int | None = None,
    shared_bytes: int = 0,
    wave_size: int | None = None,
    fast: bool = False,
    max_steps: int | None = None,
) -> Function:
    """Compiles one function of a module, which can then be called any number of times.

    Args:
        source: MLIR or LLVM IR, as text, bytecode or bitcode, or the path of a file that holds it.
        chip: Such as "sm_90" or "gfx942". The default is the module's target, or else the GPU's chip,
            or "sm_90" for the simulator.
        device: Where kernels run: in the simulator, or on a GPU of CUDA or HIP.
        entry: The function. The default is the only public one that no other calls, or else "main".
            For LLVM IR it is a kernel, by its symbol or its name in C++, which each call launches.
        offload: Whether parallel work on the host becomes kernels. By default it does in a module
            with no GPU code.
        fast_math: Trades the last bits of floats for speed: approximates functions and divisions,
            regroups sums and drops rounding steps.
        block: The sizes of every mapped nest's block, along up to three axes. For LLVM IR, those of
            every launch; by default each call gives its own.
        grid: Likewise, of its grid.
        max_block: For LLVM IR, the most threads in a block.
        shared_bytes: For LLVM IR, the dynamic shared memory of every launch.
        wave_size: 32 or 64, on a chip that has both.
        fast: Makes the simulator look for no races, and use all cores.
        max_steps: Limits the steps of one call in the simulator.

    Raises:
        CompileError: The module or an option is refused.
        RunError: No chip is named, and the driver cannot tell one.
        OSError: The file cannot be read.
    """
    contents, name = _read(source)
    if damage := _DAMAGE_BY_MAGIC.get(contents[:4]):
        _try_reading(contents, name, damage)
    function = _native.compile(
        contents,
        name,
        {
            "chip": chip,
            "device": device,
            "entry": entry,
            "offload": offload,
            "fast_math": fast_math,
            "block": _sizes("block", block),
            "grid": _sizes("grid", grid),
            "max_block": max_block,
            "shared_bytes": shared_bytes,
            "wave_size": wave_size,
            "fast": fast,
            "max_steps": max_steps,
        },
    )
    for warning in function.warnings:
        warnings.warn(str(warning), CompileWarning, stacklevel=2)
    return function


def _read(source: str | bytes | bytearray | os.PathLike[str]) -> tuple[bytes, str]:
    """The contents, and the name that diagnostics call them by."""
    if isinstance(source, bytes | bytearray):
        return bytes(source), "<source>"
    if isinstance(source, str) and not _is_path(source):
        return source.encode(), "<source>"
    return Path(source).read_bytes(), os.fspath(source)


def _is_path(text: str) -> bool:
    return "\n" not in text and (os.path.isfile(text) or text.endswith((".mlir", ".mlirbc", ".ll", ".bc")))


def _sizes(option: str, sizes: Sequence[int] | None) -> list[int] | None:
    if sizes is None:
        return None
    if not 1 <= len(sizes) <= 3 or min(sizes) < 1:
        raise ValueError(f"{option} takes one to three positive sizes, not {sizes}")
    return [*sizes, 1, 1][:3]


def _try_reading(bytecode: bytes, name: str, damage: str) -> None:
    """A reader can crash or loop on damaged bytecode or bitcode, so another process reads it first."""
    script = "import sys, _native; _native.try_reading(sys.stdin.buffer.read())"
    try:
        child = subprocess.run(
            [sys.executable, "-S", "-c", script],
            input=bytecode,
            env=os.environ | {"PYTHONPATH": os.path.dirname(_native.__file__)},
            capture_output=True,
            timeout=_LEAST_SECONDS + len(bytecode) / _BYTES_PER_SECOND,
        )
    except OSError:
        # Where no process can start, intact bytecode must still be read.
        return
    except subprocess.TimeoutExpired:
        problem = "does not finish it"
    else:
        if child.returncode >= 0:
            return
        problem = "crashes on it"
    diagnostic = Diagnostic("error", f"{damage} {problem}", name, 1, 1)
    raise CompileError(str(diagnostic), [diagnostic])
