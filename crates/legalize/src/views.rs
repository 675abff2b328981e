//! Spells out the views whose sizes or strides stock's passes get wrong or crash on.

use warpbound_analysis::ranges::mixed_list;
use warpbound_ir::{Attr, Builder, DYNAMIC, Diagnostic, Failed, MemRef, Op, Value, report};
use warpbound_ops::{Predicate, prelude::*};

/// The offset, and the size and stride of each dimension.
struct Layout<'a> {
    offset: Value<'a>,
    dims: Vec<(Value<'a>, Value<'a>)>,
}

/// Must come before any stock pass, since each folds `memref.dim` of such a view.
pub fn spell_out(root: Op<'_>) -> Result<(), Failed> {
    report(root.find(|op| misleads_stock(op) == Some(true)).into_iter().filter_map(|op| replace(op)?.err()))
}

fn types<'a>(op: Op<'a>) -> Option<[MemRef<'a>; 2]> {
    Some([op.operand(0).ty().memref()?, op.result(0).ty().memref()?])
}

/// The dimensions of the longer shape that make up each of the shorter.
fn groups(reshape: Op<'_>) -> Option<Vec<Vec<usize>>> {
    let members = |group: Attr<'_>| group.items().iter().map(|dim| Some(dim.int()? as usize)).collect();
    reshape.attr("reassociation")?.items().into_iter().map(members).collect()
}

fn misleads_stock(op: Op<'_>) -> Option<bool> {
    Some(match op.name() {
        // It guesses from the strides which unit dimensions are dropped.
        "memref.subview" => {
            let [source, result] = types(op)?;
            result.shape.len() < source.shape.len() && result.shape.contains(&1)
        }
        // It solves for one run-time size in each group.
        "memref.expand_shape" => {
            let [_, result] = types(op)?;
            groups(op)?.iter().any(|group| group.iter().filter(|&&d| result.shape[d] == DYNAMIC).count() > 1)
        }
        // It takes the stride of a dimension that may turn out to be 1.
        "memref.collapse_shape" => {
            let [source, _] = types(op)?;
            let may_be_one = |group: &Vec<usize>| group.iter().skip(1).any(|&d| source.shape[d] == DYNAMIC);
            !source.is_row_major() && groups(op)?.iter().any(may_be_one)
        }
        _ => false,
    })
}

fn values<'a>(at: Builder<'a>, op: Op<'a>, name: &str, operands: &[Value<'a>]) -> Vec<Value<'a>> {
    mixed_list(op, name, operands)
        .into_iter()
        .map(|entry| entry.map_or_else(|value| value, |n| at.index(n)))
        .collect()
}

fn layout_of<'a>(at: Builder<'a>, memref: Value<'a>, ty: &MemRef<'a>) -> Option<Layout<'a>> {
    let ((strides, offset), rank) = (ty.old_strides()?, ty.shape.len());
    let types = std::iter::once(ty.element.buffer(&[], ty.memory_space))
        .chain(vec![at.context.index(); 1 + 2 * rank]);
    let fields = at.op("memref.extract_strided_metadata", &[memref]).results(types).build();
    let field = |known, position| if known == DYNAMIC { fields.result(position) } else { at.index(known) };
    let dims = (0..rank).map(|d| (field(ty.shape[d], 2 + d), field(strides[d], 2 + rank + d))).collect();
    Some(Layout { offset: field(offset, 1), dims })
}

/// Constants stay constants, so that they can be held against the view's type.
fn product<'a>(at: Builder<'a>, a: Value<'a>, b: Value<'a>) -> Value<'a> {
    let known = a.constant().zip(b.constant()).map(|(a, b)| at.index(a.wrapping_mul(b)));
    known.unwrap_or_else(|| at.old_binary("arith.muli", a, b))
}

fn sliced<'a>(at: Builder<'a>, op: Op<'a>, source: Layout<'a>, shape: &[i64]) -> Option<Layout<'a>> {
    let operands = op.old_operand_groups();
    let [starts, sizes, steps] = [("static_offsets", 1), ("static_sizes", 2), ("static_strides", 3)]
        .map(|(name, group)| values(at, op, name, &operands[group]));
    let mut view = Layout { offset: source.offset, dims: Vec::new() };
    for (d, written) in op.ints("static_sizes")?.into_iter().enumerate() {
        let stride = source.dims[d].1;
        view.offset = at.old_binary("arith.addi", view.offset, product(at, starts[d], stride));
        // Which of several neighbouring unit dimensions is dropped makes no difference.
        if written != 1 || shape.get(view.dims.len()) == Some(&1) {
            view.dims.push((sizes[d], product(at, steps[d], stride)));
        }
    }
    Some(view)
}

fn expanded<'a>(at: Builder<'a>, op: Op<'a>, source: Layout<'a>) -> Option<Layout<'a>> {
    let (sizes, mut dims) = (values(at, op, "static_output_shape", &op.operands()[1..]), Vec::new());
    for (group, &(_, mut stride)) in groups(op)?.iter().zip(&source.dims).rev() {
        for &d in group.iter().rev() {
            dims.insert(0, (sizes[d], stride));
            stride = product(at, stride, sizes[d]);
        }
    }
    Some(Layout { dims, ..source })
}

fn collapsed<'a>(at: Builder<'a>, op: Op<'a>, source: Layout<'a>) -> Option<Layout<'a>> {
    let join = |(size, stride), (inner_size, inner_stride)| {
        let is_one = at.compare(Predicate::Eq, inner_size, at.index(1));
        (product(at, size, inner_size), at.select(is_one, stride, inner_stride))
    };
    let dims =
        groups(op)?.into_iter().filter_map(|group| group.into_iter().map(|d| source.dims[d]).reduce(join));
    Some(Layout { dims: dims.collect(), offset: source.offset })
}

fn replace<'a>(op: Op<'a>) -> Option<Result<(), Diagnostic<'a>>> {
    let (at, [source, ty]) = (Builder::before(op), types(op)?);
    let ((strides, offset), source) = (ty.old_strides()?, layout_of(at, op.operand(0), &source)?);
    let view = match op.name() {
        "memref.subview" => sliced(at, op, source, &ty.shape)?,
        "memref.expand_shape" => expanded(at, op, source)?,
        _ => collapsed(at, op, source)?,
    };
    let (sizes, found): (Vec<_>, Vec<_>) = view.dims.into_iter().unzip();
    for (d, found) in found.iter().enumerate().filter(|&(d, _)| strides[d] != DYNAMIC && ty.shape[d] > 1) {
        if let Some(found) = found.constant().filter(|&found| found != strides[d]) {
            let message = format!("stride {d} of this view is {found}, but its type says {}", strides[d]);
            return Some(Err(op.error(message)));
        }
    }
    let lists = [(&[offset][..], &[view.offset][..]), (&ty.shape, &sizes), (&strides, &found)];
    let [offsets, sizes, steps] = lists.map(|(known, values)| {
        known.iter().zip(values).filter(|entry| *entry.0 == DYNAMIC).map(|entry| *entry.1).collect::<Vec<_>>()
    });
    let names = ["static_offsets", "static_sizes", "static_strides"];
    let view = at
        .old_grouped("memref.reinterpret_cast", &[&[op.operand(0)], &offsets, &sizes, &steps])
        .old_attrs(names.into_iter().zip(lists.map(|list| at.context.i64s(list.0))))
        .value(ty.ty);
    op.replace_with(&[view]);
    Some(Ok(()))
}
