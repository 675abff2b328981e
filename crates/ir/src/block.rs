//! Blocks and regions.

use crate::{
    Location, Op, Type, Value, edit,
    ffi::{call, checked, handle},
};
use mlir_sys::{MlirBlock, MlirRegion};
use rustc_hash::FxHashSet;

handle! {
    /// A list of ops with arguments.
    Block(MlirBlock)
}

handle! {
    /// A list of blocks.
    Region(MlirRegion)
}

impl<'a> Block<'a> {
    /// The op whose region holds it.
    pub fn parent(self) -> Option<Op<'a>> {
        Op::wrap(call!(mlirBlockGetParentOperation(self.raw)))
    }

    /// The region that holds it.
    pub fn region(self) -> Region<'a> {
        Region::expect(call!(mlirBlockGetParentRegion(self.raw)))
    }

    /// Its first op.
    pub fn first(self) -> Option<Op<'a>> {
        Op::wrap(call!(mlirBlockGetFirstOperation(self.raw)))
    }

    /// Its last op, if that is a terminator.
    pub fn terminator(self) -> Option<Op<'a>> {
        Op::wrap(call!(mlirBlockGetTerminator(self.raw)))
    }

    /// Its ops as they are now, so that the caller may change the block on the way.
    pub fn ops(self) -> Vec<Op<'a>> {
        std::iter::successors(self.first(), |op| op.next()).collect()
    }

    /// One argument.
    #[track_caller]
    pub fn argument(self, index: usize) -> Value<'a> {
        let index = checked(index, call!(mlirBlockGetNumArguments(self.raw)));
        Value::expect(call!(mlirBlockGetArgument(self.raw, index)))
    }

    /// All arguments.
    pub fn arguments(self) -> Vec<Value<'a>> {
        (0..call!(mlirBlockGetNumArguments(self.raw)) as usize).map(|i| self.argument(i)).collect()
    }

    /// Adds a last argument.
    pub fn add_argument(self, ty: Type<'a>, location: Location<'a>) -> Value<'a> {
        Value::expect(call!(mlirBlockAddArgument(self.raw, ty.raw, location.raw)))
    }

    /// Adds an argument before the one at `index`.
    pub fn insert_argument(self, index: usize, ty: Type<'a>, location: Location<'a>) -> Value<'a> {
        let index = checked(index, call!(mlirBlockGetNumArguments(self.raw)) + 1);
        Value::expect(call!(mlirBlockInsertArgument(self.raw, index, ty.raw, location.raw)))
    }

    /// Moves an op to the end.
    pub fn append(self, op: Op<'a>) {
        op.detach();
        call!(mlirBlockAppendOwnedOperation(self.raw, op.raw));
    }

    /// Adds an empty block after this one.
    pub fn add_block_after(self) -> Self {
        let block = Self::expect(call!(mlirBlockCreate(0, std::ptr::null(), std::ptr::null())));
        call!(mlirRegionInsertOwnedBlockAfter(self.region().raw, self.raw, block.raw));
        block
    }

    /// Moves this block, from any region, to follow `other`.
    pub fn move_after(self, other: Self) {
        call!(mlirBlockDetach(self.raw));
        call!(mlirRegionInsertOwnedBlockAfter(other.region().raw, other.raw, self.raw));
    }

    /// Removes a block that nothing branches to, with its ops.
    pub fn erase(self) {
        self.ops().into_iter().rev().for_each(Op::erase);
        call!(mlirBlockDetach(self.raw));
        edit::bury_block(self);
    }
}

impl<'a> Region<'a> {
    /// The entry block, unless the region is empty.
    pub fn entry(self) -> Option<Block<'a>> {
        Block::wrap(call!(mlirRegionGetFirstBlock(self.raw)))
    }

    /// Its blocks in the order written.
    pub fn blocks(self) -> Vec<Block<'a>> {
        std::iter::successors(self.entry(), |block| Block::wrap(call!(mlirBlockGetNextInRegion(block.raw))))
            .collect()
    }

    /// Its reachable blocks, each after all that dominate it.
    pub fn blocks_in_flow_order(self) -> Vec<Block<'a>> {
        let blocks = self.blocks();
        if blocks.len() < 2 {
            return blocks;
        }
        let mut order = Vec::new();
        let mut seen = FxHashSet::default();
        let mut work = vec![blocks[0]];
        while let Some(block) = work.pop() {
            if seen.insert(block) {
                order.push(block);
                work.extend(block.terminator().into_iter().flat_map(|op| op.successors().into_iter().rev()));
            }
        }
        order
    }

    /// Adds an empty last block.
    pub fn add_block(self) -> Block<'a> {
        let block = Block::expect(call!(mlirBlockCreate(0, std::ptr::null(), std::ptr::null())));
        call!(mlirRegionAppendOwnedBlock(self.raw, block.raw));
        block
    }

    /// Moves all blocks of `other` to the end of this region.
    pub fn take_blocks(self, other: Self) {
        for block in other.blocks() {
            call!(mlirBlockDetach(block.raw));
            call!(mlirRegionAppendOwnedBlock(self.raw, block.raw));
        }
    }
}
