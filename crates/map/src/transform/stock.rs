//! Putting our transform ops in the place of stock's while a script runs.

use super::tiling::{add_guard, is_guard, remove_guard};
use warpbound_ir::{Builder, Context, NamedAttr, Op};
use warpbound_ops::{Dialect, OpKind, prelude::*, transform::WbMapNestedForallToThreads as ToThreads};
use warpbound_target::Target;

/// On an op that stands in for one of stock's: that op's attributes.
const STANDS_IN: &str = "wb.stands_in";
/// What stock's op holds when the script gives no warp size.
const STOCK_DEFAULT_WARP_SIZE: i64 = 32;

/// One of stock's ops, and ours for it.
struct Counterparts {
    stock: OpKind,
    ours: OpKind,
}

const COUNTERPARTS: [Counterparts; 2] = [
    Counterparts { stock: OpKind::TransformGpuMapForallToBlocks, ours: OpKind::TransformWbMapForallToBlocks },
    Counterparts {
        stock: OpKind::TransformGpuMapNestedForallToThreads,
        ours: OpKind::TransformWbMapNestedForallToThreads,
    },
];

/// Puts our ops in the place of stock's, in the scripts under `root` and in the preloaded ones,
/// and guards stock's tiling ops.
pub fn stand_in_for_stock(root: Op<'_>, target: Option<Target>) {
    for op in ops_of_scripts(root) {
        add_guard(op);
        let kind = op.kind();
        let Some(pair) = COUNTERPARTS.iter().find(|pair| pair.stock == kind) else { continue };
        let context = op.context();
        let mut attrs = [op.properties(), op.discardable_attrs()].concat();
        let original = context.dictionary(&attrs);
        attrs.push(NamedAttr { name: STANDS_IN, value: original });
        if let Some(target) = target {
            set_target(&mut attrs, target, context);
        }
        replace(op, pair.ours, attrs);
    }
}

/// Undoes [`stand_in_for_stock`].
pub fn restore_stock(root: Op<'_>) {
    for op in ops_of_scripts(root) {
        let kind = op.kind();
        if is_guard(op) {
            remove_guard(op);
        } else if let Some(pair) = COUNTERPARTS.iter().find(|pair| pair.ours == kind)
            && let Some(original) = op.attr(STANDS_IN)
        {
            replace(op, pair.stock, original.entries());
        }
    }
}

/// Names the chip, and its warp size unless the script chose one.
fn set_target<'a>(attrs: &mut Vec<NamedAttr<'a>>, target: Target, context: Context<'a>) {
    // Stock's op cannot tell its default from a choice, so that value counts as none.
    let is_default_warp_size = |attr: &NamedAttr<'a>| {
        attr.name == ToThreads::WARP_SIZE && attr.value.int() == Some(STOCK_DEFAULT_WARP_SIZE)
    };
    attrs.retain(|attr| attr.name != ToThreads::CHIP && !is_default_warp_size(attr));
    attrs.push(NamedAttr { name: ToThreads::CHIP, value: context.string(target.chip()) });
    if !attrs.iter().any(|attr| attr.name == ToThreads::WARP_SIZE) {
        attrs.push(NamedAttr { name: ToThreads::WARP_SIZE, value: context.i64(target.warp_size().into()) });
    }
}

/// Every op of the scripts under `root`, and of the preloaded ones.
fn ops_of_scripts(root: Op<'_>) -> Vec<Op<'_>> {
    // The dialect has extensions whose ops have no kind, so its name decides.
    let is_script = |op: Op<'_>| op.dialect_name() == Dialect::Transform.name();
    let mut ops = Vec::new();
    for holder in std::iter::once(root).chain(root.context().transform_library()) {
        // Functions are the payload, which is large and holds no scripts.
        for outermost in holder.find_outermost(|op| is_script(op) || op.is_function()) {
            if is_script(outermost) {
                ops.extend(outermost.all());
            }
        }
    }
    ops
}

/// Replaces `op` by one of this kind, with the same operands and result types.
fn replace<'a>(op: Op<'a>, kind: OpKind, attrs: Vec<NamedAttr<'a>>) {
    let result_types = op.results().into_iter().map(|result| result.ty());
    let replacement =
        Builder::before(op).of_kind(kind, &op.operands()).attrs(attrs).results(result_types).build();
    op.replace_with(&replacement.results());
}
