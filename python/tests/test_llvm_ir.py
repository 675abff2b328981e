"""Kernels of LLVM IR, which a call launches."""

import numpy as np
import pytest

import warpbound

SCALE = """
declare i32 @llvm.gpu.thread.id.x()
declare i32 @llvm.gpu.block.id.x()
declare i32 @llvm.gpu.num.threads.x()

define spir_kernel void @_Z5scalePKfPff(ptr readonly %x, ptr %y, float %factor) {
  %thread = call i32 @llvm.gpu.thread.id.x()
  %block = call i32 @llvm.gpu.block.id.x()
  %threads = call i32 @llvm.gpu.num.threads.x()
  %first = mul i32 %block, %threads
  %i = add i32 %first, %thread
  %from = getelementptr float, ptr %x, i32 %i
  %to = getelementptr float, ptr %y, i32 %i
  %value = load float, ptr %from
  %scaled = fmul float %value, %factor
  store float %scaled, ptr %to
  ret void
}
"""


@pytest.mark.parametrize("chip", ["sm_90", "gfx942"])
def test_each_call_gives_the_sizes_that_compile_did_not(chip: str) -> None:
    x = np.arange(24, dtype=np.float32).reshape(4, 6)
    x.flags.writeable = False
    y = np.zeros_like(x)
    warpbound.compile(SCALE, chip, entry="scale")(x, y, 2.0, grid=[3], block=[8])
    assert np.array_equal(y, 2 * x)

    fixed = warpbound.compile(SCALE, chip, block=[6])
    fixed(x, y, -1.0, grid=[4])
    assert np.array_equal(y, -x)
    assert fixed.manifest["kernels"][0]["block"] == [6, 1, 1]
    assert "_Z5scalePKfPff" in fixed.code
    assert "thread_id x: 0 to 5" in fixed.explain()


def test_a_call_is_checked() -> None:
    scale = warpbound.compile(SCALE, max_block=8)
    x, y = np.ones(16, np.float32), np.zeros(16, np.float32)
    with pytest.raises(warpbound.ArgumentError, match="give block="):
        scale(x, y, 2.0, grid=[1])
    with pytest.raises(warpbound.ArgumentError, match="takes 3 arguments, but is given 2"):
        scale(x, y, grid=[1], block=[1])
    with pytest.raises(warpbound.ArgumentError, match="not row-major"):
        scale(x[::2], y, 2.0, grid=[1], block=[1])
    with pytest.raises(warpbound.RunError, match="16"):
        scale(x, y, 2.0, grid=[1], block=[16])
    with pytest.raises(warpbound.RunError, match=r"<source>:14:3: .*out-of-bounds read"):
        scale(x, y, 2.0, grid=[3], block=[8])
    with pytest.raises(warpbound.ArgumentError, match="compiled for one grid"):
        warpbound.compile(SCALE, grid=[2])(x, y, 2.0, grid=[1], block=[1])


def test_damaged_bitcode_is_an_error() -> None:
    with pytest.raises(warpbound.CompileError):
        warpbound.compile(b"BC\xc0\xde" + bytes(range(200)))
