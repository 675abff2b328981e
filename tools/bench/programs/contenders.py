"""The compilers. Each turns a program into one or more candidates, of which the fastest counts."""

from collections.abc import Callable
from ctypes import c_int, c_uint64
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import stock
from driver import Driver, DriverError, Kernel
from programs import Array, Program, Sizes

import warpbound

if TYPE_CHECKING:
    from triton_versions import Launch, Way

TRITON_TYPES = {"float32": "*fp32", "float16": "*fp16", "int64": "*i64"}
# Triton's launcher specializes a kernel for addresses and numbers that are multiples of this.
TRITON_DIVISOR = 16
# Its kernels end in two pointers to scratch memory, which these do not use.
TRITON_SCRATCH = [c_uint64(0), c_uint64(0)]


@dataclass(frozen=True)
class Setting:
    driver: Driver
    chip: str
    """What is compiled for."""
    is_own_chip: bool
    """Whether the GPU is that chip, and so can load its binaries."""
    mlir_opt: Path


@dataclass(frozen=True)
class Problem:
    """A program with its data."""

    program: Program
    sizes: Sizes
    on_host: list[Array]
    on_gpu: list[warpbound.Tensor]
    expected: Array
    function: warpbound.Function


@dataclass(frozen=True)
class Candidate:
    call: Callable[[], Any]
    """Starts the work on the default stream, and gives what will hold the result."""
    fetch: Callable[[Any], Array] = warpbound.Tensor.numpy
    is_on_gpu: bool = True


def of_warpbound(problem: Problem, _: Setting) -> list[Candidate]:
    return [Candidate(lambda: problem.function(*problem.on_gpu))]


def of_stock(problem: Problem, setting: Setting) -> list[Candidate]:
    """Warpbound's runtime launches stock's kernels, so both sides have one LLVM and one pool of memory."""
    program = problem.program
    lowered = stock.lower(
        program.source(problem.sizes, program.source_for_stock), setting.chip, setting.mlir_opt
    )
    function = warpbound.compile(lowered, setting.chip, setting.driver.api, offload=False)
    return [Candidate(lambda: function(*problem.on_gpu))]


def of_torch(problem: Problem, _: Setting) -> list[Candidate]:
    """A PyTorch that has no GPU only traces the program, and runs it on the CPU for its result."""
    import torch
    import torch_versions

    has_gpu = torch.cuda.is_available()
    arguments = [torch.from_numpy(array).to("cuda" if has_gpu else "cpu") for array in problem.on_host]
    function = torch.compile(
        getattr(torch_versions, problem.program.name),
        backend="inductor" if has_gpu else "eager",
        fullgraph=True,
        dynamic=problem.program.has_dynamic_sizes,
    )
    return [Candidate(lambda: function(*arguments), lambda result: result.cpu().numpy(), has_gpu)]


def of_triton(problem: Problem, setting: Setting) -> list[Candidate]:
    import triton_versions

    candidates, refusals = [], []
    for way in getattr(triton_versions, problem.program.name)(problem.sizes):
        try:
            candidates.append(triton_candidate(way, problem, setting))
        except DriverError as refusal:
            # A large tile may need more shared memory than this GPU has.
            refusals.append(refusal)
    if not candidates:
        raise refusals[0]
    return candidates


def triton_candidate(way: "Way", problem: Problem, setting: Setting) -> Candidate:
    buffers = dict(zip((given.name for given in problem.program.inputs), problem.on_gpu, strict=True))
    buffers["out"] = problem.function.to_device(
        np.full(problem.expected.shape, np.nan, problem.expected.dtype)
    )
    buffers["parts"] = problem.function.to_device(np.zeros(way.parts, np.float32))
    kernels = [load_triton(launch, buffers, problem, setting) for launch in way.launches]

    def value_of(argument: str | int) -> c_uint64 | c_int:
        return c_uint64(buffers[argument].address) if isinstance(argument, str) else c_int(argument)

    all_values = [[*map(value_of, launch.arguments), *TRITON_SCRATCH] for launch in way.launches]

    def call() -> warpbound.Tensor:
        for kernel, launch, values in zip(kernels, way.launches, all_values, strict=True):
            setting.driver.launch(kernel, launch.grid, values)
        return buffers["out"]

    # HIP refuses too much shared memory only at the launch.
    call()
    return Candidate(call)


def load_triton(
    launch: "Launch", buffers: dict[str, warpbound.Tensor], problem: Problem, setting: Setting
) -> Kernel:
    """Compiles a kernel ahead of time, since Triton's own launcher needs a PyTorch that has a GPU."""
    import triton
    from triton.backends.compiler import GPUTarget

    types = [TRITON_TYPES[buffers[it].dtype] if isinstance(it, str) else "i32" for it in launch.arguments]
    signature = dict(zip(launch.kernel.arg_names, types, strict=False)) | dict.fromkeys(
        launch.constants, "constexpr"
    )
    divisible = {
        (position,): [["tt.divisibility", TRITON_DIVISOR]]
        for position, argument in enumerate(launch.arguments)
        if isinstance(argument, str) or argument % TRITON_DIVISOR == 0
    }
    api = setting.driver.api
    lanes = problem.function.manifest["warp_size"]
    architecture = int(setting.chip.removeprefix("sm_").rstrip("af")) if api == "cuda" else setting.chip
    compiled = triton.compile(
        triton.compiler.ASTSource(launch.kernel, signature, launch.constants, divisible),
        target=GPUTarget(api, architecture, lanes),
        options={"num_warps": launch.warps},
    )
    if api == "hip":
        image = compiled.asm["hsaco"]
    else:
        image = compiled.asm["cubin"] if setting.is_own_chip else compiled.asm["ptx"].encode()
    return setting.driver.load(image, compiled.name, launch.warps * lanes, compiled.metadata.shared)


@dataclass(frozen=True)
class Contender:
    name: str
    candidates: Callable[[Problem, Setting], list[Candidate]]
    package: str | None = None
    """What must be installed for it."""


CONTENDERS = [
    Contender("Warpbound", of_warpbound),
    Contender("Stock", of_stock),
    Contender("Triton", of_triton, "triton"),
    Contender("torch.compile", of_torch, "torch"),
]
