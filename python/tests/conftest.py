"""Loads the mocks of both drivers, which `tests/suite/mocks/gpu.h` describes."""

import ctypes
import gc
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import pytest
from support import ROOT, Mock

LIBRARIES = {"cuda": "libcuda.so.1", "hip": "libamdhip64.so.6"}


@pytest.fixture(scope="session", params=LIBRARIES)
def driver(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> tuple[str, ctypes.CDLL]:
    """The runtime prefers a driver that the process has loaded."""
    name = LIBRARIES[request.param]
    library = tmp_path_factory.mktemp("mocks") / name
    source = ROOT / "tests/suite/mocks" / f"{request.param}.c"
    compiler = os.environ.get("CC", "cc")
    subprocess.run([compiler, "-shared", "-fPIC", f"-Wl,-soname,{name}", source, "-o", library], check=True)
    loaded = ctypes.CDLL(str(library))
    getattr(loaded, "cuInit" if request.param == "cuda" else "hipInit")(0)
    return request.param, loaded


@pytest.fixture
def mock(driver: tuple[str, ctypes.CDLL], tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Mock]:
    """A driver, on which the test must leave nothing."""
    device: Literal["cuda", "hip"] = "cuda" if driver[0] == "cuda" else "hip"
    log = tmp_path / "log"
    log.touch()
    monkeypatch.setenv("MOCK_LOG", str(log))
    before = driver[1].mock_resources()
    yield Mock(device, log)
    gc.collect()
    assert driver[1].mock_resources() == before
