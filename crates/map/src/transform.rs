//! The `transform.wb` ops, and stock's two mapping ops served by them.

use crate::{
    Kernel, Options, forall, plan_all, rewrite_all,
    site::{Phases, Site},
    summary::Callees,
};
use warpbound_ir::{Attr, Builder, Diagnostic, Op};
use warpbound_ops::prelude::*;
use warpbound_plan::Unit;
use warpbound_target::Target;

const TO_BLOCKS: &str = "map_forall_to_blocks";
const TO_THREADS: &str = "map_nested_forall_to_threads";
/// On an op that stands in for one of stock's: that op's attributes.
const STANDS_IN: &str = "wb.stands_in";

/// Applies either op. `chip_of` gives the target that the payload itself names.
pub fn apply<'a>(
    transform: Op<'a>,
    targets: &[Op<'a>],
    chip_of: impl Fn(Op<'a>) -> Option<Target>,
) -> Result<Vec<Op<'a>>, Vec<Diagnostic<'a>>> {
    let refuse = |message: String| vec![transform.error(message)];
    let target =
        transform.string("chip").map(Target::new).transpose().map_err(|error| refuse(error.to_string()))?;
    let sizes = |name| {
        transform.attr(name).map(|sizes| {
            sizes.ints().unwrap_or_else(|| sizes.items().into_iter().filter_map(Attr::int).collect())
        })
    };
    let warp_size = transform.int("warp_size");
    let options = Options {
        // On a chip with two wave sizes, `warp_size` chooses.
        target: target.or_else(|| chip_of(*targets.first()?)).map(|target| {
            warp_size.and_then(|size| target.with_warp_size(u32::try_from(size).ok()?).ok()).unwrap_or(target)
        }),
        warp_size,
        block: sizes("block_dims"),
        grid: sizes("grid_dims").filter(|sizes| !sizes.is_empty()),
        omits_barriers: transform.int("sync_after_distribute") == Some(0),
        every_thread: transform.has("every_thread"),
        reports: false,
    };
    options.check().map_err(refuse)?;

    let to_blocks = transform.name().ends_with(TO_BLOCKS);
    let mut sites = Vec::new();
    for &target in targets {
        let misuse = |message: &str| {
            vec![transform.error(message).note(target.location(), "when applied to this payload op")]
        };
        let is_launch = target.name() == "gpu.launch";
        if target.ancestors().any(Site::starts_at) {
            return Err(misuse(
                "the target is inside device code: give the op that holds the outermost loop",
            ));
        } else if !to_blocks && !is_launch {
            return Err(misuse("the target is not a gpu.launch"));
        } else if to_blocks && !is_launch && !transform.has("generate_gpu_launch") {
            return Err(misuse("the target is not a gpu.launch: set generate_gpu_launch to create one"));
        }
        let has_block_loop = |op: Op<'a>| {
            op.any(|op| forall::is_mapped(op) && forall::unit_of(op).is_none_or(|unit| unit == Unit::Block))
        };
        let mut found = target.find_outermost(Site::starts_at);
        found.retain(|&op| {
            !to_blocks || forall::is_forall(op) || (Kernel(op).is_launch() && has_block_loop(op))
        });
        if found.is_empty() {
            return Err(misuse("the target has no scf.forall to map to blocks"));
        }
        sites.extend(found);
    }
    let mut seen = rustc_hash::FxHashSet::default();
    sites.retain(|&op| seen.insert(op));
    let phases = if to_blocks { Phases::Blocks } else { Phases::Both };
    transform.context().old_load(crate::DIALECTS);
    Ok(rewrite_all(plan_all(&sites, &options, phases, &mut Callees::default(), Vec::new())?, &options)
        .launches)
}

fn replace<'a>(op: Op<'a>, name: &str, attrs: Vec<(&'a str, Attr<'a>)>) {
    let new = Builder::before(op).op(name, &op.operands()).old_attrs(attrs);
    op.replace_with(&new.results(op.results().iter().map(|result| result.ty())).build().results());
}

fn scripts(root: Op<'_>) -> impl Iterator<Item = Op<'_>> {
    let sequences = |op| Op::find_outermost(op, |op| op.old_dialect() == "transform" || op.is_function());
    [root]
        .into_iter()
        .chain(root.context().transform_library())
        .flat_map(sequences)
        .filter(|op| !op.is_function())
}

/// Puts our ops in the place of stock's, in the scripts under `root` and in the preloaded ones.
pub fn stand_in_for_stock(root: Op<'_>, target: Option<Target>) {
    for op in scripts(root).flat_map(|script| script.find(|_| true)) {
        if let Some(name @ (TO_BLOCKS | TO_THREADS)) = op.name().strip_prefix("transform.gpu.") {
            let (context, mut attrs) =
                (op.context(), [op.old_properties(), op.old_discardable_attrs()].concat());
            attrs.push((STANDS_IN, context.old_dictionary(&attrs)));
            if let Some(target) = target {
                // Stock's op cannot tell a warp size of 32 from none.
                attrs.retain(|attr| attr.0 != "chip" && (attr.0 != "warp_size" || attr.1.int() != Some(32)));
                attrs.push(("chip", context.string(target.chip())));
                if attrs.iter().all(|attr| attr.0 != "warp_size") {
                    attrs.push(("warp_size", context.i64(target.warp_size().into())));
                }
            }
            replace(op, &format!("transform.wb.{name}"), attrs);
        }
    }
}

/// Undoes [`stand_in_for_stock`].
pub fn restore_stock(root: Op<'_>) {
    for op in scripts(root).flat_map(|script| script.find(|op| op.has(STANDS_IN))) {
        replace(
            op,
            &op.name().replace("transform.wb.", "transform.gpu."),
            op.attr(STANDS_IN).map(Attr::old_entries).unwrap_or_default(),
        );
    }
}
