//! Copies and fills of any buffer, each on the side where it moves the least.

use super::{
    Access, Call, Placement, Storage,
    region::{Origin, Region},
};
use crate::{Error, ErrorKind, Result, Side};

/// The longest pattern that a device repeats by itself.
const MOST_PATTERN_BYTES: usize = 4;

impl Call<'_> {
    /// Copies between any two buffers.
    pub fn copy(&mut self, to: u64, from: u64, bytes: u64) -> Result<()> {
        if bytes == 0 || to == from {
            return Ok(());
        }
        let source_side = self.side_to_read(from, bytes, to);
        let target_side = self.side_to_write(to, source_side);
        let source = self.use_on(source_side, from, bytes, Access::Read)?;
        let target = self.use_on(target_side, to, bytes, Access::Overwrite)?;
        match (source_side, target_side) {
            (Side::Host, Side::Host) => self.link.copy_on_host(target, source, bytes),
            (Side::Device, Side::Device) => self.link.work().copy(target, source, bytes),
            _ => {
                // Host code may go on to use its end without a word.
                let started = self.link.transfer(target_side, target, source, bytes);
                started.and(self.link.wait())
            }
        }
    }

    /// Writes the low 1, 2, 4 or 8 bytes of a pattern `count` times.
    pub fn fill(&mut self, to: u64, pattern: u64, element_bytes: u64, count: u64) -> Result<()> {
        let whole = pattern.to_le_bytes();
        let pattern = whole.get(..element_bytes as usize).filter(|_| element_bytes.is_power_of_two());
        let (Some(mut pattern), Some(bytes)) = (pattern, element_bytes.checked_mul(count)) else {
            let message = format!("no buffer has {count} elements of {element_bytes} bytes");
            return Err(Error::new(ErrorKind::Memory, message));
        };
        if bytes == 0 {
            return Ok(());
        }
        let is_on_device = self.regions.at(to).is_some_and(|region| region.has(Side::Device));
        let side = self.side_to_write(to, if is_on_device { Side::Device } else { Side::Host });
        let target = self.use_on(side, to, bytes, Access::Overwrite)?;
        if let Some((low, high)) = pattern.split_at_checked(MOST_PATTERN_BYTES)
            && low == high
        {
            pattern = low;
        }
        if side == Side::Device && pattern.len() <= MOST_PATTERN_BYTES {
            return self.link.work().fill(target, pattern, bytes / pattern.len() as u64);
        }
        // One element is written, and then all so far are copied behind themselves.
        match side {
            Side::Host => self.link.write(target, pattern)?,
            Side::Device => self.link.send(target, pattern)?,
        }
        let mut done = pattern.len() as u64;
        while done < bytes {
            let more = done.min(bytes - done);
            match side {
                Side::Host => self.link.copy_on_host(target + done, target, more)?,
                Side::Device => self.link.work().copy(target + done, target, more)?,
            }
            done += more;
        }
        Ok(())
    }

    /// The bytes at an address on either side, as they are after the work so far.
    pub fn read(&mut self, address: u64, bytes: u64) -> Result<Vec<u8>> {
        if bytes == 0 {
            return Ok(Vec::new());
        }
        if self.only_side(address) == Some(Side::Device) {
            return self.link.fetch(address, bytes);
        }
        self.use_on_host(address, 0, bytes, Access::Read)?;
        self.link.host.bytes(address, bytes)?;
        let mut contents = vec![0; bytes as usize];
        self.link.read(address, &mut contents)?;
        Ok(contents)
    }

    /// Words in host memory that only host code writes, such as a descriptor.
    pub(crate) fn words_at(&mut self, address: u64, count: usize) -> Result<Vec<u64>> {
        let word = |index: usize| {
            let mut bytes = [0; size_of::<u64>()];
            self.link.read(address.wrapping_add((index * bytes.len()) as u64), &mut bytes)?;
            Ok(u64::from_ne_bytes(bytes))
        };
        (0..count).map(word).collect()
    }

    /// Text in host memory, up to a NUL.
    pub(crate) fn text_at(&mut self, address: u64) -> Result<String> {
        let mut text = Vec::new();
        loop {
            let mut byte = [0];
            self.link.read(address.wrapping_add(text.len() as u64), &mut byte)?;
            if byte == [0] {
                return Ok(String::from_utf8_lossy(&text).into_owned());
            }
            text.extend(byte);
        }
    }

    /// Writes bytes that host code has announced.
    pub(crate) fn write_on_host(&mut self, address: u64, bytes: &[u8]) -> Result<()> {
        self.link.write(address, bytes)
    }

    /// The side to which an address is bound, unless the runtime may keep it on either.
    pub(crate) fn only_side(&mut self, address: u64) -> Option<Side> {
        let Some(region) = self.regions.at(address) else { return Some(self.side_of(address)) };
        match region.origin {
            _ if region.registrations > 0 => Some(Side::Host),
            Origin::Allocated { placement: Placement::Both, .. } => None,
            Origin::Allocated { placement, .. } => Some(placement.side()),
            Origin::Arguments { .. } | Origin::Tracked(_) => None,
        }
    }

    /// The side that has the latest bytes. If both have them, it is the one that `to` is bound to.
    fn side_to_read(&mut self, from: u64, bytes: u64, to: u64) -> Side {
        if let Some(side) = self.only_side(from) {
            return side;
        }
        let goes_to_device = self.only_side(to) == Some(Side::Device);
        let is_current = |region: &Region, side| {
            region.has(side) && !region.replica(side).stale.meets(&region.offsets(from, 0, bytes))
        };
        match self.regions.at(from) {
            Some(region) if !is_current(region, Side::Host) => Side::Device,
            Some(region) if goes_to_device && is_current(region, Side::Device) => Side::Device,
            Some(Region { origin: Origin::Tracked(Storage::Constant), .. }) if goes_to_device => Side::Device,
            _ => Side::Host,
        }
    }

    /// Data stays on its side, unless it goes to what has never left its home and must end up there.
    fn side_to_write(&mut self, to: u64, source: Side) -> Side {
        if let Some(side) = self.only_side(to) {
            return side;
        }
        match self.regions.at(to) {
            Some(region) if !region.has(source) => region.home().unwrap_or(source),
            _ => source,
        }
    }

    fn use_on(&mut self, side: Side, address: u64, bytes: u64, access: Access) -> Result<u64> {
        match side {
            Side::Host => self.use_on_host(address, 0, bytes, access).map(|()| address),
            Side::Device => self.use_on_device(address, 0, bytes, access),
        }
    }
}
