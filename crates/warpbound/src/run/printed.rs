//! Compares what host code has printed in two runs.

use super::{Mismatch, Output, Reference};

/// What floats may differ by, unless the user says: that of an `f32`, since text tells no type.
const DEFAULT_TOLERANCE: f64 = 1e-5;
/// What printing six digits may add to that.
const ROUNDING: f64 = 1e-5;

/// The first word that differs, other than an address.
pub fn first_mismatch(
    actual: &str,
    expected: &str,
    tolerance: Option<f64>,
    reference: Reference,
) -> Option<Mismatch> {
    let tolerance = tolerance.unwrap_or(DEFAULT_TOLERANCE) + ROUNDING;
    let mut actual = words(actual);
    let mut expected = words(expected);
    loop {
        let (ours, theirs) = (actual.next(), expected.next());
        let line = ours.or(theirs)?.line;
        if !ours.zip(theirs).is_some_and(|(ours, theirs)| agree(ours.text, theirs.text, tolerance)) {
            let [actual, expected] =
                [ours, theirs].map(|word| word.map_or("nothing", |word| word.text).to_owned());
            return Some(Mismatch {
                output: Output::Printed,
                index: vec![line],
                actual,
                expected,
                reference,
            });
        }
    }
}

#[derive(Clone, Copy)]
struct Word<'t> {
    text: &'t str,
    /// From 1.
    line: usize,
}

fn words(text: &str) -> impl Iterator<Item = Word<'_>> {
    text.lines().zip(1..).flat_map(|(whole, line)| {
        let parts = whole.split([' ', ',', '[', ']', '(', ')']).filter(|part| !part.is_empty());
        parts.map(move |text| Word { text, line })
    })
}

fn agree(ours: &str, theirs: &str, tolerance: f64) -> bool {
    if ours == theirs || (ours.starts_with("0x") && theirs.starts_with("0x")) {
        return true;
    }
    if [ours, theirs].into_iter().any(is_long_integer) {
        return false;
    }
    let (Ok(ours), Ok(theirs)) = (ours.parse::<f64>(), theirs.parse::<f64>()) else { return false };
    let difference = (ours - theirs).abs();
    (ours.is_nan() && theirs.is_nan())
        || (difference.is_finite() && difference <= tolerance * ours.abs().max(theirs.abs()).max(1.0))
}

/// No float is printed like this.
fn is_long_integer(word: &str) -> bool {
    word.parse::<i128>().is_ok_and(|number| number.unsigned_abs() >= 1_000_000)
}
