//! NumPy's `.npy` files.

use crate::{Array, ArrayError, Element, array::byte_count};
use npyz::{DType, NpyHeader, Order};

/// NumPy has no bf16, and saves that of the `ml_dtypes` package as two opaque bytes.
const CODES: [(Element, &str); 9] = [
    (Element::I1, "b1"),
    (Element::I8, "i1"),
    (Element::I16, "i2"),
    (Element::I32, "i4"),
    (Element::I64, "i8"),
    (Element::F16, "f2"),
    (Element::BF16, "V2"),
    (Element::F32, "f4"),
    (Element::F64, "f8"),
];

impl Array {
    /// Reads the contents of a `.npy` file, in either byte order and either order of dimensions.
    pub fn from_npy(mut file: &[u8]) -> Result<Self, ArrayError> {
        let header = NpyHeader::from_reader(&mut file)
            .map_err(|error| ArrayError(format!("not a .npy file: {error}")))?;
        let code = match header.dtype() {
            DType::Plain(code) => code.to_string().replace('u', "i"),
            other => other.descr(),
        };
        let Some(&(element, _)) = CODES.iter().find(|(_, known)| code.get(1..) == Some(known)) else {
            return Err(ArrayError(format!(
                "the .npy type '{code}' is no boolean, integer or float of up to 64 bits"
            )));
        };
        let shape: Vec<_> = header.shape().iter().map(|&size| size as usize).collect();
        let mut array =
            Self::from_bytes(element, &shape, file[..file.len().min(byte_count(element, &shape)?)].to_vec())?;
        if header.order() == Order::Fortran {
            for (mut rest, bytes) in array.bytes.chunks_exact_mut(element.size()).enumerate() {
                let mut from = 0;
                for size in shape.iter().rev() {
                    (from, rest) = (from * size + rest % size, rest / size);
                }
                bytes.copy_from_slice(&file[from * element.size()..][..element.size()]);
            }
        }
        if code.starts_with('>') {
            array.bytes.chunks_exact_mut(element.size()).for_each(<[u8]>::reverse);
        }
        Ok(array)
    }

    /// The contents of a `.npy` file. Integers are written as signed.
    pub fn to_npy(&self) -> Vec<u8> {
        const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";
        let code = CODES.iter().find(|(element, _)| *element == self.element).map_or("", |(_, code)| code);
        let order = if self.element.size() == 1 || self.element == Element::BF16 { '|' } else { '<' };
        let shape: String = self.shape.iter().map(|size| format!("{size}, ")).collect();
        let header = format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({shape}), }}");
        let width = (MAGIC.len() + 3 + header.len()).next_multiple_of(64) - MAGIC.len() - 3;
        let header = format!("{header:width$}\n");
        [MAGIC, &(header.len() as u16).to_le_bytes(), header.as_bytes(), &self.bytes].concat()
    }
}
