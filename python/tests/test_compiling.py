"""Sources, options, and what a function tells of itself."""

import doctest
import os
import pickle
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from support import AXPY, BIAS_RELU, ROOT

import warpbound


@pytest.mark.parametrize(
    "source", [AXPY, str(AXPY), AXPY.read_text(), b"\xef\xbb\xbf" + AXPY.read_bytes()], ids=type
)
def test_a_source_is_text_bytes_or_a_path(source: Any) -> None:
    y = np.ones(3, np.float32)
    warpbound.compile(source, "gfx942")(2, np.arange(3, dtype=np.float32), y)
    assert y.tolist() == [1, 3, 5]


def test_bytecode_is_read() -> None:
    assert warpbound.compile(Path(__file__).with_name("axpy.mlirbc")).code == warpbound.compile(AXPY).code


def test_damaged_bytecode_is_refused() -> None:
    with pytest.raises(warpbound.CompileError, match="damaged"):
        warpbound.compile(ROOT / "tests/damaged/crashes.mlirbc")


def test_a_missing_file_is_not_parsed_as_text() -> None:
    with pytest.raises(FileNotFoundError):
        warpbound.compile("missing.mlir")


def test_fast_math_is_off_by_default() -> None:
    source = """func.func @f(%x: tensor<8xf32>) -> tensor<8xf32> {
      %y = math.sqrt %x : tensor<8xf32>
      return %y : tensor<8xf32>
    }"""
    assert "sqrt.rn" in warpbound.compile(source).code
    assert "sqrt.approx" in warpbound.compile(source, fast_math=True).code


def test_a_function_describes_itself() -> None:
    f = warpbound.compile(AXPY, chip="sm_80", block=[96])
    assert (f.name, f.chip, f.device) == ("axpy", "sm_80", "sim")
    assert ".target sm_80" in f.code
    assert f.manifest["kernels"][0]["block"] == [96, 1, 1]
    assert "block 96 x 1 x 1" in f.explain()
    assert "axpy(f32, memref<?xf32>, memref<?xf32>)" in repr(f)


def test_an_error_carries_its_diagnostics() -> None:
    with pytest.raises(warpbound.CompileError, match="<source>:2:10: error") as raised:
        warpbound.compile("func.func @f() -> f32 {\n  return %nothing : f32\n}")
    copy = pickle.loads(pickle.dumps(raised.value))
    [diagnostic] = copy.diagnostics
    assert (diagnostic.severity, diagnostic.line, diagnostic.column) == ("error", 2, 10)
    assert str(diagnostic) == str(copy)


def test_deep_nesting_is_an_error() -> None:
    with pytest.raises(warpbound.CompileError):
        warpbound.compile("module {" * 5000 + "}" * 5000)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"chip": "sm_9000"}, warpbound.CompileError, "sm_9000"),
        ({"chip": "gfx942", "device": "cuda"}, warpbound.CompileError, "cannot run code for gfx942"),
        ({"entry": "other"}, warpbound.CompileError, "it has: axpy"),
        ({"block": [2048]}, warpbound.CompileError, "1024"),
        ({"block": []}, ValueError, "one to three"),
        ({"device": "tpu"}, ValueError, "'sim', 'cuda' or 'hip'"),
    ],
)
def test_a_wrong_option_is_explained(options: dict[str, Any], error: type[Exception], words: str) -> None:
    with pytest.raises(error, match=words):
        warpbound.compile(AXPY, **options)


def test_warnings_are_pythons() -> None:
    source = """
      func.func @f() { return }
      gpu.module @m [#nvvm.target<chip = "sm_80">] { gpu.func @k() kernel { gpu.return } }"""
    with pytest.warns(warpbound.CompileWarning, match="is dropped"):
        f = warpbound.compile(source, chip="gfx942")
    assert f.warnings[0].line == 3


@pytest.mark.skipif(Path("/dev/nvidiactl").exists(), reason="there is a driver")
def test_a_missing_driver_is_explained() -> None:
    script = f"""if True:
        import numpy, warpbound
        x = numpy.zeros(1, "f4")
        for attempt in [lambda: warpbound.compile({str(AXPY)!r}, device="cuda"),
                        lambda: warpbound.compile({str(AXPY)!r}, "sm_90", "cuda")(1, x, x)]:
            try:
                attempt()
            except warpbound.RunError as error:
                print(error.kind, error)"""
    environment = os.environ | {"LD_LIBRARY_PATH": ""}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=environment)
    assert done.stdout.count("no_driver no CUDA driver was found") == 2, done


@pytest.mark.skipif(
    "WARPBOUND_TEST_CUDA" not in os.environ and not Path("/dev/nvidiactl").exists(),
    reason="it needs a driver that runs code",
)
def test_a_real_driver_agrees_with_numpy() -> None:
    script = f"""if True:
        import numpy, warpbound
        f = warpbound.compile({str(BIAS_RELU)!r}, device="cuda")
        x, bias = (numpy.random.default_rng(0).standard_normal(shape, "f4") for shape in [(30, 100), 100])
        y = numpy.maximum(x + bias, 0)
        assert (f(x, bias) == y).all()
        assert (f(f(f.to_device(x), bias), bias).numpy() == numpy.maximum(y + bias, 0)).all()"""
    environment = os.environ | {"LD_LIBRARY_PATH": os.environ.get("WARPBOUND_TEST_CUDA", "")}
    subprocess.run([sys.executable, "-c", script], check=True, env=environment)


@pytest.mark.parametrize("page", ["README.md", "docs/calling.md", "docs/pytorch.md"])
def test_the_manual_runs(page: str, monkeypatch: pytest.MonkeyPatch) -> None:
    """A `python` block must run, and a `pycon` block print what it shows."""
    if page == "docs/pytorch.md":
        pytest.importorskip("torch_mlir")
    monkeypatch.chdir(ROOT)
    blocks = re.findall(r"```(python|pycon)\n(.*?)```", Path(page).read_text(), re.DOTALL)
    assert blocks
    names: dict[str, Any] = {}
    for language, code in blocks:
        if language == "python":
            exec(code, names)
        else:
            test = doctest.DocTestParser().get_doctest(code, names, page, page, 0)
            assert doctest.DocTestRunner().run(test).failed == 0
