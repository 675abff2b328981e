//! Which sizes of a kernel are given, must be kept, or are ours to choose.

use super::{Planned, Site, given};
use crate::{Kernel, launch::POSTPONED_BLOCK, read::Item, summary::Callees};
use warpbound_ir::{Diagnostic, Op};
use warpbound_plan::{BlockRequest, Node, Unit, plan_grid};

/// The blocks to give each of one, two or three run-time counts, where the grid cannot follow them.
const USUAL_GRID: [u64; 3] = [4096, 64, 16];

impl<'a> Site<'a, '_> {
    /// Code outside the loops whose effect or result depends on how many run it.
    fn counted_outside(&self, is_inside: impl Fn(Unit) -> bool, callees: &mut Callees<'a>) -> Option<Op<'a>> {
        self.outside_ops(is_inside).into_iter().find(|&op| callees.of(op).depends_on_size(op))
    }

    fn refuse_resize(&self, what: &str, sizes: [u64; 3], effect: Op<'a>) -> Diagnostic<'a> {
        let message = format!(
            "resizing the {what} to {sizes:?} would change how often the code outside the loops has its effects"
        );
        self.op.error(message).note(effect.location(), "this is outside the loops")
    }

    pub(super) fn block_request(
        &self,
        planned: &mut Planned<'a>,
        may_fold: bool,
        callees: &mut Callees<'a>,
    ) -> Result<BlockRequest, Diagnostic<'a>> {
        let mut shape = given(&self.options.block);
        planned.reasons[1] = if shape.is_some() {
            "given"
        } else {
            "the smallest that gives each loop all the threads it can use"
        };
        if let Some(kernel) = self.kernel {
            let (old, is_sequential) = (kernel.block(), kernel.is_launch() && kernel.block() == Some([1; 3]));
            if let (true, Some(buffer)) =
                (is_sequential, kernel.arguments()[2].iter().find(|buffer| buffer.is_used()))
            {
                return Err(buffer.location().error("a launch with a private buffer cannot grow from one thread: use memref.alloca in its body"));
            }
            match shape {
                None if is_sequential => {
                    shape = given(&self.op.ints(POSTPONED_BLOCK).filter(|sizes| sizes.len() == 3))
                }
                _ if is_sequential => {}
                None => {
                    shape = Some(old.ok_or_else(|| {
                        self.op.error(
                            "mapping loops needs a block size that is a positive constant, or block_dims",
                        )
                    })?);
                    planned.reasons[1] = "the launch had it already";
                }
                Some(_) if shape == old => {}
                Some(new) if !kernel.is_launch() => {
                    return Err(self
                        .op
                        .error(format!("block size {new:?} is not the known_block_size of this kernel")));
                }
                Some(new) => {
                    let effect = self.counted_outside(|_| true, callees);
                    effect.map_or(Ok(()), |effect| Err(self.refuse_resize("block", new, effect)))?;
                }
            }
        }
        let (options, limits) = (self.options, self.options.limits());
        let broken = limits.check([1; 3], shape.unwrap_or([1; 3]));
        broken.first().map_or(Ok(()), |violation| Err(self.op.error(violation.to_string())))?;
        Ok(BlockRequest {
            shape,
            warp_size: options.lanes(),
            limits,
            has_named_barriers: options.target.is_some_and(|target| !target.is_amd()),
            synchronizes: !options.omits_barriers,
            may_fold,
            shared_bytes: self.kernel.map_or(0, Kernel::shared_bytes),
        })
    }

    pub(super) fn plan_grids(
        &self,
        planned: &mut Planned<'a>,
        body: &[Node],
        limits: [u64; 3],
        may_fold: bool,
        callees: &mut Callees<'a>,
    ) -> Result<(), Diagnostic<'a>> {
        let loops: Vec<_> = planned
            .nest
            .block_loops
            .iter()
            .filter_map(|&id| match &planned.nest.items[id.0 as usize].1 {
                Item::Loop(found) => Some((id, found.op, found.mapping.clone()?)),
                _ => None,
            })
            .collect();
        let mut shape = given(&self.options.grid);
        planned.reasons[0] =
            if shape.is_some() { "given" } else { "one block for each iteration, up to the chip's limit" };
        match self.kernel {
            None if loops.is_empty() => {
                if let Some(shape) = shape.filter(|&shape| shape != [1; 3]) {
                    return Err(self.op.error(format!(
                        "the grid is {shape:?}, but a loop with no block loop around it runs in one block"
                    )));
                }
                planned.reasons[0] = "there is no block loop";
            }
            None => {}
            Some(_) if loops.is_empty() => planned.reasons[0] = "the launch had it already",
            Some(kernel) => {
                let old = kernel.grid();
                let effect = self
                    .outside_ops(|unit| unit == Unit::Block)
                    .into_iter()
                    .find(|&op| callees.of(op).writes);
                let order = warpbound_plan::order_between_blocks(
                    body,
                    &planned.nest.block_loops,
                    old == Some([1; 3]),
                );
                let order = order.map(|id| planned.nest.items[id.0 as usize].0);
                let is_fixed =
                    !kernel.is_launch() || warpbound_analysis::ranges::launch_sizes(self.op)[2].is_some();
                if let (Some(new), Some(effect)) =
                    (shape.filter(|_| shape != old), effect.or(is_fixed.then_some(self.op)))
                {
                    return Err(self.refuse_resize("grid", new, effect));
                }
                if let Some(order) = order.filter(|_| shape.or(old) != Some([1; 3])) {
                    return Err(order.error("this must wait for all blocks of the grid, which cannot wait for each other: use separate launches"));
                }
                if shape.is_none() && (is_fixed || effect.or(order).is_some()) {
                    shape = Some(old.ok_or_else(|| {
                        self.op
                            .error("mapping a block loop here needs a grid size that is a positive constant")
                    })?);
                    planned.reasons[0] = "the launch had it already, and has other code that depends on it";
                    let cause = effect.or(order).filter(|_| old == Some([1; 3]));
                    let message = "the block loops of this launch run in one block, to keep their order with other code";
                    planned.warning =
                        cause.map(|cause| self.op.error(message).note(cause.location(), "such as this"));
                }
                if shape.is_none() {
                    let mut widest = [1; 3];
                    for (_, op, mapping) in &loops {
                        let sizes = plan_grid(mapping, None, limits, may_fold && loops.len() == 1)
                            .map_err(|message| op.error(message))?
                            .sizes;
                        widest = [0, 1, 2].map(|d| {
                            widest[d].max(sizes[d].most.min(if sizes[d].is_dynamic {
                                USUAL_GRID[sizes.iter().filter(|size| size.is_dynamic).count() - 1]
                            } else {
                                u64::MAX
                            }))
                        });
                    }
                    shape = Some(widest);
                }
                planned.grid = shape;
            }
        }
        for (id, op, mapping) in loops {
            planned.grids.push((
                id,
                plan_grid(&mapping, shape, limits, may_fold).map_err(|message| op.error(message))?,
            ));
        }
        Ok(())
    }
}
