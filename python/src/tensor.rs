//! Arrays that a call gives, and arrays that it is lent.

use crate::{
    compiling::name_of,
    dlpack::{self, CUDA_DEFAULT_STREAM},
    dtype::Dtype,
    errors::{self, Misfit},
    numpy,
};
use pyo3::{exceptions::PyBufferError, prelude::*, types::PyTuple};
use std::sync::Arc;
use warpbound::{
    call::{Buffer, Memory, View},
    run::Device,
};

const ARRAYS: &str = "warpbound._arrays";
/// A consumer of DLPack gives this for its stream if it wants no waiting.
const NO_STREAM: isize = -1;

/// An array or a tensor of the caller's.
pub struct Lent<'py> {
    pub view: View,
    pub dtype: Dtype,
    /// With the object itself, this keeps the memory alive.
    pub _keeper: Bound<'py, PyAny>,
}

impl<'py> Lent<'py> {
    /// Borrows one for work on a stream.
    pub fn of(given: &Bound<'py, PyAny>, device: Device, stream: usize) -> Result<Self, Misfit> {
        numpy::borrow(given)?.map_or_else(|| dlpack::borrow(given, device, stream), Ok)
    }
}

/// An array that Warpbound owns, usually on a GPU. Pass it to a function, or to any `from_dlpack`.
#[pyclass(frozen, module = "warpbound")]
pub struct Tensor {
    pub buffer: Arc<Buffer>,
    dtype: Dtype,
    device: Device,
}

impl Tensor {
    pub fn new(buffer: Buffer, dtype: Dtype, device: Device) -> Self {
        Self { buffer: Arc::new(buffer), dtype, device }
    }

    /// A NumPy array if it is on the host, and NumPy has its type.
    pub fn into_result(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        match self.buffer.view().memory {
            Memory::Host => py.import(ARRAYS)?.call_method1("to_result", (self,)),
            _ => Ok(Bound::new(py, self)?.into_any()),
        }
    }

    fn copy_on_host(&self, py: Python<'_>) -> PyResult<Self> {
        let copy = py.detach(|| Buffer::on_host(&self.buffer.to_array()?));
        Ok(Self::new(copy.map_err(|error| errors::of_call(py, &error))?, self.dtype, self.device))
    }
}

#[pymethods]
impl Tensor {
    /// Its size along each dimension.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.buffer.view().shape)
    }

    /// Its stride along each dimension, in elements.
    #[getter]
    fn strides<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.buffer.view().strides)
    }

    /// NumPy's name for the type of its elements.
    #[getter]
    fn dtype(&self) -> &'static str {
        self.dtype.name
    }

    /// Such as "cuda:0" or "cpu".
    #[getter]
    fn device(&self) -> String {
        match self.buffer.view().memory {
            Memory::Gpu(ordinal) => format!("{}:{ordinal}", name_of(self.device)),
            _ => "cpu".into(),
        }
    }

    /// The address of its first element.
    #[getter]
    fn address(&self) -> u64 {
        self.buffer.view().address
    }

    /// A copy on the host, after the work that makes it.
    fn numpy<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        py.import(ARRAYS)?.call_method1("to_numpy", (self.copy_on_host(py)?,))
    }

    fn __dlpack_device__(&self) -> (i32, i32) {
        dlpack::device_of(self.buffer.view().memory, self.device)
    }

    #[pyo3(signature = (*, stream = None, max_version = None, dl_device = None, copy = None))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        stream: Option<isize>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(i32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let own = self.__dlpack_device__();
        let wanted = dl_device.unwrap_or(own);
        if wanted != own || copy == Some(true) {
            if wanted != dlpack::device_of(Memory::Host, self.device) || copy == Some(false) {
                return Err(PyBufferError::new_err("a tensor is lent where it is, or as a copy on the host"));
            }
            return dlpack::lend(py, self.copy_on_host(py)?.buffer, self.dtype, self.device, max_version);
        }
        if stream != Some(NO_STREAM) {
            // SAFETY: the protocol has a consumer give a live stream.
            let ordered = unsafe { self.buffer.precede(native_stream(stream.unwrap_or(0) as usize)) };
            ordered.map_err(|error| errors::of_call(py, &error))?;
        }
        dlpack::lend(py, self.buffer.clone(), self.dtype, self.device, max_version)
    }

    fn __repr__(&self) -> String {
        format!("<warpbound.Tensor {} {:?} on {}>", self.dtype.name, self.buffer.view().shape, self.device())
    }
}

/// Gives the default stream one name, so that it is never made to wait for itself.
pub fn native_stream(stream: usize) -> usize {
    if stream == CUDA_DEFAULT_STREAM { 0 } else { stream }
}
