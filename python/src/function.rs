//! A compiled function, and its calls.

use crate::{
    compiling::{Source, name_of},
    dtype::Dtype,
    errors::{self, Misfit, problem},
    launch::{Fixed, Sizes, with_sizes},
    numbers, profile,
    tensor::{Lent, Tensor, native_stream},
};
use pyo3::{prelude::*, sync::PyOnceLock, types::PyTuple};
use warpbound::{
    Compiled, Options,
    call::{self, Argument, Memory, Returned, Value},
    run::{Array, Device, Runner},
};
use warpbound_call::{Number, Type};

/// A compiled function, from `warpbound.compile`. Threads may call it at the same time.
///
/// It takes a number for each scalar, and a NumPy array or a DLPack tensor for each memref or tensor.
/// Memrefs change in place. It gives None, its one result, or a tuple. An array that it gives is a
/// NumPy array, or a `Tensor` on the GPU if an argument is there. `stream` is the handle of a CUDA or
/// HIP stream.
///
/// A kernel of LLVM IR takes any contiguous array for a pointer, and the `grid` and `block` that it is not compiled for.
#[pyclass(frozen, module = "warpbound")]
pub struct Function {
    function: call::Function,
    device: Device,
    source: Source,
    options: Options,
    fixed: Fixed,
    /// What has compiled it.
    runner: Runner,
    /// What `warpbound compile` gives, once it is asked for.
    compiled: PyOnceLock<Compiled>,
    /// The same function for the simulator and a profile, once that is asked for.
    profiled: PyOnceLock<call::Function>,
}

/// An argument, and what keeps it alive.
enum Held<'py> {
    Number(Array),
    Buffer(Lent<'py>),
}

impl Held<'_> {
    fn argument(&self) -> Argument<'_> {
        match self {
            Self::Number(number) => number.into(),
            Self::Buffer(lent) => lent.view.clone().into(),
        }
    }
}

impl Function {
    pub fn new(
        function: call::Function,
        device: Device,
        source: Source,
        options: Options,
        fixed: Fixed,
        runner: Runner,
    ) -> Self {
        Self {
            function,
            device,
            source,
            options,
            fixed,
            runner,
            compiled: PyOnceLock::new(),
            profiled: PyOnceLock::new(),
        }
    }

    fn compiled(&self, py: Python<'_>) -> PyResult<&Compiled> {
        self.compiled.get_or_try_init(py, || {
            self.source.with_module(py, |module| Ok(warpbound::compile(module, &self.options)?))
        })
    }

    fn hold<'py>(&self, given: &Bound<'py, PyAny>, ty: &Type, stream: usize) -> Result<Held<'py>, Misfit> {
        let number = number_in(ty);
        if let Type::Value(_) = ty {
            return numbers::read(given, number).map(Held::Number);
        }
        let lent = Lent::of(given, self.device, stream)?;
        if !lent.dtype.suits(number) && !self.function.signature().takes_bytes {
            return problem(format!(
                "it is given an array of {}, not of {}",
                lent.dtype.name,
                Dtype::of(number).name
            ));
        }
        Ok(Held::Buffer(lent))
    }

    fn hold_all<'py>(&self, arguments: &Bound<'py, PyTuple>, stream: usize) -> PyResult<Vec<Held<'py>>> {
        let py = arguments.py();
        self.function.check_count(arguments.len()).map_err(|error| errors::of_call(py, &error))?;
        let mut held = Vec::with_capacity(arguments.len());
        for (given, ty) in arguments.iter().zip(&self.function.signature().parameters) {
            match self.hold(&given, ty, stream) {
                Ok(argument) => held.push(argument),
                Err(Misfit::Problem(problem)) => {
                    return Err(errors::of_call(py, &self.function.refuse(held.len(), &problem)));
                }
                Err(Misfit::Raised(error)) => return Err(error),
            }
        }
        Ok(held)
    }

    fn results<'py>(&self, py: Python<'py>, values: Vec<Value>) -> PyResult<Bound<'py, PyAny>> {
        let mut results = Vec::new();
        for (value, ty) in values.into_iter().zip(&self.function.signature().results) {
            results.push(match value {
                Value::Buffer(buffer) => {
                    Tensor::new(buffer, Dtype::of(number_in(ty)), self.device).into_result(py)?
                }
                number => {
                    let number = number.to_array().map_err(|error| errors::of_call(py, &error))?;
                    numbers::to_python(py, &number, number_in(ty))?
                }
            });
        }
        match results.len() {
            0 => Ok(py.None().into_bound(py)),
            1 => Ok(results.remove(0)),
            _ => Ok(PyTuple::new(py, results)?.into_any()),
        }
    }
}

fn number_in(ty: &Type) -> Number {
    ty.item().number.expect("a function with any other type does not compile")
}

/// Goes through `sys.stdout`, so that notebooks show it.
fn print(py: Python<'_>, text: &str) -> PyResult<()> {
    if !text.is_empty() {
        let out = py.import("sys")?.getattr("stdout")?;
        if !out.is_none() {
            out.call_method1("write", (text,))?;
        }
    }
    Ok(())
}

#[pymethods]
impl Function {
    #[pyo3(signature = (*arguments, stream = None, grid = None, block = None))]
    fn __call__<'py>(
        &self,
        arguments: &Bound<'py, PyTuple>,
        stream: Option<usize>,
        grid: Option<Vec<u64>>,
        block: Option<Vec<u64>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = arguments.py();
        let arguments = &with_sizes(arguments, &self.function, self.fixed, Sizes { grid, block })?;
        let stream = native_stream(stream.unwrap_or(0));
        let held = self.hold_all(arguments, stream)?;
        let passed: Vec<_> = held.iter().map(Held::argument).collect();
        // SAFETY: the views are of memory that is held. As with any native code, Python's user answers
        // for the program, the stream, and what other threads do to the arrays.
        let outcome = py.detach(|| unsafe { self.function.call_on(stream, &passed) });

        // Our own tensors are read and freed on the streams that made them.
        for tensor in arguments.iter().filter_map(|given| given.cast_into::<Tensor>().ok()) {
            // SAFETY: as above.
            let ordered = unsafe { tensor.get().buffer.follow(stream) };
            if outcome.is_ok() {
                ordered.map_err(|error| errors::of_call(py, &error))?;
            }
        }
        match outcome {
            Ok(Returned { results, printed, .. }) => {
                print(py, &printed).and_then(|()| self.results(py, results))
            }
            Err(error) => print(py, error.printed()).and(Err(errors::of_call(py, &error))),
        }
    }

    /// Calls it in the simulator, and gives what the warps did in place of the results. The arrays must be
    /// on the host. Profiled calls have globals of their own.
    #[pyo3(signature = (*arguments, grid = None, block = None))]
    fn profile<'py>(
        &self,
        arguments: &Bound<'py, PyTuple>,
        grid: Option<Vec<u64>>,
        block: Option<Vec<u64>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = arguments.py();
        let arguments = &with_sizes(arguments, &self.function, self.fixed, Sizes { grid, block })?;
        let profiled = self.profiled.get_or_try_init(py, || {
            let runner = self.runner.clone().device(Device::Simulator).profile(true);
            self.source.with_module(py, |module| runner.compile(module))
        })?;
        let held = self.hold_all(arguments, 0)?;
        let passed: Vec<_> = held.iter().map(Held::argument).collect();
        // SAFETY: the views are of memory that is held, and the simulator checks the program.
        match py.detach(|| unsafe { profiled.call(&passed) }) {
            Ok(Returned { profile, printed, .. }) => {
                print(py, &printed)?;
                profile::to_python(py, &profile.expect("the function is compiled for a profile"))
            }
            Err(error) => print(py, error.printed()).and(Err(errors::of_call(py, &error))),
        }
    }

    /// A copy of an array where this function's kernels run, so that calls need not copy it again.
    fn to_device(&self, array: &Bound<'_, PyAny>) -> PyResult<Tensor> {
        let py = array.py();
        let refuse = |problem: &str| {
            errors::of_argument(py, format!("to_device takes an array on the host: {problem}"))
        };
        let Lent { view, dtype, _keeper } = match Lent::of(array, self.device, 0) {
            Ok(lent) if lent.view.memory == Memory::Host => lent,
            Ok(_) => return Err(refuse("it is on a GPU")),
            Err(Misfit::Problem(problem)) => return Err(refuse(&problem)),
            Err(Misfit::Raised(error)) => return Err(error),
        };
        // SAFETY: the view is of host memory that is held.
        let buffer = py.detach(|| self.function.upload(&unsafe { view.to_array() }?));
        Ok(Tensor::new(buffer.map_err(|error| errors::of_call(py, &error))?, dtype, self.device))
    }

    /// Each kernel's launch, ranges, barriers and memory, and the reasons for them.
    fn explain(&self, py: Python<'_>) -> PyResult<String> {
        self.source
            .with_module(py, |module| Ok(warpbound::explain::explain(module, &self.options)?.to_string()))
    }

    /// Its name in the module.
    #[getter]
    fn name(&self) -> &str {
        &self.function.signature().name
    }

    /// The chip that it is compiled for.
    #[getter]
    fn chip(&self) -> &str {
        self.options.target().chip()
    }

    /// "sim", "cuda" or "hip".
    #[getter]
    fn device(&self) -> &str {
        name_of(self.device)
    }

    /// The module's kernels as PTX or AMD assembly.
    #[getter]
    fn code(&self, py: Python<'_>) -> PyResult<String> {
        Ok(String::from_utf8_lossy(&self.compiled(py)?.code).into_owned())
    }

    /// How to launch the kernels of `code`.
    #[getter]
    fn manifest<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        py.import("json")?.call_method1("loads", (self.compiled(py)?.manifest.to_json(),))
    }

    /// What compiling it had to say.
    #[getter]
    fn warnings<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        errors::diagnostics(py, self.function.warnings())
    }

    fn __repr__(&self) -> String {
        format!("<warpbound.Function {} for {} on {}>", self.function, self.chip(), self.device())
    }
}
