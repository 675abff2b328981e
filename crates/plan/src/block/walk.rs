//! One walk over a nest, for a block of a given shape: lays out loops, reserves shared memory, and
//! places barriers.
//!
//! Planning a node gives its [`Exposure`]. A barrier goes before a node whose head conflicts with
//! the tail of the code before it, and at the top of a loop whose head conflicts with its own tail.

use super::{
    plan::{Barrier, BarrierKind, BlockPlan, BlockRequest, Placement, Refusal, Team},
    scope::Scope,
    sharing::Sharing,
};
use crate::{
    hazards::{Accesses, Dependence, Exposure},
    layout::Layout,
    mapping::Unit,
    nest::{Access, AccessKind, Actor, Control, Loop, Memory, Node, NodeId, NodeKind, Reduction},
};

/// The state of the walk.
pub struct Planner<'r> {
    request: &'r BlockRequest,
    /// The decisions so far.
    pub plan: BlockPlan,
    /// The shared buffers so far, in program order.
    buffers: Vec<SharedBuffer>,
    /// Whether the warpgroup loop that is being planned has needed its threads to meet.
    needs_named_barriers: bool,
}

/// Shared memory that a node needs.
struct SharedBuffer {
    node: NodeId,
    /// Of all its copies together.
    bytes: u64,
}

/// How the turns of a body follow each other on one team.
#[derive(Clone, Copy)]
enum Turns {
    /// There is at most one.
    Single,
    /// As in a sequential loop: a turn may depend on the one before through any memory.
    Ordered,
    /// As iterations of a parallel loop, which only meet in storage that is used again: the
    /// buffers from this position of [`Planner::buffers`] on.
    Parallel { first_reused: usize },
}

impl<'r> Planner<'r> {
    pub fn new(request: &'r BlockRequest, shape: [u64; 3]) -> Self {
        let plan = BlockPlan { shape, shared_bytes: request.shared_bytes, ..BlockPlan::default() };
        Self { request, plan, buffers: Vec::new(), needs_named_barriers: false }
    }

    /// Plans all the code that a block runs.
    pub fn plan_kernel(&mut self, body: &[Node]) -> Result<(), Refusal> {
        self.plan_sequence(body, Scope::of_block(self.plan.threads()))?;
        Ok(())
    }

    /// The most shared memory that one node takes.
    pub fn largest_bytes(&self) -> u64 {
        self.buffers.iter().map(|buffer| buffer.bytes).max().unwrap_or(0)
    }

    /// The node that takes the most shared memory.
    pub fn largest_buffer(&self) -> Option<NodeId> {
        self.buffers.iter().max_by_key(|buffer| buffer.bytes).map(|buffer| buffer.node)
    }

    fn plan_sequence(&mut self, nodes: &[Node], scope: Scope) -> Result<Exposure, Refusal> {
        let mut so_far = Exposure::default();
        for node in nodes {
            let next = self.plan_node(node, scope)?;
            if let Some(kind) = self.meeting(scope.team)
                && let Some(reason) = so_far.tail.conflict(&next.head)
            {
                self.add_barrier(node.id, Barrier { kind, reason });
                so_far.append(&Exposure::barrier());
            }
            so_far.append(&next);
        }
        Ok(so_far)
    }

    fn plan_node(&mut self, node: &Node, scope: Scope) -> Result<Exposure, Refusal> {
        let id = node.id;
        let team = scope.team;
        self.plan.placements.insert(id, Placement { team, meeting: self.meeting(team) });
        match &node.kind {
            NodeKind::Repeated(accesses) => Ok(self.exposure(id, accesses)),
            NodeKind::Cooperative { accesses, collective } => {
                self.admit_cooperative(id, *collective, scope)?;
                Ok(self.exposure(id, accesses))
            }
            NodeKind::Barrier => {
                self.admit_cooperative(id, Some(Unit::Block), scope)?;
                Ok(Exposure::barrier())
            }
            NodeKind::Once { accesses, shared_bytes } => {
                Ok(self.plan_once(id, accesses, *shared_bytes, team))
            }
            NodeKind::Buffer { bytes } => {
                self.reserve(id, *bytes, team);
                Ok(Exposure::default())
            }
            NodeKind::Reduction(reduction) => Ok(self.plan_reduction(id, reduction, team)),
            NodeKind::Control(control) => self.plan_control(control, scope),
            NodeKind::Loop(mapped) => self.plan_mapped_loop(id, mapped, scope),
        }
    }

    fn admit_cooperative(
        &mut self,
        id: NodeId,
        collective: Option<Unit>,
        scope: Scope,
    ) -> Result<(), Refusal> {
        scope.check_cooperative(collective).map_err(|message| Refusal::of_node(id, message))?;
        self.plan.relies_on_warp_size |= collective.is_some_and(|needed| scope.relies_on_warp_size(needed));
        Ok(())
    }

    fn plan_once(&mut self, id: NodeId, accesses: &[Access], shared_bytes: u64, team: Team) -> Exposure {
        let mut exposure = self.exposure(id, accesses);
        if shared_bytes > 0 && team.threads > 1 {
            exposure.append(&self.hand_on(id, shared_bytes, Actor::Leader, team));
        }
        exposure
    }

    fn plan_reduction(&mut self, id: NodeId, reduction: &Reduction, team: Team) -> Exposure {
        let mut exposure = self.exposure(id, &reduction.accesses);
        let Some(meeting) = self.meeting(team) else { return exposure };
        let sharing = Sharing::of(reduction, team, meeting, self.request);
        self.plan.sharings.insert(id, sharing);
        self.plan.relies_on_warp_size |= sharing.lanes > 1;
        if sharing.slots() > 0 {
            exposure.append(&self.hand_on(id, sharing.slots() * reduction.bytes, Actor::Any, team));
        }
        exposure
    }

    /// To hand on results, the `writer` puts them in shared memory, all meet, and all read them.
    fn hand_on(&mut self, id: NodeId, bytes: u64, writer: Actor, team: Team) -> Exposure {
        self.reserve(id, bytes, team);
        self.needs_named_barriers |= self.meeting(team) == Some(BarrierKind::Named);
        // These accesses are ours, so they count even where barriers are left to the user.
        let slot_access =
            |kind, actor| Exposure::of(Accesses::of(id, &[Access { memory: Memory::Made(id), kind, actor }]));
        let mut exposure = slot_access(AccessKind::Write, writer);
        exposure.append(&Exposure::barrier());
        exposure.append(&slot_access(AccessKind::Read, Actor::Any));
        exposure
    }

    fn plan_control(&mut self, control: &Control, scope: Scope) -> Result<Exposure, Refusal> {
        let turns = if !control.repeats {
            Turns::Single
        } else if control.is_parallel {
            // Another pass may have hoisted an iteration's buffer out of the loop.
            Turns::Parallel { first_reused: 0 }
        } else {
            Turns::Ordered
        };
        // A loop may not run at all, which is one more alternative.
        let mut any_arm = control.repeats.then(Exposure::default);
        for arm in &control.arms {
            let arm = self.plan_turns(arm, scope, turns)?;
            match &mut any_arm {
                Some(earlier_arms) => earlier_arms.add_alternative(&arm),
                None => any_arm = Some(arm),
            }
        }
        Ok(any_arm.unwrap_or_default())
    }

    fn plan_mapped_loop(&mut self, id: NodeId, mapped: &Loop, scope: Scope) -> Result<Exposure, Refusal> {
        let mapping = &mapped.mapping;
        let warp_size = self.request.warp_size;
        let layout = match scope.team.unit {
            Unit::Block => Layout::over_shape(mapping, self.plan.shape, warp_size),
            _ => Layout::over_flat_id(mapping, scope.team.threads, warp_size),
        };
        let layout = layout.map_err(|message| Refusal::of_node(id, message))?;
        self.plan.relies_on_warp_size |= mapping.unit != Unit::Thread;
        let in_turns = Turns::Parallel { first_reused: self.buffers.len() };

        // With no whole unit to spread over, the parent runs the iterations, if there are any.
        let Some(layout) = layout else {
            let mut exposure = self.plan_turns(&mapped.body, scope, in_turns)?;
            exposure.synchronizes = false;
            return Ok(exposure);
        };
        let inner = scope.enter(&layout, warp_size, self.plan.threads());
        let turns = if layout.strides() { in_turns } else { Turns::Single };
        self.plan.layouts.insert(id, layout);

        // The iteration's barriers are for its own unit, and order nothing for the parent.
        let mut accesses = self.plan_iteration(id, &mapped.body, inner, turns)?.all;
        // Only in a thread loop does an address have one owner among the parent's threads too.
        if mapping.unit != Unit::Thread {
            accesses.forget_actors();
        }
        Ok(Exposure::of(accesses))
    }

    /// Plans the body of a spread loop. If it makes a warpgroup meet on a chip that has no barrier
    /// for that, it is planned again for the group's first warp alone.
    fn plan_iteration(
        &mut self,
        id: NodeId,
        body: &[Node],
        scope: Scope,
        turns: Turns,
    ) -> Result<Exposure, Refusal> {
        let can_meet =
            self.request.has_named_barriers || self.meeting(scope.team) != Some(BarrierKind::Named);
        if can_meet {
            return self.plan_turns(body, scope, turns);
        }
        let plan_before = self.plan.clone();
        let buffers_before = self.buffers.len();
        let on_whole_group = self.plan_turns(body, scope, turns)?;
        if !self.needs_named_barriers {
            return Ok(on_whole_group);
        }
        self.needs_named_barriers = false;
        self.plan = plan_before;
        self.buffers.truncate(buffers_before);
        self.plan.narrowed.push(id);
        self.plan_turns(body, scope.narrowed(self.request.warp_size), turns)
    }

    /// Plans a body, with a barrier at its top if one turn must wait for the one before.
    fn plan_turns(&mut self, body: &[Node], scope: Scope, turns: Turns) -> Result<Exposure, Refusal> {
        let first_own_buffer = self.buffers.len();
        let turn = self.plan_sequence(body, scope)?;
        // A buffer is no place for a barrier: it may be made inside code that only some threads run.
        let top = body.iter().find(|node| !matches!(node.kind, NodeKind::Buffer { .. }));
        if let Some(top) = top
            && let Some(kind) = self.meeting(scope.team)
            && let Some(dependence) = self.dependence_across(turns, &turn, first_own_buffer)
        {
            let reason = Dependence { crosses_turns: true, ..dependence };
            self.add_barrier(top.id, Barrier { kind, reason });
            let mut separated = Exposure::barrier();
            separated.append(&turn);
            return Ok(separated);
        }
        Ok(turn)
    }

    /// A dependence of the start of a turn on the end of the one before. The body makes the buffers
    /// from `first_own_buffer` on.
    ///
    /// Cooperative code orders its own accesses, but cannot know of storage that we use again.
    fn dependence_across(
        &self,
        turns: Turns,
        turn: &Exposure,
        first_own_buffer: usize,
    ) -> Option<Dependence> {
        match turns {
            Turns::Single => None,
            Turns::Ordered => {
                let own = &self.buffers[first_own_buffer..];
                let may_be_own = |memory| match memory {
                    Memory::Made(id) => own.iter().any(|buffer| buffer.node == id),
                    Memory::Unknown => !own.is_empty(),
                    Memory::Distinct(_) | Memory::Scratch(_) | Memory::Argument => false,
                };
                let mut tail = turn.tail.clone();
                tail.distrust_user(may_be_own);
                tail.conflict(&turn.head)
            }
            Turns::Parallel { first_reused } => {
                let reused = &self.buffers[first_reused..];
                let may_be_reused = |memory| match memory {
                    Memory::Made(id) => reused.iter().any(|buffer| buffer.node == id),
                    Memory::Scratch(_) | Memory::Unknown => true,
                    Memory::Distinct(_) | Memory::Argument => false,
                };
                let mut tail = turn.tail.clone();
                tail.retain(may_be_reused);
                tail.distrust_user(may_be_reused);
                let mut head = turn.head.clone();
                head.retain(may_be_reused);
                tail.conflict(&head)
            }
        }
    }

    /// How the threads of `team` meet; `None` if it is one thread.
    fn meeting(&self, team: Team) -> Option<BarrierKind> {
        if team.threads == 1 {
            None
        } else if team.unit == Unit::Block {
            Some(BarrierKind::Block)
        } else if team.threads <= self.request.warp_size {
            Some(BarrierKind::Warp)
        } else if team.unit == Unit::Warpgroup && team.threads < self.plan.threads() {
            Some(BarrierKind::Named)
        } else {
            // The warpgroup is the whole block.
            Some(BarrierKind::Block)
        }
    }

    /// Puts a barrier before `node`, unless it has one.
    fn add_barrier(&mut self, node: NodeId, barrier: Barrier) {
        self.needs_named_barriers |= barrier.kind == BarrierKind::Named;
        self.plan.barriers.entry(node).or_insert(barrier);
    }

    /// The exposure of the user's accesses, which is empty where barriers are left to the user.
    fn exposure(&self, node: NodeId, accesses: &[Access]) -> Exposure {
        if self.request.synchronizes {
            Exposure::of(Accesses::of(node, accesses))
        } else {
            Exposure::default()
        }
    }

    /// Reserves shared memory, with a copy for each team.
    fn reserve(&mut self, node: NodeId, bytes_of_one: u64, team: Team) {
        let bytes = bytes_of_one.saturating_mul(team.copies);
        self.plan.shared_bytes = self.plan.shared_bytes.saturating_add(bytes);
        self.buffers.push(SharedBuffer { node, bytes });
    }
}
