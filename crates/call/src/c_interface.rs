//! The names and the parameters of a library's functions, on which its code and its header agree.

#![forbid(unsafe_code)]

use crate::{BufferType, Item, Signature};
use rustc_hash::FxHashSet;
use warpbound_sim::Element;

/// What a library exports for one public function. With these prefixes, no function clashes with
/// the C library, a keyword, or the helpers of another.
pub struct Names {
    /// The function's name as a C identifier.
    pub stem: String,
    pub stock: String,
    pub call: String,
    pub error: String,
    pub free: String,
    pub unload: String,
}

impl Names {
    /// A name that is an identifier is kept. Any other gets underscores, until it is a new one.
    pub fn of_all(signatures: &[Signature]) -> Vec<Self> {
        let mut taken: FxHashSet<_> = signatures.iter().map(|signature| signature.name.clone()).collect();
        let mut names = |Signature { name, .. }: &Signature| {
            let mut stem = identifier(name);
            while stem != *name && !taken.insert(stem.clone()) {
                stem.push('_');
            }
            Self {
                stock: format!("_mlir_ciface_{name}"),
                call: format!("wb_call_{stem}"),
                error: format!("wb_error_{stem}"),
                free: format!("wb_free_{stem}"),
                unload: format!("wb_unload_{stem}"),
                stem,
            }
        };
        signatures.iter().map(&mut names).collect()
    }
}

/// The text, with an underscore for each character that an identifier cannot have.
pub fn identifier(text: &str) -> String {
    text.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

/// How the plain function takes what is no memref.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    /// As the same type in C.
    Itself,
    /// A 16-bit float, as an integer: not every C compiler has the types.
    Bits,
    /// As a pointer to it.
    Pointer,
}

impl Passing {
    pub fn of(item: &Item) -> Self {
        match item.number.map(|number| number.element) {
            Some(Element::F16 | Element::BF16) => Self::Bits,
            Some(Element::ComplexF32 | Element::ComplexF64) => Self::Pointer,
            Some(_) => Self::Itself,
            None if item.is_pointer => Self::Itself,
            None => Self::Pointer,
        }
    }
}

/// A number that the plain function takes after a memref's pointer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Size { dimension: usize },
    Stride { dimension: usize },
}

impl Extent {
    /// Those that the type leaves open, in the order in which they are passed.
    pub fn all_of(buffer: &BufferType) -> Vec<Self> {
        let open = |numbers: &[Option<i64>]| -> Vec<_> {
            (0..numbers.len()).filter(|&at| numbers[at].is_none()).collect()
        };
        let sizes = open(&buffer.sizes).into_iter().map(|dimension| Self::Size { dimension });
        let strides = open(buffer.strides.as_deref().unwrap_or_default());
        sizes.chain(strides.into_iter().map(|dimension| Self::Stride { dimension })).collect()
    }
}
