//! Short ways to the ops that every pass creates.

use crate::{Dialect, OpKind, Predicate, arith, llvm, memref, scf};
use warpbound_ir::{Block, Builder, Context, NewOp, Type, Value};

/// The inside of a new loop.
#[derive(Clone, Copy)]
pub struct Counted<'a> {
    /// Inserts into its body.
    pub inside: Builder<'a>,
    /// Its counter.
    pub counter: Value<'a>,
}

/// The inside of a new nest of loops.
pub struct Nested<'a> {
    /// Inserts into the innermost body.
    pub inside: Builder<'a>,
    /// The counters, outermost first.
    pub counters: Vec<Value<'a>>,
}

/// Creating common ops in one call.
pub trait BuilderExt<'a>: Copy {
    /// Starts to describe an op whose kind comes from a table. A known kind has a typed builder.
    fn of_kind(self, kind: OpKind, operands: &[Value<'a>]) -> NewOp<'a, 'static>;

    /// An `arith.constant` of an integer or index type.
    fn int(self, ty: Type<'a>, value: i64) -> Value<'a>;

    /// An `arith.constant` of type `index`.
    fn index(self, value: i64) -> Value<'a>;

    /// An op whose operands and result have one type.
    fn binary(self, kind: OpKind, left: Value<'a>, right: Value<'a>) -> Value<'a> {
        self.of_kind(kind, &[left, right]).value(left.ty())
    }

    /// [`Self::binary`] with a constant on the right.
    fn with_constant(self, kind: OpKind, left: Value<'a>, right: i64) -> Value<'a> {
        self.binary(kind, left, self.int(left.ty(), right))
    }

    /// A conversion op, or `value` itself if it has the type already.
    fn convert(self, kind: OpKind, value: Value<'a>, ty: Type<'a>) -> Value<'a> {
        if value.ty() == ty { value } else { self.of_kind(kind, &[value]).value(ty) }
    }

    /// A cast that a later conversion to the LLVM dialect cancels.
    fn bridge(self, value: Value<'a>, ty: Type<'a>) -> Value<'a> {
        self.convert(OpKind::BuiltinUnrealizedConversionCast, value, ty)
    }

    /// Truncates or zero-extends an integer or index.
    fn resize_unsigned(self, value: Value<'a>, ty: Type<'a>) -> Value<'a> {
        let kind = match value.ty() {
            from if from.is_index() || ty.is_index() => OpKind::ArithIndexCastui,
            from if from.int_bits() < ty.int_bits() => OpKind::ArithExtui,
            _ => OpKind::ArithTrunci,
        };
        self.convert(kind, value, ty)
    }

    /// A `memref.dim` of a dimension that is known now.
    fn size_of(self, buffer: Value<'a>, dimension: usize) -> Value<'a>;

    /// An `arith.cmpi` of scalars.
    fn compare(self, predicate: Predicate, left: Value<'a>, right: Value<'a>) -> Value<'a>;

    /// An `arith.select`.
    fn select(self, condition: Value<'a>, yes: Value<'a>, no: Value<'a>) -> Value<'a>;

    /// An `llvm.intr.assume`.
    fn assume(self, condition: Value<'a>);

    /// An `scf.if` with no results and no else. Returns a builder inside it.
    fn when(self, condition: Value<'a>) -> Self;

    /// An `scf.if` that gives the value which `yes` or `no` makes.
    fn choose(
        self,
        condition: Value<'a>,
        ty: Type<'a>,
        yes: impl FnOnce(Self) -> Value<'a>,
        no: impl FnOnce(Self) -> Value<'a>,
    ) -> Value<'a>;

    /// An `scf.if` that gives the values which `yes` or `no` makes.
    fn choose_values(
        self,
        condition: Value<'a>,
        yes: impl FnOnce(Self) -> Vec<Value<'a>>,
        no: impl FnOnce(Self) -> Vec<Value<'a>>,
    ) -> Vec<Value<'a>>;

    /// An `scf.for` with this lower bound, upper bound and step, and its results. `turn` gets a builder
    /// inside it, the counter and the carried values, and gives the next ones.
    fn repeat_carrying(
        self,
        bounds: [Value<'a>; 3],
        initial: &[Value<'a>],
        turn: impl FnOnce(Self, Value<'a>, &[Value<'a>]) -> Vec<Value<'a>>,
    ) -> Vec<Value<'a>>;

    /// An `scf.for` with no results.
    fn repeat(self, lower: Value<'a>, upper: Value<'a>, step: Value<'a>) -> Counted<'a>;

    /// Loops over every element of a ranked memref.
    fn over_elements(self, buffer: Value<'a>) -> Nested<'a>;
}

impl<'a> BuilderExt<'a> for Builder<'a> {
    fn of_kind(self, kind: OpKind, operands: &[Value<'a>]) -> NewOp<'a, 'static> {
        self.op(kind.name(), operands)
    }

    fn int(self, ty: Type<'a>, value: i64) -> Value<'a> {
        arith::Constant::new(self, ty, ty.attr(value)).value()
    }

    fn index(self, value: i64) -> Value<'a> {
        self.int(self.context.index(), value)
    }

    fn size_of(self, buffer: Value<'a>, dimension: usize) -> Value<'a> {
        memref::Dim::new(self, buffer, self.index(dimension as i64)).value()
    }

    fn compare(self, predicate: Predicate, left: Value<'a>, right: Value<'a>) -> Value<'a> {
        arith::Cmpi::new(self, self.context.int(1), left, right, predicate).value()
    }

    fn select(self, condition: Value<'a>, yes: Value<'a>, no: Value<'a>) -> Value<'a> {
        arith::Select::new(self, yes.ty(), condition, yes, no).value()
    }

    fn assume(self, condition: Value<'a>) {
        llvm::IntrAssume::new(self, condition, &[]).build();
    }

    fn when(self, condition: Value<'a>) -> Self {
        let branch = scf::If::new(self, condition).build();
        before_new_yield(self, branch.then_region().add_block())
    }

    fn choose(
        self,
        condition: Value<'a>,
        ty: Type<'a>,
        yes: impl FnOnce(Self) -> Value<'a>,
        no: impl FnOnce(Self) -> Value<'a>,
    ) -> Value<'a> {
        let branch = scf::If::new(self, condition).results_types(&[ty]).build();
        let taken = Self::at_end(branch.then_region().add_block(), self.location);
        let other = Self::at_end(branch.else_region().add_block(), self.location);
        scf::Yield::new(taken, &[yes(taken)]).build();
        scf::Yield::new(other, &[no(other)]).build();
        branch.result(0)
    }

    fn choose_values(
        self,
        condition: Value<'a>,
        yes: impl FnOnce(Self) -> Vec<Value<'a>>,
        no: impl FnOnce(Self) -> Vec<Value<'a>>,
    ) -> Vec<Value<'a>> {
        // The types of the results are only known once an arm has been written.
        let draft = scf::If::new(self, condition).build();
        let taken = Self::at_end(draft.then_region().add_block(), self.location);
        let other = Self::at_end(draft.else_region().add_block(), self.location);
        let values = yes(taken);
        scf::Yield::new(taken, &values).build();
        scf::Yield::new(other, &no(other)).build();

        let types: Vec<_> = values.into_iter().map(Value::ty).collect();
        let branch = scf::If::new(self, condition).results_types(&types).build();
        branch.then_region().take_blocks(draft.then_region());
        branch.else_region().take_blocks(draft.else_region());
        draft.erase();
        branch.results()
    }

    fn repeat_carrying(
        self,
        [lower, upper, step]: [Value<'a>; 3],
        initial: &[Value<'a>],
        turn: impl FnOnce(Self, Value<'a>, &[Value<'a>]) -> Vec<Value<'a>>,
    ) -> Vec<Value<'a>> {
        let types: Vec<_> = initial.iter().map(|value| value.ty()).collect();
        let counted = scf::For::new(self, lower, upper, step, initial).results_types(&types).build();
        let body = counted.region().add_block();
        let counter = body.add_argument(lower.ty(), self.location);
        let carried: Vec<_> = types.iter().map(|&ty| body.add_argument(ty, self.location)).collect();
        let inside = Self::at_end(body, self.location);
        scf::Yield::new(inside, &turn(inside, counter, &carried)).build();
        counted.results()
    }

    fn repeat(self, lower: Value<'a>, upper: Value<'a>, step: Value<'a>) -> Counted<'a> {
        let body = scf::For::new(self, lower, upper, step, &[]).build().region().add_block();
        Counted {
            inside: before_new_yield(self, body),
            counter: body.add_argument(lower.ty(), self.location),
        }
    }

    fn over_elements(self, buffer: Value<'a>) -> Nested<'a> {
        let mut at = self;
        let mut counters = Vec::new();
        for dimension in 0..buffer.ty().memref().map_or(0, |ty| ty.shape.len()) {
            let size = at.size_of(buffer, dimension);
            let each = at.repeat(at.index(0), size, at.index(1));
            counters.push(each.counter);
            at = each.inside;
        }
        Nested { inside: at, counters }
    }
}

fn before_new_yield<'a>(at: Builder<'a>, body: Block<'a>) -> Builder<'a> {
    let end = Builder::at_end(body, at.location);
    let terminator = scf::Yield::new(end, &[]).build();
    Builder::before(*terminator)
}

/// Making dialects ready for use.
pub trait ContextExt {
    /// Loads dialects, so that their ops can be created. Not while other threads use the context.
    fn load(self, dialects: &[Dialect]);
}

impl ContextExt for Context<'_> {
    fn load(self, dialects: &[Dialect]) {
        dialects.iter().for_each(|dialect| self.load_named(&[dialect.name()]));
    }
}
