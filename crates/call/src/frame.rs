//! Where a call keeps its arguments and results: in a row of words, in their order.

#![forbid(unsafe_code)]

use crate::{Signature, Type};
use std::ops::Range;
use warpbound_host::Lending;
use warpbound_runtime::{descriptor_fields, native};

pub const WORD_BYTES: usize = size_of::<u64>();
/// An unranked memref is its rank, and a pointer to its descriptor.
const UNRANKED_WORDS: usize = 2;

/// The words of each argument and result.
pub struct Frame {
    pub parameters: Vec<Range<usize>>,
    pub results: Vec<Range<usize>>,
    pub words: usize,
}

impl Frame {
    pub fn of(signature: &Signature) -> Self {
        let mut words = 0;
        let mut place = |ty: &Type| {
            let start = words;
            words += match ty {
                Type::Value(item) => (item.bytes as usize).div_ceil(WORD_BYTES),
                Type::Buffer(buffer) => descriptor_fields(buffer.sizes.len()),
                Type::Unranked(_) => UNRANKED_WORDS,
            };
            start..words
        };
        let parameters = signature.parameters.iter().map(&mut place).collect();
        let results = signature.results.iter().map(&mut place).collect();
        Self { parameters, results, words }
    }

    /// Its memrefs, as the runtime wants to know them.
    pub fn buffers(&self, signature: &Signature) -> native::Function {
        let mut function = native::Function::default();
        for ((ty, words), &lending) in
            signature.parameters.iter().zip(&self.parameters).zip(&signature.lendings)
        {
            function.arguments.extend(buffer(ty, words, lending));
        }
        for (ty, words) in signature.results.iter().zip(&self.results) {
            function.results.extend(buffer(ty, words, Lending::default()));
        }
        function
    }
}

fn buffer(ty: &Type, words: &Range<usize>, lending: Lending) -> Option<native::Buffer> {
    let rank = match ty {
        Type::Value(_) => return None,
        Type::Buffer(buffer) => buffer.sizes.len(),
        Type::Unranked(_) => native::Buffer::UNRANKED,
    };
    Some(native::Buffer {
        word: words.start,
        rank,
        element_bytes: ty.item().bytes,
        is_written: lending.is_written,
        is_touched_by_host: lending.is_touched_by_host,
    })
}
