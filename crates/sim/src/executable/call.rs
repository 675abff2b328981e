//! Passes arrays to the entry, and collects them and its results afterwards.

use crate::{
    abi::Slot,
    data::{Array, Element, Placement},
    entry::{Bound, Returned},
    error::Error,
    memory::{AllocationId, Kind, Memory, address_of},
};

/// How the entry takes a memref.
#[derive(Clone, Copy)]
pub enum MemRefAbi {
    /// As its pointer.
    Bare,
    /// As every field of its descriptor.
    Descriptor,
}

/// One call of the entry.
pub struct Call<'e> {
    returned: &'e [Returned],
    /// The user's arguments, and then an array for each result that is copied out.
    passed: Vec<Passed>,
    /// How many of those are the user's.
    given: usize,
    /// The arguments before the call, and the numbers that it returns afterwards.
    pub slots: Vec<Slot>,
}

/// An array that is passed to the entry.
struct Passed {
    array: Array,
    /// For a buffer, the allocation that has its bytes during the call.
    allocation: Option<AllocationId>,
    placement: Option<Placement>,
}

/// What a call leaves behind.
pub struct Finished {
    pub arguments: Vec<Array>,
    pub results: Vec<Array>,
}

impl<'e> Call<'e> {
    /// Moves the buffers among `arguments` into `memory`, and fills the slots.
    pub fn new(
        mut arguments: Vec<Bound>,
        returned: &'e [Returned],
        abi: MemRefAbi,
        memory: &mut Memory,
    ) -> Result<Self, Error> {
        let mut call = Self { returned, passed: Vec::new(), given: arguments.len(), slots: Vec::new() };
        for result in returned {
            if let Returned::Buffer { element, shape } = result {
                let array = Array::generate(*element, shape, || 0);
                let array = array.map_err(|error| Error::Input(error.to_string()))?;
                arguments.push(Bound { array, is_buffer: true, placement: None });
            }
        }
        for Bound { array, is_buffer, placement } in arguments {
            if is_buffer {
                call.pass_buffer(array, placement, abi, memory);
            } else {
                call.pass_scalar(array);
            }
        }
        // The results come back in the same slots, one for each part of a number.
        let needed = returned.len() * Element::ComplexF64.parts();
        if call.slots.len() < needed {
            call.slots.resize(needed, Slot::new(0));
        }
        Ok(call)
    }

    fn pass_scalar(&mut self, array: Array) {
        self.slots.push(Slot::of_bytes(&array.bytes));
        self.passed.push(Passed { array, allocation: None, placement: None });
    }

    fn pass_buffer(
        &mut self,
        mut array: Array,
        placement: Option<Placement>,
        abi: MemRefAbi,
        memory: &mut Memory,
    ) {
        let storage = match &placement {
            Some(placement) => placement.scatter(&array),
            None => std::mem::take(&mut array.bytes),
        };
        let id = memory.adopt(Kind::Argument(self.passed.len()), storage);
        let mut fields = match &placement {
            Some(placement) => placed_descriptor(address_of(id), &array, placement),
            None => row_major_descriptor(address_of(id), &array.shape),
        };
        if let MemRefAbi::Bare = abi {
            fields.truncate(1);
        }
        self.slots.extend(fields.into_iter().map(Slot::new));
        self.passed.push(Passed { array, allocation: Some(id), placement });
    }

    /// Takes the buffers back from `memory`, once the entry has returned.
    pub fn finish(self, memory: &mut Memory) -> Finished {
        let mut arguments = Vec::new();
        for Passed { mut array, allocation, placement } in self.passed {
            if let Some(id) = allocation {
                let storage = memory.free(id);
                match placement {
                    Some(placement) => placement.gather(&storage, &mut array),
                    None => array.bytes = storage,
                }
            }
            arguments.push(array);
        }
        let mut copies = arguments.split_off(self.given).into_iter();
        let mut numbers = self.slots.iter().map(|slot| slot.word);
        let results = self.returned.iter().filter_map(|returned| match *returned {
            Returned::Number(element) => {
                Some(Array::of_parts(element, numbers.by_ref().take(element.parts())))
            }
            Returned::Argument(index) => arguments.get(index).cloned(),
            Returned::Buffer { .. } => copies.next(),
        });
        Finished { results: results.collect(), arguments }
    }
}

/// As [`row_major_descriptor`], for an array that is placed in the storage at `address`.
fn placed_descriptor(address: u64, array: &Array, placement: &Placement) -> Vec<u64> {
    let pointer = address + placement.margin as u64 * array.element.size() as u64;
    let mut fields = vec![pointer, pointer, placement.offset as u64];
    fields.extend(array.shape.iter().map(|&size| size as u64));
    fields.extend(placement.strides.iter().map(|&stride| stride as u64));
    fields
}

/// The allocated and the aligned pointer, the offset, each size, and each stride.
fn row_major_descriptor(address: u64, shape: &[usize]) -> Vec<u64> {
    let offset = 0;
    let mut fields = vec![address, address, offset];
    fields.extend(shape.iter().map(|&size| size as u64));
    for dimension in 0..shape.len() {
        let inner_sizes = &shape[dimension + 1..];
        fields.push(inner_sizes.iter().copied().fold(1, usize::wrapping_mul) as u64);
    }
    fields
}
