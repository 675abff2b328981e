//! Types that no GPU computes with, or that are so large that LLVM would never finish.

use warpbound_ir::{Diagnostic, Value};

const MOST_VECTOR_ELEMENTS: i64 = 1 << 14;
const MOST_INTEGER_BITS: u32 = 4096;
const MOST_FLOAT_BITS: u32 = 64;

/// Refuses a value of such a type, at the place where it is defined.
pub fn check_type_of(value: Value<'_>) -> Result<(), Diagnostic<'_>> {
    let ty = value.ty();
    let refuse = |message: String| Err(value.location().error(message));
    if ty.is_scalable() {
        return refuse(format!("{ty} is scalable, but a GPU's vectors have a fixed size"));
    }
    if let Some(vector) = ty.vector() {
        let elements = vector.shape.into_iter().fold(1, i64::saturating_mul);
        if elements > MOST_VECTOR_ELEMENTS {
            return refuse(format!(
                "{ty} has {elements} elements, above the limit of {MOST_VECTOR_ELEMENTS}"
            ));
        }
    }
    if ty.scalar().int_bits() == Some(0) {
        return refuse("an integer must have at least one bit".into());
    }
    if let Some(bits) = ty.scalar().int_bits().filter(|&bits| bits > MOST_INTEGER_BITS) {
        return refuse(format!("an integer has {bits} bits, above the limit of {MOST_INTEGER_BITS}"));
    }
    if let Some(bits) = ty.scalar().float_bits().filter(|&bits| bits > MOST_FLOAT_BITS) {
        return refuse(format!("a float has {bits} bits, above the limit of {MOST_FLOAT_BITS}"));
    }
    Ok(())
}
