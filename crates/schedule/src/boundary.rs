//! What a function on tensors promises its callers.
//!
//! It leaves its arguments unchanged and keeps none of them, and each result is a buffer that the
//! caller alone holds.

use rustc_hash::{FxHashMap, FxHashSet};
use warpbound_ir::{Builder, DYNAMIC, Failed, NamedAttr, Op, Type, Use, Value};
use warpbound_ops::{attrs, func, memref, prelude::*};

/// On a `memref.alloc` or a `memref.copy`, while a module is offloaded: it was there before, and is not ours
/// to free or to change.
pub(crate) const USERS_OWN: &str = "wb.users_own";

/// Where the tensors were in the signatures of a module's defined functions. It outlasts bufferizing.
pub(crate) struct Boundaries {
    by_name: FxHashMap<String, Boundary>,
}

/// Positions of tensors.
struct Boundary {
    parameters: Vec<usize>,
    results: Vec<usize>,
}

fn functions(module: Op<'_>) -> Vec<func::Func<'_>> {
    let defined = module.body().ops().into_iter().filter(|op| op.is_defined_function());
    defined.filter_map(|op| op.cast()).collect()
}

fn tensor_positions(types: &[Type<'_>]) -> Vec<usize> {
    (0..types.len()).filter(|&position| types[position].is_tensor()).collect()
}

impl Boundaries {
    /// Reads a module that still has its tensors, and tells bufferization not to write to arguments.
    pub fn declare(module: Op<'_>) -> Result<Self, Failed> {
        let mut by_name = FxHashMap::default();
        for function in functions(module) {
            let signature = function.function_type().signature().expect("a function's type");
            if let Some(ty) = signature.results.iter().find(|ty| ty.is_tensor() && ty.tensor().is_none()) {
                return Err(function
                    .error(format!("a result of {ty} has no row-major buffer to go in"))
                    .emit());
            }
            let boundary = Boundary {
                parameters: tensor_positions(&signature.inputs),
                results: tensor_positions(&signature.results),
            };
            forbid_writing(function, &boundary.parameters);
            by_name.insert(function.sym_name().to_owned(), boundary);
        }
        Ok(Self { by_name })
    }

    /// Copies each result of a bufferized module that may be an argument, a constant or another result.
    pub fn make_results_fresh(&self, module: Op<'_>) {
        for function in functions(module) {
            let Some(boundary) = self.by_name.get(function.sym_name()) else { continue };
            for end in function.find_all::<func::Return>() {
                let operands = end.operands_uses();
                let mut returned = FxHashSet::default();
                for operand in boundary.results.iter().map(|&position| operands[position]) {
                    let storage = operand.value().viewed();
                    if self.is_fresh(storage) && !returned.contains(&storage) {
                        returned.insert(storage);
                    } else {
                        operand.set(copy_of(Builder::before(*end), operand.value()));
                    }
                }
            }
        }
    }

    /// Whether a buffer holds a tensor's elements, and belongs to the function that it is a value of.
    pub fn is_fresh(&self, buffer: Value<'_>) -> bool {
        let Some(producer) = buffer.producer() else { return false };
        match self.of_callee(producer) {
            Some(callee) => callee.results.contains(&buffer.position()),
            None => producer.is::<memref::Alloc>() && !producer.has(USERS_OWN),
        }
    }

    /// Whether this is an argument that was a tensor, which the callee only reads.
    pub fn is_only_read(&self, argument: Use<'_>) -> bool {
        self.of_callee(argument.user).is_some_and(|callee| callee.parameters.contains(&argument.position))
    }

    fn of_callee(&self, op: Op<'_>) -> Option<&Boundary> {
        self.by_name.get(op.cast::<func::Call>()?.callee())
    }
}

fn forbid_writing(function: func::Func<'_>, parameters: &[usize]) {
    if parameters.is_empty() {
        return;
    }
    let context = function.context();
    let written = function.arg_attrs().map(|list| list.items()).unwrap_or_default();
    let mut all = Vec::new();
    for position in 0..function.untyped().body().arguments().len() {
        let mut entries = written.get(position).map(|attrs| attrs.entries()).unwrap_or_default();
        if parameters.contains(&position) {
            entries.retain(|entry| entry.name != attrs::bufferization::WRITABLE);
            entries.push(NamedAttr { name: attrs::bufferization::WRITABLE, value: context.bool(false) });
        }
        all.push(context.dictionary(&entries));
    }
    function.set_arg_attrs(context.array(&all));
}

fn copy_of<'a>(at: Builder<'a>, buffer: Value<'a>) -> Value<'a> {
    let ty = buffer.ty().memref().expect("the buffer of a ranked tensor");
    let mut sizes = Vec::new();
    for dimension in (0..ty.shape.len()).filter(|&dimension| ty.shape[dimension] == DYNAMIC) {
        sizes.push(at.size_of(buffer, dimension));
    }
    let copy = memref::Alloc::new(at, ty.ty).dynamic_sizes(&sizes).value();
    memref::Copy::new(at, buffer, copy).build();
    copy
}
