//! What a function takes and gives.

#![forbid(unsafe_code)]

use std::fmt;
use warpbound_host::{Export, Lending};
use warpbound_ir::{self as ir, DYNAMIC, Diagnostic, Op, Symbols};
use warpbound_ops::{func, prelude::*};
use warpbound_sim::Element;

/// On a function whose memrefs are all of bytes: any array without gaps can be given for one, as for a pointer in C.
pub const TAKES_BYTES: &str = "wb.takes_bytes";

/// A public function.
#[derive(Clone, Debug)]
pub struct Signature {
    /// Its symbol.
    pub name: String,
    /// What it takes.
    pub parameters: Vec<Type>,
    /// What it may do to each parameter.
    pub lendings: Vec<Lending>,
    /// What it gives.
    pub results: Vec<Type>,
    /// Whether it is marked with [`TAKES_BYTES`].
    pub takes_bytes: bool,
}

/// The type of a parameter or a result.
#[derive(Clone, Debug)]
pub enum Type {
    /// Anything but a memref.
    Value(Item),
    /// A ranked memref.
    Buffer(BufferType),
    /// An unranked memref of these.
    Unranked(Item),
}

/// A type that is no memref.
#[derive(Clone, Debug)]
pub struct Item {
    /// As MLIR prints it.
    pub spelling: String,
    /// The room that it takes.
    pub bytes: u64,
    /// What it is, if arrays can hold it.
    pub number: Option<Number>,
    /// Whether it is an LLVM pointer.
    pub is_pointer: bool,
}

/// A type that arrays can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    /// Its kind and size.
    pub element: Element,
    /// An integer's sign.
    pub sign: Sign,
}

/// What a type says of a number's sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    /// Nothing, as with `i32` and `f32`.
    Unsaid,
    /// As `si32` does.
    Signed,
    /// As `ui32` does.
    Unsigned,
}

/// A ranked memref. A number that is `None` is dynamic.
#[derive(Clone, Debug)]
pub struct BufferType {
    /// Its elements.
    pub item: Item,
    /// Along each dimension.
    pub sizes: Vec<Option<i64>>,
    /// In elements, or `None` if it is row-major.
    pub strides: Option<Vec<Option<i64>>>,
    /// In elements.
    pub offset: Option<i64>,
}

impl Signature {
    /// Those of a module's exports, or an error at a function that has a type which cannot be passed.
    pub fn of_all<'a>(module: Op<'a>, exports: &[Export]) -> Result<Vec<Self>, Diagnostic<'a>> {
        let symbols = Symbols::of(module);
        let mut signatures = Vec::new();
        for export in exports {
            // A function of the LLVM dialect has no memrefs left to pass.
            if let Some(function) = symbols.get(&export.name).and_then(Op::cast::<func::Func>) {
                signatures.push(Self::of(function, export)?);
            }
        }
        Ok(signatures)
    }

    fn of<'a>(function: func::Func<'a>, export: &Export) -> Result<Self, Diagnostic<'a>> {
        let read = |ty: ir::Type<'a>| {
            let message =
                || format!("{ty} cannot be passed to or from a public function; make this one private");
            Type::of(ty).ok_or_else(|| function.error(message()))
        };
        let declared =
            function.function_type().signature().ok_or_else(|| function.error("this is no function"))?;
        Ok(Self {
            name: export.name.clone(),
            parameters: declared.inputs.into_iter().map(read).collect::<Result<_, _>>()?,
            lendings: export.parameters.clone(),
            takes_bytes: function.has(TAKES_BYTES),
            results: declared.results.into_iter().map(read).collect::<Result<_, _>>()?,
        })
    }
}

impl Type {
    fn of(ty: ir::Type<'_>) -> Option<Self> {
        if let Some(element) = ty.unranked_element() {
            return Item::of(element).map(Self::Unranked);
        }
        let Some(memref) = ty.memref() else { return Item::of(ty).map(Self::Value) };
        let if_static = |number: i64| (number != DYNAMIC).then_some(number);
        let all_static = |numbers: &[i64]| numbers.iter().copied().map(if_static).collect();
        let layout = memref.strided_layout()?;
        Some(Self::Buffer(BufferType {
            item: Item::of(memref.element)?,
            sizes: all_static(&memref.shape),
            strides: (!memref.is_row_major()).then(|| all_static(&layout.strides)),
            offset: if_static(layout.offset),
        }))
    }

    /// Itself, or what it holds.
    pub fn item(&self) -> &Item {
        match self {
            Self::Value(item) | Self::Unranked(item) | Self::Buffer(BufferType { item, .. }) => item,
        }
    }
}

impl Item {
    fn of(ty: ir::Type<'_>) -> Option<Self> {
        let spelling = ty.to_string();
        let sign = match spelling.get(..2) {
            Some("si") => Sign::Signed,
            Some("ui") => Sign::Unsigned,
            _ => Sign::Unsaid,
        };
        let number = Element::named(&spelling).map(|element| Number { element, sign });
        Some(Self { spelling, bytes: ty.layout()?.bytes, number, is_pointer: ty.pointer_space().is_some() })
    }
}

/// As MLIR prints it, without its memory space.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spell = |number: &Option<i64>| number.map_or("?".into(), |number| number.to_string());
        let buffer = match self {
            Self::Value(item) => return f.write_str(&item.spelling),
            Self::Unranked(item) => return write!(f, "memref<*x{}>", item.spelling),
            Self::Buffer(buffer) => buffer,
        };
        let sizes: String = buffer.sizes.iter().map(|size| spell(size) + "x").collect();
        write!(f, "memref<{sizes}{}", buffer.item.spelling)?;
        if let Some(strides) = &buffer.strides {
            let strides: Vec<_> = strides.iter().map(spell).collect();
            let offset = if buffer.offset == Some(0) {
                String::new()
            } else {
                format!(", offset: {}", spell(&buffer.offset))
            };
            write!(f, ", strided<[{}]{offset}>", strides.join(", "))?;
        }
        f.write_str(">")
    }
}

/// Such as `axpy(f32, memref<?xf32>) -> (f32)`.
impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |types: &[Type]| types.iter().map(Type::to_string).collect::<Vec<_>>().join(", ");
        write!(f, "{}({})", self.name, list(&self.parameters))?;
        if !self.results.is_empty() {
            write!(f, " -> ({})", list(&self.results))?;
        }
        Ok(())
    }
}
