//! The arguments of one call, and the memory that they point into.

use crate::{
    data::{Array, Placement},
    entry::{Bound, Passing},
};

/// The fields of a descriptor that are pointers: the allocated one and the aligned one.
pub const POINTERS: usize = 2;

/// All that a call is given.
#[derive(Clone, Default)]
pub struct Frame {
    pub storages: Vec<Storage>,
    /// One for each argument.
    pub values: Vec<Value>,
}

/// Bytes that one or more arguments lie in.
#[derive(Clone)]
pub struct Storage {
    pub bytes: Vec<u8>,
    /// What its address has beyond a round one.
    pub skew: u64,
    /// The argument that messages name it by.
    pub argument: usize,
}

#[derive(Clone)]
pub enum Value {
    /// Little-endian.
    Number(Vec<u8>),
    Buffer {
        /// An index in [`Frame::storages`].
        storage: usize,
        element_bytes: u64,
        /// Its pointers count bytes from the start of the storage.
        descriptor: Vec<u64>,
    },
}

impl Frame {
    /// Takes the bytes of the buffers, until [`Self::give_back`].
    pub fn take(arguments: &mut [Bound]) -> Self {
        let mut frame = Self::default();
        for (argument, Bound { array, passing }) in arguments.iter_mut().enumerate() {
            let element_bytes = array.element.size() as u64;
            let mut store = |bytes| {
                frame.storages.push(Storage { bytes, skew: 0, argument });
                frame.storages.len() - 1
            };
            let (storage, descriptor) = match passing {
                Passing::Number => {
                    frame.values.push(Value::Number(array.bytes.clone()));
                    continue;
                }
                Passing::RowMajor => (store(std::mem::take(&mut array.bytes)), row_major(0, &array.shape)),
                Passing::Placed(placement) => (store(placement.scatter(array)), placed(array, placement)),
                Passing::Within { owner, first_byte } => {
                    (frame.storage_of(*owner), row_major(*first_byte as u64, &array.shape))
                }
            };
            frame.values.push(Value::Buffer { storage, element_bytes, descriptor });
        }
        frame
    }

    /// The arguments that it was taken from, as they are now.
    pub fn give_back(mut self, arguments: Vec<Bound>) -> Vec<Array> {
        let mut arrays: Vec<Array> = Vec::new();
        for (argument, Bound { mut array, passing }) in arguments.into_iter().enumerate() {
            let storage = self.storage_of(argument);
            match passing {
                Passing::Number => {}
                Passing::RowMajor => array.bytes = std::mem::take(&mut self.storages[storage].bytes),
                Passing::Placed(placement) => placement.gather(&self.storages[storage].bytes, &mut array),
                Passing::Within { owner, first_byte } => {
                    array.bytes = arrays[owner].bytes[first_byte..][..array.bytes.len()].to_vec();
                }
            }
            arrays.push(array);
        }
        arrays
    }

    /// A number has none, and gives any.
    fn storage_of(&self, argument: usize) -> usize {
        match self.values[argument] {
            Value::Buffer { storage, .. } => storage,
            Value::Number(_) => 0,
        }
    }
}

/// As [`row_major`], for an array that is placed in its storage.
fn placed(array: &Array, placement: &Placement) -> Vec<u64> {
    let pointer = placement.margin as u64 * array.element.size() as u64;
    let mut fields = vec![pointer, pointer, placement.offset as u64];
    fields.extend(array.shape.iter().map(|&size| size as u64));
    fields.extend(placement.strides.iter().map(|&stride| stride as u64));
    fields
}

/// The allocated and the aligned pointer, the offset, each size, and each stride.
fn row_major(pointer: u64, shape: &[usize]) -> Vec<u64> {
    let offset = 0;
    let mut fields = vec![pointer, pointer, offset];
    fields.extend(shape.iter().map(|&size| size as u64));
    for dimension in 0..shape.len() {
        let inner_sizes = &shape[dimension + 1..];
        fields.push(inner_sizes.iter().copied().fold(1, usize::wrapping_mul) as u64);
    }
    fields
}
