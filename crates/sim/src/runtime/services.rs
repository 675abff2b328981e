//! How host code reaches the runtime that a compiled library has too.

use super::{
    control::{self, or_stop, shared_machine},
    machine::{Machine, Step},
};
use crate::{
    error::{Error, FaultKind},
    tables::SiteId,
};
use std::{
    cell::{Cell, RefCell},
    ptr,
};
use warpbound_runtime::{self as runtime, Call, ErrorKind};

thread_local! {
    /// The call of the innermost [`run_host_code`].
    static CALL: Cell<*mut ()> = const { Cell::new(ptr::null_mut()) };
}

/// Runs `host`, which calls compiled code or launches a kernel, within a call on this machine.
pub fn run_host_code(
    machine: &RefCell<Machine>,
    call: &mut Call<'_>,
    host: impl FnOnce() + Copy + 'static,
) -> Step<()> {
    let outer = CALL.replace(ptr::from_mut(call).cast());
    let ended = control::run(machine, host);
    CALL.set(outer);
    ended
}

/// Does `work` for the host code at a site. If that fails, the run ends and this never returns.
pub(super) fn with_call<T>(site: SiteId, work: impl FnOnce(&mut Call<'_>) -> runtime::Result<T>) -> T {
    or_stop(|| {
        let machine = shared_machine();
        machine.borrow_mut().host_site = site;
        machine.borrow_mut().spend(1, site)?;
        // SAFETY: only host code comes here, one request at a time, and `run_host_code` has the call.
        let call = unsafe { &mut *CALL.get().cast::<Call<'_>>() };
        work(call).map_err(|error| machine.borrow_mut().explain(error))
    })
}

impl Machine {
    /// What an error of the runtime is to the user. What the program is to blame for gets its place.
    pub fn explain(&mut self, error: runtime::Error) -> Error {
        let kind = match error.kind {
            ErrorKind::Stopped => return self.error.take().unwrap_or(Error::Input(error.message)),
            ErrorKind::Launch => FaultKind::Launch,
            ErrorKind::Memory | ErrorKind::OutOfMemory => FaultKind::Memory,
            _ => return Error::Driver(error.message),
        };
        self.fault(kind, self.host_site, error.message)
    }
}
