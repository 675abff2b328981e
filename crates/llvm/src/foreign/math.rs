//! Gives the math of C's library and of LLVM's intrinsics a definition. A GPU has no C library, and the back ends refuse
//! most of those intrinsics or only approximate them.

use super::{
    Foreign,
    ir::{Builder, Type, Value},
    places,
};
use llvm_sys::{
    LLVMOpcode::{LLVMCall, LLVMFRem},
    LLVMTypeKind::{LLVMBFloatTypeKind, LLVMDoubleTypeKind, LLVMFloatTypeKind, LLVMHalfTypeKind},
};
use warpbound_target::{Target, Vendor};

/// The functions that both vendors' libraries have under C's names, with one operand and with two.
const UNARY: &str = "acos acosh asin asinh atan atanh cbrt cos cosh erf erfc exp exp10 exp2 expm1 lgamma log log10 \
    log1p log2 sin sinh tan tanh tgamma";
const BINARY: &str = "atan2 fdim fmod hypot nextafter pow remainder";

/// A float to the power of an `i32`, which only LLVM has.
const INTEGER_POWER: &str = "powi";

/// Who computes a function.
#[derive(Clone, Copy)]
enum Source {
    /// The vendor's library, by this name of C's.
    Library(&'static str),
    /// The intrinsic of this name, which every chip has.
    Intrinsic(&'static str),
}

impl Foreign {
    /// Replaces the math that `target` has no exact code for. A module that was written for its vendor keeps all that the
    /// back end takes, since the vendor's own fast functions are made of that.
    pub(super) fn define_math(&self, target: Target, is_portable: bool) {
        for instruction in self.module.instructions() {
            if let Some(source) = source_of(instruction, target.vendor(), is_portable) {
                self.replace_math(instruction, source, target.vendor());
            }
        }
    }

    /// The libraries take single numbers, and those of 16 bits are computed as floats.
    fn replace_math(&self, old: Value, source: Source, vendor: Vendor) {
        let at = Builder::before(old);
        let scalar = old.ty().scalar();
        let is_double = scalar.kind() == LLVMDoubleTypeKind;
        let wide = if is_double { scalar } else { self.module.float() };
        let name = function_name(source, is_double, vendor);
        let compute = |operands: Vec<Value>| {
            let widen =
                |operand: Value| if operand.ty() == scalar { at.cast_float(operand, wide) } else { operand };
            let arguments: Vec<_> = operands.into_iter().map(widen).collect();
            let types: Vec<_> = arguments.iter().map(|argument| argument.ty()).collect();
            let call = at.call(self.declare(&name, wide.function(&types)), &arguments);
            places::inherit(call, old);
            at.cast_float(call, scalar)
        };
        let operands = operands_of(old);
        let Some(length) = old.ty().length() else { return old.replace_with(compute(operands)) };
        let mut result = Value::poison(old.ty());
        for index in 0..length {
            let index = Value::integer(self.module.int(u32::BITS), index);
            let element = |&operand: &Value| {
                if operand.ty() == old.ty() { at.element(operand, index) } else { operand }
            };
            result = at.with_element(result, compute(operands.iter().map(element).collect()), index);
        }
        old.replace_with(result);
    }

    /// A copy that the module has of its own steps aside, since the optimizer may have fitted it to its callers.
    fn declare(&self, name: &str, ty: Type) -> Value {
        match self.module.function_named(name) {
            Some(own) if own.symbol().is_local() => own.rename(&format!("{name}_own")),
            Some(function) if function.value_type() == ty => return function,
            _ => {}
        }
        self.module.add_function(name, ty)
    }
}

/// Who should compute an instruction, if it is math that cannot stay.
fn source_of(instruction: Value, vendor: Vendor, is_portable: bool) -> Option<Source> {
    let kind = instruction.ty().scalar().kind();
    if !matches!(kind, LLVMHalfTypeKind | LLVMBFloatTypeKind | LLVMFloatTypeKind | LLVMDoubleTypeKind) {
        return None;
    }
    if instruction.is(LLVMFRem) {
        // NVIDIA's back end takes the remainder from a rounded quotient.
        let is_inexact = vendor == Vendor::Nvidia && !instruction.may_approximate();
        return (is_inexact || kind == LLVMBFloatTypeKind).then_some(Source::Library("fmod"));
    }
    let is_declared =
        |callee: &Value| instruction.is(LLVMCall) && callee.is_function() && !callee.is_defined();
    let name = instruction.callee().filter(is_declared)?.name();
    let operands = instruction.arguments();
    let Some(intrinsic) = name.strip_prefix("llvm.") else {
        let stem = match instruction.ty().kind() {
            LLVMFloatTypeKind => name.strip_suffix('f')?,
            LLVMDoubleTypeKind => &name,
            _ => return None,
        };
        let are_alike = operands.iter().all(|operand| operand.ty() == instruction.ty());
        return c_function(stem, operands.len()).filter(|_| are_alike);
    };

    let stem = intrinsic.split('.').next()?;
    let has_instructions = matches!(kind, LLVMHalfTypeKind | LLVMFloatTypeKind);
    let is_selected = match (vendor, stem) {
        (_, INTEGER_POWER) if operands[1].constant().is_some() => return None,
        (Vendor::Nvidia, "exp2") => true,
        (Vendor::Nvidia, "sin" | "cos") => instruction.may_approximate(),
        (Vendor::Amd, "exp" | "exp2" | "exp10" | "log" | "log2" | "log10") => true,
        // AMD's `powi` is not among these, since it is wrong for a negative base.
        (Vendor::Amd, "sin" | "cos" | "pow") => !is_portable || instruction.may_approximate(),
        _ => false,
    };
    if is_selected && has_instructions {
        return None;
    }
    if stem == INTEGER_POWER {
        return (operands[1].ty().int_bits() == Some(i32::BITS)).then_some(Source::Library(INTEGER_POWER));
    }
    c_function(stem, operands.len()).filter(|source| matches!(source, Source::Library(_)))
}

/// Who computes C's function of this name for doubles, if it takes so many operands.
fn c_function(name: &str, operands: usize) -> Option<Source> {
    let find = |names: &'static str| names.split_whitespace().find(|known| *known == name);
    match (name, operands) {
        (_, 1) => {
            let exact = find("ceil fabs floor nearbyint rint round roundeven sqrt trunc");
            exact.map(Source::Intrinsic).or_else(|| find(UNARY).map(Source::Library))
        }
        ("copysign", 2) => Some(Source::Intrinsic("copysign")),
        ("fmin", 2) => Some(Source::Intrinsic("minnum")),
        ("fmax", 2) => Some(Source::Intrinsic("maxnum")),
        (_, 2) => find(BINARY).map(Source::Library),
        ("fma", 3) => Some(Source::Intrinsic("fma")),
        _ => None,
    }
}

fn function_name(source: Source, is_double: bool, vendor: Vendor) -> String {
    let (ty, c_suffix) = if is_double { ("f64", "") } else { ("f32", "f") };
    match (source, vendor) {
        (Source::Intrinsic(name), _) => format!("llvm.{name}.{ty}"),
        (Source::Library(name), Vendor::Nvidia) => format!("__nv_{name}{c_suffix}"),
        (Source::Library(INTEGER_POWER), _) => format!("__ocml_pown_{ty}"),
        (Source::Library(name), _) => format!("__ocml_{name}_{ty}"),
    }
}

fn operands_of(instruction: Value) -> Vec<Value> {
    if instruction.is(LLVMCall) { instruction.arguments() } else { instruction.operands() }
}
