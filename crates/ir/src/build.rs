//! Creating ops.

use crate::{
    Attr, Block, Context, Location, Op, Type, Value,
    ffi::{call, string_ref},
};
use mlir_sys::{MlirNamedAttribute, MlirRegion};
use smallvec::SmallVec;

/// An integer comparison, numbered as in both `arith` and `llvm`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Predicate {
    Eq,
    Ne,
    Slt,
    Sle,
    Sgt,
    Sge,
    Ult,
    Ule,
    Ugt,
    Uge,
}

/// A place to insert ops, and the location to give them.
#[derive(Clone, Copy)]
pub struct Builder<'a> {
    block: Block<'a>,
    before: Option<Op<'a>>,
    /// The location of the new ops.
    pub location: Location<'a>,
    /// Makes their types and attributes.
    pub context: Context<'a>,
}

/// An op being described.
#[must_use]
pub struct NewOp<'a, 'n> {
    builder: Builder<'a>,
    name: &'n str,
    operands: SmallVec<[Value<'a>; 4]>,
    results: SmallVec<[Type<'a>; 2]>,
    attrs: SmallVec<[MlirNamedAttribute; 4]>,
    successors: SmallVec<[Block<'a>; 2]>,
    regions: usize,
}

impl<'a> Builder<'a> {
    /// Inserts before `op`, with its location.
    #[track_caller]
    pub fn before(op: Op<'a>) -> Self {
        let block = op.block().expect("an op in a block");
        Self { block, before: Some(op), location: op.location(), context: op.context() }
    }

    /// Inserts after `op`, with its location.
    pub fn after(op: Op<'a>) -> Self {
        Self { before: op.next(), ..Self::before(op) }
    }

    /// Inserts at the end of `block`.
    pub fn at_end(block: Block<'a>, location: Location<'a>) -> Self {
        Self { block, before: None, location, context: location.context() }
    }

    /// Inserts before the ops that `block` has now.
    pub fn at_start(block: Block<'a>, location: Location<'a>) -> Self {
        Self { before: block.first(), ..Self::at_end(block, location) }
    }

    /// The same place with another location.
    pub fn located(self, location: Location<'a>) -> Self {
        Self { location, ..self }
    }

    fn insert(self, op: Op<'a>) -> Op<'a> {
        match self.before {
            // The op may have moved to another block since.
            Some(next) => {
                let block = next.block().expect("an insertion point that was not erased");
                call!(mlirBlockInsertOwnedOperationBefore(block.raw, next.raw, op.raw));
            }
            None => call!(mlirBlockAppendOwnedOperation(self.block.raw, op.raw)),
        }
        op
    }

    /// Inserts a deep copy of `op` that has the same operands.
    pub fn copy(self, op: Op<'a>) -> Op<'a> {
        self.insert(Op::expect(call!(mlirOperationClone(op.raw))))
    }

    /// Moves `op` here.
    pub fn take(self, op: Op<'a>) {
        op.detach();
        self.insert(op);
    }

    /// Starts to describe an op.
    pub fn op<'n>(self, name: &'n str, operands: &[Value<'a>]) -> NewOp<'a, 'n> {
        let (results, attrs, successors) = Default::default();
        NewOp { builder: self, name, operands: operands.into(), results, attrs, successors, regions: 0 }
    }

    /// Starts to describe an op that has `operandSegmentSizes`.
    pub fn grouped<'n>(self, name: &'n str, groups: &[&[Value<'a>]]) -> NewOp<'a, 'n> {
        let sizes: Vec<_> = groups.iter().map(|group| group.len() as i32).collect();
        self.op(name, &groups.concat()).attr("operandSegmentSizes", self.context.i32s(&sizes))
    }

    /// An `arith.constant` of an integer or index type.
    pub fn int(self, ty: Type<'a>, value: i64) -> Value<'a> {
        self.op("arith.constant", &[]).attr("value", ty.attr(value)).value(ty)
    }

    /// An `arith.constant` of type `index`.
    pub fn index(self, value: i64) -> Value<'a> {
        self.int(self.context.index(), value)
    }

    /// An op whose operands and result have one type.
    pub fn binary(self, name: &str, left: Value<'a>, right: Value<'a>) -> Value<'a> {
        self.op(name, &[left, right]).value(left.ty())
    }

    /// [`Self::binary`] with a constant on the right.
    pub fn with_constant(self, name: &str, left: Value<'a>, right: i64) -> Value<'a> {
        self.binary(name, left, self.int(left.ty(), right))
    }

    /// A conversion op, or `value` itself if it has the type already.
    pub fn cast(self, name: &str, value: Value<'a>, ty: Type<'a>) -> Value<'a> {
        if value.ty() == ty { value } else { self.op(name, &[value]).value(ty) }
    }

    /// A cast that a later conversion to the LLVM dialect cancels.
    pub fn bridge(self, value: Value<'a>, ty: Type<'a>) -> Value<'a> {
        self.cast("builtin.unrealized_conversion_cast", value, ty)
    }

    /// Truncates or zero-extends an integer or index.
    pub fn resize_unsigned(self, value: Value<'a>, ty: Type<'a>) -> Value<'a> {
        let name = match value.ty() {
            from if from.is_index() || ty.is_index() => "arith.index_castui",
            from if from.int_bits() < ty.int_bits() => "arith.extui",
            _ => "arith.trunci",
        };
        self.cast(name, value, ty)
    }

    /// An `arith.cmpi`.
    pub fn compare(self, predicate: Predicate, left: Value<'a>, right: Value<'a>) -> Value<'a> {
        self.op("arith.cmpi", &[left, right])
            .attr("predicate", self.context.i64(predicate as i64))
            .value(self.context.int(1))
    }

    /// An `arith.select`.
    pub fn select(self, condition: Value<'a>, yes: Value<'a>, no: Value<'a>) -> Value<'a> {
        self.op("arith.select", &[condition, yes, no]).value(yes.ty())
    }

    /// An `llvm.intr.assume`.
    pub fn assume(self, condition: Value<'a>) {
        self.op("llvm.intr.assume", &[condition]).attr("op_bundle_sizes", self.context.i32s(&[])).build();
    }

    /// An `scf.if` with no results and no else. Returns a builder inside it.
    pub fn when(self, condition: Value<'a>) -> Self {
        self.inside(self.op("scf.if", &[condition]).regions(2).build().region(0).add_block())
    }

    /// An `scf.if` that gives the value which `yes` or `no` makes.
    pub fn choose(
        self,
        condition: Value<'a>,
        ty: Type<'a>,
        yes: impl FnOnce(Self) -> Value<'a>,
        no: impl FnOnce(Self) -> Value<'a>,
    ) -> Value<'a> {
        let choice = self.op("scf.if", &[condition]).results([ty]).regions(2).build();
        let [taken, other] = [0, 1].map(|i| Self::at_end(choice.region(i).add_block(), self.location));
        taken.op("scf.yield", &[yes(taken)]).build();
        other.op("scf.yield", &[no(other)]).build();
        choice.result(0)
    }

    /// Moves the code of a block here, with these values for its arguments. Returns what it yields.
    pub fn inline(self, body: Block<'a>, arguments: &[Value<'a>]) -> Value<'a> {
        body.arguments().into_iter().zip(arguments).for_each(|(old, &new)| old.replace_with(new));
        let mut steps = body.ops();
        let end = steps.pop().expect("a verified block has a terminator");
        steps.into_iter().for_each(|step| self.take(step));
        end.operand(0)
    }

    /// An `scf.for` with no results. Returns a builder inside it, and its counter.
    pub fn repeat(self, lower: Value<'a>, upper: Value<'a>, step: Value<'a>) -> (Self, Value<'a>) {
        let body = self.op("scf.for", &[lower, upper, step]).regions(1).build().region(0).add_block();
        (self.inside(body), body.add_argument(lower.ty(), self.location))
    }

    /// Loops over every element of a ranked memref. Returns a builder inside, and the indices.
    pub fn over_elements(self, memref: Value<'a>) -> (Self, Vec<Value<'a>>) {
        let (mut at, mut indices) = (self, Vec::new());
        for dim in 0..memref.ty().memref().map_or(0, |ty| ty.shape.len()) {
            let size = at.op("memref.dim", &[memref, at.index(dim as i64)]).value(at.context.index());
            let (inside, index) = at.repeat(at.index(0), size, at.index(1));
            indices.push(index);
            at = inside;
        }
        (at, indices)
    }

    fn inside(self, body: Block<'a>) -> Self {
        Self::before(Self::at_end(body, self.location).op("scf.yield", &[]).build())
    }

    /// The op whose region this builder inserts into.
    pub fn parent(self) -> Option<Op<'a>> {
        self.before.map_or_else(|| self.block.parent(), Op::parent)
    }
}

impl<'a> NewOp<'a, '_> {
    /// Adds an attribute.
    pub fn attr(mut self, name: &str, attr: Attr<'a>) -> Self {
        self.attrs.push(self.builder.context.named(name, attr));
        self
    }

    /// Adds attributes.
    pub fn attrs<'k>(self, attrs: impl IntoIterator<Item = (&'k str, Attr<'a>)>) -> Self {
        attrs.into_iter().fold(self, |op, (name, attr)| op.attr(name, attr))
    }

    /// Adds an attribute if there is one.
    pub fn optional(self, name: &str, attr: Option<Attr<'a>>) -> Self {
        self.attrs(attr.map(|attr| (name, attr)))
    }

    /// Adds results.
    pub fn results(mut self, types: impl IntoIterator<Item = Type<'a>>) -> Self {
        self.results.extend(types);
        self
    }

    /// Adds blocks to branch to.
    pub fn successors(mut self, blocks: &[Block<'a>]) -> Self {
        self.successors.extend_from_slice(blocks);
        self
    }

    /// Gives it empty regions.
    pub fn regions(self, regions: usize) -> Self {
        Self { regions, ..self }
    }

    /// Creates the op with one result, and returns that.
    pub fn value(self, ty: Type<'a>) -> Value<'a> {
        self.results([ty]).build().result(0)
    }

    /// Creates the op.
    pub fn build(self) -> Op<'a> {
        let mut state = call!(mlirOperationStateGet(string_ref(self.name), self.builder.location.raw));
        let regions: SmallVec<[MlirRegion; 2]> =
            (0..self.regions).map(|_| call!(mlirRegionCreate())).collect();
        // Each call allocates, even for no items.
        macro_rules! add {
            ($function:ident, $items:expr) => {
                if !$items.is_empty() {
                    call!($function(&mut state, $items.len() as isize, $items.as_ptr().cast()));
                }
            };
        }
        add!(mlirOperationStateAddOperands, self.operands);
        add!(mlirOperationStateAddResults, self.results);
        add!(mlirOperationStateAddAttributes, self.attrs);
        add!(mlirOperationStateAddSuccessors, self.successors);
        add!(mlirOperationStateAddOwnedRegions, regions);
        self.builder.insert(Op::expect(call!(mlirOperationCreate(&mut state))))
    }
}
