//! Reading the ops that give a nest its structure: loops, branches, barriers and a unit's buffers.

use super::{level::Level, nest::Subject, reader::Reader};
use crate::{
    buffers::{Buffer, Storage},
    forall::{Forall, PARALLEL, is_block_loop},
    mapping::is_mapped,
};
use warpbound_analysis::effects::is_allocation;
use warpbound_ir::{Diagnostic, Op, Region};
use warpbound_ops::{Dialect, OpKind, Space, gpu, neutral::is_raw_allocation, prelude::*, scf};
use warpbound_plan::{Control, Loop, Mapping, Node, NodeKind, Unit};

impl<'a> Reader<'a, '_> {
    /// Reads an op that is not plain sequential code.
    pub fn read_special(
        &mut self,
        op: Op<'a>,
        level: Level,
        nodes: &mut Vec<Node>,
    ) -> Result<(), Diagnostic<'a>> {
        if self.claims.is_shared(op) {
            return self.read_shared(op, nodes);
        }
        if is_allocation(op) {
            return self.read_buffer_of_unit(op, level, nodes);
        }
        if is_raw_allocation(op) && !level.is_outside {
            return Err(op.error(format!(
                "{} gives each thread its own memory, but this code is for a whole {}: use memref.alloca",
                op.name(),
                level.unit
            )));
        }
        if op.is::<gpu::Barrier>() {
            nodes.push(self.node(op, Subject::Code, NodeKind::Barrier));
            return Ok(());
        }
        if let Some(reduction) = self.as_shared_reduction(op, level) {
            return self.read_reduction(op, reduction, nodes);
        }
        self.check_all_blocks_enter(op, level)?;

        // Only control flow that the unit's threads follow together can hold barriers and loops.
        let obstacle = if !is_structured(op) {
            "whose control flow is not known"
        } else if self.variation.within(level.unit).diverges(op) {
            "whose bounds or condition differ among threads"
        } else {
            return self.read_uniform_control(op, level, nodes);
        };
        if let Some(inner) = first_inside(op, |inner| level.spreads(inner)) {
            let needs = format!("all threads of its {}", level.unit);
            return Err(loop_under_obstacle(inner, &needs, op, obstacle));
        }
        self.read_cooperative(op, level, nodes)
    }

    /// A buffer that a block, warpgroup or warp makes is shared by its threads, unless each of them
    /// runs the allocation for itself.
    fn read_buffer_of_unit(
        &mut self,
        allocation: Op<'a>,
        level: Level,
        nodes: &mut Vec<Node>,
    ) -> Result<(), Diagnostic<'a>> {
        let buffer = Buffer::read(allocation, self.facts, self.summaries)?;
        let storage = match buffer.space() {
            Space::Workgroup => Storage::Shared,
            Space::Private if self.every_thread => Storage::Private,
            _ if level.is_outside => Storage::Private,
            _ => Storage::Shared,
        };
        self.place_buffer(buffer, storage, nodes)
    }

    /// Refuses a block loop in `op` that only some blocks of the grid would reach.
    fn check_all_blocks_enter(&self, op: Op<'a>, level: Level) -> Result<(), Diagnostic<'a>> {
        if level.has_grid
            && self.variation.in_grid.diverges(op)
            && let Some(inner) = first_inside(op, is_block_loop)
        {
            let obstacle = "whose bounds or condition differ among blocks";
            return Err(loop_under_obstacle(inner, "all blocks of the grid", op, obstacle));
        }
        Ok(())
    }

    /// Reads a loop or branch that all threads of the unit follow together.
    fn read_uniform_control(
        &mut self,
        op: Op<'a>,
        level: Level,
        nodes: &mut Vec<Node>,
    ) -> Result<(), Diagnostic<'a>> {
        let mut inner = level;
        inner.is_cooperative |= self.variation.within(level.unit).is_cooperative_region(op);
        let mut is_parallel = op.has(PARALLEL);

        if op.is::<scf::Forall>() {
            let forall = Forall::read(op)?.measure(self.facts)?;
            match forall.mapping.clone() {
                Some(mapping) if mapping.total().max == 0 => {
                    self.nest.empty_loops.push(op);
                    return Ok(());
                }
                Some(mapping) if level.spreads(op) => {
                    nodes.push(self.read_spread_loop(forall, mapping)?);
                    return Ok(());
                }
                _ => forall.check_sequential()?,
            }
            // The loop runs in sequence. If it is mapped, each iteration must still happen once.
            inner.is_outside &= !is_mapped(op);
            is_parallel |= !inner.is_outside;
        }

        let control = match op.cast::<scf::While>() {
            Some(repeated) => self.read_while(repeated, inner)?,
            None => {
                let mut arms = Vec::new();
                for region in op.regions() {
                    arms.push(self.read_region(region, inner)?);
                }
                Control { arms, repeats: op.is_loop(), is_parallel }
            }
        };
        nodes.push(self.node(op, Subject::Code, NodeKind::Control(control)));
        Ok(())
    }

    /// A turn is the first region and then, unless the loop ends there, the second.
    fn read_while(&mut self, op: scf::While<'a>, level: Level) -> Result<Control, Diagnostic<'a>> {
        let mut turn = self.read_region(op.before(), level)?;
        let after = Control::optional(self.read_region(op.after(), level)?);
        let condition = op.body().terminator().unwrap_or(op.untyped());
        turn.push(self.node(condition, Subject::Code, NodeKind::Control(after)));
        Ok(Control { arms: vec![turn], repeats: true, is_parallel: false })
    }

    fn read_region(&mut self, region: Region<'a>, level: Level) -> Result<Vec<Node>, Diagnostic<'a>> {
        match region.entry() {
            Some(block) => self.read_block(block, level),
            None => Ok(Vec::new()),
        }
    }

    /// Reads a mapped loop that has units to spread over.
    fn read_spread_loop(&mut self, forall: Forall<'a>, mapping: Mapping) -> Result<Node, Diagnostic<'a>> {
        let op = forall.op;
        let body = match mapping.unit {
            Unit::Thread => self.read_thread_iteration(&forall)?,
            Unit::Warp => self.read_warp_iteration(op)?,
            unit => self.read_block(op.body(), Level::iteration_of(unit))?,
        };
        if mapping.unit != Unit::Block {
            return Ok(self.node(op, Subject::Loop(forall), NodeKind::Loop(Loop { mapping, body })));
        }
        // To one block, a block loop is control flow: it may have no iteration, and so miss the
        // barriers inside. Whether it has several is known once the grid is planned.
        let control = Control { is_parallel: true, ..Control::optional(body) };
        let node = self.node(op, Subject::Loop(forall), NodeKind::Control(control));
        self.nest.block_loops.push(node.id);
        Ok(node)
    }
}

/// Whether `op` is a loop or branch whose regions can be read as the arms of a [`Control`].
pub fn is_structured(op: Op<'_>) -> bool {
    let is_known = match op.kind() {
        OpKind::ScfIf | OpKind::ScfIndexSwitch | OpKind::AffineIf => true,
        OpKind::ScfExecuteRegion | OpKind::MemrefAllocaScope => true,
        // The regions of a reduction are not read, so a parallel loop must have none.
        OpKind::ScfParallel | OpKind::AffineParallel => op.result_count() == 0,
        kind => matches!(kind.dialect(), Dialect::Scf | Dialect::Affine) && op.is_loop(),
    };
    is_known && op.regions().all(|region| region.blocks().len() <= 1)
}

/// The first op that is or is in `op` and passes the test.
fn first_inside<'a>(op: Op<'a>, test: impl FnMut(Op<'a>) -> bool) -> Option<Op<'a>> {
    op.find_outermost(test).first().copied()
}

/// The error for a loop that `needs` some threads, of which `outer` may let only some through.
fn loop_under_obstacle<'a>(inner: Op<'a>, needs: &str, outer: Op<'a>, obstacle: &str) -> Diagnostic<'a> {
    let message = format!("this loop needs {needs}, but depends on an {} {obstacle}", outer.name());
    inner.error(message).note(outer.location(), "that is here")
}
