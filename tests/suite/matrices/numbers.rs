//! The types of matrices' elements, by their names in MLIR.

/// The sizes of a float's fields, and the bias of its exponent.
struct Format {
    exponent_bits: u32,
    fraction_bits: u32,
    bias: i32,
}

fn format_of(ty: &str) -> Option<Format> {
    let (exponent_bits, fraction_bits, bias) = match ty {
        "f64" => (11, 52, 1023),
        "f32" => (8, 23, 127),
        "f16" => (5, 10, 15),
        "bf16" => (8, 7, 127),
        "f8E4M3FN" => (4, 3, 7),
        "f8E5M2" => (5, 2, 15),
        "f8E4M3FNUZ" => (4, 3, 8),
        "f8E5M2FNUZ" => (5, 2, 16),
        "f6E2M3FN" => (2, 3, 1),
        "f6E3M2FN" => (3, 2, 3),
        "f4E2M1FN" => (2, 1, 1),
        _ => return None,
    };
    Some(Format { exponent_bits, fraction_bits, bias })
}

pub fn bits_of(ty: &str) -> usize {
    match format_of(ty) {
        Some(format) => (1 + format.exponent_bits + format.fraction_bits) as usize,
        None => ty.trim_start_matches(['u', 'i']).parse().expect("an integer type"),
    }
}

/// A value whose sums of products every accumulator holds exactly.
pub fn random(ty: &str, rng: &mut fastrand::Rng) -> f64 {
    if format_of(ty).is_some() {
        return [0.0, 0.5, 1.0, 1.5, 2.0, -0.5, -1.0, -1.5, -2.0][rng.usize(..9)];
    }
    let count = 1 << bits_of(ty).min(8);
    f64::from(rng.i32(0..count) - if ty.starts_with('u') { 0 } else { count / 2 })
}

/// The bits of a value, which the type must hold exactly.
pub fn encode(ty: &str, value: f64) -> u64 {
    let Some(Format { exponent_bits, fraction_bits, bias }) = format_of(ty) else {
        return value as i64 as u64 & (u64::MAX >> (64 - bits_of(ty)));
    };
    if value == 0.0 {
        return 0;
    }
    let exponent = (value.abs().log2().floor() as i32).max(1 - bias);
    let significand = value.abs() * 2f64.powi(fraction_bits as i32 - exponent);
    assert_eq!(significand.fract(), 0.0, "{ty} cannot hold {value}");
    // A leading one carries into the exponent, which is thus right for subnormal values too.
    let magnitude = (((exponent + bias - 1) as u64) << fraction_bits) + significand as u64;
    u64::from(value < 0.0) << (exponent_bits + fraction_bits) | magnitude
}

/// Values one after another, from the lowest bit.
pub fn pack(ty: &str, values: &[f64]) -> Vec<u8> {
    let bits = bits_of(ty);
    let mut bytes = vec![0; (values.len() * bits).div_ceil(8)];
    for (index, &value) in values.iter().enumerate() {
        for bit in (0..bits).filter(|bit| encode(ty, value) >> bit & 1 != 0) {
            bytes[(index * bits + bit) / 8] |= 1 << ((index * bits + bit) % 8);
        }
    }
    bytes
}
