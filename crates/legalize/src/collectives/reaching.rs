//! Works out which lanes reach a collective, for chips whose lanes may run apart.
//!
//! On those, `simt.lane_mask` gives only the lanes that happen to run it together, which after any
//! branch may be fewer than will come. So the mask is derived from the control flow instead: a kernel
//! starts with all its lanes, and where they may part, a ballot tells which go the same way.
//!
//! The lanes that run together are still taken in three places: at the start of a function that
//! unknown code calls, in a block that only some paths of a `cf` graph go through or that is in a
//! cycle there, and in a region of an unknown op.

use super::{
    callees::{add_mask_parameter, copy_public_functions},
    reductions::count_lanes,
    warp::{REACHING, Warp},
};
use rustc_hash::{FxHashMap, FxHashSet};
use warpbound_analysis::{
    calls::CallGraph,
    effects::{Summaries, is_allocation},
    uniformity::Uniformity,
};
use warpbound_ir::{Block, Builder, Op, Value};
use warpbound_ops::{Group, OpKind, Predicate, Typed, llvm, meaning, prelude::*, scf, simt};

/// Replaces each lane mask that [`expand_own`](crate::expand_own) made for a collective.
pub fn derive_lane_masks(device: Op<'_>, warp_size: u32) {
    let find_masks = || device.find(|op| op.is::<simt::LaneMask>() && op.has(REACHING));
    let originals = find_masks();
    if originals.is_empty() {
        return;
    }
    copy_public_functions(device, &originals);
    let mut masks = Masks {
        warp_size,
        graph: CallGraph::of(device),
        uniformity: Uniformity::following(sources_of_variation(device)),
        has_exits: device.any(|op| meaning(op).ends_thread),
        of_blocks: FxHashMap::default(),
        pending: find_masks(),
    };
    while let Some(op) = masks.pending.pop() {
        op.replace_with(&[masks.at(op)]);
    }
}

/// The values that may differ among the lanes of a warp, whatever their operands are.
fn sources_of_variation(device: Op<'_>) -> Vec<Value<'_>> {
    let mut summaries = Summaries::default();
    let mut sources = Vec::new();
    for op in device.all() {
        for region in op.regions() {
            // Only a kernel's first block and structured control flow say where their arguments come from.
            let traced_blocks = usize::from(op.is_kernel() || !op.is_function());
            sources.extend(region.blocks().into_iter().skip(traced_blocks).flat_map(Block::arguments));
        }
        let summary = summaries.of(op);
        let has_branches = op.regions().any(|region| region.blocks().len() > 1);
        let touches_memory = summary.reads || summary.writes || is_allocation(op);
        if has_branches || touches_memory || summary.is_cooperative(Group::Warp) {
            sources.extend(op.results());
        }
    }
    sources
}

/// The masks of one module.
struct Masks<'a> {
    /// The lanes in a whole warp.
    warp_size: u32,
    /// Its calls.
    graph: CallGraph<'a>,
    /// Where lanes may part.
    uniformity: Uniformity<'a>,
    /// Whether some op in it ends a thread.
    has_exits: bool,
    /// The lanes that enter a block with this one. Some of them may have ended since.
    of_blocks: FxHashMap<Block<'a>, Value<'a>>,
    /// The lane masks that are still to be replaced.
    pending: Vec<Op<'a>>,
}

impl<'a> Masks<'a> {
    /// The lanes that reach `op` with this one.
    fn at(&mut self, op: Op<'a>) -> Value<'a> {
        let entered = self.around(op);
        let may_have_returned = op.ancestors().any(|outer| outer.is_kernel() && outer.blocks().count() > 1);
        if !self.has_exits && !may_have_returned {
            return entered;
        }
        // A ballot does not wait for lanes that have ended, and leaves them out.
        let at = Builder::before(op);
        ballot(at, entered, at.int(at.context.int(1), 1))
    }

    /// The lanes that entered the block of `op`.
    fn around(&mut self, op: Op<'a>) -> Value<'a> {
        match op.block() {
            Some(block) => self.of_block(block, op),
            None => simt::LaneMask::new(Builder::before(op)).value(),
        }
    }

    /// The lanes that enter a block, which holds `member`.
    fn of_block(&mut self, block: Block<'a>, member: Op<'a>) -> Value<'a> {
        if let Some(&known) = self.of_blocks.get(&block) {
            return known;
        }
        let start = Builder::at_start(block, member.location());
        let mask = self.derive(block, start).unwrap_or_else(|| simt::LaneMask::new(start).value());
        self.of_blocks.insert(block, mask);
        mask
    }

    /// `None` where the control flow does not tell.
    fn derive(&mut self, block: Block<'a>, start: Builder<'a>) -> Option<Value<'a>> {
        let owner = block.parent()?;
        let entry = block.region().entry()?;
        if block != entry {
            return is_met_once_by_all(block, entry, owner).then(|| self.of_block(entry, owner));
        }
        if owner.is_kernel() {
            let warp = Warp::before(block.first()?, self.warp_size);
            return Some(warp.mask_of_first(count_lanes(warp)));
        }
        let diverges = self.uniformity.diverges(owner);
        match owner.typed() {
            Typed::FuncFunc(function) => add_mask_parameter(function, &self.graph, &mut self.pending),
            Typed::ScfIf(choice) if diverges => Some(self.of_arm(choice, block)),
            Typed::ScfIndexSwitch(switch) if diverges => Some(self.of_case(switch, block)),
            Typed::ScfFor(counted) if diverges => self.of_turn(counted, start),
            Typed::ScfWhile(repeated) if diverges => self.of_while(repeated, block),
            Typed::ScfIf(_)
            | Typed::ScfIndexSwitch(_)
            | Typed::ScfFor(_)
            | Typed::ScfWhile(_)
            | Typed::ScfExecuteRegion(_)
            | Typed::MemrefAllocaScope(_) => Some(self.around(owner)),
            _ => None,
        }
    }

    /// The lanes that take one arm of an `scf.if`.
    fn of_arm(&mut self, choice: scf::If<'a>, arm: Block<'a>) -> Value<'a> {
        let outer = self.around(*choice);
        let at = Builder::before(*choice);
        let is_else = choice.else_region().entry() == Some(arm);
        ballot(at, outer, at.with_constant(OpKind::ArithXori, choice.condition(), -i64::from(is_else)))
    }

    /// The lanes that take one case of an `scf.index_switch`, or its default.
    fn of_case(&mut self, switch: scf::IndexSwitch<'a>, case: Block<'a>) -> Value<'a> {
        let outer = self.around(*switch);
        let at = Builder::before(*switch);
        let mut is_default = at.int(at.context.int(1), 1);
        for (number, region) in switch.cases().into_iter().zip(switch.case_regions()) {
            if region.entry() == Some(case) {
                return ballot(at, outer, at.compare(Predicate::Eq, switch.arg(), at.index(number)));
            }
            let differs = at.compare(Predicate::Ne, switch.arg(), at.index(number));
            is_default = at.binary(OpKind::ArithAndi, is_default, differs);
        }
        ballot(at, outer, is_default)
    }

    /// The lanes that take one turn of an `scf.for`. Each turn starts by asking who will take the next.
    fn of_turn(&mut self, counted: scf::For<'a>, start: Builder<'a>) -> Option<Value<'a>> {
        let next = Variable::beside(*counted)?;
        let outer = self.around(*counted);
        let before = Builder::before(*counted);
        let below = if counted.unsigned_cmp() { Predicate::Ult } else { Predicate::Slt };
        let enters = before.compare(below, counted.lower_bound(), counted.upper_bound());
        next.write(before, ballot(before, outer, enters));

        let mask = next.read(start);
        let remaining = start.binary(OpKind::ArithSubi, counted.upper_bound(), counted.body().argument(0));
        let goes_on = start.compare(Predicate::Ugt, remaining, counted.step());
        next.write(start, ballot(start, mask, goes_on));
        Some(mask)
    }

    /// The lanes that enter either block of an `scf.while`: those that its condition last held for.
    fn of_while(&mut self, repeated: scf::While<'a>, wanted: Block<'a>) -> Option<Value<'a>> {
        let test = repeated.before().entry()?;
        let condition = test.terminator()?.cast::<scf::Condition>()?;
        let staying = Variable::beside(*repeated)?;
        staying.write(Builder::before(*repeated), self.around(*repeated));
        for block in repeated.blocks() {
            self.of_blocks.insert(block, staying.read(Builder::at_start(block, repeated.location())));
        }
        let at = Builder::before(*condition);
        staying.write(at, ballot(at, *self.of_blocks.get(&test)?, condition.condition()));
        self.of_blocks.get(&wanted).copied()
    }
}

fn ballot<'a>(at: Builder<'a>, mask: Value<'a>, predicate: Value<'a>) -> Value<'a> {
    simt::Ballot::new(at, mask, predicate).value()
}

/// Whether each lane that enters a region of `owner` runs `block` just once, unless it ends first by a
/// branch to a kernel's bare return.
fn is_met_once_by_all<'a>(block: Block<'a>, entry: Block<'a>, owner: Op<'a>) -> bool {
    let only_returns = |other: Block<'a>| {
        owner.is_kernel() && other.first() == other.terminator() && successors(other).is_empty()
    };
    let leads_to_block = |from: Block<'a>| reached_from(successors(from), None).contains(&block);
    let earlier = reached_from(vec![entry], Some(block));
    !leads_to_block(block) && earlier.into_iter().all(|other| only_returns(other) || leads_to_block(other))
}

fn successors(block: Block<'_>) -> Vec<Block<'_>> {
    block.terminator().map(Op::successors).unwrap_or_default()
}

/// The blocks in `work`, and all that they lead to without going through `avoided`.
fn reached_from<'a>(mut work: Vec<Block<'a>>, avoided: Option<Block<'a>>) -> FxHashSet<Block<'a>> {
    let mut reached = FxHashSet::default();
    while let Some(block) = work.pop() {
        if Some(block) != avoided && reached.insert(block) {
            work.extend(successors(block));
        }
    }
    reached
}

/// A mask that a loop carries. It is on the stack, so that the loop need not be made anew; LLVM moves
/// it to a register.
struct Variable<'a> {
    /// Its address.
    pointer: Value<'a>,
}

impl<'a> Variable<'a> {
    /// A new one in the function that holds `op`.
    fn beside(op: Op<'a>) -> Option<Self> {
        let function = op.ancestors().find(|outer| outer.is_function())?;
        let at = Builder::at_start(function.body(), op.location());
        let mask_type = at.context.int(u64::BITS);
        let pointer = llvm::Alloca::new(at, at.context.pointer(0), at.int(mask_type, 1), mask_type).value();
        Some(Self { pointer })
    }

    fn read(&self, at: Builder<'a>) -> Value<'a> {
        llvm::Load::new(at, at.context.int(u64::BITS), self.pointer).value()
    }

    fn write(&self, at: Builder<'a>, mask: Value<'a>) {
        llvm::Store::new(at, mask, self.pointer).build();
    }
}
