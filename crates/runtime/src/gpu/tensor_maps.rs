//! Has the CUDA driver encode a tensor map.

use super::driver::{Api, Driver, call};
use crate::{Error, ErrorKind, Result, TENSOR_MAP_BYTES, TensorMap};
use std::ffi::c_uint;

/// `CUtensorMap`.
#[repr(C, align(128))]
struct Encoded {
    bytes: [u8; TENSOR_MAP_BYTES],
}

pub fn encode(driver: &Driver, map: &TensorMap) -> Result<[u8; TENSOR_MAP_BYTES]> {
    if driver.api != Api::Cuda {
        return Err(Error::new(ErrorKind::Driver, "only NVIDIA's GPUs have tensor maps"));
    }
    let TensorMap { format, address, dimensions } = map;
    let sizes: Vec<_> = dimensions.iter().map(|dimension| dimension.size).collect();
    let strides: Vec<_> = dimensions.iter().map(|dimension| dimension.stride_bytes).collect();
    let box_sizes: Vec<_> = dimensions.iter().map(|dimension| dimension.box_size as u32).collect();
    let every_element = [1; TensorMap::MOST_DIMENSIONS];
    // The driver takes no stride for the innermost dimension.
    let outer_strides = &strides[1..];
    let mut encoded = Encoded { bytes: [0; TENSOR_MAP_BYTES] };
    call!(
        driver,
        encode_tensor_map(
            encoded.bytes.as_mut_ptr(),
            format.data_type as c_uint,
            dimensions.len() as c_uint,
            *address,
            sizes.as_ptr(),
            outer_strides.as_ptr(),
            box_sizes.as_ptr(),
            every_element.as_ptr(),
            format.interleave.into(),
            format.swizzle.into(),
            format.l2_promotion.into(),
            format.fills_with_nan.into(),
        )
    )?;
    Ok(encoded.bytes)
}
