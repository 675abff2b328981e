//! Lowers id and size ops, each with its range.
//!
//! The ids that no chip has a register for are computed here. Each vendor reads the others.

use warpbound_analysis::ranges::{Range, assume_range};
use warpbound_bounds::{Bounds, IdRead, Scope};
use warpbound_ir::{Builder, Op, Type, Value};
use warpbound_ops::{Dialect, Id, IdKind, OpKind, Predicate, arith, prelude::*};
use warpbound_target::Target;

const X: usize = 0;
const Y: usize = 1;
const Z: usize = 2;

/// How a vendor reads ids. Each value is an `i32`, to be taken as unsigned.
pub trait IdReads {
    /// Reads an id that has several values, all in `range`, and tells LLVM that range. It is never
    /// a global id, a subgroup's id or the count of subgroups.
    fn read<'a>(&self, reader: &Reader<'a, '_>, id: Id, range: Range) -> Value<'a>;

    /// The size of a whole block, even in a last block that is cut short.
    fn nominal_block_size<'a>(&self, reader: &Reader<'a, '_>, axis: usize) -> Value<'a>;

    /// Whether stock would call a library for the op that reads this kind in the vendor's dialect.
    fn own_op_calls_library(&self, kind: IdKind) -> bool;
}

/// Replaces the `gpu` id ops of a function, and those of the vendor's that would call a library.
pub fn lower(scope: &Scope<'_>, target: Target, vendor: &dyn IdReads) {
    for &IdRead { op, id, range } in &scope.reads {
        // Those with one value were folded when the bounds were written.
        let is_erased = op.block().is_none();
        let needs_lowering = match op.dialect() {
            Dialect::Gpu => true,
            Dialect::Llvm => false,
            _ => vendor.own_op_calls_library(id.kind),
        };
        if needs_lowering && !is_erased {
            let reader = Reader { at: Builder::before(op), bounds: &scope.bounds, target, vendor };
            replace(op, reader.read_in(id, range));
        }
    }
}

fn replace<'a>(op: Op<'a>, value: Value<'a>) {
    let id = op.result(0);
    // Code that was narrowed takes the register as it is.
    for user in id.users() {
        let is_cast = matches!(user.kind(), OpKind::ArithIndexCast | OpKind::ArithIndexCastui);
        if is_cast && user.result(0).ty() == value.ty() {
            user.replace_with(&[value]);
        }
    }
    if id.is_used() {
        id.replace_with(Builder::before(op).resize_unsigned(value, id.ty()));
    }
    op.erase();
}

/// Creates the code that reads ids, at one place in a function.
pub struct Reader<'a, 'b> {
    /// The place.
    pub at: Builder<'a>,
    /// What is known of the launches that run the function.
    pub bounds: &'b Bounds,
    /// The chip.
    pub target: Target,
    vendor: &'b dyn IdReads,
}

impl<'a> Reader<'a, '_> {
    /// The type of a register.
    pub fn word(&self) -> Type<'a> {
        self.at.context.int(32)
    }

    /// A constant of that type.
    pub fn int(&self, value: i128) -> Value<'a> {
        self.at.int(self.word(), value as i64)
    }

    /// Reads an id, with the range that the function's bounds give it.
    pub fn read(&self, kind: IdKind, axis: usize) -> Value<'a> {
        let id = Id { kind, axis };
        self.read_in(id, self.bounds.range(id))
    }

    /// Tells LLVM the range of a computed value. Only a call can carry one, so this takes assumptions.
    pub fn bounded(&self, value: Value<'a>, range: Range) -> Value<'a> {
        let at = self.at;
        let bits = value.ty().int_bits().unwrap_or(32);
        if range.hi < Range::unsigned(bits).hi {
            assume_range(at, value, Range::new(0, range.hi));
        }
        if range.lo > 0 {
            let lowest = at.int(value.ty(), range.lo as i64);
            at.assume(at.compare(Predicate::Uge, value, lowest));
        }
        value
    }

    /// An `i32` to be taken as unsigned, or an `i64` for a global id that needs one.
    fn read_in(&self, id: Id, range: Range) -> Value<'a> {
        if let Some(value) = range.constant()
            && range.fits(32)
        {
            return self.int(value);
        }
        let computed = match id.kind {
            IdKind::Global => self.global_id(id.axis, range),
            IdKind::Subgroup => self.subgroup_id(),
            IdKind::SubgroupCount => self.subgroup_count(),
            _ => return self.vendor.read(self, id, range),
        };
        self.bounded(computed, range)
    }

    fn global_id(&self, axis: usize, range: Range) -> Value<'a> {
        let ty = self.at.context.int(if range.fits(32) { 32 } else { 64 });
        let size = self.vendor.nominal_block_size(self, axis);
        let block = self.read(IdKind::Block, axis);
        let thread = self.read(IdKind::Thread, axis);
        let widen = |part| self.at.resize_unsigned(part, ty);
        self.multiply_add(widen(block), widen(size), widen(thread))
    }

    /// Warps take the threads of a block in order, with x fastest.
    fn subgroup_id(&self) -> Value<'a> {
        use IdKind::{BlockDim, Thread};
        let row = self.multiply_add(self.read(Thread, Z), self.read(BlockDim, Y), self.read(Thread, Y));
        let thread = self.multiply_add(row, self.read(BlockDim, X), self.read(Thread, X));
        self.at.with_constant(OpKind::ArithDivui, thread, self.target.warp_size().into())
    }

    /// A last warp that is not full counts too.
    fn subgroup_count(&self) -> Value<'a> {
        use IdKind::BlockDim;
        let lanes = self.target.warp_size();
        let rows = self.at.binary(OpKind::ArithMuli, self.read(BlockDim, Y), self.read(BlockDim, Z));
        let rounded_up = self.multiply_add(rows, self.read(BlockDim, X), self.int((lanes - 1).into()));
        self.at.with_constant(OpKind::ArithDivui, rounded_up, lanes.into())
    }

    /// `a * b + c`, which does not wrap.
    fn multiply_add(&self, a: Value<'a>, b: Value<'a>, c: Value<'a>) -> Value<'a> {
        if a.constant() == Some(0) {
            return c;
        }
        let no_wrap = arith::IntegerOverflowFlags::NUW;
        let product = arith::Muli::new(self.at, a, b).overflow_flags(no_wrap).value();
        arith::Addi::new(self.at, product, c).overflow_flags(no_wrap).value()
    }
}
