"""The few calls of the CUDA driver or of HIP that time work, and launch kernels which are not Warpbound's."""

import ctypes
import statistics
from collections.abc import Callable, Sequence
from ctypes import byref, c_float, c_int, c_size_t, c_uint64, c_void_p
from dataclasses import dataclass
from typing import Any, Literal

Api = Literal["cuda", "hip"]

LIBRARIES: dict[Api, list[str]] = {
    "cuda": ["libcuda.so.1"],
    "hip": ["libamdhip64.so.7", "libamdhip64.so.6", "/opt/rocm/lib/libamdhip64.so"],
}

# HIP's names for CUDA's calls, whose arguments are the same.
IN_HIP = {
    "cuInit": "hipInit",
    "cuDeviceGetName": "hipDeviceGetName",
    "cuEventCreate": "hipEventCreateWithFlags",
    "cuEventRecord": "hipEventRecord",
    "cuEventSynchronize": "hipEventSynchronize",
    "cuEventElapsedTime": "hipEventElapsedTime",
    "cuMemcpyDtoDAsync_v2": "hipMemcpyDtoDAsync",
    "cuModuleLoadData": "hipModuleLoadData",
    "cuModuleGetFunction": "hipModuleGetFunction",
    "cuLaunchKernel": "hipModuleLaunchKernel",
}

DEFAULT_STREAM = None
MAX_DYNAMIC_SHARED_SIZE_BYTES = 8


class DriverError(RuntimeError):
    """A call has given a status other than 0."""


@dataclass(frozen=True)
class Timing:
    """A time is the median of some rounds. In each, calls follow each other without a wait."""

    rounds: int
    seconds_for_a_round: float
    most_calls: int


@dataclass(frozen=True)
class Kernel:
    handle: c_void_p
    threads: int
    shared_bytes: int


class Driver:
    """The first GPU, in the context that Warpbound and PyTorch use too."""

    def __init__(self, api: Api, library: ctypes.CDLL) -> None:
        self.api: Api = api
        self.library = library
        self.call("cuInit", 0)
        if api == "cuda":
            context = c_void_p()
            self.call("cuDevicePrimaryCtxRetain", byref(context), 0)
            self.call("cuCtxSetCurrent", context)
        self.start, self.end = c_void_p(), c_void_p()
        for event in (self.start, self.end):
            self.call("cuEventCreate", byref(event), 0)

    @staticmethod
    def find() -> "Driver | None":
        for api, names in LIBRARIES.items():
            for name in names:
                try:
                    return Driver(api, ctypes.CDLL(name))
                except (OSError, DriverError):
                    continue
        return None

    def call(self, name: str, *arguments: Any) -> None:
        own_name = name if self.api == "cuda" else IN_HIP[name]
        if status := getattr(self.library, own_name)(*arguments):
            raise DriverError(f"{own_name} gives the status {status}")

    def name(self) -> str:
        text = ctypes.create_string_buffer(256)
        self.call("cuDeviceGetName", text, len(text), 0)
        return text.value.decode()

    def copy(self, to: int, source: int, size: int) -> None:
        self.call("cuMemcpyDtoDAsync_v2", c_uint64(to), c_uint64(source), c_size_t(size), DEFAULT_STREAM)

    def load(self, image: bytes, name: str, threads: int, shared_bytes: int) -> Kernel:
        module, handle = c_void_p(), c_void_p()
        self.call("cuModuleLoadData", byref(module), image)
        self.call("cuModuleGetFunction", byref(handle), module, name.encode())
        if self.api == "cuda":
            self.call("cuFuncSetAttribute", handle, MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes)
        return Kernel(handle, threads, shared_bytes)

    def launch(self, kernel: Kernel, grid: Sequence[int], arguments: Sequence[c_uint64 | c_int]) -> None:
        pointers = (c_void_p * len(arguments))(*map(ctypes.addressof, arguments))
        sizes = [*[*grid, 1, 1][:3], kernel.threads, 1, 1]
        self.call(
            "cuLaunchKernel", kernel.handle, *sizes, kernel.shared_bytes, DEFAULT_STREAM, pointers, None
        )

    def time(self, work: Callable[[], object], timing: Timing) -> float:
        """The seconds of one call of `work`, which must use the default stream and have run before."""
        estimate = self.time_calls(work, 1)
        calls = timing.most_calls
        if estimate * calls > timing.seconds_for_a_round:
            calls = max(1, int(timing.seconds_for_a_round / estimate))
        return statistics.median(self.time_calls(work, calls) for _ in range(timing.rounds))

    def time_calls(self, work: Callable[[], object], calls: int) -> float:
        # The GPU is busy with this call while the host queues the first that counts.
        work()
        self.call("cuEventRecord", self.start, DEFAULT_STREAM)
        for _ in range(calls):
            work()
        self.call("cuEventRecord", self.end, DEFAULT_STREAM)
        self.call("cuEventSynchronize", self.end)
        milliseconds = c_float()
        self.call("cuEventElapsedTime", byref(milliseconds), self.start, self.end)
        return milliseconds.value / 1000 / calls
