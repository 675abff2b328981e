//! The sizes with which a call launches a kernel of LLVM IR.

use crate::errors;
use pyo3::{prelude::*, types::PyTuple};
use warpbound::call::Function;

/// Which sizes `warpbound.compile` was given. A kernel's calls give the others.
#[derive(Clone, Copy)]
pub struct Fixed {
    pub grid: bool,
    pub block: bool,
}

/// The keywords of one call.
pub struct Sizes {
    pub grid: Option<Vec<u64>>,
    pub block: Option<Vec<u64>>,
}

/// The arguments of a call, followed by three sizes for each shape that its function takes.
pub fn with_sizes<'py>(
    arguments: &Bound<'py, PyTuple>,
    function: &Function,
    fixed: Fixed,
    sizes: Sizes,
) -> PyResult<Bound<'py, PyTuple>> {
    let py = arguments.py();
    let signature = function.signature();
    let refuse = |problem: String| Err(errors::of_argument(py, format!("'{}' {problem}", signature.name)));
    let is_kernel = signature.takes_bytes;
    if !is_kernel {
        return match sizes {
            Sizes { grid: None, block: None } => Ok(arguments.clone()),
            _ => refuse("launches its own kernels, so a call gives no grid or block".into()),
        };
    }
    let mut added = Vec::new();
    for (name, is_fixed, given) in [("grid", fixed.grid, sizes.grid), ("block", fixed.block, sizes.block)] {
        match given {
            None if is_fixed => {}
            None => return refuse(format!("is a kernel, so give {name}=[...] to the call or to compile")),
            Some(_) if is_fixed => {
                return refuse(format!("is compiled for one {name}, so a call gives none"));
            }
            Some(given) if (1..=3).contains(&given.len()) => {
                added.extend(given.into_iter().chain([1, 1]).take(3))
            }
            Some(given) => return refuse(format!("takes one to three sizes for its {name}, not {given:?}")),
        }
    }
    let wanted = signature.parameters.len() - added.len();
    if arguments.len() != wanted {
        return refuse(format!("takes {wanted} arguments, but is given {}", arguments.len()));
    }
    let added = PyTuple::new(py, added)?;
    PyTuple::new(py, arguments.iter().chain(added.iter()).collect::<Vec<_>>())
}
