//! Creating ops.

use crate::{
    Attr, Block, Context, Location, NamedAttr, Op, Type, Value,
    ffi::{call, string_ref},
};
use mlir_sys::{MlirNamedAttribute, MlirRegion};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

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

    /// Starts to describe an op by its name. Passes use the typed builders of `warpbound-ops`.
    pub fn op<'n>(self, name: &'n str, operands: &[Value<'a>]) -> NewOp<'a, 'n> {
        NewOp {
            builder: self,
            name,
            operands: operands.into(),
            results: SmallVec::new(),
            attrs: SmallVec::new(),
            successors: SmallVec::new(),
            regions: 0,
        }
    }

    /// Moves the code of a block here, with these values for its arguments. Returns what it yields.
    pub fn inline(self, body: Block<'a>, arguments: &[Value<'a>]) -> Value<'a> {
        body.arguments().into_iter().zip(arguments).for_each(|(old, &new)| old.replace_with(new));
        self.take_code(body)[0]
    }

    /// Moves the ops of a block here, but for its terminator. Returns the operands of that.
    pub fn take_code(self, body: Block<'a>) -> Vec<Value<'a>> {
        let mut steps = body.ops();
        let end = steps.pop().expect("a verified block has a terminator");
        steps.into_iter().for_each(|step| self.take(step));
        end.operands()
    }

    /// Copies the code of a block here, with these values for its arguments, and lets `adjust` see each
    /// new op. Returns what it yields.
    pub fn copy_code(
        self,
        body: Block<'a>,
        arguments: &[Value<'a>],
        adjust: impl Fn(Op<'a>),
    ) -> Vec<Value<'a>> {
        let mut copies: FxHashMap<_, _> =
            body.arguments().into_iter().zip(arguments.iter().copied()).collect();
        let mut steps = body.ops();
        let end = steps.pop().expect("a verified block has a terminator");
        for step in steps {
            let copy = self.copy(step);
            for op in copy.all() {
                for (position, operand) in op.operands().iter().enumerate() {
                    if let Some(&replacement) = copies.get(operand) {
                        op.set_operand(position, replacement);
                    }
                }
                adjust(op);
            }
            copies.extend(step.results().into_iter().zip(copy.results()));
        }
        end.operands().into_iter().map(|value| copies.get(&value).copied().unwrap_or(value)).collect()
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
    pub fn attrs(self, attrs: impl IntoIterator<Item = NamedAttr<'a>>) -> Self {
        attrs.into_iter().fold(self, |op, attr| op.attr(attr.name, attr.value))
    }

    /// Adds an attribute if there is one.
    pub fn optional(self, name: &str, attr: Option<Attr<'a>>) -> Self {
        match attr {
            Some(attr) => self.attr(name, attr),
            None => self,
        }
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
