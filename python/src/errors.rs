//! Raises the exceptions of `warpbound/_errors.py`.

use pyo3::{call::PyCallArgs, prelude::*};
use warpbound::{Diagnostic, Position, Severity, call, run};

const MODULE: &str = "warpbound._errors";

/// What is wrong with an argument, as the end of a sentence; or an exception that is not about that.
pub enum Misfit {
    Problem(String),
    Raised(PyErr),
}

impl From<PyErr> for Misfit {
    fn from(error: PyErr) -> Self {
        Self::Raised(error)
    }
}

pub fn problem<T>(text: impl Into<String>) -> Result<T, Misfit> {
    Err(Misfit::Problem(text.into()))
}

/// Such as "it is given a list".
pub fn wrong_kind<T>(given: &Bound<'_, PyAny>) -> Result<T, Misfit> {
    problem(format!("it is given a Python {}", given.get_type().name()?))
}

fn create<'py>(py: Python<'py>, class: &str, arguments: impl PyCallArgs<'py>) -> PyResult<Bound<'py, PyAny>> {
    py.import(MODULE)?.call_method1(class, arguments)
}

fn raise(exception: PyResult<Bound<'_, PyAny>>) -> PyErr {
    exception.map_or_else(|error| error, PyErr::from_value)
}

fn diagnostic<'py>(
    py: Python<'py>,
    severity: &str,
    message: &str,
    position: Option<&Position>,
    notes: Vec<Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    let file = position.map(|position| &position.file);
    let line = position.map(|position| position.line);
    let column = position.map(|position| position.column);
    create(py, "Diagnostic", (severity, message, file, line, column, notes))
}

pub fn diagnostics<'py>(py: Python<'py>, all: &[Diagnostic]) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let convert = |one: &Diagnostic| {
        let severity = match one.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            _ => "note",
        };
        diagnostic(py, severity, &one.message, one.position.as_ref(), diagnostics(py, &one.notes)?)
    };
    all.iter().map(convert).collect()
}

pub fn of_compiling(py: Python<'_>, error: &run::Error) -> PyErr {
    let message = error.to_string();
    let no_diagnostics: [(); 0] = [];
    raise(match error {
        run::Error::Compile(error) => {
            diagnostics(py, error.diagnostics()).and_then(|all| create(py, "CompileError", (message, all)))
        }
        run::Error::Driver(_) => create(py, "RunError", (message, no_diagnostics, "no_driver")),
        _ => create(py, "CompileError", (message,)),
    })
}

pub fn of_argument(py: Python<'_>, message: String) -> PyErr {
    raise(create(py, "ArgumentError", (message,)))
}

pub fn of_call(py: Python<'_>, error: &call::Error) -> PyErr {
    let kind = match error.kind() {
        call::ErrorKind::Argument => return of_argument(py, error.to_string()),
        call::ErrorKind::NoDriver => "no_driver",
        call::ErrorKind::WrongChip => "wrong_chip",
        call::ErrorKind::OutOfMemory => "out_of_memory",
        call::ErrorKind::Assertion => "assertion",
        call::ErrorKind::Launch => "launch",
        call::ErrorKind::Driver => "driver",
        _ => "fault",
    };
    let places = error.fault().into_iter().map(|fault| of_fault(py, fault)).collect::<PyResult<Vec<_>>>();
    raise(places.and_then(|places| create(py, "RunError", (error.to_string(), places, kind))))
}

fn of_fault<'py>(py: Python<'py>, fault: &run::Fault) -> PyResult<Bound<'py, PyAny>> {
    let note = |position| diagnostic(py, "note", "the other thread's operation", Some(position), Vec::new());
    let notes = fault.other_position.iter().map(note).collect::<PyResult<_>>()?;
    diagnostic(py, "error", &fault.message, fault.position.as_ref(), notes)
}
