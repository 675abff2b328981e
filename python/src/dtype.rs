//! The types of elements, as NumPy and DLPack know them.

use warpbound::run::Element;
use warpbound_call::{Number, Sign};

/// DLPack's `DLDataTypeCode`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Code {
    Int = 0,
    Unsigned = 1,
    Float = 2,
    Brain = 4,
    Complex = 5,
    Bool = 6,
}

/// A type that arrays and memrefs share.
#[derive(Clone, Copy)]
pub struct Dtype {
    /// NumPy's.
    pub name: &'static str,
    pub code: Code,
    pub element: Element,
}

const fn dtype(name: &'static str, code: Code, element: Element) -> Dtype {
    Dtype { name, code, element }
}

const ALL: [Dtype; 15] = [
    dtype("float32", Code::Float, Element::F32),
    dtype("float16", Code::Float, Element::F16),
    dtype("float64", Code::Float, Element::F64),
    dtype("bfloat16", Code::Brain, Element::BF16),
    dtype("bool", Code::Bool, Element::I1),
    dtype("int8", Code::Int, Element::I8),
    dtype("int16", Code::Int, Element::I16),
    dtype("int32", Code::Int, Element::I32),
    dtype("int64", Code::Int, Element::I64),
    dtype("uint8", Code::Unsigned, Element::I8),
    dtype("uint16", Code::Unsigned, Element::I16),
    dtype("uint32", Code::Unsigned, Element::I32),
    dtype("uint64", Code::Unsigned, Element::I64),
    dtype("complex64", Code::Complex, Element::ComplexF32),
    dtype("complex128", Code::Complex, Element::ComplexF64),
];

impl Dtype {
    pub fn named(name: &str) -> Option<Self> {
        ALL.iter().find(|dtype| dtype.name == name).copied()
    }

    pub fn of_dlpack(code: u8, bits: u8) -> Option<Self> {
        ALL.iter().find(|dtype| dtype.code as u8 == code && dtype.bits() == bits).copied()
    }

    /// An integer is signed unless its type says otherwise.
    pub fn of(number: Number) -> Self {
        let has_its_sign = |dtype: &Self| (dtype.code == Code::Unsigned) == (number.sign == Sign::Unsigned);
        let found = ALL.iter().find(|dtype| dtype.element == number.element && has_its_sign(dtype));
        // Only `ui1` has no row.
        found.copied().unwrap_or(dtype("bool", Code::Bool, Element::I1))
    }

    pub fn bits(self) -> u8 {
        (self.element.size() as u32 * u8::BITS) as u8
    }

    /// MLIR's plain integers have no sign, and so take either.
    pub fn suits(self, number: Number) -> bool {
        let contradicts =
            matches!((self.code, number.sign), (Code::Int, Sign::Unsigned) | (Code::Unsigned, Sign::Signed));
        self.element == number.element && !contradicts
    }
}
