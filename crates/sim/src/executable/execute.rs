//! One call of the entry: the runtime takes its arguments, serves its host code, and gives its results.

use super::{
    Executable,
    compile::{Kernels, Start},
    frame::{Frame, POINTERS, Value},
};
use crate::{
    abi::Slot,
    data::{Array, Element, byte_count},
    entry::{MemRefType, Returned},
    error::Error,
    memory::{self, AllocationId, Kind, Memory, Reach},
    outcome::Outcome,
    runtime::{self, Machine, SimulatedDevice, SimulatedHost},
    settings::{Form, KernelSizes, Settings},
    tables::NOWHERE,
};
use std::cell::RefCell;
use warpbound_runtime::{Access, Call, Destination, Device, Finish, Given, Lent, Queue, Shape, View, WHOLE};

/// What a call leaves behind, beside its arguments.
pub struct Ended {
    pub outcome: Outcome,
    /// Ready for another call.
    pub memory: Memory,
}

/// A result, whose elements are still in the machine's memory.
enum Handed {
    Number(Array),
    Buffer { element: Element, descriptor: Vec<u64>, given: Given },
}

impl Executable {
    /// `memory` holds the program's globals.
    pub(super) fn execute(
        &self,
        mut memory: Memory,
        frame: &mut Frame,
        form: Form,
        settings: &Settings,
    ) -> Result<Ended, Error> {
        let starts_on_device = settings.arguments_on_device && self.is_simulated();
        let reach = if starts_on_device { Reach::Device } else { Reach::Host };
        let allocations = move_into(&mut memory, frame, reach);
        let finds_races = settings.finds_races && form == Form::Lowered;
        let for_form = Settings { finds_races, ..settings.clone() };
        let mut machine =
            Machine::new(self.compiled.tables.clone(), for_form, self.compiled.kernels.target(), memory);
        if self.compiled.tables.is_profiled && form == Form::Optimized {
            machine.start_profiling();
        }
        let machine = RefCell::new(machine);

        let handed = self.on_device(&machine, form, settings, |device| {
            Session { program: self, machine: &machine, settings }.call(device, &mut frame.values)
        });
        let mut machine = machine.into_inner();
        let results = match handed.and_then(|handed| collect(handed, &mut machine)) {
            Ok(results) => results,
            Err(Error::Fault(mut fault)) => {
                fault.printed = machine.printed;
                fault.is_in_optimized_code = self.is_simulated() && form == Form::Optimized;
                return Err(Error::Fault(fault));
            }
            Err(error) => return Err(error),
        };
        for (storage, id) in frame.storages.iter_mut().zip(allocations) {
            storage.bytes = machine.memory.free(id);
        }
        machine.forget_launches();
        let profile = machine.profile();
        let Machine { memory, launches, traffic, printed, repeatable_text, .. } = machine;
        let outcome = Outcome {
            arguments: Vec::new(),
            results,
            launches,
            traffic,
            profile,
            printed,
            repeatable_text,
            warnings: Vec::new(),
            checked: None,
        };
        Ok(Ended { outcome, memory })
    }

    /// Lends `work` the device that the kernels are for.
    fn on_device<T>(
        &self,
        machine: &RefCell<Machine>,
        form: Form,
        settings: &Settings,
        work: impl FnOnce(&mut dyn Device) -> Result<T, Error>,
    ) -> Result<T, Error> {
        match &self.compiled.kernels {
            Kernels::Absent => work(&mut SimulatedDevice { machine, thunks: &[] }),
            Kernels::Simulated { lowered, .. } if form == Form::Lowered => {
                work(&mut SimulatedDevice { machine, thunks: lowered })
            }
            Kernels::Simulated { optimized, .. } => work(&mut SimulatedDevice { machine, thunks: optimized }),
            Kernels::Gpu { program, .. } => {
                let unusable = |error: warpbound_runtime::Error| Error::Driver(error.message);
                let mut gpu = program.open(Queue::default()).map_err(unusable)?;
                gpu.timed_runs(settings.timed_runs).map_err(unusable)?;
                work(&mut gpu)
            }
        }
    }
}

/// Gives each storage an allocation, and points the descriptors there.
fn move_into(memory: &mut Memory, frame: &mut Frame, reach: Reach) -> Vec<AllocationId> {
    let mut allocations = Vec::new();
    for storage in &mut frame.storages {
        let id = memory.adopt(Kind::Argument(storage.argument), reach, std::mem::take(&mut storage.bytes));
        memory[id].skew = storage.skew;
        allocations.push(id);
    }
    for value in &mut frame.values {
        if let Value::Buffer { storage, descriptor, .. } = value {
            let start = memory::address_of(allocations[*storage]) + frame.storages[*storage].skew;
            descriptor[..POINTERS].iter_mut().for_each(|pointer| *pointer = pointer.wrapping_add(start));
        }
    }
    allocations
}

/// What the steps of a call share.
struct Session<'s> {
    program: &'s Executable,
    machine: &'s RefCell<Machine>,
    settings: &'s Settings,
}

impl Session<'_> {
    fn call(&self, device: &mut dyn Device, values: &mut [Value]) -> Result<Vec<Handed>, Error> {
        let mut host = SimulatedHost { machine: self.machine };
        let mut call = Call::new(&mut host, device);
        // The sequential meaning has one memory, and needs the runtime only to print.
        if !matches!(self.program.compiled.kernels, Kernels::Absent) {
            self.explained(call.enter(&mut self.lend(values)))?;
        }
        let slots = match self.program.compiled.start {
            Start::HostFunction(thunk) => {
                let mut slots = slots_of(values, MemRefAbi::Descriptor);
                let returned = self.program.entry.results.iter().map(Returned::words).sum();
                slots.resize(slots.len().max(returned), Slot::new(0));
                let start = slots.as_mut_ptr();
                // SAFETY: the arguments are bound to the entry's parameters, and results have room.
                runtime::run_host_code(self.machine, &mut call, move || unsafe { thunk(start) })?;
                slots
            }
            Start::Kernel { index, site, arena_bytes } => {
                let shape = self.requested_shape(arena_bytes)?;
                let slots = self.kernel_slots(&mut call, index, values)?;
                let start = slots.as_ptr();
                // SAFETY: this runs as host code, and the slots have been counted.
                let launch = move || unsafe { runtime::launch(index, shape, start, site) };
                runtime::run_host_code(self.machine, &mut call, launch)?;
                slots
            }
        };
        self.machine.borrow_mut().host_site = NOWHERE;
        let handed = self.explained(self.hand_over(&mut call, &slots))?;
        self.explained(call.finish(Finish::Wait))?;
        Ok(handed)
    }

    fn explained<T>(&self, outcome: warpbound_runtime::Result<T>) -> Result<T, Error> {
        outcome.map_err(|error| self.machine.borrow_mut().explain(error))
    }

    fn lend<'v>(&self, values: &'v mut [Value]) -> Vec<Lent<'v>> {
        let mut lent = Vec::new();
        for (argument, value) in values.iter_mut().enumerate() {
            if let Value::Buffer { element_bytes, descriptor, .. } = value {
                // A kernel may write any of its arguments.
                let lending = self.program.lendings.get(argument);
                lent.push(Lent {
                    descriptor,
                    element_bytes: *element_bytes,
                    is_written: lending.is_none_or(|lending| lending.is_written),
                    is_touched_by_host: lending.is_some_and(|lending| lending.is_touched_by_host),
                    side: None,
                });
            }
        }
        lent
    }

    /// The user's dynamic shared memory comes after the kernel's own buffers.
    fn requested_shape(&self, arena_bytes: u32) -> Result<Shape, Error> {
        let Some(KernelSizes { grid, block }) = self.settings.launch else {
            let name = &self.program.entry.name;
            return Err(Error::Input(format!("'{name}' is a kernel, so give a grid and a block")));
        };
        let signed = |size: u64| i64::try_from(size).unwrap_or(i64::MAX);
        Ok(Shape {
            grid: grid.map(signed),
            block: block.map(signed),
            cluster: None,
            dynamic_shared_bytes: self.settings.dynamic_shared_bytes.saturating_add(arena_bytes),
        })
    }

    /// Takes the buffers to the device, and gives the parameters of the kernel at an index of the tables.
    fn kernel_slots(
        &self,
        call: &mut Call<'_>,
        index: usize,
        values: &mut [Value],
    ) -> Result<Vec<Slot>, Error> {
        // Only the number of a lowered kernel's parameters tells how it takes memrefs.
        let wanted = self.program.compiled.tables.kernels[index].parameters;
        let abi = if wanted == values.len() { MemRefAbi::Bare } else { MemRefAbi::Descriptor };
        let on_host = slots_of(values, abi);
        if on_host.len() != wanted {
            let made = on_host.len();
            let name = &self.program.entry.name;
            return Err(Error::Input(format!(
                "the arguments make {made} values, but '{name}' takes {wanted}"
            )));
        }
        self.check_values(index, &on_host)?;
        for value in values.iter_mut() {
            if let Value::Buffer { descriptor, .. } = value {
                let pointer = self.explained(call.use_on_device(descriptor[0], 0, WHOLE, Access::Update))?;
                descriptor[..POINTERS].fill(pointer);
            }
        }
        Ok(slots_of(values, abi))
    }

    /// A driver reads all of what is passed by value, without a check.
    fn check_values(&self, index: usize, slots: &[Slot]) -> Result<(), Error> {
        let Kernels::Gpu { program, .. } = &self.program.compiled.kernels else { return Ok(()) };
        let memory = &self.machine.borrow().memory;
        let mut by_value = program.image().kernels[index].by_value.iter();
        match by_value.find(|value| memory.find(slots[value.index].word, value.bytes).is_none()) {
            Some(value) => Err(Error::Input(format!(
                "parameter {} of '{}' is passed by value, but its buffer is too small",
                value.index, self.program.entry.name
            ))),
            None => Ok(()),
        }
    }

    /// Reads the results from their slots, and has the memrefs brought to the host.
    fn hand_over(&self, call: &mut Call<'_>, slots: &[Slot]) -> warpbound_runtime::Result<Vec<Handed>> {
        let mut words = slots.iter().map(|slot| slot.word);
        let mut handed = Vec::new();
        for returned in &self.program.entry.results {
            let own = words.by_ref().take(returned.words());
            handed.push(match *returned {
                Returned::Number(element) => Handed::Number(Array::of_parts(element, own)),
                Returned::Buffer(MemRefType { element, .. }) => {
                    let mut descriptor: Vec<_> = own.collect();
                    let given = call.give(&mut descriptor, element.size() as u64, Destination::Host)?;
                    Handed::Buffer { element, descriptor, given }
                }
            });
        }
        Ok(handed)
    }
}

/// How the entry takes a memref.
#[derive(Clone, Copy)]
enum MemRefAbi {
    /// As its pointer.
    Bare,
    /// As every field of its descriptor.
    Descriptor,
}

fn slots_of(values: &[Value], abi: MemRefAbi) -> Vec<Slot> {
    let mut slots = Vec::new();
    for value in values {
        match (value, abi) {
            (Value::Number(bytes), _) => slots.push(Slot::of_bytes(bytes)),
            (Value::Buffer { descriptor, .. }, MemRefAbi::Bare) => slots.push(Slot::new(descriptor[0])),
            (Value::Buffer { descriptor, .. }, _) => slots.extend(descriptor.iter().copied().map(Slot::new)),
        }
    }
    slots
}

/// Copies the results out of a machine whose call has finished, and frees them there.
fn collect(handed: Vec<Handed>, machine: &mut Machine) -> Result<Vec<Array>, Error> {
    let mut results = Vec::new();
    let mut owned = Vec::new();
    for (position, result) in handed.into_iter().enumerate() {
        results.push(match result {
            Handed::Number(number) => number,
            Handed::Buffer { element, descriptor, given } => {
                owned.extend(given.is_owned.then_some(descriptor[0]));
                gather(position, element, &descriptor, machine)?
            }
        });
    }
    for address in owned {
        machine.memory.free(memory::allocation_of(address));
    }
    Ok(results)
}

/// The elements of the result at a position, in row-major order.
fn gather(
    position: usize,
    element: Element,
    descriptor: &[u64],
    machine: &mut Machine,
) -> Result<Array, Error> {
    let view = View { descriptor, element_bytes: element.size() as u64 };
    let shape: Vec<_> = view.sizes().iter().map(|&size| size as usize).collect();
    let size =
        byte_count(element, &shape).map_err(|error| Error::Input(format!("result {position}: {error}")))?;
    let hull = view.hull().map_err(|error| machine.explain(error))?;
    let mut bytes = Vec::with_capacity(size);
    if size > 0 {
        let contents = machine.bytes_of_result(position, hull.start, hull.end - hull.start)?;
        // The visitor cannot fail.
        _ = view.for_each_element(&mut |address| {
            bytes.extend_from_slice(&contents[(address - hull.start) as usize..][..element.size()]);
            Ok(())
        });
    }
    Ok(Array { element, shape, bytes })
}
