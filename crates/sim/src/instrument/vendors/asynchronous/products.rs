//! Reads a `wgmma.mma_async`, which has no intrinsic.
//!
//! Its operands are the accumulator's registers, A, B, whether the accumulator is added, the signs of
//! float factors, and for factors of 16 bits in shared memory whether each is transposed.

use super::{
    ALWAYS, Action, AsyncCall, Operand, UNUSED,
    ptx::{Statement, Values},
};
use crate::tables::{Fragment, LeftFactor, Numbers, SharedFactor, WarpgroupProduct};
use warpbound_target::matrix::{
    Element, Shape,
    warpgroup::{self, CORE_ROWS, DEPTH_BITS, MOST_COLUMNS, Major, ROWS},
};

const REGISTER_BYTES: usize = 4;
/// How many hold an A that is in registers.
const REGISTERS_OF_A: usize = 4;

/// What the instruction's name says.
struct Name {
    shape: Shape,
    sums: Numbers,
    a: Numbers,
    b: Numbers,
    saturates: bool,
}

/// `predicate` gives what a token stands for as one. `offsets` is as for [`AsyncCall::read`].
pub fn read(
    statement: &Statement<'_>,
    values: &Values,
    predicate: &dyn Fn(&str) -> Option<Operand>,
    offsets: &[usize],
) -> Option<AsyncCall> {
    let Name { shape, sums, a, b, saturates } = Name::read(statement.opcode)?;
    let layout = warpgroup::accumulator(shape.n);
    let (accumulator, rest) = statement.operands.split_at_checked(sums.bytes_in(&layout) / REGISTER_BYTES)?;
    let is_result = |(position, &token): (usize, &&str)| token == format!("${position}");
    if accumulator.len() != values.results || !accumulator.iter().enumerate().all(is_result) {
        return None;
    }
    let c = Fragment::new(&layout, [shape.m, shape.n], sums, start_of(accumulator, values, offsets)?);
    let d = Fragment::new(&layout, [shape.m, shape.n], sums, *offsets.last()?);

    // A descriptor has twice the bytes of a register.
    let a_is_in_registers = rest.get(..REGISTERS_OF_A).and_then(|tokens| start_of(tokens, values, offsets));
    let (left, rest) = rest.split_at_checked(if a_is_in_registers.is_some() { REGISTERS_OF_A } else { 1 })?;
    let [right, adds, flags @ ..] = rest else { return None };
    let flags: Vec<_> = flags.iter().map(|token| values.operand(token)?.constant()).collect::<Option<_>>()?;
    let [sign_a, sign_b, transposes_a, transposes_b] = match (&flags[..], a.bits(), a_is_in_registers) {
        ([], ..) if sums == Numbers::Plain(Element::I32) => [1, 1, 0, 0],
        (&[sign_a, sign_b], 8 | 32, _) => [sign_a, sign_b, 0, 0],
        (&[sign_a, sign_b, of_b], 16, Some(_)) => [sign_a, sign_b, 0, of_b],
        (&[sign_a, sign_b, of_a, of_b], 16, None) => [sign_a, sign_b, of_a, of_b],
        _ => return None,
    };
    let shared = |numbers, sign: i64, transposes: i64| SharedFactor {
        numbers,
        major: if transposes == 0 { Major::K } else { Major::Outer },
        is_negated: sign < 0,
    };
    let (a, descriptor_a) = match (a_is_in_registers, a) {
        (Some(offset), Numbers::Plain(element) | Numbers::Unsigned(element)) => {
            let fragment = Fragment::new(&warpgroup::left_factor(element), [shape.m, shape.k], a, offset);
            (LeftFactor::Registers(Fragment { is_negated: sign_a < 0, ..fragment }), UNUSED)
        }
        _ => (LeftFactor::Shared(shared(a, sign_a, transposes_a)), values.operand(left[0])?),
    };
    let product = WarpgroupProduct { shape, a, b: shared(b, sign_b, transposes_b), c, d, saturates };
    let operands = vec![descriptor_a, values.operand(right)?, predicate(adds)?];
    Some(AsyncCall { action: Action::Product(product.into()), operands, guard: ALWAYS })
}

/// Where the first of these arguments is, if they are whole registers that follow each other.
fn start_of(tokens: &[&str], values: &Values, offsets: &[usize]) -> Option<usize> {
    let start = *offsets.get(values.position(tokens.first()?)?)?;
    for (index, token) in tokens.iter().enumerate() {
        let position = values.position(token)?;
        let expected = start + index * REGISTER_BYTES;
        if offsets.get(position..position + 2)? != [expected, expected + REGISTER_BYTES] {
            return None;
        }
    }
    Some(start)
}

impl Name {
    /// Such as `wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16`.
    fn read(opcode: &str) -> Option<Self> {
        let mut words: Vec<_> = opcode.strip_prefix("wgmma.mma_async.sync.aligned.")?.split('.').collect();
        let saturates = words.contains(&"satfinite");
        // The product of two bits is their `and`.
        words.retain(|word| !["satfinite", "and", "popc"].contains(word));
        let [shape, sums, a, b] = words[..] else { return None };
        let sizes: Vec<u32> = shape.split(['m', 'n', 'k']).filter_map(|size| size.parse().ok()).collect();
        let [m, n, k] = sizes[..] else { return None };
        let name = Self {
            shape: Shape::new(m, n, k),
            sums: sums_named(sums)?,
            a: factors_named(a)?,
            b: factors_named(b)?,
            saturates,
        };
        let has_columns = (1..=MOST_COLUMNS).contains(&n) && n.is_multiple_of(CORE_ROWS as u32);
        let has_depth = [name.a, name.b].iter().all(|factor| k == DEPTH_BITS / factor.bits());
        (m == ROWS && has_columns && has_depth).then_some(name)
    }
}

fn sums_named(word: &str) -> Option<Numbers> {
    Some(Numbers::Plain(match word {
        "f32" => Element::F32,
        "f16" => Element::F16,
        "s32" => Element::I32,
        _ => return None,
    }))
}

fn factors_named(word: &str) -> Option<Numbers> {
    Some(match word {
        "tf32" => Numbers::Plain(Element::Tf32),
        "f16" => Numbers::Plain(Element::F16),
        "bf16" => Numbers::Plain(Element::Bf16),
        "e4m3" => Numbers::Plain(Element::F8E4M3Fn),
        "e5m2" => Numbers::Plain(Element::F8E5M2),
        "s8" => Numbers::Plain(Element::I8),
        "u8" => Numbers::Unsigned(Element::I8),
        "b1" => Numbers::Unsigned(Element::I1),
        _ => return None,
    })
}
