//! Comparing what a run leaves with data from elsewhere.

use super::{Array, Error, Mismatch, Outcome, Output, Reference};
use std::fmt;
use warpbound_sim::{Difference, type_name};

/// The array that a run should leave in one argument or result. [`Archive`](super::Archive) has an example.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Expectation {
    output: Output,
    array: Array,
    tolerance: Option<f64>,
}

impl Expectation {
    /// Integers must be equal, and floats as close as [`Runner::tolerance`](super::Runner::tolerance)
    /// has them by default.
    pub fn new(output: Output, array: Array) -> Self {
        Self { output, array, tolerance: None }
    }

    /// How far floats may differ, relative to the larger one or to 1.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance: Some(tolerance), ..self }
    }

    /// What it is about.
    pub fn output(&self) -> Output {
        self.output
    }

    /// Gives a [`Mismatch`] at the first element that differs, or [`Error::Input`] for another type or shape.
    pub fn check(&self, outcome: &Outcome) -> Result<(), Error> {
        let Some(Difference { index, ours: actual, theirs: expected }) =
            self.actual(outcome)?.difference_from(&self.array, self.tolerance)
        else {
            return Ok(());
        };
        let reference = Reference::Expected;
        Err(Error::Mismatch(Mismatch { output: self.output, index, actual, expected, reference }))
    }

    /// The least tolerance with which [`Self::check`] passes, if any finite one would do.
    pub fn needed_tolerance(&self, outcome: &Outcome) -> Option<f64> {
        Some(self.actual(outcome).ok()?.distance_from(&self.array)).filter(|distance| distance.is_finite())
    }

    /// What the run has left, which must be of the expected type.
    fn actual<'o>(&self, outcome: &'o Outcome) -> Result<&'o Array, Error> {
        let actual = self.output.of(outcome)?;
        let [found, wanted] = [actual, &self.array].map(|array| type_name(array.element(), array.shape()));
        if found != wanted {
            return Err(Error::Input(format!("{} is {found}, but {wanted} is expected", self.output)));
        }
        Ok(actual)
    }
}

impl Output {
    /// What a program gives: its results, or if it has none, its arguments.
    pub fn all(outcome: &Outcome) -> Vec<Self> {
        if outcome.results.is_empty() {
            (0..outcome.arguments.len()).map(Self::Argument).collect()
        } else {
            (0..outcome.results.len()).map(Self::Result).collect()
        }
    }

    /// Its value, if the entry has such an argument or result.
    pub fn of(self, outcome: &Outcome) -> Result<&Array, Error> {
        let (arrays, position) = match self {
            Self::Argument(position) => (&outcome.arguments, position),
            Self::Result(position) => (&outcome.results, position),
            Self::Printed => return Err(Error::Input(format!("{self} is no array"))),
        };
        let missing = || Error::Input(format!("there is no {self}; the entry has {}", arrays.len()));
        arrays.get(position).ok_or_else(missing)
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Argument(position) => write!(f, "argument {position}"),
            Self::Result(position) => write!(f, "result {position}"),
            Self::Printed => write!(f, "the printed text"),
        }
    }
}
