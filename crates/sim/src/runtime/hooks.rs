//! The functions that instrumented code calls. Each takes a site, then 64-bit words, and gives one.

use super::{
    asynchronous::{Next, TRY_AGAIN},
    control::{park, suspend, with},
    launch::launch,
    machine::{Machine, Step},
    printf::NEW_MESSAGE,
    resources::Descriptor,
    services::with_call,
    thread::State,
};
use crate::{
    abi::{LAUNCH_SLOTS, Slot},
    error::FaultKind,
    memory::Kind,
    tables::{Disclaimed, MEETING_OPERANDS, Role, SiteId},
};
use warpbound_runtime::{Service, Shape};

/// A thread that spins lets the others run after this many turns in a row. Shorter loops are not
/// interrupted, so threads take the same order however the optimizer has unrolled them.
const TIME_SLICE: u64 = 1 << 14;

/// A function of this module.
#[derive(Clone, Copy)]
pub struct Hook {
    pub address: *const (),
}

/// Defines a [`Hook`] for each `NAME(site, word, ...) { body }`.
macro_rules! hooks {
    ($($(#[$doc:meta])* $name:ident($site:ident $(, $word:ident)*) $body:block)*) => {$(
        $(#[$doc])*
        pub const $name: Hook = {
            extern "C" fn hook(site: u64 $(, $word: u64)*) -> u64 {
                let $site = site as SiteId;
                $body
            }
            Hook { address: hook as *const () }
        };
    )*};
}

hooks! {
    /// Gives the real address for a load, store or atomic.
    ACCESS(site, address, size) {
        with(|machine| machine.real_address(address, size, site))
    }

    /// Gives the handle of a new buffer resource.
    MAKE_RESOURCE(site, base, stride, records, flags) {
        with(|machine| machine.make_resource(Descriptor { base, stride, records, flags }, site))
    }

    /// Gives the handle of a buffer intrinsic's access.
    RESOURCE_OFFSET(site, handle, of_lane, of_wave, size) {
        with(|machine| machine.step_into_resource(handle, [of_lane, of_wave], size, site))
    }

    /// [`ACCESS`] for a load or an atomic through a handle.
    RESOURCE_ACCESS(site, handle, size) {
        with(|machine| machine.real_address_in_resource(handle, size, site))
    }

    /// Stores the start of the thread's registers through a handle.
    RESOURCE_STORE(site, handle, size) {
        perform(|machine| machine.store_in_resource(handle, size, site))
    }

    /// Executes the site's fence.
    FENCE(site) {
        perform(|machine| machine.fence(site))
    }

    /// `memcpy` and `memmove`.
    COPY(site, to, from, size) {
        perform(|machine| machine.copy(to, from, size, site))
    }

    /// MLIR's `memrefCopy`.
    COPY_MEMREF(site, element_bytes, from, to) {
        perform(|machine| machine.copy_memref(element_bytes, from, to, site))
    }

    /// `memset`.
    FILL(site, to, byte, size) {
        perform(|machine| machine.fill(to, byte as u8, size, site))
    }

    /// `malloc`.
    MALLOC(site, size) {
        with(|machine| machine.malloc(size, site))
    }

    /// `free`.
    FREE(site, address) {
        perform(|machine| machine.free(address, site))
    }

    /// `alloca`.
    ALLOCA(site, element_bytes, count, skew) {
        with(|machine| machine.push_buffer(element_bytes.saturating_mul(count), skew, site))
    }

    /// Whether an address is in the stack of a device thread.
    IS_PRIVATE(_site, address) {
        with(|machine| Ok(machine.points_into(Kind::Private, address).into()))
    }

    /// Whether an address is in the shared memory of a block.
    IS_SHARED(_site, address) {
        with(|machine| Ok([Kind::Shared, Kind::DynamicShared].into_iter().any(|kind| machine.points_into(kind, address)).into()))
    }

    /// `llvm.stacksave`, whose token is the number of the thread's stack buffers.
    STACK_SAVE(_site) {
        with(|machine| Ok(machine.thread().buffers.len() as u64))
    }

    /// `llvm.stackrestore`.
    STACK_RESTORE(_site, kept) {
        update(|machine| machine.pop_buffers(kept as usize))
    }

    /// Comes before a call of a function that does without these inputs.
    CALL(site, disclaimed) {
        let stack_pointer = (&raw const disclaimed).addr();
        perform(|machine| machine.enter_call(stack_pointer, Disclaimed { bits: disclaimed }, site))
    }

    /// Comes after a call.
    RETURNED(_site) {
        update(Machine::leave_call)
    }

    /// Begins each turn of a loop.
    TURN(site) {
        let slice_is_over = with(|machine| {
            machine.spend(1, site)?;
            machine.turns += 1;
            Ok(machine.is_on_device() && machine.turns >= TIME_SLICE)
        });
        if slice_is_over {
            suspend();
        }
        NO_ANSWER
    }

    /// Begins each turn of a loop that holds convergent operations. Lanes wait before all but the first.
    CONVERGENT_TURN(site, is_repeat) {
        if is_repeat != 0 { wait(site, [0; MEETING_OPERANDS]) } else { NO_ANSWER }
    }

    /// Tells the profile that the thread passes the site's mark, unless `is_passed` is zero.
    MARK(site, is_passed) {
        if is_passed != 0 { update(|machine| machine.profile_mark(site)) } else { NO_ANSWER }
    }

    /// Waits at the site's meeting, and gives its answer.
    MEET(site, first, second, third, fourth) {
        wait(site, [first, second, third, fourth])
    }

    /// Runs the site's asynchronous operation, unless `guard` is zero.
    ASYNC(site, guard, first, second, third, fourth, fifth, sixth, seventh, eighth, ninth) {
        let operands = [first, second, third, fourth, fifth, sixth, seventh, eighth, ninth];
        if guard == 0 {
            return NO_ANSWER;
        }
        loop {
            if let Next::Answer(answer) = with(|machine| machine.run_async(operands, site)) {
                return answer;
            }
            suspend();
            let answer = with(|machine| Ok(machine.thread().answer));
            if answer != TRY_AGAIN {
                return answer;
            }
        }
    }

    /// Gives the real address of the thread's registers, with room for this many bytes.
    REGISTERS(_site, bytes) {
        with(|machine| Ok(machine.thread().reserve_registers(bytes as usize)))
    }

    /// Lets the other threads run.
    SLEEP(_site) {
        suspend();
        NO_ANSWER
    }

    /// Ends the thread.
    EXIT(_site) {
        update(|machine| machine.thread().state = State::Exited);
        park()
    }

    /// Reads the site's register.
    REGISTER(site) {
        with(|machine| match *machine.role(site) {
            Role::Register(register) => machine.read_register(register, site),
            _ => Ok(NO_ANSWER),
        })
    }

    /// AMD's `mbcnt`: adds to `base` the bits of half a mask, from `first_lane` up, that are below
    /// this lane.
    COUNT_LANES_BELOW(_site, half_mask, base, first_lane) {
        let lane = with(|machine| Ok(machine.lane()));
        let lower_lanes = (1 << lane) - 1;
        let counted = (half_mask << first_lane) & lower_lanes;
        base + u64::from(counted.count_ones())
    }

    /// Checks a value against the site's range.
    RANGE(site, value) {
        perform(|machine| machine.check_range(value, site))
    }

    /// Checks the flags of an integer instruction.
    FLAGS(site, left, right) {
        perform(|machine| machine.check_flags(left, right, site))
    }

    /// Checks the flags of a `getelementptr`.
    POINTER_STEP(site, from, to) {
        perform(|machine| machine.check_step(from, to, site))
    }

    /// Stops with the site's fault unless `happened` is zero.
    FAULT_IF(site, happened) {
        if happened == 0 {
            return NO_ANSWER;
        }
        perform(|machine| match machine.role(site) {
            Role::Fault { kind, message } => Err(machine.fault(*kind, site, message)),
            _ => Ok(()),
        })
    }

    /// Stops with the message at `text`.
    ASSERTION_FAILED(site, text) {
        perform(|machine| {
            let message = format!("assertion failed: {}", machine.read_text(text, site)?);
            Err(machine.fault(FaultKind::Trap, site, message))
        })
    }

    /// `puts`.
    PUTS(site, text) {
        perform(|machine| machine.puts(text, site))
    }

    /// CUDA's `vprintf`.
    PRINTF(site, format, values) {
        perform(|machine| machine.printf(format, values, site))
    }

    /// AMD's `__ockl_printf_begin`.
    BEGIN_MESSAGE(_site) {
        NEW_MESSAGE
    }

    /// AMD's `__ockl_printf_append_string_n`.
    APPEND_TEXT(site, message, text) {
        with(|machine| machine.append_text(message, text, site))
    }

    /// AMD's `__ockl_printf_append_args`, of whose seven values `count` are meant.
    APPEND_VALUES(site, message, count, first, second, third, fourth, fifth, sixth, seventh) {
        let values = [first, second, third, fourth, fifth, sixth, seventh];
        with(|machine| machine.append_values(message, &values[..values.len().min(count as usize)], site))
    }

    /// Does what host code asks of the [`Service`] with this number.
    SERVE(site, number, first, second, third, fourth) {
        let Some(service) = Service::numbered(number as usize) else { return NO_ANSWER };
        if matches!(service, Service::Utility(utility) if utility.reads_clock()) {
            update(|machine| machine.repeatable_text = None);
        }
        // SAFETY: the simulated host checks every address.
        with_call(site, |call| unsafe { call.serve(service, &[first, second, third, fourth]) })
    }

    /// Runs the kernel at an index of the tables.
    LAUNCH(site, kernel, slots) {
        let slots = slots as *const Slot;
        // SAFETY: the instrumenter passes a real buffer with the sizes and then the kernel's arguments.
        unsafe {
            let shape = Shape::read(&*slots.cast::<[Slot; LAUNCH_SLOTS]>());
            launch(kernel as usize, shape, slots.add(LAUNCH_SLOTS), site);
        }
        NO_ANSWER
    }
}

/// What a hook gives if it has nothing to say.
const NO_ANSWER: u64 = 0;

/// Runs a step that has no answer.
fn perform(work: impl FnOnce(&mut Machine) -> Step<()>) -> u64 {
    with(work);
    NO_ANSWER
}

/// Runs a step that has no answer and cannot fault.
fn update(work: impl FnOnce(&mut Machine)) -> u64 {
    perform(|machine| {
        work(machine);
        Ok(())
    })
}

fn wait(site: SiteId, operands: [u64; MEETING_OPERANDS]) -> u64 {
    with(|machine| {
        let &Role::Meeting(meeting) = machine.role(site) else { return Ok(()) };
        machine.thread().operands = operands;
        machine.start_waiting(meeting, site)
    });
    suspend();
    with(|machine| Ok(machine.thread().answer))
}
