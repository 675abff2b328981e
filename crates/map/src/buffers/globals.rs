//! Refusing the workgroup globals that are expected to keep their contents.
//!
//! Shared memory holds nothing when a block starts, and is gone when it ends. So such a global
//! cannot have an initial value, nor carry one between launches, or between a launch and the host.

use super::aliases::with_aliases;
use crate::{forall::Forall, site::Site};
use rustc_hash::{FxHashMap, FxHashSet};
use warpbound_analysis::{
    effects::{AccessKind, Summaries, accesses},
    globals::SharedGlobal,
};
use warpbound_ir::{Diagnostic, Op, Value};
use warpbound_ops::{OpKind, Typed, gpu, memref, prelude::*};

/// An op that may use the contents of a global.
#[derive(Clone, Copy)]
struct Touch<'a> {
    op: Op<'a>,
    reads: bool,
    writes: bool,
}

/// What a site, or the host, does to a global.
struct Party<'a> {
    /// `None` for the host.
    site: Option<Site<'a>>,
    /// In the order written. A call stands for what its callees do.
    touches: Vec<Touch<'a>>,
}

/// Checks the globals of `module`, and of the modules in it.
pub fn check_shared_globals<'a>(module: Op<'a>, summaries: &mut Summaries<'a>) -> Vec<Diagnostic<'a>> {
    let mut errors = Vec::new();
    if !module.is_module() {
        return errors;
    }
    let (inner_modules, members): (Vec<_>, Vec<_>) =
        module.body().ops().into_iter().partition(|op| op.is_module());
    for inner in inner_modules {
        errors.extend(check_shared_globals(inner, summaries));
    }
    let mut globals: Vec<_> = members.iter().copied().filter_map(SharedGlobal::of).collect();
    // The kernels of a device module are written for the hardware, and expect nothing of an earlier one.
    let is_on_device = module.is::<gpu::Module>();
    globals.retain(|global| !global.is_dynamic && (global.has_initial_value || !is_on_device));
    if globals.is_empty() {
        return errors;
    }

    let code = Code::of(&members, summaries);
    for global in globals {
        let Some(references) = code.references.get(global.name) else { continue };
        let parties = code.parties(&touches_through(references, summaries));
        let runs_on_device = is_on_device || parties.iter().any(|party| party.site.is_some());
        if runs_on_device && global.has_initial_value {
            errors.push(global.op.error(
                "shared memory holds nothing when a block starts, so this global cannot have an initial value: \
                drop its memory space, or fill it in the kernel",
            ));
        } else if let Err(error) = code.check_nothing_is_carried(global, &parties) {
            errors.push(error);
        }
    }
    errors
}

/// The code of one module.
struct Code<'a> {
    /// The ops that name each symbol.
    references: FxHashMap<&'a str, Vec<Op<'a>>>,
    /// The position of each op, in the order written.
    order: FxHashMap<Op<'a>, usize>,
    /// For each function that device code calls, the calls in sites that lead to it.
    device_calls: FxHashMap<Op<'a>, Vec<Op<'a>>>,
}

impl<'a> Code<'a> {
    fn of(members: &[Op<'a>], summaries: &mut Summaries<'a>) -> Self {
        let mut code = Self {
            references: FxHashMap::default(),
            order: FxHashMap::default(),
            device_calls: FxHashMap::default(),
        };
        for (position, op) in members.iter().flat_map(|member| member.all()).enumerate() {
            code.order.insert(op, position);
            for name in op.symbol_refs() {
                code.references.entry(name).or_default().push(op);
            }
            if op.callee().is_some() && site_around(op).is_some() {
                for function in summaries.functions_called_from(&[op]) {
                    code.device_calls.entry(function).or_default().push(op);
                }
            }
        }
        code
    }

    /// Sorts the touches of one global by who makes them.
    fn parties(&self, touches: &[Touch<'a>]) -> Vec<Party<'a>> {
        let mut placed = Vec::new();
        for &touch in touches {
            let function = touch.op.ancestors().find(|outer| outer.is_function());
            match function.and_then(|function| self.device_calls.get(&function)) {
                Some(calls) => placed.extend(calls.iter().map(|&op| Touch { op, ..touch })),
                None => placed.push(touch),
            }
        }
        placed.sort_by_key(|touch| self.order.get(&touch.op));
        let by_site = placed.chunk_by(|first, second| site_around(first.op) == site_around(second.op));
        let party = |touches: &[Touch<'a>]| Party {
            site: site_around(touches[0].op).map(Site::new),
            touches: touches.to_vec(),
        };
        by_site.map(party).collect()
    }

    /// Refuses a read that may be of what another launch, or the host, has written.
    fn check_nothing_is_carried(
        &self,
        global: SharedGlobal<'a>,
        parties: &[Party<'a>],
    ) -> Result<(), Diagnostic<'a>> {
        for reader in parties {
            let Some(read) = reader.read_of_earlier_contents() else { continue };
            let is_apart = |writer: &&Party<'a>| match (reader.site, writer.site) {
                (Some(reading), Some(writing)) => reading.op != writing.op || self.may_repeat(reading),
                (None, None) => false,
                _ => true,
            };
            let mut others = parties.iter().filter(is_apart).flat_map(|writer| &writer.touches);
            if let Some(write) = others.find(|touch| touch.writes) {
                let message = format!(
                    "this may read what was left in @{} earlier, but shared memory lasts only as long as one block: \
                    drop the global's memory space, or make the buffer inside the block loop",
                    global.name
                );
                return Err(read.error(message).note(write.op.location(), "it is written here"));
            }
        }
        Ok(())
    }

    /// Whether the module itself may launch a site more than once.
    fn may_repeat(&self, site: Site<'a>) -> bool {
        site.op.ancestors().any(|outer| {
            let is_called = outer.is_function()
                && outer.symbol_name().is_some_and(|name| self.references.contains_key(name));
            is_called || outer.is_loop() || outer.regions().any(|region| region.blocks().len() > 1)
        })
    }
}

impl<'a> Party<'a> {
    /// Its first read, unless it is known to read only what it has written itself.
    fn read_of_earlier_contents(&self) -> Option<Op<'a>> {
        let read = self.touches.iter().find(|touch| touch.reads)?;
        let fills_it = match self.site {
            // Code for many threads is written for the hardware, and is trusted to write what it reads.
            Some(site) if site.has_many_threads => self.touches.iter().any(|touch| touch.writes),
            _ => self.starts_by_overwriting(),
        };
        (!fills_it).then_some(read.op)
    }

    /// Whether all its other touches come after one that writes every element.
    fn starts_by_overwriting(&self) -> bool {
        let Some((first, others)) = self.touches.split_first() else { return false };
        let Some(overwrite) = overwrite_by(first.op).filter(|_| !first.reads) else { return false };
        let later: FxHashSet<_> = std::iter::successors(overwrite.next(), |op| op.next()).collect();
        others
            .iter()
            .all(|touch| std::iter::once(touch.op).chain(touch.op.ancestors()).any(|op| later.contains(&op)))
    }
}

/// The op that is or holds `write`, and after which every element of its global has been written.
fn overwrite_by(write: Op<'_>) -> Option<Op<'_>> {
    let is_whole = |buffer: Value<'_>| buffer.produced_by::<memref::GetGlobal>().is_some();
    match write.typed() {
        Typed::MemrefCopy(copy) => is_whole(copy.target()).then_some(write),
        Typed::MemrefStore(store) if is_whole(store.memref()) => {
            let shape = store.memref().ty().memref()?.shape;
            if shape.iter().all(|&size| size == 1) {
                return Some(write);
            }
            let forall = Forall::read(write.parent()?).ok()?;
            (forall.covers(&shape) && store.indices() == forall.op.body().arguments()).then_some(forall.op)
        }
        _ if matches!(write.kind(), OpKind::LinalgFill | OpKind::LinalgCopy) => {
            is_whole(*write.operands().last()?).then_some(write)
        }
        _ => None,
    }
}

/// The outermost op around `op` at which device code starts.
fn site_around(op: Op<'_>) -> Option<Op<'_>> {
    op.ancestors().filter(|&outer| Site::starts_at(outer)).last()
}

/// The ops that use the contents of the global which these ops name.
fn touches_through<'a>(references: &[Op<'a>], summaries: &mut Summaries<'a>) -> Vec<Touch<'a>> {
    let (by_memref, by_pointer): (Vec<Op<'a>>, Vec<_>) =
        references.iter().partition(|op| op.is::<memref::GetGlobal>());
    // A pointer is not followed, so taking it counts as any use.
    let mut touches: Vec<_> =
        by_pointer.into_iter().map(|op| Touch { op, reads: true, writes: true }).collect();
    let aliases = with_aliases(by_memref.iter().map(|op| op.result(0)).collect());
    let users: FxHashSet<_> = aliases.iter().flat_map(|alias| alias.users()).collect();
    for op in users {
        let mut touch = Touch { op, reads: false, writes: false };
        if op.callee().is_some() {
            let summary = summaries.of(op);
            touch = Touch { op, reads: summary.reads, writes: summary.writes };
        } else if op.is::<memref::ExtractAlignedPointerAsIndex>() {
            touch = Touch { op, reads: true, writes: true };
        } else {
            for access in accesses(op) {
                let is_named = access.buffer.is_some_and(|buffer| aliases.contains(&buffer));
                touch.reads |= access.buffer.is_none() || (is_named && access.kind == AccessKind::Read);
                touch.writes |= (access.buffer.is_none() || is_named) && access.kind == AccessKind::Write;
            }
        }
        if touch.reads || touch.writes {
            touches.push(touch);
        }
    }
    touches
}
