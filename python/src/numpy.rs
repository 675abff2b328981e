//! NumPy's arrays as arguments. Its DLPack export refuses too much, and says too little about why.

use crate::{
    dtype::Dtype,
    errors::{Misfit, problem},
    tensor::Lent,
};
use pyo3::{intern, prelude::*, sync::PyOnceLock, types::PyType};
use warpbound::call::{Memory, View};

/// `None` if it is neither an array nor a scalar of NumPy.
pub fn borrow<'py>(given: &Bound<'py, PyAny>) -> Result<Option<Lent<'py>>, Misfit> {
    static ARRAY: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    static SCALAR: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let py = given.py();
    let class = given.get_type();
    let is_array = class.is_subclass(ARRAY.import(py, "numpy", "ndarray")?)?;
    if !is_array && !class.is_subclass(SCALAR.import(py, "numpy", "generic")?)? {
        return Ok(None);
    }
    if given.hasattr(intern!(py, "mask"))? {
        return problem("it is given a masked array, whose mask would be lost");
    }
    let dtype = read_dtype(&given.getattr(intern!(py, "dtype"))?)?;
    let interface = given.getattr(intern!(py, "__array_interface__"))?;
    let (address, is_read_only): (u64, bool) = interface.get_item("data")?.extract()?;
    let shape: Vec<usize> = interface.get_item("shape")?.extract()?;

    let mut view = View::new(dtype.element, Memory::Host, address, &shape);
    // A scalar lends a copy of itself, which its interface keeps alive.
    view.is_writable = is_array && !is_read_only;
    if let Some(strides) = interface.get_item("strides")?.extract::<Option<Vec<i64>>>()? {
        let bytes = dtype.element.size() as i64;
        if strides.iter().zip(&shape).any(|(stride, &size)| size > 1 && stride % bytes != 0) {
            return problem(format!(
                "it is given the strides {strides:?}, in bytes, which are no multiples of {bytes}"
            ));
        }
        view.strides = strides.iter().map(|stride| stride / bytes).collect();
    }
    Ok(Some(Lent { view, dtype, _keeper: interface }))
}

fn read_dtype(dtype: &Bound<'_, PyAny>) -> Result<Dtype, Misfit> {
    let py = dtype.py();
    if !dtype.getattr(intern!(py, "isnative"))?.is_truthy()? {
        return problem("it is given an array in the other byte order");
    }
    let name: String = dtype.getattr(intern!(py, "name"))?.extract()?;
    Dtype::named(&name).map_or_else(|| problem(format!("it is given an array of {name}")), Ok)
}
