"""Calls on the mocks of CUDA and HIP, which check each use of the driver."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pytest
from support import Foreign, Mock

import warpbound


def zeros() -> np.ndarray[Any, Any]:
    return np.zeros(64, np.int32)


def test_the_chip_is_detected(mock: Mock, monkeypatch: pytest.MonkeyPatch) -> None:
    chip = {"cuda": "sm_86", "hip": "gfx1100"}[mock.device]
    monkeypatch.setenv("MOCK_CHIP", chip)
    assert mock.compile("increment").chip == chip


def test_a_second_call_loads_and_allocates_nothing(mock: Mock) -> None:
    increment = mock.compile("increment")
    x = zeros()
    increment(x)
    assert mock.calls().count("load") == 1
    increment(x)
    assert mock.calls() == ["upload", "launch", "download", "wait"]
    assert (x == 2).all()


def test_tensors_stay_on_their_device(mock: Mock) -> None:
    increment = mock.compile("increment")
    x = increment.to_device(zeros())
    increment(x)
    mock.calls()
    increment(Foreign(x))
    assert mock.calls() == ["launch"]
    assert (x.device, x.dtype, x.shape) == (f"{mock.device}:0", "int32", (64,))
    assert (x.numpy() == 2).all()
    assert (np.from_dlpack(x, device="cpu") == 2).all()


def test_results_are_where_the_arguments_are_and_outlive_their_function(mock: Mock) -> None:
    successor = mock.compile("successor")
    on_host, last = successor(zeros())
    on_device, _ = successor(successor.to_device(on_host))
    del successor
    assert (on_host.tolist(), last) == ([1] * 64, 1)
    assert isinstance(on_device, warpbound.Tensor)
    assert (on_device.numpy() == 2).all()


def test_the_producer_is_told_the_stream(mock: Mock) -> None:
    increment = mock.compile("increment")
    x = Foreign(increment.to_device(zeros()))
    increment(x)
    mock.lines()
    increment(x, stream=0x50)
    assert [request["stream"] for request in x.requests] == [{"cuda": 1, "hip": 0}[mock.device], 0x50]
    waiting, launch = mock.lines()
    assert waiting == "stream 0x50 follows 0"
    assert "stream 0x50" in launch


def test_a_tensor_shows_the_work_of_another_stream(mock: Mock) -> None:
    increment = mock.compile("increment")
    x = increment.to_device(zeros())
    increment(x)
    increment(x, stream=0x50)
    assert (x.numpy() == 2).all()


def test_a_call_runs_on_the_gpu_of_its_tensors(mock: Mock) -> None:
    increment = mock.compile("increment")
    x = increment.to_device(zeros())
    mock.lines()
    increment(Foreign(x, device=(x.__dlpack_device__()[0], 1)))
    assert mock.lines()[0].endswith("of GPU 1")


def test_a_tensor_of_the_other_vendor_is_refused(mock: Mock) -> None:
    with pytest.raises(warpbound.ArgumentError, match=r"argument 0 .* but the function is compiled for"):
        mock.compile("increment")(Foreign(zeros(), device=({"cuda": 10, "hip": 2}[mock.device], 0)))


def test_host_code_takes_and_gives_numbers(mock: Mock) -> None:
    assert mock.compile("main")(False, -3, -2.5, 1 + 2j) == (True, -6, -2.5, -2.5, 1 - 2j)
    assert mock.compile("second")(np.arange(6, dtype=np.float32)[5:2:-2]) == 3


def test_a_function_that_is_nowhere_defined_is_refused(mock: Mock) -> None:
    with pytest.raises(warpbound.CompileError, match="callback"):
        mock.compile("greets")


@pytest.mark.parametrize(
    ("entry", "more", "kind", "words"),
    [
        ("asserts", [False], "assertion", r"program.mlir:\d+:3: assertion failed: the host is not content"),
        ("fails", [], "assertion", "failed in a kernel"),
        ("hungry", [2**40], "out_of_memory", "no room"),
        ("weighs", [1025], "launch", "block size x is 1025"),
    ],
)
def test_failures_are_exceptions(mock: Mock, entry: str, more: list[Any], kind: str, words: str) -> None:
    with pytest.raises(warpbound.RunError, match=words) as raised:
        mock.compile(entry)(zeros(), *more)
    assert raised.value.kind == kind


def test_a_wrong_chip_is_an_exception(mock: Mock, monkeypatch: pytest.MonkeyPatch) -> None:
    increment = mock.compile("increment")
    monkeypatch.setenv("MOCK_CHIP", {"cuda": "sm_75", "hip": "gfx90a"}[mock.device])
    with pytest.raises(warpbound.RunError, match="compile it for") as raised:
        increment(zeros())
    assert raised.value.kind == "wrong_chip"


def test_threads_share_a_function(mock: Mock) -> None:
    increment = mock.compile("increment")

    def work(stream: int) -> int:
        x = zeros()
        for _ in range(50):
            increment(x, stream=stream)
        return int(x.sum())

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, [0, 0, 0x50, 0x60])) == [64 * 50] * 4
    assert mock.calls().count("load") == 1
