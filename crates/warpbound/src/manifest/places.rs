//! Follows a memref of host code back to the buffer that it is a view of.

use super::{Formula, View, derive::Deriver};
use warpbound_analysis::{
    ranges::{Atom, Expr, Range},
    usage::Usage,
    views::{self, Arithmetic, Choice, Layout, Mixed, ViewKind, row_major_strides},
};
use warpbound_ir::{AffineNode, DYNAMIC, MemRef, Op, Value};
use warpbound_ops::{Typed, memref, prelude::*};

/// Where the elements of a memref are.
#[derive(Clone)]
pub struct Place {
    /// A position in [`Deriver::buffers`].
    pub buffer: usize,
    /// In bytes, from the buffer's pointer to the memref's.
    pub shift: Expr,
    pub layout: Layout<Expr>,
}

impl<'a> Deriver<'a> {
    /// A memref as a step uses it, if its buffer is known.
    pub fn view(&mut self, memref: Value<'a>, usage: Usage) -> Option<View> {
        let place = self.place(memref)?;
        self.describe(&place, memref, usage)
    }

    /// One element of a memref, as a view of no dimensions.
    pub fn element(&mut self, memref: Value<'a>, indices: &[Value<'a>], usage: Usage) -> Option<View> {
        let place = self.place(memref)?;
        let mut offset = place.layout.offset;
        for (&index, &stride) in indices.iter().zip(&place.layout.strides) {
            let index = self.facts.expr(index);
            let skipped = self.mul(index, stride);
            offset = self.add(offset, skipped);
        }
        let layout = Layout { offset, sizes: Vec::new(), strides: Vec::new() };
        self.describe(&Place { layout, ..place }, memref, usage)
    }

    /// The size of a row-major memref.
    pub fn bytes(&mut self, memref: Value<'a>) -> Option<Formula> {
        let ty = memref.ty().memref().filter(MemRef::is_row_major)?;
        let mut bytes = self.facts.algebra.constant(ty.element.layout()?.bytes);
        for size in self.place(memref)?.layout.sizes {
            bytes = self.mul(bytes, size);
        }
        Some(self.formula_of(bytes))
    }

    fn describe(&mut self, place: &Place, memref: Value<'a>, usage: Usage) -> Option<View> {
        Some(View {
            buffer: place.buffer,
            shift: self.formula_of(place.shift),
            element_bytes: memref.ty().memref()?.element.layout()?.bytes,
            offset: self.formula_of(place.layout.offset),
            sizes: place.layout.sizes.iter().map(|&size| self.formula_of(size)).collect(),
            strides: place.layout.strides.iter().map(|&stride| self.formula_of(stride)).collect(),
            is_read: usage.reads,
            is_written: usage.writes,
        })
    }

    /// `None` for a memref that a loop, a branch, a call or a load gives, and for any view of one.
    pub fn place(&mut self, memref: Value<'a>) -> Option<Place> {
        if let Some(known) = self.places.get(&memref) {
            return known.clone();
        }
        let place = self.find_place(memref);
        self.places.insert(memref, place.clone());
        place
    }

    fn find_place(&mut self, memref: Value<'a>) -> Option<Place> {
        let ty = memref.ty().memref()?;
        let Some(op) = memref.producer() else {
            self.argument(memref)?;
            let layout = self.layout_of_argument(memref, &ty)?;
            return Some(self.new_buffer(memref, layout));
        };
        let dynamic_sizes = match op.typed() {
            Typed::MemrefAlloc(alloc) => alloc.dynamic_sizes(),
            Typed::MemrefAlloca(alloca) => alloca.dynamic_sizes(),
            Typed::GpuAlloc(alloc) => alloc.dynamic_sizes(),
            Typed::MemrefGetGlobal(get) => match *self.globals.entry(get.name()).or_insert(memref) {
                first if first != memref => return self.place(first),
                _ => Vec::new(),
            },
            Typed::MemrefTranspose(transpose) => return self.transposed(transpose),
            _ => return self.viewed(op),
        };
        if !ty.is_row_major() {
            return None;
        }
        let sizes = self.numbers(&Mixed::list(&ty.shape, &dynamic_sizes));
        let layout = self.row_major(sizes);
        Some(self.new_buffer(memref, layout))
    }

    fn new_buffer(&mut self, memref: Value<'a>, layout: Layout<Expr>) -> Place {
        self.buffers.push(memref);
        Place { buffer: self.buffers.len() - 1, shift: self.facts.algebra.constant(0), layout }
    }

    fn row_major(&mut self, sizes: Vec<Expr>) -> Layout<Expr> {
        Layout { offset: self.facts.algebra.constant(0), strides: row_major_strides(self, &sizes), sizes }
    }

    fn layout_of_argument(&mut self, memref: Value<'a>, ty: &MemRef<'a>) -> Option<Layout<Expr>> {
        let sizes = (0..ty.shape.len()).map(|dimension| self.facts.size(memref, dimension));
        let sizes = sizes.collect::<Option<Vec<_>>>()?;
        if ty.is_row_major() {
            return Some(self.row_major(sizes));
        }
        let written = ty.strided_layout()?;
        let algebra = &mut self.facts.algebra;
        let mut field = |number: i64, atom| match number {
            DYNAMIC => algebra.uniform_leaf(atom, Range::INDEX),
            _ => algebra.constant(number),
        };
        let offset = field(written.offset, Atom::Offset(memref));
        let strides = written.strides.iter().enumerate();
        let strides = strides.map(|(dimension, &stride)| field(stride, Atom::Stride(memref, dimension)));
        Some(Layout { offset, sizes, strides: strides.collect() })
    }

    fn viewed(&mut self, op: Op<'a>) -> Option<Place> {
        let view = views::View::of(op)?;
        let Place { buffer, mut shift, layout: source } = self.place(view.source)?;
        let layout = match &view.kind {
            ViewKind::Cast | ViewKind::Aligned => source,
            ViewKind::Base => self.row_major(Vec::new()),
            ViewKind::Reinterpret(given) => given.layout(self),
            ViewKind::Slice(slice) => slice.layout(self, source.offset, &source.strides),
            ViewKind::Expand(expand) => expand.layout(self, &source),
            ViewKind::Collapse(collapse) => collapse.layout(self, &source),
            ViewKind::Bytes(bytes) => {
                let further = self.facts.expr(bytes.shift);
                shift = self.add(shift, further);
                bytes.layout(self)
            }
        };
        Some(Place { buffer, shift, layout })
    }

    fn transposed(&mut self, transpose: memref::Transpose<'a>) -> Option<Place> {
        let source = self.place(transpose.in_())?;
        let mut layout = Layout { offset: source.layout.offset, sizes: Vec::new(), strides: Vec::new() };
        for result in transpose.permutation().affine_map()?.results {
            let AffineNode::Dim(dimension) = result.node() else { return None };
            layout.sizes.push(source.layout.sizes[dimension]);
            layout.strides.push(source.layout.strides[dimension]);
        }
        Some(Place { layout, ..source })
    }
}

impl<'a> Arithmetic<'a> for Deriver<'a> {
    type Number = Expr;

    fn number(&mut self, entry: Mixed<'a>) -> Expr {
        self.facts.mixed(entry)
    }

    fn add(&mut self, left: Expr, right: Expr) -> Expr {
        let sum = self.facts.algebra.add(left, right);
        self.facts.algebra.wrap(sum)
    }

    fn mul(&mut self, left: Expr, right: Expr) -> Expr {
        let product = self.facts.algebra.mul(left, right);
        self.facts.algebra.wrap(product)
    }
}

/// A condition is 0 where it holds, and 1 elsewhere. It is only asked of sizes, and holds of 0 too: an
/// empty view may have any strides.
impl<'a> Choice<'a> for Deriver<'a> {
    type Condition = Expr;

    fn is_one(&mut self, size: Expr) -> Expr {
        let algebra = &mut self.facts.algebra;
        let [zero, one] = [0, 1].map(|number| algebra.constant(number));
        let excess = algebra.sub(size, one);
        let excess = algebra.max(excess, zero);
        algebra.min(excess, one)
    }

    fn select(&mut self, condition: Expr, yes: Expr, no: Expr) -> Expr {
        let difference = self.facts.algebra.sub(no, yes);
        let change = self.mul(condition, difference);
        self.add(yes, change)
    }
}
