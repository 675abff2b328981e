//! Serves the vendors' math libraries from the host's.

use super::{
    Instrumenter,
    ir::{Type, UNNAMED, Value, llvm},
};
use llvm_sys::LLVMTypeKind::*;
use std::ffi::CString;

/// C's functions of one, two and three floats.
const FUNCTIONS: [&str; 3] = [
    "acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp10 exp2 expm1 fabs floor lgamma log \
     log10 log1p log2 nearbyint rint round roundeven rsqrt sin sinh sqrt tan tanh tgamma trunc",
    "atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder",
    "fma",
];

/// The C function, for doubles, that `name` stands for.
fn c_name(name: &str, arity: usize) -> Option<&'static str> {
    let base = match name.strip_prefix("__ocml_") {
        Some(rest) => rest.rsplit_once('_')?.0,
        None => name.trim_start_matches("__nv_").trim_start_matches("fast_"),
    };
    let mut known = FUNCTIONS.get(arity.checked_sub(1)?)?.split_whitespace();
    known.find(|&known| known == base || Some(known) == base.strip_suffix('f'))
}

fn is_integer_power(name: &str) -> bool {
    name.starts_with("__nv_powi") || name.starts_with("__ocml_pown_")
}

fn is_integer(value: Value) -> bool {
    value.ty().kind() == LLVMIntegerTypeKind
}

impl Instrumenter<'_> {
    /// Replaces a call if it is one of a known math function.
    pub fn visit_math(&mut self, call: Value, name: &str) -> bool {
        let (ty, arguments) = (call.ty(), call.arguments());
        let (wide, suffix) = match ty.kind() {
            LLVMDoubleTypeKind => (ty, ""),
            LLVMFloatTypeKind | LLVMHalfTypeKind => (Type(llvm!(LLVMFloatTypeInContext(self.context))), "f"),
            _ => return false,
        };
        let base = match arguments[..] {
            [x, n] if is_integer_power(name) && x.ty() == ty && is_integer(n) => Some("pow"),
            _ => c_name(name, arguments.len()).filter(|_| arguments.iter().all(|each| each.ty() == ty)),
        };
        let Some(base) = base else { return false };
        // Only a double holds every 32-bit exponent.
        let (wide, suffix) = if is_integer_power(name) {
            (Type(llvm!(LLVMDoubleTypeInContext(self.context))), "")
        } else {
            (wide, suffix)
        };
        let convert = |value: Value, ty: Type| match is_integer(value) {
            true => Value(llvm!(LLVMBuildSIToFP(self.builder, value.0, ty.0, UNNAMED))),
            false => Value(llvm!(LLVMBuildFPCast(self.builder, value.0, ty.0, UNNAMED))),
        };
        let arguments: Vec<_> = arguments.into_iter().map(|argument| convert(argument, wide)).collect();
        let symbol = CString::new(base.replace("rsqrt", "sqrt") + suffix).unwrap_or_default();
        let signature = wide.function(&vec![wide; arguments.len()]);
        let function =
            llvm!(LLVMGetOrInsertFunction(self.module, symbol.as_ptr(), symbol.count_bytes(), signature.0));
        if Value(function).is_defined() {
            return false;
        }
        let mut result = self.call(Value(function), wide, &arguments);
        if base == "rsqrt" {
            result = Value(llvm!(LLVMBuildFDiv(self.builder, LLVMConstReal(wide.0, 1.0), result.0, UNNAMED)));
        }
        call.replace_with(Some(convert(result, ty)));
        true
    }
}
