//! Spells out the views whose sizes or strides stock's passes get wrong or crash on.
//!
//! Such a view becomes a `memref.reinterpret_cast`, whose offset, sizes and strides are computed
//! by `arith` ops from those of the source.

use warpbound_analysis::views::{Arithmetic, Choice, Layout, Mixed, View, ViewKind};
use warpbound_ir::{Builder, DYNAMIC, Diagnostic, Failed, MemRef, Op, StridedLayout, Value, report};
use warpbound_ops::{Predicate, arith, memref, prelude::*};

/// Must come before any stock pass, since each folds `memref.dim` of such a view.
pub fn spell_out(root: Op<'_>) -> Result<(), Failed> {
    let mut errors = Vec::new();
    for op in root.find(|op| RankedView::of(op).is_some_and(|view| view.misleads_stock())) {
        // Read again, since its source may be a view that has been replaced.
        let Some(view) = RankedView::of(op) else { continue };
        if let Err(error) = view.replace() {
            errors.push(error);
        }
    }
    report(errors)
}

/// A view op between ranked memrefs.
struct RankedView<'a> {
    op: Op<'a>,
    view: View<'a>,
    source_type: MemRef<'a>,
    result_type: MemRef<'a>,
}

impl<'a> RankedView<'a> {
    fn of(op: Op<'a>) -> Option<Self> {
        let view = View::of(op)?;
        let source_type = view.source.ty().memref()?;
        let result_type = op.result(0).ty().memref()?;
        Some(Self { op, view, source_type, result_type })
    }

    fn misleads_stock(&self) -> bool {
        let source = &self.source_type.shape;
        let result = &self.result_type.shape;
        match &self.view.kind {
            // It guesses from the strides which unit dimensions are dropped.
            ViewKind::Slice(_) => result.len() < source.len() && result.contains(&1),
            // It solves for one run-time size in each group.
            ViewKind::Expand(expand) => {
                let unknowns = |group: &[usize]| group.iter().filter(|&&dim| result[dim] == DYNAMIC).count();
                expand.groups.iter().any(|group| unknowns(group) > 1)
            }
            // It takes the stride of an inner dimension whose size may turn out to be 1.
            ViewKind::Collapse(collapse) => {
                let may_be_one = |group: &[usize]| group.iter().skip(1).any(|&dim| source[dim] == DYNAMIC);
                !self.source_type.is_row_major() && collapse.groups.iter().any(|group| may_be_one(group))
            }
            _ => false,
        }
    }

    /// Replaces the op, unless one of its types has a layout that is not strided.
    fn replace(&self) -> Result<(), Diagnostic<'a>> {
        let at = Builder::before(self.op);
        let Some(declared) = self.result_type.strided_layout() else { return Ok(()) };
        let Some(computed) = self.compute_layout(at) else { return Ok(()) };
        self.check_strides(&declared, &computed)?;

        let MemRef { ty, shape, .. } = &self.result_type;
        let offsets = [declared.offset];
        let cast =
            memref::ReinterpretCast::new(at, *ty, self.view.source, &offsets, shape, &declared.strides)
                .offsets(&where_dynamic(&offsets, &[computed.offset]))
                .sizes(&where_dynamic(shape, &computed.sizes))
                .strides(&where_dynamic(&declared.strides, &computed.strides))
                .value();
        self.op.replace_with(&[cast]);
        Ok(())
    }

    fn compute_layout(&self, at: Builder<'a>) -> Option<Layout<Value<'a>>> {
        let source = read_layout(at, self.view.source, &self.source_type)?;
        let ops = &mut IndexOps { at };
        match &self.view.kind {
            ViewKind::Slice(slice) => Some(slice.layout(ops, source.offset, &source.strides)),
            ViewKind::Expand(expand) => Some(expand.layout(ops, &source)),
            ViewKind::Collapse(collapse) => Some(collapse.layout(ops, &source)),
            _ => None,
        }
    }

    /// Refuses a type whose constant strides are not the view's. That of a dimension which is not
    /// known to have two elements may be anything.
    fn check_strides(
        &self,
        declared: &StridedLayout,
        computed: &Layout<Value<'a>>,
    ) -> Result<(), Diagnostic<'a>> {
        for (dim, stride) in computed.strides.iter().enumerate() {
            let Some(found) = stride.constant() else { continue };
            let said = declared.strides[dim];
            if said != DYNAMIC && self.result_type.shape[dim] > 1 && found != said {
                let message = format!("stride {dim} of this view is {found}, but its type says {said}");
                return Err(self.op.error(message));
            }
        }
        Ok(())
    }
}

/// The layout of a memref: constants where its type has them, and otherwise its descriptor's fields.
fn read_layout<'a>(at: Builder<'a>, buffer: Value<'a>, ty: &MemRef<'a>) -> Option<Layout<Value<'a>>> {
    let declared = ty.strided_layout()?;
    let index_types = vec![at.context.index(); ty.shape.len()];
    let fields = memref::ExtractStridedMetadata::new(at, ty.element.buffer(&[], ty.memory_space), buffer)
        .sizes_types(&index_types)
        .strides_types(&index_types)
        .build();
    let constant_or = |number, field| if number == DYNAMIC { field } else { at.index(number) };

    let mut sizes = fields.sizes();
    let mut strides = fields.strides();
    for dim in 0..ty.shape.len() {
        sizes[dim] = constant_or(ty.shape[dim], sizes[dim]);
        strides[dim] = constant_or(declared.strides[dim], strides[dim]);
    }
    Some(Layout { offset: constant_or(declared.offset, fields.offset()), sizes, strides })
}

/// Those of `values` for which `numbers` has no constant.
fn where_dynamic<'a>(numbers: &[i64], values: &[Value<'a>]) -> Vec<Value<'a>> {
    numbers.iter().zip(values).filter(|&(&number, _)| number == DYNAMIC).map(|(_, &value)| value).collect()
}

/// Computes a layout with `arith` ops on indices.
struct IndexOps<'a> {
    at: Builder<'a>,
}

impl<'a> Arithmetic<'a> for IndexOps<'a> {
    type Number = Value<'a>;

    fn number(&mut self, entry: Mixed<'a>) -> Value<'a> {
        match entry {
            Mixed::Constant(constant) => self.at.index(constant),
            Mixed::Dynamic(value) => value,
        }
    }

    fn add(&mut self, left: Value<'a>, right: Value<'a>) -> Value<'a> {
        arith::Addi::new(self.at, left, right).value()
    }

    /// Constants stay constants, so that strides can be held against the view's type.
    fn mul(&mut self, left: Value<'a>, right: Value<'a>) -> Value<'a> {
        match (left.constant(), right.constant()) {
            (Some(left), Some(right)) => self.at.index(left.wrapping_mul(right)),
            _ => arith::Muli::new(self.at, left, right).value(),
        }
    }
}

impl<'a> Choice<'a> for IndexOps<'a> {
    type Condition = Value<'a>;

    fn is_one(&mut self, number: Value<'a>) -> Value<'a> {
        self.at.compare(Predicate::Eq, number, self.at.index(1))
    }

    fn select(&mut self, condition: Value<'a>, yes: Value<'a>, no: Value<'a>) -> Value<'a> {
        self.at.select(condition, yes, no)
    }
}
