//! Serves the vendors' math libraries from the host's.

use super::{
    instrumenter::Instrumenter,
    ir::{Type, Value},
};
use llvm_sys::LLVMTypeKind::{LLVMDoubleTypeKind, LLVMFloatTypeKind, LLVMHalfTypeKind};

/// C's functions of one, two and three doubles.
const UNARY: &str = "acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp10 exp2 expm1 fabs \
    floor lgamma log log10 log1p log2 nearbyint rint round roundeven sin sinh sqrt tan tanh tgamma trunc";
const BINARY: &str = "atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder";
const TERNARY: &str = "fma";

/// What C adds to a name for the function of floats.
const FLOAT_SUFFIX: &str = "f";

/// What a vendor's function computes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Formula {
    /// What C's function of this name does.
    Plain(&'static str),
    /// One over the square root, which not every C library has.
    InverseRoot,
    /// A float to the power of an integer.
    IntegerPower,
}

impl Formula {
    /// The formula of a call that gives a float of type `ty`.
    fn of(name: &str, ty: Type, arguments: &[Value]) -> Option<Self> {
        if let [base, exponent] = arguments
            && (name.starts_with("__nv_powi") || name.starts_with("__ocml_pown_"))
        {
            return (base.ty() == ty && exponent.ty().is_integer()).then_some(Self::IntegerPower);
        }
        if arguments.iter().any(|argument| argument.ty() != ty) {
            return None;
        }
        let stem = stem_of(name)?;
        let is_meant = |known: &str| stem == known || stem.strip_suffix(FLOAT_SUFFIX) == Some(known);
        let candidates = match arguments.len() {
            1 if is_meant("rsqrt") => return Some(Self::InverseRoot),
            1 => UNARY,
            2 => BINARY,
            3 => TERNARY,
            _ => return None,
        };
        candidates.split_whitespace().find(|known| is_meant(known)).map(Self::Plain)
    }

    /// The C function, for doubles, that does the work.
    fn c_name(self) -> &'static str {
        match self {
            Self::Plain(name) => name,
            Self::InverseRoot => "sqrt",
            Self::IntegerPower => "pow",
        }
    }
}

/// `sin` of `__ocml_sin_f32`, and `sinf` of `__nv_fast_sinf` or of `sinf` itself.
fn stem_of(name: &str) -> Option<&str> {
    let Some(typed) = name.strip_prefix("__ocml_") else {
        return Some(name.trim_start_matches("__nv_").trim_start_matches("fast_"));
    };
    let (stem, _type) = typed.rsplit_once('_')?;
    Some(stem)
}

/// Whether a function is math of a vendor's library that only computes its result.
pub fn is_library_math(function: Value) -> bool {
    let name = function.name();
    let result = function.value_type().result();
    is_of_a_vendor(&name) && Formula::of(&name, result, &function.parameters()).is_some()
}

fn is_of_a_vendor(name: &str) -> bool {
    name.starts_with("__nv_") || name.starts_with("__ocml_")
}

impl Instrumenter<'_> {
    /// Replaces a call if it is one of a known math function, and says whether it is.
    pub fn try_math_call(&mut self, call: Value, name: &str) -> bool {
        // A GPU has no C library.
        if !self.side.is_host() && !is_of_a_vendor(name) {
            return false;
        }
        let ty = call.ty();
        if !matches!(ty.kind(), LLVMHalfTypeKind | LLVMFloatTypeKind | LLVMDoubleTypeKind) {
            return false;
        }
        let arguments = call.arguments();
        let Some(formula) = Formula::of(name, ty, &arguments) else { return false };

        // Halves are computed as floats. Only a double holds every 32-bit exponent.
        let needs_double = ty.kind() == LLVMDoubleTypeKind || formula == Formula::IntegerPower;
        let wide = if needs_double { self.module.double() } else { self.module.float() };
        let suffix = if needs_double { "" } else { FLOAT_SUFFIX };
        let signature = wide.function(&vec![wide; arguments.len()]);
        let function = self.module.function_named(&format!("{}{suffix}", formula.c_name()), signature);

        let widened: Vec<_> =
            arguments.iter().map(|&argument| self.builder.to_float(argument, wide)).collect();
        let mut result = self.builder.call(function, wide, &widened);
        if formula == Formula::InverseRoot {
            result = self.builder.fdiv(Value::real(wide, 1.0), result);
        }
        call.replace_with(self.builder.to_float(result, ty));
        true
    }
}
