//! Where a run starts: the function or kernel, its signature, and the arguments for it.

mod argument;
mod choice;
mod overlap;
mod parameter;
mod results;

pub use argument::Argument;
pub use choice::choose;
pub use overlap::overlapping_arguments;
pub use parameter::MemRefType;
pub use results::Returned;

use crate::{
    abi::descriptor_fields,
    data::{Array, Placement},
    error::Error,
};
use melior::ir::Module;
use parameter::Parameter;
use warpbound_ir::{Op, Root, Signature, Type};
use warpbound_ops::{Typed, func, gpu, llvm, prelude::*};

/// Where a run starts: a host function, or a kernel that is launched once.
pub struct Entry {
    pub(crate) name: String,
    /// The `gpu.module` of a kernel.
    pub(crate) device_module: Option<String>,
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) results: Vec<Returned>,
}

/// An argument's value for a run.
#[derive(Clone)]
pub struct Bound {
    pub(crate) array: Array,
    pub(crate) passing: Passing,
}

/// How an argument is passed.
#[derive(Clone)]
pub enum Passing {
    Number,
    /// By the address of its elements.
    RowMajor,
    /// By the address of storage that has its elements in these places.
    Placed(Placement),
    /// By an address in an earlier argument, which is row-major as well.
    Within {
        owner: usize,
        first_byte: usize,
    },
}

impl Entry {
    /// The function or kernel of this name; otherwise the only public function that no other calls,
    /// `main`, or the only kernel. A private function becomes public, since it is called from outside.
    pub fn find(module: &mut Module<'_>, wanted: Option<&str>) -> Result<Self, Error> {
        Root::of(module).edit(|root| Self::read(choice::choose(root, wanted)?)).map_err(Error::Input)
    }

    /// Its symbol.
    pub fn name(&self) -> &str {
        &self.name
    }

    fn read(function: Op<'_>) -> Result<Self, String> {
        let name = function.symbol_name().unwrap_or_default().to_owned();
        let signature = signature_of(function);
        if function.is::<func::Func>() {
            function.remove_attr(func::Func::SYM_VISIBILITY);
        }
        let mut parameters = Vec::new();
        for &ty in &signature.inputs {
            parameters.push(read_parameter(function, ty).ok_or_else(|| {
                let advice = if ty.is_tensor() { "; offloading makes a tensor one" } else { "" };
                format!(
                    "'{name}' takes {ty}, but only numbers and strided memrefs of them can be passed{advice}"
                )
            })?);
        }
        let mut results = Vec::new();
        for &ty in &signature.results {
            results.push(Returned::of(ty).ok_or_else(|| {
                format!("'{name}' returns {ty}, but only numbers and strided memrefs of them can be returned")
            })?);
        }
        let device = function.parent().filter(|parent| parent.is::<gpu::Module>());
        let device_module = device.and_then(Op::symbol_name).map(str::to_owned);
        Ok(Self { name, device_module, parameters, results })
    }

    /// Gives each parameter its value. With no arguments, all are random.
    pub fn bind(&self, arguments: &[Argument], seed: u64) -> Result<Vec<Bound>, Error> {
        let all_random = vec![Argument::from(argument::RANDOM); self.parameters.len()];
        let arguments = if arguments.is_empty() { &all_random } else { arguments };
        let miscount = || self.miscount(arguments.len());

        // A lowered kernel takes a memref as a pointer and the other fields of its descriptor, so
        // one argument may serve several parameters.
        let spreads_memrefs = arguments.len() != self.parameters.len();
        let takes_pointers = self.parameters.iter().any(|parameter| matches!(parameter, Parameter::Pointer));
        if spreads_memrefs && !takes_pointers {
            return Err(miscount());
        }
        let mut random = fastrand::Rng::with_seed(seed);
        let mut bound = Vec::new();
        let mut served = 0;
        for (index, argument) in arguments.iter().enumerate() {
            let parameter = self.parameters.get(served).ok_or_else(miscount)?;
            let value = argument.bind(parameter, &bound, &mut random.fork()).map_err(|problem| {
                Error::Input(format!("argument {index} of '{}' is {parameter}: {problem}", self.name))
            })?;
            served += match parameter {
                Parameter::Pointer if spreads_memrefs => descriptor_fields(value.array.shape.len()),
                _ => 1,
            };
            bound.push(value);
        }
        if served != self.parameters.len() {
            return Err(miscount());
        }
        Ok(bound)
    }

    fn miscount(&self, given: usize) -> Error {
        let types: Vec<_> = self.parameters.iter().map(Parameter::to_string).collect();
        Error::Input(format!("{given} arguments are given, but '{}' takes ({})", self.name, types.join(", ")))
    }
}

fn signature_of(function: Op<'_>) -> Signature<'_> {
    let declared = match function.typed() {
        Typed::FuncFunc(function) => function.function_type().signature(),
        Typed::GpuFunc(function) => function.function_type().signature(),
        _ => None,
    };
    // What is left is a lowered kernel, which returns nothing.
    declared.unwrap_or_else(|| Signature {
        inputs: function.body().arguments().iter().map(|value| value.ty()).collect(),
        results: Vec::new(),
    })
}

/// Only a lowered kernel may take pointers.
fn read_parameter(function: Op<'_>, ty: Type<'_>) -> Option<Parameter> {
    match Parameter::of(ty)? {
        Parameter::Pointer if !function.is::<llvm::Func>() => None,
        parameter => Some(parameter),
    }
}
