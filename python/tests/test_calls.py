"""Arguments and results, in the simulator."""

import gc
import threading
from typing import Any

import numpy as np
import pytest
from support import AXPY, BIAS_RELU, Foreign, Old, identity

import warpbound

DTYPES = {
    "i1": "bool",
    "i8": "int8",
    "ui8": "uint8",
    "si16": "int16",
    "i32": "int32",
    "index": "int64",
    "ui64": "uint64",
    "f16": "float16",
    "f32": "float32",
    "f64": "float64",
    "complex<f32>": "complex64",
    "complex<f64>": "complex128",
}


@pytest.fixture(scope="module")
def axpy() -> warpbound.Function:
    return warpbound.compile(AXPY)


def floats(count: int) -> np.ndarray[Any, Any]:
    return np.arange(count, dtype=np.float32)


def test_tensors_give_a_fresh_array() -> None:
    x = floats(3000).reshape(30, 100) - 1500
    x.flags.writeable = False
    y = warpbound.compile(BIAS_RELU)(x, floats(100))
    gc.collect()
    assert isinstance(y, np.ndarray)
    assert y.flags.writeable
    np.testing.assert_array_equal(y, np.maximum(x + floats(100), 0), strict=True)


@pytest.mark.parametrize("length", [0, 1, 2000])
def test_memrefs_change_in_place(axpy: warpbound.Function, length: int) -> None:
    y = np.ones(length, np.float32)
    assert axpy(2.0, floats(length), y) is None
    np.testing.assert_array_equal(y, 2 * floats(length) + 1)


def test_arguments_may_be_the_same_array(axpy: warpbound.Function) -> None:
    x = floats(10)
    axpy(2.0, x, x)
    np.testing.assert_array_equal(x, 3 * floats(10))


def test_a_strided_memref_takes_any_view() -> None:
    ty = "memref<?x?xf32, strided<[?, ?], offset: ?>>"
    number = warpbound.compile(f"""
      func.func @number(%m: {ty}) {{
        scf.forall (%i, %j) in (2, 3) {{
          %k = affine.apply affine_map<(i, j) -> (10 * i + j)>(%i, %j)
          %n = arith.index_cast %k : index to i32
          %v = arith.sitofp %n : i32 to f32
          memref.store %v, %m[%i, %j] : {ty}
        }} {{mapping = [#gpu.thread<y>, #gpu.thread<x>]}}
        return
      }}""")
    actual, expected = -floats(36).reshape(6, 6), -floats(36).reshape(6, 6)
    number(actual.T[4:0:-2, ::2])
    expected.T[4:0:-2, ::2] = [[0, 1, 2], [10, 11, 12]]
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize(("ty", "dtype"), DTYPES.items())
def test_each_dtype_passes(ty: str, dtype: str) -> None:
    x = np.array([[0, 1, 100], [1, 0, 7]]).astype(dtype)
    same = identity(f"memref<?x3x{ty}>")
    for given in x, Foreign(x):
        y = same(given)
        np.testing.assert_array_equal(y, x, strict=True)
        assert not np.shares_memory(x, y)


@pytest.mark.parametrize(
    ("ty", "given", "expected"),
    [
        ("i1", True, True),
        ("i1", np.False_, False),
        ("i8", 255, -1),
        ("ui8", 255, 255),
        ("index", -(2**63), -(2**63)),
        ("ui64", np.uint64(2**64 - 1), 2**64 - 1),
        ("f16", 0.1, 0.0999755859375),
        ("bf16", 3, 3.0),
        ("f32", np.array(0.5), 0.5),
        ("f64", float("-inf"), float("-inf")),
        ("complex<f32>", np.complex64(1 - 2j), 1 - 2j),
        ("complex<f64>", 3, 3 + 0j),
    ],
)
def test_numbers_pass(ty: str, given: Any, expected: Any) -> None:
    result = identity(ty)(given)
    assert (result, type(result)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("ty", "given", "words"),
    [
        ("i32", 1.5, "a Python float"),
        ("i8", 256, "between -128 and 255"),
        ("ui8", -1, "between 0 and 255"),
        ("i1", 2, "between 0 and 1"),
        ("i64", 2**200, "between"),
        ("f16", 1e6, "too large"),
        ("f32", np.complex64(1j), "a Python complex"),
        ("f32", "1", "a Python str"),
        ("f32", floats(1), "a Python ndarray"),
        ("memref<?xsi8>", np.zeros(1, np.uint8), "uint8, not of int8"),
        ("memref<4xf32>", floats(5), "5xf32"),
        ("memref<2x2xf32>", floats(4).reshape(2, 2).T, "not row-major"),
        ("memref<?xf32, strided<[2]>>", floats(4), "layout does not allow"),
    ],
)
def test_nothing_is_reinterpreted(ty: str, given: Any, words: str) -> None:
    with pytest.raises(warpbound.ArgumentError, match=f"argument 0 of 'same' is .*{words}"):
        identity(ty)(given)


def read_only(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("y", "words"),
    [
        (np.zeros(4), "float64, not of float32"),
        (np.zeros(4, "U1"), "an array of str"),
        (np.zeros(4, ">f4"), "byte order"),
        (np.zeros((2, 2), "f4"), "2x2xf32"),
        (floats(8)[::2], "not row-major"),
        (np.zeros(17, "u1")[1:].view("f4"), "no multiple of 4"),
        (np.zeros(4, "f4,u1")["f0"], "no multiples of 4"),
        (np.ma.zeros(4, "f4"), "masked"),
        (read_only(floats(4)), "read-only"),
        (Foreign(read_only(floats(4))), "read-only"),
        (Foreign(np.zeros(4, ">f4")), "cannot be borrowed"),
        (Foreign(floats(4), device=(2, 0)), "compiled for the simulator"),
        (Foreign(floats(4), device=(8, 0)), "type 8"),
        ([0.0] * 4, "a Python list"),
        (None, "a Python NoneType"),
    ],
)
def test_a_wrong_array_is_named(axpy: warpbound.Function, y: Any, words: str) -> None:
    with pytest.raises(TypeError, match=f"argument 2 of 'axpy' is memref<\\?xf32>: .*{words}"):
        axpy(1, floats(4), y)


def test_arguments_are_counted(axpy: warpbound.Function) -> None:
    with pytest.raises(TypeError, match="takes 3 arguments, but is given 4"):
        axpy(1, 2, 3, 4)


def test_a_scalar_of_numpy_is_a_tensor_of_rank_zero() -> None:
    np.testing.assert_array_equal(
        identity("tensor<f32>")(np.float32(3)), np.array(3, np.float32), strict=True
    )


def test_tensors_pass_both_ways_by_either_version_of_dlpack(axpy: warpbound.Function) -> None:
    y = axpy.to_device(floats(8)[::-2])
    axpy(1, Old(floats(4)), Old(y))
    views = [np.from_dlpack(y), np.from_dlpack(Old(y))]
    y.__dlpack__()
    del y
    assert views[0].tolist() == views[1].tolist() == [7, 6, 5, 4]


def test_bfloat16_passes_without_numpy_knowing_it() -> None:
    narrow = warpbound.compile("""
      func.func @narrow(%x: tensor<2xf32>) -> tensor<2xbf16> {
        %y = arith.truncf %x : tensor<2xf32> to tensor<2xbf16>
        return %y : tensor<2xbf16>
      }""")
    widen = warpbound.compile("""
      func.func @widen(%x: tensor<2xbf16>) -> tensor<2xf32> {
        %y = arith.extf %x : tensor<2xbf16> to tensor<2xf32>
        return %y : tensor<2xf32>
      }""")
    assert widen(narrow(np.array([1.001, -3], np.float32))).tolist() == [1, -3]


def test_a_fault_is_located_and_follows_what_was_printed(capsys: pytest.CaptureFixture[str]) -> None:
    f = warpbound.compile("""
      func.func @f(%m: memref<?xindex>) -> (index, f32) {
        %half = arith.constant 0.5 : f32
        %four = arith.constant 4 : index
        vector.print %four : index
        scf.forall (%i) in (4) {
          memref.store %i, %m[%i] : memref<?xindex>
        } {mapping = [#gpu.thread<x>]}
        return %four, %half : index, f32
      }""")
    with pytest.raises(warpbound.RunError) as raised:
        f(np.zeros(3, np.int64))
    assert (raised.value.kind, raised.value.diagnostics[0].line) == ("fault", 7)
    assert f(np.zeros(4, np.int64)) == (4, 0.5)
    assert capsys.readouterr().out == "4\n4\n"


def test_a_call_that_never_ends_is_stopped() -> None:
    forever = warpbound.compile("func.func @f() { cf.br ^again\n^again: cf.br ^again }", max_steps=1000)
    with pytest.raises(warpbound.RunError, match="steps"):
        forever()


def test_other_threads_run_during_a_call(mock: Any) -> None:
    """The call spins until this thread writes, which it can only do without the GIL being held."""
    spin = warpbound.compile(
        """
        func.func @spin(%flags: memref<2xi32>) -> i32 {
          %start = memref.extract_aligned_pointer_as_index %flags : memref<2xi32> -> index
          %address = arith.index_cast %start : index to i64
          %asks = llvm.inttoptr %address : i64 to !llvm.ptr
          %answers = llvm.getelementptr %asks[1] : (!llvm.ptr) -> !llvm.ptr, i32
          %zero = arith.constant 0 : i32
          %one = arith.constant 1 : i32
          %patience = arith.constant 20000000000 : i64
          %step = arith.constant 1 : i64
          llvm.store volatile %one, %asks : i32, !llvm.ptr
          cf.br ^look(%patience : i64)
        ^look(%left: i64):
          %answer = llvm.load volatile %answers : !llvm.ptr -> i32
          %next = arith.subi %left, %step : i64
          %is_silent = arith.cmpi eq, %answer, %zero : i32
          %is_patient = arith.cmpi sgt, %next, %step : i64
          %waits = arith.andi %is_silent, %is_patient : i1
          cf.cond_br %waits, ^look(%next : i64), ^done
        ^done:
          return %answer : i32
        }""",
        device=mock.device,
    )
    flags = np.zeros(2, np.int32)
    answers = []
    caller = threading.Thread(target=lambda: answers.append(spin(flags)))
    caller.start()
    while not flags[0] and caller.is_alive():
        pass
    flags[1] = 42
    caller.join()
    assert answers == [42]
