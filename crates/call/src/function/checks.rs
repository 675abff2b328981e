//! Holds arguments to their parameters, and writes them as words. Nothing is converted or copied.

use super::argument::{Given, Memory, View};
use crate::{BufferType, Item, Type, frame::WORD_BYTES};
use warpbound_host::Lending;
use warpbound_runtime as runtime;

/// Fills the words of a parameter, or says what is wrong with the argument.
///
/// # Safety
/// A view on the host must be of live memory.
pub unsafe fn write(given: &Given, ty: &Type, lending: Lending, words: &mut [u64]) -> Result<(), String> {
    let has_element = |element| ty.item().number.is_some_and(|number| number.element == element);
    match (given, ty) {
        (Given::Number(number), Type::Value(_)) if has_element(number.element()) => {
            write_bytes(number.bytes(), words)
        }
        (Given::View(view), Type::Value(item))
            if has_element(view.element) && view.shape.is_empty() && view.memory == Memory::Host =>
        {
            // SAFETY: the caller's promise.
            write_bytes(
                unsafe { std::slice::from_raw_parts(view.address as *const u8, item.bytes as usize) },
                words,
            );
        }
        (Given::View(view), Type::Buffer(buffer)) if has_element(view.element) && has_shape(view, buffer) => {
            write_descriptor(view, buffer, words)?;
            check_memory(view, &buffer.item, words)?;
            if lending.is_written && !view.is_writable && !view.shape.contains(&0) {
                return Err("the function may write it, but it is read-only".into());
            }
        }
        _ => return Err(format!("it is given {}", given.describe())),
    }
    Ok(())
}

fn write_bytes(bytes: &[u8], words: &mut [u64]) {
    for (word, bytes) in words.iter_mut().zip(bytes.chunks(WORD_BYTES)) {
        *word = bytes.iter().rev().fold(0, |word, &byte| word << u8::BITS | u64::from(byte));
    }
}

fn has_shape(view: &View, buffer: &BufferType) -> bool {
    let fits =
        |(&given, wanted): (&usize, &Option<i64>)| wanted.is_none_or(|wanted| wanted as usize == given);
    view.shape.len() == buffer.sizes.len() && view.shape.iter().zip(&buffer.sizes).all(fits)
}

/// The descriptor names no allocation, so that the function cannot free its caller's memory.
fn write_descriptor(view: &View, buffer: &BufferType, words: &mut [u64]) -> Result<(), String> {
    let rank = view.shape.len();
    if view.strides.len() != rank {
        return Err(format!("it is given {rank} sizes and {} strides", view.strides.len()));
    }
    let offset = buffer.offset.unwrap_or(0) as u64;
    let (start, extents) = words.split_at_mut(runtime::descriptor_fields(0));
    start.copy_from_slice(&[0, view.address.wrapping_sub(offset.wrapping_mul(buffer.item.bytes)), offset]);

    let is_empty = view.shape.contains(&0);
    let mut row_major = 1i64;
    for dimension in (0..rank).rev() {
        let size = view.shape[dimension];
        let given = view.strides[dimension];
        let wanted = buffer.strides.as_ref().map_or(row_major, |strides| strides[dimension].unwrap_or(given));
        // A stride that is never taken may be anything.
        if given != wanted && size > 1 && !is_empty {
            let layout = if buffer.strides.is_some() {
                "which that layout does not allow"
            } else {
                "so it is not row-major; pass a contiguous copy"
            };
            return Err(format!("it is given the strides {:?}, in elements, {layout}", view.strides));
        }
        extents[dimension] = size as u64;
        extents[rank + dimension] = wanted as u64;
        row_major = row_major.wrapping_mul(size as i64);
    }
    Ok(())
}

fn check_memory(view: &View, item: &Item, descriptor: &[u64]) -> Result<(), String> {
    let hull =
        runtime::View { descriptor, element_bytes: item.bytes }.hull().map_err(|error| error.message)?;
    // NumPy aligns a complex number only as its parts.
    let alignment = view.element.part().size() as u64;
    match view.address {
        _ if hull.is_empty() => Ok(()),
        0 => Err("it is given a null pointer".into()),
        address if !address.is_multiple_of(alignment) => {
            Err(format!("it is given an address that is no multiple of {alignment}"))
        }
        _ => Ok(()),
    }
}
