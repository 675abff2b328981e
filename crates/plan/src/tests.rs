use crate::*;
use warpbound_target::Target;

fn mapping(unit: Unit, is_linear: bool, counts: &[u64]) -> Mapping {
    let dims = counts.iter().enumerate().map(|(place, &count)| (place, Count::exactly(count))).collect();
    Mapping { unit, is_linear, dims, mask: None }
}

fn spread(id: u32, mapping: Mapping, body: Vec<Node>) -> Node {
    Node { id: NodeId(id), kind: NodeKind::Loop(Loop { mapping, body }) }
}

/// A loop over 32 threads that touches one outside buffer.
fn touching(id: u32, buffer: u32, writes: bool) -> Node {
    let access = Access { memory: Memory::Distinct(buffer), writes, actor: Actor::Any };
    spread(
        id,
        mapping(Unit::Thread, true, &[32]),
        vec![Node { id: NodeId(id + 100), kind: NodeKind::Repeated(vec![access]) }],
    )
}

fn plan(body: &[Node], chip: &str) -> BlockPlan {
    let target = Target::new(chip).expect("a known chip");
    let request = BlockRequest {
        shape: None,
        warp_size: target.warp_size().into(),
        limits: target.limits(),
        has_named_barriers: !target.is_amd(),
        synchronizes: true,
        may_fold: true,
        shared_bytes: 0,
    };
    plan_block(body, &request).expect("a plan")
}

fn barriers(plan: &BlockPlan) -> Vec<(u32, BarrierKind)> {
    let mut all: Vec<_> = plan.barriers.iter().map(|(id, barrier)| (id.0, barrier.kind)).collect();
    all.sort_by_key(|barrier| barrier.0);
    all
}

#[test]
fn inferred_blocks_are_legal_and_hold_a_whole_unit() {
    let sizes = [1, 2, 3, 7, 33, 65, 100, 1024, 1025, 70000];
    for (chip, unit) in [("sm_90", Unit::Thread), ("sm_90", Unit::Warp), ("gfx942", Unit::Warpgroup)] {
        let target = Target::new(chip).expect("a known chip");
        for counts in sizes.iter().flat_map(|&x| sizes.iter().flat_map(move |&y| sizes.map(|z| [x, y, z]))) {
            let body = [
                spread(0, mapping(unit, false, &counts), vec![]),
                spread(1, mapping(Unit::Warp, true, &counts[1..]), vec![]),
            ];
            for body in [&body[..1], &body[1..], &body[..]] {
                let plan = plan(body, chip);
                assert_eq!(target.limits().check([1; 3], plan.shape), [], "{counts:?}");
                assert!(plan.loops[&body[0].id].is_some(), "{counts:?}");
            }
        }
    }
}

#[test]
fn a_linear_loop_is_folded_so_that_no_thread_idles() {
    let plan = plan(&[spread(0, mapping(Unit::Thread, true, &[14, 2, 3, 3]), vec![])], "sm_90");
    assert_eq!(plan.shape, [14, 6, 3]);
}

#[test]
fn barriers_follow_dependences_only() {
    let body = [touching(0, 0, true), touching(1, 1, true), touching(2, 0, false), touching(3, 1, false)];
    assert_eq!(barriers(&plan(&body, "sm_90")), [(2, BarrierKind::Block)]);
    let turns = NodeKind::Control {
        arms: vec![vec![touching(0, 0, true), touching(1, 0, false)]],
        repeats: true,
        is_parallel: false,
    };
    assert_eq!(
        barriers(&plan(&[Node { id: NodeId(9), kind: turns }], "sm_90")),
        [(0, BarrierKind::Block), (1, BarrierKind::Block)]
    );
}

#[test]
fn a_warpgroup_narrows_where_it_cannot_meet() {
    let body =
        [spread(9, mapping(Unit::Warpgroup, true, &[2]), vec![touching(0, 0, true), touching(1, 0, false)])];
    assert_eq!(barriers(&plan(&body, "sm_90")), [(1, BarrierKind::Named)]);
    let amd = plan(&body, "gfx942");
    assert_eq!((barriers(&amd), amd.narrowed), (vec![(1, BarrierKind::Warp)], vec![NodeId(9)]));
}

#[test]
fn a_grid_strides_only_past_the_limit() {
    let limits = [1 << 31, 65535, 65535];
    let strides = |counts: &[u64], is_linear| {
        plan_grid(&mapping(Unit::Block, is_linear, counts), None, limits, true)
            .map(|plan| plan.layout.strides())
    };
    assert_eq!(strides(&[1, 65535], false), Ok(false));
    assert_eq!(strides(&[1, 65536], false), Ok(true));
    assert_eq!(strides(&[1 << 30, 60000], true), Ok(false));
}
