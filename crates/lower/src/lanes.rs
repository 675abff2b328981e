//! Lowers `simt` ops and the block barrier, from one table.

use warpbound_ir::{Builder, Diagnostic, NewOp, Op, Type, Value};
use warpbound_ops::{Id, IdKind, Predicate, prelude::*};
use warpbound_target::Target;

/// On the call that stands for `simt.exit` until control flow is flat.
pub const EXIT: &str = "wb.exit";

/// One op being lowered.
#[derive(Clone, Copy)]
struct Site<'a> {
    op: Op<'a>,
    at: Builder<'a>,
    target: Target,
}

/// The op's result, if it has one, or the reason that the target cannot run it.
type Lowered<'a> = Result<Option<Value<'a>>, String>;
type Lowering = for<'a> fn(Site<'a>) -> Lowered<'a>;

/// A row for each op; the columns are NVVM, AMD wave32 and AMD wave64.
const TABLE: [(&str, [Lowering; 3]); 8] = [
    ("simt.lane_mask", [nvvm_lane_mask, amd_lane_mask, amd_lane_mask]),
    ("simt.ballot", [nvvm_ballot, amd_ballot, amd_ballot]),
    ("simt.read_first_lane", [nvvm_read_first, amd_read_first, amd_read_first]),
    ("simt.shuffle_idx", [nvvm_shuffle, amd_shuffle, wave64_shuffle]),
    ("simt.sync_lanes", [nvvm_sync_lanes, amd_sync_lanes, amd_sync_lanes]),
    ("simt.suspend", [nvvm_suspend, amd_suspend, amd_suspend]),
    ("simt.exit", [nvvm_exit, amd_exit, amd_exit]),
    ("gpu.barrier", [nvvm_barrier, amd_barrier, amd_barrier]),
];

/// Lowers all of a module's. The ops that this leaves include `gpu.lane_id`.
pub fn lower(device: Op<'_>, target: Target) -> Vec<Diagnostic<'_>> {
    let column = if target.is_amd() { target.warp_size() as usize / 32 } else { 0 };
    let mut errors = Vec::new();
    // Last first, so that an op still sees which op made its mask.
    for op in device.find(|op| op.old_dialect() == "simt" || op.name() == "gpu.barrier").into_iter().rev() {
        let Some((_, lowerings)) = TABLE.iter().find(|row| row.0 == op.name()) else { continue };
        match lowerings[column](Site { op, at: Builder::before(op), target }) {
            Ok(result) => op.replace_with(result.as_slice()),
            Err(reason) => errors.push(op.error(reason)),
        }
    }
    errors.reverse();
    errors
}

pub fn intrinsic<'a>(at: Builder<'a>, name: &str, operands: &[Value<'a>]) -> NewOp<'a, 'static> {
    at.old_grouped("llvm.call_intrinsic", &[operands, &[]])
        .attr("intrin", at.context.string(name))
        .attr("op_bundle_sizes", at.context.i32s(&[]))
}

impl<'a> Site<'a> {
    fn word(self) -> Type<'a> {
        self.at.context.int(32)
    }

    fn int(self, value: i64) -> Value<'a> {
        self.at.int(self.word(), value)
    }

    fn call(self, name: &str, operands: &[Value<'a>]) -> Value<'a> {
        intrinsic(self.at, name, operands).value(self.word())
    }

    fn perform(self, name: &str, operands: &[Value<'a>]) -> Lowered<'a> {
        intrinsic(self.at, name, operands).build();
        Ok(None)
    }

    /// The mask operand, with a bit for each lane.
    fn mask(self) -> Value<'a> {
        self.at.resize_unsigned(self.op.operand(0), self.at.context.int(self.target.warp_size()))
    }

    fn as_mask(self, bits: Value<'a>) -> Lowered<'a> {
        Ok(Some(self.at.resize_unsigned(bits, self.at.context.int(64))))
    }

    fn first_lane(self) -> Value<'a> {
        let mask = self.mask();
        let zeros = self
            .at
            .op("llvm.intr.cttz", &[mask])
            .attr("is_zero_poison", self.at.context.int(1).attr(1))
            .value(mask.ty());
        self.at.resize_unsigned(zeros, self.word())
    }

    fn since_sm_30(self) -> Result<Self, String> {
        (self.target.generation() >= 30).then_some(self).ok_or_else(|| {
            format!("{} needs sm_30 or later, but the chip is {}", self.op.name(), self.target)
        })
    }

    /// Moves the value operand in pieces of 32 bits.
    fn in_words(self, mut transfer: impl FnMut(Value<'a>) -> Value<'a>) -> Lowered<'a> {
        let (at, value) = (self.at, self.op.operand(1));
        let (ty, count) = (value.ty(), value.ty().old_vector().map(|(shape, _)| shape));
        let scalar_bits = ty.scalar().scalar_bits().ok_or("the value has no size")?;
        let elements = match count.as_deref() {
            None => 1,
            Some(&[count]) => count as u32,
            Some(_) => return Err(format!("{} takes vectors of one dimension, not {ty}", self.op.name())),
        };
        let integers = count.map_or(at.context.int(scalar_bits), |_| {
            at.context.parse_type(&format!("vector<{elements}xi{scalar_bits}>"))
        });
        let retype = if ty.scalar().is_index() { "arith.index_cast" } else { "arith.bitcast" };
        let bits = at.old_cast(
            "llvm.bitcast",
            at.old_cast(retype, value, integers),
            at.context.int(scalar_bits * elements),
        );
        let piece = |start: u32| {
            let shift = |name, value| {
                if start == 0 { value } else { at.old_with_constant(name, value, start.into()) }
            };
            shift(
                "arith.shli",
                at.resize_unsigned(
                    transfer(at.resize_unsigned(shift("arith.shrui", bits), self.word())),
                    bits.ty(),
                ),
            )
        };
        let joined = (0..scalar_bits * elements)
            .step_by(32)
            .map(piece)
            .reduce(|a, b| at.old_binary("arith.ori", a, b));
        Ok(joined.map(|joined| at.old_cast(retype, at.old_cast("llvm.bitcast", joined, integers), ty)))
    }

    /// A shuffle, given how to fetch a word from a lane of the same segment.
    fn shuffle(self, fetch: impl Fn(Value<'a>, Value<'a>) -> Value<'a>) -> Lowered<'a> {
        let (at, index, width, lanes) =
            (self.at, self.op.operand(2), self.op.operand(3), self.target.warp_size());
        if let Some(width) = width.constant().filter(|&width| width > lanes.into() || width.count_ones() != 1)
        {
            return Err(format!(
                "shuffle width {width} is not a power of two up to the warp size {lanes} of {}",
                self.target
            ));
        }
        let mut source = at.old_binary("arith.andi", index, at.old_with_constant("arith.subi", width, 1));
        if width.constant() != Some(lanes.into()) {
            let lane = at.resize_unsigned(Id { kind: IdKind::Lane, axis: 0 }.build(at, None), self.word());
            source = at.old_binary(
                "arith.ori",
                at.old_binary("arith.andi", lane, at.old_binary("arith.subi", self.int(0), width)),
                source,
            );
        }
        let mask = self.mask();
        let is_in_mask = at.resize_unsigned(
            at.old_binary("arith.shrui", mask, at.resize_unsigned(source, mask.ty())),
            at.context.int(1),
        );
        self.in_words(|word| at.select(is_in_mask, fetch(word, source), self.int(0)))
    }

    /// A barrier with the fences that make it order memory.
    fn fenced(self, scope: &str, barrier: NewOp<'a, '_>) -> Lowered<'a> {
        const ACQUIRE: i64 = 4;
        const RELEASE: i64 = 5;
        let fence = |ordering| {
            self.at
                .op("llvm.fence", &[])
                .attr("ordering", self.at.context.i64(ordering))
                .attr("syncscope", self.at.context.string(scope))
                .build()
        };
        fence(RELEASE);
        barrier.build();
        fence(ACQUIRE);
        Ok(None)
    }

    fn exit(self, name: &str) -> Lowered<'a> {
        intrinsic(self.at, name, &[]).attr(EXIT, self.at.context.unit()).build();
        Ok(None)
    }
}

fn nvvm_lane_mask(site: Site<'_>) -> Lowered<'_> {
    site.as_mask(site.since_sm_30()?.call("llvm.nvvm.activemask", &[]))
}

fn nvvm_ballot(site: Site<'_>) -> Lowered<'_> {
    let mask = site.since_sm_30()?.mask();
    // Before sm_70 the vote also counts active lanes outside the mask.
    site.as_mask(site.at.old_binary(
        "arith.andi",
        site.call("llvm.nvvm.vote.ballot.sync", &[mask, site.op.operand(1)]),
        mask,
    ))
}

fn nvvm_read_first(site: Site<'_>) -> Lowered<'_> {
    let (mask, first) = (site.since_sm_30()?.mask(), site.first_lane());
    site.in_words(|word| site.call("llvm.nvvm.shfl.sync.idx.i32", &[mask, word, first, site.int(31)]))
}

fn nvvm_shuffle(site: Site<'_>) -> Lowered<'_> {
    let mask = site.since_sm_30()?.mask();
    site.shuffle(|word, source| site.call("llvm.nvvm.shfl.sync.idx.i32", &[mask, word, source, site.int(31)]))
}

fn nvvm_sync_lanes(site: Site<'_>) -> Lowered<'_> {
    site.perform("llvm.nvvm.bar.warp.sync", &[site.since_sm_30()?.mask()])
}

fn nvvm_suspend(site: Site<'_>) -> Lowered<'_> {
    if site.target.generation() < 70 {
        Ok(None)
    } else {
        site.perform("llvm.nvvm.nanosleep", &[site.int(64)])
    }
}

fn nvvm_exit(site: Site<'_>) -> Lowered<'_> {
    site.exit("llvm.nvvm.exit")
}

fn nvvm_barrier(site: Site<'_>) -> Lowered<'_> {
    site.at.op("nvvm.barrier0", &[]).build();
    Ok(None)
}

fn amd_vote<'a>(site: Site<'a>, predicate: Value<'a>) -> Value<'a> {
    intrinsic(site.at, "llvm.amdgcn.ballot", &[predicate]).value(site.at.context.int(site.target.warp_size()))
}

fn amd_lane_mask(site: Site<'_>) -> Lowered<'_> {
    site.as_mask(amd_vote(site, site.at.int(site.at.context.int(1), 1)))
}

fn amd_ballot(site: Site<'_>) -> Lowered<'_> {
    site.as_mask(site.at.old_binary("arith.andi", amd_vote(site, site.op.operand(1)), site.mask()))
}

/// Whether all lanes that use a mask together certainly have the same one.
fn is_same_for_all(mask: Value<'_>) -> bool {
    let mut source = mask;
    while let Some(ballot) = source.old_produced_by("simt.ballot").filter(|_| is_structured(source)) {
        source = ballot.operand(0);
    }
    source.constant().is_some()
        || (source.old_produced_by("simt.lane_mask").is_some() && is_structured(source))
}

/// Among branches, lanes can leave a loop with values from different turns.
fn is_structured(value: Value<'_>) -> bool {
    value.block().is_some_and(|block| block.region().entry() == Some(block))
}

fn amd_read_first(site: Site<'_>) -> Lowered<'_> {
    let (at, first) = (site.at, site.first_lane());
    if is_same_for_all(site.op.operand(0)) {
        return site.in_words(|word| site.call("llvm.amdgcn.readlane", &[word, first]));
    }
    // readlane takes one lane for the wave, so groups with different masks take turns.
    let turns = at.op("scf.while", &[]).results([site.op.result(0).ty()]).regions(2).build();
    let inside = Site { at: Builder::at_end(turns.region(0).add_block(), at.location), ..site };
    let served = inside.call("llvm.amdgcn.readfirstlane", &[first]);
    let value = inside.in_words(|word| inside.call("llvm.amdgcn.readlane", &[word, served]))?;
    inside
        .at
        .op("scf.condition", &[&[inside.at.compare(Predicate::Ne, served, first)], value.as_slice()].concat())
        .build();
    let again = turns.region(1).add_block();
    again.add_argument(turns.result(0).ty(), at.location);
    Builder::at_end(again, at.location).op("scf.yield", &[]).build();
    Ok(Some(turns.result(0)))
}

fn amd_shuffle(site: Site<'_>) -> Lowered<'_> {
    site.shuffle(|word, source| {
        site.call("llvm.amdgcn.ds.bpermute", &[site.at.old_with_constant("arith.shli", source, 2), word])
    })
}

/// On gfx10 and gfx11, `ds_bpermute` stays within each half of a wave64.
fn wave64_shuffle(site: Site<'_>) -> Lowered<'_> {
    let width = site.op.operand(3).constant();
    match site.target.generation() {
        100..110 if width.is_none_or(|width| width > 32) => {
            let width = width.map_or("not a constant".into(), |width| width.to_string());
            Err(format!(
                "shuffle width is {width}, but {} in wave64 can only shuffle within 32 lanes",
                site.target
            ))
        }
        110..120 if width.is_none_or(|width| width > 32) => {
            site.shuffle(|word, source| site.call("llvm.amdgcn.wave.shuffle", &[word, source]))
        }
        _ => amd_shuffle(site),
    }
}

fn amd_sync_lanes(site: Site<'_>) -> Lowered<'_> {
    site.fenced("wavefront", intrinsic(site.at, "llvm.amdgcn.wave.barrier", &[]))
}

fn amd_suspend(site: Site<'_>) -> Lowered<'_> {
    site.perform("llvm.amdgcn.s.sleep", &[site.int(2)])
}

fn amd_exit(site: Site<'_>) -> Lowered<'_> {
    if !site.op.ancestors().find(|op| op.is_function()).is_some_and(Op::is_kernel) {
        return Err(format!(
            "simt.exit in a device function would end the whole wave on {}: inline the function into its kernel",
            site.target
        ));
    }
    site.exit("llvm.amdgcn.endpgm")
}

fn amd_barrier(site: Site<'_>) -> Lowered<'_> {
    site.fenced("workgroup", site.at.op("rocdl.s.barrier", &[]))
}
