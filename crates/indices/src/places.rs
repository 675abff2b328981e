//! Where created ops go: once each, and outside every loop that they do not depend on.

use crate::field::Field;
use crate::registers::Width;
use rustc_hash::FxHashMap;
use warpbound_analysis::ranges::Expr;
use warpbound_ir::{Builder, Op, Region, Type, Value};
use warpbound_ops::{OpKind, arith::IntegerOverflowFlags, llvm::GEPNoWrapFlags};

/// Names a value that may exist already.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Key<'a> {
    /// An `arith.constant`.
    Constant { ty: Type<'a>, value: i64 },
    /// A cast.
    Cast { kind: OpKind, operand: Value<'a>, ty: Type<'a> },
    /// An `arith` op on two integers.
    Binary { kind: OpKind, left: Value<'a>, right: Value<'a>, flags: Option<IntegerOverflowFlags> },
    /// A `memref.dim`.
    Size { memref: Value<'a>, dim: Value<'a> },
    /// An `llvm.extractvalue` of one member of a descriptor, or of one dimension of that.
    Field { descriptor: Value<'a>, field: Field },
    /// An `llvm.getelementptr`.
    Step { pointer: Value<'a>, index: Value<'a>, element: Type<'a>, flags: Option<GEPNoWrapFlags> },
    /// A comparison with zero.
    IsZero { value: Value<'a> },
    /// A pointer, once its alignment has been stated.
    Aligned { pointer: Value<'a>, bytes: Value<'a> },
    /// Whichever value holds the low bits of an expression.
    Expr { expr: Expr, width: Width },
}

/// A block that is being rewritten.
struct Frame<'a> {
    /// The region that holds it.
    region: Region<'a>,
    /// The op being rewritten, or that holds the next frame.
    at: Op<'a>,
    /// How many loops enclose it.
    loops: usize,
    /// The keys of the values that it defines, which are forgotten when it is left.
    made: Vec<Key<'a>>,
}

/// The blocks around the op being rewritten, and the values that can be reused there.
#[derive(Default)]
pub struct Places<'a> {
    /// Outermost first.
    frames: Vec<Frame<'a>>,
    /// The position among the frames of each one's region.
    depths: FxHashMap<Region<'a>, usize>,
    values: FxHashMap<Key<'a>, Value<'a>>,
}

/// Following the walk.
impl<'a> Places<'a> {
    /// Starts on the block whose first op is `first`, in a `region` of `parent`.
    pub fn enter(&mut self, parent: Op<'a>, region: Region<'a>, first: Op<'a>) {
        let loops = match self.frames.last() {
            Some(outer) if parent.is_loop() => outer.loops + 1,
            Some(outer) => outer.loops,
            None => 0,
        };
        self.depths.insert(region, self.frames.len());
        self.frames.push(Frame { region, at: first, loops, made: Vec::new() });
    }

    /// Ends the innermost block.
    pub fn leave(&mut self) {
        let Some(frame) = self.frames.pop() else { return };
        self.depths.remove(&frame.region);
        for key in &frame.made {
            self.values.remove(key);
        }
    }

    /// Moves on to an op of the innermost block.
    pub fn advance(&mut self, op: Op<'a>) {
        if let Some(frame) = self.frames.last_mut() {
            frame.at = op;
        }
    }

    /// The op being rewritten.
    pub fn current(&self) -> Op<'a> {
        self.frames.last().expect("a block that is being rewritten").at
    }

    /// How many loops enclose a value's definition.
    pub fn loops_around(&self, value: Value<'a>) -> usize {
        self.frames[self.depth(value)].loops
    }

    /// The frame that defines a value. One from outside them all counts as the outermost's.
    fn depth(&self, value: Value<'a>) -> usize {
        let Some(block) = value.block() else { return 0 };
        self.depths.get(&block.region()).copied().unwrap_or(0)
    }
}

/// Finding and making values.
impl<'a> Places<'a> {
    /// The value named `key`, if there is one that can be used here.
    pub fn get(&self, key: Key<'a>) -> Option<Value<'a>> {
        self.values.get(&key).copied()
    }

    /// Names `value`, until its block is left.
    pub fn remember(&mut self, key: Key<'a>, value: Value<'a>) {
        let depth = self.depth(value);
        self.frames[depth].made.push(key);
        self.values.insert(key, value);
    }

    /// The value named `key`, built if need be by an op on `operands` that is safe to run anywhere.
    pub fn make(
        &mut self,
        key: Key<'a>,
        operands: &[Value<'a>],
        build: impl FnOnce(Builder<'a>) -> Value<'a>,
    ) -> Value<'a> {
        if let Some(value) = self.get(key) {
            return value;
        }
        let at = Builder::before(self.frame_for(operands).at).located(self.current().location());
        let value = build(at);
        self.remember(key, value);
        value
    }

    /// An op leaves every loop that does not define one of its operands. It does not leave a branch
    /// for nothing, since that costs the threads that do not take it. Constants go outermost.
    fn frame_for(&self, operands: &[Value<'a>]) -> &Frame<'a> {
        let Some(mut depth) = operands.iter().map(|&operand| self.depth(operand)).max() else {
            return &self.frames[0];
        };
        let loops = self.frames[depth].loops;
        while self.frames.get(depth + 1).is_some_and(|inner| inner.loops == loops) {
            depth += 1;
        }
        &self.frames[depth]
    }
}
