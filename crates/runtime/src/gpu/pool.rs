//! Device memory that is used again once it is freed.
//!
//! A freed block may still be in use by its stream's work, so only that stream gets it again.

use super::driver::{Driver, Handle, attempt, call};
use crate::{Error, ErrorKind, Result};
use std::thread::ThreadId;

const SMALLEST_BLOCK: u64 = 512;
/// Each power of two is divided into this many sizes, so a block wastes at most an eighth.
const SIZES_PER_DOUBLING: u64 = 8;
/// Idle blocks go back to the driver once they are this many times the most that was ever in use.
const IDLE_TO_PEAK: u64 = 2;
/// `CU_STREAM_PER_THREAD`, and `hipStreamPerThread`.
const STREAM_OF_EACH_THREAD: Handle = 2;

/// Work that runs in order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Order {
    stream: Handle,
    /// For the one handle that means another stream on each thread.
    thread: Option<ThreadId>,
}

impl Order {
    #[inline]
    pub fn of(stream: Handle) -> Self {
        Self { stream, thread: (stream == STREAM_OF_EACH_THREAD).then(|| std::thread::current().id()) }
    }
}

#[derive(Clone, Copy)]
pub struct Block {
    pub address: u64,
    pub bytes: u64,
    /// Whose work uses it.
    order: Order,
    is_live: bool,
}

/// The allocations of one context.
#[derive(Default)]
pub struct Pool {
    /// All that the driver has given, by address. Only a call of the driver changes this list.
    blocks: Vec<Block>,
    /// The positions of those that are not live, by the logarithm of their size.
    idle: Vec<Vec<usize>>,
    live_bytes: u64,
    idle_bytes: u64,
    peak_bytes: u64,
}

impl Pool {
    /// The context must be current.
    #[inline]
    pub fn allocate(&mut self, driver: &Driver, wanted: u64, order: Order) -> Result<u64> {
        let step = ((1 << wanted.max(1).ilog2()) / SIZES_PER_DOUBLING).max(SMALLEST_BLOCK);
        let bytes = wanted.max(1).checked_next_multiple_of(step).unwrap_or(wanted);
        let position = match self.take_idle(bytes, order) {
            Some(position) => position,
            None => self.allocate_new(driver, bytes, wanted.max(1), order)?,
        };
        let block = &mut self.blocks[position];
        block.is_live = true;
        self.live_bytes += block.bytes;
        self.peak_bytes = self.peak_bytes.max(self.live_bytes);
        Ok(block.address)
    }

    #[inline]
    fn take_idle(&mut self, bytes: u64, order: Order) -> Option<usize> {
        let idle = self.idle.get_mut(bytes.ilog2() as usize)?;
        let suits =
            |&position: &usize| self.blocks[position].bytes == bytes && self.blocks[position].order == order;
        let found = idle.iter().rposition(suits)?;
        self.idle_bytes -= bytes;
        Some(idle.swap_remove(found))
    }

    /// Gives the new block's position.
    #[cold]
    fn allocate_new(&mut self, driver: &Driver, bytes: u64, wanted: u64, order: Order) -> Result<usize> {
        if self.idle_bytes > IDLE_TO_PEAK * self.peak_bytes {
            self.free_idle(driver);
        }
        let block = self.ask_driver(driver, bytes, wanted, order)?;
        let position = self.blocks.partition_point(|other| other.address < block.address);
        self.blocks.insert(position, block);
        self.idle.resize_with(u64::BITS as usize, Vec::new);
        self.idle.iter_mut().flatten().filter(|idle| **idle >= position).for_each(|idle| *idle += 1);
        Ok(position)
    }

    /// If the driver has no room, it gets back all that is idle, and is asked for no more than is wanted.
    fn ask_driver(&mut self, driver: &Driver, bytes: u64, wanted: u64, order: Order) -> Result<Block> {
        let from_driver = |bytes: u64| {
            let mut address = 0;
            call!(driver, allocate(&mut address, bytes as usize))?;
            Ok(Block { address, bytes, order, is_live: true })
        };
        match from_driver(bytes) {
            Err(Error { kind: ErrorKind::OutOfMemory, .. }) => self.free_idle(driver),
            outcome => return outcome,
        }
        let ours = self.live_bytes;
        from_driver(wanted).map_err(|error| match error.kind {
            ErrorKind::OutOfMemory => Error::new(
                error.kind,
                format!("the GPU is out of memory: it has no room for {wanted} bytes beside our {ours}"),
            ),
            _ => error,
        })
    }

    /// Frees the block that has this address, after the work of `order`, or else of the order that
    /// allocated it. Says whether there is such a block.
    #[inline]
    pub fn free(&mut self, address: u64, order: Option<Order>) -> bool {
        let after = self.blocks.partition_point(|block| block.address <= address);
        let Some(position) = after.checked_sub(1) else { return false };
        let block = &mut self.blocks[position];
        if !block.is_live || address - block.address >= block.bytes {
            return false;
        }
        block.is_live = false;
        block.order = order.unwrap_or(block.order);
        self.live_bytes -= block.bytes;
        self.idle_bytes += block.bytes;
        self.idle[block.bytes.ilog2() as usize].push(position);
        true
    }

    /// The blocks that are in use by the work of `order`.
    pub fn live(&self, order: Order) -> impl Iterator<Item = Block> {
        self.blocks.iter().copied().filter(move |block| block.is_live && block.order == order)
    }

    /// Gives every block back to the driver. The context must be current.
    pub fn free_all(&mut self, driver: &Driver) {
        self.blocks.iter_mut().for_each(|block| block.is_live = false);
        self.live_bytes = 0;
        self.free_idle(driver);
    }

    fn free_idle(&mut self, driver: &Driver) {
        if self.blocks.iter().any(|block| !block.is_live) {
            attempt!(driver, wait_for_context());
        }
        for block in self.blocks.extract_if(.., |block| !block.is_live) {
            attempt!(driver, free(block.address));
        }
        self.idle.iter_mut().for_each(Vec::clear);
        self.idle_bytes = 0;
    }
}
