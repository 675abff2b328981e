//! Calls on memory of the caller's own, which is changed in place.

use super::{
    Executable,
    frame::{Frame, POINTERS, Storage, Value},
};
use crate::{
    error::Error,
    outcome::Outcome,
    settings::{Form, Settings},
};
use std::{ops::Range, sync::PoisonError};
use warpbound_runtime::{DEVICE_ALIGNMENT, View, descriptor_fields};

/// An argument of [`Executable::call`].
pub enum Passed {
    /// Its little-endian bytes.
    Number(Vec<u8>),
    /// A memref in the memory of this process.
    Buffer {
        /// Its fields, as stock MLIR lays them out.
        descriptor: Vec<u64>,
    },
}

/// A memref argument.
struct Lent<'d> {
    argument: usize,
    view: View<'d>,
    hull: Range<u64>,
}

impl Executable {
    /// Calls the entry on arguments that may overlap, and writes back the bytes that it changes. The
    /// outcome has no arguments. Globals keep their values for the next call, and calls take turns.
    ///
    /// If races are looked for, the kernels first run as they are lowered, on a copy of all memory.
    /// A call that fails changes nothing.
    ///
    /// # Safety
    /// Each memref must be readable from its lowest element to its highest, and the elements that
    /// the program changes must be writable.
    pub unsafe fn call(&self, arguments: &[Passed], settings: &Settings) -> Result<Outcome, Error> {
        let mut frame = Frame::default();
        let mut lent = self.read_arguments(arguments, &mut frame)?;
        lent.sort_by_key(|buffer| buffer.hull.start);
        // SAFETY: the caller's promise.
        let homes = unsafe { copy_in(&lent, &mut frame) };
        let before = frame.storages.clone();

        let mut kept = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        let memory = match &*kept {
            Some(memory) => memory.clone(),
            None => self.memory_with_globals()?,
        };
        if settings.finds_races && self.is_simulated() {
            self.execute(memory.clone(), &mut frame.clone(), Form::Lowered, settings)?;
        }
        let ended = self.execute(memory, &mut frame, Form::Optimized, settings)?;
        *kept = Some(ended.memory);

        for ((home, old), new) in homes.into_iter().zip(before).zip(frame.storages) {
            for (offset, (&old, &new)) in old.bytes.iter().zip(&new.bytes).enumerate() {
                if old != new {
                    // SAFETY: the caller's promise.
                    unsafe { *(home as *mut u8).add(offset) = new };
                }
            }
        }
        Ok(ended.outcome)
    }

    /// Gives the frame its values, which are in no storage yet.
    fn read_arguments<'d>(&self, arguments: &'d [Passed], frame: &mut Frame) -> Result<Vec<Lent<'d>>, Error> {
        let misfit =
            || Error::Input(format!("the arguments do not fit the parameters of '{}'", self.entry.name));
        if arguments.len() != self.entry.parameters.len() {
            return Err(misfit());
        }
        let mut lent = Vec::new();
        for (argument, (passed, parameter)) in arguments.iter().zip(&self.entry.parameters).enumerate() {
            match (passed, parameter.memref()) {
                (Passed::Number(bytes), None) => frame.values.push(Value::Number(bytes.clone())),
                (Passed::Buffer { descriptor }, Some(ty))
                    if descriptor.len() == descriptor_fields(ty.rank) =>
                {
                    let element_bytes = ty.element.size() as u64;
                    let view = View { descriptor, element_bytes };
                    let hull = view.hull().map_err(|error| Error::Input(error.message))?;
                    lent.push(Lent { argument, view, hull });
                    frame.values.push(Value::Buffer {
                        storage: 0,
                        element_bytes,
                        descriptor: descriptor.clone(),
                    });
                }
                _ => return Err(misfit()),
            }
        }
        Ok(lent)
    }
}

/// Gives each run of overlapping buffers one storage, which is as well aligned as they are. Gives the
/// address that each is a copy of.
///
/// # Safety
/// The hulls must be readable, and in order.
unsafe fn copy_in(lent: &[Lent<'_>], frame: &mut Frame) -> Vec<u64> {
    let mut homes = Vec::new();
    let mut end = 0;
    for Lent { argument, view, hull } in lent {
        if homes.is_empty() || hull.start >= end {
            homes.push(hull.start);
            end = hull.start;
            let skew = hull.start % DEVICE_ALIGNMENT;
            frame.storages.push(Storage { bytes: Vec::new(), skew, argument: *argument });
        }
        let latest = homes.len() - 1;
        if hull.end > end {
            // SAFETY: these bytes are in the hull.
            let more = unsafe { std::slice::from_raw_parts(end as *const u8, (hull.end - end) as usize) };
            frame.storages[latest].bytes.extend_from_slice(more);
            end = hull.end;
        }
        if let Value::Buffer { storage, descriptor, .. } = &mut frame.values[*argument] {
            *storage = latest;
            descriptor[..POINTERS].fill(view.descriptor[POINTERS - 1].wrapping_sub(homes[latest]));
        }
    }
    homes
}
