"""What Warpbound raises and reports."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Diagnostic:
    """An error, a warning or a note, with its place in the source if that is known."""

    severity: str
    message: str
    file: str | None = None
    line: int | None = None
    column: int | None = None
    notes: Sequence["Diagnostic"] = ()

    def __str__(self) -> str:
        place = "" if self.file is None else f"{self.file}:{self.line}:{self.column}: "
        return "\n".join([f"{place}{self.severity}: {self.message}", *map(str, self.notes)])


class Error(Exception):
    """The base of Warpbound's exceptions."""

    def __init_subclass__(cls) -> None:
        # A traceback then shows the name that users know.
        if cls.__module__ == __name__:
            cls.__module__ = "warpbound"

    def __init__(self, message: str, diagnostics: Sequence[Diagnostic] = ()) -> None:
        super().__init__(message)
        self.diagnostics = list(diagnostics)
        """What there is to say about places in the source."""


class CompileError(Error):
    """A module or an option is refused."""


class ArgumentError(Error, TypeError, ValueError):
    """An argument does not fit its parameter. Nothing has run."""


class RunError(Error, RuntimeError):
    """A call has failed. What the function may write is then undefined."""

    def __init__(self, message: str, diagnostics: Sequence[Diagnostic] = (), kind: str = "fault") -> None:
        super().__init__(message, diagnostics)
        self.kind = kind
        """One of no_driver, wrong_chip, out_of_memory, assertion, launch, fault and driver."""


class CompileWarning(UserWarning):
    """Something that did not stop a module from compiling."""
