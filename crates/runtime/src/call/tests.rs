//! Random programs on overlapping views, against their meaning in one memory. The device does
//! nothing until it is waited for, so a missing wait shows as well as a missing copy.

use super::{Access, Call, Destination, Finish, Lent, Placement};
use crate::{Device, Error, ErrorKind, Host, Launch, Result, Shape, Side, View};
use fastrand::Rng;
use std::{cell::RefCell, collections::BTreeMap, rc::Rc, time::Duration};

const BYTES: usize = 48;
/// Set in the addresses of the device.
const ON_DEVICE: u64 = 1 << 60;
const UNWRITTEN: u8 = 0xCD;

#[derive(Default)]
struct Machine {
    allocations: BTreeMap<u64, Box<[u8]>>,
    allocated: u64,
    /// The allocation with this serial number fails.
    failing: Option<u64>,
    queue: Vec<Box<dyn FnOnce()>>,
    bytes_moved: usize,
}

/// Both sides of one machine.
#[derive(Clone, Default)]
struct Fake(Rc<RefCell<Machine>>);

impl Fake {
    fn make(&self, side: Side, bytes: u64) -> Result<u64> {
        let mut machine = self.0.borrow_mut();
        machine.allocated += 1;
        if machine.failing == Some(machine.allocated) {
            return Err(Error::new(ErrorKind::OutOfMemory, "planted"));
        }
        let address = machine.allocated << 20 | if side == Side::Device { ON_DEVICE } else { 0 };
        machine.allocations.insert(address, vec![UNWRITTEN; bytes as usize].into());
        Ok(address)
    }

    fn real(&self, address: u64, bytes: usize) -> *mut u8 {
        let mut machine = self.0.borrow_mut();
        let (start, contents) = machine.allocations.range_mut(..=address).next_back().unwrap();
        contents[(address - start) as usize..][..bytes].as_mut_ptr()
    }

    fn get(&self, address: u64) -> u8 {
        // SAFETY: `real` checks the address.
        unsafe { *self.real(address, 1) }
    }

    fn set(&self, address: u64, value: u8) {
        // SAFETY: `real` checks the address.
        unsafe { *self.real(address, 1) = value }
    }

    fn later(&self, work: impl FnOnce(Self) + 'static) -> Result<()> {
        let fake = self.clone();
        self.0.borrow_mut().queue.push(Box::new(move || work(fake)));
        Ok(())
    }
}

impl Host for Fake {
    fn bytes(&mut self, address: u64, bytes: u64) -> Result<*mut u8> {
        assert_eq!(address & ON_DEVICE, 0);
        Ok(self.real(address, bytes as usize))
    }

    fn allocate(&mut self, bytes: u64, _alignment: u64) -> Result<u64> {
        self.make(Side::Host, bytes)
    }

    fn free(&mut self, address: u64) -> Result<()> {
        // It stays allocated, so that a copy that is still under way reads these bytes.
        let mut contents = self.0.borrow_mut().allocations.remove(&address).unwrap();
        contents.fill(UNWRITTEN);
        Box::leak(contents);
        Ok(())
    }

    fn side_of(&mut self, _address: u64) -> Option<Side> {
        None
    }

    fn print(&mut self, _text: &str) {}
}

impl Device for Fake {
    fn encode_tensor_map(&mut self, _: &crate::TensorMap) -> Result<[u8; crate::TENSOR_MAP_BYTES]> {
        unreachable!("these calls make no tensor maps")
    }

    fn allocate(&mut self, bytes: u64) -> Result<u64> {
        self.make(Side::Device, bytes)
    }

    fn free(&mut self, address: u64) -> Result<()> {
        self.later(move |fake| drop(fake.0.borrow_mut().allocations.remove(&address).unwrap()))
    }

    fn holds(&mut self, address: u64) -> bool {
        address & ON_DEVICE != 0
    }

    unsafe fn upload(&mut self, to: u64, from: *const u8, bytes: usize) -> Result<()> {
        self.0.borrow_mut().bytes_moved += bytes;
        // SAFETY: the caller's promise.
        self.later(move |fake| unsafe { fake.real(to, bytes).copy_from(from, bytes) })
    }

    unsafe fn download(&mut self, to: *mut u8, from: u64, bytes: usize) -> Result<()> {
        self.0.borrow_mut().bytes_moved += bytes;
        // SAFETY: the caller's promise.
        self.later(move |fake| unsafe { to.copy_from(fake.real(from, bytes), bytes) })
    }

    fn copy(&mut self, to: u64, from: u64, bytes: u64) -> Result<()> {
        let bytes = bytes as usize;
        // SAFETY: `real` checks both.
        self.later(move |fake| unsafe { fake.real(to, bytes).copy_from(fake.real(from, bytes), bytes) })
    }

    fn fill(&mut self, to: u64, pattern: &[u8], count: u64) -> Result<()> {
        let all = pattern.repeat(count as usize);
        self.later(move |fake| (to..).zip(all).for_each(|(address, byte)| fake.set(address, byte)))
    }

    unsafe fn constant(&mut self, _address: u64, _from: *const u8, _bytes: usize) -> Result<u64> {
        unreachable!("these programs have no constants")
    }

    unsafe fn share(&mut self, address: u64, _real: *mut u8, _bytes: usize) -> Result<u64> {
        Ok(address)
    }

    fn unshare(&mut self, _address: u64, _real: *mut u8) -> Result<()> {
        Ok(())
    }

    fn launch(&mut self, _launch: &Launch<'_>) -> Result<Option<Duration>> {
        Ok(None)
    }

    fn wait(&mut self) -> Result<()> {
        let queue = std::mem::take(&mut self.0.borrow_mut().queue);
        queue.into_iter().for_each(|work| work());
        Ok(())
    }
}

/// A view of bytes, of rank 1.
#[derive(Clone, Copy)]
struct Buffer {
    descriptor: [u64; 5],
    /// Where its pointer is in the one memory.
    meaning: usize,
    is_written: bool,
}

impl Buffer {
    fn random(rng: &mut Rng, pointer: u64, meaning: usize) -> Self {
        let stride = rng.choice([1, 1, 2, 3, -1, -2]).unwrap();
        let size = rng.i64(1..=12);
        let reach = (size - 1) * i64::abs(stride);
        let offset = rng.i64(0..BYTES as i64 - reach) + if stride < 0 { reach } else { 0 };
        let descriptor = [pointer, pointer, offset as u64, size as u64, stride as u64];
        Self { descriptor, meaning, is_written: rng.u8(..4) > 0 }
    }

    fn part(mut self, rng: &mut Rng) -> Self {
        let [_, _, offset, size, stride] = &mut self.descriptor;
        let skipped = rng.u64(..*size);
        *offset = offset.wrapping_add(skipped.wrapping_mul(*stride));
        *size = rng.u64(1..=*size - skipped);
        self
    }

    fn pointer(self) -> u64 {
        self.descriptor[1]
    }

    fn offsets(self) -> Vec<u64> {
        let [_, _, offset, size, stride] = self.descriptor;
        (0..size).map(|index| offset.wrapping_add(index.wrapping_mul(stride))).collect()
    }

    /// Gives the pointer for that side.
    fn announce(self, call: &mut Call<'_>, side: Side, access: Access) -> Result<u64> {
        let hull = View { descriptor: &self.descriptor, element_bytes: 1 }.hull()?;
        let first = (hull.start - self.pointer()) as i64;
        let bytes = hull.end - hull.start;
        match side {
            Side::Host => call.use_on_host(self.pointer(), first, bytes, access).map(|()| self.pointer()),
            Side::Device => call.use_on_device(self.pointer(), first, bytes, access),
        }
    }
}

fn launch(call: &mut Call<'_>) -> Result<()> {
    call.launch(0, Shape { grid: [1; 3], block: [1; 3], cluster: None, dynamic_shared_bytes: 0 }, &[])
        .map(drop)
}

/// Does one random thing, and the same to `meaning`.
fn step(
    rng: &mut Rng,
    call: &mut Call<'_>,
    fake: &Fake,
    buffers: &[Buffer],
    meaning: &mut [u8],
) -> Result<()> {
    let source = rng.choice(buffers).unwrap().part(rng);
    let target = rng.choice(buffers).unwrap().part(rng);
    if !target.is_written {
        return Ok(());
    }
    let pairs: Vec<_> = source.offsets().into_iter().zip(target.offsets()).collect();
    let (from, to) = pairs[0];
    let are_dense = source.descriptor[4] == 1 && target.descriptor[4] == 1;
    match rng.u8(..8) {
        0 if are_dense => {
            let start = source.meaning + from as usize;
            meaning.copy_within(start..start + pairs.len(), target.meaning + to as usize);
            call.copy(target.pointer() + to, source.pointer() + from, pairs.len() as u64)
        }
        1 if are_dense => {
            let value = rng.u8(..);
            meaning[target.meaning + to as usize..][..pairs.len()].fill(value);
            call.fill(target.pointer() + to, value.into(), 1, pairs.len() as u64)
        }
        2 => call.register(target.pointer(), 1),
        3 => call.unregister(target.pointer()),
        _ => {
            let mix = |old: u8, read: u8| old.wrapping_mul(3).wrapping_add(read).wrapping_add(1);
            for &(from, to) in &pairs {
                let to = target.meaning + to as usize;
                meaning[to] = mix(meaning[to], meaning[source.meaning + from as usize]);
            }
            let side = rng.choice([Side::Host, Side::Device]).unwrap();
            let read = source.announce(call, side, Access::Read)?;
            let written = target.announce(call, side, Access::Update)?;
            let work = move |fake: Fake| {
                for (from, to) in pairs {
                    fake.set(written + to, mix(fake.get(written + to), fake.get(read + from)));
                }
            };
            if side == Side::Host {
                work(fake.clone());
                return Ok(());
            }
            fake.later(work)?;
            launch(call)
        }
    }
}

/// Two buffers of the caller's with three views of them, and one of the program's, which it returns.
fn run_random_program(seed: u64, failing: Option<u64>) -> Result<()> {
    let mut rng = Rng::with_seed(seed);
    let fake = Fake::default();
    let mut meaning: Vec<_> =
        (0..3 * BYTES).map(|index| if index < 2 * BYTES { rng.u8(..) } else { 7 }).collect();
    let callers =
        [(); 2].map(|()| fake.make(rng.choice([Side::Host, Side::Device]).unwrap(), BYTES as u64).unwrap());
    let byte_of_caller = |index: usize| callers[index / BYTES] + (index % BYTES) as u64;
    (0..2 * BYTES).for_each(|index| fake.set(byte_of_caller(index), meaning[index]));
    let mut buffers = [0, 0, 1].map(|which| Buffer::random(&mut rng, callers[which], which * BYTES)).to_vec();
    fake.0.borrow_mut().failing = failing;

    let (mut host, mut device) = (fake.clone(), fake.clone());
    let mut call = Call::new(&mut host, &mut device);
    let mut run = || {
        let mut lent = Vec::new();
        for &mut Buffer { ref mut descriptor, is_written, .. } in &mut buffers {
            lent.push(Lent {
                descriptor,
                element_bytes: 1,
                is_written,
                is_touched_by_host: true,
                side: None,
            });
        }
        call.enter(&mut lent)?;
        let is_in_a_view = |index: usize| {
            buffers
                .iter()
                .any(|buffer| buffer.offsets().contains(&(index.wrapping_sub(buffer.meaning) as u64)))
        };
        let gaps: Vec<_> = (0..2 * BYTES).filter(|&index| !is_in_a_view(index)).collect();
        let own = call.allocate(BYTES as u64, 1, Placement::Both, false)?;
        call.fill(own, 7, 1, BYTES as u64)?;
        buffers.push(Buffer {
            descriptor: [own, own, 0, BYTES as u64, 1],
            meaning: 2 * BYTES,
            is_written: true,
        });
        for _ in 0..rng.u8(..24) {
            step(&mut rng, &mut call, &fake, &buffers, &mut meaning)?;
            // Another thread works on what lies between the views.
            let gap = *rng.choice(&gaps).unwrap();
            meaning[gap] = rng.u8(..);
            fake.set(byte_of_caller(gap), meaning[gap]);
        }
        let mut results = [buffers[3].descriptor, buffers[3].descriptor];
        for result in &mut results {
            call.give_owned(result, 1, Destination::LikeArguments)?;
        }
        Ok(results)
    };
    let outcome = run().and_then(|results| call.finish(Finish::WaitForHostMemory).map(|()| results));
    Device::wait(&mut fake.clone())?;
    let results = outcome.as_ref().map_or(&[][..], |results| results);
    assert_eq!(fake.0.borrow().allocations.len(), callers.len() + results.len(), "a leak with seed {seed}");
    for result in outcome? {
        let mut actual: Vec<_> = (0..2 * BYTES).map(|index| fake.get(byte_of_caller(index))).collect();
        actual.extend((0..BYTES as u64).map(|offset| fake.get(result[1] + offset)));
        assert_eq!(actual, meaning, "seed {seed}");
    }
    Ok(())
}

#[test]
fn random_programs_keep_their_meaning() -> Result<()> {
    (0..5000).try_for_each(|seed| run_random_program(seed, None))
}

#[test]
fn a_failed_allocation_leaks_nothing() {
    let failures = (0..1000).filter(|seed| run_random_program(*seed, Some(3 + seed % 5)).is_err()).count();
    assert!(failures > 500, "{failures}");
}

#[test]
fn only_what_the_other_side_reads_is_copied() -> Result<()> {
    let fake = Fake::default();
    let (mut host, mut device) = (fake.clone(), fake.clone());
    let mut call = Call::new(&mut host, &mut device);
    let buffer = call.allocate(1 << 16, 1, Placement::Both, false)?;
    for _ in 0..10 {
        call.use_on_host(buffer, 0, 4, Access::Overwrite)?;
        call.use_on_device(buffer, 0, 1 << 16, Access::Update)?;
        launch(&mut call)?;
        call.use_on_host(buffer, 100, 8, Access::Read)?;
    }
    call.finish(Finish::Wait)?;
    assert_eq!(fake.0.borrow().bytes_moved, 10 * (4 + 8));
    Ok(())
}
