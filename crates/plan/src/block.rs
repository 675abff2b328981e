//! Planning the inside of a block: its shape, each loop's layout, barriers and buffers.

use crate::{
    Access, Actor, Dependence, Layout, Loop, Memory, Node, NodeId, NodeKind, Refusal, Unit,
    hazards::{Accesses, Exposure},
    nest::outer_loops,
    refuse,
    shape::infer_block,
};
use rustc_hash::FxHashMap;
use warpbound_target::Limits;

/// What the caller fixes.
#[derive(Clone, Copy, Debug)]
pub struct BlockRequest {
    /// The block's shape, unless it is ours to choose.
    pub shape: Option<[u64; 3]>,
    /// Lanes in a warp.
    pub warp_size: u64,
    /// The chip's limits.
    pub limits: Limits,
    /// Whether the chip can make just one warpgroup's threads meet.
    pub has_named_barriers: bool,
    /// Whether to place barriers for memory dependences.
    pub synchronizes: bool,
    /// Whether a linear loop may be folded over x, y and z: no one else reads the ids.
    pub may_fold: bool,
    /// Shared memory that the launch has already.
    pub shared_bytes: u64,
}

/// The threads that run one piece of code together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Team {
    /// The unit whose iteration it is.
    pub unit: Unit,
    /// How many threads work on it; fewer than the unit has if it is narrowed.
    pub threads: u64,
    /// How many teams of this unit a block has at most.
    pub copies: u64,
}

/// How threads meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BarrierKind {
    /// All of the block.
    Block,
    /// One warpgroup, at a barrier of its own.
    Named,
    /// One warp.
    Warp,
}

/// A barrier before a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Barrier {
    /// Who meets.
    pub kind: BarrierKind,
    /// Why.
    pub reason: Dependence,
}

/// Where a node runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement {
    /// The threads that reach it.
    pub team: Team,
    /// How they meet; `None` for one thread.
    pub meeting: Option<BarrierKind>,
}

/// Everything that the rewrite needs to know.
#[derive(Clone, Debug, Default)]
pub struct BlockPlan {
    /// Threads along x, y and z.
    pub shape: [u64; 3],
    /// Each loop's layout; `None` for one that runs in sequence.
    pub loops: FxHashMap<NodeId, Option<Layout>>,
    /// The warpgroup loops whose iterations run on one warp, so that its threads can meet.
    pub narrowed: Vec<NodeId>,
    /// The barriers to put before nodes.
    pub barriers: FxHashMap<NodeId, Barrier>,
    /// Where each loop, buffer and piece of once-only code runs.
    pub placements: FxHashMap<NodeId, Placement>,
    /// All shared memory.
    pub shared_bytes: u64,
    /// Whether the plan is wrong for another warp size.
    pub relies_on_warp_size: bool,
}

/// Plans the code that each block runs.
pub fn plan_block(body: &[Node], request: &BlockRequest) -> Result<BlockPlan, Refusal> {
    let mut loops = Vec::new();
    outer_loops(body, &mut |found| loops.push(&found.mapping));
    let mut most = request.limits.block_total;
    loop {
        let shape = request.shape.unwrap_or_else(|| {
            infer_block(&loops, request.warp_size, &request.limits, most, request.may_fold)
        });
        let plan = BlockPlan { shape, shared_bytes: request.shared_bytes, ..BlockPlan::default() };
        let mut planner = Planner { request, plan, buffers: Vec::new(), needs_named_barriers: false };
        let team = Team { unit: Unit::Block, threads: shape.iter().product(), copies: 1 };
        planner.sequence(body, Scope { team, is_narrowed: false, spread: None })?;

        let (bytes, limit) = (planner.plan.shared_bytes, request.limits.static_shared_bytes);
        if bytes <= limit {
            return Ok(planner.plan);
        }
        // Fewer warps need fewer copies of their buffers.
        if request.shape.is_some() || most <= request.warp_size {
            let at = planner.buffers.iter().max_by_key(|buffer| buffer.1).map(|buffer| buffer.0);
            return Err(Refusal {
                at,
                message: format!(
                    "the kernel needs {bytes} bytes of shared memory, above the limit of {limit}"
                ),
            });
        }
        most /= 2;
    }
}

#[derive(Clone, Copy)]
struct Scope {
    team: Team,
    is_narrowed: bool,
    /// Inside a thread loop, how it is spread.
    spread: Option<Spread>,
}

#[derive(Clone, Copy)]
struct Spread {
    over: Unit,
    is_even: bool,
    keeps_warps_whole: bool,
}

struct Planner<'r> {
    request: &'r BlockRequest,
    plan: BlockPlan,
    /// The shared buffers so far, with their bytes.
    buffers: Vec<(NodeId, u64)>,
    needs_named_barriers: bool,
}

impl Planner<'_> {
    fn meeting(&self, team: Team) -> Option<BarrierKind> {
        Some(match team.unit {
            _ if team.threads == 1 => return None,
            Unit::Warpgroup
                if team.threads > self.request.warp_size
                    && team.threads < self.plan.shape.iter().product() =>
            {
                BarrierKind::Named
            }
            Unit::Block => BarrierKind::Block,
            _ if team.threads > self.request.warp_size => BarrierKind::Block,
            _ => BarrierKind::Warp,
        })
    }

    /// Puts a barrier before `node` if the dependence needs one, and says whether it did.
    fn separate(
        &mut self,
        node: NodeId,
        first: &Accesses,
        second: &Accesses,
        crosses_turns: bool,
        team: Team,
    ) -> bool {
        let found = self.meeting(team).and_then(|kind| {
            Some(Barrier { kind, reason: Dependence { crosses_turns, ..first.conflict(second)? } })
        });
        self.needs_named_barriers |= found.is_some_and(|barrier| barrier.kind == BarrierKind::Named);
        found.map(|barrier| self.plan.barriers.entry(node).or_insert(barrier)).is_some()
    }

    fn exposure(&self, node: NodeId, accesses: &[Access]) -> Exposure {
        Exposure::of(Accesses::of(node, if self.request.synchronizes { accesses } else { &[] }))
    }

    fn sequence(&mut self, nodes: &[Node], scope: Scope) -> Result<Exposure, Refusal> {
        let mut so_far = Exposure::default();
        for node in nodes {
            let next = self.node(node, scope)?;
            if self.separate(node.id, &so_far.tail, &next.head, false, scope.team) {
                so_far.then(&Exposure::barrier());
            }
            so_far.then(&next);
        }
        Ok(so_far)
    }

    /// Plans a loop's body, with a barrier between turns if they need one.
    /// The turns of a parallel loop share only the buffers from `first_reused` on.
    fn turns(
        &mut self,
        body: &[Node],
        scope: Scope,
        first_reused: Option<usize>,
        repeats: bool,
    ) -> Result<Exposure, Refusal> {
        let first_own = self.buffers.len();
        let turn = self.sequence(body, scope)?;
        let reused = first_reused.map(|first| &self.buffers[first..]);
        let carried = |memory| match memory {
            Memory::Made(id) => reused.is_none_or(|reused| reused.iter().any(|buffer| buffer.0 == id)),
            Memory::Distinct(_) | Memory::Argument => reused.is_none(),
            Memory::Scratch(_) | Memory::Unknown => true,
        };
        // Cooperative code orders its own accesses, but cannot know of storage that we use again.
        let own = &self.buffers[first_own..];
        let is_our_reuse = |memory| {
            reused.is_some()
                || own.iter().any(|buffer| [Memory::Made(buffer.0), Memory::Unknown].contains(&memory))
        };
        let (tail, head) =
            (turn.tail.clone().retain(carried).unordered(is_our_reuse), turn.head.clone().retain(carried));
        // A buffer may be made deep inside code that only some threads run.
        match body.iter().find(|node| !matches!(node.kind, NodeKind::Buffer { .. })) {
            Some(first) if repeats && self.separate(first.id, &tail, &head, true, scope.team) => {
                let mut separated = Exposure::barrier();
                separated.then(&turn);
                Ok(separated)
            }
            _ => Ok(turn),
        }
    }

    fn reserve(&mut self, node: NodeId, bytes: u64, team: Team) {
        let bytes = bytes.saturating_mul(team.copies);
        self.plan.shared_bytes = self.plan.shared_bytes.saturating_add(bytes);
        self.buffers.push((node, bytes));
    }

    fn node(&mut self, node: &Node, scope: Scope) -> Result<Exposure, Refusal> {
        let (id, team) = (node.id, scope.team);
        self.plan.placements.insert(id, Placement { team, meeting: self.meeting(team) });
        match &node.kind {
            NodeKind::Repeated(accesses) => Ok(self.exposure(id, accesses)),
            NodeKind::Cooperative { accesses, collective } => {
                self.check_cooperative(id, *collective, scope)?;
                Ok(self.exposure(id, accesses))
            }
            NodeKind::Barrier => {
                self.check_cooperative(id, Some(Unit::Block), scope)?;
                Ok(Exposure::barrier())
            }
            NodeKind::Once { accesses, shared_bytes } => {
                let mut exposure = self.exposure(id, accesses);
                if *shared_bytes > 0 && team.threads > 1 {
                    // The leader writes the results, all meet, and all read them.
                    self.reserve(id, *shared_bytes, team);
                    self.needs_named_barriers |= self.meeting(team) == Some(BarrierKind::Named);
                    let slot = |writes, actor| {
                        Exposure::of(Accesses::of(id, &[Access { memory: Memory::Made(id), writes, actor }]))
                    };
                    [slot(true, Actor::Leader), Exposure::barrier(), slot(false, Actor::Any)]
                        .iter()
                        .for_each(|step| exposure.then(step));
                }
                Ok(exposure)
            }
            NodeKind::Buffer { bytes } => {
                self.reserve(id, *bytes, team);
                Ok(Exposure::default())
            }
            NodeKind::Control { arms, repeats, is_parallel } => {
                // A loop may not run at all.
                let mut any = repeats.then(Exposure::default);
                for arm in arms {
                    // Another pass may have hoisted an iteration's buffer out of the loop.
                    let arm = self.turns(arm, scope, is_parallel.then_some(0), *repeats)?;
                    any.get_or_insert_with(|| arm.clone()).or(&arm);
                }
                Ok(any.unwrap_or_default())
            }
            NodeKind::Loop(found) => self.spread(id, found, scope),
        }
    }

    fn spread(&mut self, id: NodeId, found: &Loop, scope: Scope) -> Result<Exposure, Refusal> {
        let (parent, unit, warp_size) = (scope.team, found.mapping.unit, self.request.warp_size);
        let own_buffers = Some(self.buffers.len());
        let is_flat = parent.unit != Unit::Block;
        let shape = if is_flat { [parent.threads, 1, 1] } else { self.plan.shape };
        let layout =
            Layout::new(&found.mapping, shape, warp_size, is_flat).or_else(|message| refuse(id, message))?;
        self.plan.relies_on_warp_size |= unit != Unit::Thread;
        self.plan.loops.insert(id, layout.clone());
        let Some(layout) = layout else {
            let mut turns = self.turns(&found.body, scope, own_buffers, true)?;
            turns.synchronizes = false;
            return Ok(turns);
        };

        let copies = match unit {
            Unit::Thread => self.plan.shape.iter().product(),
            _ if is_flat => {
                (parent.copies - 1) * (parent.unit.width(warp_size) / unit.width(warp_size)) + layout.reach()
            }
            _ => layout.reach(),
        };
        let team = Team { unit, threads: unit.width(warp_size), copies };
        let spread = (unit == Unit::Thread).then(|| Spread {
            over: parent.unit,
            is_even: layout.is_even(),
            keeps_warps_whole: layout.keeps_warps_whole(warp_size),
        });
        let inner = Scope { team, is_narrowed: scope.is_narrowed, spread };
        let mut body = None;
        if self.meeting(team) == Some(BarrierKind::Named) && !self.request.has_named_barriers {
            let before = (self.plan.clone(), self.buffers.len());
            body = Some(self.turns(&found.body, inner, own_buffers, layout.strides())?);
            if std::mem::take(&mut self.needs_named_barriers) {
                self.plan = before.0;
                self.buffers.truncate(before.1);
                self.plan.narrowed.push(id);
                let narrow = Scope { team: Team { threads: warp_size, ..team }, is_narrowed: true, spread };
                body = Some(self.turns(&found.body, narrow, own_buffers, layout.strides())?);
            }
        }
        let body = body.map_or_else(|| self.turns(&found.body, inner, own_buffers, layout.strides()), Ok)?;
        // Only a thread loop's reader knows that an address has one owner in the parent too.
        Ok(Exposure::of(if unit == Unit::Thread { body.all } else { body.all.seen_from_outside() }))
    }

    fn check_cooperative(
        &mut self,
        id: NodeId,
        collective: Option<Unit>,
        scope: Scope,
    ) -> Result<(), Refusal> {
        if scope.is_narrowed && scope.team.unit == Unit::Warpgroup {
            return refuse(id, "this needs all threads of a warpgroup that also needs barriers, which this target does not have for a warpgroup alone".into());
        }
        let Some(needed) = collective else { return Ok(()) };
        self.plan.relies_on_warp_size |=
            needed != Unit::Block && scope.spread.is_some_and(|spread| !spread.is_even);
        let unit = scope.spread.map_or(scope.team.unit, |spread| spread.over);
        match scope.spread {
            _ if needed > unit => refuse(
                id,
                format!("this needs all threads of a {needed}, but it is inside the iteration of one {unit}"),
            ),
            Some(spread) if !(spread.is_even || (needed == Unit::Warp && spread.keeps_warps_whole)) => {
                refuse(
                    id,
                    format!(
                        "this needs all threads of a {needed}, but its loop leaves some idle or gives them unequal numbers of iterations"
                    ),
                )
            }
            _ => Ok(()),
        }
    }
}
