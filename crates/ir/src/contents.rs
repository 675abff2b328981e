//! The bytes of constants.

use crate::{
    Attr, Op, Type,
    ffi::{call, printed},
};

/// How the printer starts the resources that follow an op, and the digits of one.
const RESOURCES: &str = "{-#";
const DIGITS: &str = "\"0x";
/// The first bytes of a printed resource hold its alignment.
const ALIGNMENT_BYTES: usize = 4;

impl Attr<'_> {
    /// The little-endian bytes of a float, or of the elements of a `dense<...>`, as LLVM lays them out.
    /// If all elements are the same, only one is given.
    pub fn contents(self) -> Option<Vec<u8>> {
        if call!(mlirAttributeIsAFloat(self.raw)) {
            let no_encoding = call!(mlirAttributeGetNull());
            let element = call!(mlirAttributeGetType(self.raw));
            let tensor = call!(mlirRankedTensorTypeGet(1, &1, element, no_encoding));
            return Self::expect(call!(mlirDenseElementsAttrSplatGet(tensor, self.raw))).contents();
        }
        if !call!(mlirAttributeIsADenseElements(self.raw)) {
            return None;
        }
        let shaped = call!(mlirAttributeGetType(self.raw));
        let element = Type::expect(call!(mlirShapedTypeGetElementType(shaped)));
        let mut count = call!(mlirElementsAttrGetNumElements(self.raw)) as usize;
        if call!(mlirDenseElementsAttrIsSplat(self.raw)) {
            count = count.min(1);
        }
        // MLIR packs booleans, and does not pad other odd widths as LLVM does.
        let part = element.complex_part().unwrap_or(element);
        match part.scalar_bits()? {
            _ if count == 0 => Some(Vec::new()),
            1 if part == element => {
                let get = |position| call!(mlirDenseElementsAttrGetBoolValue(self.raw, position)).into();
                Some((0..count as isize).map(get).collect())
            }
            bits if bits > 1 && u64::from(bits.div_ceil(8)) == part.layout()?.bytes => {
                let length = count * element.layout()?.bytes as usize;
                let start = call!(mlirDenseElementsAttrGetRawData(self.raw)).cast::<u8>();
                // SAFETY: the context holds that many elements there, each of whole bytes.
                Some(unsafe { std::slice::from_raw_parts(start, length) }.to_vec())
            }
            _ => None,
        }
    }
}

impl Op<'_> {
    /// The bytes of the `dense_resource` that this op alone refers to, unless they were elided.
    ///
    /// The C API reads only some types of resource, but it prints any after an op that has no parent.
    pub fn resource_contents(self) -> Option<Vec<u8>> {
        let alone = call!(mlirOperationClone(self.raw));
        let text = printed(|sink, data| call!(mlirOperationPrint(alone, sink, data)));
        call!(mlirOperationDestroy(alone));

        let (_, resources) = text.rsplit_once(RESOURCES)?;
        let (digits, _) = resources.rsplit_once(DIGITS)?.1.split_once('"')?;
        let byte = |position: usize| u8::from_str_radix(digits.get(2 * position..2 * position + 2)?, 16).ok();
        (ALIGNMENT_BYTES..digits.len() / 2).map(byte).collect()
    }
}
