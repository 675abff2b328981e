//! SSA values and their uses.

use crate::{
    Block, Location, Op, Type,
    ffi::{call, handle},
};
use mlir_sys::MlirValue;

handle! {
    /// An op's result or a block's argument.
    Value(MlirValue)
}

/// One operand of one op.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Use<'a> {
    /// The op.
    pub user: Op<'a>,
    /// Which of its operands.
    pub position: usize,
}

impl<'a> Use<'a> {
    /// The value that is used.
    pub fn value(self) -> Value<'a> {
        self.user.operand(self.position)
    }

    /// Uses another value instead.
    pub fn set(self, value: Value<'a>) {
        self.user.set_operand(self.position, value);
    }
}

impl<'a> Value<'a> {
    /// Its type.
    pub fn ty(self) -> Type<'a> {
        Type::expect(call!(mlirValueGetType(self.raw)))
    }

    /// Changes its type in place.
    pub fn set_type(self, ty: Type<'a>) {
        call!(mlirValueSetType(self.raw, ty.raw));
    }

    /// Where it is defined.
    pub fn location(self) -> Location<'a> {
        Location::expect(call!(mlirValueGetLocation(self.raw)))
    }

    /// The op that it is a result of.
    pub fn producer(self) -> Option<Op<'a>> {
        call!(mlirValueIsAOpResult(self.raw)).then(|| Op::expect(call!(mlirOpResultGetOwner(self.raw))))
    }

    /// The block that defines it; `None` for a result of a detached op.
    pub fn block(self) -> Option<Block<'a>> {
        match self.producer() {
            Some(op) => op.block(),
            None => Block::wrap(call!(mlirBlockArgumentGetOwner(self.raw))),
        }
    }

    /// Its position among its op's results or its block's arguments.
    pub fn position(self) -> usize {
        match self.producer() {
            Some(_) => call!(mlirOpResultGetResultNumber(self.raw)) as usize,
            None => call!(mlirBlockArgumentGetArgNumber(self.raw)) as usize,
        }
    }

    /// Whether it is defined in one of `op`'s regions, at any depth.
    pub fn is_defined_in(self, op: Op<'a>) -> bool {
        self.block().and_then(Block::parent).is_some_and(|parent| op.contains(parent))
    }

    /// Whether anything uses it.
    pub fn is_used(self) -> bool {
        !call!(mlirValueGetFirstUse(self.raw)).ptr.is_null()
    }

    /// Each operand that it is.
    pub fn uses(self) -> Vec<Use<'a>> {
        let mut uses = Vec::new();
        let mut operand = call!(mlirValueGetFirstUse(self.raw));
        while !operand.ptr.is_null() {
            uses.push(Use {
                user: Op::expect(call!(mlirOpOperandGetOwner(operand))),
                position: call!(mlirOpOperandGetOperandNumber(operand)) as usize,
            });
            operand = call!(mlirOpOperandGetNextUse(operand));
        }
        uses
    }

    /// The op of each use. One that uses it twice is there twice.
    pub fn users(self) -> Vec<Op<'a>> {
        self.uses().into_iter().map(|found| found.user).collect()
    }

    /// Makes all its users use `other`.
    pub fn replace_with(self, other: Self) {
        if self != other {
            call!(mlirValueReplaceAllUsesOfWith(self.raw, other.raw));
        }
    }
}
