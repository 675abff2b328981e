"""What `Function.profile` counts. The figures are counts, not times."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class AccessProfile:
    """A line's accesses of one memory, kind and width."""

    memory: Literal["global", "shared", "private"]
    kind: Literal["load", "store", "atomic"]
    width: int
    """The bytes of each lane."""
    requests: int
    """How often a warp made one."""
    transfers: int
    """The sectors that those touched, or in shared memory their passes over the banks."""
    fewest_transfers: int
    """The fewest transfers that as many bytes could have taken."""


@dataclass(frozen=True)
class LineProfile:
    """The counts of one source line in one kernel. Code that has no location has no file and line."""

    file: str | None
    line: int | None
    instructions: int
    """Those that warps ran, as estimated from optimized LLVM IR."""
    idle_lanes: int
    """The lanes that took no part, summed over those instructions."""
    branches: int
    """How often a warp came to a conditional branch."""
    divergent_branches: int
    """How often its lanes then went different ways."""
    accesses: Sequence[AccessProfile]


@dataclass(frozen=True)
class KernelProfile:
    """The counts of all launches of one kernel."""

    name: str
    launches: int
    warps: int
    lines: Sequence[LineProfile]


@dataclass(frozen=True)
class WorstLine:
    """The line that wastes the most."""

    kernel: str
    line: LineProfile
    waste: Literal["uncoalesced accesses", "bank conflicts", "idle lanes"]


@dataclass(frozen=True)
class Profile:
    """What the warps of a call did. It prints as the tables of `warpbound run --profile`."""

    kernels: Sequence[KernelProfile]
    worst: WorstLine | None
    warp_size: int
    sector_bytes: int
    banks: int
    _text: str = field(repr=False)

    def __str__(self) -> str:
        return self._text
