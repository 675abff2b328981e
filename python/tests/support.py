"""What the tests share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import warpbound

ROOT = Path(__file__).resolve().parents[2]
AXPY = ROOT / "examples/calling/axpy.mlir"
BIAS_RELU = ROOT / "examples/bias_relu.mlir"


def identity(ty: str) -> warpbound.Function:
    return warpbound.compile(f"func.func @same(%x: {ty}) -> {ty} {{ return %x : {ty} }}")


@dataclass
class Mock:
    device: Literal["cuda", "hip"]
    log: Path

    def compile(self, entry: str) -> warpbound.Function:
        """A function of the program that the mocks know how to run."""
        return warpbound.compile(ROOT / "tests/suite/libraries/program.mlir", device=self.device, entry=entry)

    def lines(self) -> list[str]:
        """What the driver has been asked since the last look."""
        lines = self.log.read_text().splitlines()
        self.log.write_text("")
        return lines

    def calls(self) -> list[str]:
        return [line.split()[0] for line in self.lines()]


class Foreign:
    """A tensor of another library: it has only DLPack."""

    def __init__(self, inner: Any, device: tuple[int, int] | None = None) -> None:
        self.inner = inner
        self.device = device or inner.__dlpack_device__()
        self.requests: list[dict[str, Any]] = []

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device

    def __dlpack__(self, **request: Any) -> Any:
        self.requests.append(request)
        return self.inner.__dlpack__(**request)


class Old(Foreign):
    """Likewise, from before DLPack had versions."""

    def __dlpack__(self, stream: int | None = None) -> Any:  # type: ignore[override]
        return self.inner.__dlpack__(stream=stream)
