//! Lowers id and size ops, each with its range.

use crate::lanes::intrinsic;
use warpbound_analysis::ranges::{RANGE_ATTR, Range, assume_range};
use warpbound_bounds::{Bounds, Scope, range_attr};
use warpbound_ir::{Builder, Value};
use warpbound_ops::{Id, IdKind, Predicate, prelude::*};
use warpbound_target::{AXES, Target};

/// Replaces the `gpu` id ops of a function, and ROCDL's size ops, which would call a library.
pub fn lower(scope: &Scope<'_>, target: Target) {
    for &(op, id, range) in &scope.ids {
        let is_library_call =
            op.old_dialect() == "rocdl" && matches!(id.kind, IdKind::BlockDim | IdKind::GridDim);
        // Those with one value were folded when the bounds were written.
        if op.block().is_none() || !(op.old_dialect() == "gpu" || is_library_call) {
            continue;
        }
        let reader = Reader { at: Builder::before(op), bounds: &scope.bounds, target };
        let value = reader.read_in(id, range);
        // Code that was narrowed takes the register as it is.
        for (user, _) in op.result(0).old_uses() {
            if matches!(user.name(), "arith.index_cast" | "arith.index_castui")
                && user.result(0).ty() == value.ty()
            {
                user.replace_with(&[value]);
            }
        }
        if op.is_used() {
            op.result(0).replace_with(reader.at.resize_unsigned(value, op.result(0).ty()));
        }
        op.erase();
    }
}

struct Reader<'a, 'b> {
    at: Builder<'a>,
    bounds: &'b Bounds,
    target: Target,
}

/// Where an AMD size is: the intrinsic that gives the table, the offset of x, and the entry's bits.
type Field = (&'static str, i32, u32);
const PACKET_BLOCK: Field = ("llvm.amdgcn.dispatch.ptr", 4, 16);
const PACKET_ITEMS: Field = ("llvm.amdgcn.dispatch.ptr", 12, 32);
const FULL_BLOCKS: Field = ("llvm.amdgcn.implicitarg.ptr", 0, 32);
const NOMINAL_BLOCK: Field = ("llvm.amdgcn.implicitarg.ptr", 12, 16);
const PARTIAL_BLOCK: Field = ("llvm.amdgcn.implicitarg.ptr", 18, 16);

impl<'a> Reader<'a, '_> {
    fn int(&self, value: i128) -> Value<'a> {
        self.at.int(self.at.context.int(32), value as i64)
    }

    fn read(&self, kind: IdKind, axis: usize) -> Value<'a> {
        self.read_in(Id { kind, axis }, self.bounds.range(Id { kind, axis }))
    }

    /// `a * b + c`, which does not wrap.
    fn multiply_add(&self, a: Value<'a>, b: Value<'a>, c: Value<'a>) -> Value<'a> {
        let exact = |name, a: Value<'a>, b| {
            self.at
                .op(name, &[a, b])
                .attr("overflowFlags", self.at.context.parse_attr("#arith.overflow<nuw>"))
                .value(a.ty())
        };
        if a.constant() == Some(0) { c } else { exact("arith.addi", exact("arith.muli", a, b), c) }
    }

    /// An `i32` to be read as unsigned, or an `i64` for a global id that needs one.
    fn read_in(&self, id: Id, range: Range) -> Value<'a> {
        use IdKind::*;
        let (at, axis, lanes) = (self.at, id.axis, i64::from(self.target.warp_size()));
        if let Some(value) = range.constant().filter(|_| range.fits(32)) {
            return self.int(value);
        }
        let derived = match id.kind {
            Global => {
                let ty = at.context.int(if range.fits(32) { 32 } else { 64 });
                let size =
                    if self.target.is_amd() { self.nominal_block(axis) } else { self.read(BlockDim, axis) };
                let [block, size, thread] = [self.read(Block, axis), size, self.read(Thread, axis)]
                    .map(|part| at.resize_unsigned(part, ty));
                self.multiply_add(block, size, thread)
            }
            Subgroup => {
                let row =
                    self.multiply_add(self.read(Thread, 2), self.read(BlockDim, 1), self.read(Thread, 1));
                at.old_with_constant(
                    "arith.divui",
                    self.multiply_add(row, self.read(BlockDim, 0), self.read(Thread, 0)),
                    lanes,
                )
            }
            SubgroupCount => {
                let rows = at.old_binary("arith.muli", self.read(BlockDim, 1), self.read(BlockDim, 2));
                at.old_with_constant(
                    "arith.divui",
                    self.multiply_add(rows, self.read(BlockDim, 0), self.int((lanes - 1).into())),
                    lanes,
                )
            }
            _ if !self.target.is_amd() => {
                return self.register(id.nvvm_op().expect("NVVM reads every id that is left"), range);
            }
            Thread | Block | Cluster => {
                return self.register(id.rocdl_op().expect("ROCDL has these three"), range);
            }
            Lane => {
                let low = self.ranged(
                    "llvm.amdgcn.mbcnt.lo",
                    &[self.int(-1), self.int(0)],
                    Range::new(0, range.hi.min(32)),
                );
                return if lanes == 32 {
                    low
                } else {
                    self.ranged("llvm.amdgcn.mbcnt.hi", &[self.int(-1), low], range)
                };
            }
            ClusterBlock => {
                return self.ranged(&format!("llvm.amdgcn.cluster.workgroup.id.{}", AXES[axis]), &[], range);
            }
            ClusterSize => {
                let last = self.ranged(
                    &format!("llvm.amdgcn.cluster.workgroup.max.id.{}", AXES[axis]),
                    &[],
                    range.minus(Range::exactly(1)),
                );
                return at.old_with_constant("arith.addi", last, 1);
            }
            ClusterCount => {
                at.old_binary("arith.divui", self.read(GridDim, axis), self.read(ClusterSize, axis))
            }
            BlockDim => self.amd_block(axis),
            GridDim => self.amd_grid(axis),
            SubgroupSize => self.int(lanes.into()),
        };
        self.bounded(derived, range)
    }

    /// Only a call can carry a range, so other values get an assumption.
    fn bounded(&self, value: Value<'a>, range: Range) -> Value<'a> {
        let (at, bits) = (self.at, value.ty().int_bits().unwrap_or(32));
        if range.hi < Range::unsigned(bits).hi {
            assume_range(at, value, Range::new(0, range.hi));
        }
        if range.lo > 0 {
            at.assume(at.compare(Predicate::Uge, value, at.int(value.ty(), range.lo as i64)));
        }
        value
    }

    fn register(&self, kind: warpbound_ops::OpKind, range: Range) -> Value<'a> {
        let range = range_attr(self.at.context, range, 32, !self.target.is_amd());
        self.at.of_kind(kind, &[]).optional(RANGE_ATTR, range).value(self.at.context.int(32))
    }

    fn ranged(&self, name: &str, operands: &[Value<'a>], range: Range) -> Value<'a> {
        let context = self.at.context;
        let attrs = range_attr(context, range, 32, false)
            .map(|range| context.array(&[context.old_dictionary(&[("llvm.range", range)])]));
        intrinsic(self.at, name, operands).optional("res_attrs", attrs).value(context.int(32))
    }

    fn load(&self, (table, start, bits): Field, axis: usize) -> Value<'a> {
        let (at, context, bytes) = (self.at, self.at.context, bits as i32 / 8);
        let base = intrinsic(at, table, &[]).value(context.pointer(4));
        let attrs = [
            ("elem_type", context.int(8).as_attr()),
            ("rawConstantIndices", context.i32s(&[start + bytes * axis as i32])),
        ];
        let entry = at.op("llvm.getelementptr", &[base]).old_attrs(attrs).value(base.ty());
        let value = at
            .op("llvm.load", &[entry])
            .attr("invariant", context.unit())
            .attr("alignment", context.i64(bytes.into()))
            .value(context.int(bits));
        at.resize_unsigned(value, context.int(32))
    }

    fn has_implicit_sizes(&self) -> bool {
        self.target.code_object_version() >= Some(5)
    }

    fn nominal_block(&self, axis: usize) -> Value<'a> {
        let known = self.bounds.nominal_block(axis).constant();
        known.map_or_else(
            || self.load(if self.has_implicit_sizes() { NOMINAL_BLOCK } else { PACKET_BLOCK }, axis),
            |size| self.int(size),
        )
    }

    fn amd_block(&self, axis: usize) -> Value<'a> {
        let (at, nominal) = (self.at, self.nominal_block(axis));
        if self.bounds.is_uniform {
            return nominal;
        }
        let block = self.read(IdKind::Block, axis);
        if self.has_implicit_sizes() {
            return at.select(
                at.compare(Predicate::Ult, block, self.load(FULL_BLOCKS, axis)),
                nominal,
                self.load(PARTIAL_BLOCK, axis),
            );
        }
        at.old_binary(
            "arith.minui",
            nominal,
            at.old_binary(
                "arith.subi",
                self.load(PACKET_ITEMS, axis),
                at.old_binary("arith.muli", block, nominal),
            ),
        )
    }

    fn amd_grid(&self, axis: usize) -> Value<'a> {
        let at = self.at;
        match (self.has_implicit_sizes(), self.bounds.is_uniform) {
            (true, true) => self.load(FULL_BLOCKS, axis),
            (true, false) => at.old_binary(
                "arith.addi",
                self.load(FULL_BLOCKS, axis),
                at.old_with_constant("arith.minui", self.load(PARTIAL_BLOCK, axis), 1),
            ),
            (false, true) => {
                at.old_binary("arith.divui", self.load(PACKET_ITEMS, axis), self.nominal_block(axis))
            }
            (false, false) => {
                let last_item = at.old_with_constant("arith.subi", self.load(PACKET_ITEMS, axis), 1);
                at.old_with_constant(
                    "arith.addi",
                    at.old_binary("arith.divui", last_item, self.nominal_block(axis)),
                    1,
                )
            }
        }
    }
}
