//! Borrows and lends tensors by the DLPack protocol: version 1, and the one before versions.

use crate::{
    dtype::Dtype,
    errors::{Misfit, problem, wrong_kind},
    tensor::Lent,
};
use pyo3::{
    exceptions::{PyException, PyTypeError},
    ffi, intern,
    prelude::*,
    types::PyDict,
};
use std::{
    ffi::{CStr, c_void},
    slice,
    sync::Arc,
};
use warpbound::{
    call::{Buffer, Memory, View},
    run::Device,
};

const VERSION: (u32, u32) = (1, 0);
const VERSIONED_NAME: &CStr = c"dltensor_versioned";
const OLD_NAME: &CStr = c"dltensor";

/// A write would be forbidden, or lost.
const READ_ONLY_OR_COPIED: u64 = 0b11;

// `DLDeviceType`.
const CPU: i32 = 1;
const CUDA: i32 = 2;
const CUDA_HOST: i32 = 3;
const ROCM: i32 = 10;
const ROCM_HOST: i32 = 11;
const CUDA_MANAGED: i32 = 13;

/// `CU_STREAM_LEGACY`, which is the protocol's only name for CUDA's default stream.
pub const CUDA_DEFAULT_STREAM: usize = 1;

/// `DLTensor`.
#[repr(C)]
struct Tensor {
    data: *mut c_void,
    device_type: i32,
    device_id: i32,
    rank: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

/// `DLManagedTensor`.
#[repr(C)]
struct Old {
    tensor: Tensor,
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
}

/// `DLManagedTensorVersioned`.
#[repr(C)]
struct Versioned {
    major: u32,
    minor: u32,
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
    flags: u64,
    tensor: Tensor,
}

/// The type and the number of a device.
pub fn device_of(memory: Memory, device: Device) -> (i32, i32) {
    match memory {
        Memory::Gpu(ordinal) => (if device == Device::Hip { ROCM } else { CUDA }, ordinal as i32),
        _ => (CPU, 0),
    }
}

/// What memory of a device of DLPack is to a function for `device`.
fn memory_of((kind, ordinal): (i32, i32), device: Device) -> Result<Memory, Misfit> {
    match (kind, device) {
        (CPU | CUDA_HOST | ROCM_HOST, _) => Ok(Memory::Host),
        (CUDA | CUDA_MANAGED, Device::Hip) => {
            problem("it is on a GPU of CUDA, but the function is compiled for HIP")
        }
        (ROCM, Device::Cuda) => problem("it is on a GPU of HIP, but the function is compiled for CUDA"),
        (CUDA | CUDA_MANAGED | ROCM, _) => Ok(Memory::Gpu(ordinal as u32)),
        _ => problem(format!("it is on a device of DLPack's type {kind}")),
    }
}

/// Its producer makes it ready for work on `stream`. Its capsule is not consumed, and so frees it.
pub fn borrow<'py>(given: &Bound<'py, PyAny>, device: Device, stream: usize) -> Result<Lent<'py>, Misfit> {
    let py = given.py();
    let Some(where_is_it) = given.getattr_opt(intern!(py, "__dlpack_device__"))? else {
        return wrong_kind(given);
    };
    let memory = memory_of(where_is_it.call0().map_err(|error| refusal(py, error))?.extract()?, device)?;
    let stream = match device {
        _ if memory == Memory::Host => None,
        Device::Cuda => Some(stream.max(CUDA_DEFAULT_STREAM)),
        Device::Hip => Some(stream),
        _ => None,
    };
    let capsule = request(given, stream).map_err(|error| refusal(py, error))?;

    // SAFETY: a capsule of either name holds that struct, for as long as it is not consumed.
    let (tensor, flags) = unsafe {
        if let Some(managed) = contents::<Versioned>(capsule.as_ptr(), VERSIONED_NAME) {
            if (*managed).major != VERSION.0 {
                return problem(format!("it is given a tensor of DLPack {}", (*managed).major));
            }
            (&(*managed).tensor, (*managed).flags)
        } else if let Some(managed) = contents::<Old>(capsule.as_ptr(), OLD_NAME) {
            (&(*managed).tensor, 0)
        } else {
            return problem("its __dlpack__ gives no tensor");
        }
    };
    let Some(dtype) = Dtype::of_dlpack(tensor.code, tensor.bits).filter(|_| tensor.lanes == 1) else {
        let Tensor { code, bits, lanes, .. } = tensor;
        return problem(format!(
            "it is given a tensor of DLPack's type {code}, with {bits} bits and {lanes} lanes"
        ));
    };
    let rank = tensor.rank.max(0) as usize;
    // SAFETY: each is null, or has a number for each dimension.
    let numbers =
        |start: *const i64| (!start.is_null()).then(|| unsafe { slice::from_raw_parts(start, rank) });
    let shape: Vec<_> = numbers(tensor.shape).unwrap_or_default().iter().map(|&size| size as usize).collect();
    let mut view =
        View::new(dtype.element, memory, (tensor.data as u64).wrapping_add(tensor.byte_offset), &shape);
    if let Some(strides) = numbers(tensor.strides) {
        view.strides.copy_from_slice(&strides[..shape.len()]);
    }
    view.is_writable = flags & READ_ONLY_OR_COPIED == 0;
    Ok(Lent { view, dtype, _keeper: capsule })
}

/// A producer from before version 1 does not know `max_version`.
fn request<'py>(given: &Bound<'py, PyAny>, stream: Option<usize>) -> PyResult<Bound<'py, PyAny>> {
    let py = given.py();
    let max_version = intern!(py, "max_version");
    let keywords = PyDict::new(py);
    keywords.set_item(max_version, VERSION)?;
    if let Some(stream) = stream {
        keywords.set_item(intern!(py, "stream"), stream)?;
    }
    let export = || given.call_method(intern!(py, "__dlpack__"), (), Some(&keywords));
    match export() {
        Err(error) if error.is_instance_of::<PyTypeError>(py) => {
            keywords.del_item(max_version).and_then(|()| export())
        }
        outcome => outcome,
    }
}

fn refusal(py: Python<'_>, error: PyErr) -> Misfit {
    if error.is_instance_of::<PyException>(py) {
        Misfit::Problem(format!("it cannot be borrowed: {error}"))
    } else {
        error.into()
    }
}

/// # Safety
/// The object must be alive, and this thread attached to Python.
unsafe fn contents<T>(capsule: *mut ffi::PyObject, name: &CStr) -> Option<*mut T> {
    // SAFETY: the caller's promise.
    unsafe {
        (ffi::PyCapsule_IsValid(capsule, name.as_ptr()) != 0)
            .then(|| ffi::PyCapsule_GetPointer(capsule, name.as_ptr()).cast())
    }
}

/// What a consumer gets a pointer to, and all that must live until it is done.
#[repr(C)]
struct Loan<Managed> {
    managed: Managed,
    shape: Vec<i64>,
    buffer: Arc<Buffer>,
}

/// A capsule for a consumer that knows versions up to `max_version`.
pub fn lend<'py>(
    py: Python<'py>,
    buffer: Arc<Buffer>,
    dtype: Dtype,
    device: Device,
    max_version: Option<(u32, u32)>,
) -> PyResult<Bound<'py, PyAny>> {
    let view = buffer.view();
    let shape: Vec<_> = view.shape.iter().map(|&size| size as i64).collect();
    let (device_type, device_id) = device_of(view.memory, device);
    let tensor = Tensor {
        data: view.address as *mut c_void,
        device_type,
        device_id,
        rank: shape.len() as i32,
        code: dtype.code as u8,
        bits: dtype.bits(),
        lanes: 1,
        shape: shape.as_ptr(),
        strides: view.strides.as_ptr(),
        byte_offset: 0,
    };
    let context = std::ptr::null_mut();
    if max_version.is_some_and(|version| version >= VERSION) {
        let (major, minor) = VERSION;
        let managed = Versioned { major, minor, context, deleter: Some(end_loan), flags: 0, tensor };
        capsule(py, Loan { managed, shape, buffer }, VERSIONED_NAME)
    } else {
        capsule(
            py,
            Loan { managed: Old { tensor, context, deleter: Some(end_loan) }, shape, buffer },
            OLD_NAME,
        )
    }
}

fn capsule<'py, Managed>(
    py: Python<'py>,
    loan: Loan<Managed>,
    name: &'static CStr,
) -> PyResult<Bound<'py, PyAny>> {
    let loan = Box::into_raw(Box::new(loan));
    // SAFETY: the name lives for ever, and the loan is ended once: by its consumer, by the capsule, or here.
    unsafe {
        let capsule = ffi::PyCapsule_New(loan.cast(), name.as_ptr(), Some(end_unless_consumed));
        Bound::from_owned_ptr_or_err(py, capsule).inspect_err(|_| end_loan::<Managed>(loan.cast()))
    }
}

unsafe extern "C" fn end_loan<Managed>(managed: *mut Managed) {
    // SAFETY: it is the first field of a boxed loan.
    drop(unsafe { Box::from_raw(managed.cast::<Loan<Managed>>()) });
}

/// A consumer renames the capsule.
unsafe extern "C" fn end_unless_consumed(capsule: *mut ffi::PyObject) {
    // SAFETY: Python calls this with one of our capsules.
    unsafe {
        if let Some(managed) = contents::<Versioned>(capsule, VERSIONED_NAME) {
            end_loan(managed);
        } else if let Some(managed) = contents::<Old>(capsule, OLD_NAME) {
            end_loan(managed);
        }
    }
}
