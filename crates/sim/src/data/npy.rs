//! NumPy's `.npy` files.

use super::{
    array::{Array, ArrayError, byte_count},
    element::Element,
};
use npyz::{DType, NpyHeader, Order};

/// How a file of version 1.0 begins. The length of its header follows, as a `u16`.
const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";
/// The header is padded so that the data starts at a multiple of this.
const DATA_ALIGNMENT: usize = 64;

/// The marks of byte order, one of which comes before a type's code.
const LITTLE_ENDIAN: char = '<';
const BIG_ENDIAN: char = '>';
const NO_BYTE_ORDER: char = '|';

/// NumPy has no bf16, and saves that of the `ml_dtypes` package as two opaque bytes.
fn code_of(element: Element) -> &'static str {
    match element {
        Element::I1 => "b1",
        Element::I8 => "i1",
        Element::I16 => "i2",
        Element::I32 => "i4",
        Element::I64 => "i8",
        Element::F16 => "f2",
        Element::BF16 => "V2",
        Element::F32 => "f4",
        Element::F64 => "f8",
        Element::ComplexF32 => "c8",
        Element::ComplexF64 => "c16",
    }
}

/// The element of a type such as `<f4`.
fn element_of(description: &str) -> Result<Element, ArrayError> {
    let code = description.get(1..);
    let element = Element::ALL.into_iter().find(|&element| Some(code_of(element)) == code);
    element.ok_or_else(|| {
        ArrayError(format!("the .npy type '{description}' is no boolean, integer or float of up to 64 bits, nor a complex of such floats"))
    })
}

impl Array {
    /// Reads the contents of a `.npy` file, in either byte order and either order of dimensions.
    pub fn from_npy(mut file: &[u8]) -> Result<Self, ArrayError> {
        let header = NpyHeader::from_reader(&mut file)
            .map_err(|error| ArrayError(format!("not a .npy file: {error}")))?;
        let description = match header.dtype() {
            // Unsigned integers are read bit for bit.
            DType::Plain(plain) => plain.to_string().replace('u', "i"),
            other => other.descr(),
        };
        let element = element_of(&description)?;
        let shape: Vec<_> = header.shape().iter().map(|&size| size as usize).collect();
        let length = file.len().min(byte_count(element, &shape)?);
        let data = &file[..length];

        let mut array = Self::from_bytes(element, &shape, data.to_vec())?;
        if header.order() == Order::Fortran {
            array.fill_from_column_major(data);
        }
        if description.starts_with(BIG_ENDIAN) {
            for bytes in array.bytes.chunks_exact_mut(element.part().size()) {
                bytes.reverse();
            }
        }
        Ok(array)
    }

    fn fill_from_column_major(&mut self, data: &[u8]) {
        let element_bytes = self.element.size();
        for (position, bytes) in self.bytes.chunks_exact_mut(element_bytes).enumerate() {
            // The two positions have the same digits, in opposite orders.
            let mut rest = position;
            let mut source = 0;
            for size in self.shape.iter().rev() {
                source = source * size + rest % size;
                rest /= size;
            }
            bytes.copy_from_slice(&data[source * element_bytes..][..element_bytes]);
        }
    }

    /// The contents of a `.npy` file. Integers are written as signed.
    pub fn to_npy(&self) -> Vec<u8> {
        let header = self.npy_header();
        let header_length = (header.len() as u16).to_le_bytes();
        [MAGIC, &header_length, header.as_bytes(), &self.bytes].concat()
    }

    fn npy_header(&self) -> String {
        let code = code_of(self.element);
        let is_opaque = self.element.size() == 1 || self.element == Element::BF16;
        let order = if is_opaque { NO_BYTE_ORDER } else { LITTLE_ENDIAN };
        let shape: String = self.shape.iter().map(|size| format!("{size}, ")).collect();
        let fields = format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({shape}), }}");

        let framing = MAGIC.len() + size_of::<u16>() + "\n".len();
        let width = (framing + fields.len()).next_multiple_of(DATA_ALIGNMENT) - framing;
        format!("{fields:width$}\n")
    }
}
