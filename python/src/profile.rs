//! Makes the classes of `warpbound/_profile.py`.

use pyo3::{call::PyCallArgs, prelude::*};
use warpbound::run::{AccessProfile, KernelProfile, LineProfile, Profile, WorstLine};

const MODULE: &str = "warpbound._profile";

type Created<'py> = PyResult<Bound<'py, PyAny>>;

pub fn to_python<'py>(py: Python<'py>, profile: &Profile) -> Created<'py> {
    let kernels = each(py, &profile.kernels, kernel)?;
    let worst = profile.worst().map(|worst| worst_line(py, worst)).transpose()?;
    let &Profile { warp_size, sector_bytes, banks, .. } = profile;
    create(py, "Profile", (kernels, worst, warp_size, sector_bytes, banks, profile.to_string()))
}

fn worst_line<'py>(py: Python<'py>, worst: WorstLine<'_>) -> Created<'py> {
    create(py, "WorstLine", (&worst.kernel.name, line(py, worst.line)?, worst.waste.to_string()))
}

fn kernel<'py>(py: Python<'py>, kernel: &KernelProfile) -> Created<'py> {
    create(py, "KernelProfile", (&kernel.name, kernel.launches, kernel.warps, each(py, &kernel.lines, line)?))
}

fn line<'py>(py: Python<'py>, line: &LineProfile) -> Created<'py> {
    let file = line.position.as_ref().map(|position| &position.file);
    let number = line.position.as_ref().map(|position| position.line);
    let &LineProfile { instructions, idle_lanes, branches, divergent_branches, .. } = line;
    let accesses = each(py, &line.accesses, access)?;
    create(
        py,
        "LineProfile",
        (file, number, instructions, idle_lanes, branches, divergent_branches, accesses),
    )
}

fn access<'py>(py: Python<'py>, access: &AccessProfile) -> Created<'py> {
    let &AccessProfile { memory, kind, width, requests, transfers, fewest_transfers, .. } = access;
    create(
        py,
        "AccessProfile",
        (memory.to_string(), kind.to_string(), width, requests, transfers, fewest_transfers),
    )
}

fn each<'py, T>(
    py: Python<'py>,
    all: &[T],
    convert: fn(Python<'py>, &T) -> Created<'py>,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    all.iter().map(|one| convert(py, one)).collect()
}

fn create<'py>(py: Python<'py>, class: &str, arguments: impl PyCallArgs<'py>) -> Created<'py> {
    py.import(MODULE)?.call_method1(class, arguments)
}
