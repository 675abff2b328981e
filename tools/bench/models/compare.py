"""Runs each model that export.py has written in the simulator, and prints its figures beside IREE's.

    python tools/bench/models/compare.py target/models target/release/warpbound

It fails if a result is not PyTorch's. docs/benchmarks.md has the method.
"""

import argparse
import json
import re
import resource
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

# The latest that both compilers take.
CHIP = "sm_80"
# Both sides round each step of a deep network in `f32`, but sum in different orders.
TOLERANCE = "1e-4"
MEBIBYTE = 1 << 20


@dataclass
class Figures:
    launches: int
    compile_seconds: float
    device_bytes: int


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed with status {done.returncode}")
    return done.stdout


def cpu_seconds(*command: str | Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output_of(*command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime - before.ru_utime + after.ru_stime - before.ru_stime


def of_warpbound(tool: Path, model: Path, scratch: Path) -> Figures:
    seconds = cpu_seconds(tool, "compile", model, "--chip", CHIP, "-o", scratch / "model.ptx")
    data = model.with_suffix(".npz")
    comparison = ("--args", data, "--expect", data, "--tolerance", TOLERANCE)
    said = output_of(tool, "run", model, "--chip", CHIP, "--fast", "--traffic", *comparison)
    print(f"{model.stem}: {said.splitlines()[-1]}", file=sys.stderr)
    peak = re.search(r"at most (\d+) on the device", said)
    if peak is None:
        sys.exit(f"{tool} did not report its traffic")
    # Only the first few launches are listed.
    listed = len(re.findall(r"^launch ", said, re.MULTILINE))
    others = re.search(r"^and (\d+) more launches", said, re.MULTILINE)
    return Figures(listed + (int(others[1]) if others else 0), seconds, int(peak[1]))


def of_iree(model: Path, scratch: Path) -> Figures:
    statistics = scratch / "statistics.json"
    seconds = cpu_seconds(
        Path(sys.executable).with_name("iree-compile"),
        model,
        "--iree-hal-target-device=cuda",
        f"--iree-cuda-target={CHIP}",
        "--iree-scheduling-dump-statistics-format=json",
        f"--iree-scheduling-dump-statistics-file={statistics}",
        f"-o={scratch / 'model.vmfb'}",
    )
    totals = json.loads(statistics.read_text())["stream-aggregate"]
    constants, execution = totals["global"], totals["execution"]
    with np.load(model.with_suffix(".npz")) as data:
        input_and_result = sum(array.nbytes for array in data.values())
    held = constants["constant-size"] + constants["variable-size"] + execution["transient-memory-size"]
    launches = execution["dispatch-count"] + execution["fill-count"] + execution["copy-count"]
    return Figures(launches, seconds, held + input_and_result)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("warpbound", type=Path)
    arguments = parser.parse_args()
    models = sorted(arguments.folder.glob("*.mlir"))
    if not models:
        sys.exit(f"{arguments.folder} has no models: run export.py first")
    print("| Model | Compiler | Launches | Compile time | Peak device memory |\n|---|---|---|---|---|")
    for model in models:
        with tempfile.TemporaryDirectory() as scratch:
            ours = of_warpbound(arguments.warpbound, model, Path(scratch))
            theirs = of_iree(model, Path(scratch))
        for compiler, figures in (("Warpbound", ours), ("IREE", theirs)):
            print(
                f"| {model.stem} | {compiler} | {figures.launches} | {figures.compile_seconds:.1f} s "
                f"| {figures.device_bytes / MEBIBYTE:.1f} MiB |",
                flush=True,
            )


if __name__ == "__main__":
    main()
