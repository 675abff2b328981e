//! Which op computes an operator or a function for each type.

use super::{
    Operand, Scalar, Value,
    operand::{Input, Number},
    scalar::Class::{self, *},
    site::{Outcome, Site, mistake},
    value::Made,
};
use warpbound_ops::{
    OpKind::{self, *},
    arith::{self, CmpFPredicate, CmpIPredicate},
};

/// Something that is computed from operands of one type, and has that type.
#[derive(Clone, Copy)]
pub(super) struct Rule {
    /// As the caller wrote it.
    name: &'static str,
    /// Its op, for the types that have it.
    op: fn(Class) -> Option<OpKind>,
}

/// Each row has a rule's name and its op for each pattern of [`Class`].
macro_rules! rules {
    ($($rule:ident $name:literal { $($class:pat => $op:ident),* })*) => {$(
        pub(super) const $rule: Rule = Rule {
            name: $name,
            op: |class| match class {
                $($class => Some($op),)*
                _ => None,
            },
        };
    )*};
}

rules! {
    ADD "+" { Signed | Unsigned => ArithAddi, Float => ArithAddf }
    SUB "-" { Signed | Unsigned => ArithSubi, Float => ArithSubf }
    MUL "*" { Signed | Unsigned => ArithMuli, Float => ArithMulf }
    DIV "/" { Signed => ArithDivsi, Unsigned => ArithDivui, Float => ArithDivf }
    REM "%" { Signed => ArithRemsi, Unsigned => ArithRemui, Float => ArithRemf }
    AND "&" { Boolean | Signed | Unsigned => ArithAndi }
    OR "|" { Boolean | Signed | Unsigned => ArithOri }
    XOR "^" { Boolean | Signed | Unsigned => ArithXori }
    SHL "<<" { Signed | Unsigned => ArithShli }
    SHR ">>" { Signed => ArithShrsi, Unsigned => ArithShrui }
    MIN "min" { Signed => ArithMinsi, Unsigned => ArithMinui, Float => ArithMinnumf }
    MAX "max" { Signed => ArithMaxsi, Unsigned => ArithMaxui, Float => ArithMaxnumf }
    DIV_CEIL "div_ceil" { Signed => ArithCeildivsi, Unsigned => ArithCeildivui }
    POWF "powf" { Float => MathPowf }
    MUL_ADD "mul_add" { Float => MathFma }
    ABS "abs" { Signed => MathAbsi, Float => MathAbsf }
    COUNT_ONES "count_ones" { Signed | Unsigned => MathCtpop }
    SQRT "sqrt" { Float => MathSqrt }
    EXP "exp" { Float => MathExp }
    LN "ln" { Float => MathLog }
    SIN "sin" { Float => MathSin }
    COS "cos" { Float => MathCos }
    TANH "tanh" { Float => MathTanh }
    FLOOR "floor" { Float => MathFloor }
    CEIL "ceil" { Float => MathCeil }
}

/// A comparison's predicate for each class of types. Booleans are unsigned here, so `false` is the lesser.
#[derive(Clone, Copy)]
pub(super) struct Comparison {
    name: &'static str,
    signed: CmpIPredicate,
    unsigned: CmpIPredicate,
    float: CmpFPredicate,
}

macro_rules! comparisons {
    ($($comparison:ident $name:literal $signed:ident $unsigned:ident $float:ident)*) => {$(
        pub(super) const $comparison: Comparison = Comparison {
            name: $name,
            signed: CmpIPredicate::$signed,
            unsigned: CmpIPredicate::$unsigned,
            float: CmpFPredicate::$float,
        };
    )*};
}

comparisons! {
    EQ "eq" Eq Eq Oeq
    NE "ne" Ne Ne Une
    LT "lt" Slt Ult Olt
    LE "le" Sle Ule Ole
    GT "gt" Sgt Ugt Ogt
    GE "ge" Sge Uge Oge
}

impl<'b> Site<'b> {
    pub fn apply<const N: usize>(self, rule: Rule, operands: [Input<'b>; N]) -> Value<'b> {
        self.value(|site| site.by_rule(rule, &site.of_one_type(rule.name, operands)?))
    }

    pub fn add(self, left: Value<'b>, right: Value<'b>) -> Value<'b> {
        self.apply(ADD, [left.into_input(), right.into_input()])
    }

    /// As in Rust, the amount may be of any integer type.
    pub fn shift(self, rule: Rule, [bits, amount]: [Input<'b>; 2]) -> Value<'b> {
        let (Input::Value(bits), Input::Value(_)) = (bits, amount) else {
            return self.apply(rule, [bits, amount]);
        };
        self.value(|site| {
            let bits = site.any(bits)?;
            let Some(scalar) = bits.kind.number() else { return undefined(rule.name, bits) };
            site.by_rule(rule, &[bits, site.integer(amount, scalar, "the amount of a shift")?])
        })
    }

    pub fn compare(self, comparison: Comparison, operands: [Input<'b>; 2]) -> Value<'b> {
        self.value(|site| {
            let operands = site.of_one_type(comparison.name, operands)?;
            let Some(class) = class_of(operands[0]) else { return undefined(comparison.name, operands[0]) };
            let op = site.create(&operands, |at, operands| {
                let (boolean, left, right) = (at.context.int(1), operands[0], operands[1]);
                match class {
                    Float => arith::Cmpf::new(at, boolean, left, right, comparison.float).value(),
                    Signed => arith::Cmpi::new(at, boolean, left, right, comparison.signed).value(),
                    Unsigned | Boolean => {
                        arith::Cmpi::new(at, boolean, left, right, comparison.unsigned).value()
                    }
                };
            });
            site.result_of(op, site.kind(Scalar::Bool))
        })
    }

    pub fn negate(self, value: Value<'b>) -> Outcome<Made<'b>> {
        let made = self.any(value)?;
        match class_of(made) {
            Some(Float) => self.compute(ArithNegf, &[made], made.kind),
            Some(Signed) => self.by_rule(SUB, &[self.constant(Number::Integer(0), made.kind, "zero")?, made]),
            _ => undefined("-", made),
        }
    }

    pub fn invert(self, value: Value<'b>) -> Outcome<Made<'b>> {
        let made = self.any(value)?;
        let all_ones = match made.kind.number().map(|scalar| (scalar.class(), scalar.bits())) {
            Some((Boolean, _)) => Number::Boolean(true),
            Some((Signed, _)) => Number::Integer(-1),
            Some((Unsigned, bits)) => Number::Integer((1 << bits) - 1),
            _ => return undefined("!", made),
        };
        self.by_rule(XOR, &[made, self.constant(all_ones, made.kind, "a mask")?])
    }

    fn of_one_type<const N: usize>(self, name: &str, operands: [Input<'b>; N]) -> Outcome<[Made<'b>; N]> {
        let checked = self.check_all(&operands)?;
        self.alike(std::array::from_fn(|position| checked[position]), &format!("an operand of `{name}`"))
    }

    fn by_rule(self, rule: Rule, operands: &[Made<'b>]) -> Outcome<Made<'b>> {
        match class_of(operands[0]).and_then(rule.op) {
            Some(op) => self.compute(op, operands, operands[0].kind),
            None => undefined(rule.name, operands[0]),
        }
    }
}

fn class_of(made: Made<'_>) -> Option<Class> {
    made.kind.number().map(Scalar::class)
}

fn undefined<T>(name: &str, operand: Made<'_>) -> Outcome<T> {
    mistake!("`{name}` is not defined for {}", operand.kind)
}
