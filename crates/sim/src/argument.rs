//! How a user gives an argument, and how it becomes an array of a parameter's type.

use crate::{Array, Element, array::type_name, entry::Parameter};

/// An argument of a program: an [`Array`], or text that is read according to the parameter's type.
///
/// | Text | Parameter | Value |
/// |---|---|---|
/// | `5`, `-1.5`, `0xff`, `true` | scalar | that number |
/// | `_` | memref of static shape | seeded random data |
/// | `100x37` | memref | seeded random data of that shape |
/// | `100x37=0`, `=0` | memref | that number everywhere |
/// | `2x2=1:2:3:4` | memref | those numbers |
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

fn literal(element: Element, text: &str) -> Result<u64, String> {
    element.parse(text).ok_or_else(|| format!("'{text}' is no {element} value"))
}

fn read_buffer(text: &str, parameter: &Parameter, random: &mut fastrand::Rng) -> Result<Array, String> {
    let (sizes, values) = text.split_once('=').map_or((text, None), |(sizes, values)| (sizes, Some(values)));
    let digits = sizes.find(|c: char| !c.is_ascii_digit() && c != 'x' && c != '_').unwrap_or(sizes.len());
    let (sizes, element) = (sizes[..digits].trim_end_matches('x'), &sizes[digits..]);
    let bad_shape = || format!("'{text}' is no shape such as 100x37");
    let element = match (element, parameter) {
        ("", Parameter::Buffer(element, _)) => *element,
        ("", _) => Element::F32,
        (name, _) => Element::named(name).ok_or_else(bad_shape)?,
    };
    let shape: Vec<usize> = match (sizes, parameter) {
        ("" | "_", Parameter::Buffer(_, shape)) => shape.iter().copied().collect::<Option<_>>(),
        ("", _) => Some(Vec::new()),
        ("_", _) => None,
        _ => Some(sizes.split('x').map(str::parse).collect::<Result<_, _>>().map_err(|_| bad_shape())?),
    }
    .ok_or("its shape is not static, so give one such as 100x37")?;
    let array = match values {
        None => Array::generate(element, &shape, || match element {
            Element::I1 => random.bool().into(),
            _ if element.is_float() => element.encode(random.f64() * 4.0 - 2.0),
            _ => random.u64(..256),
        }),
        Some(values) => {
            let values =
                values.split(':').map(|value| literal(element, value)).collect::<Result<Vec<_>, _>>()?;
            let count = shape.iter().fold(1usize, |count, &size| count.saturating_mul(size));
            if values.len() != 1 && values.len() != count {
                return Err(format!(
                    "{} values are given, but {} has {count}",
                    values.len(),
                    type_name(element, &shape)
                ));
            }
            let mut values = values.into_iter().cycle();
            Array::generate(element, &shape, || values.next().unwrap_or(0))
        }
    };
    array.map_err(|error| error.to_string())
}

impl Argument {
    pub(crate) fn bind(&self, parameter: &Parameter, random: &mut fastrand::Rng) -> Result<Array, String> {
        let array = match (&self.0, parameter) {
            (Source::Array(array), _) => array.clone(),
            (Source::Text(text), Parameter::Scalar(_)) if text == "_" => {
                return Err("it needs a value".into());
            }
            (Source::Text(text), &Parameter::Scalar(element)) => {
                Array::of_bits(element, literal(element, text)?)
            }
            (Source::Text(text), _) => read_buffer(text, parameter, random)?,
        };
        let fits = match parameter {
            Parameter::Pointer => true,
            Parameter::Scalar(element) => *element == array.element && array.shape.is_empty(),
            Parameter::Buffer(element, shape) => {
                *element == array.element
                    && shape.len() == array.shape.len()
                    && shape
                        .iter()
                        .zip(&array.shape)
                        .all(|(wanted, &size)| wanted.is_none_or(|wanted| wanted == size))
            }
        };
        if fits { Ok(array) } else { Err(format!("it is given {}", type_name(array.element, &array.shape))) }
    }
}
