//! Contexts: where modules and allocations live. HIP has one for each GPU.

use super::{
    driver::{Api, Driver, Handle, attempt, call},
    lock,
    pool::Pool,
};
use crate::{Error, ErrorKind, Result};
use std::{
    ffi::c_int,
    sync::{Arc, Mutex, Weak},
};

/// Tells a context from all others.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Identity {
    /// For HIP, the number of the GPU.
    handle: Handle,
    /// A context may get the handle of one that was destroyed, but not its serial number.
    serial: u64,
}

/// Keeps a context current on this thread, and then puts back what was current before.
pub struct Current {
    driver: &'static Driver,
    pub identity: Identity,
    undo: Undo,
}

#[derive(Clone, Copy)]
enum Undo {
    Nothing,
    Pop,
    PopAndReleasePrimaryOf(c_int),
    SetDevice(c_int),
}

impl Current {
    /// The caller's context, if it has one and that is on the wanted GPU. Otherwise the primary
    /// context of that GPU, or of the first.
    #[inline]
    pub fn enter(driver: &'static Driver, ordinal: Option<u32>) -> Result<Self> {
        let ordinal = ordinal.map(|ordinal| ordinal as c_int);
        if driver.api == Api::Hip {
            return Self::on_hip(driver, ordinal);
        }
        let mut handle = 0;
        call!(driver, current_context(&mut handle))?;
        if handle != 0 {
            let current = Self::on_cuda(driver, handle, Undo::Nothing);
            if ordinal.is_none() || ordinal == Some(current.device()?) {
                return Ok(current);
            }
        }
        Self::primary(driver, ordinal.unwrap_or(0))
    }

    fn primary(driver: &'static Driver, ordinal: c_int) -> Result<Self> {
        let mut device = 0;
        let mut handle = 0;
        call!(driver, device_at(&mut device, ordinal)).map_err(|error| {
            Error::new(ErrorKind::NoDriver, format!("there is no GPU {ordinal}; {error}"))
        })?;
        call!(driver, retain_primary(&mut handle, device))?;
        call!(driver, push_context(handle)).inspect_err(|_| _ = attempt!(driver, release_primary(device)))?;
        Ok(Self::on_cuda(driver, handle, Undo::PopAndReleasePrimaryOf(device)))
    }

    #[inline]
    fn on_cuda(driver: &'static Driver, handle: Handle, undo: Undo) -> Self {
        let mut serial = 0;
        attempt!(driver, context_serial(handle, &mut serial));
        Self { driver, identity: Identity { handle, serial }, undo }
    }

    fn on_hip(driver: &'static Driver, wanted: Option<c_int>) -> Result<Self> {
        let mut before = 0;
        call!(driver, current_device(&mut before))?;
        let device = wanted.unwrap_or(before);
        let mut undo = Undo::Nothing;
        if device != before {
            call!(driver, set_device(device))?;
            undo = Undo::SetDevice(before);
        }
        Ok(Self { driver, identity: Identity { handle: device as Handle, serial: 0 }, undo })
    }

    /// The number of its GPU.
    #[inline]
    pub fn device(&self) -> Result<c_int> {
        let mut device = 0;
        call!(self.driver, current_device(&mut device))?;
        Ok(device)
    }
}

impl Drop for Current {
    #[inline]
    fn drop(&mut self) {
        if let Undo::Pop | Undo::PopAndReleasePrimaryOf(_) = self.undo {
            attempt!(self.driver, pop_context(&mut 0));
        }
        match self.undo {
            Undo::PopAndReleasePrimaryOf(device) => attempt!(self.driver, release_primary(device)),
            Undo::SetDevice(device) => attempt!(self.driver, set_device(device)),
            Undo::Nothing | Undo::Pop => None,
        };
    }
}

/// What all programs have in one context. It is freed when the last of them is.
pub struct Context {
    pub driver: &'static Driver,
    pub identity: Identity,
    pub device: c_int,
    pub pool: Mutex<Pool>,
    /// Whether it holds on to the primary context, which would otherwise end with each call.
    is_retained: bool,
}

impl Context {
    /// The one that is current.
    pub fn of(current: &Current) -> Result<Arc<Self>> {
        static ALL: Mutex<Vec<Weak<Context>>> = Mutex::new(Vec::new());
        let Current { driver, identity, undo } = *current;
        let is_retained = matches!(undo, Undo::PopAndReleasePrimaryOf(_));
        let mut all = lock(&ALL);
        all.retain(|context| context.strong_count() > 0);
        let is_it = |context: &Arc<Self>| {
            context.driver.api == driver.api
                && context.identity == identity
                && context.is_retained >= is_retained
        };
        if let Some(context) = all.iter().filter_map(Weak::upgrade).find(is_it) {
            return Ok(context);
        }
        let device = current.device()?;
        if is_retained {
            call!(driver, retain_primary(&mut 0, device))?;
        }
        let context = Arc::new(Self { driver, identity, device, pool: Mutex::default(), is_retained });
        all.push(Arc::downgrade(&context));
        Ok(context)
    }

    /// Makes it current, unless it has been destroyed.
    pub fn enter(&self) -> Result<Current> {
        let driver = self.driver;
        if driver.api == Api::Hip {
            return Current::on_hip(driver, Some(self.device));
        }
        call!(driver, push_context(self.identity.handle))?;
        let current = Current::on_cuda(driver, self.identity.handle, Undo::Pop);
        if current.identity != self.identity {
            return Err(Error::new(ErrorKind::Driver, "the CUDA context has been destroyed"));
        }
        Ok(current)
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if let Ok(_current) = self.enter() {
            lock(&self.pool).free_all(self.driver);
        }
        if self.is_retained {
            attempt!(self.driver, release_primary(self.device));
        }
    }
}
