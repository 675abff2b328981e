//! Device memory that is used again once it is freed.
//!
//! A freed block may still be in use by its stream's work, so only that stream gets it again.

use super::driver::{Driver, Handle, attempt, call};
use crate::{Error, ErrorKind, Result};
use std::{collections::BTreeMap, thread::ThreadId};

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
}

/// The allocations of one context.
#[derive(Default)]
pub struct Pool {
    live: BTreeMap<u64, Block>,
    /// By size.
    idle: BTreeMap<u64, Vec<Block>>,
    live_bytes: u64,
    idle_bytes: u64,
    peak_bytes: u64,
}

impl Pool {
    /// The context must be current.
    pub fn allocate(&mut self, driver: &Driver, wanted: u64, order: Order) -> Result<u64> {
        let step = ((1 << wanted.max(1).ilog2()) / SIZES_PER_DOUBLING).max(SMALLEST_BLOCK);
        let bytes = wanted.checked_next_multiple_of(step).unwrap_or(wanted);
        let block = match self.take_idle(bytes, order) {
            Some(block) => block,
            None => self.allocate_new(driver, bytes, wanted, order)?,
        };
        self.live.insert(block.address, block);
        self.live_bytes += block.bytes;
        self.peak_bytes = self.peak_bytes.max(self.live_bytes);
        Ok(block.address)
    }

    fn take_idle(&mut self, bytes: u64, order: Order) -> Option<Block> {
        let blocks = self.idle.get_mut(&bytes)?;
        let position = blocks.iter().rposition(|block| block.order == order)?;
        self.idle_bytes -= bytes;
        Some(blocks.swap_remove(position))
    }

    /// If the driver has no room, it gets back all that is idle, and is asked for no more than is wanted.
    #[cold]
    fn allocate_new(&mut self, driver: &Driver, bytes: u64, wanted: u64, order: Order) -> Result<Block> {
        if self.idle_bytes > IDLE_TO_PEAK * self.peak_bytes {
            self.free_idle(driver);
        }
        let from_driver = |bytes: u64| {
            let mut address = 0;
            call!(driver, allocate(&mut address, bytes as usize)).map(|()| Block { address, bytes, order })
        };
        match from_driver(bytes) {
            Err(Error { kind: ErrorKind::OutOfMemory, .. }) => self.free_idle(driver),
            outcome => return outcome,
        }
        from_driver(wanted).map_err(|error| match error.kind {
            ErrorKind::OutOfMemory => Error::new(
                error.kind,
                format!(
                    "the GPU is out of memory: it has no room for {wanted} bytes beside our {}",
                    self.live_bytes
                ),
            ),
            _ => error,
        })
    }

    /// Frees the block that has this address, after the work of `order`, or else of the order that
    /// allocated it. Says whether there is such a block.
    pub fn free(&mut self, address: u64, order: Option<Order>) -> bool {
        let Some(block) = self.live.remove(&address).or_else(|| self.remove_around(address)) else {
            return false;
        };
        self.live_bytes -= block.bytes;
        self.idle_bytes += block.bytes;
        self.idle
            .entry(block.bytes)
            .or_default()
            .push(Block { order: order.unwrap_or(block.order), ..block });
        true
    }

    fn remove_around(&mut self, address: u64) -> Option<Block> {
        let (&start, block) = self.live.range(..address).next_back()?;
        if address - start < block.bytes { self.live.remove(&start) } else { None }
    }

    /// The blocks that are in use by the work of `order`.
    pub fn live(&self, order: Order) -> impl Iterator<Item = Block> {
        self.live.values().copied().filter(move |block| block.order == order)
    }

    /// Gives every block back to the driver. The context must be current.
    pub fn free_all(&mut self, driver: &Driver) {
        while let Some(&address) = self.live.keys().next() {
            self.free(address, None);
        }
        self.free_idle(driver);
    }

    fn free_idle(&mut self, driver: &Driver) {
        if self.idle_bytes > 0 {
            attempt!(driver, wait_for_context());
        }
        for block in std::mem::take(&mut self.idle).into_values().flatten() {
            attempt!(driver, free(block.address));
        }
        self.idle_bytes = 0;
    }
}
