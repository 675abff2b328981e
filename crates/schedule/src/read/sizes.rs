//! The sizes of tensors and memrefs, found without computing their elements.

use crate::{
    graph::{Atom, Index, Size, Symbol},
    numbers::Arithmetic,
};
use rustc_hash::FxHashMap;
use warpbound_ir::{Builder, DYNAMIC, Shaped, Value};
use warpbound_ops::{Typed, memref, prelude::*, tensor};

/// How many casts and products deep a size is looked for.
const MOST_DEPTH: usize = 6;

/// Gives equal sizes equal symbols where it can. A symbol's value is defined wherever it is needed.
#[derive(Default)]
pub struct Sizes<'a> {
    /// By symbol.
    values: Vec<Value<'a>>,
    symbols: FxHashMap<Value<'a>, Symbol>,
    /// The values that are known to be sizes, and so not negative.
    sizes: FxHashMap<Value<'a>, Size>,
    shapes: FxHashMap<Value<'a>, Vec<Size>>,
}

/// The shape and the element of a ranked tensor or memref.
pub fn shaped(value: Value<'_>) -> Option<Shaped<'_>> {
    let of_memref = || value.ty().memref().map(|ty| Shaped { shape: ty.shape, element: ty.element });
    value.ty().tensor().or_else(of_memref)
}

impl<'a> Sizes<'a> {
    /// The value of a symbol.
    pub fn value(&self, symbol: Symbol) -> Value<'a> {
        self.values[symbol]
    }

    /// Computes a size.
    pub fn write(&self, at: Builder<'a>, size: &Size) -> Value<'a> {
        let mut symbols = size.symbols().iter().map(|&symbol| self.value(symbol));
        let Some(first) = symbols.next() else { return at.index(size.factor()) };
        let product = symbols.fold(first, |product, symbol| at.times(product, symbol));
        if size.factor() == 1 { product } else { at.times(product, at.index(size.factor())) }
    }

    /// Of a value that is [`shaped`].
    pub fn shape(&mut self, value: Value<'a>) -> Vec<Size> {
        if let Some(known) = self.shapes.get(&value) {
            return known.clone();
        }
        let written = shaped(value).expect("a ranked type").shape;
        let shape = match value.produced_by::<memref::Alloc>() {
            Some(allocation) => self.of_mixed(&written, &allocation.dynamic_sizes()),
            None => {
                (0..written.len()).map(|dimension| self.ask(value, dimension, written[dimension])).collect()
            }
        };
        self.shapes.insert(value, shape.clone());
        shape
    }

    /// Records the shape of a result.
    pub fn set_shape(&mut self, value: Value<'a>, shape: Vec<Size>) {
        self.shapes.insert(value, shape);
    }

    /// Asks right after the definition, which comes before every use.
    fn ask(&mut self, value: Value<'a>, dimension: usize, written: i64) -> Size {
        if written != DYNAMIC {
            return Size::constant(written);
        }
        let at = match value.producer() {
            Some(producer) => Builder::after(producer),
            None => Builder::at_start(value.block().expect("an argument's block"), value.location()),
        };
        let dimension = at.index(dimension as i64);
        let size = match value.ty().is_tensor() {
            true => tensor::Dim::new(at, value, dimension).value(),
            false => memref::Dim::new(at, value, dimension).value(),
        };
        self.new_size(size)
    }

    /// Of sizes as an op lists them: each [`DYNAMIC`] stands for the next of its operands.
    pub fn of_mixed(&mut self, written: &[i64], operands: &[Value<'a>]) -> Vec<Size> {
        let mut operands = operands.iter();
        let size = |&written: &i64| match written {
            DYNAMIC => self.of_value(*operands.next().expect("an operand for each run-time size")),
            known => Size::constant(known),
        };
        written.iter().map(size).collect()
    }

    /// Of offsets or paddings, listed in the same way. They may be negative.
    pub fn offsets(&mut self, written: &[i64], operands: &[Value<'a>]) -> Vec<Index> {
        let mut operands = operands.iter();
        let offset = |&written: &i64| match written {
            DYNAMIC => self.offset(*operands.next().expect("an operand for each run-time offset")),
            known => Index::constant(known),
        };
        written.iter().map(offset).collect()
    }

    fn offset(&mut self, value: Value<'a>) -> Index {
        match value.constant() {
            Some(known) => Index::constant(known),
            None => Atom::Scalar(self.symbol(value)).into(),
        }
    }

    /// Of a value that an op takes as a size.
    pub fn of_value(&mut self, value: Value<'a>) -> Size {
        self.recognize(value, MOST_DEPTH).unwrap_or_else(|| Size::symbol(self.symbol(value)))
    }

    /// Sees through the casts and products with which frontends pass sizes on.
    fn recognize(&mut self, value: Value<'a>, depth: usize) -> Option<Size> {
        if let Some(known) = self.sizes.get(&value) {
            return Some(known.clone());
        }
        if let Some(known) = value.constant() {
            return (known >= 0).then(|| Size::constant(known));
        }
        let depth = depth.checked_sub(1).filter(|_| value.ty().int_bits() == Some(i64::BITS))?;
        match value.producer()?.typed() {
            Typed::ArithIndexCast(cast) => self.recognize(cast.in_(), depth),
            Typed::ArithMuli(product) => {
                Some(&self.recognize(product.lhs(), depth)? * &self.recognize(product.rhs(), depth)?)
            }
            Typed::MemrefDim(query) => self.dimension(query.source(), query.index()),
            _ => None,
        }
    }

    /// The size of something that is the sum of some indices, which is computed at `at` if need be.
    pub fn of_sum(&mut self, at: Builder<'a>, sum: &Index) -> Size {
        if let Some(known) = sum.known() {
            return Size::constant(known.max(0));
        }
        if let [only] = sum.terms()
            && only.atom == Atom::One
        {
            return only.times.clone();
        }
        let mut total = at.index(0);
        for term in sum.terms() {
            let mut value = self.write(at, &term.times);
            if let Atom::Scalar(symbol) = term.atom {
                value = at.times(value, self.value(symbol));
            }
            total = at.plus(total, value);
        }
        self.new_size(total)
    }

    /// Replaces a `tensor.dim`, which would otherwise make its tensor be stored.
    pub fn answer(&mut self, query: tensor::Dim<'a>) {
        let Some(size) = self.dimension(query.source(), query.index()) else { return };
        let answer = self.write(Builder::before(*query), &size);
        self.sizes.insert(answer, size);
        query.replace_with(&[answer]);
    }

    fn dimension(&mut self, source: Value<'a>, index: Value<'a>) -> Option<Size> {
        let dimension = usize::try_from(index.constant()?).ok()?;
        shaped(source)?;
        self.shape(source).get(dimension).cloned()
    }

    fn new_size(&mut self, value: Value<'a>) -> Size {
        let size = Size::symbol(self.symbol(value));
        self.sizes.insert(value, size.clone());
        size
    }

    fn symbol(&mut self, value: Value<'a>) -> Symbol {
        *self.symbols.entry(value).or_insert_with(|| {
            self.values.push(value);
            self.values.len() - 1
        })
    }
}
