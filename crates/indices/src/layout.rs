//! Where a memref's elements lie, seen through the views that made it.

use rustc_hash::FxHashMap;
use warpbound_analysis::{
    ranges::{Atom, Expr, Facts, Range},
    views::{Layout, View, ViewKind, row_major_strides},
};
use warpbound_ir::{DYNAMIC, MemRef, Value};

/// A view whose offset or strides have more terms than this, or nest deeper, is left to its descriptor.
const MOST_TERMS: usize = 64;
const MOST_DEPTH: u32 = 64;

/// The layouts that have been worked out, so that a chain of views is followed once.
#[derive(Default)]
pub struct Layouts<'a> {
    known: FxHashMap<Value<'a>, Option<RootedLayout<'a>>>,
}

impl<'a> Layouts<'a> {
    /// That of a ranked memref whose layout is strided.
    pub fn of(&mut self, memref: Value<'a>, facts: &mut Facts<'a>) -> Option<RootedLayout<'a>> {
        let mut chain = Vec::new();
        let mut next = Some(memref);
        while let Some(link) = next.filter(|link| !self.known.contains_key(link)) {
            chain.push(link);
            next = link.producer().and_then(View::of).map(|view| view.source);
        }
        for link in chain.into_iter().rev() {
            let layout = self.work_out(link, facts);
            self.known.insert(link, layout);
        }
        self.known[&memref].clone()
    }

    /// The layout of its source is known. A memref that cannot be seen through is its own root.
    fn work_out(&self, memref: Value<'a>, facts: &mut Facts<'a>) -> Option<RootedLayout<'a>> {
        let ty = memref.ty().memref()?;
        if let Some(view) = memref.producer().and_then(View::of)
            && let Some(source) = self.known[&view.source].clone()
            && let Some(layout) = source.viewed(&view.kind, &ty, facts)
            && layout.is_small(facts)
        {
            return Some(layout);
        }
        RootedLayout::of_root(memref, &ty, facts)
    }
}

/// Element `i` is `offset + i . strides` elements past `shift` bytes past the root's base.
#[derive(Clone)]
pub struct RootedLayout<'a> {
    /// The memref whose descriptor gives the pointer.
    pub root: Value<'a>,
    /// In bytes, since the root may have another element.
    pub shift: Expr,
    /// In elements.
    pub offset: Expr,
    /// In elements.
    pub strides: Vec<Expr>,
    /// Holds `offset + i . strides` for every `i` that is in bounds.
    pub extent: Range,
}

impl<'a> RootedLayout<'a> {
    fn is_small(&self, facts: &Facts<'a>) -> bool {
        let algebra = &facts.algebra;
        let mut all = self.strides.iter().chain([&self.shift, &self.offset]);
        all.all(|&expr| algebra.sum(expr).terms.len() <= MOST_TERMS && algebra.depth(expr) <= MOST_DEPTH)
    }

    /// The layout of a view, whose type is `ty`, of a memref that has this one.
    fn viewed(self, kind: &ViewKind<'a>, ty: &MemRef<'a>, facts: &mut Facts<'a>) -> Option<Self> {
        match kind {
            ViewKind::Cast | ViewKind::Aligned => Some(self),
            ViewKind::Base => {
                let layout =
                    Layout { offset: facts.algebra.constant(0), sizes: Vec::new(), strides: Vec::new() };
                Some(Self::new(self.root, self.shift, layout, facts))
            }
            ViewKind::Reinterpret(given) => {
                Some(Self::new(self.root, self.shift, given.layout(facts), facts))
            }
            ViewKind::Slice(slice) => {
                let layout = slice.layout(facts, self.offset, &self.strides);
                let mut view = Self::new(self.root, self.shift, layout, facts);
                // A slice lies inside its source.
                view.extent = view.extent.refined(self.extent);
                (view.strides.len() == ty.shape.len()).then_some(view)
            }
            ViewKind::Bytes(bytes) => {
                let further = facts.expr(bytes.shift);
                let shift = facts.algebra.add(self.shift, further);
                Some(Self::new(self.root, shift, bytes.layout(facts), facts))
            }
            // A reshape has its source's elements. Strides that its type lacks are left to its descriptor.
            ViewKind::Expand(_) | ViewKind::Collapse(_) => {
                let written = ty.strided_layout()?.strides;
                if written.contains(&DYNAMIC) {
                    return None;
                }
                let strides = written.into_iter().map(|stride| facts.algebra.constant(stride)).collect();
                Some(Self { strides, ..self })
            }
        }
    }

    /// Takes from a memref's type what that has, and the rest from its descriptor.
    fn of_root(memref: Value<'a>, ty: &MemRef<'a>, facts: &mut Facts<'a>) -> Option<Self> {
        let written = ty.strided_layout()?;
        let sizes = (0..ty.shape.len()).map(|dim| facts.size(memref, dim)).collect::<Option<Vec<_>>>()?;
        let has_products = written.strides.contains(&DYNAMIC) && ty.is_row_major();
        let products = if has_products { row_major_strides(facts, &sizes) } else { Vec::new() };

        let algebra = &mut facts.algebra;
        let mut strides = Vec::with_capacity(sizes.len());
        for (dim, &stride) in written.strides.iter().enumerate() {
            strides.push(match products.get(dim) {
                _ if stride != DYNAMIC => algebra.constant(stride),
                // The descriptor has it multiplied out already, but says nothing of its range.
                Some(&product) if algebra.range(product).within(Range::SIZE) => product,
                Some(_) => algebra.uniform_leaf(Atom::Stride(memref, dim), Range::SIZE),
                None => algebra.uniform_leaf(Atom::Stride(memref, dim), Range::INDEX),
            });
        }
        let offset = match written.offset {
            DYNAMIC => algebra.uniform_leaf(Atom::Offset(memref), Range::INDEX),
            offset => algebra.constant(offset),
        };
        let no_shift = algebra.constant(0);
        Some(Self::new(memref, no_shift, Layout { offset, sizes, strides }, facts))
    }

    fn new(root: Value<'a>, shift: Expr, layout: Layout<Expr>, facts: &Facts<'a>) -> Self {
        let Layout { offset, sizes, strides } = layout;
        let mut extent = facts.algebra.range(offset);
        for (&size, &stride) in sizes.iter().zip(&strides) {
            let last_index = (facts.algebra.range(size).hi - 1).max(0);
            extent = extent.plus(Range::new(0, last_index).times(facts.algebra.range(stride)));
        }
        Self { root, shift, offset, strides, extent }
    }
}
