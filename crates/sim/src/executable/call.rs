//! Passes arrays to the entry, and collects them and its results afterwards.

use crate::{
    abi::Slot,
    data::{Array, Element},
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
                arguments.push(Bound { array, is_buffer: true });
            }
        }
        for Bound { array, is_buffer } in arguments {
            if is_buffer {
                call.pass_buffer(array, abi, memory);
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
        self.passed.push(Passed { array, allocation: None });
    }

    fn pass_buffer(&mut self, mut array: Array, abi: MemRefAbi, memory: &mut Memory) {
        let id = memory.adopt(Kind::Argument(self.passed.len()), std::mem::take(&mut array.bytes));
        let fields = match abi {
            MemRefAbi::Bare => vec![address_of(id)],
            MemRefAbi::Descriptor => row_major_descriptor(address_of(id), &array.shape),
        };
        self.slots.extend(fields.into_iter().map(Slot::new));
        self.passed.push(Passed { array, allocation: Some(id) });
    }

    /// Takes the buffers back from `memory`, once the entry has returned.
    pub fn finish(self, memory: &mut Memory) -> Finished {
        let mut arguments = Vec::new();
        for Passed { mut array, allocation } in self.passed {
            if let Some(id) = allocation {
                array.bytes = memory.free(id);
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
