"""Lowers a program on tensors with stock MLIR alone.

Its passes fuse elementwise ops. Then each op becomes a kernel in which a thread computes one element of the
result, and neighbouring threads have neighbouring elements.
"""

import re
import subprocess
import tempfile
from pathlib import Path

THREADS = 256
ROW_OF_THREADS = 32

FUSE_AND_BUFFERIZE = [
    "linalg-generalize-named-ops",
    "linalg-fuse-elementwise-ops",
    "one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map}",
    "canonicalize",
    "buffer-deallocation-pipeline",
]

MAP_AND_OUTLINE = [
    "transform-interpreter",
    "scf-forall-to-parallel",
    "convert-linalg-to-loops",
    "func.func(gpu-map-parallel-loops{mapping-policy=innermost-first})",
    "convert-parallel-loops-to-gpu",
    "fold-memref-alias-ops",
    "canonicalize",
    "cse",
    "gpu-launch-sink-index-computations",
    "gpu-kernel-outlining",
]

SCRIPT = """
!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    STEPS
    transform.yield
  }
}
"""


def lower(source: str, chip: str, mlir_opt: Path) -> str:
    """The program's host code as it is, and its kernels in the vendor's dialect."""
    on_buffers = run_passes(mlir_opt, source, FUSE_AND_BUFFERIZE, steps="")
    conversion = (
        "convert-gpu-to-nvvm" if chip.startswith("sm_") else f"convert-gpu-to-rocdl{{chipset={chip}}}"
    )
    in_kernels = f"expand-strided-metadata,lower-affine,convert-scf-to-cf,{conversion},canonicalize,cse"
    passes = [*MAP_AND_OUTLINE, f"gpu.module({in_kernels},reconcile-unrealized-casts)"]
    return run_passes(mlir_opt, on_buffers, passes, tiling_steps(on_buffers))


def tiling_steps(on_buffers: str) -> str:
    """Tiles each `linalg.generic` for blocks, and each tile for threads."""
    all_iterators = [
        re.findall(r"\w+", listed) for listed in re.findall(r"iterator_types = \[(.*?)\]", on_buffers)
    ]
    names = [f"%op{number}" for number in range(len(all_iterators))]
    steps = [
        '%all = transform.structured.match ops{["linalg.generic"]} in %root : (!op) -> !op',
        f"{', '.join(names)} = transform.split_handle %all : (!op) -> ({', '.join('!op' for _ in names)})",
    ]
    tile = (
        "{0}_tile, {0}_loop = transform.structured.tile_using_forall {0} tile_sizes {1} : (!op) -> (!op, !op)"
    )
    for name, iterators in zip(names, all_iterators, strict=True):
        of_thread = [int(iterator == "parallel") for iterator in iterators]
        steps.append(tile.format(name, tile_of_block(of_thread)))
        steps.append(tile.format(f"{name}_tile", of_thread))
    return "\n".join(steps)


def tile_of_block(of_thread: list[int]) -> list[int]:
    """A block spans the last two parallel iterators, or the only one."""
    *outer, last = (position for position, size in enumerate(of_thread) if size)
    sizes = of_thread.copy()
    sizes[last] = ROW_OF_THREADS if outer else THREADS
    if outer:
        sizes[outer[-1]] = THREADS // ROW_OF_THREADS
    return sizes


def run_passes(mlir_opt: Path, source: str, passes: list[str], steps: str) -> str:
    with tempfile.NamedTemporaryFile("w", suffix=".mlir") as script:
        script.write(SCRIPT.replace("STEPS", steps))
        script.flush()
        preload = f"transform-preload-library{{transform-library-paths={script.name}}}"
        pipeline = f"--pass-pipeline=builtin.module({','.join([preload, *passes])})"
        done = subprocess.run([mlir_opt, pipeline], input=source, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"mlir-opt fails: {done.stderr}")
    return done.stdout
