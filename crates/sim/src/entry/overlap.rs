//! Arguments that lie within an earlier one.

use super::{Bound, Passing, parameter::Parameter};
use crate::data::{Array, Placement, element_count, type_name};

/// Text such as `4x8@0+16`: a shape, an earlier argument, and the element of that to start at.
pub struct Overlap {
    /// By default the parameter's own if that is static, and otherwise the earlier argument's.
    shape: Option<Vec<usize>>,
    argument: usize,
    first: usize,
}

impl Overlap {
    /// `None` if the text is of another kind.
    pub fn parse(text: &str) -> Option<Result<Self, String>> {
        let (sizes, place) = text.split_once('@')?;
        let (argument, first) = place.split_once('+').unwrap_or((place, "0"));
        let parse = || {
            let shape = sizes.split('x').map(|size| size.parse().ok()).collect::<Option<_>>();
            let is_shape = shape.is_some() || sizes.is_empty();
            is_shape.then_some(Self { shape, argument: argument.parse().ok()?, first: first.parse().ok()? })
        };
        Some(parse().ok_or_else(|| format!("'{text}' is no part of an argument, such as 100@0+8")))
    }

    /// Its value for a parameter, or what is wrong with it.
    pub fn bind(self, parameter: &Parameter, earlier: &[Bound]) -> Result<Bound, String> {
        let Self { shape, argument, first } = self;
        let Some(Bound { array: whole, passing: Passing::RowMajor }) = earlier.get(argument) else {
            return Err(format!("argument {argument} is no earlier row-major memref with memory of its own"));
        };
        let own_shape = match parameter {
            Parameter::Scalar(_) => return Err("a number cannot lie within another argument".into()),
            Parameter::Buffer { shape, .. } => shape.iter().copied().collect(),
            Parameter::Pointer => None,
        };
        let shape = shape.or(own_shape).unwrap_or_else(|| whole.shape.clone());
        let name = type_name(whole.element, &shape);
        let end = first.saturating_add(element_count(&shape));
        let room = element_count(&whole.shape);
        if end > room {
            return Err(format!(
                "{name} does not fit from element {first} of the {room} of argument {argument}"
            ));
        }
        let size = whole.element.size();
        let array =
            Array { element: whole.element, shape, bytes: whole.bytes[first * size..end * size].to_vec() };
        if !parameter.accepts(&array) {
            return Err(format!("it is given {name}"));
        }
        if let Parameter::Buffer { layout, .. } = parameter
            && !matches!(Placement::choose(&array, layout), Ok(None))
        {
            return Err("only a row-major memref can lie within another argument".into());
        }
        Ok(Bound { array, passing: Passing::Within { owner: argument, first_byte: first * size } })
    }
}

/// The positions of each two arguments that have a byte in common, the earlier first.
pub fn overlapping_arguments(arguments: &[Bound]) -> Vec<[usize; 2]> {
    let place = |position: usize| match arguments[position].passing {
        Passing::Within { owner, first_byte } => (owner, first_byte),
        _ => (position, 0),
    };
    let mut pairs = Vec::new();
    for (second, later) in arguments.iter().enumerate() {
        for (first, earlier) in arguments[..second].iter().enumerate() {
            let ((owner, start), (later_owner, later_start)) = (place(first), place(second));
            let end = (start + earlier.array.bytes.len()).min(later_start + later.array.bytes.len());
            if owner == later_owner && start.max(later_start) < end {
                pairs.push([first, second]);
            }
        }
    }
    pairs
}
