//! Arithmetic that stock's conversion lacks or gets wrong, in terms of plain `arith`. Each
//! expansion works on vectors too.

use warpbound_ir::{Builder, Op, Type, Value};
use warpbound_ops::{Predicate, prelude::*};

// `arith`'s rounding modes.
const TO_NEAREST_EVEN: i64 = 0;
const DOWNWARD: i64 = 1;
const UPWARD: i64 = 2;
const TOWARD_ZERO: i64 = 3;

// `arith.cmpf`'s ordered predicates.
const EQUAL: i64 = 1;
const GREATER: i64 = 2;
const LESS: i64 = 4;

pub fn handles(op: Op<'_>) -> bool {
    match op.name() {
        "math.ipowi" => true,
        // On AMD stock picks an intrinsic that is inexact for `f32` and fails for `f64`.
        "math.sincos" => true,
        // The vendors' libraries take 32 bits, and stock would pass them any width.
        "math.fpowi" => op.operand(1).ty().scalar().int_bits() != Some(32),
        // Both back ends ignore the mode that stock passes on.
        "arith.truncf" => op.has("roundingmode"),
        _ => is_wrong_on_cpu_too(op),
    }
}

/// Stock's expansion of a clamp swaps its bounds, and its carry leaves `index` in an LLVM type.
pub fn is_wrong_on_cpu_too(op: Op<'_>) -> bool {
    op.name() == "math.clampf"
        || (op.name() == "arith.addui_extended" && op.result(0).ty().scalar().is_index())
}

pub fn expand(op: Op<'_>) {
    let at = Builder::before(op);
    let result = match op.name() {
        "math.sincos" => {
            let part = |name| at.op(name, &op.operands()).optional("fastmath", op.attr("fastmath"));
            return op
                .replace_with(&["math.sin", "math.cos"].map(|name| part(name).value(op.result(0).ty())));
        }
        "arith.addui_extended" => {
            let sum = at.old_binary("arith.addi", op.operand(0), op.operand(1));
            let wraps = compare(at, "arith.cmpi", Predicate::Ult as i64, sum, op.operand(0));
            return op.replace_with(&[sum, wraps]);
        }
        "math.clampf" => at.old_binary(
            "arith.maximumf",
            at.old_binary("arith.minimumf", op.operand(0), op.operand(2)),
            op.operand(1),
        ),
        "math.ipowi" => integer_power(at, op.operand(0), op.operand(1)),
        "math.fpowi" => float_power(at, op.operand(0), op.operand(1)),
        _ => round(at, op.operand(0), op.result(0).ty(), op.int("roundingmode").unwrap_or(TO_NEAREST_EVEN)),
    };
    op.replace_with(&[result]);
}

/// `element`, or a vector of it in the shape of `like`.
pub fn shaped<'a>(like: Type<'a>, element: Type<'a>) -> Type<'a> {
    like.old_vector().map_or(element, |(shape, _)| {
        let sizes: String = shape.iter().map(|size| format!("{size}x")).collect();
        like.context().parse_type(&format!("vector<{sizes}{element}>"))
    })
}

pub fn splat<'a>(at: Builder<'a>, ty: Type<'a>, number: i64) -> Value<'a> {
    let scalar = match ty.scalar() {
        float if float.float_bits().is_some() => {
            let value = at.context.parse_attr(&format!("{number}.0 : {float}"));
            at.op("arith.constant", &[]).attr("value", value).value(float)
        }
        integer => at.int(integer, number),
    };
    at.old_cast("vector.broadcast", scalar, ty)
}

fn compare<'a>(at: Builder<'a>, name: &str, predicate: i64, a: Value<'a>, b: Value<'a>) -> Value<'a> {
    at.op(name, &[a, b]).attr("predicate", at.context.i64(predicate)).value(shaped(a.ty(), at.context.int(1)))
}

fn is<'a>(at: Builder<'a>, value: Value<'a>, predicate: Predicate, number: i64) -> Value<'a> {
    compare(at, "arith.cmpi", predicate as i64, value, splat(at, value.ty(), number))
}

/// `base` to the magnitude of `exponent`, by squaring once for each of its bits.
fn raise<'a>(at: Builder<'a>, multiply: &str, base: Value<'a>, exponent: Value<'a>) -> Value<'a> {
    let (ty, bits) = (exponent.ty(), exponent.ty().scalar().int_bits().unwrap_or(64));
    let negated = at.old_binary("arith.subi", splat(at, ty, 0), exponent);
    let magnitude = at.select(is(at, exponent, Predicate::Slt, 0), negated, exponent);
    let (one, start) = (splat(at, ty, 1), [splat(at, base.ty(), 1), base, magnitude]);

    let bounds = [0, bits.into(), 1].map(|bound| at.index(bound));
    let types = start.map(Value::ty);
    let turns = at.op("scf.for", &[bounds, start].concat()).results(types).regions(1).build();
    let body = turns.region(0).add_block();
    body.add_argument(at.context.index(), at.location);
    let ([product, square, rest], at) =
        (types.map(|ty| body.add_argument(ty, at.location)), Builder::at_end(body, at.location));
    let is_odd = is(at, at.old_binary("arith.andi", rest, one), Predicate::Ne, 0);
    let next = [
        at.select(is_odd, at.old_binary(multiply, product, square), product),
        at.old_binary(multiply, square, square),
        at.old_binary("arith.shrui", rest, one),
    ];
    at.op("scf.yield", &next).build();
    turns.result(0)
}

fn integer_power<'a>(at: Builder<'a>, base: Value<'a>, exponent: Value<'a>) -> Value<'a> {
    // Under a negative exponent, only 1 and -1 leave more than a fraction.
    let is_unit = at.old_binary("arith.ori", is(at, base, Predicate::Eq, 1), is(at, base, Predicate::Eq, -1));
    let is_whole = at.old_binary("arith.ori", is_unit, is(at, exponent, Predicate::Sge, 0));
    at.select(is_whole, raise(at, "arith.muli", base, exponent), splat(at, base.ty(), 0))
}

fn float_power<'a>(at: Builder<'a>, base: Value<'a>, exponent: Value<'a>) -> Value<'a> {
    // A half's small powers have inverses that it cannot hold.
    let is_half = base.ty().scalar().float_bits() < Some(32);
    let ty = if is_half { shaped(base.ty(), at.context.parse_type("f32")) } else { base.ty() };
    let power = raise(at, "arith.mulf", at.old_cast("arith.extf", base, ty), exponent);
    let inverse = at.old_binary("arith.divf", splat(at, ty, 1), power);
    at.old_cast("arith.truncf", at.select(is(at, exponent, Predicate::Slt, 0), inverse, power), base.ty())
}

/// Rounds to the nearest, and then steps to the neighbour if the mode wants that. Neighbouring
/// floats of one sign have neighbouring bits, up to infinity.
fn round<'a>(at: Builder<'a>, wide: Value<'a>, ty: Type<'a>, mode: i64) -> Value<'a> {
    let nearest = at.old_cast("arith.truncf", wide, ty);
    if mode == TO_NEAREST_EVEN {
        return nearest;
    }
    let holds = |a, predicate, b| compare(at, "arith.cmpf", predicate, a, b);
    let magnitude = |value: Value<'a>| at.op("math.absf", &[value]).value(value.ty());
    let integer = shaped(ty, at.context.int(ty.scalar().float_bits().unwrap_or(32)));
    let widened =
        |bits| magnitude(at.old_cast("arith.extf", at.old_cast("arith.bitcast", bits, ty), wide.ty()));
    let step =
        |name, bits, condition| at.old_binary(name, bits, at.old_cast("arith.extui", condition, integer));

    let (exact, bits) = (magnitude(wide), at.old_cast("arith.bitcast", nearest, integer));
    let inner = step("arith.subi", bits, holds(widened(bits), GREATER, exact));
    let outer = step("arith.addi", bits, holds(widened(bits), LESS, exact));
    let chosen = match mode {
        TOWARD_ZERO => inner,
        UPWARD => at.select(holds(wide, GREATER, splat(at, wide.ty(), 0)), outer, inner),
        DOWNWARD => at.select(holds(wide, LESS, splat(at, wide.ty(), 0)), outer, inner),
        // To the nearest, with ties away from zero.
        _ => {
            let below = at.old_binary("arith.subf", exact, widened(inner));
            let above = at.old_binary("arith.subf", widened(outer), exact);
            at.select(holds(below, EQUAL, above), outer, bits)
        }
    };
    at.old_cast("arith.bitcast", chosen, ty)
}
