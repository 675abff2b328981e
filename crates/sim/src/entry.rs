//! Chooses the function or kernel to run, and reads its signature.

use crate::{Argument, Array, Element, Error, results::Returned};
use melior::ir::Module;
use std::fmt;
use warpbound_ir::{DYNAMIC, Op, Root, Type};
use warpbound_ops::prelude::*;

pub enum Parameter {
    Scalar(Element),
    Buffer(Element, Vec<Option<usize>>),
    /// Of a lowered kernel: a bare pointer, or the first field of a memref.
    Pointer,
}

impl Parameter {
    fn of(ty: Type<'_>) -> Option<Self> {
        let element = |ty: Type<'_>| Element::named(&ty.to_string());
        let Some(memref) = ty.memref() else {
            return ty.pointer_space().map(|_| Self::Pointer).or_else(|| element(ty).map(Self::Scalar));
        };
        // Arrays are row-major, which the layout must allow.
        let ((strides, offset), mut dense) = (memref.old_strides()?, 1i64);
        for (&stride, &size) in strides.iter().zip(&memref.shape).rev() {
            (stride == DYNAMIC || stride == dense).then_some(())?;
            dense = if size == DYNAMIC || dense == DYNAMIC { DYNAMIC } else { dense.saturating_mul(size) };
        }
        let shape = memref.shape.iter().map(|&size| usize::try_from(size).ok()).collect();
        (offset == 0 || offset == DYNAMIC).then_some(Self::Buffer(element(memref.element)?, shape))
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(element) => write!(f, "{element}"),
            Self::Pointer => write!(f, "a pointer"),
            Self::Buffer(element, shape) => {
                let sizes = shape.iter().map(|size| size.map_or("?x".into(), |size| format!("{size}x")));
                write!(f, "memref<{}{element}>", sizes.collect::<String>())
            }
        }
    }
}

/// Where a run starts: a host function, or a kernel that is launched once.
pub struct Entry {
    pub(crate) name: String,
    /// The `gpu.module` of a kernel.
    pub(crate) device_module: Option<String>,
    parameters: Vec<Parameter>,
    pub(crate) results: Vec<Returned>,
}

/// An argument's value, and whether it is passed as a buffer.
pub type Bound = (Array, bool);

fn choose<'a>(root: Op<'a>, wanted: Option<&str>) -> Result<Op<'a>, String> {
    let is_defined = |op: &Op<'_>| op.region_count() > 0 && op.region(0).entry().is_some();
    let mut functions = root.body().ops();
    functions.retain(|op| op.name() == "func.func" && is_defined(op));
    let mut kernels: Vec<_> =
        root.device_modules().into_iter().flat_map(|device| device.body().ops()).collect();
    kernels.retain(|op| op.is_function() && op.is_kernel() && is_defined(op));
    let names =
        |ops: &[Op<'a>]| ops.iter().take(10).filter_map(|op| op.symbol_name()).collect::<Vec<_>>().join(", ");
    if let Some(wanted) = wanted {
        let all = [functions, kernels].concat();
        let found = all.iter().copied().find(|op| op.symbol_name() == Some(wanted));
        return found.ok_or_else(|| {
            format!("the module has no function or kernel '{wanted}'; it has: {}", names(&all))
        });
    }
    let called: Vec<_> = functions
        .iter()
        .flat_map(|&caller| {
            let callees = caller
                .find(|op| op.name() == "func.call")
                .into_iter()
                .filter_map(|call| call.attr("callee")?.symbol());
            callees.filter(move |&callee| Some(callee) != caller.symbol_name())
        })
        .collect();
    functions.retain(|op| op.string("sym_visibility") != Some("private"));
    if functions.len() > 1 {
        functions.retain(|op| op.symbol_name().is_some_and(|name| !called.contains(&name)));
    }
    let candidates = if functions.is_empty() { kernels } else { functions };
    match (&candidates[..], candidates.iter().find(|op| op.symbol_name() == Some("main"))) {
        ([only], _) | (_, Some(only)) => Ok(*only),
        ([], _) => Err("the module has no public function or kernel to run".into()),
        _ => Err(format!(
            "the module has {} possible entries, so name one of: {}",
            candidates.len(),
            names(&candidates)
        )),
    }
}

impl Entry {
    /// The function or kernel of this name; otherwise the only public function that no other calls,
    /// `main`, or the only kernel.
    pub fn find(module: &mut Module<'_>, wanted: Option<&str>) -> Result<Self, Error> {
        Root::of(module).edit(|root| Self::read(choose(root, wanted)?)).map_err(Error::Input)
    }

    fn read(function: Op<'_>) -> Result<Self, String> {
        let name = function.symbol_name().unwrap_or_default().to_owned();
        let signature = function.attr("function_type").and_then(|ty| ty.as_type()?.old_signature());
        let (inputs, results) = signature.unwrap_or_else(|| {
            (function.body().arguments().iter().map(|value| value.ty()).collect(), Vec::new())
        });
        let parameter = |&ty: &Type<'_>| {
            let parameter =
                Parameter::of(ty).filter(|_| function.name() == "llvm.func" || ty.pointer_space().is_none());
            parameter.ok_or_else(|| {
                format!("'{name}' takes {ty}, but only numbers and row-major memrefs of them can be passed")
            })
        };
        let result = |(position, ty): (usize, &Type<'_>)| {
            Returned::of(function, position, *ty).ok_or_else(|| {
                format!("'{name}' returns {ty}, but only numbers, its arguments and memrefs of static shape can be returned")
            })
        };
        let device = function.parent().filter(|parent| parent.name() == "gpu.module");
        Ok(Self {
            device_module: device.and_then(Op::symbol_name).map(str::to_owned),
            parameters: inputs.iter().map(parameter).collect::<Result<_, _>>()?,
            results: results.iter().enumerate().map(result).collect::<Result<_, _>>()?,
            name,
        })
    }

    /// Gives each parameter its value. With no arguments, all are random.
    pub fn bind(&self, arguments: &[Argument], seed: u64) -> Result<Vec<Bound>, Error> {
        let all_random = vec![Argument::from("_"); self.parameters.len()];
        let arguments = if arguments.is_empty() { &all_random } else { arguments };
        let (name, mut parameters, mut bound) = (&self.name, self.parameters.iter(), Vec::new());
        let miscount = || {
            let types = self.parameters.iter().map(Parameter::to_string).collect::<Vec<_>>().join(", ");
            Error::Input(format!("{} arguments are given, but '{name}' takes ({types})", arguments.len()))
        };
        let is_flattened = self.parameters.iter().any(|parameter| matches!(parameter, Parameter::Pointer));
        if arguments.len() != self.parameters.len() && !is_flattened {
            return Err(miscount());
        }
        let mut random = fastrand::Rng::with_seed(seed);
        for (index, argument) in arguments.iter().enumerate() {
            let parameter = parameters.next().ok_or_else(miscount)?;
            let array = argument.bind(parameter, &mut random.fork()).map_err(|problem| {
                Error::Input(format!("argument {index} of '{name}' is {parameter}: {problem}"))
            })?;
            if matches!(parameter, Parameter::Pointer) && arguments.len() != self.parameters.len() {
                parameters.nth(1 + 2 * array.shape.len()).ok_or_else(miscount)?;
            }
            bound.push((array, !matches!(parameter, Parameter::Scalar(_))));
        }
        parameters.next().map_or(Ok(bound), |_| Err(miscount()))
    }
}
