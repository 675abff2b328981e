//! Frees each buffer that kernels use as soon as it is no longer needed.
//!
//! A buffer that keeps one name is freed after its last use. Where loops, branches or returns hand
//! buffers on, and the program frees none of them, the runtime counts their *owners*: each allocation
//! and each value that receives a buffer owns it until its own last use. A function's parameters own
//! nothing, since the caller's values outlive the call.

use super::{
    families::{Family, Trait},
    reader::Program,
};
use crate::requests::{Request, Requests};
use rustc_hash::{FxHashMap, FxHashSet};
use warpbound_ir::{Block, Builder, Op, Use, Value};
use warpbound_ops::{arith, gpu, memref, prelude::*};

/// A buffer on the stack is freed too, since one that kernels use is about to leave the stack.
pub fn free_after_last_uses<'a>(functions: &[Op<'a>], program: &Program<'a>, requests: &mut Requests<'a>) {
    let order = functions.iter().flat_map(|function| function.all()).zip(0..).collect();
    let lifetimes = Lifetimes { program, order };
    // All is read before anything moves.
    let counted = lifetimes.counted_families();
    let mut named = Vec::new();
    for buffer in program.allocations() {
        let family = program.families.of(buffer);
        if is_freed_by_us(family) && !family.has(Trait::Carried) {
            named.extend(lifetimes.life_of(buffer));
        }
    }
    for life in named {
        lifetimes.shorten(&life);
    }
    lifetimes.count_owners(counted, requests);
}

fn is_freed_by_us(family: Family) -> bool {
    family.has(Trait::OnDevice) && !family.has_any(&[Trait::Escapes, Trait::Shared, Trait::FreedIndirectly])
}

struct Lifetimes<'a, 'p> {
    program: &'p Program<'a>,
    /// The position of each op, in the order written.
    order: FxHashMap<Op<'a>, usize>,
}

/// The uses of a value and its views, which all lie in the block that defines it.
struct Life<'a> {
    owner: Value<'a>,
    /// In order. Those that free it are apart.
    uses: Vec<Step<'a>>,
    frees: Vec<Op<'a>>,
}

#[derive(Clone, Copy)]
struct Step<'a> {
    operand: Use<'a>,
    /// The op of the owner's block that is or holds the user.
    outermost: Op<'a>,
}

fn outermost_in<'a>(block: Block<'a>, op: Op<'a>) -> Option<Op<'a>> {
    std::iter::once(op).chain(op.ancestors()).find(|outer| outer.block() == Some(block))
}

impl<'a> Lifetimes<'a, '_> {
    fn life_of(&self, owner: Value<'a>) -> Option<Life<'a>> {
        let block = owner.block()?;
        let mut life = Life { owner, uses: Vec::new(), frees: Vec::new() };
        let mut names = vec![owner];
        while let Some(name) = names.pop() {
            for operand in name.uses() {
                let outermost = outermost_in(block, operand.user)?;
                // Nothing can follow a use inside a terminator, such as `scf.reduce`.
                if outermost != operand.user && block.terminator() == Some(outermost) {
                    return None;
                }
                if operand.user.is::<memref::Dealloc>() {
                    life.frees.push(operand.user);
                    continue;
                }
                life.uses.push(Step { operand, outermost });
                if operand.user.view_source() == Some(name) {
                    names.push(operand.user.result(0));
                }
            }
        }
        life.uses.sort_by_key(|step| self.order[&step.outermost]);
        Some(life)
    }

    /// Moves an allocation that keeps its name to its first use, and its free to its last.
    fn shorten(&self, life: &Life<'a>) {
        let (Some(allocation), Some(first), Some(last)) =
            (life.owner.producer(), life.uses.first(), life.uses.last())
        else {
            return;
        };
        // A use after a free is a fault, and is left to be found.
        let is_after = |free: &Op<'a>, step: &Step<'a>| self.order[free] > self.order[&step.outermost];
        let is_temporary = self.program.families.of(life.owner).is_temporary();
        if is_temporary && life.frees.iter().all(|free| is_after(free, first)) {
            allocation.move_before(first.outermost);
        }
        if life.uses.iter().any(|step| self.program.handed_on.contains(&step.operand)) {
            return;
        }
        let at = Builder::after(last.outermost).located(allocation.location());
        match life.frees[..] {
            [] if is_temporary => _ = gpu::Dealloc::new(at, &[], life.owner).build(),
            [] => _ = memref::Dealloc::new(at, life.owner).build(),
            [free] if last.outermost.next() == Some(free) => {}
            [free] if free.block() == allocation.block() && is_after(&free, last) => at.take(free),
            _ => {}
        }
    }

    /// The lives of all owners of the families that can be counted.
    fn counted_families(&self) -> Vec<Life<'a>> {
        let Program { families, receivers, .. } = self.program;
        let is_counted = |family: Family| {
            is_freed_by_us(family)
                && family.has(Trait::Carried)
                && !family.has_any(&[Trait::Freed, Trait::Uncountable])
        };
        let allocated = self.program.allocations().map(|buffer| families.of(buffer));
        let mut counted: FxHashSet<_> =
            allocated.filter(|&family| is_counted(family)).map(|family| family.number).collect();
        let mut lives = Vec::new();
        for owner in self.program.allocations().chain(receivers.iter().copied()) {
            let family = families.of(owner).number;
            if !counted.contains(&family) {
                continue;
            }
            match self.life_of(owner) {
                Some(life) => lives.push(life),
                None => _ = counted.remove(&family),
            }
        }
        lives.retain(|life| counted.contains(&families.of(life.owner).number));
        lives
    }

    fn count_owners(&self, lives: Vec<Life<'a>>, requests: &mut Requests<'a>) {
        let families = &self.program.families;
        let counted: FxHashSet<_> = lives.iter().map(|life| families.of(life.owner).number).collect();
        // An owner whose last act is to hand its buffer on passes its count along.
        let moves: Vec<_> = lives.iter().map(|life| self.final_move(life)).collect();
        let moved: FxHashSet<_> = moves.iter().flatten().collect();

        let is_retained = |operand: &&Use<'a>| {
            counted.contains(&families.of(operand.value()).number) && !moved.contains(operand)
        };
        let mut retained: Vec<_> = self.program.handed_on.iter().filter(is_retained).collect();
        retained.sort_by_key(|operand| (self.order[&operand.user], operand.position));
        for operand in retained {
            requests.make(Builder::before(operand.user), Request::Retain, &[operand.value()]);
        }
        for (life, _) in lives.iter().zip(&moves).filter(|(_, last)| last.is_none()) {
            requests.make(after_last_use(life), Request::Release, &[life.owner]);
        }
        // A choice is retained straight after it is made, before either of its operands is released.
        for life in &lives {
            if let Some(choice) = life.owner.produced_by::<arith::Select>() {
                requests.make(Builder::after(*choice), Request::Retain, &[life.owner]);
            }
        }
    }

    /// An operand of its last user, if that does nothing with the buffer but hand it on.
    fn final_move(&self, life: &Life<'a>) -> Option<Use<'a>> {
        let last = life.uses.last()?;
        let hands_on = |step: &Step<'a>| {
            step.operand.user == last.outermost && self.program.handed_on.contains(&step.operand)
        };
        let mut of_last_user = life.uses.iter().filter(|step| step.outermost == last.outermost);
        of_last_user.all(hands_on).then_some(last.operand)
    }
}

/// No owner that needs this is last used by a terminator, since that hands it on.
fn after_last_use<'a>(life: &Life<'a>) -> Builder<'a> {
    let last = life.uses.last().map(|step| step.outermost).or(life.owner.producer());
    match (last, life.owner.block()) {
        (Some(last), _) => Builder::after(last),
        (None, block) => Builder::at_start(block.expect("the block of an argument"), life.owner.location()),
    }
}
