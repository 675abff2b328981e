//! How each float type lays a number out in its bits.

use warpbound_ir::{Context, Type};

/// A sign, then an exponent, then a fraction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Format {
    /// The type, as MLIR spells it.
    name: &'static str,
    /// The width of the exponent.
    exponent_bits: i64,
    /// The width of the fraction, which leaves out a normal number's leading one.
    pub fraction_bits: i64,
    /// The exponent of 1.0.
    pub bias: i64,
    /// Which codes are no finite number.
    pub specials: Specials,
}

/// The ways in which a format spells infinities and NaNs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Specials {
    /// The highest exponent is an infinity if the fraction is zero, and else a NaN.
    Ieee,
    /// The highest magnitude is a NaN, and there is no infinity.
    HighestIsNan,
    /// What would be -0.0 is the only NaN, and there is no infinity.
    MinusZeroIsNan,
    /// Every code is finite.
    AllFinite,
    /// As [`Self::HighestIsNan`], with no sign, fraction or zero: each other code is a power of two.
    PowersOfTwo,
}

/// The floats that LLVM has no type for. Stock keeps them in integers.
const SMALL: [Format; 11] = [
    Format::new("f8E5M2", 5, 2, 15, Specials::Ieee),
    Format::new("f8E4M3", 4, 3, 7, Specials::Ieee),
    Format::new("f8E3M4", 3, 4, 3, Specials::Ieee),
    Format::new("f8E4M3FN", 4, 3, 7, Specials::HighestIsNan),
    Format::new("f8E5M2FNUZ", 5, 2, 16, Specials::MinusZeroIsNan),
    Format::new("f8E4M3FNUZ", 4, 3, 8, Specials::MinusZeroIsNan),
    Format::new("f8E4M3B11FNUZ", 4, 3, 11, Specials::MinusZeroIsNan),
    Format::new("f8E8M0FNU", 8, 0, 127, Specials::PowersOfTwo),
    Format::new("f6E2M3FN", 2, 3, 1, Specials::AllFinite),
    Format::new("f6E3M2FN", 3, 2, 3, Specials::AllFinite),
    Format::new("f4E2M1FN", 2, 1, 1, Specials::AllFinite),
];

impl Format {
    /// That of `f16`.
    const HALF: Self = Self::new("f16", 5, 10, 15, Specials::Ieee);
    /// That of `bf16`.
    pub const BFLOAT: Self = Self::new("bf16", 8, 7, 127, Specials::Ieee);
    /// That of `f32`.
    pub const SINGLE: Self = Self::new("f32", 8, 23, 127, Specials::Ieee);
    /// That of `f64`.
    pub const DOUBLE: Self = Self::new("f64", 11, 52, 1023, Specials::Ieee);

    const fn new(
        name: &'static str,
        exponent_bits: i64,
        fraction_bits: i64,
        bias: i64,
        specials: Specials,
    ) -> Self {
        Self { name, exponent_bits, fraction_bits, bias, specials }
    }

    /// The format of a float, or of a vector of those.
    pub fn of(ty: Type<'_>) -> Option<Self> {
        let name = ty.scalar().to_string();
        let wide = [Self::HALF, Self::BFLOAT, Self::SINGLE, Self::DOUBLE];
        wide.into_iter().chain(SMALL).find(|format| format.name == name)
    }

    /// [`Self::of`], for floats of at most 8 bits only.
    pub fn of_small(ty: Type<'_>) -> Option<Self> {
        if ty.scalar().float_bits()? <= u8::BITS { Self::of(ty) } else { None }
    }

    /// [`Self::SINGLE`] if that holds every value of a float type or vector, and else [`Self::DOUBLE`].
    pub fn holding(ty: Type<'_>) -> Self {
        if ty.scalar().float_bits() > Some(u32::BITS) { Self::DOUBLE } else { Self::SINGLE }
    }

    /// The float type itself.
    pub fn float_type(self, context: Context<'_>) -> Type<'_> {
        context.parse_type(self.name)
    }

    /// The integer type of the same width.
    pub fn code_type(self, context: Context<'_>) -> Type<'_> {
        let sign_bits = i64::from(self.specials != Specials::PowersOfTwo);
        context.int((sign_bits + self.magnitude_bits()) as u32)
    }

    /// How many bits lie below the sign.
    pub fn magnitude_bits(self) -> i64 {
        self.exponent_bits + self.fraction_bits
    }

    /// The bit of the sign.
    pub fn sign(self) -> i64 {
        1 << self.magnitude_bits()
    }

    /// All bits below the sign.
    pub fn magnitude_mask(self) -> i64 {
        self.sign().wrapping_sub(1)
    }

    /// The lowest bit of the exponent, which is where a normal number's leading one would be.
    pub fn leading_one(self) -> i64 {
        1 << self.fraction_bits
    }

    /// The code of a normal power of two.
    pub fn power_of_two(self, exponent: i64) -> i64 {
        (exponent + self.bias) << self.fraction_bits
    }

    /// The code of the largest finite number.
    pub fn largest(self) -> i64 {
        match self.specials {
            Specials::Ieee => self.magnitude_mask() - self.leading_one(),
            Specials::HighestIsNan | Specials::PowersOfTwo => self.magnitude_mask() - 1,
            Specials::MinusZeroIsNan | Specials::AllFinite => self.magnitude_mask(),
        }
    }

    /// The code of infinity, or else of what stands in for it: a NaN, or failing that the largest number.
    pub fn infinity(self) -> i64 {
        if self.specials == Specials::AllFinite { self.largest() } else { self.largest() + 1 }
    }

    /// The code of a quiet NaN, or failing that of the largest number.
    pub fn nan(self) -> i64 {
        let quiet_bit = if self.specials == Specials::Ieee { self.leading_one() / 2 } else { 0 };
        self.infinity() | quiet_bit
    }
}
