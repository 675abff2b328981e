//! A function that is compiled once, and called any number of times.

mod argument;
mod buffer;
mod checks;
mod error;

pub use argument::{Argument, Memory, View};
pub use buffer::Buffer;
pub use error::{Error, ErrorKind};

use crate::{Native, Signature, Type, frame::Frame};
use argument::Given;
use buffer::Origin;
use smallvec::{SmallVec, smallvec};
use std::{fmt, sync::Arc};
use warpbound_ir::captured::Diagnostic;
use warpbound_runtime::{
    self as runtime, Queue, Side,
    native::{Convention, Process, Request},
};
use warpbound_sim::{Array, Element, Executable, Passed, Profile, Settings};

/// A frame, which is on the stack if it is small.
type Words = SmallVec<[u64; 64]>;

/// A compiled function. Threads may call it at the same time.
///
/// It displays as its name and type.
pub struct Function {
    signature: Signature,
    frame: Frame,
    code: Code,
    warnings: Vec<Diagnostic>,
}

enum Code {
    Simulated { executable: Box<Executable>, settings: Settings },
    Native(Arc<Native>),
}

/// What a call gives.
#[derive(Debug)]
#[non_exhaustive]
pub struct Returned {
    /// The function's results.
    pub results: Vec<Value>,
    /// What host code printed, and kernels in the simulator. On a GPU, the driver prints for them.
    pub printed: String,
    /// What the simulated warps did, if the function is compiled for a profile.
    pub profile: Option<Profile>,
}

/// One result.
#[derive(Debug)]
#[non_exhaustive]
pub enum Value {
    /// A number, as an array with no dimensions.
    Number(Array),
    /// A memref or a tensor. It is on a GPU if an argument is, and shares no memory with any.
    Buffer(Buffer),
}

impl Value {
    /// A copy of it on the host.
    pub fn to_array(&self) -> Result<Array, Error> {
        match self {
            Self::Number(number) => Ok(number.clone()),
            Self::Buffer(buffer) => buffer.to_array(),
        }
    }
}

impl Function {
    /// Why a function cannot be one of these, if it cannot.
    #[doc(hidden)]
    pub fn objection_to(signature: &Signature) -> Option<String> {
        let is_foreign = |ty: &&Type| matches!(ty, Type::Unranked(_)) || ty.item().number.is_none();
        let ty = signature.parameters.iter().chain(&signature.results).find(is_foreign)?;
        Some(format!(
            "'{}' has the type {ty}, but only numbers and ranked memrefs of them can be passed",
            signature.name
        ))
    }

    #[doc(hidden)]
    pub fn simulated(
        signature: Signature,
        executable: Executable,
        settings: Settings,
        warnings: Vec<Diagnostic>,
    ) -> Self {
        let code = Code::Simulated { executable: Box::new(executable), settings };
        Self { frame: Frame::of(&signature), signature, code, warnings }
    }

    #[doc(hidden)]
    pub fn native(signature: Signature, native: Native, warnings: Vec<Diagnostic>) -> Self {
        Self { frame: Frame::of(&signature), signature, code: Code::Native(Arc::new(native)), warnings }
    }

    #[doc(hidden)]
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// What compiling it had to say.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// A copy of an array where this function's kernels run: on the current GPU, or for the simulator
    /// on the host.
    pub fn upload(&self, array: &Array) -> Result<Buffer, Error> {
        match &self.code {
            Code::Simulated { .. } => Buffer::on_host(array),
            Code::Native(native) => Buffer::on_gpu(array, native),
        }
    }

    /// Calls it on the default stream. Host memory is up to date when it returns; work on a GPU's
    /// memory may go on.
    ///
    /// # Safety
    /// Each [`View`] must describe live memory, which nothing else changes during the call, or reads if
    /// the function may write it. And unless the function is for the simulator, nothing checks its
    /// accesses: it must keep to the bounds of its memrefs, as C code must.
    pub unsafe fn call(&self, arguments: &[Argument<'_>]) -> Result<Returned, Error> {
        // SAFETY: the caller's promise.
        unsafe { self.call_on(0, arguments) }
    }

    /// As [`Self::call`], on a `CUstream` or a `hipStream_t`. The simulator ignores it.
    ///
    /// # Safety
    /// As for [`Self::call`], and the stream must live as long as the results that are on a GPU.
    pub unsafe fn call_on(&self, stream: usize, arguments: &[Argument<'_>]) -> Result<Returned, Error> {
        // SAFETY: the caller's promise.
        unsafe {
            let mut words = self.fill_frame(arguments)?;
            let ordinal = self.gpu_of(arguments)?;
            match &self.code {
                Code::Simulated { executable, settings } => self.simulate(executable, settings, &words),
                Code::Native(native) => self.run(native, Queue { stream, ordinal }, arguments, &mut words),
            }
        }
    }

    /// The error for an argument that does not fit.
    #[doc(hidden)]
    pub fn refuse(&self, index: usize, problem: &str) -> Error {
        let Signature { name, parameters, .. } = &self.signature;
        Error::argument(format!("argument {index} of '{name}' is {}: {problem}", parameters[index]))
    }

    /// Refuses a wrong number of arguments.
    #[doc(hidden)]
    pub fn check_count(&self, count: usize) -> Result<(), Error> {
        let wanted = self.signature.parameters.len();
        if count == wanted {
            return Ok(());
        }
        let noun = if wanted == 1 { "argument" } else { "arguments" };
        Err(Error::argument(format!("{self} takes {wanted} {noun}, but is given {count}")))
    }

    unsafe fn fill_frame(&self, arguments: &[Argument<'_>]) -> Result<Words, Error> {
        self.check_count(arguments.len())?;
        let mut words = smallvec![0; self.frame.words];
        for (index, argument) in arguments.iter().enumerate() {
            let place = &mut words[self.frame.parameters[index].clone()];
            let ty = &self.signature.parameters[index];
            let as_bytes = match (&argument.given, ty) {
                (Given::View(view), Type::Buffer(_)) if self.signature.takes_bytes => {
                    Some(Given::View(view.as_bytes().map_err(|problem| self.refuse(index, problem))?))
                }
                _ => None,
            };
            let given = as_bytes.as_ref().unwrap_or(&argument.given);
            // SAFETY: the promise of `call`.
            let written = unsafe { checks::write(given, ty, self.signature.lendings[index], place) };
            written.map_err(|problem| self.refuse(index, &problem))?;
        }
        Ok(words)
    }

    /// The one GPU that has arguments, if any does.
    fn gpu_of(&self, arguments: &[Argument<'_>]) -> Result<Option<u32>, Error> {
        let mut found = None;
        for (index, argument) in arguments.iter().enumerate() {
            let Given::View(View { memory: Memory::Gpu(ordinal), .. }) = argument.given else { continue };
            if let Code::Simulated { .. } = self.code {
                return Err(
                    self.refuse(index, "it is on a GPU, but the function is compiled for the simulator")
                );
            }
            let first = *found.get_or_insert(ordinal);
            if first != ordinal {
                return Err(self.refuse(
                    index,
                    &format!("it is on GPU {ordinal}, but an earlier one is on GPU {first}"),
                ));
            }
        }
        Ok(found)
    }

    unsafe fn simulate(
        &self,
        executable: &Executable,
        settings: &Settings,
        words: &[u64],
    ) -> Result<Returned, Error> {
        let mut passed = Vec::new();
        for (ty, place) in self.signature.parameters.iter().zip(&self.frame.parameters) {
            let words = &words[place.clone()];
            passed.push(match ty {
                Type::Value(_) => Passed::Number(bytes_of(words, element_of(ty))),
                _ => Passed::Buffer { descriptor: words.to_vec() },
            });
        }
        // SAFETY: the promise of `call`.
        let outcome = unsafe { executable.call(&passed, settings) }.map_err(Error::of_simulator)?;
        let value = |(ty, array): (&Type, Array)| match ty {
            Type::Value(_) => Ok(Value::Number(array)),
            _ => Buffer::on_host(&array).map(Value::Buffer),
        };
        let results =
            self.signature.results.iter().zip(outcome.results).map(value).collect::<Result<_, _>>()?;
        Ok(Returned { results, printed: outcome.printed, profile: outcome.profile })
    }

    unsafe fn run(
        &self,
        native: &Arc<Native>,
        queue: Queue,
        arguments: &[Argument<'_>],
        words: &mut [u64],
    ) -> Result<Returned, Error> {
        let side = |(argument, ty): (&Argument<'_>, &Type)| match (&argument.given, ty) {
            (Given::View(view), Type::Buffer(_)) => {
                Some(if view.memory == Memory::Host { Side::Host } else { Side::Device })
            }
            _ => None,
        };
        let sides: SmallVec<[Side; 16]> =
            arguments.iter().zip(&self.signature.parameters).filter_map(side).collect();
        let mut result_sides: SmallVec<[Side; 16]> = smallvec![Side::Host; native.buffers.results.len()];
        let mut request = Request {
            entry: native.entry,
            frame: words.as_mut_ptr(),
            sides: &sides,
            result_sides: &mut result_sides,
            queue,
            convention: Convention::Plain,
        };
        // SAFETY: the frame has been checked against the function, and the rest is the promise of `call`.
        let (outcome, printed) = unsafe {
            let mut process = Process::new(true);
            (native.buffers.call(&native.program, &mut process, &mut request), process.into_printed())
        };
        let ordinal = match outcome {
            Ok(ordinal) => ordinal,
            Err(error) => return Err(Error::of_runtime(error).after_printing(printed)),
        };

        let queue = Queue { ordinal: Some(ordinal), ..queue };
        let mut sides = result_sides.into_iter();
        let value = |(ty, place): (&Type, &std::ops::Range<usize>)| {
            let words = &words[place.clone()];
            let element = element_of(ty);
            if let Type::Value(_) = ty {
                let number = Array::from_bytes(element, &[], bytes_of(words, element));
                return Value::Number(number.expect("the entry has widened a boolean"));
            }
            let origin =
                (sides.next() == Some(Side::Device)).then(|| Origin { native: native.clone(), queue });
            let memory = if origin.is_some() { Memory::Gpu(ordinal) } else { Memory::Host };
            // SAFETY: by the plain convention, each result is an allocation of its own.
            Value::Buffer(unsafe { Buffer::own(view_of(words, element, memory), words[0], origin) })
        };
        Ok(Returned {
            results: self.signature.results.iter().zip(&self.frame.results).map(value).collect(),
            printed,
            profile: None,
        })
    }
}

fn element_of(ty: &Type) -> Element {
    ty.item().number.expect("any other type has been objected to").element
}

fn bytes_of(words: &[u64], element: Element) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).take(element.size()).collect()
}

fn view_of(descriptor: &[u64], element: Element, memory: Memory) -> View {
    let view = runtime::View { descriptor, element_bytes: element.size() as u64 };
    View {
        element,
        memory,
        address: view.origin(),
        shape: view.sizes().iter().map(|&size| size as usize).collect(),
        strides: view.strides().iter().map(|&stride| stride as i64).collect(),
        is_writable: true,
    }
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.signature.fmt(f)
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Function({self})")
    }
}
