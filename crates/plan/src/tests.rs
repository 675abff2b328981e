use crate::{
    AccessKind::{Read, Write},
    *,
};
use warpbound_target::Target;

fn in_3d(unit: Unit, counts: &[u64]) -> Mapping {
    let dims = counts
        .iter()
        .enumerate()
        .map(|(place, &count)| Dim { place, count: Count::exactly(count) })
        .collect();
    Mapping { unit, is_linear: false, dims, mask: None }
}

fn linear(unit: Unit, counts: &[u64]) -> Mapping {
    Mapping { is_linear: true, ..in_3d(unit, counts) }
}

fn mapped_loop(id: usize, mapping: Mapping, body: Vec<Node>) -> Node {
    Node { id: NodeId::new(id), kind: NodeKind::Loop(Loop { mapping, body }) }
}

/// A loop over 32 threads that touches one outside buffer.
fn touching(id: usize, kind: AccessKind, buffer: u32) -> Node {
    let access = Access { memory: Memory::Distinct(buffer), kind, actor: Actor::Any };
    let code = Node { id: NodeId::new(id + 100), kind: NodeKind::Repeated(vec![access]) };
    mapped_loop(id, linear(Unit::Thread, &[32]), vec![code])
}

fn plan(body: &[Node], chip: &str) -> BlockPlan {
    let target = Target::new(chip).expect("a known chip");
    let request = BlockRequest {
        shape: None,
        warp_size: target.warp_size().into(),
        limits: target.limits(),
        has_named_barriers: target.has_named_barriers(),
        synchronizes: true,
        may_fold: true,
        shared_bytes: 0,
    };
    plan_block(body, &request).expect("a plan")
}

/// Each node that has a barrier before it, in order.
fn barriers(plan: &BlockPlan) -> Vec<(usize, BarrierKind)> {
    let mut all: Vec<_> = plan.barriers.iter().map(|(id, barrier)| (id.index(), barrier.kind)).collect();
    all.sort_by_key(|&(node, _)| node);
    all
}

#[test]
fn inferred_blocks_are_legal_and_hold_a_whole_unit() {
    let sizes = [1, 2, 3, 7, 33, 65, 100, 1024, 1025, 70000];
    for x in sizes {
        for y in sizes {
            for z in sizes {
                check_inferred_block("sm_90", Unit::Thread, [x, y, z]);
                check_inferred_block("sm_90", Unit::Warp, [x, y, z]);
                check_inferred_block("gfx942", Unit::Warpgroup, [x, y, z]);
            }
        }
    }
}

/// Plans a 3-D loop, a linear warp loop, and both together.
fn check_inferred_block(chip: &str, unit: Unit, counts: [u64; 3]) {
    let limits = Target::new(chip).expect("a known chip").limits();
    let loops = [
        mapped_loop(0, in_3d(unit, &counts), vec![]),
        mapped_loop(1, linear(Unit::Warp, &counts[1..]), vec![]),
    ];
    for body in [&loops[..1], &loops[1..], &loops[..]] {
        let plan = plan(body, chip);
        assert_eq!(limits.check([1; 3], plan.shape), [], "{counts:?}");
        assert!(plan.layouts.contains_key(&body[0].id), "{counts:?}");
    }
}

#[test]
fn a_linear_loop_is_folded_so_that_no_thread_idles() {
    let plan = plan(&[mapped_loop(0, linear(Unit::Thread, &[14, 2, 3, 3]), vec![])], "sm_90");
    assert_eq!(plan.shape, [14, 6, 3]);
}

#[test]
fn barriers_follow_dependences_only() {
    let body = [touching(0, Write, 0), touching(1, Write, 1), touching(2, Read, 0), touching(3, Read, 1)];
    assert_eq!(barriers(&plan(&body, "sm_90")), [(2, BarrierKind::Block)]);
}

#[test]
fn a_turn_waits_for_the_one_before() {
    let turn = vec![touching(0, Write, 0), touching(1, Read, 0)];
    let control = Control { arms: vec![turn], repeats: true, is_parallel: false };
    let body = [Node { id: NodeId::new(9), kind: NodeKind::Control(control) }];
    assert_eq!(barriers(&plan(&body, "sm_90")), [(0, BarrierKind::Block), (1, BarrierKind::Block)]);
}

#[test]
fn a_warpgroup_narrows_where_it_cannot_meet() {
    let iteration = vec![touching(0, Write, 0), touching(1, Read, 0)];
    let body = [mapped_loop(9, linear(Unit::Warpgroup, &[2]), iteration)];
    assert_eq!(barriers(&plan(&body, "sm_90")), [(1, BarrierKind::Named)]);

    let narrowed = plan(&body, "gfx942");
    assert_eq!(barriers(&narrowed), [(1, BarrierKind::Warp)]);
    assert_eq!(narrowed.narrowed, [NodeId::new(9)]);
}

#[test]
fn a_grid_strides_only_past_the_limit() {
    let request = GridRequest { shape: None, limits: [1 << 31, 65535, 65535], may_fold: true };
    let strides = |mapping| plan_grid(&mapping, &request).expect("a plan").layout.strides();
    assert!(!strides(in_3d(Unit::Block, &[1, 65535])));
    assert!(strides(in_3d(Unit::Block, &[1, 65536])));
    assert!(!strides(linear(Unit::Block, &[1 << 30, 60000])));
}
