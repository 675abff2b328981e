//! Where new ops go: once each, and outside every loop that they do not depend on.

use rustc_hash::FxHashMap;
use warpbound_analysis::ranges::Expr;
use warpbound_ir::{Builder, Op, Region, Type, Value};

/// Names a value that may exist already.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Key<'a> {
    Constant(Type<'a>, i64),
    /// A name, operands, a result type, and a number for whatever else tells ops apart.
    Op(&'static str, [Option<Value<'a>>; 2], Type<'a>, i64),
    Expr(Expr, u32),
}

/// A block that is being rewritten.
struct Frame<'a> {
    region: Region<'a>,
    /// The op being rewritten, or that holds the next frame.
    at: Op<'a>,
    /// How many loops enclose it.
    loops: usize,
    made: Vec<Key<'a>>,
}

#[derive(Default)]
pub struct Places<'a> {
    frames: Vec<Frame<'a>>,
    depths: FxHashMap<Region<'a>, usize>,
    values: FxHashMap<Key<'a>, Value<'a>>,
}

impl<'a> Places<'a> {
    pub fn enter(&mut self, region: Region<'a>, first: Op<'a>, is_loop: bool) {
        let loops = self.frames.last().map_or(0, |outer| outer.loops + usize::from(is_loop));
        self.depths.insert(region, self.frames.len());
        self.frames.push(Frame { region, at: first, loops, made: Vec::new() });
    }

    pub fn leave(&mut self) {
        if let Some(frame) = self.frames.pop() {
            self.depths.remove(&frame.region);
            frame.made.iter().for_each(|key| _ = self.values.remove(key));
        }
    }

    pub fn advance(&mut self, op: Op<'a>) {
        self.frames.last_mut().into_iter().for_each(|frame| frame.at = op);
    }

    /// The op being rewritten.
    pub fn current(&self) -> Op<'a> {
        self.frames[self.frames.len() - 1].at
    }

    fn depth(&self, value: Value<'a>) -> usize {
        value.block().and_then(|block| self.depths.get(&block.region())).copied().unwrap_or(0)
    }

    /// How many loops enclose a value's definition.
    pub fn loops_around(&self, value: Value<'a>) -> usize {
        self.frames[self.depth(value)].loops
    }

    pub fn get(&self, key: Key<'a>) -> Option<Value<'a>> {
        self.values.get(&key).copied()
    }

    pub fn remember(&mut self, key: Key<'a>, value: Value<'a>) -> Value<'a> {
        let depth = self.depth(value);
        self.frames[depth].made.push(key);
        self.values.insert(key, value);
        value
    }

    /// The value named `key`, built if need be by an op that is safe to run anywhere.
    pub fn make(
        &mut self,
        key: Key<'a>,
        operands: &[Value<'a>],
        build: impl FnOnce(Builder<'a>) -> Value<'a>,
    ) -> Value<'a> {
        self.get(key).unwrap_or_else(|| {
            let outermost = operands.iter().map(|&operand| self.depth(operand)).max().unwrap_or(0);
            // Leaving a branch saves nothing, and costs the threads that do not take it.
            let in_same_loop = self.frames[outermost..]
                .iter()
                .take_while(|frame| frame.loops == self.frames[outermost].loops);
            let frame = if operands.is_empty() { self.frames.first() } else { in_same_loop.last() };
            let value = build(
                Builder::before(frame.map_or(self.current(), |frame| frame.at))
                    .located(self.current().location()),
            );
            self.remember(key, value)
        })
    }
}
