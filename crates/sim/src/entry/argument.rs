//! How a user gives an argument, and how it becomes an array of a parameter's type.

use super::{Bound, Passing, overlap::Overlap, parameter::Parameter};
use crate::data::{Array, Element, Placement, element_count, type_name};
use fastrand::Rng;

/// The text that asks for random data of the parameter's own shape.
pub(super) const RANDOM: &str = "_";
/// What a message suggests for a size that is not static.
const EXAMPLE_SIZE: usize = 100;
/// Random floats lie from minus this up to this.
const RANDOM_FLOAT_BOUND: f64 = 2.0;
/// Random integers lie from zero up to this.
const RANDOM_INTEGER_BOUND: u64 = 256;

/// An argument of a program: an [`Array`], or text that is read according to the parameter's type.
///
/// | Text | Parameter | Value |
/// |---|---|---|
/// | `5`, `-1.5`, `0xff`, `true`, `1-2j` | scalar | that number |
/// | `_` | memref of static shape | seeded random data |
/// | `100x37` | memref | seeded random data of that shape |
/// | `100x37=0`, `=0` | memref | that number everywhere |
/// | `2x2=1:2:3:4` | memref | those numbers |
/// | `@0`, `100@0+8` | memref | the memory of argument 0, or 100 elements of that from element 8 |
/// | `100xi32`, `100xi32=0` | pointer of a lowered kernel | as above; the default type is `f32` |
///
/// Random floats lie in [-2, 2), and random integers in [0, 256).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument(Source);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Source {
    Array(Array),
    Text(String),
}

impl From<Array> for Argument {
    fn from(array: Array) -> Self {
        Self(Source::Array(array))
    }
}

impl From<&str> for Argument {
    fn from(text: &str) -> Self {
        Self(Source::Text(text.trim().to_owned()))
    }
}

impl From<String> for Argument {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl Argument {
    /// Its value for a parameter, or what is wrong with it.
    pub(super) fn bind(
        &self,
        parameter: &Parameter,
        earlier: &[Bound],
        random: &mut Rng,
    ) -> Result<Bound, String> {
        let Self(source) = self;
        if let Source::Text(text) = source
            && let Some(overlap) = Overlap::parse(text)
        {
            return overlap?.bind(parameter, earlier);
        }
        let mut array = match (source, parameter) {
            (Source::Array(array), _) => array.clone(),
            (Source::Text(text), &Parameter::Scalar(element)) => read_scalar(text, element)?,
            (Source::Text(text), _) => read_buffer(text, parameter, random)?,
        };
        if !parameter.accepts(&array) {
            return Err(format!("it is given {}", type_name(array.element, &array.shape)));
        }
        let placement = match parameter {
            Parameter::Buffer { layout, .. } => Placement::choose(&array, layout),
            _ => Ok(None),
        };
        let placement = placement.map_err(|error| format!("its storage of {error}"))?;
        if let Some(placement) = &placement {
            // Elements that share a place can only have one value.
            let given = array.clone();
            placement.gather(&placement.scatter(&given), &mut array);
            if array != given && !self.is_random() {
                return Err("its strides give one place to elements that differ".into());
            }
        }
        let passing = match parameter {
            Parameter::Scalar(_) => Passing::Number,
            _ => placement.map_or(Passing::RowMajor, Passing::Placed),
        };
        Ok(Bound { array, passing })
    }

    fn is_random(&self) -> bool {
        matches!(self, Self(Source::Text(text)) if BufferText::split(text).values.is_none())
    }
}

fn read_scalar(text: &str, element: Element) -> Result<Array, String> {
    if text == RANDOM {
        return Err("it needs a value".into());
    }
    Ok(Array::of_parts(element, read_literal(text, element)?))
}

fn read_literal(text: &str, element: Element) -> Result<Vec<u64>, String> {
    element.parse(text).ok_or_else(|| format!("'{text}' is no {element} value"))
}

fn read_buffer(text: &str, parameter: &Parameter, random: &mut Rng) -> Result<Array, String> {
    let parts = BufferText::split(text);
    let element = parts.element(parameter)?;
    let shape = parts.shape(parameter)?;
    match parts.values {
        Some(values) => listed_array(values, element, &shape),
        None => Array::generate(element, &shape, || random_element(element.part(), random))
            .map_err(|error| error.to_string()),
    }
}

/// The parts of text such as `2x2xi32=1:2:3:4`, each of which may be left out.
struct BufferText<'t> {
    whole: &'t str,
    /// `2x2`.
    sizes: &'t str,
    /// `i32`.
    element: &'t str,
    /// `1:2:3:4`.
    values: Option<&'t str>,
}

impl<'t> BufferText<'t> {
    fn split(whole: &'t str) -> Self {
        let (ty, values) = match whole.split_once('=') {
            Some((ty, values)) => (ty, Some(values)),
            None => (whole, None),
        };
        let element = ty.trim_start_matches(|c: char| c.is_ascii_digit() || c == 'x' || c == '_');
        let sizes = ty[..ty.len() - element.len()].trim_end_matches('x');
        Self { whole, sizes, element, values }
    }

    fn element(&self, parameter: &Parameter) -> Result<Element, String> {
        match (self.element, parameter) {
            ("", Parameter::Buffer { element, .. }) => Ok(*element),
            ("", _) => Ok(Element::F32),
            (name, _) => Element::named(name).ok_or_else(|| self.malformed()),
        }
    }

    fn shape(&self, parameter: &Parameter) -> Result<Vec<usize>, String> {
        let not_static = |like: &[Option<usize>]| {
            let sizes: Vec<_> = like.iter().map(|size| size.unwrap_or(EXAMPLE_SIZE).to_string()).collect();
            format!("its shape is not static, so give one such as {}", sizes.join("x"))
        };
        match (self.sizes, parameter) {
            ("" | RANDOM, Parameter::Buffer { shape, .. }) => {
                shape.iter().map(|size| size.ok_or_else(|| not_static(shape))).collect()
            }
            ("", _) => Ok(Vec::new()),
            (RANDOM, _) => Err(not_static(&[None])),
            (sizes, _) => sizes.split('x').map(|size| size.parse().map_err(|_| self.malformed())).collect(),
        }
    }

    fn malformed(&self) -> String {
        format!("'{}' is no shape such as 100x37", self.whole)
    }
}

fn random_element(element: Element, random: &mut Rng) -> u64 {
    if element == Element::I1 {
        random.bool().into()
    } else if element.is_float() {
        element.encode(random.f64() * (2.0 * RANDOM_FLOAT_BOUND) - RANDOM_FLOAT_BOUND)
    } else {
        random.u64(..RANDOM_INTEGER_BOUND)
    }
}

/// An array from a list of one value for each element, or of one for all.
fn listed_array(list: &str, element: Element, shape: &[usize]) -> Result<Array, String> {
    let mut values = Vec::new();
    for literal in list.split(':') {
        values.extend(read_literal(literal, element)?);
    }
    let given = values.len() / element.parts();
    let needed = element_count(shape);
    if given != 1 && given != needed {
        return Err(format!("{given} values are given, but {} has {needed}", type_name(element, shape)));
    }
    let mut values = values.into_iter().cycle();
    Array::generate(element, shape, || values.next().unwrap_or(0)).map_err(|error| error.to_string())
}
