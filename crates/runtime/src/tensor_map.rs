//! Tensor maps, which tell NVIDIA's tensor memory accelerator how to cut a buffer into tiles.

use crate::{Error, ErrorKind, Result, View};

/// The size of a `CUtensorMap`.
pub const TENSOR_MAP_BYTES: usize = 128;

/// The limits of `cuTensorMapEncodeTiled`.
const MOST_SIZE: u64 = 1 << 32;
const STRIDE_LIMIT: u64 = 1 << 40;
const MOST_BOX_SIZE: u64 = 256;
/// The address, the strides and a row of a tile are multiples of this.
const GRAIN_BYTES: u64 = 16;

/// The type of a tensor's elements, with its number as a `CUtensorMapDataType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum DataType {
    U8,
    U16,
    U32,
    I32,
    U64,
    I64,
    F16,
    F32,
    F64,
    Bf16,
}

impl DataType {
    /// The one with this number.
    pub fn numbered(number: u64) -> Option<Self> {
        use DataType::*;
        [U8, U16, U32, I32, U64, I64, F16, F32, F64, Bf16].get(usize::try_from(number).ok()?).copied()
    }

    /// The size of an element.
    pub fn bytes(self) -> u64 {
        match self {
            Self::U8 => 1,
            Self::U16 | Self::F16 | Self::Bf16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 => 8,
        }
    }

    /// Whether it is no integer.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16 | Self::F32 | Self::F64)
    }
}

/// What the type of a tensor map says. The numbers are those of the driver's enums, where 0 is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TileFormat {
    /// Of the elements.
    pub data_type: DataType,
    /// A `CUtensorMapInterleave`.
    pub interleave: u8,
    /// A `CUtensorMapSwizzle`.
    pub swizzle: u8,
    /// A `CUtensorMapL2promotion`.
    pub l2_promotion: u8,
    /// Whether a load gives NaN outside the tensor, and not zero.
    pub fills_with_nan: bool,
}

impl TileFormat {
    /// As host code passes it.
    pub fn to_word(self) -> u64 {
        let Self { data_type, interleave, swizzle, l2_promotion, fills_with_nan } = self;
        u64::from_le_bytes([
            data_type as u8,
            interleave,
            swizzle,
            l2_promotion,
            fills_with_nan.into(),
            0,
            0,
            0,
        ])
    }

    /// The inverse of [`Self::to_word`].
    pub fn from_word(word: u64) -> Option<Self> {
        const LAST_SWIZZLE: u8 = 3;
        let [data_type, interleave, swizzle, l2_promotion, fill, ..] = word.to_le_bytes();
        let data_type = DataType::numbered(data_type.into())?;
        let format = Self { data_type, interleave, swizzle, l2_promotion, fills_with_nan: fill != 0 };
        (swizzle <= LAST_SWIZZLE).then_some(format)
    }
}

/// One dimension of a [`TensorMap`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TensorDimension {
    /// Of the tensor, in elements.
    pub size: u64,
    /// From one element to the next.
    pub stride_bytes: u64,
    /// Of a tile, in elements.
    pub box_size: u64,
}

/// A tensor map that the driver would accept.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TensorMap {
    /// Of its tiles.
    pub format: TileFormat,
    /// Of the tensor's first element.
    pub address: u64,
    /// The innermost first.
    pub dimensions: Vec<TensorDimension>,
}

impl TensorMap {
    /// The most dimensions that one has.
    pub const MOST_DIMENSIONS: usize = 5;

    /// For tiles of a memref. The box has a size for each of its dimensions, in the same order.
    pub(crate) fn new(format: TileFormat, tensor: View<'_>, box_sizes: &[u64]) -> Result<Self> {
        let mut dimensions = Vec::new();
        // The stride of a dimension with one element means nothing, so it gets one that passes.
        let mut usual_stride = tensor.element_bytes;
        for ((&size, &stride), &box_size) in tensor.sizes().iter().zip(tensor.strides()).zip(box_sizes).rev()
        {
            let stride_bytes =
                if size == 1 { usual_stride } else { stride.wrapping_mul(tensor.element_bytes) };
            dimensions.push(TensorDimension { size, stride_bytes, box_size });
            usual_stride = size.wrapping_mul(stride_bytes).wrapping_add(GRAIN_BYTES - 1) & !(GRAIN_BYTES - 1);
        }
        let map = Self { format, address: tensor.origin(), dimensions };
        map.check().map_err(Self::refusal)?;
        Ok(map)
    }

    /// The error for a map that cannot be.
    pub(crate) fn refusal(reason: String) -> Error {
        Error::new(ErrorKind::Memory, format!("no tensor map can be made: {reason}"))
    }

    fn check(&self) -> Result<(), String> {
        if !self.address.is_multiple_of(GRAIN_BYTES) {
            return Err(format!("the address of the tensor must be a multiple of {GRAIN_BYTES}"));
        }
        if self.format.fills_with_nan && !self.format.data_type.is_float() {
            return Err("only floats of 16 bits or more can be filled with NaN".into());
        }
        for (position, dimension) in self.dimensions.iter().rev().enumerate() {
            let is_innermost = position + 1 == self.dimensions.len();
            let checked = check_sizes(dimension).and_then(|()| match is_innermost {
                true => self.check_row(dimension),
                false => check_stride(dimension.stride_bytes),
            });
            checked.map_err(|problem| format!("along dimension {position}, {problem}"))?;
        }
        Ok(())
    }

    fn check_row(&self, dimension: &TensorDimension) -> Result<(), String> {
        let TileFormat { data_type, interleave, swizzle, .. } = self.format;
        if dimension.stride_bytes != data_type.bytes() {
            return Err("the elements must follow each other without gaps".into());
        }
        let bytes = dimension.box_size * data_type.bytes();
        let span = GRAIN_BYTES << swizzle;
        if interleave == 0 && !bytes.is_multiple_of(GRAIN_BYTES) {
            return Err(format!("the box has {bytes} bytes, which must be a multiple of {GRAIN_BYTES}"));
        }
        if interleave == 0 && swizzle != 0 && bytes > span {
            return Err(format!("the box has {bytes} bytes, above the {span} of its swizzle"));
        }
        Ok(())
    }
}

fn check_sizes(&TensorDimension { size, box_size, .. }: &TensorDimension) -> Result<(), String> {
    if !(1..=MOST_SIZE).contains(&size) {
        return Err(format!("the tensor has {} elements, and must have 1 to {MOST_SIZE}", size as i64));
    }
    if !(1..=MOST_BOX_SIZE).contains(&box_size) {
        return Err(format!("the box has {} elements, and must have 1 to {MOST_BOX_SIZE}", box_size as i64));
    }
    Ok(())
}

fn check_stride(bytes: u64) -> Result<(), String> {
    if bytes.is_multiple_of(GRAIN_BYTES) && bytes < STRIDE_LIMIT {
        return Ok(());
    }
    Err(format!(
        "the stride is {} bytes, and must be a multiple of {GRAIN_BYTES} from 0 to 2^40",
        bytes as i64
    ))
}
