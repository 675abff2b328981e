//! The run-time sizes of buffers and views.

use super::{
    expr::{Atom, Expr},
    facts::Facts,
    range::Range,
};
use crate::views::{Mixed, Size, View};
use warpbound_ir::{DYNAMIC, Op, Value};
use warpbound_ops::{Typed, prelude::*};

impl<'a> Facts<'a> {
    /// Bounds the run-time sizes of the one memref that `op` gives by what they were made from.
    pub(super) fn bound_sizes(&mut self, op: Op<'a>) {
        let memref = op.result(0);
        let Some(ty) = memref.ty().memref() else { return };
        if !ty.shape.contains(&DYNAMIC) {
            return;
        }
        let Some(origin) = Origin::of(op, &ty.shape) else { return };
        for dim in (0..ty.shape.len()).filter(|&dim| ty.shape[dim] == DYNAMIC) {
            let size = match &origin {
                Origin::Allocation { sizes } => Some(self.mixed(sizes[dim])),
                Origin::View(view) => self.size_of_view(view, dim),
            };
            let Some(size) = size else { return };
            self.bound(Atom::Size(memref, dim), Range::SIZE.refined(self.algebra.range(size)));
        }
    }

    fn size_of_view(&mut self, view: &View<'a>, dim: usize) -> Option<Expr> {
        match view.size(dim)? {
            Size::Given(size) => Some(self.mixed(size)),
            Size::Unchanged => self.size(view.source, dim),
            Size::Product(dims) => self.product_of_sizes(view.source, dims),
        }
    }

    fn product_of_sizes(&mut self, memref: Value<'a>, dims: &[usize]) -> Option<Expr> {
        let mut product = self.algebra.constant(1);
        for &dim in dims {
            let size = self.size(memref, dim)?;
            product = self.algebra.mul(product, size);
        }
        Some(product)
    }
}

/// What a memref was made from.
enum Origin<'a> {
    Allocation { sizes: Vec<Mixed<'a>> },
    View(View<'a>),
}

impl<'a> Origin<'a> {
    fn of(op: Op<'a>, shape: &[i64]) -> Option<Self> {
        let dynamic_sizes = match op.typed() {
            Typed::MemrefAlloc(alloc) => alloc.dynamic_sizes(),
            Typed::MemrefAlloca(alloca) => alloca.dynamic_sizes(),
            _ => return View::of(op).map(Self::View),
        };
        Some(Self::Allocation { sizes: Mixed::list(shape, &dynamic_sizes) })
    }
}
