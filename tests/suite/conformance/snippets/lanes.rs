//! The `gpu` ops that move values between threads. Each takes `%x` from `%in`, and gives `%r` to `%out`.

use super::{
    BOOL, I32,
    grid::Grid,
    snippet::{Place, Snippet},
    sums::{combine, kinds},
};
use crate::conformance::numbers::{E2M1, F16, Type};
use warpbound::Target;

/// Two of the widest warps.
const THREADS: usize = 128;
const BLOCK: Place = Place::Launch { grid: [1; 3], block: [THREADS / 2, 2, 1] };

/// `input` has a row for each thread, which is a vector unless it has no dimensions.
fn snippet(code: &str, input: &Grid, result: impl Fn(&[usize]) -> u128) -> Snippet {
    let (load, store) = match input.shape[..] {
        [_] => ("memref.load %in[%id] : !in", "memref.store %r, %out[%id] : !out"),
        _ => ("vector.load %in[%id, %c0] : !in, !x", "vector.store %r, %out[%id, %c0] : !out, !x"),
    };
    let code = format!("%x = {load}\n{code}\n{store}").replace("!x", &input.part(&[0]).value_type());
    Snippet::new(code)
        .reads("in", input)
        .writes("out", &Grid::from_fn(input.ty, &input.shape, result))
        .on(BLOCK)
}

pub fn at_type(ty: Type, target: Target) -> Vec<Snippet> {
    let mut snippets = moves(&Grid::random(ty, &[THREADS], 1), target);
    snippets.extend(
        moves(&Grid::random(ty, &[THREADS, 3], 2), target).into_iter().skip(ty.bits() as usize % 5).take(2),
    );
    // The reductions take no index.
    if !matches!(ty, Type::Index) {
        snippets.extend(reductions(ty, target));
    }
    snippets
}

fn moves(input: &Grid, target: Target) -> Vec<Snippet> {
    let lanes = target.warp_size() as usize;
    // A lane that has no source keeps its own value.
    let from_lane = |code: &str, source: &dyn Fn(usize) -> Option<usize>| {
        snippet(code, input, |p| {
            let lane = p[0] % lanes;
            let thread = p[0] - lane + source(lane).filter(|&source| source < lanes).unwrap_or(lane);
            input.at(&[&[thread], &p[1..]].concat())
        })
    };
    let shuffle = |mode: &str, source: &dyn Fn(usize) -> Option<usize>| {
        let code = format!(
            "%offset = arith.constant 5 : i32
             %width = arith.constant {lanes} : i32
             %moved, %valid = gpu.shuffle {mode} %x, %offset, %width : !x
             %r = arith.select %valid, %moved, %x : !x"
        );
        from_lane(&code, source)
    };
    let mut snippets = vec![
        from_lane(
            "%lane = arith.constant 7 : i32\n%r = gpu.subgroup_broadcast %x, specific_lane %lane : !x",
            &|_| Some(7),
        ),
        from_lane("%r = gpu.subgroup_broadcast %x, first_active_lane : !x", &|_| Some(0)),
    ];
    if !matches!(input.ty, Type::Index) {
        snippets.extend([
            shuffle("xor", &|lane| Some(lane ^ 5)),
            shuffle("up", &|lane| lane.checked_sub(5)),
            shuffle("down", &|lane| Some(lane + 5)),
            shuffle("idx", &|_| Some(5)),
            from_lane(&format!("%r, %valid = gpu.rotate %x, 3, {lanes} : !x"), &|lane| {
                Some((lane + 3) % lanes)
            }),
        ]);
    }
    snippets
}

fn reductions(ty: Type, target: Target) -> Vec<Snippet> {
    let lanes = target.warp_size() as usize;
    let mut snippets = Vec::new();
    for (number, &kind) in kinds(ty).iter().enumerate() {
        // All but a few floats are neutral, so that totals are exact in any order.
        let mut input = Grid::exact(ty, &[THREADS], 3);
        if let (Type::Float(float), "add" | "mul") = (ty, kind) {
            let neutral = float.nearest(if kind == "add" { 0.0 } else { 1.0 });
            input = Grid::from_fn(ty, &[THREADS], |p| if p[0] % 29 == 3 { input.at(p) } else { neutral });
        }
        let among = |code: String, group_of: &dyn Fn(usize) -> usize| {
            snippet(&code, &input, |p| {
                let members = (0..THREADS).filter(|&other| group_of(other) == group_of(p[0]));
                let values = members.map(|other| input.values[other]);
                values.reduce(|total, next| combine(kind, ty, total, next)).expect("a member")
            })
        };
        snippets.push(match (number + ty.bits() as usize / 8) % 3 {
            0 => among(format!("%r = gpu.all_reduce {kind} %x uniform {{}} : (!x) -> !x"), &|_| 0),
            1 => among(format!("%r = gpu.subgroup_reduce {kind} %x : (!x) -> !x"), &|thread| thread / lanes),
            _ => among(
                format!("%r = gpu.subgroup_reduce {kind} %x cluster(size = 4, stride = 2) : (!x) -> !x"),
                &|thread| thread / 8 * 2 + thread % 2,
            ),
        });
    }
    snippets
}

pub fn others(target: Target) -> Vec<Snippet> {
    let lanes = target.warp_size() as usize;
    let words = Grid::random(I32, &[THREADS], 4);
    let by_region = "%r = gpu.all_reduce %x uniform {
        ^body(%left: i32, %right: i32):
          %both = arith.xori %left, %right : i32
          gpu.yield %both : i32
        } : (i32) -> i32";
    let through_shared = "%t = memref.get_global @shared : memref<128xi32, 3>
        memref.store %x, %t[%id] : memref<128xi32, 3>
        gpu.barrier
        %other = arith.subi %c127, %id : index
        %r = memref.load %t[%other] : memref<128xi32, 3>";
    let pairs = Grid::exact(Type::Float(F16), &[THREADS, 2], 5);
    let sum_of_warp = |p: &[usize]| {
        let values = (0..lanes).map(|lane| pairs.at(&[p[0] / lanes * lanes + lane, p[1]]));
        values.fold(0, |total, next| combine("add", pairs.ty, total, next))
    };
    let mut snippets = vec![
        snippet(by_region, &words, |_| words.values.iter().fold(0, |total, next| total ^ next)),
        snippet(through_shared, &words, |p| words.at(&[THREADS - 1 - p[0]]))
            .declaring("memref.global \"private\" @shared : memref<128xi32, 3> = uninitialized"),
        snippet("%r = gpu.subgroup_reduce add %x uniform : (!x) -> !x", &pairs, sum_of_warp),
        on_first_lane(&words),
    ];
    for (ty, shape) in
        [(Type::Int(128), &[THREADS][..]), (Type::Float(E2M1), &[THREADS]), (BOOL, &[THREADS, 20])]
    {
        snippets.extend(moves(&Grid::random(ty, shape, 6), target).into_iter().skip(1).take(2));
    }
    snippets
}

/// The first of each 32 lanes transposes their values, as a matrix, and adds its own to all.
fn on_first_lane(words: &Grid) -> Snippet {
    let code = "%lane = arith.remui %id, %c32 : index
        %share = vector.broadcast %x : i32 to vector<1x1xi32>
        %mine, %first = gpu.warp_execute_on_lane_0(%lane)[32] args(%share : vector<1x1xi32>) -> (vector<1x1xi32>, i32) {
        ^body(%whole: vector<4x8xi32>):
          %turned = vector.transpose %whole, [1, 0] : vector<4x8xi32> to vector<8x4xi32>
          gpu.yield %turned, %x : vector<8x4xi32>, i32
        }
        %element = vector.extract %mine[0, 0] : i32 from vector<1x1xi32>
        %r = arith.addi %element, %first : i32";
    snippet(code, words, |p| {
        let (first, lane) = (p[0] / 32 * 32, p[0] % 32);
        words.at(&[first + lane % 4 * 8 + lane / 4]) + words.at(&[first])
    })
}
