//! The `gpu` dialect's shuffles and reductions, in terms of `simt`.

use warpbound_ir::{Builder, Diagnostic, Op, Value};
use warpbound_ops::{Id, IdKind, Predicate, prelude::*};

pub fn handles(op: Op<'_>) -> bool {
    matches!(
        op.name(),
        "gpu.shuffle" | "gpu.rotate" | "gpu.subgroup_broadcast" | "gpu.subgroup_reduce" | "gpu.all_reduce"
    )
}

struct Warp<'a> {
    at: Builder<'a>,
    size: i64,
    /// This thread's lane, as `i32`.
    lane: Value<'a>,
}

pub fn expand(op: Op<'_>, warp_size: u32) -> Result<(), Diagnostic<'_>> {
    let span = match op.name() {
        "gpu.shuffle" => op.operand(2).constant(),
        _ => op.int("width").or(op
            .int("cluster_size")
            .map(|size| size.saturating_mul(op.int("cluster_stride").unwrap_or(1)))),
    };
    if let Some(span) = span.filter(|span| !(1..=warp_size.into()).contains(span)) {
        return Err(op.error(format!("{} spans {span} lanes, but a warp has {warp_size}", op.name())));
    }
    let at = Builder::before(op);
    let warp = Warp {
        at,
        size: warp_size.into(),
        lane: at.resize_unsigned(read(at, IdKind::Lane, 0), at.context.int(32)),
    };
    let value = op.operand(0);
    let results = match op.name() {
        "gpu.shuffle" => warp.shuffle_op(op),
        "gpu.rotate" => {
            let (offset, width) = (op.int("offset").unwrap_or(0), op.int("width").unwrap_or(1));
            let rotated = warp.shuffle(
                at,
                warp.segment_mask(warp.int(width)),
                value,
                at.old_with_constant("arith.addi", warp.lane, offset),
                width,
            );
            vec![rotated, at.compare(Predicate::Ult, warp.lane, warp.int(width))]
        }
        "gpu.subgroup_broadcast" if op.operand_count() > 1 => {
            vec![warp.shuffle(at, warp.active(), value, op.operand(1), warp.size)]
        }
        "gpu.subgroup_broadcast" => {
            vec![at.op("simt.read_first_lane", &[warp.active(), value]).value(value.ty())]
        }
        "gpu.subgroup_reduce" if op.has("uniform") => vec![warp.reduce_whole(op)],
        "gpu.subgroup_reduce" => vec![warp.reduce_active(op)],
        _ => vec![warp.reduce_block(op)],
    };
    op.replace_with(&results);
    Ok(())
}

fn read(at: Builder<'_>, kind: IdKind, axis: usize) -> Value<'_> {
    Id { kind, axis }.build(at, None)
}

/// One step of a reduction: its named operation, or its region.
fn combine<'a>(at: Builder<'a>, op: Op<'a>, a: Value<'a>, b: Value<'a>) -> Value<'a> {
    let Some(kind) = op.attr("op").map(|kind| kind.old_keyword()) else {
        let copy = at.copy(op);
        if copy.region(0).blocks().len() > 1 {
            return run_blocks(at, copy, [a, b]);
        }
        let result = at.inline(copy.body(), &[a, b]);
        copy.erase();
        return result;
    };
    let suffix = match kind.as_str() {
        "add" | "mul" if a.ty().scalar().float_bits().is_some() => "f",
        "add" | "mul" | "and" | "or" | "xor" => "i",
        _ => "",
    };
    at.old_binary(&format!("arith.{kind}{suffix}"), a, b)
}

/// Replaces a reduction by one run of its region, which has branches.
fn run_blocks<'a>(at: Builder<'a>, reduction: Op<'a>, arguments: [Value<'a>; 2]) -> Value<'a> {
    let run = at.op("scf.execute_region", &[]).results([arguments[0].ty()]).regions(1).build();
    let start = Builder::at_end(run.region(0).add_block(), at.location);
    start.op("llvm.br", &arguments).successors(&[reduction.body()]).build();
    run.region(0).take_blocks(reduction.region(0));
    for end in run.blocks().filter_map(|block| block.terminator()).filter(|end| end.name() == "gpu.yield") {
        Builder::before(end).op("scf.yield", &end.operands()).build();
        end.erase();
    }
    reduction.erase();
    run.result(0)
}

/// An `scf.for` that carries values; `turn` gives the next ones.
fn fold<'a>(
    at: Builder<'a>,
    bounds: [Value<'a>; 3],
    first: &[Value<'a>],
    turn: impl FnOnce(Builder<'a>, Value<'a>, &[Value<'a>]) -> Vec<Value<'a>>,
) -> Value<'a> {
    let op = at
        .op("scf.for", &[&bounds[..], first].concat())
        .results(first.iter().map(|value| value.ty()))
        .regions(1)
        .build();
    let body = op.region(0).add_block();
    let arguments: Vec<_> = [&bounds[..1], first]
        .concat()
        .iter()
        .map(|value| body.add_argument(value.ty(), at.location))
        .collect();
    let inside = Builder::at_end(body, at.location);
    inside.op("scf.yield", &turn(inside, arguments[0], &arguments[1..])).build();
    op.result(0)
}

impl<'a> Warp<'a> {
    fn int(&self, value: i64) -> Value<'a> {
        self.at.int(self.lane.ty(), value)
    }

    fn active(&self) -> Value<'a> {
        self.at.op("simt.lane_mask", &[]).value(self.at.context.int(64))
    }

    /// The mask of the first `count` lanes, of which there is at least one.
    fn first_lanes(&self, count: Value<'a>) -> Value<'a> {
        let (at, i64) = (self.at, self.at.context.int(64));
        at.old_binary(
            "arith.shrui",
            at.int(i64, -1),
            at.resize_unsigned(at.old_binary("arith.subi", self.int(64), count), i64),
        )
    }

    fn shuffle(
        &self,
        at: Builder<'a>,
        mask: Value<'a>,
        value: Value<'a>,
        source: Value<'a>,
        width: i64,
    ) -> Value<'a> {
        let moved =
            if value.ty().int_bits() == Some(1) { at.resize_unsigned(value, self.lane.ty()) } else { value };
        let result = at
            .op("simt.shuffle_idx", &[mask, moved, source, at.int(self.lane.ty(), width)])
            .value(moved.ty());
        at.resize_unsigned(result, value.ty())
    }

    /// The first lane of this one's segment. The ops define only the first `width` lanes, but code
    /// for 32 lanes counts on the rest of a wider warp to do the same among themselves.
    fn segment_start(&self, width: Value<'a>) -> Option<Value<'a>> {
        let width = width.constant().filter(|&width| width < self.size && width.count_ones() == 1)?;
        Some(self.at.old_with_constant("arith.andi", self.lane, -width))
    }

    /// The first `width` lanes all come. Of the others, those count that are here.
    fn segment_mask(&self, width: Value<'a>) -> Value<'a> {
        let (at, i64) = (self.at, self.at.context.int(64));
        if width.constant().is_some_and(|width| width >= self.size) {
            return at.int(i64, -1);
        }
        let (first, active) = (self.first_lanes(width), self.active());
        let others = at.old_binary("arith.andi", active, at.old_with_constant("arith.xori", first, -1));
        at.select(at.compare(Predicate::Ult, self.lane, width), first, others)
    }

    fn shuffle_op(&self, op: Op<'a>) -> Vec<Value<'a>> {
        let (at, offset, width) = (self.at, op.operand(1), op.operand(2));
        let start = self.segment_start(width);
        let place = start.map_or(self.lane, |start| at.old_binary("arith.subi", self.lane, start));
        let source = match op.attr("mode").map(|mode| mode.old_keyword()).as_deref() {
            Some("xor") => at.old_binary("arith.xori", place, offset),
            Some("up") => at.old_binary("arith.subi", place, offset),
            Some("down") => at.old_binary("arith.addi", place, offset),
            _ => offset,
        };
        let is_valid = at.compare(Predicate::Ult, source, width);
        let segment = match width.constant() {
            Some(width) if start.is_some() => width,
            Some(..=32) => 32,
            _ => self.size,
        };
        let source = at.select(is_valid, source, place);
        vec![self.shuffle(at, self.segment_mask(width), op.operand(0), source, segment), is_valid]
    }

    /// A cluster's size and stride, and the bits of a lane id that give its place in one.
    fn cluster(&self, op: Op<'a>) -> (i64, i64, i64) {
        let stride = op.int("cluster_stride").unwrap_or(1).clamp(1, self.size);
        let size = op.int("cluster_size").unwrap_or(self.size).clamp(1, self.size / stride);
        (size, stride, (size - 1) * stride)
    }

    /// Reduces over all lanes of the warp, which are fewer in the block's last one.
    fn reduce_whole(&self, op: Op<'a>) -> Value<'a> {
        let (at, (size, stride, place)) = (self.at, self.cluster(op));
        let threads = (0..3)
            .map(|axis| read(at, IdKind::BlockDim, axis))
            .reduce(|a, b| at.old_binary("arith.muli", a, b));
        let before = at.old_with_constant("arith.muli", read(at, IdKind::Subgroup, 0), self.size);
        let left = at.old_binary("arith.subi", threads.unwrap_or(before), before);
        let count = at.resize_unsigned(at.old_with_constant("arith.minsi", left, self.size), self.lane.ty());
        let (mask, mut total) = (self.first_lanes(count), op.operand(0));
        // The lowest lane of each cluster gathers the others.
        for step in (0..size.ilog2()).map(|level| stride << level) {
            let partner = at.old_with_constant("arith.xori", self.lane, step);
            let both = combine(at, op, total, self.shuffle(at, mask, total, partner, size * stride));
            total = at.select(at.compare(Predicate::Ult, partner, count), both, total);
        }
        self.shuffle(at, mask, total, at.old_with_constant("arith.andi", self.lane, !place), size * stride)
    }

    /// Reduces over whichever lanes are here, one at a time.
    fn reduce_active(&self, op: Op<'a>) -> Value<'a> {
        let (at, (size, stride, place), mask, value) =
            (self.at, self.cluster(op), self.active(), op.operand(0));
        let first = at.old_with_constant("arith.andi", self.lane, !place);
        fold(
            at,
            [0, size * stride, stride].map(|bound| self.int(bound)),
            &[value, at.int(at.context.int(1), 0)],
            |at, offset, carried| {
                let source = at.old_binary("arith.addi", first, offset);
                let is_here = at.resize_unsigned(
                    at.old_binary("arith.shrui", mask, at.resize_unsigned(source, mask.ty())),
                    carried[1].ty(),
                );
                let next = self.shuffle(at, mask, value, source, size * stride);
                let total = at.select(carried[1], combine(at, op, carried[0], next), next);
                vec![at.select(is_here, total, carried[0]), at.old_binary("arith.ori", carried[1], is_here)]
            },
        )
    }

    fn reduce_block(&self, op: Op<'a>) -> Value<'a> {
        let (at, partial) = (self.at, self.reduce_whole(op));
        let ty = partial
            .ty()
            .buffer(&[1024 / self.size], Some(at.context.parse_attr("#gpu.address_space<workgroup>")));
        let slots = at.old_grouped("memref.alloca", &[&[], &[]]).value(ty);
        let warp = read(at, IdKind::Subgroup, 0);
        at.when(at.compare(Predicate::Eq, self.lane, self.int(0)))
            .op("memref.store", &[partial, slots, warp])
            .build();
        at.op("gpu.barrier", &[]).build();
        let load = |at: Builder<'a>, slot| at.op("memref.load", &[slots, slot]).value(partial.ty());
        let bounds = [at.index(1), read(at, IdKind::SubgroupCount, 0), at.index(1)];
        let total = fold(at, bounds, &[load(at, at.index(0))], |at, slot, carried| {
            vec![combine(at, op, carried[0], load(at, slot))]
        });
        // The next time round writes the slots again.
        at.op("gpu.barrier", &[]).build();
        total
    }
}
