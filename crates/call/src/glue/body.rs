//! Writes small functions in the LLVM dialect.

use crate::frame::WORD_BYTES;
use warpbound_ir::{Builder, Context, Op, Symbols, Type, Value};
use warpbound_ops::{OpKind, llvm, prelude::*};

/// A module that gets more functions.
pub struct Module<'a> {
    pub root: Op<'a>,
    pub symbols: Symbols<'a>,
    pub word: Type<'a>,
    pub pointer: Type<'a>,
}

impl<'a> Module<'a> {
    pub fn new(root: Op<'a>) -> Self {
        let context = root.context();
        Self { root, symbols: Symbols::of(root), word: context.int(u64::BITS), pointer: context.pointer(0) }
    }

    pub fn context(&self) -> Context<'a> {
        self.root.context()
    }

    pub fn at_end(&self) -> Builder<'a> {
        Builder::at_end(self.root.body(), self.root.location())
    }

    /// Begins a function, under a name that is free.
    pub fn function(&mut self, parameters: &[Type<'a>], result: Option<Type<'a>>) -> Body<'a> {
        let function =
            llvm::Func::new(self.at_end(), "", self.context().llvm_function(parameters, result)).build();
        self.symbols.define(*function, "wb.glue");
        Body::of(function, parameters)
    }

    /// Calls a function of the runtime or of the C library, and declares it if that is the first time.
    pub fn call_outside(
        &mut self,
        body: &Body<'a>,
        name: &str,
        arguments: &[Value<'a>],
        result: Option<Type<'a>>,
    ) -> Op<'a> {
        if self.symbols.get(name).is_none() {
            let ty = self.context().llvm_function(&types_of(arguments), result);
            self.symbols.define(*llvm::Func::new(self.at_end(), "", ty).build(), name);
        }
        body.call(name, arguments, result)
    }
}

pub fn types_of<'a>(values: &[Value<'a>]) -> Vec<Type<'a>> {
    values.iter().map(|value| value.ty()).collect()
}

/// The end of a function that is being written.
pub struct Body<'a> {
    pub function: llvm::Func<'a>,
    pub parameters: Vec<Value<'a>>,
    pub at: Builder<'a>,
}

impl<'a> Body<'a> {
    /// Begins to define a function that is only declared.
    pub fn of(function: llvm::Func<'a>, parameters: &[Type<'a>]) -> Self {
        let location = function.location();
        let block = function.body().add_block();
        let parameters = parameters.iter().map(|&ty| block.add_argument(ty, location)).collect();
        Self { function, parameters, at: Builder::at_end(block, location) }
    }

    pub fn symbol(&self) -> &'a str {
        self.function.sym_name()
    }

    pub fn constant(&self, bits: u32, number: i64) -> Value<'a> {
        let ty = self.at.context.int(bits);
        llvm::MlirConstant::new(self.at, ty, ty.attr(number)).value()
    }

    pub fn word(&self, number: i64) -> Value<'a> {
        self.constant(u64::BITS, number)
    }

    pub fn zero(&self, ty: Type<'a>) -> Value<'a> {
        llvm::MlirZero::new(self.at, ty).value()
    }

    pub fn address_of(&self, symbol: &str) -> Value<'a> {
        llvm::MlirAddressof::new(self.at, self.at.context.pointer(0), symbol).value()
    }

    /// Room on the stack.
    pub fn reserve(&self, bytes: usize, alignment: usize) -> Value<'a> {
        let context = self.at.context;
        let count = self.word(bytes.max(1) as i64);
        llvm::Alloca::new(self.at, context.pointer(0), count, context.int(u8::BITS))
            .alignment(alignment as i64)
            .value()
    }

    /// The address some bytes further on.
    pub fn offset(&self, start: Value<'a>, bytes: i64) -> Value<'a> {
        /// Stands for an operand among the indices.
        const DYNAMIC_INDEX: i32 = i32::MIN;
        let byte = self.at.context.int(u8::BITS);
        llvm::Getelementptr::new(self.at, start.ty(), start, &[self.word(bytes)], &[DYNAMIC_INDEX], byte)
            .value()
    }

    /// The address of one of a row of words.
    pub fn word_at(&self, start: Value<'a>, index: usize) -> Value<'a> {
        self.offset(start, (index * WORD_BYTES) as i64)
    }

    /// A frame does not keep a wide value's alignment, so none is assumed.
    pub fn load(&self, ty: Type<'a>, address: Value<'a>) -> Value<'a> {
        llvm::Load::new(self.at, ty, address).alignment(1).value()
    }

    pub fn store(&self, value: Value<'a>, address: Value<'a>) {
        llvm::Store::new(self.at, value, address).alignment(1).build();
    }

    /// Copies a few bytes.
    pub fn copy(&self, from: Value<'a>, to: Value<'a>, bytes: usize) {
        let is_volatile = false;
        llvm::IntrMemcpy::new(self.at, to, from, self.word(bytes as i64), is_volatile).build();
    }

    /// An integer, zero-extended to a word if it is narrower.
    pub fn widened(&self, value: Value<'a>) -> Value<'a> {
        match value.ty().int_bits() {
            Some(bits) if bits < u64::BITS => {
                self.at.convert(OpKind::LlvmZext, value, self.at.context.int(u64::BITS))
            }
            _ => value,
        }
    }

    pub fn call(&self, name: &str, arguments: &[Value<'a>], result: Option<Type<'a>>) -> Op<'a> {
        let no_bundles: &[i32] = &[];
        let call =
            llvm::Call::new(self.at).callee(name).callee_operands(arguments).op_bundle_sizes(no_bundles);
        *call.result_type(result).build()
    }

    /// Goes on only if the value is zero. Otherwise `leave` runs, and must end its block.
    pub fn continue_if_zero(&mut self, value: Value<'a>, leave: impl FnOnce(&Self)) {
        let boolean = self.at.context.int(1);
        let is_zero =
            llvm::Icmp::new(self.at, boolean, value, self.zero(value.ty()), llvm::ICmpPredicate::Eq).value();
        let next = self.function.body().add_block();
        let otherwise = self.function.body().add_block();
        llvm::CondBr::new(self.at, is_zero, next, otherwise).build();
        self.at = Builder::at_end(otherwise, self.at.location);
        leave(self);
        self.at = Builder::at_end(next, self.at.location);
    }

    pub fn give(&self, result: Option<Value<'a>>) {
        llvm::Return::new(self.at).arg(result).build();
    }
}
