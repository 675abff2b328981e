//! Python's numbers as arguments and results. A number is rounded to its parameter, but never cut.

use crate::{
    dtype::{Code, Dtype},
    errors::{Misfit, problem, wrong_kind},
};
use pyo3::{
    IntoPyObjectExt, intern,
    prelude::*,
    sync::PyOnceLock,
    types::{PyComplex, PyFloat, PyInt, PyType},
};
use warpbound::run::{Array, Element};
use warpbound_call::{Number, Sign};

pub fn read(given: &Bound<'_, PyAny>, number: Number) -> Result<Array, Misfit> {
    let element = number.element;
    let given = plain(given)?;
    let parts = match Dtype::of(number).code {
        Code::Int | Code::Unsigned | Code::Bool => [read_integer(&given, number)?, 0],
        _ => match given.cast::<PyComplex>() {
            Ok(complex) if element != element.part() => {
                [round(complex.real(), element)?, round(complex.imag(), element)?]
            }
            _ => [round(read_real(&given)?, element)?, 0],
        },
    };
    let bytes = parts.iter().flat_map(|part| part.to_le_bytes().into_iter().take(element.part().size()));
    Array::from_bytes(element, &[], bytes.take(element.size()).collect())
        .or_else(|error| problem(error.to_string()))
}

/// A scalar of NumPy, or an array or a tensor with no dimensions, as the Python number that it holds.
fn plain<'py>(given: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let py = given.py();
    if given.is_instance_of::<PyFloat>() || given.is_instance_of::<PyInt>() {
        return Ok(given.clone());
    }
    match given.getattr_opt(intern!(py, "ndim"))? {
        Some(rank) if rank.eq(0)? => given.call_method0(intern!(py, "item")),
        _ => Ok(given.clone()),
    }
}

fn read_real(given: &Bound<'_, PyAny>) -> Result<f64, Misfit> {
    static REAL: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    if !given.is_instance_of::<PyFloat>()
        && !given.is_instance(REAL.import(given.py(), "numbers", "Real")?)?
    {
        return wrong_kind(given);
    }
    given.extract().or_else(|_: PyErr| problem("it is given a number that is too large"))
}

fn round(value: f64, element: Element) -> Result<u64, Misfit> {
    let bits = element.part().encode(value);
    if value.is_finite() && !element.part().decode(bits).is_finite() {
        return problem(format!("it is given {value:e}, which is too large"));
    }
    Ok(bits)
}

/// A plain integer may be given as signed or as unsigned.
fn read_integer(given: &Bound<'_, PyAny>, number: Number) -> Result<u64, Misfit> {
    if !given.is_instance_of::<PyInt>() {
        return wrong_kind(given);
    }
    let count = 1i128 << (number.element.size() as u32 * u8::BITS);
    let allowed = match number.sign {
        _ if number.element == Element::I1 => 0..2,
        Sign::Unsaid => -count / 2..count,
        Sign::Signed => -count / 2..count / 2,
        Sign::Unsigned => 0..count,
    };
    let value = given.extract::<i64>().map(i128::from).or_else(|_| given.extract::<u64>().map(i128::from));
    match value {
        Ok(value) if allowed.contains(&value) => Ok(value as u64),
        _ => problem(format!(
            "it is given a number that is not between {} and {}",
            allowed.start,
            allowed.end - 1
        )),
    }
}

pub fn to_python<'py>(py: Python<'py>, value: &Array, number: Number) -> PyResult<Bound<'py, PyAny>> {
    let part = number.element.part();
    let bits = |index: usize| {
        let bytes = &value.bytes()[index * part.size()..][..part.size()];
        bytes.iter().rev().fold(0, |bits, &byte| bits << u8::BITS | u64::from(byte))
    };
    let spare_bits = u64::BITS - part.size() as u32 * u8::BITS;
    match Dtype::of(number).code {
        Code::Bool => (bits(0) != 0).into_bound_py_any(py),
        Code::Unsigned => bits(0).into_bound_py_any(py),
        Code::Int => ((bits(0) as i64) << spare_bits >> spare_bits).into_bound_py_any(py),
        Code::Float | Code::Brain => part.decode(bits(0)).into_bound_py_any(py),
        Code::Complex => {
            Ok(PyComplex::from_doubles(py, part.decode(bits(0)), part.decode(bits(1))).into_any())
        }
    }
}
