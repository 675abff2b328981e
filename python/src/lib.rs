//! `warpbound._native`: what the Python package cannot do in Python, or not quickly enough.
//!
//! `compiling` makes a `function`, whose calls take `numbers`, `numpy` arrays and `dlpack` tensors,
//! and give a `tensor` for each memref. `warpbound/_native.pyi` declares all this for type checkers.

mod compiling;
mod dlpack;
mod dtype;
mod errors;
mod function;
mod launch;
mod numbers;
mod numpy;
mod profile;
mod tensor;

use pyo3::prelude::*;

#[pymodule(name = "_native")]
fn native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<function::Function>()?;
    module.add_class::<tensor::Tensor>()?;
    module.add_function(wrap_pyfunction!(compiling::compile, module)?)?;
    module.add_function(wrap_pyfunction!(compiling::try_reading, module)?)
}
