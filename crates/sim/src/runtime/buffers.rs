//! Buffers on the heap and the stack, and the calls that end the lives of those on the stack.

use super::machine::{Machine, Step, cost};
use crate::{
    error::FaultKind,
    memory::{self, AllocationId, Kind, Reach},
    tables::{Disclaimed, SiteId},
};

/// NVIDIA's limit on a thread's local memory, which is above AMD's.
const MOST_PRIVATE_BYTES: u64 = 512 << 10;

impl Machine {
    /// C's `malloc`.
    pub(super) fn malloc(&mut self, size: u64, site: SiteId) -> Step<u64> {
        self.leave_workers()?;
        self.allocate(Kind::Heap, self.own_memory(), size, site).map(memory::address_of)
    }

    /// C's `free`.
    pub(super) fn free(&mut self, address: u64, site: SiteId) -> Step<()> {
        self.leave_workers()?;
        if address == 0 {
            return Ok(());
        }
        if !self.points_into(Kind::Heap, address) || self.memory.offset_of(address) != 0 {
            return Err(self.fault(FaultKind::Memory, site, "this frees what is not a live allocation"));
        }
        self.release(memory::allocation_of(address));
        Ok(())
    }

    /// Ends the life of an allocation that kernels may have used.
    pub(super) fn release(&mut self, id: AllocationId) {
        self.races.forget(&self.memory, id);
        self.memory.free(id);
    }

    /// That of the thread that is running.
    #[inline]
    pub(super) fn own_memory(&self) -> Reach {
        if self.is_on_device() { Reach::Device } else { Reach::Host }
    }

    pub(super) fn points_into(&self, kind: Kind, address: u64) -> bool {
        self.memory.owner(address).is_some_and(|owner| owner.kind == kind)
    }

    /// Gives the running thread a stack buffer, and returns its address.
    pub(super) fn push_buffer(&mut self, size: u64, skew: u64, site: SiteId) -> Step<u64> {
        let total = self.thread().buffer_bytes.saturating_add(size);
        if self.is_on_device() && total > MOST_PRIVATE_BYTES {
            let message = format!("private memory is {total} bytes, above the limit of {MOST_PRIVATE_BYTES}");
            return Err(self.fault(FaultKind::StackOverflow, site, message));
        }
        let kind = if self.is_on_device() { Kind::Private } else { Kind::Stack };
        let id = self.allocate(kind, self.own_memory(), size, site)?;
        self.memory[id].skew = skew;
        let thread = self.thread();
        thread.buffers.push(id);
        thread.buffer_bytes = total;
        Ok(memory::address_of(id) + skew)
    }

    /// Frees all but the first `kept` of the running thread's stack buffers.
    #[inline]
    pub(super) fn pop_buffers(&mut self, kept: usize) {
        while self.thread().buffers.len() > kept
            && let Some(id) = self.thread().buffers.pop()
        {
            let size = self.memory.free(id).len() as u64;
            self.thread().buffer_bytes -= size;
        }
    }

    /// Begins a call, for which the native stack is in use down to `stack_pointer`.
    #[inline]
    pub(super) fn enter_call(
        &mut self,
        stack_pointer: usize,
        disclaimed: Disclaimed,
        site: SiteId,
    ) -> Step<()> {
        let thread = self.thread();
        if stack_pointer < thread.stack_floor {
            let message = format!("stack overflow after {} nested calls", thread.frames.len());
            return Err(self.fault(FaultKind::StackOverflow, site, message));
        }
        thread.push_frame(site, disclaimed);
        self.spend(1, site)
    }

    /// Ends the innermost call.
    #[inline]
    pub(super) fn leave_call(&mut self) {
        let frame = self.thread().frames.pop();
        self.pop_buffers(frame.map_or(0, |frame| frame.callers_buffers));
    }

    pub(super) fn allocate(
        &mut self,
        kind: Kind,
        reach: Reach,
        size: u64,
        site: SiteId,
    ) -> Step<AllocationId> {
        let allocated = self.memory.allocate(kind, reach, size);
        let id = allocated.map_err(|error| self.fault(FaultKind::Memory, site, error.to_string()))?;
        self.spend(size / cost::BYTES_ALLOCATED_PER_STEP, site)?;
        Ok(id)
    }
}
