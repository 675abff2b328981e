//! Turns a `func.func` into an `llvm.func`.

use super::{
    body::move_body,
    convention::{Convention, Memrefs},
};
use warpbound_ir::{Builder, Diagnostic, Op, Signature, Type};
use warpbound_ops::{Dialect, Typed, attrs, func, llvm, prelude::*};

/// The attributes of a `func.func` that only stock's lowering honours.
const SPECIAL_ATTRS: &[&str] = &[
    attrs::gpu::KERNEL,
    attrs::llvm::EMIT_C_INTERFACE,
    attrs::llvm::BAREPTR,
    VARARGS,
    func::Func::ARG_ATTRS,
    func::Func::RES_ATTRS,
];

/// On a `func.func`: it is variadic.
const VARARGS: &str = "func.varargs";

/// Whether we can lower every op of the `func` dialect in a module.
pub fn can_lower_functions(device: Op<'_>, convention: Convention) -> bool {
    !device.any(|op| op.dialect() == Dialect::Func && !can_lower(op, convention))
}

fn can_lower(op: Op<'_>, convention: Convention) -> bool {
    let can_pass = |&ty: &Type<'_>| {
        let is_bare_pointer = convention.memrefs == Memrefs::Bare && ty.is_memref();
        convention.whole_type(ty).is_some() && !is_bare_pointer
    };
    match op.typed() {
        Typed::FuncFunc(function) => {
            let Signature { inputs, results } = signature(function);
            !SPECIAL_ATTRS.iter().any(|name| op.has(name)) && inputs.iter().chain(&results).all(can_pass)
        }
        Typed::FuncCall(_) | Typed::FuncReturn(_) => true,
        _ => false,
    }
}

/// Says on a function of any dialect who may call it, in words that last through either lowering:
/// a kernel gets the vendor's mark, and a private function internal linkage.
pub fn mark_linkage(function: Op<'_>, kernel_mark: &str) {
    let context = function.context();
    if function.is_kernel() && has_default_calling_convention(function) {
        function.set_attr(kernel_mark, context.unit());
    } else if let Some(function) = function.cast::<func::Func>()
        && function.sym_visibility() == Some("private")
        && !function.has(attrs::llvm::LINKAGE)
    {
        function.set_attr(attrs::llvm::LINKAGE, llvm::Linkage::Internal.to_attr(context));
    }
}

fn has_default_calling_convention(function: Op<'_>) -> bool {
    function.attr(llvm::Func::C_CONV).is_none_or(|attr| llvm::CConv::from_attr(attr) == Some(llvm::CConv::C))
}

/// Replaces a function whose calls and returns are lowered.
pub fn lower_function(old: func::Func<'_>, convention: Convention) -> Result<(), Diagnostic<'_>> {
    let Signature { inputs, results } = signature(old);
    let mut parameter_types = Vec::new();
    for input in inputs {
        parameter_types.push(convention.parameter_types(input, old.location())?);
    }
    let ty = old.context().llvm_function(&parameter_types.concat(), convention.returned_type(results));

    let mut kept = old.discardable_attrs();
    for attr in &mut kept {
        if attr.name == attrs::llvm::LINKAGE {
            attr.name = llvm::Func::LINKAGE;
        }
    }
    let function = llvm::Func::new(Builder::before(*old), old.sym_name(), ty)
        .attrs(kept)
        .sym_visibility(old.sym_visibility())
        .no_inline(old.no_inline())
        .build();
    if old.is_defined_function() {
        move_body(*old, function, &parameter_types).close();
    }
    old.erase();
    Ok(())
}

fn signature(function: func::Func<'_>) -> Signature<'_> {
    function.function_type().signature().expect("a verified function has a function type")
}
