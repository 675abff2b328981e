//! Where a memref's elements lie, seen through the views that made it.

use warpbound_analysis::ranges::{Atom, Expr, Facts, Range, mixed_list};
use warpbound_ir::{DYNAMIC, MemRef, Op, Value};

/// Element `i` is `offset + i . strides` elements past `shift` bytes past the root's pointer.
#[derive(Clone)]
pub struct View<'a> {
    pub root: Value<'a>,
    pub shift: Expr,
    pub offset: Expr,
    pub strides: Vec<Expr>,
    /// Holds that sum for every index that is in bounds.
    pub extent: Range,
}

/// Longer chains of views are left to their descriptors.
const MOST_VIEWS: usize = 16;

impl<'a> View<'a> {
    pub fn of(memref: Value<'a>, facts: &mut Facts<'a>) -> Option<Self> {
        Self::within(memref, facts, MOST_VIEWS)
    }

    fn within(memref: Value<'a>, facts: &mut Facts<'a>, budget: usize) -> Option<Self> {
        let ty = memref.ty().memref()?;
        let derived = memref
            .producer()
            .filter(|_| budget > 0 && memref.position() == 0)
            .and_then(|op| Self::derived(op, &ty, facts, budget - 1));
        derived.or_else(|| Self::from_type(memref, &ty, facts))
    }

    fn new(
        root: Value<'a>,
        shift: Expr,
        offset: Expr,
        sizes: &[Expr],
        strides: Vec<Expr>,
        facts: &Facts<'a>,
    ) -> Self {
        let range = |expr| facts.algebra.range(expr);
        let reach = |(&size, &stride): (&Expr, &Expr)| {
            Range::new(0, (range(size).hi - 1).max(0)).times(range(stride))
        };
        let extent = sizes.iter().zip(&strides).map(reach).fold(range(offset), Range::plus);
        Self { root, shift, offset, strides, extent }
    }

    fn row_major(sizes: &[Expr], facts: &mut Facts<'a>) -> Vec<Expr> {
        let mut stride = facts.algebra.constant(1);
        let step = |&size: &Expr| {
            let next = facts.algebra.mul(stride, size);
            std::mem::replace(&mut stride, next)
        };
        let mut strides: Vec<_> = sizes.iter().rev().map(step).collect();
        strides.reverse();
        strides
    }

    fn from_type(memref: Value<'a>, ty: &MemRef<'a>, facts: &mut Facts<'a>) -> Option<Self> {
        let (known_strides, offset) = ty.old_strides()?;
        let sizes = (0..ty.shape.len()).map(|d| facts.size(memref, d)).collect::<Option<Vec<_>>>()?;
        let products =
            (known_strides.contains(&DYNAMIC) && ty.is_row_major()).then(|| Self::row_major(&sizes, facts));
        let mut read = |known: i64, atom, product: Option<Expr>| match product {
            _ if known != DYNAMIC => facts.algebra.constant(known),
            // The descriptor has it multiplied out already, but says nothing of its range.
            Some(product) if facts.algebra.range(product).within(Range::unsigned(63)) => product,
            _ => facts.algebra.leaf(
                atom,
                if product.is_some() { Range::unsigned(63) } else { Range::signed(64) },
                false,
            ),
        };
        let stride = |(d, &known): (usize, &i64)| {
            read(known, Atom::Stride(memref, d), products.as_ref().map(|products| products[d]))
        };
        let strides = known_strides.iter().enumerate().map(stride).collect();
        let offset = read(offset, Atom::Offset(memref), None);
        Some(Self::new(memref, facts.algebra.constant(0), offset, &sizes, strides, facts))
    }

    fn derived(op: Op<'a>, ty: &MemRef<'a>, facts: &mut Facts<'a>, budget: usize) -> Option<Self> {
        let is_view = matches!(
            op.name().strip_prefix("memref.")?,
            "subview"
                | "reinterpret_cast"
                | "view"
                | "cast"
                | "memory_space_cast"
                | "extract_strided_metadata"
                | "collapse_shape"
                | "expand_shape"
        );
        let source = Self::within(is_view.then(|| op.operand(0))?, facts, budget)?;
        let groups = op.old_operand_groups();
        let list = |name, group: usize, facts: &mut Facts<'a>| -> Vec<_> {
            mixed_list(op, name, &groups[group]).into_iter().map(|entry| facts.mixed(entry)).collect()
        };
        let zero = facts.algebra.constant(0);
        match op.name() {
            "memref.cast" | "memref.memory_space_cast" => Some(source),
            "memref.extract_strided_metadata" => {
                Some(Self::new(source.root, source.shift, zero, &[], Vec::new(), facts))
            }
            "memref.reinterpret_cast" => {
                let (offset, sizes, strides) = (
                    list("static_offsets", 1, facts),
                    list("static_sizes", 2, facts),
                    list("static_strides", 3, facts),
                );
                Some(Self::new(source.root, source.shift, offset[0], &sizes, strides, facts))
            }
            "memref.subview" => {
                let (offsets, sizes, steps) = (
                    list("static_offsets", 1, facts),
                    list("static_sizes", 2, facts),
                    list("static_strides", 3, facts),
                );
                let (mut offset, mut kept) = (source.offset, (Vec::new(), Vec::new()));
                for (d, written) in op.ints("static_sizes")?.into_iter().enumerate() {
                    let start = facts.algebra.mul(offsets[d], source.strides[d]);
                    offset = facts.algebra.add(offset, start);
                    // Which of several unit dimensions is dropped makes no difference.
                    if written != 1 || ty.shape.get(kept.0.len()) == Some(&1) {
                        kept.0.push(sizes[d]);
                        kept.1.push(facts.algebra.mul(steps[d], source.strides[d]));
                    }
                }
                let view = Self::new(source.root, source.shift, offset, &kept.0, kept.1, facts);
                (view.strides.len() == ty.shape.len())
                    .then(|| Self { extent: view.extent.refined(source.extent), ..view })
            }
            "memref.view" => {
                let mut operands = op
                    .operands()
                    .into_iter()
                    .skip(1)
                    .map(|value| facts.expr(value))
                    .collect::<Vec<_>>()
                    .into_iter();
                let shift = facts.algebra.add(source.shift, operands.next()?);
                let sizes =
                    ty.shape
                        .iter()
                        .map(|&size| {
                            if size == DYNAMIC { operands.next() } else { Some(facts.algebra.constant(size)) }
                        })
                        .collect::<Option<Vec<_>>>()?;
                Some(Self::new(source.root, shift, zero, &sizes, Self::row_major(&sizes, facts), facts))
            }
            _ => {
                let strides = ty.old_strides().filter(|(strides, _)| !strides.contains(&DYNAMIC))?.0;
                Some(Self {
                    strides: strides.into_iter().map(|stride| facts.algebra.constant(stride)).collect(),
                    ..source
                })
            }
        }
    }
}
