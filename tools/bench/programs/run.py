"""Times whole programs on this machine's GPU: ours, stock MLIR's, Triton's and those of torch.compile.

Each result is compared with NumPy's, and the exit status is 1 if any is wrong or fails. With no GPU, ours and
stock's are only compiled. docs/benchmarks.md has the method.
"""

import argparse
import sys
import traceback
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import stock
from contenders import CONTENDERS, Contender, Problem, Setting
from driver import Driver, Timing
from programs import PROGRAMS, Array, Program

import warpbound

TIMING = Timing(rounds=5, seconds_for_a_round=0.02, most_calls=50)
BRIEF_TIMING = Timing(rounds=1, seconds_for_a_round=0.02, most_calls=1)
COPIED_BYTES = 1 << 29
SMALL_COPIED_BYTES = 1 << 16
# Of an element, plus as much of the typical one. A sum in another order stays well within these.
TOLERANCES = {"float32": 2e-4, "float16": 5e-3}
CHIP_WITHOUT_GPU = "sm_90"
EMPTY_PROGRAM = "func.func @nothing() {\n  return\n}"


@dataclass(frozen=True)
class Result:
    """A time, or what stands in for one."""

    seconds: float | None = None
    remark: str = ""
    is_failure: bool = False

    def __str__(self) -> str:
        return self.remark if self.seconds is None else f"{self.seconds * 1e6:,.0f} µs"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("mlir_opt", type=Path, help="stock's mlir-opt")
    parser.add_argument(
        "--only", nargs="+", choices=[program.name for program in PROGRAMS], metavar="PROGRAM"
    )
    parser.add_argument("--chip", help="what to compile for [default: the GPU's own chip]")
    parser.add_argument("--small", action="store_true", help="small sizes and few calls, to try the run out")
    arguments = parser.parse_args()
    programs = [program for program in PROGRAMS if program.name in (arguments.only or [program.name])]

    driver = Driver.find()
    if driver is None:
        only_compile(programs, arguments.chip or CHIP_WITHOUT_GPU, arguments.mlir_opt)
        return 0
    idle = warpbound.compile(EMPTY_PROGRAM, device=driver.api)
    chip = arguments.chip or idle.chip
    setting = Setting(driver, chip, chip == idle.chip, arguments.mlir_opt)
    timing = BRIEF_TIMING if arguments.small else TIMING
    per_byte = seconds_per_byte(driver, idle, SMALL_COPIED_BYTES if arguments.small else COPIED_BYTES, timing)

    bandwidth = f" A copy moves {1e-9 / per_byte:,.0f} GB/s." if per_byte else ""
    print(f"\nRun time of one call on {driver.name()}, compiled for {chip}.{bandwidth}\n")
    headings = ["Program", *(contender.name for contender in CONTENDERS), "Copy", "Ours / fastest other"]
    print_row(headings)
    print("|---" * len(headings) + "|")
    has_failed = False
    for program in programs:
        problem = pose(program, setting, is_small=arguments.small)
        results = [measure(contender, problem, setting, timing) for contender in CONTENDERS]
        moved_bytes = sum(array.nbytes for array in [*problem.on_host, problem.expected])
        print_row([program.name, *results, Result(moved_bytes * per_byte), ratio(results)])
        has_failed |= any(result.is_failure for result in results)
    return int(has_failed)


def only_compile(programs: list[Program], chip: str, mlir_opt: Path) -> None:
    for program in programs:
        warpbound.compile(program.source(program.full), chip, fast_math=program.fast_math)
        stock.lower(program.source(program.full, program.source_for_stock), chip, mlir_opt)
    print(f"\nThere is no GPU here, so the programs were compiled for {chip} and not timed.")


def seconds_per_byte(driver: Driver, function: warpbound.Function, size: int, timing: Timing) -> float:
    """Of a copy within the GPU, for each byte that it reads or writes."""
    source, target = (function.to_device(np.ones(size, np.int8)) for _ in range(2))

    def copy() -> None:
        driver.copy(target.address, source.address, size)

    copy()
    return driver.time(copy, timing) / (2 * size)


def pose(program: Program, setting: Setting, is_small: bool) -> Problem:
    sizes = program.small if is_small else program.full
    random = np.random.default_rng(0)
    on_host = [given.draw(sizes, random) for given in program.inputs]
    function = warpbound.compile(
        program.source(sizes), setting.chip, setting.driver.api, fast_math=program.fast_math
    )
    on_gpu = [function.to_device(array) for array in on_host]
    return Problem(program, sizes, on_host, on_gpu, program.reference(*on_host), function)


def measure(contender: Contender, problem: Problem, setting: Setting, timing: Timing) -> Result:
    if contender.package is not None and find_spec(contender.package) is None:
        return Result(remark="not installed")
    title = f"{problem.program.name}, {contender.name}"
    times = []
    try:
        for candidate in contender.candidates(problem, setting):
            if difference := first_difference(candidate.fetch(candidate.call()), problem.expected):
                print(f"{title}: {difference}", file=sys.stderr)
                return Result(remark="wrong", is_failure=True)
            if candidate.is_on_gpu:
                times.append(setting.driver.time(candidate.call, timing))
    # Time on a GPU is too dear to lose the other figures to one compiler's trouble.
    except Exception:
        print(f"{title}: {traceback.format_exc()}", file=sys.stderr)
        return Result(remark="fails", is_failure=True)
    return Result(min(times)) if times else Result(remark="right on the CPU")


def first_difference(actual: Array, expected: Array) -> str | None:
    """Dimensions of size 1 do not count."""
    if actual.dtype != expected.dtype or actual.squeeze().shape != expected.squeeze().shape:
        return f"the result is {actual.dtype} {actual.shape}, and should be {expected.dtype} {expected.shape}"
    got, wanted = (array.astype(np.float32).ravel() for array in (actual, expected))
    typical = np.sqrt(np.mean(wanted * wanted))
    is_near = np.abs(got - wanted) <= TOLERANCES[expected.dtype.name] * (np.abs(wanted) + typical)
    if is_near.all():
        return None
    first = int(np.argmin(is_near))
    return f"element {first} is {got[first]}, and should be {wanted[first]}"


def ratio(results: list[Result]) -> str:
    ours, *others = (result.seconds for result in results)
    fastest = min(filter(None, others), default=None)
    return f"{ours / fastest:.2f}" if ours and fastest else ""


def print_row(cells: Iterable[object]) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    sys.exit(main())
