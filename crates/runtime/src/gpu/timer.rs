//! Measures launches without changing what the program computes.

use super::{
    driver::{Driver, Handle, NO_FLAGS, attempt, call},
    module::Module,
};
use crate::{Image, Result};
use std::time::Duration;

const MILLISECONDS_PER_SECOND: f32 = 1e3;

/// Bytes that kernels can reach.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub address: u64,
    pub bytes: u64,
}

/// It must be dropped while its context is current.
pub struct Timer {
    driver: &'static Driver,
    /// A second copy of the code, so that timed runs leave the first one's globals alone.
    pub module: Module,
    start: Event,
    end: Event,
    /// At least one.
    runs: u32,
}

impl Timer {
    pub fn new(driver: &'static Driver, image: &Image, runs: u32) -> Result<Self> {
        let start = Event::new(driver)?;
        let end = Event::new(driver)?;
        Ok(Self { driver, module: Module::load(driver, image)?, start, end, runs })
    }

    /// The median time of `launch`, after a warm-up. `memory` is saved at `spare`, and put back
    /// after each run.
    pub fn median(
        &self,
        stream: Handle,
        memory: &[Stretch],
        spare: u64,
        launch: impl Fn() -> Result<()>,
    ) -> Result<Duration> {
        let mut saved = Vec::new();
        let mut free = spare;
        for stretch in memory {
            call!(self.driver, copy(free, stretch.address, stretch.bytes as usize, stream))?;
            saved.push(free);
            free += stretch.bytes;
        }
        let time_once = || {
            self.start.record(stream)?;
            launch()?;
            self.end.record(stream)?;
            for (stretch, &copy) in memory.iter().zip(&saved) {
                call!(self.driver, copy(stretch.address, copy, stretch.bytes as usize, stream))?;
            }
            self.end.time_since(&self.start)
        };
        let _warm_up = time_once()?;
        let mut times = (0..self.runs).map(|_| time_once()).collect::<Result<Vec<_>>>()?;
        times.sort();
        Ok(times[times.len() / 2])
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        self.module.unload();
    }
}

/// A mark in a stream's work, at which the GPU notes the time.
pub struct Event {
    driver: &'static Driver,
    pub handle: Handle,
}

impl Event {
    pub fn new(driver: &'static Driver) -> Result<Self> {
        let mut handle = 0;
        call!(driver, create_event(&mut handle, NO_FLAGS))?;
        Ok(Self { driver, handle })
    }

    /// Puts it after all work so far.
    pub fn record(&self, stream: Handle) -> Result<()> {
        call!(self.driver, record_event(self.handle, stream))
    }

    /// Waits for the GPU to reach it, and gives the time since an earlier one.
    fn time_since(&self, earlier: &Self) -> Result<Duration> {
        let mut milliseconds = 0.0;
        call!(self.driver, wait_for_event(self.handle))?;
        call!(self.driver, time_between(&mut milliseconds, earlier.handle, self.handle))?;
        Ok(Duration::try_from_secs_f32(milliseconds / MILLISECONDS_PER_SECOND).unwrap_or_default())
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        attempt!(self.driver, destroy_event(self.handle));
    }
}
