//! The functions that instrumented code calls. Each takes a site, then 64-bit words, and gives one.

use super::{
    Machine, Shape, State,
    memory::{self, Kind},
    scheduler::{self, suspend, with},
};
use crate::{
    FaultKind,
    tables::{Access, LAUNCH_SLOTS, Role, Slot},
};

/// A thread that spins lets the others run after this many turns.
const TIME_SLICE: u64 = 1 << 14;
/// What a wait costs in steps, so that the limit stands for about the same time in any kernel.
const WAIT_STEPS: u64 = 8;

/// The address of a function of this module.
#[derive(Clone, Copy)]
pub struct Hook(pub *const ());

macro_rules! hooks {
    ($($(#[$doc:meta])* $name:ident($site:ident $(, $word:ident)*) $body:block)*) => {$(
        $(#[$doc])*
        pub const $name: Hook = {
            extern "C" fn hook(site: u64 $(, $word: u64)*) -> u64 {
                let $site = site as u32;
                $body
            }
            Hook(hook as *const ())
        };
    )*};
}

/// Runs a step that has no answer.
fn perform(work: impl FnOnce(&mut Machine) -> super::Step<()>) -> u64 {
    with(work);
    0
}

fn wait(site: u32, operands: [u64; 4]) -> u64 {
    with(|machine| {
        machine.spend(WAIT_STEPS, site)?;
        if let &Role::Meeting(meeting) = machine.role(site) {
            let thread = machine.thread();
            (thread.state, thread.site, thread.operands) = (State::Waiting(meeting), site, operands);
        }
        Ok(())
    });
    suspend();
    with(|machine| Ok(machine.thread().answer))
}

hooks! {
    /// Gives the real address for a load, store or atomic.
    ACCESS(site, address, size) {
        with(|machine| {
            let &Role::Access { access, align, space } = machine.role(site) else { return Ok(0) };
            machine.spend(1, site)?;
            let real = machine.access(address, size, access, site)?.as_mut_ptr();
            machine.check_space(address, space, site)?;
            if address & (align - 1) != 0 {
                let offset = memory::split(address).1;
                let message = format!("misaligned {} at byte {offset}, which must be a multiple of {align}", access.name());
                return Err(machine.fault(FaultKind::Memory, site, message));
            }
            Ok(real as u64)
        })
    }

    COPY(site, to, from, size) { perform(|machine| machine.copy(to, from, size, site)) }

    COPY_MEMREF(site, element, from, to) { perform(|machine| machine.copy_memref(element, from, to, site)) }

    FILL(site, to, byte, size) {
        perform(|machine| {
            machine.spend(size / 64, site)?;
            machine.access(to, size, Access::WRITE, site).map(|bytes| bytes.fill(byte as u8))
        })
    }

    MALLOC(site, size) { with(|machine| machine.allocate(Kind::Heap, size, site).map(memory::address_of)) }

    FREE(site, address) { perform(|machine| machine.free(address, site)) }

    ALLOCA(site, size, count) { with(|machine| machine.push_buffer(size.saturating_mul(count), site)) }

    IS_PRIVATE(_site, address) {
        with(|machine| {
            let found = machine.memory.allocations.get(memory::split(address).0);
            Ok(found.is_some_and(|found| found.kind == Kind::Private).into())
        })
    }

    STACK_SAVE(_site) { with(|machine| Ok(machine.thread().buffers.len() as u64)) }

    STACK_RESTORE(_site, kept) {
        perform(|machine| {
            machine.pop_buffers(kept as usize);
            Ok(())
        })
    }

    /// Comes before a call of a function that does without these AMD inputs.
    CALL(site, disclaimed) {
        let depth = (&raw const disclaimed).addr();
        perform(|machine| {
            if depth < machine.thread().fiber.stack_floor {
                let message = format!("stack overflow after {} nested calls", machine.thread().frames.len());
                return Err(machine.fault(FaultKind::StackOverflow, site, message));
            }
            machine.push_frame(site, disclaimed);
            machine.spend(1, site)
        })
    }

    /// Comes after a call.
    RETURNED(_site) {
        perform(|machine| {
            let frame = machine.thread().frames.pop();
            machine.pop_buffers(frame.map_or(0, |frame| frame.buffers));
            Ok(())
        })
    }

    /// Begins each turn of a loop.
    TURN(site) {
        let slice_is_over = with(|machine| {
            machine.spend(1, site)?;
            machine.turns += 1;
            Ok(machine.current.is_some() && machine.turns % TIME_SLICE == 0)
        });
        if slice_is_over {
            suspend();
        }
        0
    }

    /// Begins each turn of a loop that holds convergent operations.
    CONVERGENT_TURN(site, is_repeat) { if is_repeat != 0 { wait(site, [0; 4]) } else { 0 } }

    MEET(site, a, b, c, d) { wait(site, [a, b, c, d]) }

    SLEEP(_site) {
        suspend();
        0
    }

    EXIT(_site) {
        with(|machine| {
            machine.thread().state = State::Exited;
            Ok(())
        });
        loop {
            suspend();
        }
    }

    REGISTER(site) {
        with(|machine| match *machine.role(site) {
            Role::Register(register) => machine.read_register(register, site),
            _ => Ok(0),
        })
    }

    /// AMD's `mbcnt`: the bits of the low or high half of a mask that are below this lane.
    COUNT_LANES_BELOW(_site, mask, base, shift) {
        let lane = with(|machine| Ok(machine.current.unwrap_or(0) % machine.warp_size()));
        base + u64::from((mask << shift & ((1 << lane) - 1)).count_ones())
    }

    RANGE(site, value) { perform(|machine| machine.check_range(value, site)) }

    FLAGS(site, left, right) { perform(|machine| machine.check_flags(left, right, site)) }

    POINTER_STEP(site, from, to) { perform(|machine| machine.check_step(from, to, site)) }

    /// Stops with the site's fault unless `happened` is zero.
    FAULT_IF(site, happened) {
        if happened == 0 {
            return 0;
        }
        perform(|machine| match machine.role(site) {
            Role::Fault(kind, message) => Err(machine.fault(*kind, site, message)),
            _ => Ok(()),
        })
    }

    ASSERTION_FAILED(site, text) {
        perform(|machine| {
            let message = format!("assertion failed: {}", machine.read_text(text, site)?);
            Err(machine.fault(FaultKind::Trap, site, message))
        })
    }

    PUTS(site, text) {
        perform(|machine| machine.read_text(text, site).map(|line| machine.print(&(line + "\n"))))
    }

    PRINTF(site, format, values) { perform(|machine| machine.printf(format, values, site)) }

    LAUNCH(site, kernel, slots) {
        let slots = slots as *mut Slot;
        // SAFETY: the instrumenter passes a real buffer with the sizes and then the kernel's arguments.
        unsafe {
            let shape = Shape::read(std::slice::from_raw_parts(slots, LAUNCH_SLOTS));
            scheduler::launch(kernel as usize, shape, slots.add(LAUNCH_SLOTS), site);
        }
        0
    }
}
