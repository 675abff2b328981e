"""Profiles of calls."""

import numpy as np
import pytest

import warpbound

EVERY_EIGHTH = """
func.func @every_eighth(%in: memref<512xf32>, %out: memref<64xf32>) {
  scf.forall (%i) in (64) {
    %at = affine.apply affine_map<(i) -> (i * 8)>(%i)
    %value = memref.load %in[%at] : memref<512xf32>
    memref.store %value, %out[%i] : memref<64xf32>
  } {mapping = [#gpu.thread<x>]}
  return
}
"""


@pytest.mark.parametrize(("chip", "warps", "sectors", "fewest"), [("sm_90", 2, 64, 8), ("gfx942", 1, 16, 2)])
def test_a_strided_load_is_the_worst_line(chip: str, warps: int, sectors: int, fewest: int) -> None:
    x, y = np.arange(512, dtype=np.float32), np.zeros(64, np.float32)
    function = warpbound.compile(EVERY_EIGHTH, chip=chip)
    # NumPy's own array need not start at a sector.
    profile = function.profile(function.to_device(x), y)
    np.testing.assert_array_equal(y, x[::8])
    assert [(kernel.launches, kernel.warps) for kernel in profile.kernels] == [(1, warps)]
    assert profile.worst is not None
    assert (profile.worst.line.line, profile.worst.waste) == (5, "uncoalesced accesses")
    assert profile.worst.line.accesses == [
        warpbound.AccessProfile("global", "load", 4, warps, sectors, fewest)
    ]
    assert f"{sectors} sectors where {fewest} would do" in str(profile)


def test_a_function_for_a_gpu_is_profiled_in_the_simulator() -> None:
    function = warpbound.compile(EVERY_EIGHTH, chip="sm_90", device="cuda")
    assert function.profile(np.ones(512, np.float32), np.zeros(64, np.float32)).kernels[0].warps == 2


def test_arguments_are_checked() -> None:
    with pytest.raises(warpbound.ArgumentError, match="takes 2 arguments"):
        warpbound.compile(EVERY_EIGHTH).profile()
