//! NumPy's `.npz` files.

mod names;
mod zip;

use super::{Array, ArrayError, Error, Expectation, Outcome, Output};
use names::{Numbered, Role};

/// How the name of each array's file ends.
const EXTENSION: &str = ".npy";
/// Where macOS puts a second file for each one that it archives.
const MACOS_FOLDER: &str = "__MACOSX/";

/// Named arrays in order, as `numpy.savez` and `numpy.savez_compressed` write them.
///
/// | Names | As [`Self::arguments`] | As [`Self::expectations`] |
/// |---|---|---|
/// | `in0`, `input0` | Argument 0 | Left out |
/// | `arg0` | Argument 0 | Argument 0 after the run |
/// | `out0`, `output0`, `result0` | Left out | Result 0 |
/// | `arr_0`, and so on | In the order of their numbers | The same, for [`Output::all`] |
/// | Any others | In the order that they were saved | The same, for [`Output::all`] |
///
/// The last two rows count only if the archive has none of the names above them that do. An
/// underscore may come before any number.
///
/// ```
/// use warpbound::{Target, run::{Archive, Array, Runner}};
/// let context = warpbound::context();
/// let module = warpbound::parse(&context, "
///     func.func @negate(%x: tensor<2xf32>) -> tensor<2xf32> {
///       %y = arith.negf %x : tensor<2xf32>
///       return %y : tensor<2xf32>
///     }", "negate.mlir")?;
/// let mut data = Archive::default();
/// data.insert("in0", Array::new(&[2], &[1.0f32, -2.0])?);
/// data.insert("out0", Array::new(&[2], &[-1.0f32, 2.0])?);
///
/// let data = Archive::from_npz(&data.to_npz()?)?;
/// let outcome = Runner::new(Target::new("sm_90")?).arguments(data.arguments()?).run(&module)?;
/// for expectation in data.expectations(&outcome)? {
///     expectation.check(&outcome)?;
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Archive {
    entries: Vec<Entry>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Entry {
    name: String,
    /// An array of another type, such as a string, is only an error for whoever asks for it.
    array: Result<Array, ArrayError>,
}

impl Archive {
    /// Reads the contents of a `.npz` file.
    pub fn from_npz(file: &[u8]) -> Result<Self, Error> {
        let mut entries = Vec::new();
        let is_array = |name: &str| name.ends_with(EXTENSION) && !name.starts_with(MACOS_FOLDER);
        zip::read(file, is_array, |zip::Member { mut name, contents }| {
            name.truncate(name.len() - EXTENSION.len());
            entries.push(Entry { name, array: Array::from_npy(&contents) });
        })
        .map_err(Error::Input)?;

        let archive = Self { entries };
        let mut names = archive.names();
        names.sort_unstable();
        match names.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => Err(Error::Input(format!("the archive has two arrays called {:?}", pair[0]))),
            None => Ok(archive),
        }
    }

    /// The contents of an uncompressed `.npz` file.
    pub fn to_npz(&self) -> Result<Vec<u8>, Error> {
        let arrays = self.entries.iter().map(Entry::array).collect::<Result<Vec<_>, _>>()?;
        let members = self.entries.iter().zip(arrays).map(|(entry, array)| zip::Member {
            name: format!("{}{EXTENSION}", entry.name),
            contents: array.to_npy().into(),
        });
        zip::write(members).map_err(|error| Error::Input(format!("cannot make an archive: {error}")))
    }

    /// Adds an array at the end, in place of any that has this name.
    pub fn insert(&mut self, name: impl Into<String>, array: Array) {
        let name = name.into();
        self.entries.retain(|entry| entry.name != name);
        self.entries.push(Entry { name, array: Ok(array) });
    }

    /// The names, in order.
    pub fn names(&self) -> Vec<&str> {
        self.entries.iter().map(|entry| entry.name.as_str()).collect()
    }

    /// The array of this name.
    pub fn get(&self, name: &str) -> Result<&Array, Error> {
        match self.entries.iter().find(|entry| entry.name == name) {
            Some(entry) => entry.array(),
            None => Err(self.lacks(&format!("array {name:?}"))),
        }
    }

    /// The arrays that are a program's arguments, in the order of its parameters.
    pub fn arguments(&self) -> Result<Vec<Array>, Error> {
        let all = self.names();
        let mut chosen = names::in_order(&all, &[Role::Input, Role::Argument]).map_err(Error::Input)?;
        if chosen.is_empty() {
            chosen = names::unlabelled(&all).map_err(Error::Input)?;
        }
        if chosen.is_empty() {
            return Err(self.lacks("arguments"));
        }
        chosen.into_iter().map(|name| self.get(name).cloned()).collect()
    }

    /// What the arrays say that a run should have left. There is at least one.
    pub fn expectations(&self, outcome: &Outcome) -> Result<Vec<Expectation>, Error> {
        let all = self.names();
        let mut labelled = Vec::new();
        for &name in &all {
            let output = match Numbered::parse(name) {
                Some(Numbered { role: Role::Result, position }) => Output::Result(position),
                Some(Numbered { role: Role::Argument, position }) => Output::Argument(position),
                _ => continue,
            };
            labelled.push(Expectation::new(output, self.get(name)?.clone()));
        }
        if !labelled.is_empty() {
            return Ok(labelled);
        }

        let chosen = names::unlabelled(&all).map_err(Error::Input)?;
        let outputs = Output::all(outcome);
        if chosen.is_empty() {
            return Err(self.lacks("results"));
        }
        if chosen.len() != outputs.len() {
            let kind = if outcome.results.is_empty() { "arguments" } else { "results" };
            return Err(Error::Input(format!(
                "the archive has {} arrays ({}), but the entry has {} {kind}",
                chosen.len(),
                names::listed(&chosen),
                outputs.len()
            )));
        }
        let expect = |(output, name)| Ok(Expectation::new(output, self.get(name)?.clone()));
        outputs.into_iter().zip(chosen).map(expect).collect()
    }

    /// Adds a value that a run has left, under the name that [`Self::expectations`] reads it by.
    pub fn insert_output(&mut self, output: Output, outcome: &Outcome) -> Result<(), Error> {
        let name = match output {
            Output::Argument(position) => format!("arg{position}"),
            Output::Result(position) => format!("out{position}"),
            Output::Printed => output.to_string(),
        };
        self.insert(name, output.of(outcome)?.clone());
        Ok(())
    }

    fn lacks(&self, wanted: &str) -> Error {
        let held =
            if self.entries.is_empty() { "no .npy files".into() } else { names::listed(&self.names()) };
        Error::Input(format!("the archive has no {wanted}; it holds {held}"))
    }
}

impl Entry {
    fn array(&self) -> Result<&Array, Error> {
        self.array.as_ref().map_err(|error| Error::Input(format!("array {:?}: {error}", self.name)))
    }
}
